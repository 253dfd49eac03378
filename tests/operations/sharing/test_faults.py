"""Real processes, real git and real failures. `--full` runs them at full size."""

import json
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HANDOFF, limit, prompt
from systems import delete

from handoff import api
from handoff.home.config import Config
from handoff.index.layout import Change, needs_packing
from handoff.index.store import Store

WRITER = """
import sys
from handoff import api
api.init()
for number in range(int(sys.argv[2])):
    print(number, flush=True)
    api.report(sys.argv[1], f"Stop {number}")
"""


def writer(home, agent, count):
    command = [sys.executable, "-c", WRITER, agent, str(count)]
    return subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, encoding="utf-8")


def assert_sound(home):
    checked = home.run("-C", home.handoff / "index.git", "fsck", "--strict", "--no-dangling", program=["git"])
    assert checked.stdout + checked.stderr == ""


def test_local_writers_lose_nothing_beside_git_gc(home, size):
    count, each = size((4, 3), (32, 10))
    api.init(env=home.env)
    writers, passes = [writer(home, f"agent-{number}", each) for number in range(count)], 0
    while any(process.poll() is None for process in writers):
        passes += not home.run("-C", home.handoff / "index.git", "gc", "-q", program=["git"], status=None).returncode
    assert [process.communicate() and process.returncode for process in writers] == [0] * count
    home.settle()
    assert (len(home.sessions()), home.commits(), passes > 0) == (count * each, count * each + 1, True)
    assert_sound(home)
    print(f"\n{count} writers made {count * each} commits beside {passes} runs of git gc")


def test_a_killed_writer_leaves_the_old_state_or_the_new(home, size):
    rng, kills, torn = random.Random(4), size(4, 300), 0
    for kill in range(kills):
        if kill % 25 == 0:
            home.settle()
            delete(home.handoff)
        agent = f"agent-{kill}"
        with writer(home, agent, 1000) as process:
            begun = [process.stdout.readline(), process.stdout.readline()]
            time.sleep(rng.uniform(0, 0.15))
            process.kill()
            begun += process.stdout.readlines()
        torn += bool(list((home.handoff / "index.git").rglob("*.lock")))
        stored = len(home.committed(agent)["sessions"])
        assert stored in (len(begun) - 1, len(begun))
        assert home.git("show", f"main:agents/{agent}/laptop/snapshot.md").count("## Stop") == stored
        json.loads((home.handoff / "latest.json").read_text("utf-8"))
        home.report("Afterwards", agent)
        assert len(home.committed(agent)["sessions"]) == stored + 1
        assert_sound(home)
    print(f"\n{kills} kills, of which {torn} left a lock file of git's")


FULL_DISK = """
mount -t tmpfs -o size=1m none "$HANDOFF_HOME" || exit 77
"$0" report --agent doubao --title Before
cat /dev/zero > "$HANDOFF_HOME/filler" 2>/dev/null
"$0" report --agent doubao --title Refused --json; echo $?
"$0" list --json
echo '{"cwd": "/work/shop"}' | "$0" hook codex start; echo $?
rm "$HANDOFF_HOME/filler"
"$0" report --agent doubao --title After >/dev/null
"$0" list --json
git -C "$HANDOFF_HOME/index.git" fsck --strict --no-dangling
"""


def test_a_full_disk_loses_nothing(home):
    home.env["HANDOFF_HOME"] = str(home.path / "tmp")
    home.claude(prompt(), limit())
    if not shutil.which("unshare"):
        pytest.skip("needs mount namespaces")
    namespace = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c"]
    done = home.run(FULL_DISK, HANDOFF, program=namespace, status=None)
    if done.returncode == 77 or done.stderr.startswith("unshare:"):
        pytest.skip("needs mount namespaces")
    _, refusal, status, during, briefing, hook_status, after = done.stdout.splitlines()
    assert (json.loads(refusal)["error"]["code"], status, hook_status, done.returncode) == ("WRITE_FAILED", "3", "0", 0)
    assert (json.loads(during)["blocked_count"], "Add coupons" in briefing) == (2, True)
    assert sorted(s["title"] for s in json.loads(after)["sessions"]) == ["Add coupons", "After", "Before"]


@pytest.mark.parametrize("transport", ["bare", "server"])
@pytest.mark.parametrize("sizes", [(3, 10), (0, 50)], ids=["some", "many"])
@pytest.mark.sampled(1)
def test_hosts_that_publish_at_once_converge(machine, request, size, transport, sizes):
    if not (count := size(*sizes)):
        pytest.skip("only with --full")
    remote = request.getfixturevalue(transport)
    hosts = [machine(f"host-{number}") for number in range(count)]
    for host in hosts:
        host.join(remote)
        host.claude(prompt(f"Work on {host.path.name}"), limit())

    def sync(host):
        return json.loads(
            subprocess.run([HANDOFF, "sync", "--json"], env=host.env, capture_output=True, check=True).stdout
        )

    with ThreadPoolExecutor(count) as pool:
        start = time.monotonic()
        pushes = sum(result["pushes"] for result in pool.map(sync, hosts))
        published = time.monotonic() - start
        pushes += sum(result["pushes"] for result in pool.map(sync, hosts))
    level = time.monotonic() - start
    print(f"\n{count} hosts, {transport}: {pushes} pushes; all in after {published:.0f} s, level after {level:.0f} s")
    assert len({host.git("rev-parse", "main") for host in hosts}) == 1
    assert len(hosts[0].sessions(offline=True)) == count
    assert hosts[0].git("log", "--format=%s").count("Merge on") <= count


def test_the_store_is_packed_in_the_background(home):
    with Store(Config(home.env)) as store:
        store.update(lambda head: Change("Many", {f"notes/{number}": b"%d" % number for number in range(2000)}))
    assert needs_packing(str(home.handoff / "index.git"))
    home.report("Draft")
    assert home.git("count-objects").startswith("0 objects")
    assert home.titles() == ["Draft"]
