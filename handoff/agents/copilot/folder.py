"""What a session's folder holds beside its events: its name, its to-dos and the sign of its process."""

import json
import os
import re
from contextlib import suppress

from handoff.agents.scan import File, Scan
from handoff.agents.table import Facts
from handoff.base import system
from handoff.base.text import headline


def _beside(file: File, name: str) -> str:
    return os.path.join(os.path.dirname(file.path), name)


def given_name(scan: Scan, file: File) -> str:
    """The title that a person chose, if any."""
    workspace = scan.read(_beside(file, "workspace.yaml"), _read_name)
    return workspace.facts["name"] if workspace else ""


def _read_name(path: str) -> Facts:
    """One line is wanted, which does not pay for loading a YAML parser."""
    with open(path, encoding="utf-8", errors="replace") as file:
        fields = dict(re.findall(r"(?m)^(name|user_named): (.*)$", file.read(1 << 16)))
    name = fields.get("name", "") if fields.get("user_named") == "true" else ""
    if name.startswith("'"):
        name = name[1:].removesuffix("'").replace("''", "'")
    elif name.startswith('"'):
        with suppress(ValueError):
            name = json.loads(name)
    return {"name": "" if name.startswith(("|", ">")) else headline(name)}


def todo_list(scan: Scan, session: str, file: File) -> list[list[str]] | None:
    """The model keeps them in a database, with SQL of its own."""
    database = scan.read_database(_beside(file, "session.db"), _read_todos)
    return [database.facts["open"], database.facts["done"]] if database else None


def _read_todos(path: str, _: Facts) -> Facts:
    """The model may alter or drop the table. That hides no limit, so it is no problem."""
    from handoff.agents.jsonl import UnknownFormat
    from handoff.agents.shared.database import read_only

    rows = []
    with suppress(UnknownFormat), read_only(path, ("todos",)) as database:
        rows = database.execute("SELECT title, status FROM todos ORDER BY rowid LIMIT 500").fetchall()
    return {
        "open": [str(title) for title, status in rows if status in ("pending", "in_progress", "blocked")],
        "done": [str(title) for title, status in rows if status == "done"],
    }


def is_alive(scan: Scan, file: File) -> bool | None:
    """Each process locks an `inuse.<pid>.hold`, and removes it when it exits. None if there is no such file."""
    holds = [e.path for e in scan.entries(os.path.dirname(file.path)) if re.fullmatch(r"inuse\.\d+\.hold", e.name)]
    return any(map(system.is_locked, holds)) if holds else None
