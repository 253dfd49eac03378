"""Joining a repository as a forge makes it, failing to join, and leaving."""

import pytest
from support import limit, prompt, refusal

from handoff import api
from handoff.home.config import Config
from handoff.index.remote import Remote
from handoff.operations.sharing.sync import sync


def start(home, bare, branch, *commits):
    """Each commit is the names of all its files."""
    project = home.repository("project")
    for names in commits:
        home.git("rm", "-rq", "--ignore-unmatch", ".", cwd=project)
        for name in names.split():
            home.write(project / name, f"The forge's {name}")
        home.git("add", ".", cwd=project)
        home.git("commit", "-qm", "Initial commit", cwd=project)
    home.git("push", "-q", bare, f"main:{branch}", cwd=project)


def refuse(home, bare, words):
    (hook := home.write(bare / "hooks/pre-receive", f"#!/bin/sh\necho '{words}'\nexit 1\n")).chmod(0o755)
    return hook


@pytest.mark.parametrize(
    ("ref", "names"),
    [
        ("refs/heads/main", "README.md LICENSE .gitignore"),
        ("refs/heads/trunk", "README.md"),
        ("refs/meta/config", "project.config"),
    ],
)
@pytest.mark.sampled(1)
def test_what_a_forge_starts_a_repository_with_stays(home, machine, bare, ref, names):
    start(home, bare, ref, names)
    home.report("Draft")
    assert bool(home.join(bare)["notes"]) == (ref == "refs/heads/trunk")
    (mate := machine("mate")).join(bare)
    assert (mate.titles(), mate.json("validate")["valid"]) == (["Draft"], True)
    for name in names.split():
        assert home.git("show", f"{ref}:{name}", cwd=bare) == f"The forge's {name}"


@pytest.mark.parametrize("commits", [["README.md app.py"], ["docs/README.md"], ["app.py", "README.md"]])
def test_a_project_is_refused_even_if_its_code_was_deleted(home, bare, commits):
    start(home, bare, "main", *commits)
    assert refusal(home.join, bare) == "NOT_AN_INDEX"


@pytest.mark.parametrize("shares_already", [False, True])
def test_a_refused_join_changes_nothing(home, bare, shares_already):
    if shares_already:
        home.git("init", "-q", "--bare", "first.git", cwd=home.path)
        home.join(home.path / "first.git")
    ref = home.report("Draft")
    before = home.git("for-each-ref"), home.git("config", "--local", "--list")
    refuse(home, bare, "Closed")
    assert refusal(home.join, bare) == "REMOTE_REFUSED"
    assert (home.git("for-each-ref"), home.git("config", "--local", "--list")) == before
    assert api.take(ref, actor="codex:next", env=home.env)["owner"] == "codex:next"


def test_a_member_who_may_only_read_joins_lists_and_checks(home, machine, bare):
    guest = machine("guest")
    home.claude(prompt(), limit())
    home.join(bare)
    refuse(home, bare, "User permission denied for writing.")
    guest.report("Stays here")
    assert "may only read" in guest.run("init", "--remote", bare).stderr
    assert guest.titles() == ["Add coupons", "Stays here"]
    assert guest.verdict("claude-code", account="laptop") == home.verdict("claude-code") == ("HOLD", "usage_limit")


def test_a_machine_leaves_a_remote_that_is_gone_and_can_come_back(home, machine, bare):
    mate = machine("mate")
    mate.join(bare), home.join(bare)
    mate.report("Theirs")
    task = api.take(home.report("Mine"), actor="codex:next", env=home.env)["task"]
    home.report("Mine too")
    home.sync()
    bare.rename(away := bare.with_name("away"))
    assert "Would leave" in home.run("init", "--leave", "--dry-run").stdout
    assert home.listing(offline=True)["remote"]
    assert task in home.run("init", "--leave").stdout
    assert (home.sync()["remote"], "Theirs" in home.titles(), "Mine too" in home.titles()) == (None, False, True)
    assert api.show(task, env=home.env)["task"]["owner"] == "codex:next"
    away.rename(bare)
    home.join(bare), mate.sync()
    assert home.titles() == mate.titles() and "Theirs" in home.titles()


@pytest.mark.parametrize("moment", ["fetch", "push"])
def test_a_sync_that_is_under_way_does_not_mix_the_old_remote_with_the_new(home, machine, bare, monkeypatch, moment):
    mate = machine("mate")
    home.join(bare), mate.join(bare)
    mate.report("Theirs")
    home.git("init", "-q", "--bare", second := home.path / "second.git", cwd=home.path)
    real = getattr(Remote, moment)

    def and_then_move(*arguments):
        result = real(*arguments)
        home.run("init", "--remote", second)
        home.report("For the new team")
        return result

    home.claude(prompt(), limit())
    api.refresh(env={**home.env, "PATH": ""}), home.settle()  # without git, so that there is something to push
    with monkeypatch.context() as patch:
        patch.setattr(Remote, moment, and_then_move)
        assert refusal(sync, Remote(Config(home.env), str(bare))) == "INDEX_BUSY"
    assert (home.sync()["notes"], home.titles()) == ([], ["Add coupons", "For the new team"])
    assert "Theirs" not in home.git("log", "-p", "main", cwd=second)
    assert "new team" not in home.git("log", "-p", "main", cwd=bare)
