"""What runs in a tmux pane that `panes.open_pane` has opened. It stays open after a failure, so that it can be read."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

assert sys.platform != "win32"

_OF_THE_PANE = ("TMUX", "TMUX_PANE", "TERM")
_TIME_TO_HEAR = 15


def main(pipe: str) -> None:
    signal.alarm(_TIME_TO_HEAR)  # whoever opened the pane may have been killed since
    with open(pipe, encoding="utf-8") as file:
        job = json.load(file)
    signal.alarm(0)
    signal.signal(signal.SIGINT, lambda number, frame: None)  # Ctrl-C is meant for the command
    env = job["env"] | {name: os.environ[name] for name in _OF_THE_PANE if name in os.environ}
    handoff = [sys.executable, "-P", "-m", "handoff"]
    statuses = [subprocess.call([*handoff, *words], env=env, cwd=job["folder"]) for words in job["commands"]]
    if any(statuses):
        with suppress(EOFError):
            input("Enter closes this pane.")


if __name__ == "__main__":
    main(sys.argv[1])
