"""Creates the index, joins a shared one or leaves it. By default a join pushes the current state and no earlier commit.

Nothing here changes until the remote has accepted that push.
"""

from __future__ import annotations

import os
import re
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from handoff.agents import title_of
from handoff.agents.project import repository
from handoff.base.redact import without_credentials
from handoff.errors import HandoffError
from handoff.formats.vocabulary import CARRY_REFS
from handoff.home import identity, records, state_db
from handoff.home.config import Config
from handoff.index import pauses, signing
from handoff.index.contents import IndexState, index_at
from handoff.index.layout import (
    LOCAL,
    MAIN,
    TRACKING,
    Change,
    card_path,
    kind_of,
    marks_path,
    needs_packing,
    read_ref,
    remote_url,
)
from handoff.index.refusals import ReadOnly
from handoff.index.remote import Remote, contains, in_store, merge_base, pack
from handoff.index.store import Store, template
from handoff.index.writing import snapshot_files
from handoff.operations.scan import freshness
from handoff.operations.scan.events import log_files, stop_events
from handoff.operations.scan.observation import Observation, look
from handoff.operations.scan.refresh import record
from handoff.operations.sharing import following, outgoing, team
from handoff.operations.sharing.mending import mend, take_news
from handoff.operations.sharing.merge import Files, load_snapshot, union
from handoff.operations.sharing.rehearsal import rehearsal
from handoff.operations.sharing.sync import Race, merge_of, pull, remote_of, sync
from handoff.operations.sharing.vetting import Found, require_private, vet
from handoff.rules import snapshots
from handoff.rules.actors import named
from handoff.rules.custody import ENDED
from handoff.rules.fleet import dismissals, in_force
from handoff.rules.markdown import count

if TYPE_CHECKING:
    from handoff.formats.model import Card, Snapshot
    from handoff.formats.results import Initialised, Synced


class Wishes(NamedTuple):
    with_history: bool
    with_address: bool
    team: bool
    public: bool


class Heads(NamedTuple):
    """What main and the ref of the unshared history are to be."""

    main: str
    local: str | None


def initialise(config: Config, url: str | None, wishes: Wishes, leave: bool) -> Initialised:
    if any(wishes) and url is None:
        option = next(name for name, is_given in wishes._asdict().items() if is_given).replace("_", "-")
        raise HandoffError("BAD_USAGE", f"--{option} needs --remote.")
    if leave and url is not None:
        raise HandoffError("BAD_USAGE", "--leave takes no --remote.", "To move to another remote, just join it.")
    created = not os.path.exists(config.store)
    url = None if url is None else _full_url(config, url)
    is_leaving = leave or url not in (None, remote_url(config.store))
    mend(config, "leaving" if is_leaving else "online", thorough=True)
    with rehearsal(config) if config.dry_run else nullcontext(config) as used:
        seen = record(look(used)).seen
        notes = take_news(config) + (_leave(seen) if leave else [])
        shared = [] if url is None else _join(seen, url, wishes, notes)
    shown = without_credentials(url or remote_url(config.store) or "") or None
    return {
        "home": config.home,
        "index": config.store,
        "host": config.host,
        "created": created,
        "remote": shown,
        "shared": shared,
        "notes": notes,
    }


def sync_now(seen: Observation, timeout: float) -> Synced:
    config, seen = seen.config, record(seen, _introduce).seen
    result: Synced = {"remote": None, "received": False, "sent": False, "pushes": 0, "notes": []}
    if remote := remote_of(config, timeout):
        result = sync(remote)
        # What came in can make a success here worth publishing.
        if result["received"] and record(seen).commit:
            result["pushes"] += sync(remote)["pushes"]
            result["sent"] = True
    if needs_packing(config.store):
        pack(config)
    return result


