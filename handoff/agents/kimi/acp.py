"""Speaks the Agent Client Protocol to `kimi acp`. It prints the model's words, and refuses all that needs approval."""

import glob
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from handoff.agents.jsonl import Record, mapping, record, string
from handoff.agents.kimi import MARKER, Kimi
from handoff.agents.shared.settings import read_settings, strings_in
from handoff.base import programs, system
from handoff.home.places import Places

_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}
# The tools that are not for reading or editing, and that need no approval or may have a standing one.
_BEYOND_EDITS = ("Bash", "FetchURL", "WebSearch", "Agent", "AgentSwarm", "CronCreate", "EnterPlanMode", "mcp__*")
DISABLED = {"edit": _BEYOND_EDITS, "read": (*_BEYOND_EDITS, "Write", "Edit")}
_OURS = "handoff"  # in a list of disabled tools, it comes before those that we added


class Failed(Exception):
    """The client answered with an error, or ended."""


class Connection:
    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._requests, self._answers = requests, answers
        self.session: str | None = None

    def call(self, method: str, **params: object) -> Record:
        self._send(id=method, method=method, params=params)
        for message in map(record, self._answers):
            if "method" in message:
                self._serve(message)
            elif message.get("id") == method and "error" in message:
                raise Failed(f"{method}: {string(mapping(message['error']).get('message'))}")
            elif message.get("id") == method:
                return mapping(message.get("result"))
        raise Failed(f"it ended during {method}")

    @contextmanager
    def opened(self, session: str | None, mode: str, disabled: Sequence[str] = ()) -> Iterator[str]:
        """Resumes `session` or begins one, without the tools that are `disabled`, and yields its id."""
        self.call("initialize", protocolVersion=1, clientCapabilities={})
        if not session:
            session = self.session = string(self.call("session/new", cwd=os.getcwd(), mcpServers=[]).get("sessionId"))
            self.call("session/close", sessionId=session)
        self.session = session
        with _without_tools(session, disabled):
            self.call("session/resume", sessionId=session, cwd=os.getcwd(), mcpServers=[])
            # It refuses to enter plan mode twice, and a resumed session may be in it.
            for each in dict.fromkeys(("default", mode)):
                self.call("session/set_mode", sessionId=session, modeId=each)
            yield session
            self.call("session/close", sessionId=session)

    def choose_model(self, session: str, model: str) -> None:
        self.call("session/set_config_option", sessionId=session, configId="model", value=model)

    def ask(self, session: str, prompt: str) -> None:
        self.call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": prompt}])
        print()

    def _serve(self, message: Record) -> None:
        update = mapping(mapping(message.get("params")).get("update"))
        if message["method"] == "session/request_permission":
            self._send(id=message.get("id"), result={"outcome": {"outcome": "cancelled"}})
        elif "id" in message:
            self._send(id=message["id"], error=_NO_SUCH_METHOD)
        elif update.get("sessionUpdate") == "agent_message_chunk":
            text = string(mapping(update.get("content")).get("text"))
            sys.stdout.buffer.write(text.encode(errors="replace"))  # whatever the system's code page is
            sys.stdout.flush()

    def _send(self, **message: object) -> None:
        self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._requests.flush()


@contextmanager
def _without_tools(session: str, disabled: Sequence[str]) -> Iterator[None]:
    """No request disables a tool, so this writes the list that the client reads when it loads a session.

    Plan mode would not do: it binds neither a subagent nor the tools that fetch.
    """
    if not disabled:
        yield
        return
    root = Path(Kimi("kimi").active_folder(Places(os.environ)))
    if not (folder := next(root.glob(f"sessions/*/{glob.escape(session)}"), None)):
        raise Failed(f"its session is not in {root}, so its tools cannot be restricted")
    path = folder / "tool-policy" / "state.json"
    own = strings_in(read_settings(path).get("disabledTools"))
    if _OURS in own:  # a run was killed before it could put the list back
        own = own[: own.index(_OURS)]
    system.replace_file(str(path), json.dumps({"disabledTools": [*own, _OURS, *disabled]}).encode())
    try:
        yield
    finally:
        system.replace_file(str(path), json.dumps({"disabledTools": own}).encode())


@contextmanager
def connected() -> Iterator[Connection]:
    """Ends the program with a message if the client fails."""
    env, connection = {**os.environ, MARKER: "1"}, None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("It was asked to end."))
    try:
        command = programs.command(["kimi", "acp"], env)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as client:
            assert client.stdin and client.stdout
            connection = Connection(client.stdin, client.stdout)
            yield connection
    except (Failed, OSError) as error:
        sys.exit(f"Kimi Code failed: {error}")
    finally:
        if connection and connection.session:
            unbind(Kimi("kimi").active_folder(Places(env)), connection.session)


def unbind(root: str, session: str) -> None:
    """The client leaves a session bound to the connection, and its terminal then has no tools for files or commands.

    No request undoes that. So the client's own record of the earlier binding is appended once more.
    """
    for path in Path(root).glob(f"sessions/*/{glob.escape(session)}/agents/main/wire.jsonl"):
        with path.open("r+b") as wire:
            records = (record(line) for line in wire if b'"runtime.set_binding"' in line)
            bindings = [each for each in records if each.get("type") == "runtime.set_binding"]
            own = [each for each in bindings if not string(each.get("runtimeId")).startswith("acp:")]
            if own and own[-1] is not bindings[-1]:
                wire.seek(-1, os.SEEK_END)
                start = b"" if wire.read() == b"\n" else b"\n"
                wire.write(start + json.dumps(own[-1] | {"time": int(time.time() * 1000)}).encode() + b"\n")
