"""The orders to forget that are in force on this machine."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handoff.home import records, state_db
from handoff.home.places import Places

if TYPE_CHECKING:
    from collections.abc import Iterable

    from handoff.formats.forgotten import Forgotten
    from handoff.formats.orders import Order


def forgotten_here(places: Places) -> Forgotten | None:
    saved = state_db.read(places, records.ORDERS)
    if not saved:
        return None
    from handoff.formats.forgotten import Forgotten
    from handoff.formats.orders import Order

    return Forgotten(filter(None, map(Order.from_json, saved.values())))


def as_known_here(places: Places, orders: Iterable[Order]) -> list[Order]:
    """Returns published orders with the texts that this machine knows for them."""
    forgotten = forgotten_here(places)
    known = {order.id: order for order in forgotten.orders if order.texts} if forgotten else {}
    return [known.get(order.id, order) for order in orders]


def ids_in_force(places: Places) -> list[str]:
    return sorted(state_db.read(places, records.ORDERS))


def masked(places: Places, text: str) -> str:
    """As the index has it, for comparing a folder or a remote with what is stored there."""
    return forgotten.text(text) if (forgotten := forgotten_here(places)) else text


def put_in_force(places: Places, orders: Iterable[Order]) -> None:
    """From now on no commit that is made here holds what they name. The caller holds the index's lock."""
    new = {order.id: order.to_json() for order in orders}
    with state_db.changing(places, records.ORDERS) as saved:
        saved.update(new)
