"""Kimi Code, on files that the real client wrote."""

import json
import os
import tomllib

import pytest
from conversations import events_of_case, only, outcomes, paths, texts
from support import refusal

from handoff import api
from handoff.agents import agent_named
from handoff.agents.kimi.acp import unbind
from handoff.agents.kimi.events import read_events
from handoff.formats.conversation import Goal, Picture, Request, Skill, Summary, Todos
from handoff.home.config import Config
from handoff.operations.scan.observation import look

ASKED = "Add coupon validation to the cart"
SETTINGS = ".kimi-code/config.toml"
THEIRS = '[[hooks]]\nevent = "Stop"\ncommand = "say done"  # mine\n'


def fire(home, event, session, status=0):
    hooks = tomllib.loads((home.path / SETTINGS).read_text("utf-8"))["hooks"]
    [command] = [hook["command"] for hook in hooks if hook["event"] == event]
    payload = {"hook_event_name": event, "session_id": session, "cwd": "/home/dev/work/shop-api"}
    done = home.run_line(command, "cmd", input=json.dumps(payload), status=status)
    return done.stdout + done.stderr


def test_a_compaction_hides_nothing_before_it(home):
    events = events_of_case(home, "kimi/compacted")
    assert texts(Request, events) == [ASKED, "Now add the tests, and keep the API as it is"]
    assert "the tests are still to do" in texts(Summary, events)[0]
    assert paths(events) == ["/home/dev/work/shop-api/coupon.py"]


def test_commands_end_in_the_background_too(home):
    events = events_of_case(home, "kimi/failed-commands")
    ran = {"sleep 20": "interrupted", "exit 3": "failed", "sleep 2; exit 1": "failed", "sleep 4": "ok"}
    assert dict(outcomes(events)) == ran
    assert only(Todos, events) == [Todos(("Add tests", "Update docs"), ("Write the module",))]


def test_all_that_a_person_typed_or_chose_is_a_request(home):
    events = events_of_case(home, "kimi/terminal")
    typed = [ASKED, "Push it", "Ask me", "Percent", "Think", "And be quick", "/kimi-code-docs hooks"]
    assert (texts(Request, events), outcomes(events)) == (typed, [("git push", "refused")])


@pytest.mark.parametrize(
    ("case", "expected"),
    [("usage-limit", ("edit", None)), ("terminal", (None, None)), ("asleep-until-reset", ("edit", "waiting"))],
)
def test_its_permission_and_standby(home, case, expected):
    session, kimi = home.load_case(f"kimi/{case}")["session_id"], agent_named("kimi")
    [scan] = look(Config(home.env)).local.scans["kimi"]
    file = scan.files[session]
    assert (kimi.permission_of(session, file), kimi.standby(scan, session, file)) == expected


def test_a_prompt_can_bring_skills_and_pictures_and_a_goal_can_be_cleared(home):
    origin = {"kind": "user", "skillActivations": [{"skillName": "lint", "skillPath": "/s/lint/SKILL.md"}]}
    urls = "data:image/png;base64,AAAA", "blobref:image/jpeg;0a1b"
    content = [{"text": "Its body"}, {"text": "Like this"}, *({"imageUrl": {"url": url}} for url in urls)]
    prompt = {"type": "context.append_message", "message": {"origin": origin, "content": content}}
    wire = home.write("wire.jsonl", [prompt, {"type": "goal.create", "objective": "Ship"}, {"type": "goal.clear"}])
    assert list(read_events(str(wire))) == [
        Request("Like this"),
        Picture("image/png", "AAAA"),
        Picture("image/jpeg", source=urls[1]),
        Skill("lint", "/s/lint/SKILL.md", "Its body"),
        Goal("Ship"),
        Goal(""),
    ]


