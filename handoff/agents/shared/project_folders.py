"""Makes the `Reader` of a client that keeps a folder for each project, and in it a JSON Lines file for each session."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from handoff.agents.facts import About, Timeline
from handoff.agents.jsonl import Record, Transcript, last_first
from handoff.agents.scan import File, Reader, Scan
from handoff.agents.shared import turns
from handoff.agents.shared.copies import keep_latest, session_in
from handoff.agents.shared.events import normalised
from handoff.agents.table import Facts
from handoff.formats.conversation import Event


class Format(NamedTuple):
    """All that such a client has to say about its files."""

    path: str  # of a transcript, such as `sessions/{project}/{id}.jsonl` or `sessions/{project}/{id}/log.jsonl`
    type_field: str  # every transcript has a record with one of `types` in it
    types: frozenset[str]
    id_field: str  # its first value is the same in a session and its forks
    steps: Callable[[Iterator[Record]], turns.Steps]  # gets the records, the last first
    events: Callable[[str], Iterator[Event]]
    about: Callable[[Scan, str, File], About | None]
    beside: tuple[str, ...] = ()  # the files in the transcript's folder that `about` reads
    own_words: str = ""  # as in `Reader`

    def reader(self) -> Reader:
        return Reader(
            self._scan,
            self.about,
            lambda scan, session, file: normalised(self.events(file.path)),
            timeline=self._timeline,
            other_files=self._other_files,
            own_words=self.own_words,
        )

    def _scan(self, scan: Scan) -> None:
        for project in scan.entries(os.path.join(scan.root, self.path.partition("/{project}/")[0])):
            if project.is_dir():
                sessions: dict[str, File] = {}
                for session, file in scan.transcripts(self._transcripts(scan, project.path), self._ending):
                    keep_latest(sessions, session, file)
                turns.add_stops(scan, sessions, turns.failure_of, self.id_field)

    def _transcripts(self, scan: Scan, project: str) -> Iterator[tuple[str, str]]:
        """Yields the session and the path of each."""
        ending, _, inside = self.path.partition("{id}")[2].partition("/")
        for entry in scan.entries(project):
            if inside and entry.is_dir():
                yield session_in(entry.name), os.path.join(entry.path, inside)
            elif not inside and entry.name.endswith(ending):
                yield session_in(entry.name.removesuffix(ending)), entry.path

    def _ending(self, path: str) -> Facts:
        with Transcript(path) as transcript:
            facts = turns.ending(self.steps(last_first(transcript.backward())))
            if not facts:
                transcript.expect(self.types, self.type_field)
        return facts

    def _timeline(self, path: str, after: float) -> Timeline:
        with Transcript(path) as transcript:
            return turns.timeline(self.steps(last_first(transcript.backward(whole=True))), after)

    def _other_files(self, scan: Scan, session: str, file: File) -> list[str]:
        paths = (os.path.join(os.path.dirname(file.path), name) for name in self.beside)
        return [file.path, *filter(os.path.isfile, paths)]
