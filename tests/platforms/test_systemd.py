"""The service under a real `systemd --user`. tests/platforms/systemd starts this in namespaces of its own."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import limit, prompt

pytestmark = pytest.mark.skipif("not config.getoption('--systemd')", reason="run it with tests/platforms/systemd")
CGROUPS = Path("/sys/fs/cgroup")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def systemctl(home, request):
    """Plain files stand in for the cgroups, so systemd follows only a service's main process."""
    assert not [*Path("/run").glob("systemd"), *CGROUPS.iterdir()], "these are the machine's own"
    for group in "", "init.scope", "app.slice/handoff.service":
        (CGROUPS / "systemd" / group).mkdir(parents=True)
        (CGROUPS / "systemd" / group / "cgroup.procs").touch()
    Path("/run/systemd/system").mkdir(parents=True)
    (runtime := Path("/run/scratch")).mkdir(0o700)
    (home.path / "bin/systemctl").symlink_to("/bin/systemctl")
    home.env["XDG_RUNTIME_DIR"] = str(runtime)
    env = {name: home.env[name] for name in ("HOME", "XDG_RUNTIME_DIR", "HANDOFF_NOW", "GIT_CONFIG_NOSYSTEM")}
    with subprocess.Popen([request.config.getoption("--systemd"), "--user"], env=env) as manager:
        try:
            until((runtime / "systemd/private").exists)
            yield lambda *words: home.run("--user", *words, program=["systemctl"], status=None).stdout.strip()
        finally:
            manager.terminate()


def doctor(home):
    checks = home.json("doctor", status=None)["checks"]
    return [(check["status"], check["message"]) for check in checks if check["subject"] == "watch"]


def test_it_is_installed_publishes_comes_back_after_a_crash_and_is_removed(home, bare, systemctl):
    home.env["CLAUDE_CONFIG_DIR"] = str(home.path / "it's 100%h $HOME")
    home.program("tell", '#!/bin/sh\necho "$1" >"$HOME/told"\n')
    home.configure("notify: [tell]")
    home.join(bare)
    home.run("watch", "--install", "--interval", "1s")
    assert (systemctl("is-enabled", "handoff"), systemctl("is-active", "handoff")) == ("enabled", "active")
    home.claude(prompt(), limit(), root="it's 100%h $HOME")
    until((home.path / "told").exists)
    assert "Add coupons" in home.git("show", "main:agents/claude-code/laptop/snapshot.json", cwd=bare)
    until(lambda: [status for status, _ in doctor(home)] == ["ok", "ok"])

    first = systemctl("show", "--value", "--property=MainPID", "handoff")
    os.kill(int(first), signal.SIGKILL)
    home.write(bare / "hooks/pre-receive", "#!/bin/sh\necho Closed\nexit 1\n").chmod(0o755)
    home.report("Refused")
    until(lambda: any(status == "fault" and "Closed" in message for status, message in doctor(home)))
    second = systemctl("show", "--value", "--property=MainPID", "handoff")
    assert second not in (first, "0")

    assert "was stopped" in home.run("watch", "--uninstall").stdout
    assert (systemctl("is-active", "handoff"), Path("/proc", second).exists()) == ("inactive", False)
