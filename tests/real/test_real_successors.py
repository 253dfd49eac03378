"""pi, Kimi Code, Cline, Grok Build and Droid, as the agents that take over from Claude Code."""

import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY, Tool
from support import HANDOFF

pytestmark = pytest.mark.real_clients
FOLDERS = {"pi": ".pi", "kimi": ".kimi-code", "cline": ".cline", "grok": ".grok", "droid": ".factory"}
each = pytest.mark.parametrize("agent", FOLDERS)


def write(agent, path):
    if agent == "cline":
        return Tool("editor", {"path": str(path), "new_text": "x"})
    return Tool("Write" if agent == "kimi" else "write", {"path": str(path), "content": "x"})


def stop_claude(clients, agent):
    clients.use("claude-code", agent)
    clients.ask("claude-code", "Add coupons", "echo working", LIMIT)
    clients.published_stop("claude-code")


def owner(home):
    return home.json("task", "list")["tasks"][0]["owner"]


@each
def test_continue_opens_it_with_the_brief_and_ties_it_to_the_task(clients, home, agent):
    stop_claude(clients, agent)
    clients.open([HANDOFF, "continue", "--with", agent], REPLY)
    if agent == "kimi":
        clients.shows("Trust this folder?")
        clients.type("")
        clients.shows("context:")
        clients.api.play(write(agent, clients.project / "begun"), REPLY)
        clients.type("Go on")
        wait_until((clients.project / "begun").exists, 60)
    clients.shows("Done.")
    assert "Continue the work" in clients.api.requests[0] and "Add coupons" in clients.told()
    wait_until(lambda: owner(home).startswith(f"{agent}:"), 30)


@each
def test_removing_the_hooks_restores_every_byte(clients, home, agent):
    def files():
        return {path: path.read_bytes() for path in (home.path / FOLDERS[agent]).rglob("*") if path.is_file()}

    clients.use(agent, hooks=False)
    before = files()
    home.run("hooks", "install", "--skill", agent)
    assert files() != before
    home.run("hooks", "uninstall", agent)
    assert files() == before
