"""`continue` puts carried work on its own branch, wherever the other clone stands."""

import json
import shlex

import pytest
from clones import LINES
from support import HANDOFF

from handoff import api

HALF = f"{LINES}half done\n"
COMMIT = "echo new >new; git add .; git commit -qm New"
MAIN_MOVES = "echo later >later; git rm -q old; git add .; git commit -qm Later"
PUSH = "git push -q origin feat"

pytestmark = pytest.mark.usefixtures("bare")


def go_on(clone, script="", *options, status=0):
    """Runs `continue` with an agent that runs that script. Returns what was said."""
    clone.home.program("codex", f"#!/bin/sh\n{script}\n")
    done = clone.run("continue", clone.ref, "--with", "codex", "--json", *options, status=status)
    return json.loads(done.stdout)["error"]["code"] if status else done.stderr


def status(clone):
    return clone.sh("git status --short --branch").splitlines()


def carry(clone, script):
    clone.sh(script)
    clone.write(cart=HALF)
    clone.carry()
    return clone.sh("git rev-parse HEAD")


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ("true", "true"),
        ("true", f"{COMMIT}; {PUSH}"),
        (MAIN_MOVES, "true"),
        (MAIN_MOVES, COMMIT),
        (f"git switch -qc other; {MAIN_MOVES}", f"{COMMIT}; {PUSH}; git commit -q --allow-empty -m More"),
        ("git switch -q --detach", COMMIT),
    ],
    ids=range(6),
)
@pytest.mark.sampled(2)
def test_the_work_lands_on_its_branch_and_an_undo_takes_that_back(first, second, here, there):
    tip = carry(first, f"git switch -qc feat; {there}")
    second.sh(f"{here}; echo mine >notes")
    before = second.state()
    assert "on the branch feat" in go_on(second)
    branch, *changes = status(second)
    assert (second.sh("git rev-parse HEAD"), changes, second.read("cart")) == (tip, [" M cart", "?? notes"], HALF)
    assert branch.startswith("## feat...origin/feat") if "push" in there else branch == "## feat"
    second.call(api.undo, second.ref)
    assert second.state() == before


def test_a_clone_of_a_single_branch_fetches_the_base_by_its_name(first, second):
    tip = carry(first, f"git switch -qc feat; {COMMIT}; {PUSH}")
    second.git("remote set-branches origin main")
    second.sync()
    assert "cannot be fetched offline" in go_on(second, "", "--offline")
    go_on(second)
    assert (second.sh("git rev-parse HEAD"), status(second)) == (tip, ["## feat", " M cart"])


@pytest.mark.parametrize("is_checked_out", [True, False])
@pytest.mark.sampled(1)
def test_a_branch_that_has_gone_on_stays_and_gets_the_changes(first, second, is_checked_out):
    carry(first, "true")
    tip = second.sh(f"{MAIN_MOVES}; git rev-parse HEAD" + "; git switch -qc other HEAD^" * (not is_checked_out))
    go_on(second)
    assert (second.sh("git rev-parse HEAD"), status(second)) == (tip, ["## main...origin/main [ahead 1]", " M cart"])


def test_where_its_branch_has_other_commits_the_work_gets_a_new_one(first, second):
    tip = carry(first, COMMIT)
    mine = second.sh(f"{MAIN_MOVES}; git rev-parse HEAD")
    assert "because the branch main here has commits that the carried work lacks" in go_on(second)
    assert (second.sh("git rev-parse HEAD main"), status(second)) == (
        tip + mine,
        [f"## taken-over-{tip[:7]}", " M cart"],
    )


def test_changes_that_a_switch_would_overwrite_are_named_and_nothing_is_taken(first, second):
    carry(first, f"git switch -qc feat; {COMMIT}")
    second.sh(f"{MAIN_MOVES}; echo mine >>later")
    before = second.state()
    assert go_on(second, status=3) == "TREE_DIRTY"
    assert (second.state(), second.call(api.task_list)["tasks"]) == (before, [])


@pytest.mark.parametrize(
    "deed",
    [
        "true",
        "git commit -qam Done",
        f"git commit -qam Done; {PUSH}",
        "git commit -qa --amend -m Again",
    ],
)
@pytest.mark.sampled(1)
def test_the_successors_work_comes_back_onto_the_first_checkout(first, second, deed):
    carry(first, f"git switch -qc feat; {COMMIT}")
    identity = "git config user.name Dev; git config user.email d@example.com"
    assert "was carried back" in go_on(second, f"{identity}; echo done >>cart; {deed}; echo more >>new")
    go_on(first)
    assert first.sh("git rev-parse HEAD; git status --short") == second.sh("git rev-parse HEAD; git status --short")
    assert (first.read("cart"), first.read("new")) == (f"{HALF}done\n", "new\nmore\n")


def test_where_both_have_committed_on_the_task_the_commits_arrive_as_changes(first, second):
    carry(first, "git switch -qc feat")
    go_on(second, f"git config user.name Dev; git config user.email d@example.com; {COMMIT}")
    mine = first.sh("echo later >later; git add later; git commit -qm Later; git rev-parse HEAD")
    assert "Its unpushed commits arrive as uncommitted changes" in go_on(first)
    assert (first.sh("git rev-parse HEAD"), status(first)) == (mine, ["## feat", " M cart", "?? new"])


def test_a_restore_of_files_alone_says_which_branch_the_work_was_on(first, second):
    carry(first, f"git switch -qc feat; {COMMIT}")
    assert second.apply()["warnings"][0] == "The work was on the branch feat, and arrives on main."


@pytest.mark.parametrize(("is_redone", "cart"), [(False, HALF), (True, "wrong\n")])
@pytest.mark.sampled(1)
def test_a_run_that_is_undone_after_it_went_back_reaches_no_other_checkout(clones, first, second, is_redone, cart):
    carry(first, "git switch -qc feat")
    go_on(second, "echo wrong >cart")
    assert "had those changes, and is dropped" in second.run("undo").stderr
    if is_redone:
        second.run("undo", "--redo")
    for clone in first, clones("third"):
        clone.apply()
        assert clone.read("cart") == cart


def test_finished_work_goes_back_too_and_waits_until_it_has_arrived(first, second):
    carry(first, "git switch -qc feat")
    said = go_on(second, f"echo finished >cart; {shlex.quote(HANDOFF)} task done --as codex")
    assert "--apply --with-commits` restores it" in said
    first.sync(), second.sync()
    command = first.run("continue").stdout.partition("`handoff ")[2].partition("`")[0]
    first.run(*command.split())
    assert first.read("cart") == "finished\n"
    first.sync()
    assert [each["dropped"] is None for each in first.call(api.carried_work)["captures"]] == [False, False]
    assert first.run("continue").stdout == "Nothing is stopped in this project.\n"


def test_undoing_a_run_revives_only_the_capture_that_it_had_replaced(first, second):
    carry(first, "git switch -qc feat")
    carry(first, "echo more >new")
    go_on(second, "echo wrong >cart")
    second.sync()
    second.run("undo")
    assert [each["dropped"] for each in second.call(api.carried_work)["captures"]].count(None) == 1
