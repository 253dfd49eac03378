"""`take --launch` and `resume --run`, in which the caller has chosen the agent, so that nothing is left to decide."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from handoff.agents import title_of
from handoff.agents.configured import agent_for
from handoff.agents.roots import account_variables
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.operations import agent_names, briefs, conversations, handover, queries
from handoff.operations.continuing import candidates, endings, importing, jobs, running, starting
from handoff.operations.continuing.starting import Start
from handoff.operations.scan.refresh import observe
from handoff.operations.tasks import launch, prompts
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.gate import Question, availability
from handoff.rules.prompts import launch_prompt
from handoff.rules.refs import session_to_resume

if TYPE_CHECKING:
    from handoff.formats.continuing import Ending, Terminal
    from handoff.formats.results import Resumable, Taken
    from handoff.formats.verdicts import Verdict


def take_and_launch(
    config: Config,
    ref: str,
    actor: Actor,
    question: Question,
    terms: handover.Terms,
    terminal: Terminal,
    announce: Callable[[Taken], None],
) -> Verdict | Ending:
    """Gives the work to the agent that `question` names, and returns how it ended. On HOLD it returns the verdict."""
    config = config.for_handing_over()
    queries.require_usable(config, question.agent)
    endings.recover(config)
    seen = handover.look_for_carried(config) if terms.apply else observe(config, since=0)
    seen = briefs.with_ref_read(seen, ref)
    fleet = seen.fleet()
    name = agent_names.look_up(config, question.agent).name
    label = question.account or launch.account_of_work(fleet, ref, name)
    variables = account_variables(config, agent_for(config, name), label)
    verdict = queries.verdict_on(config, fleet, question._replace(account=label))
    is_beyond_knowing = name in config.own_agents() and availability(verdict) == "untried"
    if verdict["verdict"] != "GO" and not is_beyond_knowing:
        return verdict
    heir = Actor(verdict["agent"], None, None)
    folder = launch.prepare(config, fleet, ref, heir.agent)
    run = starting.new_run(config, jobs.of_ref(config, fleet, ref), heir, folder)

    def prepare() -> Start:
        for_run = terms._replace(to=heir, claim=custody.ClaimTerms(run.id), variables=variables)
        card, taken = handover.take_seen(seen, ref, actor, for_run)
        place = launch.Command([], folder, variables)
        prompt = launch_prompt(taken, has_handoff=bool(launch.find_program(config, "handoff")))
        prompt = prompt._replace(conversation=conversations.of_task(seen, card))
        command = prompts.in_terminal(config, agent_for(config, heir.agent), run, place, prompt)
        return Start(command, card, taken["warnings"], taken, history=importing.planned(config, run, place, prompt))

    def before_start(start: Start) -> None:
        assert start.taken
        announce({**start.taken, "warnings": start.warnings})

    ended = running.carry_out(config, run, prepare, before_start, terminal.agent_output, warn=terminal.warn)
    return endings.reported(config, ended)


def resume_and_run(config: Config, ref: str, terminal: Terminal, announce: Callable[[Resumable], None]) -> Ending:
    """Resumes a session, and returns how it ended. One that has lost its task gets no claim, and a warning."""
    endings.recover(config)
    seen = observe(config, since=0)
    found = handover.resumable(seen, ref)
    fleet = seen.fleet()
    session = session_to_resume(fleet, ref)[0]
    assert session
    job = jobs.of_ref(config, fleet, ref)
    command = launch.Command(found["command"], found["cwd"], found["env"])
    launch.require_ready(config, command)
    if candidates.is_open(seen, job, session):
        message = f"That session is still open in {title_of(session.agent)}, and two processes must not share one."
        raise HandoffError("NOT_RESUMABLE", message, "Go on in that window, or close it and run this again.")
    is_owner = not custody.refusal(job.card, session)
    if is_owner and jobs.run_at_work(config, job):
        raise HandoffError("TASK_OWNED", f"{title_of(session.agent)} is working on it.", "See `handoff board`.")
    run = starting.new_run(config, job, session, command.folder)

    def prepare() -> Start:
        if not is_owner:
            return Start(command, None, found["warnings"])
        start = starting.claim_to_resume(seen, job, run, command, handover.Terms(session, folder=command.folder))
        return start._replace(warnings=[*found["warnings"], *start.warnings])

    def before_start(start: Start) -> None:
        announce({**found, "warnings": start.warnings})

    return endings.reported(config, running.carry_out(config, run, prepare, before_start, terminal.agent_output))
