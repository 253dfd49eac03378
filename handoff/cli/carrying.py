"""`carry`, and the words for what was carried or restored."""

from collections.abc import Iterator
from typing import Annotated, NoReturn

import typer

from handoff import api
from handoff.api import internal
from handoff.base.text import one_line
from handoff.cli.carried_work import capture_table, still_kept
from handoff.cli.output import Json, OptionalRef, answer, warn
from handoff.cli.printing import note
from handoff.cli.reviewing import named_lines, show_undone
from handoff.errors import HandoffError
from handoff.formats.results import Carried, Problem, Restored
from handoff.rules.markdown import count

Apply = Annotated[bool, typer.Option("--apply", help="Restore its carried work in this clone.")]
WithCommits = Annotated[
    bool, typer.Option("--with-commits", help="With --apply, also check out its branch, with its unpushed commits.")
]


def carry(
    ref: OptionalRef = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Send this file although it would be left out.")
    ] = None,
    apply: Apply = False,
    with_commits: WithCommits = False,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="With --apply, also take a teammate's change to this, such as AGENTS.md."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Put back what the latest restore here replaced.")] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Take back the latest --undo here.")] = False,
    always: Annotated[bool, typer.Option("--always", help="From now on, at every stop in this project.")] = False,
    never: Annotated[bool, typer.Option("--never", help="Switch that off again.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the carried work, also what was dropped.")] = False,
    as_json: Json = False,
) -> None:
    """Send a project's uncommitted work to the index, so that it can be taken over elsewhere."""
    if [ref is not None, undo, redo, always, never, listing].count(True) != 1:
        raise HandoffError("BAD_USAGE", "Give one of REF, --undo, --redo, --always, --never and --list.")
    if (ref is None and (apply or include)) or (apply and include):
        raise HandoffError("BAD_USAGE", "--apply and --include each need a REF, and do not go together.")
    require_apply(apply, with_commits)
    if accept and not apply:
        raise HandoffError("BAD_USAGE", "--accept says what to restore, so it needs --apply.")
    if undo or redo:
        show_undone(api.undo_restore(redo=redo), redo, as_json)
    elif listing:
        work = api.carried_work()
        answer(work, as_json, capture_table(work["captures"]))
    elif ref is None:
        setting = api.carry_always(always)
        digest = ", with the conversation" if setting["conversation"] else ""
        where = f"goes to {setting['destination']} at every stop{digest}" if always else "is no longer carried"
        answer(setting, as_json, f"Uncommitted code in {setting['project']} {where}.")
        if always and not internal.has_remote():
            note("No other machine gets it, since the index has no remote. `handoff init --remote URL` gives it one.")
        if always:
            note("For a stop that has already happened, run `handoff carry REF`.")
    elif apply:
        restored = api.apply_carried(ref, with_commits=with_commits, accept=accept or ())
        answer(restored, as_json, "\n".join(restored_lines(restored)))
        warn(restored["warnings"])
    else:
        _report(api.carry(ref, include=include or ()), as_json)


def require_apply(apply: bool, with_commits: bool) -> None:
    if with_commits and not apply:
        raise HandoffError("BAD_USAGE", "--with-commits says how to restore, so it needs --apply.")


def _report(done: Carried, as_json: bool) -> None:
    text = "\n".join(carried_lines(done))
    if done["problem"]:
        fail_unsent(dict(done), [done["problem"]], as_json, text)
    answer(done, as_json, text)
    warn(done["warnings"])


def fail_unsent(result: dict[str, object], unsent: list[Problem], as_json: bool, text: str) -> NoReturn:
    """Shows what was done, and then fails because carried work did not reach the remote."""
    code, ids = unsent[0]["code"], ", ".join(problem["path"] for problem in unsent)
    message = f"Carried work ({ids}) is only on this machine. {unsent[0]['message']}"
    hint = "`handoff sync` tries again."
    if code == "REMOTE_REFUSED":
        hint += " The remote must accept refs under refs/handoff/, or branches under handoff/."
    answer(result | {"error": {"code": code, "message": message, "hint": hint}}, as_json, text)
    note(f"{code}: {message}\n{hint}")
    raise typer.Exit(3)


def carried_lines(done: Carried) -> Iterator[str]:
    amount = f"{count(done['files'], 'file')} and {count(done['commits'], 'unpushed commit')}"
    if not done["capture"]:
        yield f"There is nothing to carry in {done['project']}."
    elif done["sent"]:
        yield f"Carried {amount} from {done['project']} to {done['destination']}."
    else:
        yield f"Captured {amount}, but could not send that to {done['destination']}."
    if done["conversation"]:
        yield "The redacted conversation, with replies and what tools fetched, goes with it."
    if done["replaced"] and done["sent"]:
        yield f"It builds on, and replaces, the earlier capture {', '.join(done['replaced'])}."
        yield still_kept(done["replaced"])
    yield from (f"Left out: {one_line(item)}" for item in done["left_out"])
    if any(reason in item for item in done["left_out"] for reason in ("(holds a secret", "(on the deny list")):
        yield "If a file is safe to send, a person can name it: handoff carry REF --include FILE"


def restored_lines(done: Restored) -> Iterator[str]:
    if done["undo"]:
        yield f"The carried work is restored: {count(len(done['files']), 'file')} changed in {done['project']}."
    else:
        yield f"Nothing was changed: {done['project']} has the carried work already."
    if done["commits"]:
        place = f"the branch {done['branch']}" if done["branch"] else "no branch, since the work names none"
        yield f"HEAD is now on {place}, with {count(done['commits'], 'carried commit')}."
    elif done["branch"]:
        yield f"HEAD is now on the branch {done['branch']}."
    yield from named_lines("Removed", done["removed"])
    yield from named_lines("Merged with the changes here", done["merged"])
    yield from named_lines("Kept as it was changed here", done["kept"])
    yield from (f"Left out when it was carried: {one_line(item)}" for item in done["left_out"])
    if done["undo"]:
        yield "`handoff undo` puts back what was here."
