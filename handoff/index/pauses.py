"""Keeps the background from repeating a request that the remote turns down. Servers lock out clients that do.

The hooks' worker and `watch` are paused apart, since one may have a login that the other lacks, such as an ssh agent.
"""

from contextlib import suppress

from handoff.base.git import UNATTENDED, WORKER
from handoff.base.times import HOUR
from handoff.home import records, state_db
from handoff.home.config import Config
from handoff.index.refusals import Lasting

READING = "reading"  # a push goes by the name of its ref
MAX_TRIES = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 30, HOUR
_MAX_REQUESTS = 100


def standing_failure(config: Config, request: str) -> Lasting | None:
    """Returns the request's last failure, while an unattended process is to leave the remote alone."""
    last = state_db.read(config, records.REFUSALS).get(_key(config, request))
    if UNATTENDED not in config.env or not last:
        return None
    tries = last["tries"]
    if tries >= MAX_TRIES or abs(config.clock() - last["at"]) < min(_FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE):
        return Lasting(last["code"], last["message"], last["hint"])
    return None


def note_failure(config: Config, request: str, failure: Lasting) -> None:
    key = _key(config, request)
    with suppress(OSError), state_db.changing(config, records.REFUSALS) as noted:
        last = noted.pop(key, None)
        noted[key] = _refusals(last["tries"] + 1 if last else 1, config.clock(), failure)
        for oldest in list(noted)[:-_MAX_REQUESTS]:
            del noted[oldest]


def reword(config: Config, request: str, failure: Lasting) -> None:
    """Replaces what was noted of the last failure, once more is known of its cause."""
    key = _key(config, request)
    with suppress(OSError), state_db.changing(config, records.REFUSALS) as noted:
        if key in noted:
            noted[key] = _refusals(noted[key]["tries"], noted[key]["at"], failure)


def clear(config: Config) -> None:
    state_db.replace(config, records.REFUSALS, {})


def note_success(config: Config, request: str) -> None:
    """Ends this party's pause. A person's success ends everyone's, since they may have mended the login."""
    with suppress(OSError), state_db.changing(config, records.REFUSALS) as noted:
        if UNATTENDED in config.env:
            ended = [_key(config, request)]
        else:
            ended = [key for key in noted if key.partition(" ")[0] == request]
        for key in ended:
            noted.pop(key, None)


def _refusals(tries: int, at: float, failure: Lasting) -> records.Refusals:
    return {"tries": tries, "at": at, "code": failure.code, "message": failure.message, "hint": failure.hint}


def _key(config: Config, request: str) -> str:
    """A person's failure counts for the worker, which runs in the same shell's environment."""
    is_apart = UNATTENDED in config.env and config.env[UNATTENDED] != WORKER
    return f"{request} {config.env[UNATTENDED]}" if is_apart else request
