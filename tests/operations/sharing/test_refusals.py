"""What a remote turns down, with plain git. tests/servers meets the same from a real sshd and a real forge."""

import os

import pytest

from handoff import api
from handoff.home import records, state_db
from handoff.home.places import Places
from handoff.index import pauses
from handoff.operations.watching import watch_once


def refuse(home, bare, words):
    """Returns a function that counts the pushes so far."""
    hook = f"#!/bin/sh\necho push >> pushes\necho '{words}'\nexit 1\n"
    home.write(bare / "hooks/pre-receive", hook).chmod(0o755)
    return lambda: len((bare / "pushes").read_text("utf-8").split())


def remote_check(home):
    return next(check for check in home.json("doctor", status=1)["checks"] if check["subject"] == "remote")


@pytest.mark.parametrize(
    ("words", "cause", "cure"),
    [
        ("Not allowed to push to protected branch main", "the branch is protected", "owner to allow"),
        ("User permission denied for writing.", "may only read", "ask for write access"),
        ("Closed for the holidays", "a hook or a rule", "whoever runs the server"),
    ],
)
@pytest.mark.sampled(1)
def test_a_refusal_is_tried_once_and_has_its_cause_and_cure(home, bare, words, cause, cure):
    home.join(bare)
    pushes = refuse(home, bare, words)
    home.report("Draft")
    error, check = home.json("sync", status=3)["error"], remote_check(home)
    assert (error["code"], pushes()) == ("REMOTE_REFUSED", 2)  # the worker's and ours
    assert cause in error["message"] and words in error["message"] and cure in error["hint"]
    assert (check["message"], error["hint"] in check["fix"]) == (error["message"], True)
    (bare / "hooks/pre-receive").unlink()
    assert home.sync()["sent"]
    assert "Draft" in home.git("show", "main:agents/doubao/laptop/snapshot.json", cwd=bare)


def test_a_secret_that_the_forge_finds_is_cured_by_forgetting_it(home, bare):
    home.join(bare)
    hook = """#!/bin/sh
read old new ref
git log -p $new | grep -q zebracorn || exit 0
echo 'error: GH013: Repository rule violations found for refs/heads/main.'
echo '    - Push cannot contain secrets'
echo '           path: agents/doubao/laptop/snapshot.json:9'
exit 1
"""
    home.write(bare / "hooks/pre-receive", hook).chmod(0o755)
    home.report("Log in with zebracorn")
    error = home.json("sync", status=3)["error"]
    assert "snapshot.json:9" in error["message"] and "handoff forget" in error["hint"]
    api.forget(text="zebracorn", env=home.env)
    assert "Log in with forgotten-" in home.git("show", "main:agents/doubao/laptop/snapshot.json", cwd=bare)


def test_doctor_finds_a_login_that_no_longer_works(home, server):
    home.join(server)
    home.write("bin/git-credential-test", "#!/bin/sh\necho username=dev; echo password=old\n")
    check = remote_check(home)
    assert "expired" in check["message"] and "Make a new token" in check["fix"]


def test_a_login_that_only_watch_lacks_does_not_pause_the_worker(home, server):
    home.join(server)
    assert "token or password" in watch_once(home.env | {"GIT_CONFIG_GLOBAL": os.devnull}, print)[0]
    home.report("From a hook")
    assert home.listing(offline=True)["remote"]["unsent"] is False
    assert "token or password" in watch_once(home.env, print)[0]
    home.sync()
    assert watch_once(home.env, print) == []


def test_the_background_waits_ever_longer_and_then_leaves_it_to_sync(home, machine, bare):
    mate = machine("mate")
    home.join(bare), mate.join(bare)
    mate.report("Theirs")
    pushes = refuse(home, bare, "Closed")
    for minutes, expected in (0, 1), (0.4, 1), (0.6, 2), (1.5, 2), (1.7, 3):
        home.set_time(minutes)
        home.report("Mine")
        assert pushes() == expected
    assert "Theirs" in home.titles(offline=True), "fetching goes on"
    with state_db.changing(Places(home.env), records.REFUSALS) as refusals:
        refusals["refs/heads/main"]["tries"] = pauses.MAX_TRIES
    home.set_time(1000)
    home.report("Much later")
    assert pushes() == 3
    (bare / "hooks/pre-receive").unlink()
    home.sync()
    home.report("In the background again")
    assert home.listing(offline=True)["remote"]["unsent"] is False


@pytest.mark.parametrize("setting", ["recurseSubmodules = only", "pushOption = ci.skip"])
def test_push_settings_for_projects_do_not_apply(home, bare, setting):
    home.write(".gitconfig", f"[push]\n{setting}\n")
    home.join(bare)
    assert home.git("rev-parse", "main") == home.git("rev-parse", "main", cwd=bare)


def test_a_sha_256_remote_is_named(home):
    home.git("init", "-q", "--bare", "--object-format=sha256", "new.git", cwd=home.path)
    assert "SHA-256" in home.json("init", "--remote", "new.git", status=3)["error"]["message"]


@pytest.mark.parametrize("command", ["init --remote project", "hooks install git", "carry coupons"])
def test_a_repository_of_another_user_is_named_with_gits_remedy(home, command):
    project = home.repository("project")
    home.report("Add coupons", cwd=project)
    home.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    said = home.run(*command.replace("project", str(project)).split(), cwd=project, status=3).stderr
    assert "another user owns" in said and "safe.directory" in said
