"""A scan that passes over settled sessions finds what one with no cache finds."""

import json
import math
import os
import random

import pytest
from support import answer, at, event, failed, limit, prompt, reply, rollout, seconds, tool_call, turn, usage

from handoff.agents.cache import Cache
from handoff.agents.scan import Scan
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.operations.scan.local import LocalScan

DAY = 24 * 60
LONG = prompt("Go on. " * 10_000, -DAY - 1)  # after it, an earlier error is out of sight
PLAN = json.dumps({"plan": [{"step": "Test it", "status": "pending"}]})


def scanned(home, since=None, cached=True):
    config = Config(home.env)
    caches = [Cache(config, agent, is_blank=not cached) for agent in ("claude-code", "codex")]
    local = LocalScan(config, IndexState(None, {}), since, caches=caches)
    if cached:
        local.save_cache()
    files = {agent: {id: file.path for id, file in local.files(agent).items()} for agent in local.scans}
    return local.snapshots, local.scanned, local.problems, files


@pytest.fixture
def checked(monkeypatch):
    """The names of the files that scans have looked at one by one."""
    names, read = [], Scan.read
    monkeypatch.setattr(
        Scan, "read", lambda scan, path, *a: names.append(os.path.basename(path)) or read(scan, path, *a)
    )
    return names


def finished(home, id="old", minutes=-DAY, first="first"):
    return home.claude(prompt(uuid=first, minutes=minutes - 1), reply(minutes), id=id, modified=minutes)


def test_a_new_stop_is_found_without_the_settled_sessions(home, checked):
    finished(home)
    assert home.verdict("claude-code") == ("GO", "clear")
    checked.clear()
    home.claude(prompt(), limit(), id="new")
    listing = home.listing()
    assert ([s["id"] for s in listing["sessions"]], listing["scanned"][0]["sessions"]) == (["new"], 2)
    assert checked == ["new.jsonl"]


def test_a_settled_session_that_meets_a_limit_is_listed_at_once(home):
    finished(home)
    assert home.sessions() == []
    home.claude(prompt(), reply(-DAY), prompt(), limit(), id="old", modified=-DAY)
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")


def test_a_settled_session_still_ends_an_earlier_limit_and_can_be_explained(home, checked):
    home.claude(prompt(), limit(-2 * DAY, resets=DAY), modified=-2 * DAY)
    finished(home, first="another")
    scanned(home)
    checked.clear()
    assert scanned(home)[0]["claude-code"]["accounts"][0]["limits"] == []
    assert "old.jsonl" not in checked
    assert "old.jsonl" in home.run("explain", "old").stdout


def test_a_restored_stop_finds_its_fork_among_the_settled(home, checked):
    stopped = [prompt(minutes=-3 * DAY), limit(-2 * DAY)]
    home.claude(*stopped, LONG, reply(-DAY), id="fork", modified=-DAY)
    finished(home)
    assert home.sessions() == []
    home.claude(*stopped, modified=-2 * DAY)
    for _ in range(2):
        checked.clear()
        assert [s["continued_in"] for s in home.sessions()] == ["fork"]
    assert "old.jsonl" not in checked


def thread(home, number, id=None, **meta):
    """Each has used a percent more than the one before it."""
    minutes = number - 90
    records = [*turn(minutes=minutes), usage(number, minutes=minutes), *answer(minutes)]
    return home.codex(*records, id=id or f"t{number}", modified=minutes, meta={"history_base": {}, **meta})


def test_usage_is_that_of_the_newest_thread_that_is_left(home):
    paths = [thread(home, number) for number in range(6)]
    for used in 5, 5, 4, 3, 2, 1:
        for path in paths[used + 1 :]:
            path.unlink(missing_ok=True)
        assert scanned(home)[0]["codex"]["accounts"][0]["usage"][0]["used_percent"] == used


