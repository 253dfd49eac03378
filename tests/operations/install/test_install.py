import hashlib
import json
import re
import stat
import sys

import pytest
from firing import FILES, PYTHON, context, fire, recorded, settings
from hypothesis import given
from hypothesis import strategies as st
from support import SESSION, limit, prompt
from systems import posix_only

from handoff import api
from handoff.operations.install.json_text import JsonText

THEIRS = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo theirs", "custom": 1}]}
SETTINGS = {"model": "opus", "名字": 1.50, "hooks": {"SessionStart": [THEIRS]}}


@pytest.mark.parametrize(
    "original",
    [
        None,
        "",
        "{}",
        "{ }\n",
        '{"hooks": {}}',
        '{"hooks":{"Stop":[ ],"SessionStart":[{"hooks":[]}]},"a":1e3}',
        json.dumps(SETTINGS),
        "\ufeff" + json.dumps(SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        '// mine\n{\n  "url": "http://a/*b*/", // why\n  "hooks": { /* none */ } // yet\n}\n',
        '{"hooks": {"Stop": [ // later\n]}}',
        '{"statusLine": {"type": "command", "command": "echo \\u00e9 \'it\'", "padding": 0}}',
    ],
)
def test_twice_changes_nothing_and_uninstall_restores_the_bytes(home, original):
    path = home.path / FILES["claude-code"] if original is None else home.write(FILES["claude-code"], original)

    def content():
        return path.read_bytes().decode() if path.exists() else None

    planned = api.install_hooks(["claude-code"], status_line=True, dry_run=True, env=home.env)
    assert content() == original
    assert api.install_hooks(["claude-code"], status_line=True, env=home.env)["files"] == planned["files"] != []
    installed = content()
    assert len(JsonText(installed).get(["hooks"])) == 8
    assert api.install_hooks(env=home.env)["files"] == []
    assert content() == installed
    api.uninstall_hooks(env=home.env)
    assert content() == original


JSON = st.recursive(
    st.none() | st.integers(0, 9) | st.text('a"/*,}', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(JSON, min_size=1, max_size=4), st.sampled_from(["", "\n  ", " // c\n", " /* c */ "]), st.data())
def test_removing_an_item_keeps_the_others_and_every_comment(items, gap, data):
    text = JsonText(f"[{gap}" + f"{gap},{gap}".join(map(json.dumps, items)) + f"{gap}]")
    comments = text.text.count(" c")
    del items[index := data.draw(st.integers(0, len(items) - 1))]
    text.remove([index])
    assert (text.get([]), text.text.count(" c")) == (items, comments)


def test_changes_made_in_between_survive_and_positions_stay(home):
    path = home.write(FILES["codex"], json.dumps({"hooks": {"SessionStart": [THEIRS]}}))
    notes = api.install_hooks(env=home.env)["notes"]
    assert "approve" in notes[0]
    assert [entry.name for entry in path.parent.iterdir()] == ["hooks.json"], "the approval is the user's to write"
    edited = settings(home, "codex")
    edited["hooks"]["SessionStart"].append(THEIRS)
    path.write_text(json.dumps(edited | {"new": True}).replace(PYTHON, "/old/python"))
    api.install_hooks(env=home.env)
    assert settings(home, "codex") == edited | {"new": True}
    api.uninstall_hooks(env=home.env)
    assert settings(home, "codex") == {"hooks": {"SessionStart": [THEIRS, THEIRS]}, "new": True}


@posix_only("files have no such modes there")
def test_a_link_and_a_mode_are_kept(home):
    target = home.write("dotfiles/claude.json", "{}")
    target.chmod(0o640)
    (home.path / ".claude").mkdir()
    (link := home.path / FILES["claude-code"]).symlink_to(target)
    api.install_hooks(env=home.env)
    assert (link.is_symlink(), stat.S_IMODE(target.stat().st_mode), "SessionStart" in target.read_text("utf-8")) == (
        True,
        0o640,
        True,
    )


@pytest.mark.parametrize(
    "content", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}', '{"a":1,"a":2}', b"\xff{}"]
)
def test_a_file_that_cannot_be_parsed_is_refused_and_nothing_changes(home, content):
    path = home.write(FILES["claude-code"], content)
    before = path.read_bytes()
    assert home.json("hooks", "install", "codex", "claude-code", status=3)["error"]["code"] == "SETTINGS_INVALID"
    assert (path.read_bytes(), (home.path / ".codex").exists()) == (before, False)


@pytest.mark.parametrize(
    ("program", "transcript", "safe"),
    [
        ("2.0.76 (Claude Code)", "2.1.358", False),
        ("2.1.78", "2.0.76", True),
        ("?", None, False),
        (None, "2.1.77", False),
    ],
)
def test_stop_failure_is_written_only_for_a_version_that_knows_it(home, program, transcript, safe):
    api.install_hooks(["claude-code"], env=home.env)
    if program:
        home.program("claude", f"#!/bin/sh\necho '{program}'\n")
    if transcript:
        home.claude(prompt(version=transcript))
    api.install_hooks(env=home.env)
    hooks = settings(home, "claude-code")["hooks"]
    assert ("StopFailure" in hooks, " claude-code stop" in hooks["Stop"][0]["hooks"][0]["command"]) == (safe, not safe)


def test_paths_with_spaces_and_a_moved_home_work(home, monkeypatch):
    python = home.program("it's a $folder/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    monkeypatch.setattr(sys, "executable", str(python))
    home.handoff = home.path / "my index"
    api.install_hooks(["codex"], env=home.env | {"HANDOFF_HOME": str(home.handoff)})
    home.claude(prompt(), limit())
    assert SESSION in context(home, "codex", "SessionStart")
    home.settle()
    assert home.committed("claude-code")["blocked_count"] == 1


def test_the_status_line_is_opt_in_and_an_existing_one_works_even_without_us(home):
    theirs = {"type": "command", "command": "grep -o 'Opus 5.6'; exit 7"}
    path = home.write(FILES["claude-code"], json.dumps({"statusLine": theirs}))
    api.install_hooks(env=home.env)
    assert settings(home, "claude-code")["statusLine"] == theirs
    api.install_hooks(status_line=True, env=home.env)
    payload = recorded("claude-code/statusLine.at-limit.json")[0]
    assert fire(home, "claude-code", "statusLine", payload, status=7).stdout == "Opus 5.6\n"
    assert home.verdict("claude-code", max_used=99) == ("HOLD", "near_limit")
    path.write_text(path.read_text("utf-8").replace(PYTHON, "/moved/python"))
    assert fire(home, "claude-code", "statusLine", payload, status=7).stdout == "Opus 5.6\n"


def test_doctor_names_each_fault_and_its_fix(home):
    def faults(status):
        return {c["subject"]: c["fix"] for c in home.json("doctor", status=status)["checks"] if c["status"] == "fault"}

    home.claude(prompt(), limit())
    assert faults(1) == {"claude-code": "handoff hooks install claude-code"}
    home.run("hooks", "install")
    fire(home, "claude-code", "SessionStart")
    home.settle()
    assert faults(0) == {}
    assert "last ran" in home.run("hooks", "status").stdout
    home.run("hooks", "install", "codex")
    home.claude(b"garbage\n", id="odd")
    blob = home.git("rev-parse", "main:AGENTS.md").strip()
    (home.handoff / "index.git/objects" / blob[:2] / blob[2:]).unlink()
    found = faults(1)
    assert [
        words in found[name] for name, words in {"codex": "approve", "claude-code": "Upgrade", "index": "sync"}.items()
    ] == [True] * 3


def test_hooks_without_the_entry_before_calls_are_outdated_and_installing_changes_no_other(home):
    home.run("hooks", "install", "codex")
    earlier = settings(home, "codex")
    del earlier["hooks"]["PreToolUse"]
    home.write(FILES["codex"], json.dumps(earlier))
    assert "handoff hooks install" in home.run("hooks", "status", "codex").stdout
    faults = [check for check in home.json("doctor", status=1)["checks"] if check["status"] == "fault"]
    assert [fault["fix"] for fault in faults] == ["handoff hooks install codex"]
    home.run("hooks", "install", "codex")
    now = settings(home, "codex")
    assert now["hooks"].pop("PreToolUse") and now == earlier


def test_installing_names_the_places_and_only_a_dry_run_shows_the_commands(home):
    assert " hook codex start" in home.run("hooks", "install", "claude-code", "codex", "--dry-run").stdout
    said = home.run("hooks", "install", "claude-code", "codex").stdout.replace("\\", "/")
    assert said.splitlines()[:2] == [
        "Installed for Claude Code: ~/.claude/settings.json, ~/.claude/skills/handoff-mod",
        "Installed for Codex: ~/.codex/hooks.json",
    ]
    assert ("`/handoff`" in said, "approve" in said, " hook codex start" in said) == (True, True, False)


def test_approval_is_asked_for_only_while_codex_lacks_it(home):
    assert "Hooks need review" in api.install_hooks(["codex"], env=home.env)["notes"][-1]
    approvals = []
    for event, [group] in settings(home, "codex")["hooks"].items():
        label = re.sub("(?<=.)([A-Z])", r"_\1", event).lower()
        definition = {"event_name": label, "hooks": [{"async": False, **group["hooks"][0]}]}
        digest = hashlib.sha256(json.dumps(definition, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        key = json.dumps(f"{home.path / FILES['codex']}:{label}:0:0")
        approvals.append(f'[hooks.state.{key}]\ntrusted_hash = "sha256:{digest}"\n')
    home.write(".codex/config.toml", "".join(approvals))
    api.uninstall_hooks(["codex"], env=home.env)
    again = api.install_hooks(["codex"], env=home.env)
    assert again["files"] and again["notes"] == []
