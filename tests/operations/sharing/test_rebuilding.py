"""A damaged index is rebuilt, and keeps its remote and what only this machine had."""

import shutil
from contextlib import contextmanager

import pytest
from support import SESSION, limit, prompt, refusal
from traces import TEXT, assert_sound, on_machine

from handoff import api
from handoff.base.deleting import remove_file, remove_tree
from handoff.home import wakeup
from handoff.home.places import Places
from handoff.index.layout import remote_url


def store(home):
    return home.handoff / "index.git"


def overwrite(path, content):
    if path.exists():
        remove_file(str(path))
    if content is not None:
        path.write_bytes(content)


def file(name, content):
    return lambda home: overwrite(store(home) / name, content)


def loose(revision, content):
    def damage(home):
        name = home.git("rev-parse", revision).strip()
        overwrite(store(home) / "objects" / name[:2] / name[2:], content)

    return damage


def packed(ending, change):
    def damage(home):
        home.git("gc", "-q")
        [path] = store(home).glob(f"objects/pack/*.{ending}")
        overwrite(path, change(path.read_bytes()))

    return damage


def packed_refs(home):
    home.git("pack-refs", "--all")
    overwrite(store(home) / "packed-refs", b"")


def power_cut(home):
    """Objects are synced to the disk, and little else."""
    for path in [*store(home).glob("refs/*/**/main"), *home.handoff.glob("cache/*"), *home.handoff.glob("index/**/*")]:
        if path.is_file():
            overwrite(path, b"")


