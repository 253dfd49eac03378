"""`continue` and unattended work with the real clients. Run with tests/real/run."""

import json
import shutil
import subprocess
import time

import pytest
from clients import Clients, setup_of, wait_until
from mock_api import LIMIT, REPLY, Tool
from support import HANDOFF

from handoff.base.times import stamp

pytestmark = pytest.mark.real_clients
AGENTS = ["claude-code", "codex", "gemini", "opencode", "codebuddy"]
# The package that has CodeBuddy lacks its terminal interface.
each_way = pytest.mark.parametrize(
    ("agent", "is_headless"),
    [pytest.param(agent, True, id=f"{agent}-headless") for agent in AGENTS]
    + [pytest.param(agent, False, id=f"{agent}-terminal") for agent in AGENTS if agent != "codebuddy"],
)


def stop(clients, agent, *flags):
    first = [Tool("list_directory", {"dir_path": "."})] * (agent == "gemini")
    with clients.start(agent, "Add coupons to the basket", *first, LIMIT, flags=flags) as client:
        try:
            session = clients.published_stop(agent)
            if agent != "opencode":  # which would sleep until the reset
                client.wait(60)
        finally:
            client.kill()
    return session


def go_on(clients, is_headless, *options):
    """The first model request of the agent that `continue` started."""
    command = [HANDOFF, "continue", *options]
    if is_headless:
        clients.api.play(REPLY)
        clients.home.run(*command[1:], "--headless", cwd=clients.project, program=command[:1])
    else:
        clients.open(command, REPLY)
    try:
        return clients.told()
    finally:
        if not clients.api.requests and not is_headless:
            print(clients.tmux("capture-pane", "-p"))


@each_way
def test_a_successor_gets_the_brief_and_is_tied_to_the_task(clients, home, agent, is_headless):
    first = "codex" if agent == "claude-code" else "claude-code"
    clients.use(first)
    clients.use(agent, hooks=False)
    stop(clients, first)
    home.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}
    assert "Add coupons to the basket" in go_on(clients, is_headless, "--with", agent)
    wait_until(lambda: home.json("task", "list")["tasks"][0]["owner"].startswith(f"{agent}:"), 30)


@each_way
def test_a_session_is_resumed_after_the_reset(clients, home, agent, is_headless):
    clients.use(agent)
    stop(clients, agent)
    time.sleep(2)
    (clients.project / "coupons.py").write_text("RATE = 1\n")
    home.env["HANDOFF_NOW"] = stamp(clients.api.reset + 600)
    if agent in ("gemini", "opencode") and not is_headless:
        clients.open([HANDOFF, "continue"], REPLY)
        wait_until(
            lambda: "Add coupons to the basket" in clients.tmux("capture-pane", "-p").rpartition("Tell it")[2], 60
        )
        clients.type("Go on")
        assert "Add coupons to the basket" in wait_until(lambda: clients.api.requests, 60)[0]
        return
    request = go_on(clients, is_headless)
    assert "Add coupons to the basket" in request
    assert "coupons.py" in request.rpartition("resumed by handoff")[2]


def test_claude_code_then_codex_then_claude_code_with_nobody_there(clients, home):
    clients.use("claude-code", "codex")
    home.configure(f"unattended: [{clients.project}]\ncontinue_with: [codex]")
    time.sleep(1)
    api = clients.api
    api.reset = int(time.time()) + 30
    with subprocess.Popen([HANDOFF, "watch", "--interval", "10s"], env=home.env) as watch:
        try:
            steps = LIMIT, "echo 'RATE = 1' > coupons.py", LIMIT
            clients.start("claude-code", "Add coupons", *steps, flags=["--permission-mode", "acceptEdits"])
            limited = wait_until(lambda: api.limited_at, 60)
            api.reset += 7200
            wait_until(lambda: list(home.handoff.glob("runs/*/1.log")), 30)
            print(f"\nCodex was started {time.monotonic() - limited:.1f} s after the limit")
            wait_until(lambda: [run for run in home.json("board")["runs"] if run["outcome"] == "limit"], 90)
            api.play(REPLY)
            assert "coupons.py" in wait_until(lambda: api.requests, 120)[0].rpartition("resumed by handoff")[2]
            wait_until(lambda: home.json("board")["runs"][-1]["outcome"] == "ended", 60)
        finally:
            watch.kill()
    print(home.run("board").stdout)
    first, second = home.json("board")["runs"]
    assert (first["agent"], first["files_changed"], second["agent"]) == ("codex", ["coupons.py"], "claude-code")
    assert first["ended_at"] <= second["started_at"]
    assert "Add coupons" in json.dumps(api.requests)


