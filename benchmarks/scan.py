"""How long the commands take on a home full of sessions: `python benchmarks/scan.py --help`."""

import argparse
import fcntl
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import HANDOFF, Job, compare, run

EMPTY_TYPER = "import typer; typer.run(lambda: None)"


def generate(home, count, size):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    code = f"import pathlib, sessions; sessions.generate(pathlib.Path({str(home)!r}), {count}, {size})"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)
    return list(home.rglob("*.jsonl"))


def hook_jobs(home, paths):
    """The commands that `hooks install` wrote, run through a shell as the clients run them."""
    run(Job([HANDOFF, "hooks", "install", "--status-line"], home))
    claude = json.loads((home / ".claude/settings.json").read_text())
    codex = json.loads((home / ".codex/hooks.json").read_text())
    rollout = next(path for path in paths if path.name.startswith("rollout-"))
    payload = json.dumps({"session_id": "new", "cwd": str(home / "work/project-1"), "transcript_path": str(rollout)})

    def change_five():
        for path in paths[:: len(paths) // 5]:
            with path.open("a") as file:
                file.write('{"type":"last-prompt"}\n')

    def job(settings, event, *before):
        command = settings["hooks"][event][0]["hooks"][0]["command"] if event else settings["statusLine"]["command"]
        return Job(["sh", "-c", command], home, *before, stdin=payload.encode(), after=lambda: wait_for_worker(home))

    return {
        "Session-start hook, 5 sessions changed": job(claude, "SessionStart", change_five),
        "Idle prompt hook, Claude Code": job(claude, "UserPromptSubmit"),
        "Idle status line, Claude Code": job(claude, None),
        "Idle tool hook, Codex": job(codex, "PostToolUse"),
        "Idle request hook, Codex": job(codex, "PostModelRequest"),
    }


def wait_for_worker(home):
    """It is detached, and would otherwise slow down the next job."""
    with (home / ".handoff/worker.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=5000)
    parser.add_argument("--mean-size", type=int, default=200_000, help="bytes")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "laptop")
        paths = generate(home, options.sessions, options.mean_size)
        print(f"{len(paths):,} sessions, {sum(path.stat().st_size for path in paths) / 1e9:.2f} GB\n")

        def forget(*parts):
            return lambda: shutil.rmtree(home.joinpath(".handoff", *parts), ignore_errors=True)

        listing = [HANDOFF, "list", "--all-agents"]
        jobs = {
            "bare Python": Job([sys.executable, "-c", "pass"], home),
            "empty typer": Job([sys.executable, "-c", EMPTY_TYPER], home),
            "`list`, first run ever": Job(listing, home, forget()),
            "`list`, no cache": Job(listing, home, forget("cache")),
            "`list`": Job(listing, home),
            "`list --since all --json`": Job([*listing, "--since", "all", "--json"], home),
            "`check`": Job([HANDOFF, "check", "codex"], home),
            **hook_jobs(home, paths),
        }
        compare(jobs, ["bare Python", "empty typer"], options.rounds)


if __name__ == "__main__":
    main()
