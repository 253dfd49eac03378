"""Makes the events that several clients record alike, and does for every reader what none should do itself."""

import ntpath
import posixpath
import re
from collections.abc import Iterable, Iterator

from handoff.agents.jsonl import Record, mapping, string
from handoff.agents.whole_file import CUT
from handoff.formats.conversation import Event, Folder, Goal, Picture, Plan, Reply, Request, Skill, Summary, ToolCall

SKILL_FOLDER = "Base directory for this skill: "  # begins a line of a skill's text in several clients

_DATA_URL = re.compile(r"data:([^;,]*);base64,")


def normalised(events: Iterable[Event]) -> Iterator[Event]:
    """Makes the paths of edits absolute, and drops empty texts and a folder or a goal that has not changed."""
    folder = goal = ""
    for event in events:
        match event:
            case Folder():
                if event.path and event.path != folder:
                    folder = event.path
                    yield event
            case ToolCall(kind="edit"):
                paths = tuple(dict.fromkeys(absolute(name, folder) for name in event.paths if name))
                yield event._replace(text=" ".join((event.text, *paths[:1])), paths=paths)
            case Request() | Reply() | Summary() | Plan():
                if text := event.text.strip():
                    yield event._replace(text=text)
            case Goal():
                if event.text != goal:
                    goal = event.text
                    yield event
            case _:
                yield event


def absolute(name: str, folder: str) -> str:
    """Joins by the rules of the system that wrote the transcript."""
    paths = ntpath if ntpath.splitdrive(folder)[0] or ntpath.splitdrive(name)[0] else posixpath
    return str(paths.normpath(paths.join(folder, name)))


def answer(question: object, chosen: object, at: float) -> Request:
    """Returns what the person answered through a question tool: a text, or a list of the options that they chose."""
    if isinstance(chosen, list):
        chosen = ", ".join(map(string, chosen))
    # Without a question it would pass for a typed request, and be published.
    return Request(string(chosen), string(question) or "A question", at)


def picture(media_type: object, data: object = "", source: object = "") -> Iterator[Picture]:
    """Yields the picture that an attachment is, if it is one. `data` is base64, or a URL that may hold the bytes."""
    kind, content, origin = string(media_type), string(data), string(source)
    if inline := _DATA_URL.match(content):
        kind, content = kind or inline[1], content[inline.end() :]
    elif ":" in content:
        content, origin = "", origin or content
    if CUT in content:
        content = ""
    if not kind or kind.startswith("image/"):
        yield Picture(kind, content, origin)


def inline_pictures(parts: Iterable[Record]) -> Iterator[Picture]:
    """Yields the pictures among the parts of a message in the format of Google's API."""
    for part in parts:
        if inline := mapping(part.get("inlineData")):
            yield from picture(inline.get("mimeType"), inline.get("data"))


def skill(text: str, name: str = "", folder: str = "") -> Skill:
    """Returns a loaded skill. Its text may name its folder, and a skill is called as its folder is."""
    folder = folder or text.partition(SKILL_FOLDER)[2].partition("\n")[0].strip()
    if not folder:
        return Skill(name, "", text)
    return Skill(name or ntpath.basename(folder), absolute("SKILL.md", folder), text)
