"""A slip in `exclude` still excludes, or is refused with its cause and its cure."""

import json
import os
import time

import pytest
from support import limit, prompt
from systems import link

from handoff import __version__, api
from handoff.home.config import Config


def excluded(home, *names):
    config = Config(home.env)
    return [name for name in names if config.excludes(str(home.path / name))]


def refused(home):
    """The cause and the cure."""
    with pytest.raises(api.HandoffError) as caught:
        Config(home.env)
    assert caught.value.code == "CONFIG_INVALID"
    return f"{caught.value.message} {caught.value.hint}"


def make(home, *names):
    for name in names:
        (home.path / name).mkdir(parents=True)


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    "entry",
    [
        *(f"~/acme{end}" for end in ["\u00a0", "\u3000", "\u200b", "\u2060/", "\ufeff", "/\u00a0", "/**\u00a0"]),
        *(f"~/acme{end}" for end in ["/*", "/**", "/**/*", "/*/", "/.", "/...", "/*.*", "//", "/api/..", "\\*"]),
        *(f"~/acme{end}" for end in [",", ";", "，", "。", ".", '"', "”", "/,", "/**,", "/*;", "]"]),
        *(f"~/acme{end}" for end in ["# NDA", "/#NDA", "＃客户", " // NDA", " (NDA)", "（客户）", " -- see a/b"]),
        *[
            "~//acme",
            "~/./acme",
            "~/ acme",
            "~/ac\u00adme",
            "~/ＡＣＭＥ",
            "~\\acme",
            "/HOME/acme",
            "/~/acme",
            "~/'acme'",
        ],
    ],
)
def test_a_slip_in_one_entry_still_excludes(home, entry, exists):
    make(home, "acme-public", *["acme"] * exists)
    home.configure(f"exclude:\n  - {entry.replace('HOME', str(home.path))}\n")
    assert excluded(home, "acme", "acme/api", "acme-public", ".") == ["acme", "acme/api"]


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("second", ["~/acme", "HOME/acme", "*/acme", "~/acme/**", "“~/acme”"])
@pytest.mark.parametrize(
    "between", ["\n   - ", "\n    ", "\n    -", ", ", ",", ";", "，", "、", "；", " ", " and ", ":", " | ", "\u3000"]
)
def test_two_paths_in_one_entry_are_both_excluded(home, between, second, exists):
    make(home, "shop", *["other", "acme"] * exists)
    home.configure(f"exclude:\n  - ~/other{between}{second.replace('HOME', str(home.path))}\n")
    assert excluded(home, "other", "acme", "shop", ".") == ["other", "acme"]


@pytest.mark.parametrize(
    "entry",
    ["~/c/{a,b,d}", "~/c/a, b, d", "~/c/a、b、d", "|\n    ~/c/a\n    ~/c/b\n    ~/c/d", "~/c/a\n   - b\n   - d"],
)
def test_a_list_in_one_entry_is_excluded(home, entry):
    make(home, "c/a", "c/b")
    home.configure(f"exclude:\n  - {entry}\n")
    assert excluded(home, "c", "c/a", "c/b", "c/d", "c/e") == ["c/a", "c/b", "c/d"]


@pytest.mark.parametrize("end", ["", "/**", "/new", ", ~/other", "/*/plans"])
@pytest.mark.parametrize(
    "name", ["Smith, Jones", "Smith Jones", "Smith (old)", "Smith#2", "Smith - Jones", "Smith [2024]", "Smith's"]
)
def test_a_real_name_with_punctuation_excludes_only_that_folder(home, name, end):
    make(home, name, "Smith", "Jones")
    home.configure(f"exclude:\n  - ~/{name}{end}\n")
    assert excluded(home, f"{name}/new/plans", "Smith", "Jones") == [f"{name}/new/plans"]


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ("~/caf\u00e9", "cafe\u0301"),
        ("~/cafe\u0301", "caf\u00e9"),
        ("~/Bob’s  files", "Bob's files"),
        ("~/My\\ Files\\ \\(old\\)", "My Files (old)"),
        ('~/"My Files"', "My Files"),
        ("~/Project #2", "Project #2"),
        ("~/客户／甲方", "客户/甲方"),
        ("'*/[id]'", "app/[id]"),
        ("~/client-[ab]", "client-b"),
    ],
)
def test_another_spelling_of_a_name_excludes_it(home, entry, name):
    make(home, name)
    home.configure(f"exclude:\n  - {entry}\n")
    assert excluded(home, name, "shop") == [name]


