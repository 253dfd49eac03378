"""The bare repository, through dulwich's object API. Every change takes the one path in `Store.update`.

The lock is `flock`, so a killed holder releases it. Dulwich's `pack_refs` loses commits beside other writers, and so
can `git gc --prune=now`: neither may run on an index in use. Plain `git gc` is safe, and the worker and `sync` run it
once about 1,000 objects are loose.
"""

import glob
import io
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from dulwich.config import StackedConfig
from dulwich.file import FileLocked
from dulwich.object_store import commit_tree_changes
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.refs import Ref
from dulwich.repo import Repo

from handoff.base import deleting, system
from handoff.base.shipped import shipped
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.forgotten import forgotten_here, ids_in_force
from handoff.index import membership
from handoff.index.checking import require_valid
from handoff.index.damage import broken, plain_damage
from handoff.index.layout import MAIN, Change, Entry, is_safe, read_ref
from handoff.index.remote import in_store

FILE, PROGRAM = stat.S_IFREG | 0o644, stat.S_IFREG | 0o755
# Git itself ignores our lock, and holds a ref's lock for milliseconds. One this old was left by a killed process.
STALE_LOCK = 5
_AFTER_CRASH = 1  # when the last holder of our lock is known to have been killed
_CHECKS = ("pre-commit", "pre-receive", "github-workflow.yml")
_MAX_DEPTH = 8
_MAX_FILES = 200_000

