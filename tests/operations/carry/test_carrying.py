import json
import os
import random

import pytest
from clones import KEY
from support import SESSION, limit, prompt, refusal
from systems import WINDOWS

from handoff import api
from handoff.operations.carry import filtering


def files(folder, with_git=False):
    paths = (p for p in folder.rglob("*") if (p.is_symlink() or p.is_file()) and (with_git or ".git" not in p.parts))
    return {
        str(p.relative_to(folder)): os.readlink(p) if p.is_symlink() else (p.read_bytes(), p.stat().st_mode & 0o100)
        for p in paths
    }


def captures(home, repository):
    return home.git("for-each-ref", "refs/handoff/carry", cwd=repository).splitlines()


@pytest.fixture
def desktop(home, machine, bare):
    other = machine("desktop")
    home.join(bare), other.join(bare)
    return other


@pytest.fixture
def project(home, desktop):
    """Pushed, cloned on the desktop, and with a blocked session in it."""
    home.git("init", "-q", "--bare", "-b", "main", origin := home.path.parent / "shop.git", cwd=home.path)
    path = home.repository("shop", remote=str(origin))
    for name in "cart.py", "old.py", "run.sh", "becomes-a-folder":
        home.write(path / name, name)
    home.write(path / ".gitignore", "*.log\n")
    commit(home, path)
    home.git("push", "-q", "origin", "main", cwd=path)
    desktop.git("clone", "-q", origin, "clone", cwd=desktop.path)
    home.claude(prompt(), limit(cwd=str(path)))
    return path


def commit(home, path, message="Work"):
    home.git("add", "-A", cwd=path)
    home.git("commit", "-qm", message, cwd=path)


def carry(home):
    result = api.carry(SESSION, env=home.env)
    home.sync()
    return result


