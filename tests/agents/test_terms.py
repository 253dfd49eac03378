"""The terms that each client gets for a run with nobody there. `tests/real` shows that they hold."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from systems import posix_only

from handoff.agents import agent_named, all_agents
from handoff.agents.gemini.terms import POLICY
from handoff.agents.qwen.chat import permission_of
from handoff.agents.terms import HeadlessStart, guarded_paths
from handoff.home.places import Places


@pytest.fixture
def start(home):
    return HeadlessStart(Places(home.env), str(home.repository("shop")), "edit")


def codex_settings(start):
    options = agent_named("codex").terms(start).options
    return tomllib.loads("\n".join(option for option in options if "=" in option)), "--sandbox" in options


@pytest.mark.parametrize("agent", [agent for agent in all_agents() if agent.headless], ids=lambda agent: agent.name)
def test_each_client_tells_the_two_levels_apart(start, agent):
    assert agent.terms(start) != agent.terms(start._replace(permission="read"))


def test_a_profile_of_codex_is_extended_and_loses_what_the_level_forbids(home, start):
    own = """default_permissions = "mine"
        permissions.base = {extends = ":workspace", filesystem = {"/data" = "write", ":tmpdir" = "deny"}}
        permissions.mine = {extends = "base", workspace_roots = {"/other" = true}}"""
    home.write(".codex/config.toml", own)
    settings, has_sandbox = codex_settings(start)
    assert not has_sandbox and settings["permissions"][settings["default_permissions"]] == {
        "extends": "mine",
        "filesystem": {":slash_tmp": "read", "/data": "read"},
        "workspace_roots": {"/other": False},
        "network": {"enabled": False},
    }
    reading = codex_settings(start._replace(permission="read"))[0]["permissions"]["handoff"]
    assert reading["filesystem"][":workspace_roots"] == {".": "read"}


def test_each_mcp_server_that_codex_would_load_is_switched_off_and_no_secret_is_repeated(home, start):
    own = '[mcp_servers."a.b"]\nurl = "https://example.com/?key=secret"\n'
    home.write(".codex/config.toml", own)
    home.write(".codex/work.config.toml", '[mcp_servers.work]\ncommand = "x"')
    home.write("shop/.codex/config.toml", '[mcp_servers.theirs]\ncommand = "x"')
    assert codex_settings(start)[0]["mcp_servers"] == {"a.b": {"enabled": False, "url": "http://localhost"}}
    home.write(".codex/config.toml", f'{own}[projects.{json.dumps(start.folder)}]\ntrust_level = "trusted"')
    assert set(codex_settings(start._replace(args=["--profile=work"]))[0]["mcp_servers"]) == {"a.b", "work", "theirs"}


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({}, False),
        ({"": "TRUST_FOLDER"}, True),
        ({"other": "TRUST_PARENT"}, True),
        ({"sho": "TRUST_FOLDER"}, False),
        ({"": "TRUST_FOLDER", "shop": "DO_NOT_TRUST"}, False),
    ],
)
def test_geminis_trust_is_read_as_it_reads_it(home, start, rules, is_trusted):
    gemini = agent_named("gemini")
    home.write(".gemini/trustedFolders.json", json.dumps({str(home.path / path): rules[path] for path in rules}))
    assert (gemini.obstacle(start) is None) == is_trusted
    assert gemini.obstacle(start._replace(args=["--skip-trust"])) is None
    home.write(".gemini/settings.json", '// Mine\n{"security": {"folderTrust": {"enabled": false}}}')
    assert gemini.obstacle(start) is None


def test_gemini_keeps_the_users_policies(home, start):
    assert agent_named("gemini").terms(start).options[-1] == f"--policy={home.path / '.gemini/policies'}"
    home.write(".gemini/settings.json", '{"policyPaths": ["/own"]}')
    assert agent_named("gemini").terms(start).options[-2:] == [f"--policy={POLICY}", "--policy=/own"]


def test_geminis_policy_names_every_guarded_path():
    pattern = tomllib.loads(POLICY.read_text("utf-8"))["rule"][-1]["argsPattern"]

    def is_denied(path):
        return bool(re.search(pattern, f'\0"file_path":{json.dumps(path)}\0'))

    assert all(is_denied(path) and is_denied(f"/shop/{path}/x") for path in guarded_paths())
    assert not any(map(is_denied, ["/shop/.claude/worktrees/a/b.py", "C:\\.codex\\worktrees\\b.py", ".gitignore"]))


@posix_only("it makes symbolic links")
def test_the_links_that_lead_out_are_named_and_many_by_their_folder(home, start):
    shop = Path(start.folder)
    for name, target in {"out (1)": home.path, "hooks": ".git/hooks", "within": "src"}.items():
        (shop / name).symlink_to(target)
    assert start.links_out() == [f"{shop}/hooks", f"{shop}/out??1?"]
    (shop / "vendor").mkdir()
    for number in range(50):
        (shop / f"vendor/{number}").symlink_to(home.path)
    assert start.links_out() == [f"{shop}/hooks", f"{shop}/out??1?", f"{shop}/vendor"]


@pytest.mark.parametrize(
    ("decisions", "permission"), [([], None), (["accept", "auto_accept"], "edit"), (["auto_accept", "accept"], "read")]
)
def test_qwens_last_edit_counts(home, decisions, permission):
    def call(tool, decision):
        event = {"event.name": "qwen-code.tool_call", "function_name": tool, "decision": decision}
        return {"type": "system", "systemPayload": {"uiEvent": event}}

    chat = home.write("chat.jsonl", [*(call("edit", each) for each in decisions), call("read_file", "auto_accept")])
    assert permission_of(str(chat)) == permission
