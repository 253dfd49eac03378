import json
from functools import partial

from wires import chat

AGENT = "opencode"
PACKAGE = "opencode-ai"
COMMAND, PROGRAM = "opencode", "opencode-linux-x64/bin/opencode"


def set_up(home, project, api, name=AGENT, shell="bash"):
    url = api.serve(partial(chat.answer, shell=shell))
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    home.env |= {f"{name.upper()}_DISABLE_{part}": "1" for part in switches}
    home.env |= {"npm_config_registry": url, "npm_config_fetch_retries": "0"}
    models = {model: {"limit": {"context": 200_000, "output": 8000}} for model in ("m", "other")}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "dummy"}, "models": models}
    home.write(f".config/{name}/{name}.json", json.dumps({"model": "mock/m", "provider": {"mock": provider}}))


def one_turn(prompt, flags):
    return ["run", *flags, prompt]
