"""The hooks that are installed on Windows, each run as its client would run it.

Elsewhere sh stands in for Git Bash, PowerShell needs tests/platforms/run, and cmd is skipped.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from support import ROOT, SESSION, limit, prompt
from systems import WINDOWS

from handoff import api
from handoff.agents import agent_named
from handoff.base import system
from handoff.home import hook_log
from handoff.home.places import Places

ODD = "O'Neil’s 项目 (x86) & $co 100%TMP%"
FOUND = {name: shutil.which(name) for name in ("pwsh", "powershell", "cmd")} if WINDOWS else {}
POWERSHELLS = ("pwsh", "powershell")
SHELLS = {
    "claude-code": ("sh", *POWERSHELLS),
    "codebuddy": ("sh", *POWERSHELLS, "cmd"),
    "workbuddy": ("sh",),
    "codex": (*POWERSHELLS, "cmd"),
    "gemini": POWERSHELLS,
    "qwen": POWERSHELLS,
    "copilot": POWERSHELLS,
    "kimi": ("cmd",),
}
# What a client adds to a line for PowerShell.
ENDINGS = {
    "gemini": "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }",
    "claude-code": "\n; if (-not $?) { if ($LASTEXITCODE -eq 2) { exit 2 } }",
}
in_each_shell = pytest.mark.parametrize(("agent", "shell"), [(a, shell) for a in SHELLS for shell in SHELLS[a]])


@pytest.fixture
def run(request, home, shell):
    """Runs a line in the shell. Where there is no Windows PowerShell, PowerShell 7 passes arguments in its way."""
    given = request.config.getoption("--powershell") if shell in POWERSHELLS else None
    if not (program := FOUND.get(shell) or given or shutil.which(shell, path=home.env["PATH"])):
        pytest.skip(f"there is no {shell} here")
    legacy = "$PSNativeCommandArgumentPassing = 'Legacy'; " if shell == "powershell" else ""

    def run(line, payload, ending=""):
        command = [program, "-NoProfile", "-Command", legacy + line + ending]
        command = {"sh": [program, "-c", line], "cmd": f'"{program}" /d /s /c "{line}"'}.get(shell, command)
        env = home.env | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        streams = {"input": json.dumps(payload, ensure_ascii=False), "capture_output": True, "encoding": "utf-8"}
        streams["errors"] = "replace"  # cmd's own messages are in its code page
        return subprocess.run(command, env=env, cwd=home.path, timeout=120, start_new_session=True, **streams)

    return run


@pytest.fixture
def python(home):
    """An environment of its own, in a folder whose name every shell would trip over."""
    venv.create(folder := home.path / ODD / "venv", symlinks=not WINDOWS)
    packages = next(folder.glob("[Ll]ib/**/site-packages"))
    (packages / "outer.pth").write_text("\n".join([str(ROOT), *sys.path]), encoding="locale")
    return folder / ("Scripts/python.exe" if WINDOWS else "bin/python")


def install(home, agent, python, **options):
    """The settings that are written on Windows."""
    home.handoff = home.path / ODD / "home"
    home.write(home.handoff / "config.yaml", "account: dev\n")  # or git.exe would be asked
    env = home.env | {"HANDOFF_HOME": str(home.handoff)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(system, "WINDOWS", True)
        patch.setattr(sys, "executable", str(python))
        path = Path(api.install_hooks([agent], env=env, **options)["files"][0]["path"])
        assert api.install_hooks([agent], env=env, **options)["files"] == []
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text(encoding="utf-8")), env


def line_for(settings, event):
    if isinstance(hooks := settings["hooks"], list):
        return next(hook["command"] for hook in hooks if hook["event"] == event)
    return hooks[event][0]["hooks"][0]["command"]


@in_each_shell
def test_a_session_is_briefed_and_one_whose_work_was_taken_is_fenced(home, agent, run, python):
    settings, env = install(home, agent, python)
    client, ending = agent_named(agent), ENDINGS.get(agent, "")
    home.claude(prompt("添加优惠券", cwd="/work/商店"), limit(cwd="/work/商店"))
    api.task_new("coupons", "Add coupons", actor=f"{agent}:old", env=env)
    api.take("coupons", actor="human", force=True, env=env)
    payload = {"session_id": "new", "cwd": "/work/商店", "prompt": "继续"}
    told = run(line_for(settings, "SessionStart"), payload, ending)
    if client.briefs_at != "start":
        event = client.prompt_event if client.briefs_at == "prompt" else "PostToolUse"
        told = run(line_for(settings, event), payload, ending)
    text = json.dumps(json.loads(told.stdout), ensure_ascii=False) if told.stdout[:1] == "{" else told.stdout
    assert (told.returncode, told.stderr, SESSION in text, "添加优惠券" in text) == (0, "", True, True)
    refused = run(line_for(settings, client.prompt_event), payload | {"session_id": "old"}, ending)
    status, said = (0, refused.stdout) if client.refusal("prompt", "") else (2, refused.stderr)
    assert (refused.returncode, "handed over to a person" in said) == (status, True)


@in_each_shell
def test_a_prompt_passes_when_handoff_is_gone_and_the_cause_is_noted(home, agent, run):
    settings, env = install(home, agent, home.path / ODD / "gone" / "python.exe")
    before = set(os.listdir(home.path))
    done = run(line_for(settings, agent_named(agent).prompt_event), {}, ENDINGS.get(agent, ""))
    assert (done.returncode, done.stdout) == (0, "")
    assert "python" in hook_log.unstarted(Places(env), agent).lower()
    assert set(os.listdir(home.path)) - before <= {".cache", ".config", ".local", "AppData"}, "PowerShell's own"


@pytest.mark.parametrize("shell", SHELLS["claude-code"])
def test_an_earlier_status_line_keeps_its_input_output_and_status(home, shell, run, python):
    script = home.write("line.py", "import json, sys\nprint(ascii(json.load(sys.stdin.buffer)['cwd']))\nsys.exit(7)\n")
    theirs = f'{"" if shell == "sh" else "& "}"{Path(sys.executable).as_posix()}" \'{script}\' "#>"'
    original = json.dumps({"statusLine": {"type": "command", "command": theirs}})
    path = home.write(".claude/settings.json", original)
    settings, env = install(home, "claude-code", python, status_line=True)
    window = {"five_hour": {"used_percentage": 99, "resets_at": 1798210000}}
    done = run(settings["statusLine"]["command"], {"cwd": "商店", "rate_limits": window})
    assert (done.returncode, done.stdout, done.stderr) == (7, ascii("商店") + "\n", "")
    assert "1798210000, 99" in (home.handoff / "state/usage/claude-code.json").read_text("utf-8")
    api.uninstall_hooks(env=env)
    assert path.read_text("utf-8") == original


def test_an_entry_of_an_earlier_release_is_mended_in_place_and_can_be_removed(home):
    old = {"type": "command", "command": '"C:\\Program Files\\python.exe" -P -m handoff hook qwen start'}
    path = home.write(".qwen/settings.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [old]}]}}))
    settings, env = install(home, "qwen", "C:\\Program Files\\python.exe")
    entries = [entry for groups in settings["hooks"].values() for group in groups for entry in group["hooks"]]
    assert [entry["shell"] for entry in entries] == ["powershell"] * 6
    assert "& 'C:\\Program Files\\python.exe' -P" in entries[0]["command"]
    api.uninstall_hooks(env=env)
    assert "handoff" not in path.read_text("utf-8")
