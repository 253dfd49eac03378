"""Copies of captures that outlast handoff: git alone restores one."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.base.text import one_line
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations.carry import lineage
from handoff.operations.carry.storage import Parcel
from handoff.operations.journal.checkout import cause

if TYPE_CHECKING:
    from handoff.formats.model import Mark

_FOLDER = "~/handoff-carried-work"  # not in handoff's home, which may be about to be deleted


def folder_for(config: Config, mark: Mark) -> str:
    return os.path.join(config.expand(_FOLDER), mark["mark"])


def write(config: Config, mark: Mark, title: str, parcel: Parcel) -> None:
    folder = folder_for(config, mark)
    files = {"work.pack": parcel.pack, "README.txt": _instructions(mark, title).encode(errors="replace")}
    for number, (path, text) in enumerate(parcel.plans.items(), 1):
        files[f"plan-{number}-{os.path.basename(path)}"] = text.encode(errors="surrogateescape")
    try:
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        for name, content in files.items():
            system.replace_file(os.path.join(folder, name), content, sync=True)
    except OSError as error:
        message = f"The carried work could not be saved: {cause(error)}."
        raise HandoffError("WRITE_FAILED", message, "Nothing was deleted. Mend that, and run this again.") from None


def _instructions(mark: Mark, title: str) -> str:
    carried = mark["carried"]
    parent = f" -p {tip}" if (tip := lineage.tip(carried)) else ""
    lines = [
        f"Work that {carried['by']} carried at {mark['at']}: {one_line(title)}",
        f"Repository: {one_line(carried['repository'] or 'one with no remote')}",
        "",
        "In a clone of it, with WORK set to this folder, these lines make a branch of the work. They change no file.",
        "",
        '    git unpack-objects -q < "$WORK/work.pack"',
        f'    git branch carried-{mark["mark"]} "$(git commit-tree {carried["tree"]}{parent} -m "Carried work")"',
    ]
    if carried["left_out"]:
        lines += ["", "These were never carried:", *(f"- {one_line(line)}" for line in carried["left_out"])]
    return "\n".join(lines) + "\n"
