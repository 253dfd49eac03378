"""A task's files: where its project is on this machine, and what is in them."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from handoff.agents import project
from handoff.base.folder_ids import folder_id
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.forgotten import masked
from handoff.operations.scan.describing import checkout_now
from handoff.rules.projects import address, folder_key, project_name

if TYPE_CHECKING:
    from handoff.formats.model import Checkout, Project, StoppedSession, Version
    from handoff.formats.results import ListedSession

    Stop = TypeVar("Stop", ListedSession, StoppedSession)

_MAX_TEXT = 16 << 20


def project_here(config: Config) -> Project:
    folder = checkout_of(os.getcwd())
    config.require_included(folder, os.getcwd())
    here: Project = {"folder": folder, "repository": project.repository(folder), "host": config.host}
    if checkout := checkout_now(config, folder):
        here["checkout"] = checkout
    return here


def project_of(session: ListedSession | StoppedSession) -> Project:
    clues = session.get("clues", {})
    found: Project = {"folder": session["cwd"], "repository": clues.get("repository"), "host": session["host"]}
    if "checkout" in clues:
        found["checkout"] = clues["checkout"]
    return found


def checkout_of(folder: str) -> str:
    """The top of its work tree, or outside git the folder itself."""
    return project.work_tree(folder) or folder


def locate(config: Config, wanted: Project) -> str:
    """Returns a checkout of the project, the current one if it can be. Only the last resort goes by a name."""
    current, recorded, remote = checkout_of(os.getcwd()), wanted["folder"], wanted["repository"]
    if holds(config, current, wanted):
        return current
    if found := own_folder(config, wanted) or replacement(config, wanted):
        return checkout_of(found)
    if _is_namesake(config, current, wanted):
        return current
    if project.checkout_around(recorded) and is_namesake_from_afar(config, recorded, wanted):
        return checkout_of(recorded)
    hint = f"Run this in a clone of {remote}."
    if not remote:
        hint = "It has no git remote. Run this where it is now, or in a folder of the same name that has none either."
    raise HandoffError("PROJECT_NOT_FOUND", f"The task's project, {recorded} on {wanted['host']}, is not here.", hint)


def own_folder(config: Config, wanted: Project) -> str | None:
    """Returns the very folder in which the work was done on this machine, under the name that it has now."""
    recorded, known = wanted["folder"], wanted.get("checkout")
    if wanted["host"] != config.host or not os.path.isabs(recorded):
        return None
    if not known:  # its folder was never seen, or an earlier release saw it
        return recorded if os.path.isdir(recorded) else None
    if known["id"] and os.path.isdir(recorded) and folder_id(checkout_of(recorded)) == known["id"]:
        return recorded
    top = next((each for each in _whereabouts(known) if folder_id(each) == known["id"]), None) if known["id"] else None
    if not top and _is_made_anew(config, wanted, known):
        top = known["top"]
    if not top:
        return None
    if not (recorded + os.sep).startswith(known["top"] + os.sep):
        return top
    folder = top + recorded.removeprefix(known["top"])
    return folder if os.path.isdir(folder) else top


def as_moved(config: Config, session: Stop) -> Stop:
    """Returns the stop with the folder and the plans where they lie now, unless that place is excluded."""
    old, new = session["cwd"], own_folder(config, project_of(session))
    if not new or new == old or config.excludes(new):
        return session
    moved = session.copy()
    moved["cwd"], moved["clues"] = new, session["clues"].copy()
    inside = old + os.sep
    moved["clues"]["specs"] = [
        os.path.join(new, path.removeprefix(inside)) if path.startswith(inside) else path
        for path in session["clues"].get("specs", ())
    ]
    return moved


def replacement(config: Config, wanted: Project, branch: str | None = None) -> str | None:
    """Returns another checkout of the same repository, for work whose own is not here.

    For a work tree that was removed, it prefers the one that has `branch` checked out now.
    """
    known = wanted.get("checkout") if wanted["host"] == config.host else None
    tops = map(project.checkout_around, (os.getcwd(), wanted["folder"], known.get("main", "") if known else ""))
    found = next((top for top in tops if top and holds(config, top, wanted)), None)
    if found and known and branch not in (None, project.DETACHED, project.branch(found)):
        return next((top for top in project.work_trees(found) if project.branch(top) == branch), found)
    return found


def _whereabouts(known: Checkout) -> Iterator[str]:
    """Yields the folders that a checkout may have become. The disk is not searched."""
    top, here = known["top"], os.getcwd()
    yield from (top, here, checkout_of(here))
    yield from project.work_trees(here)
    yield from project.work_trees(known.get("main", ""))
    with suppress(OSError, ValueError), os.scandir(os.path.dirname(top)) as neighbours:
        yield from [entry.path for entry in neighbours if entry.is_dir(follow_symlinks=False)]


def _is_made_anew(config: Config, wanted: Project, known: Checkout) -> bool:
    """Whether the project is at its old path in a new folder, as after a restore from a backup."""
    top = known["top"]
    if project.work_tree(top) == top and (wanted["repository"] or known.get("root")):
        return has_remote(config, top, wanted["repository"]) or _has_root(config, top, known)
    return not known["id"] and not wanted["repository"] and os.path.isdir(top)


def is_current(config: Config, wanted: Project) -> bool:
    """Whether the current folder belongs to that project."""
    return holds(config, checkout_of(os.getcwd()), wanted)


def holds(config: Config, top: str, wanted: Project) -> bool:
    """Whether that checkout is the project's own, or another of the same repository. Its name does not count."""
    if has_remote(config, top, wanted["repository"]):
        return True
    known = wanted.get("checkout")
    if own := own_folder(config, wanted):
        return is_same_checkout(top, own) or project.is_copy_of(top, own)
    if not known:
        stored = masked(config, top)
        is_forgotten_one = stored != top and (wanted["folder"] + os.sep).startswith(stored + os.sep)
        return wanted["host"] == config.host and is_forgotten_one
    main = project.main_work_tree(top)
    if wanted["host"] == config.host and main and known.get("main_id") and folder_id(main) == known["main_id"]:
        return True
    return _has_root(config, top, known)