def _introduce(store: Store, index: IndexState) -> Change | None:
    """Names this machine's person to a remote that was joined by an earlier release, or under another name."""
    config, path = store.config, marks_path(store.config.host)
    if not remote_url(config.store) or not (news := team.introductions(config, index)):
        return None
    return Change(f"Say whose machine {config.host} is", {path: store.appended(index.head or "", path, news)})


def _join(seen: Observation, url: str, wishes: Wishes, notes: list[str]) -> list[str]:
    """Returns what is, or would be, shared, in plain words."""
    config, race = seen.config, Race()
    remote = Remote(config, url)
    was_member = remote.is_joined()
    if was_member and signing.has_address(config):
        wishes = wishes._replace(with_address=True)
    address = signing.shown_address(config, url, wishes.with_address)
    membership = team.membership_of(config, url) if was_member else team.Membership(url, [], [])
    if not membership.folders:  # joining again, from wherever one happens to be, shares nothing more
        membership = membership.with_project(config, os.getcwd())
    if not wishes.public:
        require_private(remote)
    while True:
        found = vet(remote)
        race.judge(found.tip)
        if remote.is_joined() and found.is_index and not config.dry_run:
            pull(remote, notes)
        # Held through the push, so that no commit falls between the old main and the new.
        with Store(config) as store, store.locked(wait=60):
            ours = store.head() or ""
            shared = _current_snapshots(store, index_at(store, ours))
            cards = _current_cards(store, ours, found.tip, wishes.with_history)
            audience = _audience(store, remote, found, membership, wishes)
            own_cards = [card for card in index_at(store, ours).cards if card["id"] in cards]
            statement = _statement(config, audience, shared, own_cards, wishes.with_history, address)
            if config.dry_run:
                return statement
            heads = _joined(store, remote, found, shared, cards, wishes.with_history)
            main = _introduced(store, following.fit_to_join(store, heads.main, found.tip), wishes.team)
            pushed, main = outgoing.with_public_side(store, audience, main, found.tip)
            heads = heads._replace(main=main)
            if not (failure := _enter(store, remote, found, heads, pushed, wishes.with_address, notes)):
                knows = audience.membership.knows_of_team or (audience.is_team and not was_member)
                audience.membership._replace(knows_of_team=knows).save(config)
                break
        race.lost(found.tip, failure)
    _point_at_main(remote, found, notes)
    record(seen)
    return statement


def _audience(store: Store, remote: Remote, found: Found, membership: team.Membership, wishes: Wishes) -> team.Audience:
    """Returns who will read the index. A history that moves to a new remote brings its people along."""
    if found.tip and found.is_index:
        index = index_at(store, found.tip)
    elif wishes.with_history or remote.is_joined():
        index = index_at(store, store.head() or "")
    else:
        index = IndexState(None, {})
    audience = team.Audience(store.config, index, membership)
    audience.is_team |= wishes.team
    return audience


def _introduced(store: Store, main: str, declares_team: bool) -> str:
    config, path = store.config, marks_path(store.config.host)
    if not (news := team.introductions(config, index_at(store, main), declares_team)):
        return main
    return store.write([main], Change(f"Say whose machine {config.host} is", {path: store.appended(main, path, news)}))


def _joined(
    store: Store, remote: Remote, found: Found, shared: list[Snapshot], cards: list[str], with_history: bool
) -> Heads:
    config, theirs = store.config, found.tip
    ours, kept = store.head() or "", read_ref(config.store, LOCAL)
    # The first commit is the same on every machine that started within one second, so it proves no kinship.
    moved_house = bool(theirs and (was := read_ref(config.store, TRACKING)) and merge_base(config, was, theirs))
    is_kin = moved_house or remote.is_joined()
    if theirs and not found.is_index:  # the forge's README stays
        missing = {path: content for path, content in template().items() if path not in store.files(theirs)}
        theirs = store.write([theirs], Change("Start the shared index", missing))
    if not is_kin and not with_history:
        start = theirs or store.write([], Change("Start the shared index", template()))
        return _afresh(store, start, Change(f"Join from {config.host}", _own_files(store, start, shared, cards)))
    main = merge_of(store, ours, theirs, [], joining=not is_kin) if theirs else ours
    if with_history and kept:
        ended = [card for card in index_at(store, kept).cards if card["status"] in ENDED]
        return Heads(_with_past_of(store, main, kept, ended, f"Share the history of {config.host}"), None)
    return Heads(main, kept)


