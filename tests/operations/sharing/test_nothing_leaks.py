"""Random days of two people. No marker of a private project, an excluded folder or a reply reaches their remote,
and none of a session's words is an argument of a program that handoff starts.

`pytest --full` plays 100 of them.
"""

import random
import re
from contextlib import suppress

from people import Person, everything_in
from support import claude_record
from systems import TOOLS, posix_only

from handoff import api

COMMANDS = [
    lambda ref, name: ("carry", ref),
    lambda ref, name: ("carry", "--always"),
    lambda ref, name: ("continue", "--with", "codex"),
    lambda ref, name: ("continue", ref, "--with", "codex", "--headless"),
    lambda ref, name: ("take", ref, "--as", "human"),
    lambda ref, name: ("hand-back", ref, "--as", "human", "--carry"),
    lambda ref, name: ("stop", ref, "--as", "human"),
    lambda ref, name: ("dismiss", ref),
    lambda ref, name: ("dismiss", "--older-than", "1m", "--force"),
    lambda ref, name: ("task", "new", name, "--goal", name, "--as", "human"),
    lambda ref, name: ("report", "--agent", "doubao", "--title", name),
    lambda ref, name: ("history", "--backfill"),
    lambda ref, name: ("sync",),
]


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(100 if metafunc.config.getoption("--full") else 1))


@posix_only("it puts a script in the place of git")
def test_nothing_private_reaches_the_remote(home, machine, bare, seed):
    chance, me = random.Random(seed), Person(home, "me@example.com")
    people = me, Person(machine("desktop"), "mate@example.com", me.shop)
    said = claude_record("assistant", -50, [{"type": "text", "text": "marker of a reply"}], {"stop_reason": "end_turn"})
    stops = []
    for person in people:
        person.home.program("git", f'#!/bin/sh\necho "$@" >>"$HOME/arguments"\nexec "{TOOLS["git"]}" "$@"\n')
        (excluded := person.shop / "marker-excluded").mkdir()
        person.home.configure(f"exclude: [{excluded}]")
        for folder, name in (person.shop, "coupons"), (person.private, "marker-private"), (excluded, "marker-secret"):
            person.home.write(folder / f"{name}.py", f"{name}\n")
            stops.append((person, folder, name, person.stop(folder, f"Work on {name}", said)))
    me.join(bare, team=True), people[1].join(bare, with_history=chance.random() < 0.5)
    for step in range(10):
        person, folder, name, ref = chance.choice(stops)
        if name == "coupons" and chance.random() < 0.5:
            person = chance.choice(people)
            folder = person.shop
        person.home.settle()
        done = person.home.run(*chance.choice(COMMANDS)(ref, f"{name}-{step}"), cwd=folder, status=None)
        assert done.returncode in (0, 1, 3) and "INTERNAL" not in done.stderr, done.stderr
    me.go_on(me.private, me.stop(me.private, "Work on marker-last", said))
    for person in people:
        arguments = (person.home.path / "arguments").read_text("utf-8")
        assert "it is yours now" in arguments or person is not me
        assert re.findall(r".{0,80}(?:marker of a reply|Work on).{0,80}", arguments) == []
        with suppress(api.HandoffError):
            person.home.sync()
    pushed = everything_in(bare, *people)
    assert b"Work on coupons" in pushed
    assert re.findall(rb".{0,80}marker.{0,80}", pushed) == []
