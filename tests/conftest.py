import compileall
import io
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
import warm
from git_server import GitServer
from hypothesis import HealthCheck, settings
from support import ROOT, Home
from systems import TOOLS, WINDOWS, windows_variables

FIRST_RELEASE, LAST_RELEASE = "68eca6a", "893f92f"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the fault tests at their full sizes")
    parser.addoption("--clients", help="the folder in which tests/real/run installed the real clients")
    parser.addoption("--servers", help="the folder in which tests/servers/run installed the real servers")
    parser.addoption("--powershell", help="the PowerShell that tests/platforms/run installed")
    parser.addoption("--systemd", help="the manager that tests/platforms/systemd may start")


def pytest_sessionstart(session):
    """In a fresh checkout the first hook would otherwise spend its deadline on compiling."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(ROOT / "handoff", quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Of a `sampled` test, cases at even distances stay in the default run."""
    cases = {}
    for item in items:
        if item.get_closest_marker("sampled") and not config.getoption("--full"):
            cases.setdefault(item.function, []).append(item)
    for own in cases.values():
        [count] = own[0].get_closest_marker("sampled").args
        kept = {number * len(own) // count for number in range(count)}
        for number in set(range(len(own))) - kept:
            own[number].add_marker(pytest.mark.thorough)


def pytest_xdist_auto_num_workers():
    """Two for each core, because tests spend much of their time waiting for the worker."""
    return min(2 * os.cpu_count(), 16)


@pytest.fixture(scope="session", autouse=True)
def warm_start(tmp_path_factory):
    with warm.serving(tmp_path_factory.mktemp("warm")):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test runs with a scratch home and nothing else in its environment."""
    scratch = Home(tmp_path / "laptop")
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in scratch.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(scratch.path)
    if not WINDOWS:
        time.tzset()
    yield scratch
    scratch.settle()


@pytest.fixture
def machine(tmp_path):
    """Makes more scratch machines."""
    made = []

    def make(name):
        made.append(Home(tmp_path / name))
        return made[-1]

    yield make
    for each in made:
        each.settle()


@pytest.fixture
def bare(home):
    """An empty remote, with HEAD on master as older git leaves it."""
    home.git("init", "-q", "--bare", "-b", "master", home.path.parent / "remote.git", cwd=home.path)
    with (home.path.parent / "remote.git/config").open("a") as config:
        config.write("[receive]\nautogc = false\n")  # one process less for each push
    return home.path.parent / "remote.git"


@pytest.fixture
def server(home, bare):
    if not list(Path(home.git("--exec-path", cwd=bare).strip()).glob("git-http-backend*")):
        pytest.skip("this git was built without HTTP")
    with GitServer(bare) as running:
        yield running


@pytest.fixture
def read_only(home):
    """The words that run a command which cannot write below the home, as in a client's sandbox."""
    script = 'mount --bind "$HOME" "$HOME" && mount -o remount,bind,ro "$HOME" && exec "$@"'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if "unshare" not in TOOLS or subprocess.run([*words, "true"], env=home.env).returncode:
        pytest.skip("needs mount namespaces")
    return words


@pytest.fixture
def size(request):
    return lambda small, full: full if request.config.getoption("--full") else small


@pytest.fixture
def local_zone(monkeypatch):
    def use(zone):
        monkeypatch.setenv("TZ", zone)
        if not WINDOWS:
            time.tzset()
        elif zone != "UTC" or time.timezone or time.daylight:
            pytest.skip("on Windows a process cannot change its zone")

    return use


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return _release(FIRST_RELEASE, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def last_release(tmp_path_factory):
    return _release(LAST_RELEASE, tmp_path_factory.mktemp("released"))


def _release(commit, folder):
    """The command that runs an earlier release, taken from this repository's history."""
    env = {"PATH": os.defpath, "HOME": str(folder)} | (windows_variables(folder) if WINDOWS else {})
    archive = subprocess.run([TOOLS["git"], "archive", commit], cwd=ROOT, env=env, capture_output=True)
    if archive.returncode:
        pytest.skip("this clone lacks that release's commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return "env", f"PYTHONPATH={folder}", sys.executable, "-m", "handoff"