@pytest.mark.parametrize(
    "entry", ["~/work/link", "~/Work/LINK\u00a0", "~/work/link/**", "~/work/li*", "~/a, ~/work/link"]
)
def test_a_link_excludes_the_folder_that_it_leads_to(home, entry):
    make(home, "work", "disk/acme")
    link(home.path / "work/link", home.path / "disk/acme")
    home.configure(f"exclude:\n  - {entry}\n")
    assert excluded(home, "disk/acme/api", "disk") == ["disk/acme/api"]


@pytest.mark.parametrize(
    "entry", ["~/#archive", "~/(old)", "~/gone /", "~/gone //", "~/Client *", "~/work 2023", "~/a, ."]
)
def test_a_folder_that_is_not_here_does_not_exclude_its_neighbours(home, entry):
    make(home, "work")
    home.configure(f"exclude:\n  - {entry}\n")
    assert excluded(home, "work", ".") == []


@pytest.mark.parametrize(
    "entry",
    [
        "~/shop/secrets",
        "~/shop/secrets/a.pem",
        "*/secrets",
        "**/secrets/**",
        "*.pem",
        "~/shop/**/secrets",
        "~/*/*/*.pem",
    ],
)
def test_an_entry_covers_files_inside_a_project(home, entry):
    home.write("shop/secrets/a.pem", "")
    home.configure(f"exclude: ['{entry}']")
    assert excluded(home, "shop", "shop/secrets.py", "shop/secrets/a.pem") == ["shop/secrets/a.pem"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(home, encoding):
    home.configure("exclude:\r\n  - ~/客户\r\n".encode(encoding))
    assert excluded(home, "客户", "shop") == ["客户"]


@pytest.mark.parametrize(
    "name",
    [
        *["config.yml", "config.yaml.txt", "Config.yaml", "config.json", "config", "config.toml", ".config.yaml"],
        *["conifg.yaml", "config (1).yaml", "settings.yaml", "config.yaml ", "../.config/handoff/config.yaml"],
    ],
)
def test_a_misnamed_file_is_refused_as_soon_as_it_appears(home, name):
    assert excluded(home, "acme") == []
    stray = home.write(f".handoff/{name}", '{"exclude": ["~/acme"]}')
    if name in ("Config.yaml", "config.yaml ") and (home.handoff / "config.yaml").exists():
        pytest.skip("this disk takes it for the right name")
    assert f"{stray.name} is not read" in refused(home)
    assert f"Rename it to {home.handoff / 'config.yaml'}" in refused(home)
    stray.rename(home.handoff / "config.yaml")
    assert excluded(home, "acme") == ["acme"]


def test_a_second_file_is_refused_only_when_it_excludes_more(home):
    home.configure("exclude: [~/acme]")
    home.write(".handoff/config.yml", "exclude: [~/acme]")
    assert excluded(home, "acme") == ["acme"]
    home.write(".handoff/config.yml", "exclude: [~/acme, ~/globex]")
    assert "Move its `exclude` entries" in refused(home)


@pytest.mark.parametrize("name", ["config.yaml.bak", "config.yaml~", ".config.yaml.swp", "config.old.yaml"])
def test_a_backup_is_left_alone(home, name):
    home.write(f".handoff/{name}", "exclude: [~/globex]")
    assert excluded(home, "globex") == []
    home.configure("exclude: [~/acme]")
    assert excluded(home, "acme", "globex") == ["acme"]


def test_a_link_to_a_missing_config_is_refused_despite_the_cache(home):
    assert excluded(home, "acme") == []
    link(home.handoff / "config.yaml", "unmounted/config.yaml")
    assert "cannot be read" in refused(home)


def test_a_cache_that_knew_nothing_of_misnamed_files_is_not_trusted(home):
    home.write(".handoff/config.yml", "exclude: [~/acme]")
    key = [__version__, int(time.time() / 3600), None, None, None]
    home.write(".handoff/cache/settings.json", json.dumps({"key": key, "settings": {}, "email": None}))
    assert "config.yml is not read" in refused(home)


@pytest.mark.parametrize("event", ["start", "prompt", "tool", "stop"])
def test_hooks_pass_and_publish_nothing_while_the_config_is_refused(home, event):
    home.claude(prompt(), limit())
    home.write(".handoff/config.yml", "exclude: [/work]")
    done = home.run("hook", "claude-code", event, input=json.dumps({"session_id": "s", "cwd": "/work/shop"}))
    home.settle()
    assert (done.stdout, done.stderr) == ("", "")
    assert not (home.handoff / "index.git").exists()
    assert not (home.handoff / "latest.json").exists()


@pytest.mark.parametrize("entry", ["~/$USER/acme", "~/${USER}/acme", "~/%USERNAME%/acme", "~/a, $HOME/dev/acme"])
def test_a_variable_inside_an_entry_stands_for_any_name(home, entry):
    home.configure(f"exclude:\n  - {entry}\n")
    assert excluded(home, "dev/acme", "dev/shop") == ["dev/acme"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("Exclude:\n  - ~/acme", "Did you mean exclude?"),
        ("exlude:\n  - ~/acme", "Did you mean exclude?"),
        ("exclude: [~/a]\n---\nexclude: [~/acme]", "several YAML documents"),
        ("agents:\n  exclude:\n    - ~/acme", "line 2: `exclude` is indented"),
        ("account: me\n  exclude:\n  - ~/acme", "line 2: `exclude` is indented"),
        ("account: me\n  exclude：\n  - ~/acme", "line 2: `exclude` is indented"),
        ("account: me\n  exclude\n  - ~/acme", "line 2: `exclude` is indented"),
        ("account: me\n  exlude\n  - ~/acme", "taken in the indented lines"),
        ("notify: |\n  say\n  exclude:\n  - ~/acme", "line 3: `exclude` is indented"),
        ("exclude：\n  - ~/acme", "full-width colon"),
        ("exclude:\n\u00a0\u00a0- ~/acme", "no-break"),
        ("exclude:\n  -~/acme", "no space after it"),
        ("exclude:\n  – ~/acme", "not a plain dash"),
        ("exclude:\n  - */acme", "Put the entry in quotes"),
        ("exclude: ~/a, ~/acme", "a line of its own"),
        ("exclude:\n  - “~/acme”", "straight quotes"),
        ("exclude:\n  - $HOME/acme", "Variables are not expanded"),
        ("exclude:\n  - ～/acme", "only looks like ~"),
    ],
)
def test_a_refusal_names_the_slip(home, config, words, encoding):
    home.configure(config.encode(encoding))
    assert words in refused(home)


