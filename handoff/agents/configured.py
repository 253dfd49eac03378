"""The programs that `config.yaml` makes successors. handoff starts them, and reads nothing that they write."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from handoff.agents import REGISTRY, agent_named, all_agents
from handoff.agents.agent import Agent
from handoff.agents.spelling import nearest, registered_name, suggestion
from handoff.agents.terms import Obstacle
from handoff.base import programs
from handoff.errors import HandoffError
from handoff.formats.vocabulary import PROMPT_WORD

if TYPE_CHECKING:
    from collections.abc import Sequence

    from handoff.agents.terms import HeadlessStart
    from handoff.home.config import Config


class Configured(Agent):
    """An agent of which only the user's commands are known."""

    is_confined = False

    def __init__(self, name: str, command: Sequence[str], headless: Sequence[str]) -> None:
        super().__init__(name)
        self.launch = tuple(command)
        self._headless = headless
        self.headless_reads_input = not any(word.endswith(PROMPT_WORD) for word in headless)
        self.caveat = f"{name} may do all that your `headless` command allows. handoff does not confine it."

    def interactive_command(self, line: str | None, session: str | None = None) -> list[str]:
        """Without a line it leaves out the prompt's word, and an option just before it, which may take the prompt."""
        if line:
            return _with_line(self.launch, line)
        end = next(number for number, word in enumerate(self.launch) if word.endswith(PROMPT_WORD))
        follows_option = self.launch[end] == PROMPT_WORD and self.launch[end - 1].startswith("-")
        return [*self.launch[: end - 1 if follows_option else end], *self.launch[end + 1 :]]

    def headless_command(self, session: str | None, options: Sequence[str], line: str = "") -> list[str]:
        return [*_with_line(self._headless, line), *options]

    def obstacle(self, start: HeadlessStart) -> Obstacle | None:
        if self._headless:
            return None
        cure = f"Write one as `headless` under agents.{self.name} in config.yaml, or go on in a terminal."
        return Obstacle(f"{self.name} has no command for a run with nobody there.", cure)


def _with_line(words: Sequence[str], line: str) -> list[str]:
    return [word.replace(PROMPT_WORD, line) for word in words]


def agent_for(config: Config, name: str) -> Agent:
    """Returns the agent that a name starts on this machine, whether handoff knows it or `config.yaml` defines it."""
    if name not in config.own_agents():
        return agent_named(name)
    if known := registered_name(name):
        message = f"{config.path('config.yaml')}: agents.{name}: handoff knows {known}, so it takes no `command`."
        raise HandoffError("CONFIG_INVALID", message, f"Remove the command, or give it another name, as my-{name}.")
    entry = (config.settings.get("agents") or {})[name]
    return Configured(name, _expanded(config, entry["command"]), _expanded(config, entry.get("headless", ())))


def _expanded(config: Config, words: Sequence[object]) -> list[str]:
    return [config.expand(word) if word.startswith(("~/", "~\\")) else word for word in map(str, words)]


def startable(config: Config) -> list[Agent]:
    """Returns the agents that have a command, installed or not. Those of `config.yaml` come last."""
    own = [agent_for(config, name) for name in config.own_agents()]
    return [*(agent for agent in all_agents() if agent.launch), *own]


def require_startable(config: Config, agent: str) -> None:
    if agent not in (known := [each.name for each in startable(config)]):
        meant = None if agent in REGISTRY else nearest(agent, known)
        hint = suggestion(meant) or f"It can start: {', '.join(known)}. config.yaml can name more."
        raise HandoffError("BAD_USAGE", f"handoff cannot start {agent[:80]!r}.", hint)


def absence(config: Config, agent: Agent) -> Obstacle | None:
    """Says why the agent's program cannot be run, if it cannot."""
    program, title = agent.launch[0], agent.title
    if programs.find(program, config.env):
        return None
    if programs.is_not_executable(program, config.env):
        return Obstacle(f"{title}'s program `{program}` is not executable.", "Make it executable.")
    if os.path.dirname(program):
        return Obstacle(f"{title} is not installed: there is no file {program}.", "Install it, or correct the path.")
    return Obstacle(f"{title} is not installed: `{program}` is not on the PATH.", "Install it, or add it to the PATH.")
