"""Gitea, over TLS with a token and over ssh."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from members import heals, told, watch_prompts
from support import limit, prompt, refusal
from traces import TEXT, in_objects, on_machine

from handoff import api

pytestmark = pytest.mark.real_servers
STARTERS = {"auto_init": True, "readme": "Default", "license": "MIT", "gitignores": "Python"}
ONLY_BRANCHES = '#!/bin/sh\ncase "$1" in refs/heads/* | refs/tags/*) ;; *) exit 1;; esac\n'


@pytest.fixture
def repository(forge):
    return forge.create(**STARTERS)


@pytest.fixture
def member(home, forge, repository):
    forge.admit(home)
    home.join(repository.https)
    return home


def set_git(home, **settings):
    for name, value in {"user_name": "Lead", "user_email": "lead@example.com", **settings}.items():
        home.git("config", "--global", name.replace("_", "."), value, cwd=home.path)


@pytest.mark.parametrize("options", [{}, STARTERS], ids=["empty", "readme"])
@pytest.mark.parametrize("branch", ["main", "trunk"])
def test_a_new_repository_is_joined_by_token_and_by_key(home, machine, forge, options, branch):
    repository = forge.create(default_branch=branch, **options)
    forge.admit(home), forge.admit_by_ssh(mate := machine("mate"))
    home.report("By token"), mate.report("By key")
    home.join(repository.https), mate.join(repository.ssh)
    home.sync()
    assert home.titles() == mate.titles() == ["By key", "By token"]
    assert not options or "MIT License" in repository.git("show", f"{branch}:LICENSE")


def test_a_repository_with_code_is_refused(home, forge, repository):
    repository.call("POST", "contents/app.py", content="cGFzcwo=")
    forge.admit(home)
    before = repository.git("for-each-ref")
    assert (refusal(home.join, repository.https), repository.git("for-each-ref")) == ("NOT_AN_INDEX", before)


@pytest.mark.parametrize("login", ["token", "key", "read token"])
def test_a_member_who_may_only_read_lists_and_checks(member, machine, forge, repository, login):
    member.claude(prompt(), limit())
    member.sync()
    repository.call("PUT", "collaborators/guest", permission="write" if login == "read token" else "read")
    guest = machine("guest")
    if login == "key":
        forge.admit_by_ssh(guest, "guest")
    else:
        forge.admit(guest, "guest", "read:repository" if login == "read token" else "write:repository")
    guest.run("init", "--remote", repository.ssh if login == "key" else repository.https)
    assert "may only read" in told(guest)
    member.report("Later")
    guest.set_time(1)
    guest.listing(), guest.settle()
    assert guest.titles() == ["Add coupons", "Later", "Waiting"]
    assert guest.verdict("claude-code", account="laptop") == ("HOLD", "usage_limit")
    assert refusal(api.take, "Later", actor="codex:next", env=guest.env) == "REMOTE_REFUSED"


def test_a_stranger_and_an_untrusted_certificate_are_told_apart(home, forge, repository):
    forge.admit(home, "guest")
    assert "may not read it" in home.run("init", "--remote", repository.https, status=3).stderr
    home.git("config", "--global", "--unset", "http.sslCAInfo", cwd=home.path)
    assert "certificate is not trusted" in home.run("init", "--remote", repository.https, status=3).stderr


def test_a_token_that_is_no_longer_valid(member, forge, repository):
    forge.call("DELETE", forge.admit(member))
    asked = watch_prompts(member)
    member.report("In the background")
    assert not asked.exists()
    assert "Make a new token" in told(member)
    forge.admit(member)
    heals(member, repository.folder)


def test_a_protected_branch_stops_a_sync_and_a_join(member, machine, forge, repository):
    repository.protect(enable_push=False)
    assert "the branch is protected" in told(member)
    forge.admit(new := machine("new"))
    ref = new.report("Mine")
    assert (refusal(new.join, repository.https), new.sync()["remote"]) == ("REMOTE_REFUSED", None)
    assert api.take(ref, actor="codex:next", env=new.env)["owner"] == "codex:next"
    repository.unprotect()
    heals(member, repository.folder)


def test_a_hook_that_rejects_is_quoted(member, repository):
    hook = member.write(
        repository.folder / "hooks/pre-receive.d/freeze", "#!/bin/sh\necho Frozen until Monday\nexit 1\n"
    )
    hook.chmod(0o755)
    assert "Frozen until Monday" in told(member)
    hook.unlink()
    heals(member, repository.folder)


def test_the_forge_knows_the_user_by_the_address(home, forge, repository):
    forge.admit(home), set_git(home)
    home.join(repository.https, with_address=True)
    home.report("Later")
    assert {commit["author"]["login"] for commit in repository.call("GET", "commits")} == {"lead"}


def gpg_key(home, forge, passphrase=""):
    """Makes one for the machine's git to sign with, and gives the forge its public half."""
    (home.path / "bin/gpg").symlink_to(forge.programs / "gpg")
    pinentry = home.write("bin/pinentry", f"#!/bin/sh\necho >> {home.path}/asked\n")
    pinentry.chmod(0o755)
    settings = f"pinentry-program {pinentry}\ndefault-cache-ttl {0 if passphrase else 600}\n"
    home.write(".gnupg/gpg-agent.conf", settings).parent.chmod(0o700)
    unasked = "--batch", "--pinentry-mode=loopback", f"--passphrase={passphrase}"
    home.run(*unasked, "--quick-generate-key", "Lead <lead@example.com>", "ed25519", program=["gpg"])
    forge.call("POST", "user/gpg_keys", armored_public_key=home.run("--armor", "--export", program=["gpg"]).stdout)
    set_git(home, commit_gpgSign="true")


