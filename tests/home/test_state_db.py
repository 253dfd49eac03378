"""The store of this machine's records: under many writers, killed ones, a read-only home and damage."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import traces
from support import HANDOFF, OTHER, limit, prompt, seconds
from systems import KILLED, is_private

from handoff import api
from handoff.base.deleting import remove_tree
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index.export import is_exported

OPENING = """
import os, sys
from handoff.base.deleting import remove_tree
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.export import is_exported
from handoff.home.places import Places
places = Places(os.environ)
"""
COUNTING = """
for _ in range(20):
    with state_db.changing(places, records.FIRST_SEEN) as counts:
        counts["all"] = counts.get("all", 0) + 1
"""
# It dies just before the given one of its steps on files.
DYING = """
steps = iter(range(int(sys.argv[1])))
def step(*_):
    if next(steps, None) is None:
        os.kill(os.getpid(), 9)
sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove", "os.rmdir") and step())
state_db.put(places, records.CLOSED_STOPS, "new", "entry")
"""
ORDER = {"id": "0123456789abcdef"}


@pytest.fixture
def places(home):
    places = Places(home.env)
    state_db.put(places, records.ORDERS, "first", ORDER)
    state_db.put(places, records.EXPORTED, "head", "abc")
    return places


def python(home, script, *arguments, before=(), **options):
    return home.run("-c", OPENING + script, *arguments, program=[*before, sys.executable], **options)


def files(home):
    return {path.name: path.read_bytes() for path in home.handoff.glob("state/*")}


def test_it_is_private_and_leaves_no_other_files(home, places):
    assert files(home).keys() == {"records", "records.backup", "records.lock"}
    assert all(is_private(path.stat().st_mode) for path in home.handoff.glob("state/*"))


def test_reading_and_dry_runs_create_nothing(home):
    assert state_db.read(Places(home.env), records.DATABASES) == {}
    state_db.put(Places(home.env, dry_run=True), records.DATABASES, "codex", ["/somewhere"])
    assert not home.handoff.exists()


def test_any_path_can_be_its_home_and_a_key(home):
    places = Places({"HANDOFF_HOME": str(home.path / "100% #家")})
    state_db.put(places, records.WORK_TREES, "/caf\udce9\n", "/main")
    (home.path / "100% #家/state/records.backup").unlink()
    assert state_db.read(places, records.WORK_TREES) == {"/caf\udce9\n": "/main"}


def test_a_change_that_raises_is_not_saved(places):
    with pytest.raises(KeyError), state_db.changing(places, records.ORDERS) as orders:
        del orders["first"], orders["second"]
    assert state_db.read(places, records.ORDERS) == {"first": ORDER}


def test_a_read_sees_each_change_at_once(places):
    for number in range(50):
        state_db.put(places, records.EXPORTED, "head", f"{number:03}")
        assert state_db.read(places, records.EXPORTED) == {"head": f"{number:03}"}


def test_processes_and_threads_lose_no_change_and_convert_once(home):
    home.write(".handoff/state/databases.json", '{"codex": ["/old"]}')
    places = Places(home.env)

    def count_here():
        for _ in range(20):
            with state_db.changing(places, records.FIRST_SEEN) as counts:
                counts["all"] = counts.get("all", 0) + 1
            assert state_db.read(places, records.DATABASES) == {"codex": ["/old"]}

    with ThreadPoolExecutor(5) as pool:
        jobs = [pool.submit(python, home, COUNTING) for _ in range(3)] + [pool.submit(count_here) for _ in range(2)]
    for job in jobs:
        job.result()
    assert state_db.read(places, records.FIRST_SEEN) == {"all": 100}
    assert "databases.json" not in files(home)


def test_a_conversion_that_is_killed_at_any_step_loses_nothing(home):
    for step in range(100):
        home.env["HANDOFF_HOME"] = str(home.path / f"home-{step}")
        places = Places(home.env)
        home.write(f"home-{step}/carry.json", '{"/shop": "2026-12-25T12:00:00Z"}')
        home.write(f"home-{step}/state/carry-conversations.json", '{"/shop": true}')
        home.write(f"home-{step}/state/forgotten.json", json.dumps({"first": ORDER}))
        python(home, DYING, step, status=KILLED)
        has_begun_deleting = not (home.path / f"home-{step}/carry.json").exists()
        for _ in "before and after", "the next change":
            assert state_db.read(places, records.ORDERS) == {"first": ORDER}
            assert state_db.read(places, records.CARRY_ALWAYS)["/shop"]["with_conversation"]
            assert state_db.put(places, records.EXPORTED, "head", "abc")
        assert [path.name for path in home.path.glob(f"home-{step}/**/*.json")] == ["forgotten.json"]
        if has_begun_deleting:
            break
    assert step > 2


def test_a_read_only_home_is_read_and_refuses_changes(home, places, read_only):
    script = "print(state_db.read(places, records.EXPORTED), state_db.put(places, records.EXPORTED, 'head', 'x'))"
    assert python(home, script, before=read_only).stdout == "{'head': 'abc'} False\n"


def damages(data):
    chance = random.Random(1)
    yield from (None, b"", b"not a database", data[: len(data) // 2], data.replace(b"0123", b"3210"))
    used = [place for place, byte in enumerate(data) if byte or place < 100]
    for place in chance.sample(used, min(len(used), 250)):
        yield data[:place] + bytes([data[place] ^ chance.randrange(1, 256)]) + data[place + 1 :]


@pytest.mark.parametrize("name", ["records", "records.backup"])
def test_one_damaged_file_loses_no_lasting_record_and_the_next_change_mends_it(home, places, name):
    sound = files(home)
    for number, damaged in enumerate(damages(sound[name])):
        for each, data in (sound | {name: damaged}).items():
            (home.handoff / "state" / each).unlink()
            if data is not None:
                home.write(f".handoff/state/{each}", data)
        assert state_db.read(places, records.ORDERS) == {"first": ORDER}, number
        assert state_db.put(places, records.EXPORTED, "head", "later"), number
        assert state_db.read(places, records.EXPORTED) == {"head": "later"}, number
        assert all(b"0123456789abcdef" in files(home)[each] for each in ("records", "records.backup")), number


def test_an_order_to_forget_outlasts_a_row_that_is_lost(home):
    home.report(f"Invoice {traces.TEXT}")
    api.forget(text=traces.TEXT, env=home.env)
    path = home.handoff.joinpath(*state_db.FILE)
    assert b" orders " in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b" orders ", b" lost "))
    home.report(f"Remind {traces.TEXT}")
    assert traces.on_machine(home) == []


def test_forget_leaves_no_byte_of_a_text_in_it(home):
    places = Places(home.env)
    home.report(f"Invoice {traces.TEXT}")
    for number in range(40):
        wait = {"at": seconds(0), "message": f"{traces.TEXT} is out of credit. " * number, "until": seconds(9)}
        state_db.put(places, records.WAITS, f"session-{number}", wait)
    state_db.put(places, records.CONFIRMED, "codex", [f"/work/{traces.TEXT}"])
    assert {"state/records", "state/records.backup"} <= set(traces.on_machine(home))
    api.forget(text=traces.TEXT, env=home.env)
    assert traces.on_machine(home) == []
    assert list(state_db.read(places, records.WAITS)) == ["session-0"]


def test_forget_keeps_and_names_a_setting_that_holds_the_text(home):
    project = home.repository("zebracorn-holdings")
    home.run("carry", "--always", cwd=project)
    home.report(f"Invoice {traces.TEXT}")
    warnings = api.forget(text=traces.TEXT, env=home.env)["warnings"]
    assert any(warning.startswith("The record carry-always in ") for warning in warnings)
    assert list(state_db.read(Places(home.env), records.CARRY_ALWAYS)) == [str(project)]


def test_deleting_the_cache_causes_no_new_export(home):
    home.claude(prompt(), limit())
    home.run("refresh")
    remove_tree(str(home.handoff / "cache"))
    assert is_exported(Config(home.env), home.git("rev-parse", "main").strip())


@pytest.mark.parametrize("agent", ["claude-code", "codex", "opencode", "pi"])
def test_an_idle_hook_does_not_load_it(home, agent):
    home.run("refresh")
    home.write(".handoff/state/woken", "")
    home.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for event in "prompt", "call", "tool":
        imported = home.run("hook", agent, event, input=json.dumps({"session_id": OTHER}), program=[HANDOFF]).stderr
        assert "handoff.hook.entry" in imported and "state_db" not in imported
