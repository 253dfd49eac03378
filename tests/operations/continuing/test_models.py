"""Going on with another model."""

import json

import pytest
from stand_ins import calls, install, started, stop_claude
from support import OTHER, SESSION, at, limit, prompt, reply

from handoff.api import internal


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder, reply(), ending=limit(window="seven_day_opus", cwd=str(folder)))
    install(home, "claude")
    install(home, "codex")
    return folder


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


class Person:
    can_ask, agent_output = True, None

    def __init__(self, agrees):
        self.agrees, self.asked = agrees, []

    def warn(self, warnings):
        assert not warnings

    def confirm(self, question):
        self.asked.append(question)
        return self.agrees


@pytest.mark.parametrize("options", [[], ["--headless"]])
def test_the_session_is_resumed_with_the_model_that_is_named(home, shop, options):
    home.configure(f"unattended: [{{folder: {shop}, args: {{claude-code: [--model, opus, --verbose]}}}}]")
    assert go(home, shop, "--model", "sonnet", *options)["action"] == "resume"
    [call] = calls(home)
    assert SESSION in call["args"] and "opus" not in call["args"]
    assert call["args"][call["args"].index("--model") + 1] == "sonnet"
    assert ("--verbose" in call["args"]) == bool(options)


def test_a_spent_model_waits_and_goes_to_no_other_agent(home, shop):
    waiting = go(home, shop, "--model", "claude-opus-5", status=1)
    assert (waiting["agent"], waiting["at"], started(home)) == ("claude-code", at(120), [])


def test_with_an_agent_the_model_is_that_agents(home, shop):
    shown = go(home, shop, "--with", "codex", "--model", "gpt-6", "--dry-run")
    assert (shown["command"][0], shown["command"][-2:]) == ("codex", ["--model", "gpt-6"])
    assert go(home, shop, "--model=--yolo", status=2)["error"]["code"] == "BAD_USAGE"


def test_a_script_is_told_how_unless_the_whole_account_is_held(home, shop):
    shown = go(home, shop, "--dry-run")
    assert (shown["agent"], "--model" in shown["command"]) == ("codex", False)
    assert f"`handoff continue {SESSION[:8]} --model sonnet`" in shown["reason"]
    home.claude(prompt(), limit(-10), id=OTHER)
    assert "--model" not in go(home, shop, "--dry-run")["reason"]


@pytest.mark.parametrize(("agrees", "program"), [(True, "claude"), (False, "codex")])
def test_a_person_is_offered_the_model_that_answered_last(home, shop, monkeypatch, agrees, program):
    home.claude(prompt(), reply(-40, model="claude-haiku-5"), id=OTHER)
    monkeypatch.chdir(shop)
    person = Person(agrees)
    internal.continue_work(None, person, lambda decided: None, env=home.env)
    assert person.asked == ["Only opus is spent. Go on in the same session with claude-haiku-5?"]
    [call] = calls(home)
    assert (call["name"], "claude-haiku-5" in call["args"]) == (program, agrees)
