"""A scan with the table finds what one without it finds, and reads no more than its answer needs."""

import json
import math
import os
import random
import shutil

import pytest
from support import (
    SESSION,
    account,
    answer,
    at,
    event,
    failed,
    limit,
    prompt,
    quota,
    reply,
    rollout,
    seconds,
    snapshot,
    tool_call,
    turn,
    usage,
)

from handoff import api
from handoff.agents import scan as scanning
from handoff.agents.claude_code import reader as claude_reader
from handoff.agents.codex import reader as codex_reader
from handoff.agents.jsonl import Transcript
from handoff.agents.scan import Scope
from handoff.home import wakeup
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.operations.scan import describing
from handoff.operations.scan.local import LocalScan

DAY = 24 * 60
LONG = prompt("Go on. " * 10_000, -DAY - 1)  # after it, an earlier error is out of sight
PLAN = json.dumps({"plan": [{"step": "Test it", "status": "pending"}]})


def scanned(home, since=None, cache="cache"):
    config = Config(home.env | {"HANDOFF_HOME": str(home.path / cache)})
    local = LocalScan(config, IndexState(None, {}), Scope(since))
    local.table.save()
    files = {agent: {id: file.path for id, file in local.files(agent).items()} for agent in local.scans}
    return local.snapshots, local.scanned, local.problems, files


@pytest.fixture
def opened(monkeypatch):
    """The names of the transcripts that have been opened."""
    names, start = [], Transcript.__init__
    monkeypatch.setattr(
        Transcript, "__init__", lambda self, path: names.append(os.path.basename(path)) or start(self, path)
    )
    return names


def finished(home, id="old", minutes=-DAY, first="first", **fields):
    return home.claude(prompt(uuid=first, minutes=minutes - 1), reply(minutes, **fields), id=id, modified=minutes)


def test_only_a_new_file_is_opened(home, opened):
    finished(home)
    assert home.verdict("claude-code") == ("GO", "clear")
    opened.clear()
    home.claude(prompt(), limit(), id="new")
    listing = home.listing()
    assert ([s["id"] for s in listing["sessions"]], listing["scanned"][0]["sessions"]) == (["new"], 2)
    assert set(opened) == {"new.jsonl"}


def test_a_finished_session_that_meets_a_limit_is_listed_at_once(home):
    finished(home)
    assert home.sessions() == []
    home.claude(prompt(), reply(-DAY), prompt(), limit(), id="old", modified=-DAY)
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")


def with_later_sessions(home):
    """More than a scan always reads, all from another provider."""
    for number in range(25):
        finished(home, f"later-{number}", -2 * DAY - number, f"first-{number}", model="glm-5")


def test_an_old_session_that_ended_well_is_only_glanced_at(home, opened):
    with_later_sessions(home)
    finished(home, minutes=-9 * DAY)
    assert home.verdict("claude-code") == ("GO", "clear")
    assert opened.count("old.jsonl") == 2 < opened.count("later-0.jsonl")


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_an_old_success_still_ends_a_limit(home, is_elsewhere):
    home.configure("account: me")
    if is_elsewhere:
        met = quota(-10 * DAY, DAY) | {"provider": "*/*/claude"}
        home.publish(snapshot(agent="claude-code", accounts=[account("me", None, met)]))
    else:
        home.claude(prompt(), limit(-10 * DAY, resets=DAY), modified=-10 * DAY)
    with_later_sessions(home)
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")
    finished(home, minutes=-9 * DAY)
    assert home.verdict("claude-code") == ("GO", "clear")


@pytest.mark.parametrize("many", [3, 200])
def test_a_limit_in_an_old_session_that_went_on_with_another_provider_stands(home, monkeypatch, many):
    monkeypatch.setattr(scanning, "MANY_NEW_FILES", many)
    with_later_sessions(home)
    records = prompt(), limit(-50 * DAY, resets=DAY), prompt(minutes=1 - 50 * DAY), reply(2 - 50 * DAY, model="glm-5")
    home.claude(*records, modified=2 - 50 * DAY)
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")


def test_a_limit_on_one_model_outlasts_long_turns_with_another(home):
    home.claude(prompt(), limit(-50, DAY, "seven_day_opus"), LONG, LONG, reply(-40, model="claude-sonnet-5"))
    spent = failed("You've hit your usage limit for gpt-big. Try again in 3 days.", minutes=-50)
    home.codex(*turn(), spent, *turn("Go on. " * 20_000, -45), *answer(-40))
    for agent, model in ("claude-code", "opus"), ("codex", "gpt-big"):
        assert (home.verdict(agent), home.verdict(agent, model=model)) == (("GO", "clear"), ("HOLD", "usage_limit"))


def test_a_restored_stop_finds_its_fork(home):
    stopped = [prompt(minutes=-3 * DAY), limit(-2 * DAY)]
    home.claude(*stopped, LONG, reply(-DAY), id="fork", modified=-DAY)
    finished(home)
    assert home.sessions() == []
    home.claude(*stopped, modified=-2 * DAY)
    assert [s["continued_in"] for s in home.sessions()] == ["fork"]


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


@pytest.fixture
def woken(monkeypatch):
    calls = []
    monkeypatch.setattr(wakeup, "wake", calls.append)
    return calls


