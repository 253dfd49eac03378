"""`run --prompt`: one new job, across limits, with nobody there."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from stand_ins import PROMPT, calls, codex_session, install, started, stop_claude, until
from support import HANDOFF, OTHER, SESSION, answer, api_error, failed, limit, prompt, refusal, reply, turn, usage
from systems import posix_only

from handoff import api
from handoff.api import internal
from handoff.home import runs
from handoff.home.places import Places
from handoff.operations.continuing.silence import NoTerminal

BOTH = ["claude", "codex"]
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
JOB = f"Add coupons, as @docs/plan.md says. {'Keep the tests green. ' * 20}\n\nCall the table zebra_codes."


@pytest.fixture
def shop(home, monkeypatch):
    folder = home.repository("shop")
    monkeypatch.chdir(folder)
    return folder


class Waiting(NoTerminal):
    """A terminal in which the test acts in the place of each wait."""

    def __init__(self, meanwhile):
        self.meanwhile = meanwhile

    def wait(self, seconds, until_free):
        self.meanwhile()


def claude_does(home, shop, *records, writes=None, status=0):
    transcript = home.path / f".claude/projects/shop/{SESSION}.jsonl"
    first = prompt(PROMPT, 0, cwd=str(shop))
    install(home, "claude", {transcript: [first, *records], **(writes or {})}, status=status)


def claude_meets_limit(home, shop, resets=60):
    claude_does(home, shop, limit(0, resets, cwd=str(shop)), writes={shop / "one.py": "1\n"}, status=1)


def waiting_run(home, meanwhile, agents=("claude",)):
    return internal.run_job(JOB, Waiting(meanwhile), agents=agents, wait=True, offline=False, env=home.env)


def open_tasks(home):
    return api.task_list(env=home.env)["tasks"]


def test_a_job_passes_through_two_limits_and_a_reset_and_leaves_nothing_to_close(home, shop):
    claude_meets_limit(home, shop)
    limited = codex_session(home, shop, *turn(PROMPT, 0), usage(100, minutes=0), failed(minutes=0))
    install(home, "codex", limited | {shop / "two.py": "2\n"}, status=1)

    def reset():
        home.set_time(61)
        claude_does(home, shop, reply(61), writes={shop / "three.py": "3\n"})

    result = waiting_run(home, reset, BOTH)
    assert result == {
        "task": result["task"],
        "outcome": "ended",
        "runs": [
            {"agent": "claude-code", "outcome": "limit"},
            {"agent": "codex", "outcome": "limit"},
            {"agent": "claude-code", "outcome": "ended"},
        ],
        "files_changed": ["one.py", "two.py", "three.py"],
        "last_words": "Done.",
    }
    first, second, third = calls(home)
    assert "zebra_codes" in first["input"] and JOB.replace("@", "&#64;") in second["told"].replace("@", "&#64;")
    assert not any("coupons" in word for call in calls(home) for word in call["args"])
    assert "acceptEdits" in first["args"] and "workspace-write" in " ".join(second["args"])
    assert "acceptEdits" in third["args"] and SESSION in third["args"]
    assert open_tasks(home) == [] and home.listing()["sessions"] == []
    api.undo(result["task"], env=home.env)
    assert list(shop.glob("*.py")) == []


@pytest.mark.parametrize("records", [[], [reply(0), api_error("API Error: 500", 0)]], ids=["at once", "later"])
def test_a_failure_that_is_no_limit_starts_nothing_else(home, shop, records):
    stop_claude(home, shop, id=OTHER, ending=limit(-300, -100, cwd=str(shop)), minutes=-300)
    claude_does(home, shop, *records, status=1)
    install(home, "codex")
    done = home.run("run", "--prompt", JOB, "--with", "claude", "--with", "codex", "--json", cwd=shop, status=3)
    assert json.loads(done.stdout)["runs"] == [{"agent": "claude-code", "outcome": "failed"}]
    assert started(home) == ["claude"]
    assert len(open_tasks(home)) == bool(records)  # with no session there is nothing to go on from


def test_a_job_in_a_subfolder_says_what_it_may_edit(home, shop):
    (src := shop / "src").mkdir()
    claude_does(home, src, reply(0, cwd=str(src)))
    said = [home.run("run", "--prompt", "Tidy up", "--with", "claude", cwd=src).stderr]
    install(home, "codex")
    said.append(home.run("run", "--prompt", "Tidy up", "--with", "codex", cwd=shop).stderr)
    assert ["The job may edit only" in each for each in said] == [True, False]


def test_the_index_has_no_more_of_the_prompt_than_of_a_request(home, shop):
    (shop / "merger").mkdir()
    home.configure(f"exclude: ['{shop / 'merger'}']")
    claude_meets_limit(home, shop)
    text = f"Use {SECRET} and merger/terms.md. {JOB}"
    done = home.run("run", "--prompt", "-", "--with", "claude", input=text, cwd=shop, status=1)
    assert "--headless --wait` goes on" in done.stderr and SECRET in calls(home)[0]["input"]
    history = home.git("log", "-p", "main")
    assert "Add coupons" in history
    assert [word for word in (SECRET, "merger", "zebra") if word in history] == []


def test_nothing_else_starts_an_agent_while_the_job_waits(home, shop):
    home.configure(f"unattended: [{{folder: '{shop}', with: [codex]}}]")
    home.write(".handoff/config.yaml", (home.handoff / "config.yaml").read_text(), modified=-60)
    claude_meets_limit(home, shop)
    install(home, "codex")

    def try_others():
        [task] = open_tasks(home)
        assert "`handoff run` is going on" in home.run("continue", "--with", "codex", cwd=shop).stdout
        assert "TASK_OWNED" in home.run("continue", task["id"], "--with", "codex", cwd=shop, status=3).stderr
        home.run("watch", "--once")
        api.take(task["id"], actor="human", env=home.env)

    assert waiting_run(home, try_others)["outcome"] == "cancelled"
    assert started(home) == ["claude"]


def test_nothing_is_stored_unless_an_agent_can_begin(home, shop):
    install(home, "codex", is_known=False)
    assert refusal(api.run, JOB, env=home.env) == "AGENT_UNCONFIRMED"
    assert refusal(api.run, " ", agents=["codex"], env=home.env) == "BAD_USAGE"
    home.codex(*turn(), usage(100), failed())
    with ThreadPoolExecutor() as pool:
        result = pool.submit(api.run, JOB, agents=["codex"], env=home.env).result()
    assert (result["task"], result["outcome"], result["runs"]) == (None, "held", [])
    home.configure(f"exclude: ['{shop}']")
    assert refusal(api.run, JOB, agents=["codex"], env=home.env) == "EXCLUDED"
    assert started(home) == [] and open_tasks(home) == []


@pytest.mark.thorough
def test_a_held_job_is_finished_by_continue_with_the_same_rights(home, shop):
    claude_meets_limit(home, shop)
    assert api.run(JOB, agents=["claude"], env=home.env)["outcome"] == "held"
    install(home, "codex", codex_session(home, shop, *turn(PROMPT, 0), *answer(0)))
    home.run("continue", "--headless", cwd=shop)
    assert "workspace-write" in " ".join(calls(home)[1]["args"]) and open_tasks(home) == []


@pytest.mark.thorough
def test_a_limit_whose_reset_has_always_passed_is_not_tried_for_ever(home, shop):
    pauses = []

    class Advancing(Waiting):
        def say(self, line):
            if "hit its own limit" in line:
                minute = len(calls(home))
                home.set_time(minute)
                claude_does(home, shop, limit(minute, minute, cwd=str(shop)), status=1)

    claude_meets_limit(home, shop, resets=1)
    terminal = Advancing(lambda: pauses.append(len(calls(home))))
    result = internal.run_job(JOB, terminal, agents=["claude"], wait=True, offline=False, env=home.env)
    assert (result["outcome"], len(result["runs"]), pauses) == ("held", 5, [2, 3, 4])


@pytest.mark.thorough
@posix_only("it sends a signal")
@pytest.mark.parametrize("is_waiting", [False, True])
def test_a_signal_cancels_the_job_with_its_result(home, shop, is_waiting):
    install(home, "claude", stays=60)
    if is_waiting:
        claude_meets_limit(home, shop)
    command = [HANDOFF, "run", "--prompt", JOB, "--with", "claude", "--wait", "--json"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        until(lambda: any(run.state == ("limit" if is_waiting else "running") for run in runs.every(Places(home.env))))
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate()[0])["outcome"] == "cancelled"
    assert process.returncode == 3 and len(open_tasks(home)) == is_waiting


@pytest.mark.thorough
def test_a_program_from_the_settings_can_do_a_job(home, shop):
    home.configure('agents: {cursor: {command: [cursor-agent, "{prompt}"], headless: [cursor-agent, -p, "{prompt}"]}}')
    install(home, "cursor-agent", {shop / "one.py": "1\n"}, is_known=False)
    result = api.run(JOB, agents=["cursor"], env=home.env)
    assert (result["outcome"], result["files_changed"], open_tasks(home)) == ("ended", ["one.py"], [])
    [call] = calls(home)
    assert "zebra_codes" in call["told"] and "coupons" not in " ".join(call["args"])


def test_a_job_begins_with_the_first_agent_named_although_only_the_second_is_known_to_be_free(home, shop):
    home.codex(*turn(), *answer(), id=OTHER)
    claude_does(home, shop, reply(0))
    install(home, "codex")
    assert api.run(JOB, agents=BOTH, env=home.env)["runs"] == [{"agent": "claude-code", "outcome": "ended"}]