def test_a_night_goes_on_beside_an_open_claude_code_window(clients, home):
    def run_of_next_round(*steps):
        known = len(home.json("board")["runs"])
        clients.api.play(*steps)
        home.run("watch", "--once", program=[HANDOFF])
        wait_until(lambda: {run["outcome"] for run in home.json("board")["runs"][known:]} - {"running"}, 90)
        return home.json("board")["runs"][-1]

    clients.use("claude-code", "codex")
    home.configure(f"offer: false\nunattended: [{{folder: {clients.project}, with: [codex]}}]")
    time.sleep(1)
    clients.open(["claude", "--permission-mode", "acceptEdits", "Add coupons to the basket"], LIMIT)
    clients.published_stop("claude-code")
    first_reset = clients.api.reset
    clients.api.reset += 7200
    assert run_of_next_round("echo 'RATE = 1' > coupons.py", LIMIT)["outcome"] == "limit"
    home.env["HANDOFF_NOW"] = stamp(first_reset + 600)
    run = run_of_next_round(REPLY)
    assert (run["agent"], run["action"], run["outcome"]) == ("claude-code", "take_over", "ended")
    assert "Add coupons to the basket" in clients.api.requests[0] and "coupons.py" in clients.api.requests[0]


@pytest.mark.parametrize("way", ["continue", "continue --headless", "watch --once", "closed"])
def test_an_open_codex_window_goes_on_after_the_reset(clients, home, way):
    clients.use("codex")
    home.configure(f"unattended: [{{folder: {clients.project}, with: []}}]")
    time.sleep(1)
    clients.open(["codex", "Add coupons to the basket"], LIMIT)
    session = clients.published_stop("codex")
    home.env["HANDOFF_NOW"] = stamp(clients.api.reset + 600)
    refused = home.json("resume", session["id"], "--run", status=3)["error"]
    assert "still open" in refused["message"]
    if way == "closed":  # its background server keeps the thread for another minute
        clients.tmux("kill-server")
    clients.api.play("sleep 4; echo 'RATE = 1' > coupons.py", REPLY)
    home.run(*way.replace("closed", "continue").split(), cwd=clients.project, program=[HANDOFF])
    [run] = wait_until(lambda: [run for run in home.json("board")["runs"] if run["outcome"] != "running"], 60)
    assert (run["action"], run["outcome"], run["files_changed"]) == ("resume", "ended", ["coupons.py"])
    assert "resumed by handoff" in clients.api.requests[0]
    assert len(home.json("task", "list")["tasks"]) == (0 if run["in_terminal"] else 1)
    if way != "closed":
        clients.shows("resumed by handoff")
        clients.api.play(REPLY)
        clients.type("Is it done?")
        assert "Is it done?" in wait_until(lambda: clients.api.requests, 60)[0]


def test_an_open_claude_code_window_is_not_resumed_a_second_time(clients, home):
    clients.use("claude-code")
    clients.open(["claude", "Add coupons to the basket"], LIMIT)
    clients.published_stop("claude-code")
    home.env["HANDOFF_NOW"] = stamp(clients.api.reset + 600)
    assert "Go on in that window" in home.run("continue", cwd=clients.project, status=1).stdout
    clients.tmux("kill-server")
    wait_until(lambda: "Would resume" in home.run("continue", "--dry-run", cwd=clients.project, status=None).stdout, 30)


def test_the_readmes_steps_take_the_work_to_a_second_machine(clients, home, machine, bare, request):
    theirs = Clients(desktop := machine("desktop"), request.config.getoption("--clients"))
    home.git("remote", "add", "origin", "git@example.com:acme/shop.git", cwd=clients.project)
    shutil.rmtree(theirs.project)
    desktop.git("clone", "-q", clients.project, theirs.project, cwd=desktop.path)
    desktop.git("remote", "set-url", "origin", "https://example.com/acme/shop", cwd=theirs.project)
    clients.use("claude-code", hooks=False)
    theirs.use("codex", hooks=False)

    home.run("init", "--remote", bare)
    home.run("hooks", "install")
    home.run("carry", "--always", cwd=clients.project)
    clients.ask(
        "claude-code", "Add coupons", "echo 'RATE = 1' > coupons.py", LIMIT, flags=["--permission-mode", "acceptEdits"]
    )
    clients.published_stop("claude-code")
    home.settle()
    desktop.run("init", "--remote", bare)
    try:
        first = go_on(theirs, False, "--with", "codex")
    finally:
        theirs.close()
    assert "Add coupons" in first and "coupons.py" in first
    assert (theirs.project / "coupons.py").read_text() == "RATE = 1\n"


