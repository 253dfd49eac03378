"""A dry run leaves every file as it was."""

import pytest
from support import limit, prompt

from handoff.cli.app import build_app

LINES = ["refresh", "init", "init --remote {}", "init --remote {} --with-history", "hooks install", "hooks uninstall"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if not path.is_symlink()}


@pytest.mark.parametrize("used_before", [False, True])
def test_no_dry_run_writes(home, machine, bare, used_before, monkeypatch, capsys):
    del home.env["HANDOFF_HOST"]
    monkeypatch.delenv("HANDOFF_HOST")
    machine("desktop").join(bare)
    if used_before:
        home.report("Draft")
        (home.handoff / "cache" / "view").unlink()
    home.claude(prompt(), limit())
    before = contents(home.path.parent)
    for line in LINES:
        assert not build_app()([*line.format(bare).split(), "--dry-run"], standalone_mode=False)
        assert contents(home.path.parent) == before, line
    said = capsys.readouterr().err
    assert "Claude Code on " in said
    assert ("Doubao on " in said) == used_before
