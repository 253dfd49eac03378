"""What each event of a hook does. Most find nothing to do, so whatever they need beyond that is imported late."""

import os
import time

from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal, as_json
from handoff.base.system import touch
from handoff.home import hook_log, installs, turns, wakeup
from handoff.home.places import Places
from handoff.hook import meter

_TIME_TO_LOOK = 0.8  # seconds that must be left for a scan

NAMES = ("start", "stop", "notice", "wait", "pulse", "timer", "status", "request", "call", "tool", "prompt", "turn")


def of_git(places: Places, agent: Agent, event: str, deadline: float) -> str:
    """Returns what a git hook prints."""
    if os.path.isdir(".git"):  # it may have been moved, or installed by a release that kept no record
        installs.note(places, agent.name, os.getcwd())
    return _briefing(places, agent, {}, deadline) if event == "start" else _refresh(places, linger=False)


def of_client(places: Places, agent: Agent, event: str, payload: Payload, deadline: float) -> str:
    """Returns what a client's hook prints, or raises Refusal."""
    if agent.transcript_depth and event in ("start", "stop"):
        _note_session_folder(places, agent, payload)
    if event == "stop" and payload.get("hook_event_name") != "SessionEnd":
        _tell_of_limit(places, agent, payload)
    if event in ("stop", "notice"):
        return _mark(places, agent, payload)
    if agent.is_mods_question(payload):  # such as our own menu, which the fence must not refuse
        return ""
    if event == "wait":
        agent.note_wait(places, payload)
        _refresh(places, linger=True)
        _tell_of_limit(places, agent, payload)
        return ""
    if event == "pulse":
        return _publish_sleep(places, agent, payload)
    if event == "timer":  # a mod's, for a window in which nothing else happens
        return as_json(text=_free_again(places, agent, payload, deadline))
    if event == "status":
        return meter.status_line(places, agent, payload)
    if event == "start" and agent.briefs_at != "start":
        touch(places.path("state", _briefing_request(payload)))
        return _refresh(places, linger=False)
    if event == "start":
        return agent.answer_with_notice(event, _briefing(places, agent, payload, deadline), "")
    if event in ("request", "call", "tool", "prompt", "turn"):
        told, notice = _during_turn(places, agent, event, payload, deadline)
        if not told and not notice and event in agent.notice_events:  # a scan that ran out of time would cost them
            notice = _free_again(places, agent, payload, deadline)
        return agent.answer_with_notice(event, told, notice)
    raise ValueError(f"unknown event {event!r}")


def _tell_of_limit(places: Places, agent: Agent, payload: Payload) -> None:
    from handoff.hook import notices

    notices.at_failure(places, agent, payload)


