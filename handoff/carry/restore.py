"""Writes carried work into a clone. Everything is checked first, and only files of the work tree are written."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from handoff import git as program
from handoff.agents import project
from handoff.briefing import address
from handoff.carry import shelf
from handoff.carry.capture import current_tree
from handoff.carry.scratch import Scratch
from handoff.config import Config
from handoff.errors import HandoffError
from handoff.text import headline

if TYPE_CHECKING:
    from handoff.model import Mark

PLANS = ".handoff-plans"


@contextmanager
def prepared(config: Config, mark: Mark, with_commits: bool) -> Iterator[Callable[[], None]]:
    """Raises if the work cannot be restored here. Otherwise yields the function that restores it."""
    carried = mark["carried"]
    with Scratch(os.getcwd(), config.env) as git:
        theirs, ours = carried["repository"], project.repository(git.top)
        if theirs and (not ours or address(ours) != address(theirs)):
            raise HandoffError("WRONG_PROJECT", f"{git.top} is another project.", f"Run this in a clone of {theirs}.")
        base, tree = carried["base"], carried["tree"]
        if base and not git.resolve(f"{base}^{{commit}}"):
            raise HandoffError(
                "BASE_MISSING", f"This clone lacks commit {base[:12]}, on which the work builds.", "Run `git fetch`."
            )
        header, pack = shelf.get(config, mark["mark"])
        if (unpacked := git.attempt("index-pack", "--stdin", "--strict", input=pack)).status:
            raise HandoffError(
                "CAPTURE_INVALID", f"git refuses the carried work: {headline(unpacked.errors)}", "Carry it again."
            )
        here = _starting_point(git, mark, with_commits)
        for path, old, _ in git.changes(here, tree):
            full = os.path.join(git.top, path)
            # Git would overwrite an ignored file without a word.
            if not old and (os.path.isfile(full) or os.path.islink(full)) and not _behind_link(git.top, path):
                raise _dirty(f"{path} is in the way")
        if (trial := git.attempt("read-tree", "-m", "-u", "--dry-run", here, tree)).status:
            raise _dirty(headline(trial.errors))

        def restore() -> None:
            git.run("read-tree", "-m", "-u", here, tree)
            _write_plans(git.top, header.get("plans"))
            if with_commits and carried["commits"]:
                _add_commits(config, git.top, pack, carried["commits"][0])

        yield restore


def _behind_link(top: str, path: str) -> bool:
    folder = os.path.dirname(os.path.join(os.path.realpath(top), path))
    return os.path.realpath(folder) != folder


def _dirty(cause: str) -> HandoffError:
    hint = "Commit or stash what is here (`git stash -u`), or use another clone."
    return HandoffError("TREE_DIRTY", f"Nothing was restored, because {cause}.", hint)


def _starting_point(git: Scratch, mark: Mark, with_commits: bool) -> str:
    """The tree that is here, if replacing it loses nothing."""
    carried, (here, _), head = mark["carried"], current_tree(git), git.resolve("HEAD")
    on_the_line = head in (carried["base"], *carried["commits"])
    # Work that is just as it was when an earlier capture took it has been built upon, and is not lost.
    if here in (carried["tree"], *carried["follows"]) and (on_the_line or not with_commits):
        return here
    if here != (git.resolve("HEAD^{tree}") or git.empty_tree()):
        raise _dirty("this work tree has changes of its own")
    if not on_the_line:
        start = carried["base"] or ""
        hint = f"Run `git switch -c taken-over {start[:12]}` first." if start else "Run this in a clone of the project."
        raise HandoffError(
            "BASE_NOT_CHECKED_OUT" if start else "WRONG_PROJECT", "The work builds on another commit than HEAD.", hint
        )
    return here


def _write_plans(top: str, plans: Any) -> None:
    """Plans that lay outside the project or were ignored. The folder ignores itself, so git sees no difference."""
    folder = os.path.join(top, PLANS)
    if not isinstance(plans, dict) or not plans or os.path.islink(folder):
        return
    os.makedirs(folder, exist_ok=True)
    safe = {
        name: text
        for name, text in plans.items()
        if re.fullmatch(r"\w[\w. -]{0,100}\.md", name) and isinstance(text, str)
    }
    for name, text in {".gitignore": "*\n", **safe}.items():
        if not os.path.lexists(path := os.path.join(folder, name)):
            with open(path, "x", encoding="utf-8", errors="replace", newline="") as file:
                file.write(text)


def _add_commits(config: Config, top: str, pack: bytes, tip: str) -> None:
    """HEAD is one of the tip's ancestors and the files are in place, so this only moves the branch forward."""
    for arguments, given in (["unpack-objects", "-q"], pack), (["reset", "--quiet", "--mixed", tip], None):
        if (done := program.run(arguments, config.env, cwd=top, timeout=300, input=given)).status:
            raise HandoffError("GIT_FAILED", f"The files were restored, but not the commits: {headline(done.errors)}")
