"""What `exclude` covers, and how a slip in it is refused with its cause and its cure."""

import json
import os
import time

import pytest
from support import SESSION, limit, prompt, tool_call
from systems import delete, link
from traces import assert_sound, in_objects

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


def with_entry(home, entry):
    home.configure(f"exclude:\n  - {entry.replace('HOME/', f'{home.path}/')}\n")


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    "entry",
    [
        *(f"~/acme{end}" for end in ["\u00a0", "\u3000", "\u200b", "\u2060/", "\ufeff", "/\u00a0", "/**\u00a0"]),
        *(f"~/acme{end}" for end in ["/*", "/**", "/**/*", "/*/", "/.", "/...", "/*.*", "//", "/api/..", "\\*"]),
        *["~//acme", "~/./acme", "~/ acme", "~/ac\u00adme", "~/ＡＣＭＥ", "/HOME/acme"],
    ],
)
def test_an_entry_is_read_as_a_person_reads_it(home, entry, exists):
    make(home, "acme-public", *["acme"] * exists)
    with_entry(home, entry)
    assert excluded(home, "acme", "acme/api", "acme-public", ".") == ["acme", "acme/api"]


@pytest.mark.parametrize(
    "entry",
    [
        *(f"~/acme{end}" for end in [",", ";", "，", "。", ".", '"', "”", "/,", "/**,", "/*;", " // NDA", "/#NDA"]),
        *(f"~/other{between}~/acme" for between in ["\n   - ", "\n    ", ", ", ",", "、", " ", " and ", ":"]),
        *["~/other, HOME/acme", "~/other */acme", "|\n    ~/a\n    ~/b", "~/c/{a,b}", "/~/acme", "~/'acme'"],
        *["~/$USER/acme", "~/${USER}/acme", "~/%USERNAME%/acme", "~/My\\ Files", '~/"My Files"'],
    ],
)
def test_an_entry_that_is_not_one_path_is_refused(home, entry):
    with_entry(home, entry)
    assert "Write " in refused(home)


@pytest.mark.parametrize(
    "entry",
    [
        *(f"~/clients/{name}" for name in ["acne", "acm", "amce", "acmee", "ac-me", "gone, acme", "acne/*/keys"]),
        *(f"~/clients/acme{end}" for end in ["]", "# NDA", "＃客户", " (NDA)", " -- see a/b"]),
        *["~/client/acme/**", "~/acme", "/clients/acme", "/Users/dev/clients/acme", "~/clients/a\n   - acme"],
    ],
)
def test_a_near_miss_is_refused_as_soon_as_the_folder_appears(home, entry):
    with_entry(home, entry)
    assert excluded(home, "shop") == []
    make(home, "clients/acme")
    assert f"is not on this machine, but {os.path.join('~', 'clients', 'acme')} is" in refused(home)


def test_an_entry_may_resemble_a_folder_that_is_excluded_too(home):
    make(home, "client-1")
    home.configure("exclude: [~/client-1, ~/client-2]")
    assert excluded(home, "client-1", "client-2", "shop") == ["client-1", "client-2"]


@pytest.mark.parametrize("removal", ["none", "by git", "by hand"])
def test_a_work_tree_of_an_excluded_repository_is_excluded(home, removal):
    for name in "acme", "shop":
        home.git("worktree", "add", "-q", home.path / "trees" / name, cwd=home.repository(name))
    home.configure("exclude: [~/acme, ~/shop/private]")
    if removal == "by git":
        Config(home.env)
        home.git("worktree", "remove", home.path / "trees/acme", cwd=home.path / "acme")
    elif removal == "by hand":
        delete(home.path / "trees/acme")
    hidden = ["trees/acme", "trees/acme/api", "trees/shop/private/a"]
    assert excluded(home, *hidden, "trees", "trees/shop") == hidden


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("Read private/new.md, then cart.py.", "Read §, then cart.py."),
        ("cat <./private/a >>HOME/acme/b --to=~/acme", "cat <§ >>§ --to=§"),
        ("cd private && lp merger.md", "cd § && lp §"),
        ("Print Zebra plan.pdf or private/Zebra\\ plan.pdf", "Print § or §"),
        ('open "../acme/Q3 prices.xls"', 'open "§"'),
        ("请看private/new.md和key.pem文件", "请看§和§文件"),
        ("Summarise merger.…", "Summarise §…"),
        ("Keep README.md and the secrets of acme", "Keep README.md and the secrets of acme"),
    ],
)
def test_the_name_of_an_excluded_file_is_masked(home, text, published):
    for name in "private/merger.md", "private/Zebra plan.pdf", "private/README.md", "README.md":
        home.write(f"shop/{name}", "")
    home.configure("exclude: [~/shop/private, ~/acme, '*.pem', '*/secrets']")
    stop = {"cwd": str(home.path / "shop"), "title": text.replace("HOME", str(home.path))}
    masked = Config(home.env).without_excluded_names(stop)
    assert masked["title"] == published.replace("§", "[excluded]")
    assert Config(home.env).without_excluded_names(masked) == masked


