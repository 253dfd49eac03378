"""Tells a person at a terminal what a slow step is doing, on one line that is erased afterwards."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from handoff.base import system

_PATIENCE = 1  # second
_ERASE = "\x1b[K"
_is_showing = False


@contextmanager
def shown(doing: str, may_prompt: bool = False) -> Iterator[None]:
    """Counts the seconds from the first. A step that `may_prompt` is named at once, and then left the line."""
    global _is_showing
    is_ours = system.is_own_process() and sys.stderr is not None and sys.stderr is sys.__stderr__
    if _is_showing or not is_ours or not system.is_terminal(sys.stderr, for_escapes=True):
        yield
        return
    from threading import Event, Thread

    is_over, start = Event(), time.monotonic()

    def count() -> None:
        while not is_over.wait(_PATIENCE) and not may_prompt:
            _write(f"{doing}… {time.monotonic() - start:.0f} s")

    _is_showing, counter = True, Thread(target=count, daemon=True)
    if may_prompt:
        _write(f"{doing}…")
    counter.start()
    try:
        yield
    finally:
        is_over.set()
        counter.join()
        _is_showing = False
        if may_prompt or time.monotonic() - start >= _PATIENCE:
            _write("")


def _write(text: str) -> None:
    print(f"{text}{_ERASE}\r", end="", file=sys.stderr, flush=True)
