"""Fills empty caches on the spare cores, while this process loads the index, scans the other agents, and then helps.

The forked processes only send back what they have read. The scan that follows checks every file again, so their failure
costs only time.
"""

import marshal
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from handoff.agents import agent_named
from handoff.agents.cache import Cache
from handoff.agents.roots import absent_agents, roots_of
from handoff.agents.scan import Share
from handoff.base import system
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.operations.scan.local import LocalScan, stored_caches

_SHARES = 8  # of one agent
_MOST_HELPERS = 3


def head_start(config: Config, since: float | None) -> Iterator[Cache]:
    """Every agent's cache. One that is being filled comes last, when it is ready."""
    caches = list(stored_caches(config))
    spare = min(_MOST_HELPERS, (os.cpu_count() or 1) - 1) if system.may_fork() else 0
    absent = absent_agents(config)
    present = (cache for cache in caches if cache.agent not in absent)
    empty = (cache for cache in present if cache.changed and roots_of(config, agent_named(cache.agent)))
    divisible = (cache for cache in empty if agent_named(cache.agent).reader().divisible)
    if not spare or not (shared := list(islice(divisible, 256 // _SHARES))):  # a share's number is one byte
        return iter(caches)
    finish = _start(config, shared, since, spare)
    if not os.path.exists(config.store):
        from handoff.index.store import Store

        with suppress(HandoffError), Store(config) as store, store.locked(wait=0):
            pass  # taking the lock creates the index
    return _when_ready(caches, shared, finish)


def _when_ready(caches: list[Cache], empty: list[Cache], finish: Callable[[], None]) -> Iterator[Cache]:
    yield from (cache for cache in caches if cache not in empty)
    finish()
    yield from empty


def _start(config: Config, caches: list[Cache], since: float | None, helpers: int) -> Callable[[], None]:
    """The agents' folders are dealt into shares, and each is read by the process that takes its number from a pipe."""
    numbers, writing = os.pipe()
    os.write(writing, bytes(range(len(caches) * _SHARES)))
    os.close(writing)

    def read_shares() -> None:
        while number := os.read(numbers, 1):
            agent, share = divmod(number[0], _SHARES)
            LocalScan(config, IndexState(None, {}), since, caches=[caches[agent]], share=Share(share, _SHARES)).settle()

    def job() -> bytes:
        read_shares()
        return marshal.dumps([cache.dump() for cache in caches])

    def finish() -> None:
        read_shares()
        os.close(numbers)
        for result in results:
            with suppress(EOFError, ValueError):  # it was killed, or could not be started
                for cache, dump in zip(caches, marshal.loads(result()), strict=True):
                    cache.add(dump)

    results = [system.fork(job) for _ in range(helpers)]
    return finish
