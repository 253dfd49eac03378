"""Checks files, or the whole index, against `schema/` and the rules that a schema cannot state."""

import os
import stat
from collections.abc import Iterator, Sequence

from handoff.base.progress import shown
from handoff.base.text import one_line
from handoff.errors import HandoffError
from handoff.formats.load import check, documents, not_a_file
from handoff.formats.parse import read_input
from handoff.formats.results import Fault, Validation
from handoff.formats.rules import Flaw
from handoff.home.config import Config
from handoff.index.damage import broken, plain_damage
from handoff.index.layout import kind_of
from handoff.index.store import Store

# A file's name, its format, and its content or why there is none.
Item = tuple[str, str, bytes | HandoffError]


def validate_paths(paths: Sequence[str]) -> Validation:
    return _validate(item for path in paths for item in _on_disk(path))


def validate_index(config: Config) -> Validation:
    return _validate(_in_index(config))


@shown("Validating")
def _validate(items: Iterator[Item]) -> Validation:
    files: list[str] = []
    errors: list[Fault] = []
    for name, kind, content in items:
        files.append(one_line(name))
        errors += (
            {"file": files[-1], "field": f.field, "message": f.message, "fix": f.fix}
            for f in _flaws(name, kind, content)
        )
    return {"valid": not errors, "files": files, "errors": errors}


def _flaws(name: str, kind: str, content: bytes | HandoffError) -> Iterator[Flaw]:
    if isinstance(content, HandoffError):
        yield Flaw("", content.message, content.hint)
        return
    for where, document in documents(content, name):
        try:
            _, flaws = check(kind, document, os.path.abspath(name))
        except HandoffError as error:
            flaws = [Flaw("", error.message, error.hint)]
        yield from (flaw._replace(field=f"{where} {flaw.field}".strip()) for flaw in flaws)


def _on_disk(path: str) -> Iterator[Item]:
    if not os.path.isdir(path):
        kind = "config" if os.path.basename(path) == "config.yaml" else _kind(path) or "snapshot"
        yield path, kind, _content(path)
        return
    found = False
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.endswith(".git"))
        for file in (os.path.join(folder, name) for name in sorted(names)):
            if known := _kind(file):
                found = True
                yield file, known, not_a_file() if os.path.islink(file) else _content(file)
    if not found:
        yield path, "", HandoffError("INVALID", "The folder holds no file of an index.", "Name the files to check.")


def _kind(path: str) -> str | None:
    parts = os.path.abspath(path).split(os.sep)
    return next(filter(None, (kind_of("/".join(parts[-depth:])) for depth in (4, 3, 2, 1))), None)


def _content(path: str) -> bytes | HandoffError:
    try:
        return read_input(path)
    except HandoffError as error:
        return error


def _in_index(config: Config) -> Iterator[Item]:
    if cause := plain_damage(config):
        raise broken(config, cause)
    with Store(config) as store:
        if not (head := store.head()):
            return
        for path, entry in store.files(head).items():
            if not stat.S_ISREG(entry.mode):
                yield path, "", not_a_file()
            elif kind := kind_of(path):
                yield path, kind, store.blob(entry)
            elif path.startswith("agents/") and path.endswith("/snapshot.json"):
                yield path, "", HandoffError("INVALID", "No reader looks here.", "Move it to agents/<agent>/<host>/.")
