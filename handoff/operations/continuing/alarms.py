"""After the guard has found something, the person is asked, and nothing starts headless there until they answer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.base.text import scrub
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.journal.checkout import is_undone
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import owners
from handoff.rules import custody
from handoff.rules.launching import own_question
from handoff.rules.listing import shown_id

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card


def ask(seen: Observation, run: Run) -> None:
    card = next((card for card in seen.index.cards if card["id"] == run.task), None)
    if card and card["status"] not in custody.ENDED and not custody.is_awaiting(card) and not _names(card, run):
        owners.ask_for_owner(seen, run.task, own_question([run.alarm], "May headless runs start here again?"))


def _names(card: Card, run: Run) -> bool:
    question = card.get("question")
    return bool(question and scrub(run.alarm) in question["text"])


def _standing(config: Config, cards: list[Card], checkout: str, answers: tuple[str, ...]) -> Run | None:
    """Returns the checkout's latest run if it raised an alarm, unless it was undone or got one of these answers."""
    started = (run for run in runs.every(config) if run.checkout == checkout and run.state != "not_started")
    last = max(started, key=lambda run: run.began, default=None)
    if not last or not last.alarm or is_undone(config, last):
        return None
    questions = filter(None, (card.get("question") for card in cards if _names(card, last)))
    return None if any(question["answer"] in answers for question in questions) else last


def unapproved(config: Config, cards: list[Card], checkout: str) -> str | None:
    """Returns the alarm that keeps `watch` from starting anything there."""
    run = _standing(config, cards, checkout, ("approved",))
    return run.alarm if run else None


def require_none(seen: Observation, checkout: str) -> None:
    """Refuses a headless start while an alarm is unanswered. A denial counts, since that person has looked at it."""
    if run := _standing(seen.config, seen.index.cards, checkout, ("approved", "denied")):
        ref = shown_id(seen.fleet(), run.task)
        hint = f"Run `handoff task approve {ref}` or `handoff undo`, or go on in a terminal."
        raise HandoffError("APPROVAL_PENDING", f"Nothing was started. {run.alarm}", hint)
