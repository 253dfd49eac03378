"""What the real clients store of a sample of the providers' errors. Run with tests/real/run."""

import json
import time

import pytest
from clients import wait_until
from mock_api import REPLY, Answer

from handoff.base.times import epoch

pytestmark = pytest.mark.real_clients

RESET = int(time.time()) + 3 * 3600
BEIJING = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(RESET + 8 * 3600))
UNSURE = "unrecognised_error"
# By row: the status, the `error` of the body, and what `check` must say.
ERRORS = {
    "glm/window": (
        429,
        {"code": "1308", "message": f"Usage limit reached for 5 hour. Your limit will reset at {BEIJING}"},
        "usage_limit",
    ),
    "bedrock/daily": (429, {"message": "Too many tokens per day, please wait before trying again."}, "usage_limit"),
    "kimi/plan": (403, {"message": "You've reached your usage limit for this billing cycle."}, "usage_limit"),
    "litellm/budget": (
        400,
        {"type": "budget_exceeded", "message": "Budget has been exceeded! Current cost: 10.2, Max budget: 10.0"},
        "billing",
    ),
    "one-api/balance": (403, {"code": "insufficient_user_quota", "message": "用户额度不足"}, "billing"),
    "minimax/balance": (500, {"type": "api_error", "message": "insufficient balance (1008)"}, "billing"),
    "deepseek/balance": (402, {"message": "Insufficient Balance"}, "billing"),
    "alibaba/throttle": (429, {"message": "Allocated quota exceeded, please increase your quota limit."}, "clear"),
    "unknown-403": (403, {"message": "Refused by house rule 17."}, UNSURE),
    "unknown-429": (429, {"message": "Refused by house rule 17."}, UNSURE),
}
# Where a client keeps too little of the error for its row.
LOST = {("codex", row): UNSURE for row, (status, *_) in ERRORS.items() if status in (429, 500)}


def retry_once(home):
    home.env |= {"CLAUDE_CODE_MAX_RETRIES": "1", "CODEBUDDY_MAX_RETRIES": "1"}
    if (settings := home.path / ".gemini/settings.json").exists():
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"general": {"maxAttempts": 1}}))


@pytest.mark.parametrize("client", ["claude-code", "codex", "opencode", "codebuddy", "gemini"])
@pytest.mark.parametrize("row", ERRORS)
def test_what_a_client_stores_of_a_providers_error_gives_the_verdict(clients, home, client, row):
    status, error, reason = ERRORS[row]
    clients.use(client, hooks=False)
    retry_once(home)
    clients.ask(client, "Hello", REPLY)
    assert home.check(client)["reason"] == "clear"
    clients.api.refusal = Answer(status, {"error": {"code": status, **error}})
    with clients.start(client, "Add coupons") as process:
        try:  # OpenCode never stops retrying
            wait_until(lambda: process.poll() is not None or (client == "opencode" and clients.api.refused > 4), 120)
        finally:
            process.kill()
    verdict = home.check(client)
    may_be_unlogged = (client, row) == ("opencode", "bedrock/daily")
    assert verdict["reason"] == LOST.get((client, row), reason) or (may_be_unlogged and verdict["reason"] == UNSURE)
    if row == "glm/window" and (client, row) not in LOST:
        assert epoch(verdict["until"]) == RESET
