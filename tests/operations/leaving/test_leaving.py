"""Taking handoff off a machine."""

import json
import shutil

import pytest
from support import limit, prompt, refusal

from handoff import api

SETTINGS = '{"statusLine": {"type": "command", "command": "echo mine"}}\n'


def files_below(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".handoff" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.name != "calls"}


def kinds(result):
    return [left["kind"] for left in result["left"]]


def test_all_that_any_release_installed_goes_and_the_printed_command_ends_it(home, released, tmp_path):
    names = "code/it's 网站", "moved", "../outside", "../worked-in", "../fired-in"
    own, moved, outside, worked_in, fired_in = map(home.repository, names)
    home.write(own / ".git/hooks/post-merge", "#!/usr/bin/env python3\n").chmod(0o755)
    for manager in "systemctl", "launchctl", "schtasks":
        home.program(manager, '#!/bin/sh\necho "$*" >>"$HOME/calls"\n')
    for root in ".claude", "second":
        home.write(f"{root}/settings.json", SETTINGS)
    home.claude(prompt(), limit(cwd=str(worked_in.resolve())))
    before = files_below(tmp_path)
    home.configure("agents: {claude-code: {roots: [~/second]}}")
    home.run("hooks", "install", "claude-code", "git", "--status-line", "--skill", cwd=own, program=released)
    home.configure("{}")
    for project in worked_in, fired_in:
        home.run("hooks", "install", "git", cwd=project, program=released)
    home.run(program=["sh", fired_in / ".git/hooks/post-merge"], cwd=fired_in)
    for project in moved, outside:
        home.run("hooks", "install", "git", cwd=project)
    api.install_hooks(["opencode", "codex"], skill=True, env=home.env | {"XDG_CONFIG_HOME": str(home.path / "xdg")})
    home.run("watch", "--install")
    home.settle()
    renamed = moved.rename(home.path / "new-name")
    home.run(program=["sh", renamed / ".git/hooks/post-merge"], cwd=renamed)
    home.settle()
    installed = files_below(tmp_path)
    planned = json.loads(home.run("hooks", "uninstall", "--all", "--dry-run", "--json", cwd=own).stdout)
    assert files_below(tmp_path) == installed
    done = json.loads(home.run("hooks", "uninstall", "--all", "--json", cwd=own).stdout)
    renamed.rename(moved)
    assert (files_below(tmp_path), done["files"], kinds(done)) == (before, planned["files"], ["home", "program"])
    home.run_line(done["left"][0]["remedy"])
    assert kinds(home.json("hooks", "uninstall", "--all")) == ["program"]
    assert not home.handoff.exists()


def test_a_plain_uninstall_names_what_it_leaves_and_makes_no_home(home):
    project = home.repository("shop")
    home.run("hooks", "install", "git", "codex", "claude-code", cwd=project)
    for dry_run in True, False:
        left = api.uninstall_hooks(["codex"], dry_run=dry_run, env=home.env)["left"]
        assert [each["path"] for each in left] == [
            str(home.path / ".claude/settings.json"),
            str(home.path / ".claude/skills/handoff-mod"),
            str(project / ".git/hooks"),
        ]
    shutil.rmtree(home.handoff)
    assert f"Git hooks: {project / '.git/hooks'}" in home.run("hooks", "uninstall", cwd=project).stdout
    assert not home.handoff.exists() and (home.path / ".claude/settings.json").read_text("utf-8") == "{}\n"
    assert refusal(api.uninstall_hooks, ["codex"], everything=True, env=home.env) == "BAD_USAGE"


def test_what_cannot_be_removed_is_named_and_the_rest_goes(home):
    home.env["HANDOFF_HOME"] = str(home.path)
    project = home.repository("shop")
    home.git("config", "core.hooksPath", ".husky/_", cwd=project)
    lines = home.run("hooks", "install", "git", "codex", "claude-code", cwd=project).stdout.splitlines()
    by_hand = home.write("shop/.husky/post-merge", lines[lines.index("To post-merge:") + 1] + "\n")
    broken = home.write(".claude/settings.json", (home.path / ".claude/settings.json").read_text("utf-8") + ",")
    home.write(".gemini/settings.json", "{ broken, but never ours")
    home.run("hooks", "install", "git", cwd=(damaged := home.repository("damaged")))
    for folder in damaged, home.repository("never-ours"):
        (folder / ".git/HEAD").unlink()
    done = home.json("hooks", "uninstall", "--all", status=3)
    assert [problem["path"] for problem in done["problems"]] == [str(broken), str(damaged)]
    assert (done["left"][0]["path"], (home.path / ".codex/hooks.json").exists()) == (str(by_hand), False)
    home.run_line(done["left"][1]["remedy"])
    assert by_hand.exists() and not (home.path / "state").exists()


