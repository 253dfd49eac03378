"""Puts back what a headless run changed in the files that make programs run. It needs no help from the client.

The journal cannot do this: it leaves out git's own folder and large ignored ones, and it runs git, which would obey a
planted setting. So a run has a folder with `guard.json`, and plain copies from `before/` and `after/` it.
Those of git's folder are below `git/` there, and the others below `project/`, since in a linked
work tree `.git` is a file.
"""

from __future__ import annotations

import difflib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import deleting, system
from handoff.base.text import some, visible
from handoff.errors import HandoffError
from handoff.home import runs, state
from handoff.home.config import Config
from handoff.home.unattended import TIME_LIMIT
from handoff.operations.journal import disk, entries, guarded_files, recording
from handoff.operations.journal.checkout import cause
from handoff.operations.journal.disk import Item
from handoff.operations.journal.guarded_files import GIT, Scope

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.reviewing import Change

_MAX_SHOWN = 1 << 20  # bytes of a file in a patch


class Findings(NamedTuple):
    put_back: dict[str, Change]
    left: dict[str, str]  # what changed and is still in force, each with the reason


def begin(config: Config, run: Run) -> None:
    folder = runs.path_of(config, run, "guard")
    try:
        deleting.remove_tree(folder)
        items = guarded_files.items_in(scope := guarded_files.scope_of(config, run.checkout))
        for name, item in items.items():
            _copy(scope, name, item, os.path.join(folder, "before"))
        _save(folder, {"scope": scope, "items": items})
    except OSError as error:
        message = f"The hooks and settings in {run.checkout} cannot be recorded. {cause(error)}."
        raise HandoffError(
            "RECORD_INCOMPLETE", message, "Mend that, or run `handoff continue` in a terminal."
        ) from None


def _copy(scope: Scope, name: str, item: Item, side: str) -> None:
    """A link is kept as a file that names its target."""
    target = disk.at(*_place_of_copy(side, name))
    os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
    with suppress(FileNotFoundError):  # from an attempt that was cut short
        os.unlink(target)
    if item.kind == "file":
        disk.copy(disk.at(*scope.place_of(name)), target, 0o600)
    else:
        system.replace_file(target, os.fsencode(item.content))


def _place_of_copy(side: str, name: str) -> tuple[str, str]:
    """Returns the folder that holds a name's copy, and its path there."""
    if name.startswith(GIT):
        return os.path.join(side, "git"), name.removeprefix(GIT)
    return os.path.join(side, "project"), name


def _save(folder: str, fields: dict[str, object]) -> None:
    system.replace_file(os.path.join(folder, "guard.json"), json.dumps(fields).encode(), sync=True)


def enforce(config: Config, run: Run) -> Findings:
    """Call it once nothing of the run is left, and before git runs there. It may be called again."""
    folder = runs.path_of(config, run, "guard")
    saved = state.load(os.path.join(folder, "guard.json"))
    if "scope" not in saved:
        return findings(config, run)
    scope, before = Scope(*saved["scope"]), {name: Item(*item) for name, item in saved["items"].items()}
    now, found = guarded_files.items_in(scope), Findings(saved.get("put_back", {}), {})
    for name in [*sorted(now.keys() - before.keys()), *sorted(before)]:  # what was added may stand in the way
        old, new = before.get(name), now.get(name)
        copy = disk.at(*_place_of_copy(os.path.join(folder, "before"), name))
        if old == new or _is_no_news(config, scope, name, old, new, copy):
            continue
        if recording.time_unwatched(config, run.checkout, run.journal, disk.at(*scope.place_of(name))) > TIME_LIMIT:
            found.left[name] = "it changed hours after handoff was killed"
            continue
        try:
            if new:
                _copy(scope, name, new, os.path.join(folder, "after"))
            _save(folder, saved | {"put_back": found.put_back | {name: entries.change_between(old, new)}})
            _put_back(scope, name, old, os.path.join(folder, "before"))
            found.put_back[name] = entries.change_between(old, new)
        except OSError as error:
            found.left[name] = error.strerror or "it cannot be written"
    if found.put_back or found.left:
        with suppress(OSError):  # on a full disk the next call looks again
            _save(folder, found._asdict())
    else:
        deleting.remove_tree(folder)
    return found


def _is_no_news(config: Config, scope: Scope, name: str, old: Item | None, new: Item | None, copy: str) -> bool:
    root, path = scope.place_of(name)
    if old and new:
        is_alike = (old.kind, old.permissions) == (new.kind, new.permissions) == ("file", old.permissions)
        return is_alike and guarded_files.has_same_effect(config, name, copy, disk.at(root, path))
    if new:  # a sandbox leaves empty files where it has mounted something, and a person may add a work tree
        is_empty = new.kind == "file" and not os.path.getsize(disk.at(root, path))
        return is_empty or (name.startswith(f"{GIT}worktrees/") and name.endswith("/commondir"))
    # A repository or a work tree that is gone as a whole is the journal's to report.
    holder = os.path.dirname(disk.at(root, path)) if name.startswith(f"{GIT}worktrees/") else root
    return not os.path.isdir(holder) or name == ".git"


def _put_back(scope: Scope, name: str, old: Item | None, copies: str) -> None:
    root, path = scope.place_of(name)
    if old and old.kind == "special":
        raise OSError(0, "there is no copy")
    wanted: disk.Items = {path: old}
    if old:
        wanted |= {folder: disk.FOLDER for folder in disk.parents(path) if not disk.item_at(root, folder)}
    expected = {each: disk.item_at(root, each) for each in wanted}
    disk.write(root, expected, wanted, _place_of_copy(copies, name)[0])
    for folder in reversed(disk.parents(path)) if not old and not name.startswith(GIT) else ():
        with suppress(OSError):  # it holds something else
            os.rmdir(disk.at(root, folder))


def findings(config: Config, run: Run) -> Findings:
    saved = state.load(os.path.join(runs.path_of(config, run, "guard"), "guard.json"))
    return Findings(saved.get("put_back", {}), saved.get("left", {}))


def alarm_of(config: Config, run: Run, found: Findings) -> str:
    """Returns what the person must be told, if anything. It is published, so it names no excluded file."""

    def shown(name: str) -> str:
        return "an excluded file" if config.excludes(os.path.join(run.checkout, name)) else name

    if not found.put_back and not found.left:
        return ""
    told = [f"While {run.agent} ran from {run.started_at}, files that make programs run were changed."]
    if found.put_back:
        told.append(f"Put back: {some(map(shown, found.put_back))}.")
    if found.left:
        told.append(f"Still in force: {some(f'{shown(name)} ({why})' for name, why in found.left.items())}.")
    return " ".join(told)


def patch_lines(config: Config, run: Run) -> Iterator[str]:
    """Yields what was put back as the comments of a patch, so that `git apply` does not bring it into force."""
    folder = runs.path_of(config, run, "guard")
    for name in findings(config, run).put_back:
        copies = [_place_of_copy(os.path.join(folder, side), name) for side in ("before", "after")]
        old, new = (_lines_of(disk.at(*copy)) for copy in copies)
        lines = [f"put back: {name}", *list(difflib.unified_diff(old, new, lineterm=""))[2:]]
        yield from (f"# {visible(line, in_one_line=True)}\n" for line in lines)


def _lines_of(path: str) -> list[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read(_MAX_SHOWN).splitlines()
    return []
