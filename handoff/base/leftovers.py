"""Ends all that a program has started, also what has left its process group."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

_SET_CHILD_SUBREAPER = 36
_ROUNDS = 5  # a process may start another while it is being ended

Spared = Callable[[list[str]], bool]


@contextmanager
def adopting() -> Iterator[None]:
    """On Linux, a descendant whose parent ends becomes this process's child, so that it can be found."""
    _adopt(True)
    try:
        yield
    finally:
        _adopt(False)


def _adopt(is_on: bool) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (is_on, 0, 0, 0)))


def end(variable: str, value: str, is_spared: Spared, with_descendants: bool) -> None:
    """Kills the processes that inherited the variable, and what they started. `is_spared` judges a command line."""
    for _ in range(_ROUNDS):
        if not (found := _find(variable, value, is_spared, with_descendants)):
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(found, timeout=0.2)


def _find(variable: str, value: str, is_spared: Spared, with_descendants: bool) -> list[psutil.Process]:
    own = psutil.Process()
    found, spared = set(own.children(recursive=True) if with_descendants else ()), {own, *own.parents()}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process not in spared and process.environ().get(variable) == value:
                found |= {process, *process.children(recursive=True)}
    for process in found:
        with suppress(psutil.Error):
            if is_spared(process.cmdline()):
                spared |= {process, *process.children(recursive=True)}
    return list(found - spared)
