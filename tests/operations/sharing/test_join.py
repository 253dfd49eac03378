import json
import re

import pytest
from support import HANDOFF, OTHER, SESSION, limit, prompt, refusal, reply, session, snapshot
from systems import link

from handoff import api


def everything_in(home, bare):
    return home.git("cat-file", "--batch-all-objects", "--batch", cwd=bare)


def past(home):
    """One blockage that is over, one that is open, and one in a folder that was excluded later."""
    home.claude(prompt("Long finished"), limit(-50), id=OTHER)
    home.claude(prompt("Still open"), limit())
    home.report("Confidential", cwd="/clients/acme")
    home.claude(prompt("Long finished"), limit(-50), reply(-40), id=OTHER)
    home.configure("exclude: [/clients]")


def outcomes(home):
    return {b["title"]: b["outcome"] for b in api.history(since="all", env=home.env)["blockages"]}


@pytest.mark.parametrize("populated", [False, True])
def test_joining_shares_only_the_current_state(home, machine, bare, populated):
    desktop = machine("desktop")
    if populated:
        desktop.report("From the desktop")
        desktop.join(bare)
    past(home)
    home.claude(prompt("Before handoff", -900), limit(-800), reply(-700), id="earlier")
    said = home.run("init", "--remote", bare).stderr
    assert "cannot be recalled" in said
    assert "Claude Code on laptop: 1 stopped session" in said
    assert api.backfill(env=home.env) == 1
    home.sync()
    desktop.join(bare)
    assert desktop.titles() == home.titles() == ["From the desktop"] * populated + ["Still open"]
    assert re.findall("Long finished|Confidential|Before handoff", everything_in(home, bare)) == []
    assert outcomes(desktop)["Still open"] == "open"
    assert outcomes(home) == outcomes(desktop) | {"Long finished": "resumed", "Before handoff": "resumed"}
    assert home.git("fsck", "--strict", "--no-dangling", cwd=bare) == ""


@pytest.mark.parametrize("later", [False, True])
def test_history_is_shared_when_asked(home, machine, bare, later):
    desktop = machine("desktop")
    desktop.join(bare)
    past(home)
    if later:
        home.join(bare)
    home.join(bare, with_history=True)
    desktop.sync()
    assert (desktop.titles(), outcomes(desktop)["Long finished"]) == (["Still open"], "resumed")


def test_a_dry_run_shares_nothing_and_joining_twice_changes_nothing(home, bare):
    home.report("Draft")
    assert home.join(bare, dry_run=True)["shared"]
    assert (everything_in(home, bare), home.sync()["remote"]) == ("", None)
    home.join(bare)
    commits = home.commits()
    home.join(bare)
    assert home.commits() == commits


def test_a_dismissal_goes_along(home, machine, bare):
    api.dismiss(home.report("Dropped"), env=home.env)
    home.join(bare)
    machine("desktop").join(bare)
    assert home.titles() == []


@pytest.mark.parametrize("branch", ["main", "master"])
def test_a_remote_that_holds_something_else_is_refused(home, bare, branch):
    home.git("push", "-q", bare, f"main:{branch}", cwd=home.repository("project"))
    before = everything_in(home, bare)
    assert home.json("init", "--remote", bare, status=3)["error"]["code"] == "NOT_AN_INDEX"
    assert (everything_in(home, bare), home.sync()["remote"]) == (before, None)


def test_a_remote_that_cannot_be_reached_is_not_joined(home, server):
    url = server.url.replace("//", "//dev:wrong-password@")
    done = home.run("init", "--remote", url, "--json", status=3)
    assert json.loads(done.stdout)["error"]["code"] == "REMOTE_UNREACHABLE"
    assert "wrong-password" not in done.stdout + done.stderr
    assert home.sync()["remote"] is None


def test_moving_to_another_remote_does_not_pass_on_other_peoples_entries(home, machine, bare):
    mate = machine("mate")
    mate.report("Theirs")
    mate.join(bare)
    home.report("Mine")
    home.join(bare)
    home.git("init", "-q", "--bare", "second.git", cwd=home.path)
    home.run("init", "--remote", "second.git")
    assert home.titles() == ["Mine"]
    assert "Theirs" not in everything_in(home, home.path / "second.git")


def test_a_throwaway_worker_takes_up_its_name_again(home, machine, bare):
    for number in range(2):
        worker = machine(f"run-{number}")
        worker.env["HANDOFF_HOST"] = "ci"
        worker.report(f"Job {number}")
        worker.join(bare)
    assert [(s["host"], s["title"]) for s in sorted(worker.sessions(), key=lambda s: s["title"])] == [
        ("ci", "Job 0"),
        ("ci", "Job 1"),
    ]


