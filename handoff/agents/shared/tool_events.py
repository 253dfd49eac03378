"""Makes the events for tool calls, their results and to-do lists from what several clients record alike."""

import ntpath
import posixpath
import re
from collections.abc import Iterable
from typing import Literal

from handoff.agents.shared.jsonl import Record, blocks, string
from handoff.formats.conversation import Todos, ToolCall, ToolResult

Outcome = Literal["ok", "failed", "refused", "timed out", "interrupted", "still running"]

_OUTPUT_END = 2000
_EXITS: dict[int, Outcome] = {0: "ok", 124: "timed out", 130: "interrupted"}
# Only arguments that name a target. Others may hold the text of a message or a file.
_MAIN_ARGUMENTS = ("file_path", "filePath", "path", "dir_path", "url", "pattern", "query", "description")
_PATCHED_FILE = re.compile(r"\n\*\*\* (?:Add File|Update File|Delete File|Move to): ([^\r\n]+)")


def edit(id: str, tool: str, names: Iterable[str], folder: str) -> ToolCall:
    paths = tuple(dict.fromkeys(absolute(name, folder) for name in names if name))
    return ToolCall(id, "edit", " ".join((tool, *paths[:1])), paths)


def named_call(id: str, tool: str, arguments: Record, harmless: bool) -> ToolCall:
    """A call that is neither a command nor an edit."""
    main = next(filter(None, (string(arguments.get(name)) for name in _MAIN_ARGUMENTS)), "")
    return ToolCall(id, "harmless" if harmless else "other", f"{tool} {main}".strip())


def result(id: str, outcome: Outcome, output: str) -> ToolResult:
    return ToolResult(id, outcome, output[-_OUTPUT_END:])


def outcome_of_exit(code: int) -> Outcome:
    return _EXITS.get(code, "failed")


def todos(items: object, text_field: str) -> Todos:
    """A cancelled item is neither open nor done."""
    steps = [(string(item.get(text_field)), item.get("status")) for item in blocks(items)]
    return Todos(
        open=tuple(text for text, status in steps if text and status in ("pending", "in_progress", "blocked")),
        done=tuple(text for text, status in steps if text and status == "completed"),
    )


def patched_files(patch: str) -> list[str]:
    """The files that a patch in the `*** Begin Patch` format names."""
    return [name.strip() for name in _PATCHED_FILE.findall(patch)]


def absolute(name: str, folder: str) -> str:
    """Joins by the rules of the system that wrote the transcript."""
    paths = ntpath if ntpath.splitdrive(folder)[0] or ntpath.splitdrive(name)[0] else posixpath
    return str(paths.normpath(paths.join(folder, name)))
