"""`continue --model` with each real client, in a resumed session and in a new one. Run with tests/real/run."""

import json

import pytest
from clients import setup_of, wait_until
from mock_api import REPLY
from support import HANDOFF, prompt, reply

pytestmark = pytest.mark.real_clients
OTHER_MODELS = {
    "claude-code": "claude-haiku-4-5",
    "codex": "other",
    "codebuddy": "other",
    "gemini": "gemini-other",
    "qwen": "other",
    "copilot": "other",
    "opencode": "mock/other",
    "opencode2": "mock/other",
    "kilo": "mock/other",
    "kimi": "other",
    "pi": "other",
    "cline": "other",
}


def use(clients, client):
    clients.use(client, hooks=client == "cline")
    if client == "copilot":
        setup_of(client).use_another_provider(clients.home, clients.api)


def model_asked(clients):
    request = json.loads(wait_until(lambda: clients.api.requests, 60)[0])
    return request["model"]


@pytest.mark.parametrize("client", OTHER_MODELS)
def test_a_session_goes_on_headless_with_that_model(clients, home, client):
    use(clients, client)
    clients.ask(client, "Add coupons", REPLY)
    clients.api.play(REPLY)
    options = "--latest", "--model", OTHER_MODELS[client], "--headless"
    home.run("continue", *options, cwd=clients.project, program=[HANDOFF])
    assert OTHER_MODELS[client].removeprefix("mock/") in model_asked(clients)
    assert "Add coupons" in clients.api.requests[0]


@pytest.mark.parametrize("client", [client for client in OTHER_MODELS if client != "codebuddy"])
def test_a_new_session_opens_in_a_terminal_with_that_model(clients, home, client):
    use(clients, client)
    if client == "claude-code":
        clients.use("codex", hooks=False)
        clients.ask("codex", "Add coupons", REPLY)
    else:
        home.claude(prompt(cwd=str(clients.project)), reply(cwd=str(clients.project)))
    options = "--latest", "--with", setup_of(client).AGENT, "--model", OTHER_MODELS[client]
    clients.open([HANDOFF, "continue", *options], REPLY)
    try:
        assert OTHER_MODELS[client].removeprefix("mock/") in model_asked(clients)
    finally:
        if not clients.api.requests:
            print(clients.tmux("capture-pane", "-p"))
