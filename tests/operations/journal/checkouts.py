"""A checkout with uncommitted work of every kind, in which a shell script plays the agent."""

import os
import stat
from pathlib import Path

from handoff import api
from handoff.home.config import Config
from handoff.operations.journal import recording

LINES = "".join(f"line {number}\n" for number in range(1, 13))
_IDENTITY = "; ".join(f"export GIT_{who}_NAME=Dev GIT_{who}_EMAIL=d@example.com" for who in ("AUTHOR", "COMMITTER"))


def tree(folder, prefix=""):
    """Every path outside `.git`, with its exact content and permissions."""
    found = {}
    for entry in os.scandir(folder):
        if entry.name != ".git":
            content = os.readlink(entry) if entry.is_symlink() else entry.is_file() and Path(entry).read_bytes()
            found[prefix + entry.name] = content, stat.S_IMODE(os.lstat(entry).st_mode)
            if entry.is_dir(follow_symlinks=False):
                found |= tree(entry, f"{prefix}{entry.name}/")
    return found


class Project:
    def __init__(self, home, path):
        self.home, self.path = home, path

    def sh(self, script, status=0):
        return self.home.run(f"{_IDENTITY}; {script}", program=["sh", "-ec"], cwd=self.path, status=status).stdout

    def write(self, name, content):
        self.home.write(self.path / name, content)

    def read(self, name):
        return (self.path / name).read_text("utf-8") if (self.path / name).exists() else None

    def state(self):
        """All that a person would notice."""
        script = "git ls-files --stage; git status --short --branch; git branch -v; git stash list --format=%H"
        return tree(self.path), (self.path / ".git").exists() and self.sh(script)

    def begin(self, task="t-coupons"):
        return recording.begin(Config(self.home.env), str(self.path), task, "codex")

    def agent(self, script, task="t-coupons"):
        """Records a run of the script, and returns the changed files."""
        config, begun = Config(self.home.env), self.begin(task)
        with recording.watched(config, begun):
            script() if callable(script) else self.sh(script)
        return recording.end(config, begun.top, begun.name)

    def call(self, function, *arguments, **options):
        os.chdir(self.path)
        return function(*arguments, env=self.home.env, **options)

    def changes(self):
        [run] = self.call(api.diff)["runs"]
        return {file["path"]: file["change"] for file in run["files"]}

    def undo(self, **options):
        return self.call(api.undo, **options)

    def run(self, *arguments, status=0):
        return self.home.run(*arguments, cwd=self.path, status=status)


def messy(home):
    """On `main`, one commit ahead of its remote."""
    project = Project(home, home.path / "shop")
    project.path.mkdir()
    for name, content in {"cart": LINES, "old": "old\n", "docs/guide": "guide\n", "clean": "clean\n"}.items():
        project.write(name, content)
    project.write(".gitignore", "*.log\n.env\nnode_modules\nlocal/\n")
    project.sh(
        "git init -q --bare --template= -b main ../origin; git init -q --template= -b main; git add .;"
        "git commit -qm Start; git remote add origin ../origin; git push -qu origin main;"
        "echo unpushed >>docs/guide; git commit -qam Unpushed; echo stashed >clean; git stash -q;"
        "echo staged >old; git add old; echo unstaged >old; echo later >intended; git add -N intended; mkdir empty"
    )
    project.write("cart", LINES + "half finished\n")
    for name in "notes/todo", ".env", "local/settings", "node_modules/left-pad/index.js":
        project.write(name, f"{name}\n")
    project.write("picture", bytes(range(256)))
    (project.path / ".env").chmod(0o600)
    return project
