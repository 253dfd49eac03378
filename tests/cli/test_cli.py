import json
import re
import sys
from typing import get_type_hints

import pytest
from rich.cells import cell_len
from support import OTHER, ROOT, SESSION, answer, at, failed, limit, prompt, reply, session, snapshot, turn, usage

from handoff import __version__, api
from handoff.cli.commands import COMMANDS
from handoff.cli.manual import page


def test_the_table_fits_80_columns_with_chinese_titles(home):
    home.claude(
        prompt("给结账接口加上优惠券功能，先写计划，然后补上全部测试"), limit(resets=130, cwd="/很长的/" * 20 + "项目")
    )
    home.publish(snapshot(session(resets_at=at(-1)), host="a-desktop-with-a-very-long-name"))
    lines = home.run("list", "--all-agents").stdout.splitlines()
    assert max(map(cell_len, lines)) <= 80
    column = lines[0].index("STATUS")
    for words in "resets in 2 h 10 min", "can resume now", "30 min ago":
        assert {cell_len(line.partition(words)[0]) for line in lines if words in line} == {column}
    assert "给结账接口" in "".join(lines)
    assert "项目" in "".join(lines)


def test_an_empty_list_says_where_it_looked(home):
    home.claude(prompt(), reply())
    output = home.run("list").stdout
    assert "claude-code: read 1 session in" in output
    assert "Not found on this machine: codex, codebuddy" in output


def test_filters(home):
    home.claude(prompt(), limit())
    home.codex(*turn(), failed("Busy", "server_overloaded"), id=OTHER)
    home.publish(snapshot(session(), generated_at=at(-3000)))

    def ids(*flags):
        return {s["id"] for s in home.json("list", *flags)["sessions"]}

    assert ids() == {SESSION}
    assert ids("--unfinished") == {SESSION, OTHER}
    assert ids("--all-agents", "--agent", "codex", "--offline") == {"s1"}
    assert [(s["host"], s["stale"]) for s in home.listing(agent="codex")["sources"]] == [
        ("desktop", True),
        ("laptop", False),
    ]


def test_check_says_its_verdict_first_and_in_its_status(home):
    home.claude(prompt(), limit())
    home.codex(*turn(), usage(10), *answer(), id=OTHER)
    held = home.run("check", "claude-code", status=1).stdout
    assert held.startswith("HOLD ")
    assert "Free now: codex" in held
    assert home.run("check", "codex").stdout.startswith("GO ")


def test_show_offers_resume_only_on_the_owning_host(home):
    home.claude(prompt(), limit())
    home.publish(snapshot(session(access={"resume": True})))
    assert f"handoff resume {SESSION}" in home.run("show", "1111").stdout
    elsewhere = home.json("show", "codex/desktop/s1")
    assert "handoff resume" not in elsewhere["brief"]
    assert elsewhere["session"]["access"]["resume"] is False


def test_every_listed_ref_finds_its_session(home):
    home.publish(snapshot(*(session(id) for id in ("s1", "s10", "01a2ad05-b3a7-7280-95fe", "01a2ad05-b4a7-7280-95fe"))))
    home.publish(snapshot(session("s10"), host="worker"))
    for listed in home.sessions():
        assert api.show(listed["ref"], env=home.env)["session"] == listed
    for ref, code in (
        ("01a2ad05", "REF_AMBIGUOUS"),
        ("s10", "REF_AMBIGUOUS"),
        ("zz", "REF_NOT_FOUND"),
        ("", "REF_NOT_FOUND"),
    ):
        error = home.json("show", ref, status=3)["error"]
        assert (error["code"], sorted(error)) == (code, ["code", "hint", "message"])


def test_report_publish_dismiss_and_validate(home):
    flags = "--resets-at", "2026-12-25T22:00+08:00", "--spec", "PLAN.md", "--next", "Run the tests"
    id = home.json("report", "--agent", "doubao", "--title", "Draft", *flags)["id"]
    [listed] = home.sessions()
    assert (listed["id"], listed["resets_at"], listed["next_action"]) == (id, at(120), "Run the tests")
    assert (listed["cwd"], listed["clues"]["specs"]) == (str(home.path), [str(home.path / "PLAN.md")])
    assert home.json("publish", "-", input=json.dumps(snapshot(session())))["commit"]
    home.run("dismiss", id)
    assert [s["id"] for s in home.sessions()] == ["s1"]
    assert home.json("validate")["valid"]
    assert "bad.json: agent: It is missing" in home.run("validate", home.write("bad.json", "{}"), status=1).stdout
    assert home.json("publish", "bad.json", status=1)["error"]["code"] == "INVALID"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["list", "--since", "soon"], "not a duration"),
        (["check", "../x"], "cannot name an agent"),
        (["report", "--agent", "a"], "--title"),
        (["report", "--agent", "a", "--title", "t", "--resets-at", "2026-12-25 14:00"], "no time zone"),
        (["report", "--agent", "a", "--title", "t", "--reason", "tired"], "usage_limit"),
        (["frobnicate"], "No such command"),
    ],
)
def test_bad_usage_exits_2_and_commits_nothing(home, arguments, words):
    done = home.run(*arguments, status=2)
    assert (done.stdout, words in done.stderr) == ("", True)
    assert not (home.handoff / "index.git").exists()


