"""`continue --all`: every stop of the project. Those that share a checkout take turns, and the others do not wait.

Each stop gets a `handoff continue` of its own, which decides when its turn has come. It is a process, because the end
of a headless run kills all that its process has started.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import title_of
from handoff.agents.detection import without_markers
from handoff.base import system
from handoff.base.text import headline, publishable
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.continuing import attended, deciding, doubts, finding, inside, models, panes, running, starting
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Wishes
from handoff.operations.install.successors import asked
from handoff.operations.journal.checkout import top_of
from handoff.operations.scan.observation import Observation
from handoff.rules.runs import files_of, outcome_of

if TYPE_CHECKING:
    from handoff.formats.continuing import AllContinued, StopContinued, StopOutcome, Terminal

_NAP = 0.1
_BY_STATE: dict[str, StopOutcome] = {"ended": "ended", "limit": "limit", "cancelled": "cancelled"}
_BY_STATUS: dict[int, StopOutcome] = {0: "skipped", 1: "held", 130: "cancelled", -signal.SIGTERM: "cancelled"}


class _Turn(NamedTuple):
    task: str
    arguments: list[str]  # of the command that goes on with it
    result: StopContinued  # as first decided. It is filled in as the turn passes


def continue_all(config: Config, wishes: Wishes, wait: bool, terminal: Terminal) -> AllContinued:
    """Returns what became of each stop, once all have had their turn or their panes are open."""
    for agent in wishes.agents or ():
        asked(config, agent)
    models.require_name(wishes.model)
    seen = attended.look_anew(config, terminal)
    waiting = finding.jobs_here(seen)
    stopped = [job for job in waiting if _is_stopped(job)]
    if not stopped:
        others = "Nothing is stopped in this project. `handoff continue` offers the work that an agent has left."
        return {"stops": [], "reason": others if waiting else doubts.nothing_here(seen)["reason"]}
    terminal.warn(doubts.unasked_remote(seen))
    in_panes = not wishes.is_headless and _is_in_pane(config)
    if not in_panes and not config.dry_run and inside.calling_session(seen, wishes):
        hint = "Run `handoff continue --all` in a terminal, or add --headless."
        raise HandoffError("BAD_USAGE", "A command inside an agent has no terminal to start others in.", hint)
    wishes = wishes._replace(can_ask=in_panes or (terminal.can_ask and not wishes.is_headless))
    options = wishes.as_options(wait, config.offline)
    turns = [_Turn(job.card["id"], _arguments(job, options), _planned(seen, job, wishes)) for job in stopped]
    queues = _queues(config, turns, wait)
    found: AllContinued = {"stops": [turn.result for turn in turns], "reason": ""}
    if config.dry_run:
        return found
    if in_panes:
        _open_panes(config, queues)
    elif wishes.is_headless:
        _take_turns(config, queues, terminal, is_headless=True)
    else:
        _take_turns(config, [[turn for queue in queues for turn in queue]], terminal, is_headless=False)
    return found


def _is_stopped(job: Job) -> bool:
    """Work whose agent has ended by itself may be finished, so it goes on only if it is chosen."""
    if job.stop and job.stop["state"] == "blocked":
        return True
    return bool(job.runs) and job.runs[-1].state != "ended"


def _is_in_pane(config: Config) -> bool:
    """An editor that was started from tmux passes its variables on to terminals that are no panes."""
    if sys.platform == "win32" or not panes.is_in_tmux(config.env):
        return False
    return not os.isatty(0) or panes.terminal_of_pane(config.env) == os.ttyname(0)


def _arguments(job: Job, options: list[str]) -> list[str]:
    return ["continue", job.name, f"--if-left-at={job.left_at}", *options]


def _planned(seen: Observation, job: Job, wishes: Wishes) -> StopContinued:
    """Returns what would happen if the job's turn were now."""
    result: StopContinued = {
        "ref": job.ref,
        "title": job.title,
        "checkout": None,
        "agent": None,
        "outcome": "failed",
        "reason": "",
        "files_changed": [],
        "last_words": "",
    }
    try:
        plan = deciding.decide(seen, job, wishes)
        folder = starting.place_of(seen, plan).folder if plan.option else finding.folder_of(seen.config, job)
    except HandoffError as error:
        result["reason"] = publishable(f"{error.message} {error.hint}".strip())
        return result
    result["checkout"], result["reason"] = top_of(folder), plan.reason
    result["agent"] = plan.option.agent if plan.option else None
    result["outcome"] = "held" if plan.action == "wait" else "planned"
    return result


def _queues(config: Config, turns: list[_Turn], wait: bool) -> list[list[_Turn]]:
    """Returns the turns of each checkout in which something can start, first those that can start now."""
    own = {turn.task for turn in turns}
    busy = {run.checkout for run in runs.every(config) if run.task not in own and runs.is_at_work(config, run)}
    by_checkout: dict[str, list[_Turn]] = {}
    for turn in sorted(turns, key=lambda turn: turn.result["outcome"] == "held"):
        checkout = turn.result["checkout"]
        if checkout in busy:
            turn.result["outcome"], turn.result["reason"] = "held", "Another agent is working in that checkout."
        elif checkout and (wait or checkout in by_checkout or turn.result["outcome"] == "planned"):
            by_checkout.setdefault(checkout, []).append(turn)
    return list(by_checkout.values())


