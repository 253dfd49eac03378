"""Reads `config.yaml`. `Config` caches the result."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.base.system import split_command
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.formats.forgotten import strings_in
from handoff.formats.load import load
from handoff.formats.parse import decoded, read_input
from handoff.formats.typos import cure_for_partial_path, indented_exclude, typo_in
from handoff.formats.vocabulary import PROMPT_WORD, SLUG
from handoff.home import unattended

if TYPE_CHECKING:
    from handoff.formats.settings import AgentSettings, ErrorSetting, Settings

# An entry of a list, or an `exclude` before a path, in the middle of a text
_SWALLOWED = r"""(?i)(?:(?:^|\s)-\s|(?:^|\s)exclude\W{0,4}?\s*)\s*["']?(?:~[/\\]|/\w|\*[/.]|[a-z]:[/\\])"""
_FULL_PATH = r"[/\\]|~(?:[/\\]|$)|[A-Za-z]:[/\\]"
_EXAMPLE = f'Write it like this: command: [my-agent, "{PROMPT_WORD}"]'


def read_settings(path: str) -> Settings:
    """The checked settings. Raises CONFIG_INVALID on any flaw, since a misread `exclude` would publish too much."""
    if not os.path.lexists(path):
        return {}
    settings = _load(path)
    for holder in settings, *(settings.get("agents") or {}).values():
        _clean_label(holder)
    if isinstance(command := settings.get("notify"), str):
        try:
            settings["notify"] = split_command(command)
        except ValueError as error:
            raise HandoffError("CONFIG_INVALID", f"{path}: notify: {error}.", "Or write it as a list.") from None
    folders = [("exclude", folder) for folder in settings.get("exclude") or ()]
    folders += [("projects", folder) for folder in settings.get("projects") or ()]
    for name, agent in (settings.get("agents") or {}).items():
        _check_commands(name, agent, f"{path}: agents.{name}")
        roots = agent.get("roots") or ()
        for root in roots:
            _clean_label(root)
        folders += [(f"agents.{name}.roots", root if isinstance(root, str) else root["path"]) for root in roots]
    folders += [("unattended", each.folder) for each in _unattended(settings, path)]
    for field, folder in folders:
        if not (folder.startswith("*") or re.match(_FULL_PATH, folder)):
            message = f"{path}: {field}: {folder!r} is not a full path."
            raise HandoffError("CONFIG_INVALID", message, cure_for_partial_path(folder))
    for number, row in enumerate(settings.get("errors") or (), 1):
        _check_error_row(row, f"{path}: errors, row {number}")
    return settings


def _check_commands(name: str, agent: AgentSettings, where: str) -> None:
    """Checks the commands that make a program a successor, and turns each into a list of words."""
    if "command" not in agent:
        if "headless" in agent:
            raise HandoffError("CONFIG_INVALID", f"{where}: it has `headless`, but no `command`.", _EXAMPLE)
        return
    if not re.fullmatch(SLUG, name) or name in ("human", "git"):
        hint = "Use lower-case letters, digits and dashes, as in my-agent."
        raise HandoffError("CONFIG_INVALID", f"{where}: that cannot name an agent.", hint)
    agent["command"] = [*_words_of(agent["command"], f"{where}.command")]
    if PROMPT_WORD not in str(agent["command"]):
        raise HandoffError("CONFIG_INVALID", f"{where}.command: it has no {PROMPT_WORD}.", _EXAMPLE)
    if "headless" in agent:
        agent["headless"] = [*_words_of(agent["headless"], f"{where}.headless")]


def _words_of(command: str | Sequence[object], where: str) -> list[str]:
    try:
        words = split_command(command) if isinstance(command, str) else [str(word) for word in command]
    except ValueError as error:
        raise HandoffError("CONFIG_INVALID", f"{where}: {error}.", _EXAMPLE) from None
    if not words or not words[0] or PROMPT_WORD in words[0] or "\0" in "".join(words):
        raise HandoffError("CONFIG_INVALID", f"{where}: it names no program.", _EXAMPLE)
    if re.search(r"[/\\]", words[0]) and not re.match(_FULL_PATH, words[0]):
        message = f"{where}: {words[0]!r} is not a full path, so each project could put its own program there."
        raise HandoffError("CONFIG_INVALID", message, "Write the program's name, or a path that starts with / or ~/.")
    holders = [word for word in words if PROMPT_WORD in word]
    if len(holders) > 1 or any(not re.fullmatch(rf"(-[\w-]+=)?{re.escape(PROMPT_WORD)}", word) for word in holders):
        message = f"{where}: {PROMPT_WORD} must be there once, as a word of its own or as --option={PROMPT_WORD}."
        raise HandoffError("CONFIG_INVALID", message, _EXAMPLE)
    return words


def _check_error_row(row: ErrorSetting, where: str) -> None:
    from zoneinfo import ZoneInfo

    hint = "It is a regular expression: put a backslash before each of ( ) [ ] . * + ? | that is meant as it stands."
    try:
        matches_all = re.search(row["pattern"], "", re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        raise HandoffError("CONFIG_INVALID", f"{where}: pattern: {error}.", hint) from None
    if matches_all:
        raise HandoffError("CONFIG_INVALID", f"{where}: pattern: it matches an empty text.", hint)
    try:
        ZoneInfo(row.get("zone", "UTC"))
    except (KeyError, ValueError, OSError):
        message = f"{where}: zone: {row['zone']!r} is not known."
        raise HandoffError("CONFIG_INVALID", message, "Write a name such as Asia/Shanghai or UTC.") from None


def _unattended(settings: Settings, path: str) -> list[unattended.Named]:
    try:
        return unattended.entries(settings)
    except ValueError as error:
        raise HandoffError(
            "CONFIG_INVALID", f"{path}: unattended: args: {error}.", "Or write them as a list."
        ) from None
    except HandoffError as error:
        raise HandoffError("CONFIG_INVALID", f"{path}: unattended: {error.message}", error.hint) from None


def _load(path: str) -> Settings:
    data = b""
    try:
        data = read_input(path)
        settings: Settings = load("config", data, path)
    except HandoffError as error:
        typo = typo_in(decoded(data, "replace"))
        cure = f"See {typo} {typo.fix}" if typo else error.hint
        raise HandoffError("CONFIG_INVALID", f"{path}: {error.message}", cure) from None
    # Under a setting that holds text, YAML takes the indented lines for more of that text.
    for name, value in settings.items():
        if name != "exclude" and any(re.search(_SWALLOWED, text) for text in strings_in(value)):
            flaw = indented_exclude(decoded(data, "replace"))
            cause = flaw or f"{name}: It has taken in the indented lines below it."
            raise HandoffError("CONFIG_INVALID", f"{path}: {cause}", "Start `exclude:` at the left edge of its line.")
    return settings


def refuse_misnamed(strays: list[str], path: str, settings: Settings) -> None:
    """Refuses a file that is never read, if it may exclude something that the one at `path` does not."""
    for stray in filter(os.path.isfile, strays):
        if _may_exclude_more(stray, path, settings):
            hint = f"Move its `exclude` entries into {path}, then delete it."
            message = f"{stray} is not read, so its `exclude` would be ignored: settings belong in {path}."
            raise HandoffError("CONFIG_INVALID", message, hint if os.path.lexists(path) else f"Rename it to {path}.")


def _may_exclude_more(stray: str, path: str, settings: Settings) -> bool:
    try:
        return not set(read_settings(stray).get("exclude") or ()) <= set(settings.get("exclude") or ())
    except HandoffError:
        is_the_only_one = os.path.dirname(stray) == os.path.dirname(path) and not os.path.lexists(path)
        return is_the_only_one or "exclude" in decoded(read_input(stray), "replace").lower()


def _clean_label(holder: object) -> None:
    """Gives an account label the form in which it is published, so that the two compare equal."""
    if isinstance(holder, dict) and holder.get("account"):
        holder["account"] = headline(holder["account"])
