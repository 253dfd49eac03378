"""The stored formats. Pydantic generates `schema/` from these definitions, and what is read is validated against that.

Values are plain dictionaries, and this module does not import pydantic, which would slow down every command.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict

from handoff.formats.vocabulary import ACTOR, FORMAT_VERSION, HOST, MAX_SESSIONS, SESSION_ID, SLUG, TIME, WINDOWS

_Model = TypeVar("_Model", bound=type)


class _Rule:
    """JSON Schema keywords for one type."""

    def __init__(self, **keywords: object) -> None:
        self._keywords = keywords

    def __get_pydantic_json_schema__(self, core: Any, generate: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return generate(core) | self._keywords


def _matching(pattern: str, description: str, **more: str) -> _Rule:
    # In Python's validators `$` also matches before a final newline.
    one_line = {"not": {"type": "string", "pattern": "\\n"}}
    return _Rule(pattern=f"^{pattern}$", description=description, **one_line, **more)


def _unknown_fields(policy: str) -> Callable[[_Model], _Model]:
    def configure(model: _Model) -> _Model:
        model.__pydantic_config__ = {"extra": policy}  # type: ignore[attr-defined]
        return model

    return configure


Time = Annotated[str, _matching(TIME, "a time with its zone, such as 2026-12-25T14:00:00Z", format="date-time")]
Slug = Annotated[str, _matching(SLUG, "up to 64 lower-case letters and digits, with . _ - between them")]
Host = Annotated[str, _matching(HOST, "up to 64 letters and digits, with . _ - between them")]
SessionId = Annotated[
    str, _matching(SESSION_ID, "up to 128 letters, digits and . _ : -, starting with a letter or digit")
]
ActorName = Annotated[str, _matching(ACTOR, "AGENT, AGENT:SESSION, human or human:NAME")]
ObjectId = Annotated[str, _matching("[0-9a-f]{40,64}", "the full name of a git object")]
Text = Annotated[str, _Rule(minLength=1)]
WindowName = Annotated[str, _Rule(description=f"the period that the limit is counted over: {', '.join(WINDOWS)}")]
Count = Annotated[int, _Rule(minimum=0)]
Budget = Annotated[int, _Rule(minimum=10_000, maximum=1_000_000)]  # characters
FormatVersion = Annotated[int, _Rule(minimum=1, maximum=FORMAT_VERSION)]

_open, closed = _unknown_fields("allow"), _unknown_fields("forbid")


@_open
class Checkout(TypedDict):
    """What identifies a work tree, or a folder without git, after a rename. An id holds only on its own host."""

    top: str
    id: str | None
    main: NotRequired[str]
    main_id: NotRequired[str | None]
    root: NotRequired[str | None]


@_open
class Clues(TypedDict, total=False):
    """Where the evidence is, on the session's host."""

    transcript: str | None
    specs: list[str]
    branch: str | None
    repository: str | None
    head: str | None
    checkout: Checkout


@_open
class Call(TypedDict):
    """A tool call whose outcome the transcript does not show."""

    call: str
    doubt: str
    outside: bool
    attempt: NotRequired[Count]


@_open
class Work(TypedDict, total=False):
    """What a session was in the middle of. It never holds a tool's output."""

    goal: str
    latest_request: str
    todos: list[str]
    files_changed: list[str]
    unverified: list[Call]
    check: str | None


@_open
class Access(TypedDict, total=False):
    """Three separate rights. Only the original client on its own host can resume."""

    observe: bool
    take_over: bool
    resume: bool


@_open
class Session(TypedDict):
    """A session that stopped before its work was done."""

    id: SessionId
    title: Text
    cwd: str
    state: Literal["blocked", "unfinished"]
    reason: Slug
    stopped_at: Time
    resets_at: Time | None
    reset_passed: NotRequired[bool | None]
    window: NotRequired[WindowName | None]
    model: NotRequired[str | None]
    unsure: NotRequired[bool]
    next_action: NotRequired[str | None]
    clues: NotRequired[Clues]
    work: NotRequired[Work]
    access: NotRequired[Access]
    continued_in: NotRequired[SessionId | None]
    account: NotRequired[Text]
    recorded_by: NotRequired[str]


