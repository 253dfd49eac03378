"""The rules that a schema cannot state."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from handoff.formats.vocabulary import BLOCKING_REASONS, UNFINISHED_REASONS

if TYPE_CHECKING:
    from handoff.formats.model import Card, Snapshot

# By kind of log and type of line, the fields that it must have.
NEEDED: dict[str, dict[str, tuple[str, ...]]] = {
    "mark": {
        "dismiss": ("agent", "host", "session_id", "stopped_at"),
        "dismiss-task": ("task", "through", "revision"),
        "retire": ("host", "through"),
        "undo": ("undoes",),
        "revoke": ("agent",),
        "carry": ("carried",),
        "unsent": ("capture",),
        "drop": ("drops",),
        "member": ("host",),
        "overdue": ("drop", "by"),
    },
    "log": {"checkpoint": ("name",), "effect": ("name", "status", "key"), "stint": ("stint",)},
    "event": {"stopped": ("title", "reason")},
}


class Flaw(NamedTuple):
    field: str
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


def snapshot_flaws(snapshot: Snapshot, name: str) -> Iterator[Flaw]:
    blocked = sum(session["state"] == "blocked" for session in snapshot["sessions"])
    if snapshot["blocked_count"] != blocked:
        message = f"It is {snapshot['blocked_count']}, but the number of blocked sessions is {blocked}."
        yield Flaw("blocked_count", message, f"Write {blocked}.")
    parts = name.replace("\\", "/").split("/")
    if parts[-4:-3] == ["agents"] and parts[-1] == "snapshot.json":
        for field, value, folder in ("agent", snapshot["agent"], parts[-3]), ("host", snapshot["host"], parts[-2]):
            if value != folder:
                fix = f"Move the file to agents/{snapshot['agent']}/{snapshot['host']}/, or correct the field."
                yield Flaw(field, f"It is {value!r}, but the file is in the folder of {folder!r}.", fix)
    seen: dict[str, int] = {}
    for number, session in enumerate(snapshot["sessions"]):
        if (first := seen.setdefault(session["id"], number)) != number:
            yield Flaw(f"sessions[{number}].id", f"It duplicates sessions[{first}].id.", "List each session once.")
        others = UNFINISHED_REASONS if session["state"] == "blocked" else BLOCKING_REASONS
        if session["reason"] in others:
            right = "unfinished" if session["state"] == "blocked" else "blocked"
            message = f"The reason {session['reason']} does not go with the state {session['state']}."
            yield Flaw(f"sessions[{number}].state", message, f"Write {right}, or correct the reason.")


def card_flaws(card: Card, name: str) -> Iterator[Flaw]:
    parts = name.replace("\\", "/").split("/")
    if parts[-3:-2] == ["tasks"] and parts[-2] != card["id"]:
        yield Flaw("id", f"It is {card['id']!r}, but the file is in the folder {parts[-2]!r}.", "Make them the same.")
    for number, entry in enumerate(card["late"]):
        if "name" not in entry:
            yield Flaw(f"late[{number}].name", "It is missing.", "Add it.")


def line_flaws(kind: str, line: dict[str, str]) -> Iterator[Flaw]:
    for field in NEEDED[kind].get(line["type"], ()):
        if field not in line:
            yield Flaw(field, f"A line of type {line['type']} needs it.", "Add it.")
