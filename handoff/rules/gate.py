"""Pure: decides GO or HOLD from the snapshots and the time. Missing or stale evidence gives HOLD."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from handoff.base.text import headline, one_line
from handoff.base.times import DAY, MINUTE, ago, epoch, span, stamp, stamp_or_none
from handoff.errors import HandoffError
from handoff.formats.vocabulary import UNRECOGNISED
from handoff.rules.clocks import ahead_by, met_by
from handoff.rules.fleet import Fleet, describe_remote, dismissals
from handoff.rules.providers import (
    Answers,
    answers_of,
    covers,
    is_served_elsewhere,
    joined,
    may_be_same,
    provider_name,
    split_by,
)
from handoff.rules.snapshots import REPORT, accounts_of, last_success

if TYPE_CHECKING:
    from handoff.formats.model import Account, Limit, Snapshot
    from handoff.formats.verdicts import AccountVerdict, FirstFree, Verdict

UNKNOWN_REASONS = ("no_evidence", "stale", "scan_failed", UNRECOGNISED)
UNTRIED = "It is untried: `handoff continue` starts it only if no agent is free."
_REFUSALS = ("auth", UNRECOGNISED)  # among an account's limits, those that no time ends
_EVIDENCE = ("last_success_at", "limits", "usage", "scan_failed")
LAPSE = DAY  # of a usage limit with no known reset, unless its window is longer
_LONG_WINDOWS = {"weekly": 7 * DAY, "monthly": 31 * DAY}


class Question(NamedTuple):
    agent: str
    account: str | None = None
    model: str | None = None
    max_age: float = DAY
    go_if_unknown: bool = False
    max_used: float | None = None
    is_labelled: bool = False  # whether the account was written as AGENT@LABEL
    person: str | None = None  # whose account it is, if not the reader's


class Evidence(NamedTuple):
    snapshot: Snapshot
    account: Account


class Finding(NamedTuple):
    reason: str
    account: str | None
    message: str
    until: float | None = None
    notes: tuple[str, ...] = ()


def question_about(typed: str, account: str | None = None) -> Question:
    """What `AGENT[@LABEL]` asks. A label may be an email address, so the first `@` is the one that counts."""
    agent, at, label = typed.partition("@")
    if not at:
        return Question(typed, account)
    if not (agent.strip() and (label := headline(label))):
        raise HandoffError("BAD_USAGE", f"{typed[:80]!r} names no account.", "Write AGENT@LABEL, or AGENT alone.")
    if account not in (None, label):
        raise HandoffError("BAD_USAGE", f"{typed[:80]!r} and --account name two accounts.", "Give one of them.")
    return Question(agent.strip(), label, is_labelled=True)


def judge(fleet: Fleet, question: Question) -> Verdict:
    found = _for_agent(fleet, question)
    go = _is_go(found, question)
    others = () if go else sorted({snapshot["agent"] for snapshot in fleet.snapshots} - {question.agent})
    elsewhere = question._replace(account=None, model=None)
    verdict: Verdict = {
        "verdict": "GO" if go else "HOLD",
        "reason": found.reason,
        "until": stamp_or_none(found.until),
        "alternatives": [
            agent for agent in others if _for_agent(fleet, elsewhere._replace(agent=agent)).reason == "clear"
        ],
        "agent": question.agent,
        "account": found.account,
        "message": found.message,
        "notes": [*found.notes, *filter(None, [describe_remote(fleet.remote, fleet.now)])],
    }
    if availability(verdict) == "untried":
        verdict["notes"].append(UNTRIED)
    if len(labels := fleet.labels(question.agent)) > 1:
        verdict["accounts"] = [_account_verdict(fleet, question._replace(account=label)) for label in labels]
    return verdict


def availability(verdict: Verdict | AccountVerdict) -> Literal["free", "untried", "held"]:
    """Returns what `check`, the board and `continue` all say of an agent.

    Nothing is known for or against an `untried` one. It is HOLD, and `continue` starts it only if none is free.
    """
    if verdict["verdict"] == "GO":
        return "free"
    return "untried" if verdict["reason"] in ("no_evidence", "stale") else "held"


def in_words(verdict: Verdict | AccountVerdict) -> str:
    """Returns the reason of a HOLD, for the board."""
    reason = verdict["reason"].replace("_", " ")
    return f"untried ({reason})" if availability(verdict) == "untried" else reason


def _is_go(found: Finding, question: Question) -> bool:
    return found.reason == "clear" or (question.go_if_unknown and found.reason in UNKNOWN_REASONS)


def _account_verdict(fleet: Fleet, question: Question) -> AccountVerdict:
    found = _for_agent(fleet, question)
    return {
        "account": question.account or "",
        "verdict": "GO" if _is_go(found, question) else "HOLD",
        "reason": found.reason,
        "until": stamp_or_none(found.until),
    }


def first_free(questions: Sequence[Question], verdicts: list[Verdict]) -> FirstFree:
    """The name keeps a label that it was asked with, so that it can be handed to `take --launch`."""
    free = (
        f"{verdict['agent']}@{question.account}" if question.is_labelled else verdict["agent"]
        for question, verdict in zip(questions, verdicts, strict=True)
        if verdict["verdict"] == "GO"
    )
    return {"agent": next(free, None), "verdicts": verdicts}


def whose(verdict: Verdict) -> str:
    """The agent, with the account's label if you have several."""
    return f"{verdict['agent']}@{verdict['account']}" if "accounts" in verdict else verdict["agent"]


