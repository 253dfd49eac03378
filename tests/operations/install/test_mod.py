"""Claude Code's mod is put in place and taken away. tests/real/test_real_mod.py runs it."""

import json
import re

import pytest
from firing import FILES, PYTHON, fire, settings
from support import SESSION, limit, prompt
from systems import posix_only

from handoff import api
from handoff.errors import HandoffError

MOD = ".claude/skills/handoff-mod"


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def checks(home, status):
    return [check["message"] for check in api.doctor(env=home.env)["checks"] if check["status"] == status]


@pytest.mark.parametrize("everything", [False, True])
def test_each_account_gets_it_and_uninstalling_leaves_each_as_it_was(home, everything):
    home.write(FILES["claude-code"], "{}")
    home.write("second/skills/mine/SKILL.md", "mine")
    folders = [home.path / ".claude", home.path / "second"]
    second = home.env | {"CLAUDE_CONFIG_DIR": str(folders[1])}
    before = list(map(tree, folders))
    for env in home.env, second:
        api.install_hooks(skill=True, env=env)
    for folder in folders:
        assert PYTHON in (folder / "skills/handoff-mod/hooks/register.js").read_text("utf-8")
        assert json.loads((folder / "skills/handoff-mod/.claude-plugin/plugin.json").read_bytes())["name"] == "handoff"
    api.uninstall_hooks(everything=everything, env=home.env)
    assert list(map(tree, folders)) == before


@posix_only("it needs a symbolic link")
def test_accounts_that_share_their_settings_each_get_it(home):
    shared = home.write(FILES["claude-code"], "{}")
    (home.path / "second").mkdir()
    (home.path / "second/settings.json").symlink_to(shared)
    home.write(".handoff/config.yaml", "agents: {claude-code: {roots: [~/second]}}")
    files = api.install_hooks(env=home.env)["files"]
    assert [file["changes"] == ["add the mod"] for file in files] == [False, True, True]


def test_files_of_someone_else_are_neither_replaced_nor_removed(home):
    api.install_hooks(["claude-code"], env=home.env)
    theirs = home.write(f"{MOD}/hooks/register.js", "// mine\n")
    with pytest.raises(HandoffError, match="not a file that handoff wrote"):
        api.install_hooks(env=home.env)
    api.uninstall_hooks(env=home.env)
    assert tree(home.path / MOD) == {theirs.parent: False, theirs: b"// mine\n"}


def test_doctor_says_whether_it_is_there_and_whether_it_is_loaded(home):
    api.install_hooks(["claude-code"], env=home.env)
    assert "The mod is installed, for the menu at a limit and /handoff." in checks(home, "ok")
    (home.path / MOD / "hooks/hooks.json").unlink()
    assert ["the mod" in fault for fault in checks(home, "fault")] == [True]
    api.install_hooks(env=home.env)
    home.claude(prompt(version="2.1.200"))
    assert "The mod is not loaded. It needs version 2.1.287 or later." in checks(home, "note")
    switched_off = settings(home, "claude-code") | {"enabledPlugins": {"handoff@skills-dir": False}}
    home.write(FILES["claude-code"], json.dumps(switched_off))
    assert any("enabledPlugins" in note for note in checks(home, "note"))


def test_it_knows_our_skill_by_the_words_that_the_skill_has(home):
    api.install_hooks(["claude-code"], env=home.env)
    [words] = re.findall(r'OUR_SKILL = "(.+)"', (home.path / MOD / "hooks/register.js").read_text("utf-8"))
    assert f"\ndescription: {words}" in api.skill()


def test_the_fence_lets_its_question_through_and_no_call_of_the_model(home):
    api.install_hooks(["claude-code"], env=home.env)
    home.claude(prompt(), limit())
    api.take(SESSION, actor="codex:new", env=home.env)
    call = {"session_id": SESSION, "tool_name": "AskUserQuestion"}
    assert not fire(home, "claude-code", "PreToolUse", call, tool_use_id="toolu_plugin_6613e2138da6").stdout
    fire(home, "claude-code", "PreToolUse", call, tool_use_id="toolu_01A", status=2)
