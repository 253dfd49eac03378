"""Finds Cline's stopped sessions: `data/sessions/<id>/`, with a manifest and the messages of each agent."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.cline.messages import read_ending, read_timeline
from handoff.agents.facts import About, Failure
from handoff.agents.jsonl import mapping, read_document, string
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.moved import moved_folders
from handoff.agents.table import Facts
from handoff.base.text import headline

if TYPE_CHECKING:
    from handoff.formats.conversation import Event


def scan(scan: Scan) -> None:
    folders = [entry for top in _folders(scan) for entry in scan.entries(top) if entry.is_dir()]
    named = [(folder.name, os.path.join(folder.path, f"{folder.name}.messages.json")) for folder in folders]
    for session, file in scan.transcripts(named, read_ending):
        turns.add_stops(scan, {session: file}, _failure, "id")


def _folders(scan: Scan) -> list[str]:
    """The usual one, and those that two further variables choose in any process."""
    env, usual = scan.places.env, os.path.join(scan.root, "data", "sessions")
    data = env.get("CLINE_DATA_DIR")
    chosen = data and os.path.join(data, "sessions"), env.get("CLINE_SESSION_DATA_DIR")
    moved = moved_folders(scan, agent_named("cline"), chosen)
    return [usual, *(folder for folder in moved if folder != os.path.realpath(usual))]


def _failure(scan: Scan, file: File) -> Failure | None:
    """A client that was killed leaves its manifest saying that it runs."""
    if "stop" not in file.facts:
        return None
    has_ended = _manifest(scan, file).get("status") in ("idle", "completed", "failed", "cancelled")
    return turns.failure_of(scan, file, False if has_ended else None)


def _manifest(scan: Scan, file: File) -> Facts:
    found = scan.read(file.path.removesuffix("messages.json") + "json", _read_manifest)
    return found.facts if found else {}


def _read_manifest(path: str) -> Facts:
    manifest = read_document(path)
    metadata = mapping(manifest.get("metadata"))
    return {
        "status": string(manifest.get("status")),
        "cwd": string(manifest.get("cwd")),
        "title": headline(string(metadata.get("title")), 120),
        "branch": string(mapping(metadata.get("git")).get("branch")) or None,
    }


def about(scan: Scan, session: str, file: File) -> About:
    manifest = _manifest(scan, file)
    return About(manifest.get("title", ""), [manifest.get("cwd", "")], branch=manifest.get("branch"))


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.cline.events import read_events

    return read_events(file.path, _manifest(scan, file).get("cwd", ""))


READER = Reader(scan, about, _events, timeline=read_timeline)
