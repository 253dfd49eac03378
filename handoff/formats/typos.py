"""Names the slips that people make when they type `config.yaml`, which a parser's own message does not."""

import re

from handoff.formats.rules import Flaw

_INDENTED = r"\s+exclude\s*[:：]?\s*(?:$|[\[#~/])"
# Each is matched at the start of a line.
_TYPOS = (
    (r"[ -]*(?:\w+:)?[\u00a0\u3000]", "It has a no-break or full-width space.", "Type plain spaces."),
    (r"\s*\w+\s*：", "It has a full-width colon.", "Type a plain colon and a space."),
    (r"\s*[–—－•]", "It starts with a sign that is not a plain dash.", "Start each entry with '- '."),
    (r"\s*-[~/\"']", "The dash has no space after it.", "Start each entry with '- '."),
    (r"\s*(?:- +|exclude: *\[ *)\*", "YAML reads a leading * as an alias.", "Put the entry in quotes."),
    (r".*(?:[,\[]|^ *-) *\{prompt\}", "YAML reads a bare {prompt} as a table.", 'Put it in quotes: "{prompt}".'),
    (r"exclude: *['\"]?[~/*]", "`exclude` must be a list.", "Put each path on a line of its own, after '- '."),
)


def typo_in(text: str) -> Flaw | None:
    """Only for a file that has been refused: these lines can be right in one that loads."""
    for number, line in enumerate(text.splitlines(), 1):
        for pattern, cause, cure in _TYPOS:
            if re.match(pattern, line):
                return Flaw(f"line {number}", cause, cure)
    return indented_exclude(text)


def indented_exclude(text: str) -> Flaw | None:
    """An `exclude` line that lies deeper than a setting above it."""
    depths: list[int] = []
    for number, line in enumerate(text.splitlines(), 1):
        depth = len(line) - len(line.lstrip())
        if re.match(_INDENTED, line) and any(above < depth for above in depths):
            return Flaw(
                f"line {number}", "`exclude` is indented under another setting.", "Remove the spaces before it."
            )
        if re.match(r"\s*\w+:", line):
            depths.append(depth)
    return None


def cure_for_partial_path(path: str) -> str:
    if path.startswith(tuple("“”‘’「『«")):
        return "Use straight quotes or none, in place of typographic ones."
    if path.startswith(("$", "%")):
        return "Variables are not expanded. Start it with / or ~/."
    if path.startswith(("～", "／", "˜")):
        return "Its first sign only looks like ~ or /. Type a plain one."
    return "Start it with / or ~/."
