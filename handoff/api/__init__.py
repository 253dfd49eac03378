"""The public Python API. Each function does what the command of the same name does, and returns its JSON.

`env` stands in for the process's environment: `HOME`, `HANDOFF_HOME`, `HANDOFF_NOW` and the agents' variables are read
from it. Expected failures raise `HandoffError`. Only the names in `__all__` are public. `actor` is what `--as`
takes, and is by default read from `env`.

Every command starts here, so each function imports the operation that it needs, and the types are loaded on first use.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from handoff.base.text import scrub
from handoff.base.times import parse_duration, parse_timeout, stamp
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.places import Places

if TYPE_CHECKING:
    from handoff import api
    from handoff.formats.continuing import AllContinued, JobResult, Status
    from handoff.formats.explanation import Explanation
    from handoff.formats.forgetting import Forgetting
    from handoff.formats.leaving import Retirement, Uninstalled
    from handoff.formats.model import Card
    from handoff.formats.results import (
        Board,
        BoardCard,
        Carried,
        CarriedWork,
        CarrySetting,
        Checkpointed,
        Diagnosis,
        Dismissals,
        Dismissed,
        EffectState,
        HandedBack,
        History,
        HooksChanged,
        HooksStatus,
        Initialised,
        ListedSession,
        Listing,
        Published,
        Refreshed,
        Reported,
        Restored,
        Resumable,
        Retired,
        Revoked,
        Shown,
        Synced,
        Taken,
        Tasks,
        Validation,
        Verification,
    )
    from handoff.formats.reviewing import Diff, Undone
    from handoff.formats.verdicts import FirstFree, Verdict
    from handoff.operations.scan.observation import Observation
    from handoff.rules.actors import Actor
else:
    api = sys.modules[__name__]  # annotations say `api.Card`, so that `typing.get_type_hints` loads the type too

    def __getattr__(name: str) -> object:
        """Returns the type of a result."""
        if name in __all__:
            for module in "results", "verdicts", "leaving", "reviewing", "forgetting", "explanation", "continuing":
                if found := getattr(import_module(f"handoff.formats.{module}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "AllContinued",
    "Board",
    "BoardCard",
    "Card",
    "Carried",
    "CarriedWork",
    "CarrySetting",
    "Checkpointed",
    "Diagnosis",
    "Diff",
    "Dismissals",
    "Dismissed",
    "EffectState",
    "Explanation",
    "FirstFree",
    "Forgetting",
    "HandedBack",
    "HandoffError",
    "History",
    "HooksChanged",
    "HooksStatus",
    "Initialised",
    "JobResult",
    "ListedSession",
    "Listing",
    "Published",
    "Refreshed",
    "Reported",
    "Restored",
    "Resumable",
    "Retired",
    "Retirement",
    "Revoked",
    "Shown",
    "Status",
    "Synced",
    "Taken",
    "Tasks",
    "Undone",
    "Uninstalled",
    "Validation",
    "Verdict",
    "Verification",
    "apply_carried",
    "backfill",
    "board",
    "carried_work",
    "carry",
    "carry_always",
    "check",
    "check_first",
    "continue_all",
    "diff",
    "dismiss",
    "dismiss_many",
    "doctor",
    "explain",
    "forget",
    "hand_back",
    "history",
    "hooks_status",
    "init",
    "install_hooks",
    "install_service",
    "list_sessions",
    "publish",
    "refresh",
    "report",
    "report_clear",
    "resume",
    "retire",
    "retire_self",
    "revoke",
    "run",
    "show",
    "skill",
    "status",
    "stop",
    "sync",
    "take",
    "task_answer",
    "task_ask",
    "task_checkpoint",
    "task_done",
    "task_effect",
    "task_list",
    "task_new",
    "task_run",
    "task_verify",
    "undo",
    "undo_restore",
    "uninstall_hooks",
    "uninstall_service",
    "validate",
    "wait",
    "wait_first",
]

Env = Mapping[str, str] | None
Path = str | os.PathLike[str]


def config_of(env: Env, offline: bool = False, dry_run: bool = False) -> Config:
    return Config(environment(env), offline, dry_run)


def environment(env: Env) -> Mapping[str, str]:
    return os.environ if env is None else env


def acting(actor: str | None, env: Env, offline: bool = False) -> tuple[Config, Actor]:
    from handoff.operations.acting import actor_of

    config = config_of(env, offline)
    return config, actor_of(config, actor)


def texts(paths: Sequence[Path]) -> list[str]:
    return [os.fspath(path) for path in paths]


_Progress = Callable[[Sequence[Any]], AbstractContextManager[Iterable[Any]]]


def status(*, offline: bool = False, env: Env = None) -> api.Status:
    """Returns what `handoff` alone says: what waits in the current project, who is free, and the next command."""
    from handoff.operations.continuing.status import status

    return status(config_of(env, offline))


def list_sessions(
    *,
    all_agents: bool = False,
    agent: str | None = None,
    project: str | None = None,
    unfinished: bool = False,
    since: str = "14d",
    max_age: str = "24h",
    offline: bool = False,
    env: Env = None,
) -> api.Listing:
    """Scans, then lists the blocked sessions of this machine, or with `all_agents` of every machine."""
    from handoff.operations import queries

    return queries.listing(config_of(env, offline), all_agents, agent, unfinished, since, max_age, project)


def check(
    agent: str,
    *,
    account: str | None = None,
    model: str | None = None,
    max_age: str = "24h",
    if_unknown: Literal["hold", "go"] = "hold",
    max_used: float | None = None,
    offline: bool = False,
    env: Env = None,
) -> api.Verdict:
    """Returns whether work can be given to `agent` now."""
    return check_first(
        [agent],
        account=account,
        model=model,
        max_age=max_age,
        if_unknown=if_unknown,
        max_used=max_used,
        offline=offline,
        env=env,
    )["verdicts"][0]


def show(ref: str, *, full: bool = False, offline: bool = False, env: Env = None) -> api.Shown:
    """Returns the brief for whoever continues a session's or a task's work.

    `full` adds `digest`: the brief with the conversation below it, as a successor gets them.
    """
    from handoff.operations import briefs

    return briefs.show(config_of(env, offline), ref, full)


def explain(ref: str, *, case: Path | None = None, env: Env = None) -> api.Explanation:
    """Returns the record and the rule behind a session's state. It writes a case for a bug report into `case`."""
    from handoff.operations.explain import reasons

    return reasons.explain(config_of(env, offline=True), ref, None if case is None else os.fspath(case))


