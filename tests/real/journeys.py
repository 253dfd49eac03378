"""What a client with hooks must do, as steps that its own tests share."""

from contextlib import suppress
from subprocess import TimeoutExpired

from mock_api import LIMIT, REPLY


def stop(clients, client, *steps):
    """Runs into the limit, and returns the session once the client's hooks have published it."""
    with clients.start(client, "Add coupons", *steps, LIMIT) as process:
        try:
            session = clients.published_stop(client)
            with suppress(TimeoutExpired):
                process.wait(2)  # a kill would cut off the payload of its last hook
        finally:
            process.kill()  # some would sleep until the reset
    assert session["title"] == "Add coupons"
    return session


def is_briefed_once(clients, client, session, step):
    """`step` makes the turn take two requests."""
    requests = clients.ask(client, "Hello there", step, REPLY)
    assert session["id"] in requests[0]
    return [request.count("offer to take it over") for request in requests] == [1, 1]


def sees_the_skill(clients, client):
    clients.use(client, hooks=False)
    assert "handoff/SKILL.md" not in clients.ask(client, "Hello there", REPLY)[0]
    clients.home.run("hooks", "install", "--skill", client)
    return "handoff/SKILL.md" in clients.ask(client, "Hello there", REPLY)[0]


def stop_and_meet_the_fence(clients, client):
    """From a published stop, through its briefing, to the fence. Returns the flags that resume the session."""
    home = clients.home
    clients.use(client)
    session = stop(clients, client, "echo working")
    assert home.verdict(client) == ("HOLD", "usage_limit")
    assert is_briefed_once(clients, client, session, "echo again")

    home.run("take", session["id"], "--as", "human")
    resume = home.json("resume", session["id"])["command"][1:]
    assert clients.ask(client, "Go on", REPLY, flags=resume) == []
    assert "handed over to a person" in (home.path / "client.log").read_text()
    return resume
