"""A Gemini CLI session as events."""

import os
import re
from collections.abc import Iterator

from handoff.agents.gemini.chat import is_own, request
from handoff.agents.gemini.history import standing_messages, summary
from handoff.agents.jsonl import WINDOW, Record, blocks, embedded, mapping, string, text_of
from handoff.agents.shared.events import answer, inline_pictures, normalised, skill
from handoff.agents.shared.tool_events import ToolNames, outcome_of_exit, todos
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Outcome, Plan, Reply, Request, Summary, ToolCall, ToolResult

_HARMLESS = (
    *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content", "web_fetch"),
    *("google_web_search", "write_todos", "ask_user", "enter_plan_mode", "exit_plan_mode", "activate_skill"),
)
_TOOLS = ToolNames(("run_shell_command",), ("write_file", "replace"), _HARMLESS)
# The client puts these in the model's mouth.
_FILLERS = (
    "Got it. Thanks for the additional context!",
    "[The previous response was interrupted before it completed.]",
)
_SHELL_OPENINGS: dict[str, Outcome] = {
    "Command was automatically cancelled": "timed out",
    "Command was cancelled by user": "interrupted",
    "Command moved to background": "still running",
    "Command is running in background": "still running",
}
# The lines that follow a command's output. Newer versions leave out those with nothing to say.
_FOOTER = re.compile(
    r"(?:\nExit Code: (?P<code>.+))?(?:\nSignal: (?P<signal>.+))?(?:\nBackground PIDs: .+)?\nProcess Group PGID: .+\Z"
    r"|\nExit Code: (?P<last>.+)\Z"
)
_APPROVED_PLAN = re.compile(r"plan is stored at: (.+)")
_SKILL_FOLDER = re.compile(r"Resources loaded from `(.+)`:")


def read_events(path: str, session: str, folder: str) -> Iterator[Event]:
    return normalised(_events(path, session, folder))


def _events(path: str, session: str, folder: str) -> Iterator[Event]:
    yield Folder(folder)
    for message in filter(is_own, standing_messages(path, session)):
        at = moment(message.get("timestamp")) or 0
        if text := summary(message):
            yield Summary(text)
        elif text := request(message):
            yield Request(text, at=at)
            yield from inline_pictures(blocks(message.get("content")))
        elif message.get("type") == "gemini":
            if (text := _spoken(message.get("content"))) not in _FILLERS:
                yield Reply(text, at)
            for stored in blocks(message.get("toolCalls")):
                yield from _of_call(stored, at)


def _spoken(content: object) -> str:
    return (string(content) or text_of([part for part in blocks(content) if not part.get("thought")])).strip()


def _of_call(stored: Record, at: float) -> Iterator[Event]:
    call = _TOOLS.call(string(stored.get("id")), string(stored.get("name")), stored.get("args"))
    yield call
    status, output = stored.get("status"), _output(stored)
    if status == "cancelled":
        never_ran = call.kind == "edit" or "User denied" in output[:100]
        yield ToolResult(call.id, "refused" if never_ran else "interrupted", output)
    elif status in ("success", "error"):
        outcome: Outcome = "ok" if status == "success" else "failed"
        if call.kind == "shell":
            outcome, output = _command_ending(output, outcome)
        yield ToolResult(call.id, outcome, output)
    if status == "success":
        yield from _effects(call, output, string(stored.get("resultDisplay")), at)


def _effects(call: ToolCall, output: str, shown: str, at: float) -> Iterator[Event]:
    """Yields the to-do list, the plan, the skill or the answers that a call brings."""
    if call.tool == "write_todos":
        yield todos(call.arguments.get("todos"), "description")
    elif call.tool == "exit_plan_mode":
        yield from _approved_plan(output)
    elif call.tool == "activate_skill":
        folder = _SKILL_FOLDER.search(shown)
        yield skill(output, string(call.arguments.get("name")), folder[1] if folder else "")
    elif call.tool == "ask_user":
        answers = mapping(embedded(output).get("answers"))
        for number, asked in enumerate(blocks(call.arguments.get("questions"))):
            yield answer(asked.get("question"), answers.get(str(number)), at)


def _output(call: Record) -> str:
    responses = (mapping(mapping(part.get("functionResponse")).get("response")) for part in blocks(call.get("result")))
    text = next(filter(None, (string(r.get("output")) or string(r.get("error")) for r in responses)), "")
    return text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _command_ending(output: str, usual: Outcome) -> tuple[Outcome, str]:
    """The call's status is `success` whatever the command's exit code."""
    for opening, outcome in _SHELL_OPENINGS.items():
        if output.startswith(opening):
            return outcome, output
    if not (footer := _FOOTER.search(output, max(0, len(output) - 500))):
        return usual, output
    output, code = output[: footer.start()].removeprefix("Output: "), footer["code"] or footer["last"] or ""
    if footer["signal"] not in (None, "0", "(none)"):
        return "interrupted", output
    return outcome_of_exit(int(code)) if re.fullmatch(r"-?\d+", code) else usual, output


def _approved_plan(output: str) -> Iterator[Plan]:
    """The chat has only the name of the plan's file."""
    named = _APPROVED_PLAN.search(output)
    if named and named[1].endswith(".md") and os.path.isfile(named[1]) and os.access(named[1], os.R_OK):
        with open(named[1], encoding="utf-8", errors="replace") as file:
            yield Plan(file.read(WINDOW))
