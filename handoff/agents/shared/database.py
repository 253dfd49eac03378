"""Opens an agent's SQLite database so that nothing is changed and only the named tables can be read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import quote

from handoff.agents.shared.jsonl import UnknownFormat


@contextmanager
def read_only(path: str, tables: tuple[str, ...]) -> Iterator[sqlite3.Connection]:
    # Recent rows may be only in the log. Without one the file is complete, and even a read-only open would create one.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"

    def authorise(action: int, table: str | None, *_: object) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_READ and table not in tables else sqlite3.SQLITE_OK

    try:
        with closing(
            sqlite3.connect(f"file:{quote(path.replace(os.sep, '/'))}?{mode}", uri=True, timeout=0.5)
        ) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            database.set_authorizer(authorise)
            yield database
    except sqlite3.Error as error:
        raise UnknownFormat(str(error)) from None
