"""This machine's name in the index. Each path there has one writer, so two machines must never share a name."""

import os
import re

from handoff.base.system import Lock, replace_file
from handoff.errors import HandoffError
from handoff.formats.vocabulary import HOST
from handoff.home import records, state_db
from handoff.home.places import Places


class HostName:
    """The name that the home has now.

    It is the home's state and no setting: a merge that finds another machine under it renames this one in the middle of
    any job, and from then on no part of that job may write under the old name.
    """

    def __init__(self, places: Places) -> None:
        self._places = places
        self.current = host_of(places)

    def read_again(self) -> None:
        """Follows a rename that another process may have made."""
        self.current = host_of(self._places)

    def give_up(self, places: Places) -> None:
        """Leaves the name to the other machine, and stores a new one in the home of `places`."""
        self.current = claim(places, fresh=True, replacing=self.current)


def host_of(places: Places) -> str:
    """The given name, unless this home turns out to be a copy of one that has joined a shared index under it."""
    name = _given_name(places)
    claims = state_db.read(places, records.HOSTS).get(name)
    if not claims:
        return name
    if claimed := claims.get(_fingerprint(places)):
        return claimed
    return name if places.dry_run else claim(places, fresh=True)


def claim(places: Places, fresh: bool, replacing: str | None = None) -> str:
    """Ties the given name, or a `fresh` one made from it, to this copy of the home."""
    name, mine = _given_name(places), _fingerprint(places)
    try:
        with state_db.changing(places, records.HOSTS) as claims:
            if claims.setdefault(name, {}).get(mine) in (None, replacing):
                stem = name[:56] if places.env.get("HANDOFF_HOST") else _machine_name()
                claims[name][mine] = _unique(stem) if fresh else name
    except OSError:
        return name  # a home that cannot be written publishes nothing
    return claims[name][mine]


def _fingerprint(places: Places) -> str:
    """Identifies this copy of the home. With HANDOFF_HOST only the folder counts, for throwaway machines."""
    machine = ""
    if not places.env.get("HANDOFF_HOST") and os.access("/etc/machine-id", os.R_OK):
        with open("/etc/machine-id", encoding="ascii", errors="replace") as file:
            machine = file.read(12)
    return f"{machine}:{os.path.realpath(places.home)}"


def _given_name(places: Places) -> str:
    source, name = "HANDOFF_HOST", places.env.get("HANDOFF_HOST")
    if not name:
        source = places.path("host")
        if not os.path.exists(source) and (places.dry_run or not _store_name(places)):
            return _machine_name()
        with open(source, encoding="utf-8-sig", errors="replace") as file:
            name = file.read(200).strip()
    if not re.fullmatch(HOST, name):
        hint = "Use up to 64 letters and digits, with . _ - between them."
        raise HandoffError("CONFIG_INVALID", f"{source}: {name!r} cannot name a host.", hint)
    return name


def _store_name(places: Places) -> bool:
    """Stores a new host name, unless another run just did. False if the home cannot be written."""
    try:
        with Lock(places.path("host.lock"), wait=2):
            if not os.path.exists(places.path("host")):
                replace_file(places.path("host"), f"{_unique(_machine_name())}\n".encode(), sync=True)
    except OSError:
        return False
    return True


def _unique(stem: str) -> str:
    return f"{stem}-{os.urandom(3).hex()}"


def _machine_name() -> str:
    import socket

    return re.sub("[^a-z0-9]+", "-", socket.gethostname().partition(".")[0].lower())[:24].strip("-") or "host"