def test_a_turn_is_finished_at_its_last_step_where_the_client_records_no_end(home):
    home.load_case("kimi/normal-turn")
    [wire] = home.path.glob(".kimi-code/sessions/*/*/agents/main/wire.jsonl")
    written = wire.stat().st_mtime
    lines = wire.read_text("utf-8").splitlines(keepends=True)
    wire.write_text("".join(line for line in lines if json.loads(line)["type"] != "turn.ended"), "utf-8")
    os.utime(wire, (written, written))
    assert home.json("list", "--unfinished", "--since", "all")["sessions"] == []


def test_an_older_session_names_its_folder_as_work_dir(home):
    home.load_case("kimi/usage-limit")
    [state] = home.path.glob(".kimi-code/sessions/*/*/state.json")
    state.write_text(json.dumps({"workDir": "/home/dev/work/older"}), "utf-8")
    assert [session["cwd"] for session in home.sessions()] == ["/home/dev/work/older"]


def test_a_sleeping_turn_is_published_and_its_calls_are_fenced(home):
    session = home.load_case("kimi/asleep-until-reset")["session_id"]
    api.install_hooks(env=home.env)
    fire(home, "SessionHeartbeat", session)
    home.settle()
    assert home.committed("kimi")["blocked_count"] == 1
    api.take(session, actor="human", env=home.env)
    assert all("handed over to a person" in fire(home, "PreToolUse", session, status=2) for _ in range(2))


def test_the_first_prompt_alone_gets_the_briefing(home):
    session = home.load_case("kimi/usage-limit")["session_id"]
    api.install_hooks(env=home.env)
    told = [fire(home, event, "new") for event in ("SessionStart", "UserPromptSubmit", "UserPromptSubmit")]
    assert [session in text for text in told] == [False, True, False]


@pytest.mark.parametrize(
    "original",
    [None, "", "a = 1", "# mine\n\n\n", THEIRS, f"\ufeffa = 1\n\n{THEIRS}[b]\nc = 2\n".replace("\n", "\r\n")],
)
def test_twice_changes_nothing_and_uninstall_restores_the_bytes(home, original):
    path = home.path / SETTINGS if original is None else home.write(SETTINGS, original)
    api.install_hooks(["kimi"], env=home.env)
    assert "SessionStart" in path.read_text(encoding="utf-8")
    assert api.install_hooks(["kimi"], env=home.env)["files"] == []
    api.uninstall_hooks(env=home.env)
    assert (path.read_bytes().decode() if path.exists() else None) == original


def test_settings_added_after_our_hooks_survive(home):
    path = home.write(SETTINGS, "a = 1\n")
    api.install_hooks(env=home.env)
    path.write_text(f"{path.read_text('utf-8')}\n{THEIRS}", "utf-8")
    api.uninstall_hooks(env=home.env)
    assert path.read_text("utf-8") == f"a = 1\n\n{THEIRS}"


@pytest.mark.parametrize("content", [b"a = ", b"hooks = []", b"[hooks]", b"\xff"])
def test_settings_that_cannot_be_added_to_are_refused_and_kept(home, content):
    path = home.write(SETTINGS, content)
    assert refusal(api.install_hooks, ["kimi"], env=home.env) == "SETTINGS_INVALID"
    assert path.read_bytes() == content


def test_a_session_gets_back_the_binding_that_it_had_before_our_connection(home):
    local = '{"type":"runtime.set_binding","runtimeId":"local","time":1}\n'
    before = local + local.replace("local", "acp:s") + '{"type":"half'
    wire = home.write(".kimi-code/sessions/wd_shop/s/agents/main/wire.jsonl", before)
    for _ in range(2):
        unbind(str(home.path / ".kimi-code"), "s")
    assert wire.read_text("utf-8").startswith(before + "\n")
    assert json.loads(wire.read_text("utf-8").removeprefix(before))["runtimeId"] == "local"


def test_the_word_is_found_in_a_prompt_that_comes_as_parts(home):
    payload = json.dumps({"session_id": "new", "prompt": [{"type": "text", "text": "handoff"}]})
    assert home.run("hook", "kimi", "prompt", input=payload, status=2).stderr