@pytest.fixture
def carried(home, bare, monkeypatch):
    """A stop whose capture is the only copy of its work."""
    home.join(bare)
    project = home.repository("shop")
    home.git("clone", "-q", "shop", "../clone", cwd=home.path)
    plan = home.write("plans/coupons.md", "1. Validate")
    ref = home.report("Add coupons", cwd=project, specs=[plan])
    work = home.write("shop/cart.py", "half done")
    api.carry(ref, env=home.env)
    work.unlink()
    home.sync()
    return ref


def captures_on(home, remote):
    return len(home.git("for-each-ref", "refs/handoff/carry", cwd=remote).splitlines())


def test_a_machine_retires_after_asking_and_git_alone_restores_its_work(home, bare, machine, carried):
    assert kinds(api.uninstall_hooks(everything=True, env=home.env)) == ["carried", "remote", "home", "program"]
    asked = home.run("retire", status=3).stderr
    assert "Add coupons" in asked and "NOT_CONFIRMED" in asked
    assert (captures_on(home, bare), (home.path / "handoff-carried-work").exists()) == (1, False)
    done = home.json("retire", "laptop", "--yes")
    assert (captures_on(home, bare), captures_on(home, None), kinds(done)) == (0, 0, ["home", "program"])
    desktop = machine("desktop")
    desktop.join(bare)
    assert desktop.sessions() == []
    home.run("retire", "--undo")
    home.sync()
    desktop.sync()
    assert [session["matters"] for session in desktop.sessions()] == [[]]
    saved, clone = home.path / done["captures"][0]["saved_in"], home.path.parent / "clone"
    script = [line for line in (saved / "README.txt").read_text("utf-8").splitlines() if line.startswith("    git")]
    home.write(".gitconfig", "[user]\nname=Dev\nemail=dev@example.com")
    home.run("\n".join([f"WORK={saved.as_posix()}", *script]), program=["sh", "-ec"], cwd=clone)
    assert home.git("show", f"carried-{saved.name}:cart.py", cwd=clone) == "half done"
    assert (saved / "plan-1-coupons.md").read_text("utf-8") == "1. Validate"


def test_work_stays_on_the_remote_for_whoever_took_its_task(home, bare, machine, carried, monkeypatch):
    desktop = machine("desktop")
    desktop.join(bare)
    api.take(carried, actor="codex:next", env=desktop.env)
    api.install_hooks(["codex"], env=home.env)
    done = api.retire_self(env=home.env)
    assert (done["captures"][0]["kept_for"], kinds(done)) == ("codex:next", ["installed", "home", "program"])
    desktop.sync()
    monkeypatch.chdir(home.path.parent / "clone")
    api.apply_carried(carried, env=desktop.env)
    assert (home.path.parent / "clone/cart.py").read_text("utf-8") == "half done"


def test_a_failure_loses_nothing_and_a_second_run_finishes(home, bare, carried):
    bare.rename(away := bare.with_name("away"))
    assert refusal(api.retire_self, env=home.env) == "REMOTE_UNREACHABLE"
    away.rename(bare)
    in_the_way = home.write("handoff-carried-work", "")
    assert refusal(api.retire_self, env=home.env) == "WRITE_FAILED"
    assert home.sessions(offline=True)[0]["matters"] == ["carried"]
    in_the_way.unlink()
    guard = home.write(bare / "hooks/update", "#!/bin/sh\n[ $1 = refs/heads/main ]\n")
    guard.chmod(0o755)
    assert (refusal(api.retire_self, env=home.env), captures_on(home, bare)) == ("REMOTE_REFUSED", 1)
    guard.unlink()
    assert (api.retire_self(env=home.env)["retired"], captures_on(home, bare)) == (True, 0)
    assert len(list(in_the_way.glob("*/work.pack"))) == 1
