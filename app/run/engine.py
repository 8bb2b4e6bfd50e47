"""Takes a request from the window, the command line or Python, runs it, and keeps it in the history."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from schemawright.app.project.model import Project
from schemawright.app.project.versions import with_pins
from schemawright.app.run.conversation import Conversation
from schemawright.app.run.events import Event
from schemawright.app.run.history import History
from schemawright.app.run.models import Model, Models, Progress, Unavailable
from schemawright.app.run.recorder import Recorder, recorded
from schemawright.app.run.report import Report, report_of
from schemawright.app.run.request import Request, Setup, look_up
from schemawright.app.run.results import Approver, RealTool, Responder, canned, handled_by
from schemawright.app.run.review import as_it_was, open_run
from schemawright.app.schema.values import listing
from schemawright.app.settings import load_settings, update_settings
from schemawright.providers.connections import LOCAL
from schemawright.providers.errors import SchemawrightError

if TYPE_CHECKING:
    from schemawright.app.run.servers import Servers

MOST_COMPARED = 4
Listener = Callable[[Event], None]


@dataclass(kw_only=True)
class Resources:
    """What stays open between runs."""

    models: Models = field(default_factory=Models)
    _servers: "Servers | None" = None

    @property
    def servers(self) -> "Servers":
        from schemawright.app.run.servers import Servers

        self._servers = self._servers or Servers()
        return self._servers

    async def aclose(self) -> None:
        await self.models.aclose()
        if self._servers:
            await self._servers.aclose()


@dataclass
class Engine:
    """Use it in `async with`, which closes its clients and servers."""

    project: Project
    handlers: Mapping[str, Callable[[Any], Any]] | None = None  # by tool name
    approve: Approver | None = None
    server: str | None = None  # an MCP server, for the tools that it offers and that have no handler
    respond: Responder = canned  # for the other tools
    history: bool | str | Path = True  # the user's own, none, or a file
    agree: Callable[[str], Awaitable[bool]] | None = None  # asked once about a project's fallback model
    base_url: str | None = None  # these two are for the preferred model's connection
    key_env: str | None = None
    progress: Progress | None = None
    source: str = "Python"
    resources: Resources = field(default_factory=Resources)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.resources.aclose()

    async def run(
        self, request: Request, conversation: Conversation | None = None, on_event: Listener | None = None
    ) -> Report:
        """A run that fails gives a report too. Only a request that makes no sense raises."""
        conversation = conversation or Conversation()
        before = len(conversation.steps)
        async with aclosing(self.stream(request, conversation)) as stream:
            async for event in stream:
                if on_event:
                    on_event(event)
        # Not the earlier messages, nor what a rerun took over.
        return report_of(conversation.memory.turn[before - len(conversation.steps) :])

    async def review(self, run_id: str, on_event: Listener | None = None) -> Report:
        """Asks `approve` about what a run in the history left waiting, and goes on from there."""
        if self.store is None:
            raise SchemawrightError("There is no history to review.")
        opened = await asyncio.to_thread(open_run, self.store, run_id, self.project)
        request, branch = opened.to_review(self.project, own_address=self.base_url is not None)
        return await self.run(request, branch, on_event)

    @property
    def store(self) -> History | None:
        return History(None if self.history is True else self.history) if self.history else None

    async def compare(self, request: Request) -> dict[str, Report]:
        """The same request on each of its models at once."""
        request.verify()
        self.verify_comparison(request.specs)
        pairs = [(self.for_comparing(request, spec), replace(request, models=spec)) for spec in request.specs]
        for engine, single in pairs:  # a missing key must show before the others have been paid for
            if single.specs != [LOCAL]:
                await engine.open(single, single.specs[0])
        runs = (engine.run(single) for engine, single in pairs)
        return dict(zip(request.specs, await asyncio.gather(*runs), strict=True))

    @staticmethod
    def verify_comparison(specs: Sequence[str]) -> None:
        if len(specs) > MOST_COMPARED:
            raise SchemawrightError(f"At most {MOST_COMPARED} models can be compared at once.")

    def for_comparing(self, request: Request, spec: str) -> "Engine":
        """Nothing real runs, and no other model steps in."""
        ladder = replace(self.project.ladder, models=(), review=False)
        engine = replace(self, project=replace(self.project, ladder=ladder), handlers=None, server=None)
        same = _connection(spec) == _connection(request.specs[0])
        return engine if same else replace(engine, base_url=None, key_env=None)

    async def stream(self, request: Request, conversation: Conversation) -> AsyncGenerator[Event, None]:
        """Ends with Finished. To stop it, cancel the task that reads it."""
        request.verify()
        if not request.turns:
            conversation.verify_unfinished()
        setup = await self._setup(request)
        if (review := conversation.memory.review) and review.real is not None:
            setup = as_it_was(setup, review.real)
        preferred: Model | str = request.specs[0]
        if not setup.fallbacks:  # then a model that is unknown or has no key is the caller's mistake
            try:
                preferred = await self.open(request, request.specs[0])
            except Unavailable as error:  # a failure like any other: it is kept, and may go to a person
                setup = replace(setup, open=partial(_unavailable, error))
        spoken = groupby((turn for turn in request.turns if turn[0] != "system"), key=itemgetter(0))
        said = [(role, "\n\n".join(text for _, text in turns)) for role, turns in spoken]
        for role, text in said[:-1]:
            conversation.add_earlier(role, text)
        recorder = None
        if setup.history:
            keep_text = (await asyncio.to_thread(load_settings)).keep_text
            own_address = self.base_url is not None
            recorder = Recorder(conversation, request, setup, self.source, text=keep_text, own_address=own_address)
        running = conversation.send(preferred, setup, said[-1][1] if said else None)
        async with aclosing(recorded(running, conversation, recorder) if recorder else running) as stream:
            async for event in stream:
                yield event

    async def _setup(self, request: Request) -> Setup:
        project, names = with_pins(
            self.project, [request.tools] if isinstance(request.tools, str) else request.tools or ()
        )
        project, outputs = with_pins(project, [] if request.output is None else [request.output])
        output = look_up(project, outputs[0], "output", "tool") if outputs else None
        named = project.tools if request.tools is None else [look_up(project, name, "tool") for name in names]
        real = await self.real_tools()
        # An old version may have another name, and is still the same tool.
        real |= {
            tool.name: real[now.name] for tool in named if (now := self.project.by_id.get(tool.id)) and now.name in real
        }
        tools = [tool for tool in dict.fromkeys(named) if tool is not output]
        if (forced := request.options.tool) is not None and all(tool.name != forced for tool in tools):
            offered = listing(tool.name for tool in tools) or "none"
            raise SchemawrightError(f"The model is to call {forced}, but the tools sent are: {offered}.")
        system = [project.system if request.system is None else request.system]
        system += [text for role, text in request.turns if role == "system"]
        return Setup(
            project,
            tools,
            output,
            "\n\n".join(filter(None, system)),
            request.max_rounds,
            self.respond,
            self.approve,
            request.strictness,
            request.risk,
            # The project's is a stand-in for rehearsals, and must not own things in production.
            {} if request.user is None and self.handlers else request.user,
            request.options,
            real,
            self.store,
            list(dict.fromkeys([*request.specs, *project.ladder.models]))[1:],
            lambda spec: self.open(request, spec),
        )

    async def real_tools(self) -> dict[str, RealTool]:
        real: dict[str, RealTool] = await self.resources.servers.tools(self.server) if self.server else {}
        for name, handler in (self.handlers or {}).items():
            # With a misspelt name, a placeholder would stand in for the handler.
            real[self.project.named(name, "tool").name] = handled_by(handler)
        return real

    async def open(self, request: Request, spec: str) -> Model:
        if _connection(spec) == _connection(request.specs[0]):
            return await self.resources.models.open(
                spec, base_url=self.base_url, key_env=self.key_env, progress=self.progress
            )
        if spec not in request.specs:
            await self._get_agreement(spec)
        return await self.resources.models.open(spec, progress=self.progress)

    async def _get_agreement(self, spec: str) -> None:
        """A shared project must not decide by itself who else sees this user's prompts."""
        pair = (self.project.name, spec)
        if pair in (await asyncio.to_thread(load_settings)).agreed:
            return
        if not self.agree or not await self.agree(spec):
            raise SchemawrightError("It is on another connection, and you have not agreed to this project's use of it.")
        # Read afresh, since an agreement may have been withdrawn while the question was open.
        await asyncio.to_thread(lambda: update_settings(agreed=(*load_settings().agreed, pair)))


async def _unavailable(error: Unavailable, spec: str) -> Model:
    raise error


def _connection(spec: str) -> str:
    return spec.partition(":")[0]


async def run(
    project: Project,
    prompt: str,
    model: str,
    *,
    conversation: Conversation | None = None,
    on_event: Listener | None = None,
    **choices: Any,
) -> Report:
    """One request on an engine of its own. `choices` are the other fields of both."""
    own = {each.name: choices.pop(each.name) for each in fields(Engine) if each.name in choices}
    async with Engine(project, **own) as engine:
        return await engine.run(Request(model, prompt, **choices), conversation, on_event)