def spoken(verdict: Verdict) -> list[str]:
    """A verdict as lines of text. The first has the verdict and its reason."""
    label = f" ({verdict['account']})" if verdict["account"] else ""
    first = f"{verdict['verdict']} {verdict['agent']}{label}: {verdict['message']} [{verdict['reason']}]"
    free = [f"Free now: {', '.join(verdict['alternatives'])}"] if verdict["alternatives"] else []
    return [one_line(line) for line in (first, *verdict["notes"], *free)]


def spoken_to_person(verdict: Verdict, title_of: Callable[[str], str]) -> list[str]:
    """Returns the same lines with no code, and with the account's label only where there are several."""
    label = f" ({verdict['account']})" if "accounts" in verdict else ""
    first = f"{verdict['verdict']} {title_of(verdict['agent'])}{label}: {verdict['message']}"
    free = [f"Free now: {', '.join(map(title_of, verdict['alternatives']))}"] if verdict["alternatives"] else []
    return [one_line(line) for line in (first, *verdict["notes"], *free)]


def _snapshots_for(fleet: Fleet, question: Question) -> tuple[list[Snapshot], list[Snapshot]]:
    """Returns the agent's snapshots from the machines of the person in question, and those from everyone else's."""
    snapshots = [snapshot for snapshot in fleet.snapshots if snapshot["agent"] == question.agent]
    if all(snapshot["host"] == fleet.host for snapshot in snapshots):
        return snapshots, []
    people = fleet.people()
    own: list[Snapshot] = []
    others: list[Snapshot] = []
    for snapshot in snapshots:
        host = snapshot["host"]
        is_own = people.of(host) == question.person if question.person else people.is_mine(host)
        (own if is_own else others).append(snapshot)
    return own, others


def _evidence_by_account(fleet: Fleet, agent: str, snapshots: list[Snapshot]) -> dict[str, list[Evidence]]:
    evidence: dict[str, list[Evidence]] = {}
    for snapshot in snapshots:
        default_label = fleet.labels(agent)[0] if snapshot["host"] == fleet.host else snapshot["host"]
        for account in accounts_of(snapshot, default_label):
            if not snapshot.get("accounts") or any(map(account.get, _EVIDENCE)):
                found = Evidence(snapshot, _by_our_clock(account, max(fleet.skew(snapshot), ahead_by(snapshot))))
                evidence.setdefault(account["account"], []).append(found)
    return evidence


