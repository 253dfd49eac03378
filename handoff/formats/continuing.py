"""What `continue` asks of a terminal and returns, and the record of one start of an agent."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TextIO

from typing_extensions import TypedDict

if TYPE_CHECKING:
    from collections.abc import Sequence

    from handoff.formats.model import Card
    from handoff.formats.results import Restored


class Terminal(Protocol):
    """An operation talks to the person through this, and never prints."""

    can_ask: bool  # whether somebody is there to answer
    agent_output: TextIO | None  # takes the place of a started agent's standard output

    def say(self, line: str) -> None: ...

    def warn(self, warnings: Sequence[str]) -> None: ...

    def confirm(self, question: str) -> bool: ...

    def choose(self, question: str, choices: Sequence[str]) -> int:
        """Returns the position of the choice, from 0."""

    def wait(self, seconds: float, until_free: float | None) -> None:
        """Returns after that many seconds. `until_free` is the time until an agent is free, if that is known."""


class Continuation(TypedDict):
    action: Literal["resume", "take_over", "wait", "none"]
    ref: str | None
    agent: str | None
    at: str | None  # when a wait ends, if that is known
    command: list[str]
    reason: str
    cwd: str | None
    env: dict[str, str]
    warnings: list[str]
    told: str  # all that the agent is given: the brief, or the note for a resume


class WaitingWork(TypedDict):
    """A stop that nobody has taken, or work that its agent has left."""

    ref: str
    title: str
    agent: str
    host: str | None
    since: str
    is_stopped: bool  # whether a limit ended the agent's turn


class Availability(TypedDict):
    agent: str
    state: Literal["free", "untried", "held"]
    until: str | None


class Status(TypedDict):
    """What waits in the current project, who could go on with it, and how."""

    generated_at: str
    waiting: list[WaitingWork]  # in the order in which `continue` offers them
    agents: list[Availability]  # those that are installed here
    next: list[str]  # the command to run; empty if there is nothing to do
    reason: str
    needs_setup: list[str]  # the agents that are here, if no hooks have been installed on this machine
    warnings: list[str]


class Decided(NamedTuple):
    """How the work goes on, or why it does not."""

    continuation: Continuation
    title: str = ""
    needs_consent: bool = False  # whether the person would first be asked about the agent
    restored: Restored | None = None


class BoardRun(TypedDict):
    """A run on this machine."""

    task: str
    number: int
    title: str
    agent: str
    action: str
    unattended: bool
    in_terminal: bool
    started_at: str
    ended_at: str | None
    outcome: str
    detail: str
    files_changed: list[str]
    files_known: bool
    undone: bool
    last_words: str
    notes: list[str]
    warnings: list[str]  # those of the notes that were said before it started
    log: str | None


class Ending(NamedTuple):
    """How an agent that a command started has ended."""

    run: BoardRun
    has_failed: bool  # whether the command has
    can_try_another: bool  # whether the agent failed, and nothing keeps another from starting
    card: Card | None = None  # its task, if that is done, or the agent has left it and it is more than one session
    then: Sequence[str] = ()  # the arguments of the `continue` that is to follow in this terminal


JobOutcome = Literal["ended", "held", "failed", "cancelled"]


class JobRun(TypedDict):
    agent: str
    outcome: str  # as on the board


class JobResult(TypedDict):
    """How a job of `run --prompt` has ended."""

    task: str | None  # None if no agent was free to begin
    outcome: JobOutcome
    runs: list[JobRun]
    files_changed: list[str]
    last_words: str


StopOutcome = Literal["planned", "opened", "ended", "skipped", "held", "limit", "failed", "cancelled"]


class StopContinued(TypedDict):
    ref: str
    title: str
    checkout: str | None  # None if nothing can go on with it here
    agent: str | None
    outcome: StopOutcome
    reason: str
    files_changed: list[str]
    last_words: str


class AllContinued(TypedDict):
    """What `continue --all` has done with each stop."""

    stops: list[StopContinued]
    reason: str  # why there is none


class Run(NamedTuple):
    """One start of an agent on a task. It is private to this machine.

    It goes from `claiming` through `starting` to `running`, each stored before the step that it names, and ends as
    `ended`, `limit`, `failed`, `not_started`, `timed_out`, `cancelled` or `lost`.
    """

    task: str
    number: int
    title: str
    agent: str
    action: str  # `resume`, `take_over`, or `start` for the first run of a new job
    folder: str
    checkout: str  # the top of the work tree that holds it
    stops: list[str]  # the task's stops that it answers, by `stop_name`
    before: Card
    streak: int  # how many starts in a row no person has had a hand in, this one included
    started_at: str
    began: float  # by the real clock, as files' times are
    state: str = "claiming"
    epoch: int = 0
    session: str | None = None
    pid: int = 0
    pid_seen: float = 0
    ended_at: str | None = None
    detail: str = ""
    files: tuple[str, ...] | list[str] = ()
    last_words: str = ""
    id: str = ""  # names it among the card's `claims`
    in_terminal: bool = False  # whether a person is there
    is_woken: bool = False  # whether it is a turn in a window or a server of the client's, and no process of ours
    transcript: str = ""  # of that window's session
    transcript_size: int = 0  # just before it was woken
    is_offline: bool = False  # whether the remote has yet to accept its claim
    pid_ticks: str | None = None
    status: int | None = None  # the agent's exit status
    journal: str = ""  # the name of its entry in the checkout's journal
    needs_approval: bool = False  # whether it was not started because of what `detail` says cannot be recorded
    is_unsettled: bool = False  # whether it has ended, and its task has yet to be told
    is_in_mid_turn: bool = False  # whether its session's last turn had not ended when it did
    are_files_known: bool = False
    alarm: str = ""  # what the guard found after a headless run
    warnings: tuple[str, ...] | list[str] = ()  # what was said before a headless agent started
    notes: tuple[str, ...] | list[str] = ()  # what became of its work and its claim, in sentences
    then: tuple[str, ...] | list[str] = ()  # the arguments of the `continue` for which the person has ended it

    @property
    def is_open(self) -> bool:
        return self.state in ("claiming", "starting", "running")
