"""The events that every agent's reader makes of a conversation: its living branch, in order, without subagents.

Their text is whole and is not redacted. A time is in epoch seconds, and is 0 where the client records none.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Outcome = Literal["ok", "failed", "refused", "timed out", "interrupted", "still running"]  # refused: it never ran


class Request(NamedTuple):
    """What a person typed, also in mid-turn. A slash command is given as typed. Injected text is no request."""

    text: str
    about: str = ""  # the question of a tool that it answers, or the call that it refuses
    at: float = 0


class Picture(NamedTuple):
    """A picture that the person attached. It follows their request, if they typed one."""

    media_type: str  # empty if the client does not say
    data: str = ""  # in base64, if the transcript holds the bytes
    source: str = ""  # the path of its file, or the URL by which the client refers to it


class Reply(NamedTuple):
    """What the agent said to the person. Thinking and the client's own error messages are no replies."""

    text: str
    at: float = 0


class ToolCall(NamedTuple):
    """A call of a tool. `text` is the command of a shell call, and otherwise the tool's name with its main argument."""

    id: str
    kind: Literal["shell", "edit", "harmless", "other"]  # a harmless tool only reads, plans or asks
    text: str
    paths: tuple[str, ...] = ()  # the files that an edit writes, absolute where the folder is known
    tool: str = ""  # the client's name for it; empty for a change that the client only saw in the folder
    arguments: Mapping[str, object] = {}  # a tool that takes plain text has it under "input"


class ToolResult(NamedTuple):
    """How a call ended. A later result for the same call replaces an earlier one, as when a background command ends."""

    id: str
    outcome: Outcome
    output: str = ""


class Goal(NamedTuple):
    """What the client keeps the agent working towards, as after `/goal`. It is empty once that is met or cleared."""

    text: str


class Skill(NamedTuple):
    """A skill that the person or the agent loaded, and whose instructions the agent follows from here on."""

    name: str
    path: str = ""  # its `SKILL.md`, if the client says where that is
    text: str = ""  # its instructions, as the model got them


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


Event = Request | Picture | Reply | ToolCall | ToolResult | Goal | Skill | Plan | Todos | Summary | Folder
