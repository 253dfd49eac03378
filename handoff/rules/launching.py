"""Pure: recognises handoff's own prompts and questions, which are no session's title, goal or request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from zlib import crc32

from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.model import Card, Session, Work

OPENING = "Continue the work described below; it is yours now"
# Version 0.1.0 asked for a take, and those up to 0.3.0 named the epoch. In a title the prompt may be cut anywhere.
_NAMES = (
    r"(?:, in epoch (?P<epoch>\d+))?\. (?:It is task `|First run `handoff take )(?P<task>[\w.-]+)(?P<whole>`)?"
    r"(?: \(start (?P<mark>\w+)\))?"
)
RESUMED = "This session was resumed by handoff. Go on with the work from where it stopped."
IMPORTED = "handoff brought the messages that follow from earlier sessions."
_OWN_PROMPTS = OPENING, RESUMED, f'"{OPENING}', f'"{RESUMED}'  # see `_unquoted`
_ASKING = "handoff has not gone on by itself."


def launch_line(task: str, epoch: int) -> str:
    """Returns the first line of a new session's prompt, by which that session is later tied to its task."""
    return f"{OPENING}. It is task `{task}` (start {_mark(task, epoch)})."


def _mark(task: str, epoch: int) -> str:
    """Tells one start on a task from another. A dry run arrives at the same."""
    return f"{crc32(f'{task} {epoch}'.encode()):08x}"


def own_question(causes: list[str], question: str = "May it go on?") -> str:
    return f"{_ASKING} {' '.join(causes)} {question}"


def is_own_question(text: str) -> bool:
    return text.startswith(_ASKING)


def is_launch_prompt(text: str) -> bool:
    return _unquoted(text).startswith(OPENING)


def is_own_prompt(text: str) -> bool:
    """Whether handoff wrote it, to start a session or to resume one."""
    return text.startswith(_OWN_PROMPTS)


def _unquoted(text: str) -> str:
    """One client stores a prompt from its command line in quotes."""
    return text.removeprefix('"')


def launched_owner(text: str, card: Card) -> bool:
    """Whether `text` is the prompt that started the task's present owner."""
    named = re.match(OPENING + _NAMES, _unquoted(text))
    if not named or named["task"] != card["id"]:
        return False
    return named["mark"] in (None, _mark(card["id"], card["epoch"])) and named["epoch"] in (None, str(card["epoch"]))


def without_launch_prompt(session: Session, cards: list[Card]) -> Session:
    """With the task's goal wherever the prompt stood."""
    work = session.get("work", {})
    texts = session["title"], work.get("goal", ""), work.get("latest_request", "")
    if not any(map(is_own_prompt, texts)):
        return session
    prompt = max(filter(is_launch_prompt, texts), key=len, default="")
    goal = _goal_named_by(prompt, cards) if prompt else work.get("goal", "")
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
    if is_own_prompt(work.get("latest_request", "")):
        changed["latest_request"] = headline(goal, 300)
    return changed


def _goal_named_by(prompt: str, cards: list[Card]) -> str:
    if named := re.match(OPENING + _NAMES, _unquoted(prompt)):
        for card in cards:
            if card["id"] == named["task"] or (not named["whole"] and card["id"].startswith(named["task"])):
                return card["goal"]
    return "Work that was taken over"
