"""Adds our entries to an agent's JSON settings, and takes them out again."""

import json
import re
from collections.abc import Iterator, Mapping

from handoff.agents.installation import HookEntry, Installed, SettingsHooks
from handoff.base import system
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.operations.install import commands
from handoff.operations.install.json_text import JsonText, Path
from handoff.operations.install.plan import Edit, read, refuse, rewrite

_STATUS_LINE = "statusLine"
_EMPTY = "{}\n"
_EMPTY_CONTAINER = r"\{[ \t\r\n]*\}|\[[ \t\r\n]*\]"
_JSON_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'


class SettingsFile:
    def __init__(self, config: Config, agent: str, hooks: SettingsHooks, path: str) -> None:
        self._config, self._agent, self._hooks, self.path = config, agent, hooks, path
        self._original = read(path)
        self._changes: list[str] = []
        # What cannot be told from the file afterwards: which parts were there, but empty, and how they were written.
        noted = state_db.read(config, records.INSTALLED).get(path, {})
        self._was = {part: source for part, source in noted.items() if _may_have_been(part, source)}
        try:
            text = (self._original or b"").decode()
            self._json = JsonText(text if text.strip() else _EMPTY)
        except ValueError as error:
            raise refuse(path, f"it is not valid JSON ({error})") from None
        self._expect([], dict)
        self._expect(["hooks"], dict)
        if not any(self.entries()) and not self.has_status_line():
            blank_file = None if self._original is None else text
            self._was = {} if text.strip() else {"file": blank_file}

    def entries(self) -> Iterator[HookEntry]:
        """Our hook entries in the file."""
        for event, groups in (self._json.get(["hooks"]) or {}).items():
            if isinstance(groups, list):
                for number in range(len(groups)):
                    yield from self._entries_in(event, number)

    def _entries_in(self, event: str, number: int) -> Iterator[HookEntry]:
        group = self._json.get(["hooks", event, number, "hooks"])
        if isinstance(group, list):
            for index, entry in enumerate(group):
                if isinstance(entry, dict) and commands.is_ours(entry.get("command"), self._agent):
                    yield HookEntry(event, number, index, entry)

    def has_status_line(self) -> bool:
        return commands.is_ours(self._json.get([_STATUS_LINE, "command"]), self._agent)

    def why_switched_off(self) -> str | None:
        return self._hooks.switched_off(self._installed(), self._config.env)

    def why_mod_is_unused(self) -> str | None:
        return self._hooks.mod.why_unused(self._installed(), self._config.env) if self._hooks.mod else None

    def _installed(self) -> Installed:
        return Installed(self.path, self._json.get([]), list(self.entries()))

    def set_hooks(self, events: dict[str, str]) -> None:
        """A new entry goes last and an old one is changed in place, because approvals may go by position."""
        for event, number, index, _ in reversed(list(self.entries())):
            if event not in events:
                self._remove(["hooks", event, number, "hooks", index])
                self._changes.append(f"remove {event}")
        present: dict[str, Path] = {
            event: ["hooks", event, number, "hooks", index, "command"] for event, number, index, _ in self.entries()
        }
        keys = self._hooks.windows_keys if system.WINDOWS else {}
        for event, ours in events.items():
            command = commands.hook_command(self._config, self._agent, ours, self._hooks.windows_shells)
            if event in present:
                self._set(present[event], command, f"update {event}")
                self._raise_timeout([*present[event][:-1], "timeout"], event)
                self._set_keys(present[event][:-1], keys, event)
                continue
            group = {"hooks": [{"type": "command", "command": command, "timeout": self._hooks.timeout, **keys}]}
            if not self._expect(["hooks"], dict):
                self._append([], "hooks", {event: [group]})
            elif not self._expect(["hooks", event], list):
                self._append(["hooks"], event, [group])
            else:
                self._append(["hooks", event], None, group)
            self._changes.append(f"add {event}: {command}")

    def set_status_line(self, wanted: bool) -> None:
        place = [_STATUS_LINE, "command"]
        current = self._json.get(place)
        earlier = commands.chained(current) if self.has_status_line() else current
        chained = earlier if isinstance(earlier, str) else None
        command = commands.status_command(self._config, self._agent, chained, self._hooks.windows_shells)
        if wanted and not self._expect([_STATUS_LINE], dict):
            self._append([], _STATUS_LINE, {"type": "command", "command": command})
            self._changes.append(f"add {_STATUS_LINE}: {command}")
        elif wanted and not isinstance(current, str):
            raise refuse(self.path, f"its {_STATUS_LINE} has no command to chain to")
        elif wanted:
            if not self.has_status_line():
                self._was[_STATUS_LINE] = self._json.source(place)
            self._set(place, command, f"chain {_STATUS_LINE}")
        elif self.has_status_line():
            self._changes.append(f"remove {_STATUS_LINE}")
            if earlier is None:
                self._remove([_STATUS_LINE])
            else:
                written = self._was.get(_STATUS_LINE)
                self._json.replace(place, written if written and json.loads(written) == earlier else _quote(earlier))

    def edit(self) -> Edit | None:
        if not self._changes:
            return None
        text: str | None = self._json.text
        if text == _EMPTY:
            text = self._was.get("file", text)

        def apply() -> None:
            state_db.put(self._config, records.INSTALLED, self.path, self._was)
            rewrite(self.path, self._original, None if text is None else text.encode())

        return Edit(self._agent, self.path, self._changes, apply)

    def _expect(self, path: Path, kind: type) -> bool:
        """Whether there is anything at `path`. It must then be of that kind."""
        if path and path[-1] not in self._json.get(path[:-1]):
            return False
        if not isinstance(self._json.get(path), kind):
            name = ".".join(map(str, path)) or "its content"
            raise refuse(self.path, f"{name} is not {'an object' if kind is dict else 'a list'}")
        return True

    def _set(self, path: Path, command: str, change: str) -> None:
        if self._json.get(path) != command:
            self._json.replace(path, _quote(command))
            self._changes.append(f"{change}: {command}")

    def _set_keys(self, entry: Path, keys: Mapping[str, str], event: str) -> None:
        for key, value in keys.items():
            if key not in self._json.get(entry):
                self._json.append(entry, key, None)
            self._set([*entry, key], value, f"update {event}: {key}")

    def _raise_timeout(self, path: Path, event: str) -> None:
        if isinstance(timeout := self._json.get(path), int) and timeout < self._hooks.timeout:
            self._json.replace(path, str(self._hooks.timeout))
            self._changes.append(f"update {event}: timeout {self._hooks.timeout}")

    def _append(self, path: Path, key: str | None, value: object) -> None:
        if self._json.is_blank(path):
            self._was[_key(path)] = self._json.source(path)
        self._json.append(path, key, value)

    def _remove(self, path: Path) -> None:
        """Also removes the containers that this leaves empty, as far up as we made them."""
        self._json.remove(path)
        parent = path[:-1]
        if not self._json.is_blank(parent):
            return
        if len(parent) == 4:  # a group's `hooks`, without which the group means nothing
            self._remove(parent[:-1])
        elif (was := self._was.get(_key(parent))) or not parent:
            self._json.replace(parent, was or "{}")
        else:
            self._remove(parent)


def _may_have_been(part: str, source: str | None) -> bool:
    """Whether a note of the file's earlier state is safe to write back into it."""
    if source is None:
        return True
    if part == "file":
        return not source.strip()
    return re.fullmatch(_JSON_STRING if part == _STATUS_LINE else _EMPTY_CONTAINER, source) is not None


def _key(path: Path) -> str:
    return "/" + "/".join(map(str, path))


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