def test_a_fork_is_seen_by_a_parent_that_stops_later(home):
    for number in range(5):
        thread(home, number, **({} if number else {"forked_from_id": "parent", "timestamp": at(-20)}))
    assert home.sessions() == []
    home.codex(*turn(), failed(minutes=-30), id="parent")
    assert [s["continued_in"] for s in home.sessions()] == ["t0"]


def test_a_session_with_two_files_costs_the_others_nothing(home, checked):
    for number in range(6):
        thread(home, number, id=f"twin_{number}" if number < 2 else None)
    home.write(".claude/projects/other/twin.jsonl", finished(home, "twin").read_bytes(), -DAY)
    finished(home)
    scanned(home)
    checked.clear()
    scanned(home)
    assert len(checked) == 7
    assert not [name for name in checked if name.endswith(("old.jsonl", "t2.jsonl"))]


class Disorder:
    """Changes to a home, of every kind that bears on a session that had ended well."""

    def __init__(self, home, seed):
        self.home, self.random, self.now = home, random.Random(seed), 0
        self.times = self.random.sample(range(1, 60 * DAY), 400)  # no two records have the same

    def past(self):
        return self.now - self.times.pop()

    def name(self):
        return f"s{self.random.randrange(14)}"

    def files(self, pattern):
        return sorted(self.home.path.glob(pattern))

    def claude_ending(self, minutes):
        well = reply(minutes, model=self.random.choice(["claude-opus-5", "glm-5"]))
        return self.random.choice([well, well, well, limit(minutes, resets=DAY), tool_call(minutes=minutes)])

    def new_claude(self, *before):
        minutes = self.past()
        path = f".claude/projects/{self.random.choice(['a', 'a', 'b'])}/{self.name()}.jsonl"
        self.home.write(path, [*(before or [prompt(minutes=minutes)]), self.claude_ending(minutes)], minutes)

    def fork_claude(self):
        if files := self.files(".claude/projects/a/*"):
            self.new_claude(self.random.choice(files).read_bytes(), LONG)

    def resume_claude(self):
        if files := self.files(".claude/projects/*/*"):
            path = self.random.choice(files)
            self.home.write(path, [path.read_bytes(), self.claude_ending(self.now)], self.now)

    def add_task(self):
        self.home.write(f".claude/tasks/{self.name()}/1.json", '{"subject": "Test it", "status": "pending"}')

    def new_codex(self):
        minutes, id = self.past(), self.name()
        meta = self.random.choice([{}, {}, {"forked_from_id": self.name(), "timestamp": at(minutes - 1)}])
        plan = rollout("response_item", minutes, type="function_call", name="update_plan", arguments=PLAN)
        endings = [answer(minutes), answer(minutes), [plan, *answer(minutes)], [failed(minutes=minutes)]]
        records = [rollout("session_meta", minutes - 1, id=id, cwd="/work", **meta), *turn(minutes=minutes)]
        records += [usage(self.random.randrange(99), minutes=minutes), *self.random.choice(endings)]
        path = f".codex/sessions/rollout-2026-12-25T10-20-00-{id}_{len(self.times)}.jsonl"
        self.home.write(path, [*records, event("token_count", minutes)], minutes)

    def delete(self):
        if files := self.files(".c*/**/*.jsonl"):
            self.random.choice(files).unlink()

    def move_clock(self):
        self.now += self.random.choice([7, 2 * DAY, 2 * DAY, -9 * DAY])
        self.home.set_time(self.now)

    def happen(self):
        others = self.fork_claude, self.fork_claude, self.resume_claude, self.add_task, self.delete, self.move_clock
        self.random.choice([self.new_claude, self.new_claude, self.new_codex, self.new_codex, *others])()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.sampled(4)
def test_whatever_happens_the_result_is_that_of_a_scan_with_no_cache(home, seed, size):
    disorder = Disorder(home, seed)
    for _ in range(size(60, 300)):
        disorder.happen()
        since = disorder.random.choice([None, None, None, 0, seconds(-45 * DAY), math.inf])
        assert scanned(home, since) == scanned(home, since, cached=False)
