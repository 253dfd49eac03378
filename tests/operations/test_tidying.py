"""A month of old stops: seeing which matter, clearing the rest, and naming one by its title."""

import json
import os

import pytest
from support import SESSION, limit, prompt, refusal, seconds, session, snapshot, tool_call, tool_result
from systems import WINDOWS

from handoff import api
from handoff.base import git
from handoff.home import wakeup
from handoff.home.config import Config

DAY = 24 * 60
PROJECTS = "shop", "blog", "infra", "网站"
MATTERING = {"s04": ["uncommitted"], "s05": ["open_tasks"], "s06": ["carried"], "s11": ["in_doubt"]}


@pytest.fixture
def month(home):
    """Fifteen stops, s01 to s15, each twice its number of days old."""
    folders = [home.repository(name) for name in PROJECTS]
    for number in range(1, 16):
        folder, when = folders[number % 4], -2 * number * DAY
        calls = {
            4: [tool_call("Write", when, file_path=str(folder / "cart.py")), tool_result(when)],
            5: [tool_call("TodoWrite", when, todos=[{"content": "Test", "status": "pending"}]), tool_result(when)],
            8: [tool_call("Write", when, file_path=str(folder / "since-committed.py")), tool_result(when)],
            11: [tool_call("Bash", when, command="git push origin main")],
        }
        records = [prompt(f"Job {number}", when), *calls.get(number, ()), limit(when, when + 60)]
        home.claude(*({**record, "cwd": str(folder)} for record in records), id=f"s{number:02}", modified=when)
    home.write("shop/cart.py", "half done")
    carried = home.write("infra/main.tf", "half done")
    api.carry("s06", env=home.env)
    carried.unlink()
    return home


def mattering(sessions):
    return {s["id"]: s["matters"] for s in sessions if s["matters"]}


def ids(sessions):
    return sorted(s["id"] for s in sessions)


def test_list_shows_what_the_worker_found_and_runs_no_git(month, monkeypatch):
    assert month.listing(since="all")["unchecked_count"] == 15
    wakeup.wake(Config(month.env))
    month.settle()
    shown = month.run("list", "--since", "all", "--project", "shop")
    assert (shown.stdout.count("! uncommitted work"), shown.stdout.count("Job")) == (1, 3)
    age = "'7d'" if WINDOWS else "7d"  # bare, PowerShell reads it as a number
    assert f"handoff dismiss --older-than {age} --project shop\n" in shown.stderr
    with monkeypatch.context() as patch:
        patch.setattr(git, "run", None)
        listing = month.listing(since="all")
    assert (mattering(listing["sessions"]), listing["unchecked_count"]) == (MATTERING, 0)
    assert "uncommitted" not in json.dumps(month.committed("claude-code"))
    (month.path / "shop/cart.py").unlink()
    api.refresh(env=month.env)
    assert "s04" not in mattering(month.sessions())


def test_one_command_clears_what_does_not_matter_and_one_undoes_it(month):
    before = month.commits()
    done = month.run("dismiss", "--older-than", "3 days")
    assert "Dismissed 10 stops" in done.stdout and "an outside write in doubt" in done.stdout
    assert (ids(month.sessions(since="all")), month.commits()) == (["s01", *MATTERING], before + 1)
    forced = api.dismiss_many(older_than="3d", force=True, env=month.env)
    assert (mattering(forced["stops"]), ids(month.sessions(since="all"))) == (MATTERING, ["s01"])
    assert ids(month.json("dismiss", "--undo")["stops"]) == list(MATTERING)
    assert len(api.dismiss_many(undo=True, env=month.env)["stops"]) == 10
    assert api.dismiss_many(undo=True, env=month.env)["stops"] == []
    api.refresh(env=month.env)
    assert (len(sessions := month.sessions(since="all")), mattering(sessions)) == (15, MATTERING)
    api.dismiss_many(["s06"], force=True, env=month.env)
    month.set_time(31 * DAY)
    api.refresh(env=month.env)
    assert month.git("for-each-ref", "refs/handoff/carry") == ""


def test_refs_projects_and_ages_narrow_each_other(month, monkeypatch):
    def dismissed(*refs, **options):
        result = api.dismiss_many(refs, env=month.env, **options)
        return ids(result["stops"]), ids(result["passed_over"]), result["warnings"]

    assert refusal(dismissed, "s01", "nowhere") == "REF_NOT_FOUND"
    assert refusal(dismissed, force=True) == refusal(dismissed, older_than="soon") == "BAD_USAGE"
    assert dismissed("s01", "job 2", "s04", "s01") == (["s01", "s02"], ["s04"], [])
    assert dismissed(project="SHOP", older_than="20d") == (["s12"], [], [])
    assert dismissed("s03", "s09", project="blog") == (["s09"], [], ["s03 does not fit the options."])
    assert "blog, infra, shop, 网站" in dismissed(project="shpo")[2][0]
    monkeypatch.chdir(month.path / "网站")
    assert dismissed(project=".") == (["s03", "s07", "s15"], ["s11"], [])
    assert dismissed(project="网站", undo=True)[0] == ["s03", "s07", "s15"]
    assert api.dismiss("s04", env=month.env)["dismissed"]


