"""The mock stands for GitHub's own service, because with another provider the client keeps no code and no reset."""

import json
import time
from functools import partial

from mock_api import Answer
from wires import chat

AGENT = "copilot"
PACKAGE = "@github/copilot"
COMMAND, PROGRAM = "copilot", ".bin/copilot"
RESET_ROUNDING = 60

_MODEL = {
    "id": "gpt-4.1",
    "name": "gpt-4.1",
    "model_picker_enabled": True,
    "policy": {"state": "enabled"},
    "supported_endpoints": ["/chat/completions"],
    "capabilities": {
        "type": "chat",
        "family": "gpt-4.1",
        "limits": {"max_prompt_tokens": 128_000, "max_context_window_tokens": 128_000, "max_output_tokens": 4096},
        "supports": {"tool_calls": True, "streaming": True},
    },
}


def _limit(api):
    error = {"code": "user_weekly_rate_limited", "message": "Too many requests"}
    return Answer(429, {"error": error}, {"retry-after": api.reset - int(time.time())})


def set_up(home, project, api):
    pages = {"/models": {"data": [_MODEL]}, "/copilot_internal/managed_settings": {}}
    url = api.serve(partial(chat.answer, limit=_limit), pages)
    user = {"login": "dev", "copilot_plan": "individual", "chat_enabled": True, "cli_enabled": True}
    pages["/copilot_internal/user"] = user | {"is_mcp_enabled": True, "endpoints": {"api": url}}
    home.env |= {"COPILOT_API_URL": url, "COPILOT_DEBUG_GITHUB_API_URL": url, "COPILOT_GITHUB_TOKEN": "gho_dummy"}
    home.env |= {"COPILOT_MODEL": _MODEL["id"], "COPILOT_AUTO_UPDATE": "false"}
    home.write(".copilot/config.json", json.dumps({"trustedFolders": [str(project)]}))


def use_another_provider(home, api):
    """A resumed session asks GitHub to choose its model, which the mock cannot do."""
    home.env["COPILOT_PROVIDER_BASE_URL"] = api.serve(chat.answer)


def one_turn(prompt, flags):
    return [*flags, "-p", prompt]
