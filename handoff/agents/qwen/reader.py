"""Finds Qwen Code's stopped sessions: `projects/<folder>/chats/<id>.jsonl`, with a to-do list in `todos/<id>.json`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from handoff.agents import agent_named
from handoff.agents.facts import About, Failure
from handoff.agents.jsonl import blocks, embedded
from handoff.agents.qwen.chat import read_ending, read_header, read_timeline
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.copies import keep_latest, session_in
from handoff.agents.shared.moved import moved_folders, ran_in, setting
from handoff.agents.table import Facts
from handoff.home.session_folders import ANY_PROJECT

if TYPE_CHECKING:
    from handoff.formats.conversation import Event


def scan(scan: Scan) -> None:
    _scan_folder(scan, scan.root, {ANY_PROJECT})
    chosen = scan.places.env.get("QWEN_RUNTIME_DIR"), setting(scan, "runtimeOutputDir")
    for top, projects in moved_folders(scan, agent_named("qwen"), chosen).items():
        if top != os.path.realpath(scan.root):
            _scan_folder(scan, top, projects)


def _scan_folder(scan: Scan, top: str, projects: set[str]) -> None:
    lists = {entry.name.removesuffix(".json"): entry.path for entry in scan.entries(os.path.join(top, "todos"))}
    for project in scan.entries(os.path.join(top, "projects")):
        if project.is_dir():
            chats: dict[str, File] = {}
            named = [
                each for each in _chats(scan, project.path) if ran_in(scan, each[1], projects, read_ending, read_header)
            ]
            for session, file in scan.transcripts(named, read_ending):
                keep_latest(chats, session, file)
            turns.add_stops(scan, chats, partial(_failure, lists), "uuid")


def _chats(scan: Scan, project: str) -> Iterator[tuple[str, str]]:
    """Yields the session and the path of each. Other files there have a longer ending, as `<id>.runtime.json` has."""
    for entry in scan.entries(os.path.join(project, "chats")):
        name, _, ending = entry.name.rpartition(".")
        is_chat = "." not in name or "conflict" in name
        if name and is_chat and ending == "jsonl":
            yield session_in(name), entry.path


def _failure(lists: dict[str, str], scan: Scan, file: File) -> Failure | None:
    path = lists.get(os.path.basename(file.path).removesuffix(".jsonl"))
    if "stop" in file.facts or not path:
        return turns.failure_of(scan, file)
    failure = Failure("open_tasks", file.facts.get("replied", 0))
    todos = scan.read(path, _read_todos) if scan.wants(failure) and not scan.is_working(file, None) else None
    return failure if todos and todos.facts["open"] else None


def _read_todos(path: str) -> Facts:
    """A torn list cannot hide a limit, so it counts as empty."""
    with open(path, errors="replace", encoding="utf-8") as file:
        todos = blocks(embedded(file.read(1 << 20)).get("todos"))
    return {"open": any(todo.get("status") in ("pending", "in_progress") for todo in todos)}


def about(scan: Scan, session: str, file: File) -> About:
    if not (header := scan.more(file, "header", read_header)):
        return About("", ())
    title = header["title"]
    return About(title, [header["cwd"]], branch=header["branch"], named=bool(title))


def _events(scan: Scan, session: str, file: File) -> Iterator[Event]:
    from handoff.agents.qwen.events import read_events

    return read_events(file.path)


def _its_todos(scan: Scan, session: str, file: File) -> list[str]:
    path = os.path.normpath(os.path.join(file.path, *[os.pardir] * 4, "todos", f"{session}.json"))
    return [path] if "stop" not in file.facts and os.path.isfile(path) else []


READER = Reader(scan, about, _events, timeline=read_timeline, other_files=_its_todos, own_words="^compress-")
