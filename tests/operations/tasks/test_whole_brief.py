"""Briefs from whole conversations: what they say, what is published of them, and how they travel."""

import os
import shutil

import pytest
from support import SESSION, claude_record, limit, prompt, reply, tool_call, tool_result

from handoff import api
from handoff.formats.conversation import Plan, Reply, Request, Summary, Todos, ToolCall, ToolResult
from handoff.home.config import Config
from handoff.operations.briefs import publish_stops
from handoff.operations.scan.observation import look
from handoff.rules import brief, digest
from handoff.rules.digest import fold

PRIVATE = ["REPLY-WORDS", "TOOL-OUTPUT", "MIDDLE-RULE", "SUMMARY-WORDS", "TOOL-ARGUMENT"]


def says(text):
    return claude_record("assistant", -50, [{"type": "text", "text": text}], {"model": "m", "stop_reason": "end_turn"})


def edit(path):
    return tool_call("Edit", file_path=str(path)), tool_result()


def stop(home, project):
    home.write(project / "cart.py", "half done")
    home.claude(
        prompt(cwd=str(project)),
        prompt("SUMMARY-WORDS", isCompactSummary=True),
        prompt("MIDDLE-RULE: keep the invoices"),
        *edit(project / "cart.py"),
        *(tool_call(command="pytest"), tool_result(content="TOOL-OUTPUT 3 passed")),
        says("REPLY-WORDS: shall I round down?"),
        prompt("ok go on"),
        tool_call("mcp__tracker__create_issue", title="TOOL-ARGUMENT"),
        limit(cwd=str(project)),
    )


def published(home, *revisions):
    """The private words in the history of main, or in every object."""
    listing = ("log", "-p", *revisions) if revisions else ("cat-file", "--batch-all-objects", "--batch")
    objects = home.git(*listing)
    return [words for words in PRIVATE if words in objects]


def test_the_brief_has_the_conversation_and_the_index_has_none_of_it(home):
    stop(home, home.repository("shop"))
    publish_stops(Config(home.env))
    shown = api.show(SESSION, full=True, env=home.env)
    order = [
        "Verify before",
        "request: ok go on",
        "REPLY-WORDS",
        "TOOL-OUTPUT",
        "MIDDLE-RULE",
        "began with: Add",
        "`cart.py`",
    ]
    for text in shown["brief"], api.take(SESSION, actor="human", env=home.env)["brief"]:
        places = [text.index(words) for words in order]
        assert places == sorted(places)
    assert all(words in shown["digest"] for words in PRIVATE)
    assert "SUMMARY-WORDS" in home.run("show", SESSION, "--full").stdout
    assert published(home) == []


@pytest.mark.parametrize("way", ["default", "share", "carry"])
def test_another_machine_has_the_conversation_only_if_it_was_sent(home, machine, bare, way):
    stop(home, home.repository("shop"))
    home.configure("share: conversation" if way == "share" else "")
    home.join(bare)
    if way == "carry":
        api.carry(SESSION, env=home.env)
    home.sync()
    desktop = machine("desktop")
    desktop.join(bare)
    there, here = (api.show(SESSION, full=True, env=each.env) for each in (desktop, home))
    if way == "default":
        assert all(way in there["brief"] for way in (f"`handoff carry {SESSION[:8]}`", "`share: conversation`"))
    else:
        assert (there["digest"].split("## The conversation")[1], there["brief"].split("## To go on")[0]) == (
            here["digest"].split("## The conversation")[1],
            here["brief"].split("## To go on")[0],
        )
        assert "REPLY-WORDS" in api.take(SESSION, actor="human", env=desktop.env)["brief"]
    assert published(desktop, "main") == (PRIVATE if way == "share" else [])


def test_a_shared_conversation_is_withdrawn(home):
    project = home.repository("shop")
    for change in "share: clues", f"share: conversation\nexclude: [{project}]":
        stop(home, project)
        home.configure("share: conversation")
        assert "REPLY-WORDS" in str(api.refresh(dry_run=True, env=home.env)["files"])
        api.refresh(env=home.env)
        assert "digest-" in home.git("ls-tree", "-r", "main")
        home.configure(change)
        api.refresh(env=home.env)
        assert "digest-" not in home.git("ls-tree", "-r", "main")


