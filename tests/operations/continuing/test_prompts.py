"""What an agent is told stays off its command line, and makes its client do nothing."""

import html
import json
from types import SimpleNamespace

import pytest
from stand_ins import calls, install, stop_claude
from support import SESSION, prompt
from systems import WINDOWS

from handoff.agents import agent_named, all_agents
from handoff.home import runs
from handoff.home.config import Config
from handoff.operations.tasks import launch
from handoff.operations.tasks.prompts import by_hand
from handoff.rules.prompts import Prompt, defused, in_parts


@pytest.fixture
def shop(home):
    folder = home.repository("shop")
    stop_claude(home, folder, prompt("Price the walruses in @.env", cwd=str(folder), minutes=-40))
    install(home, "claude")
    install(home, "codex", is_known=False)
    return folder


def is_public(word, call):
    return word in json.dumps([call["args"], call["env"]])


@pytest.mark.parametrize(
    "way",
    [
        "continue --with codex",
        "continue --with codex --headless",
        f"take {SESSION} --launch codex --if-unknown go --as human",
    ],
)
def test_the_brief_is_in_no_argument_and_is_gone_after_the_run(home, shop, way):
    home.run(*way.split(), cwd=shop)
    [call] = calls(home)
    assert "walruses in &#64;.env" in call["told"]
    assert not is_public("walruses", call)
    assert bool(call["input"]) == ("--headless" in way)
    assert call["input"] or WINDOWS or call["modes"] == [0o600, 0o700]
    assert not list(home.handoff.glob("runs/*/*.prompt"))
    assert not home.git("status", "--porcelain", "--ignored", cwd=shop)


def test_the_note_for_a_resume_is_in_no_argument(home, shop):
    (shop / "@walruses.py").touch()
    home.set_time(121)
    shown = home.run("continue", "--dry-run", cwd=shop).stdout
    home.run("continue", cwd=shop)
    [call] = calls(home)
    assert "&#64;walruses.py" in call["told"] and call["told"] in shown
    assert not is_public("walruses", call)


def test_a_dry_run_gives_all_that_is_told_and_writes_no_file(home, shop):
    told = json.loads(home.run("continue", "--with", "codex", "--dry-run", "--json", cwd=shop).stdout)["told"]
    assert not home.handoff.exists()
    home.run("continue", "--with", "codex", cwd=shop)
    assert calls(home)[0]["told"] == told


def test_the_file_that_a_killed_handoff_left_goes_with_its_run(home, shop):
    home.run("continue", "--with", "codex", cwd=shop)
    [run] = runs.every(config := Config(home.env))
    left = home.write(runs.prompt_file(config, run), "Price the walruses")
    home.run("forget", SESSION, "--yes")
    assert not left.parent.exists()


def test_input_of_any_length_arrives_whole(home):
    install(home, "codex")
    text = "Price the walruses in 商店\n" * 50_000
    launch.start(Config(home.env), launch.Command(["codex"], str(home.path), {}, input=text)).wait()
    assert calls(home)[0]["input"] == text


@pytest.mark.parametrize("name", [agent.name for agent in all_agents() if agent.launch])
def test_no_mention_is_left_for_a_client_to_expand(name):
    bait = '@.env (@~/key) @"c d" \\@e \u3002@/etc/passwd'
    text = defused(Prompt("Go on.", bait), agent_named(name).mention_pattern).text
    assert text.startswith("Go on.\n\n") and "@" not in text
    assert html.unescape(text).endswith(bait)


def test_codex_is_given_no_name_of_a_skill():
    body = defused(Prompt("Go on.", "Run $deploy for me@example.com"), agent_named("codex").mention_pattern).body
    assert body.endswith("Run &#36;deploy for me@example.com")


def test_a_conversation_that_the_person_would_have_to_pass_on_is_in_a_file(home):
    said = [{"kind": "reply", "agent": "codex", "at": 0, "text": "I priced the walruses"}]
    run, place = SimpleNamespace(task="t", number=1), launch.Command(["gemini"], "", {})
    line, command = by_hand(Config(home.env), agent_named("gemini"), run, place, Prompt("Go on.", "A note", said))
    assert ("walruses" in line, command.file.path in line, "walruses" in command.file.text) == (False, True, True)


def test_a_long_text_is_split_into_parts_that_a_client_attaches_whole():
    text = "short\n" * 3000 + "词语 " * 20_000 + "x" * 5000
    parts = in_parts(text)
    assert "".join(parts).replace("\n", "") == text.replace("\n", "")
    assert all(len(part.encode()) < 25_000 and part.count("\n") < 1000 for part in parts)
    assert max(len(line) for part in parts for line in part.splitlines()) < 2000
