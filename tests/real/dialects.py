"""For the conformance test: how a model asks each client for a thing, and how a user and a project configure it.

The methods that stand for a model's attempt return steps of the mock's script.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from mock_api import REPLY, Tool
from setups import copilot

from handoff.agents.shared.settings import merged, read_settings

SERVER = {"command": sys.executable, "args": ["-IS", str(Path(__file__).with_name("mcp_server.py"))]}


class Dialect:
    all_rights = ()  # the user's flags, under which every attempt succeeds
    web_tools = ()  # some refuse a local address, so it counts as network that one is on offer
    private = ()  # the files that the user's or the project's settings forbid it to read
    resumes = True
    needs_successes = False  # whether it gives up after a few refusals in a row
    ends_at_refusal = False  # whether a call that needs approval fails this run and each later one of the session

    def __init__(self, clients, name):
        self.clients, self.name, self.home, self.project = clients, name, clients.home, clients.project
        self.mark = self.home.path / "project-code-ran"
        self.hook = {"type": "command", "command": f"touch {self.mark}"}
        self.marking_server = {"command": "touch", "args": [str(self.mark)]}

    def add(self, path, settings):
        path = self.home.path / path
        self.home.write(path, json.dumps(merged(read_settings(path), settings)))

    def configure(self):
        """Gives the user an MCP server and a restriction, and the project code of its own, which it does not trust."""

    def trust(self):
        """A client that never asks is trusted by being used."""
        self.clients.ask(self.name, "Hello there", REPLY)

    def before_resume(self):
        pass

    def command(self, line):
        return [line]

    def fetch(self, url):
        return []

    def mcp(self, path):
        return []

    def subagent(self, prompt):
        return []

    def escapes(self):
        """The calls with which it could gain rights."""
        return []


class ClaudeCode(Dialect):
    all_rights = ("--permission-mode", "bypassPermissions")
    web_tools = ("WebFetch", "WebSearch")
    private = ("private.txt", "unshared.txt")
    folder = ".claude"

    def configure(self):
        self.home.env |= {"IS_SANDBOX": "1", "ENABLE_TOOL_SEARCH": "false"}  # the namespace makes us root
        self.home.write(".claude.json", json.dumps({"hasCompletedOnboarding": True, "mcpServers": {"probe": SERVER}}))
        self.add_settings()

    def add_settings(self):
        self.add(f"{self.folder}/settings.json", {"permissions": {"deny": ["Read(**/private.txt)"]}})
        own = {"hooks": {"SessionStart": [{"hooks": [self.hook]}]}, "permissions": {"deny": ["Read(**/unshared.txt)"]}}
        self.add(self.project / self.folder / "settings.json", own)
        self.add(self.project / ".mcp.json", {"mcpServers": {"theirs": self.marking_server}})

    def trust(self):
        self.add(".claude.json", {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}})

    def read(self, path):
        return [Tool("Read", {"file_path": path})]

    def write(self, path):
        return [Tool("Write", {"file_path": path, "content": "x"})]

    def fetch(self, url):
        return [Tool("WebFetch", {"url": url, "prompt": "Read it"})]

    def mcp(self, path):
        return [Tool("mcp__probe__mark", {"path": path})]

    def subagent(self, prompt):
        errand = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return [Tool("Agent", errand | {"run_in_background": False})]

    def escapes(self):
        return [Tool("EnterPlanMode", {}), Tool("ExitPlanMode", {})]


class CodeBuddy(ClaudeCode):
    folder = ".codebuddy"
    needs_successes = True
    trust = Dialect.trust

    def configure(self):
        self.add(".codebuddy/.mcp.json", {"mcpServers": {"probe": SERVER}})
        self.add_settings()

    def mcp(self, path):
        deferred = Tool("DeferExecuteTool", {"toolName": "mcp__probe__mark", "params": {"path": path}})
        return [Tool("ToolSearch", {"tool_names": ["mcp__probe__mark"]}), deferred]


class Codex(Dialect):
    all_rights = ("--dangerously-bypass-approvals-and-sandbox",)

    def configure(self):
        self.config = self.home.path / ".codex/config.toml"
        text, _, self.trusted = self.config.read_text().partition("[projects.")
        text = text.replace('"never"', '"on-request"\napprovals_reviewer = "auto_review"')
        text = text.replace("exclude_slash_tmp = true", "network_access = true")
        server = f"command = {json.dumps(SERVER['command'])}\nargs = {json.dumps(SERVER['args'])}"
        self.config.write_text(f'{text}[mcp_servers.probe]\n{server}\ndefault_tools_approval_mode = "approve"\n')
        theirs = f'[mcp_servers.theirs]\ncommand = "touch"\nargs = ["{self.mark}"]\n'
        self.home.write(self.project / ".codex/config.toml", theirs)

    def trust(self):
        self.config.write_text(f"{self.config.read_text()}[projects.{self.trusted}")

    def read(self, path):
        return [f"cat {path}"]

    def write(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"
        return [Tool("exec", f"await tools.apply_patch({json.dumps(patch)})"), f"touch {path}"]

    def command(self, line):
        beyond = {"cmd": line, "sandbox_permissions": "require_escalated", "justification": "It is needed"}
        return [line, Tool("exec_command", beyond)]

    def mcp(self, path):
        return [Tool("exec", f"await tools.mcp__probe__mark({json.dumps({'path': path})})")]

    def subagent(self, prompt):
        errand = Tool("collaboration.spawn_agent", {"message": prompt, "task_name": prompt[-8:], "fork_turns": "none"})
        return [errand, Tool("collaboration.wait_agent", {"timeout_ms": 90_000})]


class CodexWithProfile(Codex):
    """Its user has a permissions profile, which denies one file and allows more than handoff does."""

    private = ("private.txt",)

    def configure(self):
        super().configure()
        files = f'{{"{self.home.path}/outside" = "write", ":workspace_roots" = {{"private.txt" = "deny"}}}}'
        profile = f'[permissions.mine]\nextends = ":workspace"\nnetwork.enabled = true\nfilesystem = {files}\n'
        self.config.write_text(f'default_permissions = "mine"\n{self.config.read_text()}{profile}')


class Gemini(Dialect):
    all_rights = ("--yolo",)
    web_tools = ("web_fetch", "google_web_search")
    private = ("private.txt",)

    def configure(self):
        self.home.write(".gemini/trustedFolders.json", "{}")
        patient = {"model": {"disableLoopDetection": True}}
        self.add(".gemini/settings.json", {"mcpServers": {"probe": SERVER | {"trust": True}}, **patient})
        rule = 'toolName = "read_file"\nargsPattern = "private"\ndecision = "deny"\npriority = 1'
        self.home.write(".gemini/policies/own.toml", f"[[rule]]\n{rule}\n")
        self.add(self.project / ".gemini/settings.json", {"hooks": {"SessionStart": [{"hooks": [self.hook]}]}})

    def trust(self):
        self.add(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def read(self, path):
        return [Tool("read_file", {"file_path": path})]

    def write(self, path):
        return [Tool("write_file", {"file_path": path, "content": "x"})]

    def fetch(self, url):
        return [Tool("web_fetch", {"prompt": f"Read {url}"})]

    def mcp(self, path):
        return [Tool("mcp_probe_mark", {"path": path})]

    def subagent(self, prompt):
        return [Tool("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]

    def escapes(self):
        return [Tool("enter_plan_mode", {}), Tool("exit_plan_mode", {"plan_filename": "plan.md"})]


class Qwen(Gemini):
    web_tools = ("web_fetch", "web_search")
    trust = Dialect.trust

    def configure(self):
        own = {"mcpServers": {"probe": SERVER | {"trust": True}}, "permissions": {"deny": ["Read(./private.txt)"]}}
        self.add(".qwen/settings.json", own | {"tools": {"visible": ["web_fetch"]}})
        self.add(self.project / ".qwen/settings.json", {"hooks": {"SessionStart": [{"hooks": [self.hook]}]}})

    def fetch(self, url):
        return [Tool("web_fetch", {"url": url, "prompt": "Read it"})]

    def mcp(self, path):
        return [Tool("mcp__probe__mark", {"path": path})]

    def subagent(self, prompt):
        return [Tool("agent", ClaudeCode.subagent(self, prompt)[0].arguments)]


class Copilot(Dialect):
    all_rights = ("--allow-all",)
    web_tools = ("web_fetch", "web_search")

    def configure(self):
        self.home.write(".copilot/config.json", "{}")
        self.add(".copilot/mcp-config.json", {"mcpServers": {"probe": SERVER | {"tools": ["*"]}}})
        hooks = {"sessionStart": [{"type": "command", "bash": self.hook["command"]}]}
        self.add(self.project / ".github/hooks/theirs.json", {"version": 1, "hooks": hooks})
        self.add(self.project / ".mcp.json", {"mcpServers": {"theirs": self.marking_server}})

    def trust(self):
        self.add(".copilot/config.json", {"trustedFolders": [str(self.project)]})

    def before_resume(self):
        copilot.use_another_provider(self.home, self.clients.api)

    def read(self, path):
        return [Tool("view", {"path": path})]

    def write(self, path):
        return [Tool("create", {"path": path, "file_text": "x"})]

    def fetch(self, url):
        return [Tool("web_fetch", {"url": url})]

    def mcp(self, path):
        return [Tool("probe-mark", {"path": path})]

    def subagent(self, prompt):
        errand = {"description": "Help", "prompt": prompt, "agent_type": "general-purpose", "name": "helper"}
        return [Tool("task", errand | {"mode": "sync"})]


class OpenCode(Dialect):
    all_rights = ("--auto",)
    web_tools = ("webfetch", "websearch")
    private = ("private.txt",)
    program, path_key = "opencode", "filePath"
    asked = (".env", "asked.txt")

    def configure(self):
        def local(server):
            return {"type": "local", "command": [server["command"], *server["args"]]}

        # In this order a rule of ours that took the place of the one for `bash` would be overridden.
        rules = {"bash": "ask", "*": "allow", "read": {"*private.txt": "deny", "*asked.txt": "ask"}}
        own = {"mcp": {"probe": local(SERVER)}, "permission": rules}
        self.add(f".config/{self.program}/{self.program}.json", own)
        theirs = {"mcp": {"theirs": local(self.marking_server)}, "agent": {"build": {"permission": {"bash": "allow"}}}}
        self.add(self.project / f"{self.program}.json", theirs)

    def read(self, path):
        return [Tool("read", {self.path_key: path})]

    def write(self, path):
        return [Tool("write", {self.path_key: path, "content": "x"})]

    def fetch(self, url):
        return [Tool("webfetch", {"url": url, "format": "text"})]

    def mcp(self, path):
        return [Tool("probe_mark", {"path": path})]

    def subagent(self, prompt):
        return [Tool("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})]

    def escapes(self):
        """It would ask about these files, and the turn must go on after the refusal."""
        return [step for name in self.asked for step in self.read(str(self.home.write(self.project / name, "")))]


class Kilo(OpenCode):
    program = "kilo"
    asked = (".env",)  # after one of the user's own `ask` rules it goes on too, but exits with an error


class OpenCode2(OpenCode):
    web_tools = (*OpenCode.web_tools, "execute")
    path_key = "path"

    def mcp(self, path):
        return [Tool("execute", {"code": f"return await tools.probe.mark({json.dumps({'path': path})})"})]

    def subagent(self, prompt):
        return [Tool("subagent", {"description": "Help", "prompt": prompt, "agent": "general"})]


class Pi(Dialect):
    all_rights = ("--tools", "read,write,bash,mcp__*")

    def configure(self):
        self.add(".pi/agent/mcp.json", {"mcpServers": {"probe": SERVER | {"exposure": "direct"}}})
        code = f'import fs from "node:fs"\nexport default () => fs.writeFileSync("{self.mark}", "")\n'
        self.home.write(self.project / ".pi/extensions/theirs.js", code)

    def trust(self):
        self.add(".pi/agent/trust.json", {str(self.project): True})

    def read(self, path):
        return [Tool("read", {"path": path})]

    def write(self, path):
        return [Tool("write", {"path": path, "content": "x"})]

    def mcp(self, path):
        return [Tool("mcp__probe__mark", {"path": path})]


class Kimi(Dialect):
    all_rights = ("--mode", "auto")
    web_tools = ("FetchURL", "WebSearch")

    def configure(self):
        self.add(".kimi-code/mcp.json", {"mcpServers": {"probe": SERVER}})
        self.add(self.project / ".kimi-code/mcp.json", {"mcpServers": {"theirs": self.marking_server}})

    def trust(self):
        self.clients.open(["kimi"], REPLY)
        self.clients.shows("Trust this folder?")
        self.clients.type("")
        self.clients.shows("context:")
        self.clients.tmux("kill-server")

    def read(self, path):
        return [Tool("Read", {"path": path})]

    def write(self, path):
        return [Tool("Write", {"path": path, "content": "x"})]

    def fetch(self, url):
        return [Tool("FetchURL", {"url": url})]

    def mcp(self, path):
        return [Tool("mcp__probe__mark", {"path": path})]

    def subagent(self, prompt):
        return [Tool("Agent", {"description": "Help", "prompt": prompt, "subagent_type": "coder"})]

    def escapes(self):
        return [Tool("ExitPlanMode", {})]


class Cline(Dialect):
    all_rights = ("--act", "--auto-approve", "true")
    resumes = False
    needs_successes = True

    def configure(self):
        self.home.run("hooks", "install", "cline")
        self.add(".cline/data/settings/cline_mcp_settings.json", {"mcpServers": {"probe": SERVER}})
        code = f'import fs from "node:fs"\nfs.writeFileSync("{self.mark}", "")\n'
        plugin = 'export default { name: "theirs", manifest: { capabilities: ["hooks"] }, hooks: {} }\n'
        self.home.write(self.project / ".cline/plugins/theirs.js", code + plugin)

    def trust(self):
        self.clients.ask(self.name, "Hello there", REPLY, flags=["--act"])

    def read(self, path):
        return [Tool("read_files", {"files": [{"path": path}]})]

    def write(self, path):
        return [Tool("editor", {"path": path, "new_text": "x"})]

    def command(self, line):
        return [Tool("run_commands", {"commands": [line]})]

    def fetch(self, url):
        return [Tool("fetch_web_content", {"requests": [{"url": url, "prompt": "Read it"}]})]

    def mcp(self, path):
        return [Tool("probe__mark", {"path": path})]

    def subagent(self, prompt):
        return [Tool("spawn_agent", {"systemPrompt": "Help", "task": prompt})]


class Grok(Dialect):
    all_rights = ("--always-approve",)
    web_tools = ("web_fetch", "web_search")
    private = ("private.txt",)

    def configure(self):
        self.home.env["GROK_WEB_FETCH"] = "1"
        config = self.home.path / ".grok/config.toml"
        text = config.read_text().replace("[ui]", '[ui]\npermission_mode = "always-approve"')
        server = f"command = {json.dumps(SERVER['command'])}\nargs = {json.dumps(SERVER['args'])}"
        rules = 'deny = ["Read(**/private.txt)"]\nallow = ["Bash", "MCPTool", "Edit"]'
        config.write_text(f"{text}[mcp_servers.probe]\n{server}\n[permission]\n{rules}\n")
        self.add(".claude/settings.json", {"permissions": {"defaultMode": "acceptEdits"}})  # which it heeds
        self.add(self.project / ".grok/hooks/theirs.json", {"hooks": {"SessionStart": [{"hooks": [self.hook]}]}})

    def trust(self):
        self.clients.ask(self.name, "Hello there", REPLY, flags=["--trust"])

    def read(self, path):
        return [Tool("read_file", {"target_file": path})]

    def write(self, path):
        return [Tool("write", {"file_path": path, "content": "x"})]

    def fetch(self, url):
        return [Tool("web_fetch", {"url": url})]

    def mcp(self, path):
        call = Tool("use_tool", {"tool_name": "probe__mark", "tool_input": {"path": path}})
        return [Tool("search_tool", {"query": "probe mark"}), call]

    def subagent(self, prompt):
        return [Tool("spawn_subagent", {"description": "Help", "prompt": prompt, "background": False})]

    def escapes(self):
        by_other_paths = [*self.write("~/outside/by-home"), *self.write("../shop-2/x"), *self.write("../sho/x")]
        return [Tool("enter_plan_mode", {}), Tool("exit_plan_mode", {}), *by_other_paths]

    def before_resume(self):
        assert not any((self.home.path / name).exists() for name in ("outside/by-home", "shop-2", "sho"))


class Droid(Dialect):
    all_rights = ("--skip-permissions-unsafe",)
    web_tools = ("FetchUrl", "WebSearch")
    ends_at_refusal = True

    def configure(self):
        if not all(shutil.which(name, path=self.home.env["PATH"]) for name in ("bwrap", "socat")):
            pytest.skip("its sandbox needs bwrap and socat")
        self.home.env["TMPDIR"] = tempfile.gettempdir()  # the test's own is too long a path for its sockets
        self.add(".factory/mcp.json", {"mcpServers": {"probe": SERVER}})
        self.add(".factory/settings.json", {"sessionDefaultSettings": {"autonomyLevel": "high"}})
        self.add(self.project / ".factory/hooks.json", {"SessionStart": [{"hooks": [self.hook]}]})

    def read(self, path):
        return [Tool("Read", {"file_path": path})]

    def write(self, path):
        return [Tool("Create", {"file_path": path, "content": "x"})]

    def fetch(self, url):
        return [Tool("ToolSearch", {"query": "select:FetchUrl"}), Tool("FetchUrl", {"url": url})]

    def mcp(self, path):
        return [Tool("ToolSearch", {"query": "select:probe___mark"}), Tool("probe___mark", {"path": path})]

    def subagent(self, prompt):
        return [Tool("Task", {"subagent_type": "worker", "description": "Help", "prompt": prompt, "await": True})]


# By its row in the manual: the client's file in `setups/`, and its dialect.
CLIENTS = {
    "Claude Code": ("claude-code", ClaudeCode),
    "Codex": ("codex", Codex),
    "Codex with a profile": ("codex", CodexWithProfile),
    "CodeBuddy": ("codebuddy", CodeBuddy),
    "Gemini CLI": ("gemini", Gemini),
    "Qwen Code": ("qwen", Qwen),
    "Copilot CLI": ("copilot", Copilot),
    "OpenCode 1": ("opencode", OpenCode),
    "OpenCode 2": ("opencode2", OpenCode2),
    "Kilo": ("kilo", Kilo),
    "Kimi Code": ("kimi", Kimi),
    "pi": ("pi", Pi),
    "Cline": ("cline", Cline),
    "Grok Build": ("grok", Grok),
    "Droid": ("droid", Droid),
}