def _for_agent(fleet: Fleet, question: Question) -> Finding:
    mine, (snapshots, teammates) = fleet.labels(question.agent), _snapshots_for(fleet, question)
    evidence = _evidence_by_account(fleet, question.agent, snapshots)
    if question.account and question.account not in (*mine, *evidence):  # a teammate's, asked for by its label
        evidence |= {
            label: found
            for label, found in _evidence_by_account(fleet, question.agent, teammates).items()
            if label == question.account
        }
    findings = {label: _for_account(fleet, question, label, found) for label, found in sorted(evidence.items())}
    published_here = [
        label for label, found in evidence.items() if any(e.snapshot["host"] == fleet.host for e in found)
    ]
    own = [label for label in dict.fromkeys([*mine, *published_here]) if label in findings]
    if question.account or own or len(mine) > 1:
        label = question.account or (mine[0] if len(mine) > 1 else own[0])
        found = findings.get(label) or Finding(
            "no_evidence", label, f"nothing is known of the account {headline(label)}."
        )
        if found.reason != "clear":
            free = [other for other in own if findings[other].reason == "clear"]
            found = found._replace(notes=(*found.notes, *(f"Your account {other} is GO." for other in free)))
    elif findings:
        found = min(findings.values(), key=_preference)
        found = found._replace(notes=(*found.notes, f"This is your account {found.account} on another machine."))
    else:
        found = Finding("no_evidence", None, "it has not been seen working on any of your machines.")
    return _with_unread_files(fleet, question.agent, found)


def _with_unread_files(fleet: Fleet, agent: str, found: Finding) -> Finding:
    """Files of the index that could not be read make a finding `scan_failed`, or add a note to it."""
    unread = [p for p in fleet.problems if p["path"].startswith(f"agents/{agent}/") and p["code"] != "CLOCK_SKEW"]
    damaged = [p for p in fleet.problems if p["code"] == "INDEX_BROKEN"]
    if (damaged and found.reason == "clear") or ((unread or damaged) and found.reason in UNKNOWN_REASONS):
        return Finding("scan_failed", found.account, f"{(damaged or unread)[0]['path']} could not be read.")
    return found._replace(notes=(*found.notes, *(f"{problem['path']} could not be read." for problem in unread)))


def _by_our_clock(account: Account, skew: float) -> Account:
    """Moves an account's successes back by `skew`, so that a fast clock cannot end a limit that was met later.

    Limits stay as they are: a reset comes from the vendor's clock, and `met_by` allows for a stop that seems early.
    """
    if not skew:
        return account

    def corrected(at: str) -> str:
        return stamp(max(0, epoch(at) - skew))

    account = account.copy()
    if success := account.get("last_success_at"):
        account["last_success_at"] = corrected(success)
    if cleared := account.get("cleared_at"):
        account["cleared_at"] = corrected(cleared)
    if "model_successes" in account:
        account["model_successes"] = {model: corrected(at) for model, at in account["model_successes"].items()}
    account["provider_successes"] = {
        provider: {model: corrected(at) for model, at in models.items()}
        for provider, models in account.get("provider_successes", {}).items()
    }
    return account


def _preference(found: Finding) -> tuple[bool, bool, float]:
    """Among the accounts of the reader's other machines: one that is free, else the one that will be free first."""
    return found.reason != "clear", found.reason in UNKNOWN_REASONS, found.until or float("inf")


