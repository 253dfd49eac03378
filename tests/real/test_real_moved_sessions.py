"""Clients whose project's own settings move their sessions, which only a hook can tell of."""

import pytest
from mock_api import LIMIT

pytestmark = pytest.mark.real_clients
SETTINGS = {"pi": '{"sessionDir": "chats"}', "qwen": '{"$version": 4, "advanced": {"runtimeOutputDir": "chats"}}'}


@pytest.mark.parametrize("client", SETTINGS)
def test_the_stop_is_listed_from_any_folder(clients, client):
    clients.use(client)
    clients.home.write(clients.project / f".{client}/settings.json", SETTINGS[client])
    clients.ask(client, "Add coupons", LIMIT)
    [session] = clients.home.sessions()
    assert session["clues"]["transcript"].startswith(str(clients.project / "chats"))
