"""Who acts: an agent's session, or a person."""

import re
from typing import NamedTuple

from handoff.errors import HandoffError
from handoff.formats.vocabulary import ACTOR

HUMAN = "human"


class Actor(NamedTuple):
    agent: str  # or HUMAN
    session: str | None  # or a person's name
    host: str | None  # None for an agent that was named but has not shown up yet

    def __str__(self) -> str:
        return f"{self.agent}:{self.session}" if self.session else self.agent

    @property
    def is_person(self) -> bool:
        return self.agent == HUMAN

    @property
    def full_name(self) -> str:
        """Returns the REF that names this session and nothing else."""
        return f"{self.agent}/{self.host}/{self.session}"

    def is_exactly(self, other: "Actor") -> bool:
        return bool(self.session) and self[:2] == other[:2]

    def may_be(self, other: "Actor") -> bool:
        """Sessions tell agents apart. Where one is not known, hosts do; a person is the same on any."""
        if self.agent != other.agent:
            return False
        if self.session and other.session:
            return self.session == other.session
        return self.is_person or None in (self.host, other.host) or self.host == other.host


def named(text: str, host: str | None) -> Actor:
    agent, _, session = text.partition(":")
    return Actor(agent, session or None, host)


def parse(text: str, host: str | None, option: str = "--as") -> Actor:
    if not re.fullmatch(ACTOR, text):
        hint = "Write AGENT, AGENT:SESSION, human or human:NAME, without spaces."
        raise HandoffError("BAD_USAGE", f"{option}: {text[:80]!r} names nobody.", hint)
    return named(text, host)
