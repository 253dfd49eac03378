"""A night's run of a real client damages the checkout, and is reviewed and undone. Run with tests/real/run."""

import json
import os
import stat
import time

import pytest
from clients import wait_until
from mock_api import LIMIT, REPLY
from support import HANDOFF

pytestmark = pytest.mark.real_clients
DAMAGE = "echo broken > cart.py; rm notes.md .env; echo junk > junk.py; chmod +x prices.py"


def everything(home, project):
    """Each file with its bytes and permissions, what is staged, and where HEAD stands."""
    paths = [path for path in project.rglob("*") if path.is_file() and ".git" not in path.parts]
    files = {path: (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    return files, [home.git(*words.split(), cwd=project) for words in ("ls-files -s", "log --oneline --decorate")]


@pytest.mark.parametrize(("first", "successor"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_nights_damage_is_shown_exactly_and_every_byte_comes_back(clients, home, first, successor):
    project = clients.project
    for name, text in {"cart.py": "a\n", "prices.py": "b\n", "mine.py": "c\n", ".gitignore": ".env\n"}.items():
        (project / name).write_text(text)
    home.git("add", ".", cwd=project), home.git("commit", "-qm", "Shop", cwd=project)
    (project / "cart.py").write_text("a\nstaged\n")
    home.git("add", "cart.py", cwd=project)
    for name in "cart.py", "mine.py", "notes.md", ".env":
        with (project / name).open("ab") as file:
            file.write(b"half done\r\n" + os.urandom(8).hex().encode())
    clients.use(first, successor)
    # Codex's sandbox keeps it out of .git, so only Claude Code commits.
    commit = "; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm All" * (successor != "codex")
    home.configure(
        f"unattended: [{{folder: {project}, with: [{successor}], args: {{claude-code: [--allowedTools=Bash]}}}}]"
    )
    time.sleep(1)
    flags = ["--permission-mode", "acceptEdits"] if first == "claude-code" else ["--sandbox", "workspace-write"]
    clients.ask(first, "Add coupons", LIMIT, flags=flags)
    clients.published_stop(first)
    before = everything(home, project)

    clients.api.play(DAMAGE + commit, REPLY)
    home.run("watch", "--once", program=[HANDOFF])
    [run] = wait_until(lambda: [run for run in home.json("board")["runs"] if run["outcome"] != "running"], 90)
    changes = {"cart.py": "modified", "junk.py": "added", "notes.md": "deleted", "prices.py": "modified"}
    assert (run["agent"], run["outcome"], run["files_changed"]) == (successor, "ended", [*changes, ".env"])
    [shown] = json.loads(home.run("diff", "--json", cwd=project).stdout)["runs"]
    assert {file["path"]: file["change"] for file in shown["files"]} == changes | {".env": "deleted"}
    assert [each["subject"] for each in shown["commits"]] == ["All"] * bool(commit)
    assert "notes.md (deleted)" in home.json("hand-back", run["task"], "--as", "human")["note"]

    home.run("undo", cwd=project)
    assert everything(home, project) == before
