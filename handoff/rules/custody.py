"""Pure: a card and an action give the next card or a refusal. A task has one owner at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from handoff.base.system import command_line
from handoff.base.times import HOUR, epoch, span, stamp
from handoff.errors import HandoffError
from handoff.formats.vocabulary import FORMAT_VERSION
from handoff.rules.actors import Actor, named
from handoff.rules.progress import stints_of

if TYPE_CHECKING:
    from handoff.formats.model import Card, Claim, Former, Project

LEASE = 2 * HOUR
ENDED = ("done", "stopped")
_MAX_CLAIMS = 20
_MAX_RETURNED = 20


class ClaimTerms(NamedTuple):
    """Says that a task is taken for an agent which handoff is about to start."""

    id: str  # of the run
    stop: str | None = None  # the time of the stop from which the new owner's session is resumed
    only_resumes: bool = False  # whether a person resumes their own session, which is to leave no task behind


def new_card(id: str, goal: str, owner: Actor, project: Project, now: float) -> Card:
    return {
        "schema_version": FORMAT_VERSION,
        "id": id,
        "goal": goal,
        "status": "running",
        "owner": str(owner),
        "owner_host": owner.host,
        "epoch": 1,
        "revision": 0,
        "origin": {"actor": str(owner), "host": owner.host},
        "former": [],
        "stints": [],
        "project": project,
        "created_at": stamp(now),
        "active_at": stamp(now),
        "constraints": [],
        "inputs": [],
        "steps": [],
        "checks": [],
        "effects": [],
        "late": [],
        "applied": {},
    }


def work_title(card: Card) -> str:
    """Returns the title of the stop that the task was made from, or else its goal."""
    return card["session"]["title"] if "session" in card else card["goal"]


def status_in_words(card: Card) -> str:
    return "handed over" if card["status"] == "taken_over" else card["status"].replace("_", " ")


def owner_of(card: Card) -> Actor:
    return named(card["owner"], card["owner_host"])


def origin_of(card: Card) -> Actor:
    """Whom a hand-back returns the task to."""
    return named(card["origin"]["actor"], card["origin"]["host"])


def _formerly(card: Card) -> list[tuple[Actor, Former]]:
    return [(named(former["actor"], former["host"]), former) for former in card["former"]]


def owns(card: Card, actor: Actor) -> bool:
    """A session that lost the task is not the new owner just because that is the same agent, with no session named."""
    owner = owner_of(card)
    lost_it = not owner.session and any(actor.is_exactly(former) for former, _ in _formerly(card))
    return owner.may_be(actor) and not lost_it


def involves(card: Card, session: Actor) -> bool:
    """An id such as `session-1` can recur on another host, so here the host counts too."""
    parties = owner_of(card), *(former for former, _ in _formerly(card))
    return any(session.is_exactly(party) and party.host in (None, session.host) for party in parties)


def is_awaiting(card: Card) -> bool:
    return card["status"] not in ENDED and bool((question := card.get("question")) and not question.get("answer"))


def refusal(card: Card, actor: Actor, owner_name: str = "") -> HandoffError | None:
    """Why `actor` may not work on this task, if they may not."""
    id, owner = card["id"], owner_name or card["owner"]
    if card["status"] in ENDED:
        return HandoffError("TASK_ENDED", f"Task {id} is {card['status']}.", "Do no more work on it.")
    if owns(card, actor):
        return None
    lost = [former for party, former in _formerly(card) if party.may_be(actor)]
    if lost and all(former.get("for_good") for former in lost):
        return HandoffError(
            "TASK_NOT_HAND_BACKABLE", f"Task {id} was taken for good, and is {owner}'s.", "Never retry this id."
        )
    if lost:
        hint = (
            f"Stop and wait; do not start a copy. `handoff hand-back {id}`, run by its owner or a person, returns it."
        )
        return HandoffError("TASK_TAKEN_OVER", f"Task {id} was taken over, and is now {owner}'s.", hint)
    return HandoffError("TASK_OWNED", f"Task {id} is owned by {owner}.", "Leave it.")


def is_lent_by(card: Card, session: Actor) -> bool:
    """Whether an agent has borrowed the task from that session, which may therefore take it back."""
    refused = refusal(card, session)
    return refused is not None and refused.code == "TASK_TAKEN_OVER" and not owner_of(card).is_person


def taken_at(card: Card) -> float:
    """Returns when the task last changed hands, or else when it was made."""
    return epoch(max((former["lost_at"] for former in card["former"]), default=card["created_at"]))


def require_owner(card: Card, actor: Actor, or_person: bool = False) -> None:
    if (refused := refusal(card, actor)) and not (or_person and actor.is_person and card["status"] not in ENDED):
        raise refused


def require_person(actor: Actor, action: str) -> None:
    if not actor.is_person:
        raise HandoffError("PERSON_REQUIRED", f"Only a person may {action}.", "Ask the user to run it.")


def require_settled(card: Card) -> None:
    if is_awaiting(card):
        hint = f"Wait for `handoff task approve {card['id']}` or `deny`."
        raise HandoffError("APPROVAL_PENDING", f"Task {card['id']} is waiting for a person's answer.", hint)


def _require_free(card: Card, actor: Actor, now: float, owner_stopped: bool, force: bool) -> None:
    """`owner_stopped` says that the owning agent is blocked, or that its session is known to have stopped."""
    if not (refused := refusal(card, actor)):
        return
    if refused.code == "TASK_ENDED":
        raise refused
    if actor.is_person:
        return
    if refused.code == "TASK_NOT_HAND_BACKABLE" or owner_of(card).is_person:
        raise refused
    left = epoch(card["active_at"]) + LEASE - now
    if not (force or owner_stopped or card.get("owner_ended") or left <= 0):
        raise HandoffError(
            refused.code, f"{refused.message} It is working; its lease runs out in {span(left)}.", refused.hint
        )


def take(
    card: Card, actor: Actor, now: float, *, to: Actor | None, keep: bool, force: bool, owner_stopped: bool
) -> Card:
    _require_free(card, actor, now, owner_stopped, force)
    new, owner = to or actor, owner_of(card)
    card = card.copy()
    card.pop("only_resumed", None)
    # Where the owning session has stopped or is passed over, an agent that names no session is a new one.
    newcomer = (
        owner.session and not new.session and not new.is_person and (to or owner_stopped or card.get("owner_ended"))
    )
    if owns(card, new) and not newcomer:
        # Taking again changes no owner. It renews the lease, and ties an agent that was only named to its session.
        bound = Actor(new.agent, new.session or owner.session, new.host or owner.host)
        card = {**card, "owner": str(bound), "owner_host": bound.host, "active_at": stamp(now), "owner_ended": False}
        if origin_of(card) == owner:
            card["origin"] = {"actor": str(bound), "host": bound.host}
    else:
        card = _passed(card, new, now)
        card["status"] = "running" if origin_of(card) == new or origin_of(card).is_exactly(new) else "taken_over"
    if keep:
        card["former"] = [{**former, "for_good": True} for former in card["former"]]
        card |= {"status": "kept", "origin": {"actor": card["owner"], "host": card["owner_host"]}}
    return card


def with_claim(card: Card, terms: ClaimTerms) -> Card:
    """Notes on a card that was just taken for which start that was."""
    claim: Claim = {"id": terms.id, "epoch": card["epoch"]}
    if terms.stop:
        claim["stop"] = terms.stop
    card = {**card, "claims": [*card.get("claims", ()), claim][-_MAX_CLAIMS:]}
    if terms.only_resumes:
        card["only_resumed"] = True
    return card


def present_claim(card: Card) -> Claim | None:
    """Returns the claim by which the owner has the task, if handoff started that owner."""
    last = card.get("claims", [])[-1:]
    return last[0] if last and last[0]["epoch"] == card["epoch"] else None


def resumed_from(card: Card) -> str:
    """Returns the time of the stop that the owner's session was resumed from, or else the beginning of time."""
    claim = present_claim(card)
    return (claim and claim.get("stop")) or stamp(0)


