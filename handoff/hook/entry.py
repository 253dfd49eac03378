"""`handoff hook AGENT EVENT [HOME]`. Installed hooks hold this command line, so every release must accept it.

Whatever goes wrong, it exits 0 in time and logs the cause. Only a refusal exits 2, and only on purpose.
"""

import _thread
import os
import sys
import time

from handoff.agents import agent_named, is_borrowed_hook
from handoff.agents.agent import Agent
from handoff.agents.payload import Payload, Refusal, read_payload
from handoff.home import hook_log, wakeup
from handoff.home.places import Places
from handoff.hook import events

DEADLINE = 1.75  # seconds, which leaves room for the interpreter's start within the promised two
_WAIT = 1.45  # the part of it that may be spent waiting for the remote
_MENU_EVENTS, _MENU_DEADLINE = ("menu", "choose"), 20  # a client's own menu calls these, and nothing waits for them
_is_word_typed = False


def is_slip(arguments: list[str]) -> bool:
    """Whether a person meant `handoff hooks`. A line with an agent and an event is never taken for that."""
    if len(arguments) < 2 and os.isatty(0):
        return True
    first, second = [*arguments, "", ""][:2]
    return first in ("install", "uninstall", "status", "--help", "-h") and second not in (*events.NAMES, *_MENU_EVENTS)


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
        return events.of_git(places, agent, event, deadline)
    if event == "stop":
        wakeup.wake(places, linger=True)
    payload = read_payload()
    if event in _MENU_EVENTS:
        from handoff.hook import offer

        return offer.at_menu(places, agent, event, payload)
    if event == "prompt":
        _answer_word(places, agent, payload)
    return events.of_client(places, agent, event, payload, deadline)


def _answer_word(places: Places, agent: Agent, payload: Payload) -> None:
    """Raises Refusal if a person's prompt is `handoff`, or that and a choice, such as `handoff to codex`."""
    global _is_word_typed
    first, *rest = str(payload.get("prompt"))[:100].strip(" \r\n.!`").split() or [""]
    if len(rest) > 1 and rest[0] == "to":
        rest = rest[1:]
    if first.lower() != "handoff" or len(rest) > 2 or payload.get("agent_id") or agent.is_automatic(payload):
        return
    _is_word_typed = True
    from handoff.hook import offer

    offer.at_word(places, agent, payload, " ".join(rest))
    _is_word_typed = False
