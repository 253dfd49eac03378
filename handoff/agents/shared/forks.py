"""A fork of a session is a new file, in the same project, that starts with copies of its records."""

from functools import cached_property, partial

from handoff.agents.scan import File, Scan
from handoff.agents.shared.jsonl import MAX_WALK, Transcript, record, string


class Forks:
    """Among the sessions of one project."""

    def __init__(self, scan: Scan, sessions: dict[str, File], id_field: str) -> None:
        self._first = partial(_first_record_id, field=id_field)
        self._scan, self._sessions = scan, sessions
        self._ending_in: dict[str, list[str]] = {}
        for name, file in sessions.items():
            if error := file.facts.get("record"):
                self._ending_in.setdefault(error, []).append(name)

    def is_idle_copy(self, session: str) -> bool:
        """A fork that has done nothing ends in its parent's error, and is not a second stop."""

        def age(name: str) -> tuple[bool, float, str]:
            file = self._sessions[name]
            return file.facts["from"] not in (None, name), file.modified, name

        twins = self._ending_in.get(self._sessions[session].facts.get("record", ""))
        return bool(twins and min(twins, key=age) != session)

    def continuation(self, session: str) -> str | None:
        """The fork that holds this session's error and got a reply after it."""
        file = self._sessions[session]
        if not (error := file.facts.get("record")) or not self._families:
            return None
        holds = partial(_holds_record, record_id=error, within=min(2 * file.size, MAX_WALK))
        for name in self._families.get(self._scan.more(file, "first", self._first) or "", ()):
            other = self._sessions[name]
            if other.facts["replied"] > file.facts["stop"][1] and self._scan.more(other, f"holds {error}", holds):
                return name
        return None

    @cached_property
    def _families(self) -> dict[str, list[str]]:
        """By first record, the sessions that got a reply after the project's earliest error."""
        earliest = min(self._sessions[names[0]].facts["stop"][1] for names in self._ending_in.values())
        families: dict[str, list[str]] = {}
        for name, file in self._sessions.items():
            if file.facts.get("replied", 0) > earliest and (first := self._scan.more(file, "first", self._first)):
                families.setdefault(first, []).append(name)
        return families


def _first_record_id(path: str, field: str) -> str:
    key = f'"{field}"'.encode()
    with Transcript(path) as transcript:
        ids = (string(record(line).get(field)) for line in transcript.forward() if key in line)
        return next(filter(None, ids), "")


def _holds_record(path: str, record_id: str, within: int) -> bool:
    with Transcript(path) as transcript:
        return transcript.holds(f'"{record_id}"'.encode("ascii", "replace"), within)
