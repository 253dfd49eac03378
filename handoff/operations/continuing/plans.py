"""What a person wishes for a job, the ways in which it could go on, and the plan that is chosen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.operations.continuing.jobs import Job
from handoff.rules.actors import Actor
from handoff.rules.gate import availability

if TYPE_CHECKING:
    from handoff.formats.verdicts import Verdict


class Wishes(NamedTuple):
    agents: Sequence[str] | None = None  # as `AGENT[@LABEL]`; None leaves the order to `continue_with`
    is_unattended: bool = False
    passed_over: frozenset[str] = frozenset()  # agents, and sessions as `AGENT:SESSION`
    is_headless: bool = True
    can_ask: bool = False  # whether a person is there to confirm an agent that is new to the project
    is_latest: bool = False  # whether the job is that of the folder's newest session
    model: str | None = None
    left_at: str | None = None  # if given, the job goes on only if it still waits as it was left then
    is_elsewhere: bool = False  # whether the owner's session is to be left, even if it is free or in mid-turn
    keeps_order: bool = False  # whether an agent of which nothing is known keeps its place among `agents`

    def as_options(self, wait: bool, offline: bool) -> list[str]:
        """Returns the options that pass them on to another `continue`."""
        words = [word for agent in self.agents or () for word in ("--with", agent)]
        if self.model:
            words += ["--model", self.model]
        flags = {"--elsewhere": self.is_elsewhere, "--wait": wait, "--headless": self.is_headless, "--offline": offline}
        return [*words, *(flag for flag, is_set in flags.items() if is_set)]


class Option(NamedTuple):
    """One way to go on."""

    agent: str
    session: Actor | None  # the one to resume
    verdict: Verdict
    label: str | None = None  # the account to start a new session with
    is_open: bool = False  # whether a process has the session, so that no other may resume it
    wakes: bool = False  # whether that process can be told to go on
    needs_consent: bool = False  # whether it is neither named nor known in this project
    model: str | None = None  # the one that the person named

    @property
    def is_free(self) -> bool:
        return availability(self.verdict) == "free"


class Plan(NamedTuple):
    action: Literal["resume", "take_over", "wait"]
    job: Job
    option: Option | None  # for a wait, the one that is free first
    reason: str
    at: str | None = None
    advice: str = ""  # the end of `reason`, if an agent was passed over that a person could name or make fit
    open_window: Option | None = None  # for a wait, the session that is free but open, where the person can go on
