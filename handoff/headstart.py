"""Fills empty caches on the spare cores, a process for each agent, while this one loads the index and scans the rest.

Those processes only write caches. The scan that follows checks every file again, so their failure costs only time.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from handoff import system
from handoff.agents import ADAPTERS
from handoff.agents.cache import is_cached
from handoff.agents.roots import roots_of
from handoff.config import Config
from handoff.errors import HandoffError
from handoff.index.view import View
from handoff.survey import Survey


def head_start(config: Config, since: float | None) -> Iterator[str]:
    """Every agent, in the order in which to scan them. One that has a process comes when that has ended."""
    spare = (os.cpu_count() or 1) - 1 if system.may_fork() and os.access(config.home, os.W_OK) else 0
    unread = (agent for agent in ADAPTERS if not is_cached(config, agent) and roots_of(config, agent))
    waits = {agent: system.fork(partial(_scan, config, agent, since)) for agent in islice(unread, spare)}
    if waits and not os.path.exists(config.store):
        from handoff.index.store import Store

        with suppress(HandoffError), Store(config) as store, store.locked(wait=0):
            pass  # taking the lock creates the index
    return _when_ready(waits)


def _when_ready(waits: dict[str, Callable[[], None]]) -> Iterator[str]:
    yield from (agent for agent in ADAPTERS if agent not in waits)
    for agent, wait in reversed(waits.items()):
        wait()
        yield agent


def _scan(config: Config, agent: str, since: float | None) -> None:
    Survey(config, View(None, {}), since, agents=[agent]).save_cache()
