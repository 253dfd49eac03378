"""What is recorded of a checkout, what is not, and for how long."""

import errno
import os
import shutil
from types import SimpleNamespace

import pytest
from checkouts import Project, messy, tree
from support import refusal
from systems import is_private, posix_only

from handoff import api
from handoff.home.config import Config
from handoff.operations.journal import expiring, recording, records, walking


@pytest.fixture
def shop(home):
    return messy(home)


def gaps(project):
    return recording.gaps(Config(project.home.env), str(project.path))


def test_recording_is_private_and_writes_nothing_into_the_repository(shop):
    before = tree(shop.path), tree(shop.path / ".git")
    assert shop.agent("true") == []
    assert (tree(shop.path), tree(shop.path / ".git")) == before
    assert {is_private(mode) for content, mode in tree(shop.home.handoff / "checkouts").values() if content} == {True}


def test_small_ignored_files_count_and_installed_packages_do_not(shop):
    assert shop.agent("git clean -qfdx; echo new >z") == ["notes/todo", "picture", "z", ".env", "local/settings"]
    shop.undo()
    assert (shop.read(".env"), shop.read("local/settings")) == (".env\n", "local/settings\n")
    assert not (shop.path / "node_modules").exists()


def test_an_ignored_file_in_an_untracked_folder_is_known_as_one(shop, monkeypatch):
    monkeypatch.setattr(walking, "MAX_IGNORED_FILE", 100)
    shop.write("notes/build.log", "x" * 101)
    begun = shop.begin()
    assert (begun.gaps, begun.notes) == (
        [],
        ["Not recorded: notes/build.log (ignored by git, and large or unreadable)."],
    )


def test_a_rewrite_of_the_same_size_and_time_is_seen(shop):
    shop.agent("true")
    status = (shop.path / "clean").stat()

    def rewrite():
        shop.write("clean", "CLEAN\n")
        os.utime(shop.path / "clean", ns=(status.st_atime_ns, status.st_mtime_ns))

    assert shop.agent(rewrite) == ["clean"]


def test_a_folder_that_stops_or_starts_being_ignored_has_not_changed(shop, monkeypatch):
    monkeypatch.setattr(walking, "MAX_IN_IGNORED_FOLDER", 1)
    shop.write("local/more", "more\n"), shop.write("notes/more", "more\n")
    before = shop.state()
    assert shop.agent("echo notes/ >.gitignore; rm notes/more; echo x >notes/a; echo x >notes/b") == [
        ".gitignore",
        "notes/more",
    ]
    shop.undo(), shop.sh("rm notes/a notes/b")
    assert shop.state() == before


def test_what_cannot_be_kept_is_said_before_and_after(shop, monkeypatch):
    monkeypatch.setattr(walking, "MAX_FILE", 1000)
    shop.write("video", "x" * 1001), shop.write("private/video", "x" * 1001)
    shop.home.configure(f"exclude: [{shop.path / 'private'}]")
    [gap] = gaps(shop)
    assert "an excluded file, video (over 100 MiB)" in gap
    assert shop.agent("rm video") == ["video"]
    assert shop.changes() == {"video": "deleted"}
    assert "There is no copy of video" in shop.undo()["warnings"][0]


@pytest.mark.parametrize("limit", ["MAX_FILE", "MAX_TOTAL"])
def test_a_large_file_that_git_has_is_no_gap_and_comes_back(shop, monkeypatch, limit):
    monkeypatch.setattr(walking, limit, 1000)
    shop.write("video", "x" * 1001), shop.write("sound", "y" * 1001)
    shop.sh("git add video sound; git commit -qm Large video sound")
    before = shop.state()
    assert gaps(shop) == []
    assert shop.agent("rm video; echo more >>sound") == ["sound", "video"]
    shop.undo()
    assert shop.state() == before


def test_a_file_that_grew_past_the_limit_comes_back(shop, monkeypatch):
    monkeypatch.setattr(walking, "MAX_FILE", 1000)
    before = shop.state()
    shop.agent(lambda: shop.write("cart", "x" * 1001))
    shop.undo()
    assert shop.state() == before


