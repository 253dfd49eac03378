"""Finds pi's stopped sessions: `sessions/<project>/<time>_<id>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents.pi.session import read_ending, read_header, read_timeline
from handoff.agents.scan import About, Facts, File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.copies import keep_latest, session_in
from handoff.agents.shared.jsonl import record, string

if TYPE_CHECKING:
    from handoff.formats.conversation import Event
    from handoff.formats.model import Work


def scan(scan: Scan) -> None:
    for folder in filter(scan.is_mine, _folders(scan)):
        sessions: dict[str, File] = {}
        for entry in scan.entries(folder):
            session = entry.name.removesuffix(".jsonl").partition("_")[2]
            if session and entry.name.endswith(".jsonl") and not entry.name.startswith("."):
                file = scan.read(entry.path, read_ending, scan.oldest)
                if file and file.facts:
                    keep_latest(scan, sessions, session_in(session), file)
        turns.add_stops(scan, sessions, turns.failure_of, about, "parentId")


def _folders(scan: Scan) -> list[str]:
    """One for each project, and the one for all projects that the user may have chosen."""
    top = os.path.join(scan.root, "sessions")
    settings = scan.read(os.path.join(scan.root, "settings.json"), _read_settings)
    chosen = scan.places.env.get("PI_CODING_AGENT_SESSION_DIR"), settings and settings.facts["folder"]
    folders = [entry.path for entry in scan.entries(top) if entry.is_dir()]
    return list(dict.fromkeys([*folders, *filter(os.path.isabs, map(scan.places.expand, filter(None, chosen)))]))


def _read_settings(path: str) -> Facts:
    """The client uses its defaults if it cannot parse them."""
    with open(path, "rb") as file:
        return {"folder": string(record(file.read(1 << 20).strip()).get("sessionDir"))}


def _glance(path: str) -> Facts:
    from handoff.agents.pi.events import events_in, standing_records
    from handoff.agents.shared.glance import glance, sample

    return {**glance(events_in(sample(path, standing_records))), "header": read_header(path)}


def about(scan: Scan, session: str, file: File) -> About:
    if not (seen := scan.more(file, "glance", _glance)):
        return About("", ())
    title = seen["header"]["title"]
    return About(title or seen["title"], [seen["header"]["cwd"]], seen["plans"], named=bool(title))


def _work(scan: Scan, session: str, file: File) -> Work | None:
    return (scan.more(file, "glance", _glance) or {}).get("work")


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.pi.events import events_in, standing_records

    return events_in(standing_records(file.path))


READER = Reader(scan, about, _work, read_timeline, divisible=True, events=_events)
