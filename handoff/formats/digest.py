"""What is kept of a whole conversation. Its size is bounded and its text is redacted.

It holds replies and tool output, so it is not published unless the user asks. It is stored as JSON.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict


class Asked(TypedDict):
    """What the person typed, and the end of what the agent had said just before."""

    text: str
    after: str
    aside: bool  # it answers a tool's question or refuses a call, and `after` is that question or call


class Attempt(TypedDict):
    """A tool call. `outcome` is a result's, or "no result"."""

    call: str
    published: str  # the same, but of a tool that is no shell and no editor only the name
    outcome: str
    outside: bool
    attempt: int  # 2 for an outside write that the session had left in doubt once before, and so on


class Check(TypedDict):
    """A test or a build."""

    call: str
    outcome: str
    output: str  # its last lines
    edited_since: bool


class Moment(TypedDict):
    kind: Literal["request", "reply", "call"]
    text: str
    outcome: str  # empty except for a call


class WorkTree(TypedDict):
    """What git says about the session's folder. Paths are absolute."""

    uncommitted: list[str]  # whoever changed them, the latest first
    more_uncommitted: int
    committed: list[str]  # edited by the session, and committed since it began
    unchanged: list[str]  # edited by the session, with no trace of that left
    by_others: NotRequired[list[str]]  # uncommitted, and edited by another session that worked there meanwhile
    older: NotRequired[list[str]]  # uncommitted, and last changed before the session began
    branch: NotRequired[str]


class InForce(TypedDict):
    """What still holds at the end of a conversation. Each list has the latest first."""

    goal: str  # what the client keeps the agent working towards
    skills: list[str]  # each by its file, or by its name where the client names no file
    denied: list[str]  # the calls that the person, or a rule of theirs, refused, and that have not run since
    running: list[str]  # the commands in the background that were not seen to end
    servers: list[str]  # the MCP servers whose tools it called


class Digest(TypedDict):
    """A text that was cut has an ellipsis at the cut."""

    requests: list[Asked]  # in order
    requests_left_out: int  # after the first
    last_words: list[str]  # the replies to one request, in order; of many, the longest and the last
    is_answered: bool  # whether the agent has said anything since the latest request
    recent: list[Moment]  # the end of the conversation, in order
    summary: str
    plan: str
    todos: list[str]
    todos_done: list[str]
    files: list[str]  # that the agent's edit tools wrote, the latest first
    files_left_out: int
    doubts: list[Attempt]  # outside writes first, then the latest first
    outside_writes: list[Attempt]  # that ran to their end, in order
    outside_writes_left_out: int
    check: Check | None
    short_check: str  # the last test command that is short enough to publish
    folder: str  # where it last worked; empty if its client does not say
    began_at: float  # 0 if its client does not say
    work_tree: NotRequired[WorkTree]
    in_force: NotRequired[InForce]


class Entry(TypedDict):
    """One step of the conversation that a successor gets. `rules/conversation_text.py` has the words for each kind.

    A request is the person's, a reply the agent's. A gap stands where entries were left out, or could not be read.
    """

    kind: Literal["request", "reply", "call", "picture", "goal", "plan", "todos", "summary", "gap"]
    agent: str  # in whose session it was
    at: float  # epoch seconds: its own time, else the last one before it, else 0
    text: str  # empty for a call; of a picture, the name of its file, if its bytes are here
    after: NotRequired[str]  # the question that a request answers, or the call that it refuses
    tool: NotRequired[str]  # every call has this and the next two
    arguments: NotRequired[dict[str, str]]  # those that say what it did, shortened
    is_as_given: NotRequired[bool]  # whether each of those is uncut, and has the name that its tool knows
    outcome: NotRequired[str]  # a result's, or "no result"
    output: NotRequired[str]  # only if the checkout cannot give it again
    media_type: NotRequired[str]
    data: NotRequired[str]  # a picture in base64. It never leaves this machine
    count: NotRequired[int]  # of the entries that a gap stands for


Conversation = list[Entry]  # in order


class Travelling(TypedDict):
    """A digest as it is shared or carried."""

    stop: str
    digest: Digest
    conversation: NotRequired[Conversation]  # 0.3.0 sent none
    others: NotRequired[dict[str, Conversation]]  # those of the task's other sessions, by actor; only in a capture
