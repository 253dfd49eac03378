"""The life of a run, whichever command starts it: claim, record the checkout, start, look after, end.

Each step is stored before it is taken, so that none is taken twice and `endings.recover` can finish what was cut short.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from handoff.agents import title_of
from handoff.agents.importing import ImportFailed
from handoff.base import system
from handoff.base.signals import handled
from handoff.base.terminal_job import SIGNALLED
from handoff.base.text import scrub
from handoff.base.times import span
from handoff.errors import HandoffError
from handoff.home import runs, unattended, wakeup
from handoff.home.config import Config
from handoff.index.layout import remote_url
from handoff.operations.continuing import candidates, clients, endings, importing, notices
from handoff.operations.continuing.clients import Client
from handoff.operations.continuing.starting import Start
from handoff.operations.continuing.window import Window
from handoff.operations.journal import guard, recording
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.presence import signs, working_in
from handoff.operations.scan.refresh import observe
from handoff.rules.actors import Actor
from handoff.rules.custody import owner_of
from handoff.rules.fleet import revoked

if TYPE_CHECKING:
    from handoff.formats.continuing import Run

_NAP = 0.2
_LOOK_EVERY = 3
_PUBLISH_EVERY = 60
_HANGUP = getattr(signal, "SIGHUP", None)
_UNRECORDED = "RECORD_INCOMPLETE"


class Signals:
    """Until the agent starts, a signal aborts as Ctrl-C does. From then on it is only noted, so the ending is kept."""

    def __init__(self) -> None:
        self.aborts = True
        self.received: list[int] = []

    def heeded(self) -> AbstractContextManager[None]:
        may_handle = threading.current_thread() is threading.main_thread()
        return handled(("SIGINT", "SIGTERM", "SIGHUP") if may_handle else (), self._receive)

    def _receive(self, number: int, frame: object) -> None:
        if number == _HANGUP:  # writing to a terminal that has gone would fail
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 1)
                os.dup2(nowhere.fileno(), 2)
        self.received.append(number)
        if self.aborts:
            self.aborts = False
            raise KeyboardInterrupt


@contextmanager
def checkout_held(config: Config, checkout: str) -> Iterator[None]:
    """Holds the checkout's lock, since a checkout has one headless run at a time."""
    with ExitStack() as held:
        try:
            held.enter_context(system.Lock(runs.lock_of(config, checkout), wait=1))
        except TimeoutError:
            message = f"A headless run is working in {checkout}."
            raise HandoffError("TASK_OWNED", message, "See `handoff board`.") from None
        yield


def carry_out(
    config: Config,
    run: Run,
    prepare: Callable[[], Start],
    announce: Callable[[Start], None] = lambda start: None,
    stdout: TextIO | None = None,
    approved: str = "",
    warn: Callable[[Sequence[str]], None] = lambda warnings: None,
    signals: Signals | None = None,
) -> Run:
    """Returns the run once it has ended. For a headless one the caller holds the checkout's lock.

    `prepare` claims the work and restores what was carried. `approved` is the question that a person has agreed to.
    A caller that goes on afterwards passes `signals`, to learn of one that came as the run ended.
    """
    signals = signals or Signals()
    with signals.heeded(), ExitStack() as held:
        try:
            held.enter_context(runs.begun(config, run))
        except HandoffError as error:
            if error.code == "TASK_OWNED" or not (run.in_terminal and run.action == "resume"):
                raise
        with ExitStack() as watched:
            try:
                start = _with_prompt_written(run, prepare())
                epoch = start.card["epoch"] if start.card else 0
                run = run._replace(state="starting", epoch=epoch, is_offline=start.is_offline)
                if start.transcript:
                    run = run._replace(transcript=start.transcript, transcript_size=os.path.getsize(start.transcript))
                run, start = _recorded(config, run, start, approved, watched)
                if not run.in_terminal:
                    guard.begin(config, run)
                as_text = start
                run, start = _with_history(config, run, start)
                announce(start)
                sys.stdout.flush()
                signals.aborts = False
                if signals.received:  # Python drops an exception that is raised in a finalizer, as during an import
                    raise KeyboardInterrupt
                client = clients.start(config, run, start, stdout)
            except BaseException as error:
                signals.aborts = False
                watched.close()
                endings.end(config, _never_started(run, error))
                raise
            run = _look_after(config, run, client, signals)
            if start.history and not signals.received and _has_refused(config, run):
                warning = (
                    f"{title_of(run.agent)} did not start on the imported history, so it gets it as text: {run.detail}."
                )
                warn([warning])
                run = run._replace(state="starting", detail="", warnings=[*run.warnings, warning])
                run = _started_again(config, run, as_text, stdout, signals)
        run = endings.end(config, run)
    if run.then and {signal.SIGTERM, _HANGUP}.intersection(signals.received):
        return run._replace(then=())  # handoff itself was told to end
    return run


