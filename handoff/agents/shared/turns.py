"""Finds stops in the steps of a session's turns, for clients that leave no sign of their process."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from handoff.agents.facts import Failure, note_error, sent_after
from handoff.agents.scan import File, Scan
from handoff.agents.shared.forks import Forks
from handoff.agents.table import Facts
from handoff.formats.vocabulary import BLOCKING_REASONS


class Step(NamedTuple):
    """A prompt or a tool's result is `asked`. Only the model's own output is `replied`, and the turn may go on.

    `sent` is the client's own note that a request goes out. It says nothing of how the turn stands.
    """

    kind: Literal["asked", "sent", "replied", "ended"]
    at: float


class Failed(NamedTuple):
    failure: Failure
    record: str = ""  # its id, which a fork's copy keeps
    will_retry: bool = False
    is_aside: bool = False  # a subagent's or a side request's: it tells of the account, but stops no session
    is_copy: bool = False  # a fork's, of its parent's error


Steps = Iterable[Step | Failed]  # the last first


def reply(at: float, goes_on: bool) -> list[Step]:
    """The steps of a reply, which ends the turn unless it calls a tool."""
    return [Step("replied", at)] if goes_on else [Step("ended", at), Step("replied", at)]


def ending(steps: Steps) -> Facts:
    """Walks back to the last reply. A limit stands until a reply: a prompt or a cancel after it continues nothing."""
    facts: Facts = {}
    last: Step | Failed | None = None
    stop: Failed | None = None
    steps = iter(steps)
    for step in steps:
        if isinstance(step, Failed):
            note_error(facts, step.failure)
            if step.is_aside:
                continue
        elif step.kind == "sent":
            continue
        last = last or step
        if isinstance(step, Failed):
            if step.failure.reason in BLOCKING_REASONS:
                stop = step if not stop or stop.failure.reason == "interrupted" else stop
            stop = stop or step
        elif step.kind == "replied":
            facts |= {"replied": step.at, "sent": _sent(steps)}
            break
    is_limited = bool(stop and stop.failure.reason in BLOCKING_REASONS)
    if isinstance(last, Step) and last.kind != "ended" and not is_limited:
        stop = Failed(Failure("interrupted", last.at), will_retry=True)
    if stop:
        facts |= {"stop": stop.failure, "record": stop.record, "open": stop.will_retry and not is_limited}
        facts["from"] = "its parent" if stop.is_copy else None
    return facts


def _sent(earlier: Steps) -> float | None:
    """Returns the time of the request or error that came before a reply."""
    for step in earlier:
        if isinstance(step, Failed):
            if not step.is_aside:
                return sent_after(step.failure.at)
        elif step.kind in ("asked", "sent"):
            return step.at
    return None


def timeline(steps: Steps, after: float) -> list[Failure | float]:
    """A limit that the client met again in its retries counts once, at its last attempt."""
    found: list[Failure | float] = []
    is_retried = False
    for step in steps:
        if (step.failure.at if isinstance(step, Failed) else step.at) < after:
            break
        if isinstance(step, Step):
            found += [step.at] if step.kind == "replied" else []
            is_retried = is_retried and step.kind == "sent"
        elif step.failure.reason in BLOCKING_REASONS and not (is_retried or step.is_aside or step.is_copy):
            found.append(step.failure)
            is_retried = True
    return found[::-1]


def failure_of(scan: Scan, file: File, alive: bool | None = None) -> Failure | None:
    """Why the session stopped. None if it has finished, or is still at work."""
    if "stop" not in file.facts or (file.facts["open"] and scan.is_working(file, alive)):
        return None
    return Failure(*file.facts["stop"])


def add_stops(
    scan: Scan, sessions: dict[str, File], failure_in: Callable[[Scan, File], Failure | None], id_field: str
) -> None:
    """`sessions` are those of one project. The first value of `id_field` is the same in a session and its forks."""
    scan.files |= sessions
    forks = Forks(scan, sessions, id_field)
    for session, file in sessions.items():
        failure = failure_in(scan, file)
        if failure and not forks.is_idle_copy(session):
            scan.add_stop(session, file, failure, forks.continuation)
