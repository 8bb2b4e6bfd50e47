"""A call is a proposal. Here it meets the rules, a person if need be, and the record of what has already been done."""

import asyncio
import hashlib
import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

from schemawright.app.project.bundle import contract_of, output_schema_of
from schemawright.app.project.model import Definition
from schemawright.app.run.checks import Check, problems_in
from schemawright.app.run.dialogue import facts_of
from schemawright.app.run.events import Event, Finished, Judged, Outcome, Replied, Returned, Running
from schemawright.app.run.memory import Memory
from schemawright.app.run.request import Setup, version_of
from schemawright.app.run.results import Decision, Result, withheld
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import compact, shorten
from schemawright.providers.errors import SchemawrightError

_INTERRUPTED = "The run was stopped before this call returned. It may have taken effect."
NOT_TRUSTED = "where you have not trusted it."
_FINAL = "Do not try it again in another form. Tell the user."


def idempotency_key(conversation: str, tool: str, arguments: Json) -> str:
    canonical = json.dumps([conversation, tool, _canonical(arguments)], sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _canonical(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Gate:
    def __init__(self, setup: Setup, memory: Memory) -> None:
        self._setup, self._memory = setup, memory

    async def call(self, check: Check) -> AsyncGenerator[Event, None]:
        """Ends with Returned."""
        if check.valid and check.definition and check.definition.rules:
            yield Judged(check := await self._judged(check))
        result = self._stopped(check) or await self._repeated(check)
        if result is None and (waits := self._reasons_to_ask(check)):
            check, decision = await self.ask(check, waits)
            if decision is None:
                result = withheld("It needs a person's approval, and there is nobody to ask.", "not approved", "queued")
            elif not decision.approved:
                result = withheld(f"The user denied it. {decision.reason}".strip(), "denied", "denied")
            elif check.edited:
                result = self._stopped(check) or await self._repeated(check)
        if result is None:
            result = await self._claim(check)
        if result is None:
            real = self._setup.real.get(check.name)
            stand_in = Result(_INTERRUPTED, "stopped", True, "interrupted", bool(real), self._key(check))
            if real:
                self._memory.recorded[stand_in.key] = stand_in
            yield Running(check, stand_in)
            result = await self._run(check, stand_in)
        yield Returned(check, result)

    async def answer(self, check: Check) -> AsyncGenerator[Event, None]:
        """For an answer that has passed the first two layers. Ends with Finished."""
        if check.definition and check.definition.rules:
            yield Judged(check := await self._judged(check))
        if check.passed and (waits := self._reasons_to_ask(check)):
            check, decision = await self.ask(check, waits)
            if decision is None:
                yield Finished(Outcome.REVIEW, f"The answer waits for review. {' '.join(waits)}", fate="queued")
                return
            if not decision.approved:
                yield Finished(Outcome.REJECTED, f"The answer was denied. {decision.reason}".strip(), fate="denied")
                return
        if check.passed:
            yield Finished(Outcome.COMPLETED, answer=check.value, fate="returned", edited=check.edited)
        else:
            yield Finished(Outcome.REJECTED, f"The answer is not used. {check.feedback}", fate="blocked")

    async def ask(self, check: Check, waits: list[str]) -> tuple[Check, Decision | None]:
        """The check comes back as the person edited it, having been through all three layers again."""
        if self._setup.approve is None:
            return replace(check, waits=tuple(waits)), None
        if not check.verdicts:
            check = await self._judged(check)  # an edit may make it valid, and then needs the facts
        check = replace(check, waits=tuple(waits))
        # A copy, since a value that was changed in place would have passed no layer.
        decision = await self._setup.approve(replace(check, value=deepcopy(check.value)))
        if decision is not None and not isinstance(decision, Decision):
            decision = Decision(bool(decision))
        if decision and decision.approved and decision.edit is not None:
            check = replace(await asyncio.to_thread(check.rewritten, compact(decision.edit)), edited=True)
        return check, decision

    def afresh(self, check: Check) -> Check:
        """A call or answer from before this run, checked against the project as it is now. It blocks."""
        setup, old = self._setup, check.definition
        offered = [setup.output] if check.is_answer else setup.tools
        now = next((each for each in offered if each and (each.id == old.id if old else each.name == check.name)), None)
        source = contract_of(setup.project, now, "output" if check.is_answer else "tool") if now else None
        check = replace(check, definition=now, source=source)
        if now:
            check = replace(check, name=now.name, version=version_of(setup.project, now))
        return replace(check.rewritten(check.editable), verdicts=())  # the rules get their facts when its turn comes

    async def _judged(self, check: Check) -> Check:
        if not check.definition or not check.definition.rules:
            return check
        return await asyncio.to_thread(lambda: check.judged(facts_of(self._memory.steps, self._setup)))

    def _stopped(self, check: Check) -> Result | None:
        if not check.valid:
            return withheld(check.feedback, "invalid call")
        if broken := check.broken("block"):
            about_user = any(verdict.about_user and verdict.evaluated for verdict in broken)
            return withheld(f"{check.feedback} {_FINAL}", "not authorised" if about_user else "rule failed")
        if check.name in self._closed():
            return withheld(f"A rule has already stopped this tool since the user last spoke. {_FINAL}", "rule failed")
        return None

    def _closed(self) -> set[str]:
        """Tools that a rule stopped in an earlier reply. Else the model could bargain its way under a limit."""
        closed, stopped = set[str](), set[str]()
        for step in self._memory.turn:
            if isinstance(step, Replied):
                closed |= stopped
            elif isinstance(step, Returned) and step.result.fate in ("blocked", "queued", "denied"):
                stopped |= {step.check.name} if step.check.broken("block", "review") else set()
        return closed

    def _key(self, check: Check) -> str:
        assert check.definition
        return idempotency_key(self._memory.id, check.definition.id, check.value)

    async def _repeated(self, check: Check) -> Result | None:
        assert check.definition
        key, memory, once = self._key(check), self._memory, check.definition.side_effects
        real = check.name in self._setup.real
        for step in memory.steps if once else ():
            # A rehearsal with a canned result does not stand for the real action.
            if isinstance(step, Returned) and step.result.key == key and (step.result.real or not real):
                return _duplicate(step.result)
        if not (once and real) and not memory.rerun:
            return None
        earlier = memory.recorded.get(key)
        if earlier is None and self._setup.history:
            try:
                earlier = await asyncio.to_thread(self._setup.history.recall, key)
            except SchemawrightError:  # claiming it will fail too, and say why
                return None
        if earlier and memory.rerun:
            return replace(earlier, origin="recorded", fate="reused", real=True, key=key)
        return earlier and _duplicate(earlier)

    def _reasons_to_ask(self, check: Check) -> list[str]:
        assert check.definition
        waits = [f"The rule “{verdict.name}” asks for review." for verdict in check.broken("review")]
        if check.downgraded:
            waits.append("Its risk is medium, and it came in a weaker mode than was asked for.")
        if check.is_answer:
            return waits
        if check.definition.side_effects:
            waits.append("The tool has side effects.")
        if (real := self._setup.real.get(check.name)) and not real.trusted:
            waits.append(f"It would really run on {real.server}, {NOT_TRUSTED}")
        elif real and self._memory.rerun:
            waits.append("It would really run: this is a rerun, and no result is recorded for these arguments.")
        return waits

    async def _claim(self, check: Check) -> Result | None:
        """Puts a real action on record before it runs. Of two processes that try at once, one is the duplicate."""
        assert check.definition
        history, once = self._setup.history, check.definition.side_effects
        if check.name not in self._setup.real:
            return None
        if once and (earlier := self._memory.recorded.get(self._key(check))):  # by another run, while a person decided
            return _duplicate(earlier)
        try:
            earlier = await asyncio.to_thread(history.claim, self._key(check), self._memory.id) if history else None
        except SchemawrightError as error:
            return withheld(f"It could not be put on record first. {error}", "not recorded") if once else None
        return _duplicate(earlier) if earlier and once else None

    async def _run(self, check: Check, stand_in: Result) -> Result:
        assert check.definition
        setup, real = self._setup, self._setup.real.get(check.name)
        try:
            result = await (real.run if real else setup.respond)(check)
        except Exception as error:  # a tool's failure is the model's to deal with, and the other calls still count
            result = Result(f"The tool failed with {type(error).__name__}: {error}", "raised", is_error=True)
        if not result.executed:  # it never left, so it may be tried again
            if real:
                self._memory.recorded.pop(stand_in.key, None)
            if real and setup.history:
                with suppress(SchemawrightError):
                    await asyncio.to_thread(setup.history.release, stand_in.key)
            return result
        result = replace(result, real=stand_in.real, key=stand_in.key)
        if real:
            self._memory.recorded[result.key] = result
        if check.definition.output_schema is not None and not result.is_error and result.origin != "placeholder":
            result = await asyncio.to_thread(self._against_output_schema, check.definition, result)
            if real:  # again, now with its faults
                self._memory.recorded[result.key] = result
        return result

    def _against_output_schema(self, tool: Definition, result: Result) -> Result:
        """A fault is shown, but the result still goes to the model, since the call has been made."""
        memo = contract_of(self._setup.project, tool, "tool").memo
        schema = output_schema_of(self._setup.project, tool)
        if "returns" not in memo or memo["returns"].schema != schema:
            memo["returns"] = Contract(tool.name, schema)
        problems = problems_in(result.value, memo["returns"])
        # Text such as 42 may be meant as text.
        fits_as_text = problems and isinstance(schema, dict) and schema.get("type") == "string"
        return replace(result, problems=problems_in(result.content, memo["returns"]) if fits_as_text else problems)


def _duplicate(earlier: Result) -> Result:
    said = f"The same call was already made in this conversation, with the result: {shorten(earlier.content, 2000)}"
    return withheld(said, "duplicate")
