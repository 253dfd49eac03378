"""Generates a home full of Claude Code and Codex sessions, shaped like the real ones in `tests/cases`."""

import json
import os
import random
import shutil
import time
import uuid
from pathlib import Path

CASES = Path(__file__).parent.parent / "tests" / "cases"
DAY = 86400
PROJECTS = 40
ENDINGS = {"finished": 94, "blocked": 2, "interrupted": 3, "throttled": 1}
SOURCE = "def total(cart):\n    return sum(item.price * item.count for item in cart)  # see README.md\n"


def stamp(at):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(at))


def line(record):
    return json.dumps(record, separators=(",", ":")) + "\n"


def new_id(rng):
    return str(uuid.UUID(int=rng.getrandbits(128)))


def claude(rng, session, cwd, at, size, ending):
    def entry(kind, content, **message):
        return {
            "parentUuid": new_id(rng),
            "isSidechain": False,
            "type": kind,
            "message": {"role": kind, "content": content, **message},
            "uuid": new_id(rng),
            "requestId": f"req_{rng.getrandbits(64):x}",
            "timestamp": stamp(at),
            "cwd": cwd,
            "sessionId": session,
            "version": "2.1.358",
            "gitBranch": "main",
        }

    def reply(block, stop):
        usage = {"input_tokens": 120, "output_tokens": 20}
        message = {"id": f"msg_{rng.getrandbits(64):x}", "model": "claude-opus-4-5", "usage": usage}
        return entry("assistant", [block], stop_reason=stop, **message)

    yield {"type": "api-request-route", "provider": "firstParty"}
    yield entry("user", "Add coupon support to the checkout endpoint. Write a plan first.")
    yield {"type": "api-request-shape", "shape": "s" * min(32_000, size // 4)}
    while size > 0:
        name = rng.choice(["PLAN.md", *["cart.py"] * 9])
        call, output = new_id(rng), SOURCE * rng.randrange(5, 100)
        yield reply(
            {"type": "tool_use", "id": call, "name": "Read", "input": {"file_path": f"{cwd}/{name}"}}, "tool_use"
        )
        yield entry("user", [{"type": "tool_result", "tool_use_id": call, "content": output}])
        size -= int(1.2 * len(output)) + 1200
    if ending == "finished":
        yield reply({"type": "text", "text": "Coupons are implemented. " * 20}, "end_turn")
    elif ending != "interrupted":
        error = entry("assistant", [{"type": "text", "text": "API Error: 429"}], model="<synthetic>")
        quota = {"status": "rejected", "resetsAt": int(at) + 7200} if ending == "blocked" else None
        yield {**error, "isApiErrorMessage": True, "error": "rate_limit", "quotaLimits": quota}
    yield {"type": "last-prompt", "lastPrompt": "Add coupon support to the checkout endpoint."}
    yield {"type": "ai-title", "aiTitle": f"Coupon support, part {rng.randrange(1000)}"}
    yield {"type": "cost-state", "totalCostUSD": 0.007, "modelUsage": {"claude-opus-4-5": {"inputTokens": 960}}}


def codex(rng, session, cwd, at, size, ending):
    def entry(kind, **payload):
        return {"timestamp": stamp(at), "type": kind, "payload": payload}

    def usage(used):
        tokens = {"input_tokens": 900, "cached_input_tokens": 0, "output_tokens": 40, "total_tokens": 940}
        limits = {"limit_id": "codex", "primary": {"used_percent": used, "window_minutes": 300, "resets_at": at + 7200}}
        return entry("event_msg", type="token_count", info={"last_token_usage": tokens}, rate_limits=limits)

    yield entry("session_meta", id=session, cwd=cwd, base_instructions={"text": "i" * min(20_000, size // 4)})
    yield entry("event_msg", type="task_started")
    yield entry("turn_context", cwd=cwd, model="gpt-5-codex")
    yield entry("event_msg", type="user_message", message="Add coupon validation to the checkout endpoint")
    while size > 0:
        call, output = new_id(rng), SOURCE * rng.randrange(5, 100)
        yield entry("response_item", type="function_call", name="exec_command", arguments='{"cmd":"ls"}', call_id=call)
        yield entry("response_item", type="function_call_output", call_id=call, output=output)
        yield usage(42)
        size -= int(1.2 * len(output)) + 700
    if ending == "finished":
        yield entry("response_item", type="message", role="assistant", content=[{"text": "Done. " * 80}])
        yield usage(43)
        yield entry("event_msg", type="task_complete", last_agent_message="Done. " * 80)
    elif ending != "interrupted":
        yield usage(100 if ending == "blocked" else 43)
        code = "usage_limit_exceeded" if ending == "blocked" else "rate_limit_exceeded"
        yield entry("event_msg", type="task_complete", error={"message": "Stopped.", "codex_error_info": code})


def generate(home: Path, count: int, mean_size: int) -> list[Path]:
    """Seeded. Sizes are log-normal, times cover 60 days, and three sessions in ten are Codex's.

    The other agents are present with the sessions of their test cases.
    """
    rng, now, paths = random.Random(1), time.time(), []
    for number in range(PROJECTS):
        (home / "work" / f"project-{number}").mkdir(parents=True)
        (home / "work" / f"project-{number}" / "PLAN.md").write_text("# Plan\n")
    for agent in "codebuddy", "workbuddy", "gemini", "opencode":
        for case in sorted(CASES.glob(f"{agent}/*/home")):
            shutil.copytree(case, home, dirs_exist_ok=True)
    for _ in range(count):
        session, project, at = new_id(rng), f"project-{rng.randrange(PROJECTS)}", int(now - rng.uniform(1800, 60 * DAY))
        if rng.random() < 0.7:
            client, path = claude, home / ".claude" / "projects" / project / f"{session}.jsonl"
        else:
            name = f"rollout-{stamp(at)[:19].replace(':', '-')}-{session}.jsonl"
            client, path = codex, home / ".codex" / "sessions" / stamp(at)[:10].replace("-", "/") / name
        size = int(mean_size * rng.lognormvariate(-0.5, 1))
        ending = rng.choices(list(ENDINGS), list(ENDINGS.values()))[0]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(map(line, client(rng, session, str(home / "work" / project), at, size, ending))))
        os.utime(path, (at, at))
        paths.append(path)
    return paths


def one_blocked(home: Path, size: int) -> None:
    rng = random.Random(1)
    path = home / ".claude" / "projects" / "large" / f"{(session := new_id(rng))}.jsonl"
    path.parent.mkdir(parents=True)
    with path.open("w") as file:
        file.writelines(map(line, claude(rng, session, str(home), int(time.time()) - 60, size, "blocked")))
