"""Git in the user's project, with an index and an object store of our own, so that theirs are only ever read."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping

from handoff import git
from handoff.errors import HandoffError
from handoff.text import headline

_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "gc.auto=0",
    "core.fsync=none",  # nothing here outlives the process
    "core.looseCompression=0",
    "index.skipHash=true",
    "commit.gpgSign=false",
)
_IDENTITY = {f"GIT_{role}_{field}": "handoff" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}


class Scratch:
    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self._env = env
        found = git.run(
            ["rev-parse", "--show-toplevel", "--git-path", "index", "--git-path", "objects"],
            env,
            cwd=folder,
            timeout=30,
        )
        if found.status:
            raise HandoffError(
                "NOT_A_REPOSITORY", f"{folder} is not in a git work tree.", "Run this in a clone of the project."
            )
        self.top, index, objects = (os.path.abspath(os.path.join(folder, line)) for line in found.text.splitlines())
        self._folder = tempfile.mkdtemp(prefix="handoff-")
        os.makedirs(info := os.path.join(self._folder, "objects", "info"))
        os.mkdir(os.path.join(self._folder, "objects", "pack"))
        with open(os.path.join(info, "alternates"), "wb") as file:
            file.write(os.fsencode(objects) + b"\n")
        self._own = {
            "GIT_INDEX_FILE": os.path.join(self._folder, "index"),
            "GIT_OBJECT_DIRECTORY": os.path.dirname(info),
        }
        if os.path.exists(index):
            shutil.copy2(index, self._own["GIT_INDEX_FILE"])  # with its time, by which git knows what to trust in it

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def attempt(self, *arguments: str, input: bytes | None = None) -> git.Done:
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        env = {**self._own, **_IDENTITY, "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
        return git.run([*options, *arguments], self._env, cwd=self.top, timeout=300, input=input, also=env)

    def run(self, *arguments: str, input: bytes | None = None) -> git.Done:
        if (done := self.attempt(*arguments, input=input)).status:
            raise HandoffError("GIT_FAILED", f"git {arguments[0]} failed: {headline(done.errors, 400)}")
        return done

    def resolve(self, name: str) -> str | None:
        return self.attempt("rev-parse", "--quiet", "--verify", name).text or None

    def empty_tree(self) -> str:
        return self.run("mktree", input=b"").text

    def set_entries(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Each a mode, an object and a path. Mode 000000 removes."""
        if lines := b"".join(os.fsencode(f"{mode} {id}\t{path}\0") for mode, id, path in entries):
            self.run("update-index", "-z", "--index-info", input=lines)

    def changes(self, *what: str, input: bytes | None = None) -> list[tuple[list[str], str]]:
        """From `diff-tree`: old mode, new mode, old object, new object and letter, then the path."""
        fields = os.fsdecode(
            self.run("diff-tree", "-r", "-z", "--no-renames", "--no-commit-id", *what, input=input).output
        ).split("\0")
        return [(raw[1:].split(), path) for raw, path in zip(fields[::2], fields[1::2], strict=False)]
