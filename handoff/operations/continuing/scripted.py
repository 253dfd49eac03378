"""`run --prompt`: one new job with nobody there, passed on at each limit. It touches no other stop or task."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import takewhile
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.base.text import headline, publishable
from handoff.base.times import MINUTE, epoch
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.continuing import alarms, attended, deciding, jobs, running, starting
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Plan, Wishes
from handoff.operations.continuing.starting import Start
from handoff.operations.install.successors import asked
from handoff.operations.journal.checkout import top_of
from handoff.operations.scan.conversation import hiding
from handoff.operations.scan.observation import Observation
from handoff.operations.tasks import files, launch
from handoff.operations.tasks.ledger import Decision, Ledger
from handoff.rules import custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.prompts import first_prompt
from handoff.rules.runs import files_of, outcome_of

if TYPE_CHECKING:
    from handoff.formats.continuing import JobOutcome, JobResult, Run, Terminal

_LOOK_EVERY = 30
_OUTCOMES: dict[str, JobOutcome] = {"ended": "ended", "cancelled": "cancelled"}
_MAX_GOAL = 300  # as of a stop's request
_PAUSE_AFTER, _GIVE_UP_AFTER = 2, 5  # starts of one agent in a row that met a limit at once


def run_job(config: Config, prompt: str, agents: Sequence[str], wait: bool, terminal: Terminal) -> JobResult:
    """Returns how the job ended. It raises only if no agent was started."""
    if not prompt.strip():
        raise HandoffError("BAD_USAGE", "The prompt is empty.")
    for agent in agents:
        asked(config, agent)
    config.require_included(os.getcwd())
    script = _Script(config, prompt, Wishes(agents or None, keeps_order=bool(agents)), wait, terminal)
    outcome: JobOutcome
    try:
        with script.signals.heeded():
            outcome = script.run()
    except KeyboardInterrupt:
        terminal.say("The job was cancelled.")
        outcome = "cancelled"
    except HandoffError as error:
        if not script.has_started():
            raise
        terminal.say(f"{publishable(error.message)} {publishable(error.hint)}")
        outcome = "failed"
    return _result(runs.of_task(config, script.task), outcome)


class _Script:
    """The runs of one job."""

    def __init__(self, config: Config, prompt: str, wishes: Wishes, wait: bool, terminal: Terminal) -> None:
        self.task = f"j-{os.urandom(5).hex()}"
        self.signals = running.Signals()
        self._config, self._prompt, self._wishes, self._waits, self._terminal = config, prompt, wishes, wait, terminal

    def has_started(self) -> bool:
        return any(run.state != "not_started" for run in runs.of_task(self._config, self.task))

    def run(self) -> JobOutcome:
        """From its first start to its end, no other handoff starts an agent on the job, or headless in its checkout."""
        with ExitStack() as held:
            last = None
            while True:
                decided = self._next_start(last)
                if isinstance(decided, str):
                    return decided
                if not last:
                    held.enter_context(running.checkout_held(self._config, top_of(os.getcwd())))
                    held.enter_context(runs.reserved(self._config, self.task))
                last = self._carry_out(*decided)
                if last.state != "limit":
                    return _OUTCOMES.get(last.state, "failed")
                self.signals.aborts = True
                if self.signals.received:
                    return "cancelled"

    def _next_start(self, last: Run | None) -> tuple[Observation, Plan] | JobOutcome:
        """Returns the plan that starts an agent, after any wait for it, or the outcome if there will be none."""
        terminal, is_waiting_said, has_paused = self._terminal, False, False
        while True:
            seen = attended.look_anew(self._config.later(), terminal)
            job = _left_by(seen, last) if last else self._new_job(seen)
            if not job:
                terminal.say("Somebody else has gone on with the job, or has ended it.")
                return "cancelled"
            plan = deciding.decide(seen, job, self._wishes)
            if plan.action != "wait":
                repeats = _limits_in_a_row(job, starting.option_of(plan).agent)
                if repeats >= _GIVE_UP_AFTER:
                    terminal.say(f"{title_of(job.owner.agent)} has met a limit at once, {repeats} times in a row.")
                    return "held"
                if repeats < _PAUSE_AFTER or has_paused:
                    return seen, plan
                has_paused = True
                terminal.wait(MINUTE, None)  # the vendor's clock is not ours
            elif self._waits and plan.at:
                if not is_waiting_said:
                    terminal.say(f"{plan.reason} Waiting; Ctrl-C ends that.")
                is_waiting_said = True
                until_free = epoch(plan.at) - seen.config.clock()
                terminal.wait(max(1, min(_LOOK_EVERY, until_free)), until_free)
            else:
                terminal.say(plan.reason)
                return "held"

    def _new_job(self, seen: Observation) -> Job:
        """Its card is not stored yet. Of the prompt it has as much as a stop has of its request."""
        config, folder = seen.config, os.getcwd()
        goal = headline(hiding(seen, folder)(self._prompt), _MAX_GOAL)
        project = files.project_here(config)
        project["folder"] = folder
        card = custody.new_card(self.task, goal, Actor(HUMAN, None, config.host), project, config.now)
        return Job(self.task, card, [], [], is_new=True)

    def _carry_out(self, seen: Observation, plan: Plan) -> Run:
        config, terminal = seen.config, self._terminal
        run = starting.run_of(seen, plan, in_terminal=False)
        alarms.require_none(seen, run.checkout)
        if plan.job.is_new:
            run = run._replace(action="start")

        def prepare() -> Start:
            if plan.job.is_new:
                return _first_start(seen, plan, run, self._prompt)
            return starting.prepare(seen, plan, run)

        def announce(start: Start) -> None:
            title = headline(run.title, 60)
            verbs = {"start": f"Giving “{title}” to", "take_over": "Handing over to", "resume": "Going on with"}
            terminal.say(f"{verbs[run.action]} {title_of(run.agent)}.")
            terminal.warn(start.warnings)
            if plan.job.is_new and not os.path.samefile(run.folder, run.checkout):
                terminal.warn([f"The job may edit only {run.folder}. For the whole project, start it at the top."])

        ended = running.carry_out(config, run, prepare, announce, warn=terminal.warn, signals=self.signals)
        shown = runs.shown(config, ended._replace(warnings=()))
        terminal.say(" ".join([outcome_of(shown, title_of(shown["agent"])), files_of(shown), *shown["notes"]]))
        if ended.state not in ("ended", "limit") and shown["log"]:
            terminal.say(f"Its log: {shown['log']}")
        return ended


def _first_start(seen: Observation, plan: Plan, run: Run, prompt: str) -> Start:
    """Stores the card as the first agent's. That agent's session becomes its origin, and keeps the whole prompt."""
    config, planned = seen.config, plan.job.card
    launch.require_ready(config, starting.place_of(seen, plan))
    start = starting.as_headless(seen, plan, run, first_prompt(run.task, prompt))
    card = custody.new_card(run.task, planned["goal"], Actor(run.agent, None, None), planned["project"], config.now)
    decision = Decision(custody.with_claim(card, custody.ClaimTerms(run.id)), f"started for {run.agent}")
    stored = Ledger(seen, Actor(HUMAN, None, config.host)).claim(lambda fleet: decision)
    return start._replace(card=stored)


def _left_by(seen: Observation, last: Run) -> Job | None:
    """Returns the job if it still stands at the limit that its last run met."""
    for job in jobs.left(seen.config, seen.fleet()):
        if job.name == last.task and runs.holds(last, job.card) and job.stop and job.stop["state"] == "blocked":
            return job
    return None


def _limits_in_a_row(job: Job, agent: str) -> int:
    """Counts the latest runs that were the agent's, and met a limit within a minute."""

    def is_short(run: Run) -> bool:
        return run.agent == agent and epoch(run.ended_at or run.started_at) - epoch(run.started_at) < MINUTE

    return len(list(takewhile(is_short, reversed(job.runs))))


def _result(made: list[Run], outcome: JobOutcome) -> JobResult:
    return {
        "task": made[0].task if made else None,
        "outcome": outcome,
        "runs": [{"agent": run.agent, "outcome": run.state} for run in made],
        "files_changed": list(dict.fromkeys(path for run in made for path in run.files)),
        "last_words": made[-1].last_words if made else "",
    }