def _free_again(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    session = str(payload.get("session_id"))
    if payload.get("agent_id") or deadline - time.monotonic() < _TIME_TO_LOOK:
        return ""
    if not (wakeup.is_fenced(places, session) and turns.is_look_due(places, session)):
        return ""
    from handoff.hook import notices

    return notices.free_again(places, agent, session, deadline)


def _note_session_folder(places: Places, agent: Agent, payload: Payload) -> None:
    """Only the client knows where an option or a project's settings have moved a session."""
    folder, project, own = payload.get("transcript_path"), payload.get("cwd"), agent.active_folder(places)
    if not (isinstance(folder, str) and isinstance(project, str) and os.path.isabs(project) and folder):
        return
    folder = os.path.join(project, folder)
    for _ in range(agent.transcript_depth):
        folder = os.path.dirname(folder)
    if not os.path.join(folder, "").startswith(os.path.join(own, "")):
        from handoff.home import session_folders

        session_folders.note(places, own, folder, project)


def _during_turn(places: Places, agent: Agent, event: str, payload: Payload, deadline: float) -> tuple[str, str]:
    """Returns what the model should be told, and what the person."""
    session = str(payload.get("session_id"))
    has_news = agent.reports_failure(payload) or (event != "prompt" and wakeup.is_awaited(places, session))
    if has_news or wakeup.is_overdue(places):
        try:
            _refresh(places, linger=has_news and event != "call")
        except OSError as error:  # a sandbox may let us only read, which is enough for the fence
            hook_log.log(places, agent.name, event, error)
    if agent.reports_failure(payload):
        _tell_of_limit(places, agent, payload)
    if event == "prompt":
        return _at_prompt(places, agent, payload, deadline)
    if event in ("call", "tool"):
        _guard_call(places, agent, payload, deadline)
        if told := _note_done(places, agent, payload, has_run=event == "tool"):
            return told, ""
    told = meter.warning(places, agent, payload) if event == "tool" and not has_news else ""
    if event == agent.briefs_at:
        told = "\n".join((turns.take_note(places, session), _late_briefing(places, agent, payload, deadline), told))
    return told.strip(), ""


def _at_prompt(places: Places, agent: Agent, payload: Payload, deadline: float) -> tuple[str, str]:
    session, told, notice = str(payload.get("session_id")), "", ""
    if wakeup.is_fenced(places, session):
        told, notice = _guard(places, agent, payload, deadline)
    else:
        turns.end(places, session)
    hook_log.note_prompt(places, agent.name)  # a prompt that was refused leaves nothing to read
    if agent.briefs_at == "prompt":
        told = f"{told}\n{_late_briefing(places, agent, payload, deadline)}"
    elif agent.briefs_at == "tool" and told:
        turns.keep_note(places, session, told)
    return f"{told}\n{meter.warning(places, agent, payload)}".strip(), notice


def _guard_call(places: Places, agent: Agent, payload: Payload, deadline: float) -> None:
    """A session leaves the fence's list once it answers again, perhaps before the fetch ends. Its record stays."""
    session = str(payload.get("session_id"))
    if not (wakeup.is_fenced(places, session) or os.path.isfile(turns.record_of(places, session))):
        return
    if agent.has_slept(places, payload):  # it woke with no prompt, so the call stands in for one
        if note := _guard(places, agent, payload, deadline)[0]:
            raise Refusal(note)  # before a call, only a refusal reaches the model; a note is given once
    elif not turns.is_cleared(places, session):
        from handoff.hook.fence import guard_call

        guard_call(places, agent, session, deadline)


def _note_done(places: Places, agent: Agent, payload: Payload, has_run: bool) -> str:
    """Passes on a session's `handoff task done`, and returns what to tell it. A subagent's does not count."""
    arguments = payload.get("tool_input")
    command = arguments.get("command") if isinstance(arguments, dict) else None
    if not isinstance(command, str) or "handoff task done" not in command or payload.get("agent_id"):
        return ""
    from handoff.home import done_signals

    if not done_signals.note_call(places, agent.name, str(payload.get("session_id")), command, has_run):
        return ""
    wakeup.wake(places, linger=True)
    return (  # a login shell may have another PATH than the one that the agent was started with
        "handoff: its hook has seen that command, which is enough even if the shell did not find it."
        " Unless handoff printed a refusal, there is nothing more to run."
    )


def _publish_sleep(places: Places, agent: Agent, payload: Payload) -> str:
    """For a client that sleeps through a limit unannounced."""
    if not wakeup.is_awaited(places, str(payload.get("session_id"))) and agent.has_slept(places, payload):
        _refresh(places, linger=True)
        _tell_of_limit(places, agent, payload)
    return ""


def _late_briefing(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    """Returns the briefing, once, for a client that drops what a start hook prints."""
    is_due = wakeup.take_request(places, _briefing_request(payload))
    return _briefing(places, agent, payload, deadline) if is_due else ""


def _briefing_request(payload: Payload) -> str:
    """The file that says that a session has started, and has not been briefed."""
    return os.path.join("unbriefed", os.path.basename(payload["session_id"]))


def _mark(places: Places, agent: Agent, payload: Payload) -> str:
    """Leaves word that a session which matters to a task has ended, or is about to continue by itself."""
    session, ended = str(payload.get("session_id")), payload.get("hook_event_name") == "SessionEnd"
    if ended:
        turns.end(places, session)
    if ended and agent.briefs_at != "start":
        turns.take_note(places, session)
        wakeup.take_request(places, _briefing_request(payload))
    if (ended or agent.announces_continuation(payload)) and wakeup.is_fenced(places, session):
        touch(marker := places.path("state", "ended" if ended else "waking", session))
        if ended:
            os.utime(marker, (now := places.clock(), now))
    return ""


def _guard(places: Places, agent: Agent, payload: Payload, deadline: float) -> tuple[str, str]:
    from handoff.hook.fence import guard_prompt

    if os.path.exists(ended := places.path("state", "ended", payload["session_id"])):
        os.unlink(ended)
    return guard_prompt(places, agent, payload, deadline)


def _refresh(places: Places, linger: bool) -> str:
    wakeup.wake(places, linger)
    return ""


def _briefing(places: Places, agent: Agent, payload: Payload, deadline: float) -> str:
    from handoff.hook.start import briefing_for

    return briefing_for(places, agent, payload, deadline)