def test_after_its_terminal_is_closed_in_mid_turn_codex_is_followed_to_the_end(clients, home):
    clients.use("claude-code", "codex", hooks=False)
    clients.ask("claude-code", "Add coupons", LIMIT, flags=["--permission-mode", "acceptEdits"])
    clients.open([HANDOFF, "continue", "--with", "codex"], "touch begun; sleep 8; touch late", REPLY)
    wait_until((clients.project / "begun").exists, 60)
    clients.tmux("kill-server")
    wait_until(lambda: "cancelled" in home.run("board").stdout, 30)
    wait_until(lambda: "is working" not in home.run("continue", "--dry-run", cwd=clients.project).stdout, 60)
    [run] = json.loads(home.run("diff", "--json", cwd=clients.project).stdout)["runs"]
    assert {file["path"] for file in run["files"]} == {path.name for path in clients.project.glob("[bl]*")}


def test_a_command_in_the_background_does_not_keep_claude_code_running(clients, home):
    clients.use("claude-code", hooks=False)
    clients.ask("claude-code", "Add coupons", LIMIT)
    home.configure(f"unattended: [{{folder: {clients.project}, args: {{claude-code: [--allowedTools=Bash]}}}}]")
    home.env["HANDOFF_NOW"] = stamp(clients.api.reset + 600)
    clients.api.play(Tool("Bash", {"command": "sleep 900", "run_in_background": True}), REPLY)
    home.run("continue", "--headless", cwd=clients.project, program=[HANDOFF])
    assert len(clients.api.requests) == 2


def test_a_job_passes_through_two_limits_and_a_reset_with_nobody_there(clients, home):
    clients.use("claude-code", "codex")
    api = clients.api
    api.reset = int(time.time()) + 45
    job = f"Add coupons, as @plan.md says. {'Keep the tests green. ' * 20}\n\nCall the table zebra_codes."
    api.play(Tool("Write", {"file_path": str(clients.project / "one.py"), "content": "1\n"}), LIMIT)
    command = [HANDOFF, "run", "--prompt", job, "--with", "claude", "--with", "codex", "--wait", "--json"]
    with subprocess.Popen(command, env=home.env, cwd=clients.project, stdout=subprocess.PIPE) as process:
        try:
            wait_until(lambda: api.limited_at, 60)
            wait_until(lambda: list(home.handoff.glob("runs/*/2.json")), 60)
            api.reset += 7200
            api.play("echo 2 > two.py", LIMIT)
            assert "zebra_codes" in wait_until(lambda: api.requests, 60)[0]
            assert "offer to take it over" not in api.requests[0]
            wait_until(lambda: [run["outcome"] for run in home.json("board")["runs"]][1] == "limit", 60)
            api.play(Tool("Write", {"file_path": str(clients.project / "three.py"), "content": "3\n"}), REPLY)
            result = json.loads(process.communicate(timeout=180)[0])
        finally:
            process.terminate()
    assert [tuple(run.values()) for run in result["runs"]] == [
        ("claude-code", "limit"),
        ("codex", "limit"),
        ("claude-code", "ended"),
    ]
    assert (process.returncode, result["files_changed"]) == (0, ["one.py", "two.py", "three.py"])
    assert "two.py" in api.requests[0].rpartition("resumed by handoff")[2]
    assert home.json("task", "list")["tasks"] == [] and home.json("list")["sessions"] == []
    assert "zebra" not in home.git("log", "-p", "main")
    home.run("undo", result["task"], cwd=clients.project)
    assert list(clients.project.glob("*.py")) == []


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_all_stops_of_a_checkout_take_turns_in_a_pane_and_none_is_offered(clients, home, first, second):
    clients.use(first, second)
    for request in "Add coupons", "Add vouchers":
        clients.ask(first, request, LIMIT)
    clients.open(["sh", "-c", f"{HANDOFF} continue --all --with {second}; sleep 600"], REPLY)
    told = clients.told()
    assert "Add vouchers" in told and "Add coupons" not in told and "offer to take it over" not in told
    assert len(clients.tmux("list-panes").splitlines()) == 2
    print(clients.tmux("capture-pane", "-p", "-t", "%0"))
    time.sleep(2)
    clients.api.play(REPLY)
    clients.type("/exit" if second == "claude-code" else "/quit")
    clients.shows("Is the work finished?")
    assert clients.api.requests == []
    clients.type("y")
    assert "Add coupons" in clients.told()


@pytest.mark.parametrize(
    "client", [*AGENTS[1:], "opencode2", "kilo", "qwen", "copilot", "pi", "kimi", "cline", "grok", "droid"]
)
def test_the_session_of_a_jobs_first_agent_keeps_the_whole_prompt(clients, home, client):
    clients.use(client)
    job = f"Add coupons, as @plan.md says. {'Keep the tests green. ' * 20}\n\nCall the table zebra_codes."
    clients.api.play(LIMIT)
    command = ["run", "--prompt", job, "--with", setup_of(client).AGENT, "--json"]
    result = json.loads(home.run(*command, cwd=clients.project, program=[HANDOFF], status=1).stdout)
    told = home.json("show", result["task"], "--full")["digest"]
    assert job in told and "Continue the work" not in told
