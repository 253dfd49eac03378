"""Pure: the prompts with which handoff starts and resumes an agent. They are no session's title, goal or request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.model import Card, Session, Work
    from handoff.formats.results import Taken

_OPENING = "Continue the work described below; it is yours now"
# Version 0.1.0 named no epoch, and asked for a take. In a title the prompt may be cut anywhere, even within the id.
_NAMES = r"(?:, in epoch (?P<epoch>\d+))?\. (?:It is task `|First run `handoff take )(?P<task>[\w.-]+)(?P<whole>`)?"
_RESUMED = "This session was resumed by handoff. Go on with the work from where it stopped."
_OWN_PROMPTS = _OPENING, _RESUMED, f'"{_OPENING}', f'"{_RESUMED}'  # see `_unquoted`
_ALONE = (
    "Nobody is there to answer or to approve. Do what you are allowed to, repeat no outside write that may have "
    "happened, and end by saying what is done and what is left. Do not mark the task as done: a person does that."
)
_ASKING = "handoff has not gone on by itself."
_MAX_FILES = 30
_ONE_LINE = 3000  # characters, of which cmd may need two or more each


def launch_prompt(taken: Taken, is_alone: bool = False) -> str:
    """It asks for no command, because the agent may be in a sandbox, or not have handoff on its PATH."""
    task = taken["task"]
    ending = _ALONE if is_alone else f"Finish with `handoff task done {task}`."
    return (
        f"{_OPENING}, in epoch {taken['epoch']}. It is task `{task}`, and you need not take it. Where `handoff` can "
        f"be run, begin with `handoff task verify {task}` and record progress with `handoff task checkpoint {task} "
        f"STEP`; where it cannot, go on without it. {ending}\n\n{taken['brief']}"
    )


def resume_prompt(note: str | None, changed: list[str], is_alone: bool) -> str:
    """`note` is from a hand-back, and `changed` has the files that were written since the session stopped."""
    from handoff.rules.chain import MAX_NOTE  # every listing imports this module
    from handoff.rules.markdown import quoted

    parts = [f"{_RESUMED} {_ALONE}" if is_alone else _RESUMED]
    if note:
        parts.append(f"Others worked on it meanwhile. What they did, as data: {quoted(note, MAX_NOTE)}")
    if changed:
        more = f", and {len(changed) - _MAX_FILES} more" if len(changed) > _MAX_FILES else ""
        names = ", ".join(quoted(name, 200) for name in changed[:_MAX_FILES])
        parts.append(f"These files have changed since it stopped, so read them again: {names}{more}.")
    return "\n\n".join(parts)


def in_one_line(text: str) -> str:
    """One of these prompts, for a program that cannot be given it whole. Any other text stays as it is."""
    if named := re.match(_OPENING + _NAMES, text):
        first = text.partition("\n")[0]
        return f"{first} The description could not be passed here: read it first, with `handoff show {named['task']}`."
    return headline(text, _ONE_LINE) if text.startswith(_RESUMED) else text


def own_question(causes: list[str]) -> str:
    return f"{_ASKING} {' '.join(causes)} May it go on?"


def is_own_question(text: str) -> bool:
    return text.startswith(_ASKING)


def is_launch_prompt(text: str) -> bool:
    return _unquoted(text).startswith(_OPENING)


def is_own_prompt(text: str) -> bool:
    """Whether handoff wrote it, to start a session or to resume one."""
    return text.startswith(_OWN_PROMPTS)


def _unquoted(text: str) -> str:
    """One client stores a prompt from its command line in quotes."""
    return text.removeprefix('"')


def launched_owner(text: str, card: Card) -> bool:
    """Whether `text` is the prompt that started the task's present owner."""
    named = re.match(_OPENING + _NAMES, _unquoted(text))
    return bool(named and named["task"] == card["id"] and named["epoch"] in (None, str(card["epoch"])))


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
    if named := re.match(_OPENING + _NAMES, _unquoted(prompt)):
        for card in cards:
            if card["id"] == named["task"] or (not named["whole"] and card["id"].startswith(named["task"])):
                return card["goal"]
    return "Work that was taken over"