def refresh(*, dry_run: bool = False, env: Env = None) -> api.Refreshed:
    """Scans this machine and commits what changed. `files` holds what was, or would be, committed."""
    from handoff.operations import briefs
    from handoff.operations.scan.observation import look

    seen = look(config_of(env, dry_run=dry_run))
    result = briefs.refresh_whole(seen, dry_run)
    if not dry_run:
        _tidy(seen)
    return result


def publish(file: Path | bytes, *, env: Env = None) -> api.Published:
    """Validates and commits a snapshot: the path of a JSON or YAML file, `-` for standard input, or its content."""
    from handoff.formats.parse import read_input
    from handoff.operations import entries

    if isinstance(file, bytes):
        return entries.publish(config_of(env), file, "snapshot")
    return entries.publish(config_of(env), read_input(os.fspath(file)), os.fspath(file))


def report(
    agent: str,
    title: str,
    *,
    reason: str = "usage_limit",
    resets_at: str | None = None,
    cwd: Path = ".",
    specs: Sequence[Path] = (),
    transcript: Path | None = None,
    next_action: str | None = None,
    env: Env = None,
) -> api.Reported:
    """Adds one stop by hand. `resets_at` is a time with its zone, or a duration from now such as `2h30m`."""
    from handoff.operations import entries

    return entries.report(
        config_of(env),
        agent,
        title,
        reason=reason,
        resets_at=resets_at,
        cwd=os.fspath(cwd),
        specs=texts(specs),
        transcript=None if transcript is None else os.fspath(transcript),
        next_action=next_action,
    )


def report_clear(agent: str, *, env: Env = None) -> api.Reported:
    """Records that `agent` works, which ends every limit on your account with it."""
    from handoff.operations import entries

    return entries.report_clear(config_of(env), agent)


def validate(paths: Sequence[Path] = (), *, env: Env = None) -> api.Validation:
    """Checks files and folders, or with no paths the whole index."""
    from handoff.operations.validate import validate_index, validate_paths

    return validate_paths(texts(paths)) if paths else validate_index(config_of(env))


