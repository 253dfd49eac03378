"""Hooks that outlive handoff's home."""

import pytest
from firing import context, fire, settings
from support import SESSION, limit, prompt
from systems import TOOLS, delete, posix_only

from handoff.base import system


@pytest.mark.parametrize("by_first_release", [False, True])
def test_they_do_nothing_until_a_command_makes_the_home_again(home, released, by_first_release):
    project, folder = home.repository("shop"), home.handoff
    if by_first_release:
        home.env["HANDOFF_HOME"] = str(folder := home.path / "elsewhere")
    home.claude(prompt(), limit())
    home.write(".claude/settings.json", '{"statusLine": {"type": "command", "command": "echo mine"}}')
    install = "hooks", "install", "claude-code", "git", "--status-line"
    home.run(*install, cwd=project, program=released if by_first_release else None)
    home.env.pop("HANDOFF_HOME", None)
    delete(folder)
    before = sorted(home.path.iterdir())
    for event in settings(home, "claude-code")["hooks"]:
        done = fire(home, "claude-code", event)
        assert done.stdout + done.stderr == ""
    assert fire(home, "claude-code", "statusLine").stdout == "mine\n"
    home.git("checkout", "-q", "-b", "side", cwd=project)
    assert sorted(home.path.iterdir()) == before
    if not by_first_release:
        assert SESSION in home.run("list", "--json").stdout
        assert SESSION in context(home, "claude-code", "SessionStart")


@posix_only("there the home cannot be deleted while the worker has its lock open")
def test_a_worker_that_is_under_way_does_not_make_it_again(home):
    home.claude(prompt(), limit(cwd=str(home.repository("shop"))))
    home.run("hooks", "install", "claude-code")
    (home.path / "lock").hardlink_to(home.write(".handoff/worker.lock", ""))
    # The worker's last job is to ask git about the project.
    home.program("git", f'#!/bin/sh\n[ "$1" = config ] || rm -rf ~/.handoff\nexec "{TOOLS["git"]}" "$@"\n')
    fire(home, "claude-code", "SessionStart")
    with system.Lock(str(home.path / "lock"), wait=90):
        assert not home.handoff.exists()
