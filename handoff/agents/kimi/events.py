"""A Kimi Code session as events."""

import re
from collections.abc import Iterator

from handoff.agents.jsonl import Record, blocks, mapping, record, string, text_of
from handoff.agents.shared.events import answer, normalised, picture
from handoff.agents.shared.tool_events import OpenCalls, ToolNames, outcome_of_exit, todos
from handoff.agents.whole_file import lines
from handoff.base.times import moment
from handoff.formats.conversation import Event, Folder, Goal, Outcome, Plan, Reply, Request, Skill, Summary, ToolResult

_HARMLESS = (
    *("Read", "ReadMediaFile", "Grep", "Glob", "WebSearch", "FetchURL", "Skill", "AskUserQuestion", "NotifyUser"),
    *("TodoList", "TaskList", "TaskOutput", "WaitFor", "CronList", "EnterPlanMode", "ExitPlanMode"),
    *("CreateGoal", "GetGoal", "SetGoalBudget", "UpdateGoal"),
)
_TOOLS = ToolNames(("Bash",), ("Write", "Edit"), _HARMLESS)
_REFUSED = re.compile(r'Tool "[^"]+" was (?:not run|denied)')
_EXIT = re.compile(r"Command failed with exit code: (-?\d{1,10})\.")
_STORED_PICTURE = re.compile(r"blobref:([^;]+);")


def _standing_records(path: str) -> Iterator[Record]:
    """Yields what was not undone. An undo is a switch to a new branch, which names the last line that it keeps."""
    undone: set[int] = set()
    for number, (_, line) in enumerate(lines(path), 1):
        entry = record(line) if b'"agent.switched"' in line else {}
        kept = mapping(entry.get("base")).get("line")
        if entry.get("type") == "agent.switched" and isinstance(kept, int):
            undone.update(range(max(kept, 0) + 1, number))
    for number, (_, line) in enumerate(lines(path), 1):
        if number not in undone:
            yield record(line)


def read_events(path: str) -> Iterator[Event]:
    calls = OpenCalls()
    return normalised(event for entry in _standing_records(path) for event in _of_record(entry, calls))


def _of_record(entry: Record, calls: OpenCalls) -> Iterator[Event]:
    at, task = moment(entry.get("time")) or 0, mapping(entry.get("info"))
    id = string(task.get("parentToolCallId"))
    match entry.get("type"):
        case "profile.bind":
            yield Folder(string(mapping(entry.get("environmentDisclosure")).get("cwd")))
        case "context.append_message":
            yield from _of_message(mapping(entry.get("message")), at)
        case "context.append_loop_event":
            yield from _of_step(mapping(entry.get("event")), at, calls)
        case "task.started" if task.get("detached"):
            calls.in_background(id, calls.answered(id))
        case "task.terminated":
            yield from calls.reported(id, string(task.get("status")))
        case "interaction.resolved":
            for question, chosen in mapping(mapping(entry.get("response")).get("answers")).items():
                yield answer(question, chosen, at)
        case "context.apply_compaction":
            yield Summary(string(entry.get("summary")))
        case "tools.update_store" if entry.get("key") == "todo":
            yield todos(entry.get("value"), "title")
        case "goal.create":
            yield Goal(string(entry.get("objective")))
        case "goal.update" if entry.get("status") == "complete":
            yield Goal("")
        case "goal.clear":
            yield Goal("")


def _of_message(message: Record, at: float) -> Iterator[Event]:
    """A message's origin tells what a person typed from skills, reminders, notices and what hooks print."""
    origin, content = mapping(message.get("origin")), message.get("content")
    if origin.get("trigger") == "user-slash":
        name = string(origin.get("skillName") or origin.get("commandName"))
        arguments = string(origin.get("skillArgs") or origin.get("commandArgs"))
        yield Request(f"/{name} {arguments}", at=at)
    if origin.get("kind") == "skill_activation":
        yield _skill(origin, text_of(content))
    elif origin.get("kind") == "user":
        skills, parts = blocks(origin.get("skillActivations")), blocks(content)  # each skill has one of the first parts
        yield Request(string(content) or text_of(parts[len(skills) :]), at=at)
        for part in parts:
            if url := string(mapping(part.get("imageUrl")).get("url")):
                stored = _STORED_PICTURE.match(url)
                yield from picture(stored[1] if stored else "", url)
        for activation, part in zip(skills, parts, strict=False):
            yield _skill(activation, string(part.get("text")))


def _skill(activation: Record, text: str) -> Skill:
    return Skill(string(activation.get("skillName")), string(activation.get("skillPath")), text)


def _of_step(event: Record, at: float, calls: OpenCalls) -> Iterator[Event]:
    id = string(event.get("toolCallId"))
    if event.get("type") == "content.part":
        yield Reply(string(mapping(event.get("part")).get("text")), at)
    elif event.get("type") == "tool.call":
        yield _TOOLS.call(id, string(event.get("name")), event.get("args"))
        if event.get("name") == "ExitPlanMode":
            yield Plan(string(mapping(event.get("display")).get("plan")))
    elif event.get("type") == "tool.result":
        result = mapping(event.get("result"))
        output = text_of(result.get("output"))
        yield ToolResult(id, "still running" if id in calls.running else _outcome(result, output), output)


def _outcome(result: Record, output: str) -> Outcome:
    if not result.get("isError"):
        return "ok"
    last_line = output[-200:].rstrip().rpartition("\n")[2]
    if _REFUSED.match(output):
        return "refused"
    if code := _EXIT.search(last_line):
        return outcome_of_exit(int(code[1]))
    if "killed by timeout" in last_line:
        return "timed out"
    return "interrupted" if last_line.endswith(("Interrupted by user", "Session closed", " was aborted")) else "failed"
