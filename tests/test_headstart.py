"""With no cache the command line scans on several cores, and answers as one process would."""

import json
import shutil
import sys

import pytest

CASES = ("claude-code/limit-forked", "codex/usage-limit", "codebuddy/limit-window", "gemini/usage-limit")
LIST = ("list", "--all-agents", "--unfinished", "--since", "all", "--json")
COMMAND_LINE = "from handoff.__main__ import main; main()"


@pytest.fixture
def expected(home):
    for case in CASES:
        home.load_case(case)
    home.write(".claude/projects/x/bad.jsonl", "not a transcript\n")
    home.write(".codex/sessions/rollout-bad.jsonl", "not a transcript\n")
    listing = home.listing(since="all")
    assert len({session["agent"] for session in listing["sessions"]}) == len(CASES)
    assert len(listing["problems"]) == 2
    return listing


def run(home, cores, code=COMMAND_LINE, before=""):
    """The output, and how many processes were forked."""
    counting = f"import os; os.cpu_count = lambda: {cores}; os.register_at_fork(before=lambda: os.write(2, b'*'))"
    done = home.run(*LIST, program=[sys.executable, "-c", f"{counting}\n{before}\n{code}"])
    return json.loads(done.stdout), done.stderr.count("*")


@pytest.mark.parametrize("lost", [".", "cache"])
@pytest.mark.parametrize(("cores", "forks"), [(None, 0), (2, 1), (16, 4)])
def test_the_answer_and_the_commit_are_the_same_on_any_number_of_cores(home, expected, lost, cores, forks):
    tree = home.git("rev-parse", "main^{tree}")
    shutil.rmtree((home.handoff / lost).resolve())
    assert run(home, cores) == (expected, forks)
    assert home.git("rev-parse", "main^{tree}") == tree
    assert run(home, cores) == (expected, 0)


def test_this_process_does_not_read_again_what_the_others_have(home, expected):
    shutil.rmtree(home.handoff / "cache")
    refuse = (
        "import sys; me = os.getpid()\n"
        "def refuse(event, given):\n"
        "    if event == 'open' and os.getpid() == me and '/.codex/sessions/2' in str(given[0]): os._exit(9)\n"
        "sys.addaudithook(refuse)"
    )
    assert run(home, 16, before=refuse)[0] == expected


@pytest.mark.parametrize(
    "fault",
    [
        "os.register_at_fork(after_in_child=lambda: os.kill(os.getpid(), 9))",
        "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "def refuse(): raise BlockingIOError\nos.fork = refuse",
    ],
)
def test_a_failed_process_costs_nothing(home, expected, fault):
    shutil.rmtree(home.handoff / "cache")
    assert run(home, 16, before=fault)[0] == expected


@pytest.mark.parametrize(
    "code",
    [
        "import json; from handoff import api\n"
        "print(json.dumps(api.list_sessions(all_agents=True, unfinished=True, since='all')))",
        f"import threading, time; threading.Thread(target=time.sleep, args=(60,), daemon=True).start(); {COMMAND_LINE}",
    ],
    ids=["a caller of the API", "a process with threads"],
)
def test_never_forked(home, expected, code):
    shutil.rmtree(home.handoff / "cache")
    assert run(home, 16, code) == (expected, 0)
