"""What `diff` and `undo` return."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Change = Literal["added", "modified", "deleted"]


class ChangedFile(TypedDict):
    path: str
    change: Change


class Commit(TypedDict):
    id: str
    subject: str


class RunDiff(TypedDict):
    """What changed in a checkout while one agent ran there."""

    task: str
    title: str  # the task's; its id once the record of the run is gone
    agent: str
    started_at: str
    ended_at: str | None  # None while it runs
    files: list[ChangedFile]
    put_back: list[str]  # those of them that the guard has put back
    commits: list[Commit]  # the oldest first
    dropped_commits: list[Commit]  # those that it left on no branch
    branch_before: str | None
    branch_after: str | None
    undone: bool
    patch: str | None
    warnings: list[str]


class Diff(TypedDict):
    project: str
    runs: list[RunDiff]
    elsewhere: NotRequired[list[str]]  # for a task with no run here, sentences on where its work can be seen


class Undone(TypedDict):
    undone: bool
    project: str
    taken_back: list[str]  # in words, the newest first
    files: list[str]
    merged: list[str]  # edited since, and those edits were kept
    later_edits: list[str]  # edited since, and replaced
    branch: str | None  # the one that is checked out, if HEAD was moved
    copies: str
    warnings: list[str]