T = TypeVar("T", bound=ShaFile)


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._opened: Repo | None = None
        self._locked = self._crashed = False
        self._files: dict[str, dict[str, Entry]] = {}

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def head(self) -> str | None:
        return read_ref(self.config.store)

    def files(self, commit: str) -> dict[str, Entry]:
        if commit not in self._files:
            found: dict[str, Entry] = {}
            self._walk(self.load(commit, Commit).tree.decode(), "", found, [0])
            self._files[commit] = found
        return self._files[commit]

    def blob(self, entry: Entry) -> bytes:
        return self.load(entry.id, Blob).data

    def read(self, commit: str, path: str) -> bytes:
        """Empty if there is no such regular file."""
        entry = self.files(commit).get(path)
        return self.blob(entry) if entry and stat.S_ISREG(entry.mode) else b""

    def appended(self, commit: str, path: str, records: Iterable[object]) -> bytes:
        """A log with more lines at its end."""
        lines = [json.dumps(record, ensure_ascii=False).encode() for record in records]
        return b"".join(line + b"\n" for line in [*self.read(commit, path).splitlines(), *lines])

    @contextmanager
    def locked(self, wait: float, replacing: str | None = None) -> Iterator[None]:
        """Holds the write lock, creates the index on first use, and turns the system's refusals into ours.

        A store that is `replacing` another repository starts empty, with the settings of that one.
        """
        if self._locked:
            yield
            return
        try:
            os.makedirs(self.config.home, 0o700, exist_ok=True)
            with system.Lock(self.config.path("index.lock"), wait):
                self._locked = True
                self._crashed = os.path.exists(busy := self.config.path("state", "writing"))
                try:
                    system.touch(busy)
                    if self._crashed:
                        self._sweep()
                    membership.keep(replacing or self.config.store)
                    if replacing:
                        deleting.remove_tree(self.config.store)
                    elif cause := plain_damage(self.config):
                        raise broken(self.config, cause)
                    if not os.path.exists(self.config.store):
                        self._create()
                    yield
                finally:
                    self._locked = False
                    with suppress(FileNotFoundError):
                        os.unlink(busy)
        except OSError as error:
            raise write_error(self.config, error) from error

    def update(self, decide: Callable[[str], Change | None], wait: float = 60) -> str | None:
        """Commits what `decide` makes of the head, and returns the commit. If main moved, it decides again."""
        with self.locked(wait):
            while True:
                if not (head := self.head()):
                    raise broken(self.config, "it has no branch main")
                if (change := decide(head)) is None:
                    return None
                commit = self.write([head], change)
                if ids_in_force(self.config) and self.files(commit) == self.files(head):
                    return None  # all that was new in it is forgotten
                if self.move(MAIN, head, commit):
                    return commit

    def move(self, ref: str, old: str | None, new: str) -> bool:
        """Compare-and-swap. False if `ref` is no longer `old`."""
        deadline = time.monotonic() + 3 * STALE_LOCK
        while read_ref(self.config.store, ref) == old:
            if self._swap(ref, old, new):
                return True
            if time.monotonic() > deadline:
                raise TimeoutError(f"git keeps {ref} locked")
            time.sleep(0.02)
        return False

    def point(self, ref: str, commit: str | None) -> None:
        """Sets a ref that only we move, or with None deletes it. The caller holds the lock."""
        if commit:
            self.move(ref, read_ref(self.config.store, ref), commit)
        elif read_ref(self.config.store, ref):
            in_store(self.config, "update-ref", "-d", ref)

    def describe(self, commit: str) -> tuple[str, list[str]]:
        """Its subject and its parents."""
        found = self.load(commit, Commit)
        return found.message.decode(errors="replace").partition("\n")[0], [parent.decode() for parent in found.parents]

    def set_remote(self, url: str | None, with_address: bool = False) -> None:
        """Sets or removes `origin`. It gets no refspec, so that git moves none of our refs by itself."""
        settings = self._repo().get_config()
        if url:
            settings.set((b"remote", b"origin"), b"url", url.encode())
            if with_address:
                settings.set((b"remote", b"origin"), b"withAddress", b"true")
        elif settings.has_section((b"remote", b"origin")):
            del settings[b"remote", b"origin"]
        content = io.BytesIO()
        settings.write_to_file(content)
        system.replace_file(os.path.join(self.config.store, "config"), content.getvalue(), sync=True)
        membership.keep(self.config.store)

    def write(self, parents: Sequence[str], change: Change) -> str:
        """Stores a commit that applies `change` to its first parent, and moves no ref. Raises INVALID."""
        if self.config.exclude_rules and parents:
            from handoff.index.excluding import without_excluded_names

            names = self.config.excluded_names
            change = without_excluded_names(names, change, lambda path: [self.read(each, path) for each in parents])
        if forgotten := forgotten_here(self.config):
            from handoff.index.cleaning import Cleaner

            cleaner = Cleaner(self.config, forgotten)
            clean = cleaner.change(change, lambda path: self.read(parents[0], path) if parents else b"")
            change = clean if parents else clean._replace(message=change.message)  # that has only ids, and is parsed
        require_valid(change, parents, self.read)
        for _ in range(200):
            try:
                return self._write(parents, change)
            except FileLocked as error:
                os.unlink(error.lockfilename)  # only we lock objects, so a killed run left this
            except FileNotFoundError:
                self.close()  # `git gc` removed an empty object folder under us
        raise TimeoutError("git keeps changing the object store")

    def add_pack(self, objects: Iterable[ShaFile]) -> None:
        """Many objects in one file, where each would otherwise wait for the disk."""
        with self.locked(wait=60):
            for left in glob.glob(os.path.join(glob.escape(self.config.store), "objects", "pack", "*.idx.lock")):
                os.unlink(left)  # only we lock packs, so a killed run left this
            self._repo().object_store.add_objects([(each, None) for each in objects])

    def _swap(self, ref: str, old: str | None, new: str) -> bool:
        refs, name, target = self._repo().refs, Ref(ref.encode()), ObjectID(new.encode())
        try:
            return refs.set_if_equals(name, ObjectID(old.encode()), target) if old else refs.add_if_new(name, target)
        except FileLocked as error:
            stale_after = _AFTER_CRASH if self._crashed else STALE_LOCK
            with suppress(FileNotFoundError):
                if abs(time.time() - os.path.getmtime(error.lockfilename)) > stale_after:
                    os.unlink(error.lockfilename)
        except FileNotFoundError:
            self.close()
        except PermissionError:
            if not system.WINDOWS:  # where it means that a reader has the ref open
                raise
        return False

    def _write(self, parents: Sequence[str], change: Change) -> str:
        objects = self._repo().object_store
        edits: list[tuple[bytes, int | None, ObjectID | None]] = []
        for path, content in change.files.items():
            if not is_safe(path):
                raise HandoffError("INVALID", f"{path!r} cannot be a path in the index.")
            if isinstance(content, bytes):
                content = Entry(PROGRAM if content.startswith(b"#!") else FILE, self._add(Blob.from_string(content)))
            mode, blob = (content.mode, ObjectID(content.id.encode())) if content else (None, None)
            edits.append((path.encode(), mode, blob))
        base = self.load(self.load(parents[0], Commit).tree.decode(), Tree) if parents else Tree()
        commit = Commit()
        commit.tree = commit_tree_changes(objects, base, edits)
        commit.parents = [ObjectID(parent.encode()) for parent in parents]
        commit.author = commit.committer = f"handoff <handoff@{self.config.host}>".encode()
        commit.author_time = commit.commit_time = int(self.config.now)
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"{change.message}\n".encode(errors="replace")
        return self._add(commit)

    def _add(self, new: ShaFile) -> str:
        name = new.id.decode()
        # Power loss can leave an empty file, which adding the same content again would take for the object.
        with suppress(FileNotFoundError):
            if not os.path.getsize(path := os.path.join(self._repo().path, "objects", name[:2], name[2:])):
                os.unlink(path)
        self._repo().object_store.add_object(new)
        return name

    def _sweep(self) -> None:
        """Removes the object locks that a killed run left, which `git gc` never does."""
        for left in glob.glob(os.path.join(glob.escape(self.config.store), "objects", "??", "*.lock")):
            os.unlink(left)

    def _create(self) -> None:
        """Builds a new index beside its place and renames it, so that a killed run leaves no half of one."""
        partial = self.config.store + ".new"
        shutil.rmtree(partial, ignore_errors=True)
        with Repo.init_bare(partial, mkdir=True, config=StackedConfig([]), default_branch=b"main") as repo:
            settings = repo.get_config()
            settings.set(b"core", b"fsync", b"committed")  # for what git itself writes here
            settings.write_to_path()
        membership.restore(partial)
        self._opened = _open(partial)
        try:
            self._swap(MAIN, None, self.write([], Change("Start the index", template())))
        finally:
            self.close()
        system.patiently(os.rename, partial, self.config.store)

    def _repo(self) -> Repo:
        self._opened = self._opened or _open(self.config.store)
        return self._opened

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._opened = None

    def load(self, name: str, kind: type[T]) -> T:
        for _ in range(3):  # `git gc` may move an object into a pack while we look for it
            try:
                found = self._repo().object_store[ObjectID(name.encode())]
            except Exception as error:  # dulwich raises many unrelated types for damaged data
                cause = f"object {name[:12]} cannot be read ({type(error).__name__})"
                self.close()
            else:
                if isinstance(found, kind):
                    return found
                cause = f"object {name[:12]} is not a {kind.__name__.lower()}"
        raise broken(self.config, cause)

    def _walk(self, tree: str, prefix: str, found: dict[str, Entry], visited: list[int]) -> None:
        for name, mode, child in self.load(tree, Tree).iteritems():
            visited[0] += 1
            if visited[0] > _MAX_FILES:
                raise broken(self.config, f"it holds more than {_MAX_FILES:,} files")
            path = prefix + name.decode(errors="replace")
            if stat.S_ISDIR(mode) and path.count("/") < _MAX_DEPTH:
                self._walk(child.decode(), path + "/", found, visited)
            else:
                found[path] = Entry(mode, child.decode())


def _open(path: str) -> Repo:
    repo = Repo(path, bare=True)
    # Otherwise power loss could leave main pointing at an empty object. The setting for this makes git warn.
    repo.object_store.fsync_object_files = True
    return repo


def template() -> dict[str, bytes]:
    files = {f"schema/{path.name}": path.read_bytes() for path in shipped("schema").glob("*.json")}
    del files["schema/config.schema.json"]
    files |= {f"hooks/{name}": (shipped("hooks") / name).read_bytes() for name in _CHECKS}
    top = shipped("index-template")
    return files | {path.relative_to(top).as_posix(): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def write_error(config: Config, error: OSError) -> HandoffError:
    if isinstance(error, TimeoutError):
        return HandoffError("INDEX_BUSY", f"The index is busy: {error}.", "Try again in a moment.")
    if system.is_read_only(error):
        hint = "Run the command again outside the sandbox, or with approval to write there."
        return HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.", hint)
    message = f"{config.home} could not be written: {error.strerror or error}."
    return HandoffError("WRITE_FAILED", message, "Nothing was lost. Mend the cause and run the command again.")
