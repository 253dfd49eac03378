"""In an index with many hosts, a push that cannot have main waits on a ref, and one machine folds those in."""

import json

import pytest
from offering import leave_offer
from support import session, snapshot

from handoff import api
from handoff.index.layout import MAIN, WAITING
from handoff.operations.sharing import queue


@pytest.fixture
def desktop(home, machine, bare, monkeypatch):
    """Two machines that count as a crowd. No worker runs, so only a test's own syncs push."""
    monkeypatch.setattr(queue, "CROWD", 2)
    monkeypatch.setattr(queue, "_SHORTEST_TURN", 0)
    monkeypatch.setattr(queue, "_LONGEST_TURN", 0.01)
    monkeypatch.setattr("handoff.home.wakeup.wake", lambda *_: None)
    other = machine("desktop")
    for each in home, other:
        each.report(f"On the {each.path.name}")
        each.join(bare)
    home.sync()
    return other


def waiting(home, bare):
    return home.git("for-each-ref", "--format=%(refname)", WAITING, cwd=bare).split()


def published(home, bare, host):
    found = json.loads(home.git("show", f"main:agents/doubao/{host}/snapshot.json", cwd=bare))
    return sorted(session["title"] for session in found["sessions"])


def test_a_host_that_meets_nobody_pushes_once_and_spent_refs_go(home, desktop, bare):
    for each in home, desktop, home:
        each.report("More")
        assert each.sync()["pushes"] == 1
        assert len(waiting(home, bare)) == 1
    assert home.git("rev-parse", "main") == home.git("rev-parse", "main", cwd=bare)


def test_an_offer_is_folded_in_and_its_host_need_not_push_again(home, desktop, bare, machine, released):
    desktop.report("Offered"), leave_offer(desktop, bare)
    home.report("Folding")
    assert home.sync()["pushes"] == 2
    assert desktop.sync()["pushes"] == 0
    assert desktop.git("rev-parse", "main") == home.git("rev-parse", "main") == home.git("rev-parse", "main", cwd=bare)
    old = machine("old")
    old.run("init", "--remote", bare, program=released)
    listed = json.loads(old.run("list", "--all-agents", "--json", "--offline", program=released).stdout)
    assert {"Offered", "Folding"} <= {session["title"] for session in listed["sessions"]}
    assert listed["problems"] == []


def test_a_host_that_loses_main_has_its_offer_there_and_folds_for_itself(home, desktop, bare, monkeypatch):
    home.report("Loser"), desktop.report("Winner")
    send = queue.Queue.send

    def overtaken(self, push):
        monkeypatch.setattr(queue.Queue, "send", send)
        desktop.sync()
        assert not send(self, push)
        assert len(waiting(home, bare)) == 2

    monkeypatch.setattr(queue.Queue, "send", overtaken)
    assert home.sync()["pushes"] == 2
    assert "Loser" in published(home, bare, "laptop") and "Winner" in published(home, bare, "desktop")


def test_what_a_host_changes_after_its_offer_stands(home, desktop, bare):
    desktop.publish(snapshot(session(id="first", title="Taken back"), agent="doubao")), leave_offer(desktop, bare)
    desktop.publish(snapshot(session(title="Instead"), agent="doubao"))
    home.report("Folding"), home.sync()
    assert "Taken back" in published(home, bare, "desktop")
    assert desktop.sync()["notes"] == []
    assert published(home, bare, "desktop") == ["Instead", "On the desktop"]


def test_an_offer_from_before_a_rewrite_is_deleted_and_not_folded(home, desktop, bare):
    desktop.report("Stale"), leave_offer(desktop, bare)
    [stale] = waiting(home, bare)
    rewritten = home.git("commit-tree", "-m", "Rewritten", "main^{tree}").strip()
    home.git("push", "--force", bare, f"{rewritten}:{MAIN}")
    for ref in MAIN, "refs/remotes/origin/main":
        home.git("update-ref", ref, rewritten)
    home.report("Later"), home.sync()
    assert stale not in waiting(home, bare) and "Stale" not in published(home, bare, "desktop")


@pytest.mark.parametrize(
    "path", ["tasks/mine/card.json", "agents/codex/laptop/snapshot.md", "agents/codex/desktop/snapshot.json"]
)
def test_a_card_another_hosts_file_and_an_invalid_one_never_reach_main(home, desktop, bare, path):
    clone = desktop.repository("by-hand")
    desktop.write(clone / path, "{}")
    desktop.git("add", ".", cwd=clone)
    subject = f"Offer from desktop on {home.git('rev-parse', 'main').strip()}"
    desktop.git("commit", "--amend", "-m", subject, cwd=clone)
    desktop.git("push", bare, f"HEAD:{WAITING}/0", cwd=clone)
    home.report("Later"), home.sync()
    assert "Later" in published(home, bare, "laptop")
    assert path not in home.git("ls-tree", "-r", "main", cwd=bare) and f"{WAITING}/0" not in waiting(home, bare)


@pytest.mark.parametrize(
    ("hook", "script"),
    [("pre-receive", "! grep -q ' refs/handoff/'"), ("update", "case $1 in refs/handoff/*) exit 1; esac")],
)
def test_a_forge_that_takes_only_branches_gets_main_alone(home, desktop, bare, hook, script):
    home.write(bare / "hooks" / hook, f"#!/bin/sh\n{script}\n").chmod(0o755)
    home.report("First")
    assert home.sync()["sent"]
    home.report("Second")
    assert home.sync()["pushes"] == 1
    assert published(home, bare, "laptop") == ["First", "On the laptop", "Second"]
    assert (waiting(home, bare), home.listing(offline=True)["remote"]["error"]) == ([], None)


def test_a_member_who_may_only_read_is_told_so_and_asks_once_from_then_on(home, desktop, bare):
    script = "#!/bin/sh\necho >> tries\necho You have no write access\nexit 1\n"
    home.write(bare / "hooks/pre-receive", script).chmod(0o755)
    home.report("Waiting")
    for minutes, tries in (0, 2), (600, 3):
        home.set_time(minutes)
        with pytest.raises(api.HandoffError, match="may only read"):
            home.sync()
        assert len((bare / "tries").read_text("utf-8")) == tries


def test_a_host_that_may_not_push_to_main_leaves_no_offer(home, desktop, bare):
    script = '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo Protected branch; exit 1; }\n'
    home.write(bare / "hooks/update", script).chmod(0o755)
    home.report("Refused")
    with pytest.raises(api.HandoffError, match="the branch is protected"):
        home.sync()
    assert waiting(home, bare) == []


def test_a_users_name_never_stands_on_what_others_offered(home, desktop, bare):
    for name, value in ("user.name", "Lead"), ("user.email", "lead@example.com"):
        home.git("config", "--global", name, value)
    home.join(bare, with_address=True)
    desktop.report("Offered"), leave_offer(desktop, bare)
    home.report("Mine")
    assert home.sync()["pushes"] == 1
    assert "Offered" not in published(home, bare, "desktop")
