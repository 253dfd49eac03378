"""Works out who is acting: from what was typed, from the environment, or from the client that calls an MCP tool."""

import re
from collections.abc import Mapping

from handoff.agents import agent_named, detection, scanned_agents
from handoff.errors import HandoffError
from handoff.home.config import Config
from handoff.home.places import Places
from handoff.operations.agent_names import actor_named
from handoff.rules import actors
from handoff.rules.actors import Actor


def actor_of(config: Config, typed: str | None) -> Actor:
    """Returns the one that `--as` names, else the agent that is running us."""
    return detection.acting(typed and actor_named(config, typed), config.env, config.host)


def mcp_client(places: Places, client_name: str, meta: Mapping[str, object]) -> str:
    """Returns the caller as `--as` takes it, given the name that it connected with and the call's `_meta`."""
    name = re.sub("[^a-z0-9]+", "-", client_name.lower()).strip("-")[:60]
    clients = [agent.name for agent in scanned_agents()]
    agent = next((known for known in clients if name.startswith(known)), name)
    if session := agent_named(agent).calling_session(places, meta):
        return f"{agent}:{session}"
    found = detection.detect(places.env)
    if agent in clients:  # a variable may be inherited from another agent, and the client's name then contradicts it
        found = [each for each in found if each.partition(":")[0] == agent]
    if len(found) == 1:
        return found[0]
    return agent or "mcp"


def agent_only(actor: str) -> str:
    """Returns the actor of an MCP tool, and refuses a person."""
    if actors.parse(actor, None).is_person:
        hint = "Use the command line for that."
        raise HandoffError("PERSON_REQUIRED", "The MCP server cannot act as a person.", hint)
    return actor
