"""An agent that could not start does not own the work."""

import pytest
from support import HANDOFF, SESSION, limit, prompt
from systems import posix_only

from handoff import api


def launch(home, ref, script, *options):
    home.program("codex", script)
    home.run("take", ref, "--launch", "codex", "--if-unknown", "go", "--as", "human", *options, status=3)
    [card] = api.task_list(env=home.env)["tasks"]
    return card


@pytest.mark.parametrize(
    "script", ["#!/bin/sh\nexit 1\n", pytest.param("#!/no/such/shell\n", marks=posix_only("Windows reads no #! line"))]
)
def test_a_stopped_session_is_offered_again(home, script):
    home.claude(prompt(), limit(cwd=str(home.repository("shop"))))
    assert launch(home, SESSION, script)["owner"] == f"claude-code:{SESSION}"
    assert home.listing()["blocked_count"] == 1
    assert api.take(SESSION, actor="gemini:two", env=home.env)["owner"] == "gemini:two"


@pytest.mark.parametrize("options", [(), ("--keep", "--yes")])
def test_a_task_is_as_it_was(home, options):
    before = api.task_new("report", "Report", actor="gemini:one", env=home.env)
    after = launch(home, "report", "#!/bin/sh\nexit 1\n", *options)
    changed = {field for field in before if after[field] != before[field]}
    assert changed == {"epoch", "revision", "nonce"}


def test_an_agent_that_claimed_the_task_keeps_it(home):
    api.task_new("report", "Report", actor="gemini:one", env=home.env)
    assert (
        launch(home, "report", f"#!/bin/sh\n'{HANDOFF}' take report --as codex:two\nexit 1\n")["owner"] == "codex:two"
    )
