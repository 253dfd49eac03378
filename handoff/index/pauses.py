"""Keeps the background from repeating a request that the remote turns down. Servers lock out clients that do."""

from typing import Any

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
    """The request's last failure, while the background is to leave the remote alone."""
    if not (last := _load(config).get(request)):
        return None
    tries, at, *failure = last
    if tries >= MAX_TRIES or abs(config.clock() - at) < min(_FIRST_PAUSE * 2 ** (tries - 1), _LONGEST_PAUSE):
        return Lasting(*failure)
    return None


def note_failure(config: Config, request: str, failure: Lasting) -> None:
    noted = _load(config)
    tries = noted.pop(request, [0])[0] + 1
    noted[request] = [tries, config.clock(), failure.code, failure.message, failure.hint]
    state.save(config.path(*RECORD), dict(list(noted.items())[-_MAX_REQUESTS:]))


def reword(config: Config, request: str, failure: Lasting) -> None:
    """Replaces what was noted of the last failure, once more is known of its cause."""
    if last := (noted := _load(config)).get(request):
        state.save(config.path(*RECORD), {**noted, request: [*last[:2], failure.code, failure.message, failure.hint]})


def clear(config: Config) -> None:
    state.save(config.path(*RECORD), {})


def note_success(config: Config, request: str) -> None:
    if (noted := _load(config)).pop(request, None):
        state.save(config.path(*RECORD), noted)


def _load(config: Config) -> dict[str, Any]:
    return state.load(config.path(*RECORD), _is_sound)


def _is_sound(note: object) -> bool:
    match note:
        case [int(), int() | float(), str(), str(), str()]:
            return True
    return False