def test_a_file_that_no_stop_edited_counts_for_the_one_that_followed_it(month):
    month.write("blog/by-a-script.txt", "", modified=-19 * DAY)
    os.utime(month.write("网站/today.txt", ""), (seconds(0), seconds(0)))
    (month.path / "infra/.git/HEAD").write_text("damaged")
    result = api.dismiss_many(older_than="1d", env=month.env)
    assert mattering(result["passed_over"]) == MATTERING | {"s09": ["uncommitted"], "s03": ["uncommitted"]}
    assert {"s02", "s10", "s14"} < set(ids(result["passed_over"])) and "git could not say" in result["warnings"][0]


def test_a_doubt_that_its_task_has_settled_no_longer_matters(month):
    task = api.take("s11", actor="human", env=month.env)["task"]
    assert mattering(month.sessions(since="all"))["s11"] == ["in_doubt"]
    api.task_effect(task, "call-1", "done", actor="human", env=month.env)
    api.refresh(env=month.env)
    assert "s11" not in mattering(month.sessions(since="all"))


def test_other_machines_are_mentioned_and_left_alone_unless_asked_for(home):
    home.publish(snapshot(session(clues={"repository": "git@example.com:me/Store.git"}, matters=["carried"])))
    for options in (), ("--project", "store"):
        assert home.run("list", *options).stdout.startswith("1 stop on other machines not shown")
    assert "1 stop on other machines not shown" in home.run("list", "--markdown").stderr
    assert [home.listing(all_agents=False, project=name)["elsewhere_count"] for name in ("store", "shop")] == [1, 0]
    assert "--all-agents" in api.dismiss_many(project="store", env=home.env)["warnings"][0]
    assert ids(api.dismiss_many(project="store", all_agents=True, env=home.env)["stops"]) == ["s1"]


TITLES = {"s1": "Add coupon validation", "s2": "Add coupon", "s3": "修复API登录页面", "s4": "Release 12 (s1)"}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("VALIDATION coupon", "s1"),
        ("“coupon valid…”", "s1"),
        ("add  coupon", "s2"),
        ("登录", "s3"),
        ("ａｐｉ", "s3"),
        ("s1", "s1"),
        ("coupon", "REF_AMBIGUOUS"),
        ("lid", "REF_NOT_FOUND"),
        ("1", "REF_NOT_FOUND"),
        (".*", "REF_NOT_FOUND"),
    ],
)
def test_words_from_a_title_name_the_one_session_that_they_fit(home, words, found):
    home.publish(snapshot(*(session(id, title=title) for id, title in TITLES.items())))
    if found in TITLES:
        assert api.show(words, env=home.env)["session"]["id"] == api.dismiss(words, env=home.env)["id"] == found
    else:
        assert refusal(api.show, words, env=home.env) == refusal(api.dismiss, words, env=home.env) == found


def test_a_title_follows_its_task_and_never_stands_in_for_a_task_s_id(home):
    home.claude(prompt("Release the coupons"), limit(cwd=str(home.path)))
    api.dismiss(home.report("Print coupons"), env=home.env)
    assert api.resume("coupons", env=home.env)["command"][0] == "claude"
    task = api.take("coupons", actor="human", env=home.env)["task"]
    assert refusal(api.task_verify, "release", env=home.env) == "TASK_NOT_FOUND"
    assert api.task_verify("release coupons", env=home.env)["task"] == task
    assert api.hand_back("release", actor="human", env=home.env)["task"] == task
    assert api.dismiss("coupons", undo=True, env=home.env)["agent"] == "doubao"


def test_a_person_finishes_a_task_by_one_word_and_an_agent_is_told_its_id(home):
    home.claude(prompt("Release the coupons"), limit(cwd=str(home.path)))
    api.take("coupons", actor="codex", env=home.env)
    with pytest.raises(api.HandoffError) as refused:
        api.task_done("release", actor="codex", env=home.env)
    assert f"“Release the coupons” ({SESSION[:8]})" in refused.value.hint
    assert api.task_done("release", actor="human", env=home.env)["status"] == "done"


def test_forget_takes_words_only_where_no_id_and_no_other_title_has_them(home):
    home.publish(snapshot(session("coupon", title="An earlier one")))
    titles = {"s1": "Add coupon validation", "s2": "Print the validation"}
    home.publish(snapshot(*(session(id, title=title) for id, title in titles.items())))
    api.dismiss("s2", env=home.env)
    assert api.forget("coupon", dry_run=True, env=home.env)["sessions"] == ["codex/desktop/coupon"]
    assert refusal(api.forget, "validation", env=home.env) == "REF_AMBIGUOUS"
    plan = api.forget("add validation", dry_run=True, env=home.env)
    assert plan["sessions"] == ["codex/desktop/s1"] and "“Add coupon validation”" in plan["warnings"][0]


def test_words_that_fit_several_list_their_titles_and_short_ids(home):
    home.publish(snapshot(*(session(id, title=title) for id, title in TITLES.items())))
    with pytest.raises(api.HandoffError) as refused:
        api.show("coupon", env=home.env)
    assert "“Add coupon validation” (s1)" in refused.value.hint and "“Add coupon” (s2)" in refused.value.hint