def _enter(
    store: Store, remote: Remote, found: Found, heads: Heads, pushed: str, with_address: bool, notes: list[str]
) -> HandoffError | None:
    """Sends `pushed`, and takes the new main on if the remote took that, or if this member may only read."""
    config, ours = store.config, store.head()
    sent = signing.Sent(pushed, None, [])
    if not contains(config, found.tip, pushed):
        sent = signing.send(remote, pushed, found.tip, with_address=with_address)
    if sent.failure and not (isinstance(sent.failure, ReadOnly) and found.is_index):
        return sent.failure
    identity.claim(config, fresh=False)
    if found.tip and not remote.is_joined():
        following.receive(store, None, found.tip)
    if sent.failure:
        _switch(store, ours, heads, found.tip)
        freshness.note_failure(config, sent.failure)
        notes.append(f"{sent.failure.message} {sent.failure.hint}")
    else:
        main = sent.commit if pushed == heads.main else merge_of(store, heads.main, sent.commit, [], joining=True)
        _switch(store, ours, heads._replace(main=main), sent.commit)
        freshness.note_all_sent(config, main)
        notes += sent.notes
    store.set_remote(remote.url, with_address)
    freshness.note_fetch(config)
    return None


def _switch(store: Store, ours: str | None, heads: Heads, tracking: str | None) -> None:
    """Leaves no remote set. That goes first, so that a run killed half-way pushes nothing to the wrong one."""
    config = store.config
    if ours != heads.main or not tracking:
        store.set_remote(None)
    if heads.local:
        store.point(LOCAL, heads.local)
    if not store.move(MAIN, ours, heads.main):
        raise HandoffError("INDEX_BUSY", "Another program changed the index meanwhile.", "Run it again.")
    store.point(LOCAL, heads.local)
    store.point(TRACKING, tracking)
    freshness.clear(config)
    pauses.clear(config)


def _point_at_main(remote: Remote, found: Found, notes: list[str]) -> None:
    """A plain clone checks out the default branch, which `git init --bare` or a forge may have called master."""
    if found.others and not found.tip:
        names = ", ".join(ref.split("/", 2)[2] for ref in found.others)
        notes.append(f"The index is on the new branch main, beside {names}. Make it the default branch, for browsing.")
    elif not found.tip and os.path.isdir(remote.url):
        in_store(remote.config, "--git-dir", remote.url, "symbolic-ref", "HEAD", MAIN)


def _leave(seen: Observation) -> list[str]:
    """Keeps this machine's own entries and tasks. It does not ask the remote, which may be gone. Returns notes."""
    config = seen.config
    if not (url := remote_url(config.store)):
        return ["There is no remote to leave."]
    with Store(config) as store, store.locked(wait=60):
        ours = store.head() or ""
        index, cards = index_at(store, ours), _current_cards(store, ours, None, with_history=False)
        left = f"{'Would leave' if config.dry_run else 'Left'} {without_credentials(url)}."
        notes = [f"{left} What was pushed stays there: run `handoff retire {config.host}` on another machine."]
        if freshness.has_unsent(config):
            notes.append("This machine's latest changes had not reached it.")
        if still_open := [card["id"] for card in index.cards if card["id"] in cards and card["status"] not in ENDED]:
            notes.append(f"Open both here and there, so go on in one place only: {', '.join(still_open)}.")
        if config.dry_run:
            return notes
        start = store.write([], Change("Start the index", template()))
        files = _own_files(store, start, _current_snapshots(store, index), cards, with_captures=True)
        _switch(store, ours, _afresh(store, start, Change(f"Go on alone on {config.host}", files)), None)
    record(seen)
    return notes


