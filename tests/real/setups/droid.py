import json

from wires import chat

AGENT = "droid"
PACKAGE = "@factory/cli-linux-x64"
COMMAND, PROGRAM = "droid", "@factory/cli-linux-x64/bin/droid"
ACCOUNT = {"userId": "user", "orgId": "org", "email": "dev@example.com"}  # its terminal wants a login


def _answer(api, route, body):
    """Its tool for commands wants to be told their risk."""
    risk = {"summary": "A step", "riskLevelReason": "It is harmless", "riskLevel": "low"}
    return chat.answer(api, route, body, limit=chat.refusal, shell="Execute", beside_command=risk)


def set_up(home, project, api):
    url = api.serve(_answer, {"/api/cli/whoami": ACCOUNT}, missing=404)
    home.env |= {"FACTORY_API_KEY": "fk-dummy", "FACTORY_API_BASE_URL": url, "FACTORY_DISABLE_KEYRING": "1"}
    provider = {"baseUrl": f"{url}/v1", "apiKey": "dummy", "provider": "generic-chat-completion-api"}
    models = [{"model": name, "id": f"custom:{name}", **provider} for name in ("m", "other")]
    settings = {"customModels": models, "sessionDefaultSettings": {"model": "custom:m"}}
    settings["trustedFolders"] = {str(project): {"trustedAt": "2026-01-01T00:00:00Z"}}
    home.write(".factory/settings.json", json.dumps(settings))


def one_turn(prompt, flags):
    return ["exec", *flags, prompt]
