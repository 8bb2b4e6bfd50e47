"""A conversation's steps, as the model is shown them and as the rules read them."""

from collections.abc import Sequence
from dataclasses import replace

from schemawright.app.run.checks import Check
from schemawright.app.run.events import FellBack, Finished, Outcome, Prompted, Replied, Returned, Step
from schemawright.app.run.request import Setup
from schemawright.app.run.results import Done, Result, as_text, withheld
from schemawright.app.run.rules import Facts
from schemawright.app.schema.values import compact
from schemawright.providers.messages import Message, ModelMessage, ResultsMessage, Text, ToolResult, UserMessage

_NOT_REACHED = withheld("The run was stopped first.", "stopped")
_TOO_SOON = "Give the answer in a turn of its own, after the other calls have returned."


def is_answering(checks: Sequence[Check]) -> bool:
    """An answer that comes as a tool call counts only if it comes alone."""
    return len(checks) == 1 and checks[0].is_answer


def is_calling(step: Step) -> bool:
    return isinstance(step, Replied) and bool(step.checks) and not is_answering(step.checks)


def messages_of(steps: Sequence[Step], fingerprint: object = None) -> list[Message]:
    """Only whole turns: each call with its result, and nothing of a reply that was refused or cut short."""
    kept: list[Message] = []
    pending: list[Message] = []  # kept only once they have led somewhere
    prompt: list[Message] = []
    for step in steps:
        match step:
            case Prompted(text, by_user=True):
                pending = [*(prompt := [UserMessage(text)])]
            case Prompted(text):
                pending.append(UserMessage(text))
            case Replied(discarded=""):
                own = fingerprint is not None and step.route.fingerprint == fingerprint
                pending.append(step.reply.message if own else replace(step.reply.message, native=None))
                if results := tuple(_stand_in(check, step) for check in step.checks if check.call):
                    pending.append(ResultsMessage(results))
                if is_calling(step):
                    kept += pending
                    pending, prompt = [], []
            case Returned(check, result) if kept and isinstance(last := kept[-1], ResultsMessage) and check.call:
                told = (_told(check, result) if old.call.id == check.call.id else old for old in last.results)
                kept[-1] = ResultsMessage(tuple(told))
            case FellBack():  # the next model is not shown the last one's failed answers
                pending = [*prompt]
            case Finished(outcome):
                if step.edited:
                    pending = [*prompt, ModelMessage((Text(compact(step.answer)),))]
                kept += pending if outcome in (Outcome.COMPLETED, Outcome.REVIEW) else []
                pending, prompt = [], []
    return kept + pending


def _stand_in(check: Check, step: Replied) -> ToolResult:
    """So that a stop at any point leaves a whole turn."""
    assert check.call
    if not check.is_answer:
        return _told(check, _NOT_REACHED)
    if not is_answering(step.checks):
        return ToolResult(check.call, _TOO_SOON, is_error=True)
    return ToolResult(check.call, "Received." if check.valid else check.feedback, not check.valid)


def _told(check: Check, result: Result) -> ToolResult:
    assert check.call
    note = f"A person changed the arguments to {as_text(check.shown)}\n" if check.edited else ""
    return ToolResult(check.call, note + result.content, result.is_error)


def facts_of(steps: Sequence[Step], setup: Setup, real: dict[str, Done] | None = None) -> Facts:
    """Errors and corrections are left out: they quote the model, so what it invented would seem to have been given.

    A real call is judged on `real`, all that was really done. No made-up result can vouch for it, and nothing that
    was done in another branch or process is hidden from it.
    """
    said = [{"role": "system", "text": setup.system}] if setup.system else []
    done: list[Done] = []
    for step in steps:
        match step:
            case Prompted(text, by_user=True):
                said.append({"role": "user", "text": text})
            case Replied(discarded="") if text := step.reply.message.text:
                said.append({"role": "assistant", "text": text})
            case Returned(check, result) if result.executed or result.fate == "reused":
                if real is None or (result.real and result.origin != "edited"):
                    done.append(Done(check.name, check.value, result))
    here = {each.result.key for each in done}
    done[:0] = [each for key, each in (real or {}).items() if key not in here]
    results = [
        {"tool": each.tool, "arguments": each.arguments, "result": each.result.value, "is_error": each.result.is_error}
        for each in done
    ]
    return Facts(said, results, setup.signed_in, tools=[tool.name for tool in setup.project.tools])
