"""Sets up the real clients in a scratch home, with dummy tokens, and drives them."""

import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from mock_api import MockApi

NODE = os.path.dirname(shutil.which("node") or "")
CODEX_CONFIG = """
model_provider = "mock"
approval_policy = "never"
check_for_update_on_startup = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
[sandbox_workspace_write]
exclude_slash_tmp = true  # the scratch home lies there, and a real home does not
[analytics]
enabled = false
[features]
apps = false
plugins = false
"""


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"nothing happened within {seconds} s"
        time.sleep(0.1)
    return result


class Clients:
    def __init__(self, home, folder):
        assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a network: use tests/real/run"
        self.home, self.api, self.project = home, MockApi(), home.repository("shop")
        modules = f"{folder}/node_modules"
        self.programs = {
            "claude-code": f"{modules}/.bin/claude",
            "codex": f"{modules}/.bin/codex",
            "gemini": f"{modules}/.bin/gemini",
            "opencode": f"{modules}/opencode-linux-x64/bin/opencode",
            "codebuddy": f"{modules}/@tencent-ai/agent-sdk/cli/bin/codebuddy",
        }
        del home.env["HANDOFF_NOW"]
        home.env |= {
            "PATH": os.pathsep.join([f"{folder}/node_modules/.bin", NODE, os.defpath]),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "MOCK_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.api.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
            "CLAUDE_CODE_SUBSCRIPTION_TYPE": "pro",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": home.env["TMPDIR"],
        }
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
        home.write(".claude.json", json.dumps({"hasCompletedOnboarding": True, "theme": "dark", "projects": trusted}))
        home.write(".claude/settings.json", json.dumps({"permissions": {"defaultMode": "default", "allow": ["Bash"]}}))
        home.write(".codex/config.toml", CODEX_CONFIG.format(url=self.api.url))

        self._set_up_the_others()

    def _set_up_the_others(self):
        home, url = self.home, self.api.url
        home.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "gemini-2.5-pro"}
        gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "tools": {"useRipgrep": False}}
        home.write(".gemini/settings.json", json.dumps(gemini | {"privacy": {"usageStatisticsEnabled": False}}))
        home.write(".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))
        home.env |= {
            f"OPENCODE_DISABLE_{part}": "1"
            for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        }
        home.env |= {"npm_config_registry": url, "npm_config_fetch_retries": "0", "PWD": str(self.project)}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "dummy"},
            "models": {"m": {}},
        }
        home.write(".config/opencode/opencode.json", json.dumps({"model": "mock/m", "provider": {"mock": provider}}))
        home.env |= {"CODEBUDDY_BASE_URL": f"{url}/tencent", "CODEBUDDY_API_KEY": "dummy", "DISABLE_GALILEO": "1"}
        own = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo THE-USERS-OWN"}]}]}}
        home.write(".codebuddy/settings.json", json.dumps(own))

    def command(self, agent):
        return ["node"] * (agent == "codebuddy") + [self.programs[agent]]

    def version(self, agent):
        return self.home.run("--version", program=self.command(agent)).stdout.strip()

    def approve_codex_hooks(self):
        """Stands in for the user at the review screen, with the digests that Codex itself computes."""
        command = [self.programs["codex"], "app-server"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        calls = {
            "initialize": {"clientInfo": {"name": "test", "version": "0"}},
            "hooks/list": {"cwds": [str(self.project)]},
        }
        with subprocess.Popen(command, env=self.home.env, cwd=self.project, text=True, **pipes) as server:
            for method, params in calls.items():
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)
        with (self.home.path / ".codex/config.toml").open("a") as config:
            for hook in reply["result"]["data"][0]["hooks"]:
                config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def start(self, agent, prompt, *steps, flags=()):
        """One turn without a terminal."""
        self.api.play(*steps)
        mode = {"codex": "exec", "opencode": "run"}.get(agent, "-p")
        command = [*self.command(agent), *([mode, *flags] if mode != "-p" else [*flags, mode]), prompt]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen(command, env=self.home.env, cwd=self.project, **quiet)

    def ask(self, *arguments, **options):
        """Returns the model requests that the turn made."""
        self.start(*arguments, **options).wait(120)
        return self.api.requests

    def tmux(self, *arguments):
        socket_path = self.home.path / "tmp" / "s"
        return self.home.run("-S", socket_path, *arguments, program=["tmux"], cwd=self.project).stdout

    def open_claude(self, prompt, *steps):
        """An interactive session, which stays open."""
        self.api.play(*steps)
        self.tmux("new", "-d", "-x", "150", "-y", "50", shlex.join([self.programs["claude-code"], prompt]))

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        time.sleep(1)
        self.tmux("send-keys", "Enter")

    def committed(self, agent):
        """Read with git alone, so that looking cannot be what publishes it."""
        if not (self.home.handoff / "index.git").exists():
            return {}
        return json.loads(self.home.git("show", f"main:agents/{agent}/laptop/snapshot.json", status=None) or "{}")
