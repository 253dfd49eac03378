"""Claude Code's mod in a real terminal: the menu at a limit, `/handoff`, and the usage. Run with tests/real/run."""

import json
import sys
import time

import pytest
from clients import wait_until
from journeys import stop
from mock_api import LIMIT, REPLY, Answer
from support import HANDOFF

pytestmark = pytest.mark.real_clients
REQUEST, CODEX, CLIENT_MENU = "Add coupons to the basket", "1. Hand over to Codex", "What do you want to do?"


@pytest.fixture
def mod(clients, home):
    """The two clients with hooks and no status line. Returns the mod's script."""
    clients.use("claude-code", hooks=False)
    clients.use("codex")
    home.write(".claude/settings.json", "{}")  # with a default mode in it, the client first offers another
    home.run("hooks", "install", "claude-code")
    return home.path / ".claude/skills/handoff-mod/hooks/register.js"


def screen(clients):
    return clients.tmux("capture-pane", "-p")


def press(clients, key):
    time.sleep(1)
    clients.tmux("send-keys", key)


def send_request(clients, *steps, command=("claude",)):
    clients.open(command, *steps)
    clients.shows("Claude Code v")
    time.sleep(2)
    clients.type(REQUEST)


def test_one_key_at_the_limit_hands_over(clients, mod):
    send_request(clients, LIMIT, command=[HANDOFF, "run", "claude"])
    clients.shows(CODEX)
    print(screen(clients))
    clients.api.play(REPLY)
    press(clients, "1")
    assert REQUEST in clients.told()
    clients.shows("OpenAI Codex")


def test_escape_leaves_the_client_waiting_and_the_command_asks_again(clients, mod):
    send_request(clients, LIMIT)
    clients.shows(CODEX)
    press(clients, "Escape")
    clients.shows("Continuing automatically")
    clients.type("/handoff")
    clients.shows("2. Wait for the reset")
    press(clients, "2")
    clients.shows("goes on by itself at")
    assert len(clients.api.requests) == 1


@pytest.mark.parametrize("options", [(), ("--skill",)])
def test_the_command_hands_over_before_a_limit(clients, home, mod, options):
    home.run("hooks", "install", "claude-code", *options)
    send_request(clients, REPLY)
    clients.shows("Done.")
    clients.api.play(REPLY)
    clients.type("/handoff codex")
    assert REQUEST in clients.told()
    clients.shows("OpenAI Codex")


def test_a_command_of_the_same_name_stays_the_persons(clients, home, mod):
    home.write(".claude/commands/handoff.md", "Write my own notes")
    send_request(clients, REPLY)
    clients.shows("Done.")
    clients.api.play(REPLY)
    clients.type("/handoff")
    assert "Write my own notes" in clients.told()


def test_the_clients_own_menu_follows_ours(clients, home, mod):
    clients.api.reset += 3 * 86400
    log = home.path / "debug.log"
    send_request(clients, LIMIT, command=["claude", "--debug-file", str(log)])
    clients.shows(CODEX)
    press(clients, "Escape")
    time.sleep(2)
    if "handoff (user) answered command.run" not in log.read_text():
        pytest.skip("the client did not raise its menu, as it often does not even with no mod")
    clients.shows(CLIENT_MENU)


def test_another_model_goes_on_in_place_and_is_not_made_the_default(clients, home, mod):
    before = (home.path / ".claude/settings.json").read_bytes()
    quota = {"status": "rejected", "reset": clients.api.reset, "representative-claim": "seven_day_opus"}
    headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in quota.items()}
    send_request(clients, Answer(429, {"type": "error", "error": {"type": "rate_limit_error"}}, headers))
    clients.shows("2. Go on here with sonnet")
    clients.api.play(REPLY)
    press(clients, "2")
    clients.shows("Done.")
    assert "sonnet" in json.loads(clients.api.requests[0])["model"]
    assert (home.path / ".claude/settings.json").read_bytes() == before


def test_the_usage_is_known_with_no_status_line_and_a_script_gets_no_menu(clients, home, mod):
    clients.api.used = 93
    requests = clients.ask("claude-code", REQUEST, "sleep 3", REPLY)
    assert requests[1].count("93% of this account's 5-hour usage window") == 1
    assert home.verdict("claude-code", max_used=90) == ("HOLD", "near_limit")
    assert clients.start("claude-code", REQUEST, LIMIT).wait(60) == 1


def test_an_idle_successor_says_that_the_first_agent_is_free_again(clients, home, mod):
    clients.api.reset = int(time.time()) + 50
    stop(clients, "codex")
    clients.open([HANDOFF, "continue", "--with", "claude-code"], REPLY)
    clients.shows("Done.")
    assert "free again" not in screen(clients)
    wait_until(lambda: "handoff: Codex is free again" in screen(clients), 200)
    assert len(clients.api.requests) == 1


def test_without_handoff_the_client_is_as_it_was(clients, mod):
    mod.write_text(mod.read_text().replace(sys.executable, "/gone/python"))
    send_request(clients, LIMIT)
    clients.shows("Continuing automatically")
    time.sleep(3)
    assert "handoff" not in screen(clients).replace(str(clients.project), "").lower()
    clients.type("/rate-limit-options")
    clients.shows(CLIENT_MENU)
