"""Captures of the first release still restore, though it kept no record of what a capture was built on."""

import pytest
from clones import KEY

DAY = "a day of work\n"


@pytest.fixture
def old(released):
    def run(clone, *arguments, status=0):
        return clone.home.run(*arguments, program=released, cwd=clone.path, status=status)

    return run


@pytest.fixture
def carried(old, first, second):
    first.write(cart=DAY, new=DAY)
    assert '"capture"' not in old(first, "carry", first.ref, "--json").stdout


def test_its_capture_restores(first, second, carried):
    second.take(apply=True)
    assert second.state() == first.state()


@pytest.mark.parametrize("applied", [False, True])
def test_its_capture_replaces_only_work_that_shows_in_it(old, first, second, carried, applied):
    old(second, "take", second.ref, "--as", second.actor, *["--apply"] * applied)
    second.sh("echo more >>new" if applied else "echo other >other")
    old(second, "hand-back", "--carry", "--as", second.actor)
    first.apply()
    assert (first.read("cart"), first.read("new")) == (DAY, DAY + "more\n" * applied)


def test_a_file_that_it_left_out_stays(old, first, second, carried):
    old(second, "take", second.ref, "--as", second.actor, "--apply")
    second.sh(f"echo {KEY} >>new; echo more >>cart")
    old(second, "hand-back", "--carry", "--as", second.actor)
    first.apply()
    assert (first.read("cart"), first.read("new")) == (DAY + "more\n", DAY)


def test_after_an_upgrade_the_next_capture_replaces_its_last(first, second, carried):
    first.write(cart="finished\n")
    assert len(first.carry()["replaced"]) == 1
    second.apply()
    assert second.read("cart") == "finished\n"


def test_its_commits_name_no_branch_and_so_move_no_other(old, first, second):
    tip = first.sh("git switch -qc feature; git commit -q --allow-empty -m One; git rev-parse HEAD")
    old(first, "carry", first.ref)
    main = second.sh("git rev-parse main")
    second.apply(with_commits=True)
    assert second.sh("git rev-parse main HEAD") == main + tip
