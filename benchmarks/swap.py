"""What `run` adds to a client's start, and the time from the key to the next client: `python benchmarks/swap.py`.

Stand-ins that start at once and end at once take the clients' places, in a pseudo-terminal, so all of the time is
handoff's. Claude Code has stopped after 2 MB of work, and `handoff codex` is typed. Then `handoff gemini` is typed in
Codex, which also ends a run. Each round has a new home, with a warm cache.
"""

import argparse
import json
import os
import pty
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import long_brief
import sessions
from scan import wait_for_worker
from timing import HANDOFF, environment

THREAD = "22222222-2222-4222-8222-222222222222"
CLIENT = """#!{python} -IS
import time
began = time.time()
import json, os, subprocess, sys
if len(sys.argv) == 2 and sys.argv[1] in ("--version", "app-server"):
    sys.exit()
if {agent!r} == "codex":
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    events = [dict(type="task_started"), dict(type="user_message", message=sys.argv[1])]
    events += [dict(type="agent_message", message="Done."), dict(type="task_complete", last_agent_message="Done.")]
    records = [("session_meta", dict(id={session!r}, cwd=os.getcwd())), *(("event_msg", each) for each in events)]
    os.makedirs(folder := os.environ["HOME"] + time.strftime("/.codex/sessions/%Y/%m/%d"), exist_ok=True)
    with open(folder + time.strftime("/rollout-%Y-%m-%dT%H-%M-%S-{session}.jsonl"), "w") as file:
        for kind, payload in records:
            print(json.dumps(dict(timestamp=stamp, type=kind, payload=payload)), file=file)
print("began", began, "!", flush=True)
for line in sys.stdin:
    payload = json.dumps(dict(session_id={session!r}, cwd=os.getcwd(), prompt=line))
    subprocess.run([{handoff!r}, "hook", {agent!r}, "prompt"], input=payload.encode())
"""


class Terminal:
    def __init__(self, home, *command):
        self.asked = time.time()
        self.pid, self.keyboard = pty.fork()
        if not self.pid:
            os.chdir(home / "shop")
            os.execve(command[0], command, with_clients(home))

    def next_start(self):
        """Returns the seconds from the last request to the start of a client."""
        shown = b""
        while b"!" not in shown.partition(b"began")[2]:
            shown += os.read(self.keyboard, 4096)
        return float(shown.partition(b"began")[2].split()[0]) - self.asked

    def type(self, line):
        self.asked = time.time()
        os.write(self.keyboard, f"{line}\n".encode())

    def close(self):
        os.close(self.keyboard)
        os.waitpid(self.pid, 0)


def with_clients(home):
    return environment(home) | {"PATH": f"{home / 'bin'}{os.pathsep}{os.defpath}"}


def set_up(home, count, handoff):
    long_brief.generate(home, 2_000_000)
    if count:
        sessions.generate(home, count, 20_000)
    subprocess.run(["git", "init", "-q"], cwd=home / "shop", env=environment(home), check=True)
    (home / "bin").mkdir()
    clients = {"claude": ("claude-code", long_brief.SESSION), "codex": ("codex", THREAD), "gemini": ("gemini", "")}
    for name, (agent, session) in clients.items():
        (home / "bin" / name).write_text(
            CLIENT.format(python=sys.executable, handoff=handoff, agent=agent, session=session)
        )
        (home / "bin" / name).chmod(0o755)
    # The generated sessions hold Codex too, so the stand-in has an account of its own.
    (home / ".handoff").mkdir()
    if count:
        (home / ".codex").rename(home / "old-codex")
        roots = [{"path": str(home / "old-codex"), "account": "old"}]
        (home / ".codex").mkdir()
        (home / ".handoff/config.yaml").write_text(json.dumps({"agents": {"codex": {"roots": roots}}}))
    subprocess.run([handoff, "refresh"], env=with_clients(home), capture_output=True, check=True)


def one_round(home, handoff):
    times = {}
    for name, command in ("The client alone", [home / "bin/claude"]), ("`run claude`", [handoff, "run", "claude"]):
        terminal = Terminal(home, *command)
        times[name] = terminal.next_start()
        if len(command) == 1:
            terminal.close()
    for name, line in ("From the key to Codex", "handoff codex"), ("From there to Gemini CLI", "handoff gemini"):
        subprocess.run([handoff, "refresh"], env=with_clients(home), capture_output=True, check=True)  # as hooks do
        terminal.type(line)
        times[name] = terminal.next_start()
    terminal.close()
    (home / ".handoff/worker.lock").touch()
    wait_for_worker(home)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--handoff", type=Path, default=Path(HANDOFF), metavar="EXE")
    parser.add_argument("--sessions", type=int, default=500, help="other sessions in the home")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    handoff, rounds = str(options.handoff.absolute()), []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            set_up(home := Path(scratch, "laptop"), options.sessions, handoff)
            rounds.append(one_round(home, handoff))
    print("| Until the client runs | Median ms | Best |\n|---|---|---|")
    for name in rounds[0]:
        times = [1000 * each[name] for each in rounds]
        print(f"| {name} | {statistics.median(times):.0f} | {min(times):.0f} |")


if __name__ == "__main__":
    main()
