"""With no cache the command line scans on several cores, and answers as one process would."""

import json
import shutil
import sys

import pytest
from support import answer, prompt, reply, turn

CASES = ("claude-code/limit-forked", "codex/usage-limit", "codebuddy/limit-window", "gemini/usage-limit")
LIST = ("list", "--all-agents", "--unfinished", "--since", "all", "--json")
COMMAND_LINE = "from handoff.__main__ import main; main()"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks on Linux only")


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
@pytest.mark.parametrize(("cores", "forks"), [(None, 0), (2, 1), (16, 3)])
def test_the_answer_and_the_commit_are_the_same_on_any_number_of_cores(home, expected, lost, cores, forks):
    tree = home.git("rev-parse", "main^{tree}")
    shutil.rmtree((home.handoff / lost).resolve())
    assert run(home, cores) == (expected, forks)
    assert home.git("rev-parse", "main^{tree}") == tree
    assert run(home, cores) == (expected, 0)


def test_no_transcript_is_read_by_two_processes(home):
    paths = [home.write(f".claude/projects/p{n}/s{n}.jsonl", [prompt(), reply()]) for n in range(12)]
    paths += [home.write(f".codex/sessions/{n}/rollout-{n}.jsonl", [*turn(), *answer()]) for n in range(12)]
    note = (
        "import sys; log = os.open('opened', os.O_WRONLY | os.O_CREAT | os.O_APPEND)\n"
        "sys.addaudithook(lambda e, a: e == 'open' and os.write(log, f'{os.getpid()} {a[0]}\\n'.encode()))"
    )
    assert run(home, 16, before=note)[1] == 3
    opened = {tuple(line.split(" ", 1)) for line in (home.path / "opened").read_text("utf-8").splitlines()}
    readers = [[process for process, name in opened if name == str(path)] for path in paths]
    assert [len(processes) for processes in readers] == [1] * len(paths)


@pytest.mark.parametrize(
    "fault",
    [
        "os.register_at_fork(after_in_child=lambda: os.kill(os.getpid(), 9))",
        "from handoff.agents.cache import Cache; whole = Cache.dump; Cache.dump = lambda cache: whole(cache)[:-9]",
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
