"""A machine retires itself: it saves its captures, says so on main, and only then deletes them from the remote."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from handoff.base import system
from handoff.base.redact import without_credentials
from handoff.base.times import stamp
from handoff.errors import HandoffError
from handoff.formats.leaving import OwnCapture, Retirement
from handoff.home.config import Config
from handoff.index.contents import IndexState, read_index
from handoff.index.layout import Change, capture_refs, marks_path
from handoff.index.remote import Remote
from handoff.index.store import Store
from handoff.operations.carry import copies, storage
from handoff.operations.carry.inventory import inventory
from handoff.operations.entries import new_mark
from handoff.operations.leaving import captures, leftovers, sweep
from handoff.operations.scan.observation import look
from handoff.operations.scan.refresh import record
from handoff.operations.sharing.sync import pull, remote_of, sync
from handoff.rules.custody import ENDED
from handoff.rules.fleet import not_undone, retired
from handoff.rules.listing import holds_work

if TYPE_CHECKING:
    from handoff.formats.model import Mark

_WORKER_WAIT = 60


def retire(config: Config, dry_run: bool) -> Retirement:
    """A dry run fetches too, since only the remote knows who has taken a task."""
    try:
        # The worker would otherwise send a capture or a scan in between.
        with system.Lock(config.path("worker.lock"), wait=_WORKER_WAIT):
            return _retire(config, remote_of(config), dry_run)
    except TimeoutError:
        raise HandoffError("INDEX_BUSY", "The hooks' worker is still at work.", "Run this again.") from None


def _retire(config: Config, remote: Remote | None, dry_run: bool) -> Retirement:
    warnings: list[str] = []
    if remote:
        pull(remote, warnings)
    index = read_index(config)
    index.require_writable()
    marks = captures.made_here(config, inventory(config, index).marks)
    own = [_secured(config, index, mark, dry_run, warnings) for mark in marks]
    warnings += (
        f"Task {card['id']} is still owned here, by {card['owner']}. Another machine gets it with `take --force`."
        for card in index.cards
        if card["status"] not in ENDED and card["owner_host"] == config.host
    )
    if installed := sweep.still_installed(config, but=set()):
        warnings.append(f"This machine is back as soon as a hook or the service publishes. `{sweep.ALL}` removes them.")
    if not dry_run:
        warnings += _send(config, [each["capture"] for each in own if each["kept_for"]])
        _withdraw(config, remote, [each["capture"] for each in own if not each["kept_for"]])
    return {
        "host": config.host,
        "retired": not dry_run,
        "dry_run": dry_run,
        "remote": without_credentials(remote.url) if remote else None,
        "captures": own,
        "warnings": warnings,
        "left": [] if dry_run else [*installed, *leftovers.after_hooks(config)],
    }


def _secured(config: Config, index: IndexState, mark: Mark, dry_run: bool, warnings: list[str]) -> OwnCapture:
    """Each that holds work is saved: nothing tells whether its checkout still has it, or will outlast the machine."""
    title, is_saved = captures.title_of(index, mark), holds_work(mark)
    if is_saved and not dry_run and not (is_saved := captures.save(config, mark, title)):
        warnings.append(f"The capture {mark['mark']} is neither here nor on the remote, so no copy was saved.")
    return {
        "capture": mark["mark"],
        "title": title,
        "files": mark["carried"]["files"],
        "commits": len(mark["carried"]["commits"]),
        "saved_in": copies.folder_for(config, mark) if is_saved else None,
        "kept_for": captures.awaited_by(config, index, mark),
    }


def _send(config: Config, ids: list[str]) -> Iterator[str]:
    """This is their last chance to reach the remote. Yields a warning for each that does not."""
    for id in ids:
        try:
            storage.send(config, id)
        except HandoffError as error:
            yield f"The capture {id} is not on the remote, so pass its saved copy on yourself. {error.message}"


def _withdraw(config: Config, remote: Remote | None, ids: list[str]) -> None:
    """A run that was cut short is finished by the next, which deletes whatever main no longer describes."""

    def edit(store: Store, index: IndexState) -> Change | None:
        path, news = marks_path(config.host), _farewell(config, index, ids)
        return Change(f"Retire {config.host}", {path: store.appended(index.head or "", path, news)}) if news else None

    record(look(config), edit)
    if remote:
        sync(remote)
    marks, on_remote = read_index(config).marks, remote.refs() if remote else {}
    standing = {mark["mark"] for mark in not_undone(marks)}
    for id in {*ids, *(mark["mark"] for mark in captures.made_here(config, marks))} - standing:
        if on_remote.keys() & capture_refs(id):
            storage.drop_there(config, id)
        storage.drop_here(config, id)


def _farewell(config: Config, index: IndexState, ids: list[str]) -> list[Mark]:
    marks, own = not_undone(index.marks), index.of_host(config.host)
    news: list[Mark] = []
    if undone := [mark["mark"] for mark in marks if mark["mark"] in ids or mark.get("capture") in ids]:
        news.append({**new_mark(config, "undo"), "undoes": undone})
    if config.host not in retired(marks, own):
        through = max((snapshot["generated_at"] for snapshot in own), default=stamp(config.now))
        news.append({**new_mark(config, "retire"), "host": config.host, "through": through})
    return news
