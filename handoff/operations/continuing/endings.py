"""The end of a run: in its record, in the journal and the history, and for its task. What fails is tried again."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from handoff.agents import agent_named, title_of
from handoff.base import system
from handoff.base.git import unattended
from handoff.base.text import headline, publishable
from handoff.base.times import epoch, stamp
from handoff.errors import HandoffError
from handoff.formats.continuing import Ending
from handoff.home import run_log, runs
from handoff.home.config import Config
from handoff.index.contents import IndexState, read_index
from handoff.index.layout import Change
from handoff.operations import intake
from handoff.operations.continuing import alarms, clients
from handoff.operations.continuing.candidates import is_loaded
from handoff.operations.continuing.returning import carry_back
from handoff.operations.journal import guard, recording
from handoff.operations.scan import freshness
from handoff.operations.scan.conversation import digest_of, transcript_of
from handoff.operations.scan.events import log_files
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.presence import Turn
from handoff.operations.scan.refresh import observe, record
from handoff.operations.sharing.sync import remote_of, sync
from handoff.operations.tasks import finishing, owners
from handoff.rules import custody
from handoff.rules.actors import HUMAN, Actor
from handoff.rules.launching import launched_owner
from handoff.rules.listing import all_sessions, stop_name
from handoff.rules.progress import has_claim

if TYPE_CHECKING:
    from handoff.formats.continuing import Run
    from handoff.formats.digest import Digest
    from handoff.formats.model import Card, Event
    from handoff.formats.results import ListedSession
    from handoff.index.store import Store

_MAX_WORDS = 600
_SHORT_WAIT = 5
_GOES_ON = "Its turn goes on in the background, where handoff cannot end it."


def card_of_run(seen: Observation, run: Run) -> Card | None:
    return next((card for card in seen.index.cards if card["id"] == run.task), None)


def with_session(seen: Observation, run: Run) -> Run:
    """Returns the run with its new session, once the scan has tied that to the task."""
    card = card_of_run(seen, run)
    if run.session or not card or not runs.holds(run, card):
        return run
    return run._replace(session=custody.owner_of(card).session)


def limit_met(seen: Observation, run: Run) -> ListedSession | None:
    stops = (stop for stop in all_sessions(seen.fleet()) if (stop["agent"], stop["id"]) == (run.agent, run.session))
    return next((stop for stop in stops if stop["state"] == "blocked" and stop_name(stop) not in run.stops), None)


def end(config: Config, run: Run, is_late: bool = False) -> Run:
    """Ends a run that comes with its outcome. The caller holds its lock. `is_late` says that nobody saw it end."""
    config = config.later()
    if run.is_offline and not is_late:
        config = config.with_offline(True)
    run = run._replace(ended_at=run.ended_at or stamp(config.now), is_unsettled=True, notes=[])
    run = runs.save_if_possible(config, run)
    try:
        found = guard.Findings({}, {})
        if not run.in_terminal and not (run.is_woken and is_still_working(config, run)):
            found = guard.enforce(config, run)
            run = runs.save_if_possible(config, _with_alarm(config, run, found))
        seen = None
        if _may_leave_a_turn(run):
            seen = observe(config, since=0, needs="recent")
            run = _with_turn_left_behind(seen, run)
        if run.state == "not_started":
            _release(look(config), _with_files(config, run, []))
        elif run.is_woken and is_still_working(config, run):
            return runs.save_if_possible(config, run._replace(notes=[_GOES_ON]))
        else:
            run = runs.save_if_possible(config, _with_files(config, run, [*found.put_back, *found.left]))
            seen = finishing.take_signals(intake.catch_up(seen or observe(config, since=0, needs="recent")))
            run = _with_last_turn(seen, with_session(seen, run))
            run = run._replace(notes=carry_back(seen, run, is_late))
            _release(_in_history(seen.at_head(), run), run)
            if run.alarm:
                alarms.ask(seen.at_head(), run)
    except (HandoffError, OSError) as error:
        note = f"Its end is not in the index yet, and the next `handoff continue` enters it. {error}"
        return runs.save_if_possible(config, run._replace(notes=[*run.notes, note]))
    run = runs.save_if_possible(config, run._replace(is_unsettled=False))
    if not is_late and not config.offline:
        _tell_other_machines(config)
    return run


def reported(config: Config, run: Run) -> Ending:
    """Returns what the command that started a run says of its end. In a terminal the agent's own status decides."""
    shown = runs.shown(config, run._replace(warnings=()))
    if run.in_terminal and not run.is_woken:
        shown["last_words"] = ""  # the person has just read them
        has_failed = bool(run.status)
    else:
        has_failed = run.state != "ended"
    can_try_another = run.state == "failed" and not run.alarm and not run.is_unsettled
    if _GOES_ON in run.notes:
        shown["outcome"] = "running"
    return Ending(shown, has_failed, can_try_another, _card_to_report(config, run), run.then)


