"""The same client goes on in a copy of its conversation, on a second account and on another machine."""

import json
import shutil
import time

import pytest
from clients import Clients, wait_until
from mock_api import LIMIT, REPLY, Answer
from support import HANDOFF

from handoff.base.times import stamp

pytestmark = pytest.mark.real_clients
FOLDERS = {"claude-code": ".claude", "codex": ".codex"}
SECRET = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"
each = pytest.mark.parametrize("agent", FOLDERS)


def stop(clients, agent):
    clients.use(agent, hooks=False)
    clients.ask(agent, f"Add coupons, and never round a price. The token is {SECRET}", "echo working", LIMIT)
    [session] = clients.home.sessions()
    return session


def add_account(home, agent):
    """Gives the agent a second folder with the same settings, and no sessions."""
    (home.path / "work").mkdir()
    for name in "settings.json", "config.toml", "../.claude.json":
        if (path := home.path / FOLDERS[agent] / name).exists():
            shutil.copy(path, home.path / "work")
    home.configure(f"agents: {{{agent}: {{roots: [{{path: ~/work, account: work}}]}}}}")


def calls_in(request):
    """Returns the arguments of the calls in a request's history."""
    body = json.loads(request)
    made = [json.loads(item["arguments"]) for item in body.get("input", ()) if item.get("type") == "function_call"]
    blocks = [block for each in body.get("messages", ()) if each["role"] == "assistant" for block in each["content"]]
    return made + [block["input"] for block in blocks if block["type"] == "tool_use"]


def assert_is_a_copy(request, agent):
    assert "never round a price" in request and SECRET not in request
    assert calls_in(request) == [{"cmd" if agent == "codex" else "command": "echo working"}]


@each
def test_on_a_second_account_in_a_terminal(clients, home, agent):
    stop(clients, agent)
    add_account(home, agent)
    clients.open([HANDOFF, "continue", "--with", f"{agent}@work"], REPLY)
    clients.shows("Done.")
    assert_is_a_copy(clients.api.requests[0], agent)
    [task] = wait_until(lambda: [each for each in home.json("task", "list")["tasks"] if ":" in each["owner"]], 30)
    assert list((home.path / "work").rglob(f"*{task['owner'].partition(':')[2]}.jsonl"))
    assert home.verdict(agent) == ("HOLD", "usage_limit")
    assert home.json("show", task["id"], "--full")["digest"].partition("## The conversation")[2].count("working") == 1


@each
def test_on_the_other_machine_headless(clients, home, machine, bare, request, agent):
    home.git("remote", "add", "origin", "https://example.com/acme/shop", cwd=clients.project)
    session = stop(clients, agent)
    (clients.project / "coupons.py").write_text("RATE = 1\n")
    there = Clients(machine("desktop"), request.config.getoption("--clients"))
    shutil.rmtree(there.project)
    home.git("clone", "-q", clients.project, there.project, cwd=home.path)
    home.git("remote", "set-url", "origin", "https://example.com/acme/shop", cwd=there.project)
    there.use(*FOLDERS, hooks=False)
    for each in home, there.home:
        each.join(bare)
    home.run("carry", session["id"], cwd=clients.project)
    there.home.env["HANDOFF_NOW"] = stamp(time.time() + 7800)
    said = there.home.run("continue", "--headless", "--json", cwd=there.project, program=[HANDOFF]).stdout
    assert json.loads(said)["agent"] == agent and "a copy of the conversation" in said
    assert_is_a_copy(there.api.requests[0], agent)
    assert str(there.project) in there.api.requests[0] and (there.project / "coupons.py").exists()


@each
def test_history_that_is_refused_is_sent_as_text(clients, home, agent):
    stop(clients, agent)
    add_account(home, agent)
    error = {"type": "invalid_request_error", "message": "This history belongs to another organization."}
    accept = clients.api.next_step

    def refuse_calls(body):
        step = accept(body)
        return Answer(400, {"type": "error", "error": error}) if calls_in(json.dumps(body)) else step

    clients.api.play(REPLY)
    clients.api.next_step = refuse_calls
    done = home.run("continue", "--with", f"{agent}@work", "--headless", cwd=clients.project, program=[HANDOFF])
    assert "so it gets it as text" in done.stderr
    assert "never round a price" in clients.api.requests[-1] and not calls_in(clients.api.requests[-1])
