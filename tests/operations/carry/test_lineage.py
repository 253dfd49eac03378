"""A capture replaces only the work that it was built on."""

import json
import os

import pytest
from clones import KEY, LINES, Clone
from systems import WINDOWS, delete

from handoff import api
from handoff.formats.vocabulary import CHECKOUTS

DAY = "a day of work\n"


@pytest.fixture
def carried(first, second):
    first.write(cart=DAY, new=DAY)
    return first.carry()["capture"]


def stored(clone, bare):
    return clone.home.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/handoff/carry", cwd=bare).split()


def test_a_forgotten_apply_is_pointed_out_and_both_sides_keep_their_work(first, second, carried, bare):
    assert "--apply" in second.run("take", second.ref, "--as", second.actor).stderr
    second.write(other="other\n")
    assert second.hand_back()["carried"]["waiting"] == [carried]
    assert carried in stored(first, bare)
    for clone in first, second:
        clone.apply()
        assert [clone.read(name) for name in ("cart", "new", "other")] == [DAY, DAY, "other\n"]
    second.write(cart="finished\n")
    last = second.carry()
    waiting = [each["capture"] for each in second.call(api.carried_work)["captures"] if not each["dropped"]]
    assert (len(last["replaced"]), waiting) == (2, [last["capture"]])
    first.apply()
    assert first.read("cart") == "finished\n"


def test_work_goes_to_and_fro_with_deletions_and_rewrites(first, second, carried):
    for number, (giver, taker) in enumerate([(first, second), (second, first)] * 2):
        taker.take(apply=True)
        assert taker.state()[0] == giver.state()[0]
        taker.sh(f"rm -f new round-*; echo {number} >cart; echo {number} >round-{number}")
        taker.carry()


def test_edits_on_both_sides_of_one_file_are_merged(first, second):
    first.write(cart=LINES.replace("line 6", "six"))
    first.carry(), second.take(apply=True)
    second.write(cart=second.read("cart").replace("line 12", "twelve").replace("six", "SIX"))
    second.hand_back()
    first.write(cart=first.read("cart").replace("line 1\n", "one\n"))
    assert first.apply()["merged"] == ["cart"]
    assert first.read("cart") == LINES.replace("line 1\n", "one\n").replace("line 6", "SIX").replace(
        "line 12", "twelve"
    )


def test_a_conflict_is_refused_and_its_remedy_works(first, second, carried):
    second.take()
    second.write(cart="another way\n")
    second.hand_back()
    first.write(**{".env": "KEY=1\n"})
    assert first.refuses() == "TREE_DIRTY"
    aside, back = first.run("carry", first.ref, "--apply", status=3).stderr.split("`")[1::2]
    first.sh(aside)
    assert carried in first.apply()["warnings"][0]
    assert "CONFLICT" in first.sh(f"set +e; {back}")
    assert (first.read(".env"), first.sh("git diff --cached --name-only")) == ("KEY=1\n", "")
    assert [line for line in ("<<<<<<<", DAY, "another way") if line not in first.read("cart")] == []


@pytest.mark.parametrize("path", ["cart", "new/now-a-folder"])
def test_of_two_captures_that_conflict_each_can_be_restored_alone(clones, first, second, carried, path):
    second.take()
    second.write(**{path: "another way\n"})
    second.carry()
    third = clones("third")
    error = json.loads(third.run("carry", third.ref, "--apply", "--json", status=3).stdout)["error"]
    assert f"handoff carry {carried} --apply" in error["hint"]
    third.apply(carried)
    assert third.read("cart") == DAY


@pytest.mark.parametrize(
    "set_aside",
    [
        "git stash -q",
        "git stash -qu",
        "git reset -q --hard; git clean -qfd",
        "git switch -qc side; git commit -qam Side; git switch -q main",
        "git switch -qc side; git add .; git commit -qm Side; git push -q origin side; git switch -q main",
        None,
    ],
)
@pytest.mark.sampled(2)
def test_work_that_was_restored_and_then_set_aside_is_not_built_on(first, second, carried, set_aside):
    second.take(apply=True)
    second.sh(set_aside) if set_aside else second.undo()
    second.write(other="other\n")
    second.hand_back(), first.apply()
    assert [first.read(name) for name in ("cart", "new", "other")] == [DAY, DAY, "other\n"]


@pytest.mark.parametrize("away", ["git stash -q", "git reset -q --hard", "git checkout -q .; git clean -qfd"])
@pytest.mark.sampled(1)
def test_nor_is_it_once_the_same_file_is_edited_anew(first, second, away):
    first.write(cart=LINES + DAY, old=DAY)
    first.carry(), second.take(apply=True)
    second.sh(f"{away}; sed -i 1s/.*/hotfix/ cart")
    second.hand_back(), first.apply()
    assert (first.read("cart"), first.read("old")) == (LINES.replace("line 1\n", "hotfix\n") + DAY, DAY)


@pytest.mark.parametrize("reset", ["before", "after"])
def test_only_a_reset_after_the_restore_puts_a_rewritten_file_in_doubt(first, second, reset):
    first.write(old=DAY)
    first.carry()
    if reset == "before":  # dated ahead, as if in the same second as the restore
        second.sh("GIT_COMMITTER_DATE='@4000000000 +0000' git reset -q --hard")
    second.take(apply=True)
    second.sh("git reset -q --hard" if reset == "after" else "true")
    second.write(old="written anew\n")
    assert bool(second.carry()["replaced"]) == (reset == "before")


def test_many_captures_meanwhile_cause_no_conflict(first, second, carried):
    second.take(apply=True)
    second.write(new="finished\n")
    second.hand_back()
    for number in range(11):
        first.write(old=f"{number}\n")
        first.carry()
    first.apply()
    assert first.read("new") == "finished\n"


