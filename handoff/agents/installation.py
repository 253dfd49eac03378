"""The ways in which handoff is installed into a client. `install/` carries them out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from handoff.home.places import Places

Shell = Literal["sh", "powershell", "cmd"]


class HookEntry(NamedTuple):
    """One of our entries in a settings file."""

    event: str
    group: int  # the position of its group among the event's
    position: int  # in that group
    definition: Mapping[str, object]


class Installed(NamedTuple):
    """A settings file that has entries of ours."""

    path: str
    settings: Mapping[str, object]
    entries: Sequence[HookEntry]


def disable_all_hooks(installed: Installed, env: Mapping[str, str]) -> str | None:
    """The switch that most clients have."""
    return f"{installed.path} has disableAllHooks set." if installed.settings.get("disableAllHooks") is True else None


class Mod(NamedTuple):
    """A folder from `hooks/` that runs inside the client, to show the menu at a limit and to read the usage."""

    source: str
    folder: str  # where it goes, below each of the client's folders
    # Given the environment, says why the client does not load it, if it does not.
    why_unused: Callable[[Installed, Mapping[str, str]], str | None]


class SettingsHooks(NamedTuple):
    """Entries under `hooks` in a JSON file in each of the client's folders."""

    file: str
    events: Callable[[str, Mapping[str, str]], dict[str, str]]  # folder, environment: its events, and ours for each
    timeout: int = 3  # in the client's unit; our hook ends by itself within 2 s
    status_line: bool = False  # whether its status line can tell us the usage
    mod: Mod | None = None
    windows_shells: tuple[Shell, ...] = ("sh", "powershell", "cmd")  # those that it may run a hook in there
    windows_keys: Mapping[str, str] = {}  # what else an entry must say there
    is_approved: Callable[[str, HookEntry], bool] | None = None  # given the file, for a client that asks its user
    approval_note: str = ""
    # Given the environment, names the setting that keeps our hooks from running, if there is one.
    switched_off: Callable[[Installed, Mapping[str, str]], str | None] = disable_all_hooks


class TomlHooks(NamedTuple):
    """`[[hooks]]` tables, each with an event and a command, in a TOML file in each of the client's folders."""

    file: str
    events: Mapping[str, str]  # its events, and ours for each
    timeout: int = 3  # seconds
    windows_shells: tuple[Shell, ...] = ("sh", "powershell", "cmd")


class Plugin(NamedTuple):
    """A file from `hooks/` that is installed whole."""

    source: str
    folder: Callable[[Places], str] | None  # the client's settings folder, if that is not where its sessions are
    file: str  # below that folder


class SkillOnly(NamedTuple):
    """No hooks: the skill teaches the client to report by itself."""

    folders: Callable[[Places], list[str]]  # its folders of skills on this machine
    note: str


Installation = SettingsHooks | TomlHooks | Plugin | SkillOnly
