"""Pure: what is old and spent, so that it may leave the tree of main. In doubt, a thing stays."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from handoff.base.times import DAY, epoch, stamp
from handoff.rules.actors import Actor, named
from handoff.rules.captures import OVERDUE
from handoff.rules.custody import ENDED, involves, owner_of, returned_at
from handoff.rules.fleet import Fleet, in_force, not_undone
from handoff.rules.listing import captures_among
from handoff.rules.snapshots import KEEP_UNFINISHED, RECENT, SCAN

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark, Session, Snapshot

KEEP = 60 * DAY
CLOSED = "closed"  # the type of a mark by which a host lets an ended task go


def parties(card: Card) -> list[Actor]:
    return [owner_of(card), *(named(former["actor"], former["host"]) for former in card["former"])]


def carried_sessions(marks: list[Mark], agent: str, host: str) -> set[str]:
    """Returns the ids of the sessions whose carried work waits. Their stops stay listed, however old."""
    captures = (mark for mark in in_force(marks) if mark["type"] == "carry")
    return {m.get("session_id", "") for m in captures if (m.get("agent"), m.get("host")) == (agent, host)}


def aged_stops(scan: Snapshot, old: Snapshot | None, cards: list[Card], carried: Collection[str]) -> set[str]:
    """The ids of the sessions that are no longer published. `old` is what was published last."""
    agent, host, now = scan["agent"], scan["host"], epoch(scan["generated_at"])
    # A blocked one goes by the last published scan, so it is in the history before it can go.
    published_at = min(now, epoch(old["generated_at"])) if old and "scanner" in old else 0
    oldest_blocked, oldest_unfinished = stamp(max(0, published_at - KEEP)), stamp(max(0, now - KEEP_UNFINISHED))
    # Dismissing such a session is how a person ends its limit. Without it, any like dismissal would.
    limits = (limit for account in scan.get("accounts", ()) for limit in account.get("limits", ()))
    undated = {limit["stopped_at"] for limit in limits if not limit.get("resets_at")}
    still_open = [card for card in cards if card["status"] not in ENDED]

    def is_needed(session: Session) -> bool:
        party = Actor(agent, session["id"], host)
        return session["stopped_at"] in undated or any(involves(card, party) for card in still_open)

    def is_aged(session: Session) -> bool:
        if session["state"] != "blocked":
            return session["stopped_at"] < oldest_unfinished
        return max(session["stopped_at"], session["resets_at"] or "") < oldest_blocked and not is_needed(session)

    return {s["id"] for s in scan["sessions"] if s.get("recorded_by") == SCAN and is_aged(s)} - set(carried)


def is_long_back(card: Card, snapshots: list[Snapshot], marks: list[Mark], now: float) -> bool:
    """Returns whether the task is back with its first session, which went on, and has long been quiet and unstopped.

    Only a session whose agent and host are among `snapshots` counts.
    """
    if not returned_at(card) or card["active_at"] >= stamp(max(0, now - RECENT)):
        return False
    owner = owner_of(card)
    own = [snapshot for snapshot in snapshots if (snapshot["agent"], snapshot["host"]) == (owner.agent, owner.host)]
    is_stopped = any(session["id"] == owner.session for snapshot in own for session in snapshot["sessions"])
    return bool(own) and not is_stopped and not captures_among(marks, None, card)


def end_of(card: Card) -> str:
    """The time up to which an ended task stands for its sessions' stops."""
    return max(card.get("ended_at", card["active_at"]), card["session"]["stopped_at"] if "session" in card else "")


def spent_tasks(fleet: Fleet, published: Collection[Snapshot]) -> Iterator[Card]:
    """Those that ended long ago, with nothing in doubt, nothing carried and no stop that is still published."""
    oldest = stamp(max(0, fleet.now - KEEP))
    for card in fleet.cards:
        if (
            card["status"] in ENDED
            and end_of(card) < oldest
            and all(effect["status"] != "unknown" for effect in card["effects"])
            and not captures_among(fleet.marks, None, card)
            and not any(problem["path"].startswith(f"tasks/{card['id']}/") for problem in fleet.problems)
            and not _covers_a_stop(card, published)
            and _is_last_of_its_session(card, fleet.cards)
        ):
            yield card


def _covers_a_stop(card: Card, published: Collection[Snapshot]) -> bool:
    ids = {party.session for party in parties(card)}
    return any(s["id"] in ids and s["stopped_at"] <= end_of(card) for each in published for s in each["sessions"])


def _is_last_of_its_session(card: Card, cards: list[Card]) -> bool:
    """A session's next task is numbered by counting its earlier ones, so a gap would give two the same id."""
    stem = "-".join(card["id"].split("-")[:2])
    count = sum(other["id"].startswith(stem) for other in cards)
    return "session" not in card or count == 1 or card["id"] == f"{stem}-{count}"


def hosts_of(card: Card) -> set[str]:
    """Those that may have one of its sessions or logs."""
    hosts = {party.host for party in parties(card)} | {card["project"]["host"], *card["applied"]}
    return {host for host in hosts if host}


def closed_by(marks: list[Mark], card: Card) -> set[str]:
    return {m.get("host", "") for m in marks if m["type"] == CLOSED and _task_of(m) == (card["id"], end_of(card))}


def _task_of(mark: Mark) -> tuple[str | None, str | None]:
    """With its end, since the id of a task that has gone may be used again."""
    return mark.get("task"), mark.get("through")


def spent_marks(fleet: Fleet, marks: list[Mark]) -> set[str]:
    """Of all `marks`, undone ones too, the ids of those about captures and tasks that are gone."""
    if any(problem["path"].startswith(("marks/", "tasks/", "agents/")) for problem in fleet.problems):
        return set()
    oldest, known = stamp(max(0, fleet.now - KEEP)), {mark["mark"] for mark in marks}
    undone = known - {mark["mark"] for mark in not_undone(marks)}
    dropping = {mark["mark"] for mark in marks if not known.isdisjoint(mark.get("drops", ()))}
    tasks = {(card["id"], end_of(card)) for card in fleet.cards}
    # An erased capture's mark still says what later ones build on, and that its stop is not to be carried again.
    in_use = {
        *(session["id"] for snapshot in fleet.snapshots for session in snapshot["sessions"]),
        *(mark.get("session_id") for mark in marks if mark["type"] == "dismiss"),
        *(name for card in fleet.cards for name in (card["id"], *(party.session for party in parties(card)))),
    } - {None}

    def is_spent(mark: Mark) -> bool:
        if mark["type"] == CLOSED:
            return _task_of(mark) not in tasks
        if mark["at"] >= oldest:
            return False
        if mark["type"] == "carry":
            return mark["mark"] in undone and in_use.isdisjoint([mark.get("session_id"), mark.get("task")])
        if mark["type"] == "unsent":
            return mark["capture"] not in known
        if mark["type"] == "drop":
            return known.isdisjoint(mark["drops"])
        if mark["type"] == OVERDUE:
            return mark["drop"] not in dropping
        return mark["type"] == "undo" and known.isdisjoint(mark["undoes"])

    return {mark["mark"] for mark in marks if is_spent(mark)}
