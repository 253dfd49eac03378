"""The words for carried work that waits or was dropped."""

from handoff import api
from handoff.cli.printing import note
from handoff.formats.model import Card
from handoff.formats.results import ListedCapture
from handoff.rules.captures import KEPT_DAYS
from handoff.rules.markdown import count


def capture_table(captures: list[ListedCapture]) -> str:
    from handoff.base.columns import columns

    if not captures:
        return "No work is carried."
    rows = []
    for each in captures:
        state = f"{each['dropped']}; kept to {each['kept_until'][:10]}" if each["kept_until"] else "waits"
        amount = f"{count(each['files'], 'file')}, {count(each['commits'], 'commit')}"
        rows.append((each["capture"], each["title"], state))
        rows.append(("", f"{each['project']} on {each['host']}, {each['carried_at'][:10]}", amount))
    table = columns(("CAPTURE", "TITLE/FROM", "STATE/SIZE"), rows, shrink=(1,))
    return f"{table}\n\n`handoff carry CAPTURE --apply` restores one, and `handoff dismiss CAPTURE` drops one."


def still_kept(ids: list[str]) -> str:
    """Returns the sentence that says how to have dropped captures back."""
    if len(ids) == 1:
        return f"For {KEPT_DAYS} days, `handoff carry {ids[0]} --apply` still restores that work."
    return f"For {KEPT_DAYS} days, `handoff carry CAPTURE --apply` still restores each of {', '.join(ids)}."


def note_dropped_work(ended: Card) -> None:
    captures = api.carried_work(offline=True)["captures"]
    ids = [each["capture"] for each in captures if (each["task"], each["dropped"]) == (ended["id"], ended["status"])]
    if ids:
        note(f"Its carried work is dropped. {still_kept(ids)}")
