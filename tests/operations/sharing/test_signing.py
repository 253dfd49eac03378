"""Signatures and addresses on what is pushed. tests/servers shows that a real forge accepts them."""

import pytest
from support import refusal
from systems import TOOLS

from handoff import api

USER = "[user]\nname = Lead\nemail = lead@example.com\n"
ONLY_LEAD = """#!/bin/sh
git log --format=%ae "$3" --not --all | grep -qv lead@example.com || exit 0
echo "Author email is not verified"; exit 1
"""


def pushed(home, bare):
    """Each commit's signature, as git judges it, and its address."""
    trust = "-c", f"gpg.ssh.allowedSignersFile={home.path}/signers", "-c", "gpg.ssh.program=ssh-keygen"
    return home.git(*trust, "log", "--format=%G? %ae", "main", cwd=bare).splitlines()


def is_in_step(home, bare):
    return home.git("rev-parse", "main") == home.git("rev-parse", "main", cwd=bare)


@pytest.fixture
def signer(home):
    if "ssh-keygen" not in TOOLS:
        pytest.skip("ssh-keygen is not installed")
    home.run("-q", "-t", "ed25519", "-N", "", "-f", "key", program=["ssh-keygen"])
    home.write("signers", "lead@example.com " + (home.path / "key.pub").read_text("utf-8"))
    home.write(
        ".gitconfig", f"{USER}signingKey = {home.path.as_posix()}/key\n[gpg]\nformat = ssh\n[commit]\ngpgSign = true\n"
    )
    return home


def test_every_pushed_commit_is_signed_and_pushed_once(signer, server, bare):
    assert "Your name and address, on every commit: Lead <lead@example.com>" in signer.join(server)["shared"]
    before = len(pushed(signer, bare))
    server.push_replies_to_lose = 1
    ref = signer.report("By the worker")
    assert (len(pushed(signer, bare)), is_in_step(signer, bare)) == (before + 1, True)
    api.take(ref, actor="codex:next", env=signer.env)
    signer.sync()
    assert (set(pushed(signer, bare)), is_in_step(signer, bare)) == ({"G lead@example.com"}, True)


def test_the_worker_runs_no_signer_that_might_ask_and_says_so_if_that_matters(signer, bare):
    signer.join(bare)
    signer.program("vault", '#!/bin/sh\necho >> ~/asked\nexec ssh-keygen "$@"\n')
    signer.git("config", "--global", "gpg.ssh.program", "vault")
    signer.report("Goes out unsigned")
    assert pushed(signer, bare)[0] == "N handoff@laptop"
    rule = '#!/bin/sh\ngit cat-file commit "$3" | grep -q ^gpgsig || { echo "Commits must be signed"; exit 1; }\n'
    signer.write(bare / "hooks/update", rule).chmod(0o755)
    signer.report("Waits")
    assert "vault might ask something" in signer.listing(offline=True)["remote"]["error"]
    assert not (signer.path / "asked").exists()
    assert (signer.sync()["sent"], pushed(signer, bare)[0]) == (True, "G lead@example.com")


def test_the_address_goes_out_only_when_asked_for(home, bare):
    assert refusal(home.join, bare, with_address=True) == "CONFIG_INVALID"
    home.write(".gitconfig", USER)
    home.write(bare / "hooks/update", ONLY_LEAD).chmod(0o755)
    assert "--with-address" in home.json("init", "--remote", bare, status=3)["error"]["hint"]
    home.run("init", "--remote", bare, "--with-address")
    home.join(bare)
    home.report("Later")
    assert (set(pushed(home, bare)), is_in_step(home, bare)) == ({"N lead@example.com"}, True)


def test_signing_can_be_switched_off_for_the_index_alone(signer, bare):
    signer.report("Draft")
    signer.git("config", "commit.gpgSign", "false")
    assert "on every commit" not in signer.run("init", "--remote", bare).stderr
    signer.report("Later")
    assert set(pushed(signer, bare)) == {"N handoff@laptop"}
