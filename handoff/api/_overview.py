"""The part of the API that looks across agents, and waits for them."""

import os
from collections import deque
from collections.abc import Sequence
from typing import Literal

from handoff.api._common import Env, config_of
from handoff.base.times import parse_duration
from handoff.formats.results import Board, FirstFree, Verdict
from handoff.operations import queries
from handoff.operations.scan.refresh import observe
from handoff.rules.gate import Question


def board(*, offline: bool = False, env: Env = None) -> Board:
    """The open tasks by what they need, the blocked sessions that nobody has taken, and each agent's verdict."""
    from handoff.rules.overview import build_board

    return build_board(observe(config_of(env, offline)).fleet())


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
) -> FirstFree:
    """The first of `agents` that is GO, judged from one scan."""
    names = [agents] if isinstance(agents, str) else agents
    age, go = parse_duration(max_age, "--max-age"), if_unknown == "go"
    questions = [Question(name, account, model, age, go, max_used) for name in names]
    verdicts = queries.verdicts(config_of(env, offline), questions)
    return {"agent": next((v["agent"] for v in verdicts if v["verdict"] == "GO"), None), "verdicts": verdicts}


def wait(
    agent: str,
    *,
    timeout: str | None = None,
    interval: str = "30s",
    account: str | None = None,
    model: str | None = None,
    if_unknown: Literal["hold", "go"] = "hold",
    env: Env = None,
) -> Verdict:
    """Returns once `agent` is GO, or with HOLD when `timeout` has passed."""
    from handoff.operations.watching import verdicts_until_go

    question = Question(agent, account, model, go_if_unknown=if_unknown == "go")
    return deque(verdicts_until_go(os.environ if env is None else env, question, timeout, interval), maxlen=1)[0]
