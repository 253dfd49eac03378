"""Each job reads the agents' files once, and once more after an agent that it started has ended."""

import signal

import pytest
from support import SESSION, answer, limit, prompt, turn

from handoff.cli.app import build_app
from handoff.operations.scan.local import LocalScan

JOBS = [
    "list --all-agents",
    "check codex",
    "wait codex",
    "watch --once",
    "sync",
    "report --agent doubao --title Draft",
    f"carry {SESSION}",
    f"carry {SESSION} --apply",
    f"take {SESSION} --as human --apply",
    f"hand-back {SESSION} --as human --carry",
    f"take {SESSION} --as human --launch codex --force",
    f"stop {SESSION} --as human",
    f"dismiss {SESSION}",
    "refresh",
]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.sampled(1)
def test_each_job_scans_once(home, bare, shared, monkeypatch):
    project = home.repository("shop")
    home.write(project / "cart.py", "half done")
    home.program("codex", "#!/bin/sh\n")
    home.codex(*turn(), *answer(), id="other")
    if shared:
        home.join(bare)
    home.claude(prompt(), limit(cwd=str(project)))
    monkeypatch.chdir(project)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # a launch stops listening to Ctrl-C
    scans, start = [], LocalScan.__init__
    monkeypatch.setattr(LocalScan, "__init__", lambda *args, **options: scans.append(job) or start(*args, **options))
    for job in JOBS:
        assert not build_app()(job.split(), standalone_mode=False)
        home.settle()
    assert scans == [job for job in JOBS for _ in range(2 if "--launch" in job else 1)]
