"""Pure: what a task takes in from each session that held it, and the note for the one that gets it back."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from handoff.base.text import cut, headline
from handoff.rules.actors import Actor, named
from handoff.rules.progress import is_same_stop, new_entry, stints_of

if TYPE_CHECKING:
    from handoff.formats.model import Call, Card, LogEntry, Mark, RunChanges, Stint

MAX_NOTE = 3000
_MAX_FACT = 700
_REQUESTS_IN_NOTE = re.compile(r' Was told: ".*?["…]\.(?= (?:Steps done|Artifacts|Files changed|Open to-dos): |$)')


def entries_for(card: Card, stint: Stint, now: float) -> list[LogEntry]:
    """The stint, and an unknown effect for each of its outside writes that the card lacks. None if it has them all."""
    if _is_known(card, stint):
        return []
    first = new_entry(card, "stint", named(stint["actor"], stint["host"]), now)
    first |= {"epoch": stint["epoch"], "at": stint["stopped_at"] or first["at"]}
    entries: list[LogEntry] = [{**first, "stint": stint}]
    for number, call in enumerate(_new_doubts(card, stint), 1):
        name = f"call-{number}" if card["revision"] == 0 and not card["effects"] else _name_of(stint, call)
        effect: LogEntry = {**first, "type": "effect", "seq": first["seq"] + number, "call": call["call"]}
        entries.append({**effect, "name": name, "status": "unknown", "key": effect_key(card, name)})
    return entries


def _is_known(card: Card, stint: Stint) -> bool:
    return stint in stints_of(card) or any(
        is_same_stop(known, stint) and known.get("work") == stint.get("work") for known in stints_of(card)
    )


def _new_doubts(card: Card, stint: Stint) -> Iterator[Call]:
    """A call stays in its conversation, so it is met again at every later stop. Only a further attempt is new."""
    own = [known for known in stints_of(card) if known["actor"] == stint["actor"]]
    for call in _outside(stint):
        met = [(known, old) for known in own for old in _outside(known) if old["call"] == call["call"]]
        if not any(is_same_stop(known, stint) or old.get("attempt", 1) >= call.get("attempt", 1) for known, old in met):
            yield call


def _outside(stint: Stint) -> list[Call]:
    return [call for call in stint.get("work", {}).get("unverified", ()) if call["outside"]]


def _name_of(stint: Stint, call: Call) -> str:
    """The same on every machine, so that two which take in one stop make one effect."""
    identity = "\n".join((stint["actor"], call["call"], str(call.get("attempt", 1))))
    return f"call-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"


def effect_key(card: Card, name: str) -> str:
    """The same on every retry and every machine, so that a service can recognise a repeat."""
    return hashlib.sha256("\n".join((card["id"], card["created_at"], name)).encode()).hexdigest()[:32]


def holders(card: Card) -> list[tuple[Actor, int]]:
    """The agents' sessions that own the task or have owned it, each with the last epoch in which it did."""
    former = [(named(each["actor"], each["host"]), each["lost_in"]) for each in card["former"]]
    everyone = [*former, (named(card["owner"], card["owner_host"]), card["epoch"])]
    return [(actor, epoch) for actor, epoch in everyone if actor.session and not actor.is_person]


def unread(card: Card) -> list[Stint]:
    """The stints of which nothing is known, because the conversation was out of reach."""
    return [stint for stint in stints_of(card) if "work" not in stint]


def not_known(stint: Stint) -> str:
    place = f" on {stint['host']}" if stint["host"] else ""
    return f"What {stint['actor']}{place} did is not known, beyond any words of it that follow. Look at the files."


def undone_among(runs: list[RunChanges]) -> list[str]:
    """Returns a sentence for each actor whose run a person took back, since its words may claim work that is gone."""
    sentences = []
    for actor in dict.fromkeys(run["actor"] for run in runs if run.get("undone")):
        if any(run["files"] for run in runs if run["actor"] == actor):
            sentences.append(f"Part of what {actor} changed was undone by a person; the files named here are the rest.")
        else:
            sentences.append(f"What {actor} changed was undone by a person.")
    return sentences


def requests_in(card: Card, stints: Iterable[Stint]) -> list[str]:
    """What they were told besides the goal, the newest first."""
    works = (stint.get("work", {}) for stint in stints)
    asked = [text for work in works for text in (work.get("goal"), work.get("latest_request")) if text]
    return [text for text in dict.fromkeys(reversed(asked)) if text != headline(card["goal"], 300)]


