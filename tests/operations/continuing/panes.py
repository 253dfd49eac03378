"""A tmux server of the test's own, whose panes are real terminals with a real shell."""

import shutil
from contextlib import contextmanager

import pytest
from stand_ins import until

TMUX = shutil.which("tmux")
needs_tmux = pytest.mark.skipif(not TMUX, reason="it needs tmux")


class Server:
    def __init__(self, home, folder):
        self.home, self.folder = home, folder

    def run(self, *arguments, status=0):
        return self.home.run("-S", "../tmp/s", *arguments, program=[TMUX], cwd=self.folder, status=status).stdout

    def shell(self, *settings):
        """Opens a shell with these variables, and returns its pane."""
        options = "-d", "-P", "-F", "#{pane_id}", "-x", "200", "-y", "50"
        command = shutil.which("env"), *settings, "PS1=$ ", shutil.which("bash"), "--norc"
        return self.run("new-session", *options, *command).strip()

    def type(self, pane, text):
        self.run("send-keys", "-t", pane, "-l", f"{text}\r")

    def screen(self, pane):
        return self.run("capture-pane", "-p", "-J", "-t", pane)

    def shows(self, pane, text):
        try:
            until(lambda: text in self.screen(pane))
        except AssertionError:
            pytest.fail(f"no {text!r} in:\n{self.screen(pane).strip()}")

    def says(self, pane, format):
        return self.run("display-message", "-p", "-t", pane, format).strip()

    def panes(self):
        return self.run("list-panes", "-a", "-F", "#{pane_id}").split()


@contextmanager
def tmux(home, folder):
    """`folder` lies in the home itself, from where the socket's path is short enough."""
    server = Server(home, folder)
    try:
        yield server
    finally:
        server.run("kill-server", status=None)
