"""Carried work that holds something forgotten."""

from pathlib import Path

from support import SESSION, limit, prompt, refusal
from traces import TEXT, in_objects, on_machine

from handoff import api


def restored(clone, folder):
    """The cart, as the instructions in a saved copy give it back."""
    lines = [line for line in Path(folder, "README.txt").read_text("utf-8").splitlines() if line.startswith("    git")]
    return clone.sh(f"WORK={Path(folder).as_posix()}; {'; '.join(lines)}; git show carried-{Path(folder).name}:cart")


def test_code_is_never_altered_but_withdrawn_and_saved(bare, first, second):
    first.write(cart=f"{TEXT}\n", other="fine\n")
    first.carry()
    (capture,) = api.forget(text=TEXT, env=second.home.env)["captures"]
    assert (capture["action"], restored(second, capture["saved_in"])) == ("removed", f"{TEXT}\n")
    assert "is saved, as it was, in" in first.home.sync()["notes"][-1]
    assert (on_machine(first.home), on_machine(second.home), in_objects(bare)) == ([], [], False)
    assert (first.read("cart"), second.refuses()) == (f"{TEXT}\n", "NOTHING_CARRIED")
    assert first.carry()["left_out"] == ["cart (holds a forgotten text)"]
    second.sync(), second.apply()
    assert (second.read("other"), in_objects(bare)) == ("fine\n", False)
    first.write(**{"zebracorn-holdings.txt": "x"})
    assert (refusal(first.carry), in_objects(bare), on_machine(first.home)) == ("FORGOTTEN", False, [])
    assert first.carry(include=["cart"])["left_out"] == []


def test_a_conversation_is_masked_and_the_work_still_restores(bare, first, second):
    first.home.claude(prompt(f"Bill {TEXT}"), limit(cwd=str(first.path)))
    first.ref = second.ref = SESSION
    first.write(cart="half done\n")
    first.carry()
    assert [each["action"] for each in api.forget(text=TEXT, env=second.home.env)["captures"]] == ["masked"]
    first.sync()
    assert "Bill forgotten-" in second.take(apply=True)["brief"]
    assert second.read("cart") == "half done\n"
    assert (on_machine(first.home), on_machine(second.home), in_objects(bare)) == ([], [], False)


def test_work_carried_for_a_forgotten_session_before_its_machine_knew_is_saved(bare, first, second):
    first.sync()
    api.forget(first.ref, env=second.home.env)
    first.write(cart=f"{TEXT}\n")
    id = first.call(api.carry, first.ref)["capture"]
    assert in_objects(bare)
    first.sync()
    assert (in_objects(bare), first.home.git("for-each-ref", "refs/handoff", cwd=bare)) == (False, "")
    assert restored(second, first.home.path / "handoff-carried-work" / id) == f"{TEXT}\n"
    assert not in_objects(first.home.handoff / "index.git")


def test_a_refusal_leaves_the_capture_and_no_copy(bare, first, second):
    first.write(cart=f"{TEXT}\n")
    first.carry()
    first.home.write(bare / "hooks/update", '#!/bin/sh\n[ "$1" != refs/heads/main ]\n').chmod(0o755)
    assert refusal(api.forget, text=TEXT, env=second.home.env) == "REMOTE_REFUSED"
    second.apply()
    assert (second.read("cart"), list(second.home.path.glob("handoff-carried-work/*"))) == (f"{TEXT}\n", [])


def test_a_forge_with_no_atomic_push_takes_main_first_and_the_captures_when_it_can(bare, first, second):
    first.write(cart=f"{TEXT}\n")
    first.carry()
    first.home.claude(prompt(f"Bill {TEXT}"), limit(cwd=str(first.path)))
    first.ref = second.ref = SESSION
    first.write(cart="half done\n")
    first.carry()
    first.home.git("config", "receive.advertiseAtomic", "false", cwd=bare)
    refs = first.home.git("for-each-ref", "refs/handoff", cwd=bare)
    first.home.write(bare / "hooks/update", '#!/bin/sh\n[ "$1" != refs/heads/main ]\n').chmod(0o755)
    assert refusal(api.forget, text=TEXT, env=second.home.env) == "REMOTE_REFUSED"
    assert first.home.git("for-each-ref", "refs/handoff", cwd=bare) == refs
    first.home.write(bare / "hooks/update", '#!/bin/sh\n[ "$1" = refs/heads/main ]\n')
    result = api.forget(text=TEXT, env=second.home.env)
    assert "may still hold" in result["warnings"][0]
    (bare / "hooks/update").unlink()
    second.sync()
    assert (in_objects(bare), on_machine(second.home)) == (False, [])
    saved = {each["action"]: each["saved_in"] for each in result["captures"]}
    assert (restored(second, saved["removed"]), saved["masked"]) == (f"{TEXT}\n", None)
    assert "Bill forgotten-" in second.take(apply=True)["brief"]
    assert second.read("cart") == "half done\n"


def test_a_project_whose_address_is_forgotten_is_still_known(bare, first, second):
    first.write(cart="half done\n")
    first.carry()
    api.forget(text="origin.git", env=second.home.env)
    second.take(apply=True)
    second.write(cart="done\n")
    second.hand_back(), second.sync(), first.sync(), first.apply()
    assert (first.read("cart"), in_objects(bare, b"origin.git")) == ("done\n", False)
