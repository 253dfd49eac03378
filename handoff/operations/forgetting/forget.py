"""`handoff forget`: rewrites the remote's history in one push, and then follows it as every other machine will.

Until that push has landed no ref is moved, here or there. On a forge with no atomic push the captures follow it.
"""

from __future__ import annotations

import json
import shutil
from contextlib import nullcontext
from typing import TYPE_CHECKING

from handoff.base.redact import without_credentials
from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.formats.forgotten import Forgotten
from handoff.formats.orders import Order
from handoff.formats.vocabulary import CARRY_REFS
from handoff.home import cleanup
from handoff.home.config import Config
from handoff.home.forgotten import as_known_here, ids_in_force
from handoff.index.contents import index_at
from handoff.index.damage import other_copies
from handoff.index.erasing import is_folder
from handoff.index.layout import CAPTURE_FILE, LOCAL, MAIN, OUR_BRANCHES, WAITING, Change, order_path, read_ref
from handoff.index.recognising import place_in_capture
from handoff.index.refusals import HoldsSecret, Lasting, NotAtomic, ReadOnly
from handoff.index.remote import Remote, in_store
from handoff.index.rewriting import Rewriter
from handoff.index.signing import outgoing
from handoff.index.store import Store
from handoff.operations.carry import copies, withdrawing
from handoff.operations.forgetting import home_files
from handoff.operations.forgetting.finishing import TIMEOUT, finish
from handoff.operations.forgetting.subjects import Subject, subject_of
from handoff.operations.sharing.following import accept, orders_in
from handoff.operations.sharing.outgoing import for_main
from handoff.operations.sharing.rehearsal import rehearsal
from handoff.operations.sharing.sync import Race, pull, remote_of, sync

if TYPE_CHECKING:
    from handoff.formats.forgetting import Forgetting, ForgottenCapture

_CAPTURES = f"{CARRY_REFS}/", f"{OUR_BRANCHES}carry/"
_MAX_EXAMPLES = 5


def forget(config: Config, ref: str | None, text: str | None) -> Forgetting:
    """With neither a REF nor a text, it carries out the earlier orders again."""
    with rehearsal(config) if config.dry_run else nullcontext(config) as used, Store(used) as store:
        with store.locked(wait=60):  # this makes the index if there is none
            remote = remote_of(used, TIMEOUT)
        tip = pull(remote, [])[0] if remote else None
        store.close()
        finish(used)  # or else the worker might erase this job's objects under it
        job = _Job(store, remote, subject_of(used, ref, text))
        job.survey_this_machine()
        if remote:
            job.replace_remote(remote, tip)
        if not config.dry_run:
            job.follow()
        return job.result()


