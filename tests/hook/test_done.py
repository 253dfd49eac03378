"""An agent that cannot write to the index says through its hook that the work is finished."""

import json

import pytest
from support import OTHER, SESSION, limit, prompt, tool_call

from handoff import api
from handoff.errors import HandoffError
from handoff.home import done_signals
from handoff.home.config import Config
from handoff.operations.scan.observation import look
from handoff.operations.tasks import finishing
from handoff.rules.actors import Actor

DONE = "handoff task done"


def lend(home, *calls):
    home.claude(prompt(), *calls, limit())
    return api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)["task"]


def status(home):
    return api.show(SESSION, env=home.env)["task"]["status"]


@pytest.mark.thorough
def test_the_tool_hook_closes_the_owners_task(home):
    lend(home)
    payload = {"session_id": OTHER, "tool_name": "Bash", "tool_input": {"command": DONE}}
    for event, fields in ("call", {}), ("tool", {"agent_id": "helper"}):
        home.run("hook", "codex", event, input=json.dumps(payload | fields))
        assert done_signals.waiting(Config(home.env)) == []
    home.run("hook", "codex", "tool", input=json.dumps(payload))
    home.settle()
    assert status(home) == "done"


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("session", "command", "expected"),
    [
        (OTHER, f"{DONE} TASK", "done"),
        (OTHER, f"echo {DONE}", "taken_over"),
        (OTHER, f"{DONE} --help", "taken_over"),
        (OTHER, f"{DONE} another", "taken_over"),
        ("stranger", f"{DONE} TASK", "taken_over"),
    ],
)
def test_only_the_exact_command_of_the_owner_counts(home, session, command, expected):
    task, config = lend(home), Config(home.env)
    done_signals.note_call(config, "codex", session, command.replace("TASK", task), has_run=True)
    finishing.take_signals(look(config))
    assert status(home) == expected


def test_a_write_in_doubt_prevents_it_and_the_command_says_so(home):
    lend(home, tool_call(command="git push"))
    config, owner = Config(home.env), Actor("codex", OTHER, "laptop")
    assert not finishing.is_left_to_hook(look(config), None, owner)
    done_signals.note_call(config, "codex", OTHER, DONE, has_run=False)
    with pytest.raises(HandoffError, match="may have happened"):
        finishing.is_left_to_hook(look(config), None, owner)
    done_signals.note_call(config, "codex", OTHER, DONE, has_run=True)
    finishing.take_signals(look(config))
    assert (status(home), done_signals.waiting(config)) == ("taken_over", [])
