"""Sets up the real clients in a scratch home, with dummy tokens, and drives them.

Each client has a file in `setups/`, and is known by that file's name, with `-` for `_`. The file holds:

    AGENT                        its name in handoff
    PACKAGE                      its npm package, on a line of its own, where `run` finds it
    COMMAND, PROGRAM             its name on the PATH, and its file below node_modules
    INTERPRETER                  only if that file cannot be run by itself
    NEEDS                        only if other files in `setups/` must be on the PATH too, such as `node`
    HOOK_OPTIONS                 only if `handoff hooks install` needs any
    RESET_ROUNDING               only if it rounds the time of a reset: to how many seconds
    set_up(home, project, api)   points it at `api.serve(wire)`
    one_turn(prompt, flags)      the arguments for one turn without a terminal
    approve_hooks(home, project) only if its user has to
    tear_down(home)              only if it leaves something running that is in the next test's way

The conformance test needs a class in `dialects.py` too.
"""

import importlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from mock_api import MockApi

from handoff.base.times import epoch

NODE = os.path.dirname(shutil.which("node") or "")


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"nothing happened within {seconds} s"
        time.sleep(0.1)
    return result


def setup_of(client):
    return importlib.import_module(f"setups.{client.replace('-', '_')}")


class Clients:
    def __init__(self, home, folders):
        assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a network: use tests/real/run"
        self.home, self.api, self.project = home, MockApi(), home.repository("shop")
        self.modules = [Path(folder, "node_modules") for folder in folders.split(os.pathsep)]
        self._used = []
        del home.env["HANDOFF_NOW"]
        tools = [os.path.join(folder, "bin") for folder in folders.split(os.pathsep)]
        home.env |= {
            "PATH": os.pathsep.join([str(home.path / "clients"), NODE, os.defpath, *tools]),
            "PWD": str(self.project),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
        }

    def use(self, *clients, hooks=True):
        """Puts them on the PATH, sets them up, and installs our hooks in them."""
        for setup in map(setup_of, clients):
            for program in (*map(setup_of, getattr(setup, "NEEDS", ())), setup):
                self._put_on_path(program)
            self._used.append(setup)
            setup.set_up(self.home, self.project, self.api)
            if hooks:
                self.home.run("hooks", "install", *getattr(setup, "HOOK_OPTIONS", ()), setup.AGENT)
                if hasattr(setup, "approve_hooks"):
                    setup.approve_hooks(self.home, self.project)

    def close(self):
        self.home.run("-S", self.home.path / "tmp/s", "kill-server", program=["tmux"], status=None)
        for setup in self._used:
            if hasattr(setup, "tear_down"):
                setup.tear_down(self.home)

    def _put_on_path(self, setup):
        modules = next((folder for folder in self.modules if (folder / setup.PACKAGE).is_dir()), None)
        if not modules:
            pytest.skip(f"CLIENTS has no {setup.PACKAGE}")
        program = f"{getattr(setup, 'INTERPRETER', '')} {shlex.quote(str(modules / setup.PROGRAM))}"
        self.home.write(f"clients/{setup.COMMAND}", f'#!/bin/sh\nexec {program} "$@"\n').chmod(0o755)

    def version(self, client):
        return self.home.run("--version", program=[setup_of(client).COMMAND]).stdout.strip()

    def start(self, client, prompt, *steps, flags=()):
        """One turn without a terminal."""
        self.api.play(*steps)
        command = [setup_of(client).COMMAND, *setup_of(client).one_turn(prompt, flags)]
        with (self.home.path / "client.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen(command, env=self.home.env, cwd=self.project, **streams)

    def ask(self, *arguments, **options):
        """Returns the model requests that the turn made."""
        self.start(*arguments, **options).wait(120)
        return self.api.requests

    def tmux(self, *arguments):
        socket_path = self.home.path / "tmp" / "s"
        return self.home.run("-S", socket_path, *arguments, program=["tmux"], cwd=self.project).stdout

    def open(self, command, *steps):
        """An interactive session, which stays open."""
        self.api.play(*steps)
        self.tmux("new", "-d", "-x", "150", "-y", "50", shlex.join(command))

    def shows(self, text):
        """Waits for the open session to show `text`."""
        try:
            wait_until(lambda: text in self.tmux("capture-pane", "-p"), 90)
        except AssertionError:
            pytest.fail(f"no {text!r} in:\n{self.tmux('capture-pane', '-p')}")

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        time.sleep(1)
        self.tmux("send-keys", "Enter")

    def told(self):
        """The first request, and the file that it tells the model to read. `test_real_prompts` has it read that."""
        first = wait_until(lambda: self.api.requests, 60)[0]
        named = re.findall(r"is in `([^`]+brief\.md)`", first)
        return first + "".join(Path(path).read_text("utf-8") for path in named[-1:])

    def committed(self, agent):
        """Read with git alone, so that looking cannot be what publishes it."""
        if not (self.home.handoff / "index.git").exists():
            return {}
        return json.loads(self.home.git("show", f"main:agents/{agent}/laptop/snapshot.json", status=None) or "{}")

    def published_stop(self, client):
        """The session that the mock's limit stopped, once the client's hooks have put it in the index."""
        agent = setup_of(client).AGENT
        wait_until(lambda: self.api.limited_at, 60)
        [session] = wait_until(lambda: self.committed(agent).get("sessions"), 10)
        delay = time.monotonic() - self.api.limited_at
        print(f"\n{self.version(client)}: {agent}'s stop was in the index {delay:.1f} s after the limit")
        assert delay < 5
        assert session["reason"] == "usage_limit"
        assert abs(epoch(session["resets_at"]) - self.api.reset) < 3 + getattr(setup_of(client), "RESET_ROUNDING", 0)
        return session
