import copy
import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, FormatChecker
from pydantic_core import ValidationError
from support import ROOT, account, at, quota, session, snapshot

from handoff import api
from handoff.base.times import in_utc
from handoff.formats.explain import flaws_of
from handoff.formats.schema import FORMATS, generate
from handoff.formats.validator import schema_of, validated
from handoff.formats.vocabulary import TIME

CLEAN = snapshot(session(title="优惠券"))
FULL = snapshot(
    session(clues={"specs": ["a"], "branch": None}, access={"resume": True}, reset_passed=None, continued_in="s2"),
    accounts=[account("me", -5, quota())],
)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_committed_schema_is_the_generated_one(kind):
    assert (ROOT / "schema" / f"{kind}.schema.json").read_text("utf-8") == generate(kind), (
        "run python -m handoff.formats.schema"
    )


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


TIMES = st.from_regex(
    r"(1969|1970|2026|2999)-[01][0-3]-[0-3][019][T t][0-2][04]:[05]9(:[56]0(\.5)?)?(Z|z| ?[+-][02][38](:?30)?)?\n?",
    fullmatch=True,
)
VALUES = st.one_of(
    st.sampled_from(
        [None, True, 0, 1, 2, -1, 1.0, 1.5, "", "1", "blocked", "Codex", "a\n", "../a", [], {}, [1], ["a"]]
    ),
    TIMES,
    st.text("aZ0._-:/ \n中", max_size=4),
)


OTHERS = {
    "card": {
        "schema_version": 1, "id": "ship", "goal": "Ship", "status": "running", "owner": "codex:s1", "owner_host": None,
        "epoch": 1, "revision": 2, "origin": {"actor": "human", "host": "desk"}, "former": [],
        "project": {"folder": "/shop", "repository": None, "host": "desk"}, "created_at": at(0), "active_at": at(0),
        "constraints": [], "inputs": [{"path": "a", "digest": ""}], "steps": [{"name": "build", "done_at": at(1)}],
        "checks": [], "effects": [{"name": "send", "status": "unknown", "key": "k"}], "late": [],
        "question": {"text": "Now?", "asked_at": at(2), "answer": None}, "owner_ended": False, "applied": {"desk": 1},
    },
    "log": {"type": "effect", "at": at(0), "actor": "human:dev", "epoch": 1, "seq": 0, "status": "done"},
    "mark": {"type": "undo", "mark": "m2", "at": at(0), "undoes": ["m1"]},
    "event": {"type": "stopped", "session_id": "s1", "at": at(0), "resets_at": None},
    "index": {"format_version": 1},
    "config": {"exclude": ["~/a"], "notify": "say", "agents": {"codex": {"roots": ["~/b", {"path": "~/c"}]}}},
}  # fmt: skip


def fits_the_published_schema(kind, document):
    formats = FormatChecker(())
    formats.checks("date-time", ValueError)(lambda value: not re.fullmatch(TIME, str(value)) or bool(in_utc(value)))
    schema = json.loads((ROOT / "schema" / f"{kind}.schema.json").read_bytes())
    return Draft202012Validator(schema, format_checker=formats).is_valid(document)


def flaws(kind, document):
    try:
        validated(kind, document)
    except ValidationError as refusal:
        return flaws_of(kind, refusal)
    return []


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=150)
@given(st.data())
def test_the_validator_accepts_what_jsonschema_does(kind, data):
    document = copy.deepcopy(FULL if kind == "snapshot" else OTHERS[kind])
    assert validated(kind, document) == document
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = data.draw(st.sampled_from([(document, "unknown"), *places(document)]))
        if data.draw(st.integers(0, 4)) == 0 and key != "unknown":
            del holder[key]
        else:
            holder[key] = copy.deepcopy(data.draw(TIMES | VALUES if str(key).endswith("at") else VALUES))
    found = flaws(kind, document)
    assert fits_the_published_schema(kind, document) == (not found)
    assert all(flaw.field for flaw in found)


@pytest.mark.parametrize(
    ("settings", "flaw"),
    [
        ({"exclud": []}, ("exclud", "There is no such setting.", "Did you mean exclude?")),
        ({"exclude": "~/a"}, ("exclude", '"~/a" is the wrong kind of value.', "Write a list or null.")),
        ({"share": "all"}, ("share", '"all" is not allowed here.', "Write clues or conversation.")),
        (
            {"agents": {"codex": {"roots": ["~/a", {"path": "~/b", "x": 1}]}}},
            ("agents.codex.roots[1].x", "There is no such setting.", "Use only: path, account."),
        ),
    ],
)
def test_a_field_with_several_forms_has_one_flaw_for_the_form_that_was_meant(settings, flaw):
    assert flaws("config", settings) == [flaw]