def _full_url(config: Config, url: str) -> str:
    url = url.strip()
    if not url or url.startswith("-") or not url.isprintable():
        raise HandoffError("BAD_USAGE", f"--remote: {url!r} is not a git URL or a path.")
    return url if re.match(r"[^/\\]{2,}:", url) else os.path.abspath(config.expand(url))


def _current_snapshots(store: Store, index: IndexState) -> list[Snapshot]:
    """The snapshots written here, after `exclude`, without those that came from an earlier remote."""
    config = store.config
    earlier = index_at(store, tip).snapshots if (tip := read_ref(config.store, TRACKING)) else {}
    return [
        snapshots.without(snapshot, config.excludes, snapshot["host"])
        for key, snapshot in sorted(index.snapshots.items())
        if snapshot["host"] == config.host or key not in earlier
    ]


def _current_cards(store: Store, ours: str, theirs: str | None, with_history: bool) -> list[str]:
    """The current tasks that were made here, after `exclude`."""
    config = store.config
    earlier = store.files(tip) if (tip := read_ref(config.store, TRACKING)) else {}
    index = index_at(store, ours)
    stopped = {(s["agent"], session["id"]) for s in index.snapshots.values() for session in s["sessions"]}
    cards = []
    for card in index.cards:
        if card_path(card["id"]) in earlier and card["project"]["host"] != config.host != card["owner_host"]:
            continue
        if not config.excludes(card["project"]["folder"]):
            # Without its ended card, a session that is still stopped on disk would look like open work again.
            parties = (
                named(name, None)[:2] for name in (card["owner"], *(former["actor"] for former in card["former"]))
            )
            if card["status"] not in ENDED or stopped.intersection(parties):
                cards.append(card)
        elif card["status"] not in ENDED and not earlier:
            message = f"The open task {card['id']} is in an excluded folder, and a shared index shares every task."
            raise HandoffError("EXCLUDED", message, "Finish or stop it first.")
    for card in index.cards if with_history else cards:
        is_dropped = card["status"] in ENDED and not with_history
        if theirs and card_path(card["id"]) not in earlier and not is_dropped:
            _require_no_namesake(store, card, ours, theirs)
    return [card["id"] for card in cards]


def _require_no_namesake(store: Store, card: Card, ours: str, theirs: str) -> None:
    """The very same card is none: this machine left it there."""
    if store.files(theirs).get(path := card_path(card["id"])) not in (None, store.files(ours)[path]):
        message = f"The remote has a task {card['id']} too, and a task cannot have two owners."
        hint = f"End yours with `handoff stop {card['id']}`, and join without history."
        raise HandoffError("TASK_EXISTS", message, hint)


def _statement(
    config: Config,
    audience: team.Audience,
    shared: list[Snapshot],
    cards: list[Card],
    with_history: bool,
    address: str | None,
) -> list[str]:
    labels = sorted({account["account"] for snapshot in shared for account in snapshot.get("accounts", ())})
    past = "Earlier commits and events are not shared; they stay readable on this machine"
    if with_history:
        past = "Every earlier commit and event, also from an earlier remote or from before an `exclude` was set"
    projects = "Every project on this machine, for as long as no other person is in the index"
    if audience.is_team:
        listed = map(config.expand, config.settings.get("projects") or ())
        named = dict.fromkeys([*audience.membership.folders, *listed])
        projects = f"Only the team's projects: {', '.join([*named, 'those that another person has published there'])}"
    if audience.is_team and not config.person():
        projects += ". Without git's `user.email` or an `account`, this machine counts as a person of its own"
    carried = [top for top in state_db.read(config, records.CARRY_ALWAYS) if audience.has_project(top, repository(top))]
    stops = {(s["agent"], s["host"]): sum(map(audience.has_stop, s["sessions"])) for s in shared}
    return [
        projects,
        *(f"The uncommitted code in {top}, at every stop" for top in carried),
        *(
            f"{title_of(agent)} on {host}: {count(number, 'stopped session')}"
            for (agent, host), number in stops.items()
        ),
        "For each stopped session, now and later: its title, folder, file paths, branch, remote and times, the start "
        "of its first and latest request, its to-dos, and commands whose outcome is in doubt",
        f"{count(sum(map(audience.has_task, cards)), 'task')}, and later ones: goal, steps, file names and effects",
        f"Your limits and usage, under your account label{': ' + ', '.join(labels) if labels else ''}",
        *([f"Your name and address, on every commit: {address}"] if address else []),
        past,
    ]


