"""Makes the entry of a stop: its title, its work, and the clues to its project."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, cast

from handoff.agents import agent_named, project
from handoff.agents.scan import QUICKLY_READ, Scan, Scope, Stop
from handoff.base.text import headline, publishable
from handoff.base.times import stamp
from handoff.home.config import Config
from handoff.operations.scan import conversation
from handoff.rules import snapshots

if TYPE_CHECKING:
    from handoff.formats.model import Checkout, Clues, Session
    from handoff.operations.scan.conversation import Outline

_KEPT = ("repository", "branch", "head", "checkout")


class Describer:
    """It serves one scan, in which many stops share a folder."""

    def __init__(self, config: Config, scope: Scope) -> None:
        self._config, self._scope = config, scope
        self._room = 0 if scope.is_wanted else QUICKLY_READ
        self.has_left_work = False  # whether a recent stop's conversation is left to the worker
        self._checkout_of = functools.cache(lambda folder: checkout_now(config, folder))
        self._repository_of, self._head_in = functools.cache(project.repository), functools.cache(project.head)
        self._branch_of, self._switches_in = functools.cache(project.branch), functools.cache(project.switches)
        self._plans_in = functools.cache(project.plans_in)

    def entry(self, scan: Scan, stop: Stop) -> Session:
        """Returns what is listed and published of a stop. The fields named here are all that a scan publishes."""
        file, before = scan.files[stop.id], _published_entry(scan, stop)
        if before and self._scope.is_wanted:
            return before
        session = self.bare_entry(stop, before)
        is_recent = snapshots.is_recent(session, self._config.now)
        # With no table to go by, what was read from the unchanged file before is still right.
        unchanged = before if scan.is_published(stop.id, file, stop.failure) else None
        outline = None
        if is_recent or (self._scope.since == 0 and not self._scope.is_narrow):
            outline = self._outline(scan, stop, is_recent, is_published=bool(unchanged and "work" in unchanged))
        if unchanged and not (outline or stop.about.title) and (scan.is_partial or file.size > QUICKLY_READ):
            session["title"] = unchanged["title"]
        elif self._scope.lists(stop.failure, scan.now) or not scan.is_partial:
            session["title"] = scan.title(stop.id, file, stop.about) or session["title"]
        if outline and outline["work"]:
            session["work"] = outline["work"]
        elif is_recent and not outline and unchanged and "work" in unchanged:
            session["work"] = unchanged["work"]
        published_specs = before.get("clues", {}).get("specs", []) if before else []
        plans = [*stop.about.plans, *(outline["plans"] if outline else published_specs)]
        session["clues"]["specs"] = self._specs(stop, plans, published_specs)
        session["access"]["resume"] = bool(stop.about.resumable and agent_named(scan.agent).resume)
        return session

    def bare_entry(self, stop: Stop, before: Session | None = None) -> Session:
        """Returns an entry without what only the conversation tells."""
        about, failure, now = stop.about, stop.failure, self._config.now
        id, published = _safe_id(stop.id), before.get("clues", {}) if before else {}
        cwd = _publishable(about.folders[0] if about.folders else "", before["cwd"] if before else None)
        session = snapshots.new_session(id, about.title or f"Untitled session {id[:8]}", cwd, *failure[:3], now)
        asks_git = snapshots.is_recent(session, now) and not self._scope.is_wanted  # a hook has no time for that
        session["clues"] = {
            "transcript": _publishable(stop.transcript, published.get("transcript")),
            "specs": [],
            **self._project_clues(stop, published, asks_git),
        }
        session["access"] = {"observe": True, "take_over": True, "resume": True}
        session["recorded_by"] = snapshots.SCAN
        if failure.window:
            session["window"] = failure.window
        if failure.model:
            session["model"] = headline(failure.model, 80)
        if failure.unsure:
            session["unsure"] = True
            session["next_action"] = "Read its error with `handoff explain` on its host: it may or may not be a limit."
        if stop.continued_in:
            session["continued_in"] = _safe_id(stop.continued_in)
            session["next_action"] = f"Look at its fork, {session['continued_in']}, which went on with the work."
        return session

    def _outline(self, scan: Scan, stop: Stop, is_recent: bool, is_published: bool) -> Outline | None:
        """Reads the conversation if the scan must, or if that is quick."""
        file = scan.files[stop.id]
        if known := conversation.known_outline(scan, stop.id, file):
            return known
        if not is_recent and self._scope.needs == "recent":
            return None
        if not (is_recent and self._scope.needs in ("all", "recent")):
            if file.size > self._room or (is_published and scan.is_partial):
                self.has_left_work |= is_recent
                return None
            self._room -= file.size
        return conversation.read_outline(self._config, scan, stop.id, file)

    def _specs(self, stop: Stop, plans: list[str], published: list[str]) -> list[str]:
        in_folder = self._plans_in(stop.about.folders[0]) if stop.about.folders else []
        paths = [path for path in [*plans, *in_folder] if not self._config.excludes(path)]
        return list(dict.fromkeys(_publishable(path, *published) for path in paths))[: project.MAX_SPECS]

    def _project_clues(self, stop: Stop, published: Clues, asks_git: bool) -> Clues:
        """The project is noted when the stop is first seen. Of an old stop, git cannot say how its folder stood."""
        known = cast("Clues", {key: value for key, value in published.items() if value and key in _KEPT})
        if "checkout" in known:
            return {"repository": None, "branch": None, "head": None, **known}
        about = stop.about
        folder = about.folders[0] if about.folders else ""
        branch, head = self._position(folder, stop) if asks_git else (about.branch, about.head)
        found: Clues = {
            "repository": publishable(about.repository or self._repository_of(folder) or "", 500) or None,
            "branch": publishable(branch or "", 200) or None,
            "head": publishable(head or "", 64) or None,
        }
        if asks_git and (checkout := self._checkout_of(folder)):
            found["checkout"] = checkout
        return found | known

    def _position(self, folder: str, stop: Stop) -> tuple[str | None, str | None]:
        """Returns the branch and the commit. Git's log decides, since a client may miss a switch or name no branch."""
        about, switches = stop.about, self._switches_in(folder)
        since = next((each for each in switches if stop.failure.at < each.at <= self._config.now), None)
        branch = since.branch if since else self._branch_of(folder)
        if about.branch and not switches:
            branch = about.branch
        if since and since.branch == branch:
            return branch, since.commit
        return branch, self._head_in(folder, branch) or about.head


