"""How recently the remote was heard from, and the short wait for it. The worker does the talking."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from handoff.base import system
from handoff.base.redact import without_credentials
from handoff.base.times import is_epoch, stamp_or_none
from handoff.errors import HandoffError
from handoff.home import state, wakeup
from handoff.home.config import Config
from handoff.index.damage import plain_damage
from handoff.index.layout import TRACKING, read_ref, remote_url

if TYPE_CHECKING:
    from handoff.formats.results import RemoteState

_ALL_SENT = "state", "all-sent.json"
FRESH = 30
_SHUN = 120  # after a failure nobody waits for this long, though the worker goes on trying
_LONGEST_FETCH = 35  # git is ended after 30 s, so a worker that has noted nothing by now was killed
_TOO_SLOW = "The remote has not answered yet."


def note_fetch(config: Config) -> None:
    _note(config, fetched=_instant(config), failed=None)


def note_push(config: Config) -> None:
    _note(config, refused=None)


def note_failure(config: Config, error: HandoffError) -> None:
    kind = "refused" if error.code == "REMOTE_REFUSED" else "failed"
    _note(config, **{kind: [*_instant(config), error.code, error.message, error.hint]})


def clear(config: Config) -> None:
    """For another remote, or none."""
    state.save(config.path("state", "sync.json"), {})


def _note(config: Config, **facts: object) -> None:
    state.save(config.path("state", "sync.json"), {**_noted(config), **facts})


def _noted(config: Config) -> dict[str, Any]:
    noted = state.load(config.path("state", "sync.json"))
    return {kind: note for kind, note in noted.items() if _is_sound(kind, note)}


def _is_sound(kind: str, note: object) -> bool:
    """A note is an instant, and for a failure also its code, its message and perhaps its hint."""
    match kind, note:
        case "fetched", [real, ours]:
            return is_epoch(real) and is_epoch(ours)
        case "failed" | "refused", [real, ours, str(), str()] | [real, ours, str(), str(), str()]:
            return is_epoch(real) and is_epoch(ours)
    return False


def _instant(config: Config) -> list[float]:
    """By the real clock and by ours, which `HANDOFF_NOW` may have stopped or moved."""
    return [time.time(), config.clock()]


def _within(config: Config, instant: list[float] | None, seconds: float) -> bool:
    return bool(instant) and all(
        abs(now - then) <= seconds for now, then in zip(_instant(config), instant or (), strict=False)
    )


def is_shunned(config: Config) -> bool:
    return _within(config, _noted(config).get("failed"), _SHUN)


def has_unsent(config: Config) -> bool:
    main = read_ref(config.store)
    return main != read_ref(config.store, TRACKING) and main != state.load(config.path(*_ALL_SENT)).get("main")


def note_all_sent(config: Config, main: str | None) -> None:
    """Notes that what this commit has beyond the remote is private, and so is not waiting to be sent."""
    state.save(config.path(*_ALL_SENT), {"main": main})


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
        if any(
            note and note[0] >= asked for note in (noted.get("fetched"), noted.get("refused"), _true_failure(noted))
        ):
            break
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


def _true_failure(noted: dict[str, Any]) -> list[Any] | None:
    """The last failure, unless that was only a command's running out of patience."""
    failure = noted.get("failed")
    return failure if failure and failure[3] != _TOO_SLOW else None


def last_failure(config: Config) -> HandoffError | None:
    noted = _noted(config)
    return HandoffError(*failure[2:]) if (failure := noted.get("failed") or noted.get("refused")) else None


def remote_state(config: Config) -> RemoteState | None:
    if not (url := remote_url(config.store)):
        return None
    noted, failure = _noted(config), last_failure(config)
    return {
        "url": without_credentials(url),
        "synced_at": stamp_or_none(noted["fetched"][1] if noted.get("fetched") else None),
        "fresh": _within(config, noted.get("fetched"), FRESH + 5),
        "unsent": has_unsent(config),
        "error": failure.message if failure else None,
    }
