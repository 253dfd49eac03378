"""Fired through real git."""

import json
import sys
from pathlib import Path

import pytest
from support import SESSION, limit, prompt
from systems import WINDOWS, link, posix_only

RECORD = 'echo "$(basename "$0") $# $3 $(cat)" >> "$HOME/calls"\nexit 5\n'
IN_PYTHON = f"""#!{Path(sys.executable).as_posix()}
import os, sys
with open(os.environ["HOME"] + "/calls", "a") as file:
    print(os.path.basename(sys.argv[0]), len(sys.argv) - 1, sys.argv[3], sys.stdin.read(), file=file)
sys.exit(5)
"""
DISABLED = pytest.param("disabled", marks=posix_only("there git runs a hook whatever its mode"))


@pytest.fixture
def project(home):
    path = home.repository("shop")
    home.claude(prompt(), limit(cwd=str(path)))
    return path


def hooks_of(project):
    paths = (project / ".git").glob("hooks*/*")
    return {path: (path.is_symlink(), path.read_bytes(), path.stat().st_mode) for path in paths}


def test_git_hooks_are_installed_only_when_named(home, project):
    before = hooks_of(project)
    home.run("hooks", "install", cwd=project)
    assert hooks_of(project) == before
    assert home.json("hooks", "install", "git", status=3)["error"]["code"] == "NOT_A_REPOSITORY"


def test_session_start_briefs_from_a_linked_worktree(home, project):
    home.git("remote", "add", "origin", "https://example.com/shop.git", cwd=project)
    home.git("worktree", "add", "-q", "../linked", cwd=project)
    home.run("hooks", "install", "git", cwd=home.path / "linked")
    usage = home.run("hook", "run", "-h", program=["git"], cwd=project, status=None)
    flag = ["--allow-unknown-hook-name"] * ("allow-unknown-hook-name" in usage.stdout + usage.stderr)
    for folder in project, home.path / "linked":
        assert SESSION in home.run("hook", "run", *flag, "session-start", program=["git"], cwd=folder).stderr


@pytest.mark.parametrize("command", [("checkout", "-q", "side"), ("merge", "-q", "side")])
def test_checkout_and_merge_refresh_silently(home, project, command):
    ahead = home.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Side", cwd=project).strip()
    home.git("branch", "side", ahead, cwd=project)
    home.run("hooks", "install", "git", cwd=project)
    done = home.run(*command, program=["git"], cwd=project)
    home.settle()
    assert (done.stdout + done.stderr, home.committed("claude-code")["blocked_count"]) == ("", 1)


@pytest.mark.parametrize("kind", ["shell", "python", "link", "neighbour", DISABLED])
@pytest.mark.sampled(2)
def test_an_existing_hook_runs_as_before_and_is_restored(home, project, kind):
    hook = project / ".git/hooks/post-checkout"
    script = IN_PYTHON if kind == "python" else f"#!/bin/sh\nset -eu\n{RECORD}"
    target = {"link": "../../tracked.sh", "neighbour": "dispatch"}.get(kind)
    home.write(hook.parent / target if target else hook, script).chmod(0o644 if kind == "disabled" else 0o750)
    if target:
        link(hook, target)
    before = hooks_of(project)
    home.run("hooks", "install", "git", cwd=project)
    assert json.loads(home.run("hooks", "install", "git", "--json", cwd=project).stdout)["files"] == []
    home.run(
        "a",
        "b",
        "1",
        program=[*["sh"] * WINDOWS, hook],
        input="given",
        cwd=project,
        status=0 if kind == "disabled" else 5,
    )
    calls = home.path / "calls"
    assert not calls.exists() if kind == "disabled" else calls.read_text("utf-8") == "post-checkout 3 1 given\n"
    home.settle()
    assert home.committed("claude-code")["blocked_count"] == 1
    home.run("hooks", "uninstall", "git", cwd=project)
    assert hooks_of(project) == before


def test_a_managed_hooks_folder_is_left_alone_and_the_printed_line_works(home, project):
    home.git("config", "core.hooksPath", ".husky", cwd=project)
    before = hooks_of(project)
    lines = home.run("hooks", "install", "git", cwd=project).stdout.splitlines()
    assert (hooks_of(project), (project / ".husky").exists()) == (before, False)
    assert SESSION in home.run(lines[lines.index("To session-start:") + 1], program=["sh", "-c"], cwd=project).stdout
