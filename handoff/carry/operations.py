"""Carrying now, carrying at every stop, and clearing away captures that are no longer needed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff import state
from handoff.agents import project
from handoff.carry import REFS, shelf
from handoff.carry.capture import capture, objection
from handoff.carry.scratch import Scratch
from handoff.config import Config
from handoff.custody import ENDED
from handoff.entries import mark_change, new_mark
from handoff.errors import HandoffError
from handoff.index.layout import Change, remote_url
from handoff.index.store import Store
from handoff.index.view import View
from handoff.listing import all_sessions, captures_of, is_taken, stop_key
from handoff.look import Look
from handoff.picture import Picture, dismissals, in_force
from handoff.redact import without_credentials
from handoff.refresh import record
from handoff.tasks import files
from handoff.tasks.refs import resolve
from handoff.text import scrub
from handoff.times import stamp
from handoff.vocabulary import CARRY_ALWAYS

if TYPE_CHECKING:
    from handoff.model import Card, Mark
    from handoff.results import Carried, CarrySetting, ListedSession


def destination(config: Config) -> str:
    return without_credentials(remote_url(config.store) or config.store)


def set_always(config: Config, on: bool) -> CarrySetting:
    if not project.work_tree(os.getcwd()):
        raise HandoffError("NOT_A_REPOSITORY", "This folder is not in a git repository.", "Run this in the project.")
    top = os.path.realpath(files.project_here(config)["folder"])
    others = {folder: since for folder, since in state.load(config.path(CARRY_ALWAYS)).items() if folder != top}
    if not state.save(config.path(CARRY_ALWAYS), others | ({top: stamp(config.now)} if on else {})):
        raise HandoffError("INDEX_READ_ONLY", f"{config.home} cannot be written from here.")
    return {"project": top, "always": on, "destination": destination(config)}


def carry(config: Config, ref: str) -> Carried:
    look = Look(config, since=0)
    session, card = resolve(look.picture(), ref)
    if card and card["status"] in ENDED:
        raise HandoffError("TASK_ENDED", f"Task {card['id']} is {card['status']}.")
    if card:
        folder = files.locate(config, card["project"])
    elif session and session["host"] == config.host and os.path.isdir(session["cwd"]):
        folder = session["cwd"]
    else:
        raise HandoffError(
            "PROJECT_NOT_FOUND", "That session's folder is not on this machine.", "Run this on its own host."
        )
    mark = _capture(look, folder, session, card)
    warnings = []
    try:
        shelf.send(config, mark["mark"], unattended=False)
    except HandoffError as error:
        warnings.append(f"It is only on this machine until a sync succeeds. {error.message}")
    tend(Look(config))
    carried = mark["carried"]
    return {
        "files": carried["files"],
        "commits": len(carried["commits"]),
        "bytes": carried["bytes"],
        "left_out": carried["left_out"],
        "destination": destination(config),
        "warnings": warnings,
    }


def _capture(look: Look, folder: str, session: ListedSession | None, card: Card | None) -> Mark:
    config = look.config
    with Scratch(folder, config.env) as git:
        config.require_included(folder, git.top)
        taken = capture(git)
        specs = session.get("clues", {}).get("specs", []) if session and session["host"] == config.host else []
        plans = dict(_plans(git, specs, taken.left_out))
    mark = new_mark(config, "carry")
    if card:
        mark["task"] = card["id"]
    elif session:
        mark |= {
            "agent": session["agent"],
            "host": session["host"],
            "session_id": session["id"],
            "stopped_at": session["stopped_at"],
        }
    earlier = [old["carried"] for old in captures_of(look.picture(), session, card)]
    left_out = [f"{path} ({reason})" for path, reason in taken.left_out.items()]
    mark["carried"] = {
        "by": config.host,
        "repository": project.repository(folder),
        "base": taken.base,
        "commits": taken.commits,
        "tree": taken.tree,
        "follows": [tree for old in earlier for tree in (*old["follows"], old["tree"])][-20:],
        "files": taken.files + len(plans),
        "bytes": len(taken.pack) + sum(map(len, plans.values())),
        "plans": list(plans),
        "left_out": left_out[:100] + [f"{len(left_out) - 100} more"] * (len(left_out) > 100),
    }
    mark.update(scrub(mark))

    def edit(store: Store, view: View) -> Change:
        # Under the same lock as its mark, so that nobody takes the ref for an orphan.
        shelf.put(store, mark["mark"], {"plans": plans}, taken.pack)
        return mark_change(store, view, mark, f"Carry {taken.files} changed files from {config.host}")

    record(look, edit, wake=False)
    return mark


def _plans(git: Scratch, specs: list[str], left_out: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Those that the capture does not hold anyway."""
    for path in specs:
        if path.endswith(".md") and os.path.isfile(path) and git.attempt("check-ignore", "-q", "--", path).status != 1:
            with open(path, "rb") as file:
                if reason := objection(path, os.path.getsize(path), file.read):
                    left_out[path] = reason
                else:
                    file.seek(0)
                    yield os.path.basename(path), file.read().decode(errors="replace")


