"""The public Python API. Each function does what the command of the same name does, and returns its JSON.

`env` stands in for the process's environment: `HOME`, `HANDOFF_HOME`, `HANDOFF_NOW` and the agents' variables are read
from it. Expected failures raise `HandoffError`. Only the names in `__all__` are public.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

from handoff.api._carry import apply_carried, carried_work, carry, carry_always, tidy
from handoff.api._common import Env, Path, config_of, texts
from handoff.api._dismiss import dismiss, dismiss_many
from handoff.api._forget import forget
from handoff.api._leaving import retire_self, uninstall_hooks
from handoff.api._overview import board, check_first, wait, wait_first
from handoff.api._reviewing import diff, undo, undo_restore
from handoff.api._tasks import (
    hand_back,
    resume,
    revoke,
    stop,
    take,
    task_answer,
    task_ask,
    task_checkpoint,
    task_done,
    task_effect,
    task_list,
    task_new,
    task_run,
    task_verify,
)
from handoff.base.times import parse_timeout
from handoff.errors import HandoffError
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
    FirstFree,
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
    Verdict,
    Verification,
)
from handoff.formats.reviewing import Diff, Undone
from handoff.operations import queries
from handoff.operations.scan.observation import look

__all__ = [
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
    "FirstFree",
    "Forgetting",
    "HandedBack",
    "HandoffError",
    "History",
    "HooksChanged",
    "HooksStatus",
    "Initialised",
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
    "diff",
    "dismiss",
    "dismiss_many",
    "doctor",
    "forget",
    "hand_back",
    "history",
    "hooks_status",
    "init",
    "install_hooks",
    "list_sessions",
    "publish",
    "refresh",
    "report",
    "report_clear",
    "resume",
    "retire",
    "retire_self",
    "revoke",
    "show",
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
    "validate",
    "wait",
    "wait_first",
]

_Progress = Callable[[Sequence[Any]], AbstractContextManager[Iterable[Any]]]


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
) -> Listing:
    """Scan, then list the blocked sessions of this machine, or with `all_agents` of every machine."""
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
) -> Verdict:
    """Whether work can be given to `agent` now."""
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


def show(ref: str, *, full: bool = False, offline: bool = False, env: Env = None) -> Shown:
    """The brief for whoever continues a session's or a task's work. `full` adds its long form as `digest`."""
    from handoff.operations import briefs

    return briefs.show(config_of(env, offline), ref, full)


def refresh(*, dry_run: bool = False, env: Env = None) -> Refreshed:
    """Scan this machine and commit what changed. `files` holds what was, or would be, committed."""
    from handoff.operations import briefs

    result = briefs.refresh_whole(seen := briefs.look_whole(config_of(env, dry_run=dry_run)), dry_run)
    if not dry_run:
        tidy(seen)
    return result


def publish(file: Path | bytes, *, env: Env = None) -> Published:
    """Validate and commit a snapshot: the path of a JSON or YAML file, `-` for standard input, or its content."""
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
) -> Reported:
    """Add one stop by hand. `resets_at` is a time with its zone, or a duration from now such as `2h30m`."""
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


def report_clear(agent: str, *, env: Env = None) -> Reported:
    """Record that `agent` works, which ends every limit on your account with it."""
    from handoff.operations import entries

    return entries.report_clear(config_of(env), agent)


def validate(paths: Sequence[Path] = (), *, env: Env = None) -> Validation:
    """Check files and folders, or with no paths the whole index."""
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
) -> Initialised:
    """Create the index, join the shared one at `remote`, or `leave` it. `shared` says what goes out."""
    from handoff.operations.forgetting.finishing import finish
    from handoff.operations.sharing.join import Wishes, initialise

    config = config_of(env, offline=True, dry_run=dry_run)
    result = initialise(config, remote, Wishes(with_history, with_address, team, public), leave)
    result["notes"] += finish(config)
    return result


def sync(*, timeout: str = "30s", env: Env = None) -> Synced:
    """Scan, then exchange commits with the remote. `timeout` bounds each fetch and push."""
    from handoff.operations.sharing.mending import take_news, with_sound_index
    from handoff.operations.watching import sync_all

    seconds, config = parse_timeout(timeout), config_of(env, offline=True)
    result = with_sound_index(config, "online", lambda: sync_all(look(config), seconds), thorough=True)
    result["notes"] = [*take_news(config), *result["notes"]]
    return result


def retire(host: str, *, undo: bool = False, env: Env = None) -> Retired:
    """Leave a machine's snapshots out of every answer, until it publishes again."""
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
) -> History:
    """Each blockage from stop to outcome, the newest first, with totals."""
    from handoff.operations.history import read

    return read.review(config_of(env, offline), since, read.Filters(agent, account, host, project, outcome)).history


def backfill(*, progress: _Progress = nullcontext, env: Env = None) -> int:
    """Read whole transcripts for earlier stops, and return how many were new. `progress` wraps the list of work."""
    from handoff.operations.history.backfill import backfill as read

    return read(config_of(env), progress).added


def install_hooks(
    agents: Sequence[str] = (),
    *,
    status_line: bool = False,
    skill: bool = False,
    dry_run: bool = False,
    env: Env = None,
) -> HooksChanged:
    """Install for the agents named, else for those found. `git` means the current repository."""
    from handoff.operations.install import hooks

    return hooks.install(config_of(env, dry_run=dry_run), agents, status_line, skill)


def hooks_status(agents: Sequence[str] = (), *, env: Env = None) -> HooksStatus:
    """Whether each agent was found, and whether its hooks are installed, approved and running."""
    from handoff.operations.install.status import status

    return status(config_of(env), agents)


def doctor(*, env: Env = None) -> Diagnosis:
    """Check the agents, their hooks and the index. Each fault comes with the command that mends it."""
    from handoff.operations.install.doctor import diagnose

    return diagnose(os.environ if env is None else env)
