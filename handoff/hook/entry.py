"""`handoff hook AGENT EVENT [HOME]`. Installed hooks hold this command line, so every release must accept it.

Whatever goes wrong, it exits 0 in time and logs the cause.
"""

import _thread
import os
import sys
import time

from handoff import hook_log, wakeup
from handoff.hook import meter
from handoff.hook.payload import Payload, read_payload
from handoff.places import Places

DEADLINE = 1.75  # seconds, which leaves room for the interpreter's start within the promised two


def main(arguments: list[str]) -> None:
    started = time.monotonic()
    agent, event, home = [*arguments, "", "", ""][:3]
    if home and not os.environ.get("HANDOFF_HOME"):
        os.environ["HANDOFF_HOME"] = home
    places = Places(os.environ)
    if agent == wakeup.WORKER:
        from handoff import worker

        worker.main(places)
        return
    _thread.start_new_thread(_give_up, (places, agent, event))
    try:
        hook_log.note_run(places, agent)
        if output := _handle(places, agent, event, started + DEADLINE):
            sys.stdout.buffer.write(output.encode(errors="replace") + b"\n")
            sys.stdout.flush()
    except BaseException as error:
        hook_log.log(places, agent, event, error)
    finally:
        os._exit(0)


def _give_up(places: Places, agent: str, event: str) -> None:
    time.sleep(DEADLINE)
    try:
        hook_log.log(places, agent, event, f"no answer within {DEADLINE} s")
        wakeup.wake(places)  # the cause may be a cold cache, which the worker fills
    finally:
        os._exit(0)


def _handle(places: Places, agent: str, event: str, deadline: float) -> str:
    if agent == "git":  # its standard input belongs to the hook that was there before ours
        return _start(places, {}, deadline) if event == "start" else _refresh(places, linger=False)
    if event == "stop":
        return _refresh(places, linger=True)
    payload = read_payload()
    if event == "start":
        return _context("SessionStart", _start(places, payload, deadline))
    if event == "status":
        return meter.record_status(places, agent, payload)
    if event not in ("request", "tool", "prompt", "turn"):
        raise ValueError(f"unknown event {event!r}")
    if payload.get("status") == "failed":
        return _refresh(places, linger=True)
    session = str(payload.get("session_id"))
    if event != "prompt" and wakeup.is_awaited(places, session):
        return _refresh(places, linger=True)
    if wakeup.is_overdue(places):
        _refresh(places, linger=False)
    if event in ("tool", "prompt"):
        return _context("PostToolUse" if event == "tool" else "UserPromptSubmit", meter.warning(places, agent, payload))
    return ""


def _refresh(places: Places, linger: bool) -> str:
    wakeup.wake(places, linger)
    return ""


def _start(places: Places, payload: Payload, deadline: float) -> str:
    from handoff.hook.start import briefing_for

    return briefing_for(places, payload, deadline)


def _context(event_name: str, text: str) -> str:
    """Always JSON: Codex drops plain output that looks like the start of it."""
    if not text:
        return ""
    import json

    return json.dumps({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}})
