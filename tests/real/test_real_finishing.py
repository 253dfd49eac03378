"""A successor in a sandbox says that the work is finished, or the person does when it exits."""

import shlex

import pytest
from clients import wait_until
from journeys import stop
from mock_api import REPLY
from support import HANDOFF

pytestmark = pytest.mark.real_clients


def hand_to_codex(clients, *steps):
    clients.use("claude-code", "codex")
    stop(clients, "claude-code")
    (clients.home.path / "clients" / "handoff").symlink_to(HANDOFF)
    clients.open(["sh", "-c", f"{shlex.quote(HANDOFF)} continue --with codex; sleep 600"], *steps, REPLY)
    wait_until(lambda: len(clients.api.requests) > len(steps), 90)


def status(home):
    return home.json("task", "list", "--all")["tasks"][0]["status"]


@pytest.mark.parametrize("output", ["passes this on from outside the sandbox", "command not found"])
def test_codex_says_it_from_its_sandbox(clients, home, output):
    folder = home.path / "clients" if "sandbox" in output else ""
    home.write(".bash_profile", f"PATH={folder}:/usr/bin:/bin\n")
    hand_to_codex(clients, "handoff task done")
    first, second = clients.api.requests[:2]
    assert "run exactly `handoff task done`" in first
    assert output in second and "its hook has seen that command" in second
    wait_until(lambda: status(home) == "done", 30)
    clients.type("/quit")
    clients.shows("Codex has said that the work is finished.")
    assert home.json("list")["sessions"] == []


def test_the_person_says_it_when_codex_exits(clients, home):
    hand_to_codex(clients, "echo 1 >coupons.py")
    clients.type("/quit")
    clients.shows("Is the work finished?")
    clients.shows("Changed: coupons.py")
    clients.type("y")
    clients.shows("It is closed.")
    assert status(home) == "done"
