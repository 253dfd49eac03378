"""Adds our `[[hooks]]` tables to an agent's TOML settings, and takes them out again. No other byte is changed.

tomlkit cannot promise that: it moves tables of one name together, and drops the comments after a table that is removed.
"""

import json
import re
import tomllib
from typing import Any

from handoff.agents.installation import TomlHooks
from handoff.home.config import Config
from handoff.operations.install import commands
from handoff.operations.install.plan import Edit, read, refuse, rewrite

_NEW_FILE = "# handoff made this file for its hooks.\n"
# From the blank line before a table to the end of its last key. The client may have written it anew.
_TABLE = re.compile(
    r"(?:\r?\n(?:\r?\n)?|\A)[ \t]*\[\[hooks\]\][ \t]*(?:\s*\n[ \t]*(?:event|matcher|command|timeout)[ \t]*=[^\r\n]*)+"
)


def put(config: Config, agent: str, hooks: TomlHooks, path: str) -> Edit | None:
    wanted = [
        {
            "event": event,
            "command": commands.hook_command(config, agent, ours, hooks.windows_shells),
            "timeout": hooks.timeout,
        }
        for event, ours in hooks.events.items()
    ]
    old = read(path)
    text, settings, present = _load(agent, path, old)
    if [(hook.get("event"), hook["command"]) for hook in present] == [(h["event"], h["command"]) for h in wanted]:
        return None
    text = _without_ours(agent, text)
    body, newline = text.rstrip("\r\n"), "\r\n" if "\r\n" in text else "\n"
    new = body + "".join(map(_table, wanted)).replace("\n", newline) + text[len(body) :]
    _check(agent, path, new, (settings, wanted))
    changes = [f"{'update' if present else 'add'} {hook['event']}: {hook['command']}" for hook in wanted]
    return Edit(agent, path, changes, lambda: rewrite(path, old, new.encode()))


def remove(agent: str, path: str) -> Edit | None:
    old = read(path)
    text, settings, present = _load(agent, path, old)
    if not present:
        return None
    new = _without_ours(agent, text)
    _check(agent, path, new, (settings, []))
    changes = [f"remove {hook.get('event')}" for hook in present]
    return Edit(agent, path, changes, lambda: rewrite(path, old, None if new == _NEW_FILE else new.encode()))


def _load(agent: str, path: str, data: bytes | None) -> tuple[str, dict[str, Any], list[Any]]:
    """Returns the file's text, with any byte order mark, and the user's settings and our hooks in it."""
    if data is None:
        data = _NEW_FILE.encode()
    try:
        return data.decode(), *_split(agent, data)
    except UnicodeDecodeError:
        raise refuse(path, "it is not UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise refuse(path, f"it is not valid TOML ({error})") from None


def _split(agent: str, data: bytes) -> tuple[dict[str, Any], list[Any]]:
    """Returns the user's settings, and our hooks."""
    settings = tomllib.loads(data.decode("utf-8-sig"))
    hooks = settings.get("hooks", [])
    if not isinstance(hooks, list):
        return settings, []
    ours = [hook for hook in hooks if isinstance(hook, dict) and commands.is_ours(hook.get("command"), agent)]
    return {**settings, "hooks": [hook for hook in hooks if hook not in ours]}, ours


def _without_ours(agent: str, text: str) -> str:
    return _TABLE.sub(lambda table: "" if commands.is_ours(table[0], agent) else table[0], text)


def _table(hook: dict[str, Any]) -> str:
    return "\n\n[[hooks]]" + "".join(f"\n{key} = {json.dumps(hook[key], ensure_ascii=False)}" for key in hook)


def _check(agent: str, path: str, text: str, expected: tuple[dict[str, Any], list[Any]]) -> None:
    """Refuses unless the edited text means what it should. An inline `hooks = [...]` cannot be added to."""
    try:
        is_right = _split(agent, text.encode()) == expected
    except tomllib.TOMLDecodeError:
        is_right = False
    if not is_right:
        hint = "Write each hook as a [[hooks]] table with one key on each line, then run this again."
        raise refuse(path, "its hooks are not written as plain [[hooks]] tables", hint)
