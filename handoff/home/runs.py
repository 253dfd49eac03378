"""The private records of the agents that handoff started: `runs/<task>/<number>.json`, its log and its prompt."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING
from zlib import crc32

from handoff.base import system
from handoff.base.times import DAY
from handoff.errors import HandoffError
from handoff.formats.continuing import Run
from handoff.home import records, state, state_db, upgrading
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff.formats.continuing import BoardRun
    from handoff.formats.model import Card

RUN_VARIABLE = "HANDOFF_RUN"  # is set for a headless agent, and so for its hooks and tools
ID_VARIABLE = "HANDOFF_RUN_ID"  # the same, by which its processes are found
ENDED = ("state", "run-ended")  # is touched when a run ends, which wakes `watch`
_RESERVED = "job.lock"
_KEPT = 30 * DAY
_SHOWN = 7 * DAY
_TIME_TO_END = 15


def of_task(places: Places, task: str) -> list[Run]:
    """The oldest first."""
    paths = (places.path("runs", task, name) for name in _names(places.path("runs", task)) if name.endswith(".json"))
    stored = (Run(**upgrading.run(fields)) for fields in map(state.load_checked, paths) if fields)
    return sorted(stored, key=lambda run: run.number)


def every(places: Places) -> list[Run]:
    return [run for task in _names(places.path("runs")) for run in of_task(places, task)]


def path_of(places: Places, run: Run, ending: str) -> str:
    return places.path("runs", run.task, f"{run.number}.{ending}")


def prompt_file(places: Places, run: Run) -> str:
    """Returns the file for a run's prompt. It has a folder to itself, since clients grant access by folder."""
    return os.path.join(path_of(places, run, "prompt"), "brief.md")


def _remove_folder(places: Places, run: Run, ending: str) -> None:
    from shutil import rmtree  # hooks import this module

    rmtree(path_of(places, run, ending), ignore_errors=True)


@contextmanager
def begun(places: Places, run: Run) -> Iterator[None]:
    """Stores a new run, and holds the lock that says that this process looks after it.

    Of two processes that decided on the same start, the second is refused.
    """
    with ExitStack() as held:
        try:
            with system.Lock(places.path("runs.lock"), wait=10):
                if any(other.number >= run.number for other in of_task(places, run.task)):
                    raise HandoffError(
                        "TASK_OWNED", "Another handoff has just gone on with it.", "See `handoff board`."
                    )
                os.makedirs(places.path("runs", run.task), 0o700, exist_ok=True)
                held.enter_context(system.Lock(path_of(places, run, "lock"), wait=2))
                save(places, run)
        except OSError as error:
            message = f"{places.home} cannot be written: {error.strerror or error}."
            raise HandoffError("INDEX_READ_ONLY" if system.is_read_only(error) else "WRITE_FAILED", message) from None
        yield


@contextmanager
def reserved(places: Places, task: str) -> Iterator[None]:
    """Holds the lock that says that this process will also start the task's next agent."""
    os.makedirs(places.path("runs", task), 0o700, exist_ok=True)
    with system.Lock(places.path("runs", task, _RESERVED), wait=2):
        yield


def is_reserved(places: Places, task: str) -> bool:
    return bool(system.is_locked(places.path("runs", task, _RESERVED)))


def began_with_prompt(of_one_task: list[Run]) -> bool:
    """Returns whether they are the runs of a job that `run --prompt` started on this machine."""
    return any(run.action == "start" for run in of_one_task)


@contextmanager
def adopted(places: Places, run: Run) -> Iterator[Run | None]:
    """Yields the run as it is now stored, under its lock. None if another process looks after it."""
    lock = system.try_lock(path_of(places, run, "lock"))
    if lock is None:
        yield None
        return
    try:
        yield next((each for each in of_task(places, run.task) if each.number == run.number), None)
    finally:
        os.close(lock)


def save(places: Places, run: Run) -> Run:
    """Stores the run. Its prompt goes once it has ended, but a turn in an open window may outlast its run."""
    if not run.is_open and not (run.is_woken and run.is_unsettled):
        _remove_folder(places, run, "prompt")
    if not state.save_checked(path_of(places, run, "json"), run._asdict()):
        raise HandoffError("INDEX_READ_ONLY", f"{places.home} cannot be written: it is read-only, or full.")
    if not run.is_open:
        with suppress(OSError):
            system.touch(places.path(*ENDED))
    return run


def save_if_possible(places: Places, run: Run) -> Run:
    """For when an agent has started: a full disk must not keep anyone from looking after it."""
    with suppress(HandoffError):
        save(places, run)
    return run


def remove(places: Places, run: Run) -> None:
    for ending in "prompt", "guard":
        _remove_folder(places, run, ending)
    with suppress(OSError):  # Windows refuses while another process looks at it
        os.unlink(path_of(places, run, "lock"))
    if run.action == "start" and not is_reserved(places, run.task):
        with suppress(OSError):
            os.unlink(places.path("runs", run.task, _RESERVED))
    for ending in "log", "cancel", "json":
        with suppress(FileNotFoundError):
            os.unlink(path_of(places, run, ending))


def expire(places: Places, runs: list[Run]) -> None:
    for run in runs:
        if not run.is_open and run.began < time.time() - _KEPT:
            remove(places, run)
            with suppress(OSError):  # it holds a later run
                os.rmdir(places.path("runs", run.task))


def lock_of(places: Places, checkout: str) -> str:
    """Whoever looks after a headless run holds this, so a checkout has one at a time."""
    os.makedirs(folder := places.path("state", "checkouts"), 0o700, exist_ok=True)
    return os.path.join(folder, f"{crc32(os.fsencode(os.path.realpath(checkout))):08x}.lock")


