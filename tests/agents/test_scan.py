"""What holds for every scanner: roots, the cache, and files that cannot be read."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import OTHER, SESSION, failed, limit, prompt, reply, turn
from systems import posix_only

from handoff.agents.jsonl import LOOK_BACK, Transcript
from handoff.agents.scan import Scan, Scope
from handoff.agents.table import Table
from handoff.home.places import Places


@given(st.lists(st.integers(0, 3) | st.integers(8000, 8400) | st.just(50_000), max_size=8), st.booleans())
def test_both_directions_give_the_lines_of_the_file(home, lengths, final_newline):
    lines = [bytes([97 + number]) * length for number, length in enumerate(lengths)]
    with Transcript(str(home.write("lines", b"\n".join(lines) + b"\n" * final_newline))) as transcript:
        assert (
            list(transcript.backward())[::-1] == list(filter(None, transcript.forward())) == list(filter(None, lines))
        )


def test_the_middle_of_a_transcript_is_never_read(home, monkeypatch):
    path = home.claude(prompt())
    os.truncate(path, 700_000_000)
    with path.open("ab") as file:
        file.write(b"\n" + home.write("tail", [reply(), limit()]).read_bytes())
    lengths, read = [], Transcript.read
    monkeypatch.setattr(
        Transcript, "read", lambda self, start, length: lengths.append(length) or read(self, start, length)
    )
    assert [s["title"] for s in home.sessions()] == ["Add coupons"]
    assert 0 < sum(lengths) < LOOK_BACK + 3_000_000
    lengths.clear()
    assert len(home.sessions()) == 1
    assert lengths == []


@pytest.mark.parametrize(
    "content", [b"\x89PNG\r\n\x1a\n", b'{"kind": "turn"}\n', b'{"type": "new-format"}\n', b"prose"]
)
def test_an_unknown_format_is_a_problem_and_hides_nothing(home, content):
    home.claude(prompt(), limit())
    bad = [home.claude(content, id=OTHER), home.write(".codex/sessions/rollout-2026-12-25T10-20-00-a.jsonl", content)]
    listing = home.listing()
    assert [s["id"] for s in listing["sessions"]] == [SESSION]
    assert [(p["path"], p["code"]) for p in listing["problems"]] == [(str(path), "UNKNOWN_FORMAT") for path in bad]
    assert home.verdict("codex") == ("HOLD", "scan_failed")
    assert "could not be read" in home.git("show", "main:agents/codex/laptop/snapshot.md")


@posix_only("a folder holds no pipes there")
def test_a_pipe_a_dead_link_and_a_file_for_a_folder_are_problems(home):
    folder = home.claude(prompt(), limit()).parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "link.jsonl").symlink_to("nowhere")
    home.write(".codex/sessions", "")
    listing = home.listing()
    assert sorted(p["code"] for p in listing["problems"]) == ["UNKNOWN_FORMAT", "UNREADABLE", "UNREADABLE"]
    assert listing["blocked_count"] == 1


@pytest.mark.parametrize("content", [b"", b'{"type":"queue-oper', b"\0\0\0"])
def test_a_session_that_has_only_begun_is_no_problem(home, content):
    home.claude(content)
    assert home.sessions() == []


def test_a_stop_stays_published_while_its_file_cannot_be_read(home):
    home.claude(prompt(), limit())
    home.sessions()
    home.claude(b"garbage\n")
    assert home.listing()["blocked_count"] == home.committed("claude-code")["blocked_count"] == 1


def test_a_bad_file_from_before_the_last_success_does_not_hold(home):
    home.claude(b"garbage\n", id=OTHER, modified=-500)
    home.claude(prompt(), reply())
    assert home.verdict("claude-code") == ("GO", "clear")


def test_a_folder_named_by_the_environment_is_scanned_and_remembered(home):
    home.claude(prompt(), limit(), root="a")
    home.codex(*turn(), failed(), root="b", id=OTHER)
    assert home.sessions() == []
    plain = dict(home.env)
    home.env |= {"CLAUDE_CONFIG_DIR": str(home.path / "a"), "CODEX_HOME": str(home.path / "b")}
    assert len(home.sessions()) == 2
    home.env = plain
    assert len(home.sessions()) == 2


def test_two_roots_are_two_accounts(home):
    home.configure("account: me\nagents:\n  claude-code:\n    roots:\n      - {path: ~/work, account: office}\n")
    home.claude(prompt(), limit())
    home.claude(prompt(), reply(-5), root="work", id=OTHER)
    assert home.verdict("claude-code") == ("HOLD", "usage_limit")
    assert home.check("claude-code")["notes"] == ["Your account office is GO."]
    assert home.verdict("claude-code", account="office") == ("GO", "clear")
    home.env["CLAUDE_CONFIG_DIR"] = str(home.path / "work")
    assert home.check("claude-code")["account"] == "office"


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\0" * 50])
def test_damaged_caches_cost_nothing(home, content):
    home.claude(prompt(), limit())
    before = home.sessions()
    for cache in (path for path in (home.handoff / "cache").rglob("*") if path.is_file()):
        cache.write_bytes(content)
    assert home.sessions() == before


def test_a_cache_with_a_changed_byte_is_not_believed(home):
    home.claude(prompt("Add coupons"), limit())
    before = home.sessions()
    cache = home.handoff / "cache" / "files"
    assert b"coupons" in cache.read_bytes()
    cache.write_bytes(cache.read_bytes().replace(b"coupons", b"coupans"))
    assert home.sessions() == before


def test_a_second_scan_with_one_cache_sees_a_database_change_that_is_only_in_its_log(home):
    database, log, places = home.write("a.db", "rows"), home.write("a.db-wal", "one"), Places(home.env)
    table = Table(places)

    def scanned():
        scan = Scan(places, "workbuddy", None, str(home.path), table, 0, Scope())
        return scan.read_database(str(database), lambda *_: {"log": log.read_text("utf-8")}).facts

    assert scanned() == {"log": "one"}
    log.write_text("three")
    assert scanned() == {"log": "three"}
