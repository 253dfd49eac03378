"""Entries that no scanner makes: a foreign snapshot, a stop reported by hand, a retired host."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import project
from handoff.agents.roots import unknown_account
from handoff.base.text import headline, publishable
from handoff.base.times import stamp
from handoff.base.typed_times import parse_reset
from handoff.errors import HandoffError
from handoff.formats.load import load
from handoff.formats.vocabulary import BLOCKING_REASONS, UNFINISHED_REASONS
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.contents import IndexState, read_index
from handoff.index.layout import Change, marks_path, snapshot_path
from handoff.index.store import Store
from handoff.operations import agent_names
from handoff.operations.scan.describing import checkout_now
from handoff.operations.scan.observation import look
from handoff.operations.scan.refresh import record, snapshot_change
from handoff.rules import snapshots
from handoff.rules.fleet import in_force, retired
from handoff.rules.gate import question_about
from handoff.rules.snapshots import REPORT

if TYPE_CHECKING:
    from handoff.formats.model import Account, Mark, Snapshot
    from handoff.formats.results import Published, Reported, Retired


def publish(config: Config, data: bytes, name: str) -> Published:
    try:
        given: Snapshot = load("snapshot", data, name)
    except HandoffError as error:
        raise HandoffError("INVALID", f"{name}: {error.message}", error.hint) from None
    key = agent, host = given["agent"], given["host"]
    snapshot = snapshots.without(given, config.excludes, config.account(agent) if host == config.host else host)
    seen = look(config)

    result: Published = {"commit": None, "path": snapshot_path(*key), "snapshot": snapshot, "warnings": []}

    def edit(store: Store, index: IndexState) -> Change | None:
        if old := index.snapshots.get(key):
            result["snapshot"] = snapshots.with_reports_of(snapshot, old)
            result["warnings"] = []
            if snapshot["generated_at"] < old["generated_at"] and "scanner" not in old:
                result["warnings"].append(f"It replaced a newer snapshot, of {old['generated_at']}.")
        if old == result["snapshot"]:
            return None
        return snapshot_change(store, seen._replace(index=index), [result["snapshot"]], "Publish")

    result["commit"] = record(seen, edit).commit
    return result


def report(
    config: Config,
    agent: str,
    title: str,
    *,
    reason: str,
    resets_at: str | None,
    cwd: str,
    specs: Sequence[str],
    transcript: str | None,
    next_action: str | None,
) -> Reported:
    agent, label = _agent_and_label(config, agent)
    if reason not in (reasons := (*BLOCKING_REASONS, *UNFINISHED_REASONS)):
        raise HandoffError("BAD_USAGE", f"--reason: {reason!r} is not known.", f"Use one of: {', '.join(reasons)}.")
    if not (title := headline(title)):
        raise HandoffError("BAD_USAGE", "--title is empty.", "Say in a few words what the session was doing.")
    cwd = _full_path(config, cwd)
    config.require_included(cwd)
    id = _id_of_report(config, agent, title, cwd)
    reset = parse_reset(resets_at, config.now) if resets_at else None
    session = snapshots.new_session(id, title, cwd, reason, config.now, reset, config.now)
    session["next_action"] = headline(next_action or "", 500) or session["next_action"]
    session["clues"] = {
        "transcript": _full_path(config, transcript) if transcript else None,
        "specs": [_full_path(config, spec) for spec in specs] or project.plans_in(cwd),
        "repository": project.repository(cwd),
    }
    if checkout := checkout_now(config, cwd):
        session["clues"]["checkout"] = checkout
    if branch := project.branch(cwd):
        session["clues"] |= {"branch": publishable(branch, 200), "head": project.head(cwd, None)}
    session["access"] = {"observe": True, "take_over": True, "resume": False}
    session["recorded_by"] = REPORT

    def add(snapshot: Snapshot, account: Account) -> Snapshot:
        session["account"] = account["account"]
        limits = account.get("limits", [])
        for replaced in (s for s in snapshot["sessions"] if s["id"] == id):
            limits = [limit for limit in limits if limit != {**snapshots.limit_of(replaced), "recorded_by": REPORT}]
        if session["state"] == "blocked":
            limits = [*limits, {**snapshots.limit_of(session), "recorded_by": REPORT}]
        account["limits"] = snapshots.strongest(limits)
        return snapshots.with_sessions(snapshot, [*(s for s in snapshot["sessions"] if s["id"] != id), session])

    _edit_own(config, agent, label, "Report", add)
    return {"id": id, "agent": agent, "host": config.host}


def _id_of_report(config: Config, agent: str, title: str, cwd: str) -> str:
    """Returns the same id for the same work, so that an agent can safely retry.

    It is salted, or it would confirm guesses at a title that was forgotten. Those of earlier releases were not.
    """
    snapshot = read_index(config).snapshots.get((agent, config.host))
    reported = (stop for stop in (snapshot["sessions"] if snapshot else ()) if stop.get("recorded_by") == REPORT)
    if known := next((stop["id"] for stop in reported if (stop["title"], stop["cwd"]) == (title, cwd)), None):
        return known
    salt = os.urandom(16).hex()
    with suppress(OSError), state_db.changing(config, records.SALTS) as salts:
        salt = salts.setdefault("report", salt)
    return hashlib.sha256(json.dumps([salt, agent, config.host, title, cwd]).encode()).hexdigest()[:12]


def report_clear(config: Config, agent: str) -> Reported:
    agent, label = _agent_and_label(config, agent)

    def clear(snapshot: Snapshot, account: Account) -> Snapshot:
        account["last_success_at"] = account["cleared_at"] = stamp(config.now)
        account["limits"] = []
        return snapshot

    _edit_own(config, agent, label, "Clear", clear)
    return {"id": None, "agent": agent, "host": config.host}


def _agent_and_label(config: Config, typed: str) -> tuple[str, str | None]:
    named = question_about(typed)
    return agent_names.look_up(config, named.agent).name, named.account


def _edit_own(
    config: Config, agent: str, named: str | None, verb: str, change: Callable[[Snapshot, Account], Snapshot]
) -> None:
    seen = look(config)
    labels = seen.local.labels(agent)
    if (label := named or labels[0]) not in labels:
        raise unknown_account(agent, label, labels)

    def edit(store: Store, index: IndexState) -> Change:
        path = snapshot_path(agent, config.host)
        for found in index.problems:
            if found["path"] == path:
                raise HandoffError(found["code"], f"{path}: {found['message']}", "Replace it with `handoff publish`.")
        before = index.snapshots.get((agent, config.host)) or snapshots.new_snapshot(agent, config.host, config.now)
        accounts = {account["account"]: account.copy() for account in snapshots.accounts_of(before, label)}
        snapshot = change(before, accounts.setdefault(label, {"account": label}))
        snapshot = {**snapshot, "generated_at": stamp(config.now), "accounts": [*accounts.values()]}
        return snapshot_change(store, seen._replace(index=index), [snapshot], verb)

    record(seen, edit)


def _full_path(config: Config, path: str) -> str:
    return path if re.match(r"[A-Za-z]:[/\\]|\w+://", path) else os.path.abspath(config.expand(path))


def retire(config: Config, host: str, undo: bool) -> Retired:
    def edit(store: Store, index: IndexState) -> Change | None:
        if not (known := index.of_host(host)) or (host == config.host and not undo):
            hosts = ", ".join(sorted({name for _, name in index.snapshots} - {config.host})) or "none"
            raise HandoffError(
                "REF_NOT_FOUND", f"No other machine is named {headline(host)!r}.", f"There are: {hosts}."
            )
        marks = in_force(index.marks)
        if (host in retired(marks, known)) != undo:
            return None
        mark = new_mark(config, "undo" if undo else "retire")
        if undo:
            mark["undoes"] = [m["mark"] for m in marks if m["type"] == "retire" and m["host"] == host]
        else:
            mark |= {"host": host, "through": max(snapshot["generated_at"] for snapshot in known)}
        return mark_change(store, index, mark, f"{'Bring back' if undo else 'Retire'} {host}")

    record(look(config), edit)
    return {"host": host, "retired": not undo}


def new_mark(config: Config, type: str) -> Mark:
    return {"type": type, "mark": os.urandom(8).hex(), "at": stamp(config.now)}


def mark_change(store: Store, index: IndexState, mark: Mark, message: str) -> Change:
    path = marks_path(store.config.host)
    return Change(message, {path: store.appended(index.head or "", path, [mark])})
