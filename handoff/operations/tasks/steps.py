"""Planning a task, and recording each step with the versions of the files that it rests on."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from handoff.base.text import headline
from handoff.errors import HandoffError
from handoff.formats.vocabulary import HOST
from handoff.home.config import Config
from handoff.operations.scan.observation import look
from handoff.operations.tasks import files
from handoff.operations.tasks.ledger import Decision, Ledger
from handoff.rules import custody
from handoff.rules.actors import Actor
from handoff.rules.fleet import Fleet
from handoff.rules.progress import new_entry
from handoff.rules.refs import task_of

if TYPE_CHECKING:
    from handoff.formats.model import Card, Step, Version
    from handoff.formats.results import Checkpointed


def required(text: str, what: str, limit: int = 200) -> str:
    if not (clean := headline(text, limit)):
        raise HandoffError("BAD_USAGE", f"The {what} is empty.")
    return clean


def create(
    config: Config,
    id: str,
    actor: Actor,
    *,
    goal: str,
    constraints: Sequence[str],
    inputs: Sequence[str],
    steps: Sequence[str],
    expects: Sequence[str],
    checks: Sequence[str],
) -> Card:
    if not re.fullmatch(HOST, id):
        hint = "Use up to 64 letters and digits, with . _ - between them."
        raise HandoffError("BAD_USAGE", f"{id[:80]!r} cannot name a task.", hint)
    project = files.project_here(config)
    top = project["folder"]
    card = custody.new_card(id, required(goal, "goal", 1000), actor, project, config.now)
    card["constraints"] = [required(text, "constraint", 500) for text in constraints]
    card["checks"] = [required(text, "check", 500) for text in checks]
    card["inputs"] = [
        files.version(top, files.stored_path(top, path), "INPUT_MISSING") for path in dict.fromkeys(inputs)
    ]
    planned: dict[str, Step] = {name: {"name": name} for name in (required(step, "step") for step in steps)}
    for step, _, path in (expected.partition("=") for expected in expects):
        if headline(step) not in planned or not path:
            raise HandoffError("BAD_USAGE", f"--expect: {step!r} is not STEP=PATH for one of the steps.")
        planned[headline(step)].setdefault("expects", []).append(files.stored_path(top, path))
    card["steps"] = list(planned.values())

    def decide(fleet: Fleet) -> Decision:
        # Two ids that differ only in case would be one folder on macOS and Windows.
        if any(other["id"].lower() == id.lower() for other in fleet.cards):
            raise HandoffError(
                "TASK_EXISTS", f"There already is a task {id}.", f"See `handoff show {id}`, or choose another id."
            )
        return Decision(card, f"started by {actor}")

    return Ledger(look(config), actor).claim(decide)


def checkpoint(
    config: Config,
    ref: str,
    actor: Actor,
    step: str,
    *,
    artifacts: Sequence[str],
    inputs: Sequence[str],
    checks: Sequence[str],
    next_step: str | None,
) -> Checkpointed:
    step = required(step, "step")
    warnings: list[str] = []

    def decide(fleet: Fleet) -> Decision:
        custody.require_owner(card := task_of(fleet, ref), actor)
        entry = new_entry(card, "checkpoint", actor, fleet.now)
        entry |= {"name": step, "checks": [required(check, "check", 500) for check in checks]}
        entry["next_step"] = headline(next_step or "", 500) or None
        if artifacts or inputs or card["inputs"]:
            top = files.locate(config, card["project"])
            used = [files.stored_path(top, path) for path in inputs] or [version["path"] for version in card["inputs"]]
            entry["inputs"] = [files.version(top, path, "INPUT_MISSING") for path in used]
            entry["artifacts"] = [
                files.version(top, files.stored_path(top, path), "ARTIFACT_MISSING") for path in artifacts
            ]
        warnings[:] = filter(None, map(_fragile, artifacts, entry.get("artifacts", ())))
        if any(not s.get("done_at") for s in card["steps"]) and step not in [s["name"] for s in card["steps"]]:
            warnings.append(f"{step!r} was not among the planned steps, and was added after them.")
        return Decision(card, f"checkpoint {step}", entry)

    card = Ledger(look(config), actor).note(decide, ask_remote=not config.offline)
    return {"task": card["id"], "step": step, "epoch": card["epoch"], "warnings": warnings}


def _fragile(given: str, stored: Version) -> str | None:
    if files.is_temporary(given):
        return f"{stored['path']} is in a temporary folder, and may be gone when the next owner looks."
    if os.path.isabs(stored["path"]):
        return f"{stored['path']} is outside the project, and will not be found on another machine."
    return None
