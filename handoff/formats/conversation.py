"""The events that every agent's reader makes of a conversation: its living branch, in order, without subagents."""

from typing import Literal, NamedTuple

Outcome = Literal["ok", "failed", "refused", "timed out", "interrupted", "still running"]  # refused: it never ran


class Request(NamedTuple):
    """What a person typed, also in mid-turn. A slash command is given as typed. Injected text is no request."""

    text: str
    about: str = ""  # the question of a tool that it answers, or the call that it refuses
    at: float = 0


class Reply(NamedTuple):
    """What the agent said to the person. Thinking and the client's own error messages are no replies."""

    text: str


class ToolCall(NamedTuple):
    """`text` is the command of a shell call, and otherwise the tool's name with its main argument."""

    id: str
    kind: Literal["shell", "edit", "harmless", "other"]  # a harmless tool only reads, plans or asks
    text: str
    paths: tuple[str, ...] = ()  # the files that an edit writes, absolute where the folder is known


class ToolResult(NamedTuple):
    """A later result for the same call replaces an earlier one, as when a background command ends."""

    id: str
    outcome: Outcome
    output: str = ""  # only its end


class Plan(NamedTuple):
    """A plan in prose. It replaces the one before."""

    text: str


class Todos(NamedTuple):
    """The whole list as it now stands."""

    open: tuple[str, ...]
    done: tuple[str, ...] = ()


class Summary(NamedTuple):
    """What the client wrote when it compacted the conversation."""

    text: str


class Folder(NamedTuple):
    """Where the session works from here on."""

    path: str


Event = Request | Reply | ToolCall | ToolResult | Plan | Todos | Summary | Folder
