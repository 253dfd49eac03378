import os
import re

import month
import pytest
from support import OTHER, at, limit, prompt, reply, seconds, session, snapshot

from handoff import api

LOG = "history/claude-code/laptop/2026-12.jsonl"


def figures(home, **options):
    totals = api.history(env=home.env, **options)["totals"]
    return {name: totals[name] for name in ("stops", "hours_lost", "limits", "hours_locked")}


def details(home):
    return [(b["account"], b["window"], b["model"]) for b in api.history(env=home.env)["blockages"]]


def test_the_totals_of_a_month_equal_those_of_its_generator(home, size):
    stops = month.generate(seed=3, per_month=size(3, 12))
    before, recent = [s for s in stops if s.at < -month.MONTH], [s for s in stops if s.at >= -month.MONTH]
    expected = month.tally(recent)
    assert {s.project for s in recent} == set(month.PROJECTS) and {s.limit.kind for s in recent} == set(month.KINDS)
    assert len({s.outcome for s in recent}) == 3 and expected["limits"] < expected["stops"] and month.saved(recent)
    month.play(home, stops)
    shown = home.run("history", "--backfill", "--html", "page.html")
    assert f"Added {len(before)} earlier stops." in shown.stderr

    totals = home.json("history")["totals"]
    assert {name: totals[name] for name in expected} == expected
    assert totals["by_account"] == month.tallies(recent, lambda stop: stop.limit.account)
    assert totals["by_window"] == month.tallies(recent, lambda stop: month.KINDS[stop.limit.kind][0])
    projects = month.tallies(recent, lambda stop: stop.project)
    assert totals["by_project"] == {
        p: {"stops": t["stops"], "hours_lost": t["hours_lost"]} for p, t in projects.items()
    }
    assert figures(home, since="all") == month.tally(stops)
    for name in "work", "claude-code@work":
        assert figures(home, account=name) == totals["by_account"]["work"]

    text = home.run("history").stdout
    for output in " ".join(text.split()), (home.path / "page.html").read_text("utf-8"):
        for tally in expected, month.tally(before):
            said = "{limits} limits caused {stops} stops, and work waited {hours_lost:.1f}"
            assert said.format(**tally) in output
        assert f"Handing over saved {month.saved(recent):.1f} h" in output
    week = [cells.split() for cells in re.findall(r"(?m)^\w{3} {8}(.*)", text)]
    # The tests' noon is 108 hours into its week.
    hit = [(108 + each.at // 60) % 168 for each in {stop.limit for stop in recent}]
    assert [cell for day in week for cell in day] == [str(hit.count(hour) or "·") for hour in range(168)]


@pytest.mark.parametrize(
    "second, limits",
    [
        ({}, 1),
        ({"resets_at": at(121)}, 1),
        ({"resets_at": None, "window": None}, 1),
        ({"resets_at": at(420)}, 2),
        ({"window": "weekly"}, 2),
        ({"model": "opus"}, 2),
        ({"account": "personal"}, 2),
        ({"account": None}, 2),
        ({"reason": "billing"}, 2),
    ],
)
def test_stops_on_two_machines_are_one_limit_only_if_nothing_tells_them_apart(home, second, limits):
    first = {"account": "work", "window": "five_hour"}
    other = {name: value for name, value in (first | second).items() if value or name != "account"}
    home.publish(snapshot(session(**first)))
    home.publish(snapshot(session("s2", stopped_at=at(-20), **other), host="server"))
    assert (figures(home)["stops"], figures(home)["limits"]) == (2, limits)


def test_a_retry_that_meets_another_limit_is_one_stop_and_two_limits(home):
    home.claude(prompt(minutes=-400), limit(-360, resets=-240), limit(-180, resets=-60, window="seven_day"), reply(-30))
    assert api.backfill(env=home.env) == 1
    assert figures(home) == {"stops": 1, "hours_lost": 5, "limits": 2, "hours_locked": 4}


@pytest.mark.parametrize("window, locked", [("seven_day", 1), ("seven_day_opus", 4)])
def test_a_reply_before_the_reset_ends_a_lock_unless_another_model_could_have_given_it(home, window, locked):
    home.claude(prompt(minutes=-400), limit(-300, resets=-60, window=window), reply(-240, model="claude-sonnet-5"))
    api.backfill(env=home.env)
    assert figures(home) == {"stops": 1, "hours_lost": 1, "limits": 1, "hours_locked": locked}


def test_a_lock_is_counted_only_as_far_as_it_is_known(home):
    home.publish(snapshot(session(stopped_at=at(-60), resets_at=None)))
    api.take("s1", actor="gemini", env=home.env)
    home.claude(prompt(), limit(0, resets=5000))
    home.set_time(600)
    assert figures(home, agent="codex")["hours_locked"] == 1
    assert figures(home, agent="claude-code")["hours_locked"] == 10


def test_backfill_fills_in_what_the_first_release_logged(home, released):
    stopped = prompt(), limit(-40, window="seven_day_opus")
    home.claude(*stopped)
    home.run("history", program=released)
    os.utime(home.handoff / "index.git/HEAD", (seconds(-9000), seconds(-9000)))
    home.claude(*stopped, reply(-20))
    logged = home.git("show", f"main:{LOG}")
    assert details(home) == [(None, None, None)] and home.json("history")["needs_backfill"]

    home.claude(prompt("Another"), limit(-10), id=OTHER)
    assert (
        "Added 0 earlier stops, and filled in the details of 1 known one." in home.run("history", "--backfill").stderr
    )
    assert details(home) == [("laptop", "five_hour", None), ("laptop", "weekly", "opus")]
    assert home.git("show", f"main:{LOG}").startswith(logged)
    commits = home.commits()
    assert (api.backfill(env=home.env), home.commits()) == (0, commits)


def test_it_says_when_transcripts_are_older_than_the_history(home):
    def is_said():
        return "history --backfill" in home.run("history").stderr

    assert not is_said()
    os.utime(home.handoff / "index.git/HEAD", (seconds(-100), seconds(-100)))
    home.claude(prompt(), limit(), modified=-30)
    assert not is_said()
    home.claude(prompt(minutes=-400), limit(-300), reply(-200), id=OTHER, modified=-200)
    assert is_said()
    api.backfill(env=home.env)
    assert not is_said()


def test_the_summary_names_its_filters_and_gives_one_figure(home):
    home.publish(snapshot(session(stopped_at=at(-60), account="work")))
    api.dismiss("s1", env=home.env)
    home.set_time(600)
    said = " ".join(home.run("history", "--account", "work").stdout.split())
    assert "Counting only: account work." in said
    assert said.endswith("1 limit caused 1 stop, and work waited 1.0 h.")
    assert set(re.findall(r"[\d.]+ (?:h|min)\b", said)) == {"1.0 h"}
