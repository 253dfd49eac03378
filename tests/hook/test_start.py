"""The session-start hook checks the files of its own project, and must say what a scan with no table would."""

import json
import os
import sys

import pytest
from support import CASES, OTHER, SESSION, answer, failed, limit, prompt, reply, turn, usage
from systems import delete

from handoff import api

# Prints what the hook opens and imports. It leaves the worker out, so that the table stays as the test made it.
TRACED = """
import sys
from handoff.home import wakeup
wakeup.wake = lambda *_: None
sys.addaudithook(lambda event, given: event in ("open", "import") and print(given[0], file=sys.stderr))
from handoff.__main__ import main
main()
"""
LONG_AGO = -50_000


def start(home, cwd="/work/shop", agent="pi"):
    """What the session is told, and what the hook opened and imported for that."""
    payload = json.dumps({"session_id": "new", "cwd": cwd})
    done = home.run("hook", agent, "start", program=[sys.executable, "-c", TRACED], input=payload)
    assert not (home.handoff / "hooks.log").exists()
    return done.stdout, set(done.stderr.splitlines())


def told(home, cwd="/work/shop"):
    """The briefing, which must be the same without the table."""
    quick = start(home, cwd)[0]
    (home.handoff / "cache/files").unlink(missing_ok=True)
    assert quick == start(home, cwd)[0]
    return quick


@pytest.fixture
def elsewhere(home):
    """A blocked session of another project."""
    return home.claude(prompt(cwd="/work/blog"), limit(cwd="/work/blog"), id="blog")


def test_an_old_session_that_has_just_stopped_is_named_and_no_other_project_is_read(home, elsewhere):
    old = prompt(minutes=LONG_AGO - 1), reply(LONG_AGO)
    home.claude(*old, modified=LONG_AGO)
    home.claude(prompt(), reply(cwd="/work/blog"), id="changed")
    api.refresh(env=home.env)
    home.claude(prompt(), reply(cwd="/work/blog"), reply(cwd="/work/blog"), id="changed")
    stopped = home.claude(*old, prompt(), limit())
    loaded = start(home)[1]
    assert {path for path in loaded if os.sep in path and path.endswith(".jsonl")} == {str(stopped)}
    assert loaded.isdisjoint(["dulwich", "pydantic_core", "typer", "subprocess"])
    briefing = told(home)
    assert all(words in briefing for words in (SESSION, "2 h", "1 more"))


def test_a_stop_that_a_fork_in_another_project_has_continued_is_not_counted(home):
    stopped = prompt(cwd="/work/blog"), limit(cwd="/work/blog")
    home.claude(*stopped)
    home.claude(*stopped, prompt("Go on. " * 10_000, -20), reply(-10, cwd="/work/blog"), id=OTHER, modified=-10)
    api.refresh(env=home.env)
    assert told(home) == ""


def stop_codex(home):
    home.codex(*turn(), usage(100), failed(), id=OTHER)


CHANGES = {
    "a reply": (lambda home, stop: home.claude(*stop, reply(-5), modified=-5), 0),
    "a deletion": (lambda home, stop: home.claude().unlink(), 0),
    "a dismissal": (lambda home, stop: api.dismiss(SESSION, env=home.env), 0),
    "an idle fork": (lambda home, stop: home.claude(*stop, id=OTHER, modified=-5), 1),
    "a fork that went on": (lambda home, stop: home.claude(*stop, reply(-5), id=OTHER, modified=-5), 0),
    "a new thread": (lambda home, stop: stop_codex(home), 2),
    "an exclusion": (lambda home, stop: home.configure("exclude: [/work/shop]"), 0),
    "two weeks": (lambda home, stop: home.set_time(15 * 1440), 0),
    "a lost index": (lambda home, stop: delete(home.handoff / "index.git"), 1),
    "a new folder": (lambda home, stop: home.write(".claude/projects/a/b.jsonl", [prompt(), limit()], -5), 2),
    "another account": (
        lambda home, stop: home.env.update(
            CLAUDE_CONFIG_DIR=str(home.claude(prompt(), limit(), id=OTHER, root="work").parents[2])
        ),
        2,
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_has_happened_since_the_last_scan_counts(home, elsewhere, change):
    home.claude(*(stop := (prompt(), limit())))
    home.codex(*turn(), *answer(), id="finished")
    api.refresh(env=home.env)
    make, stops = CHANGES[change]
    make(home, stop)
    assert told(home).count("handoff take") == stops


def blocked_cases():
    """One of each agent, and each that has files in the temp folder."""
    cases = {path.parent: json.loads(path.read_text("utf-8")) for path in sorted(CASES.glob("*/*/expected.json"))}
    blocked = [case for case, it in cases.items() if it["state"] == "blocked" and it["fields"].get("cwd")]
    chosen = {(case.parent.name, (case / "tmp").exists()): case for case in blocked}
    return [f"{case.parent.name}/{case.name}" for case in chosen.values()]


@pytest.mark.parametrize("case", blocked_cases())
def test_every_agents_new_stop_is_noticed(home, case):
    expected = json.loads((CASES / case / "expected.json").read_text("utf-8"))
    cwd, home.env["HANDOFF_NOW"] = expected["fields"]["cwd"], expected["now"]
    home.claude(prompt(minutes=LONG_AGO - 1, cwd=cwd), reply(LONG_AGO, cwd=cwd), id="old", modified=LONG_AGO)
    api.refresh(env=home.env)
    own = {path: path.stat().st_mtime_ns for path in home.handoff.rglob("*")}
    home.load_case(case)
    for path, time in own.items():
        os.utime(path, ns=(time, time))
    assert expected["session_id"] in start(home, cwd)[0]
