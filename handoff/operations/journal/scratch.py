"""Git in the user's project, with an index and an object store of our own, so that theirs are only ever read."""

import copy
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from handoff.base import deleting, git
from handoff.base.text import headline
from handoff.errors import HandoffError

_NAMES = sys.getfilesystemencoding(), "surrogateescape"  # on Windows `os.fsdecode` fails where a name is not UTF-8
_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "gc.auto=0",
    "core.fsync=none",  # nothing here outlives the process
    "core.looseCompression=0",
    "index.skipHash=true",
    "commit.gpgSign=false",
    "core.safecrlf=false",
    "core.ignoreStat=false",
)
_IDENTITY = {f"GIT_{role}_{field}": "handoff" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}
SUBMODULE, LINK, FOLDER = "160000", "120000", "040000"
FETCH = "Run `git fetch`, or in a shallow clone `git fetch --unshallow`."
# What git leaves in its folder while an operation waits for the user.
_IN_PROGRESS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Entry(NamedTuple):
    """What a tree or an index holds at one path."""

    mode: str
    id: str


Files = dict[str, Entry]
Edits = dict[str, Entry | None]  # None removes the path


def differing(one: Files, other: Files) -> set[str]:
    return {path for path, _ in one.items() ^ other.items()}


def edited(files: Files, edits: Edits) -> Files:
    return {path: entry for path, entry in (files | edits).items() if entry}


def terminated(names: Iterable[str], end: str = "\0") -> bytes:
    """Paths or object ids as git reads them from its standard input."""
    return "".join(name + end for name in names).encode(*_NAMES)


def separated(output: bytes) -> list[str]:
    """The records that git wrote for `-z`."""
    return output.decode(*_NAMES).split("\0")[:-1]


