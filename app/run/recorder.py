"""Writes a run into the history as it goes, and makes a conversation of one again."""

import asyncio
import time
import uuid
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import asdict, replace

from schemawright.app.project.model import Project
from schemawright.app.project.versions import version_of
from schemawright.app.run.conversation import Conversation
from schemawright.app.run.events import Event, Finished, Notice, Prompted, Replied, Returned, Running, Step
from schemawright.app.run.history import Action, History, Run, Used
from schemawright.app.run.request import Request, Setup
from schemawright.app.run.results import Done
from schemawright.app.run.steps import from_data, to_data
from schemawright.app.run.summary import summary_of
from schemawright.app.schema.values import compact
from schemawright.providers.errors import SchemawrightError

_SEARCHED = 5000  # characters of each step


class Recorder:
    """Made before the run's first new step."""

    def __init__(
        self, conversation: Conversation, request: Request, setup: Setup, source: str, *, text: bool, own_address: bool
    ) -> None:
        assert setup.history
        self._history, self._conversation, self._request, self._setup = setup.history, conversation, request, setup
        self._source, self._keeps_text, self._own_address = source, text, own_address
        self.id, self._started = uuid.uuid4().hex, time.time()
        # A run holds its whole turn. A rerun took the first of those steps over, and they cost nothing now.
        self._parent, self._first = conversation.runs[-1] if conversation.runs else ("", 0)
        self._taken_over = list(conversation.steps[self._first :])
        self._saved: dict[int, Step] = {}
        self._settles = conversation.memory.review.run if conversation.memory.review else ""

    def save(self, steps: Sequence[Step]) -> None:
        """It blocks, so it is given a copy of the conversation's steps."""
        own, saved = list(steps[self._first :]), self._saved
        run = self._run(own)
        ended = bool(run.rung)
        # A reply changes with each call that is judged, so it is written again only at the end.
        due = (n for n, step in enumerate(own) if ended or n not in saved or not isinstance(step, Replied))
        changed = {n: own[n] for n in due if saved.get(n) is not own[n]}
        words = [run.project, run.summary.model, run.outcome, run.conversation, compact(run.metadata)]
        words += [f"{used.name}@{used.version}" for used in run.definitions if used.used]
        settles = self._settles if ended else ""
        if not self._keeps_text:
            self._history.save(run, {}, "\n".join(words), settles=settles)
        else:
            # A result that was taken over stays with the run that got it, and is deleted with that one.
            got = [s for n, s in changed.items() if isinstance(s, Returned) and n >= len(self._taken_over)]
            real = [(s.check.value, s.result) for s in got if s.result.real and s.result.fate == "ran"]
            data = {number: to_data(step) for number, step in changed.items()}
            # All of it only at the end, or each real call would write out every step before it again.
            words += [text[:_SEARCHED] for step in own for text in _texts(step)] if ended else [run.prompt]
            self._history.save(run, data, "\n".join(words), real, settles)
        self._saved |= changed

    def _run(self, own: list[Step]) -> Run:
        setup, request, text = self._setup, self._request, self._keeps_text
        new = own[len(self._taken_over) :]
        end = new[-1] if new and isinstance(new[-1], Finished) else None
        prompt = next((s.text for s in reversed(own) if isinstance(s, Prompted) and s.by_user), "")
        called = {c.definition for step in own if isinstance(step, Replied) for c in step.checks} | {setup.output}
        summary, whole = summary_of(new), summary_of(own)
        choices = {
            "models": request.specs,
            "own_address": self._own_address,
            "tools": [tool.id for tool in setup.tools],
            "output": setup.output.id if setup.output else None,
            "pins": self._pins(),
            "strictness": request.strictness,
            "risk": request.risk,
            "options": asdict(request.options),
            "max_rounds": request.max_rounds,
            "real": setup.whereabouts,
        }
        if text:
            choices |= {"system": setup.system, "user": setup.signed_in}
        return Run(
            self.id,
            self._conversation.id,
            self._parent,
            self._started,
            setup.project.name,
            self._source,
            end.outcome.value if end else "unfinished",
            end.rung.value if end else "",
            prompt[:500] if text else "",
            end.message if end and text else "",
            text,
            choices,
            dict(request.metadata),
            replace(summary, model=summary.model or request.specs[0], schema=whole.schema, rules=whole.rules),
            [
                Used(each.id, each.name, each.kind, version_of(setup.project, each), each in called)
                for each in [*setup.tools, *filter(None, [setup.output])]
            ],
            list(self._actions(new)),
        )

    def _pins(self) -> dict[str, str]:
        request, setup = self._request, self._setup
        asked = {
            name.rpartition("@")[2].lstrip("v")
            for name in [*(request.tools or ()), request.output or ""]
            if "@" in name
        }
        labels = {each.id: version_of(setup.project, each) for each in (*setup.tools, setup.output) if each and asked}
        return {id: f"@{label}" for id, label in labels.items() if label[0] == "v" and label[1:] in asked}

    def _actions(self, steps: list[Step]) -> Iterator[Action]:
        for step in filter(_is_action, steps):
            if isinstance(step, Finished):
                output = self._setup.output
                yield Action("", output.name if output else "", str(step.fate), step.outcome.value)
            elif isinstance(step, Returned) and step.check.call:
                name, origin = step.check.name, step.result.origin
                if not self._keeps_text:
                    # An unknown tool's name is the model's text, and an origin may go on to describe the result.
                    name, origin = name if step.check.definition else "", origin.partition(", with ")[0]
                yield Action(step.check.call.id, name, step.result.fate, origin)


