"""Whatever a restore does to a checkout can be undone."""

import errno
import json
import os
import shutil
import sys

import pytest
from clones import everything
from support import refusal
from systems import KILLED, WINDOWS, is_private

from handoff import api
from handoff.home.config import Config
from handoff.operations.journal import disk, recording

# Runs the command line, and dies without a word just before its n-th change to the project.
DYING = """
import os, sys
from handoff.__main__ import main
left, top = int(sys.argv.pop(1)), os.getcwd()
def verb(command):  # in the scratch repository, options come first
    return command.split("core.longpaths=true")[-1].split()[0] if os.name == "nt" else command[1]
def count(event, arguments):
    global left
    is_file = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir") and str(arguments[0]).startswith(top + os.sep)
    is_git = event == "subprocess.Popen" and verb(arguments[1]) in ("update-index", "update-ref", "symbolic-ref")
    if (is_file or is_git) and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
main()
"""


@pytest.fixture
def messy(first, second):
    """The second clone, with work of its own, while a capture with every kind of change waits."""
    first.sh("git switch -qc feature; echo committed >old; git commit -qam One; rm -r docs; echo file >docs")
    first.write(**{"deep/er/new": "new\n", "cart": first.read("cart") + "last\n"})
    if not WINDOWS:  # where git makes no links by default
        (first.path / "link").symlink_to("cart")
    first.carry()
    second.sh("echo staged >old; git add old; echo old >old; echo mine >mine; echo ignored >build.log")
    second.write(cart="first\n" + second.read("cart"))
    (second.path / "cart").chmod(0o640)
    (second.path / "docs").chmod(0o750)
    return second


@pytest.mark.parametrize("with_commits", [False, True])
def test_undo_puts_back_files_permissions_staged_content_and_branches(messy, with_commits):
    before = messy.state()
    done = messy.run("take", messy.ref, "--as", "codex", "--apply", *["--with-commits"] * with_commits)
    assert "`handoff undo`" in done.stderr
    assert (messy.read("docs"), (messy.path / "cart").stat().st_mode & 0o777) == ("file\n", 0o666 if WINDOWS else 0o640)
    messy.sh("git prune --expire=now")
    messy.run("carry", "--undo")
    assert (messy.state(), messy.sh("git show :old")) == (before, "staged\n")
    assert refusal(messy.undo) == "NOTHING_TO_UNDO"


def test_an_undo_keeps_later_edits_and_a_redo_brings_them_back(messy):
    before = messy.state()
    messy.apply()
    messy.sh("echo later >deep/er/new; rm cart; mkdir cart; echo later >cart/inner")
    edited = messy.state()
    assert messy.undo()["later_edits"] == ["cart/inner", "deep/er/new"]
    assert messy.state() == before
    messy.undo(redo=True)
    assert messy.state() == edited
    messy.undo()
    messy.write(old="written after the undo\n")
    assert refusal(messy.undo, redo=True) == "TREE_DIRTY"


def test_undos_walk_back_through_several_restores(first, second):
    states = []
    for number in range(3):
        states.append(second.state())
        first.write(new=f"version {number}\n")
        first.carry(), second.apply()
    second.write(new="edited since\n")
    for expected in reversed(states):
        second.undo()
        assert second.state() == expected


def test_nothing_is_undone_on_another_branch(first, second):
    second.sh("git switch -qc other; echo other >old; git commit -qam Other; git switch -q main")
    first.write(old="carried\n")
    first.carry(), second.apply()
    second.sh("git stash -q; git switch -q other")
    assert (refusal(second.undo), second.read("old")) == ("TREE_DIRTY", "other\n")


def test_an_intent_to_add_comes_back_as_one(first, second):
    first.sh("echo new >new; git add new; git commit -qm New")
    first.carry()
    second.sh("echo new >new; git add -N new")
    second.apply(with_commits=True), second.undo()
    assert second.sh("git status --short") == " A new\n"


def test_a_commit_made_after_the_restore_stays_on_its_branch(messy):
    messy.apply(with_commits=True)
    tip = messy.sh("git commit -qam Later; git rev-parse feature")
    assert "left alone" in messy.undo()["warnings"][0]
    assert messy.sh("git rev-parse feature") == tip


@pytest.mark.parametrize("then", ["finish", "undo"])
def test_a_restore_that_is_killed_at_any_step_can_be_finished_or_undone(messy, then, size):
    before = messy.state()
    messy.apply(with_commits=True)
    after = messy.state()
    messy.undo()
    for step in range(then == "undo", 100, size(4, 1)):
        command = [sys.executable, "-c", DYING, str(step), "carry", messy.ref, "--apply", "--with-commits"]
        if messy.home.run(program=command, cwd=messy.path, status=None).returncode != KILLED:
            break
        if then == "finish":
            messy.apply(with_commits=True)
            assert messy.state() == after
        if messy.state() != before:
            messy.undo()
        assert messy.state() == before
    assert 10 < step < 99


