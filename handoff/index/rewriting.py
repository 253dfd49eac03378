"""Makes copies of commits without what was forgotten. A commit that holds none of it, nor does its past, stays."""

import re
import stat
from collections.abc import Iterable
from functools import partial
from hashlib import sha256

from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from handoff.base.progress import shown
from handoff.errors import HandoffError
from handoff.formats.forgotten import Forgotten
from handoff.formats.orders import Order
from handoff.home.forgotten import forgotten_here
from handoff.index.cleaning import Cleaner, Read
from handoff.index.layout import PUSH
from handoff.index.remote import in_store
from handoff.index.store import Store

_MAX_DEPTH = 32
_BATCH = 20_000  # objects that are held in memory
# A copy names each commit that it stands for. See `_names`.
_COPY_OF = re.compile(r"^Copy-of: ([0-9a-f]{24})\n", re.MULTILINE)


class Rewriter:
    """It moves no ref. Each version of a file or a folder is read once, however many commits have it."""

    def __init__(self, store: Store, forgotten: Forgotten) -> None:
        self.store, self.cleaner = store, Cleaner(store.config, forgotten)
        self.copies: dict[str, str] = {}  # by each commit that had to change
        self.paths: set[str] = set()  # the files and folders that changed or went, by their new names
        self._seen: set[str] = set()  # so that a push that lost a race is soon repeated
        self._cleaned: dict[tuple[str, ObjectID], ObjectID | None] = {}
        self._unsaved: dict[ObjectID, ShaFile] = {}

    @shown("Rewriting the history")
    def history(self, tip: str, kept: Iterable[str] = ()) -> str:
        """The copy of `tip`. The commits that `kept` reach are not looked at."""
        names = _names(self.store, tip)
        for id in (id for id in self._commits(tip, kept) if id not in self._seen):
            self._seen.add(id)
            old = self.store.load(id, Commit)
            parents = [ObjectID(self.copies.get(parent.decode(), parent.decode()).encode()) for parent in old.parents]
            tree, message = self._root(old), self._message(old)
            if (tree, parents, message) != (old.tree, old.parents, old.message):
                self.copies[id] = self._copy(old, tree, parents, _with_origin(message, names[id]))
            if len(self._unsaved) > _BATCH:
                self._save()
        self._save()
        return self.copies.get(tip, tip)

    def files_of(self, commit: str) -> str:
        """A commit with no past that has the cleaned files of `commit`."""
        old = self.store.load(commit, Commit)
        copy = self._copy(old, self._root(old), [], b"Cleaned\n")
        self._save()
        return copy

    @shown("Searching the history")
    def finds_any(self, tip: str, trusted: list[str]) -> bool:
        """Whether the commits that `tip` adds to the `trusted` ones hold anything forgotten. It writes nothing."""
        commits = [self.store.load(id, Commit) for id in self._commits(tip, trusted)]
        for commit in trusted if commits else ():
            self._cleaned |= {
                (path, id := ObjectID(entry.id.encode())): id for path, entry in self.store.files(commit).items()
            }
        return any((self._root(commit), self._message(commit)) != (commit.tree, commit.message) for commit in commits)

    def _commits(self, tip: str, kept: Iterable[str]) -> list[str]:
        """Parents first."""
        return _log(self.store, "%H", "--reverse", tip, "--not", *kept).split()

    def _message(self, commit: Commit) -> bytes:
        whole = (old := bytes(commit.message)).decode(errors="replace")
        text = message_of(commit)
        if (clean := self.cleaner.message(text)) == text:
            return old
        origins = "".join(origin[0] for origin in _COPY_OF.finditer(whole))
        return (clean.rstrip("\n") + "\n" + (origins and f"\n{origins}")).encode()

    def _copy(self, old: Commit, tree: ObjectID, parents: list[ObjectID], message: bytes) -> str:
        """A draft of this host, since a signature would no longer fit."""
        new = Commit()
        new.tree, new.parents, new.message = tree, parents, message
        new.author, new.author_time, new.author_timezone = old.author, old.author_time, old.author_timezone
        new.committer = f"handoff <handoff@{self.store.config.host}>".encode()
        new.commit_time, new.commit_timezone = old.commit_time, 0
        return self._add(new).decode()

    def _root(self, commit: Commit) -> ObjectID:
        return self._folder("", commit.tree) or self._add(Tree())

    def _folder(self, path: str, id: ObjectID) -> ObjectID | None:
        old, new = self.store.load(id.decode(), Tree), Tree()
        read = partial(self._sibling, path, old)
        if self.cleaner.is_forgotten(path, read) or path.count("/") > _MAX_DEPTH:
            self.paths.add(self.cleaner.path(path))
            return None
        for name, mode, child in old.iteritems():
            inner = f"{path}/{name.decode(errors='replace')}".removeprefix("/")
            if (key := (inner, child)) not in self._cleaned:
                self._cleaned[key] = self._entry(inner, mode, child, read)
            if not (clean := self._cleaned[key]):
                continue
            if (renamed := self.cleaner.path(inner).rpartition("/")[2]) == inner.rpartition("/")[2]:
                new.add(name, mode, clean)
            elif renamed.encode() not in old:  # else this is an outdated form of that one
                new.add(renamed.encode(), mode, clean)
        if new.items() == old.items():
            return id
        return self._add(new) if len(new) else None

    def _entry(self, path: str, mode: int, id: ObjectID, read: Read) -> ObjectID | None:
        if stat.S_ISDIR(mode):
            return self._folder(path, id)
        if not stat.S_ISREG(mode) and not stat.S_ISLNK(mode):
            return id
        data = self.store.load(id.decode(), Blob).data
        if (clean := self.cleaner.file(path, data, read)) == data:
            return id
        self.paths.add(self.cleaner.path(path))
        return None if clean is None else self._add(Blob.from_string(clean))

    def _sibling(self, folder: str, tree: Tree, path: str) -> bytes:
        """A file of this folder. No other bears on what becomes of its files."""
        name = path.removeprefix(f"{folder}/").encode()
        is_file = name in tree and stat.S_ISREG(tree[name][0])
        return self.store.load(tree[name][1].decode(), Blob).data if is_file else b""

    def _add(self, new: ShaFile) -> ObjectID:
        self._unsaved[id := new.id] = new
        return id

    def _save(self) -> None:
        if self._unsaved:
            self.store.add_pack(self._unsaved.values())
        self._unsaved.clear()