def _card_to_report(config: Config, run: Run) -> Card | None:
    """Returns the run's task, unless someone else has it, or the run only went on with the first session."""
    card = next((card for card in read_index(config).cards if card["id"] == run.task), None)
    if not card or not runs.holds(run, card) or card["status"] == "stopped" or run.is_unsettled:
        return None
    return None if custody.is_only_resumed(card) or custody.returned_at(card) else card


def finish(config: Config, left: Card) -> Card:
    """Calls a task done for the person. It is refused if an agent has gone on since the task was as in `left`."""
    return owners.finish(observe(config), left["id"], Actor(HUMAN, None, config.host), unchanged_since=left)


def _tell_other_machines(config: Config) -> None:
    """This machine may be closed the next moment, and until they know, the task counts as being worked on."""
    with suppress(HandoffError):  # the next sync sends it
        remote = remote_of(config.with_env(unattended(config.env)), _SHORT_WAIT)
        if remote and not freshness.is_shunned(config):
            sync(remote)


def _may_leave_a_turn(run: Run) -> bool:
    """Codex's background server goes on with a turn whose window is gone. After a hand-over the fence ends that."""
    has_had_window = run.in_terminal and not run.is_woken and run.state != "not_started"
    return has_had_window and not run.then and bool(agent_named(run.agent).wake_command("", ""))


def _with_turn_left_behind(seen: Observation, run: Run) -> Run:
    """Returns the run as a woken one if its turn goes on, so that it is followed in the same way."""
    session = with_session(seen, run).session
    file = seen.local.file_of(run.agent, session) if session else None
    if not file or not file.facts.get("open") or not is_loaded(seen, Actor(run.agent, session, seen.config.host)):
        return run
    # From its last line's end, so that the turn counts as begun.
    return run._replace(session=session, is_woken=True, transcript=file.path, transcript_size=file.size - 1)


def is_still_working(config: Config, run: Run) -> bool:
    """Returns whether the turn that a run has woken goes on in its window."""
    turn = Turn(run)
    if not os.path.isfile(run.transcript) or turn.has_ended() or not turn.has_begun:
        return False
    return is_loaded(look(config), Actor(run.agent, run.session, config.host))


def _with_alarm(config: Config, run: Run, found: guard.Findings) -> Run:
    if not (alarm := guard.alarm_of(config, run, found)):
        return run
    if run.state == "ended":
        run = run._replace(state="failed", detail="hooks or settings were changed, which no headless run may do")
    return run._replace(alarm=alarm)


def _with_files(config: Config, run: Run, guarded: list[str]) -> Run:
    """Adds the files that changed. If the journal fails they stay unknown, so that the task is still released."""
    if not run.journal:
        return run
    try:
        changed = list(dict.fromkeys([*guarded, *recording.end(config, run.checkout, run.journal)]))
    except HandoffError:
        return run
    named = [publishable(path, 500) for path in changed if not config.excludes(os.path.join(run.checkout, path))]
    return run._replace(files=named, are_files_known=bool(named) or not changed)


def _with_last_turn(seen: Observation, run: Run) -> Run:
    if run.state in ("ended", "failed") and limit_met(seen, run):
        run = run._replace(state="limit", detail="")
    digest = digest_of(seen, run.agent, run.session) if run.session else None
    if run.state == "ended" and not run.in_terminal and (cause := _why_unfinished(seen, run, digest)):
        run = run._replace(state="failed", detail=cause)
    if not digest or (run.state == "failed" and not run.alarm):
        said = run_log.last_lines(runs.path_of(seen.config, run, "log"), 4 * _MAX_WORDS)
    else:
        said = " ".join(digest["last_words"][-1:]) if digest["is_answered"] else ""
    is_in_mid_turn = owners.is_in_mid_turn(seen, Actor(run.agent, run.session, seen.config.host))
    return run._replace(last_words=headline(said, _MAX_WORDS), is_in_mid_turn=is_in_mid_turn)


def _why_unfinished(seen: Observation, run: Run, digest: Digest | None) -> str | None:
    """Says why a turn did not finish, if the client's own records show that.

    Some clients exit with 0 after a failed request or a refused call.
    """
    for scan in seen.local.scans.get(run.agent, ()):
        for stop in scan.stops:
            failure, file = stop.failure, scan.files.get(stop.id)
            is_new = file and file.modified >= run.began and failure.at >= epoch(run.started_at)
            if is_new and failure.reason != "open_tasks" and _is_session_of(seen, run, stop.id):
                said = headline(failure.said, 200)
                cause = f"its turn stopped ({failure.reason.replace('_', ' ')})"
                return f"{cause}: {said}" if said else cause
    file = seen.local.file_of(run.agent, run.session) if run.session else None
    if not file or file.modified < run.began or not digest or not digest["recent"]:
        return None
    last = digest["recent"][-1]
    if last["kind"] == "call" and last["outcome"] in ("refused", "failed", "interrupted"):
        return f"its turn stopped with no answer after the call {headline(last['text'], 200)} ({last['outcome']})"
    return None


