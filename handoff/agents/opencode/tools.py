"""The tools of OpenCode 1 and 2. A session that the upgrade copied keeps the old names of tools and arguments."""

from collections.abc import Iterator

from handoff.agents.jsonl import Record, blocks, string
from handoff.agents.opencode.parts import EDITORS
from handoff.agents.shared.events import answer, skill
from handoff.agents.shared.tool_events import ToolNames, todos
from handoff.formats.conversation import Event, ToolCall, ToolResult

_HARMLESS = (
    *("read", "list", "glob", "grep", "lsp", "webfetch", "websearch", "codesearch", "skill", "question"),
    *("todowrite", "todoread", "plan_enter", "plan_exit", "invalid"),
)
TOOLS = ToolNames(("bash", "shell"), EDITORS, _HARMLESS)


def effects(call: ToolCall, output: str, metadata: Record, at: float) -> Iterator[Event]:
    """Yields the to-do list, the skill or the answers that a completed call brings."""
    if call.tool == "todowrite":
        yield todos(call.arguments.get("todos"), "content")
    elif call.tool == "skill":
        yield skill(output, string(metadata.get("name")), string(metadata.get("directory") or metadata.get("dir")))
    elif call.tool == "question" and isinstance(metadata.get("answers"), list):
        for asked, chosen in zip(blocks(call.arguments.get("questions")), metadata["answers"], strict=False):
            yield answer(asked.get("question"), chosen, at)


def seen_changes(id: str, files: object) -> Iterator[Event]:
    """Yields the client's own comparison of the folder after a step, which sees edits made through the shell."""
    if files and isinstance(files, list):
        yield ToolCall(id, "edit", "patch", tuple(map(string, files)))
        yield ToolResult(id, "ok")
