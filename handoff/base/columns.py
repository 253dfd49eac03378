"""Lays out text in columns by its width on screen, where a Chinese character takes two cells."""

import shutil
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from handoff.base.text import one_line

GAP = "  "


def fit(text: str, width: int, keep_end: bool = False) -> str:
    text = one_line(text)
    if cell_len(text) > width and keep_end:
        text = "…" + set_cell_size(text[::-1], width - 1)[::-1]
    elif cell_len(text) > width:
        text = set_cell_size(text, width - 1).rstrip() + "…"
    return text + " " * (width - cell_len(text))


def columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], shrink: Sequence[int], numbers: Sequence[int] = ()
) -> str:
    """A plain table that fits the terminal by cutting the widest of the columns in `shrink`. `numbers` align right."""
    widths = [max(cell_len(one_line(row[n])) for row in (header, *rows)) for n in range(len(header))]
    room = shutil.get_terminal_size((80, 24)).columns - len(GAP) * (len(header) - 1)
    while sum(widths) > room and widths[widest := max(shrink, key=lambda n: widths[n] * (n + 1))] > 8:
        widths[widest] -= 1

    def line(row: Sequence[str]) -> str:
        cells = (text.rjust(widths[n]) if n in numbers else fit(text, widths[n]) for n, text in enumerate(row))
        return GAP.join(cells).rstrip()

    return "\n".join(map(line, (header, *rows)))
