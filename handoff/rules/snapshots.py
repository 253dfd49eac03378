"""Pure rules for building a snapshot and for deciding whether it is worth a commit."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any

from handoff.base.times import DAY, HOUR, epoch, stamp
from handoff.formats.vocabulary import BLOCKING_REASONS, FORMAT_VERSION
from handoff.rules.clocks import met_by
from handoff.rules.providers import answers_of, covers, split_by

if TYPE_CHECKING:
    from handoff.formats.forgotten import Forgotten
    from handoff.formats.model import Account, Limit, Session, Snapshot, Usage

SCAN, REPORT = "scan", "report"  # values of `recorded_by`
HEARTBEAT, QUICK_HEARTBEAT = 6 * HOUR, HOUR
RECENT = 14 * DAY
KEEP_UNFINISHED = 30 * DAY
MAX_SCANNED = 1000

_NEXT_ACTIONS = {
    "usage_limit": "Resume it once the limit has reset, or take the work over now, starting from the clues.",
    "billing": "Add credit or raise the cap and resume it, or take the work over with another agent.",
    "rate_limit": "Resume it: the throttle was a short one.",
    "overloaded": "Resume it: the service was overloaded.",
    "auth": "Sign in again, then resume it.",
    "interrupted": "Check whether its last action took effect before you repeat it.",
    "open_tasks": "Go on with the tasks that it left open.",
}
_ANY_NEXT_ACTION = "Read the clues to see where it stopped."


def new_session(id: str, title: str, cwd: str, reason: str, at: float, resets_at: float | None, now: float) -> Session:
    return {
        "id": id,
        "title": title,
        "cwd": cwd,
        "state": "blocked" if reason in BLOCKING_REASONS else "unfinished",
        "reason": reason,
        "stopped_at": stamp(at),
        "resets_at": None if resets_at is None else stamp(resets_at),
        "reset_passed": None if resets_at is None else int(resets_at) <= now,
        "next_action": _NEXT_ACTIONS.get(reason, _ANY_NEXT_ACTION),
    }


def is_reported_step(session: Session) -> bool:
    """Returns whether its `next_action` is what someone reported, and not handoff's advice on the stop."""
    advice = (*_NEXT_ACTIONS.values(), _ANY_NEXT_ACTION)
    return session.get("recorded_by") != SCAN and session.get("next_action") not in advice


def new_snapshot(agent: str, host: str, now: float) -> Snapshot:
    return {
        "schema_version": FORMAT_VERSION,
        "agent": agent,
        "host": host,
        "generated_at": stamp(now),
        "blocked_count": 0,
        "sessions": [],
    }


def in_order(sessions: Iterable[Session]) -> list[Any]:
    """Blocked before unfinished, the newest first, and last those that a fork has continued."""
    newest_first = sorted(sessions, key=lambda session: (session["stopped_at"], session["id"]), reverse=True)
    return sorted(newest_first, key=lambda session: (bool(session.get("continued_in")), session["state"] != "blocked"))


def with_sessions(snapshot: Snapshot, sessions: Iterable[Session]) -> Snapshot:
    ordered = in_order(sessions)
    return {**snapshot, "sessions": ordered, "blocked_count": sum(s["state"] == "blocked" for s in ordered)}


def accounts_of(snapshot: Snapshot, label: str) -> list[Account]:
    """A snapshot that names no accounts stands for one, `label`. Where no limits are given, its sessions show them."""
    accounts = snapshot.get("accounts") or [{"account": label}]
    if all("limits" in account for account in accounts):
        return accounts
    met = [limit_of(session) for session in snapshot["sessions"] if session["state"] == "blocked"]
    return [{"limits": met, **account} for account in accounts]


def without(snapshot: Snapshot, excludes: Callable[[str], bool], label: str) -> Snapshot:
    """The sessions of excluded folders go, but the limits that they met still hold."""
    kept = [session for session in snapshot["sessions"] if not excludes(session["cwd"])]
    if len(kept) == len(snapshot["sessions"]):
        return snapshot
    return with_sessions({**snapshot, "accounts": accounts_of(snapshot, label)}, kept)


def without_forgotten(snapshot: Snapshot, forgotten: Forgotten, label: str) -> Snapshot:
    """Forgotten sessions go, but the limits that they met still hold."""
    kept = forgotten.without_sessions(snapshot["sessions"], snapshot)
    if len(kept) == len(snapshot["sessions"]):
        return snapshot
    return with_sessions({**snapshot, "accounts": accounts_of(snapshot, label)}, kept)


def masked_for_own_host(snapshot: Snapshot, forgotten: Forgotten) -> Snapshot:
    """Forgotten texts are masked, but not in the paths that this machine needs to go on with the work."""

    def masked(session: Session) -> Session:
        clean: Session = {**forgotten.value(session), "cwd": session["cwd"]}
        if "clues" in session:
            clues: Any = {key: path for key, path in session["clues"].items() if key in ("transcript", "specs")}
            clean["clues"] = clean["clues"] | clues
        return clean

    return {**snapshot, "sessions": list(map(masked, snapshot["sessions"]))}


def as_failed(snapshot: Snapshot, label: str, now: float) -> Snapshot:
    """The same stops and limits, with the word that a later scan failed."""
    accounts: list[Account] = [{**account, "scan_failed": True} for account in accounts_of(snapshot, label)]
    return {**snapshot, "generated_at": stamp(now), "accounts": accounts, "unread_files": 1}


def limit_of(session: Session) -> Limit:
    reason = session["reason"] if session["reason"] in BLOCKING_REASONS else "usage_limit"
    limit: Limit = {
        "reason": reason,
        "model": None,
        "stopped_at": session["stopped_at"],
        "resets_at": session["resets_at"],
    }
    return {**limit, "window": session["window"]} if session.get("window") else limit