@pytest.fixture
def clone(home, machine, bare):
    """An agent that has git and a shell, and no handoff."""
    home.claude(prompt(), limit())
    home.join(bare)
    agent = machine("shell")
    agent.write(".gitconfig", "[user]\nname = Agent\nemail = agent@example.com\n")
    agent.git("clone", "-q", bare, "index", cwd=agent.path)
    return agent


def test_an_agent_with_only_git_and_a_shell_can_follow_the_instructions(home, clone):
    home.report("Pushed after the clone")
    script = re.search("```sh\n(.*?)```", (clone.path / "index/AGENTS.md").read_text("utf-8"), re.DOTALL)[1]
    clone.run(script, program=["sh", "-ec"], cwd=clone.path / "index")
    del home.env["HANDOFF_NOW"]  # the script reads the real clock
    home.sync()
    assert home.titles(since="all") == ["Add coupon validation", "Add coupons", "Pushed after the clone"]
    assert outcomes(home)["Add coupon validation"] == "open"
    assert home.json("validate")["valid"]


def test_the_shipped_hooks_refuse_an_invalid_entry_and_a_rewrite(home, clone, bare):
    folder = clone.path / "index"
    for name, place in ("pre-commit", folder / ".git"), ("pre-receive", bare):
        clone.write(place / "hooks" / name, (folder / "hooks" / name).read_text("utf-8")).chmod(0o755)
    clone.env["HANDOFF"] = home.env["HANDOFF"] = HANDOFF

    def git(*arguments, status=0):
        done = clone.run(*arguments, program=["git"], cwd=folder, status=status)
        return done.stdout + done.stderr

    clone.write("index/agents/codex/desktop/snapshot.json", json.dumps(snapshot(session(), blocked_count=7)))
    git("add", ".")
    assert "blocked_count" in git("commit", "-m", "Wrong", status=1)
    git("commit", "--no-verify", "-m", "Wrong")
    assert "blocked_count" in git("push", status=1)
    clone.write("index/agents/codex/desktop/snapshot.json", json.dumps(snapshot(session())))
    git("commit", "-am", "Right")
    git("push")
    assert "only move forward" in git("push", "--force", "origin", "HEAD^:main", status=1)
    api.dismiss(SESSION, env=home.env)
    assert not home.sync()["notes"]
    assert home.git("rev-parse", "main") == home.git("rev-parse", "main", cwd=bare)


def test_bad_entries_from_the_remote_are_problems_and_the_rest_lists(home, clone):
    clone.write("index/agents/huge/h/snapshot.json", " " * 9_000_000)
    clone.write("index/agents/newer/h/snapshot.json", json.dumps(snapshot(agent="newer", host="h", schema_version=2)))
    clone.write("index/agents/impostor/h/snapshot.json", json.dumps(snapshot(agent="claude-code", host="laptop")))
    planted = clone.write("index/agents/link/h/snapshot.json", "")
    planted.unlink()
    link(planted, clone.write("private", "secret"))
    clone.run("git add . && git commit -qm Bad && git push -q", program=["sh", "-c"], cwd=clone.path / "index")
    home.sync()
    listing = home.listing()
    assert (listing["blocked_count"], len(listing["problems"])) == (1, 4)
    assert not (home.handoff / "index/agents/link").exists()


def test_an_entry_that_someone_deleted_is_put_back_by_its_writer(home, clone, bare):
    clone.run(
        "git rm -rq agents history && git commit -qm Oops && git push -q",
        program=["sh", "-c"],
        cwd=clone.path / "index",
    )
    home.sync()
    assert SESSION in home.git("show", "main:agents/claude-code/laptop/snapshot.json", cwd=bare)
    assert SESSION in home.git("show", "main:history/claude-code/laptop/2026-12.jsonl", cwd=bare)


def test_a_dry_run_does_not_fetch_the_distant_past(home, machine, bare):
    home.join(bare)
    first = tip = home.git("rev-parse", "main").strip()
    for _ in range(22):
        tip = home.git("commit-tree", "-p", tip, "-m", "Later", "main^{tree}", cwd=bare).strip()
    home.git("update-ref", "refs/heads/main", tip, cwd=bare)
    (bare / "objects" / first[:2] / first[2:]).rename(home.path / "lost")
    assert (new := machine("new")).join(bare, dry_run=True)["shared"]
    assert refusal(new.join, bare) == "REMOTE_UNREACHABLE"