def _is_session_of(seen: Observation, run: Run, session: str) -> bool:
    """Returns whether it is the run's session.

    A new one that has had no reply is not tied to the task, so it is known by its first prompt.
    """
    if run.session:
        return session == run.session
    card, found = card_of_run(seen, run), transcript_of(seen, run.agent, session)
    return bool(card and found and launched_owner(found[0].first_request(session, found[1]), card))


def _in_history(seen: Observation, run: Run) -> Observation:
    """Enters a headless run in the history. What the agent said and which files it changed stay on this machine."""
    event: Event = {
        "type": "run",
        "session_id": run.session or f"{run.task}.{run.number}",
        "at": run.started_at,
        "reason": run.state,
        "task": run.task,
        "ended_at": run.ended_at or run.started_at,
    }

    def edit(store: Store, index: IndexState) -> Change | None:
        files = log_files(store, index.head, run.agent, seen.config.host, [event])
        return Change(f"Headless run of {run.agent} on task {run.task}: {run.state}", files) if files else None

    return seen if run.in_terminal else record(seen, edit).seen


def _release(seen: Observation, run: Run) -> None:
    """Frees the task to be continued again. An agent that failed before its first reply gives it back."""
    card, person = card_of_run(seen, run), Actor(HUMAN, None, seen.config.host)
    if not card or not runs.holds(run, card):
        return
    has_begun = card["owner_host"] is not None or _may_have_worked_unseen(run)
    if run.state != "ended" and run.action == "take_over" and not has_begun and not run.alarm:
        with suppress(HandoffError):  # with the remote away it stays that agent's, and is noted as left
            if not runs.holds(run, owners.undo_unused_take(seen, run.before, person)):
                return
    card = owners.note_end(seen.at_head(), run)
    asked = runs.cancellation(seen.config, run)
    with suppress(HandoffError):  # these need the remote. The task is free without them
        if asked and asked[1] and runs.holds(run, card) and card["status"] == "taken_over":
            owners.hand_back(seen.at_head(), run.task, person, None)
        elif custody.is_only_resumed(card) and not seen.config.offline:
            owners.close_spent_claims(seen.at_head())
        elif runs.holds(run, card) and runs.began_with_prompt(runs.of_task(seen.config, run.task)):
            owners.close_job(seen.at_head(), run)


def _may_have_worked_unseen(run: Run) -> bool:
    """An agent that is not scanned shows no reply, so only the checkout can tell that it did nothing."""
    is_untouched = run.state == "not_started" or (run.are_files_known and not run.files)
    return not agent_named(run.agent).folders and not is_untouched


def recover(config: Config) -> None:
    """Ends the runs that were cut short or whose end could not be entered, and forgets old ones."""
    every = runs.every(config)
    cards = {card["id"]: card for card in read_index(config).cards} if every else {}
    for run in every:
        if runs.lacks_ending(run, cards.get(run.task)):
            with suppress(OSError), runs.adopted(config, run) as stored:
                if stored and runs.lacks_ending(stored, cards.get(run.task)):
                    _recover(config, stored)
    runs.expire(config, every)


def end_finished_turns(config: Config) -> None:
    """Ends the runs whose turn went on in the client's own server. Unlike `recover`, it ends no process."""
    for run in runs.every(config):
        if run.is_woken and run.is_unsettled:
            with suppress(OSError), runs.adopted(config, run) as stored:
                if stored and stored.is_unsettled:
                    end(config, stored, is_late=True)


def _recover(config: Config, run: Run) -> None:
    """Ends a run that nobody looks after.

    An agent in a terminal is the person's to end. One that may have started is never started again unasked.
    """
    if runs.is_alive(run):
        if run.in_terminal:
            return
        system.kill_group(run.pid)
    if not run.in_terminal:
        clients.end_leftovers(run, is_own=False)
    if run.is_open:
        state = "not_started" if run.state == "claiming" else "lost"
        run = run._replace(state=state, detail="the handoff that looked after it was killed")
    end(config, run, is_late=True)


def review_claims(seen: Observation) -> list[str]:
    """Closes the spent claims of resumes, and says which offline claims were lost. The caller has just fetched."""
    config = seen.config
    told: list[str] = []
    with suppress(HandoffError):  # they are not listed, and the next sync tries again
        seen = owners.close_spent_claims(seen)
    for run in runs.every(config):
        card = card_of_run(seen, run)
        if not run.is_offline or not card:
            continue
        notes = list(run.notes)
        if loss := lost_claim(run, card):
            told.append(loss)
            notes.append(loss)
        if (loss or not freshness.has_unsent(config)) and not runs.lacks_ending(run, card):
            runs.save_if_possible(config, run._replace(is_offline=False, notes=notes))
    return told


def lost_claim(run: Run, card: Card) -> str | None:
    """Says so, if the run's claim was made offline and another machine's has replaced it."""
    if not run.is_offline or has_claim(card, run.id):
        return None
    place = f" on {card['owner_host']}" if card["owner_host"] else ""
    return (
        f"Task {run.task} was claimed offline for {title_of(run.agent)}, but another machine wrote it first,"
        f" and it is {card['owner']}'s{place}. What {title_of(run.agent)} did is only in {run.folder},"
        " where `handoff diff` shows it."
    )
