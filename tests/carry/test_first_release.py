"""Work goes between this release and the first, which kept no record of what a capture was built on."""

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


def test_its_capture_restores_and_the_work_comes_back_to_it(old, first, second, carried):
    second.take(apply=True)
    assert second.state() == first.state()
    second.write(cart="finished\n", **{".env": "left out"})
    second.hand_back()
    old(first, "carry", first.ref, "--apply")
    assert (first.read("cart"), first.read("new")) == ("finished\n", DAY)
    assert "Valid" in old(first, "validate").stdout.title()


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


def test_it_refuses_a_new_capture_that_was_not_built_on_its_work(old, first, second, carried):
    second.take()
    second.write(other="other\n")
    second.hand_back()
    assert "TREE_DIRTY" in old(first, "carry", first.ref, "--apply", status=3).stderr


def test_its_commits_name_no_branch_and_so_move_no_other(old, first, second):
    tip = first.sh("git switch -qc feature; git commit -q --allow-empty -m One; git rev-parse HEAD")
    old(first, "carry", first.ref)
    main = second.sh("git rev-parse main")
    second.apply(with_commits=True)
    assert second.sh("git rev-parse main HEAD") == main + tip
