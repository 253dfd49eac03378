"""Offers a session another model, when its limit is on one model only."""

from __future__ import annotations

import re
from typing import NamedTuple

from handoff.agents import agent_named
from handoff.base.system import command_line
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.operations.continuing import candidates, deciding
from handoff.operations.continuing.jobs import Job
from handoff.operations.continuing.plans import Wishes
from handoff.operations.scan.observation import Observation
from handoff.rules.gate import Question, judge

_NAME = re.compile(r"\w[\w.:/@+\[\]-]{0,199}")  # it becomes an argument, and is shown as part of a command


class Offer(NamedTuple):
    agent: str
    ref: str
    spent: str
    other: str | None  # a model that is free, if one is known

    @property
    def question(self) -> str:
        return f"Only {self.spent} is spent. Go on in the same session with {self.other}?"

    @property
    def advice(self) -> str:
        command = command_line(["handoff", "continue", self.ref, "--model", self.other or "NAME"])
        return f"Only {self.spent} is spent: `{command}` goes on in the same session."


def require_name(model: str | None) -> None:
    if model is not None and not _NAME.fullmatch(model):
        raise HandoffError("BAD_USAGE", f"{headline(model, 80)!r} cannot name a model.", "Write it as the client does.")


def offer_for(seen: Observation, job: Job, wishes: Wishes) -> Offer | None:
    """Returns None unless the stopped session could be resumed but for its model, and the person named nothing else."""
    spent = job.stop.get("model") if job.stop else None
    if wishes.model or not job.stop or not spent:
        return None
    if not agent_named(job.owner.agent).takes_model(seen.config.env, not wishes.is_headless, resumes=True):
        return None
    fleet = seen.fleet()
    own = next((each for each in candidates.resumptions(seen, fleet, job, wishes) if each.session == job.owner), None)
    if not own or own.is_free or not deciding.is_meant(seen.config, own, wishes):
        return None
    question = Question(own.agent, job.stop.get("account"))
    if judge(fleet, question)["verdict"] != "GO":
        return None
    known = [*_answered(seen, question), *agent_named(own.agent).usual_models]
    free = [model for model in known if judge(fleet, question._replace(model=model))["verdict"] == "GO"]
    return Offer(own.agent, job.stop["ref"], headline(spent, 80), free[0] if free else None)


def _answered(seen: Observation, question: Question) -> list[str]:
    """Returns the models that have answered on that account on this machine, the latest first."""
    accounts = seen.local.snapshots[question.agent].get("accounts", ())
    successes = next((each.get("model_successes", {}) for each in accounts if each["account"] == question.account), {})
    return sorted(filter(_NAME.fullmatch, successes), key=lambda model: successes[model], reverse=True)
