"""How long the commands take on a home full of sessions: `python benchmarks/scan.py --help`."""

import argparse
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from timing import HANDOFF, Job, compare, measure, print_table, run

MEAN_SIZES = {500: 200_000, 5_000: 200_000, 50_000: 20_000}  # by the number of sessions, in bytes
BASELINES = "bare Python", "hatcheck", "hatcheck, no cache", "ccusage"


def call(function):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    code = f"import pathlib, sessions; sessions.{function}"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)


def hook_jobs(home):
    """The commands that `hooks install` wrote, run through a shell as the clients run them."""
    run(Job([HANDOFF, "hooks", "install", "--status-line"], home))
    claude = json.loads((home / ".claude/settings.json").read_text())
    codex = json.loads((home / ".codex/hooks.json").read_text())
    rollout = next((home / ".codex").rglob("rollout-*.jsonl"))
    changing = [rollout, *islice((home / ".claude").rglob("*.jsonl"), 4)]
    payload = json.dumps({"session_id": "new", "cwd": str(home / "work/project-1"), "transcript_path": str(rollout)})

    def change_five():
        for path in changing:
            with path.open("a") as file:
                file.write('{"type":"last-prompt"}\n')

    def change_one_here():
        change_five()
        with next((home / ".claude/projects/project-1").glob("*.jsonl")).open("a") as file:
            file.write('{"type":"last-prompt"}\n')

    def job(settings, event, *before):
        command = settings["hooks"][event][0]["hooks"][0]["command"] if event else settings["statusLine"]["command"]
        return Job(["sh", "-c", command], home, *before, stdin=payload.encode(), after=lambda: wait_for_worker(home))

    return {
        "Session-start hook, 5 sessions changed": job(claude, "SessionStart", change_five),
        "The same, one of them in this project": job(claude, "SessionStart", change_one_here),
        "The same, with a remote that has nothing new": with_remote(job(claude, "SessionStart", change_one_here)),
        "Idle prompt hook, Claude Code": job(claude, "UserPromptSubmit"),
        "Idle status line, Claude Code": job(claude, None),
        "Idle hook before a call, Codex": job(codex, "PreToolUse"),
        "Idle tool hook, Codex": job(codex, "PostToolUse"),
        "Idle request hook, Codex": job(codex, "PostModelRequest"),
    }


def with_remote(job):
    """The same hook for a second handoff home, which has joined a bare repository and has just fetched."""
    own, remote = job.home.with_name("shared-home"), job.home.with_name("remote.git")

    def handoff(*arguments):
        run(Job(["env", f"HANDOFF_HOME={own}", HANDOFF, *arguments], job.home, after=lambda: wait_for_lock(own)))

    run(Job(["git", "init", "--bare", str(remote)], job.home))
    handoff("init", "--remote", str(remote), "--yes")
    return job._replace(
        command=["env", f"HANDOFF_HOME={own}", *job.command],
        before=lambda: (handoff("sync"), job.before()),
        after=lambda: wait_for_lock(own),
    )


def wait_for_worker(home):
    """It is detached, and would otherwise slow down the next job."""
    wait_for_lock(home / ".handoff")


def wait_for_lock(handoff_home):
    with (handoff_home / "worker.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def forget(home, *parts):
    return lambda: shutil.rmtree(home.joinpath(".handoff", *parts), ignore_errors=True)


def jobs_for(scratch, count, options):
    home = scratch / str(count) / "laptop"
    call(f"generate(pathlib.Path({str(home)!r}), {count}, {MEAN_SIZES.get(count, 200_000)})")

    def handoff(line, *before):
        return Job([HANDOFF, *line.split()], home, *before, after=lambda: wait_for_worker(home))

    jobs = {
        "bare Python": Job([sys.executable, "-c", "pass"], home),
        "`list`, first run ever": handoff("list --all-agents --json", forget(home)),
        "`list`, no cache": handoff("list --all-agents --json", forget(home, "cache")),
        "`list --since all`, no cache": handoff("list --all-agents --json --since all", forget(home, "cache")),
        "`list`": handoff("list --all-agents --json"),
        "`list --unfinished`": handoff("list --all-agents --json --unfinished"),
        "`check`": handoff("check codex"),
        "`list` as a table": handoff("list --all-agents"),
        **hook_jobs(home),
    }
    if options.ccusage:
        jobs["ccusage"] = Job([shutil.which("node"), options.ccusage, "session", "--offline", "--json"], home)
    if options.hatcheck:
        fortnight = [options.hatcheck, "sessions", "336", "--json", "--no-usage"]
        jobs["hatcheck, no cache"] = Job(fortnight, home, lambda: shutil.rmtree(home / ".cache", ignore_errors=True))
        jobs["hatcheck"] = Job(fortnight, home)
    return jobs


def measure_many(scratch, options):
    """The sizes take turns too, because a machine's speed drifts from one minute to the next."""
    homes = {count: jobs_for(scratch, count, options) for count in options.sessions}
    results = measure({(count, name): job for count in homes for name, job in homes[count].items()}, options.rounds)
    for count, jobs in homes.items():
        size = sum(path.stat().st_size for path in (scratch / str(count)).rglob("*.jsonl"))
        print(f"\n{count:,} sessions, {size / 1e9:.2f} GB\n")
        baselines = {name: results[count, name] for name in BASELINES if name in jobs}
        print_table({name: results[count, name] for name in jobs}, baselines)


def measure_large(scratch, options):
    """One blocked session, scanned with no cache."""
    jobs = {}
    for name, size in ("200 kB", 200_000), ("700 MB", 700_000_000):
        call(f"one_blocked(pathlib.Path({str(home := scratch / str(size))!r}), {size})")
        listing = [HANDOFF, "list", "--all-agents", "--json"]
        jobs[name] = Job(listing, home, forget(home, "cache"), after=lambda home=home: wait_for_worker(home))
    print("\nOne transcript\n")
    compare(jobs, ["200 kB"], options.rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, nargs="*", default=list(MEAN_SIZES))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--ccusage", type=os.path.abspath, help="node_modules/.bin/ccusage, to time it too")
    parser.add_argument("--hatcheck", type=os.path.abspath, help="the hatcheck program, likewise")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_many(Path(scratch), options)
    with tempfile.TemporaryDirectory() as scratch:
        measure_large(Path(scratch), options)


if __name__ == "__main__":
    main()
