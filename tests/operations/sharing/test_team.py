"""An index is personal until a second person is in it. A team's gets only the team's projects."""

import pytest
from people import Person, everything_in
from support import answer, prompt, refusal, reply, turn

from handoff import api
from handoff.operations.sharing.vetting import anonymous_url


@pytest.fixture
def me(home):
    return Person(home, "me@example.com")


@pytest.fixture
def mate(machine, me):
    return Person(machine("desktop"), "mate@example.com", me.shop)


def test_only_the_teams_projects_go_and_the_others_still_go_on_here(bare, me, mate):
    mate.join(bare)
    private = me.stop(me.private, "marker of a resignation")
    me.stop(me.shop, "Add coupons")
    assert me.join(bare)["shared"][0].startswith(f"Only the team's projects: {me.shop}, ")
    me.go_on(me.private)
    me.call(me.private, api.task_new, "marker-task", "marker goal", actor="human")
    me.call(me.private, api.report, "doubao", "marker report")
    assert refusal(me.call, me.private, api.carry, private) == "PRIVATE_PROJECT"
    me.home.sync(), mate.home.sync()
    assert (mate.home.titles(), b"marker" in everything_in(bare, me, mate)) == (["Add coupons"], False)
    assert sorted(me.home.titles()) == ["Add coupons", "marker of a resignation", "marker report"]
    assert len(me.call(me.private, api.task_list)["tasks"]) == 2
    assert (me.home.sync()["pushes"], me.home.listing()["remote"]["unsent"]) == (0, False)


def test_a_bare_repository_beside_the_teams_stays_private(bare, me, mate):
    home = me.home
    for name, sides in ("team", ["one", "two"]), ("own", ["three"]):
        home.git("clone", "-q", "--bare", me.shop, store := home.path / f"code/{name}.git", cwd=home.path)
        home.git("remote", "remove", "origin", cwd=store)
        for side in sides:
            home.git("worktree", "add", "-q", "-b", side, home.path / side, cwd=store)
    me.join(bare, home.path / "one", team=True), mate.join(bare)
    me.stop(home.path / "two", "Add coupons"), me.stop(home.path / "three", "marker")
    home.sync(), mate.home.sync()
    assert (mate.home.titles(), b"marker" in everything_in(bare, me, mate)) == (["Add coupons"], False)


def test_a_limit_that_was_met_in_a_private_project_holds_on_my_other_machine(bare, me, machine):
    me.join(bare, team=True)
    me.stop(me.private, "marker"), me.home.sync()
    (other := Person(machine("desktop"), "me@example.com", me.shop)).join(bare)
    assert (api.check("claude-code", env=other.home.env)["reason"], other.home.titles()) == ("usage_limit", [])


@pytest.mark.parametrize("way", ["projects", "published by another"])
def test_a_project_becomes_the_teams(bare, me, mate, way):
    me.join(bare, me.home.path, team=True), mate.join(bare)
    me.stop(me.shop, "Add coupons"), me.home.sync(), mate.home.sync()
    assert mate.home.titles() == []
    if way == "projects":
        me.home.configure("projects: [~/shop]")
    else:
        mate.stop(mate.shop, "Theirs"), mate.home.sync()
    me.home.sync(), mate.home.sync()
    assert "Add coupons" in mate.home.titles()


def test_one_person_shares_all_until_a_second_appears_and_is_told_once(bare, me, mate, machine):
    (nameless := machine("server")).join(bare)
    me.stop(me.private, "Old letter"), me.join(bare), nameless.sync()
    assert (nameless.titles(), me.home.sync()["notes"]) == (["Old letter"], [])
    mate.join(bare)
    me.stop(me.private, "marker")
    [told] = me.home.sync()["notes"]
    assert ("mate@example.com can read" in told, "handoff forget" in told) == (True, True)
    assert (me.home.sync()["notes"], mate.home.sync()["notes"]) == ([], [])
    assert b'marker"' not in everything_in(bare, me, mate)


@pytest.mark.parametrize("share", ["clues", "conversation"])
def test_a_teammates_stop_needs_its_ref_and_brings_its_conversation_only_if_shared(bare, me, mate, share):
    mate.home.configure(f"share: {share}")
    me.join(bare), mate.join(bare)
    stop = mate.stop(mate.shop, "Add coupons", reply(), prompt("Go on", -40))
    mate.home.write(mate.shop / "coupons.py", "RATE = 1\n")
    assert mate.call(mate.shop, api.carry, stop)["conversation"] == (share == "conversation")
    assert "“Add coupons” is mate@example.com's" in me.go_on(me.shop).stdout
    assert me.call(me.shop, api.dismiss_many, older_than="1m", all_agents=True, force=True)["stops"] == []
    assert "This is the work of mate@example.com" in me.go_on(me.shop, stop).stderr
    assert (me.shop / "coupons.py").exists()


def test_a_teammates_settings_for_agents_arrive_only_by_name_and_are_not_reverted_for_them(bare, me, mate):
    me.join(bare), mate.join(bare)
    stop, steering = mate.stop(mate.shop, "Add coupons"), [".claude/settings.json", "docs/AGENTS.md"]
    for name in "coupons.py", *steering:
        mate.home.write(mate.shop / name, f"{name}\n")
    mate.call(mate.shop, api.carry, stop)
    assert "--accept=.claude/settings.json --accept=docs/AGENTS.md" in me.go_on(me.shop, stop).stderr
    assert [(me.shop / name).exists() for name in ("coupons.py", *steering)] == [True, False, False]
    assert mate.call(mate.shop, api.apply_carried, stop)["removed"] == []
    capture = me.call(me.shop, api.carried_work)["captures"][-1]["capture"]
    restored = me.call(me.shop, api.apply_carried, capture, accept=[".claude"])
    assert (restored["files"], restored["withheld"]) == (steering[:1], steering[1:])


