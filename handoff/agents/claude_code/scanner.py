"""Finds Claude Code's stopped sessions: `projects/<folder>/<session id>.jsonl` and the small files beside them."""

import json
import os
from functools import cache, partial

from handoff import state, system
from handoff.agents.claude_code.forks import Forks
from handoff.agents.claude_code.transcript import read_about, read_ending
from handoff.agents.jsonl import blocks, string
from handoff.agents.scan import About, Facts, Failure, File, Scan, Stop
from handoff.text import headline
from handoff.times import moment

_OPEN = ("pending", "in_progress")


def scan(scan: Scan) -> None:
    sessions = scan.files
    projects: dict[str, dict[str, File]] = {}
    for project in scan.entries(os.path.join(scan.root, "projects")):
        siblings = projects[project.path] = {}
        for entry in scan.entries(project.path) if project.is_dir() else ():
            name = entry.name
            if name.endswith(".jsonl") and not name.startswith(("agent-", ".")):
                file = scan.read(entry.path, read_ending)
                if file and file.facts:
                    scan.witness(file.facts)
                    siblings[name[:-6]] = file
                    twin = sessions.setdefault(name[:-6], file)
                    if twin is not file and _last_event(file) > _last_event(twin):
                        sessions[name[:-6]] = file
    alive, task_lists = _processes(scan), _task_lists(scan)
    forks_in = cache(lambda folder: Forks(scan, projects[folder]))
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
        scan.stops.append(Stop(session, failure, about(scan, session, file), file.path, forks.continuation(session)))


def about(scan: Scan, session: str, file: File) -> About:
    found = About(*(scan.more(file, "about", partial(read_about, root=scan.root)) or ("", ())))
    named = string(state.load(os.path.join(file.path[:-6], "custom-title.json")).get("customTitle"))
    return found._replace(title=headline(named)) if named.strip() else found


def _last_event(file: File) -> float:
    return float(file.facts["stop"][1] if "stop" in file.facts else file.facts["replied"])


def _processes(scan: Scan) -> dict[str, bool | None]:
    """By session: True if its process is busy, False if it has died, None if it is idle or out of sight."""
    found: dict[str, bool | None] = {}
    for entry in scan.entries(os.path.join(scan.root, "sessions")):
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
    for entry in scan.entries(os.path.join(scan.root, "todos")):
        session, _, agent = entry.name.removesuffix(".json").partition("-agent-")
        if session == agent:
            lists[session] = entry.path
    return lists | {e.name: e.path for e in scan.entries(os.path.join(scan.root, "tasks")) if e.is_dir()}


def open_tasks(scan: Scan, place: str) -> list[str]:
    paths = [place] if place.endswith(".json") else [e.path for e in scan.entries(place) if e.name.endswith(".json")]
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
