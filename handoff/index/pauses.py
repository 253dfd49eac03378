"""Keeps the background from repeating a request that the remote turns down. Servers lock out clients that do.

The hooks' worker and `watch` are paused apart, since one may have a login that the other lacks, such as an ssh agent.
"""

from typing import Any

from handoff.base.git import UNATTENDED, WORKER
from handoff.base.times import HOUR
from handoff.home import state
from handoff.home.config import Config
from handoff.index.refusals import Lasting

READING = "reading"  # a push goes by the name of its ref
RECORD = "state", "refusals.json"
MAX_TRIES = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 30, HOUR
_MAX_REQUESTS = 100


def standing_failure(config: Config, request: str) -> Lasting | None:
    """Returns the request's last failure, while an unattended process is to leave the remote alone."""
    if UNATTENDED not in config.env or not (last := _load(config).get(_key(config, request))):
        return None
    tries, at, *failure = last
    if tries >= MAX_TRIES or abs(config.clock() - at) < min(_FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE):
        return Lasting(*failure)
    return None


def note_failure(config: Config, request: str, failure: Lasting) -> None:
    noted, key = _load(config), _key(config, request)
    tries = noted.pop(key, [0])[0] + 1
    noted[key] = [tries, config.clock(), failure.code, failure.message, failure.hint]
    state.save(config.path(*RECORD), dict(list(noted.items())[-_MAX_REQUESTS:]))


def reword(config: Config, request: str, failure: Lasting) -> None:
    """Replaces what was noted of the last failure, once more is known of its cause."""
    noted, key = _load(config), _key(config, request)
    if last := noted.get(key):
        state.save(config.path(*RECORD), {**noted, key: [*last[:2], failure.code, failure.message, failure.hint]})


def clear(config: Config) -> None:
    state.save(config.path(*RECORD), {})


def note_success(config: Config, request: str) -> None:
    """Ends this party's pause. A person's success ends everyone's, since they may have mended the login."""
    noted = _load(config)
    if UNATTENDED in config.env:
        ended = {_key(config, request)}
    else:
        ended = {key for key in noted if key.partition(" ")[0] == request}
    if ended & noted.keys():
        state.save(config.path(*RECORD), {key: note for key, note in noted.items() if key not in ended})


def _key(config: Config, request: str) -> str:
    """A person's failure counts for the worker, which runs in the same shell's environment."""
    is_apart = UNATTENDED in config.env and config.env[UNATTENDED] != WORKER
    return f"{request} {config.env[UNATTENDED]}" if is_apart else request


def _load(config: Config) -> dict[str, Any]:
    return state.load(config.path(*RECORD), _is_sound)


def _is_sound(note: object) -> bool:
    match note:
        case [int(), int() | float(), str(), str(), str()]:
            return True
    return False