def take(desktop, *flags, status=0, folder="clone"):
    done = desktop.run(
        "take", SESSION, "--apply", *flags, "--as", "codex:new", "--json", cwd=desktop.path / folder, status=status
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize("with_commits", [False, True])
def test_work_restores_to_an_identical_tree_and_neither_repository_is_touched(home, desktop, project, with_commits):
    for number in range(2):
        home.write(project / f"step-{number}.py", "committed")
        commit(home, project, f"Step {number}")
    home.write(project / "图片/logo 1.png", random.Random(1).randbytes(5000))
    home.write(project / "cart.py", "staged")
    home.git("add", "cart.py", cwd=project)
    home.write(project / "cart.py", "changed again")
    if not WINDOWS:  # where git makes no links by default
        (project / "link").symlink_to("cart.py")
    (project / "run.sh").chmod(0o755)
    for name in "old.py", "becomes-a-folder":
        (project / name).unlink()
    home.write(project / "becomes-a-folder/file", "x")
    source, clone = files(project, with_git=True), desktop.path / "clone"
    assert (carry(home)["commits"], files(project, with_git=True)) == (2, source)
    expected = files(project)
    project.rename(project.with_name("unreachable"))
    before = files(clone / ".git", with_git=True)
    brief = take(desktop, *["--with-commits"] * with_commits)["brief"]
    assert "2 unpushed commits" in brief
    assert f"restored in `{clone}`" in brief
    assert "--apply" not in brief
    assert "--apply" in desktop.json("show", SESSION)["brief"]
    assert files(clone) == expected
    assert (files(clone / ".git", with_git=True) == before) != with_commits
    assert ("Step 1\nStep 0" in desktop.git("log", "--format=%s", cwd=clone)) == with_commits
    assert (captures(desktop, desktop.handoff / "index.git"), desktop.git("fsck", "--no-reflogs")) == ([], "")


@pytest.mark.parametrize("committed", [False, True])
def test_secrets_reach_no_object_of_the_remote_and_are_named(home, desktop, project, bare, committed, monkeypatch):
    monkeypatch.setattr(filtering, "MAX_FILE", 1 << 20)
    planted = {".env": "PLAIN=only-in-dot-env", "cart.py": f"key = '{KEY}'", "huge.bin": "x" * 2_000_000}
    for name, content in {**planted, "fine.py": "token = read_token()"}.items():
        home.write(project / name, content)
    home.git("add", ".env", cwd=project)
    if committed:
        commit(home, project)
    home.git("init", "-q", "nested", cwd=project)
    named = " ".join(carry(home)["left_out"])
    brief = take(desktop)["brief"]
    assert [name for name in [*planted, "nested"] if name not in named or name not in brief] == []
    assert (desktop.path / "clone/cart.py").read_text("utf-8") == "cart.py"
    assert (desktop.path / "clone/fine.py").exists()
    # The capture is a pack inside a blob, so it is unpacked before it is searched.
    [line] = captures(home, bare)
    unpack = f"git -C {bare.as_posix()} show {line[:40]}:capture | sed 1d | git unpack-objects -q"
    home.run(unpack, program=["sh", "-ec"], cwd=(opened := home.repository("opened")))
    stored = "".join(home.git("cat-file", "--batch-all-objects", "--batch", cwd=place) for place in (bare, opened))
    assert (KEY in stored, "only-in-dot-env" in stored, "read_token" in stored) == (False, False, True)


def test_it_works_in_a_linked_worktree_in_mid_rebase_and_takes_the_plan(home, desktop, project):
    linked = home.path / "linked"
    home.git("worktree", "add", "-q", "-b", "side", linked, cwd=project)
    for place in linked, project:
        home.write(place / "cart.py", place.name)
        commit(home, place)
    home.git("rebase", "main", cwd=linked, status=1)
    home.write(".claude/plans/starry-owl.md", "The plan")
    home.claude(prompt(), limit(cwd=str(linked), slug="starry-owl"))
    before = files(project, with_git=True)
    carry(home)
    assert files(project, with_git=True) == before
    take(desktop)
    assert "<<<<<<<" in (desktop.path / "clone/cart.py").read_text("utf-8")
    assert (desktop.path / "clone/.handoff-plans/starry-owl.md").read_text("utf-8") == "The plan"
    assert desktop.git("status", "--short", cwd=desktop.path / "clone") == " M cart.py\n"


@pytest.mark.parametrize(
    "code", ["WRONG_PROJECT", "TREE_DIRTY", "ignored file", "BASE_MISSING", "BASE_NOT_CHECKED_OUT", "TASK_OWNED"]
)
@pytest.mark.sampled(2)
def test_a_refusal_changes_neither_the_tree_nor_the_owner(home, desktop, project, code):
    clone = desktop.path / "clone"
    home.write(project / "notes.txt", "new")
    if code == "BASE_MISSING":
        commit(home, project)
        home.git("push", "-q", "origin", "main", cwd=project)
    elif code == "WRONG_PROJECT":
        desktop.git("remote", "set-url", "origin", "https://example.com/other.git", cwd=clone)
    elif code == "TASK_OWNED":
        api.take(SESSION, actor="gemini:busy", env=home.env)
    else:
        desktop.write(clone / "notes.txt", "mine")
        desktop.write(clone / ".git/info/exclude", "notes.txt" * (code == "ignored file"))
        if code == "BASE_NOT_CHECKED_OUT":
            commit(desktop, clone)
    carry(home)
    before = files(clone, with_git=True)
    error = take(desktop, status=3)["error"]
    assert (error["code"], bool(error["hint"])) == (code if code.isupper() else "TREE_DIRTY", True)
    assert files(clone, with_git=True) == before
    assert "codex:new" not in [card["owner"] for card in api.task_list(env=desktop.env)["tasks"]]


@pytest.mark.parametrize("changed_meanwhile", [False, True])
def test_newer_work_comes_back_but_never_over_something_else(home, desktop, project, changed_meanwhile, monkeypatch):
    home.write(project / "cart.py", "half done")
    carry(home)
    take(desktop)
    desktop.write("clone/cart.py", "done")
    desktop.run("hand-back", "--carry", "--as", "codex:new", cwd=desktop.path / "clone")
    monkeypatch.chdir(project)
    if changed_meanwhile:
        home.write(project / "cart.py", "my own way")
        assert refusal(api.apply_carried, SESSION, env=home.env) == "TREE_DIRTY"
    else:
        home.run("carry", SESSION, "--apply", cwd=project)
    assert (project / "cart.py").read_text("utf-8") == ("my own way" if changed_meanwhile else "done")


def test_it_is_off_until_asked_for_and_then_a_hook_is_enough(home, desktop, project, bare):
    def stop(minutes):
        home.set_time(minutes)
        home.claude(prompt(), limit(minutes, cwd=str(project)), modified=minutes)
        home.run("hook", "git", "refresh")
        home.settle()
        return captures(home, bare)

    home.write(project / "cart.py", "half done")
    assert (stop(1), "not carried" in api.show(SESSION, env=home.env)["brief"]) == ([], True)
    said = home.run("carry", "--always", cwd=project)
    assert str(bare) in said.stdout and "`handoff carry REF`" in said.stderr
    assert len(first := stop(2)) == 1
    assert stop(2) == first
    home.run("carry", "--never", cwd=project)
    assert stop(3) == first
    take(desktop)
    assert (desktop.path / "clone/cart.py").read_text("utf-8") == "half done"
