"""The part of the API that looks across agents, and waits for them."""

import os
from collections import deque
from collections.abc import Sequence
from typing import Literal

from handoff.api._common import Env, config_of
from handoff.formats.results import Board, FirstFree, Verdict
from handoff.home import runs
from handoff.operations import queries
from handoff.operations.journal.checkout import is_undone
from handoff.operations.scan.refresh import observe
from handoff.rules.gate import Question, first_free
from handoff.rules.overview import build_board


def board(*, offline: bool = False, env: Env = None) -> Board:
    """The open tasks by what they need, the blocked sessions that nobody has taken, and each agent's verdict."""
    config = config_of(env, offline)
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
) -> FirstFree:
    """The first of `agents` that is GO, judged from one scan."""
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
) -> Verdict:
    """Returns once `check` gives GO, or with HOLD when `timeout` has passed."""
    questions = queries.questions([agent], account, model, max_age, if_unknown, max_used)
    return _wait(env, offline, questions, timeout, interval)["verdicts"][0]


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
    env: Env = None,
) -> FirstFree:
    """Returns once `check_first` names an agent, or with none when `timeout` has passed."""
    questions = queries.questions(agents, account, model, max_age, if_unknown, max_used)
    return _wait(env, offline, questions, timeout, interval)


def _wait(env: Env, offline: bool, questions: list[Question], timeout: str | None, interval: str) -> FirstFree:
    from handoff.operations.watching import answers_until_go

    answers = answers_until_go(os.environ if env is None else env, offline, questions, timeout, interval)
    return deque(answers, maxlen=1)[0]
