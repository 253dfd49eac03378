"""Packs a project as it stands: changes, untracked files and unpushed commits, less what must not leave the machine."""

import os
import stat
from collections.abc import Callable
from fnmatch import fnmatch
from typing import NamedTuple

from handoff.carry.scratch import Entry, Scratch, entry_of
from handoff.redact import holds_secret

MAX_FILE = 5 << 20
MAX_TOTAL = 25 << 20
_MAX_COMMITS = 200
_DENIED = (
    ".env .env.* *.env .envrc .netrc .npmrc .pypirc .git-credentials credentials credentials.json *.tfstate "
    "*.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519*"
)
_EXAMPLES = (".example", ".sample", ".template")
_SUBMODULE, _FOLDER = "160000", "040000"

LeftOut = dict[str, str]  # by path, the reason


class Capture(NamedTuple):
    tree: str  # the work tree, less what was left out
    base: str | None  # the pushed commit that the work builds on
    commits: list[str]  # unpushed, the newest first
    files: int
    left_out: LeftOut
    pack: bytes


def objection(path: str, size: int, content: Callable[[], bytes]) -> str | None:
    name = os.path.basename(path).lower()
    if any(fnmatch(name, pattern) for pattern in _DENIED.split()) and not name.endswith(_EXAMPLES):
        return "on the deny list"
    if size > MAX_FILE:
        return f"larger than {MAX_FILE >> 20} MiB"
    return "holds a secret" if holds_secret(content().decode(errors="replace")) else None


def current_tree(git: Scratch) -> tuple[str, LeftOut]:
    """Brings the scratch index to the work tree. Files are judged before git reads them."""
    status = git.run(
        "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"
    )
    left_out: LeftOut = {}
    kept, reset, room = [], [], MAX_TOTAL
    for line in filter(None, os.fsdecode(status.output).split("\0")):
        *fields, path = line.split(" ", {"1": 8, "u": 10}.get(line[0], 1))
        size, reason = _inspect(os.path.join(git.top, path), path, submodule=len(fields) > 2 and fields[2][0] == "S")
        if not reason and size > room:
            reason = f"over the total of {MAX_TOTAL >> 20} MiB"
        if not reason:
            kept.append(path)
            room -= size
            continue
        left_out[path] = reason
        if line[0] in "1u":  # it may be staged, so it is put back to what HEAD has
            reset.append((fields[3], fields[6], path) if line[0] == "1" else (fields[4], fields[8], path))
    git.set_entries({path: entry_of(mode, id) for mode, id, path in reset})
    # Removals first, since a file may have become a folder.
    gone = {
        path for path in kept if not os.path.islink(full := os.path.join(git.top, path)) and not os.path.isfile(full)
    }
    for flags, paths in (["--force-remove"], gone), (["--add", "--replace"], set(kept) - gone):
        if paths:
            git.run(
                "update-index", *flags, "-z", "--stdin", input=b"".join(os.fsencode(path) + b"\0" for path in paths)
            )
    return git.run("write-tree", "--missing-ok").text, left_out  # the flag spares a look at every unchanged blob


def _inspect(full: str, path: str, submodule: bool) -> tuple[int, str | None]:
    if submodule or path.endswith("/"):
        return 0, "edits in a submodule" if submodule else "a nested repository"

    def content() -> bytes:
        with open(full, "rb") as file:
            return file.read()

    try:
        found = os.lstat(full)
        return (found.st_size, objection(path, found.st_size, content)) if stat.S_ISREG(found.st_mode) else (0, None)
    except (FileNotFoundError, NotADirectoryError):
        return 0, None
    except OSError:
        return 0, "unreadable"


def capture(git: Scratch) -> Capture:
    tree, left_out = current_tree(git)
    head = git.resolve("HEAD")
    listed = git.run("rev-list", "--topo-order", "--boundary", head, "--not", "--remotes").text.split() if head else []
    commits, pushed = [id for id in listed if id[0] != "-"], [id[1:] for id in listed if id[0] == "-"]
    base = next(iter(pushed), None) if commits else head
    if len(commits) > _MAX_COMMITS:  # as in a repository that has no remote
        left_out[f"{len(commits)} commits"] = "too many to carry; push them"
        commits, base = [], head
    start = base or git.empty_tree()
    if commits and (cause := _unfit(git, commits)):
        # A commit cannot be carried in part, so their changes travel as uncommitted ones.
        left_out[f"{len(commits)} unpushed commits"] = f"only their changes are carried, because {cause}"
        commits, refused = [], _refused(git, changes := git.changes(start, tree))
        left_out |= refused
        git.set_entries({path: old for path, old, _ in changes if path in refused})
        tree = git.run("write-tree").text
    changes = git.changes("-t", start, tree)
    files = sum(any(entry and entry.mode != _FOLDER for entry in entries) for _, *entries in changes)
    # Named one by one, since `pack-objects --revs` would walk the whole base to find them.
    wanted = [tree, *(new.id for _, _, new in changes if new and new.mode != _SUBMODULE)]
    if commits:
        wanted += git.run("rev-list", "--objects", "--no-object-names", commits[0], "--not", *pushed).text.split()
    pack = git.run("pack-objects", "--stdout", "-q", "--window=0", input="\n".join([*wanted, ""]).encode()).output
    return Capture(tree, base, commits, files, left_out, pack)


def _unfit(git: Scratch, commits: list[str]) -> str | None:
    names = "\n".join([*commits, ""]).encode()
    if holds_secret(git.run("log", "--no-walk", "--stdin", "--format=%B", input=names).text):
        return "a commit message holds a secret"
    refused = _refused(git, git.changes("--stdin", "--root", "-m", input=names))
    return next((f"{path} in one of them: {reason}" for path, reason in refused.items()), None)


def _refused(git: Scratch, changes: list[tuple[str, Entry | None, Entry | None]]) -> LeftOut:
    written = list(dict.fromkeys((new.id, path) for path, _, new in changes if new and new.mode != _SUBMODULE))
    sizes = git.run(
        "cat-file", "--batch-check=%(objectsize)", input="".join(f"{id}\n" for id, _ in written).encode()
    ).text.split()
    refused: LeftOut = {}
    small, room = [], MAX_TOTAL
    for (id, path), size in zip(written, map(int, sizes), strict=True):
        if reason := objection(path, size, bytes) or (
            f"over the total of {MAX_TOTAL >> 20} MiB" if size > room else None
        ):
            refused[path] = reason
        else:
            small.append((id, path, size))
            room -= size
    contents, at = git.run("cat-file", "--batch=", input="".join(f"{id}\n" for id, _, _ in small).encode()).output, 1
    for _, path, size in small:
        if holds_secret(contents[at : at + size].decode(errors="replace")):
            refused[path] = "holds a secret"
        at += size + 2  # each object lies between an empty header line and a newline
    return refused
