"""The tool loop."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from schemawright.app.formats.export_json import Outgoing, Selection, outgoing
from schemawright.app.project.model import Definition, Project
from schemawright.app.run import events
from schemawright.app.run.checks import Check, check_call, check_value
from schemawright.app.run.events import Event, Finished, Notice, Outcome
from schemawright.app.run.models import Model
from schemawright.app.run.rejections import explain_rejection
from schemawright.app.run.results import Approver, Responder, Result, canned, withheld
from schemawright.app.schema.values import compact, count
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.messages import (
    End,
    Message,
    ModelMessage,
    Options,
    ProviderError,
    Reply,
    Request,
    ResultsMessage,
    ToolResult,
    UserMessage,
)

RESENDS = 2
CORRECTIONS = 2
FIRST_WAIT = 0.5  # seconds, where the provider names none
_LONGEST_WAIT = 30  # seconds. If a provider asks for more, the user should decide.
_RAISED_LIMIT = 16_384
_NOT_REACHED = withheld("The run was stopped first.", "stopped")
_INTERRUPTED = Result("The run was stopped before this call returned. It may have taken effect.", "stopped", True)
# Why a reply cannot be used, how the run then ends, and whether asking again can help.
_UNUSABLE = {
    End.REFUSED: ("The model refused", Outcome.REFUSED, False),
    End.TOKEN_LIMIT: ("The reply reached the token limit", Outcome.TRUNCATED, True),
    End.CONTEXT_FULL: ("The conversation filled the model's context", Outcome.TRUNCATED, False),
    End.CUT_OFF: ("The stream was cut off", Outcome.TRUNCATED, True),
    End.SCHEMA_FAILED: ("The provider could not hold the model to the schema", Outcome.ERROR, True),
    End.FAILED: ("The provider gave up", Outcome.ERROR, False),
    End.UNKNOWN: ("The reply ended for an unknown reason", Outcome.ERROR, False),
}


@dataclass(frozen=True)
class Setup:
    project: Project
    tools: Sequence[Definition]
    output: Definition | None = None
    system: str = ""
    max_rounds: int = 10
    respond: Responder = canned
    approve: Approver | None = None  # with nobody to ask, a call with side effects does not run


class Conversation:
    """Holds only whole turns: each call with its result, and nothing of a reply that was refused or cut short."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._bound_to: object = None

    async def send(self, model: Model, setup: Setup, prompt: str) -> AsyncGenerator[Event, None]:
        """Ends with a Finished event. To stop it, cancel the task that reads it."""
        yield events.Prompted(prompt)
        if setup.output and setup.tools and not model.capabilities.tools_with_output:
            yield Notice("This model cannot call tools while it answers in a schema, so no tools are sent.")
            setup = replace(setup, tools=())
        try:
            selection = Selection(setup.project, setup.tools, setup.output, model.target, fit=True)
            sending = await asyncio.to_thread(outgoing, selection)
        except SchemawrightError as error:
            yield Finished(Outcome.BLOCKED, str(error))
            return
        for warning in sending.warnings:
            yield Notice(warning)
        run = await asyncio.to_thread(_Run, model, setup, sending, self.messages, UserMessage(prompt))
        # Reasoning is signed for one model, prompt and tool set. Replayed under another, it gets a 400.
        if self._bound_to != (bound_to := (model.adapter, run.fingerprint)):
            self._bound_to = bound_to
            self.messages[:] = [replace(m, native=None) if isinstance(m, ModelMessage) else m for m in self.messages]
        async with aclosing(run.events()) as stream:
            async for event in stream:
                yield event


def _answering(check: Check, result: Result) -> ToolResult:
    assert check.call
    return ToolResult(check.call, result.content, result.is_error)


