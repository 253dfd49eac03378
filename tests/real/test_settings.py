"""The settings that we document, install or warn of, in the real clients."""

import json
import re

import pytest
from clients import wait_until
from mock_api import REPLY, Answer, Tool
from support import HANDOFF, ROOT

pytestmark = pytest.mark.real_clients


def script(code):
    """Codex offers its MCP tools through JavaScript."""
    call = {"type": "custom_tool_call", "call_id": "c1", "name": "exec", "input": code}
    done = {"type": "response.completed", "response": {"id": "r1"}}
    return Answer(200, [{"type": "response.output_item.done", "item": call}, done])


def test_the_documented_mcp_server_acts_for_the_thread_of_codex_with_nobody_there(clients, home):
    clients.use("codex", hooks=False)
    documented = re.search(r"(?s)\[mcp_servers.*?(?=```)", (ROOT / "docs/other-agents.md").read_text())[0]
    with (home.path / ".codex/config.toml").open("a") as config:
        config.write(f"{documented}required = true\nstartup_timeout_sec = 60\n")
    (home.path / "clients/handoff").symlink_to(HANDOFF)
    home.env["HANDOFF_HOME"] = str(home.path / "moved")
    new = script('text(await tools.mcp__handoff__update({task: "cart", action: "new", text: "Fix the cart"}))')
    clients.ask("codex", "Fix the cart", new, REPLY)
    [rollout] = home.path.glob(".codex/sessions/**/*.jsonl")
    assert home.json("task", "list")["tasks"][0]["owner"] == f"codex:{rollout.stem[-36:]}"


def test_the_mcp_server_follows_claude_code_into_a_cleared_session(clients, home):
    clients.use("claude-code", hooks=False)
    home.run("mcp", "add", "--scope", "user", "handoff", "--", HANDOFF, "mcp", program=["claude"])
    clients.open(["claude", "Hello", "--allowedTools", "mcp__handoff"], "sleep 15", REPLY)
    wait_until(lambda: "Done." in clients.tmux("capture-pane", "-p"), 90)
    clients.type("/clear")
    wait_until(lambda: "Done." not in clients.tmux("capture-pane", "-p"), 30)
    clients.api.play(Tool("mcp__handoff__update", {"task": "cart", "action": "new", "text": "Fix the cart"}), REPLY)
    clients.type("Fix it")
    wait_until(lambda: "Done." in clients.tmux("capture-pane", "-p"), 60)
    [cleared] = [path for path in home.path.glob(".claude/projects/*/*.jsonl") if "Fix it" in path.read_text()]
    assert home.json("task", "list")["tasks"][0]["owner"] == f"claude-code:{cleared.stem}"


@pytest.mark.parametrize(("timeout", "refused"), [(3, True), (30, False)])
def test_codebuddy_refuses_a_prompt_whose_hook_is_slower_than_its_timeout(clients, home, timeout, refused):
    clients.use("codebuddy")
    home.write("site/sitecustomize.py", "import time; time.sleep(4)")
    home.env["PYTHONPATH"] = str(home.path / "site")
    path = home.path / ".codebuddy/settings.json"
    path.write_text(re.sub(r'("timeout": ?)30', rf"\g<1>{timeout}", path.read_text()))
    assert (clients.ask("codebuddy", "Hello", REPLY) == []) == refused


@pytest.mark.parametrize("switch", ["enabled", "disabled"])
def test_doctor_knows_what_switches_geminis_hooks_off(clients, home, switch):
    clients.use("gemini")
    settings = json.loads((home.path / ".gemini/settings.json").read_text())
    ours = [groups[0]["hooks"][0]["command"] for groups in settings["hooks"].values()]
    settings["hooksConfig"] = {"enabled": False} if switch == "enabled" else {"disabled": ours}
    home.write(".gemini/settings.json", json.dumps(settings))
    assert clients.ask("gemini", "Hello", REPLY)
    [state] = home.json("hooks", "status", "gemini")["agents"]
    assert (state["last_run"], f"hooksConfig.{switch}" in state["problem"]) == (None, True)