def rewriter_for(store: Store, orders: Iterable[Order] = ()) -> Rewriter:
    """For these orders and those in force."""
    known = forgotten_here(store.config)
    return Rewriter(store, Forgotten([*orders, *(known.orders if known else ())]))


def last_shared(store: Store, ours: str, theirs: str) -> str | None:
    """The latest commit of `ours` that `theirs` has too, itself or as a copy."""
    lacking = set(_log(store, "%H", ours, "--not", theirs).split())
    copied = dict(copies_of(store, ours, theirs))
    return next((id for id in _log(store, "%H", ours).split() if id not in lacking or id in copied), None)


def copies_of(store: Store, ours: str, theirs: str) -> list[tuple[str, str]]:
    """Returns each commit of `ours` of which `theirs` has a copy, with that copy."""
    copies: dict[str, str] = {}
    for entry in _log(store, "%x00%H%n%B", theirs, "--not", ours).split("\0")[1:]:
        copies |= dict.fromkeys(_COPY_OF.findall(entry + "\n"), entry.partition("\n")[0])
    pairs = []
    for id, name in _names(store, ours).items():
        # Release 0.3.0 named a commit by a hash of its id.
        if copy := copies.get(name) or copies.get(_hashed(id)):
            pairs.append((id, copy))
    return pairs


def message_of(commit: Commit) -> str:
    """Returns a commit's message without the lines that say what it is a copy of."""
    return _COPY_OF.sub("", commit.message.decode(errors="replace"))


def _names(store: Store, tip: str) -> dict[str, str]:
    """Names each commit by its author, its time, its trailer and its parents' names.

    Its id would not do: that is a hash of its files, against which anyone could test guesses at what a mask hides.
    """
    names: dict[str, str] = {}
    layout = f"%H %P%x00%ae %at%(trailers:key={PUSH},valueonly,separator=%x20)"
    for line in filter(None, _log(store, layout, "--reverse", tip).split("\n")):
        ids, _, made = line.partition("\0")
        id, *parents = ids.split()
        names[id] = _hashed(" ".join([made, *(names[parent] for parent in parents)]))
    return names


def _with_origin(message: bytes, name: str) -> bytes:
    gap = "\n" if _COPY_OF.search(message.decode(errors="replace")) else "\n\n"
    return message.rstrip(b"\n") + f"{gap}Copy-of: {name}\n".encode()


def _hashed(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]


def _log(store: Store, layout: str, *revisions: str) -> str:
    done = in_store(store.config, "rev-list", "--topo-order", f"--format={layout}", *revisions, "--", timeout=600)
    if done.status:
        raise HandoffError("GIT_FAILED", "git could not list the index's commits.", "See `handoff doctor`.")
    return re.sub(r"(?m)^commit [0-9a-f]{40}$", "", done.text)