def is_alive(run: Run) -> bool:
    """Whether the agent's process is."""
    return bool(run.pid) and system.is_same_process(run.pid, run.pid_ticks, run.pid_seen)


def is_looked_after(places: Places, run: Run) -> bool:
    return bool(system.is_locked(path_of(places, run, "lock")))


def is_at_work(places: Places, run: Run) -> bool:
    """Whether its agent is there, or a handoff is still starting or ending it."""
    return (run.is_open or run.is_unsettled) and (is_looked_after(places, run) or is_alive(run))


def is_orphan(places: Places, run: Run) -> bool:
    """Whether it is a headless run whose handoff was killed. The next `continue` ends its agent."""
    return run.is_open and not (run.in_terminal or run.is_woken or is_looked_after(places, run))


def active(places: Places, task: str) -> Run | None:
    """The headless process that is working on a task, or is about to."""
    headless = (run for run in of_task(places, task) if not (run.in_terminal or run.is_woken))
    return next((run for run in headless if is_at_work(places, run)), None)


def holds(run: Run, card: Card) -> bool:
    """Whether the task's owner has it by this run's claim. Earlier releases knew a claim only by its epoch."""
    if not run.id:
        return card["epoch"] == (run.epoch or run.before["epoch"] + 1) and card["owner"].startswith(run.agent)
    return any((claim["id"], claim["epoch"]) == (run.id, card["epoch"]) for claim in card.get("claims", [])[-1:])


def lacks_ending(run: Run, card: Card | None) -> bool:
    """Whether its end has yet to reach its task. If the remote's reply was lost, a claim may turn up later."""
    if run.is_open or run.is_unsettled:
        return True
    is_claimed = card and holds(run, card) and not card.get("owner_ended") and "ended_at" not in card
    return run.state == "not_started" and bool(is_claimed)


def cancel(places: Places, run: Run, cause: str, hand_back: bool = False) -> None:
    """Asks whoever looks after the run to end it."""
    state.save(path_of(places, run, "cancel"), {"cause": cause, "hand_back": hand_back})


def cancellation(places: Places, run: Run) -> tuple[str, bool] | None:
    asked = state.load(path_of(places, run, "cancel"))
    return (str(asked.get("cause")), bool(asked.get("hand_back"))) if asked else None


def loss_of(run: Run, card: Card) -> str | None:
    """Why the run may no longer work on the task, if it may not."""
    if card["status"] in ("stopped", "done"):
        return "the task was stopped" if card["status"] == "stopped" else "the task was called done"
    return f"the task went to {card['owner']}" if not holds(run, card) else None


def end_outdated(places: Places, card: Card) -> list[str]:
    """Cancels the run that has lost the task, and waits for its agent to end. Returns what to tell the person."""
    run = active(places, card["id"])
    if not run or run.state == "claiming" or not (cause := loss_of(run, card)):
        return []
    cancel(places, run, cause)
    if places.env.get(RUN_VARIABLE):  # the run itself would wait for its own end
        return []
    if not is_looked_after(places, run) and is_alive(run):
        system.kill_group(run.pid)
    deadline = time.monotonic() + _TIME_TO_END
    while _is_still_at_work(places, run) and time.monotonic() < deadline:
        time.sleep(0.05)
    outcome = "has not ended yet" if _is_still_at_work(places, run) else "has ended"
    return [f"This cancelled a headless run of {run.agent} in {run.folder}, which {outcome}."]


def _is_still_at_work(places: Places, run: Run) -> bool:
    return is_looked_after(places, run) or is_alive(run)


def note_typing(places: Places, session: str, stopped_at: str | None) -> bool:
    """Keeps that a person typed in a session, and at which of its stops. True the first time for a stop."""
    is_news = typed_at_stop(places, session) != stopped_at
    typing = records.Typing(stopped_at=stopped_at, real_time=time.time())
    return state_db.put(places, records.TYPED, session, typing) and is_news


def typed_at_stop(places: Places, session: str) -> str | None:
    typing = state_db.read(places, records.TYPED).get(session)
    return typing["stopped_at"] if typing else None


def has_typed_since(places: Places, session: str, since: float) -> bool:
    typing = state_db.read(places, records.TYPED).get(session)
    return typing is not None and typing["real_time"] > since


def for_board(places: Places, is_undone: Callable[[Run], bool] = lambda run: False) -> list[BoardRun]:
    """The recent ones, the oldest first."""
    runs = [run for run in every(places) if run.state != "claiming"]
    recent = (run for run in runs if run.is_open or run.began > time.time() - _SHOWN)
    return [shown(places, run, is_undone(run)) for run in sorted(recent, key=lambda run: run.began)]


def shown(places: Places, run: Run, is_undone: bool = False) -> BoardRun:
    log, outcome = path_of(places, run, "log"), "lost" if run.is_open else run.state
    if is_at_work(places, run):
        outcome = "running"
    return {
        "task": run.task,
        "number": run.number,
        "title": run.title,
        "agent": run.agent,
        "action": run.action,
        "unattended": run.streak > 0,
        "in_terminal": run.in_terminal,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "outcome": outcome,
        "detail": run.detail,
        "files_changed": list(run.files),
        "files_known": run.are_files_known,
        "undone": is_undone,
        "last_words": run.last_words,
        "notes": [*filter(None, [run.alarm]), *run.warnings, *run.notes],
        "warnings": list(run.warnings),
        "log": log if os.path.exists(log) else None,
    }


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
