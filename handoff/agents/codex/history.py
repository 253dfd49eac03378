"""The records of a Codex thread that still stand: those it inherited and its own, without what was rolled back."""

import glob
import math
import os
import re
from collections.abc import Iterator

from handoff.agents.codex.rollout import event_of, turns_rolled_back
from handoff.agents.jsonl import Record, mapping, record, string
from handoff.agents.whole_file import holds, lines

Lineage = list[tuple[str, float]]  # oldest first, each file with the first ordinal that is not inherited


def standing_records(root: str, path: str) -> Iterator[Record]:
    lineage = _lineage(root, path)
    may_be_rolled_back = any(holds(path, b'"thread_rolled_back"') for path, _ in lineage)
    undone = _rolled_back(lineage) if may_be_rolled_back else set()
    return (entry for number, entry in enumerate(_records(lineage)) if number not in undone)


def _lineage(root: str, path: str) -> Lineage:
    """A fork or a reverted thread holds no copy of its past. Its `history_base` names the file that does."""
    files = {path: math.inf}
    while True:
        first = record(next(lines(path), (0, b""))[1])
        base = mapping(mapping(first.get("payload")).get("history_base"))
        path, end = _find(root, string(base.get("thread_id"))), base.get("end_ordinal_exclusive")
        if not path or path in files or not isinstance(end, int):
            return list(files.items())[::-1]
        files[path] = end


def _find(root: str, rollout_id: str) -> str:
    """A file's name ends in its rollout id, which is the thread's id until the thread is reverted."""
    if not re.fullmatch(r"[\w-]+", rollout_id):
        return ""
    for folder in "sessions/*/*/*", "archived_sessions":
        for name in sorted(glob.glob(f"{folder}/rollout-*{rollout_id}.jsonl*", root_dir=root)):
            if name.endswith((".jsonl", ".jsonl.zst")) and os.path.isfile(path := os.path.join(root, name)):
                return path
    return ""


def _records(lineage: Lineage) -> Iterator[Record]:
    for path, end in lineage:
        for _, line in lines(path):
            entry = record(line)
            if isinstance(entry.get("ordinal"), int) and entry["ordinal"] >= end:
                break
            yield entry


def _rolled_back(lineage: Lineage) -> set[int]:
    """Returns the positions of the records that were rolled back."""
    prompts: list[int] = []
    undone: set[int] = set()
    for number, entry in enumerate(_records(lineage)):
        if event_of(entry) == "prompt":
            prompts.append(number)
        elif (count := turns_rolled_back(entry)) and prompts:
            undone.update(range(prompts[-count:][0], number))
            del prompts[-count:]
    return undone
