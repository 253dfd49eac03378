from html.parser import HTMLParser

import pytest
from rich.cells import cell_len
from support import OTHER, SESSION, answer, at, event, failed, limit, prompt, reply, session, snapshot, turn, usage

from handoff import api
from handoff.operations.history import report


def story(home, **options):
    history = api.history(env=home.env, **options)
    assert history["problems"] == []
    return [(b["stopped_at"], b["outcome"], b["ended_at"]) for b in reversed(history["blockages"])]


def test_a_blockage_runs_from_its_first_stop_to_the_first_reply(home):
    records = [prompt(), reply(-50)]
    for step in [limit(-50)], [prompt(minutes=-45), limit(-45)]:
        home.claude(*(records := records + step))
        assert story(home) == [(at(-50), "open", None)]
    home.claude(*records, reply(-20), reply(-15), limit(-10), reply(-8), limit(-5))
    assert story(home) == [(at(-50), "resumed", at(-20)), (at(-10), "resumed", at(-8)), (at(-5), "open", None)]
    logged = home.git("log", "-p", "--format=", "--", "history").splitlines()
    assert not [line for line in logged if line.startswith("-{")], "the log only grows"
    assert "2 resumed" in home.git("log", "-1", "--format=%s")


def test_the_other_outcomes(home):
    deleted = home.claude(prompt(), limit(-40))
    home.codex(*turn(), failed(minutes=-30), id=OTHER)
    dismissed = home.report("Dropped")
    home.publish(snapshot(session(stopped_at=at(-20)), session("forgotten", stopped_at=at(-10))))
    home.set_time(10)
    deleted.unlink()
    api.dismiss(dismissed, env=home.env)
    home.codex(*turn(minutes=2), *answer(3), id="fork", meta={"forked_from_id": OTHER, "timestamp": at(1)})
    home.publish(snapshot(session("forgotten", stopped_at=at(-10)), generated_at=at(5)))
    home.set_time(15 * 1440)
    assert story(home) == [
        (at(-40), "expired", at(10)),
        (at(-30), "taken_over", at(3)),
        (at(-20), "resumed", at(5)),
        (at(-10), "expired", at(14 * 1440 - 10)),
        (at(0), "dismissed", at(10)),
    ]
    assert len(story(home, outcome="expired", host="desktop")) == len(story(home, agent="doubao")) == 1
    assert story(home, since="1d") == story(home, project="other") == []


def test_it_says_who_got_the_work_and_what_became_of_it(home):
    def fate():
        [blockage] = api.history(env=home.env)["blockages"]
        return blockage["taken_by"], blockage["work"], report.outcome(blockage)

    home.claude(prompt(), limit())
    assert fate() == (None, None, "still stopped")
    task = api.take(SESSION, actor="codex:abc", env=home.env)["task"]
    assert fate() == ("codex", "open", "to Codex")
    api.hand_back(task, actor="human", env=home.env)
    assert fate() == ("codex", "handed_back", "to Codex, and back")
    api.task_done(task, actor="human", env=home.env)
    assert fate() == ("codex", "done", "to Codex, done")


def test_backfill_finds_the_past_once(home):
    first = [prompt(minutes=-60_000), limit(-59_000), reply(-58_000)]
    home.claude(*first, limit(-300), reply(-200))
    home.claude(*first, id="0-fork", modified=-5)
    home.codex(*turn(minutes=-99), failed(minutes=-90), *turn(minutes=-80), *answer(-70), id=OTHER)
    silent = [*turn(minutes=-65), usage(100, minutes=-60), event("task_complete", -60)]
    home.codex(*silent, *turn(minutes=-55), *answer(-50), id="old-version")
    home.codex(*turn(), failed(), id="subagent", meta={"thread_source": "subagent"})
    home.claude(prompt("You've hit your limit"), reply(), id="quoting")
    assert "Added 4 earlier stops" in home.run("history", "--backfill").stderr
    pairs = (-59_000, -58_000), (-300, -200), (-90, -70), (-60, -50)
    assert story(home, since="all") == [(at(stop), "resumed", at(end)) for stop, end in pairs]
    commits = home.commits()
    assert (api.backfill(env=home.env), home.commits()) == (0, commits)
    assert api.validate(env=home.env)["valid"]


