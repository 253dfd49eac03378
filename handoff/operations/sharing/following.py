"""How a machine goes over to a history that `forget` has rewritten, with its own unsent work."""

import json

from handoff.agents.jsonl import record
from handoff.formats.forgotten import Forgotten
from handoff.formats.orders import Order
from handoff.formats.vocabulary import CARRY_REFS
from handoff.home import cleanup
from handoff.home.forgotten import as_known_here, ids_in_force, put_in_force
from handoff.index.contents import index_at
from handoff.index.erasing import is_whole
from handoff.index.layout import ORDERS_FOLDER, TRACKING, Change, read_ref
from handoff.index.recognising import with_texts_held
from handoff.index.remote import in_store
from handoff.index.rewriting import Rewriter, last_shared, rewriter_for
from handoff.index.store import Store
from handoff.operations.sharing.merge import merged
from handoff.rules.fleet import not_undone


def orders_in(store: Store, commit: str | None) -> list[Order]:
    if not commit:
        return []
    paths = sorted(path for path in store.files(commit) if path.startswith(f"{ORDERS_FOLDER}/"))
    return list(filter(None, (Order.from_json(record(store.read(commit, path))) for path in paths)))


def adds_orders(store: Store, commit: str | None, other: str | None) -> bool:
    """Whether `commit` has an order that `other` lacks."""
    orders = orders_in(store, commit)
    return bool(orders) and not set(orders) <= set(orders_in(store, other))


def is_stale_fetch(store: Store, known: str | None, theirs: str | None) -> bool:
    """Whether another process may have gone over to a new history, or erased objects, during a fetch."""
    config = store.config
    if not ids_in_force(config):
        return False
    return read_ref(config.store, TRACKING) != known or bool(theirs and not is_whole(config, theirs))


def is_stale_push(store: Store, commit: str) -> bool:
    """The same, during the push of `commit`. Merging it would bring the old history back."""
    config = store.config
    if not ids_in_force(config):
        return False
    return not is_whole(config, commit) or adds_orders(store, read_ref(config.store, TRACKING), commit)


def accept(store: Store, orders: list[Order]) -> None:
    """Puts orders in force, and makes the clean-up of this machine due. The caller holds the lock."""
    config = store.config
    marks = not_undone(index_at(store, store.head() or "").marks)
    held = (mark for mark in marks if "drops" in mark or read_ref(config.store, f"{CARRY_REFS}/{mark['mark']}"))
    cleanup.add(config, cleanup.MARKS, *map(json.dumps, held))  # main is about to lose those of a forgotten session
    cleanup.note(config, cleanup.RETURNED, [])
    cleanup.note(config, cleanup.DUE, cleanup.STEPS)
    put_in_force(config, orders)
    cleanup.remove(config, cleanup.PUSHING, *(json.dumps(order.to_json()) for order in orders))


def receive(store: Store, known: str | None, theirs: str) -> None:
    """Accepts the orders that came since `known`, and notes if what they name is back. It moves no ref."""
    config, trusted = store.config, [known] if known else []
    if not (orders := [*orders_in(store, known), *orders_in(store, theirs)]):
        return
    if adds_orders(store, theirs, known):
        own = {order.id: order for order in _being_pushed(store)}
        arrived = [own.get(order.id, order) for order in as_known_here(config, orders_in(store, theirs))]
        accept(store, with_texts_held(store, arrived, theirs, has_old_history=bool(known)))
        # The commit of the latest order is the last that was cleaned.
        trusted = in_store(config, "log", "-1", "--format=%H", theirs, "--", ORDERS_FOLDER).text.split()
    searcher = Rewriter(store, Forgotten(as_known_here(config, orders)))
    if not cleanup.noted(config, cleanup.RETURNED) and searcher.finds_any(theirs, trusted):
        cleanup.note(config, cleanup.RETURNED, [theirs])


def _being_pushed(store: Store) -> list[Order]:
    return list(
        filter(None, (Order.from_json(json.loads(note)) for note in cleanup.noted(store.config, cleanup.PUSHING)))
    )


def carried_over(store: Store, ours: str, theirs: str) -> str:
    """`theirs`, and in one commit on top of it what it lacks of `ours`. No commit of `ours` is among its parents."""
    host, rewriter = store.config.host, rewriter_for(store, orders_in(store, theirs))
    base = last_shared(store, ours, theirs)
    files = merged(store, base and rewriter.files_of(base), rewriter.files_of(ours), theirs, host)
    return store.write([theirs], Change(f"Carry over the unsent work of {host}", files)) if files else theirs


def fit_to_join(store: Store, main: str, theirs: str | None) -> str:
    """`main`, in which the commits that `theirs` lacks hold nothing that was forgotten there."""
    orders = as_known_here(store.config, orders_in(store, theirs))
    return Rewriter(store, Forgotten(orders)).history(main, kept=[theirs]) if theirs and orders else main
