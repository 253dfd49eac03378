"""Takes work back for a session in which a person has typed, and writes what that session has missed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from handoff.agents import agent_named, title_of
from handoff.agents.project import work_tree
from handoff.base import git, system
from handoff.base.text import headline, some
from handoff.errors import HandoffError
from handoff.home import comebacks, hook_log, runs, wakeup
from handoff.home.comebacks import Outcome
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations import conversations, intake
from handoff.operations.carry import awaited, restore
from handoff.operations.carry.wanted import wanted_for
from handoff.operations.continuing import candidates, jobs
from handoff.operations.scan import freshness
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import record_if_due
from handoff.operations.sharing.sync import pull, remote_of
from handoff.operations.tasks import owners
from handoff.rules import chain, custody, fencing
from handoff.rules.actors import Actor
from handoff.rules.budget import fitted
from handoff.rules.listing import captures_of, shown_id
from handoff.rules.markdown import count
from handoff.rules.prompts import Prompt, defused, return_prompt, with_missed
from handoff.rules.refs import task_of

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import Restored

# Bytes. Claude Code 2.1.358 and Codex 0.177 cut a hook's text beyond about 10,000, and the hook may add to this.
_ROOM = 8000
_LEAST_ROOM = 1500  # for a conversation
_ROOM_FOR_RESTORE = 500  # characters
_REMOTE_WAIT = 15


def main(places: Places, agent: str, id: str, task: str, wish: str, folder: str) -> None:
    """Runs detached from the prompt's hook, which reads the latest outcome when its own time is up."""
    if system.adopt_lock(comebacks.lock_of(places, id)) is None:
        return
    try:
        config = Config(git.unattended(places.env)).for_handing_over()
        for outcome in outcomes(config, Actor(agent, id, config.host), task, wish, folder):
            comebacks.save(places, id, outcome)
    except Exception as error:
        hook_log.log(places, wakeup.WORKER, wakeup.COME_BACK, error)


def outcomes(config: Config, session: Actor, task: str, wish: str, folder: str) -> Iterator[Outcome]:
    """Yields what is known before each step that may be slow, and at the end."""
    seen = record_if_due(look(config), wait=10)
    card = task_of(seen.fleet(), task)
    if wish == "tell":
        yield Outcome(comebacks.news_of(card), _account(seen, card, session))
        return
    refusal = _obstacle(seen, card, session, wish)
    if refusal and (remote := remote_of(config, _REMOTE_WAIT)):
        yield refusal
        with suppress(HandoffError):
            pull(remote, [])
        seen = seen.at_head()
        card = task_of(seen.fleet(), task)
        refusal = _obstacle(seen, card, session, wish)
    if not custody.is_lent_by(card, session):
        yield from outcomes(config, session, task, "tell", folder)
    elif refusal:
        yield refusal
    else:
        yield from _taking(seen, card, session, folder)


def _obstacle(seen: Observation, card: Card, session: Actor, wish: str) -> Outcome | None:
    """Returns the refusal, unless the owner has left."""
    config, owner, news = seen.config, custody.owner_of(card), comebacks.news_of(card)
    name, is_here = title_of(owner.agent), owner.host == config.host
    is_in_mid_turn = is_here and owners.is_in_mid_turn(seen, owner)
    if _has_left(seen, card):
        if not (is_in_mid_turn and candidates.is_loaded(seen, owner)):
            return None
        if card.get("owner_ended"):
            return Outcome(news, refusal=fencing.in_background(name))
    file = seen.local.file_of(owner.agent, owner.session) if is_here and owner.session else None
    has_answered = file and file.facts.get("replied", 0) >= custody.taken_at(card)
    if has_answered and not is_in_mid_turn and not runs.active(config, card["id"]):
        return None if wish == "insist" else Outcome(news, refusal=fencing.idle(name), is_idle=True)
    host = None if is_here else owner.host
    return Outcome(news, refusal=fencing.working(name, host, config.settings.get("offer") is not False))


def _has_left(seen: Observation, card: Card) -> bool:
    """Returns whether `continue` would go on with the task."""
    try:
        jobs.named(seen.config, seen.fleet(), card["id"])
    except HandoffError:
        return False
    return True


