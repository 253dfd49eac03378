"""`demo`: the real commands, on a throwaway home."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from handoff import api
from handoff.base.system import command_line
from handoff.cli.output import Json
from handoff.cli.printing import print_json, say
from handoff.cli.samples import write_samples
from handoff.errors import HandoffError

# What each step shows, and its arguments.
_STEPS = (
    ("Claude Code has stopped at its usage limit. What now?", ()),
    ("Hand the work over. Here a stand-in plays the next agent.", ("continue",)),
    ("See what it changed. `handoff undo` would take that back.", ("diff",)),
    ("Hand the work back, for when Claude Code is free again.", ("hand-back", "coupon", "--as", "human")),
)
_CLOSING = """
That was a throwaway home, and it is gone again. To have this for your own agents:

  handoff hooks install

Then you need none of these commands at a limit. Claude Code asks who goes on,
and one key hands the work over. In Codex, type `handoff`."""
_STAND_IN = """\
from pathlib import Path
plan = Path("PLAN.md")
plan.write_bytes(plan.read_bytes().replace(b"[ ] endpoint", b"[x] endpoint"))
"""
_INHERITED = ("PATH", "SYSTEMROOT", "LANG", "TERM", "COLUMNS", "NO_COLOR", "PYTHONPATH")


def _furnish(home: str) -> dict[str, str]:
    """Writes sample sessions, installs hooks beside them, and returns the environment of that home."""
    write_samples(Path(home), time.time())
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= {"HOME": home, "USERPROFILE": home, "HANDOFF_HOST": "laptop"}
    env["PATH"] = os.pathsep.join([_with_empty_agents(Path(home, "bin")), env.get("PATH", "")])
    api.install_hooks(["claude-code"], env=env)
    return env


def _with_empty_agents(folder: Path) -> str:
    """Makes a folder of empty programs, so that the samples' agents count as installed. None is started."""
    folder.mkdir()
    for name in "claude", "claude.exe":
        (folder / name).touch(0o755)
    return str(folder)


def _add_stand_in(home: str, env: dict[str, str]) -> None:
    """Makes a script the only agent to which work may be handed over."""
    script = Path(home, "stand_in.py")
    script.write_text(_STAND_IN, encoding="utf-8")
    agent = {"command": [sys.executable, str(script), "{prompt}"]}
    settings = {"continue_with": "stand-in", "agents": {"stand-in": agent}}
    Path(home, ".handoff", "config.yaml").write_text(json.dumps(settings, ensure_ascii=False), encoding="utf-8")
    api.report_clear("stand-in", env=env)


def demo(as_json: Json = False) -> None:
    """Show a stop, a hand-over and a hand-back: the real commands, on sample sessions in a throwaway home."""
    steps = []
    with tempfile.TemporaryDirectory(prefix="handoff-demo-") as home:
        env = _furnish(home)
        _add_stand_in(home, env)
        for number, (caption, arguments) in enumerate(_STEPS, 1):
            line = command_line(["handoff", *arguments])
            done = subprocess.run(
                [sys.executable, "-P", "-m", "handoff", *arguments],
                env=env,
                cwd=Path(home, "work", "shop-api"),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                check=False,
            )
            if done.returncode:
                raise HandoffError("INTERNAL", f"`{line}` exited with status {done.returncode}.", done.stdout)
            steps.append({"command": line, "status": done.returncode, "output": done.stdout})
            if not as_json:
                say(f"\n{number}. {caption}\n\n" + textwrap.indent(f"$ {line}\n{done.stdout.rstrip()}", "   "))
    if as_json:
        print_json({"steps": steps})
    else:
        say(_CLOSING)
