"""`watch --install`, against stand-ins for the service managers."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import HANDOFF, limit, prompt, refusal
from systems import WINDOWS, windows_variables

from handoff import api
from handoff.base import system
from handoff.home import watchers
from handoff.home.config import Config
from handoff.operations.install import service, service_managers
from handoff.operations.watching import watch_once

ODD = "it's 100%h %PATH% $HOME ${X} 中文 &" + ("" if WINDOWS else ' "a\\b" <>')
PYTHON = "#!python\nimport subprocess, sys\nsys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))\n"
ANALYZE = shutil.which("systemd-analyze")


def read_unit(data):
    """The command and variables, by the rules of systemd.service(5)."""

    def values(key):
        lines = re.findall(f"^{key}=(.*)", data.decode(), re.MULTILINE)
        return [re.sub("%(.)", lambda m: m[1] * (m[1] == "%"), word) for line in lines for word in shlex.split(line)]

    assert b"\nKillMode=process\n" in data and b"\nRestart=always\n" in data
    command = [re.sub(r"\$(\$|\{\w+\})", lambda m: m[1] * (m[1] == "$"), word) for word in values("ExecStart")]
    return command, dict(pair.split("=", 1) for pair in values("Environment"))


def read_plist(data):
    job = plistlib.loads(data)
    assert job["AbandonProcessGroup"] and job["KeepAlive"] and job["ProcessType"] == "Interactive"
    return job["ProgramArguments"], job["EnvironmentVariables"]


def read_task(data):
    """The words, split by the rules of Windows programs."""
    task = ElementTree.fromstring(data)
    line = task.findtext(".//{*}Arguments")
    assert "%" not in line and task.findtext(".//{*}Priority") == "4"
    words = [word.strip('"') for word in re.findall(r'"(?:\\.|[^"\\])*"|\S+', line)]
    words = [re.sub(r'(\\*)\1\\"', r'\1"', word) for word in words]
    return [task.findtext(".//{*}Command")[1:-1], *words], {}


MANAGERS = {
    "systemctl": (service_managers.Systemd, read_unit),
    "launchctl": (service_managers.Launchd, read_plist),
    "schtasks": (service_managers.TaskScheduler, read_task),
}


@pytest.fixture
def manager(home, monkeypatch):
    def use(name, script="echo active, state = running"):
        monkeypatch.setattr(service_managers, "of_this_system", MANAGERS[name][0])
        if script:
            home.program(name, f'#!/bin/sh\necho "$*" >>"$HOME/calls"\n{script}\n')
        return home.path / MANAGERS[name][0](Config(home.env)).path

    return use


def doctor(home):
    return [(c["status"], c["message"]) for c in api.doctor(env=home.env)["checks"] if c["subject"] == "watch"]


@pytest.mark.parametrize("name", ["schtasks"] if WINDOWS else MANAGERS)
def test_the_service_sees_what_the_installing_shell_sees_and_no_token(home, manager, monkeypatch, name):
    python, _ = (home.program(f"{ODD}/{program}", PYTHON) for program in ("python", "pythonw"))
    monkeypatch.setattr(sys, "executable", str(python))
    home.claude(prompt(), limit(resets=10**7), root=f"{ODD}/claude")
    home.program(f"{ODD}/bin/tell", '#!/bin/sh\necho "$1" >"$HOME/told"\n')
    home.write(f"{ODD}/home/config.yaml", "notify: [tell]")
    home.env |= {"HANDOFF_HOME": f"{ODD}/home", "CLAUDE_CONFIG_DIR": f"~/{ODD}/claude", "ANTHROPIC_API_KEY": "sesame"}
    home.env["PATH"] += os.pathsep.join(["", ".", str(home.path / ODD / "bin")])
    path = manager(name)
    service.install(Config(home.env), ["--once"])
    assert b"sesame" not in path.read_bytes().replace(b"\0", b"")
    if ANALYZE and name == "systemctl":
        assert home.run("verify", path, program=[ANALYZE]).stderr == ""
    command, env = MANAGERS[name][1](path.read_bytes())
    env |= windows_variables(home.path) if WINDOWS else {}
    subprocess.run(command, env={**env, "HANDOFF_NOW": home.env["HANDOFF_NOW"]}, cwd=os.sep, check=True)
    assert "Add coupons" in (home.path / "told").read_text("utf-8")
    assert not home.handoff.exists()
    assert [status for status, _ in doctor(home)] == ["ok", "ok"]
    assert service.install(Config(home.env), ["--once"])["files"] == []
    assert "was stopped" in service.uninstall(Config(home.env))["notes"][0]
    assert re.search("disable --now|bootout|/Delete", (home.path / "calls").read_text("utf-8").splitlines()[-1])
    assert (path.exists(), doctor(home)) == (False, [("note", "No service is installed.")])


@pytest.mark.parametrize(("script", "cause"), [(None, "not on the PATH"), ("echo No bus >&2; exit 1", "No bus")])
def test_a_manager_that_is_missing_or_fails_is_reported(home, manager, script, cause):
    path = manager("systemctl", script)
    with pytest.raises(api.HandoffError, match=f"was written, but the service was not started.*{cause}"):
        service.install(Config(home.env), [])
    ((status, message),) = doctor(home)
    assert (status, cause in message) == ("fault", True)
    assert re.search(f"not stopped.*{cause}", service.uninstall(Config(home.env))["notes"][0])
    assert not path.exists()


def test_launchd_is_asked_again_while_it_lets_go_of_the_old_service(home, manager):
    manager("launchctl", '[ "$1" != bootstrap ] || ! mkdir "$HOME/refused-once"')
    service.install(Config(home.env), [])
    calls = [line.split()[0] for line in (home.path / "calls").read_text("utf-8").splitlines()]
    assert calls == ["bootout", "enable", "bootstrap", "bootstrap"]


def test_doctor_reports_what_only_the_service_meets(home, manager, server, monkeypatch):
    path = manager("systemctl")
    home.join(server)
    shop, blog = home.repository("shop"), home.repository("blog")
    home.configure("unattended: [~/shop, ~/of-another-machine]")
    home.run("carry", "--always", cwd=blog)
    service.install(Config(home.env), [])
    env, scandir = home.env | read_unit(path.read_bytes())[1], os.scandir

    def as_on_macos(folder):
        if folder in (str(shop), str(blog)):
            raise PermissionError(1, "Operation not permitted")
        return scandir(folder)

    home.settle()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", as_on_macos)
        watch_once(env | {"GIT_CONFIG_GLOBAL": os.devnull}, print)
    assert watch_once(home.env, print) == [], "one in a terminal is neither paused nor recorded"
    faults = [message for status, message in doctor(home) if status == "fault"]
    wanted = f"{shop} cannot be listed", f"{blog} cannot be listed", "token or password"
    assert all(part in fault for part, fault in zip(wanted, faults, strict=True))
    watch_once(env, print)
    assert "met no trouble" in doctor(home)[-1][1]
    home.configure("unattended: 5")
    assert refusal(watch_once, env, print) == "CONFIG_INVALID"
    home.configure("")
    assert doctor(home)[-1][0] == "fault"


def test_under_pythonw_a_round_starts_no_program_with_a_window(home, bare, monkeypatch):
    home.join(bare)
    home.claude(prompt(), limit())
    home.program("tell", "#!/bin/sh\n")
    home.configure("notify: [tell]")
    flags, popen = {}, subprocess.Popen

    def start(command, creationflags=0, **options):
        flags.setdefault(Path(command[0]).stem, set()).add(creationflags)
        return popen(command, **options)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", r"C:\Python\PythonW.exe")
        with monkeypatch.context() as windows:
            windows.setattr(system, "WINDOWS", True)
            patch.setattr(system, "no_window", system.no_window().copy)
        assert system.with_console(sys.executable) == r"C:\Python\python.exe"
        patch.setattr(subprocess, "Popen", start)
        assert watch_once(home.env, print) == []
    assert flags == {"git": {0x08000000}, "tell": {0x08000000}}


def test_a_file_of_the_user_s_own_is_never_lost(home, manager):
    path = home.write(manager("systemctl"), "ExecStart=/bin/other\n")
    assert refusal(service.install, Config(home.env), []) == "SETTINGS_INVALID"
    assert service.uninstall(Config(home.env))["files"] == []
    path.write_text(mine := "ExecStart=%h/.local/bin/handoff watch\nEnvironment=MINE=1\n")
    service.install(Config(home.env), [])
    assert path.with_suffix(".service.bak").read_text("utf-8") == mine != path.read_text("utf-8")


def test_doctor_finds_an_agent_that_the_service_would_miss(home, manager):
    manager("systemctl")
    service.install(Config(home.env), [])
    home.program("new/codex", "#!/bin/sh\n")
    home.env["PATH"] += os.pathsep + str(home.path / "new")
    assert doctor(home)[0] == ("fault", "The service would not find codex.")


def test_the_command_line_passes_its_interval_on(home, manager):
    for name in MANAGERS:
        manager(name)
    (written,) = home.json("watch", "--install", "--interval", "2 mins")["files"]
    assert b"120s" in (home.path / written["path"]).read_bytes().replace(b"\0", b"")
    home.run("watch", "--install", "--uninstall", status=2)
    assert written["path"] in home.run("watch", "--uninstall").stdout


def test_unattended_work_needs_a_watcher_of_any_kind(home, manager):
    def statuses():
        return [status for status, _ in doctor(home)]

    manager("systemctl", "exit 1")
    home.configure("unattended: [~/tmp]")
    assert statuses() == ["fault"]
    home.run("watch", "--once")
    assert statuses() == ["ok"]
    home.set_time(61)
    assert statuses() == ["fault"]
    assert refusal(service.install, Config(home.env), [])
    with subprocess.Popen([HANDOFF, "watch"], env=home.env, stderr=subprocess.DEVNULL) as watcher:
        try:
            while watcher.poll() is None and not watchers.sign_of_one(Config(home.env)):
                time.sleep(0.05)
            assert statuses() == ["note"]
        finally:
            watcher.kill()
    assert statuses() == ["fault"]


def test_it_says_what_it_has_done(home):
    for name in MANAGERS:
        home.program(name, "#!/bin/sh\n")
    path = service_managers.of_this_system(Config(home.env)).path
    assert home.run("watch", "--install").stdout.startswith(f"Wrote {path}.\nThe service was started")
    assert home.run("watch", "--uninstall").stdout.startswith(f"Removed {path}.\nThe service was stopped")
