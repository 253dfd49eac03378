"""Reads the JavaScript through which newer models call Codex's tools. Only what it spells out can be known."""

import re

from handoff.agents.codex.outputs import Ending
from handoff.agents.jsonl import embedded, string
from handoff.agents.shared.tool_events import outcome_of_exit, patched_files, todos
from handoff.formats.conversation import Todos

_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_COMMAND = rf"""\b(?:cmd|command)["']?\s*:\s*({_STRING})"""
# A string is matched whole, so that code in a patch or in a command does not pass for the script's own.
_TOKENS = re.compile(rf"{_COMMAND}|\btools\.(\w+)\(|(?![\"'](?:cmd|command)[\"']){_STRING}", re.DOTALL)
_STEP = re.compile(rf"""\bstep["']?\s*:\s*({_STRING})\s*,\s*["']?status["']?\s*:\s*["'](\w+)""")
_POLL = re.compile(r"""\bsession_id["']?\s*:\s*(\d+)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Script:
    """`commands` and `files` lose what the client has since recorded as finished."""

    def __init__(self, source: str) -> None:
        tokens = _TOKENS.findall(source)
        self.tools = list(dict.fromkeys(tool for _, tool in tokens if tool))
        runs_commands = "exec_command" in self.tools or "shell_command" in self.tools
        self.commands = [_unescaped(command[1:-1]) for command, _ in tokens if command and runs_commands]
        self.files = patched_files(_unescaped(source)) if "apply_patch" in self.tools else []
        self.polls = [f"session {id}" for id in _POLL.findall(source) if "write_stdin" in self.tools]
        self.plan = _plan(source) if "update_plan" in self.tools else None


def printed_endings(output: str) -> list[Ending]:
    """How the commands ended whose whole result the script printed."""
    endings = []
    for printed in (embedded(line) for line in output.split("\n") if '"chunk_id"' in line):
        text = string(printed.get("output"))
        if isinstance(code := printed.get("exit_code"), int):
            endings.append(Ending(outcome_of_exit(code), text))
        elif "session_id" in printed:
            endings.append(Ending("still running", text, f"session {printed['session_id']}"))
    return endings


def _plan(source: str) -> Todos | None:
    steps = [{"step": _unescaped(step[1:-1]), "status": status} for step, status in _STEP.findall(source)]
    return todos(steps, "step") if steps else None


def _unescaped(text: str) -> str:
    return re.sub(r"\\([ntr\\\"'`$])", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
