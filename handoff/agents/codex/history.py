"""The records of a Codex thread that still stand: those it inherited and its own, without what was rolled back."""

import glob
import math
import os
import re
from collections.abc import Iterator

from handoff.agents.codex.rollout import event_of, turns_rolled_back
from handoff.agents.shared.jsonl import Record, mapping, record, string
from handoff.agents.shared.whole_file import lines

_HEAD = 256  # a record's ordinal and types come within this many bytes
_ORDINAL = re.compile(rb'"ordinal": ?(\d{1,18})')
# Every `message` item is repeated by an event, unless it is injected text.
_UNNEEDED = re.compile(rb'"type": ?"(?:token_count|token_usage_record|[Rr]easoning|message|world_state)"')
_TURN_OR_ROLLBACK = re.compile(rb'"(?:user_message|UserMessage|thread_rolled_back)"')

Lineage = list[tuple[str, float]]  # oldest first, each file with the first ordinal that is not inherited


def standing_records(root: str, path: str) -> Iterator[Record]:
    lineage = _lineage(root, path)
    undone = _rolled_back(lineage)
    for number, line in enumerate(_lines(lineage)):
        while undone and number > undone[0][1]:
            del undone[0]
        if not (undone and number >= undone[0][0]) and not _UNNEEDED.search(line, 0, _HEAD):
            yield record(line)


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


def _lines(lineage: Lineage) -> Iterator[bytes]:
    for path, end in lineage:
        for _, line in lines(path):
            if end < math.inf and (ordinal := _ORDINAL.search(line, 0, _HEAD)) and int(ordinal[1]) >= end:
                break
            yield line


def _rolled_back(lineage: Lineage) -> list[tuple[int, int]]:
    """The first and last line of each stretch that was rolled back, in order."""
    prompts: list[int] = []
    undone: list[tuple[int, int]] = []
    for number, line in enumerate(_lines(lineage)):
        if not _TURN_OR_ROLLBACK.search(line, 0, 2 * _HEAD):
            continue
        if event_of(entry := record(line)) == "prompt":
            prompts.append(number)
        elif (count := turns_rolled_back(entry)) and prompts:
            start = prompts[-count:][0]
            del prompts[-count:]
            undone = [*(stretch for stretch in undone if stretch[0] < start), (start, number)]
    return undone
