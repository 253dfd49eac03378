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
        warn([] if written["reproduces"] else ["A scan of the case alone gives another answer than this machine's."])


def _lines(found: Explanation) -> Iterator[str]:
    reason = f" ({found['reason']}{', unsure' if found['unsure'] else ''})" if found["reason"] else ""
    yield one_line(f"{found['agent']}/{found['host']}/{found['id']} is {found['state']}{reason}.")
    record = found["record"]
    line = f":{record['line']}" if record and record["line"] else ""
    reset = found["resets_at"] and ", from ".join(filter(None, (found["resets_at"], found["reset_from"])))
    rows = {
        "Record": record and f"{record['path']}{line}, at {record['at']}",
        "Error": record and record["text"],
        "Rule": found["rule"],
        "Pattern": found["pattern"],
        "Source": found["source"],
        "Reset": reset or ("not stated" if found["state"] == "blocked" else None),
    }
    yield from (f"{label + ':':9}{one_line(text)}" for label, text in rows.items() if text)
    yield from map(one_line, found["notes"])
