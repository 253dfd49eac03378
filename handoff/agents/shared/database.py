"""Opens an agent's SQLite database so that nothing is changed and only the named tables can be read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import quote

from handoff.agents.jsonl import UnknownFormat

# In exclusive mode SQLite keeps the log's index in memory. This file system layer takes no lock for it.
_WITHOUT_INDEX = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"


@contextmanager
def read_only(path: str, tables: tuple[str, ...]) -> Iterator[sqlite3.Connection]:
    mode = _mode(path)

    def authorise(action: int, table: str | None, *_: object) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_READ and table not in tables else sqlite3.SQLITE_OK

    try:
        with closing(sqlite3.connect(f"{_uri(path)}?{mode}", uri=True, timeout=0.5)) as database:
            if mode == _WITHOUT_INDEX:
                database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            database.set_authorizer(authorise)
            yield database
    except sqlite3.Error as error:
        raise UnknownFormat(str(error)) from None


def _uri(path: str) -> str:
    """A network path gets an empty authority before it, or its server would be taken for one."""
    quoted = quote(os.fsencode(path.replace(os.sep, "/")))
    return f"file://{quoted}" if quoted.startswith("//") else f"file:{quoted}"


def _mode(path: str) -> str:
    """Recent rows may be only in the write-ahead log, which is read through an index in a third file."""
    if not os.path.exists(f"{path}-wal"):
        return "immutable=1"  # the file is complete, and even a read-only open would create a log
    return "mode=ro" if os.path.exists(f"{path}-shm") or os.access(os.path.dirname(path), os.W_OK) else _WITHOUT_INDEX
