"""A fork of a session is a new file, in the same project, that starts with copies of its records."""

from functools import cached_property, partial

from handoff.agents.jsonl import MAX_WALK, Transcript, record, string
from handoff.agents.scan import File, Scan


class Forks:
    """It finds the forks among the sessions of one project."""

    def __init__(self, scan: Scan, sessions: dict[str, File], id_field: str) -> None:
        self._first = partial(_first_record_id, field=id_field)
        self._scan, self._sessions = scan, sessions

    @cached_property
    def _ending_in(self) -> dict[str, list[str]]:
        """The sessions that end in an error, by the id of its record."""
        found: dict[str, list[str]] = {}
        for name, file in self._sessions.items():
            if not file.ended_at and (error := file.facts.get("record")):
                found.setdefault(error, []).append(name)
        return found

    def is_idle_copy(self, session: str) -> bool:
        """A fork that has done nothing ends in its parent's error, and is not a second stop."""

        def age(name: str) -> tuple[bool, float, str]:
            file = self._sessions[name]
            return file.facts["from"] not in (None, name), file.modified, name

        error = self._sessions[session].facts.get("record")
        return bool(error) and min(self._ending_in[str(error)], key=age) != session

    def continuation(self, session: str) -> str | None:
        """Returns the fork that holds this session's error and got a reply after it."""
        file, more = self._sessions[session], self._scan.more
        if not (error := file.facts.get("record")):
            return None
        stopped_at = file.facts["stop"][1]
        later = [(name, other) for name, other in self._sessions.items() if other.last_reply > stopped_at]
        if not later or not (first := more(file, "first", self._first)):
            return None
        holds = partial(_holds_record, record_id=error, within=min(2 * file.size, MAX_WALK))
        for name, other in later:
            if more(other, "first", self._first) == first and more(other, f"holds {error}", holds):
                return name
        return None


def _first_record_id(path: str, field: str) -> str:
    key = f'"{field}"'.encode()
    with Transcript(path) as transcript:
        ids = (string(record(line).get(field)) for line in transcript.forward() if key in line)
        return next(filter(None, ids), "")


def _holds_record(path: str, record_id: str, within: int) -> bool:
    with Transcript(path) as transcript:
        return transcript.holds(f'"{record_id}"'.encode("ascii", "replace"), within)
