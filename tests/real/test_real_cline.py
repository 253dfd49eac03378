import re

import journeys
import pytest
from clients import wait_until
from mock_api import REPLY, Tool
from support import HANDOFF

from handoff.base.times import stamp

pytestmark = pytest.mark.real_clients


def shell(command):
    return Tool("run_commands", {"commands": [command]})


def test_it_publishes_is_briefed_and_does_no_work_once_it_is_taken(clients, home):
    clients.use("cline")
    session = journeys.stop(clients, "cline", shell("echo working"))
    assert home.verdict("cline") == ("HOLD", "usage_limit")
    assert journeys.is_briefed_once(clients, "cline", session, shell("echo again"))

    home.run("take", session["id"], "--as", "human")
    clients.open(home.json("resume", session["id"])["command"], shell("touch worked"), REPLY)
    clients.shows("Add coupons")
    clients.type("Go on")
    wait_until(lambda: len(clients.api.requests) == 2, 60)
    assert "handed over to a person" in clients.api.requests[0]
    assert not (clients.project / "worked").exists()


def test_headless_it_goes_on_in_a_new_session(clients, home):
    clients.use("cline")
    session = journeys.stop(clients, "cline", shell("echo working"))
    home.env["HANDOFF_NOW"] = stamp(clients.api.reset + 600)
    clients.api.play(REPLY)
    home.run("continue", "--headless", program=[HANDOFF], cwd=clients.project)
    assert "Continue the work" in clients.api.requests[0] and "Add coupons" in clients.api.requests[0]
    agent, _, owner = home.json("task", "list")["tasks"][0]["owner"].partition(":")
    assert agent == "cline" and owner not in ("", session["id"])


def test_it_sees_the_skill(clients, home):
    clients.use("cline", hooks=False)
    home.run("hooks", "install", "--skill", "cline")
    asking = ["--auto-approve", "false"]  # where it approves every tool, it offers no skills
    assert re.search("Available skills:[^.]*handoff", clients.ask("cline", "Hello there", REPLY, flags=asking)[0])
