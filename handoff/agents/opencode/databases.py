"""Finds a folder's databases, and reads from each the sessions that have changed."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents.jsonl import UnknownFormat, string
from handoff.agents.opencode.parts import TABLES
from handoff.agents.scan import Scan
from handoff.agents.table import Facts
from handoff.home import records, state_db

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

    from handoff.agents.agent import Agent


def paths_of(scan: Scan, agent: Agent) -> list[str]:
    """A build outside the release channels adds its channel to the name, and a fork may keep the original's."""
    name = re.compile(rf"(?:{agent.name}|opencode)(?:-[\w.-]+)?\.db")
    found = [entry.path for entry in scan.entries(scan.root) if name.fullmatch(entry.name)]
    return list({os.path.realpath(path): path for path in [*_moved(scan, agent), *sorted(found)]}.values())


def _moved(scan: Scan, agent: Agent) -> list[str]:
    """Those that the client's variable has named. A hook may see a variable that the next shell does not."""
    remembered = state_db.read(scan.places, records.DATABASES).get(scan.root, [])
    known = [path for path in remembered if os.path.isfile(path)]
    named = os.path.join(scan.root, scan.places.env.get(f"{agent.name.upper()}_DB", ""))
    if scan.root == agent.active_folder(scan.places) and named not in known and os.path.isfile(named):
        known.append(named)
        with suppress(OSError), state_db.changing(scan.places, records.DATABASES) as databases:
            paths = dict.fromkeys([*databases.get(scan.root, []), named])
            databases[scan.root] = [path for path in paths if os.path.isfile(path)]
    return known


def read_sessions(path: str, before: Facts) -> Facts:
    """By session, its facts. Those of `before` are kept for a session that has not changed."""
    from handoff.agents.opencode import endings, v2_endings
    from handoff.agents.shared.database import read_only

    found: Facts = {}
    with read_only(path, TABLES) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if not tables & {"session", "session_v2"}:
            raise UnknownFormat("it has no known table of sessions")
        old = _rows(database, endings.SESSIONS) if "session" in tables else {}
        new = _rows(database, v2_endings.SESSIONS) if "session_v2" in tables else {}
        for row, is_v2, is_hidden in _current(old, new):
            version = [row["time_updated"], row["latest"], is_hidden, row["title"], is_v2]
            known = before.get(row["id"])
            if known and known["version"] == version and not known.get("open"):
                found[row["id"]] = known
            elif row["latest"]:
                facts = {"parent": row["parent_id"], "archived": is_hidden, "cwd": row["directory"], "v2": is_v2}
                facts["title"] = string(row["title"])[:2000]
                ending = (v2_endings if is_v2 else endings).read_ending(database, row)
                found[row["id"]] = {"version": version, **facts, **ending}
    return found


def _rows(database: Connection, query: str) -> dict[str, Row]:
    return {row["id"]: row for row in database.execute(query)}


def _current(old: dict[str, Row], new: dict[str, Row]) -> Iterator[tuple[Row, bool, bool]]:
    """Each session's row, whether that is in the new tables, and whether the user has put the session away.

    The upgrade copies the sessions and leaves the old tables. A copy lacks an error's status and headers, so it counts
    only once it has changed. A session from before the upgrade that has no copy has been deleted since.
    """
    upgraded = min((row["time_created"] for id, row in new.items() if id not in old), default=-math.inf)
    for id, row in (old | new).items():
        if id not in new:
            yield row, False, bool(row["time_archived"]) or row["time_updated"] < upgraded
        elif id in old and old[id]["time_updated"] >= row["time_updated"]:
            yield old[id], False, bool(row["time_archived"] or old[id]["time_archived"])
        else:
            yield row, True, bool(row["time_archived"])
