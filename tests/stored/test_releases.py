"""The homes that releases left, as `freeze.py` stored them. They are never regenerated.

Each is opened unchanged at the path where it was made, which a mount namespace provides.
"""

import json
import subprocess
import sys
import tarfile
import time

import pytest
import traces
from support import OTHER, ROOT, SESSION, limit, prompt
from systems import TOOLS

from handoff.home import records, state, state_db
from handoff.home.places import Places

RELEASES = ["0.2.0", "0.3.0"]
SETTINGS = '{"hooks": { }, "statusLine": {"type": "command", "command": "echo hi"}}\n'
CLOSED, NEW, FORGOTTEN = (SESSION.replace("1", digit) for digit in "349")
_AT_ITS_PATH = """
mount -t tmpfs tmpfs /srv && mkdir /srv/dev && mount --bind "$HOME" /srv/dev && ln -s "$0" /srv/venv &&
cd /srv/dev/shop && HOME=/srv/dev exec "$@"
"""


class Stored:
    def __init__(self, home, release):
        self.home, self.folder = home, ROOT / "tests" / "stored" / release
        self._words = ["unshare", "--map-root-user", "--mount", "sh", "-c", _AT_ITS_PATH, sys.prefix]
        with tarfile.open(self.folder / "home.tar.gz") as archive:
            archive.extractall(home.path, filter="tar")
        if "unshare" not in TOOLS or subprocess.run([*self._words, "true"], env=home.env).returncode:
            pytest.skip("needs mount namespaces")

    def run(self, *words, **options):
        output = self.home.run(*words, program=self._words, **options).stdout
        self.home.settle()
        return output

    def json(self, line):
        return json.loads(self.run(sys.executable, "-m", "handoff", *line.split(), "--json"))

    def text(self, name):
        return (self.home.path / name).read_text("utf-8")


@pytest.fixture(params=RELEASES)
def stored(request, home):
    return Stored(home, request.param)


def as_known(found, expected):
    """Later versions may add keys, and know a branch that was not known."""
    if isinstance(found, dict) and isinstance(expected, dict):
        if "branch" in expected and expected["branch"] is None:
            found = found | {"branch": None}
        return {key: as_known(found[key], expected[key]) for key in expected}
    if isinstance(found, list) and isinstance(expected, list):
        assert len(found) == len(expected), (found, expected)
        return [as_known(*pair) for pair in zip(found, expected, strict=True)]
    return found


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_it_answers_as_that_release_did(stored):
    stored.json("refresh")  # what was found uncommitted is only cached, and no cache outlasts an upgrade
    for line, expected in json.loads((stored.folder / "expected.json").read_text("utf-8")).items():
        found = stored.json(line)
        [key] = {"sessions", "tasks", "blockages"} & expected.keys()
        if key == "tasks":  # under 0.2.0 no task ever expired
            expected[key] = [task for task in expected[key] if task["goal"] != "Rename the basket"]
        assert as_known(found[key], expected[key]) == expected[key]
        assert found["problems"] == []
    assert stored.json("validate")["errors"] == []


def test_a_dry_run_leaves_every_file_as_it_is(home, stored):
    before = contents(home.handoff)
    for line in "refresh", "init --remote /srv/dev/remote.git", "hooks uninstall":
        stored.json(f"{line} --dry-run")
    assert contents(home.handoff) == before


def test_the_first_change_takes_in_every_entry_of_the_old_files(home, stored):
    places = Places(home.env)
    old_files = [home.handoff / "carry.json", *home.handoff.glob("state/*.json")]
    kept = [path for path in old_files if path.name in ("roots.json", "forgotten.json")]
    before = {name: state_db.read(places, record) for name, record in records.ALL.items()}
    state_db.rewrite(places)
    assert [path for path in [*old_files, home.handoff / "state/told"] if path.exists()] == kept
    assert {name: state_db.read(places, record) for name, record in records.ALL.items()} == before
    filled = {"hosts", "waits", "exported", "sync", "carry-always", "sent-captures", "told", "installed"}
    filled |= {"notifying", "notified"}
    if stored.folder.name != "0.2.0":
        filled |= {"databases", "closed-stops", "backfilled", "refusals", "orders", "cleanup", "unattended-since"}
        filled |= {"typed", "service"}
    assert {name for name, entries in before.items() if entries} == filled
    assert before["carry-always"]["/srv/dev/shop"]["with_conversation"]


def test_it_syncs_under_its_name_and_still_scans_the_folder_that_it_remembered(home, stored):
    home.claude(prompt("Proofread the menu"), limit(), id=NEW, root="second-claude")
    stored.json("sync")
    published = stored.run("git", "-C", "/srv/dev/remote.git", "show", "main:agents/claude-code/laptop/snapshot.json")
    assert "Proofread the menu" in published


def test_its_restore_can_be_undone_and_its_capture_restored_again(stored):
    assert "coupon" in stored.text("shop/cart.py")
    stored.json("carry --undo")
    assert stored.text("shop/cart.py") == "total = 0\n"
    stored.json(f"carry {OTHER} --apply")
    assert (stored.text("shop/cart.py"), stored.text("shop/notes.txt")) == ("total = 0\ncoupon = 10\n", "Mine\n")
    stored.json("carry --undo")
    assert stored.text("shop/cart.py") == "total = 0\n"


def test_its_own_capture_can_be_restored_in_a_new_clone(stored):
    stored.run("git", "clone", "-q", "/srv/dev/shop.git", "/srv/dev/clone")
    stored.run("sh", "-c", f"cd ../clone && /srv/venv/bin/python -m handoff carry {SESSION} --apply")
    assert stored.text("clone/notes.txt") == "Mine\n"


def test_its_hooks_run_and_uninstalling_restores_the_settings(home, stored):
    command = json.loads(stored.text(".claude/settings.json"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    home.claude(prompt("Count the stock", cwd="/srv/dev/shop"), limit(cwd="/srv/dev/shop"), id=NEW)
    stored.json("list")
    assert "Count the stock" in stored.run("sh", "-c", command, input='{"cwd": "/srv/dev/shop"}')
    assert any("handoff" in path.read_text("utf-8") for path in home.path.glob("shop/.git/hooks/*"))
    assert stored.json("hooks uninstall --all")["problems"] == []
    assert stored.text(".claude/settings.json") == SETTINGS
    assert not any("handoff" in path.read_text("utf-8") for path in home.path.glob("shop/.git/hooks/*"))


def test_the_board_has_its_runs(home):
    stored = Stored(home, "0.3.0")
    for path in map(str, home.handoff.glob("runs/*/*.json")):  # the board shows a week of them, by the real clock
        state.save_checked(path, state.load_checked(path) | {"began": time.time()})
    runs = {run["title"]: (run["outcome"], run["in_terminal"]) for run in stored.json("board --offline")["runs"]}
    assert runs == {"Write the post": ("ended", False), "Check the links": ("ended", True)}


def test_its_orders_to_forget_are_in_force_and_its_closed_task_stays_closed(home):
    stored = Stored(home, "0.3.0")
    stored.json("report --agent doubao --title Pay-Zebracorn-Holdings")
    stored.json("sync")
    listing = json.dumps(stored.json("list --all-agents --unfinished --since all"))
    assert "Pay-forgotten-" in listing
    assert FORGOTTEN not in listing and CLOSED not in listing
    assert traces.on_machine(home) == []
    assert not traces.in_objects(home.path / "remote.git")