@_open
class Limit(TypedDict):
    """A quota that an account ran into. With a model, it holds for that model alone."""

    reason: Slug
    model: NotRequired[str | None]
    stopped_at: Time
    resets_at: NotRequired[Time | None]
    window: NotRequired[WindowName | None]
    provider: NotRequired[str]
    requested_model: NotRequired[str]
    recorded_by: NotRequired[str]


@_open
class Usage(TypedDict):
    """How much of one usage window is spent. Scanners round it down to a multiple of five."""

    used_percent: Annotated[float, _Rule(minimum=0, maximum=100)]
    window_minutes: NotRequired[Count | None]
    resets_at: NotRequired[Time | None]
    seen_at: NotRequired[Time]


@_open
class Account(TypedDict):
    """What one host knows about one account. A limit outlives the session that met it."""

    account: Text
    last_success_at: NotRequired[Time | None]
    limits: NotRequired[list[Limit]]
    model_successes: NotRequired[dict[str, Time]]
    provider_successes: NotRequired[dict[str, dict[str, Time]]]
    usage: NotRequired[list[Usage]]
    cleared_at: NotRequired[Time]
    scan_failed: NotRequired[bool]


@_open
class Snapshot(TypedDict):
    """The stopped sessions of one agent on one host: agents/<agent>/<host>/snapshot.json."""

    schema_version: FormatVersion
    agent: Slug
    host: Host
    generated_at: Time
    blocked_count: Count
    sessions: Annotated[list[Session], _Rule(maxItems=MAX_SESSIONS)]
    accounts: NotRequired[list[Account]]
    scanner: NotRequired[str]
    unread_files: NotRequired[Count]


@_open
class Carried(TypedDict):
    """Describes the capture on the ref refs/handoff/carry/<mark>."""

    by: Host
    repository: str | None
    base: ObjectId | None
    commits: list[ObjectId]
    tree: ObjectId
    follows: list[ObjectId]
    builds_on: NotRequired[list[SessionId]]
    branch: NotRequired[str | None]
    files: Count
    bytes: Count
    plans: list[str]
    left_out: list[str]
    conversation: NotRequired[str]


@_open
class Mark(TypedDict):
    """One line of marks/<host>.jsonl. Readers pass over a type that they do not know."""

    type: Slug
    mark: SessionId
    at: Time
    agent: NotRequired[Slug]
    host: NotRequired[Host]
    session_id: NotRequired[SessionId]
    stopped_at: NotRequired[Time]
    reason: NotRequired[Slug]
    through: NotRequired[Time]
    revision: NotRequired[Count]
    task: NotRequired[Host]
    carried: NotRequired[Carried]
    capture: NotRequired[SessionId]
    title: NotRequired[str]
    cwd: NotRequired[str]
    returns: NotRequired[bool]
    person: NotRequired[str | None]
    drops: NotRequired[list[SessionId]]
    drop: NotRequired[SessionId]
    undoes: NotRequired[list[SessionId]]
    by: NotRequired[Host]
    batch: NotRequired[SessionId]


@_open
class Event(TypedDict):
    """One line of history/<agent>/<host>/<yyyy-mm>.jsonl: a stop, details of it, its end, or a headless run."""

    type: Slug
    session_id: SessionId
    at: Time
    title: NotRequired[str]
    cwd: NotRequired[str]
    repository: NotRequired[str | None]
    reason: NotRequired[Slug]
    resets_at: NotRequired[Time | None]
    account: NotRequired[str | None]
    window: NotRequired[WindowName | None]
    model: NotRequired[str | None]
    task: NotRequired[Host]
    ended_at: NotRequired[Time]


@_open
class StoppedSession(Session):
    agent: Slug
    host: Host


@_open
class Project(TypedDict):
    folder: str
    repository: str | None
    host: Host
    checkout: NotRequired[Checkout]


@_open
class Version(TypedDict):
    """A file or folder, by its path in the project and a digest of its content."""

    path: Text
    digest: str