@pytest.mark.parametrize(
    "case", ["claude-code/limit-recovered", "claude-code/2.0.76-limit-recovered", "codex/recovered"]
)
def test_backfill_reads_what_the_real_clients_wrote(home, case):
    home.load_case(case)
    assert api.backfill(env=home.env) == 1
    assert [outcome for _, outcome, _ in story(home)] == ["resumed"]


@pytest.fixture
def overlapping(home):
    """Lost: 22:00 to 01:00 and 23:00 to 02:00 on one agent, and 09:00 to 10:00, when the limit reset, on another."""
    home.claude(prompt("<script>alert(1)</script> 优惠券" * 4), limit(-840, resets=0), reply(-660))
    home.claude(prompt(), limit(-780, resets=0, cwd="/work/blog"), reply(-600, cwd="/work/blog"), id=OTHER)
    home.publish(snapshot(session(SESSION, stopped_at=at(-180), resets_at=at(-120))))
    api.backfill(env=home.env)


def test_overlapping_stops_count_once(home, overlapping):
    assert home.json("history")["totals"] == {
        "stops": 3,
        "hours_lost": 5,
        "limits": 2,
        "hours_locked": 4,
        "median_wait_hours": 3,
        "by_agent": {"claude-code": {"stops": 2, "hours_lost": 4}, "codex": {"stops": 1, "hours_lost": 1}},
        "by_project": {"shop": {"stops": 2, "hours_lost": 4}, "blog": {"stops": 1, "hours_lost": 3}},
        "by_day": [
            {"day": "2026-12-24", "stops": 2, "hours_lost": 2},
            {"day": "2026-12-25", "stops": 1, "hours_lost": 3},
        ],
        "by_account": {
            "laptop": {"stops": 2, "hours_lost": 4, "limits": 1, "hours_locked": 3},
            "(unknown)": {"stops": 1, "hours_lost": 1, "limits": 1, "hours_locked": 1},
        },
        "by_window": {
            "five_hour": {"stops": 2, "hours_lost": 4, "limits": 1, "hours_locked": 3},
            "(unknown)": {"stops": 1, "hours_lost": 1, "limits": 1, "hours_locked": 1},
        },
    }
    lines = home.run("history").stdout.splitlines()
    assert f"Fri 12-25  {'█' * 4}{'·' * 14}██{'·' * 28}     3.0 h" in lines
    assert max(map(cell_len, lines)) <= 80


def test_the_page_is_self_contained_and_keeps_text_as_text(home, overlapping):
    home.run("history", "--html", "page.html")
    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attributes: tags.append((tag, dict(attributes))),
        text.append,
    )
    parser.feed((home.path / "page.html").read_text("utf-8"))
    assert [tag for tag, attributes in tags if tag == "script" or {"src", "href"} & attributes.keys()] == []
    assert "<script>alert(1)</script> 优惠券" in "".join(text)
    assert sum(attributes.get("class") == "waited" and "title" in attributes for _, attributes in tags) == 3


def test_joining_and_leaving_a_remote_do_not_change_the_past(home, bare):
    def past():
        history = api.history(env=home.env)
        return history["blockages"], history["totals"]

    home.claude(prompt(), limit())
    task = api.take(SESSION, actor="codex:abc", env=home.env)["task"]
    home.set_time(20)
    api.task_done(task, actor="human", env=home.env)
    home.claude(prompt(), limit(), reply(15), modified=15)
    before = past()
    assert [report.outcome(blockage) for blockage in before[0]] == ["to Codex, done"]
    home.join(bare)
    assert past() == before
    api.init(leave=True, env=home.env)
    assert past() == before
    home.join(bare, with_history=True)
    assert past() == before


def test_a_path_names_the_project(home):
    folder = home.repository("clone", "git@example.com:acme/shop.git")
    home.claude(prompt(cwd=str(folder)), limit(cwd=str(folder)))
    assert story(home, project="~/clone") == story(home, project="shop") != []