def _for_account(fleet: Fleet, question: Question, label: str, evidence: list[Evidence]) -> Finding:
    now = fleet.now
    unended = list(_standing(fleet, evidence))
    standing = [limit for limit in unended if limit["reason"] not in _REFUSALS]
    holding, notes, answers = [], [], joined(answers_of(e.account) for e in evidence)
    for limit in (limit for limit in standing if _end(limit) > now):
        if _holds(limit, question.model, answers):
            holding.append(limit)
        else:
            notes.append(f"Only {_describe(limit, now, answers)}")
    if holding:
        limit = max(holding, key=_end)
        until = epoch(reset) if (reset := limit.get("resets_at")) else None
        if _last_elsewhere(limit, answers) > limit["stopped_at"]:
            notes.append("Another provider has answered since. `--model` judges the provider of one model.")
        return Finding(_reason(limit), label, _describe(limit, now, answers), until, tuple(notes))
    if refused := _last_refusal("auth", unended):
        message = f"its login or key was refused {ago(refused, now)}."
        hint = f"Sign in again. Then make one request, or run `handoff report --agent {question.agent} --clear`."
        return Finding("auth", label, message, None, (*notes, hint))
    if question.max_used is not None and (full := _full_windows(evidence, now, question.max_used)):
        until, used = max(full)
        message = f"{used:.0f}% of a usage window is spent; it resets within {span(until - now)}."
        return Finding("near_limit", label, message, until, tuple(notes))
    if refused := _last_refusal(UNRECOGNISED, unended):
        message = f"a request was refused {ago(refused, now)}, and no rule says whether that is a limit."
        hint = "`handoff list --unfinished` names the session, and `handoff explain` on its host shows the error."
        return Finding(UNRECOGNISED, label, message, None, (*notes, hint))
    success = _last_success(evidence)
    fresh = [e for e in evidence if not fleet.is_stale(e.snapshot, question.max_age)]
    for snapshot, account in fresh:
        if account.get("scan_failed") and snapshot["generated_at"] >= success:
            return Finding(
                "scan_failed", label, f"files on {snapshot['host']} could not be read; `handoff list` there names them."
            )
    # Nothing refreshes a stop that was reported by hand, so what it foretold ages from the time that it came true.
    foretold = [
        limit for limit in standing if limit.get("recorded_by") == REPORT and now - _end(limit) <= question.max_age
    ]
    if not fresh and not foretold:
        newest = max(e.snapshot["generated_at"] for e in evidence)
        return Finding("stale", label, f"it was last heard from {ago(newest, now)}.")
    seen = f"; the last request succeeded {ago(success, now)}" if success else ""
    return Finding("clear", label, f"no limit is in force{seen}.", None, tuple(notes))


def _holds(limit: Limit, model: str | None, answers: Answers) -> bool:
    """Whether it holds a request for `model`, or with None for whichever the client would choose."""
    if limit.get("model"):
        return bool(model and covers(limit["model"], model) and not is_served_elsewhere(model, limit, answers))
    if model:
        return not is_served_elsewhere(model, limit, answers)
    # A provider that ran out of credit and was given up would otherwise hold the agent for ever.
    return bool(limit.get("resets_at")) or _last_elsewhere(limit, answers) <= stamp(epoch(limit["stopped_at"]) + LAPSE)


def _last_elsewhere(limit: Limit, answers: Answers) -> str:
    return max(split_by(limit, answers)[1].values(), default="")


def _last_refusal(reason: str, limits: list[Limit]) -> str | None:
    """Returns the time of the latest refusal of that kind, unless a known limit on the whole account came after it."""
    known = (limit["stopped_at"] for limit in limits if limit["reason"] not in _REFUSALS and not limit.get("model"))
    refused = max((limit["stopped_at"] for limit in limits if limit["reason"] == reason), default="")
    return refused if refused > max(known, default="") else None


def _full_windows(evidence: list[Evidence], now: float, most: float) -> list[tuple[float, float]]:
    """The end and the level of each open window whose latest reading, on any host, is at least `most`."""
    readings = [(u.get("seen_at", e.snapshot["generated_at"]), u) for e in evidence for u in e.account.get("usage", ())]
    latest = {}
    for seen, usage in sorted(readings, key=lambda reading: reading[0]):
        minutes, reset = usage.get("window_minutes"), usage.get("resets_at")
        end = epoch(reset) if reset else epoch(seen) + min((minutes or 300) * MINUTE, 31 * DAY)
        latest[minutes] = end, usage["used_percent"]
    return [(end, used) for end, used in latest.values() if end > now and used >= most]


