"""Tells whether the index is damaged. It is apart from the store, so that a hook need not load dulwich to say so."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from handoff.base import git_config, system
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index import membership
from handoff.index.layout import INFO, read_ref, remote_url

CURE = "Run `handoff sync`, which rebuilds it."
SUSPECTED = "state", "index-suspected"  # exists while a failure has not been followed by a check of every object
SET_ASIDE = "damaged"  # the folder in the home that holds the indexes that were replaced
REBUILDING = "index.git.rebuilding"
_REF = re.compile(r"[0-9a-f]{40}|ref: refs/\S+")
_PACKED_REF = re.compile(r"#.*|\^[0-9a-f]{40}|[0-9a-f]{40} refs/\S+")


def broken(config: Config, cause: str) -> HandoffError:
    """Returns the error, and has the next job that can rebuild the index check all of it."""
    suspect(config)
    return HandoffError("INDEX_BROKEN", f"The index is damaged: {cause}.", CURE)


def suspect(places: Places) -> None:
    if not places.dry_run:
        with suppress(OSError):
            system.touch(places.path(*SUSPECTED))


def is_suspected(places: Places) -> bool:
    return os.path.exists(places.path(*SUSPECTED))


def plain_damage(places: Places) -> str | None:
    """What is wrong with the index's settings or refs. It opens no object and starts no program."""
    try:
        return _plain_damage(places)
    except OSError as error:
        return f"it cannot be read ({error.strerror})"


def _plain_damage(places: Places) -> str | None:
    store = places.store
    if not os.path.exists(store):
        has_existed = remote_url(store) or os.path.exists(places.path("index", INFO))
        return "it is missing" if has_existed else None
    if not read_ref(store):
        return "it has no branch main"
    if not membership.has_settings(store):
        return "its settings cannot be read"
    if not all(os.path.isdir(os.path.join(store, name)) for name in ("objects", "refs")):
        return "one of its folders is missing"
    if not all(map(_PACKED_REF.fullmatch, git_config.read(os.path.join(store, "packed-refs")).split("\n")[:-1])):
        return "its packed refs cannot be read"
    if not _REF.fullmatch(read_ref(store, "HEAD") or ""):
        return "its HEAD cannot be read"
    for name in loose_refs(store):
        if (value := read_ref(store, name)) is not None and not _REF.fullmatch(value):
            return f"its ref {name} cannot be read"
    return None


def loose_refs(store: str) -> Iterator[str]:
    for folder, _, names in os.walk(os.path.join(store, "refs")):
        prefix = os.path.relpath(folder, store).replace(os.sep, "/")
        yield from (f"{prefix}/{name}" for name in names if not name.startswith(".") and not name.endswith(".lock"))


def other_copies(places: Places) -> list[str]:
    """The repositories in the home that a person or a rebuild has moved out of the index's place."""
    found = (
        name for pattern in ("*", f"{SET_ASIDE}/*") for name in glob.glob(f"{pattern}/objects", root_dir=places.home)
    )
    folders = (places.path(os.path.dirname(name)) for name in found)
    ours = places.store, places.path(REBUILDING)
    return [folder for folder in folders if folder not in ours and os.path.isdir(os.path.join(folder, "refs"))]
