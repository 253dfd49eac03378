"""`continue` finds the project of a stop as it was then, and nothing that only looks like it."""

import json
import shutil

import pytest
from stand_ins import calls, install, started, stop_claude
from support import OTHER, SESSION, at, failed, limit, prompt, turn, usage

from handoff import api
from handoff.base.folder_ids import folder_id
from handoff.home.config import Config
from handoff.operations.continuing import finding, jobs
from handoff.operations.scan.observation import look

REMOTE = "git@example.com:acme/shop.git"


@pytest.fixture(autouse=True)
def agents(home):
    if not folder_id(str(home.path)):
        pytest.skip("this file system does not say when a folder was made")
    install(home, "claude")
    install(home, "codex")
    home.configure("continue_with: [codex]")


def make(home, kind, name="shop", unlike=""):
    """`unlike` gives it another first commit."""
    if kind == "plain":
        (home.path / name).mkdir(parents=True)
        return home.path / name
    folder = home.repository(name, f"{REMOTE}{unlike}" if kind == "remote" else None)
    if unlike:
        home.git("commit", "-q", "--allow-empty", "--amend", "-m", unlike, cwd=folder)
    return folder


def stop(home, folder, **options):
    stop_claude(home, folder, **options)
    return home.sessions()


def plan(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--dry-run", "--json", cwd=folder, status=status).stdout)


def other_branch(home, folder):
    seen = look(Config(home.env))
    [job] = jobs.waiting(seen.config, seen.fleet())
    return finding.other_branch(seen, job, str(folder))


def switch(home, folder, minutes, *arguments):
    home.env["GIT_COMMITTER_DATE"] = at(minutes)
    home.git("switch", "-q", *arguments, cwd=folder)
    del home.env["GIT_COMMITTER_DATE"]


@pytest.mark.parametrize("kind", ["remote", "no remote", "plain"])
def test_a_stop_follows_its_folder_and_not_the_one_that_takes_its_path(home, kind):
    old = make(home, kind)
    stop(home, old)
    (home.path / "archive").mkdir()
    new = old.rename(home.path / "archive" / "storefront")
    make(home, kind, unlike="2")
    assert plan(home, old)["action"] == "none"
    home.run("continue", cwd=new)
    [call] = calls(home)
    assert (call["name"], call["cwd"]) == ("codex", str(new))
    assert str(new) in call["told"]


def test_a_session_in_a_subfolder_is_resumed_in_the_renamed_project(home):
    (sub := make(home, "no remote") / "api").mkdir()
    stop(home, sub)
    new = sub.parent.rename(home.path / "storefront")
    home.set_time(121)
    for decided in plan(home, new), plan(home, home.path, SESSION):
        assert (decided["action"], decided["cwd"]) == ("resume", str(new / "api"))


@pytest.mark.parametrize("options", [[], ["--headless"]])
def test_codex_is_told_the_new_folder(home, options):
    old = make(home, "remote")
    home.codex(*turn(), usage(100), failed(), meta={"cwd": str(old)})
    home.sessions()
    home.set_time(600)
    assert "-C" not in plan(home, old, *options)["command"]
    command = plan(home, new := old.rename(home.path / "storefront"), *options)["command"]
    assert "resume" in command
    assert command[command.index("-C") + 1] == str(new)


def test_a_client_that_cannot_resume_elsewhere_gets_a_new_session(home, monkeypatch):
    from handoff.agents import agent_named
    from handoff.operations.continuing import deciding, plans

    stop(home, old := make(home, "remote"))
    monkeypatch.chdir(old.rename(home.path / "storefront"))
    monkeypatch.setattr(type(agent_named("claude-code")), "options_to_resume_in", lambda *_: None)
    home.set_time(121)
    seen = look(Config(home.env))
    decided = deciding.decide(seen, *finding.jobs_here(seen), plans.Wishes(["claude-code"]))
    assert (decided.action, decided.option.agent) == ("take_over", "claude-code")


def test_a_folder_that_is_made_where_one_was_deleted_is_found_only_by_a_ref(home):
    stop(home, folder := make(home, "plain"))
    folder.rmdir()
    folder.mkdir()
    home.set_time(121)
    assert plan(home, folder)["action"] == "none"
    decided = plan(home, folder, SESSION)
    assert (decided["action"], decided["cwd"]) == ("take_over", str(folder))
    assert "may hold another project" in other_branch(home, folder)


@pytest.mark.parametrize("kind", ["remote", "no remote"])
def test_a_repository_that_was_restored_from_a_copy_is_the_same_project(home, kind):
    stop(home, folder := make(home, kind))
    shutil.copytree(folder.rename(home.path / "tmp" / "backup"), folder)
    home.set_time(121)
    assert plan(home, folder)["action"] == "resume"


def test_a_second_clone_leads_to_the_first_while_that_exists(home):
    stop(home, first := make(home, "remote"))
    second = make(home, "remote", "again")
    assert plan(home, second)["cwd"] == str(first)
    first.rename(home.path / "tmp" / "out of sight")
    assert plan(home, second)["cwd"] == str(second)


def test_on_another_machine_a_name_counts_only_with_a_ref_and_without_a_remote(home, machine, bare):
    stop(home, folder := make(home, "no remote"))
    desktop = machine("desktop")
    home.join(bare), desktop.join(bare)
    install(desktop, "codex")
    desktop.configure("continue_with: [codex]")
    copy = folder.rename(desktop.path / "storefront")  # the other machine has nothing at the first one's path
    unrelated, namesake = make(desktop, "remote", "work/shop", unlike="2"), make(desktop, "plain")
    assert plan(desktop, unrelated)["action"] == plan(desktop, namesake)["action"] == "none"
    assert plan(desktop, unrelated, SESSION, status=3)["error"]["code"] == "PROJECT_NOT_FOUND"
    assert plan(desktop, namesake, SESSION)["cwd"] == str(namesake)
    assert plan(desktop, copy)["cwd"] == str(copy)


def test_this_work_trees_stop_comes_before_a_newer_one_of_a_sibling(home):
    main, linked = make(home, "no remote"), home.path / "search"
    home.git("worktree", "add", "-q", linked, cwd=main)
    stop(home, main, minutes=-40)
    stop(home, linked, id=OTHER)
    assert (plan(home, main)["ref"], plan(home, linked)["ref"]) == (SESSION, OTHER)


def test_the_stop_of_a_removed_work_tree_goes_on_where_its_branch_is_or_else_in_the_main_one(home):
    main, linked = make(home, "no remote"), home.path / "search"
    home.git("worktree", "add", "-q", linked, cwd=main)
    stop(home, linked)
    home.git("worktree", "remove", linked, cwd=main)
    assert plan(home, main)["cwd"] == plan(home, home.path, SESSION)["cwd"] == str(main)
    assert "git switch search" in other_branch(home, main)
    home.git("worktree", "add", "-q", again := home.path / "tmp" / "again", "search", cwd=main)
    assert plan(home, main)["cwd"] == str(again)


def test_exclude_holds_for_a_remembered_project(home):
    main, linked = make(home, "remote", "secret"), home.path / "search"
    home.git("worktree", "add", "-q", linked, cwd=main)
    assert stop(home, linked)[0]["clues"]["checkout"]["main"] == str(main)
    home.configure(f"exclude: [{home.path / 'private'}]\ncontinue_with: [codex]")
    moved = linked.rename(home.path / "private")
    for minutes in 0, 121:
        home.set_time(minutes)
        assert json.loads(home.run("continue", "--json", cwd=moved, status=3).stdout)["error"]["code"] == "EXCLUDED"
    assert started(home) == []


def test_only_the_stops_own_folder_is_carried(home, monkeypatch):
    stop(home, old := make(home, "no remote"))
    home.write(old / "cart.py", "half done")
    new = old.rename(home.path / "storefront")
    monkeypatch.chdir(make(home, "no remote", unlike="2"))
    assert api.carry(SESSION, env=home.env)["project"] == str(new)


@pytest.mark.parametrize("is_seen_in_time", [True, False])
def test_the_branch_is_the_one_at_the_stop_although_the_client_names_the_first(home, is_seen_in_time):
    folder = make(home, "remote")
    switch(home, folder, -40, "-c", "coupons")
    home.codex(*turn(), failed(), meta={"cwd": str(folder), "git": {"branch": "main"}})
    if is_seen_in_time:
        home.sessions()
    switch(home, folder, -10, "main")
    assert "It stopped on the branch coupons" in other_branch(home, folder)
    switch(home, folder, -5, "coupons")
    assert other_branch(home, folder) is None


def test_a_detached_head_must_be_at_the_same_commit(home):
    folder = make(home, "remote")
    home.git("commit", "-q", "--allow-empty", "-m", "Second", cwd=folder)
    switch(home, folder, -40, "--detach")
    stop(home, folder)
    assert other_branch(home, folder) is None
    switch(home, folder, -10, "--detach", "HEAD^")
    assert "is on another commit now" in other_branch(home, folder)
    switch(home, folder, -5, "main")
    assert "is on main now" in other_branch(home, folder)


def test_a_stop_on_a_branch_does_not_go_on_with_a_detached_head(home):
    stop(home, folder := make(home, "remote"))
    switch(home, folder, -10, "--detach")
    assert "It stopped on the branch main" in other_branch(home, folder)


def test_a_chain_goes_by_its_latest_stop(home):
    folder = make(home, "remote")
    home.claude(prompt(cwd=str(folder)), limit(cwd=str(folder), gitBranch="main"))
    api.take(SESSION, actor=f"codex:{OTHER}", env=home.env)
    switch(home, folder, 5, "-c", "coupons")
    home.codex(*turn(minutes=1), failed(minutes=10), id=OTHER, modified=10, meta={"cwd": str(folder)})
    home.set_time(20)
    home.sessions()
    assert other_branch(home, folder) is None
    switch(home, folder, 15, "main")
    assert "It stopped on the branch coupons" in other_branch(home, folder)