class Scratch:
    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.env = env
        asked = ["--show-object-format", "--show-toplevel", "--git-dir", "--git-path", "index", "--git-path", "objects"]
        found = git.run(["rev-parse", *asked], env, cwd=folder, timeout=30)
        if found.status:
            raise git.not_a_repository(
                found.errors, f"{folder} is not in a git work tree.", "Run this in a clone of the project."
            )
        algorithm, *paths = found.text.splitlines()
        self._no_entry = Entry("0", "0" * (40 if algorithm == "sha1" else 64))
        self.top, self._git_folder, index, objects = (os.path.realpath(os.path.join(folder, path)) for path in paths)
        self.folder = tempfile.mkdtemp(prefix="handoff-")
        os.makedirs(info := os.path.join(self.folder, "objects", "info"))
        os.mkdir(os.path.join(self.folder, "objects", "pack"))
        with open(os.path.join(info, "alternates"), "wb") as file:
            file.write(os.fsencode(objects) + b"\n")
        self._index = os.path.join(self.folder, "index")
        self._settings: tuple[str, ...] = _SETTINGS
        self._listings: dict[str, Files] = {}
        if os.path.exists(index):
            shutil.copy2(index, self._index)  # with its time, by which git knows what to trust in it

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        deleting.remove_tree(self.folder)

    def with_index_of(self, files: Files) -> "Scratch":
        """The same objects, with a new index that holds only `files` and trusts nothing about the work tree."""
        other = copy.copy(self)
        other._index = os.path.join(tempfile.mkdtemp(dir=self.folder), "index")
        other._settings = (*_SETTINGS, "core.sparseCheckout=false")
        other.set_entries(dict(files))
        return other

    def attempt(self, *arguments: str, input: bytes | None = None) -> git.Done:
        options = [word for setting in self._settings for word in ("-c", setting)]
        env = {
            **_IDENTITY,
            "GIT_INDEX_FILE": self._index,
            "GIT_OBJECT_DIRECTORY": os.path.join(self.folder, "objects"),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_LAZY_FETCH": "1",
        }
        return git.run([*options, *arguments], self.env, cwd=self.top, timeout=300, input=input, also=env)

    def run(self, *arguments: str, input: bytes | None = None) -> git.Done:
        if (done := self.attempt(*arguments, input=input)).status:
            raise HandoffError("GIT_FAILED", f"git {arguments[0]} failed: {headline(done.errors, 400)}")
        return done

    def records(self, *arguments: str, input: bytes | None = None) -> list[str]:
        """The output of a command that was given `-z`."""
        return separated(self.run(*arguments, input=input).output)

    def resolve(self, name: str) -> str | None:
        return self.attempt("rev-parse", "--quiet", "--verify", name).text or None

    def branch(self) -> str | None:
        return self.attempt("symbolic-ref", "--quiet", "HEAD").text.removeprefix("refs/heads/") or None

    def merge_base(self, one: str | None, other: str | None) -> str | None:
        if not one or not other:
            return None
        return one if one == other else self.attempt("merge-base", one, other).text or None

    def contains(self, commit: str | None, ancestor: str | None) -> bool:
        return ancestor is None or self.merge_base(commit, ancestor) == ancestor

    def in_progress(self) -> str | None:
        """The name of the git operation that has stopped half-way, if there is one."""
        traces = _IN_PROGRESS.items()
        return next((name for trace, name in traces if os.path.exists(self.own_path(trace))), None)

    def own_path(self, name: str) -> str:
        """The path of a file in this work tree's git folder."""
        return os.path.join(self._git_folder, name)

    def empty_tree(self) -> str:
        return self.run("mktree", input=b"").text

    def files(self, tree: str | None) -> Files:
        """Every file in a tree or a commit."""
        if tree and tree not in self._listings:
            lines = (line.split("\t", 1) for line in self.records("ls-tree", "-r", "-z", tree))
            self._listings[tree] = {path: Entry(*fields.split()[::2]) for fields, path in lines}
        return self._listings[tree] if tree else {}

    def staged(self) -> Files:
        lines = (line.split("\t", 1) for line in self.records("ls-files", "--stage", "-z"))
        return {path: Entry(*fields.split()[:2]) for fields, path in lines}

    def unwatched(self) -> list[str]:
        """The paths at which git does not look: outside a sparse checkout, skip-worktree or assume-unchanged."""
        return [line[2:] for line in self.records("ls-files", "-v", "-z") if line[0] in "Ssh"]

    def index_info(self, edits: Edits) -> bytes:
        """The input of `git update-index -z --index-info`, removals first."""
        ordered = sorted(edits.items(), key=lambda edit: edit[1] is not None)
        return terminated(f"{' '.join(entry or self._no_entry)}\t{path}" for path, entry in ordered)

    def set_entries(self, edits: Edits) -> None:
        if edits:
            self.run("update-index", "-z", "--index-info", input=self.index_info(edits))

    def add(self, paths: Iterable[str]) -> None:
        """Brings these entries of the index to what the work tree holds."""
        if names := terminated(paths):
            self.run("update-index", "--add", "--replace", "-z", "--stdin", input=names)

    def write_tree(self) -> str:
        return self.run("write-tree", "--missing-ok").text  # the flag spares a look at every unchanged blob

    def changes(self, *what: str, input: bytes | None = None) -> list[tuple[str, Entry | None, Entry | None]]:
        """From `diff-tree`: each path with its old and its new entry."""
        fields = self.records("diff-tree", "-r", "-z", "--no-renames", "--no-commit-id", *what, input=input)
        raws = (raw[1:].split() for raw in fields[::2])
        return [
            (path, entry_of(raw[0], raw[2]), entry_of(raw[1], raw[3]))
            for raw, path in zip(raws, fields[1::2], strict=True)
        ]

    def changes_in(self, commits: list[str]) -> list[tuple[str, Entry | None, Entry | None]]:
        return self.changes("--stdin", "--root", "-m", input=terminated(commits, "\n")) if commits else []

    def sizes(self, ids: list[str]) -> list[int]:
        found = self.run("cat-file", "--batch-check=%(objectsize)", input=terminated(ids, "\n"))
        return [int(size) for size in found.text.split()]

    def read(self, ids: list[str]) -> list[bytes]:
        stream = io.BytesIO(self.run("cat-file", "--batch=%(objectsize)", input=terminated(ids, "\n")).output)
        return [stream.read(int(stream.readline()) + 1)[:-1] for _ in ids]

    def load(self, pack: bytes) -> None:
        """Adds a capture's objects. Git checks them, so that no tree can name a path such as `.git/config`."""
        if not (done := self.attempt("index-pack", "--stdin", "--strict", "--fix-thin", input=pack)).status:
            return
        cause = headline(done.errors)
        if "did not receive expected object" in cause or "unresolved delta" in cause:
            raise HandoffError("BASE_MISSING", "This clone lacks a commit on which the work builds.", FETCH)
        if "No space left" in cause or "quota exceeded" in cause:
            raise HandoffError("WRITE_FAILED", f"{self.folder}: {cause}", "Make room there, or set TMPDIR.")
        raise HandoffError("CAPTURE_INVALID", f"git refuses the carried work: {cause}", "Carry it again.")


def entry_of(mode: str, id: str) -> Entry | None:
    """Git writes a mode of zeros where there is no entry."""
    return Entry(mode, id) if int(mode) else None
