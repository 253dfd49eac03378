"""Random days with two or three clones. All that a person wrote, and did not overwrite, must still be somewhere.

Each line that is written is unique. `pytest --full` plays 2,000 sequences on separate homes, and 500 on one.
"""

import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest
from clones import KEY, everything
from support import SESSION, limit, prompt
from systems import KILLED, WINDOWS

from handoff import api
from handoff.home.config import Config
from handoff.operations.journal import recording

NAMES = ["cart", "old", "new", "docs/guide", "docs/new", "place", "place/inner", "build.log", ".env"]
REFUSALS = {"TREE_DIRTY", "NOTHING_CARRIED", "NOTHING_TO_UNDO", "BRANCH_DIVERGED", "BASE_NOT_CHECKED_OUT"}
REFUSALS |= {"RESTORE_UNFINISHED", "TASK_ENDED", "TASK_OWNED", "REF_NOT_FOUND"}
REFUSALS.add("PROJECT_NOT_FOUND")  # a session that nobody has taken can be carried only on its own host
STEPS = ["edit"] * 8 + ["successor"] * 3 + ["apply"] * 3 + ["undo"] * 5 + ["carry", "take", "go_on", "kill"] * 2
STEPS += ["hand_back", "delete", "stage", "commit", "stash", "dismiss", "delete_transcript", "lose_checkout"]
DEEDS = [
    "echo agent >>cart",
    "echo agent >cart",
    "rm -rf new place; echo agent >new",
    "rm -rf docs old .env",
    "git add -A; git commit -q --allow-empty -m Agent",
    "git switch -qC agent; git commit -qa --allow-empty -m Agent",
    "git clean -qfdx",
    "git reset -q --hard",
    "git reset -q --hard origin/main",
]


def lines_under(folder):
    contents = (content for content, _ in everything(folder).values() if content)
    return {line for content in contents for line in content.splitlines() if line.startswith(b"work ")}


def files_of(state):
    return {path: item for path, item in state[0].items() if item[0] is not False}