def init(
    *,
    remote: str | None = None,
    with_history: bool = False,
    with_address: bool = False,
    team: bool = False,
    public: bool = False,
    leave: bool = False,
    dry_run: bool = False,
    env: Env = None,
) -> api.Initialised:
    """Creates the index, joins the shared one at `remote`, or with `leave` leaves it. `shared` says what goes out."""
    from handoff.operations.forgetting.finishing import finish
    from handoff.operations.sharing.join import Wishes, initialise

    config = config_of(env, offline=True, dry_run=dry_run)
    result = initialise(config, remote, Wishes(with_history, with_address, team, public), leave)
    result["notes"] += finish(config)
    return result


def sync(*, timeout: str = "30s", env: Env = None) -> api.Synced:
    """Scans, then exchanges commits with the remote. `timeout` bounds each fetch and push."""
    from handoff.operations.scan.observation import look
    from handoff.operations.sharing.mending import take_news, with_sound_index
    from handoff.operations.watching import sync_all

    seconds, config = parse_timeout(timeout), config_of(env, offline=True)
    result = with_sound_index(config, "online", lambda: sync_all(look(config), seconds), thorough=True)
    result["notes"] = [*take_news(config), *result["notes"]]
    return result


def retire(host: str, *, undo: bool = False, env: Env = None) -> api.Retired:
    """Leaves a machine's snapshots out of every answer, until it publishes again."""
    from handoff.operations import entries

    return entries.retire(config_of(env), host, undo)


def history(
    *,
    agent: str | None = None,
    account: str | None = None,
    host: str | None = None,
    project: str | None = None,
    outcome: str | None = None,
    since: str = "30d",
    offline: bool = False,
    env: Env = None,
) -> api.History:
    """Returns each blockage from stop to outcome, the newest first, with totals."""
    from handoff.operations.history import read

    return read.review(config_of(env, offline), since, read.Filters(agent, account, host, project, outcome)).history


def backfill(*, progress: _Progress = nullcontext, env: Env = None) -> int:
    """Reads whole transcripts for earlier stops, and returns how many were new. `progress` wraps the list of work."""
    from handoff.operations.history.backfill import backfill as read

    return read(config_of(env), progress).added


def install_hooks(
    agents: Sequence[str] = (),
    *,
    status_line: bool = False,
    skill: bool = False,
    dry_run: bool = False,
    env: Env = None,
) -> api.HooksChanged:
    """Installs for the agents named, else for those found. `git` means the current repository."""
    from handoff.operations.install import hooks

    return hooks.install(config_of(env, dry_run=dry_run), agents, status_line, skill)


def hooks_status(agents: Sequence[str] = (), *, env: Env = None) -> api.HooksStatus:
    """Returns whether each agent was found, and whether its hooks are installed, approved and running."""
    from handoff.operations.install.status import status

    return status(config_of(env), agents)


def install_service(*, interval: str = "30s", env: Env = None) -> api.HooksChanged:
    """Sets up and starts the user service that runs `watch`."""
    from handoff.operations.install import service

    seconds = max(1, parse_duration(interval, "--interval"))
    return service.install(config_of(env), ["--interval", f"{seconds:.0f}s"])


def uninstall_service(*, env: Env = None) -> api.HooksChanged:
    """Stops and removes that service."""
    from handoff.operations.install import service

    return service.uninstall(config_of(env))


def skill() -> str:
    """Returns the text of SKILL.md."""
    from handoff.operations.install import own_files

    return own_files.skill().decode()


def doctor(*, env: Env = None) -> api.Diagnosis:
    """Checks the agents, their hooks and the index. Each fault comes with the command that mends it."""
    from handoff.operations.install.doctor import diagnose

    return diagnose(environment(env))


def board(*, offline: bool = False, env: Env = None) -> api.Board:
    """Returns the open tasks by what they need, the blocked sessions that nobody took, and each agent's verdict."""
    from handoff.home import runs
    from handoff.operations.continuing.endings import end_finished_turns
    from handoff.operations.journal.checkout import is_undone
    from handoff.operations.scan.refresh import observe
    from handoff.rules.overview import build_board

    config = config_of(env, offline)
    end_finished_turns(config)
    return build_board(observe(config).fleet(), runs.for_board(config, lambda run: is_undone(config, run)))


