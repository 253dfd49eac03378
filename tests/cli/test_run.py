"""`run AGENT` starts the client as the shell would, or says why it cannot."""

from support import HANDOFF
from systems import posix_only

pytestmark = posix_only("its clients are shell scripts")


def run(home, *words, status=0):
    return home.run("run", *words, program=[HANDOFF], status=status)


def test_json_after_the_agent_is_the_clients_option(home):
    home.program("codex", '#!/bin/sh\necho "$@"\n')
    assert run(home, "codex", "exec", "--json", "Hello").stdout == "exec --json Hello\n"


def test_it_says_why_the_client_did_not_start_whatever_its_options(home):
    assert "claude is not on the PATH" in run(home, "claude", "--model", "opus", status=3).stderr
    home.program("claude", "\0")
    assert "claude could not be started" in run(home, "claude", status=3).stderr


def test_the_usual_account_is_started_without_the_variable_that_leads_to_another(home):
    home.program("claude", '#!/bin/sh\necho "${CLAUDE_CONFIG_DIR-unset}"\n')
    for folder in ".claude", ".claude-work":
        (home.path / folder).mkdir()
    home.configure("agents: {claude-code: {roots: [{path: ~/.claude, account: own}]}}")
    home.env["CLAUDE_CONFIG_DIR"] = str(home.path / ".claude-work")
    assert run(home, "claude@own").stdout == "unset\n"
