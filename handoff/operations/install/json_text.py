"""Edits JSON, with or without comments, as text: whatever an edit does not touch stays byte for byte."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from handoff.formats.vocabulary import MAX_DEPTH

Path = Sequence[str | int]

_BLANK = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_decode = json.JSONDecoder().raw_decode


@dataclass
class Node:
    lead: int  # where its key starts, or without a key its value
    start: int
    end: int = 0
    value: Any = None
    comma: int | None = None  # the one that follows it
    children: dict[str | int, "Node"] = field(default_factory=dict)


class JsonText:
    """Raises ValueError for text that is not JSON."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'\n([ \t]+)"', text)
        self._indent = indented[1] if indented else "  "
        self._load(text)

    def get(self, path: Path) -> Any:
        """None if there is nothing at `path`."""
        node = self._find(path)
        return node.value if node else None

    def source(self, path: Path) -> str:
        node = self._node(path)
        return self.text[node.start : node.end]

    def replace(self, path: Path, source: str) -> None:
        node = self._node(path)
        self._load(self.text[: node.start] + source + self.text[node.end :])

    def append(self, path: Path, key: str | None, value: object) -> None:
        """Adds a member to an object, or with no key an item to a list, after those that are there."""
        node, outer = self._node(path), self._newline + self._indent * len(path)
        inner = outer + self._indent
        rendered = json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", inner)
        new = inner + (rendered if key is None else f"{json.dumps(key)}: {rendered}")
        if node.children:
            end = list(node.children.values())[-1].end
            self._load(f"{self.text[:end]},{new}{self.text[end:]}")
        else:
            source = self.source(path)
            self.replace(path, source[0] + new + (outer + source[-1] if self.is_blank(path) else source[1:]))

    def remove(self, path: Path) -> None:
        """The inverse of `append`. Comments around the value stay."""
        parent, node = self._node(path[:-1]), self._node(path)
        siblings = list(parent.children.values())
        gap = self.text[max((s.end for s in siblings if s.end <= node.lead), default=parent.start) : node.lead]
        before, after = self.text[: node.lead], self.text[node.end :]
        # The line break that ends a `//` comment must stay, unless another follows.
        if "//" not in gap or re.match(r",?[ \t]*\r?\n", after):
            before = before.rstrip(" \t\r\n")
        if node.comma is not None:
            after = after[: node.comma - node.end] + after[node.comma - node.end + 1 :]
        elif len(siblings) > 1 and (comma := siblings[-2].comma) is not None:
            before = before[:comma] + before[comma + 1 :]
        self._load(before + after)

    def is_blank(self, path: Path) -> bool:
        """Whether an object or list holds neither a value nor a comment."""
        return not self.source(path)[1:-1].strip()

    def _find(self, path: Path) -> Node | None:
        node: Node | None = self._top
        for key in path:
            node = node.children.get(key) if node else None
        return node

    def _node(self, path: Path) -> Node:
        node = self._find(path)
        assert node, path
        return node

    def _load(self, text: str) -> None:
        self.text = text
        start = self._skip(0)
        self._top = self._parse(start, start, 0)
        if (rest := self._skip(self._top.end)) < len(text):
            raise json.JSONDecodeError("Extra data", text, rest)

    def _skip(self, at: int) -> int:
        blank = _BLANK.match(self.text, at)
        return blank.end() if blank else at

    def _parse(self, lead: int, start: int, depth: int) -> Node:
        text, node = self.text, Node(lead, start)
        close = {"{": "}", "[": "]"}.get(text[start : start + 1])
        if not close:
            node.value, node.end = _decode(text, start)
            return node
        if depth == MAX_DEPTH:
            raise json.JSONDecodeError(f"Nested deeper than {MAX_DEPTH} levels", text, start)
        at = self._skip(start + 1)
        while node.children or not text.startswith(close, at):
            key, value_at = self._key(at) if close == "}" else (len(node.children), at)
            if key in node.children:
                raise json.JSONDecodeError(f"The key {key!r} is given twice", text, at)
            child = node.children[key] = self._parse(at, value_at, depth + 1)
            at = self._skip(child.end)
            if text.startswith(close, at):
                break
            if not text.startswith(",", at):
                raise json.JSONDecodeError(f"Expecting ',' or '{close}'", text, at)
            child.comma, at = at, self._skip(at + 1)
        values = {key: child.value for key, child in node.children.items()}
        node.value, node.end = values if close == "}" else list(values.values()), at + 1
        return node

    def _key(self, at: int) -> tuple[str | int, int]:
        if not self.text.startswith('"', at):
            raise json.JSONDecodeError("Expecting a key in double quotes", self.text, at)
        key, end = _decode(self.text, at)
        if not self.text.startswith(":", colon := self._skip(end)):
            raise json.JSONDecodeError("Expecting ':'", self.text, colon)
        return key, self._skip(colon + 1)