class _Run:
    def __init__(self, model: Model, setup: Setup, sending: Outgoing, kept: list[Message], prompt: UserMessage) -> None:
        self._model, self._setup, self._sending = model, setup, sending
        self._kept = kept
        self._pending: list[Message] = [prompt]  # kept only once they have led somewhere
        self._tools = {item.name: (tool, item) for tool, item in zip(setup.tools, sending.tools, strict=True)}
        self._last: events.Replied | Finished = Finished(Outcome.ERROR)
        system, can = setup.system, model.capabilities
        if sending.output and not can.reads_output_schema:
            system += f"\n\nAnswer with JSON that matches this schema: {compact(sending.output.adapted.schema)}"
        output = sending.output.spec if sending.output else None
        self.request = Request(
            model.id,
            (),
            system.strip(),
            tuple(sending.specs),
            output,
            Options(max_tokens=can.max_tokens),
            can.shows_reasoning,
        )
        self.fingerprint = repr(self.request)  # unlike ==, it tells one order of fields from another

    async def events(self) -> AsyncGenerator[Event, None]:
        corrections = 0
        for number in range(1, self._setup.max_rounds + 1):
            async with aclosing(self._ask(number)) as stream:
                async for event in stream:
                    yield event
            if isinstance(self._last, Finished):
                yield self._last
                return
            reply, checks = self._last.reply, self._last.checks
            if reply.end is End.CALLS:
                # Kept at once, with stand-ins for the results, so that a stop at any point leaves a whole turn.
                self._keep(reply.message, ResultsMessage(tuple(_answering(check, _NOT_REACHED) for check in checks)))
                for check in checks:
                    self._record(check, result := await self._result(check))
                    yield events.Returned(check, result)
            elif reply.end is End.PAUSED:
                self._pending.append(reply.message)
            elif not checks or checks[0].passed:
                yield self._answered(reply, checks)
                return
            elif (corrections := corrections + 1) > CORRECTIONS or number == self._setup.max_rounds:
                tries = count(corrections, "attempt")
                yield Finished(Outcome.INVALID, f"No valid answer came in {tries}. {checks[0].feedback}")
                return
            else:
                self._pending += [reply.message, correction := UserMessage(f"{checks[0].feedback}\nAnswer again.")]
                yield events.Prompted(correction.text, by_user=False)
        yield Finished(
            Outcome.ROUND_LIMIT, f"The model had not answered after {count(self._setup.max_rounds, 'round')}."
        )

    def _keep(self, *messages: Message) -> None:
        self._kept += [*self._pending, *messages]
        self._pending = []

    def _record(self, check: Check, result: Result) -> None:
        if self._kept and isinstance(last := self._kept[-1], ResultsMessage):
            results = (_answering(check, result) if old.call is check.call else old for old in last.results)
            self._kept[-1] = ResultsMessage(tuple(results))

    def _answered(self, reply: Reply, checks: tuple[Check, ...]) -> Finished:
        if not reply.message.text.strip():
            return Finished(Outcome.EMPTY, "The model ended its turn without an answer.")
        self._keep(reply.message)
        return Finished(Outcome.COMPLETED, answer=checks[0].value if checks else reply.message.text)

    async def _result(self, check: Check) -> Result:
        if not check.passed:
            return withheld(check.feedback, "invalid call")
        if check.definition and check.definition.side_effects:
            if self._setup.approve is None:
                return withheld("It needs a person's approval, and there is nobody to ask.", "not approved")
            if not await self._setup.approve(check):
                return withheld("The user denied it.", "denied")
        self._record(check, _INTERRUPTED)
        try:
            return await self._setup.respond(check)
        except Exception as error:  # a tool's failure is the model's to deal with, and the other calls still count
            return Result(f"The tool failed with {type(error).__name__}: {error}", "raised", is_error=True)

    async def _ask(self, number: int) -> AsyncGenerator[Event, None]:
        """One round, resent where that can help. Leaves a usable reply, or the run's end, in `_last`."""
        request = replace(self.request, messages=(*self._kept, *self._pending))
        short = ""  # why the limit on tokens was raised
        for attempt in range(RESENDS + 1):
            yield events.Requested(number, self._sending.target.title)
            started, wait = time.perf_counter(), 0.0
            try:
                await self._model.check_fits(request)
                async with aclosing(self._model.adapter.stream(request)) as stream:
                    async for item in stream:
                        if isinstance(item, Reply):
                            reply = item
                        else:
                            yield item
            except ProviderError as error:
                seconds = time.perf_counter() - started
                yield events.Errored(error, seconds, await asyncio.to_thread(explain_rejection, error, self._sending))
                wait = FIRST_WAIT * 2**attempt if error.retry_after is None else error.retry_after
                self._last, again = Finished(Outcome.ERROR, str(error)), error.passing and wait <= _LONGEST_WAIT
                if short and error.status == 400:
                    self._last = Finished(Outcome.TRUNCATED, f"{short} A higher limit was refused. {error}")
            else:
                seconds = time.perf_counter() - started
                if reply.end not in _UNUSABLE:
                    self._last = events.Replied(reply, seconds, await asyncio.to_thread(self._checks, reply))
                    yield self._last
                    return
                why, outcome, again = _UNUSABLE[reply.end]
                why += f" ({reply.stop_reason})." if reply.stop_reason else "."
                why = f"{why} {reply.detail}".strip()
                yield events.Replied(reply, seconds, discarded=why)
                self._last = Finished(outcome, why)
                if reply.end is End.TOKEN_LIMIT:
                    # With no limit of ours, the server's own may be higher than the one that we would try.
                    used = reply.usage.output_tokens if reply.usage else 0
                    limit = (
                        2 * request.options.max_tokens if request.options.max_tokens else max(_RAISED_LIMIT, 2 * used)
                    )
                    request, short = replace(request, options=Options(max_tokens=limit)), why
            if not again or attempt == RESENDS:
                return
            yield Notice(f"Sending the request again{f' in {wait:g} s' if wait else ''} ({attempt + 1} of {RESENDS}).")
            await asyncio.sleep(wait)

    def _checks(self, reply: Reply) -> tuple[Check, ...]:
        if reply.end is End.CALLS:
            return tuple(check_call(call, self._tools) for call in reply.message.calls)
        if reply.end is End.DONE and self._setup.output and self._sending.output:
            return (check_value(reply.message.text, self._setup.output, self._sending.output),)
        return ()
