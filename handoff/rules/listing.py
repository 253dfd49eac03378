"""Pure: joins snapshots to marks and cards, and makes the listing."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, cast

from handoff.base.text import scrub
from handoff.base.times import DAY, stamp
from handoff.formats.vocabulary import FORMAT_VERSION
from handoff.rules.actors import Actor
from handoff.rules.custody import ENDED, has_lapsed, in_doubt, involves, is_open_task, owner_of, owns, returned_at
from handoff.rules.fleet import Fleet, dismissals, is_about, task_dismissals
from handoff.rules.launching import without_launch_prompt
from handoff.rules.progress import stints_of
from handoff.rules.projects import is_called, project_name
from handoff.rules.snapshots import KEEP_UNFINISHED, RECENT, in_order

if TYPE_CHECKING:
    from handoff.formats.model import Card, Mark, Session, Snapshot, StoppedSession
    from handoff.formats.results import BoardCard, ListedSession, Listing, Matter

MAX_AGE = DAY
MATTERS: dict[Matter, str] = {
    "uncommitted": "uncommitted work",
    "carried": "carried work",
    "open_tasks": "open to-dos",
    "in_doubt": "an outside write in doubt",
}
_SHORT_REF = 8


def stop_key(session: ListedSession) -> tuple[str, str, str, str]:
    return session["agent"], session["host"], session["id"], session["stopped_at"]


def stop_name(session: ListedSession | StoppedSession) -> str:
    return f"{session['agent']}/{session['host']}/{session['id']} at {session['stopped_at']}"


def party(session: ListedSession | StoppedSession) -> Actor:
    return Actor(session["agent"], session["id"], session["host"])


def card_of(cards: list[Card], session: Actor, stopped_at: str | None) -> Card | None:
    """The task that a session owns or has lost. One that has ended covers only a stop from before its end."""
    linked = [card for card in cards if involves(card, session)]
    current = [card for card in linked if card["status"] not in ENDED]
    over = [card for card in linked if stopped_at and _covers(card, session, stopped_at)]
    return max(current or over, key=lambda card: (not owns(card, session), card["active_at"]), default=None)


def _covers(card: Card, session: Actor, stopped_at: str) -> bool:
    made_from = "session" in card and (card["session"]["id"], card["session"]["stopped_at"]) == (
        session.session,
        stopped_at,
    )
    return made_from or stopped_at <= card.get("ended_at", "")


def captures_of(fleet: Fleet, session: ListedSession | StoppedSession | None, card: Card | None) -> list[Mark]:
    """The work that was carried for a session or its task, the latest last."""
    return captures_among(fleet.marks, session, card)


def captures_among(marks: list[Mark], session: ListedSession | StoppedSession | None, card: Card | None) -> list[Mark]:
    def belongs(mark: Mark) -> bool:
        if "task" in mark:
            return bool(card and mark["task"] == card["id"])
        carrier = Actor(mark.get("agent", ""), mark.get("session_id"), mark.get("host"))
        if card:
            return involves(card, carrier) and mark["at"] <= card.get("ended_at", mark["at"])
        return bool(session and party(session) == carrier)

    own = [mark for mark in marks if mark["type"] == "carry" and belongs(mark)]
    # Each names the trees that it follows, which orders them where clocks would not.
    return sorted(own, key=lambda mark: (len(mark["carried"]["follows"]), mark["at"]))


class Captures:
    """The captures by whom they were made for, so that asking for every task's costs one pass over the marks."""

    def __init__(self, marks: list[Mark]) -> None:
        self._by_name: dict[str | None, list[tuple[int, Mark]]] = {}
        for number, mark in enumerate(marks):
            if mark["type"] == "carry":
                self._by_name.setdefault(mark.get("task", mark.get("session_id")), []).append((number, mark))

    def of(self, session: ListedSession | StoppedSession | None, card: Card | None) -> list[Mark]:
        names = {session["id"]} if session else set()
        if card:
            names |= {card["id"], *_session_ids(card)}
        near = dict(pair for name in names for pair in self._by_name.get(name, ()))
        return captures_among([near[number] for number in sorted(near)], session, card)