def check_first(
    agents: Sequence[str],
    *,
    account: str | None = None,
    model: str | None = None,
    max_age: str = "24h",
    if_unknown: Literal["hold", "go"] = "hold",
    max_used: float | None = None,
    offline: bool = False,
    env: Env = None,
) -> api.FirstFree:
    """Returns the first of `agents` that is GO, judged from one scan."""
    from handoff.operations import queries
    from handoff.rules.gate import first_free

    questions = queries.questions(agents, account, model, max_age, if_unknown, max_used)
    return first_free(questions, queries.verdicts(config_of(env, offline), questions))


def wait(
    agent: str,
    *,
    timeout: str | None = None,
    interval: str = "30s",
    account: str | None = None,
    model: str | None = None,
    max_age: str = "24h",
    if_unknown: Literal["hold", "go"] = "hold",
    max_used: float | None = None,
    offline: bool = False,
    env: Env = None,
) -> api.Verdict:
    """Returns once `check` gives GO, or with HOLD when `timeout` has passed."""
    from handoff.operations import queries, watching

    questions = queries.questions([agent], account, model, max_age, if_unknown, max_used)
    return watching.wait_until_go(environment(env), offline, questions, timeout, interval)["verdicts"][0]


def wait_first(
    agents: Sequence[str],
    *,
    timeout: str | None = None,
    interval: str = "30s",
    account: str | None = None,
    model: str | None = None,
    max_age: str = "24h",
    if_unknown: Literal["hold", "go"] = "hold",
    max_used: float | None = None,
    offline: bool = False,
    on_hold: Callable[[api.FirstFree], None] | None = None,
    env: Env = None,
) -> api.FirstFree:
    """Returns once `check_first` names an agent, or with none when `timeout` has passed.

    `on_hold` is called with the first answer, if that names none.
    """
    from handoff.operations import queries, watching

    questions = queries.questions(agents, account, model, max_age, if_unknown, max_used)
    return watching.wait_until_go(environment(env), offline, questions, timeout, interval, on_hold)


def dismiss(ref: str, *, undo: bool = False, env: Env = None) -> api.Dismissed:
    """Retires one stop of a session with its carried work, or one capture, or brings it back."""
    from handoff.operations import dismissing
    from handoff.operations.continuing.endings import end_finished_turns
    from handoff.operations.scan.observation import look

    config = config_of(env)
    end_finished_turns(config)
    seen = look(config, since=0)
    result = dismissing.dismiss(seen, ref, undo)
    _tidy(seen)
    return result


def dismiss_many(
    refs: Sequence[str] = (),
    *,
    project: str | None = None,
    older_than: str | None = None,
    all_agents: bool = False,
    force: bool = False,
    undo: bool = False,
    env: Env = None,
) -> api.Dismissals:
    """Retires several stops in one commit, but without `force` none that matters. `undo` alone takes the last back."""
    from handoff.base.typed_times import parse_since
    from handoff.operations import dismissing, project_names
    from handoff.operations.continuing.endings import end_finished_turns
    from handoff.operations.scan.observation import look

    config = config_of(env)
    before = None if older_than is None else parse_since(older_than, config.now, "--older-than")
    choice = dismissing.Choice(texts(refs), project_names.project_meant(config, project), before, all_agents)
    end_finished_turns(config)
    seen = look(config, since=0)
    result = dismissing.restore_many(seen, choice) if undo else dismissing.dismiss_many(seen, choice, force)
    _tidy(seen)
    return result


def forget(
    ref: str | None = None, *, text: str | None = None, again: bool = False, dry_run: bool = False, env: Env = None
) -> api.Forgetting:
    """Removes a session, a task or a text from every commit, here and on the remote. It does not ask first."""
    from handoff.operations.forgetting import forget, subjects

    if (ref is not None) + (text is not None) + again != 1:
        raise HandoffError("BAD_USAGE", "Give one of a REF, --text and --again.")
    if text is not None:
        subjects.require_usable(text)
    return forget.forget(config_of(env, offline=True, dry_run=dry_run), ref, text)


