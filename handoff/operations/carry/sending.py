"""Captures a checkout's work for a session or a task, stores it in the index and sends it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import project
from handoff.base.redact import without_credentials
from handoff.base.text import scrub
from handoff.errors import HandoffError, problem
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, remote_url
from handoff.index.store import Store
from handoff.operations.carry import digests, lineage, plans, storage
from handoff.operations.carry.capture import Capture, capture
from handoff.operations.carry.filtering import Judge, described
from handoff.operations.carry.pending import send_and_drop
from handoff.operations.carry.storage import Parcel
from handoff.operations.carry.work import Work, read_work
from handoff.operations.entries import mark_change, new_mark
from handoff.operations.journal import disk
from handoff.operations.journal.checkout import Checkout, Holding, opened
from handoff.operations.journal.scratch import differing
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.sync import remote_of, sync
from handoff.operations.sharing.team import Audience
from handoff.operations.tasks import files
from handoff.rules.custody import ENDED
from handoff.rules.listing import captures_of, holds_work, stop_name, waiting_captures
from handoff.rules.refs import resolve

if TYPE_CHECKING:
    from handoff.formats import model
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import Carried, ListedSession, Problem


_MAX_FOLLOWS, _MAX_ANCESTORS = 20, 100


class Subject(NamedTuple):
    """What is carried, and for which session or task."""

    folder: str
    session: ListedSession | None
    card: Card | None
    with_conversation: bool = True
    # If it goes back unasked to where the task's work came from: what its runs changed. No other change goes along.
    returns: frozenset[str] | None = None


class Packed(NamedTuple):
    parcel: Parcel
    holding: Holding  # its id is that of the mark, which is yet to be made
    built_on: list[Holding]


def destination(config: Config) -> str:
    return without_credentials(remote_url(config.store) or config.store)


def carry(seen: Observation, ref: str, include: Sequence[str] = ()) -> Carried:
    return carry_subject(seen, _subject(seen.config, *resolve(seen.fleet(), ref)), include)


def carry_subject(seen: Observation, subject: Subject, include: Sequence[str] = ()) -> Carried:
    config = seen.config
    earlier = waiting_captures(captures_of(seen.fleet(), subject.session, subject.card))
    mark, is_stored = store_capture(seen, subject, include)
    failure = _send(seen, mark)
    carried = mark["carried"]
    waiting = [old for old in earlier if old["mark"] not in carried["builds_on"] and holds_work(old)]
    warnings = [_still_waits(old) for old in waiting]
    if failure:
        warnings.append(f"It is only on this machine until a sync succeeds. {failure['message']}")
    return {
        "files": carried["files"],
        "commits": len(carried["commits"]),
        "bytes": carried["bytes"],
        "left_out": carried["left_out"],
        "destination": destination(config),
        "warnings": warnings,
        "project": project.work_tree(subject.folder) or subject.folder,
        "capture": mark["mark"] if is_stored else None,
        "sent": not failure,
        "conversation": is_stored and "conversation" in carried,
        "replaced": [old["mark"] for old in earlier if old["mark"] in carried["builds_on"] and is_stored],
        "waiting": [old["mark"] for old in waiting],
        "problem": failure,
    }


def _send(seen: Observation, mark: Mark) -> Problem | None:
    """Another machine finds a capture by its mark on main, and this one may be closed the next moment."""
    config = seen.config
    if config.offline:
        return problem(mark["mark"], HandoffError("REMOTE_UNREACHABLE", "The remote was not asked."))
    if failure := next((unsent for unsent in send_and_drop(seen.at_head()) if unsent["path"] == mark["mark"]), None):
        return failure
    try:
        if remote := remote_of(config):
            sync(remote)
    except HandoffError as error:
        return problem(mark["mark"], error)
    return None


def _still_waits(mark: Mark) -> str:
    return (
        f"The work that {mark['carried']['by']} carried at {mark['at']} is not in this checkout, so it is kept."
        f" `handoff carry {mark['mark']} --apply` restores it."
    )


def _subject(config: Config, session: ListedSession | None, card: Card | None) -> Subject:
    if card and card["status"] in ENDED:
        raise HandoffError("TASK_ENDED", f"Task {card['id']} is {card['status']}.")
    if card:
        return Subject(files.locate(config, card["project"]), session, card)
    if session and (folder := files.own_folder(config, files.project_of(session))):
        return Subject(folder, files.as_moved(config, session), None)
    hint = "Run this on its own host. To restore its work here, add --apply."
    raise HandoffError("PROJECT_NOT_FOUND", "That session's folder is not on this machine.", hint)


def store_capture(seen: Observation, subject: Subject, include: Sequence[str]) -> tuple[Mark, bool]:
    """The mark, and whether it was stored. A capture of nothing is not, while other work waits."""
    config, earlier = seen.config, captures_of(seen.fleet(), subject.session, subject.card)
    config.require_included(subject.folder, project.work_tree(subject.folder) or "")
    session = subject.session or (subject.card.get("session") if subject.card else None)
    audience = Audience(config, seen.index)
    if not (subject.card and audience.has_task(subject.card)):
        audience.require_project(subject.folder)
    with_conversation = subject.with_conversation and audience.gets_conversations
    digest = digests.digest_for(seen, session, subject.card) if session and with_conversation else None
    with opened(config, subject.folder) as checkout:
        packed = _pack(checkout, _specs(config, subject), include, earlier, subject.returns)
        mark, parcel = _mark(config, subject, packed.holding.carried), packed.parcel
        carried = mark["carried"]
        if session and digest:
            parcel = parcel._replace(conversation=digests.packed(seen, session, subject.card, digest))
            carried["conversation"] = stop_name(session)
        if not holds_work(mark) and earlier and not any(old["mark"] in carried["builds_on"] for old in earlier):
            return mark, False
        checkout.keep_pack(mark["mark"], parcel.pack)
        holding = packed.holding._replace(id=mark["mark"], carried=carried)
        checkout.save(checkout.standing.holding([*reversed(packed.built_on), holding]))
        checkout.drop_spare_packs()

    def edit(store: Store, index: IndexState) -> Change:
        storage.put(store, mark["mark"], parcel)
        return mark_change(store, index, mark, f"Carry {carried['files']} changed files from {config.host}")

    record(seen._replace(carrying=mark.get("session_id")), edit, wake=False)
    return mark, True


def _pack(
    checkout: Checkout, specs: list[str], include: Sequence[str], earlier: list[Mark], only: frozenset[str] | None
) -> Packed:
    git = checkout.git
    if checkout.standing.unfinished:
        hint = "Finish it with `handoff carry REF --apply`, or take it back with `handoff carry --undo`."
        raise HandoffError("RESTORE_UNFINISHED", f"A restore in {git.top} stopped half-way.", hint)
    judge = Judge(checkout.config, git, {_included(git.top, path) for path in include})
    work = read_work(git, judge, None if only is None else only | _paths_in(checkout, earlier))
    built_on = lineage.still_here(checkout, work)
    built_on += _adopted(checkout, work, earlier, lineage.ancestry(built_on))
    taken = capture(git, judge, work, built_on)
    judge.require_nothing_forgotten(taken.pack)
    ancestors = [held for held in checkout.standing.holdings if held.id in lineage.ancestry(built_on)]
    plans_here = plans.digests(git.top, {path for holding in ancestors for path in holding.plans})
    texts, refused = plans.gather(git, judge, [*specs, *(os.path.join(git.top, path) for path in plans_here)])
    parcel = Parcel(texts, taken.unknown, taken.pack)
    carried = _describe(checkout, taken._replace(left_out=taken.left_out | refused), parcel, built_on, earlier)
    included = sorted({*judge.included, *(path for held in built_on for path in held.included)})
    holding = Holding("", carried, work.head, 0, plans_here, taken.unknown, included)
    return Packed(parcel, lineage.dated(git, holding), built_on)


def _paths_in(checkout: Checkout, marks: list[Mark]) -> set[str]:
    """Returns the paths that these captures changed, as far as this checkout has had them."""
    git, held = checkout.git, [mark["carried"] for mark in marks if checkout.load_pack(mark["mark"])]
    return {path for each in held for path in differing(git.files(each["base"]), git.files(each["tree"]))}


def _included(top: str, given: str) -> str:
    path = files.stored_path(top, given)
    if os.path.isabs(path) and os.path.isfile(path):  # a plan
        return os.path.realpath(path)
    if os.path.isabs(path) or not disk.is_file(top, path) or ".git" in path.split("/"):
        raise HandoffError("BAD_USAGE", f"--include: {given} is not a file in {top}.", "Name each file by its path.")
    return path


def _specs(config: Config, subject: Subject) -> list[str]:
    session = subject.session or (subject.card and subject.card.get("session"))
    return session.get("clues", {}).get("specs", []) if session and session["host"] == config.host else []


def _adopted(checkout: Checkout, work: Work, earlier: list[Mark], known: list[str]) -> list[Holding]:
    """Captures by a release that kept no record of checkouts, where the files show that the work goes on from them."""
    git, adopted = checkout.git, []
    for id, carried in ((mark["mark"], mark["carried"]) for mark in earlier):
        if lineage.is_unchecked(carried) and id not in known:
            with suppress(HandoffError):  # it then stays, beside the new capture
                git.load(pack := storage.get(checkout.config, id).pack)
                if carried["tree"] == work.tree or lineage.shows_in(git, carried["base"], carried["tree"], work.tree):
                    checkout.keep_pack(id, pack)
                    start = git.merge_base(lineage.tip(carried), work.head)
                    adopted.append(lineage.dated(git, Holding(id, carried, start, 0, {}, [])))
    return adopted


def _mark(config: Config, subject: Subject, carried: model.Carried) -> Mark:
    mark = new_mark(config, "carry")
    if subject.card:
        mark["task"] = subject.card["id"]
    elif session := subject.session:
        mark |= {
            "agent": session["agent"],
            "host": session["host"],
            "session_id": session["id"],
            "stopped_at": session["stopped_at"],
            "title": session["title"],
            "cwd": session["cwd"],
        }
    if subject.returns is not None:
        mark["returns"] = True
    mark["carried"] = scrub(carried)
    return mark


def _describe(
    checkout: Checkout, taken: Capture, parcel: Parcel, built_on: list[Holding], earlier: list[Mark]
) -> model.Carried:
    follows = [tree for holding in built_on for tree in _checked_trees(holding.carried)]
    # The length of `follows` orders a task's captures, so it is padded to exceed every earlier one's.
    length = max((len(old["carried"]["follows"]) + 1 for old in earlier), default=0)
    return {
        "by": checkout.config.host,
        "repository": project.repository(checkout.top),
        "branch": checkout.git.branch(),
        "base": taken.base,
        "commits": taken.commits,
        "tree": taken.tree,
        "builds_on": lineage.ancestry(built_on)[:_MAX_ANCESTORS],
        "follows": ([taken.tree] * (length - len(follows)) + follows)[-_MAX_FOLLOWS:],
        "files": taken.files + len(parcel.plans),
        "bytes": len(taken.pack) + sum(map(len, parcel.plans.values())),
        "plans": list(parcel.plans),
        "left_out": described(taken.left_out),
    }


def _checked_trees(carried: model.Carried) -> list[str]:
    return [carried["tree"]] if lineage.is_unchecked(carried) else [*carried["follows"], carried["tree"]]
