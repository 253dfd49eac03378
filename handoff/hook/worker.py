"""The detached process that does the hooks' slow work, and exits when there is none left."""

import faulthandler
import os
import sys
import time
from collections.abc import Callable
from threading import Thread

from handoff.base import git, system
from handoff.home import cleanup, comebacks, done_signals, hook_log, terminals, wakeup
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.index.damage import is_suspected
from handoff.index.layout import needs_packing, read_ref, remote_url
from handoff.index.remote import Remote, pack
from handoff.operations.briefs import publish_stops
from handoff.operations.carry.after_scan import carry_after_scan
from handoff.operations.scan import freshness
from handoff.operations.scan.findings import note_findings
from handoff.operations.scan.observation import look
from handoff.operations.scan.refresh import observe
from handoff.operations.sharing.mending import mend
from handoff.operations.tasks.returned import end_returned_tasks

# Seconds after a stop hook at which to look again. Claude Code's record came 0.3 s late, and Codex's within 3 s.
_LOOK_AGAIN = (1, 2, 3.5, 6)
_HUNG = 600


def main(places: Places) -> None:
    os.chdir(os.path.abspath(os.sep))  # so that it does not keep a project's folder busy
    _never_make(places.home)
    lock = system.adopt_lock(places.path("worker.lock"))
    while lock is not None:
        _serve(places)
        os.close(lock)
        # A hook that came just now saw the lock held, and left its request to us.
        lock = system.try_lock(places.path("worker.lock")) if wakeup.has_request(places) else None


def _never_make(home: str) -> None:
    """Any write makes its folders. If the home is deleted under a job, that would bring it and the hooks back."""

    def refuse(event: str, arguments: tuple[object, ...]) -> None:
        if event == "os.mkdir" and arguments[0] == home and not os.path.lexists(home):
            raise FileNotFoundError(home)

    sys.addaudithook(refuse)


def _serve(places: Places) -> None:
    """A thread talks to the remote, so that a slow one never delays a commit."""
    planned: list[float] = []
    talker, wanted = Thread(), False
    while os.path.isdir(places.home):
        now = time.monotonic()
        due = wakeup.take_request(places, wakeup.REFRESH) or bool(planned and planned[0] <= now)
        planned = [at for at in planned if at > now]
        if wakeup.take_request(places, wakeup.LINGER):
            due, planned = True, [now + delay for delay in _LOOK_AGAIN]
        if started := (due or wanted) and not talker.is_alive():
            talker, wanted = Thread(target=_attempt, args=(places, "sync", _sync)), False
            talker.start()
        if due:
            # A worker that hangs would keep the lock, and no hook could start another.
            faulthandler.dump_traceback_later(_HUNG, exit=True)
            head = read_ref(places.store)
            _attempt(places, "refresh", publish_stops)
            if terminals.waiting(places):
                _attempt(places, "notice", _notify_of_limits)
            wanted = wanted or head != read_ref(places.store) or not started or is_suspected(places)
        elif planned or wanted or talker.is_alive():
            time.sleep(0.05)
        else:  # last, since git may be slow in a large project
            _attempt(places, "findings", _note_findings)
            _attempt(places, "expiry", comebacks.remove_texts)
            return


def _notify_of_limits(config: Config) -> None:
    from handoff.operations.continuing.notices import notify_of_limits

    notify_of_limits(config)


def _note_findings(config: Config) -> None:
    note_findings(look(config))


def _finish_tasks(config: Config) -> None:
    from handoff.operations.tasks.finishing import take_signals

    take_signals(observe(config))


def _sync(config: Config) -> None:
    if done_signals.waiting(config):
        _attempt(config, "done", _finish_tasks)
    is_asked = wakeup.take_request(config, wakeup.FETCH)
    if _mend(config) or is_asked or freshness.is_sync_due(config):
        has_failed = not _attempt(config, "sync", _exchange)
        if _mend(config, thorough=has_failed):
            _attempt(config, "sync", _exchange)
    if not freshness.last_failure(config):
        _attempt(config, "expiry", end_returned_tasks)
    # A commit below must not wake this worker again, only to find the remote still away.
    config = config.with_offline(True)
    notes = _finish_forgetting(config) if cleanup.noted(config, cleanup.DUE) else []
    moved, failures = carry_after_scan(config, None)
    for failure in failures:
        hook_log.log(config, wakeup.WORKER, "carry", f"{failure['code']}: {failure['message']}")
    if moved or notes:
        _exchange(config)
    if needs_packing(config.store):
        pack(config)


def _mend(config: Config, thorough: bool = False) -> bool:
    if is_rebuilt := mend(config, "online", thorough):
        hook_log.log(config, wakeup.WORKER, "sync", "INDEX_BROKEN: The index was damaged, and has been rebuilt.")
        wakeup.wake(config)
    return is_rebuilt


def _finish_forgetting(config: Config) -> list[str]:
    from handoff.operations.forgetting.finishing import finish

    return finish(config)


def _exchange(config: Config) -> None:
    if url := remote_url(config.store):
        from handoff.operations.sharing.sync import sync

        result = sync(Remote(config, url))
        for note in result["notes"]:
            hook_log.log(config, wakeup.WORKER, "sync", note)
        if result["received"]:
            wakeup.wake(config)


def _attempt(places: Places, name: str, job: Callable[[Config], None]) -> bool:
    try:
        job(Config(git.unattended(places.env)))
    except Exception as error:
        hook_log.log(places, wakeup.WORKER, name, error)
        return False
    return True
