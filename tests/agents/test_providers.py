"""A limit belongs to the provider that gave it, and only that provider's answer ends it."""

import json

import pytest
from conversations import add_to_opencode
from support import OTHER, answer, api_error, at, event, failed, limit, prompt, refusal, reply, snapshot, turn, usage

from handoff import api

HELD, FREE = ("HOLD", "usage_limit"), ("GO", "clear")
EXIT = {"type": "cost-state"}
NO_CREDIT = "API Error: 402 Insufficient Balance"


def route(credential):
    return {"type": "api-request-route", "provider": "customEndpoint", "credential": credential}


def reply_with_id(id):
    record = reply(-10)
    record["message"]["id"] = id
    return record


@pytest.mark.parametrize("is_same_session", [False, True])
@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ([], [reply(-10, "glm-5")], HELD),
        ([], [reply(-10, "anthropic/claude-opus-5")], HELD),
        ([], [reply_with_id("msg_bdrk_01")], HELD),
        ([route("login")], [route("token"), reply(-10)], HELD),
        ([route("login")], [route("login"), reply(-10, "claude-haiku-5")], FREE),
        ([route("login")], [reply(-10)], FREE),
        ([], [route("login"), reply(-10)], FREE),
    ],
)
def test_only_the_subscription_ends_its_limit(home, first, later, expected, is_same_session):
    home.claude(*first, prompt(), limit(), *(later if is_same_session else ()))
    if not is_same_session:
        home.claude(prompt(minutes=-11), *later, id=OTHER)
    assert home.verdict("claude-code") == expected


def test_a_model_names_its_provider(home):
    home.claude(prompt(), limit())
    home.claude(prompt(), reply(-10, "glm-5"), id=OTHER)
    verdicts = [home.verdict("claude-code", model=model) for model in ("glm-5", "opus", "kimi-k3")]
    assert verdicts == [FREE, HELD, HELD]
    assert "at the provider login/claude" in home.check("claude-code")["message"]


def test_a_model_that_both_serve_is_held(home):
    home.claude(route("login"), prompt(), limit())
    home.claude(route("key"), prompt(), reply(-10), id=OTHER)
    assert home.verdict("claude-code", model="opus") == HELD


def test_a_resumed_session_may_be_on_any_of_its_routes(home):
    both = route("login"), route("token")
    stop = api_error(NO_CREDIT, -30)
    home.claude(both[0], prompt(), reply(), EXIT, *both, reply(-40), stop, EXIT, *both, prompt(), reply(-10))
    assert home.verdict("claude-code") == ("HOLD", "billing")


def test_a_provider_that_was_given_up_holds_only_its_own_models(home):
    home.claude(prompt(), reply(-3000, "deepseek-chat"), api_error(NO_CREDIT, -2900))
    home.claude(prompt(), reply(-2800), id=OTHER)
    assert home.verdict("claude-code") == ("HOLD", "billing")
    home.claude(prompt(), reply(-10), id=OTHER, modified=-10)
    assert home.verdict("claude-code") == FREE
    assert home.verdict("claude-code", model="deepseek-chat") == ("HOLD", "billing")


def test_limits_and_answers_outlive_their_transcripts(home):
    stopped = home.claude(prompt(), limit())
    home.sessions()
    stopped.unlink()
    home.claude(prompt(minutes=-21), reply(-20, "glm-5"), id=OTHER)
    assert home.verdict("claude-code") == HELD
    answered = home.claude(prompt(minutes=-16), reply(-15), id="answered")
    assert home.verdict("claude-code") == FREE
    answered.unlink()
    home.claude(prompt(), limit())
    assert home.verdict("claude-code") == FREE


@pytest.mark.parametrize(("provider", "expected"), [("relay", HELD), ("openai", FREE), (None, FREE)])
def test_another_hosts_answer_counts_at_its_provider(home, provider, expected):
    home.configure("account: me")
    home.codex(*turn(), usage(100), failed(), meta={"model_provider": "openai"})
    account = {"account": "me", "last_success_at": at(-10), "limits": []}
    account |= {"provider_successes": {provider: {"": at(-10)}}} if provider else {}
    home.publish(snapshot(accounts=[account]))
    assert home.verdict("codex") == expected


@pytest.mark.parametrize("is_same_thread", [False, True])
@pytest.mark.parametrize(("provider", "expected"), [("relay", HELD), ("openai", FREE)])
def test_codex_with_two_providers(home, provider, expected, is_same_thread):
    settings = event("thread_settings_applied", -20, thread_settings={"model_provider_id": provider})
    later = settings, *turn("Go on", -20), *answer(-10)
    home.codex(*turn(), usage(100), failed(), *(later if is_same_thread else ()), meta={"model_provider": "openai"})
    if not is_same_thread:
        home.codex(*later[1:], id=OTHER, meta={"model_provider": provider})
    assert home.verdict("codex") == expected


def test_opencode_goes_on_with_another_provider(home):
    def answered_by(provider, model):
        message = {"role": "assistant", "providerID": provider, "modelID": model, "finish": "stop"}
        add_to_opencode(home, session, ({"role": "user"},), (message, {"type": "text", "text": "Done."}))

    session = home.load_case("opencode/usage-limit")["session_id"]
    answered_by("deepseek", "deepseek-chat")
    assert home.sessions(unfinished=False) == []
    models = None, "m1", "mock/m2", "deepseek-chat", "deepseek/deepseek-reasoner"
    assert [home.verdict("opencode", model=model) for model in models] == [HELD, HELD, HELD, FREE, FREE]
    answered_by("mock", "m1")
    answered_by("deepseek", "deepseek-chat")
    assert home.verdict("opencode") == FREE


@pytest.mark.parametrize(("provider", "expected"), [("deepseek", HELD), ("mock", FREE)])
def test_pi_with_two_providers(home, provider, expected):
    case = home.load_case("pi/usage-limit")
    [path] = home.path.rglob(f"*{case['session_id']}.jsonl")
    message = {"role": "assistant", "provider": provider, "model": "m2", "stopReason": "stop"}
    path.write_text(
        path.read_text("utf-8") + json.dumps({"timestamp": case["now"], "message": message}) + "\n", "utf-8"
    )
    assert home.verdict("pi") == expected


def test_an_owner_at_work_with_another_provider_keeps_its_task(home):
    home.claude(prompt(), limit())
    home.claude(prompt(minutes=-11), reply(-10, "glm-5"), id=OTHER)
    api.task_new("coupons", goal="Add coupons", actor=f"claude-code:{OTHER}", env=home.env)
    assert refusal(api.take, "coupons", actor="codex:one", env=home.env) == "TASK_OWNED"