def is_same_checkout(one: str, other: str) -> bool:
    return folder_key(os.path.realpath(checkout_of(one))) == folder_key(os.path.realpath(checkout_of(other)))


def has_remote(config: Config, folder: str, remote: str | None) -> bool:
    found = project.repository(folder)
    return bool(remote and found and address(masked(config, found)) == address(masked(config, remote)))


def _has_root(config: Config, folder: str, known: Checkout) -> bool:
    """A repository with no remote is known by its first commit. The first question is the quick one."""
    root = known.get("root") or ""
    return project.has_commit(folder, root, config.env) and project.root_commit(folder, config.env) == root


def is_namesake_from_afar(config: Config, folder: str, wanted: Project) -> bool:
    """Whether the project is another machine's, and so may have nothing but its name to be known by here."""
    return wanted["host"] != config.host and _is_namesake(config, folder, wanted)


def _is_namesake(config: Config, folder: str, wanted: Project) -> bool:
    """A folder with a remote is known to be another project than one that has none."""
    if wanted["repository"] or project.repository(folder):
        return False
    names = [wanted["folder"], *([wanted["checkout"]["top"]] if "checkout" in wanted else [])]
    return project_name(None, masked(config, folder)) in [project_name(None, masked(config, name)) for name in names]


def stored_path(top: str, path: str) -> str:
    """Relative to the project where it lies inside, so that it holds on another machine."""
    folder, name = os.path.split(os.path.abspath(path))
    full, top = os.path.join(os.path.realpath(folder), name), os.path.realpath(top)
    return (
        os.path.relpath(full, top).replace(os.sep, "/")
        if (full + os.sep).startswith(top.rstrip(os.sep) + os.sep)
        else full
    )


def version(top: str, path: str, missing: str) -> Version:
    """`path` is as stored. `missing` is the error code if nothing is there."""
    if not (found := digest(os.path.join(top, path))):
        raise HandoffError(missing, f"{path} does not exist in {top}.", "Check the path.")
    return {"path": path, "digest": found}


def digest(path: str, line_end: bytes | None = None) -> str | None:
    """Of a file's content, or of the names and contents in a folder. None if it is neither.

    With `line_end`, as it would be if the lines of each text ended so.
    """
    try:
        if os.path.isfile(path):
            return _file_digest(path, line_end)
        if not os.path.isdir(path):
            return None
        total = hashlib.sha256()
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            if entry.name != ".git":
                content = os.readlink(entry.path) if entry.is_symlink() else digest(entry.path, line_end)
                total.update(os.fsencode(f"{entry.name}\0{content}\0"))
    except OSError as error:
        raise HandoffError("UNREADABLE", f"{error.filename} cannot be read: {error.strerror}.") from None
    return f"sha256:{total.hexdigest()}"


def _file_digest(path: str, line_end: bytes | None) -> str:
    with open(path, "rb") as file:
        if line_end and os.path.getsize(path) <= _MAX_TEXT and b"\0" not in (text := file.read()):
            return "sha256:" + hashlib.sha256(text.replace(b"\r\n", b"\n").replace(b"\n", line_end)).hexdigest()
        file.seek(0)
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def is_temporary(path: str) -> bool:
    real = os.path.realpath(path)
    return any(
        real.startswith(os.path.realpath(folder) + os.sep) for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp")
    )
