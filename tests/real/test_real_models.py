"""`continue --model` with each real client, in a resumed session and in a new one. Run with tests/real/run."""

import json
import re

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
    "grok": "other",
    "droid": "custom:other",
}

in_terminals = pytest.mark.parametrize(
    "client", [name for name in OTHER_MODELS if name not in ("codebuddy", "opencode2", "droid")]
)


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
    assert re.sub("^mock/|^custom:", "", OTHER_MODELS[client]) in model_asked(clients)
    assert "Add coupons" in clients.api.requests[0]


def test_opencode_2_is_refused_in_a_terminal_which_has_no_such_option(clients, home):
    use(clients, "opencode2")
    assert "--model" not in home.run("--help", program=["opencode"]).stdout
    home.claude(prompt(cwd=str(clients.project)), reply(cwd=str(clients.project)))
    options = "--latest", "--with", "opencode", "--model", "mock/other", "--json"
    assert "AGENT_UNFIT" in home.run("continue", *options, cwd=clients.project, status=3).stdout


@in_terminals
def test_a_session_goes_on_in_a_terminal_with_that_model(clients, home, client):
    use(clients, client)
    clients.ask(client, "Add coupons", REPLY)
    clients.open([HANDOFF, "continue", "--latest", "--model", OTHER_MODELS[client]], REPLY)
    if client == "kimi":
        clients.shows("Trust this folder?")
        clients.type("")
    if client in ("gemini", "kimi", "cline"):  # OpenCode and Kilo get a new session, with the conversation
        clients.shows("Done.")
        clients.type("Go on")
    assert OTHER_MODELS[client].removeprefix("mock/") in model_asked(clients)
    assert "Add coupons" in clients.told()


@in_terminals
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


@pytest.mark.parametrize("client", ["codex", "gemini", "copilot", "opencode", "opencode2"])
def test_imported_history_goes_only_to_that_model(clients, home, client):
    use(clients, client)
    home.claude(prompt(cwd=str(clients.project)), reply(cwd=str(clients.project)))
    model = "gpt-5.5" if client == "codex" else OTHER_MODELS[client]  # it compacts only between models that it knows
    if client == "codex":
        config = home.path / ".codex/config.toml"
        config.write_text(re.sub(r"(?m)^model = .*", "", config.read_text()))
    clients.api.play(REPLY)
    options = "--latest", "--with", setup_of(client).AGENT, "--model", model, "--headless"
    home.run("continue", *options, cwd=clients.project, program=[HANDOFF])
    assert model.removeprefix("mock/") in model_asked(clients)
    assert "handoff brought" in clients.api.requests[0]
