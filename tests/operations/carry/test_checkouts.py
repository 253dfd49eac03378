"""Checkouts as people really have them, on the side that carries and on the side that restores."""

import json

import pytest
from clones import KEY, Clone
from support import refusal
from systems import link, posix_only

from handoff import api
from handoff.operations.carry.filtering import is_denied

CONFLICT = "git switch -qc side; echo a >old; git commit -qam A; git switch -q main; echo b >old; git commit -qam B"


@pytest.mark.parametrize("mine", ["docs/notes.log", "folder", "new"])
def test_an_ignored_file_in_the_way_is_never_removed(first, second, mine):
    first.sh("rm -r docs; echo file >docs; mkdir folder; echo new >folder/new; echo new >new")
    first.carry()
    second.write(**{mine: "mine\n", ".git/info/exclude": f"/{mine}\n"})
    assert second.refuses() == "TREE_DIRTY"


def test_nothing_is_written_through_a_link(first, second):
    first.write(**{"shared/new": "new\n"})
    first.carry()
    link(second.path / "shared", second.home.path / "tmp")
    assert (second.refuses(), (second.home.path / "tmp/new").exists()) == ("TREE_DIRTY", False)


def test_a_sparse_checkout_is_refused_until_it_has_the_folder(first, second):
    first.write(**{"docs/guide": "better\n", "docs/new": "new\n"})
    first.carry()
    second.sh("git sparse-checkout set elsewhere")
    assert second.refuses() == "SPARSE_CHECKOUT"
    second.sh("git sparse-checkout add docs")
    second.apply()
    assert second.read("docs/guide") == "better\n"


def test_what_a_sparse_checkout_leaves_out_is_no_deletion(first, second):
    first.sh("git sparse-checkout set --sparse-index elsewhere; echo new >new; mkdir -p docs; echo new >docs/new")
    first.carry()
    assert (second.apply()["files"], second.read("docs/guide")) == (["docs/new", "new"], "guide\n")


@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_an_operation_in_progress_is_named_at_the_source_and_refused_at_the_destination(first, second, operation):
    for clone in first, second:
        clone.sh(f"{CONFLICT}; git {operation} side", status=1)
    assert f"the {operation} in progress" in first.carry()["left_out"][0]
    assert f"git {operation} --abort" in second.run("carry", second.ref, "--apply", status=3).stderr


@pytest.mark.parametrize(
    "change",
    [
        "git mv docs manual; git reset -q; ln -s manual docs",
        "git config core.autocrlf input; git config core.safecrlf true; printf 'x\\r\\n' >run.bat",
        "git rm -q --cached old; echo changed >old",
        "git mv old older; : >empty; git add -N empty",
        pytest.param(
            "git mv old Old; echo odd >'-a \"b\"\n\\c*'; : >empty; git add -N empty",
            marks=posix_only("Windows allows no such name"),
        ),
    ],
)
def test_ordinary_trees_arrive(first, second, change):
    first.sh(change)
    assert first.carry()["left_out"] == []
    second.apply()
    assert second.sh("git add -A; git write-tree") == first.sh("git -c core.safecrlf=false add -A; git write-tree")


def test_files_arrive_with_the_line_endings_of_the_clone(first, second):
    second.sh("git config core.autocrlf true; rm cart; git checkout -q cart")
    first.write(cart="one\ntwo\n")
    first.carry(), second.apply()
    assert (second.path / "cart").read_bytes() == b"one\r\ntwo\r\n"


def test_commits_land_on_their_own_branch_or_nowhere(first, second):
    tip = first.sh("git switch -qc feat/coupons; echo new >new; git add .; git commit -qm New; git rev-parse HEAD")
    first.write(cart="half done\n")
    first.carry()
    main = second.sh(
        "git switch -qc feat/coupons; git commit -q --allow-empty -m Mine; git switch -q main; git rev-parse @"
    )
    assert second.refuses(with_commits=True) == "BRANCH_DIVERGED"
    second.sh("git branch -qf feat/coupons main; git worktree add -q ../linked feat/coupons")
    assert second.refuses(with_commits=True) == "BRANCH_DIVERGED"
    second.sh("git worktree remove ../linked")
    assert second.apply(with_commits=True)["branch"] == "feat/coupons"
    assert second.sh("git rev-parse main feat/coupons") == main + tip
    assert second.sh("git status --short --branch") == "## feat/coupons\n M cart\n"


def test_the_advice_for_a_pushed_branch_leads_to_a_branch_that_can_be_pushed(first, second):
    first.sh("git switch -qc coupons; git commit -q --allow-empty -m New; git push -q origin coupons")
    first.write(cart="half done\n")
    first.carry()
    second.git("fetch -q")
    advice = second.run("carry", second.ref, "--apply", status=3).stderr.partition("`git ")[2].partition("`")[0]
    second.home.run_line(f"git {advice}", cwd=second.path)
    second.apply()
    assert second.sh("git status --short --branch") == "## coupons...origin/coupons\n M cart\n"


