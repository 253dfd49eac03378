"""Claude Desktop's small record of each session. They are known from others' descriptions; the app was not run."""

import os
from typing import NamedTuple

from handoff.agents.claude_code.desktop_folders import desktop_folders
from handoff.agents.claude_code.failures import classify
from handoff.agents.jsonl import read_document, string
from handoff.agents.scan import File, Scan
from handoff.agents.table import Facts
from handoff.base.text import headline
from handoff.base.times import moment


class Desktop(NamedTuple):
    records: dict[str, File]  # by the transcript's name
    gone: set[str]  # deleted or archived


def read_desktop(scan: Scan) -> Desktop:
    shared: dict[str, list[File]] = {}
    deleted = set()
    accounts = (entry for folder in desktop_folders(scan.places) for entry in scan.entries(folder) if entry.is_dir())
    for organisation in (entry for account in accounts for entry in scan.entries(account.path) if entry.is_dir()):
        for entry in scan.entries(organisation.path):
            if entry.name.startswith("deleted_"):
                deleted.add(entry.name.removeprefix("deleted_").removesuffix(".json"))
            elif (
                entry.name.startswith("local_")
                and entry.name.endswith(".json")
                and (file := scan.read(entry.path, _read))
            ):
                shared.setdefault(file.facts["id"], []).append(file)
    # Two records can share one transcript, and it is still in use while either is.
    records = {id: max(files, key=lambda f: (not f.facts["archived"], f.facts["last"])) for id, files in shared.items()}
    return Desktop(records, deleted | {id for id, file in records.items() if file.facts["archived"]})


def _read(path: str) -> Facts:
    given = read_document(path)
    last = moment(given.get("lastActivityAt")) or os.path.getmtime(path)
    facts: Facts = {
        "id": string(given.get("cliSessionId") or given.get("sessionId")),
        "title": headline(title) if (title := string(given.get("title"))) else "",
        "cwd": string(given.get("cwd") or given.get("originCwd")),
        "archived": given.get("isArchived") is True,
        "last": last,
    }
    if error := string(given.get("error")):
        facts["stop"] = classify({"message": {"content": error}}, moment(given.get("errorAt")) or last)
    return facts
