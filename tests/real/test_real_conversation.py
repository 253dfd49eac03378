"""What each real client's model is sent when it takes over a long conversation, as history or as text."""

import base64
import json
import re
import struct
import time
import zlib

import pytest
from clients import setup_of, wait_until
from mock_api import LIMIT, REPLY
from support import HANDOFF, claude_record, event, failed, limit, prompt, rollout, seconds, tool_call, tool_result, turn
from test_real_prompts import CLIENTS, READING, TRUST_IN_PROJECT

from handoff.base.times import stamp

pytestmark = pytest.mark.real_clients
AS_HISTORY_IN_TERMINAL = ("claude-code", "codex", "copilot")
AS_HISTORY = (*AS_HISTORY_IN_TERMINAL, "gemini", "opencode", "opencode2")
RULE, FINDING = "Never round a price before the tax", "The discount is applied twice in the basket"
TICKET, PROJECT_RULE = "Coupons must expire at midnight in Lisbon", "Never git push from this project"
SECRET = "ghp_" + "x7Kq2Lm9Rt4Vw8Yz3Bn6Cd1Fg5Hj0PsAeUi2"


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


PIXELS = chunk(b"IHDR", struct.pack(">2I5B", 8, 8, 8, 0, 0, 0, 0)) + chunk(b"IDAT", zlib.compress(bytes(72)))
PICTURE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + PIXELS + chunk(b"IEND", b"")).decode()


def turns():
    """Yields what the person and the agent said, with the rule in the middle."""
    yield f"Add coupons. The token is {SECRET}, and see @notes.txt and $deploy", FINDING
    for number in range(60):
        yield RULE if number == 30 else f"Now step {number}", f"Step {number} is done. " + "It was easy. " * 12


def stop_claude(home, project, now):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}}
    records = []
    for asked, said in turns():
        reply = claude_record("assistant", now, [{"type": "text", "text": said}], {"model": "claude-opus-5"})
        records += [prompt(asked, now), reply]
    records[2:2] = [
        prompt([{"type": "text", "text": "Like this"}, image], now),
        tool_call("mcp__tracker__ticket", now, "call-1", key="SHOP-12"),
        tool_result(now, "call-1", TICKET),
    ]
    records += [prompt("Ship it", now), tool_call("Bash", now, "call-2", command="npm publish"), limit(now, now + 120)]
    home.claude(*({**record, "cwd": str(project)} for record in records), modified=now)
    (project / "CLAUDE.md").write_text(f"{PROJECT_RULE}\n")


def stop_codex(home, project, now):
    def call(id, name, **arguments):
        return rollout(
            "response_item", now, type="function_call", call_id=id, name=name, arguments=json.dumps(arguments)
        )

    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}"}
    records = []
    for asked, said in turns():
        records += [*turn(asked, now), event("agent_message", now, message=said)]
    records[3:3] = [
        rollout("response_item", now, type="message", role="user", content=[image]),
        event("user_message", now, message="Like this"),
        call("call-1", "mcp__tracker__ticket", key="SHOP-12"),
        rollout("response_item", now, type="function_call_output", call_id="call-1", output=TICKET),
    ]
    records += [*turn("Ship it", now), call("call-2", "exec_command", cmd="npm publish"), failed(minutes=now)]
    home.codex(*records, modified=now, meta={"cwd": str(project)})
    (project / "AGENTS.md").write_text(f"{PROJECT_RULE}\n")


