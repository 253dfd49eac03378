"""`--help` is grouped and whole, and its examples are real."""

import re
import shlex

import pytest
from typer.main import get_command

from handoff.cli.app import build_app
from handoff.cli.commands import COMMANDS, GROUPS
from handoff.cli.help import EXAMPLES


@pytest.fixture
def help_of(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    top = get_command(build_app())

    def read(*words, option="--help"):
        top.main([*words, option], prog_name="handoff", standalone_mode=False)
        return capsys.readouterr().out

    return read


def test_the_first_screen_has_real_commands_and_leads_to_the_rest(help_of):
    text = help_of()
    assert len(text.splitlines()) < 24 and "--help-all" in text
    shown = re.findall(r"^  (\S.*?)  ", text, re.MULTILINE)
    assert {"hooks install", "run AGENT", "continue", "list --all-agents", "history"} <= set(shown)
    assert {words.split()[0] for words in shown} <= set(COMMANDS)


def test_every_command_is_under_its_heading(help_of):
    sections = {part.partition(":")[0]: part for part in help_of(option="--help-all").split("\n\n")}
    for heading, commands in GROUPS.items():
        assert re.findall(r"^  (\S+)", sections[heading], re.MULTILINE) == list(commands)


def test_no_line_is_cut_short_or_too_wide(help_of):
    for text in help_of(), help_of(option="--help-all"), *map(help_of, COMMANDS):
        assert [line for line in text.splitlines() if len(line) > 80 or re.search(r"[a-z,]\.\.\.$", line)] == []


def test_each_example_is_shown_and_parses(help_of):
    top = get_command(build_app())
    for name, lines in EXAMPLES.items():
        shown = help_of(name).partition("Examples:\n")[2]
        assert [line.strip() for line in shown.splitlines()] == lines
        for line in lines:
            command, (program, *words) = top, shlex.split(line)
            assert (program, words[0]) == ("handoff", name)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context(name, words).args == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hook install", "handoff hooks install"),
        ("hook uninstall codex", "handoff hooks uninstall"),
        ("setup", "handoff hooks install"),
        ("status", "handoff"),
        ("redo", "handoff undo --redo"),
    ],
)
def test_a_slip_is_answered_with_the_command_that_is_meant(home, typed, meant):
    assert f"Did you mean `{meant}`?" in home.run(*typed.split(), status=2).stderr


@pytest.mark.parametrize("line", ["hook", "hook codex", "hook codex install", "hook status prompt"])
def test_no_line_of_a_client_is_taken_for_a_slip(home, line):
    assert home.run(*line.split(), input="{}").stderr == ""
