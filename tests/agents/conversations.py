"""Reads a session's events in-process, and picks from them."""

import math

from handoff.agents import agent_named
from handoff.agents.cache import Cache
from handoff.agents.scan import Scan
from handoff.base.times import epoch
from handoff.formats.conversation import ToolCall, ToolResult
from handoff.home.places import Places

FOLDERS = {"opencode": ".local/share/opencode"}


def events_of(home, agent, session):
    places, reader = Places(home.env), agent_named(agent).reader()
    root = str(home.path / FOLDERS.get(agent, f".{agent}"))
    scan = Scan(places, root, epoch(home.env["HANDOFF_NOW"]), -math.inf, Cache(places, agent), -math.inf, None)
    reader.scan(scan)
    return list(reader.events(scan, session, scan.files[session]))


def events_of_case(home, name):
    expected = home.load_case(name)
    return events_of(home, expected["agent"], expected["session_id"])


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def texts(kind, events):
    return [event.text for event in only(kind, events)]


def outcomes(events):
    """The text of each call that is not harmless, with its last outcome."""
    last = {event.id: event.outcome for event in only(ToolResult, events)}
    return [(call.text, last.get(call.id)) for call in only(ToolCall, events) if call.kind != "harmless"]


def paths(events):
    return [path for call in only(ToolCall, events) for path in call.paths]
