"""A user's file, with all that the importer must cope with."""

from __future__ import annotations

import os
import threading
from typing import Literal

from anthropic import beta_tool
from pydantic import BaseModel, Field

print('{"items": []}')
os.write(1, b"\xff")
threading.Thread(target=threading.Event().wait).start()


class Category(BaseModel):
    """A place in the catalogue."""

    name: str = Field(description="As shown")
    children: list[Category] = []


async def search(query: str, /, schema: Literal["a", "b"] = "a", limit: int = Field(5, ge=1), **rest: int) -> Category:
    """Search the catalogue.

    Args:
        query: What to look for.
        limit: The most to return.
    """


@beta_tool(strict=True)
def refund(order: str) -> str:
    """Refund an order.

    Args:
        order: Its number.
    """


def untyped(a, b): ...


def lock(it: threading.Event) -> None: ...


def _private(a: int) -> None: ...


if __name__ == "__main__":
    raise SystemExit("This part must not run.")