async def recorded(
    running: AsyncGenerator[Event, None], conversation: Conversation, recorder: Recorder
) -> AsyncGenerator[Event, None]:
    saved: Step | None = None  # the last step of the last save
    writing: asyncio.Task[str] | None = None

    async def write(steps: list[Step], earlier: asyncio.Task[str] | None) -> str:
        if earlier:  # a stop leaves it going, and it must not land after this one
            await earlier
        try:
            await asyncio.to_thread(recorder.save, steps)
        except SchemawrightError as error:
            return f"This run is not kept. {error}"
        return ""

    async def save() -> str:
        nonlocal saved, writing
        saved, writing = conversation.steps[-1], asyncio.create_task(write(list(conversation.steps), writing))
        return await asyncio.shield(writing)

    try:
        async with aclosing(running):
            async for event in running:
                # A crash loses neither the run nor a real action, which is on record before it runs and after.
                if isinstance(event, Finished):
                    if fault := await save():
                        conversation.steps.insert(-1, notice := Notice(fault))
                        yield notice
                elif saved is None or (isinstance(event, Running | Returned) and event.result.real):
                    await save()
                yield event
    finally:
        conversation.runs.append((recorder.id, len(conversation.steps)))
        if saved is not conversation.steps[-1]:
            await save()
        elif writing:
            await asyncio.shield(writing)


def _is_action(step: Step) -> bool:
    return bool(step.check.call if isinstance(step, Returned) else isinstance(step, Finished) and step.fate)


def _texts(step: Step) -> list[str]:
    match step:
        case Prompted(text) | Finished(message=text):
            return [text]
        case Replied(reply):
            return [reply.message.text, *(check.editable for check in step.checks)]
        case Returned(result=result):
            return [result.content]
    return []


def reopened(history: History, run_id: str, project: Project) -> Conversation:
    """The conversation up to the end of that run. It blocks."""
    runs = list(history.leading_to(run_id))[::-1]
    if not runs:
        raise SchemawrightError("That run's text was not kept, so it cannot be reopened.")
    conversation = Conversation(runs[0].conversation)
    for run in runs:
        try:
            steps = [from_data(data, project) for data in history.steps(run.id)]
        except (LookupError, TypeError, ValueError) as error:
            raise SchemawrightError("That run's steps are damaged in the history.") from error
        # By place, since ids may repeat. Steps that a rerun took over come first, and have no action in it.
        places = [number for number, step in enumerate(steps) if _is_action(step)]
        for number, action in zip(reversed(places), reversed(run.actions), strict=False):
            steps[number] = _as_settled(steps[number], action.fate)
        conversation.steps.extend(steps)
        conversation.close_turn()
        conversation.runs.append((run.id, len(conversation.steps)))
    for step in conversation.steps:
        if isinstance(step, Returned) and step.result.real and step.result.origin != "edited":
            conversation.memory.recorded[step.result.key] = Done(step.check.name, step.check.value, step.result)
    return conversation


def _as_settled(step: Step, fate: str) -> Step:
    """What has been settled since no longer waits."""
    if isinstance(step, Returned) and step.result.fate == "queued" != fate:
        return replace(step, result=replace(step.result, origin=f"queued, and later {fate}", fate="blocked"))
    if isinstance(step, Finished) and step.fate == "queued" != fate:
        return replace(step, message=f"{step.message} It was later {fate}.", fate="blocked")
    return step
