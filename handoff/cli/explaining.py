"""`explain`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from handoff import api
from handoff.base.text import one_line
from handoff.cli.output import Json, Ref, answer, warn
from handoff.cli.printing import note
from handoff.formats.explanation import Explanation


def explain(
    ref: Ref,
    case: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Also write a case for a bug report, with text and paths replaced."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the record and the rule behind a session's state."""
    found = api.explain(ref, case=case)
    answer(found, as_json, "\n".join(_lines(found)))
    if written := found.get("case"):
        note(one_line(f"Wrote {written['folder']}. It keeps the error's text, so read it before you share it."))
        if not written["reproduces"]:
            warn(["A scan of the case alone gives another answer than this machine's."])


def _lines(found: Explanation) -> Iterator[str]:
    state: str = found["state"]
    if found["reason"]:
        state += f" ({found['reason']}, unsure)" if found["unsure"] else f" ({found['reason']})"
    yield one_line(f"{found['agent']}/{found['host']}/{found['id']} is {state}.")
    rows: dict[str, str | None] = {}
    if record := found["record"]:
        line = f":{record['line']}" if record["line"] else ""
        rows["Record"] = f"{record['path']}{line}, at {record['at']}"
        rows["Error"] = record["text"]
    rows |= {"Rule": found["rule"], "Pattern": found["pattern"], "Source": found["source"], "Reset": _reset(found)}
    for label, text in rows.items():
        if text:
            yield f"{label + ':':9}{one_line(text)}"
    yield from map(one_line, found["notes"])


def _reset(found: Explanation) -> str | None:
    if not found["resets_at"]:
        return "not stated" if found["state"] == "blocked" else None
    if found["reset_from"]:
        return f"{found['resets_at']}, from {found['reset_from']}"
    return found["resets_at"]
