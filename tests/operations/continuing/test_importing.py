"""A new session gets the conversation as history if its client imports it, and as text if not."""

import json
import os
import sys
import time

import pytest
from stand_ins import calls, install, stop_claude
from support import prompt, tool_call

from handoff.agents import importing
from handoff.agents.importing import Import, Importer, ImportFailed
from handoff.operations.continuing.importing import messages_of
from handoff.rules.launching import IMPORTED

RULE = "Person, to claude-code:\n```\nNever round a price"
# An app server that notes the requests, and accepts all but those in REFUSED.
SERVER = """
if sys.argv[1] == "app-server":
    print(*sys.argv[2:], file=open(os.path.expanduser("~/server-options"), "w"))
    for request in map(json.loads, sys.stdin):
        print(json.dumps(request), file=open(os.path.expanduser("~/requests"), "a"))
        result = {"thread": {"id": "new-thread"}, "config": {"projects": {os.getcwd(): {"trust_level": TRUST}}}}
        reply = {"error": {}} if request["method"] in REFUSED else {"result": result}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
    sys.exit()
"""


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder, prompt("Never round a price", -50), tool_call(minutes=-40, command="npm publish"))
    install(home, "claude")
    return folder


def install_codex(home, version="0.177.4", refused=(), trust="trusted"):
    install(home, "codex", version=version, first=f"REFUSED, TRUST = {refused!r}, {trust!r}{SERVER}")


def injected(home):
    log = home.path / "requests"
    requests = map(json.loads, log.read_text("utf-8").splitlines()) if log.exists() else ()
    return [(item["role"], item["content"][0]["text"]) for each in requests for item in each["params"].get("items", ())]


def test_headless_the_history_is_imported_and_the_brief_is_the_first_prompt(home, shop):
    install_codex(home)
    home.run("continue", "--with", "codex", "--headless", cwd=shop)
    [call], [(_, asked), (role, done)] = calls(home), injected(home)
    assert RULE in asked and role == "assistant" and "npm publish`: no result, so it may have happened" in done
    assert call["args"][-3:] == ["resume", "new-thread", "-"] and "--sandbox" in call["args"]
    assert "## Verify before repeating" in call["input"] and RULE not in call["input"]


def test_in_a_terminal_the_brief_is_imported_too_and_is_in_no_argument(home, shop):
    install_codex(home)
    home.run("continue", "--with", "codex", cwd=shop)
    [call], (role, brief) = calls(home), injected(home)[-1]
    assert call["args"][:2] == ["resume", "new-thread"] and "coupons" not in str(call["args"])
    assert role == "user" and "## Verify before repeating" in brief and RULE not in brief
    assert not list(home.handoff.glob("runs/*/*.prompt"))


@pytest.mark.parametrize(
    ("client", "warning"),
    [
        ({"refused": ["thread/inject_items"]}, "did not accept `thread/inject_items`"),
        ({"trust": "untrusted"}, "does not trust this folder yet"),
        ({"version": "a nightly build"}, ""),
    ],
)
def test_without_an_import_the_conversation_is_in_the_file(home, shop, client, warning):
    install_codex(home, **client)
    said = home.run("continue", "--with", "codex", cwd=shop).stderr
    [call] = calls(home)
    assert "resume" not in call["args"] and RULE in call["told"]
    assert warning in said and ("did not import" in said) == bool(warning)


def test_a_dry_run_imports_nothing_and_says_that_it_would(home, shop):
    install_codex(home)
    shown = json.loads(home.run("continue", "--with", "codex", "--dry-run", "--json", cwd=shop).stdout)
    assert RULE in shown["told"] and any("would be imported into Codex" in each for each in shown["warnings"])
    assert not (home.path / "requests").exists() and not calls(home)


def test_a_release_is_known_from_the_one_that_was_run_to_the_next_major_version():
    importer = Importer(print, [(1, 19, 5), (2, 2, 5)])
    versions = (1, 19, 4), (1, 19, 5), (1, 20, 0), (2, 0, 0), (2, 3, 0), (3, 0, 0)
    assert list(map(importer.knows, versions)) == [False, True, True, False, True, False]


def test_a_command_that_hangs_is_ended_at_the_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "TIME_LIMIT", 0.2)
    job, began = Import([], 0, str(tmp_path), str(tmp_path), os.environ, (1,), False), time.monotonic()
    with pytest.raises(ImportFailed):
        job.output_of(sys.executable, "-c", "import time; time.sleep(60)")
    assert time.monotonic() - began < 30


@pytest.mark.parametrize("kinds", [["request"], ["reply"], ["request", "request", "reply", "reply", "request"]])
def test_the_sides_take_turns_and_the_assistant_ends(kinds):
    entries = [{"kind": kind, "agent": "pi", "at": 0, "text": f"Text {n}"} for n, kind in enumerate(kinds)]
    messages = messages_of(entries)
    assert messages[0].text.startswith(IMPORTED)
    assert [message.role for message in messages] == ["user", "assistant"] * (len(messages) // 2)
    for entry in entries:
        [holder] = [message for message in messages if entry["text"] in message.text]
        assert (holder.role == "user") == (entry["kind"] == "request")


@pytest.mark.parametrize("options", [[], ["--headless"]])
def test_the_imported_thread_begins_with_the_model_that_was_named(home, shop, options):
    install_codex(home)
    home.run("continue", "--with", "codex", "--model", "gpt-small", *options, cwd=shop)
    assert '-c model="gpt-small"' in (home.path / "server-options").read_text()
