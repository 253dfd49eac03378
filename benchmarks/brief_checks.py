"""Whether a text says what the plain reading found.

A check returns what is wrong, so an empty list passes. It returns None if the session has nothing to check.
"""

import re
from pathlib import PurePosixPath

BEGINNING = 40  # characters of a normalised text that must appear


def normal(text):
    """Lower-case words between single spaces, which Markdown and its escapes do not change."""
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def find(expected, words, start=0):
    """Where a text begins in normalised `words`, or -1. Two words are enough if the rest was redacted."""
    beginning = normal(expected)[: BEGINNING + 1]
    parts = beginning.split()
    forms = [beginning, *(f" {' '.join(parts[:count])} redacted " for count in range(2, len(parts)))]
    return next((at for form in forms if (at := words.find(form, start)) >= 0), -1)


def absent(texts, text):
    words = normal(text)
    return [expected for expected in texts if find(expected, words) < 0]


def names(text, path, reading):
    """A file's name must appear, and also its folder's name if the session touched two files of that name."""
    file = PurePosixPath(path.replace("\\", "/"))
    pattern = rf"(?<![\w.-]){re.escape(file.name)}(?![\w-]|\.\w)"
    shared = any(other != path and other.replace("\\", "/").endswith(f"/{file.name}") for other in reading.touched())
    if shared and path[: -len(file.name) - 1] not in reading.folders:
        pattern = rf"{re.escape(file.parent.name)}/[^/\n]*?{pattern}"  # also `folder/{one,two}`
    return bool(re.search(pattern, re.sub(r"\\(?=[\W_])", "", text).replace("\\", "/")))


def stands_alone(expected, text):
    """A text as short as "push" occurs by chance, so it counts only as whole lines, or after a label."""
    if len(normal(expected)) > BEGINNING:
        return not absent([expected], text)
    lines = {normal(part) for line in text.splitlines() for part in (line, line.partition(": ")[2])}
    return normal(expected) in lines or lines >= set(map(normal, expected.splitlines()))


def latest_request(text, reading):
    """It must stand under the label "Latest request" if there is one. Later refusals and queued texts also pass."""
    asked = [request for request in reading.requests if request.kind != "refusal"]
    if not asked:
        return None
    right = [request.text for request in reading.requests if request.line >= asked[-1].line] + reading.queued
    item = re.search(r"^[-* ]*Latest request.*(\n(?![-#]).*)*", text, re.M | re.I)
    section = re.search(r"^#+ Latest request.*(\n(?!#).*)*", text, re.M | re.I)
    if labelled := item or section:
        return [asked[-1].text] if absent(right, labelled[0]) == right else []
    return [] if any(stands_alone(expected, text) for expected in right) else [asked[-1].text]


def last_words(text, reading):
    return absent([reading.last_words], text) if reading.last_words else None


def doubts(text):
    """For each item under "Verify before repeating", its first code span, or all of it if it has none."""
    section = re.search(r"^#+ Verify before repeating.*((?:\n(?!#).*)*)", text, re.M)
    items = re.findall(r"^\s*[-*] (.*)", section[1], re.M) if section else []
    return [span[2] if (span := re.search(r"(`+)(.+?)\1", item)) else item.partition(": ")[0] for item in items]


def calls_named(doubt, calls):
    """Those whose input holds the doubt's words, up to where it was cut or redacted."""
    words = normal(re.split(r"\S*(?:…|\[redacted)", doubt, maxsplit=1, flags=re.I)[0] or doubt)
    words = words.rstrip() if len(words) > BEGINNING else words  # a long one may end in mid-word

    def holds(call):
        rest = words.removeprefix(normal(call.name)[:-1])
        return rest in normal(" ".join(str(value)[:4000] for value in call.input.values()))

    return [call for call in calls if holds(call)] if words.strip() else []


def no_false_doubt(text, reading):
    """A doubt is false if every call that it can mean got its result."""
    named = {doubt: calls_named(doubt, reading.calls) for doubt in doubts(text)}
    return [doubt for doubt, calls in named.items() if calls and not any(call.in_doubt for call in calls)]


def true_doubt(text, reading):
    """A last command with no result must be doubted, or a brief with no doubts at all would score best."""
    last = [call for call in reading.calls[-1:] if call.name == "Bash" and call.result is None]
    if not last:
        return None
    return [] if any(calls_named(doubt, last) for doubt in doubts(text)) else [last[0].input.get("command", "")]


def all_requests(text, reading):
    """Prompts and slash commands in their order. Those typed in mid-turn may stand anywhere."""
    words, at, missing = normal(text), 0, []
    for request in reading.requests:
        if request.kind in ("prompt", "command") and normal(request.text).strip():
            found = find(request.text, words, at)
            missing += [request.text] * (found < 0)
            at = max(at, found)
    mid_turn = [request.text for request in reading.requests if request.kind == "mid-turn"]
    return missing + absent(mid_turn, text) if reading.requests else None


def refusals(text, reading):
    said = [request.text for request in reading.requests if request.kind == "refusal"]
    return absent(said, text) if said else None


def all_files(text, reading):
    changed = reading.changed()
    return [path for path in changed if not names(text, path, reading)] if changed else None