class Stops:
    """The stops by their sessions' ids."""

    def __init__(self, stops: list[ListedSession]) -> None:
        self._by_id: dict[str | None, list[ListedSession]] = {}
        for stop in stops:
            self._by_id.setdefault(stop["id"], []).append(stop)

    def of(self, session: Actor) -> list[ListedSession]:
        return [stop for stop in self._by_id.get(session.session, ()) if party(stop).is_exactly(session)]


def holds_work(capture: Mark) -> bool:
    return bool(capture["carried"]["files"] or capture["carried"]["commits"])


def waiting_captures(marks: list[Mark]) -> list[Mark]:
    """Those that no other builds on. One that holds nothing counts only if there is no other."""
    built_on = {id for mark in marks for id in mark["carried"].get("builds_on", ())}
    last = [mark for mark in marks if mark["mark"] not in built_on]
    return list(filter(holds_work, last)) or last[-1:]


def restorable(marks: list[Mark], captures: list[Mark]) -> list[Mark]:
    """The waiting captures that hold something, and that the remote has not refused."""
    return [mark for mark in waiting_captures(captures) if holds_work(mark) and not unsent_marks(marks, mark["mark"])]


def unsent_marks(marks: list[Mark], capture: str) -> list[Mark]:
    """The marks which say that the remote refused this capture."""
    return [mark for mark in marks if mark["type"] == "unsent" and mark["capture"] == capture]


def is_taken(session: ListedSession) -> bool:
    return session.get("owner", str(party(session))) != str(party(session))


def is_waiting(session: ListedSession) -> bool:
    """Whether nobody has gone on with its work, by taking it over or in a fork."""
    return not is_taken(session) and not session.get("continued_in")


def all_sessions(fleet: Fleet, only: Callable[[Session], bool] | None = None) -> list[ListedSession]:
    """Dismissed ones too, each as this reader sees it."""
    now = stamp(fleet.now)
    refs = _short_refs([session["id"] for snapshot in fleet.snapshots for session in snapshot["sessions"]])
    linked = _cards_by_session(fleet.cards)
    sessions = []
    for snapshot in fleet.snapshots:
        agent, host = snapshot["agent"], snapshot["host"]
        for published in filter(only, snapshot["sessions"]):
            stored = without_launch_prompt(published, fleet.cards)  # version 0.1.0 publishes that prompt
            ref = refs[stored["id"]] or f"{agent}/{host}/{stored['id']}"
            session = cast("ListedSession", {**stored, "agent": agent, "host": host, "ref": ref})
            session["reset_passed"] = session["resets_at"] <= now if session["resets_at"] else None
            if host != fleet.host and "access" in session:
                session["access"] = {**session["access"], "resume": False}
            session.pop("matters", None)
            session.pop("task", None)  # only a card can say these three
            session.pop("owner", None)
            session.pop("owner_left", None)
            if (own := linked.get(stored["id"])) and (card := card_of(own, party(session), stored["stopped_at"])):
                session["task"], session["owner"] = card["id"], card["owner"]
                session["owner_left"] = has_lapsed(card, fleet.host, fleet.now)
            sessions.append(session)
    return sessions


def unstopped_sessions(fleet: Fleet) -> list[ListedSession]:
    """Returns the session that a REF named although it has not stopped, if there is one."""
    return all_sessions(fleet._replace(snapshots=[fleet.unstopped])) if fleet.unstopped else []


def is_named_unstopped(fleet: Fleet, session: Actor) -> bool:
    return session in map(party, unstopped_sessions(fleet))


def _cards_by_session(cards: list[Card]) -> dict[str, list[Card]]:
    """By the ids of their owners' and former owners' sessions."""
    found: dict[str, list[Card]] = {}
    for card in cards:
        for id in _session_ids(card):
            found.setdefault(id, []).append(card)
    return found


