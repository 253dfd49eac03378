"""Pure: what needs a person now, as the board's groups and as notices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from handoff.base.text import headline
from handoff.base.times import epoch, span, stamp
from handoff.rules.absence import Absences
from handoff.rules.custody import ENDED, doubts_in_words, in_doubt, is_awaiting, owner_of, work_title
from handoff.rules.fleet import Fleet
from handoff.rules.gate import Question, judge
from handoff.rules.listing import Captures, Clearing, all_sessions, build_listing, held_by, is_taken, open_tasks
from handoff.rules.runs import notice_of
from handoff.rules.snapshots import RECENT

if TYPE_CHECKING:
    from handoff.formats.continuing import BoardRun
    from handoff.formats.model import Card, StoppedSession
    from handoff.formats.results import Board, BoardCard, Notice


def build_board(fleet: Fleet, runs: list[BoardRun]) -> Board:
    listing = build_listing(fleet)
    oldest, stopped = stamp(max(0, fleet.now - RECENT)), {session.get("task") for session in listing["sessions"]}
    cards = [card for card in open_tasks(fleet) if not (card["status"] == "kept" and owner_of(card).is_person)]
    cards.sort(key=lambda card: card["active_at"], reverse=True)

    def has_aged(task: BoardCard) -> bool:
        is_needed = task["matters"] or task["question"] or task["id"] in stopped
        return task["has_left"] and task["active_at"] < oldest and not is_needed

    shown = [task for task in summaries(fleet, cards) if not has_aged(task)]
    status = {card["id"]: card["status"] for card in cards}

    def group(*statuses: str) -> list[BoardCard]:
        return [task for task in shown if status[task["id"]] in statuses and not task["question"]]

    agents = sorted({snapshot["agent"] for snapshot in fleet.snapshots})
    return {
        "generated_at": listing["generated_at"],
        "awaiting_approval": [task for task in shown if task["question"]],
        "running": group("running", "kept"),
        "taken_over": group("taken_over"),
        "handed_back": group("handed_back"),
        "blocked": [session for session in listing["sessions"] if not is_taken(session)],
        "agents": [judge(fleet, Question(agent)) for agent in agents],
        "accounts": listing["accounts"],
        "runs": runs,
        "runs_to_review": _to_review(fleet, runs, {task["id"] for task in shown}),
        "remote": listing["remote"],
        "problems": listing["problems"],
    }


def _to_review(fleet: Fleet, runs: list[BoardRun], shown: set[str]) -> list[BoardRun]:
    """Returns the last run of each task that is shown, and the headless ones of any that nobody has closed."""
    clearing = Clearing(fleet)
    closed = {card["id"] for card in fleet.cards if card["status"] in ENDED or clearing.dismissals_of(card)}
    last = [run for task, run in {run["task"]: run for run in runs}.items() if task in shown]
    return [run for run in runs if run in last or not (run["in_terminal"] or run["task"] in closed)]


def summaries(fleet: Fleet, cards: list[Card]) -> list[BoardCard]:
    if not cards:
        return []
    absences, captures = Absences(fleet), Captures(fleet.marks)
    by_age = sorted(all_sessions(fleet), key=lambda stop: stop["stopped_at"])
    latest: dict[str | None, StoppedSession] = {stop.get("task"): stop for stop in by_age}
    return [_summary(card, latest.get(card["id"], card.get("session")), absences, captures) for card in cards]


def _summary(card: Card, last_stop: StoppedSession | None, absences: Absences, captures: Captures) -> BoardCard:
    return {
        "id": card["id"],
        "goal": card["goal"],
        "owner": card["owner"],
        "host": card["owner_host"],
        "project": card["project"]["folder"],
        "project_host": card["project"]["host"],
        "steps_done": sum("done_at" in step for step in card["steps"]),
        "steps": len(card["steps"]),
        "unknown_effects": in_doubt(card),
        "question": card["question"] if is_awaiting(card) else None,
        "active_at": card["active_at"],
        "owner_ended": card.get("owner_ended", False),
        "doubts": doubts_in_words(card),
        "title": work_title(card),
        "branch": last_stop.get("clues", {}).get("branch") if last_stop else None,
        "has_left": absences.is_left(card),
        "matters": held_by(card, captures),
    }


def notices(board: Board, resets_since: str, title_of: Callable[[str], str]) -> Iterator[tuple[str, Notice]]:
    """The board's stops, resets, questions and unattended runs, each with a key that is the same on every run.

    A message begins with a word of ours, so that no program takes it for an option.
    """
    now = epoch(board["generated_at"])
    for session in board["blocked"]:
        agent, host, reset, title = session["agent"], session["host"], session["resets_at"], headline(session["title"])
        if not session["reset_passed"]:
            when = f" It resets in {span(epoch(reset) - now)}." if reset else ""
            message = f"Stopped: {title_of(agent)} on {host}, at “{title}”.{when}"
            key = f"stop {agent} {host} {session['id']} {session['stopped_at']}"
            yield key, {"event": "stop", "agent": agent, "ref": session["ref"], "message": message}
        elif reset and reset >= resets_since:
            message = f"Reset: {title_of(agent)} can go on with “{title}” on {host}."
            yield (
                f"reset {agent} {reset}",
                {"event": "reset", "agent": agent, "ref": session["ref"], "message": message},
            )
    for card in board["awaiting_approval"]:
        if question := card["question"]:
            agent = card["owner"].partition(":")[0]
            title = headline(card["title"], 60)
            message = f"Approval needed: {title_of(agent)} asks, in “{title}”: {headline(question['text'])}"
            key = f"approval {card['id']} {question['asked_at']} {question['text']}"
            yield key, {"event": "approval", "agent": agent, "ref": card["id"], "message": message}
    for run in (run for run in board["runs"] if run["unattended"]):
        notice: Notice = {
            "event": "run",
            "agent": run["agent"],
            "ref": run["task"],
            "message": notice_of(run, title_of(run["agent"])),
        }
        yield f"run {run['task']} {run['number']} {run['outcome']}", notice
