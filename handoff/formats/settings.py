"""The format of `config.yaml`. Unlike the index's formats, it refuses a field that it does not know."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from handoff.formats.model import Budget, Text, closed


@closed
class RootSetting(TypedDict):
    path: Text
    account: NotRequired[Text]


@closed
class AgentSettings(TypedDict, total=False):
    account: Text
    roots: list[Text | RootSetting] | None
    command: Text | list[str | int | float]
    headless: Text | list[str | int | float]


# A folder in which `watch` goes on by itself. One of its keys is a word of Python's, so this is no class.
UnattendedSetting = TypedDict(
    "UnattendedSetting",
    {
        "folder": Text,
        "with": NotRequired[Text | list[Text] | None],
        "args": NotRequired[dict[str, Text | list[str | int | float | bool]] | None],
        "time_limit": NotRequired[Text],
    },
)
closed(UnattendedSetting)


@closed
class ErrorSetting(TypedDict):
    """What an error of the user's own gateway means."""

    pattern: Text
    reason: Literal["usage_limit", "billing", "rate_limit", "overloaded", "auth", "error"]
    window: NotRequired[Literal["five_hour", "daily", "weekly", "monthly"]]
    zone: NotRequired[Text]
    short_wait: NotRequired[Literal["throttle", "ignore"]]


@closed
class Settings(TypedDict, total=False):
    """config.yaml."""

    account: Text | None
    exclude: list[Text] | None
    projects: list[Text] | None
    agents: dict[str, AgentSettings] | None
    notify: Text | list[str] | None
    errors: list[ErrorSetting] | None
    share: Literal["clues", "conversation"] | None
    conversation_budget: Budget | None
    continue_with: Text | list[Text] | None
    offer: bool | None
    unattended: list[Text | UnattendedSetting] | None
