"""Holds a headless Grok Build to a permission. Only a deny rule outranks the user's allow rules and modes."""

from collections.abc import Iterator
from pathlib import Path

from handoff.agents.terms import HeadlessStart, Terms, as_pattern, guarded_paths

_READING = "read_file,list_dir,grep,todo_write"
# Its tools for MCP cannot be taken away.
_ALWAYS = ("--permission-mode=dontAsk", "--no-subagents", "--no-plan", "--disable-web-search", "--deny=MCPTool")


def terms(start: HeadlessStart) -> Terms:
    """Its rules take a path as it is written: they follow no link, and do not expand `~`."""
    if not start.may_edit:
        return Terms([*_ALWAYS, f"--tools={_READING}"])
    guarded = [*(f"./**/{path}" for path in guarded_paths()), *start.links_out()]
    closed = [*guarded, *(f"{path}/**" for path in guarded), "~*/**", *_all_outside(start.project_folders()[0])]
    rules = ["--allow=Edit(./**)", *(f"--deny=Edit({pattern})" for pattern in closed)]
    return Terms([*_ALWAYS, f"--tools={_READING},search_replace,write", *rules])


def _all_outside(folder: Path) -> Iterator[str]:
    """Yields patterns that match every file outside the folder, by the first sign at which its path differs."""
    path = f"{as_pattern(folder)}/"
    for length in range(1, len(path)):
        same, following = path[:length], path[length]
        if same.endswith("/"):
            yield f"{same}*"
        elif following != "/":
            yield f"{same}/**"
        if following == "/":
            yield f"{same}?*/**"
        elif following != "?":
            yield f"{same}[!{following}]*/**"
