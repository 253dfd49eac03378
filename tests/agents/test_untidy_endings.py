"""A stop need not be the last whole line, and not every ending is a stop or an answer."""

import json

import pytest
from conversations import add_to_opencode
from support import (
    OTHER,
    answer,
    api_error,
    at,
    event,
    failed,
    limit,
    prompt,
    reply,
    rollout,
    tool_call,
    tool_result,
    turn,
    usage,
)

from handoff import api
from handoff.agents.jsonl import records_in

HELD = ("HOLD", "usage_limit")


def transcript_of(home, expected):
    [path] = [p for p in home.path.rglob(f"*{expected['session_id'][:8]}*.jsonl") if "subagents" not in p.parts]
    return path


def test_a_record_survives_a_cut_at_any_byte_of_the_one_before():
    cut, whole = reply(toolUseResult={"type": "user", "items": [{"text": '折扣 {"a": {'}, {}]}), limit()
    for separators in (",", ":"), (", ", ": "):
        first, second = (json.dumps(r, ensure_ascii=False, separators=separators).encode() for r in (cut, whole))
        for end in range(len(first)):
            assert records_in(first[:end]) == []
            assert records_in(first[:end] + second) == [whole]
            assert records_in(second + first[:end]) == [whole]
        assert records_in(first + second) == [cut, whole]


@pytest.mark.parametrize(
    "case", ["claude-code/limit-5h", "codex/usage-limit", "codebuddy/limit-window", "gemini/tui-limit"]
)
@pytest.mark.parametrize("damage", ["after a cut record", "without its newline"])
def test_a_limit_is_found_on_a_line_that_it_shares(home, case, damage):
    expected = home.load_case(case)
    path = transcript_of(home, expected)
    lines = path.read_bytes().splitlines(keepends=True)
    number = max(n for n, line in enumerate(lines) if b'"error"' in line)
    lines[number] = lines[number][:90] + lines[number] if damage == "after a cut record" else lines[number].rstrip()
    path.write_bytes(b"".join(lines))
    for report in (home.path / "tmp").glob("gemini-*"):
        report.unlink()
    assert [(s["id"], s["reason"]) for s in home.sessions()] == [(expected["session_id"], "usage_limit")]


def append(path, *records):
    path.write_text(path.read_text("utf-8") + "".join(json.dumps(record) + "\n" for record in records), "utf-8")


def stops(home):
    return [(s["reason"], s["stopped_at"]) for s in home.sessions()]


def system(subtype, minutes, **fields):
    return {"type": "system", "subtype": subtype, "timestamp": at(minutes), "uuid": f"s{minutes}", **fields}


def retry(minutes, said="Insufficient balance. Please recharge.", **fields):
    return system("api_error", minutes, **{"error": {"status": 429, "message": f"429 {said}"}, **fields})


def compaction(said):
    return system(
        "local_command", -40, content=f"<local-command-stderr>Error during compaction: {said}</local-command-stderr>"
    )


ESC = prompt("[Request interrupted by user]", -35)
OLD_BODY = {"status": 429, "error": {"type": "error", "error": {"message": "余额不足，请充值"}}}
SESSION_LIMIT = "You've hit your session limit · resets 3pm (UTC)"
OLD_COMPACTION = f"<local-command-stderr>Error: Error during compaction: Error: {SESSION_LIMIT}</local-command-stderr>"


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([retry(-40), retry(-39), ESC], [("billing", at(-40))]),
        ([retry(-40), retry(-39)], [("billing", at(-40))]),
        ([retry(-40, error=OLD_BODY), ESC], [("billing", at(-40))]),
        ([retry(-40), ESC, reply(-33, "<synthetic>"), prompt("Go on", -32)], [("billing", at(-40))]),
        ([retry(-40), api_error("API Error: 429 Insufficient balance", -38)], [("billing", at(-38))]),
        ([retry(-40, "Rate limit of 50 requests per minute", retryInMs=2000), ESC], [("interrupted", at(-35))]),
        ([retry(-40), reply(-38)], []),
        ([reply(), compaction(SESSION_LIMIT)], [("usage_limit", at(-40))]),
        ([reply(), prompt(OLD_COMPACTION, -40)], [("usage_limit", at(-40))]),
        ([reply(), compaction("Conversation too long")], []),
        ([reply(), system("local_command", -40, content=f"<local-command-stdout>{SESSION_LIMIT}")], []),
    ],
)  # fmt: skip
def test_claude_code_meets_limits_in_retries_and_compactions(home, records, expected):
    home.claude(prompt(), *records)
    assert stops(home) == expected
    blocked = [reason for reason, _ in expected if reason != "interrupted"]
    assert [b["reason"] for b in api.history(env=home.env)["blockages"]] == blocked
    assert not blocked or home.verdict("claude-code") == ("HOLD", blocked[0])


