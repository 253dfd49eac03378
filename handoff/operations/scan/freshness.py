"""How recently the remote was heard from, and the short wait for it. The worker does the talking."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.base.redact import without_credentials
from handoff.base.times import stamp_or_none
from handoff.errors import HandoffError
from handoff.home import records, state_db, wakeup
from handoff.home.config import Config
from handoff.home.records import Contact
from handoff.index.damage import plain_damage
from handoff.index.layout import TRACKING, read_ref, remote_url

if TYPE_CHECKING:
    from handoff.formats.results import RemoteState

FRESH = 30
_SHUN = 120  # after a failure nobody waits for this long, though the worker goes on trying
_LONGEST_FETCH = 35  # git is ended after 30 s, so a worker that has noted nothing by now was killed
_TOO_SLOW = "The remote has not answered yet."


def note_fetch(config: Config) -> None:
    with suppress(OSError), state_db.changing(config, records.SYNC) as noted:
        noted["fetched"] = _contact(config)
        noted.pop("failed", None)


def note_push(config: Config) -> None:
    with suppress(OSError), state_db.changing(config, records.SYNC) as noted:
        noted.pop("refused", None)


def note_failure(config: Config, error: HandoffError) -> None:
    kind = "refused" if error.code == "REMOTE_REFUSED" else "failed"
    state_db.put(config, records.SYNC, kind, _contact(config, error.code, error.message, error.hint))


def clear(config: Config) -> None:
    """For another remote, or none."""
    state_db.replace(config, records.SYNC, {})


def _noted(config: Config) -> dict[str, Contact]:
    return state_db.read(config, records.SYNC)


def _contact(config: Config, code: str = "", message: str = "", hint: str = "") -> Contact:
    return {"real_time": time.time(), "time": config.clock(), "code": code, "message": message, "hint": hint}


def _within(config: Config, contact: Contact | None, seconds: float) -> bool:
    """Whether there was a contact that recently, by both clocks."""
    if not contact:
        return False
    return abs(time.time() - contact["real_time"]) <= seconds and abs(config.clock() - contact["time"]) <= seconds


def is_shunned(config: Config) -> bool:
    return _within(config, _noted(config).get("failed"), _SHUN)


def has_unsent(config: Config) -> bool:
    main = read_ref(config.store)
    return main != read_ref(config.store, TRACKING) and main != state_db.read(config, records.ALL_SENT).get("main")


def note_all_sent(config: Config, main: str | None) -> None:
    """Notes that what this commit has beyond the remote is private, and so is not waiting to be sent."""
    state_db.replace(config, records.ALL_SENT, {"main": main} if main else {})


def is_sync_due(config: Config) -> bool:
    if not remote_url(config.store):
        return False
    return has_unsent(config) or not _within(config, _noted(config).get("fetched"), FRESH)


class Fetch:
    """Asks the worker for a fetch if the last one is old. The caller can scan while it runs."""

    def __init__(self, config: Config, force: bool = False) -> None:
        self._config, self._awaited = config, False
        self.asked = 0.0  # by the real clock, if the worker was asked and the remote may answer
        if config.offline or not remote_url(config.store):
            return
        self._before = _noted(config)
        force = force or bool(plain_damage(config))  # the worker rebuilds it first
        stale = force or not _within(config, self._before.get("fetched"), FRESH)
        if stale or has_unsent(config):
            asked = time.time()
            try:
                if force:
                    system.touch(config.path("state", wakeup.FETCH))
                wakeup.wake(config)
            except OSError:
                return  # a home that cannot be written cannot be fetched into
            self._awaited = stale and not is_shunned(config)
            if not _within(config, _true_failure(self._before), _SHUN):
                self.asked = asked

    def wait(self, deadline: float) -> bool:
        """Whether the index may have moved. `deadline` is by the monotonic clock."""
        while self._awaited:
            noted = _noted(self._config)
            if any(noted.get(key) != self._before.get(key) for key in ("fetched", "failed")):
                return True
            if time.monotonic() >= deadline:
                note_failure(self._config, HandoffError("REMOTE_UNREACHABLE", _TOO_SLOW))
                break
            time.sleep(0.02)
        return False


def await_answer(config: Config, asked: float, deadline: float) -> bool:
    """Waits for the fetch that was asked for at `asked`, by the real clock. False if it is still under way."""
    while abs(time.time() - asked) < _LONGEST_FETCH:
        noted = _noted(config)
        answers = noted.get("fetched"), noted.get("refused"), _true_failure(noted)
        if any(answer and answer["real_time"] >= asked for answer in answers):
            break
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


def _true_failure(noted: dict[str, Contact]) -> Contact | None:
    """The last failure, unless that was only a command's running out of patience."""
    failure = noted.get("failed")
    return failure if failure and failure["message"] != _TOO_SLOW else None


def last_failure(config: Config) -> HandoffError | None:
    noted = _noted(config)
    failure = noted.get("failed") or noted.get("refused")
    return HandoffError(failure["code"], failure["message"], failure["hint"]) if failure else None


def remote_state(config: Config) -> RemoteState | None:
    if not (url := remote_url(config.store)):
        return None
    noted, failure = _noted(config), last_failure(config)
    return {
        "url": without_credentials(url),
        "synced_at": stamp_or_none(noted["fetched"]["time"] if noted.get("fetched") else None),
        "fresh": _within(config, noted.get("fetched"), FRESH + 5),
        "unsent": has_unsent(config),
        "error": failure.message if failure else None,
    }
