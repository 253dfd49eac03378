"""What the scans of an agent's folders say about its accounts, joined to what was published of them before."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

from handoff.agents.facts import Failure, Window
from handoff.agents.roots import Root
from handoff.agents.scan import Scan, has_ended
from handoff.agents.shared.wording import longest_window
from handoff.base.text import headline, publishable
from handoff.base.times import CLOCK_SLACK, epoch, stamp, stamp_or_none
from handoff.formats.vocabulary import ANY_PROVIDER, UNRECOGNISED
from handoff.rules import snapshots
from handoff.rules.providers import Answers, answers_of, joined
from handoff.rules.snapshots import SCAN

if TYPE_CHECKING:
    from handoff.formats.model import Account, Limit, Usage

_KEPT = 12
_PAST = ("last_success_at", "cleared_at")


def accounts_from(scans: list[tuple[Root, Scan]], earlier: list[Account]) -> Iterator[Account]:
    by_label: dict[str, list[Scan]] = {}
    for root, scan in scans:
        by_label.setdefault(root.account, []).append(scan)
    before = {account["account"]: account for account in earlier}
    gone, new = before.keys() - by_label.keys(), by_label.keys() - before.keys()
    if len(gone) == len(new) == 1 and "scan_failed" in before[old := gone.pop()]:
        label = new.pop()  # the user has renamed the account, as by setting git's email
        before[label] = {**before.pop(old), "account": label}
    is_relabelled = bool(by_label.keys() - before.keys())  # a new folder can shift the labels of all the others
    for label in sorted({*by_label, *before}):
        moved = [scan for root, scan in scans if is_relabelled and root.account != label]
        account = _without_evidence_of(moved, before[label]) if label in before else {"account": label}
        if label in by_label:
            yield _account(by_label[label], account)
        elif limits := [limit for limit in account.get("limits", ()) if limit.get("recorded_by") != SCAN]:
            yield {**account, "limits": limits}


def _without_evidence_of(scans: list[Scan], account: Account) -> Account:
    """A folder that has just got another label takes along what was published of it under the old one."""
    if not scans:
        return account
    stops = {stamp(failure.at) for scan in scans for failure in scan.limits}
    last = stamp(max((at for scan in scans for at in scan.successes.values()), default=0))
    account = account.copy()
    account["limits"] = [
        x for x in account.get("limits", ()) if x.get("recorded_by") != SCAN or x["stopped_at"] not in stops
    ]
    if (account.get("last_success_at") or "") <= last:
        account["last_success_at"] = account.get("cleared_at")
    account["provider_successes"] = _without(account.get("provider_successes", {}), lambda at: at <= last)
    account["model_successes"] = {}
    return account


def _account(scans: list[Scan], before: Account) -> Account:
    successes = [success for scan in scans for success in scan.successes.items()]
    # What was noted while this machine's clock ran ahead would otherwise end every limit until then.
    future = stamp(scans[0].now + CLOCK_SLACK)
    before = cast("Account", {k: v for k, v in before.items() if k not in _PAST or str(v or "") <= future})
    last = max((at for _, at in successes), default=0)
    cleared = epoch(before["cleared_at"]) if "cleared_at" in before else 0
    remembered = epoch(at) if (at := before.get("last_success_at")) else 0

    answers = joined([_answers(successes), _without(answers_of(before), lambda at: at > future)])

    def stands(failure: Failure) -> bool:
        """Within one second only the transcripts' own times can say which came first."""
        return int(failure.at) > cleared and not any(has_ended(failure, scan.successes) for scan in scans)

    met = [_limit(failure) for scan in scans for failure in scan.limits if stands(failure)]
    # A limit outlives its transcript, and so does the success that ended one.
    carried = [limit for limit in before.get("limits", ()) if not _is_read_anew(limit, scans)]
    known: Account = {"account": before["account"], "provider_successes": answers}
    limits = [limit for limit in [*carried, *met] if limit["stopped_at"] >= snapshots.last_success(known, limit)]
    latest = {w.minutes: w for w in sorted((w for scan in scans for w in scan.windows), key=lambda w: w.seen_at)}
    return {
        **before,
        "model_successes": {
            publishable(model, 80): stamp(at) for (_, model), at in sorted(successes, key=lambda s: s[1])[-8:] if model
        },
        "provider_successes": _newest(answers),
        "usage": [_usage(window) for window in latest.values()],
        "last_success_at": stamp_or_none(max(last, remembered) or None),
        "limits": snapshots.strongest(limits),
        # A file that was last written before the last success cannot hide a limit that is still in force.
        "scan_failed": any(scan.blind_until and scan.blind_until >= max(int(last), cleared) for scan in scans),
    }


def _answers(successes: list[tuple[tuple[str, str], float]]) -> Answers:
    return joined(
        {publishable(provider, 130): {publishable(model, 80): stamp(at)}} for (provider, model), at in successes
    )


def _without(answers: Answers, is_dropped: Callable[[str], bool]) -> Answers:
    return joined({name: {m: at for m, at in models.items() if not is_dropped(at)}} for name, models in answers.items())


def _newest(answers: Answers) -> Answers:
    """A few models of each of a few providers."""
    providers = sorted(answers, key=lambda name: max(answers[name].values()))[-_KEPT:]
    return {name: dict(sorted(answers[name].items(), key=lambda item: item[1])[-_KEPT:]) for name in sorted(providers)}


def _is_read_anew(limit: Limit, scans: list[Scan]) -> bool:
    """Whether a newer rule knows the error that was published as this limit."""
    at, was_unknown = epoch(limit["stopped_at"]), limit["reason"] == UNRECOGNISED
    same = (failure for scan in scans for failure in scan.recognised if int(failure.at) == at)
    return limit.get("recorded_by") == SCAN and any(was_unknown or failure.is_by_users_rule for failure in same)


def _usage(window: Window) -> Usage:
    return {
        "used_percent": min(100, max(0, int(window.used))),
        "window_minutes": window.minutes,
        "resets_at": stamp_or_none(window.resets_at),
        "seen_at": stamp(window.seen_at),
    }


def _limit(failure: Failure) -> Limit:
    limit: Limit = {
        "reason": UNRECOGNISED if failure.unsure else failure.reason,
        "model": headline(failure.model, 80) if failure.model else None,
        "stopped_at": stamp(failure.at),
        "resets_at": None if failure.unsure else stamp_or_none(failure.resets_at),
        "recorded_by": SCAN,
    }
    if failure.provider != ANY_PROVIDER:
        limit["provider"] = publishable(failure.provider, 130)
    if failure.requested_model:
        limit["requested_model"] = publishable(failure.requested_model, 80)
    window = failure.window if failure.resets_at else longest_window(failure)
    return {**limit, "window": window} if window else limit
