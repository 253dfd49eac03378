"""Sleeps in short steps, so that a wait can show its progress and notices a laptop that slept."""

import time
from collections.abc import Iterator

_NAP = 0.25


def naps(seconds: float) -> Iterator[float]:
    """Sleeps that long, and yields what is left after each short nap.

    It goes by whichever clock is further: the wall clock may be set back, and the other stops while a laptop is closed.
    """
    wall, steady, left = time.time(), time.monotonic(), seconds
    while left > 0:
        time.sleep(min(left, _NAP))
        left = seconds - max(time.time() - wall, time.monotonic() - steady)
        yield left
