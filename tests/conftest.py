import os
import time

import pytest
from hypothesis import HealthCheck, settings
from support import Home

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--clients", help="the folder in which tests/real/run installed the real clients")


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
    time.tzset()
    yield scratch
    scratch.settle()


@pytest.fixture
def local_zone(monkeypatch):
    def use(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    return use
