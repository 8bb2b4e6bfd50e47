"""How fast one connection is asked. A rate limit slows every trial down, and success speeds them up again."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

FIRST_WAIT = 0.5  # seconds, where the provider names none
LONGEST_WAIT = 120


class Pace:
    def __init__(self, most: int) -> None:
        self._most = most
        self._allowed, self._busy = float(most), 0
        self._until = 0.0
        self._freed = asyncio.Event()

    @property
    def pause(self) -> float:
        """Seconds until it sends again."""
        return max(self._until - time.monotonic(), 0)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        while self.pause or self._busy >= int(self._allowed):
            self._freed.clear()
            await (asyncio.sleep(self.pause) if self.pause else self._freed.wait())
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            self._freed.set()

    def limited(self, seconds: float) -> None:
        if not self.pause:  # the others that were under way tell of the same limit
            self._allowed = max(self._allowed / 2, 1)
        self._until = max(self._until, time.monotonic() + seconds)

    def served(self) -> None:
        self._allowed = min(self._allowed + 1 / self._allowed, self._most)
