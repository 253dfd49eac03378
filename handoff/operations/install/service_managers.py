"""What systemd, launchd and Task Scheduler each need to keep one command running for a user."""

import os
import plistlib
import re
import subprocess
import sys
from html import escape
from typing import NamedTuple, Protocol

from handoff.home.places import Places

MARK = "Written by handoff, which replaces it when the service is installed again"


class Job(NamedTuple):
    python: str
    arguments: list[str]  # handoff's own
    env: dict[str, str]

    @property
    def command(self) -> list[str]:
        return [self.python, "-P", "-m", "handoff", *self.arguments]


class Step(NamedTuple):
    words: list[str]
    may_fail: bool = False  # as when it stops what is not running
    tries: int = 1  # a second apart


class Manager(Protocol):
    path: str  # the file that defines the service
    links: list[str]  # what the manager makes to start it at login
    start: list[Step]  # also replaces one that is running
    stop: list[Step]
    probe: list[str]  # fails unless the service is in `state`, and prints `sign` if it is
    state: str
    sign: str
    advice: str

    def render(self, job: Job) -> bytes: ...


class Systemd:
    state, sign = "running", "active"
    advice = (
        "Its output: journalctl --user -u handoff\n"
        "It runs while you are logged in. To keep it running after that: loginctl enable-linger"
    )

    def __init__(self, places: Places) -> None:
        # Not below XDG_CONFIG_HOME, on which a shell and systemd need not agree. `enable` takes a path from anywhere.
        self.path = places.expand("~/.config/systemd/user/handoff.service")
        self.links = [places.expand("~/.config/systemd/user/default.target.wants/handoff.service")]
        tool, unit = ["systemctl", "--user"], "handoff.service"
        self.start = [
            Step([*tool, "daemon-reload"]),
            Step([*tool, "enable", self.path]),
            Step([*tool, "restart", unit]),
        ]
        self.stop = [Step([*tool, "disable", "--now", unit])]
        self.probe = [*tool, "is-active", unit]

    def render(self, job: Job) -> bytes:
        # Through sh, because systemd refuses a program whose own path has a quote or a backslash.
        words = ["/bin/sh", "-c", 'exec "$@"', "handoff", *job.command]
        lines = [
            f"# {MARK}",
            "[Unit]",
            "Description=handoff watch",
            "[Service]",
            "ExecStart=" + " ".join(_in_unit(word.replace("$", "$$")) for word in words),
            *(f"Environment={_in_unit(f'{name}={value}')}" for name, value in job.env.items()),
            "SyslogIdentifier=handoff",
            "Restart=always",
            "RestartSec=10",
            "# The agents that it started go on when it stops.",
            "KillMode=process",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "".join(f"{line}\n" for line in lines).encode()


def _in_unit(word: str) -> str:
    escaped = re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):02x}", re.sub(r'["\\]', r"\\\g<0>", word))
    return '"' + escaped.replace("%", "%%") + '"'


class Launchd:
    state, sign = "running", "state = running"
    _LABEL = "local.handoff"

    def __init__(self, places: Places) -> None:
        self.path = places.expand(f"~/Library/LaunchAgents/{self._LABEL}.plist")
        self.links: list[str] = []
        self._log = places.path("watch.log")
        self.advice = f"Its output: {self._log}"
        domain = f"gui/{os.stat(places.user_home).st_uid}"
        target = f"{domain}/{self._LABEL}"
        self.stop = [Step(["launchctl", "bootout", target])]
        self.start = [
            Step(["launchctl", "bootout", target], may_fail=True),
            Step(["launchctl", "enable", target]),
            # It is refused for about five seconds after a bootout.
            Step(["launchctl", "bootstrap", domain, self.path], tries=10),
        ]
        self.probe = ["launchctl", "print", target]

    def render(self, job: Job) -> bytes:
        text = plistlib.dumps(
            {
                "Label": self._LABEL,
                "ProgramArguments": job.command,
                "EnvironmentVariables": job.env,
                "KeepAlive": True,
                "AbandonProcessGroup": True,
                "ProcessType": "Interactive",  # any other throttles the agents and their builds too
                "StandardOutPath": self._log,
                "StandardErrorPath": self._log,
            }
        )
        return text.replace(b"<plist", b"<!-- %s -->\n<plist" % MARK.encode(), 1)


class TaskScheduler:
    state, sign = "registered", ""  # whether it runs is told only in the system's language
    _NAME = "handoff watch"

    def __init__(self, places: Places) -> None:
        local = places.env.get("LOCALAPPDATA") or places.expand("~/AppData/Local")
        self.path = os.path.join(local, "handoff", "watch.xml")
        self.links: list[str] = []
        self._log = places.path("watch.log")
        self.advice = f"Its output: {self._log}"
        task = ["/TN", self._NAME]
        end = Step(["schtasks", "/End", *task], may_fail=True)
        self.start = [
            end,
            Step(["schtasks", "/Create", *task, "/XML", self.path, "/F"]),
            Step(["schtasks", "/Run", *task]),
        ]
        self.stop = [end, Step(["schtasks", "/Delete", *task, "/F"])]
        self.probe = ["schtasks", "/Query", *task]

    def render(self, job: Job) -> bytes:
        """A task has no variables and no log of its own, so Python is told both. `pythonw` opens no window."""
        code = (
            f"import os, runpy, sys; os.environ.update({job.env!r}); "
            f"sys.stdout = sys.stderr = open({self._log!r}, 'a', 1, 'utf-8'); "
            "runpy.run_module('handoff', run_name='__main__')"
        )
        # Task Scheduler expands %NAME%, and has no escape for it.
        arguments = subprocess.list2cmdline(["-P", "-c", code.replace("%", r"\x25"), *job.arguments])
        python = re.sub(r"(?i)python\.exe$", "pythonw.exe", job.python)
        return _TASK.format(mark=MARK, python=escape(python), arguments=escape(arguments)).encode("utf-16")


# Tried every minute, and passed over while it runs. That starts it after a login and after a crash alike.
# Priority 4 is that of a program in a terminal. The agents would inherit the default, 7, which is for background work.
_TASK = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{mark}</Description></RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals><Principal id="User"><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
  </Settings>
  <Actions Context="User">
    <Exec><Command>"{python}"</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


def of_this_system(places: Places) -> Manager:
    if sys.platform == "win32":
        return TaskScheduler(places)
    return Launchd(places) if sys.platform == "darwin" else Systemd(places)
