"""`handoff hook AGENT EVENT [HOME]`. Installed hooks hold this command line, so every release must accept it.

Whatever goes wrong, it exits 0 in time and logs the cause. Only the fence exits 2, and only on purpose.
"""

import _thread
import os
import sys
import time

from handoff import hook_log, wakeup
from handoff.agents.payload import Payload, Refusal, read_payload
from handoff.hook import meter
from handoff.places import Places
from handoff.system import touch

DEADLINE = 1.75  # seconds, which leaves room for the interpreter's start within the promised two
_WAIT = 1.45  # the part of it that may be spent waiting for the remote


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
    status = 0
    try:
        hook_log.note_run(places, agent)
        # WorkBuddy takes a hook with no output for one that failed.
        if output := _handle(places, agent, event, started + _WAIT) or "{}" * (agent == "workbuddy"):
            sys.stdout.buffer.write(output.encode(errors="replace") + b"\n")
            sys.stdout.flush()
    except Refusal as refusal:
        os.write(2, f"{refusal}\n".encode(errors="replace"))
        status = 2
    except BaseException as error:
        hook_log.log(places, agent, event, error)
    finally:
        os._exit(status)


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
        _refresh(places, linger=True)
    payload = read_payload()
    session = str(payload.get("session_id"))
    if event in ("stop", "notice"):
        return _mark(places, session, payload)
    if event == "start":
        return _context(agent, "SessionStart", _start(places, payload, deadline))
    if event == "wait":
        _note_wait(places, session, payload)
        return _refresh(places, linger=True)
    if event == "status":
        return meter.record_status(places, agent, payload)
    if event not in ("request", "tool", "prompt", "turn"):
        raise ValueError(f"unknown event {event!r}")
    if "failed" in (payload.get("status"), payload.get("final_stop_reason")):
        return _refresh(places, linger=True)
    if event != "prompt" and wakeup.is_awaited(places, session):
        return _refresh(places, linger=True)
    if wakeup.is_overdue(places):
        _refresh(places, linger=False)
    if event == "prompt":
        told = _guard(places, agent, payload, deadline) if wakeup.is_fenced(places, session) else ""
        return _context(
            agent,
            "BeforeAgent" if agent == "gemini" else "UserPromptSubmit",
            f"{told}\n{meter.warning(places, agent, payload)}".strip(),
        )
    return _context(agent, "PostToolUse", meter.warning(places, agent, payload)) if event == "tool" else ""


def _mark(places: Places, session: str, payload: Payload) -> str:
    """Leaves word that a session which matters to a task has ended, or is about to continue by itself."""
    ended = payload.get("hook_event_name") == "SessionEnd"
    if (ended or payload.get("notification_type") == "quota_auto_resume_fired") and wakeup.is_fenced(places, session):
        touch(marker := places.path("state", "ended" if ended else "waking", session))
        if ended:
            os.utime(marker, (now := places.clock(), now))
    return ""


def _note_wait(places: Places, session: str, payload: Payload) -> None:
    """OpenCode sleeps until the reset, and tells only its plugins when that is."""
    from handoff import state

    waits = list(state.load(path := places.path("state", "waits.json")).items())[-200:]
    state.save(
        path, {**dict(waits), session: [places.clock(), str(payload.get("message"))[:500], payload["next"] / 1000]}
    )


def _guard(places: Places, agent: str, payload: Payload, deadline: float) -> str:
    from handoff.hook.fence import guard

    if os.path.exists(ended := places.path("state", "ended", payload["session_id"])):
        os.unlink(ended)
    return guard(places, agent, payload, deadline)


def _refresh(places: Places, linger: bool) -> str:
    wakeup.wake(places, linger)
    return ""


def _start(places: Places, payload: Payload, deadline: float) -> str:
    from handoff.hook.start import briefing_for

    return briefing_for(places, payload, deadline)


def _context(agent: str, event_name: str, text: str) -> str:
    """Codex and Gemini need JSON. In CodeBuddy's engine JSON would displace the output of the user's own hooks."""
    if not text or agent in ("codebuddy", "workbuddy", "opencode"):
        return text
    import json

    return json.dumps({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}})