def test_no_command_publishes_the_name_of_an_excluded_file(home):
    shop, name = home.repository("shop"), "private/zebracorn.md"
    home.write(shop / name, "")
    home.configure("share: conversation\nexclude: [~/shop/private]")
    home.claude(prompt(f"Edit {name}", cwd=str(shop)), tool_call(command=f"scp {name} host:"), limit(cwd=str(shop)))
    api.report("doubao", f"Read {name}", cwd=str(shop), specs=[str(shop / name)], env=home.env)
    home.sync()
    api.take(SESSION, actor="codex:next", env=home.env)
    home.run("task", "new", "print", "--goal", f"Print {name}", "--as", "codex:next", cwd=shop)
    api.task_checkpoint("print", "draft", next_step=f"Send {name}", actor="codex:next", env=home.env)
    home.sync()
    commits = home.commits()
    home.sync()
    assert (in_objects(home.handoff / "index.git"), home.commits()) == (False, commits)
    assert_sound(home)


@pytest.mark.parametrize("end", ["", "/**", "/new", "/*/plans"])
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


@pytest.mark.parametrize("entry", ["~/work/link", "~/Work/LINK\u00a0", "~/work/link/**", "~/work/li*"])
def test_a_link_excludes_the_folder_that_it_leads_to(home, entry):
    make(home, "work", "disk/acme")
    link(home.path / "work/link", home.path / "disk/acme")
    home.configure(f"exclude:\n  - {entry}\n")
    assert excluded(home, "disk/acme/api", "disk") == ["disk/acme/api"]


@pytest.mark.parametrize(
    "entry",
    ["~/#archive", "~/(old)", "~/gone /", "~/gone //", "~/Client *", "~/work-2023", "/mnt/disk/work", "~/Smith, Jones"],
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
@pytest.mark.sampled(2)
def test_hooks_pass_and_publish_nothing_while_the_config_is_refused(home, event):
    home.claude(prompt(), limit())
    home.write(".handoff/config.yml", "exclude: [/work]")
    done = home.run("hook", "claude-code", event, input=json.dumps({"session_id": "s", "cwd": "/work/shop"}))
    home.settle()
    assert (done.stdout, done.stderr) == ("", "")
    assert not (home.handoff / "index.git").exists()
    assert not (home.handoff / "latest.json").exists()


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


def test_on_macos_doctor_enters_a_guarded_folder_only_if_the_entry_names_it(home, monkeypatch):
    monkeypatch.setattr("handoff.base.system.MACOS", True)
    make(home, "Documents/shop/secrets")
    home.configure("exclude: ['*/secrets', '~/Documents/*/secrets']")
    checks = api.doctor(env=home.env)["checks"]
    assert [check["status"] for check in checks if check["subject"] == "exclude"] == ["note", "ok"]


@pytest.mark.parametrize("entry", ["~/zzz", "*/zzz"])
def test_doctor_warns_of_an_entry_that_matches_nothing(home, entry):
    message = f"{entry} matches no folder on this machine, and keeps out 0 stopped sessions."
    assert diagnosis(home, entry) == [("note", message, "Check its spelling in config.yaml.")]


def test_a_stop_is_withdrawn_though_its_work_tree_went_before_the_entry_came(home):
    main, linked = home.repository("acme"), home.path / "linked"
    home.git("worktree", "add", "-q", linked, cwd=main)
    home.claude(prompt(cwd=str(linked)), limit(cwd=str(linked)))
    assert len(home.sessions()) == 1
    home.git("worktree", "remove", linked, cwd=main)
    home.configure("exclude: [~/acme]")
    assert [home.sessions(), home.sessions()] == [[], []]


def test_a_file_that_is_named_with_the_wrong_extension_is_refused(home):
    home.write("shop/merger.md", "")
    home.configure("exclude: [~/shop/merger.txt]")
    assert "merger.md is" in home.json("refresh", status=3)["error"]["message"]