@pytest.fixture
def busy(home, monkeypatch):
    """A home with more new files than `list` reads whole."""
    monkeypatch.setattr(scanning, "MANY_NEW_FILES", 3)
    with_later_sessions(home)
    home.claude(prompt("Add coupons"), limit())
    home.claude(prompt("Long ago", -61 * DAY), limit(-60 * DAY, resets=DAY), id="ancient", modified=-60 * DAY)
    home.claude(prompt("Cut off"), tool_call(), id="killed")


def test_with_many_new_files_list_answers_in_full_and_the_worker_commits(home, busy):
    first = home.listing(unfinished=False)
    assert [session["work"]["goal"] for session in first["sessions"]] == ["Add coupons", "Long ago"]
    home.settle()
    assert [session["title"] for session in home.committed("claude-code")["sessions"]] == [
        "Add coupons",
        "Long ago",
        "Cut off",
    ]
    shutil.rmtree(home.handoff / "cache")
    assert home.listing(unfinished=False)["sessions"] == first["sessions"]


def test_a_partial_scan_is_never_committed_and_offline_wakes_nobody(home, busy, woken):
    assert home.listing(unfinished=False, offline=True)["blocked_count"] == 2
    assert (woken, (home.handoff / "index.git").exists()) == ([], False)


def test_a_long_conversation_is_left_to_the_worker(home, monkeypatch):
    monkeypatch.setattr(describing, "QUICKLY_READ", 1000)
    home.claude(prompt("Add coupons", -DAY - 2), LONG, limit())
    [first] = home.sessions()
    assert (first["title"], "work" in first) == ("Add coupons", False)
    home.settle()
    assert home.sessions()[0]["work"] == api.show(SESSION, env=home.env)["session"]["work"]
    shutil.rmtree(home.handoff / "cache")
    assert home.sessions()[0]["work"]["goal"] == "Add coupons"


def test_a_rewound_request_is_no_title_however_late_the_rewind(home, monkeypatch):
    first = prompt("Delete the invoices table", -DAY - 2, parentUuid=None)
    answered = reply(-DAY - 1, parentUuid=first["uuid"])
    again = prompt("Add coupons", parentUuid=None)
    home.claude(first, answered, LONG | {"parentUuid": answered["uuid"]}, again, limit(parentUuid=again["uuid"]))
    monkeypatch.setattr(scanning, "QUICKLY_READ", 1000)
    assert home.titles() == ["Add coupons"]


def test_list_publishes_an_unfinished_stop_that_it_does_not_show_and_its_end(home):
    home.claude(prompt(), tool_call())
    for _ in range(2):
        assert home.listing(unfinished=False)["sessions"] == []
        assert [session["id"] for session in home.committed("claude-code")["sessions"]] == [SESSION]
    home.claude(prompt(), tool_call(), reply(-20), modified=-20)
    home.listing(unfinished=False)
    assert home.committed("claude-code")["sessions"] == []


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
        edit = tool_call("Write", minutes, id=f"c{minutes}", file_path=f"/work/shop/{minutes}.py")
        return self.random.choice([well, well, well, limit(minutes, resets=self.random.choice([DAY, -90 * DAY])), edit])

    def new_claude(self, *before):
        minutes = self.past()
        path = f".claude/projects/{self.random.choice(['a', 'a', 'b'])}/{self.name()}.jsonl"
        self.home.write(
            path, [*(before or [prompt(f"Task of {minutes}", minutes)]), self.claude_ending(minutes)], minutes
        )

    def fork_claude(self):
        if files := self.files(".claude/projects/a/*"):
            self.new_claude(self.random.choice(files).read_bytes(), LONG)

    def resume_claude(self):
        if files := self.files(".claude/projects/*/*"):
            path = self.random.choice(files)
            self.home.write(
                path, [path.read_bytes(), prompt(f"Also {self.now}", self.now), self.claude_ending(self.now)], self.now
            )

    def cut_short(self):
        if files := self.files(".c*/**/*.jsonl"):
            path = self.random.choice(files)
            content = path.read_bytes()
            self.home.write(path, content[: self.random.randrange(len(content) // 2, len(content) + 1)], self.now)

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
        self.random.choice(
            [self.new_claude, self.new_claude, self.new_codex, self.new_codex, self.cut_short, *others]
        )()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.sampled(3)
def test_whatever_happens_the_result_is_that_of_reading_every_file_anew(home, seed, size, monkeypatch):
    disorder = Disorder(home, seed)
    for _ in range(size(40, 300)):
        disorder.happen()
        since = disorder.random.choice([None, None, None, 0, seconds(-45 * DAY), math.inf])
        found = scanned(home, since)
        shutil.rmtree(home.path / "anew", ignore_errors=True)
        with monkeypatch.context() as patch:
            for reader in claude_reader, codex_reader:
                patch.setattr(reader, "ends_well", lambda path: None)
            anew = scanned(home, since, cache="anew")
        assert found[1:] == anew[1:]
        for agent, own in anew[0].items():
            assert found[0][agent] == own


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.sampled(2)
def test_whatever_happens_list_says_what_show_says(home, seed, size):
    disorder = Disorder(home, seed)
    for _ in range(size(30, 200)):
        disorder.happen()
        if disorder.random.random() < 0.2:
            shutil.rmtree(home.handoff / "cache", ignore_errors=True)
        listed = home.listing(unfinished=disorder.random.random() < 0.5)["sessions"]
        for session in disorder.random.sample(listed, min(2, len(listed))):
            shown = api.show(f"{session['agent']}/laptop/{session['id']}", env=home.env)["session"]
            assert session | {"ref": ""} == shown | {"ref": ""}
