"""A stand-in for a full-screen client, which is named by its file. Like Codex, it does not tidy up after a signal.

It gives each line that is typed to the prompt hook, and shows the answer. `!COMMAND` runs a command with no terminal,
and `/suspend` and `/exit STATUS` do what they say. It logs which others had a terminal as it began.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
import tty

NAME, HOME = os.path.basename(sys.argv[0]), os.environ["HOME"]
AGENT = {"claude": "claude-code"}.get(NAME, NAME)
if sys.argv[1:] in (["--version"], ["app-server"]):
    sys.exit()
SESSION = os.environ[f"SESSION_OF_{NAME.upper()}"]
MARKERS = {"claude": {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": SESSION}, "codex": {"CODEX_THREAD_ID": SESSION}}


def show(text):
    os.write(keyboard, text.replace("\n", "\r\n").encode())


def lines():
    line = b""
    while key := os.read(keyboard, 1):
        line += key
        if key == b"\r":
            yield line.decode().strip()
            line = b""


def run(command, env, **options):
    done = subprocess.run(command, env=env, capture_output=True, text=True, start_new_session=True, **options)
    show(f"{done.stdout}{done.stderr}[{done.returncode}]\n")


def prompt(text):
    hook = [os.environ["HANDOFF"], "hook", AGENT, "prompt"]
    payload = json.dumps({"session_id": SESSION, "cwd": os.getcwd(), "prompt": text})
    if server := os.environ.get("SERVER"):  # a socket's stand-in: a file of requests, which another process serves
        with open(server, "w") as requests:
            requests.write(json.dumps([hook, payload, os.ttyname(1)]))
    else:
        run(hook, os.environ, input=payload)


if "unix://" in sys.argv:
    while True:
        with open(os.environ["SERVER"]) as requests:
            hook, payload, device = json.load(requests)
        keyboard = os.open(device, os.O_WRONLY | os.O_NOCTTY)
        run(hook, os.environ, input=payload)

keyboard = os.open(os.ttyname(1), os.O_RDWR)
usual = termios.tcgetattr(keyboard)
working = os.open(f"{HOME}/working-{NAME}", os.O_CREAT | os.O_RDWR)
fcntl.flock(working, fcntl.LOCK_SH)
beside = []
for other in "claude", "codex":
    with open(f"{HOME}/working-{other}", "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            beside += [other] * (other != NAME)
tty.setraw(keyboard)
show(f"\x1b[?1049h\x1b[?25l{NAME} is ready\n")
with open(f"{HOME}/calls", "a") as log:
    call = {"name": NAME, "args": sys.argv[1:], "pid": os.getpid(), "parent": os.getppid(), "beside": beside}
    print(json.dumps(call | {"terminal": os.ttyname(1), "env": dict(os.environ)}), file=log)
for line in lines():
    if line.startswith(("/exit", "/suspend")):
        show("\x1b[?1049l\x1b[?25h")
        termios.tcsetattr(keyboard, termios.TCSANOW, usual)
        if line != "/suspend":
            sys.exit(int(line.split()[1]))
        os.kill(os.getpid(), signal.SIGTSTP)
        tty.setraw(keyboard)
        show(f"{NAME} is back\n")
    elif line.startswith("!"):
        env = os.environ | MARKERS[NAME] | {"PATH": os.defpath}  # as after a login shell
        run([os.environ["HANDOFF"], *line.split()[1:]], env, stdin=subprocess.DEVNULL)
    else:
        prompt(line)
