"""What has really been done in a conversation, in any branch or process, so that none of it is done twice."""

import asyncio
import hashlib
import json
from contextlib import suppress
from dataclasses import replace

from schemawright.app.run.checks import Check
from schemawright.app.run.events import Returned
from schemawright.app.run.memory import Memory
from schemawright.app.run.request import Setup
from schemawright.app.run.results import Done, Result, withheld
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import shorten
from schemawright.providers.errors import SchemawrightError


def idempotency_key(conversation: str, tool: str, arguments: Json) -> str:
    canonical = json.dumps([conversation, tool, _canonical(arguments)], sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _canonical(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Ledger:
    def __init__(self, setup: Setup, memory: Memory) -> None:
        self._setup, self._memory = setup, memory

    def key(self, check: Check) -> str:
        assert check.definition
        return idempotency_key(self._memory.id, check.definition.id, check.value)

    def is_real(self, check: Check) -> bool:
        return not check.is_answer and check.name in self._setup.real

    def only_once(self, check: Check) -> bool:
        """A server's own mark counts only for real calls: a canned result waits only where the user asked."""
        assert check.definition
        return check.definition.acts if self.is_real(check) else check.definition.side_effects

    def others(self, check: Check) -> dict[str, Done]:
        """Every real call but this one. It blocks."""
        kept: dict[str, Done] = {}
        if self._setup.history:
            with suppress(SchemawrightError):  # then nothing with side effects can run either
                kept = self._setup.history.done_in(self._memory.id)
        own = self.key(check) if check.valid else ""
        return {key: done for key, done in (kept | self._memory.recorded).items() if key != own}

    async def repeated(self, check: Check) -> Result | None:
        """What stands for a call that has been made before."""
        key, memory, once, real = self.key(check), self._memory, self.only_once(check), self.is_real(check)
        for step in memory.steps if once else ():
            # A rehearsal with a canned result does not stand for the real action.
            if isinstance(step, Returned) and step.result.key == key and (step.result.real or not real):
                return _duplicate(step.result)
        if not (once and real) and not memory.rerun:
            return None
        earlier = memory.recorded[key].result if key in memory.recorded else None
        if earlier is None and self._setup.history:
            with suppress(SchemawrightError):  # claiming it will fail too, and say why
                earlier = await asyncio.to_thread(self._setup.history.recall, key)
        if earlier and memory.rerun:
            return replace(earlier, origin="recorded", fate="reused", real=True, key=key)
        return earlier and _duplicate(earlier)

    async def claim(self, check: Check) -> Result | None:
        """Puts a real action on record before it runs. Of two processes that try at once, one is the duplicate."""
        history, once, key = self._setup.history, self.only_once(check), self.key(check)
        if not self.is_real(check):
            return None
        if once and key in self._memory.recorded:  # by another run, while a person decided
            return _duplicate(self._memory.recorded[key].result)
        try:
            earlier = await asyncio.to_thread(history.claim, key, self._memory.id, check.name) if history else None
        except SchemawrightError as error:
            return withheld(f"It could not be put on record first. {error}", "not recorded") if once else None
        return _duplicate(earlier) if earlier and once else None

    def note(self, check: Check, result: Result) -> None:
        if result.real:
            self._memory.recorded[result.key] = Done(check.name, check.value, result)

    async def release(self, check: Check) -> None:
        """For a call that never left, and so may be tried again."""
        if self.is_real(check):
            self._memory.recorded.pop(key := self.key(check), None)
            with suppress(SchemawrightError):
                if self._setup.history:
                    await asyncio.to_thread(self._setup.history.release, key)


def _duplicate(earlier: Result) -> Result:
    said = f"The same call was already made in this conversation, with the result: {shorten(earlier.content, 2000)}"
    return withheld(said, "duplicate")
