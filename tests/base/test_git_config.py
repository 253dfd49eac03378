"""Our reader of a repository's files agrees with git."""

import pytest

from handoff.base import git_config


@pytest.mark.parametrize(
    "text",
    [
        '[remote "origin"]\n\turl = git@host:shop.git  # the old one\n',
        '[remote "origin"]\r\n\turl = git@host:shop.git ; the old one\r\n',
        '[remote "origin"]\n\turl = "/srv/a #1/shop " # quoted\n',
        '[remote "origin"]\n\turl = C:\\\\code\\\\shop\n',
        '[Remote "origin"] URL=/srv/sh\\\nop',
        '# [remote "origin"]\n# url = wrong\n[remote "origin"]\npushurl = wrong\nprune\nurl = right\n',
        '[remote "origin"]\n[submodule "origin"]\nurl = wrong\n[remote "origin"]\nurl = right\n',
        '[alias]\nx = "[remote \\"origin\\"] url = wrong"\n[remote "origin"]\nurl = ssh://[::1]/网站\n',
    ],
)
def test_a_remote_has_the_url_that_git_reads(home, text):
    path = home.write("config", text.encode())
    url = home.git("config", "--file", path, "--null", "remote.origin.url", cwd=home.path).removesuffix("\0")
    assert git_config.remotes(str(path)) == {"origin": url}


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_a_ref_is_read_loose_and_packed(home, hash_name):
    home.git("init", "-q", f"--object-format={hash_name}", "-b", "优惠券", "shop", cwd=home.path)
    project = home.path / "shop"
    home.git("-c", "user.name=A", "-c", "user.email=a@b", "commit", "-q", "--allow-empty", "-m", "One", cwd=project)
    commit = home.git("rev-parse", "HEAD", cwd=project).strip()
    assert git_config.read_ref(str(project / ".git"), "refs/heads/优惠券") == commit
    home.git("pack-refs", "--all", cwd=project)
    assert git_config.read_ref(str(project / ".git"), "refs/heads/优惠券") == commit
    assert git_config.read_ref(str(project / ".git"), "refs/heads/other") is None