def is_only_resumed(card: Card) -> bool:
    """Whether the card is no more than the claim of a resume. A step, an effect or a question makes it a task."""
    return card.get("only_resumed", False) and not (_is_planned(card) or card.get("question"))


def _is_planned(card: Card) -> bool:
    """Returns whether someone has recorded a step or an effect, as against a doubt that handoff read."""
    return bool(card["steps"]) or any("call" not in effect for effect in card["effects"])


def in_doubt(card: Card) -> list[str]:
    """Returns the names of the outside writes that may have happened."""
    return [effect["name"] for effect in card["effects"] if effect["status"] == "unknown"]


def doubts_in_words(card: Card) -> list[str]:
    """Returns the same writes, each as its call if handoff read it from one."""
    return [effect.get("call", effect["name"]) for effect in card["effects"] if effect["status"] == "unknown"]


def returned_at(card: Card) -> str | None:
    """Returns when the task came back to its first session, if it is there and has nothing to settle."""
    first = card.get("session")
    if not first or card["epoch"] == 1 or card["status"] not in ("running", "handed_back"):
        return None
    if card["owner"] != f"{first['agent']}:{first['id']}" or _is_planned(card) or is_awaiting(card) or in_doubt(card):
        return None
    return max((former["lost_at"] for former in card["former"]), default=first["stopped_at"])


