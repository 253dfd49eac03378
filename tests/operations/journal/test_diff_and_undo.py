"""`diff` shows what an agent changed, and `undo` takes that back and nothing else."""

import json
import os
import shutil
import sys
import time

import pytest
from checkouts import LINES, Project, messy, tree
from support import refusal
from systems import KILLED, posix_only

from handoff import api
from handoff.home.config import Config
from handoff.operations.journal import recording

DAMAGE = {
    "edits": "echo gone >cart; rm -r notes picture empty; mkdir -p deep/er; echo new >deep/er/new; echo x >.env",
    "a file for a folder": "rm -r docs cart; echo file >docs; mkdir cart; echo inner >cart/inner",
    "a clean": "git reset -q --hard; git clean -qfdx -e node_modules",
    "commits": "echo more >>clean; git add -A; git commit -qm One; git rm -qr docs; git commit -qm Two",
    "a new branch": "git switch -qc fix; git commit -qam Fix; git update-ref -d refs/heads/main",
    "an amend": "git commit -qa --amend -m Other",
    "a detached HEAD": "git switch -q --detach; git commit -qam Detached",
    "a pruned history": "git reset -q --hard origin/main; git stash clear; git reflog expire --expire=now --all;"
    "git gc -q --prune=now",
    "a conflict": "git commit -qam All; echo other >clean; git commit -qam Other; git stash apply -q || true",
}
DYING = """
import os, sys
from handoff.__main__ import main
left, top = int(sys.argv.pop(1)), os.getcwd()
def count(event, arguments):
    global left
    is_file = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir") and str(arguments[0]).startswith(top + os.sep)
    is_git = event == "subprocess.Popen" and arguments[1][1] in ("update-index", "update-ref", "symbolic-ref")
    if (is_file or is_git) and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
main()
"""


@pytest.fixture
def shop(home):
    return messy(home)


def test_undo_passes_over_a_run_that_changed_nothing(shop):
    before = shop.state()
    shop.agent("echo gone >cart")
    shop.agent("true")
    shop.undo()
    assert shop.state() == before
    assert shop.undo()["files"] == []


def test_diff_says_when_it_shows_only_the_last_of_the_changes_to_that_work(shop):
    shop.agent("echo other >clean", task="t-wrapping")
    shop.agent("echo gone >cart")
    assert "Earlier runs" not in shop.run("diff").stderr
    shop.agent("true")
    assert "`handoff diff t-coupons` shows all" in shop.run("diff").stderr
    shop.undo()
    assert "Earlier runs" not in shop.run("diff").stderr


def test_undo_passes_over_no_run_to_reach_other_work(shop):
    shop.agent("echo gone >cart", task="t-wrapping")
    shop.agent("true")
    assert (shop.changes(), shop.undo()["files"], shop.undo()["files"]) == ({}, [], ["cart"])


@pytest.mark.parametrize("damage", DAMAGE)
def test_undo_brings_back_every_byte_and_can_be_undone(shop, damage):
    before = shop.state()
    shop.agent(DAMAGE[damage])
    after = shop.state()
    assert "outside this folder stay done" in shop.run("undo").stderr
    assert (shop.state(), shop.sh("git show :old; git fsck --no-dangling")) == (before, "staged\n")
    assert refusal(shop.undo) == "NOTHING_TO_UNDO"
    shop.undo(redo=True)
    assert tree(shop.path) == after[0]
    assert shop.state() == after or damage in ("a pruned history", "a conflict")  # a stash and a conflict stay mended
    shop.undo()
    assert tree(shop.path) == before[0]


@posix_only("links and permissions")
def test_links_permissions_odd_names_and_line_ends_come_back_exactly(shop):
    shop.write(".gitattributes", "* text=auto eol=lf\n"), shop.write("mixed", b"one\r\ntwo\n")
    shop.write("a\nb \x1b[31m\udcff", "odd\n")
    shop.sh("ln -s cart link"), (shop.path / "old").chmod(0o750), (shop.path / "notes").chmod(0o700)
    before = shop.state()
    script = "rm -r link notes a*; ln -s .. notes; echo file >link; printf 'one\\ntwo\\n' >mixed"
    shop.agent(lambda: (shop.sh(script), (shop.path / "old").chmod(0o644)))
    assert "\x1b" not in shop.run("diff").stdout + shop.run("diff", "--stat").stdout
    shop.undo()
    assert shop.state() == before


