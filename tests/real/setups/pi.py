import json

from wires import chat

AGENT = "pi"
PACKAGE = "@earendil-works/pi-coding-agent"
COMMAND, PROGRAM = "pi", ".bin/pi"
NEEDS = ("node",)


def set_up(home, project, api):
    home.env["PI_OFFLINE"] = "1"
    url = api.serve(chat.answer)
    models = [{"id": "m"}, {"id": "other"}]
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": models}
    home.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
    home.write(".pi/agent/settings.json", json.dumps({"defaultProvider": "mock", "defaultModel": "m"}))


def one_turn(prompt, flags):
    return [*flags, "-p", prompt]