def _taking(seen: Observation, card: Card, session: Actor, folder: str) -> Iterator[Outcome]:
    """Unless work is to be restored, the prompt may pass while the claim is under way: its tool calls wait for that."""
    config, news, ref = seen.config, comebacks.news_of(card), shown_id(seen.fleet(), card["id"])
    job, wanted = jobs.of_ref(config, seen.fleet(), card["id"]), None
    stop = job.last_stop_of(session)
    is_at_home = stop and work_tree(stop.get("cwd") or folder) == work_tree(folder)
    if is_at_home and awaited.not_applied(config, seen.fleet().marks, None, card, folder):
        wanted = wanted_for(seen, card["id"])
    unrestored = Outcome(news, refusal=fencing.not_restored(ref), lacks_work=True)
    if wanted and wanted.teammates:  # a message is no consent to another person's code
        yield unrestored
        return
    taken = Outcome({**news, "epoch": card["epoch"] + 1}, _account(seen, card, session))
    unconfirmed = Outcome(news, refusal=fencing.UNCONFIRMED)
    meanwhile = unrestored if wanted else taken
    yield unconfirmed if freshness.last_failure(config) else meanwhile
    try:
        with restore.prepared(config, wanted, "own or spare", folder, ()) if wanted else nullcontext() as restoration:
            _claim(seen, job, card, session)
            if restoration:
                yield unrestored
                restoration.write()
                taken = taken._replace(restored=_what_was_restored(restoration.result))
    except HandoffError as error:
        if error.code.startswith("REMOTE_"):
            freshness.note_failure(config, error)  # so that the next message is not held again
            yield unconfirmed
        elif error.code in ("TASK_OWNED", "TASK_TAKEN_OVER"):
            yield Outcome(news, refusal=fencing.MOVED)
        elif wanted:
            yield unrestored._replace(refusal=fencing.not_restored(ref, error.message))
        else:
            raise
    else:
        yield taken


def _claim(seen: Observation, job: jobs.Job, card: Card, session: Actor) -> None:
    stop = job.last_stop_of(session)
    # This machine knows more of its own agents than the card does. Of any other, the remote's tip has the last word.
    is_here = job.owner.host == seen.config.host or any(runs.holds(run, card) for run in job.runs)
    owners.take(
        seen,
        card["id"],
        session,
        to=session,
        keep=False,
        force=is_here,
        restored=None,
        write_brief=lambda *_: "",
        expected=card,
        claim=custody.ClaimTerms(os.urandom(8).hex(), stop["stopped_at"] if stop else None),
    )


def _what_was_restored(done: Restored) -> str:
    if not done["undo"]:
        return ""
    branch = f", on the branch {done['branch']}" if done["branch"] else ""
    told = [f"Its carried work is restored: {count(len(done['files']), 'file')} changed{branch}."]
    if done["left_out"]:
        told.append(f"Left out when it was carried: {some(done['left_out'])}.")
    return headline(" ".join([*told, *done["warnings"]]), _ROOM_FOR_RESTORE)


def _account(seen: Observation, card: Card, session: Actor) -> str:
    """Returns what the others did and said, as a hook may say it. What does not fit is in a file that it names."""
    fleet, note = seen.fleet(), card.get("note") or ""
    if not custody.owns(card, session):
        as_left = intake.with_leaver(seen, fleet, card, session)
        note = chain.hand_back_note(as_left, str(session), captures_of(fleet, None, card), None)
    missed = conversations.missed_by(seen, card, session)
    if missed and not any(entry["kind"] == "gap" for entry in missed):
        note = chain.without_requests(note)
    prompt, pattern = return_prompt(card, note), agent_named(session.agent).mention_pattern
    whole = defused(with_missed(prompt, missed), pattern).text
    if len(whole.encode()) <= _ROOM:
        return whole
    path = comebacks.conversation_file(seen.config, session.session or "")
    system.replace_file(path, whole.encode())
    prompt = Prompt(f"{prompt.opening} This is shortened, so read all of it in `{path}` first.", prompt.body)
    room = _ROOM
    while room >= _LEAST_ROOM:
        text = defused(with_missed(prompt, fitted(missed, room)), pattern).text
        if len(text.encode()) <= _ROOM:
            return text
        room = room * 3 // 4
    return prompt.opening