@pytest.mark.skipif(WINDOWS or os.geteuid() == 0, reason="no mode keeps them from reading a folder")
def test_what_lies_in_an_unreadable_folder_is_not_reverted(first, second):
    first.write(cart=DAY, **{"docs/guide": DAY})
    first.carry(), second.take(apply=True)
    (second.path / "docs").chmod(0)
    assert "docs/ (unreadable)" in second.carry()["left_out"]
    (second.path / "docs").chmod(0o700)
    first.apply()
    assert first.read("docs/guide") == DAY


def test_a_file_that_is_renamed_to_one_that_is_left_out_stays(first, second, carried):
    second.take(apply=True)
    second.sh("git add new; git mv new slides.key")
    second.hand_back()
    assert (first.apply()["removed"], first.read("new")) == ([], DAY)


def test_with_no_remote_the_work_tree_that_one_stands_in_is_carried(first):
    first.sh("git remote remove origin; git worktree add -q ../linked; echo half >new")
    first.home.report("Add coupons", cwd=first.path)
    linked = Clone(first.home, first.path.with_name("linked"), first.ref)
    first.carry(), linked.take(apply=True)
    linked.write(new="finished\n")
    linked.hand_back(), first.apply()
    assert first.read("new") == "finished\n"


@pytest.mark.parametrize("then", ["git commit -qm All", "git commit -qm All; git push -q origin main"])
def test_work_that_was_edited_and_committed_is_built_on(first, second, carried, then):
    second.take(apply=True)
    second.sh(f"echo finished >cart; echo finished >new; git add .; {then}")
    second.hand_back()
    first.sh("git fetch -q")
    first.apply()
    assert [first.read("cart"), first.read("new")] == ["finished\n"] * 2


@pytest.mark.parametrize("hiding", [f"echo {KEY} >>new", "echo new >>.gitignore", None])
def test_a_file_that_is_left_out_on_the_way_back_stays(clones, first, second, carried, hiding):
    second.take(apply=True)
    second.sh(hiding) if hiding else second.home.configure(f"exclude: [{second.path}/new]")
    second.write(cart="finished\n")
    assert len(second.carry()["left_out"]) == 1
    second.home.configure("{}")
    third = clones("third")
    third.take(apply=True), third.carry()
    first.apply()
    assert [first.read("cart"), first.read("new")] == ["finished\n", DAY]


def test_a_file_that_is_left_out_stays_in_a_checkout_that_has_lost_its_record(first, second, carried):
    second.take(apply=True)
    second.sh(f"echo {KEY} >>new")
    second.write(cart="finished\n")
    second.carry()
    delete(first.home.handoff / CHECKOUTS)
    first.apply()
    assert [first.read("cart"), first.read("new")] == ["finished\n", DAY]


def test_carrying_nothing_leaves_the_waiting_work_alone(first, second, carried, bare):
    second.take()
    done = second.run("carry", second.ref)
    assert ("nothing to carry" in done.stdout, carried in done.stderr, stored(first, bare)) == (True, True, [carried])


def test_restoring_again_fills_in_what_has_vanished_and_keeps_edits(second, carried):
    second.take(apply=True)
    assert second.apply()["undo"] is None
    second.sh("git checkout -q cart; echo mine >new")
    done = second.apply()
    assert (done["files"], done["kept"], second.read("cart"), second.read("new")) == (["cart"], ["new"], DAY, "mine\n")


def test_a_checkout_that_was_moved_still_gets_its_work_back(first, second, carried):
    second.take(apply=True)
    second.write(cart="finished\n")
    second.hand_back()
    first.path = first.path.rename(first.path.with_name("moved"))
    first.apply()
    assert first.read("cart") == "finished\n"


@pytest.mark.parametrize("end", ["stop", "retire"])
@pytest.mark.sampled(1)
def test_a_forge_that_takes_only_branches_gets_a_branch_until_the_capture_goes(first, second, bare, end):
    rule = first.home.write(bare / "hooks/update", '#!/bin/sh\ncase "$1" in refs/heads/*) ;; *) exit 1;; esac\n')
    rule.chmod(0o755)
    first.write(new=DAY)
    first.carry()
    assert "refs/heads/handoff/carry/" in first.home.git("for-each-ref", cwd=bare)
    if end == "retire":
        first.call(api.retire_self)
    else:
        second.take(apply=True)
        assert second.read("new") == DAY
        second.run("stop", second.ref, "--as", second.actor)
        second.sync(), first.sync()
        for clone in first, second:
            clone.home.set_time(31 * 24 * 60)
            clone.sync()
    assert first.home.git("for-each-ref", "--format=%(refname)", cwd=bare) == "refs/heads/main\n"


def test_a_forge_that_refuses_the_ref_is_reported_everywhere_until_it_accepts(first, second, bare):
    rule = first.home.write(bare / "hooks/update", '#!/bin/sh\ncase "$1" in refs/heads/main) ;; *) exit 1;; esac\n')
    rule.chmod(0o755)
    first.write(new=DAY)
    done = first.run("carry", first.ref, status=3)
    assert ("Carried" in done.stdout, "REMOTE_REFUSED" in done.stderr) == (False, True)
    assert json.loads(first.run("sync", "--json", status=3).stdout)["error"]["code"] == "REMOTE_REFUSED"
    assert "only on that machine" in second.take()["brief"]
    second.write(other="other\n")
    assert "not handed back" in second.run("hand-back", "--carry", "--as", second.actor, status=3).stderr
    rule.unlink()
    first.run("sync"), second.run("sync")
    assert "only on that machine" not in second.call(api.show, second.ref)["brief"]
    second.apply()
    assert second.read("new") == DAY
