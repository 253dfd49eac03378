"""Writes a session as a case for a bug report: a small home folder, and the answer that it gets."""

from __future__ import annotations

import json
import math
import os
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handoff import __version__
from handoff.agents import agent_named
from handoff.agents.facts import Failure
from handoff.agents.scan import QUIET, Scope
from handoff.agents.shared.mask import Mask
from handoff.base.times import epoch, stamp
from handoff.errors import HandoffError
from handoff.formats.explanation import Case
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.operations.explain.finding import Local
from handoff.operations.scan.local import LocalScan

if TYPE_CHECKING:
    from handoff.formats.model import Session

_SIZES = (30, 1000)  # how many of the last records to keep; the least that gives the same answer


def write_case(config: Config, local: Local, entry: Session | None, folder: str) -> Case:
    """`entry` is what the scan made of the session, if it is a stop."""
    config.require_included(*(local.about.folders if local.about and local.about.folders else [""]))
    target = Path(os.path.abspath(config.expand(folder)))
    if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
        raise HandoffError("BAD_USAGE", f"--case: {target} is not an empty folder.", "Name a new one.")
    expected = _expected(config, local, entry)
    for size in _SIZES:
        files = _files(config, local, size) | {"expected.json": json.dumps(expected, indent=1).encode() + b"\n"}
        with tempfile.TemporaryDirectory(dir=config.env.get("TMPDIR")) as trial:
            _write(Path(trial), files, epoch(expected["last_write"]))
            if reproduces := _answer_in(Path(trial), expected) == (expected["state"], expected["fields"]):
                break
    try:
        _write(target, files, epoch(expected["last_write"]))
    except OSError as error:
        raise HandoffError("WRITE_FAILED", f"{target}: {error.strerror}.", "Name another folder.") from None
    return {"folder": str(target), "files": sorted(files), "reproduces": reproduces}


def _expected(config: Config, local: Local, entry: Session | None) -> dict[str, Any]:
    # A case has no processes, so there only silence shows that an open turn has stopped.
    now = max(config.now, local.file.modified + QUIET + 1) if entry and local.file.facts.get("open") else config.now
    state, fields = _answer(entry)
    return {
        "agent": local.name.agent,
        "session_id": local.name.id,
        "origin": f"written by `handoff explain --case` of handoff {__version__}, with text and paths replaced",
        "note": "The state and the fields are what handoff answered. Change them to the right answer.",
        "tz": config.env.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2] or "UTC",
        "last_write": stamp(math.ceil(local.file.modified)),
        "now": stamp(now),
        "state": state,
        "fields": fields,
    }


def _answer(entry: Session | None) -> tuple[str, dict[str, str | None]]:
    return (entry["state"], {"reason": entry["reason"], "resets_at": entry["resets_at"]}) if entry else ("unlisted", {})


def _answer_in(case: Path, expected: dict[str, Any]) -> tuple[str, dict[str, str | None]]:
    home, agent = str(case / "home"), expected["agent"]
    env = {"HOME": home, "USERPROFILE": home, "TMPDIR": str(case / "tmp"), "HANDOFF_NOW": expected["now"]}
    config = Config(env | {"HANDOFF_HOST": "case"}, offline=True, dry_run=True)
    config = config.with_settings({"account": "case"})
    scan = LocalScan(config, IndexState(None, {}), Scope(since=0))
    if expected["session_id"] not in scan.files(agent):
        return "unread", {}
    return _answer(next(iter(scan.snapshots[agent]["sessions"]), None))


def _files(config: Config, local: Local, size: int) -> dict[str, bytes]:
    facts, session = local.file.facts, local.name.id
    errors = [local.failure, *(Failure(*facts[key]) for key in ("stop", "limit", "refusal") if key in facts)]
    folders = [config.user_home, *(local.about.folders if local.about else ())]
    mask = Mask(session, (error.said for error in errors if error), local.reader.own_words, folders, size)
    masked = {path: _masked(local, path, mask) for path in [local.file.path, *local.other_files()]}
    return {_place_in_case(config, local, path): data for path, data in masked.items() if data}


def _masked(local: Local, path: str, mask: Mask) -> bytes | None:
    """None for a file of a kind that cannot be masked."""
    if local.reader.masked and (data := local.reader.masked(path, local.name.id, mask)) is not None:
        return data
    if path.endswith((".jsonl", ".jsonl.zst")):
        return mask.transcript(path)
    return mask.document(path) if path.endswith(".json") else None


def _place_in_case(config: Config, local: Local, path: str) -> str:
    """Where the client would keep the file in a new home. A folder that is named after the project is renamed."""
    file = Path(path.removesuffix(".zst"))
    if file.is_relative_to(config.home):
        return f"home/.handoff/{file.relative_to(config.home).as_posix()}"
    if not file.is_relative_to(local.scan.root):
        return f"tmp/{file.name}"
    *folders, name = file.relative_to(local.scan.root).parts
    folders = [
        folder
        if local.name.id in folder or re.fullmatch(r"\d+" if depth == 1 else r"\d+|[a-z_-]+", folder)
        else Mask.PROJECT
        for depth, folder in enumerate(folders)
    ]
    return "/".join([agent_named(local.name.agent).folders[0].replace("~", "home", 1), *folders, name])


def _write(folder: Path, files: dict[str, bytes], modified: float) -> None:
    for name, data in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (modified, modified))