def test_list_reads_a_conversation_once_and_says_what_its_middle_holds(home, monkeypatch):
    filler = [
        record for _ in range(25) for record in (tool_call(command="git push"), tool_result(content="x" * 25_000))
    ]
    path = home.claude(prompt(), *filler, reply(), prompt("Now refunds"), *filler, limit())
    work = home.sessions()[0]["work"]
    assert (work["latest_request"], work["unverified"]) == ("Now refunds", [])
    commits = home.commits()
    with monkeypatch.context() as patch:
        patch.setattr(digest, "fold", lambda *_: pytest.fail("read again"))
        assert api.show(SESSION, env=home.env)["session"]["work"] == home.sessions()[0]["work"]
    path.write_bytes(path.read_bytes() + b'{"type": "mode"}\n')
    shutil.rmtree(home.handoff / "cache")
    assert (home.sessions()[0]["work"], home.commits()) == (work, commits)


def test_files_are_checked_against_git(home):
    project = home.repository("shop")
    for name in "committed.py", "kept.py", "by-shell.py", "ignored.log", "private/notes.md":
        home.write(project / name, "new")
    home.write(project / ".git/info/exclude", "*.log")
    home.configure(f"exclude: [{project}/private]")
    home.git("add", "committed.py", cwd=project)
    home.run("GIT_COMMITTER_DATE=2026-12-25T11:20:00Z", "git", "-c", "user.name=D", "-c", "user.email=d@example.com",
             "commit", "-m", "Add", program=("env",), cwd=project)  # fmt: skip
    names = "committed.py", "reverted.py", "ignored.log", "kept.py", "private/notes.md"
    edits = [record for name in names for record in edit(project / name)]
    home.claude(prompt(cwd=str(project)), *edits, prompt("Now the refunds"), limit(cwd=str(project)))
    shown = api.show(SESSION, full=True, env=home.env)
    lines = [
        "changed: `kept.py`; `ignored.log`\n",
        "else): `by-shell.py`\n",
        "committed: `committed.py`\n",
        "now: 1 file",
    ]
    assert [line for line in lines if line not in shown["brief"]] == []
    assert ("reverted.py" in shown["brief"], "notes.md" in shown["brief"] + shown["digest"]) == (False, False)


def test_the_brief_and_carry_follow_a_session_into_its_worktree(home):
    project = home.repository("shop")
    tree = project / ".claude/worktrees/coupons"
    home.git("worktree", "add", "-q", tree, cwd=project)
    home.write(project / "unrelated.txt", "draft")
    home.write(tree / "src/coupons.py", "half done")
    home.claude(prompt(cwd=str(project)), limit(cwd=str(tree / "src")))
    text = api.show(SESSION, env=home.env)["brief"]
    assert (f"`src{os.sep}coupons.py`" in text, "unrelated" in text) == (True, False)
    assert api.carry(SESSION, env=home.env)["project"] == str(tree)


@pytest.mark.parametrize("filler", ["plain words ", "```\n# <b>\n"])
def test_the_brief_keeps_its_limit_and_says_what_is_cut(home, filler):
    home.claude(prompt(), limit())
    session, text = home.sessions()[0], filler * 60
    events = [Summary(text * 50), Plan(text * 50), Todos((text,) * 60)]
    for number in range(120):
        path = f"/work/shop/{'deep/' * 20}{number}/file.py"
        events += [Request(f"Request {number} {text}"), Reply(text), ToolCall("e", "edit", "Edit", (path,), "Edit")]
        events += [ToolResult("e", "ok"), ToolCall(str(number), "shell", f"git push {number} {text}")]
    digest = fold(events)
    short = brief.brief(session, None, look(Config(home.env)).fleet(), digest=digest)
    assert len(short) <= brief.LIMIT + len(text)
    assert [
        words for words in ("Request 0 ", "Request 119 ", " earlier", "--full", "## To go on") if words not in short
    ] == []


@pytest.mark.parametrize("by_first_release", [False, True])
def test_carrying_at_every_stop_sends_a_conversation_only_if_that_was_agreed(home, released, by_first_release):
    project = home.repository("shop")
    home.set_time(-40)
    home.run("carry", "--always", cwd=project, **({"program": released} if by_first_release else {}))
    home.set_time(0)
    stop(home, project)
    api.refresh(env=home.env)
    assert "Uncommitted work: carried" in api.show(SESSION, env=home.env)["brief"]
    assert published(home) == ([] if by_first_release else PRIVATE)
