"""A scratch machine, and builders for the records that the clients write."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import warm
from systems import TOOLS, WINDOWS, in_shell, make_program, windows_variables

from handoff import api
from handoff.base import system
from handoff.home import wakeup
from handoff.home.places import Places

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
HANDOFF = str(Path(sysconfig.get_path("scripts"), "handoff.exe" if WINDOWS else "handoff"))
NOW = datetime(2026, 12, 25, 12, tzinfo=UTC)
SESSION = "11111111-1111-4111-8111-111111111111"
OTHER = "22222222-2222-4222-8222-222222222222"
_NO_VERSION = {False: '[ "$1" != --version ] || exit', True: 'import sys\nif "--version" in sys.argv: sys.exit()'}


def at(minutes):
    """A time relative to noon of the day on which the tests take place."""
    return (NOW + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds(minutes):
    return int(NOW.timestamp() + minutes * 60)


def refusal(function, *arguments, **options):
    """The code with which a call is refused."""
    with pytest.raises(api.HandoffError) as caught:
        function(*arguments, **options)
    return caught.value.code


def noting(*variables):
    """A stand-in that writes to `~/started` its folder and these variables, and on the next line its arguments."""
    return f"""#!python -IS
import os, sys
with open(os.environ["HOME"] + "/started", "w", encoding="utf-8") as file:
    print(os.getcwd(), "".join(os.environ.get(name, "") for name in {variables}), file=file)
    print(*sys.argv[1:], file=file)