def has_lapsed(card: Card, host: str, now: float) -> bool:
    """Returns whether an agent owns the task, and has exited or let its lease run out. `host` is the reader's."""
    if card["status"] in ENDED or owner_of(card).is_person:
        return False
    silence = now - epoch(card["active_at"])
    if card["owner_host"] == host:
        silence = abs(silence)  # a lease from before the clock was set back would hold until it is there again
    return card.get("owner_ended", False) or silence >= LEASE


def is_open_task(card: Card) -> bool:
    """Whether it is listed. A claim whose session has ended leaves nothing for a person to close."""
    return card["status"] not in ENDED and not (is_only_resumed(card) and card.get("owner_ended"))


def _passed(card: Card, new: Actor, now: float) -> Card:
    old = owner_of(card)
    others = [former for party, former in _formerly(card) if party not in (old, new) and not party.is_exactly(new)]
    if made_good := [former for former in card["former"] if former not in others]:
        card = {**card, "returned": [*card.get("returned", ()), *made_good][-_MAX_RETURNED:]}
    return {
        **card,
        "owner": str(new),
        "owner_host": new.host,
        "epoch": card["epoch"] + 1,
        "former": [*others, {"actor": str(old), "host": old.host, "lost_at": stamp(now), "lost_in": card["epoch"]}],
        "active_at": stamp(now),
        "owner_ended": False,
        "note": None,
    }


def without_unused_take(card: Card, before: Card) -> Card:
    """Undoes the one take since `before`, if the agent that it named has not shown up. The epoch still rises."""
    unused = (
        card["epoch"] == before["epoch"] + 1
        and card["owner_host"] is None
        and card["status"] not in ENDED
        and card.get("question") == before.get("question")
    )
    if not unused:
        return card
    if before.get("only_resumed"):
        card = {**card, "only_resumed": True}
    return {
        **card,
        "epoch": card["epoch"] + 1,
        "status": before["status"],
        "owner": before["owner"],
        "owner_host": before["owner_host"],
        "origin": before["origin"],
        "former": before["former"],
        "stints": [stint for stint in stints_of(card) if "work" in stint or stint in stints_of(before)],
        "active_at": before["active_at"],
        "owner_ended": before.get("owner_ended", False),
        "note": before.get("note"),
    }


def hand_back(card: Card, actor: Actor, now: float, note: str) -> Card:
    """Repeating it changes nothing."""
    if card["status"] == "kept":
        raise HandoffError("TASK_NOT_HAND_BACKABLE", f"Task {card['id']} was taken for good.", "Never retry this id.")
    if card["status"] in ("running", "handed_back"):
        return card
    require_owner(card, actor, or_person=True)
    return {**_passed(card, origin_of(card), now), "status": "handed_back", "note": note}


def stop(card: Card, actor: Actor, now: float, owner_stopped: bool) -> Card:
    _require_free(card, actor, now, owner_stopped, force=False)
    return {**card, "status": "stopped", "ended_at": stamp(now), "ended_by": str(actor)}


def finish(card: Card, actor: Actor, now: float) -> Card:
    require_owner(card, actor, or_person=True)
    for effect in card["effects"]:
        if effect["status"] == "unknown":
            raise unknown_effect(card, effect["name"])
    require_settled(card)
    return {**card, "status": "done", "ended_at": stamp(now), "ended_by": str(actor)}


def unknown_effect(card: Card, name: str) -> HandoffError:
    effect = next(effect for effect in card["effects"] if effect["name"] == name)
    how = f" Its lookup, as stored: {effect['lookup']}." if effect.get("lookup") else ""
    settle = command_line(["handoff", "task", "effect", card["id"], name])
    hint = f"Look first, by its key {effect['key']}; do not repeat it.{how} Then run `{settle} --done` or `--not-done`."
    call = f" ({effect['call']})" if "call" in effect else ""
    return HandoffError("EFFECT_UNKNOWN", f"The effect {name!r}{call} may have happened.", hint)


def ask(card: Card, actor: Actor, now: float, text: str) -> Card:
    require_owner(card, actor)
    if (pending := card.get("question")) and is_awaiting(card) and pending["text"] == text:
        return card
    require_settled(card)  # otherwise an answer meant for one question could land on another
    return {**card, "question": {"text": text, "asked_at": stamp(now), "answer": None}, "active_at": stamp(now)}


def answer(card: Card, actor: Actor, now: float, approved: bool) -> Card:
    require_person(actor, "answer a question")
    require_owner(card, actor, or_person=True)
    if not (question := card.get("question")) or not is_awaiting(card):
        raise HandoffError("NOTHING_ASKED", f"Task {card['id']} is not waiting for an answer.")
    question = {**question, "answer": "approved" if approved else "denied", "answered_by": str(actor)}
    return {**card, "question": question, "active_at": stamp(now)}
