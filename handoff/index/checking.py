"""Refuses a change that a reader would pass over, before it is committed."""

from collections.abc import Callable, Iterator, Sequence

from handoff.errors import HandoffError
from handoff.formats.load import documents, load
from handoff.index.layout import INFO, Change, kind_of


def require_valid(change: Change, parents: Sequence[str], read: Callable[[str, str], bytes]) -> None:
    """Raises INVALID. `read` gives a file of a commit. What a parent holds already is not held against the change."""
    for path, content in change.files.items():
        # index.yaml is only ever written from the template, and checking it would load YAML on every first run.
        if (kind := kind_of(path)) and path != INFO and isinstance(content, bytes):
            for document in _new_documents(path, content, parents, read):
                try:
                    load(kind, document, path)
                except HandoffError as error:
                    raise HandoffError("INVALID", f"{path} was not written. {error.message}", error.hint) from None


def _new_documents(
    path: str, content: bytes, parents: Sequence[str], read: Callable[[str, str], bytes]
) -> Iterator[bytes]:
    if not path.endswith(".jsonl"):
        yield content
    elif len(parents) < 2:  # a merge only joins lines that were committed before
        known = {line for parent in parents for line in read(parent, path).splitlines()}
        yield from (line for _, line in documents(content, path) if line not in known)
