from dataclasses import replace

import keyring
import pytest
from keyring.backend import KeyringBackend

from schemawright.providers import keys
from schemawright.providers.connections import Connection, built_in_connections

MINE = Connection("mine", "openai-chat", "http://127.0.0.1:1/v1", "vllm", "MY_KEY")


class Ring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.held = {}

    def get_password(self, service, account):
        return self.held.get(account)

    def set_password(self, service, account, password):
        self.held[account] = password

    def delete_password(self, service, account):
        del self.held[account]


@pytest.fixture(autouse=True)
def nothing_typed(monkeypatch):
    monkeypatch.setattr(keys, "_typed", {})


@pytest.fixture(params=["the system keyring", "memory, until you quit"])
def place(request):
    before = keyring.get_keyring()
    if "keyring" in request.param:
        keyring.set_keyring(Ring())
    yield request.param
    keyring.set_keyring(before)


def test_a_stored_key_wins_over_the_environment_until_it_is_forgotten(place, monkeypatch):
    monkeypatch.setenv("MY_KEY", " from-environment\n")
    keys.store_key(MINE, "typed")
    assert keys.find_key(MINE) == ("typed", place)
    keys.forget_key(MINE)
    assert keys.find_key(MINE) == ("from-environment", "MY_KEY")


@pytest.mark.parametrize("change", [{"base_url": "http://127.0.0.1:2/v1"}, {"name": "other"}])
def test_a_stored_key_stays_with_its_connection_and_address(place, change):
    keys.store_key(MINE, "typed")
    assert keys.find_key(replace(MINE, **change)) == ("", "")


@pytest.mark.parametrize("name", ["anthropic", "openai", "openai-chat"])
def test_a_providers_variable_serves_only_its_address(name, monkeypatch):
    own = built_in_connections()[name]
    monkeypatch.setenv(own.key_env, "secret")
    assert keys.find_key(own) == keys.find_key(replace(own, name="copy")) == ("secret", own.key_env)
    for url in (MINE.base_url, own.base_url.replace("https", "http"), ""):
        assert keys.find_key(replace(own, base_url=url)) == ("", "")