def _afresh(store: Store, start: str, change: Change) -> Heads:
    """Main starts again from `start`. The old main goes on a ref that is never pushed."""
    local = store.head() or ""
    if kept := read_ref(store.config.store, LOCAL):
        local = _with_past_of(store, local, kept, index_at(store, kept).cards, "Keep the earlier history")
    return Heads(store.write([start], change), local)


def _own_files(
    store: Store, start: str, shared: list[Snapshot], cards: list[str], with_captures: bool = False
) -> Files:
    """What this machine adds to `start`."""
    config, ours = store.config, store.head() or ""
    files = _task_files(store, ours, start, cards)
    standing = in_force(index_at(store, ours).marks)
    dismissed, marks = dismissals(standing), [mark for mark in standing if mark["type"] == "revoke"]
    marks += [mark for mark in standing if mark["type"] == "dismiss-task" and mark["task"] in cards]
    if with_captures:
        marks += [m for m in standing if m["type"] == "carry" and read_ref(config.store, f"{CARRY_REFS}/{m['mark']}")]
    for snapshot in shared:
        agent, host = snapshot["agent"], snapshot["host"]
        if there := load_snapshot(store, start, f"agents/{agent}/{host}/snapshot.json"):
            if host != config.host and there["generated_at"] >= snapshot["generated_at"]:
                continue
            snapshot = snapshots.with_reports_of(snapshot, there)
        stops = {s["id"]: dismissed.get((agent, host, s["id"], s["stopped_at"]), []) for s in snapshot["sessions"]}
        marks += [mark for found in stops.values() for mark in found]
        still_open = [s for s in snapshot["sessions"] if not stops[s["id"]]]
        files |= snapshot_files(snapshot) | log_files(store, start, agent, host, stop_events(still_open))
    if marks:
        files[marks_path(config.host)] = store.appended(start, marks_path(config.host), marks)
    return files


def _task_files(store: Store, ours: str, start: str, cards: list[str]) -> Files:
    """A card that `start` has stays as it is there. If it is the same here, its logs are joined."""
    files: Files = {}
    here, there = store.files(ours), store.files(start)
    for id in cards:
        paths = [path for path in here if path.startswith(f"tasks/{id}/")]
        if card_path(id) not in there:
            files |= {path: here[path] for path in paths}
        elif there[card_path(id)] == here[card_path(id)]:
            logs = (path for path in paths if kind_of(path) == "log")
            files |= {path: union(store.read(start, path), store.read(ours, path)) for path in logs}
    return files


def _with_past_of(store: Store, commit: str, other: str, cards: list[Card], message: str) -> str:
    """Adds the logs of `other`, and those of its `cards` that `commit` lacks, since they say how its stops ended."""
    logs = [path for path in store.files(other) if kind_of(path) in ("event", "mark")]
    files = _task_files(store, other, commit, [card["id"] for card in cards])
    files |= {path: union(store.read(commit, path), store.read(other, path)) for path in logs}
    return store.write([commit, other], Change(message, files))