def _open_panes(config: Config, queues: list[list[_Turn]]) -> None:
    for queue in queues:
        outcome: StopOutcome = "opened"
        failure = ""
        try:
            panes.open_pane(config, without_markers(config.env), os.getcwd(), [turn.arguments for turn in queue])
        except HandoffError as error:
            outcome, failure = "failed", error.message
        for turn in queue:
            turn.result["outcome"], turn.result["reason"] = outcome, failure or turn.result["reason"]


def _take_turns(config: Config, queues: list[list[_Turn]], terminal: Terminal, is_headless: bool) -> None:
    """Goes through all queues at once. A signal cancels what is running, and nothing more starts."""
    signals = running.Signals()
    signals.aborts = False
    at_work: dict[int, _Continue] = {}
    for queue in queues:
        for turn in queue:
            turn.result["outcome"], turn.result["reason"] = "cancelled", "Its turn did not come."
    with signals.heeded():
        while at_work or (any(queues) and not signals.received):
            for number, queue in enumerate(queues):
                if queue and number not in at_work and not signals.received:
                    at_work[number] = _Continue(config, queue.pop(0), terminal, is_headless)
            time.sleep(_NAP)
            for number, command in list(at_work.items()):
                if not command.has_ended(signals.received):
                    continue
                del at_work[number]
                queue = queues[number]
                if queue and not is_headless and not _is_wanted(queue[0], terminal, signals):
                    queue.clear()


def _is_wanted(turn: _Turn, terminal: Terminal, signals: running.Signals) -> bool:
    """Asks before the next agent takes the terminal, since a client keeps Ctrl-C to itself."""
    if signals.received or not terminal.can_ask:
        return not signals.received
    with running.Signals().heeded():  # Ctrl-C ends the question
        return terminal.confirm(f"Go on with “{headline(turn.result['title'], 60)}”?")


class _Continue:
    """The `handoff continue` of one turn. Unless it has the terminal to itself, it answers in JSON."""

    def __init__(self, config: Config, turn: _Turn, terminal: Terminal, is_headless: bool) -> None:
        self._config, self._turn, self._is_headless = config, turn, is_headless
        self._earlier = {run.id for run in runs.of_task(config, turn.task)}
        self._is_told = False
        command = [sys.executable, "-P", "-m", "handoff", *turn.arguments]
        self._output = tempfile.TemporaryFile(dir=config.home)  # noqa: SIM115  # it is closed with the process's end
        if is_headless:
            terminal.say(f"Going on with “{headline(turn.result['title'], 60)}” in {turn.result['checkout']}.")
            streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **system.OWN_GROUP}
            self._process = subprocess.Popen([*command, "--json"], env=config.env, stdout=self._output, **streams)
        elif terminal.agent_output:
            self._process = subprocess.Popen([*command, "--json"], env=config.env, stdout=self._output)
        else:
            self._process = subprocess.Popen(command, env=config.env)

    def has_ended(self, received: list[int]) -> bool:
        """Passes a signal on, unless the terminal has sent it there too. Once it has ended, its result is filled in."""
        if self._process.poll() is not None:
            self._note_result()
            return True
        if not self._is_told and any(self._is_headless or number != signal.SIGINT for number in received):
            self._is_told = True
            if system.WINDOWS:
                system.kill_group(self._process.pid)
            else:
                self._process.terminate()
        return False

    def _note_result(self) -> None:
        result, status, answer = self._turn.result, self._process.returncode, {}
        with self._output, suppress(ValueError):
            self._output.seek(0)
            answer = json.JSONDecoder().raw_decode(self._output.read().decode())[0]
        error = answer.get("error", {})
        result["outcome"], result["agent"] = _BY_STATUS.get(status, "failed"), answer.get("agent")
        if error.get("code") == "REF_NOT_FOUND":  # it went on during the wait
            result["outcome"] = "skipped"
        result["reason"] = " ".join(filter(None, (answer.get("reason"), error.get("message"), error.get("hint"))))
        made = [run for run in runs.of_task(self._config, self._turn.task) if run.id not in self._earlier]
        if not made or error or answer.get("action") in ("none", "wait"):  # a run would be another handoff's
            return
        shown = runs.shown(self._config, made[-1])
        result["outcome"], result["agent"] = _BY_STATE.get(shown["outcome"], "failed"), shown["agent"]
        result["reason"] = " ".join([outcome_of(shown, title_of(shown["agent"])), files_of(shown), *shown["notes"]])
        result["files_changed"], result["last_words"] = shown["files_changed"], shown["last_words"]
