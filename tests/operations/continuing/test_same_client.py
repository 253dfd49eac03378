"""The same client goes on in a copy of its conversation: on another machine, or on another account."""

import json

import pytest
from stand_ins import install, stop_claude
from support import OTHER, SESSION, answer, turn


@pytest.fixture
def shop(home):
    folder = home.repository("shop", "git@example.com:acme/shop.git")
    stop_claude(home, folder)
    return folder


def go(home, folder, *options, status=0):
    return json.loads(home.run("continue", *options, "--json", cwd=folder, status=status).stdout)


def test_on_the_other_machine_it_comes_first_once_it_is_free_and_has_the_conversation(home, shop, machine, bare):
    desktop = machine("desktop")
    for each in home, desktop:
        each.join(bare)
    clone = desktop.repository("clone", "git@example.com:acme/shop.git")
    install(desktop, "claude")
    install(desktop, "codex")
    desktop.codex(*turn(), *answer(), id=OTHER)
    desktop.configure("continue_with: [codex]")

    def chosen(minutes, *options):
        desktop.set_time(minutes)
        return go(desktop, clone, "--dry-run", *options)["agent"]

    desktop.sync()
    assert chosen(121) == "codex"
    (shop / "coupons.py").write_text("RATE = 1\n")
    home.run("carry", SESSION, cwd=shop)
    desktop.sync()
    assert [chosen(0), chosen(121), chosen(121, "--with", "codex")] == ["codex", "claude-code", "codex"]
