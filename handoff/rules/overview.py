"""Pure: what needs a person now, as the board's groups and as notices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base.text import headline
from handoff.base.times import epoch, span
from handoff.rules.custody import in_doubt, is_awaiting, owner_of
from handoff.rules.fleet import Fleet
from handoff.rules.gate import Question, judge
from handoff.rules.listing import build_listing, is_taken, open_tasks
from handoff.rules.runs import notice_of

if TYPE_CHECKING:
    from handoff.formats.continuing import BoardRun
    from handoff.formats.model import Card
    from handoff.formats.results import Board, BoardCard, Notice


def build_board(fleet: Fleet, runs: list[BoardRun]) -> Board:
    listing = build_listing(fleet)
    cards = [
        card
        for card in sorted(open_tasks(fleet), key=lambda card: card["active_at"], reverse=True)
        if not (card["status"] == "kept" and owner_of(card).is_person)
    ]

    def group(*statuses: str) -> list[BoardCard]:
        return [_summary(card) for card in cards if card["status"] in statuses and not is_awaiting(card)]

    agents = sorted({snapshot["agent"] for snapshot in fleet.snapshots})
    return {
        "generated_at": listing["generated_at"],
        "awaiting_approval": [_summary(card) for card in cards if is_awaiting(card)],
        "running": group("running", "kept"),
        "taken_over": group("taken_over"),
        "handed_back": group("handed_back"),
        "blocked": [session for session in listing["sessions"] if not is_taken(session)],
        "agents": [judge(fleet, Question(agent)) for agent in agents],
        "accounts": listing["accounts"],
        "runs": runs,
        "remote": listing["remote"],
        "problems": listing["problems"],
    }


def _summary(card: Card) -> BoardCard:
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
    }


def notices(board: Board, resets_since: str) -> Iterator[tuple[str, Notice]]:
    """The board's stops, resets, questions and unattended runs, each with a key that is the same on every run.

    A message begins with a word of ours, so that no program takes it for an option.
    """
    now = epoch(board["generated_at"])
    for session in board["blocked"]:
        agent, host, reset, title = session["agent"], session["host"], session["resets_at"], headline(session["title"])
        if not session["reset_passed"]:
            when = f" It resets in {span(epoch(reset) - now)}." if reset else ""
            message = f"Stopped: {agent} on {host}, at “{title}”.{when}"
            key = f"stop {agent} {host} {session['id']} {session['stopped_at']}"
            yield key, {"event": "stop", "agent": agent, "ref": session["ref"], "message": message}
        elif reset and reset >= resets_since:
            message = f"Reset: {agent} can go on with “{title}” on {host}."
            yield (
                f"reset {agent} {reset}",
                {"event": "reset", "agent": agent, "ref": session["ref"], "message": message},
            )
    for card in board["awaiting_approval"]:
        if question := card["question"]:
            agent = card["owner"].partition(":")[0]
            message = f"Approval needed: {agent} asks, in {card['id']}: {headline(question['text'])}"
            key = f"approval {card['id']} {question['asked_at']} {question['text']}"
            yield key, {"event": "approval", "agent": agent, "ref": card["id"], "message": message}
    for run in (run for run in board["runs"] if run["unattended"]):
        notice: Notice = {
            "event": "run",
            "agent": run["agent"],
            "ref": run["task"],
            "message": notice_of(run),
        }
        yield f"run {run['task']} {run['number']} {run['outcome']}", notice