def uninstall_hooks(
    agents: Sequence[str] = (), *, everything: bool = False, dry_run: bool = False, env: Env = None
) -> api.Uninstalled:
    """Removes our hooks from the agents named, else from all. `everything` adds the service and every git hook."""
    from handoff.operations.leaving import sweep

    if everything and agents:
        raise HandoffError("BAD_USAGE", "--all removes everything, so it takes no agent.", "Give one or the other.")
    # Making a deleted home again would wake the hooks that stay.
    has_home = os.path.isdir(Places(environment(env)).home)
    config = config_of(env, dry_run=dry_run or not has_home)
    return sweep.uninstall_all(config, dry_run) if everything else sweep.uninstall(config, agents, dry_run)


def retire_self(*, dry_run: bool = False, env: Env = None) -> api.Retirement:
    """Retires this machine. Its captures are saved in the user's home folder, and then taken off the remote."""
    from handoff.operations.leaving import retiring

    if not os.path.exists(Places(environment(env)).store):
        hint = "If its home was deleted, run `handoff retire HOST` on another machine."
        raise HandoffError("REF_NOT_FOUND", "This machine has no index to retire from.", hint)
    return retiring.retire(config_of(env, offline=True), dry_run)


def carry(ref: str, *, include: Sequence[Path] = (), env: Env = None) -> api.Carried:
    """Captures the uncommitted work of a session's or a task's project, and sends it to the index.

    `include` names files that travel although they would be left out. Only a person may name them.
    """
    from handoff.agents import detection
    from handoff.operations.carry import sending
    from handoff.operations.scan.observation import look

    config = config_of(env)
    if include and detection.detect(config.env):
        hint = "Ask a person to run it in a terminal of their own."
        raise HandoffError("PERSON_REQUIRED", "Only a person may send a file that would be left out.", hint)
    return sending.carry(look(config, since=0), ref, texts(include))


def carry_always(on: bool = True, *, env: Env = None) -> api.CarrySetting:
    """Captures at every stop in the current project, or no longer."""
    from handoff.operations.carry import always

    return always.set_always(config_of(env), on)


def apply_carried(
    ref: str, *, with_commits: bool = False, accept: Sequence[Path] = (), env: Env = None
) -> api.Restored:
    """Restores carried work in the current clone, without changing who owns the task."""
    from handoff.operations import handover

    return handover.apply_carried(config_of(env), ref, with_commits, texts(accept))


def carried_work(*, offline: bool = False, env: Env = None) -> api.CarriedWork:
    """Lists the captures that can be restored: those that wait, and those that were dropped and are still kept."""
    from handoff.index.contents import read_index
    from handoff.operations.carry import inventory
    from handoff.operations.scan.refresh import observe

    config = config_of(env, offline)
    return inventory.carried_work(config, read_index(config) if offline else observe(config).index)


def _tidy(seen: Observation) -> None:
    """Drops the captures that the change which was just made has left without a purpose."""
    from handoff.operations.carry.after_scan import carry_after_scan

    carry_after_scan(seen.config, seen)


def diff(ref: str | None = None, *, stat: bool = False, binary: bool = True, env: Env = None) -> api.Diff:
    """Returns what the latest agent that handoff started changed in the current checkout, or each agent of a task.

    `stat` leaves the patches out. Without `binary` they are for reading, not for `git apply`.
    """
    from handoff.operations import reviewing

    return reviewing.diff(config_of(env), ref, with_patch=not stat, binary=binary)


def undo(ref: str | None = None, *, redo: bool = False, force: bool = False, env: Env = None) -> api.Undone:
    """Takes back the latest run or restore in the current checkout, or all of a task's. `redo` takes an undo back.

    `force` replaces later edits that cannot be merged, and keeps copies of them.
    """
    from handoff.operations import reviewing

    if redo and ref is not None:
        raise HandoffError("BAD_USAGE", "--redo takes back the latest undo, whatever that was for.", "Leave REF out.")
    config = config_of(env)
    return reviewing.redo(config, force) if redo else reviewing.undo(config, ref, force)


def undo_restore(*, redo: bool = False, env: Env = None) -> api.Undone:
    """Puts back what the latest restore in the current clone replaced or deleted. `redo` takes an undo back."""
    from handoff.operations import reviewing

    config = config_of(env)
    return reviewing.redo(config, force=False) if redo else reviewing.undo(config, None, True, only_restores=True)


