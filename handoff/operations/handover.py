"""Changes of owner from start to finish, with the carried work and the checks that go with them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import agent_named, title_of
from handoff.errors import HandoffError
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations import briefs, instructions, intake, unstopped
from handoff.operations.carry import awaited, restore
from handoff.operations.carry.sending import carry
from handoff.operations.carry.wanted import wanted_for
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import observe
from handoff.operations.sharing.sync import pull, remote_of
from handoff.operations.tasks import files, owners, resuming, verify
from handoff.rules.actors import Actor
from handoff.rules.custody import ENDED, ClaimTerms, owner_of, require_owner
from handoff.rules.instructions import lacking_line, rules_text
from handoff.rules.listing import shown_id
from handoff.rules.refs import resolve, task_of

if TYPE_CHECKING:
    from handoff.formats.model import Card
    from handoff.formats.results import HandedBack, Restored, Resumable, Taken, Verification


class Terms(NamedTuple):
    """How a task is taken."""

    to: Actor | None = None
    keep: bool = False
    force: bool = False
    apply: bool = False
    branching: restore.Branching = "none"
    accept: Sequence[str] = ()  # the files of another person's that may steer an agent, an editor or git
    folder: str = os.curdir  # where carried work is restored
    expected: Card | None = None  # the card that was decided on, which must not have been written since
    claim: ClaimTerms | None = None
    is_headless: bool = False  # whether the claim is for a headless run
    variables: Mapping[str, str] = {}  # those that choose the account of the agent that will be started


def branching_for(with_commits: bool) -> restore.Branching:
    return "own" if with_commits else "none"


def take(config: Config, ref: str, actor: Actor, terms: Terms) -> Taken:
    return take_seen(look_for_carried(config) if terms.apply else look(config, since=0), ref, actor, terms)[1]


def take_seen(seen: Observation, ref: str, actor: Actor, terms: Terms) -> tuple[Card, Taken]:
    """A headless run that loses the task by this has ended before any file is written."""
    seen = briefs.with_ref_read(seen, ref)
    if seen.unstopped and not terms.force:
        unstopped.require_between_turns(seen, owners.card_for(seen.fleet(), ref), actor)

    def claim(restored: Restored | None) -> tuple[Card, Taken]:
        card, taken = owners.take(
            seen,
            ref,
            actor,
            to=terms.to,
            keep=terms.keep,
            force=terms.force,
            restored=restored,
            write_brief=partial(briefs.brief_for, is_prompt=bool(terms.claim)),
            expected=terms.expected,
            claim=terms.claim,
            present=() if restored else awaited.had_in(seen.config, os.path.abspath(terms.folder)),
        )
        if not seen.config.dry_run:
            taken["warnings"] += runs.end_outdated(seen.config, card)
        return card, taken

    if not terms.apply:
        card, taken = claim(None)
        return card, _with_rules(seen, card, taken, terms)
    claimed = None
    try:
        with _restoration(seen, ref, terms) as restoration:
            card, taken = claimed = claim(restoration.result)
            restoration.write()
    except HandoffError as error:
        if not claimed:
            raise
        message = f"The task is now with {title_of(taken['owner'])}, but its work is not restored."
        raise HandoffError(error.code, f"{message} {error.message}", error.hint) from None
    warnings = [*taken["warnings"], *restoration.result["warnings"]]
    return card, _with_rules(seen, card, {**taken, "restored": restoration.result, "warnings": warnings}, terms)


def _with_rules(seen: Observation, card: Card, taken: Taken, terms: Terms) -> Taken:
    """Adds the instruction files that the new owner lacks. They are read once carried work is in place."""
    owner = owner_of(card)
    is_resumed = terms.claim and terms.to and terms.to.session
    if owner.is_person or is_resumed:
        return taken
    successor = instructions.Successor(agent_named(owner.agent), terms.is_headless, terms.variables)
    lacking = instructions.lacking(seen, card, successor, None if terms.folder == os.curdir else terms.folder)
    warnings = [*taken["warnings"], *filter(None, [lacking_line(owner.agent, lacking)])]
    return {**taken, "brief": taken["brief"] + rules_text(lacking), "warnings": warnings}


def apply_carried(config: Config, ref: str, with_commits: bool, accept: Sequence[str]) -> Restored:
    terms = Terms(branching=branching_for(with_commits), accept=accept)
    with _restoration(look_for_carried(config), ref, terms) as restoration:
        restoration.write()
    return restoration.result


def _restoration(seen: Observation, ref: str, terms: Terms) -> AbstractContextManager[restore.Restoration]:
    wanted = wanted_for(seen, ref)
    return restore.prepared(seen.config, wanted, terms.branching, os.path.abspath(terms.folder), terms.accept)


def look_for_carried(config: Config) -> Observation:
    """The last fetch may be from just before the work was carried."""
    if remote := remote_of(config):
        pull(remote, [])
    return observe(config, since=0)


def hand_back(config: Config, ref: str | None, actor: Actor, note: str | None, with_work: bool) -> HandedBack:
    if not with_work:
        return owners.hand_back(look(config), ref, actor, note)
    seen = observe(config, since=0)
    require_owner(card := task_of(seen.fleet(), ref, actor, by_word=True), actor, or_person=True)
    carried = carry(seen, card["id"])
    if unsent := carried["problem"]:
        message = f"The task was not handed back, because its work could not be sent. {unsent['message']}"
        raise HandoffError(unsent["code"], message, "Run this again, or hand it back without --carry.")
    return {**owners.hand_back(seen, ref, actor, note), "carried": carried}


def verify_task(config: Config, ref: str | None, actor: Actor | None, run: Sequence[str]) -> Verification:
    seen = intake.catch_up(observe(config))
    fleet = seen.fleet()
    card = task_of(fleet, ref, actor, by_word=bool(actor and actor.is_person))
    if card["status"] not in ENDED:
        card = intake.with_stops(seen, fleet, card)  # in case they could not be logged
    result = verify.verify(config, card)
    with suppress(HandoffError):  # with no clone of the project here, there is no folder to judge
        if missing := awaited.not_applied(config, fleet.marks, None, card, files.locate(config, card["project"])):
            message = awaited.notice(missing, shown_id(fleet, card["id"]))
            result["findings"].insert(0, {"code": "WORK_NOT_APPLIED", "message": message})
            result["ok"] = False
    return verify.run_commands(config, card, result, run) if run else result


def resume(config: Config, ref: str) -> Resumable:
    return resumable(observe(config, since=0), ref)


def resumable(seen: Observation, ref: str) -> Resumable:
    config, found = seen.config, resuming.resume(seen, ref)
    session, card = resolve(fleet := seen.fleet(), ref)
    if missing := awaited.not_applied(config, fleet.marks, session, card, found["cwd"]):
        found["warnings"].append(awaited.notice(missing, shown_id(fleet, card["id"]) if card else found["command"][-1]))
    return found