def _session_ids(card: Card) -> list[str]:
    return [name.partition(":")[2] for name in (card["owner"], *(former["actor"] for former in card["former"]))]


def _short_refs(ids: list[str]) -> dict[str, str]:
    """The shortest prefix that names each id alone. Codex's ids begin with the time, so eight letters may not do."""
    ids = sorted(ids)
    refs: dict[str, str] = {}
    for before, id, after in zip(["", *ids], ids, [*ids[1:], ""], strict=False):
        ref = id[:_SHORT_REF] if len(id) > 16 else id
        while ref != id and (before.startswith(ref) or after.startswith(ref)):
            ref = id[: len(ref) + 1]
        refs[id] = "" if id in (before, after) else ref
    return refs


def short_ids(cards: list[Card], snapshots: Iterable[Snapshot]) -> dict[str, str]:
    """Returns, by task, the id that people read: that of the stop it began as while that names it, else its own."""
    stops = [
        (Actor(snapshot["agent"], session["id"], snapshot["host"]), session["stopped_at"])
        for snapshot in snapshots
        for session in snapshot["sessions"]
    ]
    begun_as: dict[str, list[Card]] = {}
    for card in cards:
        if "session" in card:
            begun_as.setdefault(card["session"]["id"], []).append(card)
    listed = {session.session or "": (session, stopped_at) for session, stopped_at in stops}
    ids = {card["id"]: card["id"] for card in cards}
    refs = _short_refs([*(session.session or "" for session, _ in stops), *(begun_as.keys() - listed.keys()), *ids])
    linked = _cards_by_session(cards)
    for id, own in begun_as.items():
        if id in listed:
            named = [card for card in own if card is card_of(linked.get(id, []), *listed[id])]
        else:
            named = [card for card in own if card["status"] not in ENDED] or own
        if len(named) == 1 and refs[id]:
            ids[named[0]["id"]] = refs[id]
    return ids


def shown_id(fleet: Fleet, task: str) -> str:
    """Returns the id by which people know one task."""
    return short_ids(fleet.cards, fleet.snapshots).get(task, task)


class Clearing:
    """Tells which tasks need nobody any more, although they have not ended. Their cards still fence former owners."""

    def __init__(self, fleet: Fleet) -> None:
        self._snapshots = {(snapshot["agent"], snapshot["host"]): snapshot for snapshot in fleet.snapshots}
        self._stop_times = functools.cache(self._read_stop_times)
        self._of_stops, self._of_tasks = dismissals(fleet.marks), task_dismissals(fleet.marks)

    def dismissals_of(self, card: Card) -> list[Mark]:
        """Returns the marks by which the task is dismissed, itself or through its owner's stop. Going on ends that."""
        marks = [mark for mark in self._of_tasks.get(card["id"], ()) if is_about(mark, card)]
        owner, stopped_at = owner_of(card), self.owner_stopped_at(card)
        if not stopped_at:
            return marks
        of_stop = self._of_stops.get((owner.agent, owner.host or "", owner.session or "", stopped_at), ())
        marks = [mark for mark in marks if mark["at"] >= stopped_at]
        return marks + [mark for mark in of_stop if card.get("owner_ended") or mark["at"] >= card["active_at"]]

    def is_ordinary_again(self, card: Card) -> bool:
        """Returns whether the task is back with its first session, and that has gone on since."""
        returned, owner = returned_at(card), owner_of(card)
        if not returned or (owner.agent, owner.host) not in self._snapshots:
            return False
        stopped_at = self.owner_stopped_at(card)
        return stopped_at is None or stopped_at > returned

    def owner_stopped_at(self, card: Card) -> str | None:
        return self._stop_times().get(owner_of(card))

    def _read_stop_times(self) -> dict[Actor, str]:
        return {
            Actor(agent, session["id"], host): session["stopped_at"]
            for (agent, host), snapshot in self._snapshots.items()
            for session in snapshot["sessions"]
        }


