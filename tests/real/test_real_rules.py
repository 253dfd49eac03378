"""Each real client loads the instruction files that its agent declares, and gets the first client's other ones."""

import re
from pathlib import Path

import pytest
from clients import setup_of
from mock_api import LIMIT, REPLY

from handoff.agents import agent_named, all_agents, instructions
from handoff.home.config import Config

pytestmark = pytest.mark.real_clients
CLIENTS = ["claude-code", "codex", "gemini", "opencode", "opencode2", "kilo", "qwen", "copilot", "pi", "kimi", "cline"]
CLIENTS += ["grok", "droid"]


def lay_out(home, project):
    """Writes a file for every pattern of every agent, each with a word of its own, and returns the words by path."""
    patterns = {pattern for agent in all_agents() for entry in agent.instruction_files for pattern in entry.split("|")}
    words = {}
    for number, pattern in enumerate(sorted(patterns)):
        path = project / pattern.replace("**/", "").replace("*", f"rule{number}")
        words[str(path)] = f"RULE-{number}-END"
        home.write(path, words[str(path)])
    return words


@pytest.mark.parametrize("client", [*CLIENTS, "codebuddy"])
def test_the_first_request_holds_the_rules_of_both_clients(clients, home, client):
    project, first = clients.project, "codex" if client == "claude-code" else "claude-code"
    clients.use(first, client, hooks=client == "cline")  # its headless run needs the plugin
    words = lay_out(home, project)
    if client == "claude-code":  # so that it leaves out the project's settings
        home.write(".claude.json", '{"hasCompletedOnboarding": true}')
    else:  # or the project's files for it would keep it from starting, or be left out
        clients.ask(client, "Hello there", REPLY, flags=["--trust"] if client == "grok" else [])

    def declared(name):
        return {words[path] for path in instructions.in_folders(agent_named(name), [str(project)])}

    def sent():
        return set(re.findall(r"RULE-\d+-END", clients.api.requests[0]))

    successor = setup_of(client).AGENT
    assert client == "claude-code" or sent() == declared(successor)
    clients.ask(first, "Add coupons", LIMIT)
    assert sent() == declared(first)
    clients.api.play(REPLY)
    home.run("continue", "--with", successor, "--headless", cwd=project)
    assert sent() >= declared(first)


@pytest.mark.parametrize("client", [*CLIENTS, "codebuddy"])
def test_it_loads_the_files_outside_the_project_that_it_declares(clients, home, client):
    clients.use(client, hooks=False)
    agent, places = agent_named(setup_of(client).AGENT), Config(home.env)
    paths = [home.path / name for name in ("AGENTS.md", "CLAUDE.md", "CODEBUDDY.md", "GEMINI.md", "QWEN.md")]
    for number, pattern in enumerate("|".join(agent.user_instruction_files).split("|")):
        name = places.expand(pattern) if pattern.startswith("~") else pattern
        paths.append(Path(agent.active_folder(places), name.replace("**/", "").replace("*", f"rule{number}")))
    words = {str(path): f"RULE-{number}-END" for number, path in enumerate(paths)}
    for path, word in words.items():
        home.write(path, word)
    sent = clients.ask(client, "Hello there", REPLY)[0]
    loaded = {path for path, word in words.items() if word in sent}
    if client == "opencode2":  # unlike version 1 it loads above the project, and one agent stands for both
        loaded.remove(str(home.path / "AGENTS.md"))
    assert loaded == set(instructions.outside(agent, places, str(clients.project)))