def killed_at(step, folder, action):
    """Runs `action` in a fork, which dies just before its `step`-th change to a file or to git. True if it did."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == KILLED
    left = [step]

    def count(event, arguments):
        is_file = event in ("os.rename", "os.remove", "os.rmdir") and str(arguments[0]).startswith(str(folder))
        is_git = event == "subprocess.Popen" and arguments[1][1] in ("update-index", "update-ref", "symbolic-ref")
        left[0] -= is_file or is_git
        if left[0] < 0 and (is_file or is_git):
            os.kill(os.getpid(), 9)

    try:
        sys.addaudithook(count)
        action()
    finally:
        os._exit(0)


class Day:
    def __init__(self, clones, seed):
        self.random, self.make_clone = random.Random(seed), clones
        self.clones = [clones(f"clone-{number}") for number in range(self.random.choice([2, 2, 3]))]
        self.written, self.retracted, self.counts, self.owner = set(), set(), Counter(), None
        self.thrown_away = set()  # by an agent, or with a checkout; they must still be somewhere
        first = self.clones[0]
        self.transcript = first.home.claude(prompt(cwd=str(first.path)), limit(cwd=str(first.path)))
        for clone in self.clones:
            clone.ref = SESSION

    def play(self, steps):
        self.edit(self.clones[0]), self.carry(self.clones[0])
        for step in self.random.choices(STEPS, k=steps):
            clone = self.random.choice(self.clones)
            if step == "undo" and self.has_nothing_to_undo(clone):
                step = "successor"
            lines = lines_under(clone.path)
            try:
                getattr(self, step)(clone)
                self.counts[step] += 1
            except api.HandoffError as error:
                assert error.code in REFUSALS, error
                self.counts[error.code] += 1
            if step in ("successor", "go_on", "lose_checkout"):
                self.thrown_away |= (self.written if step == "go_on" else lines) - lines_under(clone.path)
        if missing := self.written - self.retracted - self.everywhere():
            assert missing - self.in_captures() == set()
            self.counts["only in a capture"] += 1

    def everywhere(self):
        found = set()
        for clone in self.clones:
            history = ["git", "log", "--all", "--reflog", "--full-history", "-m", "-p", "--format="]
            shown = subprocess.run(history, cwd=clone.path, capture_output=True, check=True).stdout
            found |= lines_under(clone.path) | {line[1:] for line in shown.splitlines()}
            for copies in clone.home.handoff.glob("checkouts/*/undo/*/before"):
                found |= lines_under(copies)
        return found

    def in_captures(self):
        """What a new machine gets from the captures, once every other machine has deleted all that it wants to."""
        for clone in self.clones:
            clone.sync()
        newcomer, found = self.make_clone("newcomer"), set()
        newcomer.sync()
        for listed in newcomer.call(api.carried_work)["captures"]:
            newcomer.apply(listed["capture"])
            found |= lines_under(newcomer.path)
            newcomer.sh("git reset -q --hard; git clean -qfdx")
        return found

    # What a person does to the files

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

    def lose_checkout(self, clone):
        """The work is carried and then thrown away here, so that the capture may be its only copy."""
        done = self.carry(clone)
        stayed = {item.partition(" (")[0] for item in done["left_out"]} | {"build.log"}
        for path, (content, _) in everything(clone.path).items():
            if content and path in stayed:
                self.retracted |= set(content.splitlines())
        clone.sh("git reset -q --hard; git clean -qfdx")

    # What a person does with handoff

    def carry(self, clone):
        before = clone.state()
        done = clone.carry()
        assert clone.state() == before
        return done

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
        """Stricter than the whole: only a line that someone took out somewhere may leave a work tree."""
        before, lines, was_whole = clone.state(), lines_under(clone.path), not self.counts["killed"]
        try:
            done = action(with_commits=self.random.random() < 0.3)
        except api.HandoffError:
            assert clone.state() == before or not was_whole
            raise
        self.counts.update(changed=bool(done["undo"]), merged=bool(done["merged"]))
        if not was_whole:  # it may first have taken back what a kill left half done
            return
        if gone := lines - lines_under(clone.path) - self.retracted - self.thrown_away:  # with the branch that it left
            assert gone <= {line[1:].encode() for line in clone.sh("git log --branches -p --format=").splitlines()}
            assert done["branch"]
        assert bool(done["undo"]) == (clone.state() != before)
        if done["undo"] and self.random.random() < 0.2:
            clone.undo()
            assert clone.state() == before

    def undo(self, clone):
        before, was_whole = clone.state(), not self.counts["killed"]
        ref, force = self.random.choice([None, None, clone.ref]), self.random.random() < 0.3
        try:
            clone.undo() if self.random.random() < 0.2 else clone.call(api.undo, ref, force=force)
        except api.HandoffError:
            assert clone.state() == before or not was_whole
            raise
        if was_whole and self.random.random() < 0.3:
            clone.call(api.undo, redo=True)
            assert clone.state() == before

    def dismiss(self, clone):
        clone.sync()
        if self.random.random() < 0.5:
            clone.call(api.dismiss, clone.ref)
        else:
            clone.call(api.stop, clone.ref, actor="human")
        clone.sync()

    def delete_transcript(self, _):
        self.transcript.unlink(missing_ok=True)
        self.clones[0].sync()

    def kill(self, clone):
        if not WINDOWS:
            clone.home.settle()
            action = clone.apply if self.has_nothing_to_undo(clone) else lambda: clone.call(api.undo, force=True)
            self.counts["killed"] += killed_at(self.random.randrange(3), clone.path, action)

    def has_nothing_to_undo(self, clone):
        return not any(clone.home.handoff.glob("checkouts/*/undo/*"))

    # What an agent does

    def deeds(self):
        return "; ".join(f"({deed}) || true" for deed in self.random.choices(DEEDS, k=self.random.randint(1, 3)))

    def successor(self, clone):
        """A run as any command records it. One in five loses its handoff before it ends."""
        config = Config(clone.home.env)
        begun, before = recording.begin(config, str(clone.path), "t-day", "codex"), clone.state()
        with recording.watched(config, begun):
            clone.sh(self.deeds())
        old, new = files_of(before), files_of(clone.state())
        changed = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
        if self.random.random() < 0.8:
            assert set(recording.end(config, begun.top, begun.name)) == changed
        assert {file["path"] for file in clone.call(api.diff, stat=True)["runs"][0]["files"]} == changed
        if self.random.random() < 0.4:
            clone.call(api.undo)
            assert clone.state() == before
        with suppress(api.HandoffError):
            recording.end(config, begun.top, begun.name)

    def go_on(self, clone):
        """The whole of `continue`: it restores, starts the agent, and carries the work back."""
        clone.home.program("codex", f'#!/bin/sh\ncase "$1" in exec) ;; *) exit 1;; esac\n{self.deeds()}\n')
        clone.home.git("config", "--global", "user.name", "Dev", cwd=clone.path)
        clone.home.git("config", "user.email", "dev@example.com", cwd=clone.path)
        done = clone.run("continue", clone.ref, "--with", "codex", "--headless", status=None)
        assert done.returncode in (0, 1, 3) and "INTERNAL" not in done.stderr, done.stderr
        self.counts["continued"] += done.returncode == 0
        self.owner = None


def pytest_generate_tests(metafunc):
    full, quick = (2000, 3) if "bare" in metafunc.fixturenames else (500, 3)
    metafunc.parametrize("seed", range(full if metafunc.config.getoption("--full") else quick))


@pytest.mark.sampled(1)
def test_on_one_machine(clones, seed, record_property):
    (day := Day(clones, -1 - seed)).play(10)
    record_property("steps", dict(day.counts))


@pytest.mark.sampled(1)
def test_on_separate_homes(clones, bare, seed, record_property):
    (day := Day(clones, seed)).play(10)
    record_property("steps", dict(day.counts))
