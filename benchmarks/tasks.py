"""How `sync`, `watch` and `continue` grow with the open tasks: `python benchmarks/tasks.py [TASKS...]`.

Each task is made from a blocked session of this machine, in one unattended folder. A third have carried work, and the
owners of half have left. The first task is made by handoff, and the others are its files under other ids.
"""

import json
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from timing import HANDOFF, Job, environment, measure

from handoff.base.times import stamp

ROUNDS = 3
COMMANDS = {
    "sync": ["sync"],
    "watch --once": ["watch", "--once"],
    "continue --dry-run": ["continue", "--dry-run", "--with", "codex"],
}


def run(home, *command, cwd=None):
    env = {**environment(home), "PATH": f"{home / 'bin'}:{environment(home)['PATH']}"}
    return subprocess.run(command, cwd=cwd or home, env=env, check=True, capture_output=True, text=True).stdout


def git(home, *arguments, cwd=None):
    return run(home, "git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments, cwd=cwd)


def stop(home, id):
    common = {"sessionId": id, "cwd": str(home), "timestamp": stamp(time.time() + 5)}
    quota = {"status": "rejected", "resetsAt": int(time.time()) + 4 * 3600, "rateLimitType": "five_hour"}
    message = {
        "role": "assistant",
        "model": "<synthetic>",
        "content": [{"type": "text", "text": "You've hit your limit"}],
    }
    records = [
        {"type": "user", "uuid": f"1{id}", "message": {"role": "user", "content": f"Work on {id}"}},
        {"type": "assistant", "uuid": f"2{id}", "parentUuid": f"1{id}", "message": message, "isApiErrorMessage": True},
    ]
    records[1] |= {"error": "rate_limit", "quotaLimits": quota}
    (folder := home / ".claude/projects/shop").mkdir(parents=True, exist_ok=True)
    (folder / f"{id}.jsonl").write_text("".join(json.dumps(common | each) + "\n" for each in records))


def make_home(scratch, number):
    """The home folder is the project too, so that the commands run in it."""
    home, remote, clone = (scratch / f"{name}-{number}" for name in ("home", "remote", "clone"))
    (home / "bin").mkdir(parents=True)
    (home / "bin/codex").write_text("#!/bin/sh\n")
    (home / "bin/codex").chmod(0o755)
    (home / ".gitignore").write_text("/.*/\n")
    for arguments in "init -q", "add .", "commit -qm Start", f"init -q --bare -b main {remote}":
        git(home, *arguments.split())
    run(home, HANDOFF, "init", "--remote", remote)
    (home / ".handoff/config.yaml").write_text(f"unattended: [{{folder: {home}, with: []}}]\n")
    first, *others = (str(uuid.uuid4()) for _ in range(number))
    stop(home, first)
    (home / "coupons.py").write_text("RATE = 1\n")
    capture = json.loads(run(home, HANDOFF, "carry", first, "--json"))["capture"]
    task = json.loads(run(home, HANDOFF, "take", first, "--as", "codex:owner", "--json"))["task"]
    git(home, "clone", "-q", remote, clone)
    card, marks = (clone / f"tasks/{task}/card.json").read_text(), clone / f"marks/{home.name}.jsonl"
    [mark] = marks.read_text().splitlines()
    for count, id in enumerate(others):
        stop(home, id)
        (folder := clone / f"tasks/t-{id[:8]}").mkdir()
        own = json.loads(card.replace(first, id).replace(task, folder.name).replace("codex:owner", f"codex:o{id}"))
        (folder / "card.json").write_text(json.dumps(own | {"owner_ended": count % 2 == 0}))
        if count % 3 == 0:
            with marks.open("a") as file:
                file.write(mark.replace(first, id).replace(capture, id[:8]) + "\n")
    for arguments in "add .", "commit -qm More", "pull -q --rebase", "push -q":
        git(home, *arguments.split(), cwd=clone)
    run(home, HANDOFF, "sync")
    assert len(json.loads(run(home, HANDOFF, "task", "list", "--json"))["tasks"]) == number
    assert len(json.loads(run(home, HANDOFF, "list", "--all-agents", "--json"))["sessions"]) == number
    return home


def main(sizes):
    with tempfile.TemporaryDirectory() as scratch:
        homes = {size: make_home(Path(scratch), size) for size in sizes}
        jobs = {
            (name, size): Job(["env", f"PATH={home / 'bin'}:/usr/bin:/bin", HANDOFF, *words], home)
            for name, words in COMMANDS.items()
            for size, home in homes.items()
        }
        results = measure(jobs, ROUNDS)
    print(f"| Median ms, with open tasks | {' | '.join(map(str, sizes))} |\n{'|---' * (len(sizes) + 1)}|")
    for name in COMMANDS:
        print(f"| `{name}` | {' | '.join(f'{results[name, size].median * 1000:,.0f}' for size in sizes)} |")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [30, 300, 1000])
