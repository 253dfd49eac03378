"""What keeps stops from being seen although the hooks are in place."""

import json
import os

import pytest
from firing import fire
from support import limit, prompt, reply, seconds

from handoff import api
from handoff.agents.claude_code import hooks as claude_hooks

DAYS = 24 * 60


def findings(home, status):
    home.settle()
    return [check["message"] for check in api.doctor(env=home.env)["checks"] if check["status"] == status]


def has(messages, text):
    return any(text in message for message in messages)


def test_a_prompt_that_leaves_no_session_to_read_is_a_fault(home):
    home.claude(prompt(), limit(), modified=-3 * DAYS)
    api.install_hooks(env=home.env)
    fire(home, "claude-code", "SessionStart")
    assert findings(home, "fault") == []
    fire(home, "claude-code", "UserPromptSubmit")
    [fault] = findings(home, "fault")
    assert "was given a prompt" in fault
    home.claude(prompt(), reply(), modified=0)
    assert findings(home, "fault") == []


def test_files_that_change_while_no_session_does_are_noted(home):
    home.claude(prompt(), limit(), modified=-3 * DAYS)
    api.install_hooks(skill=True, env=home.env)
    for ours in "settings.json", "skills/handoff/SKILL.md":
        os.utime(home.path / ".claude" / ours, (seconds(0), seconds(0)))
    assert not has(findings(home, "note"), "stops are missed")
    moved = home.write(".claude/chats/new.db", "sessions in another form", modified=-5)
    assert has(findings(home, "note"), f"{moved} changed")


def test_sessions_for_which_no_hook_ran_are_noted(home):
    home.claude(prompt(), reply())
    api.install_hooks(env=home.env)
    os.utime(home.path / ".claude/settings.json", (seconds(-3 * DAYS), seconds(-3 * DAYS)))
    assert has(findings(home, "note"), "no hook ran for it")
    fire(home, "claude-code", "SessionStart")
    assert not has(findings(home, "note"), "no hook ran for it")


def test_geminis_switches_are_faults(home):
    def faults(**switches):
        home.write(".gemini/settings.json", json.dumps({**settings, "hooksConfig": switches}))
        return findings(home, "fault")

    api.install_hooks(["gemini"], env=home.env)
    settings = json.loads((home.path / ".gemini/settings.json").read_text("utf-8"))
    ours = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert faults(enabled=True, disabled=["another"]) == []
    assert has(faults(enabled=False), "hooksConfig.enabled")
    assert has(faults(disabled=[ours]), "SessionStart in hooksConfig.disabled")


def test_an_administrators_policy_is_a_fault(home, monkeypatch):
    monkeypatch.setattr(claude_hooks, "POLICY_FOLDER", str(home.path / "policy"))
    api.install_hooks(["claude-code"], env=home.env)
    policy = home.write("policy/managed-settings.json", '{"allowManagedHooksOnly": true}')
    assert findings(home, "fault") == [f"{policy} has allowManagedHooksOnly set."]
    home.write("policy/managed-settings.d/10-later.json", '{"allowManagedHooksOnly": false}')
    assert findings(home, "fault") == []


def test_a_timeout_that_would_refuse_prompts_is_a_fault_until_it_is_raised(home):
    api.install_hooks(["codebuddy"], env=home.env)
    path = home.path / ".codebuddy/settings.json"
    installed = path.read_text("utf-8")
    path.write_text(installed.replace('"timeout": 30', '"timeout": 3'))
    assert len(findings(home, "fault")) == 1
    api.install_hooks(["codebuddy"], env=home.env)
    assert path.read_text("utf-8") == installed


def test_what_is_wrong_comes_first_and_absent_agents_share_the_last_line(home):
    api.install_hooks(["claude-code", "codex"], env=home.env)
    verdict, fault, *_, absent = lines = home.run("doctor", status=1).stdout.splitlines()
    assert (verdict, fault) == ("1 thing to mend.", "fault  Codex: The hooks are installed but not trusted.")
    assert absent.startswith("Not on this machine: ")
    assert [line for line in lines if "gemini" in line.lower()] == [absent]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ("unattended: [{folder: ~/shop, with: [Codx]}]", "'Codx' cannot name an agent. Did you mean codex?"),
        ("unattended: [{folder: ~/shop, args: {codx: [-v]}}]", "Did you mean codex?"),
        ("unattended: [{folder: ~/shop, with: [gemini]}]", "Gemini CLI is not installed"),
        ("unattended: [~/shpo]", "There is no folder"),
        ("continue_with: [gemini, codx]", "Did you mean codex?"),
        ('agents: {helper: {command: [~/shop/helper, "{prompt}"]}}', "helper` is not executable."),
    ],
)
def test_a_name_in_the_settings_that_cannot_work_is_a_fault(home, settings, fault):
    home.write("shop/helper", "")
    home.configure(settings)
    checks = api.doctor(env=home.env)["checks"]
    [found] = [check for check in checks if check["status"] == "fault" and check["subject"] != "watch"]
    assert fault in f"{found['message']} {found['fix']}"


def test_a_client_that_was_only_set_up_is_not_suspected(home):
    home.write(".codex/config.toml", "", modified=0)
    assert not has(findings(home, "note"), "stops are missed")
