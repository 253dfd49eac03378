"""Tells the secrets that a change adds from those that the project's remote has already.

A file with only old secrets travels as a delta from its pushed version, so that their bytes stay out of the index.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from handoff.base.redact import searched_text, secrets_in
from handoff.operations.carry.deltas import Delta, delta_from
from handoff.operations.journal.scratch import FOLDER, SUBMODULE, Entry, Scratch, separated, terminated

_MAX_SOURCE = 10 << 20
_SHORTEST_LINE = 8  # a shorter line inside a secret of several lines gives nothing away


class Blob(NamedTuple):
    path: str
    id: str


class Finding(NamedTuple):
    adds_secret: bool
    delta: Delta | None = None  # the form in which it must travel, if it keeps an old secret


def written(changes: Iterable[tuple[str, Entry | None, Entry | None]]) -> list[Blob]:
    """Returns the files that these changes write, each once."""
    blobs = (Blob(path, new.id) for path, _, new in changes if new and new.mode not in (FOLDER, SUBMODULE))
    return list(dict.fromkeys(blobs))


class Pushed:
    """What the remotes have of the history under `head`. `may_travel` says which paths a delta may copy from."""

    def __init__(self, git: Scratch, head: str | None, may_travel: Callable[[str], bool]) -> None:
        self._git, self._may_travel = git, may_travel
        listed = git.run("rev-list", "--topo-order", "--boundary", head, "--not", "--remotes").text if head else ""
        self.unpushed = [id for id in listed.split() if id[0] != "-"]  # the newest first
        self.boundary = [id[1:] for id in listed.split() if id[0] == "-"]  # the pushed commits directly under them
        self.commit = next(iter(self.boundary), None) if self.unpushed else head
        self._findings: dict[Blob, Finding] = {}

    @cached_property
    def paths_by_id(self) -> dict[str, str]:
        """The blobs of the pushed commit."""
        return {entry.id: path for path, entry in self._git.files(self.commit).items() if entry.mode != SUBMODULE}

    def examine(self, blobs: list[Blob]) -> dict[Blob, Finding]:
        """Compares each file with its pushed version, or with the pushed file that it was renamed or copied from."""
        unseen = [blob for blob in blobs if blob not in self._findings]
        sources = {blob: source for blob in unseen if (source := self._plain_source(blob))}
        self._compare(unseen, sources)
        # Git reads much of the project to find a similar file, so it is asked only about those that would stay back.
        suspects = [blob for blob in unseen if blob not in sources and self._findings[blob].adds_secret]
        similar = self._similar_sources(suspects)
        self._compare(list(similar), similar)
        return {blob: self._findings[blob] for blob in blobs}

    def _plain_source(self, blob: Blob) -> Blob | None:
        """Returns the pushed file with the same content, or else the one at the same path."""
        twin, entry = self.paths_by_id.get(blob.id), self._git.files(self.commit).get(blob.path)
        if twin and self._may_travel(twin):
            return Blob(twin, blob.id)
        return Blob(blob.path, entry.id) if entry and entry.mode != SUBMODULE else None

    def _similar_sources(self, blobs: list[Blob]) -> dict[Blob, Blob]:
        """To git, a tree of only these blobs has lost every pushed file, so that any of those may be their origin."""
        if not blobs or not self.commit:
            return {}
        listing = terminated(f"100644 blob {id}\t{id}" for id in {blob.id for blob in blobs})
        tree = self._git.run("mktree", "-z", input=listing).text
        options = "-r", "-z", "-C", "-l0", "--diff-filter=RC", "--name-status"
        found = self._git.attempt("diff-tree", *options, self.commit, tree)  # a partial clone may lack the blobs
        fields = [] if found.status else separated(found.output)
        origins = {id: path for path, id in zip(fields[1::3], fields[2::3], strict=True) if self._may_travel(path)}
        files = self._git.files(self.commit)
        return {blob: Blob(origins[blob.id], files[origins[blob.id]].id) for blob in blobs if blob.id in origins}

    def _compare(self, blobs: list[Blob], sources: dict[Blob, Blob]) -> None:
        if not blobs:
            return
        ids = list({blob.id for blob in blobs} | self._readable({source.id for source in sources.values()}))
        contents = dict(zip(ids, self._git.read(ids), strict=True))
        for blob in blobs:
            source, new = sources.get(blob), contents[blob.id]
            # Lines are not found in UTF-16 or binary data, so such a file is judged whole.
            if source and source.id in contents and b"\0" not in new:
                self._findings[blob] = _finding(blob.path, new, source, contents[source.id])
            else:
                self._findings[blob] = Finding(any(secrets_in(new, blob.path)))

    def _readable(self, ids: set[str]) -> set[str]:
        """Returns those of the blobs that this clone has, and that are not too large to search."""
        if not ids:
            return set()
        listed = self._git.attempt("cat-file", "--batch-check=%(objectname) %(objectsize)", input=terminated(ids, "\n"))
        rows = map(str.split, listed.text.splitlines())
        return {id for id, size in rows if size.isdigit() and int(size) <= _MAX_SOURCE}


def _finding(path: str, new: bytes, source: Blob, old: bytes) -> Finding:
    """A secret is old only if the pushed file has all of it as a secret, and no added line repeats a line of it."""
    old_secrets = set(map(_lines, secrets_in(old, source.path)))
    if any(_lines(secret) not in old_secrets for secret in secrets_in(new, path)):
        return Finding(True)
    if not old_secrets:
        return Finding(False)
    telling = {line for lines in old_secrets for line in lines if len(lines) == 1 or len(line) >= _SHORTEST_LINE}
    text = searched_text(new)
    if not any(line in text for line in telling):
        return Finding(False)
    delta = delta_from(source.id, old, new)
    added = searched_text(delta.added)
    return Finding(True) if any(line in added for line in telling) else Finding(False, delta)


def _lines(secret: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in secret.strip().splitlines())
