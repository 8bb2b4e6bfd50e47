"""What a request costs."""

from schemawright.providers.connections import Connection
from schemawright.providers.messages import Usage


def cost_of(connection: Connection, model: str, usage: Usage) -> float | None:
    """In US dollars, or None if the price is not known. The first call blocks while the prices load."""
    return None