def handing_over(clients, client):
    """Writes another client's stopped session, and returns the command that hands it over."""
    clients.use(client, hooks=client in AS_HISTORY or client == "cline")
    (clients.project / "notes.txt").write_text("A-PRIVATE-TEXT\n")
    stop = stop_codex if client == "claude-code" else stop_claude
    stop(clients.home, clients.project, (time.time() - seconds(0)) // 60 - 1)
    return [HANDOFF, "continue", "--with", setup_of(client).AGENT]


def said_by_the_model(request):
    body = json.loads(request)
    messages = body.get("messages") or body.get("input") or body["contents"]
    return json.dumps([message for message in messages if message.get("role") in ("assistant", "model")])


def check(clients, client, request, is_history):
    assert [text for text in (RULE, FINDING, TICKET, PROJECT_RULE) if text not in request] == []
    assert re.search("npm publish`: no result, so it may have happened", request)
    assert SECRET not in request and "A-PRIVATE-TEXT" not in request
    assert (FINDING in said_by_the_model(request)) == is_history
    assert PICTURE in request or client not in ("claude-code", "codex")
    owner = f"{setup_of(client).AGENT}:"
    wait_until(lambda: clients.home.json("task", "list")["tasks"][0]["owner"].startswith(owner), 30)


@pytest.mark.parametrize("client", [*CLIENTS, "codebuddy"])
def test_headless_the_first_request_holds_the_conversation(clients, home, client):
    home.run("--headless", program=handing_over(clients, client), cwd=clients.project)
    check(clients, client, clients.api.requests[0], client in AS_HISTORY)


@pytest.mark.parametrize("client", CLIENTS)
def test_in_a_terminal_it_is_in_the_first_request_or_in_the_file_that_this_names(clients, home, client):
    command, steps = handing_over(clients, client), []
    if client in READING and client not in AS_HISTORY_IN_TERMINAL:
        told = json.loads(home.run("--dry-run", "--json", program=command, cwd=clients.project).stdout)["told"]
        steps = [READING[client](re.search(r"/[^\s`]+brief\.md", told)[0])]
    clients.open(command, *steps, REPLY)
    if client in ("kimi", "grok"):
        clients.shows(TRUST_IN_PROJECT[client])
        clients.type("y" if client == "grok" else "")
    wait_until(lambda: len(clients.api.requests) > len(steps), 90)
    check(clients, client, clients.api.requests[len(steps)], client in AS_HISTORY_IN_TERMINAL)


def test_in_a_folder_that_it_has_yet_to_trust_codex_gets_the_file_and_may_then_edit(clients, home):
    command, config = handing_over(clients, "codex"), home.path / ".codex/config.toml"
    config.write_text(re.sub(r"\[projects.*\ntrust_level.*", "", config.read_text()))
    clients.open(command, "touch edited", REPLY)
    clients.shows("Trust this folder?")
    clients.type("")
    clients.shows("Done.")
    assert "brief.md" in clients.api.requests[0] and (clients.project / "edited").exists()


def test_claude_code_to_codex_to_claude_code_holds_each_message_once(clients, home):
    typed = json.dumps(f"Person, to claude-code:\n```\n{RULE}\n")[1:-1]  # the brief may quote it too
    clients.use("claude-code", "codex")
    clients.ask("claude-code", "Add coupons", REPLY)
    clients.ask("claude-code", RULE, REPLY, flags=["--continue"])
    clients.ask("claude-code", "Ship it", "echo first-agent", LIMIT, flags=["--continue"])
    clients.api.play("echo second-agent", LIMIT)
    home.run("continue", "--headless", "--with", "codex", cwd=clients.project, program=[HANDOFF], status=3)
    assert clients.api.requests[0].count(typed) == 1

    # The first session would be resumed, so a new one is asked for.
    home.env["HANDOFF_NOW"] = stamp(clients.api.reset + 600)
    task = home.json("task", "list")["tasks"][0]["id"]
    clients.open([HANDOFF, "take", task, "--launch", "claude-code", "--as", "human"], REPLY)
    request = wait_until(lambda: clients.api.requests, 60)[0]
    said = said_by_the_model(request)
    assert [said.count(text) for text in ("echo first-agent", "echo second-agent", "Done.")] == [1, 1, 2]
    assert [request.count(text) for text in (typed, "Continue the work described", "handoff brought")] == [1, 1, 1]
