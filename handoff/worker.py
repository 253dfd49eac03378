"""The detached process that does the hooks' slow work, and exits when there is none left."""

import faulthandler
import os
import time

from handoff import hook_log, system, wakeup
from handoff.config import Config
from handoff.places import Places
from handoff.refresh import refresh_if_due

# Seconds after a stop hook at which to look again. Claude Code's record came 0.3 s late, and Codex's within 3 s.
_LOOK_AGAIN = (1, 2, 3.5, 6)
_HUNG = 600


def main(places: Places) -> None:
    os.chdir(os.path.abspath(os.sep))  # so that it does not keep a project's folder busy
    lock = system.adopt_lock(places.path("worker.lock"))
    while lock is not None:
        _serve(places)
        os.close(lock)
        # A hook that came just now saw the lock held, and left its request to us.
        lock = system.try_lock(places.path("worker.lock")) if wakeup.has_request(places) else None


def _serve(places: Places) -> None:
    planned: list[float] = []
    while os.path.isdir(places.home):
        now = time.monotonic()
        due = wakeup.take_request(places, wakeup.REFRESH) or bool(planned and planned[0] <= now)
        planned = [at for at in planned if at > now]
        if wakeup.take_request(places, wakeup.LINGER):
            due, planned = True, [now + delay for delay in _LOOK_AGAIN]
        if due:
            _refresh(places)
        elif planned:
            time.sleep(0.1)
        else:
            return


def _refresh(places: Places) -> None:
    # A worker that hangs would keep the lock, and no hook could start another.
    faulthandler.dump_traceback_later(_HUNG, exit=True)
    try:
        refresh_if_due(Config(places.env))
    except Exception as error:
        hook_log.log(places, wakeup.WORKER, "refresh", error)
