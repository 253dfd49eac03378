from functools import partial

from wires import chat

AGENT = "kimi"
PACKAGE = "@moonshot-ai/kimi-code"
COMMAND, PROGRAM = "kimi", ".bin/kimi"
NEEDS = ("node",)
CONFIG = """default_model = "m"
telemetry = false

[providers.mock]
type = "kimi"
base_url = "{url}/v1"
api_key = "dummy"

[models.m]
provider = "mock"
model = "m"
max_context_size = 200000

[models.other]
provider = "mock"
model = "other"
max_context_size = 200000
"""


def set_up(home, project, api):
    url = api.serve(partial(chat.answer, shell="Bash", limit=chat.refusal))
    home.write(".kimi-code/config.toml", CONFIG.format(url=url))


def one_turn(prompt, flags):
    return [*flags, "-p", prompt]
