"""The manual: its examples run as they are written, its commands and settings exist, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import typer
from operations.continuing.stand_ins import PROMPT, calls, codex_session, install, started, until
from pages import PAGES, Reader, examples, forge
from support import HANDOFF, OTHER, ROOT, answer, limit, prompt, reply, turn
from systems import posix_only

from handoff import api
from handoff.base import system
from handoff.cli.app import build_app

in_a_shell = posix_only("the examples are written for sh")
COMMAND_LINE = typer.main.get_command(build_app())
COUPONS, NOTES = "7c1e4b52-3f95-4ec2-925f-64407cf15633", "b90d27aa-51c4-4c0e-8d1f-0a6b3c9e7f21"
TITLES = {COUPONS: "Add coupons to the checkout", NOTES: "Write the release notes"}


def furnish(home, person="dev"):
    """Gives a machine the project, stand-ins for Claude Code and Codex, and a forge that is a folder."""
    server = forge(home)
    if not server.exists():
        for name in "shop/shop", "me/handoff-index", "shop/handoff-index":
            home.git("init", "-q", "--bare", "-b", "main", server / f"{name}.git", cwd=home.path)
        home.git("push", "-q", server / "shop/shop.git", "main", cwd=home.repository("tmp/first"))
    home.write(".gitconfig", f"[user]\nname = {person}\nemail = {person}@example.com\n")
    shop = home.path / "work/shop"
    home.git("clone", "-q", server / "shop/shop.git", shop, cwd=home.path)
    home.program("handoff", f'#!/bin/sh\nexec {HANDOFF} "$@"\n')
    home.program("python3", f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    home.write("variables", "")
    home.write(".claude/settings.json", "{}\n")
    home.codex(*turn("Explain the cart"), *answer(), id=OTHER.replace("2", "3"), meta={"cwd": str(shop)})
    install(home, "claude", is_known=False, version="2.1.357")
    codex_writes(home, "test_coupons.py")
    return shop


def codex_writes(home, name, id=OTHER):
    shop = home.path / "work/shop"
    session = codex_session(home, shop, *turn(PROMPT, 0), *answer(0), id=id)
    install(home, "codex", session | {shop / name: "RATE = 7\n"}, is_known=False)


def stop_claude(home, id=COUPONS, minutes=-25):
    shop = home.path / "work/shop"
    home.write(shop / "coupons.py", "RATE = 5\n")
    request = prompt(TITLES[id], minutes - 30, cwd=str(shop), permissionMode="acceptEdits")
    home.claude(request, limit(minutes, 130, cwd=str(shop)), id=id, modified=minutes)


def claude_replies(home, minutes):
    install(home, "claude", {home.path / f".claude/projects/shop/{COUPONS}.jsonl": [reply(minutes)]}, version="2.1.357")


@in_a_shell
@pytest.mark.sampled(1)
@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_readme(home, page):
    shop = furnish(home)
    reader = Reader(page, {"": home}, "work/shop")
    reader.follow(until="handoff run")
    reader.step()
    stop_claude(home)
    reader.follow()
    assert started(home) == ["claude", "codex"]
    assert sorted(path.name for path in shop.glob("*.py")) == ["coupons.py"]


@in_a_shell
def test_every_day(home):
    shop = furnish(home)
    reader = Reader("docs/guides/every-day.md", {"": home})
    reader.follow(until="handoff run")
    reader.step()
    stop_claude(home)
    reader.follow(until="--redo")
    assert not (shop / "test_coupons.py").exists()
    reader.follow(until="handoff continue")
    home.set_time(135)
    claude_replies(home, 135)
    reader.step()
    assert started(home) == ["claude", "codex", "claude"]
    assert "test_coupons.py" in calls(home)[-1]["told"]
    stop_claude(home, NOTES, minutes=-200)
    reader.follow()
    assert home.sessions() == []


@in_a_shell
def test_overnight(home):
    shop = furnish(home)
    for manager in "systemctl", "launchctl":
        home.program(manager, "#!/bin/sh\necho active, state = running\n")
    reader = Reader("docs/guides/overnight.md", {"": home})
    reader.follow(until="handoff board")
    stop_claude(home)
    home.run("watch", "--once")  # as the service would
    until(lambda: started(home) and not any(map(system.is_locked, map(str, home.handoff.glob("state/checkouts/*")))))
    reader.follow(until="--headless")
    stop_claude(home, NOTES)
    codex_writes(home, "NOTES.md", id=OTHER.replace("2", "4"))
    reader.follow()
    assert started(home) == ["codex", "codex"] and (shop / "NOTES.md").exists()


@in_a_shell
def test_a_second_machine(home, machine):
    desktop = machine("desktop")
    here, there = furnish(home), furnish(desktop)
    reader = Reader("docs/guides/second-machine.md", {"": home, "laptop": home, "desktop": desktop})
    home.set_time(-60)
    reader.follow(until="handoff continue")
    home.set_time(0)
    stop_claude(home)
    home.run("sync")  # as the stop's hook would
    reader.step()
    assert (there / "coupons.py").exists() and TITLES[COUPONS] in calls(desktop)[0]["told"]
    stop_claude(home, NOTES, minutes=-200)
    reader.follow(until="handoff continue")
    for each in home, desktop:
        each.set_time(135)
    claude_replies(home, 135)
    reader.follow()
    assert started(home) == ["claude"] and (here / "test_coupons.py").exists()


@in_a_shell
def test_a_team(machine):
    ana, ben = machine("ana"), machine("ben")
    hers, his = furnish(ana, "ana"), furnish(ben, "ben")
    reader = Reader("docs/guides/team.md", {"": ana, "ana": ana, "ben": ben})
    reader.follow(until="handoff carry")
    stop_claude(ana)
    ben.set_time(1)  # so that his next command fetches
    reader.follow(until="handoff continue")
    reader.step()
    assert (his / "coupons.py").exists()
    for each in ana, ben:
        each.set_time(135)
    claude_replies(ana, 135)
    reader.follow()
    assert started(ana) == ["claude"] and (hers / "test_coupons.py").exists()


@in_a_shell
def test_scripts(home):
    shop = furnish(home)
    records = [prompt(PROMPT, 0, cwd=str(shop)), limit(0, 130, cwd=str(shop))]
    install(home, "claude", {home.path / f".claude/projects/shop/{COUPONS}.jsonl": records}, status=1)
    home.claude(prompt("Explain the cart", cwd=str(shop)), reply())
    home.write(shop / "job.md", "Add gift cards\n")
    reader = Reader("docs/guides/scripts.md", {"": home})
    reader.follow(until="job.md")
    assert started(home) == ["claude", "codex"]
    codex_writes(home, "gifts.py", id=OTHER.replace("2", "4"))
    reader.follow(until="handoff check")
    assert "gifts.py" in (shop / "job.patch").read_text() and not (shop / "gifts.py").exists()
    reader.follow(until="--all --headless")
    stop_claude(home, NOTES)
    codex_writes(home, "NOTES.md", id=OTHER.replace("2", "5"))
    reader.follow()
    assert (shop / "NOTES.md").exists()


def parse(arguments):
    """Parses a command line as `handoff` would, and runs nothing."""
    command, name = COMMAND_LINE, "handoff"
    while arguments and arguments[0] in getattr(command, "commands", ()):
        name, *arguments = arguments
        command = command.commands[name]
    assert not (hasattr(command, "commands") and arguments and arguments[0][0] != "-"), f"no command {arguments[0]}"
    command.make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_parses_and_every_setting_loads(home, page):
    for example in examples(page):
        if example.language == "yaml":
            assert api.validate([home.write("config.yaml", example.text)])["errors"] == []
        elif example.language == "sh":
            for line in re.findall(r"(?:^|&& |\$\()handoff\b([^|&<>)#]*)", example.text):
                parse(shlex.split(line))


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_command_and_option_in_the_text_exists(page):
    agents = {"claude", "codex", "claude@work"}  # the word that is typed in a client may name one
    for quoted in re.findall(r"`!?handoff ([a-z][^`]*)`", page.read_text("utf-8")):
        command, words = COMMAND_LINE, re.split(" (?:--|&&) ", quoted)[0].split()
        if words[0] in {*agents, "hook"}:
            continue
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= options, quoted


def test_every_guide_is_followed_by_a_test():
    followed = re.findall(r'Reader\("(docs/guides/.*?)"', Path(__file__).read_text("utf-8"))
    assert {ROOT / name for name in followed} == set(ROOT.glob("docs/guides/*.md"))


def test_the_example_of_a_snapshot_is_accepted(home):
    [snapshot] = (each.text for page in PAGES for each in examples(page) if each.language == "json")
    assert api.publish(snapshot.encode(), env=home.env)["commit"]


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    def leads_somewhere(source, link):
        name, _, anchor = link.partition("#")
        target = source.parent / name if name else source
        return target.exists() and (not anchor or anchor in anchors(target))

    relative = re.compile(r"\]\((?!https?:)([^)]+)\)")
    links = [(page, link) for page in PAGES for link in relative.findall(page.read_text("utf-8"))]
    assert len(links) > 50
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES if page != ROOT / "README.md" and f"{page.name})" not in readme] == []