def _last_success(evidence: list[Evidence]) -> str:
    return max(e.account.get("last_success_at") or "" for e in evidence)


def _standing(fleet: Fleet, evidence: list[Evidence]) -> Iterator[Limit]:
    """The limits that nothing but time has ended."""
    dated = [limit for e in evidence for limit in e.account.get("limits", ()) if limit.get("resets_at")]
    for snapshot, account in evidence:
        elsewhere = [e.account for e in evidence if e.account is not account]
        for limit in account.get("limits", ()):
            if limit["stopped_at"] < last_success(account, limit):
                continue
            # Each machine has its own login, so no other one's success mends this one's.
            is_our_login = limit["reason"] == "auth" and snapshot["host"] == fleet.host
            if not is_our_login and _has_ended(limit, met_by(snapshot, limit), elsewhere):
                continue
            if limit.get("resets_at") or not (_is_superseded(limit, dated) or _is_dismissed(fleet, snapshot, limit)):
                yield limit


def _has_ended(limit: Limit, met: str, elsewhere: list[Account]) -> bool:
    """Returns whether another host has cleared the limit since `met`, or sent a request that succeeded."""
    return any(met <= account.get("cleared_at", "") or met < last_success(account, limit) for account in elsewhere)


def _is_superseded(limit: Limit, dated: list[Limit]) -> bool:
    """Returns whether a limit with no reset was met again, and then with one. A shorter window is another limit."""
    return any(
        later["stopped_at"] > limit["stopped_at"]
        and (later["reason"], later.get("model")) == (limit["reason"], limit.get("model"))
        and may_be_same(later.get("provider"), limit.get("provider"))
        and (not later.get("window") or _lapse(later) >= _lapse(limit))
        for later in dated
    )


def _is_dismissed(fleet: Fleet, snapshot: Snapshot, limit: Limit) -> bool:
    """A limit met by a subagent or a deleted session has no entry, so any later dismissal of its kind counts."""
    dismissed = dismissals(fleet.marks)
    place = snapshot["agent"], snapshot["host"]
    stops = [(*place, s["id"], s["stopped_at"]) for s in snapshot["sessions"] if s["stopped_at"] == limit["stopped_at"]]
    if stops:
        return any(stop in dismissed for stop in stops)
    marks = [mark for stop, found in dismissed.items() if stop[:2] == place for mark in found]
    return any(mark["at"] >= limit["stopped_at"] and mark.get("reason") == limit["reason"] for mark in marks)


def _reason(limit: Limit) -> str:
    return "billing" if limit["reason"] == "billing" else "usage_limit"


def _end(limit: Limit) -> float:
    if reset := limit.get("resets_at"):
        return epoch(reset)
    return float("inf") if _reason(limit) == "billing" else epoch(limit["stopped_at"]) + _lapse(limit)


def _lapse(limit: Limit) -> float:
    return _LONG_WINDOWS.get(limit.get("window") or "", LAPSE)


def _describe(limit: Limit, now: float, answers: Answers) -> str:
    what = "a billing stop" if _reason(limit) == "billing" else "a usage limit"
    if model := limit.get("model"):
        what += f" on the model {headline(model, 80)}"
    if _last_elsewhere(limit, answers):
        what += f" at the provider {headline(provider_name(limit['provider']), 80)}"
    if reset := limit.get("resets_at"):
        return f"{what} is in force; it resets in {span(epoch(reset) - now)} ({reset})."
    if _reason(limit) == "billing":
        return f"{what} is in force until a request succeeds, or you run `handoff dismiss` or `handoff report --clear`."
    return f"{what} is in force; its reset is unknown, and it lapses in {span(_end(limit) - now)}."