def checkout_now(config: Config, folder: str) -> Checkout | None:
    """Returns what will identify the checkout around `folder` later. None if there is no such folder."""
    from handoff.base.folder_ids import folder_id

    if not (top := project.checkout_around(folder)):
        return None
    checkout: Checkout = {"top": publishable(top), "id": folder_id(top)}
    main = project.main_work_tree(top)
    if main and main != top:
        checkout["main_id"] = folder_id(main)
        checkout["main"] = publishable(main)
    if main and not project.repository(top):
        checkout["root"] = project.root_commit(top, config.env)
    return checkout


def _published_entry(scan: Scan, stop: Stop) -> Session | None:
    """Returns the entry of that very stop in the index, and not of another stop of the same session."""
    known = scan.published.get(stop.id)
    if not known or known["stopped_at"] != stamp(stop.failure.at):
        return None
    return known if (known["reason"], known.get("continued_in")) == (stop.failure.reason, stop.continued_in) else None


def _publishable(path: str, *published: str | None) -> str:
    """A path that is published already needs no search for secrets."""
    return path if path in published else publishable(path)


def _safe_id(name: str) -> str:
    """Ids come from file names, which people copy and rename."""
    return re.sub(r"[^A-Za-z0-9._:-]", "_", name).lstrip("._:-")[:128] or "unnamed"
