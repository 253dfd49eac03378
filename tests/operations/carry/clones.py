"""Clones of one small project, for the tests of carrying."""

import os
import stat
from pathlib import Path

from dulwich.index import Index
from support import refusal

from handoff import api
from handoff.index.layout import remote_url

KEY = "ghp_" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc"
LINES = "".join(f"line {number}\n" for number in range(1, 13))


def everything(folder, prefix=""):
    """Every path outside `.git`, with its exact content and permissions."""
    found = {}
    for entry in os.scandir(folder):
        if entry.name != ".git":
            content = os.readlink(entry) if entry.is_symlink() else entry.is_file() and Path(entry).read_bytes()
            found[prefix + entry.name] = content, stat.S_IMODE(os.lstat(entry).st_mode)
            if entry.is_dir(follow_symlinks=False):
                found |= everything(entry, f"{prefix}{entry.name}/")
    return found


class Clone:
    """`ref` is the stopped session whose work is carried."""

    def __init__(self, home, path, ref=None):
        self.home, self.path, self.ref = home, path, ref
        self.actor = f"codex:{path.name}"

    def sh(self, script, status=0):
        identity = "; ".join(
            f"export GIT_{who}_NAME=Dev GIT_{who}_EMAIL=d@example.com" for who in ("AUTHOR", "COMMITTER")
        )
        return self.home.run(f"{identity}; {script}", program=["sh", "-ec"], cwd=self.path, status=status).stdout

    def git(self, *commands):
        """Needs no shell. Each command's words have spaces between them."""
        for command in commands:
            self.home.git(*command.split(), cwd=self.path)

    def write(self, **files):
        for name, content in files.items():
            self.home.write(self.path / name, content)

    def read(self, name):
        return (self.path / name).read_text("utf-8") if (self.path / name).exists() else None

    def state(self):
        """All that a person would notice: files, what is staged, branches and HEAD."""
        git = self.path / ".git"
        staged = list(Index(git / "index").iterobjects())
        branches = {name: content for name, (content, _) in everything(git / "refs/heads").items() if content}
        return everything(self.path), staged, branches, (git / "HEAD").read_text("utf-8")

    def call(self, function, *arguments, **options):
        os.chdir(self.path)
        return function(*arguments, env=self.home.env, **options)

    def run(self, *arguments, status=0):
        self.home.settle()
        return self.home.run(*arguments, cwd=self.path, status=status)

    def sync(self):
        if remote_url(str(self.home.handoff / "index.git")):
            self.home.sync()

    def carry(self, **options):
        self.sync()
        result = self.call(api.carry, self.ref, **options)
        self.sync()
        return result

    def take(self, **options):
        self.sync()
        return self.call(api.take, self.ref, actor=self.actor, force=True, **options)

    def hand_back(self):
        return self.call(api.hand_back, self.ref, actor=self.actor, carry=True)

    def apply(self, ref=None, **options):
        return self.call(api.apply_carried, ref or self.ref, **options)

    def refuses(self, **options):
        """The code with which a restore is refused, having checked that it changed nothing."""
        before = self.state()
        code = refusal(self.apply, **options)
        assert self.state() == before
        return code

    def undo(self, **options):
        return self.call(api.undo_restore, **options)