def test_a_run_after_a_killed_restore_is_warned_of_and_records_no_half_written_file(first, second):
    first.write(cart="half done\n")
    first.carry()
    command = [sys.executable, "-c", DYING, "0", "carry", second.ref, "--apply"]
    second.home.run(program=command, cwd=second.path, status=KILLED)
    assert (second.path / ".handoff-partial").exists()
    begun = recording.begin(Config(second.home.env), str(second.path), "t-1", "codex")
    os.close(begun.lock)
    assert "stopped half-way" in begun.gaps[0]
    assert not (second.path / ".handoff-partial").exists()


def test_half_restored_work_is_not_carried_and_an_edit_to_it_is_not_overwritten(messy):
    messy.take()
    command = [sys.executable, "-c", DYING, "4", "carry", messy.ref, "--apply"]
    messy.home.run(program=command, cwd=messy.path, status=KILLED)
    assert refusal(messy.carry) == "RESTORE_UNFINISHED"
    messy.write(old="edited meanwhile\n")
    assert messy.refuses() == "RESTORE_UNFINISHED"


@pytest.mark.parametrize("full", ["home", "project", "project, for good"])
def test_a_full_disk_is_reported_and_loses_nothing(messy, monkeypatch, full):
    before, copy = messy.state(), disk.copy
    folder = str(messy.home.handoff if full == "home" else messy.path)
    calls = []

    def filling(source, target, permissions):
        copy(source, target, permissions)
        calls.extend([target] * target.startswith(folder))
        if len(calls) == 2 or (len(calls) > 2 and full.endswith("for good")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), target)

    with monkeypatch.context() as patch:
        patch.setattr(disk, "copy", filling)
        with pytest.raises(api.HandoffError, match="No space left") as caught:
            messy.apply()
    if is_partial := full.endswith("for good"):
        messy.undo()
    assert (messy.state(), "only in part" in caught.value.message) == (before, is_partial)
    assert messy.apply()["files"]


def test_copies_are_private_and_go_after_thirty_days(messy):
    messy.apply()
    copies = messy.home.handoff / "checkouts"
    assert {is_private(mode) for content, mode in everything(copies).values() if content} == {True}
    assert is_private(copies.stat().st_mode)
    for days, kept in (29, True), (31, False):
        messy.home.set_time(days * 24 * 60)
        messy.home.sync()
        assert bool(list(copies.glob("*/undo/*/before/cart"))) == kept
    assert refusal(messy.undo) == "NOTHING_TO_UNDO"


@pytest.mark.parametrize("damage", ["", "[]", '{"standing": [[3], null, false, null]}', None])
@pytest.mark.sampled(2)
def test_a_lost_record_only_makes_restoring_more_careful(first, messy, damage):
    messy.apply()
    [record] = (
        r
        for r in messy.home.handoff.glob("checkouts/*/checkout.json")
        if json.dumps(str(messy.path)) in r.read_text("utf-8")
    )
    shutil.rmtree(record.parent) if damage is None else record.write_text(damage)
    first.write(**{"deep/er/new": "newer\n"})
    first.carry()
    assert messy.refuses() == "TREE_DIRTY"


def test_the_copies_that_the_last_release_made_can_be_undone_and_redone(last_release, first, messy):
    states = [messy.state()]
    for arguments in [messy.ref, "--apply", "--with-commits"], [messy.ref, "--apply"], ["--undo"]:
        messy.home.run("carry", *arguments, program=last_release, cwd=messy.path)
        states.append(messy.state())
        first.write(new=f"version {len(states)}\n")
        first.home.run("carry", first.ref, program=last_release, cwd=first.path)
    found = []
    for options in ["--redo"], [], []:
        messy.run("undo", *options)
        found.append(messy.state())
    assert found == states[2::-1]


def test_carry_undo_passes_over_a_run_and_undo_takes_back_both(first, second):
    before = second.state()
    first.write(new="carried\n")
    first.carry()
    task, config = second.take(apply=True)["task"], Config(second.home.env)
    begun = recording.begin(config, str(second.path), task, "codex")
    with recording.watched(config, begun):
        second.write(old="by the agent\n")
    recording.end(config, begun.top, begun.name)
    assert (second.undo()["files"], second.read("old")) == (["new"], "by the agent\n")
    second.undo(redo=True)
    assert second.call(api.undo, task)["files"] == ["new", "old"]
    assert second.state() == before
