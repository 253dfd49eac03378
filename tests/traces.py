"""Searches a repository or a machine for a text, with git and without handoff."""

import re
import subprocess
import zlib
from contextlib import suppress

TEXT = "Zebracorn Holdings"
WORD = b"zebracorn"


def in_objects(repository, word=WORD):
    """Whether any object holds it, reachable or not. The packs inside captures are opened too."""
    command = ["git", "--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"]
    return _holds(subprocess.run(command, capture_output=True, check=True).stdout, word)


def on_machine(home, word=WORD):
    """The places in handoff's folder that hold it."""
    home.settle()
    files = (path for path in home.handoff.rglob("*") if path.is_file())
    names = ((path.relative_to(home.handoff).as_posix(), path.read_bytes()) for path in files)
    found = [name for name, content in names if _holds(name.encode() + content, word)]
    return found + ["objects"] * in_objects(home.handoff / "index.git", word)


def _holds(data, word):
    for stream in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data):
        with suppress(zlib.error):
            if word in zlib.decompressobj().decompress(data[stream.start() :]).lower():
                return True
    return word in data.lower()


def assert_sound(home):
    """The repository is whole, and every entry is valid."""
    assert home.git("fsck", "--strict", "--no-dangling") == ""
    assert home.json("validate")["errors"] == []
