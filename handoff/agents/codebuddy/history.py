"""The records of a CodeBuddy session that still stand. Each names its parent, and a rewind starts a new branch."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from handoff.agents.codebuddy.transcript import request
from handoff.agents.shared.jsonl import Record, record, string
from handoff.agents.shared.whole_file import lines, record_at
from handoff.base.times import moment

_CONVERSATION = ("message", "function_call", "function_call_result", "reasoning", "resend-fork-notice")
_READ = ("message", "function_call", "function_call_result")
# Most lines show in their first bytes all that the walk needs, and are not parsed for it.
_HEAD = re.compile(rb'\{"id":"([\w-]+)",(?:"parentId":"([\w-]+)",)?"timestamp":(\d{13}),"type":"([\w-]+)"')


class _Node(NamedTuple):
    at: float
    path: str
    offset: int
    id: str
    parent: str
    type: str
    is_root: bool  # a request with no parent


def standing_records(root: str, path: str) -> Iterator[Record]:
    """A result is given even off the branch, because its call may be on it."""
    paths = _files(root, path)
    nodes = [node for path in paths for node in _nodes(path)]
    if len(paths) > 1:
        nodes.sort(key=lambda node: node.at)
    alive = _living_branch(nodes)
    wanted = (node for number, node in enumerate(nodes) if number in alive or node.type == "function_call_result")
    for name, run in groupby(wanted, lambda node: node.path):
        with open(name, "rb") as file:
            yield from (record_at(file, node.offset) for node in run if node.type in _READ)


def _files(root: str, path: str) -> list[str]:
    """Resuming from another folder starts a file of the same name in that folder's project."""
    names = glob.glob(os.path.join("projects", "*", glob.escape(os.path.basename(path))), root_dir=root)
    others = (os.path.join(root, name) for name in sorted(names))
    return [*(other for other in others if os.path.isfile(other) and not os.path.samefile(other, path)), path]


def _nodes(path: str) -> Iterator[_Node]:
    at = 0.0
    for offset, line in lines(path):
        head = _HEAD.match(line)
        if head and head[2]:
            at = int(head[3]) / 1000
            yield _Node(at, path, offset, head[1].decode(), head[2].decode(), _type(head[4].decode()), False)
        elif not head or head[4] != b"file-history-snapshot":
            entry = record(line)
            parent = string(entry.get("parentId")) or string(entry.get("logicalParentId"))
            at, kind = moment(entry.get("timestamp")) or at, _type(string(entry.get("type")))
            if parent or kind:
                is_root = not parent and bool(request(entry))
                yield _Node(at, path, offset, string(entry.get("id")), parent, kind, is_root)


def _type(name: str) -> str:
    """Empty for a record that is no part of the conversation."""
    return name if name in _CONVERSATION else ""


def _living_branch(nodes: list[_Node]) -> set[int]:
    """Walks from the last record to the first. Where a parent is lost, the record before stands in for it."""
    ids, linked = {node.id for node in nodes}, any(node.parent for node in nodes)
    alive: set[int] = set()
    wanted = current = ""
    for number in reversed(range(len(nodes))):
        node = nodes[number]
        if node.id == wanted or (current and node.id == current) or (not wanted and node.type):
            alive.add(number)
            if node.is_root and linked:
                break
            current, wanted = node.id, node.parent if node.parent in ids else ""
    return alive
