"""The layout that Claude Code and CodeBuddy share: `projects/<folder>/<session id>.jsonl` and small files beside it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from functools import partial

from handoff.agents.facts import Failure
from handoff.agents.jsonl import Record, Transcript, blocks, string
from handoff.agents.scan import EndsWell, File, ReadEnding, Scan
from handoff.agents.shared.copies import keep_latest, last_event, session_in
from handoff.agents.shared.forks import Forks
from handoff.agents.table import Facts
from handoff.base import system
from handoff.base.times import moment
from handoff.home import state

_OPEN = ("pending", "in_progress")


def stops(
    scan: Scan, read_ending: ReadEnding, id_field: str, ends_well: EndsWell | None = None
) -> Iterator[tuple[str, File, Failure, Callable[[str], str | None]]]:
    """Yields what `Scan.add_stop` takes, for each stop. `id_field` names a record, in a session and its forks alike."""
    projects = {}
    for project in scan.entries(os.path.join(scan.root, "projects")):
        if project.is_dir():
            siblings = _sessions_in(scan, project.path, read_ending, ends_well)
            projects[project.path] = Forks(scan, siblings, id_field)
            _add_sessions(scan, siblings)
    processes, task_lists = _processes(scan), _task_lists(scan)
    for session, file in scan.files.items():
        if file.ended_at and session not in task_lists:
            continue
        failure = _failure(scan, file, processes.get(session, []), task_lists.get(session))
        forks = projects[os.path.dirname(file.path)]
        if failure and not forks.is_idle_copy(session):
            yield session, file, failure, forks.continuation


def _sessions_in(scan: Scan, project: str, read_ending: ReadEnding, ends_well: EndsWell | None) -> dict[str, File]:
    named = [
        (entry.name.removesuffix(".jsonl"), entry.path)
        for entry in scan.entries(project)
        if entry.name.endswith(".jsonl") and not entry.name.startswith(("agent-", "."))
    ]
    sessions: dict[str, File] = {}
    for name, file in scan.transcripts(named, read_ending, ends_well):
        session = session_in(name)
        # A user may choose an id that looks like the name of a copy. The file's records then bear that id.
        if session != name and scan.more(file, "bears its name", partial(_bears, name)):
            session = name
        keep_latest(sessions, session, file)
    return sessions


def _add_sessions(scan: Scan, sessions: dict[str, File]) -> None:
    """Resuming a session from another folder starts a second file there."""
    twins = {session: (scan.files[session], sessions[session]) for session in sessions.keys() & scan.files.keys()}
    scan.files |= sessions
    for session, files in twins.items():
        scan.earlier[session], scan.files[session] = sorted(files, key=last_event)


def _failure(scan: Scan, file: File, processes: list[Record], task_list: str | None) -> Failure | None:
    if "stop" in file.known:
        failure = Failure(*file.facts["stop"])
        is_running = file.facts.get("open") and scan.wants(failure) and scan.is_working(file, _is_busy(processes))
        return None if is_running else failure
    if not task_list or file.last_reply < scan.horizon or scan.leaves_the_rest():
        return None
    if (processes and scan.is_working(file, _is_busy(processes))) or not open_tasks(scan, task_list):
        return None
    return Failure("open_tasks", file.facts.get("replied", file.last_reply))


def todo_list(scan: Scan, session: str, file: File) -> list[list[str]] | None:
    """Returns the client's own list of open tasks, which is more current than any in the transcript."""
    places = (
        os.path.join(scan.root, "tasks", session),
        os.path.join(scan.root, "todos", f"{session}-agent-{session}.json"),
    )
    todos = [todo for path in places if os.path.exists(path) for todo in open_tasks(scan, path)]
    return [todos, []] if todos else None


def task_files(scan: Scan, session: str, file: File) -> list[str]:
    """The session's task list, where no error or open turn decides its state."""
    place = _task_lists(scan).get(session)
    return _files_in(scan, place) if place and "stop" not in file.facts else []


def _files_in(scan: Scan, place: str) -> list[str]:
    return [place] if place.endswith(".json") else [e.path for e in scan.entries(place) if e.name.endswith(".json")]


def _bears(name: str, path: str) -> bool:
    with Transcript(path) as transcript:
        return json.dumps(name).encode() in transcript.ends()


def may_be_open(scan: Scan, session: str) -> bool:
    """Whether a process has registered the session, and is not known to have died."""
    processes = _processes(scan).get(session)
    return bool(processes) and _is_busy(processes or []) is not False


def _processes(scan: Scan) -> dict[str, list[Record]]:
    """Returns by session what each process has registered of itself."""
    found: dict[str, list[Record]] = {}
    for entry in scan.entries(os.path.join(scan.root, "sessions")):
        process = state.load(entry.path) if entry.name.endswith(".json") else {}
        if isinstance(process.get("pid"), int):
            found.setdefault(string(process.get("sessionId")), []).append(process)
    return found


def _is_busy(processes: list[Record]) -> bool | None:
    """Returns True if one is busy, False if all have died, and None if they are idle, out of sight or unknown."""
    have_died = bool(processes)
    for process in processes:
        domain = string(process.get("pidDomain"))
        if system.is_same_process(process["pid"], process.get("procStart"), moment(process.get("startedAt"))):
            if process.get("status") != "idle":
                return True
            have_died = False
        elif domain and not system.sees_pids_of(domain):
            have_died = False
    return False if have_died else None


def _task_lists(scan: Scan) -> dict[str, str]:
    """By session, a folder with a file for each task, or before 2.1 one file with them all."""
    lists = {}
    for entry in scan.entries(os.path.join(scan.root, "todos")):
        session, _, agent = entry.name.removesuffix(".json").partition("-agent-")
        if session == agent:
            lists[session] = entry.path
    folders = scan.entries(os.path.join(scan.root, "tasks"))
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
