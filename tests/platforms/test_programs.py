"""Finding and starting programs as on Windows. Only the tests with a real batch file need Windows itself."""

import json
import os
import sys
from types import SimpleNamespace

import pytest
from support import SESSION, limit, prompt, refusal
from systems import WINDOWS

from handoff import api
from handoff.agents import agent_named
from handoff.base import programs, system
from handoff.home.config import Config
from handoff.operations.tasks import launch, prompts
from handoff.rules.launching import is_launch_prompt
from handoff.rules.prompts import launch_prompt

ECHO = "import json, sys\nprint(json.dumps(sys.argv[1:]))\n"
# The lines that matter, of the two kinds of launcher that npm writes.
FOR_SCRIPT = '@ECHO off\r\n  SET "_prog=node"\r\nendLocal & title %COMSPEC% & "%_prog%"  "%dp0%\\lib\\cli.js" %*\r\n'
FOR_PROGRAM = '@ECHO off\r\nCALL :find_dp0\r\n"%dp0%\\lib\\cli.exe"   %*\r\n'
on_windows = pytest.mark.skipif(not WINDOWS, reason="it needs cmd")


@pytest.fixture
def env(home, monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)
    return home.env


def batch_file(home, name):
    script = home.write("echo.py", ECHO)
    return home.write(f"bin/{name}.cmd", f'@"{sys.executable}" "{script}" %*\r\n')


def test_a_program_in_the_current_folder_is_run_only_when_its_path_is_given(home, env):
    planted, real = home.write("codex.exe", ""), home.write("bin/codex.cmd", "")
    home.write("bin/codex", "#!/bin/sh\n")  # npm's, for Git Bash
    env["PATH"] = os.pathsep.join([".", "", env["PATH"]])
    assert (programs.find("codex", env), programs.find("./codex", env)) == (str(real), str(planted))
    real.unlink()
    assert programs.find("codex", env) is None


@pytest.mark.parametrize(
    ("launcher", "start"), [(FOR_SCRIPT, ["bin/node.exe", "bin/lib/cli.js"]), (FOR_PROGRAM, ["bin/lib/cli.exe"])]
)
def test_what_is_behind_a_launcher_of_npm_gets_a_long_brief_whole(home, env, launcher, start):
    home.write("bin/codex.cmd", launcher)
    paths, brief = [str(home.write(name, "")) for name in start], 'Fix "it" & 100%\n' * 1000
    assert programs.command(["codex", brief], env) == [*paths, brief]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_another_batch_file_gets_one_line_that_says_where_the_brief_is(home, env, name):
    agent, run = agent_named(name), SimpleNamespace(task="shop-1", number=1, session=None)
    batch_file(home, agent.launch[0])
    whole = launch_prompt({"task": "shop-1", "epoch": 2, "brief": "# Brief\n" + "x" * 9000})
    command = prompts.in_terminal(Config(env), agent, run, launch.Command([], str(home.path), {}), whole)
    line = programs.command(command.words, env)
    assert (command.file.path in line, command.file.text, command.input) == (True, whole.body, "")
    assert is_launch_prompt(line.partition(".cmd ")[2])


def test_an_effect_that_a_batch_file_cannot_be_given_is_not_begun(home, monkeypatch):
    api.task_new("release", "Release", actor="human", env=home.env)
    batch_file(home, "npm")
    monkeypatch.setattr(system, "WINDOWS", True)
    command = ["npm", "two\nlines"]
    assert refusal(api.task_run, "release", "publish", command, actor="human", env=home.env) == "BAD_USAGE"
    assert api.task_list(env=home.env)["tasks"][0]["effects"] == []


def test_checks_run_in_the_shell_that_git_brings(home, env):
    home.write("Git/cmd/git.exe", "")
    env["PATH"] = str(home.path / "Git/cmd")
    assert programs.posix_shell(env) is None
    shell = home.write("Git/bin/sh.exe", "")
    assert programs.posix_shell(env) == str(shell)


@on_windows
def test_an_effect_runs_a_batch_file_with_its_arguments_as_they_were_typed(home):
    batch_file(home, "npm")
    words = ["publish", "a b", 'say "hi" & exit', "%PATH%", "C:\\my files\\", "", "^!(商店)"]
    api.task_new("release", "Release", actor="human", env=home.env)
    done = home.run("task", "run", "release", "publish", "--as", "human", "--", "npm", *words)
    assert json.loads(done.stdout.splitlines()[0]) == words


@on_windows
def test_a_launch_through_a_batch_file_names_the_task(home):
    batch_file(home, "codex")
    home.claude(prompt(), limit(cwd=str(home.repository("shop"))))
    done = home.run("take", SESSION, "--launch", "codex", "--if-unknown", "go", "--as", "human")
    [told], [card] = json.loads(done.stdout.splitlines()[-1]), api.task_list(env=home.env)["tasks"]
    assert f"task `{card['id']}`" in told and "brief.md" in told
