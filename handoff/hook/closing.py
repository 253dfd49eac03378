"""Ends a client whose person has handed over, and leaves one line in its terminal, above the shell's prompt."""

import json
import os
import sys
import time

import psutil

from handoff.base import terminal

assert sys.platform != "win32"

_TIME_TO_PROMPT = 0.3
_ABOVE = "\x1bD\x1b[A\x1b7\r\x1b[L{}\x1b8\x1b[B"  # makes room for a row, and puts the cursor back


def main(sender: int, pid: int, device: str, line: str) -> None:
    client = psutil.Process(pid)
    descriptor = os.open(device, os.O_WRONLY | os.O_NOCTTY)
    terminal.let_answer(sender)
    terminal.restore(descriptor, [])  # first, so that the shell's prompt comes on the usual screen
    terminal.end([client])
    time.sleep(_TIME_TO_PROMPT)
    width = os.get_terminal_size(descriptor).columns or len(line)
    for start in range(0, len(line), width):
        os.write(descriptor, _ABOVE.format(line[start : start + width]).encode())


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