@_open
class Step(TypedDict):
    name: Text
    expects: NotRequired[list[str]]
    done_at: NotRequired[Time]
    epoch: NotRequired[Count]
    seq: NotRequired[Count]
    remade_in: NotRequired[Count]
    inputs: NotRequired[list[Version]]
    artifacts: NotRequired[list[Version]]
    checks: NotRequired[list[str]]


@_open
class Effect(TypedDict):
    """A write to the outside world."""

    name: Text
    status: Literal["unknown", "done", "not_done"]
    key: str
    lookup: NotRequired[str | None]
    call: NotRequired[str]
    at: NotRequired[Time]
    epoch: NotRequired[Count]


@_open
class Party(TypedDict):
    actor: ActorName
    host: Host | None


@_open
class Stint(Party):
    """What one of a task's sessions had done when it stopped or lost the task. Without `work`, that is not known."""

    epoch: Count
    stopped_at: Time | None
    cwd: NotRequired[str]
    work: NotRequired[Work]


@_open
class FileChange(TypedDict):
    path: Text
    change: Literal["added", "modified", "deleted"]


@_open
class RunChanges(Party):
    """What changed in a checkout while an agent that handoff had started ran there. `more` counts the other files.

    Without `until`, its session has gone on since, and may have changed more.
    """

    id: SessionId
    epoch: Count
    cwd: str
    files: list[FileChange]
    more: Count
    until: NotRequired[Time]
    undone: NotRequired[bool]


@_open
class LogEntry(TypedDict):
    """One line of tasks/<id>/log/<host>.jsonl: a checkpoint, an effect, a stint, or a sign of the owner's life."""

    type: Slug
    at: Time
    actor: ActorName
    epoch: Count
    seq: Count
    name: NotRequired[Text]
    inputs: NotRequired[list[Version]]
    artifacts: NotRequired[list[Version]]
    checks: NotRequired[list[str]]
    next_step: NotRequired[str | None]
    status: NotRequired[Literal["unknown", "done", "not_done"]]
    key: NotRequired[str]
    lookup: NotRequired[str | None]
    call: NotRequired[str]
    stint: NotRequired[Stint]
    claim: NotRequired[SessionId]
    changes: NotRequired[RunChanges]


@_open
class Former(Party):
    lost_at: Time
    lost_in: Count
    for_good: NotRequired[bool]


@_open
class Question(TypedDict):
    text: Text
    asked_at: Time
    answer: Literal["approved", "denied"] | None
    answered_by: NotRequired[ActorName]


@_open
class Claim(TypedDict):
    """A claim by which handoff started or resumed an agent. `stop` is the stop from which a session was resumed."""

    id: SessionId
    epoch: Count
    stop: NotRequired[Time]


@_open
class Card(TypedDict):
    """A task: tasks/<id>/card.json. It changes only by compare-and-swap."""

    schema_version: FormatVersion
    id: Host
    goal: Text
    status: Literal["running", "taken_over", "handed_back", "kept", "done", "stopped"]
    owner: ActorName
    owner_host: Host | None
    owner_ended: NotRequired[bool]
    epoch: Count
    revision: Count
    nonce: NotRequired[str]
    origin: Party
    former: list[Former]
    returned: NotRequired[list[Former]]
    stints: NotRequired[list[Stint]]
    claims: NotRequired[list[Claim]]
    changes: NotRequired[list[RunChanges]]
    only_resumed: NotRequired[bool]
    project: Project
    session: NotRequired[StoppedSession]
    created_at: Time
    active_at: Time
    ended_at: NotRequired[Time]
    ended_by: NotRequired[ActorName]
    constraints: list[str]
    inputs: list[Version]
    steps: list[Step]
    checks: list[str]
    effects: list[Effect]
    next_step: NotRequired[str | None]
    question: NotRequired[Question]
    note: NotRequired[str | None]
    late: list[LogEntry]
    applied: dict[str, Count]


@_open
class IndexInfo(TypedDict):
    """index.yaml, which marks a repository as a handoff index."""

    format_version: FormatVersion
