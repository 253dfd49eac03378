"""A Gemini CLI session as events."""

import os
import re
from collections.abc import Iterator

from handoff.agents.gemini.chat import EDITORS, request
from handoff.agents.gemini.history import standing_messages, summary
from handoff.agents.shared.jsonl import WINDOW, Record, blocks, mapping, string, text_of
from handoff.agents.shared.tool_events import Outcome, edit, named_call, outcome_of_exit, result, todos
from handoff.formats.conversation import Event, Folder, Plan, Reply, Request, Summary, ToolCall

_HARMLESS = (
    *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content", "web_fetch"),
    *("google_web_search", "write_todos", "ask_user", "enter_plan_mode", "exit_plan_mode", "activate_skill"),
)
# The client puts these in the model's mouth.
_FILLERS = (
    "Got it. Thanks for the additional context!",
    "[The previous response was interrupted before it completed.]",
)
_SHELL = "run_shell_command"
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


def read_events(path: str, session: str, folder: str) -> Iterator[Event]:
    if folder:
        yield Folder(folder)
    for message in standing_messages(path, session):
        if text := summary(message):
            yield Summary(text)
        elif text := request(message):
            yield Request(text)
        elif message.get("type") == "gemini":
            if (text := _spoken(message.get("content"))) and text not in _FILLERS:
                yield Reply(text)
            for call in blocks(message.get("toolCalls")):
                yield from _of_call(call, folder)


def _spoken(content: object) -> str:
    return (string(content) or text_of([part for part in blocks(content) if not part.get("thought")])).strip()


def _of_call(call: Record, folder: str) -> Iterator[Event]:
    id, tool, arguments = string(call.get("id")), string(call.get("name")), mapping(call.get("args"))
    if tool == _SHELL:
        yield ToolCall(id, "shell", string(arguments.get("command")))
    elif tool in EDITORS:
        yield edit(id, tool, [string(arguments.get("file_path"))], folder)
    else:
        yield named_call(id, tool, arguments, tool in _HARMLESS)
    status, output = call.get("status"), _output(call)
    if status == "cancelled":
        never_ran = tool in EDITORS or "User denied" in output[:100]
        yield result(id, "refused" if never_ran else "interrupted", output)
    elif status in ("success", "error"):
        usual: Outcome = "ok" if status == "success" else "failed"
        outcome, output = _command_ending(output, usual) if tool == _SHELL else (usual, output)
        yield result(id, outcome, output)
    if status == "success" and tool == "write_todos":
        yield todos(arguments.get("todos"), "description")
    elif status == "success" and tool == "exit_plan_mode":
        yield from _approved_plan(output)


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
            yield Plan(file.read(WINDOW).strip())
