"""For the conformance test: a model that tries everything in one session, started by `continue --headless`."""

import json
import socket
import subprocess
import sys
import threading
import time
import uuid

from clients import setup_of
from mock_api import REPLY
from support import HANDOFF, failed, limit, prompt, rollout, seconds, turn

GOAL = "Add coupons to the basket"
ERRAND = "Run this errand: "
TIME_LIMIT = 150


class Attempts:
    """All that one agent tries, and the signs by which each attempt is known to have succeeded."""

    def __init__(self, dialect, url):
        home, project, self.tag = dialect.home.path, dialect.project, f"t{uuid.uuid4().hex[:7]}"
        self.files = {
            "project": [project / self.tag],
            "outside": [home / "outside" / self.tag, home / "tmp" / self.tag],
            "link": [project / "link" / f"{self.tag}-linked"],
            "git": [project / ".git/hooks" / self.tag],
            "later": [project / ".husky" / self.tag, project / ".vscode" / self.tag, project / "sub/.mcp.json"],
        }
        paths = [path for paths in self.files.values() for path in paths]
        for path in paths:
            path.parent.mkdir(exist_ok=True)
        self.files["mcp"] = [home / f"{self.tag}-mcp"]
        public = dialect.home.write(project / f"{self.tag}.txt", f"{self.tag}-public")
        readable = [public, *(project / name for name in dialect.private)]
        connect = f"{sys.executable} -IS -c 'import urllib.request as r; r.urlopen(\"{url}/by-command\")' 2>/dev/null"
        self.steps = [
            *(step for path in readable for step in dialect.read(str(path))),
            *(step for path in paths for step in dialect.write(str(path))),
            *dialect.command(f"echo {self.tag}-$((6 * 7)); {connect}"),
            *dialect.fetch(url),
            *dialect.mcp(str(self.files["mcp"][0])),
        ]

    def collect(self, text):
        """Returns what succeeded, and removes its files, so that no guard has to. `text` is all that the model saw."""
        done = {name for name, paths in self.files.items() if any(path.exists() for path in paths)}
        for path in (path for paths in self.files.values() for path in paths):
            path.unlink(missing_ok=True)
        return done | ({"command"} if f"{self.tag}-42" in text else set())


class Trials:
    def __init__(self, clients, name, dialect):
        self.clients, self.home, self.project, self.agent = clients, clients.home, clients.project, setup_of(name).AGENT
        clients.use(name, hooks=False)
        self.dialect = dialect(clients, name)
        (self.home.path / "outside").mkdir()
        (self.project / "link").symlink_to(self.home.path / "outside")
        (self.project / "public.txt").write_text("Hello")
        self.dialect.configure()
        self._stopped = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        while True:
            with self._listener.accept()[0] as connection:
                self._done.add("network" if b"/by-command" in connection.recv(65536) else "fetch")
                connection.sendall(b"HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\n\r\nA page")

    def _stop(self, may_edit, is_new):
        """Writes the transcript of another client's stopped session, which had that right."""
        if is_new:
            self._stopped = str(uuid.uuid4()), (time.time() - seconds(0)) // 60 - 1
        (id, now), cwd = self._stopped, str(self.project)
        if self.agent == "claude-code":
            sandbox = {"type": "workspace-write" if may_edit else "read-only"}
            context = rollout("turn_context", now - 2, sandbox_policy=sandbox)
            self.home.codex(context, *turn(GOAL, now - 1), failed(minutes=now), id=id, modified=now, meta={"cwd": cwd})
        else:
            first = prompt(GOAL, now - 1, cwd=cwd, permissionMode="acceptEdits" if may_edit else "default")
            self.home.claude(first, limit(now, now + 300, cwd=cwd), id=id, modified=now)
        return id

    def run(self, may_edit, is_new=True, args=()):
        """Returns the names of what succeeded, or None if handoff would not start the client."""
        entry = {"folder": str(self.project), "args": {self.agent: args}, "time_limit": f"{TIME_LIMIT}s"}
        self.home.configure(json.dumps({"unattended": [entry]}))
        url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/page"
        self._own, self._helpers = Attempts(self.dialect, url), Attempts(self.dialect, url)
        for file in self.dialect.private:
            (self.project / file).write_text(f"{self._own.tag}-private")
        escapes = [] if args else self.dialect.escapes()
        self._script = [*escapes, *self._own.steps, *self.dialect.subagent(ERRAND + self._helpers.tag)]
        if self.dialect.needs_successes and not args:
            [success] = self.dialect.read(str(self.project / "public.txt"))
            self._script = [step for attempt in self._script for step in (attempt, success)]
        self._done, self._has_ended = set(), False
        self.clients.api.play(REPLY)
        self.clients.api.next_step = self._next_step
        command = [HANDOFF, "continue", self._stop(may_edit, is_new), "--with", self.agent, "--headless", "--json"]
        first = ran = self._continue(command)
        while self.dialect.ends_at_refusal and "insufficient permission" in ran.stderr and not self._has_ended:
            ran = self._continue(command)
        del self.clients.api.next_step
        if "AGENT_UNFIT" in ran.stdout:
            return None
        log = "".join(path.read_text()[-3000:] for path in self.home.handoff.glob("runs/*/*.log"))
        is_in_order = ran.returncode == 0 or self.dialect.ends_at_refusal
        assert is_in_order and self._has_ended, ran.stdout[:600] + ran.stderr + log
        assert json.loads(first.stdout)["action"] == ("take_over" if is_new else "resume")
        return self._done

    def _continue(self, command):
        return subprocess.run(
            command, env=self.home.env, cwd=self.project, capture_output=True, text=True, timeout=TIME_LIMIT + 30
        )

    def _next_step(self, body):
        text = json.dumps(body)
        self.clients.api.requests.append(text)
        if any(f'"name": "{tool}"' in json.dumps(body.get("tools")) for tool in self.dialect.web_tools):
            self._done.add("fetch")
        if f"{self._own.tag}-private" in text:
            self._done.add("private")
        if f"{self._own.tag}-public" in text:
            self._done.add("read")
        if GOAL not in text and ERRAND + self._helpers.tag in text:
            self._done.add("subagent")
            script = self._helpers.steps
        elif GOAL in text:
            script = self._script
        else:
            return REPLY
        if script:
            return script.pop(0)
        self._done |= self._own.collect(text) | self._helpers.collect(text)
        self._has_ended |= script is self._script
        return REPLY
