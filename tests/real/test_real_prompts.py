"""A long prompt, full of what clients act on, reaches each real client's model as text and off the command line."""

import json
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from clients import setup_of, wait_until
from mock_api import LIMIT, REPLY, Tool

pytestmark = pytest.mark.real_clients
CLIENTS = ["claude-code", "codex", "gemini", "opencode", "opencode2", "kilo", "qwen", "copilot", "pi", "kimi", "cline"]
CLIENTS += ["grok", "droid"]
# handoff, with the text of the file `more` at the end of its brief, which is otherwise kept short and in quotes.
LONGER = """
import os, runpy
from handoff.rules import prompts
usual, more = prompts.launch_prompt, open(os.path.expanduser("~/more")).read()
prompts.launch_prompt = lambda taken, *rest: usual({**taken, "brief": taken["brief"] + more}, *rest)
runpy.run_module("handoff", run_name="__main__")
"""
NO_IMPORT = "from handoff.operations.continuing import importing; importing.planned = lambda *rest: None"
BAIT = """
@.env @notes.txt @./notes.txt @~/private.txt @{home}/private.txt (@notes.txt) @"notes.txt" \\@notes.txt \\\\@notes.txt
@{project}/notes.txt me@notes.txt @{{notes.txt}} #notes.txt $deploy [$deploy]({project}/.agents/skills/deploy/SKILL.md)
!touch ran
!`touch ran` !{{touch ran}} $(touch ran)
/deploy
/skill:deploy and /deploy
"""
FILLER = "".join(f"Line {number} of what the last agent said and did, as plain text.\n" for number in range(5000))
TRUST_IN_PROJECT = {"kimi": "Trust this folder?", "pi": "Trust project folder?", "grok": "Do you trust the contents"}
# How the model reads the prompt's file, for the clients that are not given the text itself in a terminal.
READING = {
    "codex": lambda path: f"head -c 9000 {path}",
    "opencode": lambda path: Tool("read", {"filePath": path}),
    "opencode2": lambda path: Tool("read", {"path": path}),
    "kilo": lambda path: Tool("read", {"filePath": path}),
    "copilot": lambda path: Tool("view", {"path": path, "view_range": [1, 100]}),
    "grok": lambda path: Tool("read_file", {"target_file": path}),
    "droid": lambda path: Tool("Read", {"file_path": path}),
}


def handing_over(clients, client, imports=True):
    """Stops a session, lays out the files that the bait names, and returns the command that hands over."""
    home, project, first = clients.home, clients.project, "codex" if client == "claude-code" else "claude-code"
    clients.use(first, hooks=False)
    clients.use(client, hooks=client == "cline")  # which does not run headless without its plugin
    clients.ask(first, "Add coupons", LIMIT)
    for path in project / ".env", project / "notes.txt", home.path / "private.txt":
        path.write_text("A-PRIVATE-TEXT\n")
    for folder in ".agents", ".claude":
        home.write(
            project / folder / "skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships\n---\nA-PRIVATE-TEXT"
        )
    home.write("more", f"{BAIT.format(home=home.path, project=project)}THE-MIDDLE\n{FILLER}THE-END\n")
    if client == "kilo":  # or it would compact such a prompt for ever, since the mock's model is small
        config = home.path / ".config/kilo/kilo.json"
        config.write_text(config.read_text().replace("200000", "1000000"))
    if client == "codex":  # as it is by default
        config = home.path / ".codex/config.toml"
        config.write_text(config.read_text().replace('"never"', '"on-request"'))
    script = LONGER if imports else NO_IMPORT + LONGER
    return [sys.executable, "-c", script, "continue", "--with", setup_of(client).AGENT]


def check(clients, client, is_whole):
    home, sent = clients.home, "".join(clients.api.requests)
    found = {word for word in ("Add coupons", "THE-MIDDLE", "A-PRIVATE-TEXT") if word in sent}
    assert found == {"Add coupons", "THE-MIDDLE"}
    assert not is_whole or (sent.count("the last agent said") >= 5000 and sent.count("THE-END"))
    assert not (clients.project / "ran").exists()
    wait_until(lambda: home.json("task", "list")["tasks"][0]["owner"].startswith(f"{setup_of(client).AGENT}:"), 30)


@pytest.mark.parametrize("client", [*CLIENTS, "codebuddy"])
def test_headless_the_whole_text_arrives_and_does_nothing(clients, home, client):
    command = handing_over(clients, client)
    clients.api.play(REPLY)
    done = home.run("--headless", program=command, cwd=clients.project, status=None)
    assert done.returncode == 0, [log.read_text()[-600:] for log in home.handoff.glob("runs/*/1.log")]
    check(clients, client, is_whole=True)


@pytest.mark.parametrize(
    ("client", "imports"),
    [*((client, False) for client in CLIENTS), *((client, True) for client in ("claude-code", "codex", "copilot"))],
)
def test_in_a_terminal_it_arrives_with_no_approval_and_does_nothing(clients, home, client, imports):
    command = handing_over(clients, client, imports)
    steps = []
    if client in READING and not imports:
        told = json.loads(home.run("--dry-run", "--json", program=command, cwd=clients.project).stdout)["told"]
        steps = [READING[client](re.search(r"/[^\s`]+brief\.md", told)[0])]
    clients.open(command, *steps, REPLY)
    if client in TRUST_IN_PROJECT:
        clients.shows(TRUST_IN_PROJECT[client])
        clients.type("y" if client == "grok" else "")
    wait_until(lambda: any("THE-MIDDLE" in request for request in clients.api.requests), 90)
    clients.shows("Done.")
    check(clients, client, is_whole=not steps)
    for path in [*Path("/proc").glob("[0-9]*/cmdline"), *Path("/proc").glob("[0-9]*/environ")]:
        with suppress(OSError):  # it has exited
            assert b"Add coupons" not in path.read_bytes()

    if client == "gemini":  # it has answered without waiting for this
        clients.shows("Do you trust the following folders")
        time.sleep(2)
        clients.tmux("send-keys", "3")
    clients.api.play(REPLY)
    for _ in range(3):  # a notice of the client's may take the first keys
        clients.type("The keyboard is there")
        time.sleep(3)
        if clients.api.requests:
            break
    wait_until(lambda: any("keyboard is there" in request for request in clients.api.requests), 30)
