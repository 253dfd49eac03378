"""What this machine has yet to do about the orders to forget. A run that was killed is finished from these notes.

Each note is a list of texts. Whoever changes one holds the index's lock.
"""

from collections.abc import Iterable

from handoff.home import records, state_db
from handoff.home.places import Places

DUE = "due"  # the steps that are still to be done
STEPS = CAPTURES, REMOTE, INDEX, FILES = "captures", "remote", "index", "files"
MARKS = "marks"  # of the captures that were held here when an order came, as JSON, until those are cleaned
CHANGED = "changed"  # this machine's captures of which the remote may still have the old form
# `ORDER REF` for the captures that could not move with main. Each is due on the remote once that order is in force.
TO_DELETE, TO_MASK = "to delete", "to mask"
SAVED = "saved"  # the folders in which removed work was saved
PUSHING = "pushing"  # this machine's order with its text, as JSON, until the remote has taken or refused it
RETURNED = "returned"  # the remote's tip at which something forgotten was found again

HAS_RETURNED = (
    "Something that was forgotten is on the remote again, from a machine that never held it, an older handoff, "
    "a plain clone or a backup."
)
CURE = "Upgrade every handoff and remove any such copy, then run `handoff forget --again` here."


def noted(places: Places, name: str) -> list[str]:
    return state_db.read(places, records.CLEANUP).get(name, [])


def note(places: Places, name: str, values: Iterable[str]) -> None:
    new = list(dict.fromkeys(values))
    if new != noted(places, name):
        with state_db.changing(places, records.CLEANUP) as notes:
            notes[name] = new


def add(places: Places, name: str, *values: str) -> None:
    note(places, name, [*noted(places, name), *values])


def remove(places: Places, name: str, *values: str) -> None:
    note(places, name, (value for value in noted(places, name) if value not in values))
