"""Stores, sends and fetches captures. Each is on a ref of its own, off main, with a mark on main that describes it."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.base import deleting
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_REFS
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index import signing
from handoff.index.contents import load_entries
from handoff.index.layout import CAPTURE_FILE, LOCAL, Change, capture_refs, kind_of, read_ref, remote_url
from handoff.index.refusals import Lasting, ReadOnly
from handoff.index.remote import Remote, in_store
from handoff.index.store import Store
from handoff.operations.sharing.sync import remote_of

if TYPE_CHECKING:
    from handoff.formats.model import Mark

_TIMEOUT = 300


class Parcel(NamedTuple):
    """A capture's content."""

    plans: dict[str, str]
    unknown: list[str]
    pack: bytes
    conversation: str = ""  # the session's digest, packed


def put(store: Store, id: str, parcel: Parcel) -> None:
    """One file: a line of JSON, then a git pack. The id in it keeps two captures from sharing an object."""
    header = {"plans": parcel.plans, "unknown": parcel.unknown, "id": id, "conversation": parcel.conversation}
    content = json.dumps(header).encode() + b"\n" + parcel.pack
    store.point(f"{CARRY_REFS}/{id}", store.write([], Change(f"Capture {id}", {CAPTURE_FILE: content})))


def unsent(config: Config, ids: list[str]) -> list[str]:
    """Returns those of this machine's captures that it has yet to send to its remote."""
    if not remote_url(config.store):
        return []
    sent = state_db.read(config, records.SENT_CAPTURES)
    return [id for id in ids if id not in sent]


def send(config: Config, id: str) -> None:
    """Pushes a capture, unless the remote has it already."""
    sent, commit = state_db.read(config, records.SENT_CAPTURES), read_ref(config.store, f"{CARRY_REFS}/{id}")
    if commit and id not in sent and (remote := remote_of(config, _TIMEOUT)):
        _push(remote, commit, id)
        with suppress(OSError), state_db.changing(config, records.SENT_CAPTURES) as sent:
            for erased in sent.keys() - held(config):
                del sent[erased]
            sent[id] = True


def _push(remote: Remote, commit: str, id: str) -> None:
    own_ref, branch = capture_refs(id)
    failure = signing.send(remote, commit, None, own_ref).failure
    if isinstance(failure, Lasting) and not isinstance(failure, ReadOnly) and failure.code == "REMOTE_REFUSED":
        failure = signing.send(remote, commit, None, branch).failure
    # After a lost reply the remote has it, and turns down a copy with a newer signature as a lost race.
    is_raced = failure and failure.code == "REMOTE_REFUSED" and not isinstance(failure, Lasting)
    if failure and not (is_raced and remote.refs(own_ref, branch)):
        raise failure


def get(config: Config, id: str, timeout: float = _TIMEOUT) -> Parcel:
    """Fetched only now, and not kept: the index must not grow with captures."""
    own = read_ref(config.store, f"{CARRY_REFS}/{id}")
    remote = remote_of(config, timeout)
    if not (commit := own or (remote and next(filter(None, map(remote.fetch, capture_refs(id))), None))):
        hint = "Run `handoff sync` on the machine that captured it, or take the task without --apply."
        raise HandoffError("NOTHING_CARRIED", f"The capture {id} has not reached the remote.", hint)
    with Store(config) as store:
        content = store.read(commit, CAPTURE_FILE)
        if not own:
            with store.locked(wait=60):
                _erase(config, commit)
    return unpacked(content)


def unpacked(content: bytes) -> Parcel:
    header, _, pack = content.partition(b"\n")
    try:
        fields = json.loads(header)
        plans = {name: text for name, text in fields.get("plans", {}).items() if isinstance(text, str)}
        return Parcel(
            plans, [str(path) for path in fields.get("unknown", ())], pack, str(fields.get("conversation", ""))
        )
    except (ValueError, AttributeError, TypeError):
        raise HandoffError("CAPTURE_INVALID", "The carried work is damaged.", "Carry it again.") from None


def held(config: Config) -> list[str]:
    return in_store(config, "for-each-ref", "--format=%(refname:lstrip=3)", CARRY_REFS).text.split()


def unshared(config: Config, on_main: list[Mark]) -> list[Mark]:
    """Returns the marks of the held captures that stayed behind when this machine joined or left a remote."""
    if not (commit := read_ref(config.store, LOCAL)):
        return []
    if not (ids := set(held(config)) - {mark["mark"] for mark in on_main}):
        return []
    with Store(config) as store:
        files = load_entries(store, commit, "local-marks", lambda path: kind_of(path) == "mark")
    return [mark for file in files.values() for mark in file["values"] if mark["mark"] in ids]


def drop_here(config: Config, id: str) -> None:
    if commit := read_ref(config.store, f"{CARRY_REFS}/{id}"):
        in_store(config, "update-ref", "-d", f"{CARRY_REFS}/{id}")
        _erase(config, commit)


def drop_there(config: Config, id: str) -> None:
    if remote := remote_of(config):
        for ref in remote.refs(*capture_refs(id)):
            if failure := remote.push("", ref):
                raise failure


def _erase(config: Config, commit: str) -> None:
    """`git gc` would keep them for two weeks. Anything but a capture's own three objects is left to it."""
    lines = in_store(config, "rev-list", "--objects", commit, "--not", "--all").text.splitlines()
    for line in lines if [line[41:] for line in lines] == ["", "", CAPTURE_FILE] else ():
        with suppress(OSError):
            deleting.remove_file(os.path.join(config.store, "objects", line[:2], line[2:40]))