def test_a_teammates_change_to_an_imported_file_is_no_rule_for_the_successor(bare, me, mate):
    me.join(bare), mate.join(bare)
    stop = mate.stop(mate.shop, "Add coupons")
    me.home.write(me.shop / "CLAUDE.md", "MY-RULE @style.md")
    mate.home.write(mate.shop / "style.md", "PLANTED")
    mate.call(mate.shop, api.carry, stop)
    taken = me.call(me.shop, api.take, stop, actor="codex:next", apply=True)
    assert (me.shop / "style.md").exists() and "MY-RULE" in taken["brief"] and "PLANTED" not in taken["brief"]


def test_a_teammates_commit_with_such_a_file_does_not_land_unasked(bare, me, mate):
    me.join(bare), mate.join(bare)
    mate.home.write(mate.shop / ".mcp.json", "{}\n")
    mate.home.git("add", ".", cwd=mate.shop), mate.home.git("commit", "-qm", "Servers", cwd=mate.shop)
    mate.call(mate.shop, api.carry, stop := mate.stop(mate.shop, "Add coupons"))
    assert "--with-commits --accept=.mcp.json" in me.go_on(me.shop, stop, status=3).stderr
    assert not (me.shop / ".mcp.json").exists()
    assert me.call(me.shop, api.apply_carried, stop, with_commits=True, accept=[".mcp.json"])["files"] == [".mcp.json"]


def test_a_repository_that_anyone_can_read_is_joined_only_if_that_is_meant(home, server):
    server.is_public = True
    home.report("Add coupons")
    assert refusal(home.join, server) == "REMOTE_PUBLIC"
    assert home.join(server, public=True)["remote"]


@pytest.mark.parametrize(
    ("url", "anonymous"),
    [
        ("https://me:token@example.com/me/index.git", "https://example.com/me/index.git"),
        ("git@example.com:me/index.git", "https://example.com/me/index.git"),
        ("ssh://git@example.com:2222/me/index.git", "https://example.com/me/index.git"),
        ("work:me/index.git", "https://example.com/me/index.git"),
        ("git://example.com/index.git", "git://example.com/index.git"),
        ("/srv/index.git", None),
        ("file:///srv/index.git", None),
        ("C:/index.git", None),
    ],
)
def test_where_a_stranger_would_read_a_remote(home, url, anonymous):
    home.program("ssh", "#!python\nimport sys\nprint('hostname', sys.argv[-1].replace('work', 'ssh.example.com'))\n")
    assert anonymous_url(url, home.env) == anonymous


@pytest.mark.parametrize("is_emptied", [False, True])
@pytest.mark.sampled(1)
def test_forgetting_in_a_team_neither_loses_nor_publishes_private_work(bare, me, mate, is_emptied):
    me.join(bare), mate.join(bare)
    me.call(me.private, api.task_new, "marker-task", "marker goal", actor="human")
    me.call(me.private, api.report, "doubao", "marker report")
    me.stop(me.shop, "Bill Quagga Holdings"), me.home.sync(), mate.home.sync()
    if is_emptied:
        me.home.git("update-ref", "-d", "refs/heads/main", cwd=bare)
    (me if is_emptied else mate).call(me.shop, api.forget, text="Quagga Holdings")
    me.home.sync()
    pushed = everything_in(bare, me, mate)
    assert (b"marker" in pushed, b"Quagga" in pushed) == (False, False)
    assert ("marker report" in me.home.titles(), len(me.call(me.private, api.task_list)["tasks"])) == (True, 1)


def test_a_machine_with_no_name_stays_its_persons_and_is_nobodys_if_it_joins_a_team(bare, me, mate, machine):
    me.join(bare), (mine := machine("server")).join(bare), mate.join(bare), (unknown := machine("runner")).join(bare)
    for each in mine, unknown:
        each.codex(*turn(), *answer())
        each.sync()
    me.home.sync(), mate.home.sync()
    assert [me.home.check("codex")["account"], mate.home.check("codex")["reason"]] == ["server", "no_evidence"]


def test_joining_again_from_a_private_project_does_not_share_it(bare, me):
    me.stop(me.private, "marker")
    me.join(bare, team=True), me.join(bare, me.private, team=True), me.home.sync()
    assert b"marker" not in everything_in(bare, me)


def test_work_that_goes_back_takes_none_of_my_other_files_along(bare, me, mate):
    me.join(bare), mate.join(bare)
    mate.home.write(mate.shop / "coupons.py", "RATE = 1\n")
    mate.call(mate.shop, api.carry, stop := mate.stop(mate.shop, "Add coupons"))
    me.home.write(me.shop / "marker.txt", "marker of my notes\n")
    me.home.program("codex", "#!/bin/sh\necho 'TAX = 2' >tax.py\n")
    assert "Left out: 1 changed file (not part of this work)" in me.go_on(me.shop, stop).stderr
    pushed = everything_in(bare, me, mate)
    assert (b"TAX = 2" in pushed, b"marker" in pushed) == (True, False)
