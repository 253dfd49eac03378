"""Reads what can still be read of a damaged index: its objects, its refs, and the files of its last commit."""

import glob
import json
import os
import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha1

from dulwich.object_format import SHA1
from dulwich.objects import Blob, Commit, ShaFile, Tree
from dulwich.pack import Pack

from handoff.base import deleting, git, git_config, system
from handoff.errors import HandoffError
from handoff.formats.load import documents, load
from handoff.home.config import Config
from handoff.index.damage import loose_refs
from handoff.index.layout import ORDERS_FOLDER, is_safe, kind_of, read_ref
from handoff.index.remote import in_store
from handoff.index.store import Store

PATIENCE = 500  # seconds for a git command that reads every object
_MAX_GENERATIONS = 100


def copy_objects(store: Store, old: str) -> None:
    """Copies into `store` each object of the repository `old` whose content still matches its name."""
    objects = os.path.join(old, "objects")
    for name in glob.glob("??/" + "[0-9a-f]" * 38, root_dir=objects):
        target = os.path.join(store.config.store, "objects", name)
        if not os.path.exists(target) and (data := _sound_loose(os.path.join(objects, name))):
            system.replace_file(target, data)
    for name in glob.glob("pack/*.pack", root_dir=objects):
        _copy_pack(store, os.path.join(objects, name))
    store.close()


def _sound_loose(path: str) -> bytes | None:
    folder, name = os.path.split(path)
    with suppress(OSError, zlib.error):
        if sha1(zlib.decompress(data := system.read_bytes(path))).hexdigest() == os.path.basename(folder) + name:
            return data
    return None


def _copy_pack(store: Store, path: str) -> None:
    """Its index file is made anew. Of a damaged pack, git reads up to the damage, and the old index leads past it."""
    config = store.config
    shutil.copyfile(path, copy := os.path.join(config.store, "objects", "pack", os.path.basename(path)))
    if not _require_room(in_store(config, "index-pack", copy, timeout=PATIENCE)).status:
        return
    deleting.remove_file(copy)
    unpack = ["--git-dir", config.store, "-c", "core.fsync=none", "unpack-objects", "-q", "-r"]
    _require_room(git.run(unpack, config.env, cwd=config.home, timeout=PATIENCE, input=system.read_bytes(path)))
    store.add_pack(_indexed_objects(path, skipped=set(all_objects(config))))


def _require_room(done: git.Done) -> git.Done:
    """A full disk must not be taken for damage."""
    if "No space left" in done.errors or "quota exceeded" in done.errors:
        raise HandoffError("WRITE_FAILED", "The disk is full.", "Make room, and run `handoff sync`.")
    return done


def _indexed_objects(path: str, skipped: set[str]) -> Iterator[ShaFile]:
    # Dulwich raises many unrelated types for damaged data.
    with suppress(Exception), Pack(path.removesuffix(".pack"), object_format=SHA1) as pack:
        for name in (name for name in pack if name.decode() not in skipped):
            with suppress(Exception):
                if (found := ShaFile.from_raw_string(*pack.get_raw(name))).id == name:
                    yield found


def all_objects(config: Config) -> dict[str, str]:
    """The type of each object by its name, whether a ref reaches it or not."""
    options = "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)"
    lines = in_store(config, "cat-file", *options, timeout=PATIENCE).text.splitlines()
    return {line[:40]: line[41:] for line in lines}


def reached_by(config: Config, *tips: str) -> set[str]:
    return {line[:40] for line in in_store(config, "rev-list", "--objects", *tips, timeout=PATIENCE).text.splitlines()}


def refs_of(old: str) -> dict[str, str]:
    """Each ref whose name is known, with whatever stands for its value."""
    packed = [line[41:] for line in git_config.read(os.path.join(old, "packed-refs")).splitlines()]
    names = (name for name in [*packed, *loose_refs(old)] if name.startswith("refs/") and is_safe(name))
    refs = dict.fromkeys(names, "")
    for name in refs:
        with suppress(OSError):
            refs[name] = read_ref(old, name) or ""
    return refs