"""


class Home:
    def __init__(self, path):
        self.path = path
        (path / "tmp").mkdir(parents=True)
        # Only these are on the PATH, so that no test can start an agent that is installed on this machine.
        (path / "bin").mkdir()
        for name, program in () if WINDOWS else TOOLS.items():
            (path / "bin" / name).symlink_to(program)
        self.handoff = path / ".handoff"
        self.env = {
            "HOME": str(path),
            "TMPDIR": str(path / "tmp"),
            "PATH": str(path / "bin"),
            "LANG": warm.LANG,
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            "HANDOFF_HOST": path.name,
            "HANDOFF_NOW": at(0),
        }
        if WINDOWS:
            self.env |= windows_variables(path)

    def set_time(self, minutes):
        self.env["HANDOFF_NOW"] = at(minutes)

    def run(self, *arguments, status=0, input=None, cwd=None, program=None):
        """Runs `program`, or else `handoff` from a warm start. `program=[HANDOFF]` starts it cold, with pipes."""
        command = program if isinstance(program, str) else [*(program or [HANDOFF]), *map(str, arguments)]
        given = {"env": self.env, "cwd": cwd or self.path, "input": input or ""}
        if program is None and warm.suits(self.env):
            done = warm.run(command, **given)
        else:
            text = {"capture_output": True, "encoding": "utf-8", "errors": "replace"}
            # Linux shares the cores out by session. In ours, beside the other tests, a hook could miss its deadline.
            done = subprocess.run(command, **given, **text, timeout=warm.TIMEOUT, start_new_session=True)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def run_line(self, line, shell="powershell", **options):
        """Runs a line of handoff's in sh. On Windows `shell` runs it, and lines to paste are for PowerShell."""
        return self.run(program=in_shell(line, shell), **options)

    def program(self, name, script):
        """Puts a stand-in on the PATH, unless `name` has a folder. Its first line is `#!/bin/sh` or `#!python`."""
        if name == "codex" and "--version" not in script:  # it is asked before each start, and is then not to act
            first, _, rest = script.partition("\n")
            script = "\n".join([first, _NO_VERSION["python" in first], rest])
        path = self.path / (name if "/" in name else f"bin/{name}")
        path.unlink(missing_ok=True)  # it may be a link to the real one
        return make_program(self.write(path, script))

    def remove_program(self, name):
        (self.path / "bin" / (f"{name}.exe" if WINDOWS else name)).unlink()

    def json(self, *arguments, status=0, input=None):
        return json.loads(self.run(*arguments, "--json", status=status, input=input).stdout)

    def settle(self):
        """Waits until the detached worker has gone."""
        if (self.handoff / "worker.lock").exists():
            deadline, places = time.monotonic() + 20, Places({"HANDOFF_HOME": str(self.handoff)})
            while WINDOWS and wakeup.has_request(places) and time.monotonic() < deadline:
                time.sleep(0.05)  # there a worker holds the lock only once it is running
            with system.Lock(str(self.handoff / "worker.lock"), wait=90):
                pass

    def join(self, remote, **options):
        """`remote` is a path, or a GitServer, for which this machine gets a credential program."""
        if hasattr(remote, "url"):
            self.program("git-credential-test", "#!/bin/sh\necho username=dev; echo password=sesame\n")
            self.git("config", "--global", "credential.helper", "test", cwd=self.path)
        return api.init(remote=getattr(remote, "url", str(remote)), env=self.env, **options)

    def sync(self, **options):
        self.settle()
        return api.sync(env=self.env, **options)

    def report(self, title, agent="doubao", **options):
        id = api.report(agent, title, env=self.env, **options)["id"]
        self.settle()
        return id

    def titles(self, **options):
        return sorted(s["title"] for s in self.sessions(**options))

    def git(self, *arguments, cwd=None, status=0):
        identity = ("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com")
        return self.run(*arguments, program=identity, cwd=cwd or self.handoff / "index.git", status=status).stdout

    def commits(self):
        return int(self.git("rev-list", "--count", "main"))

    def committed(self, agent, host=None):
        return json.loads(self.git("show", f"main:agents/{agent}/{host or self.path.name}/snapshot.json"))

    def listing(self, **options):
        return api.list_sessions(env=self.env, **{"all_agents": True, "unfinished": True, **options})

    def sessions(self, **options):
        listing = self.listing(**options)
        assert listing["problems"] == []
        return listing["sessions"]

    def check(self, agent, **options):
        return api.check(agent, env=self.env, **options)

    def verdict(self, agent, **options):
        answer = self.check(agent, **options)
        return answer["verdict"], answer["reason"]

    def publish(self, snapshot):
        return api.publish(json.dumps(snapshot).encode(), env=self.env)

    def write(self, name, content, modified=None):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = b"".join(r if isinstance(r, bytes) else json.dumps(r).encode() + b"\n" for r in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if modified is not None:
            os.utime(path, (seconds(modified), seconds(modified)))
        return path

    def configure(self, text):
        self.write(".handoff/config.yaml", text)

    def claude(self, *records, id=SESSION, modified=-30, root=".claude"):
        return self.write(f"{root}/projects/shop/{id}.jsonl", list(records), modified)

    def codex(self, *records, id=SESSION, modified=-30, meta=None, root=".codex"):
        first = rollout("session_meta", -100, **{"id": id, "cwd": "/work/shop", **(meta or {})})
        name = f"{root}/sessions/2026/12/25/rollout-2026-12-25T10-20-00-{id}.jsonl"
        return self.write(name, [first, *records], modified)

    def load_case(self, name):
        expected = json.loads((CASES / name / "expected.json").read_text(encoding="utf-8"))
        shutil.copytree(CASES / name / "home", self.path, dirs_exist_ok=True)
        if (CASES / name / "tmp").exists():
            shutil.copytree(CASES / name / "tmp", self.path / "tmp", dirs_exist_ok=True)
        written = datetime.fromisoformat(expected["last_write"]).timestamp()
        for path in (path for path in self.path.rglob("*") if not path.is_symlink()):
            os.utime(path, (written, written))
        self.env |= {"HANDOFF_NOW": expected["now"], "TZ": expected["tz"]}
        return expected

    def repository(self, name, remote=None):
        path = self.path / name
        path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", cwd=path)
        self.git("commit", "-q", "--allow-empty", "-m", "Start", cwd=path)
        if remote:
            self.git("remote", "add", "origin", remote, cwd=path)
        return path


def claude_record(kind, minutes, content, message=None, **fields):
    message = {"role": kind, "content": content, **(message or {})}
    return {
        "type": kind,
        "uuid": str(uuid.uuid4()),
        "timestamp": at(minutes),
        "cwd": "/work/shop",
        "message": message,
        **fields,
    }


def prompt(text="Add coupons", minutes=-60, **fields):
    return claude_record("user", minutes, text, **fields)


def reply(minutes=-50, model="claude-opus-5", **fields):
    content = [{"type": "text", "text": "Done."}]
    return claude_record("assistant", minutes, content, {"model": model, "stop_reason": "end_turn"}, **fields)


def tool_call(name="Bash", minutes=-50, id="call-1", **input):
    content = [{"type": "tool_use", "id": id, "name": name, "input": input}]
    return claude_record("assistant", minutes, content, {"model": "claude-opus-5", "stop_reason": "tool_use"})


def tool_result(minutes=-49, id="call-1", content="ok", **fields):
    return claude_record("user", minutes, [{"type": "tool_result", "tool_use_id": id, "content": content}], **fields)


def api_error(text, minutes=-30, **fields):
    content = [{"type": "text", "text": text}]
    return claude_record("assistant", minutes, content, {"model": "<synthetic>"}, isApiErrorMessage=True, **fields)


def limit(minutes=-30, resets=120, window="five_hour", **fields):
    quota = {"status": "rejected", "resetsAt": seconds(resets), "rateLimitType": window}
    return api_error("You've hit your limit", minutes, error="rate_limit", quotaLimits=quota, **fields)


def rollout(kind, minutes, **payload):
    return {"timestamp": at(minutes), "type": kind, "payload": payload}


def event(type, minutes, **payload):
    return rollout("event_msg", minutes, type=type, **payload)


def turn(text="Add coupons", minutes=-60):
    return event("task_started", minutes), event("user_message", minutes, message=text)


def answer(minutes=-50):
    return event("agent_message", minutes, message="Done."), event("task_complete", minutes, last_agent_message="Done.")


def usage(primary, secondary=10, minutes=-30, **fields):
    windows = {
        "primary": {"used_percent": primary, "window_minutes": 300, "resets_at": seconds(120)},
        "secondary": {"used_percent": secondary, "window_minutes": 10080, "resets_at": seconds(3000)},
    }
    return event("token_count", minutes, rate_limits={"limit_id": "codex", **windows, **fields})


def failed(message="You've hit your usage limit.", code="usage_limit_exceeded", minutes=-30):
    return event("task_complete", minutes, error={"message": message, "codex_error_info": code})


def session(id="s1", **fields):
    stop = {"state": "blocked", "reason": "usage_limit", "stopped_at": at(-30), "resets_at": at(120)}
    return {"id": id, "title": "Add coupons", "cwd": "/work/shop", **stop, **fields}


def snapshot(*sessions, agent="codex", host="desktop", **fields):
    blocked = sum(s["state"] == "blocked" for s in sessions)
    head = {"schema_version": 1, "agent": agent, "host": host, "generated_at": at(-1), "blocked_count": blocked}
    return {**head, "sessions": list(sessions), **fields}


def account(label, success=None, *limits):
    return {"account": label, "last_success_at": None if success is None else at(success), "limits": list(limits)}


def quota(stopped=-30, resets=120, reason="usage_limit", model=None):
    return {
        "reason": reason,
        "model": model,
        "stopped_at": at(stopped),
        "resets_at": None if resets is None else at(resets),
    }


def keep_open(home):
    """Makes this process stand for a Claude Code that has SESSION open."""
    with open("/proc/self/stat") as stat:
        start = stat.read().rpartition(")")[2].split()[19]
    home.write(".claude/sessions/1.json", json.dumps({"pid": os.getpid(), "procStart": start, "sessionId": SESSION}))