def test_a_file_with_very_many_flaws_gets_a_short_answer():
    assert len(flaws("config", {"exclude": [1] * 1000})) == 50
    assert [flaw.message for flaw in flaws("config", {"exclude": [1] * 200_000})] == ["It does not fit the format."]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_schema_has_no_keyword_that_the_validator_passes_over(kind):
    schema = schema_of(kind)
    named = [holder[key] for holder, key in places(schema) if key in ("properties", "$defs")]
    used = {key for holder, key in places(schema) if isinstance(key, str) and all(holder is not n for n in named)}
    source = (ROOT / "handoff" / "formats" / "validator.py").read_text("utf-8")
    # `not` only forbids a final newline, which the validator's patterns do by themselves.
    assert {key for key in used if f'"{key}"' not in source} <= {"$schema", "title", "description", "not"}


AS_JSON = json.dumps(CLEAN, indent=2, ensure_ascii=False)
AS_YAML = yaml.safe_dump(CLEAN, allow_unicode=True).replace("'", "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.json", b"\xef\xbb\xbf" + AS_JSON.replace("\n", "\r\n").encode()),
        ("s.json", AS_JSON.encode("utf-16")),
        ("s.txt", "\n\n" + AS_JSON),
        ("s.json", AS_JSON.replace(at(120), "2026-12-25T22:00:00.000+08:00")),
        ("s.yaml", AS_YAML),
        ("s", b"\xef\xbb\xbf" + f"---\n# mine\n{AS_YAML}".replace("\n", "\r\n").encode()),
        ("s.yml", AS_YAML.replace(at(120), "2026-12-25 09:00 -05:00")),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(home, name, content):
    path = home.write(name, content)
    assert api.validate([path])["errors"] == []
    api.publish(path, env=home.env)
    assert home.committed("codex", "desktop") == CLEAN


def test_yaml_keeps_words_as_they_were_typed(home):
    api.publish(AS_YAML.replace("优惠券", "no").replace("s1", "0123").encode(), env=home.env)
    assert [(s["id"], s["title"]) for s in home.sessions()] == [("0123", "no")]


BAD = {
    "no zone": (snapshot(session(resets_at="2026-12-25T14:00:00")), "sessions[0].resets_at", "no time zone"),
    "no zone in YAML": (AS_YAML.replace(at(120), "2026-12-25 14:00:00"), "sessions[0].resets_at", "no time zone"),
    "no such day": (snapshot(generated_at="2026-02-30T00:00:00Z"), "generated_at", "2026-12-25T14:00:00Z"),
    "count": (snapshot(session(), blocked_count=3), "blocked_count", "Write 1"),
    "same id": (snapshot(session(), session()), "sessions[1].id", "once"),
    "state": (snapshot(session(state="stuck")), "sessions[0].state", "blocked or unfinished"),
    "state and reason": (snapshot(session(reason="auth")), "sessions[0].state", "Write unfinished"),
    "missing": (AS_JSON.replace('"cwd"', '"dir"'), "sessions[0].cwd", "missing"),
    "path in agent": (snapshot(agent="../x"), "agent", "lower-case"),
    "path in host": (snapshot(host=".git"), "host", "letters"),
    "option as id": (snapshot(session("--help")), "sessions[0].id", "starting with"),
    "newer": (snapshot(schema_version=2), "", "Upgrade"),
    "twice": ('{"agent": "a", "agent": "b"}', "", "given twice"),
    "twice in YAML": ("agent: a\nagent: b", "", "given twice"),
    "syntax": ('{"agent": "a",}', "", "line 1"),
    "fenced": (f"```json\n{AS_JSON}\n```", "", "code fence"),
    "NaN": ('{"x": NaN}', "", "nan"),
    "legacy encoding": (AS_JSON.encode("gbk"), "", "UTF-8"),
    "empty": ("", "", "mapping"),
    "large": (" " * 9_000_000, "", "8 MiB"),
    "deep": ('{"a":' * 40 + "1" + "}" * 40, "", "32 levels"),
    "very deep": ('{"a":' + "[" * 500_000, "", "32 levels"),
    "very deep YAML": ("- " * 500_000, "", "32 levels"),
    "aliases": ("a: &a [1]\nb: [*a, *a]", "", "alias"),
    "tags": ("a: !!python/object/apply:os.getcwd []", "", "tag"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_names_the_field_and_the_fix_and_commits_nothing(home, name):
    content, field, words = BAD[name]
    path = home.write("bad", json.dumps(content) if isinstance(content, dict) else content)
    [error] = api.validate([path])["errors"]
    assert (error["file"], error["field"]) == (str(path), field)
    assert words in error["message"] + error["fix"]
    with pytest.raises(api.HandoffError) as refusal:
        api.publish(path, env=home.env)
    assert words in refusal.value.message + refusal.value.hint
    assert not (home.handoff / "index.git").exists()


def test_a_snapshot_must_lie_in_its_own_folder(home):
    home.write("clone/agents/codex/other/snapshot.json", AS_JSON)
    assert [error["field"] for error in api.validate([home.path / "clone"])["errors"]] == ["host"]


def test_unknown_fields_are_kept(home):
    given = snapshot(session(ticket={"n": [1, 2.5, None]}), note="two\nlines")
    home.publish(given)
    assert home.committed("codex", "desktop") == given
    assert home.sessions()[0]["ticket"] == {"n": [1, 2.5, None]}
