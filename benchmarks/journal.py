"""Recording a checkout of 20,000 files with 50 changes, start-up aside: `python benchmarks/journal.py`."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from timing import environment

from handoff.home.config import Config
from handoff.operations.journal import recording

ROUNDS = 11


def timed(job, *arguments):
    start = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - start, result


def main():
    with tempfile.TemporaryDirectory() as scratch:
        top, env = Path(scratch, "project"), environment(Path(scratch))
        config = Config(env)
        paths = [top / f"package-{number % 200}" / f"module-{number}.py" for number in range(20_000)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {path.name}\n" * 100)
        time.sleep(1)  # git re-reads files that are as new as its index
        git = ["git", "-c", "user.name=b", "-c", "user.email=b@b", "-c", "gc.auto=0"]
        for command in "init -q", "add .", "commit -qm All", "update-ref refs/remotes/origin/main HEAD":
            subprocess.run([*git, *command.split()], cwd=top, env=env, check=True)

        def change(label):
            """Edits 40 files, deletes 5 and adds 5."""
            for path in [*paths[:40], *(top / f"new-{label}-{number}.py" for number in range(5))]:
                path.write_text(f"changed = {(path.name, label)!r}\n" * 100)
            for _ in range(5):
                paths.pop().unlink()

        before, after = [], []
        for number in range(ROUNDS + 1):
            change(f"person-{number}")
            seconds, begun = timed(recording.begin, config, str(top), "t-1", "codex")
            before.append(seconds)
            with recording.watched(config, begun):
                change(f"agent-{number}")
            seconds, files = timed(recording.end, config, begun.top, begun.name)
            after.append(seconds)
            assert len(files) == 50
        print(f"the first record: {before[0]:.2f} s")
        for name, times in ("before a run", before[1:]), ("after it, with the comparison", after[1:]):
            print(f"{name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
