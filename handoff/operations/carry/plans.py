"""Plans that lie outside the project or are ignored. They travel beside the tree and arrive in `.handoff-plans/`."""

import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator

from handoff.operations.carry.filtering import Judge, LeftOut
from handoff.operations.journal import disk
from handoff.operations.journal.scratch import Scratch
from handoff.operations.tasks.files import stored_path

FOLDER = ".handoff-plans"


def gather(git: Scratch, judge: Judge, paths: Iterable[str]) -> tuple[dict[str, str], LeftOut]:
    """The texts, each under a name of its own, of the plans that the tree does not hold anyway."""
    plans: dict[str, str] = {}
    left_out: LeftOut = {}
    for path in dict.fromkeys(paths):
        if not os.path.isfile(path) or git.attempt("check-ignore", "-q", "--", path).status == 1:
            continue
        try:
            reason, content = _read(git.top, judge, path)
        except OSError:
            reason, content = "unreadable", b""
        if reason:
            left_out[path] = reason
        elif (text := content.decode(errors="surrogateescape")) != plans.get(_plain_name(path)):
            taken = {name.lower() for name in plans}
            plans[next(name for name in _variants(_plain_name(path)) if name.lower() not in taken)] = text
    return plans, left_out


def _read(top: str, judge: Judge, path: str) -> tuple[str | None, bytes]:
    real = stored_path(top, os.path.realpath(path))
    if reason := judge.by_name(real, os.path.getsize(path)):
        return reason, b""
    if not path.lower().endswith(".md"):
        return "a plan that is not Markdown", b""
    with open(path, "rb") as file:
        return judge.by_content(real, content := file.read()), content


def _plain_name(path: str) -> str:
    """Returns a name for the plan that is safe on every system."""
    stem = re.sub(r"[^\w. -]+", "", os.path.basename(path)[:-3]).lstrip(". -")
    return f"{stem[:90] or 'plan'}.md"


def _variants(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name[:-3]}-{number}.md" for number in itertools.count(2))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def place(top: str, plans: dict[str, str], replaceable: Collection[str], taken: Collection[str]) -> dict[str, bytes]:
    """Each carried plan by the path that it gets. It goes beside a file whose digest is not `replaceable`."""
    placed: dict[str, bytes] = {}
    for name, text in plans.items():
        content = text.encode(errors="surrogateescape")
        for path in (f"{FOLDER}/{variant}" for variant in _variants(_plain_name(name))):
            there = disk.item_at(top, path)
            if path not in (*taken, *placed) and (not there or there.content in (digest(content), *replaceable)):
                placed[path] = content
                break
    return placed


def digests(top: str, paths: Iterable[str]) -> dict[str, str]:
    """Of those of these restored plans that are still there."""
    return {path: item.content for path in sorted(paths) if (item := disk.item_at(top, path)) and item.kind == "file"}
