"""How long the commands take on a home full of sessions: `python benchmarks/scan.py --help`."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import HANDOFF, Job, compare

EMPTY_TYPER = "import typer; typer.run(lambda: None)"


def generate(home, count, size):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    code = f"import pathlib, sessions; sessions.generate(pathlib.Path({str(home)!r}), {count}, {size})"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)
    return list(home.rglob("*.jsonl"))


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
        }
        compare(jobs, ["bare Python", "empty typer"], options.rounds)


if __name__ == "__main__":
    main()
