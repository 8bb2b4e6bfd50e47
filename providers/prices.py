"""What a request costs, by the list prices that come with genai-prices. Its updater is never started."""

import re
from fnmatch import fnmatchcase
from typing import Any

from schemawright.providers.connections import LOCAL, Connection, preset_of, presets
from schemawright.providers.keys import origin
from schemawright.providers.messages import Usage
from schemawright.providers.wire.importing import import_heavy


def cost_of(connection: Connection, model: str, usage: Usage) -> float | None:
    """In US dollars, or None if the price is not known. The first call may block while the prices load."""
    if _is_free(connection, model):
        return 0.0
    if not (provider := _provider(connection, model)):
        return None
    prices = _library()
    counts = prices.Usage(**{name: tokens for name, tokens in vars(usage).items() if tokens})
    try:
        found = prices.calc_price(counts, model.removeprefix("models/"), provider_id=provider)
    except (LookupError, ValueError):  # no such model, or counts that do not add up
        return None
    return float(found.total_price)


def _library() -> Any:
    return import_heavy("genai_prices", "genai_prices.data")


def _is_free(connection: Connection, model: str) -> bool:
    own_servers = {preset.connection.target for preset in presets().values() if preset.self_hosted}
    # One that charges is behind TLS. Ollama also passes its "cloud" models on to a paid service.
    plain = origin(connection.base_url).startswith("http://") and not model.endswith("cloud")
    return connection.name == LOCAL or (connection.target in own_servers and plain)


def _provider(connection: Connection, model: str) -> str:
    """Who sends the bill. A model's name says nothing of that."""
    address = origin(connection.base_url)
    at_home = (p for p in presets().values() if p.connection.base_url and origin(p.connection.base_url) == address)
    if preset := next(at_home, None) or preset_of(connection):
        name = model.removeprefix("models/").lower()
        return preset.prices if any(fnmatchcase(name, pattern) for pattern in preset.priced) else ""
    if not address.startswith("https://"):
        return ""
    # The patterns are open at the end, so one is trusted only if it takes in the whole host.
    for provider in _library().data_snapshot.get_snapshot().providers:
        if (found := re.match(provider.api_pattern, connection.base_url.strip())) and found.end() >= len(address):
            return str(provider.id)
    return ""
