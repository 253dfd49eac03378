"""Random days with two or three clones. All that a person wrote, and did not overwrite, must still be somewhere.

Each line that is written is unique. `pytest --full` plays 5,000 sequences.
"""

import random
import subprocess
from collections import Counter

from clones import KEY, everything

from handoff import api

NAMES = ["cart", "old", "new", "docs/guide", "docs/new", "place", "place/inner", "build.log", ".env"]
REFUSALS = {"TREE_DIRTY", "NOTHING_CARRIED", "NOTHING_TO_UNDO", "BRANCH_DIVERGED", "BASE_NOT_CHECKED_OUT"}
REFUSALS.add("PROJECT_NOT_FOUND")  # a session that nobody has taken can be carried only on its own host
STEPS = ["edit"] * 8 + ["apply"] * 5 + ["carry", "take", "hand_back"] * 3 + ["undo"] * 2
STEPS += ["delete", "stage", "commit", "stash"]


def lines_under(folder):
    contents = (content for content, _ in everything(folder).values() if content)
    return {line for content in contents for line in content.splitlines() if line.startswith(b"work ")}


class Day:
    def __init__(self, clones, seed):
        self.random = random.Random(seed)
        self.clones = [clones(f"clone-{number}") for number in range(self.random.choice([2, 3]))]
        self.written, self.retracted, self.counts, self.owner = set(), set(), Counter(), None

    def play(self, steps):
        self.edit(self.clones[0]), self.carry(self.clones[0])
        for step in self.random.choices(STEPS, k=steps):
            try:
                getattr(self, step)(self.random.choice(self.clones))
                self.counts[step] += 1
            except api.HandoffError as error:
                assert error.code in REFUSALS, error
                self.counts[error.code] += 1
        assert self.written - self.retracted - self.everywhere() == set()

    def everywhere(self):
        found = set()
        for clone in self.clones:
            history = ["git", "log", "--all", "--reflog", "--full-history", "-m", "-p", "--format="]
            shown = subprocess.run(history, cwd=clone.path, capture_output=True, check=True).stdout
            found |= lines_under(clone.path) | {line[1:] for line in shown.splitlines()}
            for copies in clone.home.handoff.glob("checkouts/*/undo/*/before"):
                found |= lines_under(copies)
        return found

    def edit(self, clone):
        path = clone.path / self.random.choice(NAMES)
        if path.is_dir() or path.parent.is_file():
            return
        old = path.read_bytes().splitlines() if path.exists() else []
        line = b"work %d" % len(self.written) + (f" {KEY}".encode() if self.random.random() < 0.1 else b"")
        new = self.random.choice([[line, *old], [*old, line], [line], [*old[:-1], line]])
        self.written.add(line)
        self.retracted |= set(old) - set(new)
        clone.home.write(path, b"\n".join([*new, b""]))

    def delete(self, clone):
        if (path := clone.path / self.random.choice(NAMES)).is_file():
            self.retracted |= set(path.read_bytes().splitlines())
            path.unlink()

    def stage(self, clone):
        clone.sh("git add -A")

    def commit(self, clone):
        branch = self.random.choice(["", f"git switch -qc topic-{self.random.getrandbits(32)};"])
        clone.sh(f"{branch} git add -A; git commit -q --allow-empty -m Work")

    def stash(self, clone):
        before = self.everywhere()
        clone.sh(self.random.choice(["git stash -qu", "git stash -q"]), status=None)
        self.retracted |= before - self.everywhere()  # git overwrites an ignored file that is in its way

    def carry(self, clone):
        before = clone.state()
        clone.carry()
        assert clone.state() == before

    def take(self, clone):
        if self.random.random() < 0.6:
            self.restore(clone, lambda **options: clone.take(apply=True, **options)["restored"])
        else:
            clone.take()
        self.owner = clone

    def hand_back(self, _):
        if self.owner:
            self.owner.hand_back()
            self.owner = None

    def apply(self, clone):
        self.restore(clone, clone.apply)

    def restore(self, clone, action):
        """Stricter than the whole: only a line that a person took out somewhere may leave a work tree."""
        before, lines = clone.state(), lines_under(clone.path)
        try:
            done = action(with_commits=self.random.random() < 0.3)
        except api.HandoffError:
            assert clone.state() == before
            raise
        assert lines - lines_under(clone.path) - self.retracted == set()
        assert bool(done["undo"]) == (clone.state() != before)
        self.counts.update(changed=bool(done["undo"]), merged=bool(done["merged"]))
        if done["undo"] and self.random.random() < 0.2:
            clone.undo()
            assert clone.state() == before

    def undo(self, clone):
        before = clone.state()
        clone.undo()
        if self.random.random() < 0.3:
            clone.undo(redo=True)
            assert clone.state() == before


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(5000 if metafunc.config.getoption("--full") else 5))


def test_on_one_machine(clones, seed, record_property):
    (day := Day(clones, seed)).play(10)
    record_property("steps", dict(day.counts))


def test_across_machines(clones, bare, size):
    Day(clones, -1).play(size(12, 100))
