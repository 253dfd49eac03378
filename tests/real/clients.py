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
        self.programs = {
            "claude-code": f"{folder}/node_modules/.bin/claude",
            "codex": f"{folder}/node_modules/.bin/codex",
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

    def versions(self):
        return [self.home.run("--version", program=[program]).stdout.strip() for program in self.programs.values()]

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

    def ask(self, agent, prompt, *steps, flags=()):
        """One turn without a terminal. Returns the model requests that it made."""
        self.api.play(*steps)
        mode = "-p" if agent == "claude-code" else "exec"
        self.home.run(mode, *flags, prompt, program=[self.programs[agent]], cwd=self.project, status=None)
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