def _with_prompt_written(run: Run, start: Start) -> Start:
    """Writes the files that the command names. A person's own session goes on without them if the disk is full."""
    file = start.command.file
    contents = {file.path: file.text.encode()} if file else {}
    for path, content in (*contents.items(), *start.command.parts.items(), *start.command.pictures.items()):
        try:
            system.replace_file(path, content)
        except OSError as error:
            problem = f"{path} cannot be written: {error.strerror or error}."
            if not (run.in_terminal and run.action == "resume"):
                raise HandoffError("WRITE_FAILED", problem) from None
            if file and path == file.path:
                problem += f" Tell {title_of(run.agent)} what it would say: {file.text}"
            return start._replace(warnings=[*start.warnings, problem])
    return start


def _recorded(config: Config, run: Run, start: Start, approved: str, watched: ExitStack) -> tuple[Run, Start]:
    """Records the checkout, and adds to the warnings what could not be kept. Raises if that forbids the start."""
    try:
        record = recording.begin(config, run.folder, run.task, run.agent)
    except HandoffError as error:
        gaps, notes = [f"The checkout could not be recorded, so no undo can take this run back. {error.message}"], []
        is_allowed = run.in_terminal or scrub(error.message) in approved
    else:
        watched.enter_context(recording.watched(config, record))
        run, gaps, notes = run._replace(journal=record.name, checkout=record.top), record.gaps, record.notes
        is_allowed = not run.streak or all(scrub(gap) in approved for gap in gaps)
    if not is_allowed:
        raise HandoffError(_UNRECORDED, " ".join(gaps), "Mend that, or run `handoff continue` in a terminal.")
    if run.in_terminal:
        runs.save_if_possible(config, run)
    else:
        run = runs.save(config, run._replace(warnings=[*start.warnings, *gaps]))
    return run, start._replace(warnings=[*start.warnings, *gaps, *notes])


def _with_history(config: Config, run: Run, start: Start) -> tuple[Run, Start]:
    """Makes the planned import. That runs the client, so it comes after the checkout is recorded and guarded."""
    if not start.history:
        return run, start
    try:
        return run, start._replace(command=importing.carry_out(config, run, start.history, start.command))
    except ImportFailed as error:
        warning = f"{title_of(run.agent)} did not import the conversation, so it gets it as text: {error}."
    if not run.in_terminal:
        run = run._replace(warnings=[*run.warnings, warning])
    return run, start._replace(warnings=[*start.warnings, warning], history=None)


def _has_refused(config: Config, run: Run) -> bool:
    """Returns whether the client failed before any reply or limit, so that a second start can repeat nothing."""
    if run.state != "failed" or not 0 < (run.status or 0) < SIGNALLED or runs.cancellation(config, run):
        return False
    try:
        seen = look(config.later())
    except HandoffError:
        return False
    card = endings.card_of_run(seen, run)
    if not card or not runs.holds(run, card) or owner_of(card).session:
        return False
    is_unread = any(scan.blind_until >= run.began for scan in seen.local.scans.get(run.agent, ()))
    return not is_unread and not any(signs(seen.local, [card]))


def _started_again(config: Config, run: Run, start: Start, stdout: TextIO | None, signals: Signals) -> Run:
    try:
        client = clients.start(config, runs.save_if_possible(config, run), start, stdout)
    except (HandoffError, OSError) as error:
        return run._replace(state="failed", detail=str(error))
    return _look_after(config, run, client, signals)


def _never_started(run: Run, error: BaseException) -> Run:
    cause = "it was interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
    needs_approval = isinstance(error, HandoffError) and error.code == _UNRECORDED
    return run._replace(state="not_started", detail=cause, needs_approval=needs_approval)


