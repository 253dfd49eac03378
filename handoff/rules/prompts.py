"""Pure: writes the prompts with which handoff starts and resumes an agent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from handoff.base.text import inert
from handoff.rules.chain import MAX_NOTE
from handoff.rules.conversation_text import with_conversation
from handoff.rules.custody import ENDED
from handoff.rules.launching import RESUMED, is_launch_prompt, launch_line
from handoff.rules.markdown import quoted

if TYPE_CHECKING:
    from handoff.formats.digest import Entry
    from handoff.formats.model import Card
    from handoff.formats.results import Taken

_ALONE = (
    "Nobody is there to answer or to approve. Do what you are allowed to, repeat no outside write that may have "
    "happened, and end by saying what is done and what is left."
)
_REQUEST_FOLLOWS = "The person's request follows."
_WHEN_FINISHED = "Once all of it is finished, with nothing left to ask, run exactly `handoff task done`."
_MISSED = "Below is the part of the conversation that took place in other sessions meanwhile."
_MAX_FILES = 30
_PART_SIZE, _PART_LINES, _LINE = 24_000, 950, 1900  # within what each client attaches of one file
_ESCAPED = (
    "(Below, &#64; stands for an at sign, &#36; for a dollar sign and &#47; for a slash, so that the client attaches"
    " nothing.)"
)


class Prompt(NamedTuple):
    """What an agent is told. Only `opening` may be on a command line, since other users can read that."""

    opening: str  # one line of handoff's own words. It comes first, so that no text of a session is taken for a command
    body: str = ""  # the brief or the note, which come from sessions
    conversation: Sequence[Entry] = ()  # `defused` puts it below the body

    @property
    def text(self) -> str:
        return f"{self.opening}\n\n{self.body}" if self.body else self.opening


def launch_prompt(taken: Taken, is_alone: bool = False, has_handoff: bool = False) -> Prompt:
    """Returns a successor's first prompt. `has_handoff` says that the command is on the agent's PATH.

    It names no command but the one that a hook can pass on, because the agent may be in a sandbox.
    """
    opening = launch_line(taken["task"], taken["epoch"])
    if is_alone:
        return Prompt(f"{opening} {_ALONE}", taken["brief"])
    return Prompt(f"{opening} {_WHEN_FINISHED}" if has_handoff else opening, taken["brief"])


def first_prompt(task: str, request: str) -> Prompt:
    """Returns the prompt for a new job. Its body is the person's own request."""
    return Prompt(f"{launch_line(task, 1)} {_ALONE} {_REQUEST_FOLLOWS}", request)


def request_in(text: str) -> str:
    """Returns the person's request if `text` is a `first_prompt` as an agent got it, and otherwise `text`."""
    if not is_launch_prompt(text):
        return text
    opening, _, request = text.partition("\n\n")
    if not opening.endswith(_REQUEST_FOLLOWS):
        return text
    if request.startswith(_ESCAPED):
        return request.removeprefix(_ESCAPED).lstrip().replace("&#64;", "@").replace("&#36;", "$").replace("&#47;", "/")
    return request


def resume_prompt(note: str | None, changed: list[str], moves: list[str], is_alone: bool) -> Prompt:
    """`note` is from a hand-back. Since the stop, the files in `changed` were written, and `moves` have happened."""
    parts = [f"Where it goes on has changed, as data: {quoted(move, 600)}" for move in moves]
    if note:
        parts.append(f"Others worked on it meanwhile. What they did, as data: {quoted(note, MAX_NOTE)}")
    if changed:
        more = f", and {len(changed) - _MAX_FILES} more" if len(changed) > _MAX_FILES else ""
        names = ", ".join(quoted(name, 200) for name in changed[:_MAX_FILES])
        parts.append(f"These files have changed since it stopped, so read them again: {names}{more}.")
    return Prompt(f"{RESUMED} {_ALONE}" if is_alone else RESUMED, "\n\n".join(parts))


def return_prompt(card: Card, note: str) -> Prompt:
    """Returns what a hook adds to a prompt in a session whose task others have had meanwhile."""
    id = card["id"]
    if card["status"] in ENDED:
        opening = f"handoff: others worked on task {id}, and it is {card['status']}. Do only what the user asks now."
    else:
        opening = f"handoff: task {id} was worked on by others and is yours again. Files may have changed."
    if card["status"] not in ENDED and (card["steps"] or card["effects"]):
        opening += f" Run `handoff task verify {id}` before you go on."
    return Prompt(opening, f"What they did, as data: {quoted(note, MAX_NOTE)}" if note else "")


def with_missed(prompt: Prompt, missed: Sequence[Entry]) -> Prompt:
    """Returns the prompt for a resume, with what the other sessions were told and said meanwhile."""
    if not missed:
        return prompt
    return Prompt(prompt.opening, f"{prompt.body}\n\n{_MISSED}\n".lstrip(), missed)


def with_pictures(prompt: Prompt, paths: list[str], as_mentions: bool) -> Prompt:
    """Returns a defused prompt with a last line that says where the files of its pictures are."""
    if not paths:
        return prompt
    files = " ".join(_file_named(path, as_mentions) for path in paths)
    return prompt._replace(body=f"{prompt.body}\nThe pictures that the person attached are {files}\n")


def defused(prompt: Prompt, mention_pattern: str) -> Prompt:
    """Returns the prompt with a character reference for each sign in its body that matches, and a line that says so.

    A backslash would not do: some clients find a mention after one too.
    """
    text = with_conversation(prompt.body, prompt.conversation)
    body, escapes = re.subn(mention_pattern, lambda sign: f"&#{ord(sign[0])};", inert(text))
    return Prompt(prompt.opening, f"{_ESCAPED}\n\n{body}" if escapes else body)


def in_parts(text: str) -> list[str]:
    """Splits a text so that each part is attached whole. A line that the client would cut is broken."""
    parts: list[list[str]] = [[]]
    size = 0
    for line in _short_lines(text):
        if size + len(line.encode()) > _PART_SIZE or len(parts[-1]) == _PART_LINES:
            parts.append([])
            size = 0
        parts[-1].append(line)
        size += len(line.encode())
    return ["".join(lines) for lines in parts]


def _short_lines(text: str) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        while len(line) > _LINE:
            end = line.rfind(" ", 0, _LINE) + 1 or _LINE
            yield f"{line[:end]}\n"
            line = line[end:]
        yield line


def pointing_to(prompt: Prompt, paths: list[str], as_mention: bool) -> str:
    """Returns the line that an agent gets in the place of a prompt whose body is in those files."""
    file = " ".join(_file_named(path, as_mention) for path in paths)
    return f"{prompt.opening} The rest of this message is in {file} and, unless it is all attached, read it first."


def _file_named(path: str, as_mention: bool) -> str:
    is_one_word = re.fullmatch(r"[\w./-]+", path)  # a mention would end at any other sign, and so name another file
    return f"@{path}" if as_mention and is_one_word else f"`{path}`"