def latest_commit(store: Store, names: set[str], anchors: set[str] | None, skips_claims: bool) -> str | None:
    """For a main whose ref is lost: the newest of these commits that builds on one of `anchors`, or on anything.

    With a remote, a change to a card that no ref has kept may be a claim that lost, and those are skipped.
    """
    commits = {name: store.load(name, Commit) for name in names}
    children: dict[str, list[str]] = {}
    for name, commit in commits.items():
        for parent in commit.parents:
            children.setdefault(parent.decode(), []).append(name)
    if anchors is None:
        anchors = {name for name in children if name not in commits or not commits[name].parents}
    reached = [name for name in children if name in anchors]
    depths: dict[str, int] = {}
    for name in reached:
        for child in children.get(name, ()):
            if child not in depths and not (skips_claims and _changes_a_card(store.config, child)):
                depths[child] = depths.get(name, 0) + 1
                reached.append(child)
    tips = [name for name in depths if not any(child in depths for child in children.get(name, ()))]
    return max(tips, key=lambda name: (commits[name].commit_time, depths[name]), default=None)


def _changes_a_card(config: Config, commit: str) -> bool:
    paths = in_store(config, "diff-tree", "-r", "--name-only", "--diff-filter=AM", commit).text.splitlines()
    return any(kind_of(path) == "card" for path in paths)


def committed_files(store: Store, commit: str) -> dict[str, bytes]:
    """The valid part of a commit's files. For one that cannot be read, the last earlier version that can stands in."""
    files: dict[str, bytes] = {}
    lost = [""]
    with suppress(HandoffError):  # an earlier commit is lost too
        for _ in range(_MAX_GENERATIONS):
            found = store.load(commit, Commit)
            lost = list(_read_tree(store, found.tree.decode(), "", lost, files))
            if not lost or not found.parents:
                break
            commit = found.parents[0].decode()
    return {path: valid for path, data in files.items() if (valid := _valid_part(path, data))}


def _read_tree(store: Store, tree: str, folder: str, wanted: list[str], files: dict[str, bytes]) -> Iterator[str]:
    """Adds to `files` those at or below the `wanted` paths, and yields the paths that cannot be read."""
    try:
        entries = list(store.load(tree, Tree).iteritems())
    except HandoffError:
        yield from (max(path, folder, key=len) for path in wanted if _overlap(path, folder))
        return
    for name, mode, child in entries:
        path = folder + name.decode(errors="replace") + "/" * stat.S_ISDIR(mode)
        if not is_safe(path.rstrip("/")) or not any(_overlap(each, path) for each in wanted):
            continue
        if stat.S_ISDIR(mode):
            yield from _read_tree(store, child.decode(), path, wanted, files)
        elif stat.S_ISREG(mode):
            try:
                files.setdefault(path, store.load(child.decode(), Blob).data)
            except HandoffError:
                yield path


def _overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def exported_files(config: Config) -> dict[str, bytes]:
    """The valid part of the entries in `index/`, the plain copy of main."""
    files, top = {}, config.path("index")
    for name in glob.glob("**", root_dir=top, recursive=True):
        path, source = name.replace(os.sep, "/"), os.path.join(top, name)
        is_page = path.endswith(".md") and kind_of(path.removesuffix("md") + "json")
        is_entry = kind_of(path) or is_page or path.startswith(f"{ORDERS_FOLDER}/")
        if is_entry and is_safe(path) and os.path.isfile(source):
            files[path] = _valid_part(path, system.read_bytes(source))
    return {path: data for path, data in files.items() if data and b"\0" not in data}


def _valid_part(path: str, data: bytes) -> bytes:
    if not (kind := kind_of(path)):
        return b"" if path.startswith(f"{ORDERS_FOLDER}/") and not _json_object(data) else data
    valid = []
    for _, document in documents(data, path):
        with suppress(HandoffError):
            load(kind, document, path)
            valid.append(document)
    return b"".join(line + b"\n" for line in valid) if path.endswith(".jsonl") else b"".join(valid)


def loose_captures(store: Store) -> dict[str, bytes]:
    """By its id, the content of each capture that no ref reaches."""
    reached, found = reached_by(store.config, "--all"), {}
    for name, kind in all_objects(store.config).items():
        if kind == "blob" and name not in reached:
            content = store.load(name, Blob).data
            header = _json_object(content.partition(b"\n")[0])
            if "plans" in header and isinstance(id := header.get("id"), str):
                found[id] = content
    return found


def _json_object(data: bytes) -> dict[str, object]:
    """Returns an empty one for anything else."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    return {}