def _look_after(config: Config, run: Run, client: Client, signals: Signals) -> Run:
    """Returns once the agent has ended, or has been ended, with the outcome as far as it is known."""
    process = client.process
    try:
        if process:
            run = run._replace(pid=process.pid, pid_ticks=system.start_ticks(process.pid), pid_seen=time.time())
        run = runs.save_if_possible(config, run._replace(state="running"))
        if isinstance(client, Window):
            run = _attend(config, run, client, signals)
        else:
            run = _supervise(config, run, client, signals)
    finally:
        client.close()
    run = run._replace(status=process.returncode if process and not run.then else None)
    if not run.is_open:
        return run
    if client.failure or run.status:
        return run._replace(state="failed", detail=client.failure or f"it exited with status {run.status}")
    return run._replace(state="ended")


def _attend(config: Config, run: Run, client: Window, signals: Signals) -> Run:
    """Waits for an agent that has the terminal. Signals are meant for it."""
    next_time, passed_on = time.monotonic() + _PUBLISH_EVERY, 0
    next_notice: float | None = 0
    while not client.has_ended(_NAP):
        for number in signals.received[passed_on:]:
            passed_on += 1
            client.pass_on(number)
        if time.monotonic() >= next_time:
            next_time = time.monotonic() + _PUBLISH_EVERY
            if remote_url(config.store) and not config.offline:
                with suppress(OSError):  # without hooks nothing else renews the lease, or publishes the next stop
                    wakeup.wake(config)
            if next_notice is not None and config.clock() >= next_notice:
                next_notice = notices.notify_if_free(config, run)
    if client.asked:
        return run._replace(state="ended", then=client.asked)
    if _HANGUP in signals.received:
        return run._replace(state="cancelled", detail="its terminal was closed")
    if signal.SIGTERM in signals.received or (client.process and client.process.returncode == -signal.SIGINT):
        return run._replace(state="cancelled", detail="it was interrupted")
    return run


def _supervise(config: Config, run: Run, client: Client, signals: Signals) -> Run:
    """Returns once the agent has ended, or with the state in which it must be ended."""
    named = unattended.entry_for(config, run.folder)
    time_limit = named.time_limit if named else unattended.TIME_LIMIT
    deadline = time.monotonic() + time_limit
    next_look = time.monotonic() + _LOOK_EVERY
    suspected = None
    while not client.has_ended(_NAP):
        if signals.received:
            return run._replace(state="cancelled", detail="it was interrupted")
        if asked := runs.cancellation(config, run):
            return run._replace(state="cancelled", detail=asked[0])
        if time.monotonic() >= deadline and not run.in_terminal:
            return run._replace(state="timed_out", detail=f"its time limit of {span(time_limit)} was reached")
        if time.monotonic() >= next_look:
            with suppress(HandoffError, OSError):  # such as settings that are being edited; the next look may succeed
                seen = observe(config.later().with_offline(config.offline or run.is_offline))
                run = runs.save_if_possible(config, endings.with_session(seen, run))
                if cause := _cause_to_cancel(seen, run):
                    return run._replace(state="cancelled", detail=cause)
                stuck = _stuck(seen, run)
                if stuck and suspected:  # it has had the time between two looks to end by itself
                    return stuck
                suspected = stuck
            next_look = time.monotonic() + _LOOK_EVERY
    return run


def _stuck(seen: Observation, run: Run) -> Run | None:
    """Returns the run as ended if its agent cannot go on. Some clients sleep until the reset instead of exiting."""
    if endings.limit_met(seen, run):
        return run._replace(state="limit")
    if run.is_woken and not candidates.is_loaded(seen, Actor(run.agent, run.session, seen.config.host)):
        return run._replace(state="failed", detail="its window was closed before the turn had ended")
    return None


def _cause_to_cancel(seen: Observation, run: Run) -> str | None:
    fleet = seen.fleet()
    card = endings.card_of_run(seen, run)
    if run.epoch and card and (loss := runs.loss_of(run, card)):
        return loss
    if revoked(fleet.marks, run.agent):
        return f"{title_of(run.agent)} was shut out"
    if not run.streak:
        return None
    if not unattended.entry_for(seen.config, run.folder):
        return "its folder is no longer named under `unattended`"
    for other in working_in(seen.local, run.checkout, since=run.began):
        if other.agent != run.agent or run.session not in (None, other.session):
            return f"a session of {title_of(other.agent)} began to work in the same checkout"
    return None
