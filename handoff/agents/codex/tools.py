"""Pairs Codex's tool calls with their results, which may come as an output, as an item or through a later poll."""

import re
from collections.abc import Iterator

from handoff.agents.codex.outputs import Ending, ending_of_item, ending_of_output
from handoff.agents.codex.script import Script, printed_endings
from handoff.agents.shared.jsonl import Record, embedded, mapping, string, text_of
from handoff.agents.shared.tool_events import absolute, edit, named_call, patched_files, result, todos
from handoff.formats.conversation import Event, ToolCall

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell_call")
_HARMLESS = (
    *("update_plan", "view_image", "write_stdin", "wait", "wait_agent", "close_agent", "request_user_input"),
    *("read_file", "list_dir", "grep_files", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
)
_PATCH_COMMAND = re.compile(
    r"(?:\bcd +(?P<folder>[^\n&]{1,500}?) *&& *)?\bapply_?patch\b[^\n]{0,40}\s*"
    r"\*\*\* Begin Patch(?P<patch>.*?)(?:\n\*\*\* End Patch['\"]?(?:\s*\n\w+$)?|\Z)",
    re.DOTALL | re.MULTILINE,
)


class Calls:
    """One call of the client's may be several calls here, as when a command also applies a patch."""

    def __init__(self) -> None:
        self.folder = ""
        self._unsettled: dict[str, list[str]] = {}  # by the client's id, ours, until an item records the end
        self._settled: set[str] = set()
        self._running: dict[str, list[str]] = {}  # by handle, the ids that a poll of it tells about
        self._polls: dict[str, str] = {}  # by a poll's id, its handle
        self._scripts: dict[str, Script] = {}  # by id, those with no output yet
        self._scripted: dict[str, str] = {}  # by command, the id of one that outlasted its script

    def call(self, payload: Record) -> Iterator[Event]:
        id, tool = string(payload.get("call_id")), string(payload.get("name")) or string(payload.get("type"))
        arguments = embedded(payload.get("arguments")) or mapping(payload.get("action"))
        text = string(payload.get("input")) or string(arguments.get("input"))
        if tool == "exec" and text:
            script = self._scripts[id] = Script(text)
            if script.plan:
                yield script.plan
        elif tool == "apply_patch":
            yield from self._start(id, [edit(id, tool, patched_files(text), self.folder)])
        elif tool in _SHELLS:
            yield from self._start(id, self._shell(id, _command(arguments), string(arguments.get("workdir"))))
        else:
            name = "__".join(filter(None, (string(payload.get("namespace")).rstrip("_"), tool)))
            yield from self._start(id, [named_call(id, name, arguments, tool in _HARMLESS)])
            if tool == "update_plan" and "plan" in arguments:
                yield todos(arguments["plan"], "step")
            elif tool == "write_stdin":
                self._polls[id] = f"session {arguments.get('session_id')}"
            elif tool == "wait":
                self._polls[id] = f"cell {arguments.get('cell_id')}"

    def output(self, payload: Record) -> Iterator[Event]:
        id, text = string(payload.get("call_id")), text_of(payload.get("output"))
        ending = ending_of_output(text)
        if script := self._scripts.pop(id, None):
            yield from self._end_script(id, script, ending)
        elif handle := self._polls.pop(id, None):
            yield from self._end(id, Ending("ok", ""))
            # A poll that was itself rejected or cut short has no header, and says nothing about the command.
            if "\nOutput:\n" in text:
                yield from self._end_polled(handle, ending)
        else:
            yield from self._end(id, ending)

    def finished(self, id: str, item: Record) -> Iterator[Event]:
        """The client's record that a command or a patch has ended. It outranks any output."""
        if id not in self._unsettled and id not in self._settled:
            command = _command(item)
            self._tick_off(command)
            if earlier := self._scripted.pop(command, None):
                id = earlier
            elif command:
                yield from self._start(id, self._shell(id, command, ""))
            else:
                yield from self._start(id, [edit(id, "apply_patch", _changed(item), self.folder)])
        yield from self._end(id, ending_of_item(item))
        self._unsettled.pop(id, None)
        self._settled.add(id)

    def abandon_scripts(self) -> Iterator[Event]:
        """The calls of scripts that never answered."""
        for id, script in self._scripts.items():
            yield from self._spelled_out(id, script)
        self._scripts.clear()

    def _start(self, id: str, calls: list[ToolCall]) -> list[ToolCall]:
        self._unsettled[id] = [call.id for call in calls]
        return calls

    def _end(self, id: str, ending: Ending) -> Iterator[Event]:
        if ending.handle:
            self._running.setdefault(ending.handle, []).append(id)
        for part in self._unsettled.get(id, ()):
            yield result(part, ending.outcome, ending.output)

    def _end_polled(self, handle: str, ending: Ending) -> Iterator[Event]:
        for id in self._running.pop(handle, ()):
            yield from self._end(id, ending)

    def _shell(self, id: str, command: str, workdir: str) -> list[ToolCall]:
        if "*** Begin Patch" not in command or not (patches := list(_PATCH_COMMAND.finditer(command))):
            return [ToolCall(id, "shell", command)]
        names = [
            absolute(name, (p["folder"] or "").strip("'\"")) for p in patches for name in patched_files(p["patch"])
        ]
        patch = edit(f"{id}/patch", "apply_patch", names, absolute(workdir, self.folder))
        rest = _PATCH_COMMAND.sub("", command).strip()
        return [patch, ToolCall(id, "shell", rest)] if rest else [patch]

    def _tick_off(self, command: str) -> None:
        """Takes a finished command, or with none a finished patch, off the scripts that are running."""
        for script in self._scripts.values():
            if not command:
                script.files = []
            elif command in script.commands:
                script.commands.remove(command)
            elif template := next((text for text in script.commands if "${" in text), None):
                script.commands.remove(template)

    def _spelled_out(self, id: str, script: Script) -> list[ToolCall]:
        """What a script calls that the client has not recorded by itself, commands first."""
        calls = [ToolCall(f"{id}/{number}", "shell", text) for number, text in enumerate(script.commands)]
        if script.files:
            calls.append(edit(f"{id}/patch", "apply_patch", script.files, self.folder))
        others = (tool for tool in script.tools if tool not in (*_SHELLS, *_HARMLESS, "apply_patch"))
        return [*calls, *(ToolCall(f"{id}/{tool}", "other", tool) for tool in others)]

    def _end_script(self, id: str, script: Script, ending: Ending) -> Iterator[Event]:
        printed = printed_endings(ending.output)
        if script.polls and len(script.polls) == len(printed) and not script.commands:
            for handle, polled in zip(script.polls, printed, strict=True):
                yield from self._end_polled(handle, polled)
        if len(printed) != len(script.commands):
            printed = [own for own in printed if own.handle]
        own_endings = iter(printed if len(printed) == len(script.commands) else ())
        for call in self._spelled_out(id, script):
            own = next(own_endings, None)
            if call.kind == "shell" and (own or ending).handle:
                self._scripted[call.text] = call.id
            elif call.kind == "shell" and not own and ending.outcome == "ok":
                # The script ran to its end, which does not say that the command succeeded.
                call = ToolCall(call.id, "other", f"exec {call.text}")
            yield from self._start(call.id, [call])
            yield from self._end(call.id, own or ending)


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
