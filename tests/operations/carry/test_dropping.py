"""Carried work waits until it has provably arrived or a person drops it, and can then be had back for 30 days."""

import json
import random
from pathlib import Path

import pytest
from support import SESSION, limit, prompt, refusal, reply
from traces import TEXT, in_objects, on_machine

from handoff import api

WORK = "a day of work\n"


@pytest.fixture
def capture(bare, first, second):
    """The id of the work that the first clone carried for a Claude Code session."""
    first.home.claude(prompt("Bill the shop"), limit(cwd=str(first.path)))
    first.ref = second.ref = SESSION
    first.write(new=WORK)
    id = first.carry()["capture"]
    second.sync()
    return id


def states(clone):
    return {each["capture"]: each["dropped"] for each in clone.call(api.carried_work, offline=True)["captures"]}


def refs(clone, repository):
    return clone.home.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/handoff/carry", cwd=repository).split()


def sync_on(day, *clones):
    for clone in clones:
        clone.home.set_time(day * 24 * 60)
        clone.sync()


def delete_transcript(clone):
    (clone.home.path / f".claude/projects/shop/{SESSION}.jsonl").unlink()
    clone.sync()


def test_work_outlasts_its_transcript_and_is_found_by_every_name(first, second, capture):
    delete_transcript(first)
    sync_on(100, first, second)
    [listed] = json.loads(second.run("carry", "--list", "--json").stdout)["captures"]
    assert (listed["title"], listed["session"], listed["dropped"]) == ("Bill the shop", SESSION, None)
    for ref in SESSION, SESSION[:8], capture, "bill shop":
        assert (second.apply(ref)["captures"], second.read("new")) == ([capture], WORK)


@pytest.mark.parametrize("by_capture", [False, True])
@pytest.mark.sampled(1)
def test_a_person_drops_work_whose_stop_is_gone_and_takes_that_back(first, second, capture, by_capture):
    delete_transcript(first), second.sync()
    said = second.run("dismiss", capture if by_capture else SESSION).stderr
    assert (f"For 30 days, `handoff carry {capture} --apply`" in said, states(second)) == (True, {capture: "dismissed"})
    assert "dismissed; kept to 2027-01-24" in second.run("carry", "--list").stdout
    second.run("dismiss", *[capture] * by_capture, "--undo")
    assert states(second) == {capture: None}


@pytest.mark.parametrize("cause", ["dismissed", "stopped", "done", "resumed", "replaced"])
@pytest.mark.sampled(2)
def test_dropped_work_is_restored_on_another_machine_after_29_days(first, second, capture, cause):
    if cause == "dismissed":
        assert second.call(api.dismiss, SESSION)["captures"] == [capture]
    elif cause == "stopped":
        assert f"`handoff carry {capture} --apply`" in second.run("stop", SESSION, "--as", "human").stderr
    elif cause == "done":
        task = second.take(apply=True)["task"]
        assert capture in second.run("task", "done", task, "--as", second.actor).stderr
        second.git("clean -qf")
    elif cause == "resumed":
        first.home.claude(prompt(), limit(cwd=str(first.path)), reply(-1), modified=-1)
    else:
        first.write(new=WORK + "more\n")
        assert f"`handoff carry {capture} --apply`" in first.run("carry", SESSION).stdout
    second.sync(), first.sync(), second.sync()
    sync_on(29, first, second)
    assert states(second)[capture] == cause
    second.apply(capture if cause == "replaced" else SESSION)
    assert second.read("new") == WORK


def test_a_session_that_goes_on_without_the_work_leaves_it_waiting(first, capture):
    first.git("clean -qf")
    first.home.claude(prompt(), limit(cwd=str(first.path)), reply(-1), modified=-1)
    first.sync()
    assert states(first) == {capture: None}


