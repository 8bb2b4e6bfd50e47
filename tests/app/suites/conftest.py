import pytest

from schemawright.app.suites import pacing
from tests.app.suites.trying import Trying


@pytest.fixture
async def trying(server, monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.001)
    yield (trying := Trying(server))
    await trying.resources.aclose()
