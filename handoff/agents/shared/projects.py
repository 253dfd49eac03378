"""The layout that Claude Code and CodeBuddy share: `projects/<folder>/<session id>.jsonl` and small files beside it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from handoff.agents.scan import About, Facts, Failure, File, Scan, Stop
from handoff.agents.shared.copies import keep_latest, last_event, session_in
from handoff.agents.shared.forks import Forks
from handoff.agents.shared.jsonl import Transcript, blocks, string
from handoff.base import system
from handoff.base.text import headline
from handoff.base.times import moment
from handoff.home import state

if TYPE_CHECKING:
    from handoff.formats.model import Work

_OPEN = ("pending", "in_progress")


def stops(
    scan: Scan, read_ending: Callable[[str], Facts], about: Callable[[Scan, str, File], About], id_field: str
) -> Iterator[Stop]:
    """`id_field` names a record, in a session and in its forks alike."""
    sessions = scan.found
    projects: dict[str, dict[str, File]] = {}
    for project in scan.entries(os.path.join(scan.root, "projects")):
        siblings = projects[project.path] = {}
        for entry in scan.entries(project.path) if project.is_dir() and scan.is_mine(project.path) else ():
            name, _, ending = entry.name.rpartition(".")
            if ending == "jsonl" and name and not name.startswith(("agent-", ".")):
                file = scan.read(entry.path, read_ending, scan.oldest)
                if file and file.facts:
                    scan.witness(file.facts)
                    keep_latest(scan, siblings, _session_of(scan, name, file), file)
        for session, file in siblings.items():
            if (twin := sessions.setdefault(session, file)) is not file:
                scan.earlier[session], sessions[session] = sorted((twin, file), key=last_event)
    alive, task_lists = _processes(scan), _task_lists(scan)
    scan.involved.update(task_lists, scan.earlier)
    forks_in = cache(lambda folder: Forks(scan, projects[folder], id_field))
    for session, file in sessions.items():
        facts = file.facts
        if "stop" in facts:
            failure = Failure(*facts["stop"])
            if not scan.wants(failure) or (facts.get("open") and scan.is_working(file, alive.get(session))):
                continue
        elif session in task_lists and not (session in alive and scan.is_working(file, alive[session])):
            failure = Failure("open_tasks", facts["replied"])
            if not scan.wants(failure) or not open_tasks(scan, task_lists[session]):
                continue
        else:
            continue
        forks = forks_in(os.path.dirname(file.path))
        if forks.is_idle_copy(session):
            continue
        yield Stop(session, failure, about(scan, session, file), file.path, forks.continuation(session))


def with_tasks(scan: Scan, session: str, work: Work | None) -> Work | None:
    todos = own_tasks(scan, session)
    return {**work, "todos": [headline(todo, 100) for todo in todos[:8]]} if work and todos else work


def own_tasks(scan: Scan, session: str) -> list[str]:
    """The client's own list of open tasks is more current than any in the transcript."""
    paths = (
        os.path.join(scan.root, *place) for place in (("tasks", session), ("todos", f"{session}-agent-{session}.json"))
    )
    return [todo for path in paths if os.path.exists(path) for todo in open_tasks(scan, path)]


def task_files(scan: Scan, session: str, file: File) -> list[str]:
    """The session's task list, where no error or open turn decides its state."""
    place = _task_lists(scan).get(session)
    return _files_in(scan, place) if place and "stop" not in file.facts else []


def _files_in(scan: Scan, place: str) -> list[str]:
    return [place] if place.endswith(".json") else [e.path for e in scan.entries(place) if e.name.endswith(".json")]


def _session_of(scan: Scan, name: str, file: File) -> str:
    """A user may choose an id that looks like the name of a copy. The file's records then bear that id."""
    session = session_in(name)
    return name if session == name or scan.more(file, "bears its name", partial(_bears, name)) else session


def _bears(name: str, path: str) -> bool:
    with Transcript(path) as transcript:
        return json.dumps(name).encode() in transcript.ends()


def may_be_open(scan: Scan, session: str) -> bool:
    """Whether a process has registered the session, and is not known to have died."""
    return _processes(scan).get(session, False) is not False


def _processes(scan: Scan) -> dict[str, bool | None]:
    """By session: True if its process is busy, False if it has died, None if it is idle or out of sight."""
    found: dict[str, bool | None] = {}
    for entry in scan.entries(os.path.join(scan.root, "sessions"), may_hold_stops=False):
        process = state.load(entry.path) if entry.name.endswith(".json") else {}
        session, pid, domain = string(process.get("sessionId")), process.get("pid"), string(process.get("pidDomain"))
        if not isinstance(pid, int) or found.get(session):
            continue
        if system.is_same_process(pid, process.get("procStart"), moment(process.get("startedAt"))):
            found[session] = None if process.get("status") == "idle" else True
        else:
            found.setdefault(session, None if domain and not system.sees_pids_of(domain) else False)
    return found


def _task_lists(scan: Scan) -> dict[str, str]:
    """By session, a folder with a file for each task, or before 2.1 one file with them all."""
    lists = {}
    for entry in scan.entries(os.path.join(scan.root, "todos"), may_hold_stops=False):
        session, _, agent = entry.name.removesuffix(".json").partition("-agent-")
        if session == agent:
            lists[session] = entry.path
    folders = scan.entries(os.path.join(scan.root, "tasks"), may_hold_stops=False)
    return lists | {entry.name: entry.path for entry in folders if entry.is_dir()}


def open_tasks(scan: Scan, place: str) -> list[str]:
    paths = _files_in(scan, place)
    files = filter(None, (scan.read(path, _read_tasks) for path in sorted(paths, key=lambda path: (len(path), path))))
    return [subject for file in files for subject in file.facts["open"]]


def _read_tasks(path: str) -> Facts:
    with open(path, "rb") as file:
        try:
            tasks = json.loads(file.read(1 << 20))
        except ValueError:
            tasks = []  # the client rewrites these in place; a torn one cannot hide a limit
    tasks = blocks(tasks if isinstance(tasks, list) else [tasks])
    return {"open": [string(t.get("subject") or t.get("content")) for t in tasks if t.get("status") in _OPEN]}
