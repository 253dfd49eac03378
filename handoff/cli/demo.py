"""`demo`: the real commands, on a throwaway home."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from handoff import api
from handoff.base.system import command_line
from handoff.cli.output import Json
from handoff.cli.printing import note, print_json, say
from handoff.cli.samples import CLAUDE_SESSION, write_samples
from handoff.errors import HandoffError

_STEPS = (
    ("report", "--agent", "doubao", "--title", "Draft the launch post", "--reason", "billing", "--cwd", "~/work"),
    ("list", "--all-agents"),
    ("check", "claude-code"),
    ("check", "codex"),
    ("continue", CLAUDE_SESSION[:8], "--dry-run"),
    ("board", "--once"),
)
_INHERITED = ("PATH", "SYSTEMROOT", "LANG", "TERM", "COLUMNS", "NO_COLOR", "PYTHONPATH")


def furnish(home: str) -> dict[str, str]:
    """Writes sample sessions and tasks for the board, and returns the environment of that home."""
    write_samples(Path(home), time.time())
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= {"HOME": home, "USERPROFILE": home, "HANDOFF_HOST": "laptop"}
    env["PATH"] = os.pathsep.join([_with_empty_agents(Path(home, "bin")), env.get("PATH", "")])
    with contextlib.chdir(Path(home, "work", "shop-api")):
        api.task_new("release", "Release version 2.4", steps=["build", "tag", "publish"], actor="codex", env=env)
        api.task_checkpoint("release", "build", actor="codex", env=env)
        api.task_ask("release", "Publish 2.4 now?", actor="codex", env=env)
        api.task_new("refunds", "Refund the double charges", steps=["find", "refund"], actor="gemini", env=env)
        api.task_effect("refunds", "refund batch 1", "begin", actor="gemini", env=env)
        api.take("refunds", to="codex", actor="human", env=env)
        api.task_new("orders", "修复订单列表的分页", steps=["fix", "test"], actor="codebuddy", env=env)
    return env


def _with_empty_agents(folder: Path) -> str:
    """Makes a folder of empty programs, since `continue` chooses only among those it finds. A dry run starts none."""
    folder.mkdir()
    for name in "claude", "claude.exe", "codex", "codex.exe":
        (folder / name).touch(0o755)
    return str(folder)


def demo(as_json: Json = False) -> None:
    """Run the real commands on sample sessions, in a throwaway home."""
    steps = []
    with tempfile.TemporaryDirectory(prefix="handoff-demo-") as home:
        env = furnish(home)
        for arguments in _STEPS:
            line = command_line(["handoff", *arguments])
            if not as_json:
                say(f"\n$ {line}")
                sys.stdout.flush()
            command = [sys.executable, "-P", "-m", "handoff", *arguments]
            done = subprocess.run(command, env=env, capture_output=as_json, encoding="utf-8", check=False)
            if done.returncode not in (0, 1):
                raise HandoffError("INTERNAL", f"`{line}` exited with status {done.returncode}.", done.stderr or "")
            steps.append({"command": line, "status": done.returncode, "output": done.stdout})
    if as_json:
        print_json({"steps": steps})
    else:
        note("\nThat home is gone again. For your own sessions: handoff list --all-agents")