def test_a_folder_without_git_is_recorded_up_to_a_size(home, monkeypatch):
    plain = Project(home, home.path / "essay")
    plain.write("draft/one", "one\n"), plain.write("two", "two\n")
    before = plain.state()
    assert plain.agent("rm -r draft; echo new >new; echo more >>two") == ["draft/one", "new", "two"]
    plain.write("inner/file", "later\n")
    Project(home, plain.path / "inner").undo()
    os.chdir(home.path)
    shutil.rmtree(plain.path / "inner")
    assert plain.state() == before
    monkeypatch.setattr(walking, "MAX_PATHS_WITHOUT_GIT", 2)
    assert (refusal(plain.begin), "more than 2 files" in gaps(plain)[0]) == ("TOO_LARGE", True)


def test_the_agents_own_folders_in_a_home_are_left_alone(home):
    assert Project(home, home.path).agent("mkdir .codex; echo session >.codex/session; echo new >new") == ["new"]


def test_another_work_tree_inside_is_a_checkout_of_its_own(shop):
    shop.sh("git worktree add -q trees/other -b other")
    assert shop.agent("cd trees/other; echo theirs >cart; git commit -qam Theirs") == []
    shop.undo()
    assert shop.sh("git log -1 --format=%s other") == "Theirs\n"


def test_a_repository_that_git_cannot_read_still_has_its_files_recorded(shop):
    shop.write(".git/index", "")
    assert "Git cannot read" in gaps(shop)[0]
    shop.agent("rm cart"), shop.undo()
    assert shop.read("cart").endswith("half finished\n")


@posix_only("a folder that is open cannot be renamed")
def test_the_journal_follows_a_renamed_folder_and_not_a_copy(shop):
    before = shop.state()
    shop.agent("rm cart")
    shutil.copytree(shop.path, copy := shop.path.with_name("copy"))
    shop.path = shop.path.rename(shop.path.with_name("store"))
    assert refusal(Project(shop.home, copy).undo) == "NOTHING_TO_UNDO"
    shop.undo()
    assert shop.state() == before


def test_a_record_does_not_fill_the_disk_and_an_ending_can_be_repeated(shop, monkeypatch):
    config, begun, before = Config(shop.home.env), shop.begin(), shop.state()
    with recording.watched(config, begun):
        shop.write("cart", "overwritten\n")
    with monkeypatch.context() as patch:
        patch.setattr(records.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        with pytest.raises(api.HandoffError, match=os.strerror(errno.ENOSPC)):
            recording.end(config, begun.top, begun.name)
    assert [recording.end(config, begun.top, begun.name) for _ in range(2)] == [["cart"]] * 2
    shop.undo()
    assert shop.state() == before


def test_all_copies_go_after_thirty_days(shop):
    shop.agent("rm cart")
    for days, is_kept in (29, True), (31, False):
        shop.home.set_time(days * 24 * 60)
        shop.home.sync()
        copies = [content for content, _ in tree(shop.home.handoff / "checkouts").values() if content]
        assert (b"clean\n" in copies, any(b"half finished" in copy for copy in copies)) == (is_kept, is_kept)


def test_past_their_size_the_oldest_entries_go(shop, monkeypatch):
    monkeypatch.setattr(expiring, "MAX_ENTRY_BYTES", 25_000)
    for name in "abc":
        shop.agent(lambda name=name: shop.write(name, name * 10_000))
    assert [shop.undo()["files"], shop.undo()["files"], refusal(shop.undo)] == [["c"], ["b"], "NOTHING_TO_UNDO"]


def test_forget_deletes_the_spare_copy_of_the_checkout(shop):
    shop.write("clean", "zebrafinch\n")
    shop.agent("rm cart")
    shop.home.report("Add coupons")
    api.forget(text="zebrafinch", env=shop.home.env)
    assert not any(b"zebrafinch" in content for content, _ in tree(shop.home.handoff).values() if content)
    assert shop.undo()["files"] == ["cart"]
