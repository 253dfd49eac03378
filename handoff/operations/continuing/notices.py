"""Tells a person in a client's window that its agent has stopped, or that the first agent is free again."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named, title_of
from handoff.base import system, terminal
from handoff.base.times import MINUTE, epoch
from handoff.errors import HandoffError
from handoff.home import runs, terminals, turns
from handoff.home.config import Config
from handoff.index.contents import read_index
from handoff.operations.continuing import panes
from handoff.operations.scan.freshness import Fetch
from handoff.operations.scan.observation import has_fetched, look
from handoff.rules import custody, gate
from handoff.rules.fleet import Fleet, revoked
from handoff.rules.listing import all_sessions, party

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.model import Card, StoppedSession
    from handoff.formats.verdicts import Verdict

LOOK_EVERY = 5 * MINUTE  # a limit can end before its reset
_FETCH_WAIT = 3


class Lender(NamedTuple):
    """What is known of the agent from which a task was borrowed."""

    notice: str  # empty unless it is free again
    next_look: float


def is_wanted(config: Config, agent: str) -> bool:
    """Returns whether a person could answer a notice by typing handoff."""
    return is_offer_on(config) and agent_named(agent).hears_word


def is_offer_on(config: Config) -> bool:
    return config.settings.get("offer") is not False and not config.env.get(runs.RUN_VARIABLE)


def at_limit(agent: str) -> str:
    return f"{title_of(agent)} has stopped at its limit. Type handoff to go on in another agent."


def notify_of_limits(config: Config) -> None:
    """Notifies each terminal in which a turn has just failed, once the index says that a limit was the cause."""
    snapshots = read_index(config).of_host(config.host)
    blocked = {stop["id"] for each in snapshots for stop in each["sessions"] if stop["state"] == "blocked"}
    for session, window in terminals.waiting(config).items():
        is_open = system.is_same_process(window.pid, window.pid_ticks, window.noted_at)
        if session in blocked and is_open and turns.is_first_at_limit(config, session):
            _notify(window.device, window.env, at_limit(window.agent))


def lender_of(config: Config, card: Card, deadline: float) -> Lender:
    """Asks what `check` would, if a session on this machine has lent the task at its limit."""
    later = config.now + LOOK_EVERY
    if card["status"] != "taken_over" or custody.origin_of(card).host != config.host or "session" not in card:
        return Lender("", later)
    seen = look(config, needs="blocked")
    verdict = _verdict(seen.fleet(), card)
    if verdict and verdict["verdict"] == "GO" and has_fetched(config, Fetch(config), deadline):
        verdict = _verdict(seen.at_head().fleet(), card)
    if not verdict:
        return Lender("", later)
    if verdict["verdict"] != "GO":
        return Lender("", min(later, epoch(verdict["until"])) if verdict["until"] else later)
    return Lender(f"{title_of(verdict['agent'])} is free again. Type handoff to hand the work back.", later)


def _verdict(fleet: Fleet, card: Card) -> Verdict | None:
    """Returns None unless a limit held the first session when it lost the task."""
    origin = custody.origin_of(card)
    stops: list[StoppedSession] = [*all_sessions(fleet), card["session"]]
    stop = next((each for each in stops if party(each).is_exactly(origin)), None)
    losses = [former["lost_at"] for former in card["former"] if former["actor"] == str(origin)]
    if not stop or stop["state"] != "blocked" or not losses or revoked(fleet.marks, origin.agent):
        return None
    if (stop["resets_at"] or losses[0]) < losses[0]:
        return None
    return gate.judge(fleet, gate.Question(origin.agent, stop.get("account"), stop.get("model")))


def notify_if_free(config: Config, run: Run) -> float | None:
    """Notifies the terminal of a run whose lender is free again. Returns when to ask again, or None for never."""
    try:
        config = config.later()
        card = next((card for card in read_index(config).cards if card["id"] == run.task), None)
        if not card or not runs.holds(run, card) or not is_wanted(config, run.agent) or sys.platform == "win32":
            return None
        lender = lender_of(config, card, time.monotonic() + _FETCH_WAIT)
        if not lender.notice:
            return lender.next_look
        _notify(os.ttyname(2), config.env, lender.notice)
    except (HandoffError, OSError):  # such as settings that are being edited
        return config.now + LOOK_EVERY
    return None


def _notify(device: str, env: Mapping[str, str], text: str) -> None:
    """tmux passes no notification on, so it shows the text itself."""
    terminal.notify(device, text)
    if panes.terminal_of_pane(env) == device:
        with suppress(HandoffError):
            panes.show_message(env, text)