DAMAGE = {
    "empty main": file("refs/heads/main", b""),
    "garbage main": file("refs/heads/main", b"\0" * 41),
    "no main": file("refs/heads/main", None),
    "empty packed refs": packed_refs,
    "empty HEAD": file("HEAD", b""),
    "empty config": file("config", b""),
    "empty commit": loose("main", b""),
    "corrupt tree": loose("main^{tree}", b"garbage"),
    "missing blob": loose("main:agents/doubao/laptop/snapshot.json", None),
    "empty pack": packed("pack", lambda data: b""),
    "half a pack": packed("pack", lambda data: data[: len(data) // 2]),
    "a hole in a pack": packed("pack", lambda data: data[:300] + b"\0" * 200 + data[500:]),
    "empty pack index": packed("idx", lambda data: b""),
    "power cut": power_cut,
    "moved aside": lambda home: store(home).rename(home.handoff / "aside"),
    "deleted": lambda home: remove_tree(str(store(home))),
}


@contextmanager
def away(home, bare):
    moved = bare.rename(bare.with_name("away"))
    yield
    home.settle()
    moved.rename(bare)


def unsent_work(home):
    home.report("Unsent stop")
    api.task_checkpoint("report", "clean", actor="human", env=home.env)
    api.revoke("gemini", actor="human", env=home.env)
    home.settle()


@pytest.fixture
def task(home):
    home.run("task", "new", "report", "--goal", "Monthly report", "--step", "clean", "--as", "human")
    home.report("Sent stop")


@pytest.fixture
def member(home, bare, task):
    home.join(bare), home.sync()
    home.git("config", "commit.gpgSign", "false")
    with away(home, bare):
        unsent_work(home)


def assert_nothing_lost(home, repository):
    def shown(path):
        return home.git("show", f"main:{path}", cwd=repository)

    assert sorted(stop["title"] for stop in home.sessions(offline=True)) == ["Sent stop", "Unsent stop"]
    assert "Unsent stop" in shown("agents/doubao/laptop/snapshot.json")
    assert shown("tasks/report/log/laptop.jsonl").count('"clean"') == shown("marks/laptop.jsonl").count("gemini") == 1
    assert_sound(home)


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.sampled(3)
def test_sync_rebuilds_it_and_sends_what_was_only_here(home, bare, member, kind):
    DAMAGE[kind](home)
    assert "The index was damaged" in home.sync()["notes"][0]
    assert_nothing_lost(home, bare)
    assert home.git("config", "commit.gpgSign") == "false\n"
    assert len(list(home.handoff.glob("damaged/*"))) == (kind not in ("moved aside", "deleted"))
    assert home.sync()["notes"] == []


@pytest.mark.parametrize("kind", ["empty main", "empty config", "corrupt tree", "power cut", "deleted"])
@pytest.mark.sampled(2)
def test_without_a_remote_it_is_rebuilt_from_what_is_left(home, task, kind):
    unsent_work(home)
    DAMAGE[kind](home)
    assert "The index was damaged" in home.sync()["notes"][0]
    assert_nothing_lost(home, store(home))


def test_a_writer_names_the_cure_and_starts_no_empty_index_in_the_place_of_a_deleted_one(home, task):
    DAMAGE["deleted"](home)
    assert "handoff sync" in home.run("report", "--agent", "doubao", "--title", "Lost", status=3).stderr
    home.sync()
    unsent_work(home)
    assert_nothing_lost(home, store(home))


def wake_the_worker(home):
    wakeup.wake(Places(home.env))


@pytest.mark.parametrize("kind", ["empty commit", "deleted"])
@pytest.mark.parametrize("job", ["worker", "watch --once", "continue", "list"])
@pytest.mark.sampled(2)
def test_the_other_jobs_mend_it_too(home, bare, member, kind, job):
    DAMAGE[kind](home)
    if job == "worker":
        wake_the_worker(home)
    else:
        done = home.run(*job.split(), status=None)
        assert job == "list" or "The index was damaged" in done.stdout + done.stderr
    home.settle()
    assert_nothing_lost(home, bare)


def test_it_waits_for_a_remote_that_is_away_and_readers_say_the_cure(home, bare, member):
    home.claude(prompt(), limit())
    DAMAGE["empty pack"](home)
    with away(home, bare):
        assert "init --leave" in home.run("sync", status=3).stderr
        listing = home.listing(offline=True)
        assert SESSION in [stop["id"] for stop in listing["sessions"]]
        assert "handoff sync" in listing["problems"][0]["message"]
        assert not (home.handoff / "damaged").exists()
    home.sync()
    assert "Unsent stop" in home.titles()


def test_a_machine_can_leave_with_a_damaged_index_and_stays_out(home, machine, bare, member):
    desktop = machine("desktop")
    desktop.join(bare), desktop.report("Theirs"), home.sync()
    DAMAGE["empty pack"](home)
    shutil.rmtree(bare)
    api.init(leave=True, env=home.env)
    assert_nothing_lost(home, store(home))
    DAMAGE["deleted"](home)
    assert (home.sync()["remote"], remote_url(str(store(home)))) == (None, None)


def test_a_home_of_a_release_that_kept_no_settings_finds_its_remote(home, bare, member):
    (home.handoff / "state/index-settings").unlink()
    DAMAGE["empty config"](home)
    home.listing(offline=True)
    home.sync()
    assert_nothing_lost(home, bare)


def test_a_claim_that_never_landed_does_not_come_back(home, bare, member):
    home.sync()
    home.program("../remote.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    assert refusal(api.take, "report", actor="human", to="codex", env=home.env) == "REMOTE_REFUSED"
    home.settle()
    (bare / "hooks/pre-receive").unlink()
    DAMAGE["empty main"](home)
    home.sync()
    assert home.json("task", "list")["tasks"][0]["owner"].startswith("human")


@pytest.mark.parametrize("kind", ["empty packed refs", "empty pack index", "moved aside", "its own commit"])
@pytest.mark.sampled(1)
def test_an_unsent_capture_is_recovered_and_sent(home, bare, kind):
    home.join(bare)
    project = home.repository("shop")
    stop = home.report("Add coupons", cwd=project)
    home.write(project / "notes", "only here")
    with away(home, bare):
        home.run("carry", stop, cwd=project, status=None)
    [ref] = home.git("for-each-ref", "--format=%(refname)", "refs/handoff/carry").split()
    content = home.git("rev-parse", f"{ref}:capture")
    (DAMAGE.get(kind) or loose(ref, b""))(home)
    home.sync()
    assert home.git("rev-parse", f"{ref}:capture", cwd=bare) == content


def test_a_capture_that_is_lost_is_named_and_can_be_carried_again(home, bare):
    home.join(bare)
    project = home.repository("shop")
    stop = home.report("Add coupons", cwd=project)
    home.write(project / "notes", "only here")
    with away(home, bare):
        home.run("carry", stop, cwd=project, status=None)
    [ref] = home.git("for-each-ref", "--format=%(refname)", "refs/handoff/carry").split()
    loose(f"{ref}:capture", b"")(home)
    assert f"The capture {ref.rpartition('/')[2]} could not be read" in home.sync()["notes"][1]
    home.run("carry", stop, cwd=project), home.sync()
    assert home.git("for-each-ref", "refs/handoff/carry", cwd=bare)


@pytest.mark.parametrize("is_rebuilt_first", [False, True])
@pytest.mark.sampled(1)
def test_what_is_forgotten_neither_returns_nor_stays_in_the_damaged_copy(home, machine, bare, is_rebuilt_first):
    desktop = machine("desktop")
    home.join(bare), desktop.join(bare)
    home.report(f"Bill {TEXT}"), home.sync()
    with away(home, bare):
        home.report(f"Call {TEXT}")
    DAMAGE["empty commit"](home)
    if is_rebuilt_first:
        home.sync()
    api.forget(text=TEXT, env=desktop.env)
    home.sync(), desktop.sync()
    assert on_machine(home) == on_machine(desktop) == []
    assert [title.partition(" forgotten-")[0] for title in desktop.titles()] == ["Bill", "Call"]
    assert not (home.handoff / "damaged").exists()
