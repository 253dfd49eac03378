"""Pure: the prompt with which handoff starts an agent. It is ours, so it is no session's title, goal or request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.model import Card, Session, Work
    from handoff.formats.results import Taken

_OPENING = "Continue the work described below; it is yours now"
# Version 0.1.0 named no epoch. In a title the prompt may be cut anywhere, even within the task's id.
_NAMES = r"(?:, in epoch (?P<epoch>\d+))?\. First run `handoff take (?P<task>[\w.-]+)(?P<whole>`)?"


def launch_prompt(taken: Taken) -> str:
    task = taken["task"]
    return (
        f"{_OPENING}, in epoch {taken['epoch']}. First run `handoff take {task}`, which ties it to this session, and "
        f"`handoff task verify {task}`. Record progress with `handoff task checkpoint {task} STEP`, and finish with "
        f"`handoff task done {task}`.\n\n{taken['brief']}"
    )


def is_launch_prompt(text: str) -> bool:
    return text.startswith(_OPENING)


def launched_owner(text: str, card: Card) -> bool:
    """Whether `text` is the prompt that started the task's present owner."""
    named = re.match(_OPENING + _NAMES, text)
    return bool(named and named["task"] == card["id"] and named["epoch"] in (None, str(card["epoch"])))


def without_launch_prompt(session: Session, cards: list[Card]) -> Session:
    """With the task's goal wherever the prompt stood."""
    work = session.get("work", {})
    texts = session["title"], work.get("goal", ""), work.get("latest_request", "")
    if not (prompts := list(filter(is_launch_prompt, texts))):
        return session
    goal = _goal_named_by(max(prompts, key=len), cards)
    changed = session.copy()
    if is_launch_prompt(session["title"]):
        changed["title"] = headline(goal, 120)
    if work:
        changed["work"] = with_goal(work, goal)
    return changed


def with_goal(work: Work, goal: str) -> Work:
    """`goal` takes the place of the prompt."""
    changed = work.copy()
    if is_launch_prompt(work.get("goal", "")):
        changed["goal"] = headline(goal, 300)
    if is_launch_prompt(work.get("latest_request", "")):
        changed["latest_request"] = headline(goal, 300)
    return changed


def _goal_named_by(prompt: str, cards: list[Card]) -> str:
    if named := re.match(_OPENING + _NAMES, prompt):
        for card in cards:
            if card["id"] == named["task"] or (not named["whole"] and card["id"].startswith(named["task"])):
                return card["goal"]
    return "Work that was taken over"
