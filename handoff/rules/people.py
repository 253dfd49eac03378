"""Pure: whose machine each host is, and whether the index is one person's or a team's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handoff.formats.model import Mark, Snapshot

MEMBER, TEAM = "member", "team"  # the types of the marks that name a host's person, and that declare a team


class People:
    """`me` is the reader: git's email or the `account` setting. With neither it is whoever its host has named."""

    def __init__(self, host: str, me: str | None, marks: list[Mark], snapshots: Iterable[Snapshot]) -> None:
        self._host, self._me = host, me or members(marks).get(host)
        labels: dict[str, list[str]] = {}
        for snapshot in snapshots:
            labels.setdefault(snapshot["host"], []).extend(each["account"] for each in snapshot.get("accounts", ()))
        mine = {_owner_of(label) for label in labels.get(host, ())}
        self._by_host = {other: self._by_labels(other, own, mine) for other, own in labels.items()}
        self._by_host |= members(marks) | {host: self._me}
        everyone = {person.casefold() for person in self._by_host.values() if person}
        self._is_team = len(everyone) > 1 or any(mark["type"] == TEAM for mark in marks)

    def _by_labels(self, host: str, labels: list[str], mine: set[str]) -> str | None:
        """A host that has not named its person is known by its accounts, whose labels default to that name."""
        names = [name for name in map(_owner_of, labels) if name != host]
        if mine.intersection(names) or any(_is_same(name, self._me) for name in names):
            return self._me
        return min(names, key=lambda name: "@" not in name, default=None)

    def of(self, host: str) -> str | None:
        """Returns the host's person. In a team, a host that names none is a person of its own."""
        return self._by_host.get(host) or (host if self.is_team() else None)

    def is_mine(self, host: str) -> bool:
        """In a personal index every host is."""
        return host == self._host or not self.is_team() or _is_same(self.of(host) or host, self._me)

    def only_person(self) -> str | None:
        """Returns whose personal index it is, if any host has said so."""
        return None if self.is_team() else next(filter(None, self._by_host.values()), None)

    def others(self) -> list[str]:
        """Returns the names of the other people in the index."""
        return sorted({self.of(host) or host for host in self._by_host if not self.is_mine(host)})

    def is_team(self) -> bool:
        return self._is_team


def members(marks: list[Mark]) -> dict[str, str | None]:
    """Returns the person that each host has named last. A host's marks are in the order in which it wrote them."""
    return {mark["host"]: mark.get("person") for mark in marks if mark["type"] == MEMBER}


def _owner_of(label: str) -> str:
    """A further folder of a client is labelled `PERSON+FOLDER`."""
    person, plus, folder = label.rpartition("+")
    return person if plus and "@" not in folder else label


def _is_same(one: str, other: str | None) -> bool:
    return one.casefold() == (other or "").casefold()
