"""Everything that this machine remembers between runs. `state_db` reads and changes these records.

A record's name and the shape of its values are stored, so a change to either needs a step in `upgrading`.
"""

from typing import Any, Generic, TypedDict, TypeVar

V = TypeVar("V")


class Record(Generic[V]):
    """Declares a mapping from texts to JSON values of the type `kind`.

    A transient record changes often and costs little when it is lost, so it has no backup. From a forgettable one,
    `forget` drops each entry that names what was forgotten. The others hold only ids, or decide where this machine
    looks and what it sends.
    """

    def __init__(self, name: str, kind: type[V], is_transient: bool = False, is_forgettable: bool = False) -> None:
        self.name, self.kind = name, kind
        self.is_transient, self.is_forgettable = is_transient, is_forgettable
        ALL[name] = self


ALL: "dict[str, Record[Any]]" = {}


class SessionFolder(TypedDict):
    folder: str
    project: str  # unless it is empty, only the sessions that ran there count


class Wait(TypedDict):
    at: float
    message: str
    until: float


class Contact(TypedDict):
    """An exchange with the remote. The texts are those of its error, and are empty for one that succeeded."""

    real_time: float
    time: float  # by our clock, which `HANDOFF_NOW` may have stopped or moved
    code: str
    message: str
    hint: str


class Refusals(TypedDict):
    """How often in a row the remote has turned a request down, and when and how it last did."""

    tries: int
    at: float
    code: str
    message: str
    hint: str


class Team(TypedDict):
    folders: list[str]
    repositories: list[str]
    knows_of_team: bool


class AlwaysCarried(TypedDict):
    since: str
    with_conversation: bool
    id: str | None  # of the project's folder, by which it is known after a rename
    repository: str | None


class Typing(TypedDict):
    stopped_at: str | None
    real_time: float


class Told(TypedDict):
    task: str
    epoch: int
    ended: bool


class NewOwner(TypedDict):
    owner: str
    epoch: int


class ServiceJob(TypedDict):
    python: str
    arguments: list[str]
    env: dict[str, str]


# This machine

# By the host name that was given, the name that each copy of this home has claimed.
HOSTS = Record("hosts", dict[str, str])
# Under "report", the salt of the ids of stops that are reported by hand.
SALTS = Record("salts", str)

# Scanning

# By an agent's own folder, the folders outside it in which it keeps sessions.
SESSION_FOLDERS = Record("session-folders", list[SessionFolder])
# By an agent's own folder, the databases that the client's variable has named.
DATABASES = Record("databases", list[str])
# By a linked work tree, its main one. With this, `exclude` still covers a work tree that has been deleted.
WORK_TREES = Record("work-trees", str)
# By session, the sleep until a reset that the client has told our plugin of. The latest comes last.
WAITS = Record("waits", Wait, is_forgettable=True)
# By `AGENT:SESSION`, the time up to which its stops belong to a task that has ended and left the index.
CLOSED_STOPS = Record("closed-stops", str, is_forgettable=True)
# By an agent's own folder whose past stops have been read into the history, that agent.
BACKFILLED = Record("backfilled", str, is_forgettable=True)

# The index and its remote

# Under "head", the commit that `index/` was exported from.
EXPORTED = Record("exported", str, is_transient=True)
# By path in `index/`, its blob's id and the size and time that the file had once it held that blob.
EXPORTED_FILES = Record("exported-files", str, is_transient=True, is_forgettable=True)
# Under "fetched", "failed" and "refused", the last such exchange with the remote.
SYNC = Record("sync", Contact, is_transient=True, is_forgettable=True)
# Under "main", a commit that has only private changes beyond the remote, and so is not waiting to be sent.
ALL_SENT = Record("all-sent", str)
# By request and by who made it, the refusals that pause it in the background. The latest comes last.
REFUSALS = Record("refusals", Refusals, is_transient=True, is_forgettable=True)
# By the URL of the remote that was joined, the projects that are its team's.
TEAM = Record("team", Team)
# Under "notes", what the last rebuild of the index did, until a person has been told.
REBUILT = Record("rebuilt", list[str], is_forgettable=True)

# Forgetting

# By id, the orders to forget that are in force, as `Order.to_json` writes them.
ORDERS = Record("orders", dict[str, object])
# What is left to do about those orders. `cleanup` names the keys.
CLEANUP = Record("cleanup", list[str])

# Carrying

# By a project's folder, its `carry --always`.
CARRY_ALWAYS = Record("carry-always", AlwaysCarried)
# The ids of this machine's captures that the remote has. Each value is true.
SENT_CAPTURES = Record("sent-captures", bool)
# By id, when this machine first saw each drop, and each capture of its own that main does not describe.
FIRST_SEEN = Record("first-seen", float)

# Continuing

# By agent, the checkouts whose conversations a person has agreed to give it.
CONFIRMED = Record("confirmed", list[str], is_forgettable=True)
# By each folder under `unattended` in config.yaml, since when it has been there.
UNATTENDED_SINCE = Record("unattended-since", float)
# By session, the stop at which a person last typed in it.
TYPED = Record("typed", Typing, is_forgettable=True)
# By task, to whom its owner last passed it on by a command of its own.
GIVEN_UP = Record("given-up", NewOwner, is_transient=True, is_forgettable=True)
# By session, the state of its task that the fence has last told it of.
TOLD = Record("told", Told, is_transient=True, is_forgettable=True)
# The same, where it was told while its claim was still under way.
TOLD_AHEAD = Record("told-ahead", Told, is_transient=True, is_forgettable=True)
# By session, the captures of which the fence has last told it that its folder lacks them.
TOLD_CARRIED = Record("told-carried", list[str], is_transient=True, is_forgettable=True)
# The same, of those for which it has refused a message.
REFUSED_FOR_CARRIED = Record("refused-for-carried", list[str], is_transient=True, is_forgettable=True)
# By session, the state of its task in which it has been told that the first agent is free again.
TOLD_FREE = Record("told-free", Told, is_transient=True, is_forgettable=True)
# Under "once", when `watch --once` last ran.
WATCHED = Record("watched", float)
# Under "since", when notices began. What happened earlier is no news.
NOTIFYING = Record("notifying", str)
# By its key, when each notice was given.
NOTIFIED = Record("notified", float, is_forgettable=True)

# Installing

# By a settings file that has our hooks, how its empty parts and its status line were written before.
INSTALLED = Record("installed", dict[str, str | None])
# Under "set-up", true once the person has said no to installing the hooks.
DECLINED = Record("declined", bool)
# Under "watch", what the service was installed to run.
SERVICE = Record("service", ServiceJob)
