"""How the commands scale with the size of the index: `python benchmarks/index.py`."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from sessions import DAY, stamp
from timing import HANDOFF, Job, compare, environment, run

COMMITS_A_DAY = 1000 / 30
WRITERS = 20


def session(number, at):
    clues = {"transcript": f"/home/dev/.codex/sessions/rollout-{number}.jsonl", "specs": ["/home/dev/shop/PLAN.md"]}
    stop = {"state": "blocked", "reason": "usage_limit", "stopped_at": stamp(at), "resets_at": stamp(at + 7200)}
    return {
        "id": f"session-{number}",
        "title": f"Coupons, part {number}",
        "cwd": "/home/dev/shop",
        **stop,
        "clues": clues,
    }


def snapshot(host, at, sessions):
    head = {"schema_version": 1, "agent": "codex", "host": host, "generated_at": stamp(at)}
    return json.dumps({**head, "blocked_count": len(sessions), "sessions": sessions})


def build(home, commits):
    """`commits` yields a time and the files written at it."""
    home.mkdir()
    run(Job([HANDOFF, "init"], home))
    git = ["git", "-C", home / ".handoff/index.git"]
    with subprocess.Popen(
        [*git, "fast-import", "--quiet"], env=environment(home), stdin=subprocess.PIPE, text=True
    ) as importer:
        parent = "from refs/heads/main^0\n"
        for at, files in commits:
            importer.stdin.write(f"commit refs/heads/main\ncommitter b <b@b> {at:.0f} +0000\ndata 4\nScan\n{parent}")
            importer.stdin.writelines(
                f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()
            )
            parent = ""
    subprocess.run([*git, "gc", "--quiet"], env=environment(home), check=True)
    return home


def many_hosts(count, now):
    """Each with two blocked sessions."""
    for number in range(count):
        sessions = [session(2 * number + extra, now - 3600) for extra in range(2)]
        yield now, {f"agents/codex/host-{number}/snapshot.json": snapshot(f"host-{number}", now, sessions)}


def long_history(count, now):
    """At a steady rate, so that the last month is the same however many came before. One commit in 19 is a stop."""
    logs = {}
    for number in reversed(range(count)):
        at, host = now - number / COMMITS_A_DAY * DAY, f"host-{number % WRITERS}"
        files = {f"agents/codex/{host}/snapshot.json": snapshot(host, at, [])}
        if number % 19 == 0:
            path, id = f"history/codex/{host}/{stamp(at)[:7]}.jsonl", f"session-{number}"
            stopped = {
                "type": "stopped",
                "session_id": id,
                "at": stamp(at - 600),
                "title": "Work",
                "reason": "usage_limit",
            }
            resumed = {"type": "resumed", "session_id": id, "at": stamp(at)}
            files[path] = logs[path] = logs.get(path, "") + f"{json.dumps(stopped)}\n{json.dumps(resumed)}\n"
        yield at, files


def main():
    now = time.time()
    with tempfile.TemporaryDirectory() as scratch:
        for label, command, commits, sizes in (
            ("`list`, {:,} snapshots", ["list", "--all-agents", "--offline"], many_hosts, (2, 200)),
            ("`history`, {:,} commits", ["history", "--since", "30d"], long_history, (1000, 100_000)),
        ):
            homes = {label.format(size): build(Path(scratch, str(size)), commits(size, now)) for size in sizes}
            compare({name: Job([HANDOFF, *command], home) for name, home in homes.items()}, list(homes)[:1], rounds=15)
            print()


if __name__ == "__main__":
    main()
