"""A slow step says what it is doing, to a person only."""

import os
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")

# The scan goes on until the test has seen the line.
HELD_UP = """
import sys
from handoff.operations.scan import observation
scan = observation.LocalScan
observation.LocalScan = lambda *given, **named: (sys.stdin.read(), scan(*given, **named))[1]
from handoff.__main__ import main
main()
"""


def test_a_slow_scan_is_named_in_a_terminal_and_the_line_is_erased(home):
    ours, theirs = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    with subprocess.Popen([sys.executable, "-c", HELD_UP, "list", "--json"], env=home.env, **streams) as process:
        first = os.read(ours, 1000).decode()
        output = process.communicate()[0]
    assert first.startswith("Reading sessions… ") and output.startswith(b"{")
    assert os.read(ours, 1000).endswith(b"\x1b[K\r")


def test_a_pipe_gets_no_progress(home, bare):
    assert "\x1b" not in home.run("init", "--remote", bare).stderr
