"""A run from start to end in one call, summed up as data."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

from schemawright.app.project.model import Project
from schemawright.app.run import events
from schemawright.app.run.checks import Check
from schemawright.app.run.engine import Conversation, Setup
from schemawright.app.run.events import Event, Outcome
from schemawright.app.run.models import Models, Progress, Unavailable
from schemawright.app.run.results import Approver, Result, as_text, canned
from schemawright.app.schema.pointer import Json
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.messages import Reasoning


@dataclass
class Report:
    outcome: Outcome = Outcome.ERROR
    answer: Json = None  # text, or the decoded value for an output schema. None unless the run completed.
    message: str = ""  # why it did not complete
    calls: list[dict[str, Json]] = field(default_factory=list)
    steps: list[dict[str, Json]] = field(default_factory=list)

    def add(self, event: Event) -> None:
        match event:
            case events.Prompted(text, by_user):
                self.steps.append({"type": "prompt" if by_user else "correction", "text": text})
            case events.Notice(text):
                self.steps.append({"type": "notice", "text": text})
            case events.Replied():
                self.steps.append(_reply_step(event))
            case events.Errored():
                self.steps.append(_error_step(event))
            case events.Returned(check, result):
                self.calls.append({"tool": check.name, "arguments": _shown(check), "executed": result.executed})
                self.steps.append({"type": "result", "tool": check.name} | asdict(result))
            case events.Finished(outcome, message, answer):
                self.outcome, self.message, self.answer = outcome, message, answer


def _shown(check: Check) -> Json:
    return check.text if check.parse_error else check.value


def _error_step(event: events.Errored) -> dict[str, Json]:
    found = event.explanation
    return {
        "type": "error",
        "text": str(event.error),
        "status": event.error.status,
        "tool": found.contract.name if found and found.contract else None,
        "pointer": found.pointer if found else None,
        "seconds": round(event.seconds, 3),
    }


def _reply_step(event: events.Replied) -> dict[str, Json]:
    reply = event.reply
    checks = [
        {"name": check.name, "value": _shown(check), "parsed": not check.parse_error, "valid": check.passed}
        | {"errors": [check.parse_error] if check.parse_error else list(map(str, check.problems))}
        for check in event.checks
    ]
    return {
        "type": "reply",
        "text": reply.message.text,
        "reasoning": "".join(part.text for part in reply.message.parts if isinstance(part, Reasoning)),
        "checks": checks,
        "stop_reason": reply.stop_reason,
        "discarded": event.discarded or None,
        "seconds": round(event.seconds, 3),
        "usage": asdict(reply.usage) if reply.usage else None,
    }


async def run(
    project: Project,
    prompt: str,
    model: str,
    *,
    tools: Sequence[str] | None = None,
    output: str | None = None,
    system: str | None = None,
    handlers: Mapping[str, Callable[[Any], Any]] | None = None,
    approve: Approver | None = None,
    max_rounds: int = 10,
    base_url: str | None = None,
    key_env: str | None = None,
    on_event: Callable[[Event], None] = lambda event: None,
    progress: Progress | None = None,
) -> Report:
    """A tool with a handler runs it on its valid, decoded arguments. The others give their canned results."""
    if not prompt.strip():
        raise SchemawrightError("The prompt is empty.")
    if max_rounds < 1:
        raise SchemawrightError("The limit on rounds must be 1 or more.")
    for name in handlers or ():  # with a misspelt name, a placeholder would stand in for the handler
        project.named(name, "tool")
    answer_schema = None if output is None else project.named(output, "output", "tool")
    offered = project.tools if tools is None else [project.named(name, "tool") for name in dict.fromkeys(tools)]

    async def respond(check: Check) -> Result:
        if not handlers or check.name not in handlers:
            return await canned(check)
        value = handlers[check.name](deepcopy(check.value))  # the report shows what the model sent
        return Result(as_text(await value if inspect.isawaitable(value) else value), "handler")

    system = project.system if system is None else system
    offered = [tool for tool in offered if tool is not answer_schema]
    setup = Setup(project, offered, answer_schema, system, max_rounds, respond, approve)
    report = Report()
    async with aclosing(Models()) as models:
        try:
            opened = await models.open(model, base_url=base_url, key_env=key_env, progress=progress)
        except Unavailable as error:
            report.add(failed := events.Finished(Outcome.ERROR, str(error)))
            on_event(failed)
            return report
        async with aclosing(Conversation().send(opened, setup, prompt)) as stream:
            async for event in stream:
                report.add(event)
                on_event(event)
    return report
