"""What the API returns. Each is also the JSON that its command prints."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from handoff.formats.continuing import BoardRun
from handoff.formats.model import Card, LogEntry, Question, Session, Snapshot
from handoff.formats.verdicts import Verdict


class Problem(TypedDict):
    """Something that could not be read. The answer beside it may be incomplete."""

    path: str
    code: str
    message: str


Matter = Literal["uncommitted", "carried", "open_tasks", "in_doubt"]


class ListedSession(Session):
    agent: str
    host: str
    ref: str
    task: NotRequired[str]
    owner: NotRequired[str]
    owner_left: NotRequired[bool]  # whether that owner has exited, or let its lease run out
    matters: NotRequired[list[Matter]]


class Source(TypedDict):
    agent: str
    host: str
    generated_at: str
    stale: bool


class Scanned(TypedDict):
    agent: str
    roots: list[str]
    sessions: int


class RemoteState(TypedDict):
    url: str
    synced_at: str | None
    fresh: bool
    unsent: bool
    error: str | None


class Listing(TypedDict):
    schema_version: int
    generated_at: str
    blocked_count: int
    sessions: list[ListedSession]
    older_count: int
    elsewhere_count: int
    unchecked_count: int
    accounts: dict[str, list[str]]  # by agent, where there is more than one
    sources: list[Source]
    scanned: list[Scanned]
    remote: RemoteState | None
    problems: list[Problem]


class Shown(TypedDict):
    session: ListedSession | None
    task: Card | None
    brief: str
    digest: NotRequired[str]  # the brief and the conversation, if they were asked for


class Refreshed(TypedDict):
    commit: str | None
    dry_run: bool
    files: dict[str, str]
    problems: list[Problem]


class Published(TypedDict):
    commit: str | None
    path: str
    snapshot: Snapshot
    warnings: list[str]


class Reported(TypedDict):
    id: str | None
    agent: str
    host: str


class Dismissed(TypedDict):
    id: str
    agent: str
    host: str
    title: str
    dismissed: bool
    captures: list[str]  # that were dropped with it, or wait again


class BoardCard(TypedDict):
    id: str
    goal: str
    owner: str
    host: str | None
    project: str
    project_host: str
    steps_done: int
    steps: int
    unknown_effects: list[str]
    question: Question | None
    active_at: str
    owner_ended: bool
    doubts: list[str]  # the unknown effects, each as its call if it has one
    title: str
    branch: str | None
    has_left: bool  # whether its agent has exited, stopped or let its lease run out
    matters: list[Matter]


class Dismissals(TypedDict):
    stops: list[ListedSession]  # that were dismissed, or brought back
    passed_over: list[ListedSession]
    tasks: list[BoardCard]  # the same, for the tasks whose agent has left without a stop
    passed_over_tasks: list[BoardCard]
    captures: list[str]  # that were dropped with them, or wait again
    warnings: list[str]


class Fault(TypedDict):
    """One thing wrong with a file, and how to mend it."""

    file: str
    field: str
    message: str
    fix: str


class Validation(TypedDict):
    valid: bool
    files: list[str]
    errors: list[Fault]


class Initialised(TypedDict):
    home: str
    index: str
    host: str
    created: bool
    remote: str | None
    shared: list[str]
    notes: list[str]


class HookChange(TypedDict):
    agent: str
    path: str
    changes: list[str]


class HooksChanged(TypedDict):
    dry_run: bool
    files: list[HookChange]
    notes: list[str]


class HookState(TypedDict):
    agent: str
    path: str | None
    found: bool
    installed: bool
    up_to_date: bool
    trusted: bool | None
    last_run: str | None
    last_error: str | None
    problem: str | None


class HooksStatus(TypedDict):
    agents: list[HookState]


class Check(TypedDict):
    subject: str
    status: Literal["ok", "note", "fault"]
    message: str
    fix: str | None


class Diagnosis(TypedDict):
    ok: bool
    checks: list[Check]
    agents: list[HookState]


class Synced(TypedDict):
    remote: str | None
    received: bool
    sent: bool
    pushes: int
    notes: list[str]
    unsent: NotRequired[list[Problem]]  # its path is a capture's id, or a project that could not be captured


class Retired(TypedDict):
    host: str
    retired: bool


class Blockage(TypedDict):
    agent: str
    host: str
    session_id: str
    title: str
    project: str
    cwd: str
    reason: str
    stopped_at: str
    resets_at: str | None
    ended_at: str | None
    outcome: str
    taken_by: str | None  # the agent, or `human`, to whom it was handed over
    work: str | None  # what became of it then: `open`, `handed_back`, `done` or `stopped`
    account: str | None
    window: str | None
    model: str | None


class Tally(TypedDict):
    stops: int
    hours_lost: float


class Day(Tally):
    day: str


class LimitTally(Tally):
    limits: int
    hours_locked: float


class Totals(LimitTally):
    median_wait_hours: float | None
    by_agent: dict[str, Tally]
    by_project: dict[str, Tally]
    by_day: list[Day]
    by_account: dict[str, LimitTally]
    by_window: dict[str, LimitTally]


class History(TypedDict):
    generated_at: str
    blockages: list[Blockage]
    totals: Totals
    needs_backfill: bool
    problems: list[Problem]


class Taken(TypedDict):
    task: str
    title: str
    owner: str
    epoch: int
    brief: str
    restored: NotRequired["Restored"]
    warnings: list[str]


class HandedBack(TypedDict):
    task: str
    title: str
    owner: str
    epoch: int
    note: str | None
    carried: NotRequired["Carried"]


class Revoked(TypedDict):
    agent: str
    revoked: bool


class Resumable(TypedDict):
    command: list[str]
    cwd: str
    env: dict[str, str]
    warnings: list[str]


class Checkpointed(TypedDict):
    task: str
    step: str
    epoch: int
    warnings: list[str]


class EffectState(TypedDict):
    task: str
    name: str
    status: str
    key: str
    lookup: str | None
    epoch: int
    warnings: list[str]


class Finding(TypedDict):
    code: str
    message: str


class Verification(TypedDict):
    task: str
    ok: bool
    resume_from: str | None
    skip: list[str]
    findings: list[Finding]
    unrecorded: list[str]
    late: list[LogEntry]
    commands: list[str]
    warnings: list[str]


class Tasks(TypedDict):
    generated_at: str
    tasks: list[Card]
    left: list[str]  # the ids of those whose agent has left
    problems: list[Problem]


class ListedCapture(TypedDict):
    capture: str
    title: str
    project: str
    session: str | None
    task: str | None
    host: str
    carried_at: str
    files: int
    commits: int
    dropped: str | None  # why it no longer waits
    kept_until: str | None  # at least, if it was dropped


class CarriedWork(TypedDict):
    captures: list[ListedCapture]


class Carried(TypedDict):
    files: int
    commits: int
    bytes: int
    left_out: list[str]
    destination: str
    warnings: list[str]
    project: str
    capture: str | None  # None if there was nothing to carry
    conversation: bool  # whether the session's digest goes with it
    sent: bool  # False while the remote does not have it
    replaced: list[str]
    waiting: list[str]  # earlier captures that it was not built on
    problem: Problem | None  # why it was not sent


class Restored(TypedDict):
    applied: bool
    project: str
    captures: list[str]
    files: list[str]  # written or removed
    removed: list[str]
    merged: list[str]
    kept: list[str]  # as they were changed here, in place of the carried version
    withheld: list[str]  # another person's changes that must be accepted by name
    left_out: list[str]
    commits: int
    branch: str | None
    undo: str | None  # the command; None if nothing had to change
    warnings: list[str]


class CarrySetting(TypedDict):
    project: str
    always: bool
    conversation: bool  # whether a digest of it goes along
    destination: str


class Board(TypedDict):
    generated_at: str
    awaiting_approval: list[BoardCard]
    running: list[BoardCard]
    taken_over: list[BoardCard]
    handed_back: list[BoardCard]
    blocked: list[ListedSession]
    agents: list[Verdict]
    accounts: dict[str, list[str]]
    runs: list[BoardRun]
    runs_to_review: list[BoardRun]  # the last of each task that is shown, and headless ones whose task is not closed
    remote: RemoteState | None
    problems: list[Problem]


class Notice(TypedDict):
    event: Literal["stop", "reset", "approval", "run"]
    agent: str
    ref: str
    message: str
