"""Fills empty caches on the spare cores, while this process loads the index and scans the other agents.

The forked processes only send back what they have read. The scan that follows checks every file again, so their failure
costs only time.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from handoff import system
from handoff.agents import ADAPTERS
from handoff.agents.cache import Cache
from handoff.agents.roots import roots_of
from handoff.agents.scan import Share
from handoff.config import Config
from handoff.errors import HandoffError
from handoff.index.view import View
from handoff.survey import Survey

# Two processes for each spare core, so that this one's core is used too once it has to wait.
_SHARES = Share(0, 2), Share(1, 2)


def head_start(config: Config, since: float | None) -> Iterator[Cache]:
    """Every agent's cache. One that is being filled comes last, when it is ready."""
    caches = [Cache(config, agent) for agent in ADAPTERS]
    spare = (os.cpu_count() or 1) - 1 if system.may_fork() else 0
    empty = islice((cache for cache in caches if cache.changed and roots_of(config, cache.agent)), spare)
    pending = {
        cache: [system.fork(partial(_read, config, cache, since, share)) for share in _SHARES] for cache in empty
    }
    if pending and not os.path.exists(config.store):
        from handoff.index.store import Store

        with suppress(HandoffError), Store(config) as store, store.locked(wait=0):
            pass  # taking the lock creates the index
    return _when_ready(caches, pending)


def _when_ready(caches: list[Cache], pending: dict[Cache, list[Callable[[], bytes]]]) -> Iterator[Cache]:
    yield from (cache for cache in caches if cache not in pending)
    for cache, results in reversed(pending.items()):
        for result in results:
            cache.add(result())
        yield cache


def _read(config: Config, cache: Cache, since: float | None, share: Share) -> bytes:
    Survey(config, View(None, {}), since, caches=[cache], share=share)
    return cache.dump()
