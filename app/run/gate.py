"""A call is a proposal. Here it meets the rules, a person if need be, and the record of what has already been done."""

import asyncio
import inspect
from collections.abc import AsyncGenerator
from copy import deepcopy
from dataclasses import replace

from schemawright.app.project.bundle import contract_of, output_schema_of
from schemawright.app.project.model import Definition
from schemawright.app.project.versions import version_of
from schemawright.app.run.checks import Check
from schemawright.app.run.dialogue import facts_of
from schemawright.app.run.events import Event, Finished, Judged, Outcome, Replied, Returned, Running
from schemawright.app.run.ledger import Ledger
from schemawright.app.run.memory import Memory
from schemawright.app.run.request import Setup
from schemawright.app.run.results import Decision, Result, against_output_schema, withheld
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.values import brief, compact, listing
from schemawright.providers.errors import SchemawrightError

_INTERRUPTED = "The run was stopped before this call returned. It may have taken effect."
_CLOSED = "closed by a rule"
_QUEUED = "It waits for a person's approval, and may still be carried out. Tell the user that."
_SETTLED = "It no longer waits for review."
_FINAL = "Do not try it again in another form. Tell the user."


class Gate:
    def __init__(self, setup: Setup, memory: Memory) -> None:
        self._setup, self._memory, self._ledger = setup, memory, Ledger(setup, memory)

    async def call(self, check: Check) -> AsyncGenerator[Event, None]:
        """Ends with Returned."""
        if check.valid and check.definition and check.definition.rules:
            yield Judged(check := await self._judged(check))
        result = self._stopped(check) or await self._ledger.repeated(check)
        if result is None and (waits := await self._reasons_to_ask(check)):
            check, decision = await self.ask(check, waits)
            if decision is None:
                result = withheld(_QUEUED, "not approved", "queued")
            elif not decision.approved:
                result = withheld(f"The user denied it. {decision.reason}".strip(), "denied", "denied")
            elif check.edited:
                result = self._stopped(check) or await self._ledger.repeated(check)
        if result is None:
            result = await self._ledger.claim(check) if await self.still_waits(check) else withheld(_SETTLED, "settled")
        if result is None:
            real, key = self._ledger.is_real(check), self._ledger.key(check)
            self._ledger.note(check, stand_in := Result(_INTERRUPTED, "stopped", True, "interrupted", real, key))
            yield Running(check, stand_in)
            result = await self._run(check, stand_in)
        yield Returned(check, result)

    async def answer(self, check: Check) -> AsyncGenerator[Event, None]:
        """For an answer that has passed the first two layers. Ends with Finished."""
        if check.definition and check.definition.rules:
            yield Judged(check := await self._judged(check))
        if check.passed and (waits := await self._reasons_to_ask(check)):
            check, decision = await self.ask(check, waits)
            if decision is None:
                yield Finished(Outcome.REVIEW, f"The answer waits for review. {' '.join(waits)}", fate="queued")
                return
            if not decision.approved:
                yield Finished(Outcome.REJECTED, f"The answer was denied. {decision.reason}".strip(), fate="denied")
                return
        if check.passed and not await self.still_waits(check):
            yield Finished(Outcome.REJECTED, _SETTLED, fate="blocked")
        elif check.passed:
            yield Finished(Outcome.COMPLETED, answer=check.value, fate="returned", edited=check.edited)
        else:
            yield Finished(Outcome.REJECTED, f"The answer is not used. {check.feedback}", fate="blocked")

    async def ask(self, check: Check, waits: list[str]) -> tuple[Check, Decision | None]:
        """The check comes back as the person edited it, having been through all three layers again."""
        if self._setup.approve is None:
            return replace(check, waits=tuple(waits)), None
        if not check.verdicts:
            check = await self._judged(check)  # an edit may make it valid, and then needs the facts
        real = self._setup.real.get(check.name)
        check = replace(check, waits=tuple(waits), untrusted=bool(real and not real.trusted))
        # A copy, since a value that was changed in place would have passed no layer.
        asked = self._setup.approve(replace(check, value=deepcopy(check.value)))
        decision = await asked if inspect.isawaitable(asked) else asked
        if decision is not None and not isinstance(decision, Decision):
            if decision not in (True, False):  # "deny" is true too
                raise SchemawrightError(f"approve must return True, False, None or a Decision, not {decision!r}.")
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

        def judged() -> Check:
            real = self._ledger.others(check) if self._ledger.is_real(check) else None
            return check.judged(facts_of(self._memory.steps, self._setup, real))

        return await asyncio.to_thread(judged)

    def _stopped(self, check: Check) -> Result | None:
        if not check.valid:
            return withheld(check.feedback, "invalid call")
        if broken := check.broken("block"):
            about_user = any(verdict.about_user and verdict.evaluated for verdict in broken)
            return withheld(f"{check.feedback} {_FINAL}", "not authorised" if about_user else "rule failed")
        if check.name in self._closed():
            return withheld(f"A rule has already stopped this tool since the user last spoke. {_FINAL}", _CLOSED)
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

    async def _reasons_to_ask(self, check: Check) -> list[str]:
        assert check.definition
        waits = [f"The rule “{verdict.name}” asks for review." for verdict in check.broken("review")]
        if check.downgraded:
            waits.append("Its risk is medium, and it came in a weaker mode than was asked for.")
        if check.is_answer:
            return waits
        real = self._setup.real.get(check.name)
        if check.definition.side_effects or (real and not real.server and check.definition.acts):
            waits.append("The tool has side effects.")
        if real and not real.trusted:
            waits.append(f"It would really run on {real.server}, where you have not trusted it.")
        elif real and self._memory.rerun:
            waits.append("It would really run: no result is recorded for these arguments.")
        if real and waits and (check.definition.acts or self._memory.rerun):
            others = (await asyncio.to_thread(self._ledger.others, check)).values()
            if earlier := [brief(done.arguments, 120) for done in others if done.tool == check.name]:
                waits.append(f"In this conversation it has already run with {listing(earlier, most=3)}.")
        return waits

    async def still_waits(self, check: Check) -> bool:
        """In a review, it takes the action off the queue first, so that two reviewers cannot both act on it."""
        review, history = self._memory.review, self._setup.history
        call = check.call.id if check.call and not check.is_answer else ""
        if not (review and review.run and history and call in review.calls):
            return True
        review.calls.remove(call)
        try:
            return await asyncio.to_thread(history.take_up, review.run, call)
        except SchemawrightError:
            return False

    async def _run(self, check: Check, stand_in: Result) -> Result:
        assert check.definition
        real = self._setup.real.get(check.name)
        try:
            result = await (real.run if real else self._setup.respond)(check)
        except Exception as error:  # a tool's failure is the model's to deal with, and the other calls still count
            result = Result(f"The tool failed with {type(error).__name__}: {error}", "raised", is_error=True)
        if not result.executed:
            await self._ledger.release(check)
            return result
        self._ledger.note(check, result := replace(result, real=stand_in.real, key=stand_in.key))
        if check.definition.output_schema is not None and not result.is_error and result.origin != "placeholder":
            result = await asyncio.to_thread(self._against_output_schema, check.definition, result)
            self._ledger.note(check, result)
        return result

    def _against_output_schema(self, tool: Definition, result: Result) -> Result:
        """A fault is shown, but the result still goes to the model, since the call has been made."""
        memo = contract_of(self._setup.project, tool, "tool").memo
        schema = output_schema_of(self._setup.project, tool)
        if "returns" not in memo or memo["returns"].schema != schema:
            memo["returns"] = Contract(tool.name, schema)
        return replace(result, problems=against_output_schema(result, memo["returns"])[1])