def open_tasks(fleet: Fleet) -> list[Card]:
    """Returns the tasks that somebody is working on, or has yet to go on with."""
    clearing = Clearing(fleet)
    cards = filter(is_open_task, fleet.cards)
    return [card for card in cards if not clearing.is_ordinary_again(card) and not clearing.dismissals_of(card)]


def held_by(card: Card, captures: Captures) -> list[Matter]:
    """Returns what keeps a task from ageing away, and from a bulk dismissal."""
    held: list[Matter] = []
    if any(map(holds_work, waiting_captures(captures.of(None, card)))):
        held.append("carried")
    if in_doubt(card):
        held.append("in_doubt")
    return held


def standing(fleet: Fleet, sessions: list[ListedSession]) -> list[ListedSession]:
    """Returns the stops that nobody has dismissed, and whose task, if they have one, still needs somebody."""
    dismissed, ended = dismissals(fleet.marks), {card["id"] for card in fleet.cards if card["status"] in ENDED}
    still_open = {card["id"] for card in open_tasks(fleet)}
    found = [s for s in sessions if stop_key(s) not in dismissed and s.get("task") not in ended]
    return [session for session in found if not is_taken(session) or session["task"] in still_open]


def project_of(session: ListedSession) -> str:
    return project_name(session.get("clues", {}).get("repository"), session["cwd"])


def place_in_words(folder: str, branch: str | None, home: str) -> str:
    """Returns a folder, with `~` for the user's `home`, and its branch."""
    home = home.rstrip("/\\")
    if folder.startswith((f"{home}/", f"{home}\\")):
        folder = f"~{folder.removeprefix(home)}"
    return f"{folder} ({branch})" if branch else folder


def is_in_project(session: ListedSession, name: str) -> bool:
    clues = session.get("clues", {})
    return is_called(name, clues.get("repository"), session["cwd"], clues.get("checkout"))


def add_matters(fleet: Fleet, sessions: list[ListedSession], findings: dict[str, list[Matter]]) -> None:
    """Gives each the reasons not to forget it: what the index shows, and what was found on its own host."""
    captures, cards = Captures(fleet.marks), {card["id"]: card for card in fleet.cards}
    for session in sessions:
        card, found = cards.get(session.get("task", "")), findings.get(stop_name(session), [])
        shown = {*found, *left_open(session)}
        if any(map(holds_work, waiting_captures(captures.of(session, card)))):
            shown.add("carried")
        if card and in_doubt(card):
            shown.add("in_doubt")
        elif card and any(stint["stopped_at"] == session["stopped_at"] for stint in stints_of(card)):
            shown.discard("in_doubt")  # the task has taken the stop's calls in, and they have been settled
        session["matters"] = [matter for matter in MATTERS if matter in shown]


def what_matters(work: ListedSession | BoardCard) -> str:
    return ", ".join(MATTERS[matter] for matter in work.get("matters", ()))


def left_open(session: ListedSession) -> Iterator[Matter]:
    """What its `work` shows. Only a recent stop is published with that."""
    work = session.get("work", {})
    if work.get("todos") or session["reason"] == "open_tasks":
        yield "open_tasks"
    if any(call["outside"] for call in work.get("unverified", ())):
        yield "in_doubt"