def ssh_key(home, forge):
    """The forge verifies signatures only by a key whose owner has proved to hold it, which its API cannot be told."""
    (home.path / "bin/ssh-keygen").symlink_to(forge.programs / "ssh-keygen")
    forge.admit_by_ssh(home)
    forge.mark_keys_verified()
    set_git(home, commit_gpgSign="true", gpg_format="ssh", user_signingKey=home.path / "key")


@pytest.mark.parametrize("set_up_key", [gpg_key, ssh_key])
def test_a_branch_that_requires_signatures_takes_what_it_had_refused(member, forge, repository, set_up_key):
    repository.protect(enable_push=True, require_signed_commits=True)
    assert "commit.gpgSign" in told(member)
    set_up_key(member, forge)
    heals(member, repository.folder)
    api.take(member.report("By the worker"), actor="codex:next", env=member.env)
    member.report("By the worker again")
    assert member.listing(offline=True)["remote"]["unsent"] is False
    assert repository.call("GET", "commits")[0]["commit"]["verification"]["verified"]


def test_the_worker_does_not_ask_for_a_locked_signing_key(member, forge, repository):
    repository.protect(enable_push=True, require_signed_commits=True)
    gpg_key(member, forge, "only-for-this-test")
    member.report("In the background")
    assert "not signed" in member.listing(offline=True)["remote"]["error"]
    assert not (member.path / "asked").exists()
    assert "Unlock" in member.json("sync", status=3)["error"]["hint"]
    assert (member.path / "asked").exists(), "a command that the user ran may ask"


def test_machines_that_sign_and_push_at_once_all_get_through(machine, forge, repository):
    repository.protect(enable_push=True, require_signed_commits=True)
    crowd = [machine(f"host-{number}") for number in range(4)]
    for each in crowd:
        forge.admit(each), ssh_key(each, forge)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: (each.join(repository.https), each.report(each.path.name), each.sync()), crowd))
    crowd[0].sync()
    assert crowd[0].titles() == [each.path.name for each in crowd]


@pytest.mark.parametrize("place", ["refs/handoff/carry/", "refs/heads/handoff/carry/"])
def test_work_is_carried_and_then_deleted(member, machine, forge, repository, place):
    if place.startswith("refs/heads/"):
        member.write(repository.folder / "hooks/update.d/only-branches", ONLY_BRANCHES).chmod(0o755)
    forge.admit(mate := machine("mate"))
    mate.join(repository.https)
    project = forge.create(**STARTERS)
    for each in member, mate:
        each.git("clone", "-q", project.https, "shop", cwd=each.path)
    ref = member.report("Add coupons", cwd=member.write("shop/cart.py", "half done").parent)
    member.run("carry", ref), member.sync()
    assert place in repository.git("for-each-ref")
    mate.run("take", ref, "--apply", "--as", "codex:next", cwd=mate.path / "shop")
    assert (mate.path / "shop/cart.py").read_text() == "half done"
    mate.run("stop", ref, "--as", "codex:next")
    mate.sync(), member.sync()
    for each in mate, member:
        each.set_time(31 * 24 * 60)
        each.sync()
    assert "carry" not in repository.git("for-each-ref")


def test_forget_waits_for_leave_to_force_and_then_cleans_a_branch_that_needs_signatures(
    member, machine, forge, repository
):
    ssh_key(mate := machine("mate"), forge), ssh_key(member, forge)
    member.report(f"Bill {TEXT}"), mate.join(repository.ssh), member.sync()
    repository.protect(enable_push=True)
    before = repository.git("for-each-ref"), member.git("for-each-ref")
    error = member.json("forget", "--text", "--yes", input=TEXT, status=3)["error"]
    assert "Nothing was forgotten" in error["message"] and "one forced push" in error["hint"]
    assert (repository.git("for-each-ref"), member.git("for-each-ref")) == before
    member.report("Later"), mate.sync()
    assert mate.titles() == [f"Bill {TEXT}", "Later"]
    repository.call("PATCH", "branch_protections/main", enable_force_push=True, require_signed_commits=True)
    assert "git gc --prune=now" in member.run("forget", "--text", "--yes", input=TEXT).stderr
    mate.sync()
    repository.git("reflog", "expire", "--expire-unreachable=now", "--all"), repository.git("gc", "-q", "--prune=now")
    assert (in_objects(repository.folder), on_machine(member), on_machine(mate)) == (False, [], [])
    assert len(mate.titles()) == 2