def test_files_come_back_after_the_repository_is_deleted(shop):
    before = tree(shop.path)
    shop.agent("rm -rf .git cart docs")
    assert "deleted or damaged the git repository" in shop.undo()["warnings"][0]
    assert tree(shop.path) == before


def test_diff_shows_only_what_the_agent_changed(shop):
    shop.agent("echo agent >>cart; rm notes/todo; echo new >new; git add new; git commit -qm 'Add new' new")
    shop.write("clean", "edited later\n")
    [run] = json.loads(shop.run("diff", "--json").stdout)["runs"]
    assert (run["task"], run["agent"], run["ended_at"]) == ("t-coupons", "codex", "2026-12-25T12:00:00Z")
    assert shop.changes() == {"cart": "modified", "new": "added", "notes/todo": "deleted"}
    patch = shop.run("diff").stdout
    assert [line for line in patch.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")] == [
        "+agent",
        "+new",
        "-notes/todo",
    ]
    assert patch.splitlines()[0].endswith(" Add new")
    assert shop.run("diff", "--stat").stdout.split()[-4:] == ["added", "new", "deleted", "notes/todo"]


def test_the_patch_applies_and_cannot_steer_a_terminal(shop):
    shop.write("windows", b"one\r\n")
    shutil.copytree(shop.path, copy := shop.path.with_name("copy"))
    contents = {"windows": b"one\r\ntwo\r\n", "escape": b"\x1b[2Jhidden\n", "latin": b"caf\xe9\n", "picture": b"\0\1"}
    shop.agent(lambda: [shop.write(name, content) for name, content in contents.items()])
    patch = shop.call(api.diff)["runs"][0]["patch"]
    assert "\x1b" not in patch and "+two\r\n" in patch
    shop.home.write("patch", patch)
    Project(shop.home, copy).sh("git apply ../patch")
    assert tree(copy) == tree(shop.path)
    assert "+\\x1b[2Jhidden\n" in shop.call(api.diff, binary=False)["runs"][0]["patch"]


def test_later_edits_are_kept_by_merging(shop):
    shop.agent(lambda: (shop.write("cart", LINES + "agent\n"), shop.write("made/one", "agent\n")))
    shop.write("cart", "mine\n" + LINES + "agent\n"), shop.write("made/mine", "mine\n"), shop.write("clean", "mine\n")
    done = shop.undo()
    assert (done["merged"], done["later_edits"], done["files"]) == (["cart"], [], ["cart", "made/one"])
    assert shop.read("cart") == "mine\n" + LINES + "half finished\n"
    assert (shop.read("made/mine"), shop.read("clean")) == ("mine\n", "mine\n")


@pytest.mark.parametrize(
    ("agent", "person", "path"),
    [
        ("echo agent >cart", "echo mine >cart", "cart"),
        ("echo agent >new", "echo mine >>new", "new"),
        ("rm cart", "echo mine >cart", "cart"),
        ("echo agent >cart", "rm cart", "cart"),
        ("rm cart", "mkdir cart; echo mine >cart/inner", "cart/inner"),
        ("rm -r notes", "echo mine >notes", "notes"),
    ],
)
def test_a_later_edit_that_cannot_be_merged_is_refused_unless_forced(shop, agent, person, path):
    before = shop.state()
    shop.agent(f"{agent}; rm picture"), shop.sh(person)
    edited = shop.state()
    assert f"later edits to {path} cannot" in shop.run("undo", status=3).stderr
    assert shop.state() == edited
    assert (shop.undo(force=True)["later_edits"], shop.state()) == ([path], before)
    shop.undo(redo=True)
    assert shop.state() == edited


def test_a_branch_goes_back_only_over_commits_that_were_not_pushed(shop):
    before = tree(shop.path)
    shop.agent("echo 1 >one; echo 2 >two; git add one two; git commit -qm One one; git push -q; git commit -qm Two two")
    assert "because that commit was pushed" in shop.undo()["warnings"][0]
    assert (tree(shop.path), shop.sh("git log -1 --format=%s")) == (before, "One\n")
    assert shop.sh("git status --short one two old") == "MM old\n D one\n"


def test_a_pushed_branch_of_the_agents_stays_while_head_goes_back(shop):
    before = tree(shop.path)
    shop.agent("git switch -qc fix; git commit -qam Fix; git push -q origin fix")
    assert shop.undo()["branch"] == "main"
    assert (tree(shop.path), shop.sh("git log -1 --format=%s fix; git show :old")) == (before, "Fix\nstaged\n")


