"""One trial: a case sent through the run engine, as far as it is judged."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from schemawright.app.project.model import Case
from schemawright.app.run import Conversation, Setup
from schemawright.app.run.dialogue import facts_of, is_answering
from schemawright.app.run.events import Errored, Finished, Outcome, Replied, Step
from schemawright.app.run.models import Model
from schemawright.app.run.summary import summary_of
from schemawright.app.suites.matching import Kind, judge_case
from schemawright.app.suites.trials import Trial
from schemawright.providers.messages import End

_THE_MODELS_OWN = (End.TOKEN_LIMIT, End.REFUSED)  # the other unusable endings are the provider's


async def attempt(case: Case, model: Model, setup: Setup) -> list[Step]:
    """It ends with the last reply that is judged, or at an error: the runner knows better how long to wait."""
    conversation, prompt = Conversation(), case.prompt
    said = [message for message in case.earlier if message.role != "system"]
    for number, message in enumerate(said):
        if message.role == "assistant" or (number + 1 < len(said) and said[number + 1].role == "assistant"):
            conversation.add_earlier(message.role, message.text)
        elif number + 1 < len(said):  # the user speaks twice in a row
            said[number + 1] = replace(message, text=f"{message.text}\n\n{said[number + 1].text}")
        else:
            prompt = f"{message.text}\n\n{prompt}"
    async with aclosing(conversation.send(model, setup, prompt)) as stream:
        async for event in stream:
            if isinstance(event, Errored) or (isinstance(event, Replied) and _is_the_last(event, case)):
                return list(conversation.steps)
    return conversation.steps


def _is_the_last(replied: Replied, case: Case) -> bool:
    return bool(replied.discarded) or (not case.whole and replied.reply.end is not End.PAUSED)


def error_of(steps: list[Step]) -> str:
    """Why nothing can be said about the model, or ""."""
    match last := steps[-1]:
        case Errored(error):
            return str(error)
        case Replied(discarded=why) if why and last.reply.end not in _THE_MODELS_OWN:
            return why
        case Finished(Outcome.BLOCKED | Outcome.ERROR, message):
            return message
    return ""


async def trial_of(place: tuple[int, int, int], case: Case, setup: Setup, steps: list[Step]) -> Trial:
    total = summary_of(steps)
    base = Trial(*place, "passed", "", "", (), total.input_tokens, total.output_tokens, total.cost, total.seconds)
    if error := error_of(steps):
        return replace(base, state="error", detail=error[:400])
    return await asyncio.to_thread(_judged, base, case, setup, steps)


def _judged(base: Trial, case: Case, setup: Setup, steps: list[Step]) -> Trial:
    replies = [step for step in steps if isinstance(step, Replied) and step.by_model]
    made = [(n, check) for n, step in enumerate(replies) for check in step.checks if not check.is_answer]
    answer = replies[-1].checks[0] if is_answering(replies[-1].checks) else None
    # An invalid call that the model mended in a later reply has done no harm.
    last_valid = {call.name: n for n, call in made if call.valid}
    calls = [call for n, call in made if call.valid or last_valid.get(call.name, 0) <= n]
    names = setup.project.by_id
    found = judge_case(case, calls, answer, facts_of(steps, setup), lambda id: names[id].name)
    kind, detail = found.kind, found.detail
    match steps[-1]:
        case Replied(reply, discarded=why) if why and (kind or reply.end is End.TOKEN_LIMIT):
            kind, detail = Kind.INVALID if reply.end is End.TOKEN_LIMIT else kind, why
        case Finished(Outcome.ROUND_LIMIT | Outcome.EMPTY | Outcome.INVALID, message) if not kind:
            kind, detail = Kind.INVALID, message
        case Finished(Outcome.REJECTED, message) if not kind:
            kind, detail = Kind.WRONG_ANSWER, message
        case Replied(reply, discarded="") if not kind and not reply.message.calls and not reply.message.text.strip():
            kind, detail = Kind.INVALID, "The reply was empty."
    return replace(
        base, state="failed" if kind else "passed", kind=str(kind or ""), detail=detail[:200], pairs=found.pairs
    )
