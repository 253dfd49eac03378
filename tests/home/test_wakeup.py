import os

from handoff.base import system
from handoff.home import wakeup
from handoff.home.places import Places


def test_a_request_that_the_worker_takes_at_once_is_no_failure(home, monkeypatch):
    places, utime, taken = Places(home.env), os.utime, []
    monkeypatch.setattr(
        os, "utime", lambda path: (taken.append(wakeup.take_request(places, wakeup.LINGER)), utime(path))
    )
    system.touch(places.path("state", wakeup.LINGER))
    assert taken == [True]
