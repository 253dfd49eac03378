"""How a machine learns a forgotten text, of which the order says nothing: from its own copy of what was rewritten.

So only a machine that held the text comes to know it.
"""

import stat
from collections.abc import Iterable, Iterator

from dulwich.objects import Blob, Commit, Tree

from handoff.base.fingerprint import essence, unescaped
from handoff.formats.forgotten import MASK, Forgotten, mask_of
from handoff.formats.orders import Order, Place
from handoff.formats.vocabulary import CARRY_REFS
from handoff.index.cleaning import parsed, texts_in_capture
from handoff.index.layout import CAPTURE_FILE, read_ref
from handoff.index.rewriting import copies_of, message_of
from handoff.index.store import Store

_IDENTIFYING = ("id", "mark", "type", "session_id", "seq")  # fields that tell the records of a list apart
_Key = tuple[object, ...]


def place_in_capture(store: Store, forgotten: Forgotten, id: str, commit: str) -> Place | None:
    """Returns where a capture holds the most of a forgotten text."""
    best, longest = None, 0
    for part, text in enumerate(texts_in_capture(store.read(commit, CAPTURE_FILE))):
        if MASK.search(text):  # another machine may have this part as it was before that mask
            continue
        for start, end in forgotten.spans(text):
            if end - start > longest:
                best, longest = Place(id, part, start, len(text) - end), end - start
    return best


def with_texts_held(store: Store, orders: list[Order], theirs: str, has_old_history: bool) -> list[Order]:
    """Returns the orders, each with its text if this machine holds what `theirs` no longer does."""
    ours, comparison = store.head() or "", _Comparison(store)
    if any(order.lacks_text() for order in orders):
        # A damaged index has lost its commits, and has only the files that were recovered.
        for old, new in copies_of(store, ours, theirs) if has_old_history else [(ours, theirs)]:
            comparison.commits(old, new, with_messages=has_old_history)
    completed = []
    for order in orders:
        if not order.texts:
            mask = mask_of(order)
            masked = comparison.whole.get(mask) or comparison.cut.get(mask, set())
            order = order.with_text(*sorted(masked), *_texts_at(store, order.places))
        completed.append(order)
    return completed


def _texts_at(store: Store, places: Iterable[Place]) -> Iterator[str]:
    for place in places:
        commit = read_ref(store.config.store, f"{CARRY_REFS}/{place.capture}")
        parts = list(texts_in_capture(store.read(commit, CAPTURE_FILE))) if commit else []
        for text in parts[place.part : place.part + 1]:
            if not MASK.search(text):
                found = text[place.before : max(0, len(text) - place.after)]
                yield from (found, unescaped(found)[0])


class _Comparison:
    """Collects, by mask, what stood in its place: `cut` if that touches an ellipsis, else `whole`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: set[tuple[bytes, bytes]] = set()
        self.whole: dict[str, set[str]] = {}
        self.cut: dict[str, set[str]] = {}

    def commits(self, old_id: str, new_id: str, with_messages: bool) -> None:
        old, new = self._store.load(old_id, Commit), self._store.load(new_id, Commit)
        if with_messages:
            self._texts(message_of(old).strip(), message_of(new).strip())
        self._folders(old.tree, new.tree)

    def _is_new(self, old: bytes, new: bytes) -> bool:
        is_new = old != new and (old, new) not in self._seen
        self._seen.add((old, new))
        return is_new

    def _folders(self, old_id: bytes, new_id: bytes) -> None:
        old, new = self._store.load(old_id.decode(), Tree), self._store.load(new_id.decode(), Tree)
        for name, mode, child in new.iteritems():
            if name not in old or old[name][0] != mode or not self._is_new(old[name][1], child):
                continue
            if stat.S_ISDIR(mode):
                self._folders(old[name][1], child)
            elif stat.S_ISREG(mode) and name.endswith((b".json", b".jsonl")):
                self._files(name, old[name][1], child)

    def _files(self, name: bytes, old_id: bytes, new_id: bytes) -> None:
        data = self._store.load(new_id.decode(), Blob).data
        if MASK.search(data.decode(errors="replace")):
            old = _strings_of(name, self._store.load(old_id.decode(), Blob).data)
            for key, text in _strings_of(name, data).items():
                self._texts(old.get(key, text), text)

    def _texts(self, old: str, new: str) -> None:
        for mask, start, end in _replacements(old, new) if old != new else ():
            is_cut = "…" in old[max(0, start - 2) : start] + old[end : end + 2]
            (self.cut if is_cut else self.whole).setdefault(mask, set()).add(old[start:end])


def _replacements(old: str, new: str) -> list[tuple[str, int, int]]:
    """Returns each mask of `new` with the span of `old` that it replaced, or nothing if that is in doubt."""
    first, *rest = MASK.split(new)
    if not rest or not old.startswith(first) or not old.endswith(rest[-1]):
        return []
    found, start = [], len(first)
    for number, (mask, following) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        end = len(old) - len(following) if 2 * number == len(rest) else old.find(following, start + 1)
        if end <= start:
            return []
        if not MASK.search(old[start:end]):
            found.append((mask, start, end))
        start = end + len(following)
    readings = {(mask, essence(old[start:end])) for mask, start, end in found}
    return found if len(readings) == len({mask for mask, _ in readings}) else []


def _strings_of(name: bytes, data: bytes) -> dict[_Key, str]:
    value = list(map(parsed, data.splitlines())) if name.endswith(b".jsonl") else parsed(data)
    return dict(_keyed(value, ()))


def _keyed(value: object, key: _Key) -> Iterator[tuple[_Key, str]]:
    """Yields each string of a JSON value, with a key that stays the same when a record beside it is dropped."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for field, inner in value.items():
            yield from _keyed(inner, (*key, field))
    elif isinstance(value, list):
        for number, item in enumerate(value):
            is_record = isinstance(item, dict) and any(field in item for field in _IDENTIFYING)
            name = str([item.get(field) for field in (*_IDENTIFYING, "at")]) if is_record else number
            yield from _keyed(item, (*key, name))