def take(
    ref: str,
    *,
    actor: str | None = None,
    to: str | None = None,
    keep: bool = False,
    force: bool = False,
    apply: bool = False,
    with_commits: bool = False,
    env: Env = None,
) -> api.Taken:
    """Borrows a task, or with `keep` takes it for good. On a session it makes the card.

    `apply` restores its carried work in the current clone. A refusal of either changes neither.
    """
    from handoff.operations import agent_names, handover
    from handoff.rules import actors

    if with_commits and not apply:
        raise HandoffError("BAD_USAGE", "--with-commits says how to restore, so it needs --apply.")
    config, who = acting(actor, env)
    new = None if to is None else actors.parse(agent_names.actor_named(config, to), None, "--to")
    terms = handover.Terms(new, keep, force, apply, handover.branching_for(with_commits))
    return handover.take(config, ref, who, terms)


def hand_back(
    ref: str | None = None, *, note: str | None = None, carry: bool = False, actor: str | None = None, env: Env = None
) -> api.HandedBack:
    """Gives back a borrowed task, with a note of what changed. `carry` sends the newer work along."""
    from handoff.operations import handover

    config, who = acting(actor, env)
    return handover.hand_back(config, ref, who, note, with_work=carry)


def stop(
    ref: str, *, actor: str | None = None, warn: Callable[[list[str]], None] | None = None, env: Env = None
) -> api.Card:
    """Ends a task unfinished, and a headless run that has it. `warn` is called with what became of that run."""
    from handoff.home import runs
    from handoff.operations.scan.observation import look
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    seen = look(config, since=0)
    card = owners.stop(seen, ref, who)
    _tidy(seen)
    warnings = runs.end_outdated(config, card)
    if warn:
        warn(warnings)
    return card


def revoke(agent: str, *, undo: bool = False, actor: str | None = None, env: Env = None) -> api.Revoked:
    """Shuts an agent out of all tasks, or lets it back in."""
    from handoff.operations import agent_names
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    return owners.revoke(config, agent_names.actor_named(config, agent), who, undo)


def continue_all(
    *,
    agents: Sequence[str] = (),
    model: str | None = None,
    wait: bool = False,
    dry_run: bool = False,
    offline: bool = False,
    env: Env = None,
) -> api.AllContinued:
    """Goes on headless with every stop of the current project, and returns what became of each."""
    from handoff.operations.continuing import plans, several
    from handoff.operations.continuing.silence import NoTerminal

    wishes = plans.Wishes(agents or None, model=model)
    return several.continue_all(config_of(env, offline, dry_run), wishes, wait, NoTerminal())


def run(
    prompt: str, *, agents: Sequence[str] = (), wait: bool = False, offline: bool = False, env: Env = None
) -> api.JobResult:
    """Runs one new job headless in the current folder, and hands it over at each limit. `agents` are `--with`."""
    from handoff.operations.continuing import scripted
    from handoff.operations.continuing.silence import NoTerminal

    return scripted.run_job(config_of(env, offline), prompt, agents, wait, NoTerminal())


def resume(ref: str, *, env: Env = None) -> api.Resumable:
    """Returns the original client's command that continues a session. It is not run."""
    from handoff.operations import handover

    return handover.resume(config_of(env), ref)


def task_new(
    id: str,
    goal: str,
    *,
    constraints: Sequence[str] = (),
    inputs: Sequence[Path] = (),
    steps: Sequence[str] = (),
    expects: Sequence[str] = (),
    checks: Sequence[str] = (),
    actor: str | None = None,
    env: Env = None,
) -> api.Card:
    """Plans long work in the current project. Each of `expects` is `STEP=PATH`."""
    from handoff.operations.tasks.steps import create

    config, who = acting(actor, env)
    paths = texts(inputs)
    return create(
        config, id, who, goal=goal, constraints=constraints, inputs=paths, steps=steps, expects=expects, checks=checks
    )


