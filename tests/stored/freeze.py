"""Has a release use all that keeps a file, and stores the home that it leaves: `freeze.py VERSION COMMIT`.

It needs Linux and `unshare`. The home is made at /srv/dev in a mount namespace, so it names nothing of this machine.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

STORED = Path(__file__).resolve().parent
sys.path.insert(0, str(STORED.parent))

from support import CASES, OTHER, ROOT, SESSION, Home, limit, prompt, seconds  # noqa: E402

IN_NAMESPACE = 'mount -t tmpfs tmpfs /srv && ln -s "$0" /srv/venv && exec /srv/venv/bin/python "$@"'
SETTINGS = '{"hooks": { }, "statusLine": {"type": "command", "command": "echo hi"}}\n'
CLOSED, CONTINUED, LAUNCHED, ELSEWHERE, FORGOTTEN = (SESSION.replace("1", digit) for digit in "35679")
ANSWERS = ("list --all-agents --unfinished --offline", "task list --all", "history --since all --offline")
ONLY_HERE = shutil.ignore_patterns("bin", "tmp", "*.sample", "*.lock", "hooks.log")


class Machine(Home):
    def __init__(self, name, host):
        super().__init__(Path("/srv", name))
        self.env |= {"HANDOFF_HOST": host, "PYTHONPATH": "/srv/release"}
        self.shop = self.path / "shop"
        self.git("config", "--global", "user.email", "dev@example.com", cwd=self.path)

    def handoff_run(self, line, **options):
        done = self.run(*line.split(), program=[sys.executable, "-m", "handoff"], **options)
        self.settle()
        return done.stdout

    def hook(self, agent, event, **payload):
        self.handoff_run(f"hook {agent} {event}", input=json.dumps(payload), status=None)

    def stop(self, id, title, folder, minutes=-30, root=".claude"):
        first = prompt(title, minutes - 30, cwd=str(folder), permissionMode="acceptEdits")
        self.claude(first, limit(minutes, minutes + 150, cwd=str(folder)), id=id, modified=minutes, root=root)


def join(laptop, desktop):
    for name in "remote.git", "shop.git":
        laptop.git("init", "-q", "--bare", "-b", "main", name, cwd=laptop.path)
    laptop.repository("shop", remote=laptop.path / "shop.git")
    laptop.write("shop/cart.py", "total = 0\n")
    for words in ("add", "."), ("commit", "-qm", "Add the cart"), ("push", "-qu", "origin", "main"):
        laptop.git(*words, cwd=laptop.shop)
    desktop.git("clone", "-q", laptop.path / "shop.git", cwd=desktop.path)
    for machine in laptop, desktop:
        machine.handoff_run(f"init --remote {laptop.path}/remote.git --yes")


def close_an_old_task(laptop):
    long_ago = -70 * 24 * 60
    laptop.set_time(long_ago)
    laptop.stop(CLOSED, "Rename the basket", laptop.shop, long_ago - 30)
    laptop.handoff_run(f"take {CLOSED} --as codex:early", cwd=laptop.shop)
    laptop.handoff_run(f"task done {CLOSED} --as codex:early", cwd=laptop.shop)
    laptop.set_time(0)
    laptop.handoff_run("sync")


def install(laptop):
    laptop.write(".claude/settings.json", SETTINGS)
    laptop.handoff_run("hooks install claude-code git --status-line", cwd=laptop.shop)
    laptop.hook("claude-code", "status", rate_limits={"five_hour": {"used_percentage": 50, "resets_at": seconds(99)}})
    laptop.hook("opencode", "wait", session_id="ses_waiting", message="Usage limit", next=seconds(99) * 1000)
    laptop.stop(ELSEWHERE, "Translate the menu", "/work/menu", root="second-claude")
    laptop.env["CLAUDE_CONFIG_DIR"] = str(laptop.path / "second-claude")
    laptop.handoff_run("list")
    del laptop.env["CLAUDE_CONFIG_DIR"]


def carry(laptop, desktop):
    desktop.write("shop/cart.py", "total = 0\ncoupon = 10\n")
    desktop.stop(OTHER, "Add coupons", desktop.shop)
    desktop.handoff_run(f"carry {OTHER}", cwd=desktop.shop)
    desktop.handoff_run("sync")
    laptop.write("shop/notes.txt", "Mine\n")
    laptop.stop(SESSION, "Write the notes", laptop.shop)
    laptop.handoff_run("carry --always", cwd=laptop.shop)
    laptop.handoff_run(f"carry {SESSION}", cwd=laptop.shop)
    laptop.handoff_run("sync")
    laptop.handoff_run(f"take {OTHER} --as codex:one --apply", cwd=laptop.shop)
    laptop.handoff_run(f"take {SESSION} --as codex:two", cwd=laptop.shop)
    laptop.handoff_run("sync")
    laptop.hook("claude-code", "prompt", session_id=SESSION, cwd=str(laptop.shop), prompt="Go on")


def run_agents(laptop):
    blog = laptop.repository("blog")
    laptop.configure("continue_with: [codex]\nunattended: [~/blog]\n")
    laptop.program("codex", "#!/bin/sh\necho 'The post is written.'\n")
    laptop.stop(CONTINUED, "Write the post", blog)
    laptop.handoff_run(f"continue {CONTINUED} --headless", cwd=blog, status=None)
    laptop.stop(LAUNCHED, "Check the links", blog, -20)
    laptop.handoff_run(f"continue {LAUNCHED}", cwd=blog)
    laptop.hook("claude-code", "prompt", session_id=LAUNCHED, cwd=str(blog), prompt="Go on")
    laptop.program("systemctl", "#!/bin/sh\n")
    laptop.handoff_run("watch --install")


def move_a_database(laptop):
    case = CASES / "opencode/v2-normal/home/.local/share/opencode/opencode.db"
    laptop.write(".local/share/opencode/moved.sqlite", case.read_bytes())
    laptop.env["OPENCODE_DB"] = "moved.sqlite"
    laptop.handoff_run("list")
    del laptop.env["OPENCODE_DB"]


def forget(laptop):
    laptop.stop(FORGOTTEN, "Draft the merger", "/work/deal")
    laptop.stop(SESSION.replace("1", "8"), "Invoice Zebracorn Holdings", "/work/bills")
    laptop.handoff_run("sync")
    laptop.handoff_run(f"forget {FORGOTTEN} --yes")
    laptop.handoff_run("forget --text --yes", input="Zebracorn Holdings")


def be_refused(laptop):
    refusing = laptop.program("remote.git/hooks/pre-receive", "#!/bin/sh\necho Closed >&2; exit 1\n")
    laptop.handoff_run("report --agent doubao --title Slides --resets-at 2h")
    laptop.handoff_run("sync", status=None)
    os.unlink(refusing)


def as_nobody(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def freeze(version, commit):
    os.mkdir("/srv/release")
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-xC", "/srv/release"], input=archive.stdout, check=True)
    laptop, desktop = Machine("dev", "laptop"), Machine("other", "desktop")
    join(laptop, desktop)
    close_an_old_task(laptop)
    install(laptop)
    carry(laptop, desktop)
    if version != "0.2.0":  # which had none of these
        run_agents(laptop)
        move_a_database(laptop)
        forget(laptop)
        laptop.handoff_run("history --backfill")
    laptop.handoff_run("watch --once")
    be_refused(laptop)
    expected = {line: json.loads(laptop.handoff_run(f"{line} --json")) for line in ANSWERS}
    (STORED / version).mkdir()
    (STORED / version / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
    shutil.copytree(laptop.path, "/srv/kept", ignore=ONLY_HERE)
    with tarfile.open(STORED / version / "home.tar.gz", "w:gz") as home:
        home.add("/srv/kept", ".", filter=as_nobody)


if __name__ == "__main__":
    if sys.prefix == "/srv/venv":
        freeze(*sys.argv[1:])
    else:
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", "sh", "-c", IN_NAMESPACE, sys.prefix, *sys.argv])
