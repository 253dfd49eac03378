import pytest
from clients import Clients


def pytest_addoption(parser):
    parser.addoption("--write-table", action="store_true", help="write what each client did into the manual")
    parser.addoption("--write-recording", action="store_true", help="draw the recording that the README shows")


@pytest.fixture
def clients(home, request):
    yield (clients := Clients(home, request.config.getoption("--clients")))
    clients.close()
    assert not (home.handoff / "hooks.log").exists(), (home.handoff / "hooks.log").read_text()
