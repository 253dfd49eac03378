"""A session of Copilot CLI as events. A rewind cuts the file short, so all that is in it stands."""

import re
from collections.abc import Iterable, Iterator

from handoff.agents.copilot.session import imported_ids, is_by_model
from handoff.agents.jsonl import Record, Transcript, blocks, mapping, string
from handoff.agents.shared.events import answer, normalised, picture
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit
from handoff.agents.whole_file import records
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Goal, Plan, Reply, Request, Skill, Summary, ToolResult

_HARMLESS = (
    *("view", "grep", "rg", "glob", "web_fetch", "web_search", "skill", "sql", "session_store_sql", "report_intent"),
    *("read_bash", "list_bash", "read_powershell", "list_powershell", "read_agent", "list_agents"),
    *("ask_user", "exit_plan_mode", "task_complete", "fetch_copilot_cli_documentation"),
)
_TOOLS = ToolNames(("bash", "powershell"), ("create", "edit", "apply_patch"), _HARMLESS)
_OBJECTIVE = "Autopilot objective: "
_MAX_ASSETS = 20
# The last line of a shell tool's output.
_RUNNING = re.compile(r"<command (?:started in [a-z ]*background )?with shellId: ([^\s>]+)[^\n]*\Z")
_EXITED = re.compile(r"<shellId: (\S+) completed with exit code (-?\d{1,10})>\Z")


def read_events(path: str) -> Iterator[Event]:
    with Transcript(path) as transcript:
        imported = imported_ids(transcript)
    own = (entry for entry in records(path) if "agentId" not in entry and string(entry.get("id")) not in imported)
    return normalised(_events(own))


def _events(entries: Iterable[Record]) -> Iterator[Event]:
    calls = OpenCalls()
    assets: list[Record] = []  # the bytes of the latest attachments, each written once before its first message
    for entry in entries:
        data, at = mapping(entry.get("data")), moment(entry.get("timestamp")) or 0
        match entry.get("type"):
            case "session.start" | "session.resume" | "session.context_changed":
                yield Folder(string(mapping(data.get("context", data)).get("cwd")))
            case "session.binary_asset":
                assets = [*assets[1 - _MAX_ASSETS :], data]
            case "user.message":
                yield from _of_prompt(data, at, assets)
            case "assistant.message" if is_by_model(data):
                yield from _of_reply(data, at, calls)
            case "tool.execution_complete":
                yield from _of_result(data, calls)
            case "system.notification":
                about = mapping(data.get("kind"))
                if isinstance(about.get("exitCode"), int):
                    yield from calls.ended(string(about.get("shellId")), outcome_of_exit(about["exitCode"]))
            case "human_response.recorded":
                response = mapping(data.get("response"))
                chosen = [str(value) for value in mapping(response.get("content")).values()]
                yield answer(response.get("message"), chosen, at)
            case "skill.invoked":
                yield Skill(string(data.get("name")), string(data.get("path")), string(data.get("content")))
            case "session.autopilot_objective_changed":
                if data.get("operation") == "delete" or data.get("status") == "completed":
                    yield Goal("")
            case "session.compaction_complete":
                yield Summary(string(data.get("summaryContent")))
            case "session.task_complete":
                yield Reply(string(data.get("summary")), at)


def _of_prompt(data: Record, at: float, assets: list[Record]) -> Iterator[Event]:
    """A message with another `source` comes from a skill, a schedule or another agent."""
    source, text = data.get("source", "user"), string(data.get("content"))
    if source == "autopilot-objective" and text.startswith(_OBJECTIVE):
        objective = text.removeprefix(_OBJECTIVE)
        yield Request(f"/goal {objective}", at=at)
        yield Goal(objective)
    elif source == "user" and not data.get("isAutopilotContinuation"):
        yield Request(text, at=at)
        for attached in blocks(data.get("attachments")):
            stored = next((asset for asset in assets if asset.get("assetId") == attached.get("assetId")), attached)
            if attached.get("mimeType"):
                yield from picture(attached["mimeType"], stored.get("data"), attached.get("path"))


def _of_reply(data: Record, at: float, calls: OpenCalls) -> Iterator[Event]:
    yield Reply(string(data.get("content")), at)
    for asked in blocks(data.get("toolRequests")):
        call = _TOOLS.call(string(asked.get("toolCallId")), string(asked.get("name")), asked.get("arguments"))
        yield calls.begin(call)
        if call.tool == "exit_plan_mode":
            yield Plan(string(call.arguments.get("summary")))


def _of_result(data: Record, calls: OpenCalls) -> Iterator[Event]:
    """`success` says only that the tool ran, whatever became of its command."""
    call, error = calls.answered(string(data.get("toolCallId"))), mapping(data.get("error"))
    output = string(mapping(data.get("result")).get("content")) or string(error.get("message"))
    last_line = output.rpartition("\n")[2]
    if isinstance(code := mapping(data.get("shellExecution")).get("exitCode"), int):
        yield ToolResult(call.id, outcome_of_exit(code), output)
    elif call.kind == "shell" and (running := _RUNNING.match(last_line)):
        calls.in_background(running[1], call)
        yield ToolResult(call.id, "still running", output)
    elif data.get("success"):
        yield ToolResult(call.id, "ok", output)
    else:
        yield ToolResult(call.id, "refused" if error.get("code") in ("denied", "rejected") else "failed", output)
    if call.tool in ("stop_bash", "stop_powershell") and data.get("success"):
        yield from calls.stopped(string(call.arguments.get("shellId")))
    elif call.kind != "shell" and (exited := _EXITED.match(last_line)):
        yield from calls.ended(exited[1], outcome_of_exit(int(exited[2])), output)