def test_commits_that_a_forced_push_dropped_get_a_branch(shop):
    old = shop.sh("git rev-parse HEAD").strip()
    shop.agent("git reset -q --hard origin/main; git commit -q --allow-empty -m Other; git push -q")
    shop.undo()
    assert shop.sh(f"git rev-parse main-before-{old[:7]}; git log -1 --format=%s") == f"{old}\nOther\n"


def test_a_commit_that_a_person_made_afterwards_stays(shop):
    shop.agent("echo new >new; git add new; git commit -qm New new")
    tip = shop.sh("git commit -qam Mine; git rev-parse HEAD")
    assert "left alone" in shop.undo()["warnings"][0]
    assert (shop.sh("git rev-parse HEAD"), shop.sh("git status --short new")) == (tip, " D new\n")


def test_the_first_commit_of_a_repository_can_be_undone(home):
    fresh = Project(home, home.path / "fresh")
    fresh.write("draft", "draft\n"), fresh.sh("git init -q -b main")
    before = fresh.state()
    fresh.agent("echo more >>draft; git add .; git commit -qm First")
    fresh.undo()
    assert fresh.state() == before


def test_a_ref_takes_back_all_runs_of_that_task_and_no_other(shop):
    ref = shop.home.report("Add coupons", cwd=shop.path)
    task = shop.call(api.take, ref, actor="codex")["task"]
    shop.agent("echo one >>cart; git commit -qam One", task)
    shop.agent("echo other >other", "t-other")
    shop.agent("echo two >>cart; rm picture; git commit -qam Two", task)
    assert [len(run["files"]) for run in shop.call(api.diff, "coupons")["runs"]] == [1, 2]
    after = shop.state()
    assert shop.call(api.undo, ref)["files"] == ["cart", "picture"]
    assert (shop.read("cart"), shop.read("other")) == (LINES + "half finished\n", "other\n")
    assert shop.sh("git log -1 --format=%s; git show :old") == "Unpushed\nstaged\n"
    assert [run["undone"] for run in shop.call(api.diff, task)["runs"]] == [True, True]
    shop.undo(redo=True)
    assert shop.state() == after
    shop.call(api.undo, task)
    assert shop.undo()["files"] == ["other"]


def test_a_run_that_is_going_on_can_be_seen_and_not_undone(shop):
    with recording.watched(Config(shop.home.env), shop.begin()):
        shop.sh("rm cart")
        assert (shop.changes(), shop.call(api.diff)["runs"][0]["ended_at"]) == ({"cart": "deleted"}, None)
        assert refusal(shop.undo) == "TASK_OWNED"
    assert shop.undo()["files"] == ["cart"]


def test_what_changed_after_handoff_was_killed_is_not_undone_on_a_guess(shop):
    before, begun = shop.state(), shop.begin()
    shop.write("cart", "by the agent, or by a person the next morning\n")
    os.close(begun.lock)
    [watched] = shop.home.handoff.glob("checkouts/*/open/*/watched")
    os.utime(watched, (time.time() - 3600,) * 2)
    assert "cart changed afterwards" in shop.run("diff").stderr
    assert "cart changed afterwards" in shop.run("undo", status=3).stderr
    shop.run("undo", "--force")
    assert shop.state() == before


@posix_only("the dying process reads git's arguments as a list")
@pytest.mark.parametrize("then", [[], ["--redo"]])
def test_an_undo_that_is_killed_at_any_step_can_be_finished_or_taken_back(shop, then, size):
    before = shop.state()
    shop.agent(f"{DAMAGE['edits']}; git switch -qc fix; git commit -qam Fix")
    after = shop.state()
    for step in range(len(then), 100, size(5, 1)):
        command = [sys.executable, "-c", DYING, str(step), "undo"]
        if shop.home.run(program=command, cwd=shop.path, status=None).returncode != KILLED:
            break
        shop.run("undo", *then)
        assert shop.state() == (after if then else before)
        if not then:
            shop.undo(redo=True)
    assert 10 < step < 99


def test_with_no_run_there_is_nothing_to_show_or_undo(shop):
    assert shop.call(api.diff)["runs"] == []
    assert "no record of starting an agent" in shop.run("diff").stderr
    assert (refusal(shop.undo), refusal(shop.call, api.diff, "nonsense")) == ("NOTHING_TO_UNDO", "REF_NOT_FOUND")
    shop.run("undo", "t-1", "--redo", status=2)