@pytest.mark.parametrize(
    ("tool", "rejected", "later", "listed"),
    [
        ("ExitPlanMode", True, [ESC], False),
        ("ExitPlanMode", True, [], False),
        ("ExitPlanMode", True, [prompt("Use a table instead", -40), ESC], True),
        ("ExitPlanMode", False, [ESC], True),
        ("Bash", True, [ESC], True),
    ],
)
def test_leaving_plan_mode_is_no_interruption(home, tool, rejected, later, listed):
    result = tool_result()
    result["message"]["content"][0]["is_error"] = rejected
    home.claude(prompt(), tool_call(tool), result, *later)
    home.claude(ESC, id=OTHER)  # how the session that follows a plan begins
    assert len(home.sessions()) == listed


@pytest.mark.parametrize(("tool", "listed"), [("plan_exit", False), ("bash", True)])
def test_leaving_plan_mode_in_opencode_and_gemini(home, tool, listed):
    call = {"type": "tool", "tool": tool, "state": {"status": "error", "error": "The user dismissed this question"}}
    add_to_opencode(
        home, home.load_case("opencode/normal")["session_id"], ({"role": "assistant", "finish": "tool-calls"}, call)
    )
    calls = [{"name": {"plan_exit": "exit_plan_mode"}.get(tool, tool), "status": "cancelled"}]
    append(
        transcript_of(home, home.load_case("gemini/normal")),
        {"id": "a", "timestamp": at(-9), "type": "gemini", "content": "", "toolCalls": calls},
        {"id": "b", "timestamp": at(-8), "type": "info", "content": "Request cancelled."},
    )
    home.set_time(600)
    assert sorted(s["agent"] for s in home.sessions()) == ["gemini", "opencode"] * listed


def test_a_session_imported_into_codex_is_no_answer_until_it_goes_on(home):
    home.codex(*turn(), usage(100), failed())
    imported = [
        event("task_started", -20, turn_id="external-import-turn-1"),
        event("user_message", -20, message="Explain the cart"),
        event("agent_message", -20, message="One for each visitor."),
        event("task_complete", -20, turn_id="external-import-turn-1", last_agent_message="One for each visitor."),
    ]
    home.codex(*imported, id=OTHER)
    assert (home.verdict("codex"), len(home.sessions())) == (HELD, 1)
    home.codex(*imported, *turn("Go on", -15), event("turn_aborted", -14), id=OTHER)
    assert home.verdict("codex") == HELD
    home.codex(*imported, *turn("Go on", -15), *answer(-10), id=OTHER)
    assert home.verdict("codex") == ("GO", "clear")


def test_a_review_that_failed_is_no_answer(home):
    words = "Review was interrupted. Please re-run /review and wait for it to complete."
    home.codex(*turn(), usage(100), failed())
    written = rollout("response_item", -20, type="message", role="assistant", content=[{"text": words}])
    ending = event("agent_message", -20, message=words), event("task_complete", -20, last_agent_message=words)
    home.codex(event("task_started", -21), written, *ending, id=OTHER)
    assert home.verdict("codex") == HELD


def test_geminis_filler_and_a_cancelled_request_end_no_limit(home):
    path = transcript_of(home, home.load_case("gemini/tui-limit"))
    filler = [{"text": "[The previous response was interrupted before it completed.]"}]
    append(
        path,
        {"id": "a", "timestamp": at(-9), "type": "gemini", "content": filler},
        {"id": "b", "timestamp": at(-9), "type": "user", "content": [{"text": "Go on"}]},
        {"id": "c", "timestamp": at(-8), "type": "info", "content": "Request cancelled."},
    )
    assert (home.verdict("gemini"), home.sessions()[0]["reason"]) == (HELD, "usage_limit")


def test_gemini_meets_a_limit_while_it_compresses(home):
    said = "Failed to compress chat history: You have exhausted your daily quota on this model."
    append(
        transcript_of(home, home.load_case("gemini/normal")),
        {"id": "a", "timestamp": at(-9), "type": "error", "content": said},
    )
    assert (home.verdict("gemini"), stops(home)) == (HELD, [("usage_limit", at(-9))])


def test_a_shell_command_in_opencode_is_no_answer(home):
    asked = {"type": "text", "text": "The following tool was executed by the user", "synthetic": True}
    ran = {"type": "tool", "tool": "bash", "state": {"status": "completed", "input": {"command": "git status"}}}
    session = home.load_case("opencode/usage-limit")["session_id"]
    add_to_opencode(home, session, ({"role": "user"}, asked), ({"role": "assistant", "providerID": "mock"}, ran))
    assert (home.verdict("opencode"), home.sessions()[0]["reason"]) == (HELD, "usage_limit")
