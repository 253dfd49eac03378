"""What an order that is in force does to new commits, and to copies of old ones."""

import json

from support import OTHER, SESSION, at, limit, prompt
from traces import TEXT, assert_sound, on_machine

from handoff import api
from handoff.formats.orders import Order
from handoff.home.config import Config
from handoff.home.forgotten import put_in_force

BLANK = Order("ab12" * 4, at(0), "laptop")


def test_a_scan_publishes_and_caches_neither_the_text_nor_the_session(home):
    put_in_force(Config(home.env), [BLANK.with_text(TEXT).with_names([OTHER.encode()], [])])
    shop = home.repository("shop", remote="git@example.com:zebracorn-holdings/shop")
    home.claude(
        prompt(f"Bill {TEXT}"), limit(cwd=str(home.repository("copy", remote=f"https://example.com/{TEXT}/shop")))
    )
    home.claude(prompt("Quagga"), limit(-20, resets=200), id=OTHER)
    api.sync(env=home.env)
    assert (home.titles(), home.check("claude-code")["until"]) == (["Bill forgotten-ab12"], at(200))
    told = home.run("hook", "codex", "start", input=json.dumps({"cwd": str(shop)})).stdout
    assert "in this project was stopped" in told
    assert on_machine(home) == on_machine(home, b"quagga") == [] != on_machine(home, SESSION.encode())
    assert_sound(home)
