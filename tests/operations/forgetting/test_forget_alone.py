"""`forget` on a machine that shares nothing."""

import pytest
from support import OTHER, SESSION, at, limit, prompt, refusal, reply, tool_call
from traces import TEXT, assert_sound, on_machine

from handoff import api
from handoff.formats.continuing import Run
from handoff.home import runs
from handoff.home.places import Places


@pytest.fixture
def stop(home):
    """A session that quotes the text, with the task that was made from it, and one that does neither."""
    home.configure("share: conversation")
    shop = str(home.repository("shop"))
    home.claude(prompt(f"Bill {TEXT}"), tool_call(command=f"mail '{TEXT}'"), limit(cwd=shop))
    home.claude(prompt("Add coupons"), limit(-40, resets=-10), id=OTHER)
    home.sync()
    return api.take(SESSION, actor="codex:next", env=home.env)["task"]


def use(home):
    for command in "sync", "list", "history --backfill", "board", "watch --once":
        home.run(*command.split())


def test_a_text_goes_from_everywhere_and_no_scan_brings_it_back(home, stop):
    use(home)
    assert {"objects", "latest.md", "cache/files"} <= set(on_machine(home))
    commits = home.commits()
    done = home.run("forget", "--text", "--yes", input=TEXT.upper() + "\n")
    assert "must still be rotated" in done.stdout and "zebracorn" not in (done.stdout + done.stderr).lower()
    assert (on_machine(home), home.commits()) == ([], commits + 1)
    use(home), home.run("show", stop, "--full")
    assert home.commits() == commits + 1
    home.claude(prompt(f"Bill {TEXT}"), limit(), reply(-20), prompt(f"Call {TEXT}", -9), limit(-5), modified=-5)
    use(home)
    assert on_machine(home) == []
    assert [title[:15] for title in home.titles()] == ["Add coupons", "Bill forgotten-"]
    assert_sound(home)


def test_a_session_goes_with_its_task_and_its_limit_still_holds(home, stop):
    result = api.forget(SESSION, env=home.env)
    assert (result["sessions"], result["tasks"]) == ([f"claude-code/laptop/{SESSION}"], [stop])
    assert "is open" in result["warnings"][0]
    use(home)
    assert on_machine(home) == on_machine(home, SESSION.encode()) == []
    assert (home.titles(), api.task_list(env=home.env)["tasks"]) == (["Add coupons"], [])
    assert [each["title"] for each in api.history(env=home.env)["blockages"]] == ["Add coupons"]
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")
    assert_sound(home)


def test_a_session_that_has_gone_on_is_found_in_the_history(home):
    home.claude(prompt(TEXT), limit())
    home.sync()
    home.claude(prompt(TEXT), limit(), reply(-5), modified=-5)
    home.sync()
    api.forget(SESSION[:8], env=home.env)
    use(home)
    assert on_machine(home) == []


def test_a_stop_that_is_reported_again_is_still_one_entry_and_holds(home):
    id = home.report(f"Bill {TEXT}", resets_at="1h")
    api.forget(text=TEXT, env=home.env)
    assert (home.report(f"Bill {TEXT}", resets_at="2h"), len(home.titles()), on_machine(home)) == (id, 1, [])
    api.forget(id, env=home.env)
    home.report(f"Bill {TEXT}", resets_at="3h")
    assert (home.titles(), home.check("doubao")["until"]) == ([], at(180))


def test_nothing_changes_until_it_is_confirmed(home, stop):
    def files():
        return {path: path.read_bytes() for path in home.path.rglob("*") if path.is_file()}

    before = files()
    assert "reads    Bill forgotten-" in home.run("forget", "--text", "--dry-run", input=TEXT).stdout
    refused = home.run("forget", SESSION, status=3).stderr
    assert "This would rewrite" in refused and "NOT_CONFIRMED" in refused
    assert files() == before


def test_bad_requests_are_refused(home):
    asked = [{}, {"ref": "x", "text": TEXT}, {"text": "a-"}, {"text": "The"}, {"ref": "nothing"}, {"again": True}]
    codes = [refusal(api.forget, env=home.env, **options) for options in asked]
    assert codes == ["BAD_USAGE"] * 4 + ["REF_NOT_FOUND"] * 2


