"""An order to forget: forgotten/<id>.json. As it is published, it holds nothing that is derived from a text."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from handoff.base.fingerprint import SHORTEST, Fingerprint, essence
from handoff.base.text import MAX_TEXT, publishable
from handoff.formats.vocabulary import HOST, SESSION_ID, TIME

_UNIQUE = 12  # an id of this length names one session on every machine
_MAX_PRINTS = 100
_KINDS = ("texts", "sessions", "tasks")


class Place(NamedTuple):
    """Where a capture held a text. It counts from both ends of the part, so that it hides the length too."""

    capture: str
    part: int
    before: int
    after: int


class Order(NamedTuple):
    """One that names nothing only makes every machine carry out the earlier ones again.

    `texts` is what this machine knows. Only the orders of release 0.3.0 have it in the index.
    """

    id: str
    at: str
    by: str
    texts: tuple[Fingerprint, ...] = ()
    sessions: tuple[Fingerprint, ...] = ()
    tasks: tuple[Fingerprint, ...] = ()
    is_for_text: bool = False
    places: tuple[Place, ...] = ()

    def with_text(self, *spellings: str) -> Order:
        """Also as a file system spells its accents, and as it was published if a part of it is a secret."""
        forms = []
        for text in spellings:
            forms += [unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text), text]
            if len(essence(redacted := publishable(text))) > 2 * _UNIQUE:
                forms.append(redacted)
        return self._replace(texts=self._prints(map(essence, forms)), is_for_text=self.is_for_text or bool(forms))

    def lacks_text(self) -> bool:
        return self.is_for_text and not self.texts

    def published(self) -> Order:
        return self._replace(texts=())

    def with_names(self, sessions: Iterable[bytes], tasks: Iterable[str]) -> Order:
        return self._replace(sessions=self._prints(sessions), tasks=self._prints(map(task_name, tasks)))

    def _prints(self, forms: Iterable[bytes]) -> tuple[Fingerprint, ...]:
        return tuple(Fingerprint.of(form, self.id) for form in dict.fromkeys(forms) if len(form) >= SHORTEST)

    def to_json(self) -> dict[str, object]:
        prints = {kind: [list(each[1:]) for each in getattr(self, kind)] for kind in _KINDS}
        about_text = {"is_for_text": True, "places": list(map(list, self.places))} if self.is_for_text else {}
        return {"id": self.id, "at": self.at, "by": self.by, **prints, **about_text}

    def to_bytes(self) -> bytes:
        return (json.dumps(self.to_json()) + "\n").encode()

    @classmethod
    def from_json(cls, value: object) -> Order | None:
        """Another machine wrote it, so it may be anything."""
        match value:
            case {"id": str(id), "at": str(at), "by": str(by), **rest}:
                is_sound = re.fullmatch(f"[0-9a-f]{{16}} {TIME} {HOST}", f"{id} {at} {by}")
                texts, sessions, tasks = (_read_prints(id, rest.get(kind)) for kind in _KINDS)
                is_for_text, places = rest.get("is_for_text") is True, _read_places(rest.get("places"))
                return cls(id, at, by, texts, sessions, tasks, is_for_text, places) if is_sound else None
        return None


def _read_places(values: object) -> tuple[Place, ...]:
    places = []
    for value in values if isinstance(values, list) else ():
        match value:
            case [str(capture), int(part), int(before), int(after)] if re.fullmatch(SESSION_ID, capture):
                places.append(Place(capture, part, before, after))
    return tuple(places)


def _read_prints(salt: str, values: object) -> tuple[Fingerprint, ...]:
    prints = []
    for value in values[:_MAX_PRINTS] if isinstance(values, list) else ():
        match value:
            case [int(length), int(head), int() | None as tail, str(proof)] if SHORTEST <= length <= 8 * MAX_TEXT:
                prints.append(Fingerprint(salt, length, head, tail, proof))
    return tuple(prints)


def session_name(agent: object, host: object, id: object) -> bytes:
    return (str(id) if len(str(id)) >= _UNIQUE else f"{agent}/{host}/{id}").encode(errors="replace")


def task_name(id: object) -> bytes:
    """As the subject of each of its commits begins."""
    return f"Task {id}:".encode(errors="replace")
