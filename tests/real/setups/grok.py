from functools import partial

from wires import chat

AGENT = "grok"
PACKAGE = "@xai-official/grok"
COMMAND, PROGRAM = "grok", ".bin/grok"
CONFIG = """[cli]
auto_update = false

[features]  # these would take steps of the script
turn_summary = false
title_refresh = false
session_recap = false

[ui]
prompt_suggestions = false

[models]
default = "m"

[model.m]
model = "m"
base_url = "{url}/v1"
api_key = "dummy"
context_window = 1000000

[model.other]
model = "other"
base_url = "{url}/v1"
api_key = "dummy"
context_window = 1000000
"""


def set_up(home, project, api):
    url = api.serve(partial(chat.answer, shell="run_terminal_command", limit=chat.refusal))
    home.write(".grok/config.toml", CONFIG.format(url=url))


def one_turn(prompt, flags):
    return [*flags, "-p", prompt]
