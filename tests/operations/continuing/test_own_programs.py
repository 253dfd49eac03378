"""A program that only config.yaml names is a successor."""

import json

import pytest
from stand_ins import calls, install, started, stop_claude
from support import SESSION, at, reply

from handoff.agents.configured import agent_for
from handoff.errors import HandoffError
from handoff.home.config import Config

OWN = 'agents: {acme: {command: [acme, -i, "{prompt}"], headless: [acme, "--print={prompt}", --turns, 5]}}\n'
ONLY_IN_A_TERMINAL = 'agents: {acme: {command: "acme {prompt}"}}\n'


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder, reply(cwd=str(folder)))
    install(home, "acme", {folder / "coupons.py": "half"})
    home.configure(OWN)
    return folder


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def owner(home):
    return home.json("task", "list")["tasks"][0]["owner"]


def test_it_continues_a_stop_and_the_work_comes_back_and_can_be_undone(home, shop):
    install(home, "acme", {shop / "coupons.py": "half"}, status=1)  # as at a limit of its own
    install(home, "claude")
    title = home.json("list")["sessions"][0]["title"]
    go(home, shop, "--with", "Acme", status=3)
    [call] = calls(home)
    assert (call["args"][0], call["cwd"]) == ("-i", str(shop))
    assert title in call["told"] and title not in call["args"][1]
    assert owner(home) == "acme"

    home.env["HANDOFF_NOW"] = at(600)
    assert go(home, shop)["action"] == "resume"
    assert SESSION in calls(home)[1]["args"] and "coupons.py" in calls(home)[1]["told"]
    home.run("undo", SESSION, cwd=shop)
    assert not (shop / "coupons.py").exists()


def test_one_that_fails_and_changes_nothing_gives_the_work_back(home, shop):
    install(home, "acme", status=1)
    home.run("take", SESSION, "--launch", "acme", "--as", "human", cwd=shop, status=3)
    assert started(home) == ["acme"] and owner(home) == f"claude-code:{SESSION}"


def test_it_keeps_its_place_before_an_agent_that_is_free(home, shop):
    install(home, "codex")
    home.run("report", "--agent", "codex", "--clear")
    home.configure(f"{OWN}continue_with: [acme, codex]")
    assert go(home, shop, "--dry-run")["agent"] == "acme"
    assert home.verdict("codex") == ("GO", "clear") and home.verdict("acme") == ("HOLD", "no_evidence")


def test_headless_it_runs_the_users_command_and_is_not_said_to_be_confined(home, shop):
    home.configure(f"{OWN}unattended: [{{folder: {shop}, with: acme, args: {{acme: [--fast]}}}}]")
    result = home.run("continue", "--with", "acme", "--headless", cwd=shop)
    [call] = calls(home)
    assert call["args"][0].startswith("--print=Continue the work") and call["args"][1:] == ["--turns", "5", "--fast"]
    assert call["modes"] and not call["input"]
    assert "does not confine" in result.stderr + result.stdout
    found = {check["subject"]: check["message"] for check in home.json("doctor", status=None)["checks"]}
    assert "does not confine" in found["unattended"] and "config.yaml starts it" in found["acme"]


def test_a_headless_command_with_no_place_for_the_prompt_gets_it_as_input(home, shop):
    home.configure('agents: {acme: {command: [acme, "{prompt}"], headless: [acme, -p]}}')
    go(home, shop, "--with", "acme", "--headless")
    [call] = calls(home)
    assert call["args"] == ["-p"] and call["input"].startswith("Continue the work")


def test_without_a_headless_command_it_never_runs_with_nobody_there(home, shop):
    home.configure(ONLY_IN_A_TERMINAL)
    assert go(home, shop, "--with", "acme", "--headless", status=3)["error"]["code"] == "AGENT_UNFIT"
    assert not calls(home)


@pytest.mark.parametrize(
    ("command", "alone"),
    [
        ('[npx, acme, "{prompt}", -v]', "npx acme -v"),
        ('[acme, -i, "{prompt}"]', "acme"),
        ("a -v --ask={prompt}", "a -v"),
    ],
)
def test_it_can_start_with_no_prompt(home, command, alone):
    home.configure(f"agents:\n  acme:\n    command: {command}")
    assert agent_for(Config(home.env), "acme").interactive_command(None) == alone.split()


@pytest.mark.parametrize(
    ("name", "entry", "flaw"),
    [
        ("acme", "command: [acme]", "has no {prompt}"),
        ("acme", "command: []", "names no program"),
        ("acme", "command: [acme, {prompt}]", "quotes"),
        ("acme", "command: ./acme {prompt}", "not a full path"),
        ("acme", "command: [sh, -c, 'acme {prompt}']", "a word of its own"),
        ("acme", "headless: acme {prompt}", "no `command`"),
        ("My Agent", "command: acme {prompt}", "cannot name an agent"),
        ("claude", "command: acme {prompt}", "handoff knows claude-code"),
    ],
)
def test_a_bad_entry_is_explained(home, name, entry, flaw):
    home.configure(f"agents:\n  {name}:\n    {entry}")
    with pytest.raises(HandoffError) as refusal:
        agent_for(Config(home.env), name)
    assert refusal.value.code == "CONFIG_INVALID" and flaw in f"{refusal.value.message} {refusal.value.hint}"
