"""An agent is one package and one line in the registry."""

import ast
import json
import re
import sys
from functools import cache
from pathlib import Path

import pytest
from support import ROOT, SESSION, at, limit, noting, prompt, seconds

from handoff.agents import REGISTRY, agent_named, signs_of
from handoff.agents.agent import Agent

PACKAGE = ROOT / "handoff"
MAY_NAME_ANY = {
    PACKAGE / "agents" / "__init__.py",
    PACKAGE / "cli/samples.py",
    PACKAGE / "rules/steering.py",
    PACKAGE / "cli" / "demo.py",
    PACKAGE / "cli" / "help.py",
}
NAMES_THE_MODELS_MAKER = {"kimi": ["handoff/agents/claude_code/providers.py"]}


@pytest.fixture
def acme(home):
    """Registers the made-up agent in every process that the test starts, and gives it a stand-in program."""
    home.write("site/sitecustomize.py", Path(__file__).with_name("made_up_agent.py").read_bytes())
    home.env["PYTHONPATH"] = str(home.path / "site")
    home.program("acme", noting("ACME_CHAT"))
    return home.repository("shop")


def chat(home, id, **fields):
    known = {"request": "Paint the shed", "folder": str(home.path / "shop"), "todos": ["Buy a brush"]}
    home.write(f".acme/chats/{id}.json", json.dumps({**known, **fields}))


def blocked_chat(home):
    chat(home, "c1", quota={"at": seconds(-30), "until": seconds(90)})


def fire(home, event, **payload):
    command = json.loads((home.path / ".acme/acme.json").read_text("utf-8"))["hooks"][event][0]["hooks"][0]["command"]
    return home.run(command, program=["sh", "-c"], input=json.dumps({"session_id": "c2", **payload})).stdout


def test_a_new_agent_is_listed_checked_briefed_and_resumed(home, acme):
    blocked_chat(home)
    [session] = home.json("list")["sessions"]
    assert (session["agent"], session["title"], session["resets_at"]) == ("acme", "Paint the shed", at(90))
    assert home.json("check", "acme", status=1)["until"] == at(90)
    assert "Open to-dos: Buy a brush" in home.run("show", "c1").stdout
    assert home.json("resume", "c1")["command"] == ["acme", "--chat", "c1"]
    chat(home, "c2", answered=seconds(-1))
    assert home.json("check", "acme")["verdict"] == "GO"


def test_a_new_agent_gets_hooks_that_doctor_watches(home, acme):
    def findings(status):
        return [check for check in home.json("doctor", status=status)["checks"] if check["subject"] == "acme"]

    blocked_chat(home)
    assert [check["fix"] for check in findings(1)] == [None, "handoff hooks install acme"]
    home.run("hooks", "install")
    assert fire(home, "Closed") == ""
    home.settle()
    assert home.committed("acme")["blocked_count"] == 1
    assert re.fullmatch(r"(?s)<start>handoff: .*Paint the shed.*</start>\n", fire(home, "Opened", cwd=str(acme)))
    assert fire(home, "Asked", spent=95, until=seconds(90)).startswith("<prompt>handoff: 95% of")
    home.settle()
    read, hooks = findings(0)
    assert ("Read 1 session" in read["message"], "last ran" in hooks["message"]) == (True, True)
    home.run("hooks", "uninstall")
    assert not (home.path / ".acme/acme.json").exists()


def test_a_new_agent_is_launched_and_detected(home, acme):
    home.claude(prompt(), limit(cwd=str(acme)))
    chat(home, "c1", answered=seconds(-1))
    home.env["ACME_CHAT"] = "c1"
    assert home.json("task", "new", "shed", "--goal", "Paint")["owner"] == "acme:c1"
    assert home.json("take", SESSION, "--launch", "acme")["owner"] == "acme"
    assert (home.path / "started").read_text("utf-8").startswith(f"{acme} \n--ask Continue the work")


@cache
def code_of(path):
    """Without comments, docstrings and the help of options, which may give a client as an example."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("")
        elif isinstance(node, ast.Call):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "help"]
    return ast.unparse(tree).lower()


def package_of(agent):
    return ROOT.joinpath(*REGISTRY[agent].split()[0].split(".")[:-1])


def packages_built_on(agent):
    """A fork subclasses its original, and so has to name it."""
    return [ROOT.joinpath(*base.__module__.split(".")) for base in type(agent_named(agent)).__mro__]


@pytest.mark.parametrize("agent", REGISTRY)
def test_no_code_outside_its_package_names_an_agent(agent):
    own = package_of(agent)
    allowed = {own, *(package_of(fork) for fork in REGISTRY if own in packages_built_on(fork))}
    others = [path for path in PACKAGE.rglob("*.py") if allowed.isdisjoint(path.parents) and path not in MAY_NAME_ANY]
    name = re.compile(rf"(?<![a-z]){agent.partition('-')[0]}(?:code)?(?![a-z])")
    assert name.search(code_of(own / "__init__.py"))
    # A client may load another's instruction files, and says so in its own package.
    borrowed = re.compile(r"\.claude/(?:rules/|claude\.md)|(?:claude|gemini)(?:\.local)?\.md")
    naming = [path.relative_to(ROOT).as_posix() for path in others if name.search(borrowed.sub("", code_of(path)))]
    assert naming == NAMES_THE_MODELS_MAKER.get(agent, [])


@pytest.mark.parametrize("name", REGISTRY)
def test_the_registry_names_every_sign_of_an_agent(name):
    agent = agent_named(name)
    signs = [*agent.folders, *(f"${variable}" for variable in [agent.folder_variable] if variable)]
    looks_elsewhere = type(agent).has_sessions_elsewhere is not Agent.has_sessions_elsewhere
    assert signs_of(name) == ([] if looks_elsewhere else signs)


@pytest.mark.parametrize("command", [("list", "--all-agents", "--json"), ("hook", "claude-code", "start")])
def test_an_agent_that_is_not_installed_is_not_imported(home, command):
    home.load_case("qwen/usage-limit")
    log = home.run("-v", "-m", "handoff", *command, program=[sys.executable], input="{}").stderr
    modules = {name: REGISTRY[name].split()[0].rpartition(".")[0] for name in REGISTRY if signs_of(name)}
    assert [name for name, module in modules.items() if f"import '{module}'" in log] == ["qwen"]
