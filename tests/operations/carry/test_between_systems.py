"""Carrying to and from a checkout as git sets one up on Windows or macOS."""

import os

import pytest
from clones import LINES
from systems import WINDOWS

from handoff import api
from handoff.base import system


def crlf(text):
    return text.replace("\n", "\r\n").encode()


@pytest.fixture
def windows(second):
    second.git("config core.autocrlf true", "config core.fileMode false", "rm -qr .", "reset -q --hard")
    assert (second.path / "cart").read_bytes() == crlf(LINES)
    return second


def test_work_goes_there_and_back_with_each_systems_line_ends_and_its_steps_still_hold(bare, first, windows):
    first.write(cart=LINES + "from Linux\n", **{"源/商店.py": "one\n"})
    first.take()
    first.call(api.task_checkpoint, first.ref, "shop", artifacts=["源"], actor=first.actor)
    first.carry()
    windows.take(apply=True)
    assert (windows.path / "cart").read_bytes() == crlf(LINES + "from Linux\n")
    assert windows.call(api.task_verify, first.ref)["findings"] == []

    windows.write(cart=crlf("from Windows\n" + LINES + "from Linux\n"))
    windows.call(api.task_checkpoint, first.ref, "cart", artifacts=["cart"], actor=windows.actor)
    windows.hand_back()
    windows.sync()
    assert first.take(apply=True)["restored"]["files"] == ["cart"]
    assert (first.path / "cart").read_bytes() == ("from Windows\n" + LINES + "from Linux\n").encode()
    assert first.call(api.task_verify, first.ref)["findings"] == []
    first.write(cart=LINES)
    assert [found["code"] for found in first.call(api.task_verify, first.ref)["findings"]] == ["ARTIFACT_CHANGED"]


def test_on_one_machine_other_line_ends_are_a_change(first):
    first.take()
    first.call(api.task_checkpoint, first.ref, "cart", artifacts=["cart"], actor=first.actor)
    first.write(cart=crlf(LINES))
    assert not first.call(api.task_verify, first.ref)["ok"]


def test_a_rename_that_changes_only_case_is_carried(first, second):
    first.git("mv cart between", "mv between Cart")
    first.carry()
    second.apply()
    assert ("Cart" in os.listdir(second.path), "cart" in os.listdir(second.path)) == (True, False)
    second.undo()
    assert ("Cart" in os.listdir(second.path), "cart" in os.listdir(second.path)) == (False, True)


@pytest.mark.parametrize("ignored", ["true", "false"])
def test_a_clone_that_ignores_case_is_told_how_to_commit_such_a_rename(first, second, ignored):
    first.git("mv cart between", "mv between Cart")
    first.carry()
    second.git(f"config core.ignoreCase {ignored}")
    warnings = second.apply()["warnings"]
    assert len(warnings) == (ignored == "true")
    if warnings and (second.path / "CART").exists():  # the disk ignores it too
        second.home.run_line(warnings[0].split("`")[1], cwd=second.path)
        assert second.sh("git status --short") == "R  cart -> Cart\n"


def test_an_edited_file_whose_case_was_changed_without_git_is_no_deletion(first, second):
    (first.path / "cart").unlink()
    first.write(Cart=LINES + "more\n")
    first.carry()
    assert (second.apply()["files"], second.read("Cart")) == (["Cart", "cart"], LINES + "more\n")


def test_an_ignored_file_two_folders_deep_is_not_overwritten(first, second):
    first.write(**{"src/conf/local": "theirs\n"})
    first.carry()
    second.write(**{"src/conf/local": "mine\n", ".git/info/exclude": "local\n"})
    assert second.refuses() == "TREE_DIRTY"


def test_a_committed_name_that_is_not_utf_8_is_no_obstacle(first, second):
    entry = r"printf '100644 %s\tcaf\351\n' $(git rev-parse HEAD:old) | git update-index --index-info"
    hide = r"printf 'caf\351\n' | git update-index --skip-worktree --stdin"  # not every disk can hold it
    first.sh(f"{entry}; {hide}; git commit -qm Latin; git push -q origin main")
    second.sh(f"git fetch -q; git reset -q origin/main; {hide}")
    first.sh("echo new >new; git add new; git commit -qm New; echo changed >cart")
    first.carry()
    assert second.apply(with_commits=True)["files"] == ["cart", "new"]
    assert second.sh("git rev-parse HEAD") == first.sh("git rev-parse HEAD")


def test_a_path_too_long_for_plain_windows_is_carried_and_no_copy_is_left(first, second):
    if WINDOWS and ".windows." not in first.home.git("--version", cwd=first.path):
        pytest.skip("only Git for Windows has core.longpaths")
    path = "/".join(["a-long-folder-name" * 3] * 5) + "/file"
    system.replace_file(system.long_path(str(first.path / path)), b"deep\n")
    first.carry()
    assert second.apply()["files"] == [path]
    assert system.read_bytes(system.long_path(str(second.path / path))) == b"deep\n"
    assert os.listdir(first.home.path / "tmp") == []


@pytest.mark.skipif(WINDOWS, reason="such files are made elsewhere")
@pytest.mark.parametrize("name", ["aux.c", "docs/a:b", "C:\\x", "why?", "dot./file", "caf\udce9"])
def test_a_name_that_windows_cannot_have_is_refused_there(first, second, monkeypatch, name):
    first.write(**{name: "new\n", "cart": "changed\n"})
    first.carry()
    monkeypatch.setattr(system, "can_name", lambda path: all(map(system._is_windows_name, path.split("/"))))
    assert second.refuses() == "CAPTURE_INVALID"