def test_commits_on_no_branch_move_none(first, second):
    tip = first.sh("git switch -q --detach; git commit -q --allow-empty -m Loose; git rev-parse HEAD")
    first.carry()
    main = second.sh("git rev-parse main")
    assert second.apply(with_commits=True)["branch"] is None
    assert second.sh("git rev-parse main HEAD") == main + tip


def test_the_remedy_for_another_base_leads_to_the_works_branch(first, second):
    first.sh("git switch -qc feature; git commit -q --allow-empty -m Pushed; git push -q origin feature; echo x >new")
    first.carry()
    second.sh("git fetch -q")
    error = json.loads(second.run("carry", second.ref, "--apply", "--json", status=3).stdout)["error"]
    second.sh(error["hint"].split("`")[1])
    second.apply()
    assert second.sh("git status --short --branch") == "## feature...origin/feature\n?? new\n"


def test_every_plan_arrives_or_is_named_and_none_replaces_an_edited_one(first, second):
    names = "plan (v2).md", "api/plan.md", "web/Plan.md", "计划.md", "notes.txt"
    paths = [first.home.write(f"plans/{name}", name) for name in names]
    first.home.report("Add coupons", cwd=first.path, specs=paths)
    [left_out] = first.carry()["left_out"]
    second.take(apply=True)

    def plans(clone):
        return sorted(path.read_text("utf-8") for path in clone.path.glob(".handoff-plans/*.md"))

    assert ("notes.txt" in left_out, plans(second)) == (True, sorted(names[:4]))
    second.write(**{".handoff-plans/计划.md": "edited there"})
    paths[0].write_text("newer"), paths[3].write_text("edited here")
    first.carry(), second.apply()
    assert plans(second) == sorted(["newer", *names[1:3], "edited there", "edited here"])
    second.hand_back(), first.apply()
    assert "edited there" in plans(first)


@pytest.mark.parametrize("committed", [False, True])
def test_private_files_stay_and_an_excluded_name_is_not_published(first, second, bare, committed):
    first.home.configure(f"exclude: [{first.path}/private]")
    first.write(**{"private/acme-contract": "private", ".pgpass": "private", "fine": "fine"})
    first.sh("git add .; git commit -qm All" if committed else "true")
    first.sh("git rm -q --cached old; echo /old >>.gitignore; git update-index --assume-unchanged cart")
    first.write(old="private", cart="private")
    left_out = " ".join(first.carry()["left_out"])
    assert [name for name in ("excluded", ".pgpass", "old", "cart") if name not in left_out] == []
    assert second.apply()["files"] == [".gitignore", "fine"]
    assert "acme" not in first.home.git("cat-file", "--batch-all-objects", "--batch", cwd=bare)


@pytest.mark.parametrize(
    ("path", "denied"),
    [
        *((path, True) for path in ("a/.env-prod", ".dev.vars", "x.tfstate.backup", "a/.kube/config", "ID_RSA.bak")),
        *((path, False) for path in (".env.example", "config", "environment.py", "credentials.py", "src/keys.ts")),
    ],
)
def test_the_deny_list(path, denied):
    assert is_denied(path) == denied


def test_a_person_can_include_a_file_and_that_holds_for_this_content_only(first, second):
    first.write(**{"fixture": KEY, "run.log": "ignored\n"})
    assert "--include" in first.run("carry", first.ref).stdout
    assert refusal(first.carry, include=["missing"]) == "BAD_USAGE"
    agent = {**first.home.env, "CODEX_THREAD_ID": "1"}
    assert refusal(api.carry, first.ref, include=["fixture"], env=agent) == "PERSON_REQUIRED"
    assert first.carry(include=["fixture", "run.log"])["left_out"] == []
    assert second.apply()["files"] == ["fixture", "run.log"]
    assert first.carry()["left_out"] == []
    first.write(fixture=KEY + " and another")
    assert "fixture (holds a secret" in " ".join(first.carry()["left_out"])
    assert (second.apply()["files"], second.read("fixture")) == ([], KEY)


def test_an_excluded_folder_stays_in_every_work_tree(first):
    first.home.configure(f"exclude: [{first.path}/private]")
    first.sh("git worktree add -q ../linked")
    linked = Clone(first.home, first.path.with_name("linked"), first.ref)
    linked.take()
    linked.write(fine="fine", **{"private/contract": "private"})
    assert linked.carry()["files"] == 1


def test_a_merged_commit_that_the_clone_lacks_asks_for_a_fetch(first, second):
    first.sh("git switch -qc one; git commit -q --allow-empty -m One; git push -q origin one; git switch -qc two main")
    second.sh("git fetch -q")
    first.sh("git commit -q --allow-empty -m Two; git push -q origin two; git merge -q --no-edit one")
    first.carry()
    assert second.refuses() == "BASE_MISSING"


def test_include_does_not_override_exclude(first):
    first.home.configure(f"exclude: [{first.path}/private]")
    first.write(**{"private/contract": "private"})
    done = first.carry(include=["private/contract"])
    assert (done["files"], len(done["left_out"])) == (0, 1)
