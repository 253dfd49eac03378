"""Times whole processes side by side, in a scratch home."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

HANDOFF = str(Path(sys.executable).with_name("handoff"))


class Job(NamedTuple):
    command: list[str]
    home: Path
    before: Callable[[], object] = lambda: None
    stdin: bytes = b""
    after: Callable[[], object] = lambda: None


class Result(NamedTuple):
    median: float
    best: float
    megabytes: float


def environment(home):
    return {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", "HANDOFF_HOST": home.name}


def run(job):
    """Wall seconds and peak megabytes."""
    job.before()
    start = time.perf_counter()
    process = subprocess.Popen(
        job.command,
        env=environment(job.home),
        cwd=job.home,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    process.stdin.write(job.stdin)
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    job.after()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if job.command[1] == "check" else (0,)):
        sys.exit(f"{job.command} exited with {process.returncode}")
    return seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def measure(jobs, rounds):
    """By job, its median and least seconds, and its peak megabytes.

    The jobs take turns, so that a busy moment hits them alike. The first round only warms up.
    """
    results = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            results[name].append(run(job))
    return {name: summary(*zip(*runs[1:], strict=True)) for name, runs in results.items()}


def summary(seconds, megabytes):
    return Result(statistics.median(seconds), min(seconds), max(megabytes))


def print_table(results, baselines):
    """In brackets are the best runs, which a busy machine disturbs least."""
    print(f"| Command | Median ms (best) | Peak MB | {' | '.join(f'× {name}' for name in baselines)} |")
    print("|---" * (3 + len(baselines)) + "|")
    for name, (median, best, megabytes) in results.items():
        ratios = " | ".join(f"{median / other.median:.2f} ({best / other.best:.2f})" for other in baselines.values())
        print(f"| {name} | {median * 1000:.0f} ({best * 1000:.0f}) | {megabytes:.0f} | {ratios} |")


def compare(jobs, baselines, rounds):
    results = measure(jobs, rounds)
    print_table(results, {name: results[name] for name in baselines})
