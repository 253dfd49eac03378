import time

import journeys
import pytest
from clients import wait_until
from mock_api import REPLY
from wires import chat

pytestmark = pytest.mark.real_clients


def test_it_publishes_is_briefed_and_is_fenced(clients):
    resume = journeys.stop_and_meet_the_fence(clients, "kimi")
    assert "TASK_TAKEN_OVER" in clients.ask("kimi", "Go on", "touch insisted", REPLY, flags=resume)[0]
    assert (clients.project / "insisted").exists()


def test_a_turn_that_sleeps_is_published_and_does_nothing_once_it_is_taken(clients, home):
    clients.use("kimi")
    clients.api.reset = int(time.time()) + 90
    with clients.start("kimi", "Add coupons", chat.usage_limit(clients.api), "touch woke", REPLY) as client:
        [session] = wait_until(lambda: clients.committed("kimi").get("sessions"), 90)
        home.run("take", session["id"], "--as", "human")
        client.wait(120)
    assert "handed over to a person" in clients.api.requests[-1]
    assert not (clients.project / "woke").exists()


def test_it_sees_the_skill(clients):
    assert journeys.sees_the_skill(clients, "kimi")