def last_success(account: Account, limit: Limit) -> str:
    """The latest that could end the limit: at its provider, and with its model if it holds for one alone."""
    own, _ = split_by(limit, answers_of(account))
    return max((at for name, at in own.items() if not limit.get("model") or covers(limit["model"], name)), default="")


def strongest(limits: Iterable[Limit]) -> list[Limit]:
    """Of each kind of limit, the one that lasts longest."""
    kinds: dict[tuple[object, ...], Limit] = {}
    for limit in sorted(limits, key=lambda limit: (limit.get("resets_at") or "", limit["stopped_at"])):
        # A reported limit can be corrected later, so it must not swallow another.
        own = (limit["stopped_at"], limit.get("resets_at")) if limit.get("recorded_by") == REPORT else None
        scope = limit.get("model"), limit.get("provider")
        ends_by = "reset" if limit.get("resets_at") else limit.get("window")
        kinds[limit["reason"], scope, ends_by, limit.get("recorded_by"), own] = limit
    return sorted(kinds.values(), key=lambda limit: (limit["stopped_at"], limit["reason"], limit.get("model") or ""))[
        -100:
    ]


def with_reports_of(snapshot: Snapshot, other: Snapshot) -> Snapshot:
    """Adds the stops and limits that were reported by hand in another version of one snapshot."""
    known = {session["id"] for session in snapshot["sessions"]}
    extra = [s for s in other["sessions"] if s.get("recorded_by") == REPORT and s["id"] not in known]
    if not extra:
        return snapshot
    accounts = {account["account"]: account.copy() for account in accounts_of(snapshot, snapshot["host"])}
    for theirs in other.get("accounts", ()):
        if limits := [limit for limit in theirs.get("limits", ()) if limit.get("recorded_by") == REPORT]:
            account = accounts.setdefault(theirs["account"], {"account": theirs["account"]})
            account["limits"] = strongest([*account.get("limits", ()), *limits])
    return with_sessions({**snapshot, "accounts": list(accounts.values())}, [*snapshot["sessions"], *extra])


def is_recent(session: Session, now: float) -> bool:
    """Whether it is in the default listing. Only such a session is published with what it was working on."""
    if epoch(session["stopped_at"]) >= int(now) - RECENT:
        return True
    return (resets_at := session["resets_at"]) is not None and epoch(resets_at) > now


def _bare(session: Session) -> Session:
    bare = session.copy()
    bare.pop("work", None)
    bare["clues"] = session.get("clues", {}).copy()
    bare["clues"].pop("head", None)
    return bare


def without_ids(snapshot: Snapshot, ids: Collection[str]) -> Snapshot:
    return with_sessions(snapshot, (s for s in snapshot["sessions"] if s["id"] not in ids)) if ids else snapshot


def for_index(snapshot: Snapshot, now: float) -> Snapshot:
    """What is committed of a scan. The rest stays visible on its own machine, with `--since`."""
    recent = [s if is_recent(s, now) else _bare(s) for s in snapshot["sessions"] if s.get("recorded_by") == SCAN]
    by_hand = [s for s in snapshot["sessions"] if s.get("recorded_by") != SCAN]
    accounts: list[Account] = [{**a, "usage": list(map(_coarse, a.get("usage", ())))} for a in snapshot["accounts"]]
    return with_sessions({**snapshot, "accounts": accounts}, [*recent[:MAX_SCANNED], *by_hand])


def _coarse(usage: Usage) -> Usage:
    return {**usage, "used_percent": usage["used_percent"] // 5 * 5}


def worth_committing(new: Snapshot, old: Snapshot | None, others: Iterable[Snapshot]) -> bool:
    """Whether a reader would act differently, or the heartbeat is due. `others` is the rest of the index."""
    if old is None or _is_heartbeat_due(new, old) or _essence(new) != _essence(old):
        return True
    # The time of the last success moves with every reply. It matters once it passes a limit met on another host.
    published = {account["account"]: account for account in old.get("accounts", ())}
    current = {account["account"]: account for account in new.get("accounts", ())}
    return any(
        last_success(published[account["account"]], limit)
        <= met_by(other, limit)
        < last_success(current[account["account"]], limit)
        for other in others
        if other["agent"] == new["agent"] and other["host"] != new["host"]
        for account in other.get("accounts", ())
        if account["account"] in current
        for limit in account.get("limits", ())
    )


def _is_heartbeat_due(new: Snapshot, old: Snapshot) -> bool:
    """Sooner where readers weigh its times: a failed scan, a success beside a limit, or a clock that ran ahead."""
    age, accounts = epoch(new["generated_at"]) - epoch(old["generated_at"]), new.get("accounts", ())
    is_weighed = age < 0 or any(
        account.get("scan_failed") or (account.get("limits") and account not in old.get("accounts", ()))
        for account in accounts
    )
    return abs(age) >= (QUICK_HEARTBEAT if is_weighed else HEARTBEAT)


def _essence(snapshot: Snapshot) -> object:
    return {
        **snapshot,
        "generated_at": None,
        "scanner": None,
        "sessions": [{**session, "reset_passed": None} for session in snapshot["sessions"]],
        "accounts": [
            {
                **account,
                "last_success_at": bool(account.get("last_success_at")),
                "model_successes": None,
                "provider_successes": None,
                "usage": _levels(account),
            }
            for account in snapshot.get("accounts", ())
        ],
    }


def _levels(account: Account) -> object:
    """Servers move a window's reset by seconds from one reply to the next."""
    return {
        u.get("window_minutes"): (u["used_percent"], (u.get("resets_at") or "")[:13]) for u in account.get("usage", ())
    }
