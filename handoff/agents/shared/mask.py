"""Replaces a conversation's text and paths in a client's records, and keeps what a scan decides by.

Every string is replaced unless it is known to be the client's: a time, the value of a field such as `type`, one of the
client's own sentences, or the text of an error. Equal strings get equal replacements, so ids still link records.
"""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from handoff.agents.jsonl import Record, Transcript, last_first, mapping, records_in
from handoff.agents.shared.wording import plain
from handoff.base.redact import redact

_FIRST_RECORDS = 3  # they name the session, its folder and its parent
# Field names, in lower case and without underscores.
_LABELS = frozenset(
    ("type", "subtype", "kind", "role", "status", "stopreason", "finish", "finishreason", "reason", "level", "code",
     "error", "apierror", "errortype", "codexerrorinfo", "ratelimittype", "limitid", "retry-after", "timezone",
     "model", "modelid", "provider", "providerid", "modelprovider", "version", "cliversion", "threadsource",
     "event.name", "sessionupdate", "sessionkind")
)  # fmt: skip
# What a tool was given or gave back. Even the names of its fields may be the user's, so only a to-do list stays.
_PAYLOADS = frozenset(
    ("input", "args", "arguments", "output", "result", "response", "tooluseresult", "resultdisplay", "toolresult",
     "structuredcontent", "details", "changes", "snapshot", "attachment", "metadata", "env", "git",
     "rawinput", "rawoutput")
)  # fmt: skip
_LABEL = r"[\w<][\w.:/>+-]{0,63}"
_FIELD = r"[A-Za-z_$][\w-]{0,48}"  # any other name may be a file's
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-][\d:]+)?"
_PATH = r"""(?<![\w:/.\\])(?:file://|~|[A-Za-z]:)?(?:(?:/|\\\\?)(?!u[0-9a-f]{4})[^\s"',;()\\/]+){2,}"""
_ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<=url: )\S+"


def _readable(value: Any, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace") + b"\n"


class Mask:
    PROJECT = "project"  # in a case, the name of a folder that the client named after the project

    def __init__(self, session: str, errors: Iterable[str], own_words: str, folders: Sequence[str], last: int) -> None:
        """`errors` are the texts of the session's errors. Of a transcript, the `last` records are kept."""
        self.last = last
        self._session, self._errors = session, sorted(set(filter(None, errors)), key=len, reverse=True)
        self._own_words = own_words or "(?!)"
        self._folders = sorted((folder for folder in folders if len(folder) > 1), key=len, reverse=True)
        self._numbers: dict[str, int] = {}

    def transcript(self, path: str) -> bytes:
        with Transcript(path) as transcript:
            first = list(islice((entry for line in transcript.forward() for entry in records_in(line)), _FIRST_RECORDS))
            last = list(islice(last_first(transcript.backward()), self.last))[::-1]
        records = [*(entry for entry in first if entry not in last), *last]
        return b"".join(_readable(self.value(entry)) for entry in records)

    def document(self, path: str) -> bytes | None:
        """None if it is not JSON, as while the client rewrites it. Of a list, the last items are kept."""
        try:
            with open(path, "rb") as file:
                value = json.load(file)
        except ValueError:
            return None
        masked = list(map(self.value, value[-self.last :])) if isinstance(value, list) else self.value(value)
        return _readable(masked, indent=1)

    def value(self, value: Any) -> Any:
        return self._value(value, "", "error" in json.dumps(value).lower())

    def text(self, text: str, may_be_error: bool = False) -> str:
        if not text.strip() or text == self._session or re.fullmatch(_TIME, text):
            return text
        errors = self._errors if may_be_error else ()
        if any(self._is_part_of(error, plain(text)) for error in errors):
            return self._without_names(text)
        kept = "|".join([self._own_words, *(re.escape(error).replace(r"\ ", r"\s+") for error in errors)])
        pieces = re.split(f"({kept})", text)
        return "".join(self._without_names(p) if n % 2 else self._replaced(p) for n, p in enumerate(pieces))

    def _is_part_of(self, error: str, text: str) -> bool:
        """A branch's name, say, may also stand in a path in the error, where it is replaced."""
        return text in error and (" " in text or text in self._without_names(error))

    def _value(self, value: Any, field: str, may_be_error: bool) -> Any:
        name = field.lower().replace("_", "")
        if isinstance(value, dict | list) and name in _PAYLOADS:
            todos = mapping(value).get("todos")
            return {"todos": self._value(todos, "todos", False)} if todos else type(value)()
        if isinstance(value, dict):
            return self._fields(value, may_be_error)
        if isinstance(value, list):
            return [self._value(item, field, may_be_error) for item in value]
        if not isinstance(value, str):
            return value
        is_label = name in _LABELS and re.fullmatch(_LABEL, value, re.ASCII) and not re.match("[A-Za-z]:", value)
        return redact(value) if is_label else self.text(value, may_be_error)

    def _fields(self, fields: Record, may_be_error: bool) -> Record:
        named = {key: item for key, item in fields.items() if key in _LABELS or re.fullmatch(_FIELD, key, re.ASCII)}
        return {key: self._value(item, key, may_be_error) for key, item in named.items()}

    def _replaced(self, text: str) -> str:
        """Numbered in the order in which they come, so that ids keep their order."""
        if not (text := text.strip()):
            return ""
        number = self._numbers.setdefault(text, len(self._numbers) + 1)
        return f"/work/path-{number:05}" if re.match(r"[/~]|[A-Za-z]:[/\\]", text) else f"text-{number:05}"

    def _without_names(self, error: str) -> str:
        for folder in self._folders:
            error = error.replace(folder, "/work/path")
        return re.sub(_ADDRESS, "address", re.sub(_PATH, "/work/path", redact(error)))
