"""A throwaway copy of the home, in which a dry run of `init` can commit and fetch."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from handoff.base.system import replace_file
from handoff.home import state_db
from handoff.home.config import Config

_LEFT_OUT = shutil.ignore_patterns("objects", "*.lock", "*.tmp", "records.*")


@contextmanager
def rehearsal(config: Config) -> Iterator[Config]:
    """The same host and settings in another home. Its index borrows the real one's objects, and adds none to them."""
    with tempfile.TemporaryDirectory(prefix="handoff-dry-run-", ignore_cleanup_errors=True) as home:
        scratch = config.with_throwaway_home(home)
        for name in "state", "cache", "index.git":
            if os.path.isdir(config.path(name)):
                shutil.copytree(config.path(name), scratch.path(name), ignore=_LEFT_OUT, copy_function=_copy_file)
        state_db.copy(config, scratch)
        if os.path.isdir(scratch.store):
            os.makedirs(os.path.join(scratch.store, "objects", "pack"))
            borrowed = os.fsencode(os.path.join(config.store, "objects"))
            replace_file(os.path.join(scratch.store, "objects", "info", "alternates"), borrowed + b"\n")
        yield scratch


def _copy_file(source: str, target: str) -> None:
    with suppress(FileNotFoundError):  # a worker may remove a file meanwhile
        shutil.copyfile(source, target)
