"""A slow or missing git does not change whose account it is."""

import pytest
from support import refusal
from systems import TOOLS

from handoff.home import git_email
from handoff.home.config import Config

EMAIL = "dev@example.com"


@pytest.fixture
def account(home):
    home.write(".gitconfig", f"[user]\nemail = {EMAIL}\n")
    return lambda: Config(home.env).account("codex")


def delay_git(home, seconds):
    home.program("git", f'#!/bin/sh\nsleep {seconds}\nexec "{TOOLS["git"]}" "$@"\n')


def test_the_first_answer_is_waited_for(home, account):
    delay_git(home, 1.2)
    assert account() == EMAIL


@pytest.mark.parametrize("lapse", ["an hour passes", "the settings change"])
def test_the_last_answer_stands_while_git_hangs(home, account, monkeypatch, lapse):
    account()
    delay_git(home, 60)
    monkeypatch.setattr(git_email, "_SHORT_WAIT", 0.05)
    monkeypatch.setattr(git_email, "_LONG_WAIT", 0.05)
    if lapse == "an hour passes":
        monkeypatch.setattr(git_email, "HOUR", 1)
    else:
        home.write(".gitconfig", f"[user]\nname = Dev\nemail = {EMAIL}\n")
    assert account() == EMAIL


def test_a_git_that_never_answered_is_an_error_unless_the_label_is_configured(home, account, monkeypatch):
    delay_git(home, 60)
    monkeypatch.setattr(git_email, "_LONG_WAIT", 0.05)
    assert refusal(account) == "GIT_FAILED"
    home.configure("account: work")
    assert account() == "work"


def test_a_run_without_git_does_not_decide_for_later_ones(home, account):
    assert Config({**home.env, "PATH": str(home.path / "tmp")}).account("codex") == "laptop"
    assert account() == EMAIL
