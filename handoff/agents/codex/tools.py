"""Pairs Codex's tool calls with their results, which may come as an output, as an item or through a later poll."""

import re
from collections.abc import Iterator

from handoff.agents.codex.outputs import Ending, ending_of_item, ending_of_output
from handoff.agents.codex.script import Script, printed_endings
from handoff.agents.jsonl import Record, blocks, embedded, mapping, string, text_of
from handoff.agents.shared.events import absolute, answer
from handoff.agents.shared.tool_events import ToolNames, patched_files, todos
from handoff.formats.conversation import Event, ToolCall, ToolResult

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell_call")
_HARMLESS = (
    *("update_plan", "view_image", "write_stdin", "wait", "wait_agent", "close_agent", "request_user_input"),
    *("read_file", "list_dir", "grep_files", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
    "message_user__request_user_input",  # as a script names it
)
_TOOLS = ToolNames(_SHELLS, ("apply_patch",), ("exec", *_HARMLESS))
_PATCH_COMMAND = re.compile(
    r"(?:\bcd +(?P<folder>[^\n&]{1,500}?) *&& *)?\bapply_?patch\b[^\n]{0,40}\s*"
    r"\*\*\* Begin Patch(?P<patch>.*?)(?:\n\*\*\* End Patch['\"]?(?:\s*\n\w+$)?|\Z)",
    re.DOTALL | re.MULTILINE,
)


class Tools:
    """One call of the client's may be several calls here, as when a command also applies a patch."""

    def __init__(self) -> None:
        self._unsettled: dict[str, list[str]] = {}  # by the client's id, ours, until an item records the end
        self._settled: set[str] = set()
        self._running: dict[str, list[str]] = {}  # by handle, the ids that a poll of it tells about
        self._polls: dict[str, str] = {}  # by a poll's id, its handle
        self._scripts: dict[str, Script] = {}  # by id, those with no output yet
        self._scripted: dict[str, str] = {}  # by command, the id of one that outlasted its script
        self._questions: dict[str, list[Record]] = {}  # by id, those with no answer yet

    def call(self, payload: Record) -> Iterator[Event]:
        id, tool = string(payload.get("call_id")), string(payload.get("name")) or string(payload.get("type"))
        given = payload.get("arguments") or payload.get("action")
        call = _TOOLS.call(id, tool, {"input": payload["input"]} if "input" in payload else given)
        arguments = mapping(call.arguments)
        if namespace := string(payload.get("namespace")).rstrip("_"):
            call = call._replace(tool=f"{namespace}__{tool}")
            if call.kind in ("harmless", "other"):
                call = call._replace(text=f"{namespace}__{call.text}")
        yield from self._start(id, _command_and_patch(call) if call.kind == "shell" else [call])
        if tool == "exec":
            script = self._scripts[id] = Script(string(arguments.get("input")))
            if script.plan:
                yield script.plan
        elif tool == "update_plan" and "plan" in arguments:
            yield todos(arguments["plan"], "step")
        elif tool == "write_stdin":
            self._polls[id] = f"session {arguments.get('session_id')}"
        elif tool == "wait":
            self._polls[id] = f"cell {arguments.get('cell_id')}"
        elif tool == "request_user_input":
            self._questions[id] = blocks(arguments.get("questions"))

    def output(self, payload: Record, at: float) -> Iterator[Event]:
        id, text = string(payload.get("call_id")), text_of(payload.get("output"))
        ending = ending_of_output(text)
        if script := self._scripts.pop(id, None):
            yield from self._end(id, ending)
            yield from self._end_script(id, script, ending)
        elif handle := self._polls.pop(id, None):
            yield from self._end(id, Ending("ok", ending.output))
            # A poll that was itself rejected or cut short has no header, and says nothing about the command.
            if "\nOutput:\n" in text:
                yield from self._end_polled(handle, ending)
        else:
            yield from self._end(id, ending)
        for asked in self._questions.pop(id, ()):
            given = mapping(embedded(text).get("answers")).get(string(asked.get("id")))
            yield answer(asked.get("question"), mapping(given).get("answers"), at)

    def verified_answers(self, payload: Record, at: float) -> Iterator[Event]:
        """Yields the answers to a question that a script asked. Those of a direct call come with its output."""
        if string(payload.get("call_id")) not in self._questions:
            for asked in blocks(payload.get("questions")):
                yield answer(asked.get("question"), asked.get("answer"), at)

    def finished(self, id: str, item: Record) -> Iterator[Event]:
        """The client's record that a command or a patch has ended. It outranks any output."""
        if id not in self._unsettled and id not in self._settled:
            command = _command(item)
            self._tick_off(command)
            if earlier := self._scripted.pop(command, None):
                id = earlier
            elif command:
                yield from self._start(id, _command_and_patch(_TOOLS.call(id, "exec_command", {"cmd": command})))
            else:
                patch = _TOOLS.call(id, "apply_patch", {"changes": item.get("changes")})
                yield from self._start(id, [patch._replace(paths=tuple(_changed(item)))])
        yield from self._end(id, ending_of_item(item))
        self._unsettled.pop(id, None)
        self._settled.add(id)

    def abandon_scripts(self) -> Iterator[Event]:
        """The calls of scripts that never answered."""
        for id, script in self._scripts.items():
            yield from _spelled_out(id, script)
        self._scripts.clear()

    def _start(self, id: str, calls: list[ToolCall]) -> list[ToolCall]:
        self._unsettled[id] = [call.id for call in calls]
        return calls

    def _end(self, id: str, ending: Ending) -> Iterator[Event]:
        if ending.handle:
            self._running.setdefault(ending.handle, []).append(id)
        for part in self._unsettled.get(id, ()):
            yield ToolResult(part, ending.outcome, ending.output)

    def _end_polled(self, handle: str, ending: Ending) -> Iterator[Event]:
        for id in self._running.pop(handle, ()):
            yield from self._end(id, ending)

    def _tick_off(self, command: str) -> None:
        """Takes a finished command, or with none a finished patch, off the scripts that are running."""
        for script in self._scripts.values():
            if not command:
                script.files = []
            elif command in script.commands:
                script.commands.remove(command)
            elif template := next((text for text in script.commands if "${" in text), None):
                script.commands.remove(template)

    def _end_script(self, id: str, script: Script, ending: Ending) -> Iterator[Event]:
        printed = printed_endings(ending.output)
        if script.polls and len(script.polls) == len(printed) and not script.commands:
            for handle, polled in zip(script.polls, printed, strict=True):
                yield from self._end_polled(handle, polled)
        if len(printed) != len(script.commands):
            printed = [own for own in printed if own.handle]
        own_endings = iter(printed if len(printed) == len(script.commands) else ())
        for call in _spelled_out(id, script):
            own = next(own_endings, None)
            if call.kind == "shell" and (own or ending).handle:
                self._scripted[call.text] = call.id
            elif call.kind == "shell" and not own and ending.outcome == "ok":
                # The script ran to its end, which does not say that the command succeeded.
                call = call._replace(kind="other", text=f"exec {call.text}")
            yield from self._start(call.id, [call])
            yield from self._end(call.id, own or ending)


def _command_and_patch(call: ToolCall) -> list[ToolCall]:
    """Returns a shell call with its command, and apart from it any patch that the command applies."""
    command = _command(mapping(call.arguments))
    if "*** Begin Patch" not in command or not (patches := list(_PATCH_COMMAND.finditer(command))):
        return [call._replace(text=command)]
    names: list[str] = []
    for patch in patches:
        folder = absolute((patch["folder"] or "").strip("'\""), string(call.arguments.get("workdir")))
        names += (absolute(name, folder) for name in patched_files(patch["patch"]))
    edit = call._replace(id=f"{call.id}/patch", kind="edit", text="apply_patch", paths=tuple(names))
    rest = _PATCH_COMMAND.sub("", command).strip()
    return [edit, call._replace(text=rest)] if rest else [edit]


def _spelled_out(id: str, script: Script) -> list[ToolCall]:
    """Returns what a script calls that the client has not recorded by itself, commands first."""
    calls = []
    for number, command in enumerate(script.commands):
        calls.append(ToolCall(f"{id}/{number}", "shell", command, (), "exec_command", {"cmd": command}))
    if script.files:
        calls.append(ToolCall(f"{id}/patch", "edit", "apply_patch", tuple(script.files), "apply_patch"))
    for tool in script.tools:
        if tool not in (*_SHELLS, *_HARMLESS, "apply_patch"):
            calls.append(ToolCall(f"{id}/{tool}", "other", tool, (), tool))
    return calls


def _command(arguments: Record) -> str:
    command = arguments.get("cmd") or arguments.get("command")
    if not isinstance(command, list):
        return string(command)
    words = list(map(string, command))
    return words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command") else " ".join(words)


def _changed(item: Record) -> Iterator[str]:
    for name, change in mapping(item.get("changes")).items():
        yield name
        yield string(mapping(change).get("move_path"))
