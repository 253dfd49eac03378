"""Pure: folds a task's logs into its card. Logs can be written offline; the card only by compare-and-swap."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from handoff.base.times import stamp
from handoff.rules.actors import HUMAN

if TYPE_CHECKING:
    from handoff.formats.model import Card, Effect, LogEntry, RunChanges, Step, Stint
    from handoff.rules.actors import Actor

_MAX_LATE, _MAX_STINTS = 100, 30

T = TypeVar("T", bound=Mapping[str, Any])


def new_entry(card: Card, type: str, actor: Actor, now: float) -> LogEntry:
    """`seq` is higher than that of everything its writer has seen, so no clock has to settle the order."""
    seq = max(card["applied"].values(), default=0) + 1
    entry: LogEntry = {"type": type, "at": stamp(now), "actor": str(actor), "epoch": card["epoch"], "seq": seq}
    if claims := card.get("claims"):
        entry["claim"] = claims[-1]["id"]
    return entry


def has_claim(card: Card, id: str) -> bool:
    """Whether that claim counts. One that was made offline and lost to another machine's is not on the card."""
    return any(claim["id"] == id for claim in card.get("claims", ()))


def with_logs(card: Card, logs: Mapping[str, list[LogEntry]]) -> Card:
    """`logs` is by host. The card says how far it already holds each, so doing it twice changes nothing."""
    new = [(e, host) for host, entries in logs.items() for e in entries if e["seq"] > card["applied"].get(host, 0)]
    # Of two settlements that did not see each other, the more cautious one comes last and stands.
    caution = {"not_done": 0, "unknown": 1, "done": 2}
    for entry, host in sorted(
        new, key=lambda pair: (pair[0]["seq"], caution.get(pair[0].get("status", ""), 0), pair[1])
    ):
        if "changes" in entry:
            card = with_changes(card, entry["changes"])
        if entry["type"] == "stint" or (entry["type"] == "effect" and "call" in entry):
            card = taken_in(card, entry)
        elif entry["epoch"] < card["epoch"] or ("claim" in entry and not has_claim(card, entry["claim"])):
            card = _late(card, entry)
        else:
            card = _applied(card, entry, host)
        card["applied"] = {**card["applied"], host: entry["seq"]}
    return card


def taken_in(card: Card, entry: LogEntry) -> Card:
    """For what was read from a conversation. It holds in any epoch, is no sign of life, and unsettles no effect."""
    card = card.copy()
    if entry["type"] == "stint":
        card["stints"] = _with_stint(stints_of(card), entry["stint"])
    elif all(effect["name"] != entry["name"] for effect in card["effects"]):
        card["effects"] = [*card["effects"], {**_effect(card, entry), "call": entry["call"]}]
    return card


def with_changes(card: Card, new: RunChanges) -> Card:
    """A later comparison of the same run replaces an earlier one."""
    changes = sorted(_put(card.get("changes", []), new, "id"), key=lambda each: each["epoch"])
    return {**card, "changes": changes[-_MAX_STINTS:]}


def stints_of(card: Card) -> list[Stint]:
    """The oldest first. Version 0.1.0 took in only the stop that it made the card from."""
    if "stints" in card or not (stop := card.get("session")):
        return card.get("stints", [])
    actor = f"{stop['agent']}:{stop['id']}"
    first: Stint = {"actor": actor, "host": stop["host"], "epoch": 1, "stopped_at": stop["stopped_at"]}
    return [{**first, "cwd": stop["cwd"], "work": stop.get("work", {})}]


def is_same_stop(one: Stint, other: Stint) -> bool:
    return bool(one["stopped_at"]) and (one["actor"], one["stopped_at"]) == (other["actor"], other["stopped_at"])


def _with_stint(stints: list[Stint], new: Stint) -> list[Stint]:
    """It replaces another reading of the same stop, and a stint of its session that could not be read."""
    kept = [old for old in stints if not is_same_stop(old, new) and ("work" in old or old["actor"] != new["actor"])]
    first, *later = sorted([*kept, new], key=lambda stint: stint["epoch"])
    return [first, *later[1 - _MAX_STINTS :]]


def _applied(card: Card, entry: LogEntry, host: str) -> Card:
    card = {**card, "active_at": max(card["active_at"], entry["at"]), "owner_ended": entry["type"] == "ended"}
    # An agent that was only named becomes the first of its sessions to write, or two could work side by side.
    if card["owner"] != HUMAN and entry["actor"].partition(":")[0] == card["owner"]:
        if card["origin"] == {"actor": card["owner"], "host": card["owner_host"]}:
            card["origin"] = {"actor": entry["actor"], "host": host}
        card["owner"], card["owner_host"] = entry["actor"], host
    if entry["type"] == "checkpoint":
        step: Step = {"name": entry["name"]}
        step = next((planned for planned in card["steps"] if planned["name"] == step["name"]), step)
        if step.get("artifacts", []) not in ([], entry.get("artifacts")):
            step = {**step, "remade_in": entry["seq"]}
        step = {**step, "done_at": entry["at"], "epoch": entry["epoch"], "seq": entry["seq"]}
        step |= {
            "inputs": entry.get("inputs", []),
            "artifacts": entry.get("artifacts", []),
            "checks": entry.get("checks", []),
        }
        card["steps"] = _put(card["steps"], step, "name")
        for version in entry.get("inputs", ()):
            card["inputs"] = _put(card["inputs"], version, "path")
        card["next_step"] = entry.get("next_step")
    elif entry["type"] == "effect":
        card["effects"] = _put(card["effects"], _effect(card, entry), "name")
    if card["status"] == "handed_back" and entry["type"] in ("checkpoint", "effect"):
        card["status"] = "running"
    return card


def _late(card: Card, entry: LogEntry) -> Card:
    """Written by an owner who did not know that the task had moved. It is kept, and can only add doubt."""
    card = card.copy()
    if entry["type"] in ("checkpoint", "effect"):
        card["late"] = [*card["late"], entry][-_MAX_LATE:]
    if entry["type"] == "effect" and entry["status"] != "not_done" and status_of(card, entry["name"]) != "done":
        card["effects"] = _put(card["effects"], {**_effect(card, entry), "status": "unknown"}, "name")
    return card


def _effect(card: Card, entry: LogEntry) -> Effect:
    new: Effect = {"name": entry["name"], "status": entry["status"], "key": entry["key"]}
    earlier = next((effect for effect in card["effects"] if effect["name"] == entry["name"]), new)
    return {
        **earlier,
        **new,
        "lookup": entry.get("lookup") or earlier.get("lookup"),
        "at": entry["at"],
        "epoch": entry["epoch"],
    }


def status_of(card: Card, name: str) -> str:
    return next((effect["status"] for effect in card["effects"] if effect["name"] == name), "not_done")


def _put(items: list[T], new: T, key: str) -> list[T]:
    """In the place of its namesake, else last."""
    return list(({item[key]: item for item in items} | {new[key]: new}).values())