def test_a_crash_exits_3_so_that_it_cannot_pass_for_hold(home):
    crash = "from handoff import api; from handoff.cli import app; api.check_first = lambda *a, **k: 1 / 0; app.main()"
    done = home.run("check", "codex", "--json", program=[sys.executable, "-c", crash], status=3)
    assert json.loads(done.stdout)["error"]["code"] == "INTERNAL"


@pytest.mark.parametrize(
    ("line", "quick"),
    [
        ("list --json", True),
        ("list", True),
        ("list --all-agents --since all --unfinished", True),
        ("list --all-agents --since all --unfinished --offline --json", True),
        ("list --since 1m --json", True),
        ("check claude-code", True),
        ("check --json codex", True),
        ("list --json --since", False),
        ("list --since --json", False),
        ("list --json --since soon", False),
        ("list --json --agent codex", False),
        ("check --help", False),
        ("check ../x", False),
    ],
)
@pytest.mark.sampled(4)
def test_the_quick_path_answers_as_the_command_line_does(home, line, quick):
    home.load_case("claude-code/limit-cjk-path")
    through_typer = [sys.executable, "-c", "from handoff.cli import app; app.main()"]
    expected = home.run(*line.split(), program=through_typer, status=None)
    done = home.run(*line.split(), program=[sys.executable, "-X", "importtime", "-m", "handoff"], status=None)
    assert (done.stdout, done.returncode) == (expected.stdout, expected.returncode)
    assert ("| typer" not in re.sub(" +", " ", done.stderr)) == quick


def test_demo_leaves_the_home_alone(home):
    output = home.run("demo").stdout
    for words in "Held: Claude Code for 2 h", "+- [x] endpoint", "is back with Claude Code", "one key":
        assert words in output
    assert [path.name for path in home.path.rglob("*") if "bin" not in path.parts] == ["tmp"]


def test_version_and_completion(home):
    assert home.run("--version", program=[sys.executable, "-m", "handoff"]).stdout == f"handoff {__version__}\n"
    home.env |= {"_HANDOFF_COMPLETE": "complete_bash", "COMP_WORDS": "handoff list --unf", "COMP_CWORD": "2"}
    assert home.run().stdout.split() == ["--unfinished"]


def test_every_command_and_error_code_is_documented():
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "handoff").rglob("*.py"))
    codes = set(re.findall(r'(?:HandoffError\(\s*|"code": |code, cause = )"([A-Z_]+)"', source))
    assert len(codes) > 10
    assert [name for name in [*COMMANDS, *codes] if f"`{name}" not in manual] == []
    assert [name for name in api.__all__ if f"`{name}" not in manual] == []


def test_the_page_of_options_is_current():
    assert (ROOT / "docs" / "options.md").read_text(encoding="utf-8") == page() + "\n"


def test_importing_the_api_loads_no_operation_and_no_model(home):
    code = "import sys, handoff.api; print(*sys.modules)"
    loaded = home.run("-c", code, program=[sys.executable]).stdout.split()
    heavy = "handoff.operations", "handoff.agents", "handoff.formats.model", "typing_extensions"
    assert ("handoff.api" in loaded, [name for name in loaded if name.startswith(heavy)]) == (True, [])


def test_every_public_name_of_the_api_has_types_that_resolve():
    assert all(get_type_hints(getattr(api, name)) for name in api.__all__ if name != "HandoffError")
    assert get_type_hints(api.list_sessions)["return"] is api.Listing
    assert not hasattr(api, "Problem")


def test_explain_and_skill_give_python_what_the_commands_print(home):
    session = home.load_case("claude-code/limit-cjk-path")["session_id"]
    assert api.explain(session, env=home.env) == home.json("explain", session)
    assert api.skill() == home.json("skill")["skill"]
