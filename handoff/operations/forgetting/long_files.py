"""Searches and cleans a file piece by piece, so that its size does not decide how much memory `forget` needs."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from handoff.formats.forgotten import Forgotten

PIECE = 256 << 10
# A text is found across two pieces if it takes up no more than this, escapes and spacing included.
_OVERLAP = 32 << 10


def holds_text(forgotten: Forgotten, path: str) -> bool:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        encoding = "utf-16" if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8"
        return any(map(forgotten.is_in_text, _overlapping(_pieces(file), encoding)))
    return False


def clean_log(forgotten: Forgotten, path: str) -> None:
    """Drops the lines that name a forgotten session, and masks the texts. In place, as a service may have it open."""
    with suppress(FileNotFoundError), open(path, "r+b") as log:
        if not any(forgotten.is_named_in(text) or forgotten.is_in_text(text) for text in _overlapping(_pieces(log))):
            return
        log.seek(0)
        with tempfile.TemporaryFile(dir=os.path.dirname(path)) as clean:
            for text in _masked(forgotten, _kept_lines(forgotten, log)):
                clean.write(text.encode())
            clean.seek(0)
            log.seek(0)
            shutil.copyfileobj(clean, log)
            log.truncate()


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, PIECE), b"")


def _overlapping(pieces: Iterable[bytes], encoding: str = "utf-8") -> Iterator[str]:
    text = ""
    for piece in codecs.iterdecode(pieces, encoding, "replace"):
        text = text[-_OVERLAP:] + piece
        yield text


def _kept_lines(forgotten: Forgotten, log: BinaryIO) -> Iterator[bytes]:
    """A line that is longer than a piece is read twice: to judge it, and to copy it."""
    while line := log.readline(PIECE):
        if len(line) < PIECE:
            if not forgotten.is_named_in(line.decode(errors="replace")):
                yield line
            continue
        start = log.seek(-len(line), os.SEEK_CUR)
        if not sum(map(forgotten.is_named_in, _overlapping(_rest_of_line(log)))):  # `any` would stop in mid-line
            log.seek(start)
            yield from _rest_of_line(log)


def _rest_of_line(log: BinaryIO) -> Iterator[bytes]:
    while piece := log.readline(PIECE):
        yield piece
        if piece.endswith(b"\n"):
            return


def _masked(forgotten: Forgotten, pieces: Iterable[bytes]) -> Iterator[str]:
    """The end of each masked stretch is held back, and looked at again with what follows it."""
    waiting: list[str] = []
    size = 0
    for piece in codecs.iterdecode(pieces, "utf-8", "replace"):
        waiting.append(piece)
        size += len(piece)
        if size >= PIECE:
            text = forgotten.long_text("".join(waiting))
            yield text[:-_OVERLAP]
            waiting, size = [text[-_OVERLAP:]], 0
    yield forgotten.long_text("".join(waiting))
