"""What differs in files, names and processes. Where a test cannot have the system, it has that system's refusals."""

import errno
import os
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest
from support import HANDOFF, SESSION, limit, prompt, refusal, session, snapshot
from systems import WINDOWS

from handoff import api
from handoff.agents.shared import database
from handoff.base import deleting, system
from handoff.home.config import Config
from handoff.rules.projects import folder_key


def refuse(monkeypatch, name, times):
    """Makes a function of `os` fail as it does on Windows while another process has the file open."""
    real, left = getattr(os, name), iter(range(times))

    def refusing(*arguments):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return real(*arguments)

    monkeypatch.setattr(system, "WINDOWS", True)
    monkeypatch.setattr(os, name, refusing)


def test_a_file_is_replaced_once_its_reader_has_gone(home, monkeypatch):
    path = home.write("fenced", "old")
    refuse(monkeypatch, "replace", times=3)
    system.replace_file(str(path), b"new")
    assert path.read_text("utf-8") == "new"


def test_a_file_that_stays_open_is_not_taken_for_a_sandbox(home, monkeypatch):
    path = home.write("state/fenced", "old")
    refuse(monkeypatch, "replace", times=10**6)
    monkeypatch.setattr(system, "_PATIENCE", 0)
    with pytest.raises(OSError, match="another program has it open") as caught:
        system.replace_file(str(path), b"new")
    assert (system.is_read_only(caught.value), os.listdir(path.parent)) == (False, ["fenced"])


def test_main_moves_although_a_reader_has_it_open_for_a_while(home):
    home.report("First")
    with open(home.handoff / "index.git/refs/heads/main", "rb") as reader:
        (closing_soon := threading.Timer(0.7, reader.close)).start()
        home.report("Second")
        closing_soon.cancel()
    assert home.titles() == ["First", "Second"]


def test_read_only_objects_are_deleted(home):
    home.write("scratch/objects/ab/cdef", "code").chmod(0o444)
    deleting.remove_tree(str(home.path / "scratch"))
    assert not (home.path / "scratch").exists()


def test_a_script_whose_input_is_the_null_device_is_no_person(home):
    command = [HANDOFF, "task", "new", "report", "--goal", "Report"]
    done = subprocess.run(command, env=home.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(":")[0]) == (3, "ACTOR_REQUIRED")


def test_text_that_a_shell_would_expand_stays_as_it_is(home):
    typed = ["*", "~/notes", "Print $PATH and %PATH%"]
    options = [word for text in typed for word in ("--constraint", text)]
    assert home.json("task", "new", "report", "--goal", "Report", "--as", "human", *options)["constraints"] == typed


def test_chinese_reaches_a_pipe_as_utf_8_whatever_the_code_page(home):
    home.claude(prompt("添加优惠券"), limit())
    home.env["PYTHONIOENCODING"] = "cp1252"
    for arguments in ["list", "--json"], ["list", "--markdown"], ["show", SESSION]:
        assert "添加优惠券" in home.run(*arguments).stdout


@pytest.mark.skipif(WINDOWS, reason="it has no share to open")
def test_a_database_opens_under_a_path_that_begins_like_a_network_path(home):
    with closing(sqlite3.connect(path := home.path / "a b?.db")) as made:
        made.execute("CREATE TABLE session AS SELECT 7 AS id")
    with database.read_only(f"/{path}", ("session",)) as opened:
        assert opened.execute("SELECT id FROM session").fetchone()["id"] == 7


@pytest.mark.skipif(WINDOWS, reason="it has no process groups")
def test_a_time_out_stays_one_when_macos_finds_only_zombies(home, monkeypatch):
    real = os.killpg

    def on_macos(*arguments):
        real(*arguments)
        raise PermissionError(errno.EPERM, "Operation not permitted")

    api.task_new("release", "Release", actor="human", env=home.env)
    monkeypatch.setattr(os, "killpg", on_macos)
    options = {"actor": "human", "timeout": "1s", "env": home.env}
    assert refusal(api.task_run, "release", "publish", ["sleep", "60"], **options) == "EFFECT_UNKNOWN"


def test_a_host_with_the_name_of_a_device_is_listed_but_not_copied_out(home, monkeypatch):
    home.publish(snapshot(session(), host="desktop"))
    monkeypatch.setattr(system, "can_name", lambda path: all(map(system._is_windows_name, path.split("/"))))
    home.publish(snapshot(session("s2"), host="aux"))
    assert [s["host"] for s in home.sessions()].count("aux") == 1
    assert os.listdir(home.handoff / "index/agents/codex") == ["desktop"]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("C:\\Users\\Dev\\shop", "c:/users/dev/shop/", True),
        ("C:\\shop", "\\\\?\\C:\\shop", True),
        ("\\\\nas\\work\\shop", "\\\\?\\UNC\\nas\\work\\shop", True),
        ("/private/var/folders/x/shop", "/var/folders/x/shop", True),
        ("/work/caf\u00e9", "/work/cafe\u0301", True),
        ("C:\\shop", "D:\\shop", False),
        ("/work/Shop", "/work/shop", False),
    ],
)
def test_one_folder_is_known_in_each_spelling(one, other, is_same):
    assert (folder_key(one) == folder_key(other)) == is_same


def test_a_stop_is_briefed_under_another_spelling_of_its_folder(home):
    home.publish(snapshot(session("stopped", cwd="\\\\?\\C:\\Users\\Dev\\cafe\u0301")))
    payload = '{"session_id": "new", "cwd": "c:\\\\Users\\\\Dev\\\\caf\\u00e9"}'
    assert "handoff take" in home.run("hook", "claude-code", "start", input=payload).stdout


@pytest.mark.parametrize("entry", ["/c/Clients", "/mnt/c/Clients/", "/C:/Clients", "/cygdrive/c/Clients"])
def test_a_folder_is_excluded_as_a_posix_shell_on_windows_spells_it(home, monkeypatch, entry):
    home.configure(f"exclude: ['{entry}']\n")
    monkeypatch.setattr(system, "WINDOWS", True)
    assert [Config(home.env).excludes(path) for path in ("C:\\Clients\\acme", "D:\\Clients")] == [True, False]


def test_an_excluded_folder_is_excluded_in_its_long_form_too(home):
    home.configure("exclude: ['C:\\Clients']\n")
    home.claude(prompt(cwd="\\\\?\\C:\\Clients\\bank"), limit(cwd="\\\\?\\C:\\Clients\\bank"))
    assert home.sessions() == []


def test_a_chat_in_the_sandbox_of_gemini_is_found_and_resumed_there(home):
    id = home.load_case("gemini/usage-limit")["session_id"]
    os.renames(home.path / ".gemini", home.path / ".cache/.gemini")
    for report in list((home.path / "tmp").glob("gemini-client-error-*")):
        os.renames(report, home.path / "tmp/gemini-sandbox-Ab12Cd" / report.name)
    assert [(s["id"], s["reason"]) for s in home.sessions()] == [(id, "usage_limit")]
    assert api.resume(id, env=home.env)["env"] == {"GEMINI_SANDBOX": "sandbox-exec"}
    assert [file["path"] for file in api.install_hooks(env=home.env)["files"]] == [
        str(home.path / ".gemini/settings.json")
    ]