def test_a_task_is_renamed_and_its_effect_is_still_not_repeated(home):
    acting = {"actor": "codex:one", "env": home.env}
    api.task_new("zebracorn-bill", f"Bill {TEXT}", **acting)
    api.task_effect("zebracorn-bill", "mail-zebracorn", "begin", **acting)
    api.forget(text="zebracorn", env=home.env)
    (card,) = api.task_list(env=home.env)["tasks"]
    assert refusal(api.task_effect, card["id"], "mail-zebracorn", "begin", **acting) == "FORGOTTEN"
    assert refusal(api.task_effect, card["id"], card["effects"][0]["name"], "begin", **acting) == "EFFECT_UNKNOWN"
    assert refusal(api.task_new, "zebracorn-2", "Again", **acting) == "FORGOTTEN"
    assert on_machine(home) == []
    api.forget(card["id"], env=home.env)
    assert refusal(api.task_new, card["id"], "Again", **acting) == "FORGOTTEN"
    assert on_machine(home, b"-bill") == []


def test_logs_and_runs_are_cleaned_and_the_users_settings_are_only_named(home, stop):
    places, card = Places(home.env), api.show(stop, env=home.env)["task"]
    fields = dict.fromkeys(Run._fields[: -len(Run._field_defaults)], "")
    run = Run(**fields | {"task": stop, "number": 1, "title": TEXT, "before": card, "state": "ended", "began": 0})
    home.write(runs.path_of(places, runs.save(places, run), "log"), f"Mailed {TEXT}\n")
    home.write(".handoff/hooks.log", f"Could not read {TEXT}\n")
    home.configure("exclude: [~/zebracorn-holdings]")
    assert api.forget(text=TEXT, env=home.env)["warnings"][0] == f"{home.handoff / 'config.yaml'} still holds it."
    assert [name for name in on_machine(home) if name != "cache/settings.json"] == ["config.yaml"]
    assert [each.title[:10] for each in runs.every(places)] == ["forgotten-"]
    api.forget(stop, env=home.env)
    assert runs.every(places) == []


def test_work_goes_on_in_a_folder_whose_name_is_forgotten(home):
    shop = home.repository("zebracorn")
    home.claude(prompt(), limit(cwd=str(shop)))
    api.forget(text="zebracorn", env=home.env)
    assert api.resume(SESSION, env=home.env)["cwd"] == str(shop)
    home.run("take", SESSION, "--as", "codex:next", cwd=shop)
    assert home.run("task", "checkpoint", SESSION, "draft", "--as", "codex:next", cwd=shop).stderr == ""
    home.run("task", "verify", SESSION, cwd=shop)
    assert on_machine(home) == []


def test_a_task_that_has_expired_can_still_be_forgotten(home):
    home.claude(prompt(), reply())
    api.task_new("billing", f"Bill {TEXT}", actor="codex:next", env=home.env)
    api.task_done("billing", actor="codex:next", env=home.env)
    home.set_time(61 * 24 * 60), home.sync()
    assert home.git("ls-tree", "main", "tasks") == "" and "objects" in on_machine(home)
    assert api.forget("billing", env=home.env)["tasks"] == ["billing"]
    assert on_machine(home) == []


def test_a_forgotten_text_is_in_no_brief(home):
    home.claude(prompt(f"Deploy {TEXT} now"), limit())
    home.listing()
    api.forget(text=TEXT, env=home.env)
    shown, taken = api.show(SESSION, full=True, env=home.env), api.take(SESSION, actor="human", env=home.env)
    for text in shown["brief"], shown["digest"], taken["brief"]:
        assert "Deploy forgotten-" in text and TEXT.lower() not in text.lower()


def test_explain_says_that_a_session_was_forgotten(home, stop):
    home.listing()
    api.forget(SESSION, env=home.env)
    explained = api.explain(SESSION, env=home.env)
    assert (explained["rule"], explained["notes"]) == ("it was forgotten with `handoff forget`", [])
