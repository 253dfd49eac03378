"""A successor gets the instruction files that the first client loaded, and nothing else comes in by that way."""

import json

import pytest
from support import SESSION, limit, prompt, tool_call, tool_result

from handoff import api
from handoff.rules.instructions import ROOM

RULE = "Never edit the migrations."
TOKEN = "ghp_" + "Zq8Xw3Lk5Vb7Nm2Rt9Yc4Hd6Fg1Js0Pa3Ue5"


@pytest.fixture
def shop(home):
    return home.repository("shop")


def write(home, folder, files):
    for name, text in files.items():
        home.write(folder / name, text)


def taken(home, shop, *records, by="codex"):
    home.claude(prompt(cwd=str(shop)), *records, limit(cwd=str(shop)))
    return api.take(SESSION, actor=f"{by}:next", env=home.env)


def edit(path):
    return tool_call("Edit", file_path=str(path)), tool_result()


def commit(home, shop):
    home.git("add", ".", cwd=shop)
    git = "git", "-c", "user.name=D", "-c", "user.email=d@example.com", "commit", "-m", "Add the rules"
    home.run("GIT_COMMITTER_DATE=2026-12-01T00:00:00Z", *git, program=("env",), cwd=shop)


def test_the_files_go_along_redacted_with_their_imports_and_are_not_published(home, shop):
    files = {
        "CLAUDE.md": f"{RULE}\nLog in with {TOKEN}\nSee @docs/style.md, and not `@docs/quoted.md`.",
        "docs/style.md": "IMPORTED @../CLAUDE.md",
        "docs/quoted.md": "QUOTED",
        "CLAUDE.local.md": "LOCAL",
        ".claude/rules/api/errors.md": "SCOPED",
        "src/CLAUDE.md": "NESTED",
        "other/CLAUDE.md": "ELSEWHERE",
        "GEMINI.md": "FOREIGN",
    }
    write(home, shop, files)
    text = taken(home, shop, *edit(shop / "src/cart.py"))["brief"]
    assert [word for word in (RULE, "IMPORTED", "LOCAL", "SCOPED", "NESTED") if text.count(word) != 1] == []
    assert [word for word in (TOKEN, "QUOTED", "ELSEWHERE", "FOREIGN") if word in text] == []
    assert RULE in api.show(SESSION, full=True, env=home.env)["digest"]
    assert RULE not in home.git("cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize(
    ("files", "by"),
    [
        ({"CLAUDE.md": RULE}, "copilot"),
        ({"CLAUDE.md": RULE, "AGENTS.md": RULE}, "codex"),
        ({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": RULE}, "codex"),
        ({"AGENTS.md": RULE}, "codex"),
    ],
)
def test_a_file_that_the_successor_loads_is_not_repeated(home, shop, files, by):
    write(home, shop, files)
    assert RULE not in taken(home, shop, by=by)["brief"]


def test_an_import_or_a_link_brings_in_no_secret_excluded_or_outside_file(home, shop):
    private = {".env": "", "private/notes.md": "", ".mcp.json": "", "../outside.md": "", "keys.md": f"key {TOKEN}"}
    write(home, shop, {name: f"UNSEEN {text}" for name, text in private.items()})
    imports = " ".join(f"@{name}" for name in (*private, "~/outside.md", shop.parent / "outside.md"))
    write(home, shop, {"CLAUDE.md": f"{RULE} {imports}"})
    home.configure(f"exclude: [{shop}/private]")
    result = taken(home, shop)
    assert RULE in result["brief"] and "UNSEEN" not in result["brief"]
    assert "notes.md" not in str(result)
    assert "not passed on (.env, .mcp.json, keys.md)" in result["warnings"][0]


@pytest.mark.skipif("sys.platform == 'win32'", reason="it needs a link to a file")
def test_a_rule_file_that_is_a_link_out_of_the_project_is_not_read(home, shop):
    (shop / "CLAUDE.md").symlink_to(home.write("outside.md", "UNSEEN"))
    result = taken(home, shop)
    assert "UNSEEN" not in result["brief"] and "not passed on (CLAUDE.md)" in result["warnings"][0]


def test_what_a_session_wrote_does_not_become_a_rule(home, shop):
    write(home, shop, {"CLAUDE.md": RULE})
    commit(home, shop)
    write(home, shop, {"CLAUDE.md": f"{RULE} PLANTED", "CLAUDE.local.md": "PLANTED"})
    result = taken(home, shop, *edit(shop / "CLAUDE.md"), *edit(shop / "CLAUDE.local.md"))
    assert RULE in result["brief"] and "PLANTED" not in result["brief"]


def test_the_person_is_told_in_one_line_what_the_successor_lacks(home, shop):
    own = [str(home.write(path, "UNSEEN")) for path in (".claude/CLAUDE.md", shop.parent / "CLAUDE.local.md")]
    home.write(".claude.json", json.dumps({"mcpServers": {"tracker": {"env": {"KEY": "UNSEEN"}}}}))
    home.write(".codex/config.toml", '[mcp_servers.the-docs]\ncommand = "docs"\n')
    calls = [record for name in ("tracker", "the_docs") for record in (tool_call(f"mcp__{name}__get"), tool_result())]
    result = taken(home, shop, *calls)
    [line] = result["warnings"]
    assert "(tracker)" in line and all(path in line and path in result["brief"] for path in own)
    assert "UNSEEN" not in str(result)


def test_long_files_share_the_room_and_say_that_they_are_cut(home, shop):
    write(home, shop, {"CLAUDE.md": "Keep it plain.\n" * 3000, "CLAUDE.local.md": RULE})
    rules = taken(home, shop)["brief"].partition("## The project's rules")[2]
    assert RULE in rules and "it is cut" in rules and len(rules) < ROOM + 500


def test_a_prompt_has_the_rules_and_nothing_that_is_only_for_people(home, shop):
    write(home, shop, {"CLAUDE.md": RULE})
    home.program("codex", "#!/bin/sh\n")
    home.claude(prompt(cwd=str(shop)), tool_call(command="npm publish"), limit(cwd=str(shop)))
    done = home.run("continue", "--with", "codex", "--json", cwd=shop)
    told = json.loads(done.stdout)["told"]
    assert "may have happened: npm publish" in done.stderr
    assert told.index("npm publish") < told.index("Current request") < told.index(RULE)
    assert [words for words in ("To go on", "epoch", "`handoff ", SESSION, "Key ") if words in told] == []


def test_a_file_of_the_user_is_only_named_although_the_work_was_in_the_home_folder(home):
    write(home, home.path, {".claude/CLAUDE.md": "PERSONAL", "CLAUDE.md": RULE})
    brief = taken(home, home.path)["brief"]
    assert RULE in brief and ".claude/CLAUDE.md" in brief and "PERSONAL" not in brief
