import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from schemawright.app.run import run
from schemawright.app.run.models import default_model
from schemawright.app.settings import load_settings, settings_path, update_settings
from schemawright.providers.errors import SchemawrightError
from tests.loopback import Loopback, Turn

KEY = "sk-secret-0123456789abcdef"


@pytest.fixture
def provider(monkeypatch):
    """The built-in connections, with their address and key from the environment."""
    with Loopback() as provider:
        for name, wire in (("ANTHROPIC", "anthropic"), ("OPENAI", "openai-chat")):
            monkeypatch.setenv(f"{name}_API_KEY", KEY)
            monkeypatch.setenv(f"{name}_BASE_URL", provider.base_url(wire))
        monkeypatch.setenv("GEMINI_API_KEY", KEY)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", provider.url)
        yield provider


async def test_a_key_goes_to_its_connection_and_shows_nowhere(provider, shop, spec):
    provider.play(Turn(f"It is {KEY}.", calls=[("get_order_status", {"order_id": KEY})]), Turn(status=401, error=KEY))
    seen = []
    report = await run(shop, "Hi", spec, on_event=seen.append)
    assert KEY in str(provider.requests[0].headers)
    errors = [vars(event.error) for event in seen if hasattr(event, "error")]
    assert errors and KEY not in repr((report, seen, errors))
    update_settings(model=spec, connections=tuple(load_settings().all_connections.values()))
    assert KEY not in settings_path().read_text()


async def test_a_base_url_gets_only_the_key_that_is_named_for_it(provider, server, shop, spec, wire, monkeypatch):
    monkeypatch.setenv("OTHER", "other-key-0123456789")
    await run(shop, "Hi", spec, base_url=server.base_url(wire))
    await run(shop, "Hi", spec, base_url=server.base_url(wire), key_env="OTHER")
    assert KEY not in repr(server.requests) and not provider.requests
    assert ["other-key" in str(request.headers) for request in server.requests] == [False, True]


@pytest.mark.parametrize("options", [{"base_url": ""}, {"key_env": ""}, {"key_env": "UNSET"}, {"key_env": KEY}])
async def test_an_empty_or_wrong_option_does_not_fall_back_to_the_provider(provider, shop, options):
    with pytest.raises(SchemawrightError) as raised:
        await run(shop, "Hi", "openai:m", **options)
    assert not provider.requests and KEY not in str(raised.value)


async def test_a_key_does_not_follow_a_connection_to_another_address(provider, server, shop, spec, wire):
    moved = replace(load_settings().all_connections[spec.split(":")[0]], base_url=server.base_url(wire))
    update_settings(connections=(moved,))
    assert (await run(shop, "Hi", spec)).outcome == "completed"
    assert KEY not in repr(server.requests)
    settings_path().write_text(json.dumps({"connections": [vars(moved)]}))  # as if edited by hand
    with pytest.raises(SchemawrightError, match="only to its own provider's address"):
        await run(shop, "Hi", spec)


def test_the_default_model(monkeypatch):
    assert default_model(load_settings()) == "local"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert default_model(load_settings()).startswith("openai:")
    assert default_model(update_settings(model="anthropic:m")) == "anthropic:m"


async def test_runs_that_begin_together_share_a_client(models, server):
    first, second = await asyncio.gather(*(models.open("openai:m", base_url=server.url) for _ in range(2)))
    assert first.adapter is second.adapter


async def test_a_local_model_that_cannot_start_fails_the_run(shop, tmp_path):
    update_settings(gguf=str(tmp_path / "missing.gguf"))
    report = await run(shop, "Hi", "local")
    assert report.outcome == "error" and "missing.gguf" in report.message


WATCH_THE_LOOP = """
import asyncio, sys, threading
from schemawright.app.formats import load
from schemawright.app.run import run
from tests.loopback import Loopback, Turn

def audit(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and threading.current_thread() is threading.main_thread():
        on_loop.append(arguments[0])

async def main(project):
    await asyncio.to_thread(int)
    sys.addaudithook(audit)
    for name, wire in ("anthropic", "anthropic"), ("openai", "openai-responses"), ("openai-chat", "openai-chat"):
        call = Turn(calls=[("get_order_status", {"order_id": "1"})])
        server.play(call, Turn(status=400, error="tools.0.custom: no"))
        report = await run(project, "Hi", name + ":m", base_url=server.base_url(wire))
        assert report.calls[0]["executed"] and report.steps[-1]["tool"]
    print(on_loop, [name for name in sys.modules if name.startswith(("PySide6", "qasync"))])

on_loop, server = [], Loopback()
asyncio.run(main(load("tests/app/run/shop.schemawright.json")))
"""


def test_first_runs_load_no_qt_and_neither_import_nor_read_on_the_event_loop(pytestconfig):
    done = subprocess.run(
        [sys.executable, "-c", WATCH_THE_LOOP], cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=90
    )
    assert done.stdout == "[] []\n", done.stderr