def task_checkpoint(
    ref: str,
    step: str,
    *,
    artifacts: Sequence[Path] = (),
    inputs: Sequence[Path] = (),
    checks: Sequence[str] = (),
    next_step: str | None = None,
    offline: bool = False,
    actor: str | None = None,
    env: Env = None,
) -> api.Checkpointed:
    """Records a step with the digests of its artifacts and of its inputs, by default all of the task's."""
    from handoff.operations.tasks.steps import checkpoint

    config, who = acting(actor, env, offline)
    made, used = texts(artifacts), texts(inputs)
    return checkpoint(config, ref, who, step, artifacts=made, inputs=used, checks=checks, next_step=next_step)


def task_effect(
    ref: str,
    name: str,
    action: Literal["begin", "done", "not_done"],
    *,
    lookup: str | None = None,
    offline: bool = False,
    actor: str | None = None,
    env: Env = None,
) -> api.EffectState:
    """Records that an outside write is about to happen, or settles whether it did."""
    from handoff.operations.tasks import effects
    from handoff.operations.tasks.steps import required

    config, who = acting(actor, env, offline)
    if action == "begin":
        return effects.begin(config, ref, who, required(name, "effect's name"), lookup)
    if action not in ("done", "not_done"):
        raise HandoffError("BAD_USAGE", f"{action!r} is not begin, done or not_done.")
    if lookup is not None:
        raise HandoffError("BAD_USAGE", "--lookup has no effect without --begin.", "Leave it out.")
    return effects.settle(config, ref, who, required(name, "effect's name"), action)


def task_run(
    ref: str,
    name: str,
    command: Sequence[str],
    *,
    lookup: str | None = None,
    timeout: str | None = None,
    quiet: bool = False,
    offline: bool = False,
    actor: str | None = None,
    env: Env = None,
) -> api.EffectState:
    """Runs a command as an effect. Raises EFFECT_UNKNOWN unless it exits 0. `quiet` sends its output to stderr."""
    from handoff.operations.tasks import effects
    from handoff.operations.tasks.steps import required

    config, who = acting(actor, env, offline)
    seconds = None if timeout is None else parse_timeout(timeout)
    return effects.run(
        config, ref, who, required(name, "effect's name"), command, lookup=lookup, timeout=seconds, quiet=quiet
    )


def task_verify(
    ref: str | None = None, *, run: Sequence[str] = (), actor: str | None = None, env: Env = None
) -> api.Verification:
    """Compares the card with the files. Of the card's `commands`, only those that are also in `run` are run."""
    from handoff.agents import detection
    from handoff.operations import handover
    from handoff.operations.acting import actor_of

    config = config_of(env)
    is_known = actor is not None or (ref is None and len(detection.detect(config.env)) == 1)
    return handover.verify_task(config, ref, actor_of(config, actor) if is_known else None, run)


def task_ask(ref: str, question: str, *, actor: str | None = None, env: Env = None) -> api.Card:
    """Leaves the task awaiting a person's answer. Returns at once."""
    from handoff.operations.tasks import owners
    from handoff.operations.tasks.steps import required

    config, who = acting(actor, env)
    return owners.ask(config, ref, who, required(question, "question", 1000))


def task_answer(ref: str, approved: bool, *, actor: str | None = None, env: Env = None) -> api.Card:
    """Approves or denies what a task asked. Only a person may."""
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    return owners.answer(config, ref, who, approved)


def task_done(ref: str | None = None, *, actor: str | None = None, env: Env = None) -> api.Card:
    """Finishes a task. It is refused while an effect is unknown."""
    from handoff.operations.scan.observation import look
    from handoff.operations.tasks import owners

    config, who = acting(actor, env)
    seen = look(config)
    card = owners.finish(seen, ref, who)
    _tidy(seen)
    return card


def task_list(*, ended: bool = False, offline: bool = False, env: Env = None) -> api.Tasks:
    """Returns the open tasks, or with `ended` all of them, the most recently active first."""
    from handoff.operations.intake import catch_up
    from handoff.operations.scan.refresh import observe
    from handoff.rules.absence import Absences
    from handoff.rules.listing import open_tasks

    fleet = catch_up(observe(config_of(env, offline))).fleet()
    cards = fleet.cards if ended else open_tasks(fleet)
    return {
        "generated_at": stamp(fleet.now),
        "tasks": sorted(cards, key=lambda card: card["active_at"], reverse=True),
        "left": [card["id"] for card in filter(Absences(fleet).is_left, cards)],
        "problems": scrub(fleet.problems),
    }
