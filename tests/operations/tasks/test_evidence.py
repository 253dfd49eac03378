"""The record guides, the files prove."""

import sys

import pytest
from support import refusal

from handoff import api

REMOTE = "https://example.com/acme/reports.git"


@pytest.fixture
def project(home, monkeypatch):
    """Two of three steps are done."""
    path = home.repository("reports", remote=REMOTE)
    monkeypatch.chdir(path)
    for name in "sales.csv", "style/a.css", "out/clean.csv", "out/chart.png":
        home.write(path / name, name, modified=-100_000)
    who = {"actor": "codex:one", "env": home.env}
    steps = ["clean", "chart", "pdf"]
    api.task_new("report", "Report", inputs=["sales.csv", "style"], steps=steps, expects=["pdf=report.pdf"], **who)
    api.task_checkpoint("report", "clean", inputs=["sales.csv"], artifacts=["out/clean.csv"], **who)
    api.task_checkpoint("report", "chart", artifacts=[path / "out/chart.png"], checks=["looked at it"], **who)
    return path


def verified(home):
    result = api.task_verify("report", env=home.env)
    assert result["ok"] == (not result["findings"])
    return [finding["code"] for finding in result["findings"]], result["skip"], result["resume_from"]


@pytest.mark.parametrize(
    ("changed", "removed", "expected"),
    [
        (None, None, ([], ["clean", "chart"], "pdf")),
        ("sales.csv", None, (["INPUT_CHANGED"], [], "clean")),
        ("style/new.css", None, (["INPUT_CHANGED"], ["clean"], "chart")),
        ("out/chart.png", None, (["ARTIFACT_CHANGED"], ["clean"], "chart")),
        ("sales.csv", "out/chart.png", (["INPUT_CHANGED", "ARTIFACT_MISSING"], [], "clean")),
    ],
)
def test_a_change_invalidates_the_steps_built_on_it(home, project, changed, removed, expected):
    if changed:
        home.write(project / changed, "different")
    if removed:
        (project / removed).unlink()
    assert verified(home) == expected
    home.run("task", "verify", "report", status=1 if expected[0] else 0)


def test_redoing_one_step_does_not_vouch_for_the_next(home, project):
    home.write(project / "sales.csv", "new figures")
    api.task_checkpoint("report", "clean", artifacts=["out/clean.csv"], actor="codex:one", env=home.env)
    assert verified(home) == (["INPUT_CHANGED"], ["clean"], "chart")


def test_what_was_made_but_never_recorded_is_pointed_out(home, project):
    home.write(project / "report.pdf", "made just before the stop")
    home.write(project / "out/table.png", "so was this")
    result = api.task_verify("report", env=home.env)
    assert (result["ok"], result["unrecorded"]) == (True, ["report.pdf", "out/table.png"])


def test_another_machine_finds_the_project_by_its_remote(home, machine, bare, project, monkeypatch):
    desktop = machine("desktop")
    home.join(bare), desktop.join(bare)
    monkeypatch.chdir(desktop.path)
    clone = project.rename(desktop.path / "elsewhere")
    assert refusal(verified, desktop) == "PROJECT_NOT_FOUND"
    monkeypatch.chdir(clone / "out")
    assert verified(desktop) == ([], ["clean", "chart"], "pdf")


def test_a_missing_or_temporary_artifact_is_called_out(home, project):
    command = "task", "checkpoint", "report", "pdf", "--as", "codex:one", "--artifact"
    assert "ARTIFACT_MISSING" in home.run(*command, "nothing.pdf", status=3).stderr
    assert "temporary folder" in home.run(*command, home.write("tmp/report.pdf", "x")).stderr


def test_a_stored_command_is_shown_and_runs_only_when_the_user_says_so(home):
    api.task_new("report", "Report", checks=["echo ran > marker; exit 4"], actor="human", env=home.env)
    assert "echo ran" in home.run("task", "verify", "report").stdout
    home.run("task", "verify", "report", "--run-checks", status=3)
    assert not (home.path / "marker").exists()
    assert (
        home.json("task", "verify", "report", "--run-checks", "--yes", status=1)["findings"][0]["code"]
        == "CHECK_FAILED"
    )
    assert (home.path / "marker").read_text("utf-8") == "ran\n"


@pytest.mark.parametrize(
    ("code", "flags", "status"),
    [
        ("print(1)", [], "done"),
        ("exit(1)", [], "unknown"),
        ("import time; time.sleep(60)", ["--timeout", "0.2s"], "unknown"),
    ],
)
def test_only_exit_0_makes_an_effect_done(home, code, flags, status):
    api.task_new("report", "Report", actor="human", env=home.env)
    command = "task", "run", "report", "send", "--as", "human", "--json", *flags, "--", sys.executable, "-c", code
    home.run(*command, status=0 if status == "done" else 3)
    assert [effect["status"] for effect in api.show("report", env=home.env)["task"]["effects"]] == [status]
    assert f"EFFECT_{status.upper()}" in home.run(*command, status=3).stderr


def test_a_command_that_does_not_exist_begins_nothing(home):
    api.task_new("report", "Report", actor="human", env=home.env)
    home.run("task", "run", "report", "send", "--as", "human", "--", "no-such-program", status=2)
    assert verified(home) == ([], [], None)


def test_remaking_an_artifact_invalidates_the_steps_after_it(home, project):
    home.write(project / "out/clean.csv", "cleaned again")
    api.task_checkpoint("report", "clean", artifacts=["out/clean.csv"], actor="codex:one", env=home.env)
    assert verified(home) == (["INPUT_CHANGED"], ["clean"], "chart")


def test_settling_an_effect_that_was_never_begun_warns(home, project):
    api.task_effect("report", "send", "begin", actor="codex:one", env=home.env)
    assert "Begun: send" in api.task_effect("report", "Send", "done", actor="codex:one", env=home.env)["warnings"][0]
