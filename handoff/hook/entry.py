"""`handoff hook AGENT EVENT [HOME]`. Installed hooks hold this command line, so every release must accept it.

Whatever goes wrong, it exits 0 in time and logs the cause. Only a refusal exits 2, and only on purpose.
"""

import _thread
import os
import sys
import time

from handoff.agents import agent_named, is_borrowed_hook
from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal, as_json, read_payload
from handoff.base.system import touch
from handoff.home import hook_log, installs, turns, wakeup
from handoff.home.places import Places
from handoff.hook import meter

DEADLINE = 1.75  # seconds, which leaves room for the interpreter's start within the promised two
_WAIT = 1.45  # the part of it that may be spent waiting for the remote
_TIME_TO_LOOK = 0.8  # what must be left of that for a scan
_MENU_EVENTS, _MENU_DEADLINE = ("menu", "choose"), 20  # a client's own menu calls these, and nothing waits for them
_is_word_typed = False


def main(arguments: list[str]) -> None:
    started = time.monotonic()
    agent, event, home = [*arguments, "", "", ""][:3]
    if home and not os.environ.get("HANDOFF_HOME"):
        os.environ["HANDOFF_HOME"] = home
    places = Places(os.environ)
    if _has_lost_its_home(places) or is_borrowed_hook(agent, os.environ):
        os.write(1, _empty_answer(agent))
        return
    if (agent, event) == (wakeup.WORKER, wakeup.CONTINUE):
        from handoff.operations.continuing import runner

        runner.main(places, arguments[3])
        return
    if (agent, event) == (wakeup.WORKER, wakeup.COME_BACK):
        from handoff.operations.continuing import coming_back

        coming_back.main(places, *arguments[3:])
        return
    if agent == wakeup.WORKER:
        from handoff.hook import worker

        worker.main(places)
        return
    _thread.start_new_thread(_give_up, (places, agent, event))
    status = 0
    try:
        hook_log.note_run(places, agent)
        client = agent_named(agent)
        if output := _handle(places, client, event, started + _WAIT) or client.empty_answer:
            sys.stdout.buffer.write(output.encode(errors="replace") + b"\n")
            sys.stdout.flush()
    except Refusal as refusal:
        status = _refuse(agent_named(agent), event, str(refusal))
    except BaseException as error:
        hook_log.log(places, agent, event, error)
    finally:
        os._exit(status)


def _refuse(agent: Agent, event: str, text: str) -> int:
    """Stops the prompt, the call or the turn in the client's own way, and returns the exit status."""
    if answer := agent.refusal(event, text):
        os.write(1, f"{answer}\n".encode(errors="replace"))
        return 0
    os.write(1, agent.beside_refusal(event, text).encode())
    os.write(2, f"{text}\n".encode(errors="replace"))
    return 2


def _has_lost_its_home(places: Places) -> bool:
    """Installing makes the home, so for an installed line a missing one was deleted.

    A `handoff hook` that someone wrote into a client by hand may be the first use, and makes the home.
    """
    return sys.orig_argv[1:4] == ["-P", "-m", "handoff"] and not os.path.lexists(places.home)


def _empty_answer(agent: str) -> bytes:
    answer = agent_named(agent).empty_answer
    return f"{answer}\n".encode() if answer else b""


def _give_up(places: Places, agent: str, event: str) -> None:
    deadline, status = _MENU_DEADLINE if event in _MENU_EVENTS else DEADLINE, 0
    time.sleep(deadline)
    try:
        if _is_word_typed:  # it is not meant for the model
            status = _refuse(agent_named(agent), event, "handoff was still reading your sessions. Send this again.")
        hook_log.log(places, agent, event, f"no answer within {deadline} s")
        wakeup.wake(places)  # the cause may be a cold cache, which the worker fills
    finally:
        os._exit(status)


def _handle(places: Places, agent: Agent, event: str, deadline: float) -> str:
    if agent.name == "git":  # its standard input belongs to the hook that was there before ours
        if os.path.isdir(".git"):  # it may have been moved, or installed by a release that kept no record
            installs.note(places, agent.name, os.getcwd())
        return _briefing(places, agent, {}, deadline) if event == "start" else _refresh(places, linger=False)
    if event == "stop":
        _refresh(places, linger=True)
    payload = read_payload()
    if agent.transcript_depth and event in ("start", "stop"):
        _note_session_folder(places, agent, payload)
    if event == "stop" and payload.get("hook_event_name") != "SessionEnd":
        _tell_of_limit(places, agent, payload)
    if event in ("stop", "notice"):
        return _mark(places, agent, payload)
    if event in _MENU_EVENTS:
        from handoff.hook import offer

        return offer.menu(places, agent, payload) if event == "menu" else offer.choose(places, agent, payload)
    if event == "prompt":
        _answer_word(places, agent, payload)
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


def _answer_word(places: Places, agent: Agent, payload: Payload) -> None:
    """Raises Refusal if the prompt is `handoff`, or that and a choice, such as `handoff to codex`."""
    global _is_word_typed
    first, *rest = str(payload.get("prompt"))[:100].strip(" \r\n.!`").split() or [""]
    if rest[:1] == ["to"]:
        rest = rest[1:]
    if first.lower() == "handoff" and len(rest) < 3:
        _is_word_typed = True
        from handoff.hook import offer

        offer.at_word(places, agent, payload, " ".join(rest))
        _is_word_typed = False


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
