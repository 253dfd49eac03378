"""The jobs that go on for a while: waiting for an agent, and watching for news."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from handoff.base import git, system
from handoff.base.naps import naps
from handoff.base.times import epoch, parse_duration
from handoff.errors import HandoffError
from handoff.home import cleanup, last_round, records, runs, state, state_db, unattended, watchers
from handoff.home.config import Config
from handoff.home.last_round import Trouble
from handoff.home.places import Places
from handoff.index.layout import read_ref
from handoff.index.refusals import Lasting
from handoff.operations import agent_names, queries
from handoff.operations.briefs import share_digests
from handoff.operations.carry.after_scan import carry_after_scan
from handoff.operations.continuing import endings, runner
from handoff.operations.forgetting.finishing import finish
from handoff.operations.intake import catch_up
from handoff.operations.notify import deliver, news
from handoff.operations.scan.findings import note_findings_if_due
from handoff.operations.scan.observation import Observation, look
from handoff.operations.sharing.join import sync_now
from handoff.operations.sharing.mending import mend_and_tell
from handoff.operations.sharing.team import news_of_team
from handoff.rules.gate import Question, first_free
from handoff.rules.overview import build_board

if TYPE_CHECKING:
    from handoff.formats.continuing import Terminal
    from handoff.formats.results import Notice, Synced
    from handoff.formats.verdicts import FirstFree

_SYNC_TIMEOUT = 30


def wait_until_go(
    env: Mapping[str, str],
    offline: bool,
    questions: Sequence[Question],
    timeout: str | None,
    interval: str,
    on_hold: Callable[[FirstFree], None] | None = None,
) -> FirstFree:
    """Scans until an agent is GO or the time is up. `on_hold` gets the first answer, unless that names an agent."""
    pause = _pause(interval)
    deadline = math.inf if timeout is None else time.time() + parse_duration(timeout, "--timeout")
    config = Config(env, offline)
    found = _first_free(config, questions)
    if on_hold and not found["agent"]:
        on_hold(found)
    while not found["agent"] and time.time() < deadline:
        to_resets = [epoch(verdict["until"]) - config.clock() for verdict in found["verdicts"] if verdict["until"]]
        for _ in naps(min([deadline - time.time(), pause, *to_resets])):
            pass
        found = _first_free(Config(env, offline), questions)
    return found


def _first_free(config: Config, questions: Sequence[Question]) -> FirstFree:
    """It refuses a misspelt name, for which the wait would never end."""
    found = first_free(questions, queries.verdicts(config, questions))
    for question in questions:
        if meant := agent_names.look_up(config, question.agent).meant:
            raise agent_names.misspelt(question.agent, meant)
    return found


def _pause(interval: str) -> float:
    return max(1, parse_duration(interval, "--interval"))


def sync_all(seen: Observation, timeout: float) -> Synced:
    """Exchanges commits and carried work with the remote."""
    share_digests(seen)
    result = _sync_and_finish(seen, timeout)
    moved, result["unsent"] = carry_after_scan(seen.config, seen)
    seen = seen.at_head()
    if catch_up(seen).index.head != seen.index.head or moved:
        result["pushes"] += sync_now(seen, timeout)["pushes"]
    result["notes"] += endings.review_claims(seen.at_head()._replace(config=seen.config.with_offline(False)))
    result["notes"] += news_of_team(seen.config, seen.index)
    note_findings_if_due(seen)
    return result


def _sync_and_finish(seen: Observation, timeout: float) -> Synced:
    """What was forgotten is erased here even if the remote is away, or takes no push."""
    try:
        result = sync_now(seen, timeout)
    finally:
        notes = finish(seen.config)
    result["notes"] += notes
    if notes:
        result["pushes"] += sync_now(seen.at_head(), timeout)["pushes"]
    if cleanup.noted(seen.config, cleanup.RETURNED):
        result["notes"].append(f"{cleanup.HAS_RETURNED} {cleanup.CURE}")
    return result


def watch(
    env: Mapping[str, str], interval: str, once: bool, terminal: Terminal, show: Callable[[Notice], None]
) -> None:
    """Runs round after round, and warns of each trouble when it is new. With `once` a failure is raised."""
    pause = _pause(interval)
    if not Config(env).settings.get("notify"):
        terminal.say("config.yaml has no `notify` command, so news is only printed.")
    if once:
        terminal.warn(watch_once(env, show))
        if not last_round.is_service(Places(env)):
            watchers.note_single_round(Places(env))
        return
    known: set[str] = set()
    for syncs in _rounds(env, pause):
        watchers.note_running(Places(env))
        try:
            troubles = watch_once(env, show, syncs)
        except HandoffError as error:
            troubles = [f"{error.code}: {error.message}"]
        terminal.warn([trouble for trouble in troubles if trouble not in known])
        if syncs:
            known.clear()
        known.update(troubles)


def watch_once(env: Mapping[str, str], show: Callable[[Notice], None], syncs: bool = True) -> list[str]:
    """Starts what is due, syncs, and tells each piece of news, this machine's even if the remote is away.

    Returns what went wrong, which the service also keeps for `doctor`.
    """
    places = Places(git.unattended(env, git.WATCH))
    is_kept = syncs and last_round.is_service(places)
    try:
        troubles = _round(places.env, show, syncs)
    except HandoffError as error:
        if is_kept:
            last_round.save(places, [_trouble_of(error, is_fault=True)])
        raise
    if is_kept:
        last_round.save(places, troubles)
    return [trouble.message for trouble in troubles]


def _round(env: Mapping[str, str], show: Callable[[Notice], None], syncs: bool) -> list[Trouble]:
    config = Config(env, offline=True)
    troubles = list(_closed_folders(config))
    notes = mend_and_tell(config, "online") if syncs else []
    endings.recover(config.with_offline(False))
    seen = look(config)
    waiting, own_news = runner.go_on(seen)
    notes += waiting
    try:
        if syncs:
            synced = sync_all(seen.at_head(), _SYNC_TIMEOUT)
            notes += [*(f"{each['code']}: {each['message']}" for each in synced["unsent"]), *synced["notes"]]
    except HandoffError as error:
        troubles.append(_trouble_of(error, is_fault=isinstance(error, Lasting)))
    board = build_board(seen.at_head().fleet(), runs.for_board(config))
    for notice in news(config, board, own_news):
        show(notice)
        if failure := deliver(config, notice):
            notes.append(failure)
    notes += (f"{problem['path']}: {problem['message']}" for problem in board["problems"])
    return [*troubles, *map(Trouble, notes)]


def _trouble_of(error: HandoffError, is_fault: bool) -> Trouble:
    return Trouble(f"{error.code}: {error.message}", error.hint or None, is_fault)


def _closed_folders(config: Config) -> Iterator[Trouble]:
    """Yields each folder under `unattended`, and each project that is always carried, that this process cannot list."""
    named = (each.folder for each in unattended.named_folders(config))
    for folder in dict.fromkeys([*named, *state_db.read(config, records.CARRY_ALWAYS)]):
        try:
            os.scandir(folder).close()
        except FileNotFoundError:  # it may be another machine's, or have been renamed
            continue
        except OSError as error:
            cure = "Check its permissions."
            if system.MACOS:
                cure = f"Move it, or give {os.path.realpath(sys.executable)} Full Disk Access in System Settings."
            yield Trouble(f"{folder} cannot be listed: {error.strerror}.", cure, is_fault=True)


def _rounds(env: Mapping[str, str], pause: float) -> Iterator[bool]:
    """Yields True after each pause. With unattended work it yields False in between, when there may be a new stop."""
    places = Places(env)
    before = _signs_of_news(places)
    while True:
        yield True
        for _ in naps(pause):
            if (now := _signs_of_news(places)) != before and unattended.is_in_use(places):
                before = now
                yield False


def _signs_of_news(places: Places) -> tuple[object, ...]:
    """A hook has committed, or a run has ended."""
    return read_ref(places.store), state.fingerprint(places.path(*runs.ENDED))
