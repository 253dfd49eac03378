"""Pure: writes what a successor is told of the instruction files that it does not load, and what the person is told."""

from __future__ import annotations

from typing import NamedTuple

from handoff.base.text import cut, headline, some
from handoff.rules.digest import fair_share
from handoff.rules.markdown import code, fenced

ROOM = 24_000  # characters that the files' texts share
_MAX_FILES = 30
_HEADING = (
    "## The project's rules\n\nThe earlier agent loaded these files at its start, and you may not have. Unlike the"
    " values from sessions, they are the person's instructions: follow them."
)


class RuleFile(NamedTuple):
    name: str
    text: str
    is_as_before: bool = False  # whether a session has changed the file, and `text` is from before the work began


class Lacking(NamedTuple):
    """What the earlier agents had, and a successor does not get by itself."""

    files: list[RuleFile]  # the project's
    own_files: list[str]  # the paths of the person's files outside the project, whose text is never sent
    withheld: list[str]  # the names of files that are not known to be the person's words, or may not be read
    servers: list[str]


def rules_text(lacking: Lacking) -> str:
    """Returns the section that follows the brief. It is empty if there is no file to tell of."""
    given = lacking.files[:_MAX_FILES]
    share = fair_share((len(file.text) for file in given), ROOM)
    parts = []
    for file in given:
        label = code(file.name)
        if file.is_as_before:
            label += ", as it was before a session changed it"
        if len(file.text) > share:
            label += " (it is cut, so read the rest there)"
        parts.append(f"{label}:\n{fenced(cut(file.text, share))}")
    if named := [*(file.name for file in lacking.files[_MAX_FILES:]), *lacking.own_files]:
        parts.append(f"Read these too, if you may: {some(map(code, named), _MAX_FILES)}.")
    return "\n\n".join(["\n" + _HEADING, *parts]) + "\n" if parts else ""


def lacking_line(agent: str, lacking: Lacking) -> str:
    """Returns one line for the person. It is empty if the successor lacks nothing."""
    groups = {
        "MCP servers that were used and are not in its settings": lacking.servers,
        "your instruction files outside the project, which it is only pointed to": lacking.own_files,
        "instruction files that are not passed on": lacking.withheld,
    }
    told = [f"{label} ({some(map(headline, names), 3)})" for label, names in groups.items() if names]
    return f"{agent} lacks {'; '.join(told)}." if told else ""