def test_a_dismissal_drops_only_what_it_knew_of_and_its_undo_stops_the_clock(bare, first, second, capture):
    first.git("clean -qf"), first.write(other="something else\n")
    unknown = first.carry()["capture"]
    second.call(api.dismiss, SESSION), second.sync(), first.sync()
    assert states(first) == {capture: "dismissed", unknown: None}
    assert second.call(api.dismiss, SESSION, undo=True)["captures"] == [capture]
    sync_on(40, second, first, second)
    assert (states(first), set(refs(first, bare))) == ({capture: None, unknown: None}, {capture, unknown})


def test_it_is_erased_once_two_clocks_say_that_30_days_are_over(bare, first, second, capture):
    first.write(big=random.Random(1).randbytes(500_000))
    newer = first.carry()["capture"]
    first.call(api.dismiss, SESSION), first.sync(), second.sync()
    sync_on(400, first, first)
    sync_on(29, second)
    assert set(refs(first, bare)) == {capture, newer}
    sync_on(31, second, first)
    store = first.home.handoff / "index.git"
    assert (refs(first, bare), refs(first, store), states(second)) == ([], [], {})
    assert sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) < 200_000
    assert second.refuses() == "NOTHING_CARRIED"


def test_a_clock_that_is_behind_shortens_nothing_and_a_lone_machine_waits_twice(bare, first, second, capture):
    second.home.set_time(-400 * 24 * 60)
    second.call(api.dismiss, SESSION), second.sync()
    for day, expected in (0, [capture]), (31, [capture]), (60, [capture]), (62, []):
        sync_on(day, first)
        assert refs(first, bare) == expected


def test_work_from_before_joining_stays_on_its_machine_for_30_days(first, tmp_path):
    first.write(new=WORK)
    id = first.carry()["capture"]
    first.home.git("init", "-q", "--bare", "-b", "main", remote := tmp_path / "later.git", cwd=tmp_path)
    first.home.join(remote), first.sync(), first.git("clean -qf")
    sync_on(29, first)
    first.apply()
    assert (first.read("new"), states(first), refs(first, remote)) == (WORK, {id: "unshared"}, [])
    sync_on(31, first)
    assert refs(first, first.home.handoff / "index.git") == []


@pytest.mark.parametrize("by_text", [False, True])
@pytest.mark.sampled(1)
def test_forget_erases_dropped_work_and_saves_no_copy(bare, first, second, capture, by_text):
    first.write(new=f"{TEXT}\n")
    newer = first.carry()["capture"]
    second.sync(), second.call(api.dismiss, SESSION), second.sync(), first.sync()
    api.forget(**{"text": TEXT} if by_text else {"ref": SESSION}, env=second.home.env)
    first.sync()
    own_code = () if by_text else ("checkouts",)  # the journal's copies of a checkout are not a session's
    left = [path for path in on_machine(first.home) if not path.startswith(own_code)]
    assert (left, on_machine(second.home), in_objects(bare)) == ([], [], False)
    assert (newer in states(first), list(first.home.path.parent.glob("*/handoff-carried-work"))) == (False, [])


def test_retiring_saves_dropped_work_too(bare, first, capture):
    first.call(api.dismiss, SESSION)
    [saved] = first.call(api.retire_self)["captures"]
    assert (Path(saved["saved_in"], "work.pack").is_file(), refs(first, bare)) == (True, [])


def test_only_a_dismissal_can_be_undone(first, capture):
    first.call(api.stop, SESSION, actor="human")
    assert refusal(first.call, api.dismiss, capture, undo=True) == "BAD_USAGE"


@pytest.mark.parametrize("ending", [api.task_done, api.stop])
@pytest.mark.sampled(1)
def test_an_agent_that_ends_a_task_without_having_had_the_work_drops_nothing(first, second, capture, ending):
    second.call(ending, second.take()["task"], actor=second.actor)
    sync_on(100, second, first, second)
    assert states(first) == {capture: None}


def test_continue_names_work_that_has_outlasted_its_transcript(first, second, capture):
    first.run("dismiss", first.home.sessions(agent="doubao", all_agents=False)[0]["id"])
    delete_transcript(first)
    command = second.run("continue").stdout.partition("`handoff ")[2].partition("`")[0]
    second.run(*command.split())
    assert second.run("continue").stdout == "Nothing is stopped in this project.\n"