class _Job:
    def __init__(self, store: Store, remote: Remote | None, subject: Subject) -> None:
        self.store, self.config, self.remote, self.subject = store, store.config, remote, subject
        self.rewriter = self._new_rewriter()
        self.captures: dict[str, withdrawing.Changed] = {}
        self.warnings = list(subject.warnings)

    def _earlier_orders(self) -> list[Order]:
        """Not those from before this machine joined, which are nobody else's business."""
        return orders_in(self.store, self.store.head())

    def _new_rewriter(self) -> Rewriter:
        orders = as_known_here(self.config, self._earlier_orders())
        return Rewriter(self.store, Forgotten([*orders, self.subject.order]))

    def _order_to_publish(self, changed: list[withdrawing.Changed]) -> Order:
        """Returns the order without its text, and with the places from which a capture's holder can read that."""
        order, forgotten = self.subject.order, self.rewriter.cleaner.forgotten
        places = tuple(filter(None, (place_in_capture(self.store, forgotten, each.id, each.old) for each in changed)))
        return order.published()._replace(places=places, is_for_text=order.is_for_text or bool(places))

    def survey_this_machine(self) -> None:
        """Finds what goes here, sent or not."""
        for head in filter(None, (read_ref(self.config.store, ref) for ref in (MAIN, LOCAL))):
            self.rewriter.history(head)
        self._changed_captures(withdrawing.held(self.config))

    def replace_remote(self, remote: Remote, tip: str | None) -> None:
        config, race, order = self.config, Race(), self.subject.order
        saved = cleanup.noted(config, cleanup.SAVED)
        # If the remote has the order, only the reply to the push was lost.
        while order.id not in [each.id for each in orders_in(self.store, tip)]:
            race.judge(tip)
            orders = ids_in_force(config)
            if not (failure := self._push(remote, tip)):
                return
            if isinstance(failure, Lasting):
                for folder in set(cleanup.noted(config, cleanup.SAVED)) - set(saved):
                    shutil.rmtree(folder, ignore_errors=True)
                with self.store.locked(wait=60):
                    cleanup.remove(config, cleanup.PUSHING, json.dumps(order.to_json()))
                raise _refusal(failure)
            race.lost(tip, failure)
            tip = pull(remote, [])[0]
            if ids_in_force(config) != orders and order.id not in ids_in_force(config):  # another machine's came first
                self.store.close()
                finish(config)
                self.rewriter = self._new_rewriter()

    def _push(self, remote: Remote, tip: str | None) -> HandoffError | None:
        store, config, refs = self.store, self.config, remote.refs()
        with store.locked(wait=60):
            start = tip or for_main(store, None)
        main = self.rewriter.history(start)
        changed = self._changed_captures({ref: remote.fetch(ref) for ref in refs if ref.startswith(_CAPTURES)})
        self._look_at(remote, [ref for ref in refs if ref != MAIN and not ref.startswith((*_CAPTURES, WAITING))])
        if config.dry_run:
            return None
        with store.locked(wait=60):
            for capture in changed:  # the machine that carried it may be gone
                withdrawing.save(store, capture)
            cleanup.add(config, cleanup.PUSHING, json.dumps(self.subject.order.to_json()))
            orders = [*self._earlier_orders(), self._order_to_publish(changed)]
            files = {order_path(order.id): order.to_bytes() for order in orders}
            files |= withdrawing.withdrawal(store, main, [capture.id for capture in changed if not capture.new])
            main = store.write([main], Change(f"Forget on {config.host}", files))
        main, unsigned = outgoing(remote, main, tip, None)
        updates = {each.ref: (each.old, each.new and outgoing(remote, each.new, None, None)[0]) for each in changed}
        failure = remote.replace({MAIN: (tip, main), **updates})
        if isinstance(failure, NotAtomic):
            self._leave_to_finish(changed)
            failure = remote.replace({MAIN: (tip, main)})
        if not failure:
            self.warnings += unsigned
        return failure

    def _leave_to_finish(self, changed: list[withdrawing.Changed]) -> None:
        """Notes what becomes of the captures. They go after main, so that a refusal of main costs nobody's work."""
        with self.store.locked(wait=60):
            for capture in changed:
                name = cleanup.TO_MASK if capture.new else cleanup.TO_DELETE
                cleanup.add(self.config, name, f"{self.subject.order.id} {capture.ref}")

    def _changed_captures(self, commits: dict[str, str | None]) -> list[withdrawing.Changed]:
        changed = withdrawing.changed(self.rewriter, index_at(self.store, self.store.head() or "").marks, commits)
        self.captures |= {capture.id: capture for capture in changed}
        return changed

    def _look_at(self, remote: Remote, refs: list[str]) -> None:
        """Branches and tags that people made are theirs to delete."""
        for ref in refs:
            tip = in_store(self.config, "rev-parse", "-q", "--verify", f"{remote.fetch(ref)}^{{commit}}").text
            if tip and Rewriter(self.store, self.rewriter.cleaner.forgotten).finds_any(tip, []):
                self.warnings.append(f"{ref} on the remote still holds it. Delete that.")

    def follow(self) -> None:
        config, remote = self.config, self.remote
        self.store.close()
        if remote:
            notes = self._follow_remote(remote)
        else:
            with self.store.locked(wait=60):
                accept(self.store, [self.subject.order])
            notes = finish(config)
        due = cleanup.noted(config, cleanup.DUE)
        if cleanup.REMOTE in due:
            self.warnings += notes[:1]
        if cleanup.FILES in due:
            self.warnings.append("A run or a restore is under way. Its files are cleaned at the first sync after it.")
        self.warnings += [f"{path} still holds it." for path in home_files.still_holding(self.rewriter.cleaner)]
        self.warnings += [
            f"{path} is a copy of the index, and may hold it. Delete that." for path in other_copies(config)
        ]

    def _follow_remote(self, remote: Remote) -> list[str]:
        try:
            pull(remote, [])
            notes = finish(self.config)
            sync(remote)
        except HandoffError as error:
            message = f"The remote is rewritten, but this machine has not finished. {error.message}"
            raise HandoffError(error.code, message, "Run `handoff sync`.") from None
        if not is_folder(remote.url):
            self.warnings.append("The server keeps the old objects until it runs `git gc --prune=now`.")
        return notes

    def result(self) -> Forgetting:
        forgotten = self.rewriter.cleaner.forgotten
        examples = [headline(text) for text in forgotten.masked() if "\n" not in text][:_MAX_EXAMPLES]
        if spared := ", ".join(sorted(forgotten.spared)):
            self.warnings.append(f"It stays in fields that the index works by: {spared}.")
        return {
            "dry_run": self.config.dry_run,
            "remote": forgotten.text(without_credentials(self.remote.url)) if self.remote else None,
            "sessions": self.subject.sessions,
            "tasks": self.subject.tasks,
            "commits": len(self.rewriter.copies),
            "files": sorted(self.rewriter.paths - {CAPTURE_FILE}),
            "examples": examples,
            "captures": list(map(self._shown, self.captures.values())),
            "warnings": [forgotten.text(warning) for warning in dict.fromkeys(self.warnings)],
        }

    def _shown(self, capture: withdrawing.Changed) -> ForgottenCapture:
        folder = copies.folder_for(self.config, capture.worth_saving) if capture.worth_saving else None
        return {"capture": capture.id, "action": "masked" if capture.new else "removed", "saved_in": folder}


def _refusal(failure: Lasting) -> HandoffError:
    allow = "Ask the repository's owner to lift that rule for one forced push to main, and run this again."
    is_rule = failure.code == "REMOTE_REFUSED" and not isinstance(failure, ReadOnly | HoldsSecret)
    return HandoffError(failure.code, f"{failure.message} Nothing was forgotten.", allow if is_rule else failure.hint)
