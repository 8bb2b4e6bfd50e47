"""From a model's name to an open line to it."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from schemawright.app.schema.values import listing
from schemawright.app.settings import Settings, load_settings
from schemawright.providers import local
from schemawright.providers.connections import LOCAL, Capabilities, Connection, capabilities_of
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.keys import PLACEHOLDER, find_key
from schemawright.providers.messages import ProviderError, Request
from schemawright.providers.targets import Target, get_target
from schemawright.providers.wire import Adapter, open_adapter

Progress = Callable[[str, int, int], None]
_ROOM_TO_ANSWER = 256  # tokens


@dataclass(frozen=True)
class Model:
    spec: str
    id: str
    target: Target
    capabilities: Capabilities
    adapter: Adapter
    server: local.LocalServer | None = None

    async def check_fits(self, request: Request) -> None:
        """A provider says so itself. The built-in server would first spend minutes reading the prompt."""
        if self.server and (needed := await self.server.count_prompt(request)) + _ROOM_TO_ANSWER > self.server.context:
            tools = needed - await self.server.count_prompt(replace(request, tools=()))
            cure = f"The tools take {tools:,}: choose fewer" if tools > needed / 2 else "Start a new conversation"
            raise ProviderError(
                f"This request needs {needed:,} tokens, which does not fit the local model's context of "
                f"{self.server.context:,}. {cure}, or use a larger model."
            )


def default_model(settings: Settings) -> str:
    """The last one used, or else one that has a key in the environment, or else the built-in one."""
    ready = (c for c in settings.all_connections.values() if c.models and os.environ.get(c.key_env))
    return settings.model or next((f"{connection.name}:{connection.models[0]}" for connection in ready), LOCAL)


class Models:
    """Keeps clients and the local server open between runs. Close it when done."""

    def __init__(self) -> None:
        self._adapters: dict[tuple[Connection, str], Adapter] = {}
        self._server: tuple[Path, local.LocalServer] | None = None

    async def open(
        self, spec: str, *, base_url: str | None = None, key_env: str | None = None, progress: Progress | None = None
    ) -> Model:
        """`spec` is "local" or CONNECTION:ID. A `base_url` gets no stored key, only the one that `key_env` names."""
        settings = await asyncio.to_thread(load_settings)
        if spec == LOCAL:
            if base_url:
                raise SchemawrightError("The local model has no base URL. For a server, use openai-chat:ID.")
            return await self._local(settings, progress or (lambda *_: None))
        name, _, model_id = spec.partition(":")
        if name not in settings.all_connections or not model_id:
            names = listing((f"{name}:ID" for name in settings.all_connections), "or", 20)
            raise SchemawrightError(f"{spec!r} is not a model. Use local, {names}.")
        connection = settings.all_connections[name]
        if key_env and not os.environ.get(key_env):
            raise SchemawrightError(f"The environment variable {key_env} is not set.")
        if base_url or key_env:
            connection = replace(connection, base_url=base_url or connection.base_url)
            key = os.environ[key_env].strip() if key_env else PLACEHOLDER
        else:
            key = await self.key_for(connection)
        target = get_target(connection.target).choosing("chat" if connection.wire == "openai-chat" else None, model_id)
        adapter = await self.adapter(connection, key)
        return Model(spec, model_id, target, capabilities_of(target.id, model_id), adapter)

    @staticmethod
    async def key_for(connection: Connection) -> str:
        key, _ = await asyncio.to_thread(find_key, connection)
        if not key and connection.key_env:
            raise SchemawrightError(
                f"The connection {connection.name} has no key. Set {connection.key_env}, or add one under Connections."
            )
        return key or PLACEHOLDER

    async def adapter(self, connection: Connection, key: str) -> Adapter:
        if (connection, key) not in self._adapters:
            self._adapters[connection, key] = await open_adapter(
                connection.wire,
                connection.base_url,
                key,
                max_tokens_field=connection.max_tokens_field,
                close_connections=connection.target == "llama.cpp",
            )
        return self._adapters[connection, key]

    async def _local(self, settings: Settings, progress: Progress) -> Model:
        path = Path(settings.gguf) if settings.gguf else await local.install(progress)
        if self._server is None or self._server[0] != path or not self._server[1].alive:
            await self._stop_server()
            progress("Starting the model", 0, 0)
            self._server = (path, await local.LocalServer.start(path))
        server = self._server[1]
        # Chat Completions is the one route on which this server enforces an output schema.
        adapter = await self.adapter(Connection(LOCAL, "openai-chat", f"{server.url}/v1", "llama.cpp"), server.key)
        return Model(LOCAL, LOCAL, get_target("llama.cpp"), capabilities_of("llama.cpp", LOCAL), adapter, server)

    async def _stop_server(self) -> None:
        if self._server:
            server, self._server = self._server[1], None
            await server.stop()

    async def aclose(self) -> None:
        while self._adapters:
            await self._adapters.popitem()[1].aclose()
        await self._stop_server()
