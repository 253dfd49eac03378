"""The paths in the tree of main, and the refs and settings that are read without dulwich."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from handoff.base import git_config
from handoff.formats.vocabulary import CARRY_REFS, HOST, SLUG
from handoff.index.membership import settings_path

MAIN = "refs/heads/main"
TRACKING = "refs/remotes/origin/main"  # the remote's main, as last seen
LOCAL = "refs/handoff/local"  # history from before joining, which is never pushed
# On the remote only: where release 0.3.0 queued a host's changed files. Deleting them never loses anything.
WAITING = "refs/handoff/waiting"
OUR_BRANCHES = "refs/heads/handoff/"  # stands in for refs/handoff/ on a forge that accepts only branches and tags
INFO = "index.yaml"
ORDERS_FOLDER = "forgotten"
PUSH = "Push"  # the trailer of a commit that was made for a team's remote
CAPTURE_FILE = "capture"  # the one file of a capture's commit


class Entry(NamedTuple):
    mode: int
    id: str


class Change(NamedTuple):
    message: str
    files: Mapping[str, bytes | Entry | None]  # None deletes


def snapshot_path(agent: str, host: str, ending: str = "json") -> str:
    return f"agents/{agent}/{host}/snapshot.{ending}"


def digest_path(agent: str, host: str, session: str) -> str:
    return f"agents/{agent}/{host}/digest-{session.replace(':', '+')}.json"


def is_digest(path: str) -> bool:
    return path.startswith("agents/") and path.rpartition("/")[2].startswith("digest-")


def marks_path(host: str) -> str:
    return f"marks/{host}.jsonl"


def history_path(agent: str, host: str, month: str) -> str:
    return f"history/{agent}/{host}/{month}.jsonl"


def card_path(task: str, ending: str = "json") -> str:
    return f"tasks/{task}/card.{ending}"


def log_path(task: str, host: str) -> str:
    return f"tasks/{task}/log/{host}.jsonl"


def order_path(id: str) -> str:
    return f"{ORDERS_FOLDER}/{id}.json"


def writer_of(path: str) -> str | None:
    """The one host that writes `path`."""
    match path.split("/"):
        case ["agents" | "history", _, host, _]:
            return host
        case ["marks", name] | ["tasks", _, "log", name]:
            return name.removesuffix(".jsonl")
    return None


def kind_of(path: str) -> str | None:
    """The format of the file at `path`, if it is one that readers parse."""
    match path.split("/"):
        case ["agents", _, _, "snapshot.json"]:
            return "snapshot"
        case ["marks", name] if name.endswith(".jsonl"):
            return "mark"
        case ["history", agent, host, name] if re.fullmatch(
            rf"{SLUG}/{HOST}/\d{{4}}-\d\d\.jsonl", f"{agent}/{host}/{name}"
        ):
            return "event"
        case ["tasks", _, "card.json"]:
            return "card"
        case ["tasks", _, "log", name] if name.endswith(".jsonl"):
            return "log"
        case ["index.yaml"]:
            return "index"
    return None


def is_safe(path: str) -> bool:
    """Whether a path from a tree stays inside the folder that it is written to, on every system."""
    parts = path.split("/")
    odd = any(not part.strip(". ") or part.lower().rstrip(". ") in (".git", "git~1") for part in parts)
    return not odd and path.isprintable() and "\\" not in path and ":" not in path and len(path) < 400


def read_ref(store: str, ref: str = MAIN) -> str | None:
    return git_config.read_ref(store, ref)


def remote_url(store: str) -> str | None:
    return git_config.remotes(settings_path(store)).get("origin")


def needs_packing(store: str) -> bool:
    """Whether `git gc` is due, estimated as git does from one of the 256 folders of loose objects."""
    counts = [
        len(os.listdir(path)) if os.path.isdir(path := os.path.join(store, "objects", name)) else 0
        for name in ("17", "pack")
    ]
    return counts[0] > 4 or counts[1] > 150


def capture_refs(id: str) -> tuple[str, str]:
    """Where a remote may keep a capture. The branch is for a forge that accepts only branches and tags."""
    return f"{CARRY_REFS}/{id}", f"{OUR_BRANCHES}carry/{id}"
