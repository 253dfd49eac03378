"""What a headless run may do, and which agents are not started."""

import json
import os
import shutil

import pytest
from stand_ins import calls, install, started, stop_claude, until
from support import CASES

from handoff import api
from handoff.home.config import Config
from handoff.operations.install import successors


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder)
    return folder


def plan(home, folder, *agents, status=0):
    named = [word for agent in agents for word in ("--with", agent)]
    return json.loads(
        home.run("continue", "--headless", "--dry-run", "--json", *named, cwd=folder, status=status).stdout
    )


def name(home, more):
    home.write(".handoff/config.yaml", f"unattended: [{{folder: ~/shop, {more}}}]", -40)


def load(home, case, folder):
    """Loads a case of Qwen Code, as if it had run in that folder."""
    shutil.copytree(CASES / case / "home", home.path, dirs_exist_ok=True)
    for chat in home.path.glob(".qwen/projects/*/chats/*.jsonl"):
        records = [json.loads(line) | {"cwd": str(folder)} for line in chat.read_text("utf-8").splitlines()]
        home.write(chat, records, -600)


def test_an_agent_that_does_not_trust_the_folder_is_refused_or_passed_over(home, shop):
    for agent in "gemini", "codex":
        install(home, agent)
    error = json.loads(home.run("continue", "--headless", "--json", "--with", "gemini", cwd=shop, status=3).stdout)
    assert (error["error"]["code"], "trust the folder" in error["error"]["hint"]) == ("AGENT_UNFIT", True)
    assert (calls(home), api.task_list(env=home.env)["tasks"]) == ([], [])

    chosen = plan(home, shop, "gemini", "codex")
    assert chosen["agent"] == "codex" and "which it does not trust" in chosen["reason"]
    assert "to Gemini CLI" in home.run("continue", "--dry-run", "--with", "gemini", cwd=shop).stdout

    home.write(".gemini/trustedFolders.json", json.dumps({str(shop): "TRUST_FOLDER"}))
    assert plan(home, shop, "gemini", "codex")["agent"] == "gemini"


def test_watch_and_doctor_say_the_same_of_it(home, shop):
    for agent in "claude", "gemini":
        install(home, agent)
    name(home, "with: [gemini]")
    done = home.run("watch", "--once")
    [check] = [each for each in home.json("doctor", status=None)["checks"] if each["subject"] == "unattended"]
    assert check["status"] == "fault" and f"{check['message']} {check['fix']}" in done.stdout + done.stderr
    assert started(home) == []


def test_that_codex_runs_commands_is_said_unless_the_user_wrote_its_flags(home, shop):
    install(home, "codex")
    name(home, "with: [codex]")
    [caveat] = successors.caveats(Config(home.env))
    assert "runs commands" in caveat and str(shop) in caveat
    assert caveat in [check["message"] for check in home.json("doctor", status=None)["checks"]]
    assert "runs commands" in plan(home, shop)["warnings"][0]

    name(home, "with: [codex], args: {codex: [--sandbox, danger-full-access]}")
    own = plan(home, shop)
    assert (own["command"], own["warnings"]) == (["codex", "exec", "--sandbox", "danger-full-access", "-"], [])
    assert successors.caveats(Config(home.env)) == []


def test_a_client_that_never_asks_for_trust_loads_a_projects_code_only_where_it_was_used(home, shop):
    install(home, "qwen")
    assert plan(home, shop, "qwen")["agent"] == "qwen"
    home.write(shop / ".qwen/settings.json", "{}")
    name(home, "args: {qwen: [--yolo]}")
    assert ".qwen, which can run programs" in plan(home, shop, "qwen", status=3)["error"]["message"]
    load(home, "qwen/recovered", shop)
    assert plan(home, shop, "qwen")["agent"] == "qwen"


def test_claude_code_gets_only_the_denials_of_a_project_that_it_does_not_trust(home, shop):
    install(home, "claude")
    home.set_time(121)
    home.write(shop / ".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(.env)"], "allow": ["Bash"]}}))
    left_out = {"--setting-sources=user", "--disallowedTools=Read(.env)"}
    assert left_out <= set(plan(home, shop)["command"])
    home.write(".claude.json", json.dumps({"projects": {shop.as_posix(): {"hasTrustDialogAccepted": True}}}))
    assert not left_out & set(plan(home, shop)["command"])


def test_a_resumed_session_of_unknown_mode_only_reads_and_that_is_said(home):
    stop_claude(home, shop := home.repository("shop"), mode=None)
    install(home, "claude")
    home.set_time(121)
    resumed = plan(home, shop)
    assert resumed["action"] == "resume" and "--tools=Read,Grep,Glob" in resumed["command"]
    assert "may not edit" in resumed["warnings"][0]


def test_kimi_is_not_started_to_edit_outside_git(home):
    (notes := home.path / "notes").mkdir()
    install(home, "kimi")
    stop_claude(home, notes)
    assert "git init" in plan(home, notes, "kimi", status=3)["error"]["hint"]
    stop_claude(home, notes, mode="default")
    assert plan(home, notes, "kimi")["command"][-3:] == ["--mode", "plan", "--only=read"]


def test_a_shell_that_the_user_allows_under_args_is_not_left_out(home):
    folder = home.repository("blog")
    stop_claude(home, folder)
    install(home, "claude")
    home.configure(f"unattended: [{{folder: {folder}, args: {{claude-code: ['--allowedTools=Bash(npm test)']}}}}]")
    home.set_time(121)
    command = json.loads(home.run("continue", "--headless", "--dry-run", "--json", cwd=folder).stdout)["command"]
    assert "--tools=Read,Grep,Glob,Edit,Write,NotebookEdit,Bash" in command


def test_an_unattended_run_notes_the_agent_that_was_passed_over(home):
    folder = home.repository("blog")
    home.configure(f"unattended: [{{folder: {folder}, with: [gemini, codex]}}]")
    os.utime(home.handoff / "config.yaml", (0, 0))
    stop_claude(home, folder)
    home.program("gemini", "#!/bin/sh\n"), install(home, "codex")
    assert "Gemini CLI does not run headless" in home.run("watch", "--once").stdout
    until(lambda: home.json("board")["runs"][0]["outcome"] == "ended")
