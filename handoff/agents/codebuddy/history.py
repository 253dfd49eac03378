"""The records of a CodeBuddy session that still stand. Each names its parent, and a rewind starts a new branch."""

import glob
import os
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from handoff.agents.codebuddy.transcript import request
from handoff.agents.jsonl import Record, record, string
from handoff.agents.whole_file import Link, lines, living_branch, record_at
from handoff.base.times import moment

_CONVERSATION = ("message", "function_call", "function_call_result", "reasoning", "resend-fork-notice")
_READ_ON_THE_BRANCH = ("message", "function_call")
# A result's call may be on the branch though the result is not. The records of a goal have no parent.
_ALWAYS_READ = ("function_call_result", "session-meta", "goal-result")


class _Node(NamedTuple):
    at: float
    path: str
    offset: int
    type: str
    link: Link


def standing_records(root: str, path: str) -> Iterator[Record]:
    paths = _files(root, path)
    nodes = [node for path in paths for node in _nodes(path)]
    if len(paths) > 1:
        nodes.sort(key=lambda node: node.at)
    links = [node.link for node in nodes]
    alive = living_branch(links) if any(link.parent for link in links) else range(len(links))
    wanted = (
        node
        for number, node in enumerate(nodes)
        if node.type in _ALWAYS_READ or (node.type in _READ_ON_THE_BRANCH and number in alive)
    )
    for name, run in groupby(wanted, lambda node: node.path):
        with open(name, "rb") as file:
            yield from (record_at(file, node.offset) for node in run)


def _files(root: str, path: str) -> list[str]:
    """Resuming from another folder starts a file of the same name in that folder's project."""
    names = glob.glob(os.path.join("projects", "*", glob.escape(os.path.basename(path))), root_dir=root)
    others = (os.path.join(root, name) for name in sorted(names))
    return [*(other for other in others if os.path.isfile(other) and not os.path.samefile(other, path)), path]


def _nodes(path: str) -> Iterator[_Node]:
    at = 0.0
    for offset, line in lines(path):
        entry = record(line)
        kind, parent = string(entry.get("type")), string(entry.get("parentId") or entry.get("logicalParentId"))
        at = moment(entry.get("timestamp")) or at
        if parent or kind in _CONVERSATION or kind in _ALWAYS_READ:
            is_root = not parent and bool(request(entry))
            yield _Node(at, path, offset, kind, Link(string(entry.get("id")), parent, is_root, kind in _CONVERSATION))
