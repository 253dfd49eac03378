"""The part of the API that looks across agents, and waits for them."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Literal

from handoff.api._common import Env, config_of
from handoff.base.times import epoch, parse_duration
from handoff.formats.results import Board, FirstFree, Verdict
from handoff.operations import agent_names, queries
from handoff.operations.scan.refresh import observe
from handoff.rules.gate import Question


def board(*, offline: bool = False, env: Env = None) -> Board:
    """The open tasks by what they need, the blocked sessions that nobody has taken, and each agent's verdict."""
    from handoff.rules.overview import build_board

    return build_board(observe(config_of(env, offline)))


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
    verdicts = verdicts_until_go(
        Question(agent, account, model, go_if_unknown=if_unknown == "go"), timeout, interval, env
    )
    return deque(verdicts, maxlen=1)[0]


def verdicts_until_go(question: Question, timeout: str | None, interval: str, env: Env = None) -> Iterator[Verdict]:
    pause = max(1, parse_duration(interval, "--interval"))
    deadline = float("inf") if timeout is None else time.time() + parse_duration(timeout, "--timeout")
    while True:
        config = config_of(env)
        [verdict] = queries.verdicts(config, [question])
        if meant := agent_names.look_up(config, question.agent).meant:
            raise agent_names.misspelt(question.agent, meant)
        yield verdict
        if verdict["verdict"] == "GO" or time.time() >= deadline:
            return
        to_reset = epoch(verdict["until"]) - config_of(env).now if verdict["until"] else pause
        sleep_until(min(deadline, time.time() + min(pause, to_reset)))


def sleep_until(moment: float) -> None:
    """By the wall clock and in short naps, because a long sleep stops counting while a laptop is closed."""
    while (left := moment - time.time()) > 0:
        time.sleep(min(left, 1))