def tend(look: Look, unattended: bool = False) -> None:
    """Sends what is still unsent, and deletes what nobody will need, here and on the remote."""
    config, picture = look.config, look.picture()
    marks = [mark for mark in picture.marks if mark["type"] == "carry"]
    spent = []
    try:
        for mark in marks:
            if _is_needed(picture, mark):
                shelf.send(config, mark["mark"], unattended)
            else:
                shelf.drop_there(config, mark["mark"], unattended)
                spent.append(mark["mark"])
    except HandoffError as error:
        if not error.code.startswith("REMOTE_"):  # otherwise the next sync tries again
            raise

    def edit(store: Store, view: View) -> Change | None:
        current = {mark["mark"] for mark in in_force(view.marks)} - set(spent)
        for id in set(shelf.held(config)) - current:
            shelf.drop_here(config, id)
        undo: Mark = {**new_mark(config, "undo"), "undoes": spent}
        return mark_change(store, view, undo, "Delete carried work that is no longer needed") if spent else None

    if any(mark["type"] == "carry" for mark in look.view.marks) or os.path.isdir(os.path.join(config.store, REFS)):
        record(look, edit)


def _is_needed(picture: Picture, mark: Mark) -> bool:
    cards = [card for card in picture.cards if mark in captures_of(picture, None, card)]
    if cards:
        return any(card["status"] not in ENDED and captures_of(picture, None, card)[-1] == mark for card in cards)
    place = mark.get("agent"), mark.get("host")
    session = next(
        (s for s in all_sessions(picture) if (s["agent"], s["host"]) == place and s["id"] == mark.get("session_id")),
        None,
    )
    if not session:
        # Only a snapshot that can be read shows that the session went on.
        return all((snapshot["agent"], snapshot["host"]) != place for snapshot in picture.snapshots)
    return stop_key(session) not in dismissals(picture.marks) and captures_of(picture, session, None)[-1] == mark


def carry_new_stops(look: Look) -> None:
    """In the projects that asked for it, each stop once."""
    config, picture, always = look.config, look.picture(), state.load(look.config.path(CARRY_ALWAYS))
    seen = {
        (m["carried"]["by"], m.get("task") or m.get("session_id")): m["at"]
        for m in look.view.marks
        if m["type"] == "carry"
    }
    for session in all_sessions(picture) if always else ():
        since = always.get(os.path.realpath(project.work_tree(session["cwd"]) or os.devnull))
        if session["host"] != config.host or not since or session["stopped_at"] < since:
            continue
        card = resolve(picture, session["ref"])[1]
        carried_at = max(seen.get((config.host, name), "") for name in (session["id"], session.get("task")))
        if carried_at < session["stopped_at"] and not is_taken(session) and not (card and card["status"] in ENDED):
            _capture(look, session["cwd"], session, card)
