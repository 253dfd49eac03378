"""A sync tool's copy of a transcript is no session of its own."""

import pytest
from support import CASES, SESSION, limit, prompt, reply

ADDITIONS = (".sync-conflict-20261225-114500-ABCDEFG", " (dev's conflicted copy 2026-12-25)", " 2", "-DESKTOP")


@pytest.mark.parametrize("addition", ADDITIONS)
def test_the_file_that_went_further_gives_the_state(home, addition):
    stopped = [prompt(), limit(-30)]
    went_on = [*stopped, prompt(minutes=-20), reply(-19)]
    home.claude(*stopped, id=SESSION + addition)
    home.claude(*went_on)
    assert (home.sessions(), home.verdict("claude-code")) == ([], ("GO", "clear"))
    home.claude(*went_on, prompt(minutes=-11), limit(-10), id=SESSION + addition)
    assert [session["id"] for session in home.sessions()] == [SESSION]


@pytest.mark.parametrize("agent", ["claude-code", "codebuddy", "codex", "gemini", "pi", "qwen"])
def test_a_stop_with_copies_is_listed_once_and_with_its_own_file(home, agent):
    blocked = (path for path in sorted(CASES.glob(f"{agent}/*/expected.json")) if b'"blocked"' in path.read_bytes())
    home.load_case(f"{agent}/{next(blocked).parent.name}")
    [before] = home.sessions()
    original = home.path / before["clues"]["transcript"].removeprefix("~/")
    for addition in ADDITIONS:
        original.with_stem(original.stem + addition).write_bytes(original.read_bytes())
    [after] = home.sessions()
    assert (after["id"], after["clues"]["transcript"]) == (before["id"], before["clues"]["transcript"])


def test_an_id_that_only_looks_like_a_copy_is_a_session(home):
    home.claude(prompt(), reply(-40))
    home.claude(prompt(sessionId=f"{SESSION}-2"), limit(), id=f"{SESSION}-2")
    assert [session["id"] for session in home.sessions()] == [f"{SESSION}-2"]
