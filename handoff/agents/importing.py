"""What a client is given when it imports a conversation as its own history, and how its commands for that are run."""

from __future__ import annotations

import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.agents.jsonl import Record
from handoff.base import programs, system

if TYPE_CHECKING:
    from handoff.formats.conversation import Picture

TIME_LIMIT = 30  # seconds, for each command


class ImportFailed(Exception):
    """The client did not take the history. The message says why, and has no text of the conversation."""


class OwnCall(NamedTuple):
    """A call that the importing client once made. It always has a result, so that the client makes none up."""

    tool: str
    arguments: Mapping[str, str]
    result: str


class Message(NamedTuple):
    """One side's part of a turn. Another client's calls are lines of its text."""

    role: Literal["user", "assistant"]
    text: str
    pictures: tuple[Picture, ...] = ()
    call: OwnCall | None = None  # follows the text, which may then be empty


class Imported(NamedTuple):
    """How the client opens what it has imported."""

    session: str | None  # follows its `resume` command
    options: Sequence[str] = ()


class Import(NamedTuple):
    """One import that is about to be made."""

    messages: Sequence[Message]  # the first is the user's, and begins with `IMPORTED`
    at: float
    folder: str  # the project's
    private_folder: str  # is removed when the run ends
    env: Mapping[str, str]  # all that the session will have
    version: tuple[int, ...]  # the client's
    in_terminal: bool
    options: Sequence[str] = ()  # those with which the session will be started

    def write(self, name: str, records: Iterable[Record]) -> str:
        """Writes a private file with a line of JSON for each record, and returns its path."""
        path = os.path.join(self.private_folder, name)
        system.replace_file(path, "".join(f"{json.dumps(each)}\n" for each in records).encode())
        return path

    @contextmanager
    def process(self, *words: str) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a command of the client's, and ends it with all that it started, at the latest at the time limit."""
        process = subprocess.Popen(
            programs.command(words, self.env),
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            **system.OWN_GROUP,
        )
        timer = threading.Timer(TIME_LIMIT, system.kill_group, [process.pid])
        timer.start()
        with process:
            try:
                yield process
            finally:
                timer.cancel()
                system.kill_group(process.pid)

    def output_of(self, *words: str) -> str:
        """Returns what a command of the client's prints, if it succeeds."""
        with self.process(*words) as process:
            output = process.communicate()[0]
        if process.returncode:
            raise ImportFailed(f"`{' '.join(words[:2])}` failed, or took more than {TIME_LIMIT} seconds")
        return output.decode(errors="replace")


class Importer(NamedTuple):
    """A client's way to import."""

    run: Callable[[Import], Imported]
    releases: Sequence[tuple[int, ...]]  # for each major version, the oldest release with which that was run
    in_terminal: bool = True  # whether the client takes a first prompt there after an import
    takes_pictures: bool = False  # if not, the brief names their files
    takes_calls: bool = False  # if not, its own are lines of text too

    def knows(self, version: tuple[int, ...]) -> bool:
        return any(version >= oldest and version[0] == oldest[0] for oldest in self.releases)
