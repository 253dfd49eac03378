"""Sessions that a variable or a setting has moved out of their agent's folder."""

import json

import pytest
from support import HANDOFF

from handoff.agents import all_agents
from handoff.home.config import Config
from handoff.operations.install import service
from handoff.operations.scan.observation import look

RAN_IN = "/home/dev/work/shop-api"
# What is moved, and to where below the folder that is named.
PLACES = {
    "pi": (".pi/agent/sessions/*", ""),
    "qwen": (".qwen/projects", "projects"),
    "cline": (".cline/data/sessions", "sessions"),
}


def move(home, agent, folder, project=None):
    """Loads a stop, and returns its id and its transcript. With `project`, the session ran there."""
    session = home.load_case(f"{agent}/usage-limit")["session_id"]
    [old], new = home.path.glob(PLACES[agent][0]), home.path / folder / PLACES[agent][1]
    new.parent.mkdir(parents=True, exist_ok=True)
    old.rename(new)
    transcripts = list(new.rglob("*.jsonl"))
    for path in transcripts if project else ():
        path.write_text(path.read_text("utf-8").replace(RAN_IN, project.as_posix()), "utf-8")
    return session, next(iter(transcripts), None)


def listed(home):
    return [session["id"] for session in home.sessions()]


@pytest.mark.parametrize(
    ("agent", "variable"),
    [("pi", "PI_CODING_AGENT_SESSION_DIR"), ("qwen", "QWEN_RUNTIME_DIR"), ("cline", "CLINE_DATA_DIR")],
)
def test_a_process_that_lacks_the_variable_keeps_the_stop(home, agent, variable):
    session, _ = move(home, agent, "moved")
    home.env[variable] = str(home.path / "moved")
    assert listed(home) == [session]
    del home.env[variable]
    assert listed(home) == [session]


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("pi", ".pi/agent/settings.json", '{"sessionDir": "chats"}'),
        ("qwen", ".qwen/settings.json", '{\n// by project\n"advanced": {"runtimeOutputDir": "chats"}}'),
    ],
)
def test_a_relative_setting_is_resolved_from_the_project(home, monkeypatch, agent, file, text):
    session, _ = move(home, agent, "shop/chats", home.path / "shop")
    home.write(file, text)
    home.write("shop/chats/training_data.jsonl", "no session\n")
    monkeypatch.chdir(home.path / "shop")
    assert listed(home) == [session]
    monkeypatch.chdir(home.path)
    assert listed(home) == [session]


@pytest.mark.parametrize(("agent", "ran_in"), [("pi", "shop"), ("qwen", "shop"), ("pi", "another")])
def test_a_hook_tells_of_a_folder_which_counts_for_its_own_project_only(home, agent, ran_in):
    session, transcript = move(home, agent, "shop/chats", home.path / ran_in)
    payload = {"session_id": session, "cwd": str(home.path / "shop"), "transcript_path": str(transcript)}
    home.run("hook", agent, "start", input=json.dumps(payload), program=[HANDOFF])
    assert listed(home) == ([session] if ran_in == "shop" else [])


def test_the_service_gets_every_variable_that_a_scan_asks_for(home):
    for agent in all_agents():
        for folder in agent.folders:
            home.write(folder.removeprefix("~/") + "/empty", "")
    home.listing()
    asked = set()

    class Noting(dict):
        def get(self, name, default=None):
            asked.add(name)
            return super().get(name, default)

    look(Config(Noting(home.env)))
    asked.remove("HANDOFF_NOW")
    given = service._variables(Config(dict.fromkeys(asked, "value") | home.env))
    set_by_windows = {"USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMP", "TEMP"}
    assert asked - given.keys() <= {*set_by_windows, "CODEBUDDY_HOST"}  # that one says who is running