@pytest.mark.parametrize(
    "config",
    [
        "  account: me\n  exclude:\n    - ~/acme",
        "{\n  account: me,\n    exclude: [~/acme]\n}",
        "{account: me,\n  exclude: [~/acme]}",
        "notify: rsync --exclude /tmp a b\nexclude:\n- ~/acme  # 客户：甲方",
    ],
)
def test_an_unusual_but_sound_layout_is_read(home, config):
    home.configure(config)
    assert excluded(home, "acme", "shop") == ["acme"]


def diagnosis(home, *entries):
    home.configure(f"exclude: {json.dumps(entries)}")
    result = home.json("doctor", status=None)
    return [(c["status"], c["message"], c["fix"]) for c in result["checks"] if c["subject"] == "exclude"]


def test_doctor_shows_what_each_entry_matches(home):
    make(home, "acme/api", "shop/secrets", "blog/secrets")
    link(home.path / "link", "acme")
    for id in "one", "two":
        home.claude(prompt(cwd=str(home.path / "acme/api")), limit(cwd=str(home.path / "acme/api")), id=id)
    home.claude(prompt(), limit())
    secrets = f"{home.path}/blog/secrets, {home.path}/shop/secrets"
    assert diagnosis(home, "~/link/**", "*/secrets") == [
        ("ok", f"~/link/** matches {home.path / 'acme'}, and keeps out 2 stopped sessions.", None),
        ("ok", f"*/secrets matches {secrets}, and keeps out 0 stopped sessions.", None),
    ]


@pytest.mark.parametrize(
    ("entry", "fix"),
    [
        ("~/clients/acne", "Did you mean ~/clients/acme?"),
        ("~/client/acme/**", "Did you mean ~/clients/acme?"),
        ("~/acme", "Did you mean ~/clients/acme?"),
        ("~/zzz", "Check its spelling in config.yaml."),
        ("*/zzz", "Check its spelling in config.yaml."),
    ],
)
def test_doctor_warns_of_an_entry_that_matches_nothing(home, entry, fix):
    make(home, "clients/acme")
    message = f"{entry} matches no folder on this machine, and keeps out 0 stopped sessions."
    assert diagnosis(home, entry) == [("note", message, fix.replace("/", os.sep))]


def test_doctor_says_when_an_entry_was_read_loosely(home):
    make(home, "acme", "globex")
    [(status, message, fix)] = diagnosis(home, "~/acme, ~/globex")
    assert status == "note"
    assert f"matches {home.path / 'acme'}, {home.path / 'globex'}," in message
    assert "one path on each line" in fix
