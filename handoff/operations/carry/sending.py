"""Carrying now, and carrying at every stop."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import project
from handoff.base.redact import without_credentials
from handoff.base.text import scrub
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_ALWAYS
from handoff.home import state
from handoff.home.config import Config
from handoff.index.contents import IndexState
from handoff.index.layout import Change, remote_url
from handoff.index.store import Store
from handoff.operations.carry import digests, disk, lineage, plans, shelf
from handoff.operations.carry.capture import Capture, capture
from handoff.operations.carry.checkout import Checkout, Holding, opened
from handoff.operations.carry.scratch import Scratch
from handoff.operations.carry.shelf import Parcel
from handoff.operations.carry.tending import tend
from handoff.operations.carry.travel import Judge, described
from handoff.operations.carry.work import Work, read_work
from handoff.operations.entries import mark_change, new_mark
from handoff.operations.scan.observation import Observation
from handoff.operations.scan.refresh import record
from handoff.operations.tasks import files
from handoff.rules.custody import ENDED
from handoff.rules.listing import all_sessions, captures_of, is_taken, waiting_captures
from handoff.rules.refs import resolve

if TYPE_CHECKING:
    from handoff.formats import model
    from handoff.formats.model import Card, Mark
    from handoff.formats.results import Carried, CarrySetting, ListedSession

_MAX_FOLLOWS, _MAX_ANCESTORS = 20, 100
# The first release carried only code, so `--always` sends a conversation only where it was asked for since.
_WITH_CONVERSATION = ("state", "carry-conversations.json")


class Subject(NamedTuple):
    """What is carried, and for which session or task."""

    folder: str
    session: ListedSession | None
    card: Card | None
    with_conversation: bool = True


def destination(config: Config) -> str:
    return without_credentials(remote_url(config.store) or config.store)


def set_always(config: Config, on: bool) -> CarrySetting:
    if not project.work_tree(os.getcwd()):
        raise HandoffError("NOT_A_REPOSITORY", "This folder is not in a git repository.", "Run this in the project.")
    top = os.path.realpath(files.project_here(config)["folder"])
    others = {folder: since for folder, since in state.load(config.path(CARRY_ALWAYS)).items() if folder != top}
    if not state.save(config.path(CARRY_ALWAYS), others | ({top: stamp(config.now)} if on else {})):
        raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.")
    state.save(path := config.path(*_WITH_CONVERSATION), state.load(path) | {top: on})
    return {"project": top, "always": on, "destination": destination(config)}


def carry(seen: Observation, ref: str, include: Sequence[str] = ()) -> Carried:
    config = seen.config
    subject = _subject(config, *resolve(seen.fleet(), ref))
    earlier = waiting_captures(captures_of(seen.fleet(), subject.session, subject.card))
    mark, is_stored = _capture(seen, subject, include, unattended=False)
    failure = next((unsent for unsent in tend(seen.at_head()) if unsent["path"] == mark["mark"]), None)
    carried = mark["carried"]
    waiting = [old for old in earlier if old["mark"] not in carried["builds_on"] and not _is_empty(old["carried"])]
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


def _still_waits(mark: Mark) -> str:
    return (
        f"The work that {mark['carried']['by']} carried at {mark['at']} is not in this checkout, so it is kept."
        f" `handoff carry {mark['mark']} --apply` restores it."
    )


def _is_empty(carried: model.Carried) -> bool:
    return not carried["files"] and not carried["commits"]


def _subject(config: Config, session: ListedSession | None, card: Card | None) -> Subject:
    if card and card["status"] in ENDED:
        raise HandoffError("TASK_ENDED", f"Task {card['id']} is {card['status']}.")
    if card:
        return Subject(files.locate(config, card["project"]), session, card)
    if session and session["host"] == config.host and os.path.isdir(session["cwd"]):
        return Subject(session["cwd"], session, None)
    hint = "Run this on its own host. To restore its work here, add --apply."
    raise HandoffError("PROJECT_NOT_FOUND", "That session's folder is not on this machine.", hint)


def _capture(seen: Observation, subject: Subject, include: Sequence[str], unattended: bool) -> tuple[Mark, bool]:
    """The mark, and whether it was stored. A capture of nothing is not, while other work waits."""
    config, earlier = seen.config, captures_of(seen.fleet(), subject.session, subject.card)
    config.require_included(subject.folder, project.work_tree(subject.folder) or "")
    session = subject.session or (subject.card.get("session") if subject.card else None)
    digest = digests.digest_for(seen, session, subject.card) if session and subject.with_conversation else None
    with opened(config, subject.folder) as checkout:
        git = checkout.git
        if checkout.standing.unfinished:
            hint = "Finish it with `handoff carry REF --apply`, or take it back with `handoff carry --undo`."
            raise HandoffError("RESTORE_UNFINISHED", f"A restore in {git.top} stopped half-way.", hint)
        judge = Judge(config, git, {_included(git.top, path) for path in include})
        work = read_work(git, judge)
        built_on = lineage.still_here(checkout, work)
        built_on += _adopted(checkout, work, earlier, lineage.ancestry(built_on), unattended)
        taken = capture(git, judge, work, built_on)
        ancestors = [held for held in checkout.standing.holdings if held.id in lineage.ancestry(built_on)]
        plans_here = plans.digests(git.top, {path for holding in ancestors for path in holding.plans})
        specs = [*_specs(config, subject), *(os.path.join(git.top, path) for path in plans_here)]
        texts, refused = plans.gather(git, judge, specs)
        parcel = Parcel(texts, taken.unknown, taken.pack)
        taken = taken._replace(left_out=taken.left_out | refused)
        mark = _mark(config, subject, _description(checkout, taken, parcel, built_on, earlier))
        carried = mark["carried"]
        if session and digest:
            parcel = parcel._replace(conversation=digests.packed(session, digest))
            carried["conversation"] = digests.stop_name(session)
        if _is_empty(carried) and earlier and not any(old["mark"] in carried["builds_on"] for old in earlier):
            return mark, False
        checkout.keep_pack(mark["mark"], taken.pack)
        included = sorted({*judge.included, *(path for held in built_on for path in held.included)})
        holding = Holding(mark["mark"], carried, work.head, int(time.time()), plans_here, taken.unknown, included)
        checkout.save(checkout.standing.holding([*reversed(built_on), holding]))
        checkout.drop_spare_packs()

    def edit(store: Store, index: IndexState) -> Change:
        # Under the same lock as its mark, so that nobody takes the ref for an orphan.
        shelf.put(store, mark["mark"], parcel)
        return mark_change(store, index, mark, f"Carry {taken.files} changed files from {config.host}")

    record(seen, edit, wake=False)
    return mark, True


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


def _adopted(checkout: Checkout, work: Work, earlier: list[Mark], known: list[str], unattended: bool) -> list[Holding]:
    """Captures by a release that kept no record of checkouts, where the files show that the work goes on from them."""
    git, adopted = checkout.git, []
    for id, carried in ((mark["mark"], mark["carried"]) for mark in earlier):
        if lineage.is_unchecked(carried) and id not in known:
            with suppress(HandoffError):  # it then stays, beside the new capture
                git.load(pack := shelf.get(checkout.config, id, unattended).pack)
                if carried["tree"] == work.tree or lineage.shows_in(git, carried["base"], carried["tree"], work.tree):
                    checkout.keep_pack(id, pack)
                    start = git.merge_base(lineage.tip(carried), work.head)
                    adopted.append(Holding(id, carried, start, int(time.time()), {}, []))
    return adopted


def _description(
    checkout: Checkout, taken: Capture, parcel: Parcel, built_on: list[Holding], earlier: list[Mark]
) -> model.Carried:
    # Earlier releases replace any tree that `follows` lists, and take the capture with the longest list for the latest.
    follows = [tree for holding in built_on for tree in _checked_trees(holding.carried)]
    if any(_hides_work(checkout.git, holding, taken) for holding in built_on):
        follows = []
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


def _hides_work(git: Scratch, holding: Holding, taken: Capture) -> bool:
    """Whether a path that is left out may hold earlier work, which a release that ignores `unknown` would revert."""
    trees = holding.carried["tree"], taken.tree
    return any(path in holding.unknown or len({git.files(t).get(path) for t in trees}) > 1 for path in taken.unknown)


def _checked_trees(carried: model.Carried) -> list[str]:
    return [carried["tree"]] if lineage.is_unchecked(carried) else [*carried["follows"], carried["tree"]]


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
        }
    mark["carried"] = scrub(carried)
    return mark


def carry_new_stops(seen: Observation, unattended: bool) -> None:
    """In the projects that asked for it, each stop once."""
    config, fleet, always = seen.config, seen.fleet(), state.load(seen.config.path(CARRY_ALWAYS))
    latest = {
        (m["carried"]["by"], m.get("task") or m.get("session_id")): m["at"]
        for m in seen.index.marks
        if m["type"] == "carry"
    }
    for session in all_sessions(fleet) if always else ():
        tops = project.work_tree(session["cwd"]), project.main_work_tree(session["cwd"])
        top = next((real for real in map(os.path.realpath, filter(None, tops)) if real in always), "")
        since = always.get(top)
        if session["host"] != config.host or not since or session["stopped_at"] < since:
            continue
        card = resolve(fleet, session["ref"])[1]
        carried_at = max(latest.get((config.host, name), "") for name in (session["id"], session.get("task")))
        if carried_at < session["stopped_at"] and not is_taken(session) and not (card and card["status"] in ENDED):
            agreed = state.load(config.path(*_WITH_CONVERSATION)).get(top) is True
            _capture(seen, Subject(session["cwd"], session, card, agreed), (), unattended)
