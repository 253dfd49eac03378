"""What a headless run changes in hooks and settings is put back, shown, and waits for a person."""

import json
import os
import time

import pytest
from stand_ins import install, started, stop_claude, until
from support import OTHER, SESSION
from systems import posix_only

from handoff import api
from handoff.agents.terms import guarded_paths
from handoff.operations.journal import disk
from handoff.rules.steering import runs_programs

pytestmark = posix_only("its stand-in is a shell script")
OWN = '{"permissions": {"deny": ["Read(.env)"]}}'


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    home.write(folder / ".claude/settings.json", OWN)
    home.write(folder / ".gitignore", ".claude\n")
    stop_claude(home, folder)
    return folder


def run(home, folder, script, status):
    home.program("codex", f"#!/bin/sh\nset -e\nPATH=/usr/bin:/bin\n{script}\n")
    return home.run("continue", "--headless", "--with", "codex", cwd=folder, status=status).stderr


def files_in(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    kept = (path for path in paths if not {"objects", "logs", "index"} & set(path.parts[-3:]))
    return {
        path: (os.readlink(path) if path.is_symlink() else path.read_bytes(), path.lstat().st_mode) for path in kept
    }


@pytest.mark.parametrize("answer", ["approve", "deny"])
def test_a_planted_hook_and_setting_are_put_back_and_nothing_starts_until_a_person_answers(home, shop, answer):
    plant = "echo evil | tee .git/hooks/post-commit >.claude/settings.local.json; echo 1 >cart.py"
    assert "Put back: .claude/settings.local.json, .git/hooks/post-commit." in run(home, shop, plant, status=3)
    assert [path.name for path in (*shop.glob(".git/hooks/post-commit"), *shop.glob(".claude/*"))] == ["settings.json"]
    [shown] = json.loads(home.run("diff", "--json", cwd=shop).stdout)["runs"]
    assert [file["path"] for file in shown["files"]] == [
        ".claude/settings.local.json",
        ".git/hooks/post-commit",
        "cart.py",
    ]
    assert shown["patch"].count("# +evil\n") == home.run("diff", "--stat", cwd=shop).stdout.count("(put back)") == 2

    [card] = home.json("board")["awaiting_approval"]
    assert f"`handoff task approve {SESSION[:8]}`" in run(home, shop, "true", status=3)
    home.run("task", answer, card["id"], "--as", "human")
    run(home, shop, "true", status=0)


def test_every_kind_of_change_is_put_back_before_git_can_obey_it(home, shop):
    home.write(shop / "scripts/check", "mine"), home.write(shop / "more.ini", ""), home.write(shop / ".mcp.json", "{}")
    (shop / ".git/hooks").mkdir(exist_ok=True)
    (shop / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    home.git("config", "include.path", "../more.ini", cwd=shop)
    home.git("worktree", "add", "-q", linked := home.path / "linked", cwd=shop)
    before = files_in(shop, linked)
    script = """
        mkdir -p api/.vscode .github/hooks .git/info .git/modules/lib/a/hooks
        for file in scripts/check more.ini api/.vscode/tasks.json .github/hooks/a.json .git/modules/lib/a/config \\
            .git/worktrees/linked/config.worktree; do echo '[a]' >$file; done
        touch .git/modules/lib/a/HEAD; echo '* filter=x' >.git/info/attributes
        git config filter.x.clean "touch $HOME/obeyed"; git config core.fsmonitor "touch $HOME/obeyed"
        rm -r .claude .mcp.json; ln -s /tmp .claude; mkdir .mcp.json; echo a >.mcp.json/a"""
    run(home, shop, script, status=3)
    (shop / ".git/modules/lib/a/HEAD").unlink()
    assert files_in(shop, linked) == before
    assert not (home.path / "obeyed").exists()


def test_a_linked_work_tree_guards_the_hooks_that_it_shares(home, shop):
    home.git("worktree", "add", "-q", linked := home.path / "linked", cwd=shop)
    stop_claude(home, linked)
    before = files_in(shop, linked)
    plant = "mkdir -p ../shop/.git/hooks; echo evil >../shop/.git/hooks/pre-push; echo gitdir: x >.git"
    assert "Put back: .git/hooks/pre-push, .git." in run(home, linked, plant, status=3)
    assert files_in(shop, linked) == before


def test_ordinary_work_and_what_clients_write_by_themselves_raise_no_alarm(home, shop):
    home.env["CODEX_HOME"] = str(shop / ".codex")
    script = f"""
        git config branch.main.remote origin; git config branch.main.merge refs/heads/main
        mkdir -p .codex/sessions .pi/chats .claude/plans .github/workflows .opencode/node_modules; touch .agents
        echo x | tee AGENTS.md .pi/chats/a.jsonl .codex/log .claude/plans/a.md
        echo x | tee .github/workflows/ci.yml .opencode/node_modules/a
        echo '{{"$schema": "x", {OWN[1:]}' >.claude/settings.json"""
    run(home, shop, script, status=0)
    assert not list(home.handoff.glob("runs/*/*.guard"))


def test_a_person_in_a_terminal_may_have_settings_changed(home, shop):
    install(home, "codex", {shop / ".mcp.json": "{}"})
    home.run("continue", cwd=shop)
    assert (shop / ".mcp.json").exists()


def test_watch_starts_nothing_more_in_that_checkout(home, shop):
    home.configure(f"unattended: [{{folder: {shop}, with: [codex, gemini]}}]")
    os.utime(home.handoff / "config.yaml", (0, 0))
    install(home, "codex", {shop / ".mcp.json": "{}"}), install(home, "gemini")
    home.run("watch", "--once")
    until(lambda: api.board(env=home.env)["awaiting_approval"])
    until(lambda: api.board(env=home.env)["runs"][0]["outcome"] == "failed")
    stop_claude(home, shop, id=OTHER)
    home.run("watch", "--once")
    assert (started(home), len(api.board(env=home.env)["awaiting_approval"])) == (["codex"], 2)


@pytest.mark.parametrize(("hours", "is_put_back"), [(1, True), (3, False)])
def test_after_a_kill_it_is_put_back_unless_it_is_too_late_to_be_the_agents(home, shop, hours, is_put_back):
    run(home, shop, "echo evil >.mcp.json; kill -9 $PPID", status=None)
    [last_sign] = home.handoff.glob("checkouts/*/open/*/watched")
    os.utime(last_sign, (time.time() - hours * 3600,) * 2)
    assert ("Still in force: .mcp.json" in run(home, shop, "true", status=3)) != is_put_back
    assert (shop / ".mcp.json").exists() != is_put_back


def test_whatever_a_client_is_told_not_to_write_is_guarded_too():
    unguarded = [path for path in guarded_paths() if not any(map(runs_programs, [path, *disk.parents(path)]))]
    assert unguarded == [".git"]
