"""`carry --always` in several projects, of which one is broken or has been renamed."""

import json
import os
import shutil

import pytest
from support import Home, limit, prompt
from systems import WINDOWS

from handoff import api
from handoff.base.folder_ids import folder_id
from handoff.home.config import Config
from handoff.operations.carry import always
from handoff.operations.scan.observation import look
from handoff.operations.watching import watch_once
from handoff.rules import listing


@pytest.fixture
def blog(home, bare, first):
    """A second project. It has a stop before and one after the one in `first`, and no scan has led to a capture."""
    home.git("clone", "-q", home.path.parent / "origin.git", "blog", cwd=home.path)
    path = home.path / "blog"
    home.set_time(1)
    for folder in path, first.path:
        home.run("carry", "--always", cwd=folder)
        home.write(folder / "draft", folder.name)
    for minutes, folder in enumerate([path, first.path, path], 2):
        stop(home, folder, minutes)
    return path


def stop(home, folder, minutes):
    home.set_time(minutes)
    home.claude(prompt(), limit(minutes, cwd=str(folder)), id=id_of(minutes), modified=minutes)


def id_of(minutes):
    return f"{minutes:08}-0000-4000-8000-000000000000"


def scan(home):
    """Lets the stops note their projects, without the worker that would carry them."""
    home.listing(offline=True)


def sent(home, bare):
    """The minutes of the stops whose work is on the remote."""
    refs = home.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/handoff/carry", cwd=bare).split()
    marks = map(
        json.loads, home.git("grep", "-h", "carried", "main", "--", "marks", cwd=bare, status=None).splitlines()
    )
    return sorted(int(mark["session_id"][:8]) for mark in marks if mark["mark"] in refs)


def damage_index(blog):
    (blog / ".git/index").write_bytes(b"")


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (damage_index, "GIT_FAILED"),
        (lambda blog: (blog / ".git/HEAD").unlink(), "NOT_A_REPOSITORY"),
        (lambda blog: (blog / ".git").rename(blog / "was-git"), "NOT_A_REPOSITORY"),
        (lambda blog: blog.rename(blog.parent / "first/.git/far-away"), "PROJECT_NOT_FOUND"),
    ],
)
@pytest.mark.sampled(1)
def test_sync_sends_the_others_and_names_the_broken_project(home, bare, blog, damage, code):
    scan(home)
    damage(blog)
    done = home.run("sync", "--json", status=3)
    assert [(each["path"], each["code"]) for each in json.loads(done.stdout)["unsent"]] == [(str(blog), code)]
    assert f"{code}: The work in {blog} was not carried." in done.stderr
    assert sent(home, bare) == [3]


@pytest.mark.skipif(WINDOWS, reason="needs Unix permissions and owners")
def test_a_folder_that_is_unreadable_or_another_users_costs_only_itself(home, bare, blog):
    scan(home)
    blog.chmod(0)
    is_root = os.access(blog, os.R_OK)  # who reads every folder, but whose git trusts no other user's
    if is_root:
        os.chown(blog, 12345, 12345)
    [failure] = home.sync()["unsent"]
    blog.chmod(0o700)
    assert (failure["path"], failure["code"]) == (str(blog), "NOT_A_REPOSITORY" if is_root else "UNREADABLE")
    assert sent(home, bare) == [3]


def test_watch_tells_of_it_and_tries_again(home, bare, blog):
    damage_index(blog)
    [trouble] = watch_once(home.env, print)
    assert (trouble.startswith(f"GIT_FAILED: The work in {blog}"), sent(home, bare)) == (True, [3])
    (blog / ".git/index").unlink()
    assert (watch_once(home.env, print), sent(home, bare)) == ([], [2, 3, 4])


def test_the_worker_sends_the_others_and_logs_the_failure(home, bare, blog):
    damage_index(blog)
    home.run("hook", "git", "refresh")
    home.settle()
    assert sent(home, bare) == [3]
    assert f"The work in {blog} was not carried" in (home.handoff / "hooks.log").read_text("utf-8")
    (home.handoff / "hooks.log").unlink()


@pytest.mark.parametrize(("error", "code"), [(OSError(5, "I/O error"), "UNREADABLE"), (ValueError("odd"), "INTERNAL")])
@pytest.mark.sampled(1)
def test_an_unexpected_error_costs_only_its_project(home, bare, blog, monkeypatch, error, code):
    def store(seen, subject, *rest, real=always.store_capture):
        if subject.folder == str(blog):
            raise error
        return real(seen, subject, *rest)

    monkeypatch.setattr(always, "store_capture", store)
    assert ([each["code"] for each in home.sync()["unsent"]], sent(home, bare)) == ([code], [3])


def test_dismissing_the_stops_of_a_lost_project_ends_the_complaint(home, blog):
    blog.rename(home.path / "first/.git/far-away")
    assert f"handoff dismiss {id_of(4)[:7]}" in home.sync()["unsent"][0]["message"]
    for minutes in 2, 4:
        api.dismiss(id_of(minutes), env=home.env)
    assert home.sync()["unsent"] == []


@pytest.fixture
def folder_ids(home):
    if not folder_id(str(home.path)):
        pytest.skip("this file system keeps no time of birth")


@pytest.mark.parametrize("was_seen", [True, False])
@pytest.mark.sampled(1)
def test_a_renamed_project_is_carried_until_it_is_switched_off(home, bare, blog, folder_ids, was_seen):
    if was_seen:
        scan(home)
    renamed = blog.rename(blog.with_name("journal"))
    stop(home, renamed, 5)
    assert (home.sync()["unsent"], sent(home, bare)) == ([], [2, 3, 4, 5])
    home.run("carry", "--never", cwd=renamed)
    stop(home, renamed, 6)
    assert (home.sync()["unsent"], sent(home, bare)) == ([], [2, 3, 4, 5])


@pytest.mark.parametrize("is_same_repository", [True, False])
def test_a_new_folder_at_the_old_path_is_carried_only_if_it_is_a_clone(
    home, bare, blog, folder_ids, is_same_repository
):
    home.sync()
    shutil.copytree(blog.rename(blog.with_name("journal")), blog)
    if not is_same_repository:
        home.git("remote", "set-url", "origin", "https://example.com/private.git", cwd=blog)
    stop(home, blog, 5)
    assert (home.sync()["unsent"], 5 in sent(home, bare)) == ([], is_same_repository)


def test_the_stops_are_listed_once_however_many_there_are(home, blog, monkeypatch):
    home.sync()
    seen, listings = look(Config(home.env, offline=True)), []
    monkeypatch.setattr(listing, "_short_refs", lambda ids: listings.append(ids) or dict.fromkeys(ids, ""))
    assert (always.carry_new_stops(seen), len(listings)) == ([], 1)


def test_it_says_when_no_other_machine_gets_the_work(tmp_path, server):
    alone = Home(tmp_path / "alone")
    folder = alone.repository("blog")
    assert "No other machine gets it" in alone.run("carry", "--always", cwd=folder).stderr
    alone.join(server)
    assert "No other machine gets it" not in alone.run("carry", "--always", cwd=folder).stderr
