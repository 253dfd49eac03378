"""Writes an operation as a patch. Git makes it, in a repository of its own that knows none of the user's settings."""

import os
import re
import tempfile

from handoff.base import git as program
from handoff.base.text import headline, inert, visible
from handoff.errors import HandoffError
from handoff.operations.journal import disk, entries
from handoff.operations.journal.checkout import SCRATCH, Checkout
from handoff.operations.journal.entries import Operation
from handoff.operations.journal.scratch import LINK, terminated


class _Repository:
    def __init__(self, checkout: Checkout, folder: str) -> None:
        self._env, self._folder = checkout.config.env, folder
        self._own = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        self._own |= {"GIT_DIR": folder, "XDG_CONFIG_HOME": folder}
        self.run("init", "-q", "--bare", "--template=")

    def run(self, *arguments: str, input: bytes | None = None) -> program.Done:
        options = "-c", "core.fsync=none", "-c", "core.looseCompression=0", "-c", "core.protectNTFS=false"
        done = program.run(
            [*options, *arguments], self._env, cwd=self._folder, timeout=300, input=input, also=self._own
        )
        if done.status:
            raise HandoffError("GIT_FAILED", f"git could not make the patch: {headline(done.errors, 400)}")
        return done

    def tree_of(self, items: disk.Items, copies: str) -> str:
        modes = {}
        for number, (path, item) in enumerate(items.items()):
            numbered = os.path.join(self._folder, f"file-{number}")  # since a name may hold a line break
            if os.path.exists(numbered):
                os.unlink(numbered)
            if item and item.kind == "link":
                with open(numbered, "wb") as file:
                    file.write(os.fsencode(item.content))
                modes[number] = LINK
            elif item and item.kind == "file":
                disk.link(disk.at(copies, path), numbered)
                modes[number] = "100755" if item.permissions & 0o100 else "100644"
        names, paths = terminated((f"file-{number}" for number in modes), "\n"), list(items)
        ids = self.run("hash-object", "-w", "--no-filters", "--stdin-paths", input=names).text.split()
        lines = (f"{mode} {id}\t{paths[number]}" for (number, mode), id in zip(modes.items(), ids, strict=True))
        self.run("read-tree", "--empty")
        self.run("update-index", "-z", "--index-info", input=terminated(lines))
        return self.run("write-tree").text

    def sections(self, old: str, new: str, *options: str, quoting: bool) -> list[str]:
        """Returns the patch of each file."""
        text = self.run("-c", f"core.quotePath={quoting}", "diff-tree", "-r", "-p", *options, old, new).output
        return re.split(r"(?m)^(?=diff --git )", text.decode(errors="surrogateescape"))

    def treat_all_as_binary(self) -> None:
        os.mkdir(info := os.path.join(self._folder, "info"))
        with open(os.path.join(info, "attributes"), "wb") as file:
            file.write(b"* -diff\n")


def patch_of(checkout: Checkout, operation: Operation, binary: bool) -> str:
    """The result cannot steer a terminal.

    With `binary`, `git apply` takes it, and text that holds control characters or is not UTF-8 is encoded as a binary
    file is. Without, such characters are written as escapes.
    """
    before, after = (os.path.join(operation.folder, side) for side in ("before", "after"))
    paths = [
        path
        for path in entries.changed_files(operation)
        if _has_copy(operation.before.items, before, path) and _has_copy(operation.after.items, after, path)
    ]
    if not paths:
        return ""
    with tempfile.TemporaryDirectory(dir=checkout.folder, prefix=SCRATCH, ignore_cleanup_errors=True) as folder:
        git = _Repository(checkout, folder)
        old = git.tree_of({path: operation.before.items[path] for path in paths}, before)
        new = git.tree_of({path: operation.after.items[path] for path in paths}, after)
        if not binary:
            return visible("".join(git.sections(old, new, quoting=False)).replace("\r\n", "\n"))
        plain = git.sections(old, new, "--binary", quoting=False)
        if all(map(_is_plain, plain)):
            return "".join(plain)
        git.treat_all_as_binary()
        encoded = git.sections(old, new, "--binary", quoting=True)
    return "".join(text if _is_plain(text) else code for text, code in zip(plain, encoded, strict=True))


def _has_copy(items: disk.Items, copies: str, path: str) -> bool:
    item = items[path]
    return not item or item.kind != "file" or os.path.isfile(disk.at(copies, path))


def _is_plain(section: str) -> bool:
    """The line ends and the byte order mark that Windows writes are harmless."""
    text = section.replace("\r\n", "\n").replace("\ufeff", "")
    return inert(text) == text