def build_listing(
    fleet: Fleet,
    *,
    all_agents: bool = True,
    agent: str | None = None,
    unfinished: bool = False,
    since: float | None = None,
    max_age: float = MAX_AGE,
    project: str | None = None,
) -> Listing:
    def in_scope(name: str, host: str) -> bool:
        return agent in (None, name) and (all_agents or host == fleet.host)

    def is_shown(session: ListedSession) -> bool:
        return session["stopped_at"] >= oldest or session["reset_passed"] is False or session.get("task") in kept

    def may_count(session: Session) -> bool:
        is_late = session["stopped_at"] >= oldest or bool(session["resets_at"])
        return session["state"] == "blocked" or (unfinished and is_late)

    oldest, findings = stamp(max(0, fleet.now - RECENT) if since is None else since), fleet.findings()
    kept = _tasks_that_hold_work(fleet) if since is None or since <= fleet.now - RECENT else set()
    anywhere = [
        session
        for session in standing(fleet, all_sessions(fleet, may_count))
        if agent in (None, session["agent"]) and (project is None or is_in_project(session, project))
    ]
    wanted = [session for session in anywhere if in_scope(session["agent"], session["host"])]
    sessions: list[ListedSession] = in_order(s for s in wanted if is_shown(s))
    add_matters(fleet, sessions, findings)
    return {
        "schema_version": FORMAT_VERSION,
        "generated_at": stamp(fleet.now),
        "blocked_count": _count_blocked(sessions),
        "sessions": sessions,
        "older_count": _count_blocked(wanted) - _count_blocked(sessions),
        "elsewhere_count": sum(map(is_shown, anywhere)) - len(sessions),
        "unchecked_count": sum(stop_name(s) not in findings for s in sessions if _is_looked_at(fleet, s)),
        "accounts": _several_accounts(fleet, sessions),
        "sources": [
            {
                "agent": snapshot["agent"],
                "host": snapshot["host"],
                "generated_at": snapshot["generated_at"],
                "stale": fleet.is_stale(snapshot, max_age),
            }
            for snapshot in fleet.snapshots
            if in_scope(snapshot["agent"], snapshot["host"])
        ],
        "scanned": [scanned for scanned in fleet.scanned if agent in (None, scanned["agent"])],
        "problems": scrub(fleet.problems),
        "remote": fleet.remote,
    }


def _tasks_that_hold_work(fleet: Fleet) -> set[str]:
    captures = Captures(fleet.marks)
    return {card["id"] for card in open_tasks(fleet) if held_by(card, captures)}


def one_for_each_work(sessions: list[ListedSession]) -> list[ListedSession]:
    """Returns them with one stop for each task: its owner's, else the latest. That one has all that matters."""
    groups: dict[str, list[ListedSession]] = {}
    for session in sessions:
        groups.setdefault(session.get("task") or stop_name(session), []).append(session)
    shown = []
    for stops in groups.values():
        chosen = max(stops, key=lambda stop: (not is_taken(stop), stop["stopped_at"])).copy()
        found = {matter for stop in stops for matter in stop.get("matters", ())}
        chosen["matters"] = [matter for matter in MATTERS if matter in found]
        shown.append(chosen)
    return in_order(shown)


def _several_accounts(fleet: Fleet, sessions: list[ListedSession]) -> dict[str, list[str]]:
    """For each listed agent that has more than one account, here or among its listed sessions, their labels."""
    labels = {agent: set[str]() for agent in sorted({session["agent"] for session in sessions})}
    for session in sessions:
        labels[session["agent"]].update(filter(None, [session.get("account")]))
    for agent, found in labels.items():
        found.update(own if len(own := fleet.labels(agent)) > 1 else ())
    return {agent: sorted(found) for agent, found in labels.items() if len(found) > 1}


def shown_account(session: ListedSession, accounts: dict[str, list[str]]) -> str | None:
    """Its label, if its agent is among those with several `accounts`."""
    return session.get("account") if session["agent"] in accounts else None


def _is_looked_at(fleet: Fleet, session: ListedSession) -> bool:
    """Whether the worker's scan reaches it."""
    is_kept = session["state"] == "blocked" or session["stopped_at"] >= stamp(max(0, fleet.now - KEEP_UNFINISHED))
    return is_kept and session["host"] == fleet.host


def _count_blocked(sessions: list[ListedSession]) -> int:
    return sum(session["state"] == "blocked" and not is_taken(session) for session in sessions)
