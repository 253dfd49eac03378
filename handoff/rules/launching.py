"""Pure: the prompts with which handoff starts and resumes an agent. They are no session's title, goal or request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import headline, inert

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
_ESCAPED = "(Below, &#64; stands for an at sign and &#36; for a dollar sign, so that the client attaches nothing.)"


class Prompt(NamedTuple):
    """What an agent is told. Only `opening` may be on a command line, since other users can read that."""

    opening: str  # one line of handoff's own words. It comes first, so that no text of a session is taken for a command
    body: str = ""  # all that comes from sessions

    @property
    def text(self) -> str:
        return f"{self.opening}\n\n{self.body}" if self.body else self.opening


def launch_prompt(taken: Taken, is_alone: bool = False) -> Prompt:
    """It asks for no command, because the agent may be in a sandbox, or not have handoff on its PATH."""
    task = taken["task"]
    ending = _ALONE if is_alone else f"Finish with `handoff task done {task}`."
    opening = (
        f"{_OPENING}, in epoch {taken['epoch']}. It is task `{task}`, and you need not take it. Where `handoff` can "
        f"be run, begin with `handoff task verify {task}` and record progress with `handoff task checkpoint {task} "
        f"STEP`; where it cannot, go on without it. {ending}"
    )
    return Prompt(opening, taken["brief"])


def resume_prompt(note: str | None, changed: list[str], moves: list[str], is_alone: bool) -> Prompt:
    """`note` is from a hand-back. Since the stop, the files in `changed` were written, and `moves` have happened."""
    from handoff.rules.chain import MAX_NOTE  # every listing imports this module
    from handoff.rules.markdown import quoted

    parts = [f"Where it goes on has changed, as data: {quoted(move, 600)}" for move in moves]
    if note:
        parts.append(f"Others worked on it meanwhile. What they did, as data: {quoted(note, MAX_NOTE)}")
    if changed:
        more = f", and {len(changed) - _MAX_FILES} more" if len(changed) > _MAX_FILES else ""
        names = ", ".join(quoted(name, 200) for name in changed[:_MAX_FILES])
        parts.append(f"These files have changed since it stopped, so read them again: {names}{more}.")
    return Prompt(f"{_RESUMED} {_ALONE}" if is_alone else _RESUMED, "\n\n".join(parts))


def defused(prompt: Prompt, mention_pattern: str) -> Prompt:
    """Returns the prompt with a character reference for each sign in its body that matches, and a line that says so.

    A backslash would not do: some clients find a mention after one too.
    """
    body, escapes = re.subn(mention_pattern, lambda sign: f"&#{ord(sign[0])};", inert(prompt.body))
    return prompt._replace(body=f"{_ESCAPED}\n\n{body}" if escapes else body)


def pointing_to(prompt: Prompt, path: str, as_mention: bool) -> str:
    """Returns the line that an agent gets in the place of a prompt whose body is in that file."""
    is_one_word = re.fullmatch(r"[\w./-]+", path)  # a mention would end at any other sign, and so name another file
    file = f"@{path}" if as_mention and is_one_word else f"`{path}`"
    return f"{prompt.opening} The rest of this message is in {file} and, unless it is all attached, read it first."


def own_question(causes: list[str], question: str = "May it go on?") -> str:
    return f"{_ASKING} {' '.join(causes)} {question}"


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
