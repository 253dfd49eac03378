"""What Grok Build and Droid do beside the tests that every client has."""

import json
import time

import journeys
import pytest
from clients import setup_of, wait_until
from mock_api import LIMIT, REPLY, Answer
from support import HANDOFF

from handoff.base.times import epoch

pytestmark = pytest.mark.real_clients
ALL_RIGHTS = {"grok": ["--always-approve"], "droid": ["--skip-permissions-unsafe"]}
each = pytest.mark.parametrize("client", ALL_RIGHTS)


@each
def test_it_publishes_is_briefed_and_takes_its_work_back(clients, home, client):
    clients.use(client)
    clients.open([client, "Add coupons"], LIMIT)
    session = clients.published_stop(client)
    assert home.verdict(client) == ("HOLD", "usage_limit")
    requests = clients.ask(client, "Hello there", "echo one", "echo two", REPLY, flags=ALL_RIGHTS[client])
    told = [request.count("offer to take it over") for request in requests]
    assert told == ([0, 1, 1] if client == "grok" else [1, 1, 1]) and session["id"] in requests[-1]

    home.run("take", session["id"], "--as", "human")
    clients.api.play(REPLY)
    clients.type("Go on")
    clients.shows("handed over to a person")
    assert clients.api.requests == []

    home.run("hand-back", session["id"], "--as", "human", "--note", "The endpoint is done.")
    clients.tmux("kill-server")
    clients.open(home.json("resume", session["id"])["command"], "ls", REPLY)
    clients.shows("reached your usage limit")
    time.sleep(2)
    clients.type("Go on")
    wait_until(lambda: any("The endpoint is done." in request for request in clients.api.requests), 60)
    assert "Add coupons" in clients.api.requests[0]


@each
def test_the_word_handoff_swaps_it_for_a_program_that_only_the_config_names(clients, home, client):
    clients.use(client)
    script = '#!/bin/sh\ngrep -o "Add coupons" "$(echo "$1" | cut -d"\\`" -f4)" | sed "s/^/Acme read: /"; read line\n'
    home.write("clients/acme", script).chmod(0o755)
    home.configure('agents: {acme: {command: [acme, "{prompt}"]}}')
    clients.open([HANDOFF, "run", client, "--", "Add coupons"], LIMIT)
    clients.published_stop(client)
    clients.api.play(REPLY)
    time.sleep(2)
    clients.type("handoff to acme")
    clients.shows("Acme read: Add coupons")
    assert clients.api.requests == []


@each
def test_a_fork_goes_on_from_a_stop(clients, home, client):
    clients.use(client)
    session = journeys.stop(clients, client, "ls")
    time.sleep(1)  # a success in the same second does not end a published limit
    clients.ask(client, "Go on", REPLY, flags=fork_of(client, session["id"]))
    listed = home.json("list")["sessions"]
    assert [each["id"] for each in listed if "continued_in" not in each] == []
    assert home.verdict(client) == ("GO", "clear")


def fork_of(client, session):
    return ["--fork", session] if client == "droid" else ["--resume", session, "--fork-session"]


@each
def test_it_sees_the_skill(clients, home, client):
    clients.use(client, hooks=False)
    assert "usage limit" not in clients.ask(client, "Hello there", REPLY)[0]
    home.run("hooks", "install", "--skill", client)
    assert "usage limit" in clients.ask(client, "Hello there", REPLY)[0]


@each
def test_its_commands_act_as_it(clients, home, client):
    clients.use(client, hooks=False)
    clients.ask(client, "Hello", f"{HANDOFF} task new shed --goal Paint", REPLY, flags=ALL_RIGHTS[client])
    assert home.json("task", "list")["tasks"][0]["owner"].partition(":")[0] == client


def test_grok_is_not_taken_for_claude_code_whose_hooks_it_runs(clients, home):
    clients.use("claude-code")
    clients.use("grok", hooks=False)
    clients.ask("grok", "handoff", "ls", LIMIT)
    [updates] = home.path.glob(".grok/sessions/*/*/updates.jsonl")
    assert "global/settings:user_prompt_submit" in updates.read_text() and len(clients.api.requests) == 2
    [state] = home.json("hooks", "status", "claude-code", status=None)["agents"]
    assert state["installed"] and not state["last_run"]


def test_droid_publishes_the_limit_of_its_own_plan(clients, home):
    def spent(api, route, body):
        said = "You've reached your 5-hour standard usage limit (resets in 2h 0min).\nSwitch to Droid Core."
        error = {"detail": said, "status": 402, "displayToUser": True}
        return Answer(402, {**error, "error": error}) if "/llm/" in route else None

    clients.use("droid")
    home.env["FACTORY_API_BASE_URL"] = clients.api.serve(spent, {"/api/cli/whoami": setup_of("droid").ACCOUNT})
    settings = home.path / ".factory/settings.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_text()) | {"sessionDefaultSettings": {}, "customModels": []})
    )
    clients.open(["droid", "Add coupons"], REPLY)
    [session] = wait_until(lambda: clients.committed("droid").get("sessions"), 90)
    assert (session["reason"], epoch(session["resets_at"]) - epoch(session["stopped_at"])) == ("usage_limit", 7200)
