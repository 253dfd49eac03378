"""Capturing 46 changes among 20,000 files, against `git status`, start-up aside: `python benchmarks/carry.py`."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from timing import environment

from handoff.home.config import Config
from handoff.operations.carry.capture import capture
from handoff.operations.carry.filtering import Judge
from handoff.operations.carry.work import read_work
from handoff.operations.journal.scratch import Scratch


def main():
    with tempfile.TemporaryDirectory() as scratch:
        top, env = Path(scratch, "project"), environment(Path(scratch))
        config = Config(env)

        def git(*arguments):
            identity = ["-c", "user.name=b", "-c", "user.email=b@b", "-c", "gc.auto=0"]
            subprocess.run(["git", *identity, *arguments], cwd=top, env=env, check=True, stdout=subprocess.DEVNULL)

        def captured():
            with Scratch(str(top), env) as project:
                judge = Judge(config, project)
                assert capture(project, judge, read_work(project, judge), []).files == 46

        paths = [top / f"package-{number % 200}" / f"module-{number}.py" for number in range(20_000)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {path.name}\n" * 100)
        time.sleep(1)  # git re-reads files that are as new as its index
        for arguments in (
            ["init", "-q"],
            ["add", "."],
            ["commit", "-qm", "All"],
            ["update-ref", "refs/remotes/o/m", "HEAD"],
        ):
            git(*arguments)
        for path in [*paths[:40], *(top / f"new-{number}.py" for number in range(6))]:
            path.write_text(f"changed = {path.name!r}\n" * 100)
        times = {"`git status`": [], "Capture": []}
        for _ in range(11):
            for runs, job in zip(times.values(), (lambda: git("status"), captured), strict=True):
                start = time.perf_counter()
                job()
                runs.append(time.perf_counter() - start)
        status, ours = (statistics.median(runs) for runs in times.values())
        print(f"git status: {status * 1000:.0f} ms; capture: {ours * 1000:.0f} ms, {ours / status:.1f} times as long")


if __name__ == "__main__":
    main()