def files_in(stints: list[Stint], runs: list[RunChanges]) -> list[str]:
    """Returns the changed files, the latest first, by paths that hold on another machine.

    They are the journal's. Only for what it did not see are they those that a conversation names.
    """
    changes: dict[str, str] = {}
    for run in reversed(runs):
        for file in run["files"]:
            changes.setdefault(file["path"], file["change"])
    for stint in reversed(stints):
        for path in () if _is_covered(stint, runs) else stint.get("work", {}).get("files_changed", ()):
            changes.setdefault(within(stint.get("cwd", ""), path), "modified")
    names = [f"{path} (deleted)" if change == "deleted" else path for path, change in changes.items()]
    more = sum(run["more"] for run in runs)
    return [*names, f"and {more} more"] if more else names


def _is_covered(stint: Stint, runs: list[RunChanges]) -> bool:
    """The first owner's stint also has what it did before handoff resumed it."""
    own = (run for run in runs if run["epoch"] == stint["epoch"] > 1 and "until" in run)
    return any((stint["stopped_at"] or "") <= run["until"] for run in own)


def within(folder: str, path: str) -> str:
    top = folder.rstrip("/\\")
    return path[len(top) + 1 :] if top and path.startswith((f"{top}/", f"{top}\\")) else path


def _left_behind(
    card: Card, stints: list[Stint], runs: list[RunChanges], captures: list[Mark], since: str
) -> Iterator[str]:
    """Says where files were changed in another folder than the original one, and not carried from there."""
    project = card["project"]
    carriers = {mark["carried"]["by"] for mark in captures if "task" in mark and mark["at"] >= since}
    places = [(run["host"], run["cwd"]) for run in runs if run["files"]]
    places += [(s["host"], s.get("cwd", "")) for s in stints if not _is_covered(s, runs) and files_in([s], [])]
    for host, folder in ((host or project["host"], folder) for host, folder in places):
        is_at_home = host == project["host"] and _overlap(project["folder"], folder)
        if not is_at_home and host not in carriers:
            yield f"The changes in {folder} on {host} were not carried: `handoff carry {card['id']}` there sends them."


def _overlap(one: str, other: str) -> bool:
    """Returns whether one folder is the other, or lies in it."""
    return within(one, f"{other}/") != f"{other}/" or within(other, f"{one}/") != f"{one}/"


def away_since(card: Card, actor: str) -> tuple[int, str]:
    """Returns the epoch and the time after which a former owner knows nothing of the task.

    One that got the task back and lost it again without going on is still away since the loss before.
    """
    loss = next((each for each in card["former"] if each["actor"] == actor), None)
    if not loss:
        return 0, ""
    own = [stint for stint in stints_of(card) if stint["actor"] == actor]
    for stint in own:
        is_unchanged = (stint["stopped_at"], stint.get("work")) == (own[-1]["stopped_at"], own[-1].get("work"))
        if is_unchanged and stint["epoch"] < loss["lost_in"]:
            return stint["epoch"], stint["stopped_at"] or card["created_at"]
    return loss["lost_in"], loss["lost_at"]


def hand_back_note(card: Card, to: str, captures: list[Mark], typed: str | None) -> str:
    """What happened since the actor `to` last worked on the task. `card` is as its last owner leaves it."""
    lost, lost_at = away_since(card, to)
    steps = [step for step in card["steps"] if step.get("epoch", 0) > lost]
    stints = [stint for stint in stints_of(card) if stint["epoch"] > lost and stint["actor"] != to]
    runs = [run for run in card.get("changes", ()) if run["epoch"] > lost]
    effects = [effect for effect in card["effects"] if effect.get("epoch", 0) > lost or effect["status"] == "unknown"]
    todos = [stint["work"].get("todos", []) for stint in stints if "work" in stint]
    facts = {
        "Effects": [
            f"{effect['name']} ({': '.join(filter(None, (effect['status'], effect.get('call'))))})"
            for effect in sorted(effects, key=lambda effect: effect["status"] != "unknown")
        ],
        "Was told": [f'"{text}"' for text in requests_in(card, stints)],
        "Steps done": [step["name"] for step in steps],
        "Artifacts": list(dict.fromkeys(made["path"] for step in steps for made in step.get("artifacts", ()))),
        "Files changed": files_in(stints, runs),
        "Open to-dos": todos[-1] if todos else [],
    }
    told = [f"{label}: {cut(', '.join(values), _MAX_FACT)}." for label, values in facts.items() if values]
    gaps = [not_known(stint) for stint in unread(card) if stint in stints]
    gaps += undone_among(runs)
    gaps += _left_behind(card, stints, runs, captures, lost_at)
    borrowers = [each["actor"] for each in card["former"] if each["lost_in"] > lost and each["actor"] != to]
    had_it = f"{', then '.join([*borrowers, card['owner']])} had it."
    parts = [headline(typed or "", 400), had_it, *dict.fromkeys(gaps), *(told or ["It recorded no progress."])]
    return headline(" ".join(parts), MAX_NOTE)


def without_requests(note: str) -> str:
    """Returns a hand-back note for a session that is also given the conversation, which has them whole."""
    return _REQUESTS_IN_NOTE.sub("", note, count=1)
