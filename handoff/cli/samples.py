"""Writes sample sessions in the clients' own formats, for `handoff demo`."""

import json
from pathlib import Path

from handoff.base.times import HOUR, MINUTE, stamp

CLAUDE_SESSION = "7c1e4b52-90d3-4f6a-8b27-5a3e1d9c0f44"
CODEX_THREAD = "01a2ad02-5be1-7c30-9f12-3d7a64c0e8b9"


def write_samples(home: Path, now: float) -> None:
    """Writes a Claude Code session that is blocked for two more hours, and one of Codex whose limit has reset."""
    shop, reports = home / "work" / "shop-api", home / "work" / "报表"
    for folder in shop, reports:
        folder.mkdir(parents=True)
    (shop / "PLAN.md").write_text("# Coupons\n\n- [x] model\n- [ ] endpoint\n- [ ] tests\n", encoding="utf-8")
    _write(home / ".claude" / "projects" / "shop-api" / f"{CLAUDE_SESSION}.jsonl", _claude(shop, now - 25 * MINUTE))
    rollout = f"rollout-{stamp(now - 5 * HOUR)[:-1].replace(':', '-')}-{CODEX_THREAD}.jsonl"
    _write(home / ".codex" / "sessions" / rollout, _codex(reports, now - 4 * HOUR))


def _write(path: Path, records: list[dict[str, object]]) -> None:
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def _claude(folder: Path, at: float) -> list[dict[str, object]]:
    def entry(kind: str, before: int, content: object, model: str | None = None, **more: object) -> dict[str, object]:
        place = {"cwd": str(folder), "gitBranch": "coupons", "timestamp": stamp(at - before)}
        return {"type": kind, **place, "message": {"role": kind, "model": model, "content": content}, **more}

    edit = {"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": str(folder / "PLAN.md")}}
    quota = {"status": "rejected", "rateLimitType": "five_hour", "resetsAt": int(at + 155 * MINUTE)}
    return [
        entry("user", 600, "Add coupon support to the checkout endpoint"),
        entry("assistant", 500, [edit], "claude-opus"),
        entry("user", 499, [{"type": "tool_result", "tool_use_id": "1"}]),
        entry("assistant", 0, "Limit", "<synthetic>", isApiErrorMessage=True, error="rate_limit", quotaLimits=quota),
    ]


def _codex(folder: Path, at: float) -> list[dict[str, object]]:
    def entry(kind: str, before: int, **payload: object) -> dict[str, object]:
        return {"timestamp": stamp(at - before), "type": kind, "payload": payload}

    window = {"used_percent": 100, "window_minutes": 300, "resets_at": int(at + 3 * HOUR)}
    return [
        entry("session_meta", 900, id=CODEX_THREAD, cwd=str(folder)),
        entry("event_msg", 899, type="task_started"),
        entry("event_msg", 899, type="user_message", message="把月度报表导出为 Excel"),
        entry("event_msg", 1, type="token_count", rate_limits={"primary": window}),
        entry("event_msg", 0, type="task_complete", error={"codex_error_info": "usage_limit_exceeded"}),
    ]
