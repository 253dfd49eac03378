"""Homes that earlier versions wrote. They are never regenerated."""

import json
import sys
import tarfile

import pytest
from support import ROOT, SESSION, refusal
from systems import posix_only

from handoff import api


@pytest.fixture(params=sorted((ROOT / "tests" / "stored").glob("format-*")), ids=lambda path: path.name)
def stored(request, home):
    with tarfile.open(request.param / "home.tar.gz") as archive:
        archive.extractall(home.path, filter="data")
    home.env["HANDOFF_HOST"] = "reader"
    return request.param


def as_known(found, expected):
    """Later versions may add keys."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: as_known(found[key], expected[key]) for key in expected}
    if isinstance(found, list) and isinstance(expected, list):
        return [as_known(*pair) for pair in zip(found, expected, strict=True)]
    return found


def test_it_opens_whole(home, stored):
    for command, expected in json.loads((stored / "expected.json").read_text(encoding="utf-8")).items():
        found = home.json(*command.split())
        assert (as_known(found, expected), found["problems"]) == (expected, [])
    assert home.json("validate")["errors"] == []
    assert "carried at" in home.json("show", SESSION)["brief"]
    assert refusal(api.take, "release", actor="opencode", env=home.env) == "TASK_CLIENT_REVOKED"


def test_it_takes_new_writes(home, stored):
    before = home.commits()
    assert api.task_answer("release", True, actor="human", env=home.env)["question"]["answer"] == "approved"
    assert home.commits() > before
    home.git("fsck", "--strict")


@posix_only("they were installed on Linux")
def test_its_installed_hooks_run_and_can_be_removed(home, stored):
    text = (stored / "claude-settings.json").read_text("utf-8").replace("PYTHON", sys.executable)
    path = home.write(".claude/settings.json", text.replace("/home/dev", str(home.path)))
    command = json.loads(path.read_text("utf-8"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    home.run("list")
    assert "写发布稿" in json.dumps(
        json.loads(home.run("-c", command, program=["sh"], input='{"cwd": "/home/dev/shop"}').stdout),
        ensure_ascii=False,
    )
    home.run("hooks", "uninstall", "claude-code")
    assert "handoff" not in path.read_text("utf-8")
