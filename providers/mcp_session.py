"""A connection to an MCP server that stays open. It has a thread and a loop of its own, so any loop can use it."""

import asyncio
import atexit
import json
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any, TypeVar

import anyio
import mcp_types as types
from mcp import Client, MCPError
from pydantic import ValidationError

from schemawright.providers import mcp_client
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.mcp_address import Address
from schemawright.providers.mcp_client import Link, is_named

CALL_TIMEOUT = 600.0
T = TypeVar("T")


@dataclass(frozen=True)
class Answer:
    text: str
    is_error: bool = False
    aside: str = ""  # what came beside structured content, which must stay JSON


class _Connection:
    """The package wants a connection opened and closed by one task, so a task holds it."""

    def __init__(self, address: Address) -> None:
        self.link = Link(address)
        self.tools: dict[str, str] = {}
        self.calls = 0  # under way
        self._opened: asyncio.Future[Client] = asyncio.Future()
        self._scope = anyio.CancelScope()
        self._holder = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        try:
            with self._scope:
                async with self.link.connected() as client:
                    self._opened.set_result(client)
                    await anyio.sleep_forever()
        except Exception as error:  # once it is open, the requests report its failure
            if not self._opened.done():
                self._opened.set_exception(error)

    async def client(self) -> Client:
        return await asyncio.shield(self._opened)

    async def refresh(self) -> None:
        async with asyncio.timeout(mcp_client.TIMEOUT):
            listed = await self.link.tools(await self.client())
        self.tools = {tool["name"]: str(tool.get("description") or "") for tool in filter(is_named, listed.tools)}

    async def end(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._holder)


class Session:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._connection: _Connection | None = None
        self._closed = False
        self._requests: set[asyncio.Task[Any]] = set()
        self._lock, self._stop = asyncio.Lock(), asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._work, name="mcp", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    async def tools(self) -> dict[str, str]:
        """Their descriptions, by name."""
        return (await self._over_there(self._ready())).tools

    async def call(self, name: str, arguments: dict[str, Any]) -> Answer:
        """Sends the call once. SchemawrightError means that it was not sent."""
        return await self._over_there(self._call(name, arguments))

    def close(self) -> None:
        """Blocks until a server that was started here has ended. Requests under way are cancelled."""
        if not self._closed:
            self._closed = True
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        atexit.unregister(self.close)

    def _work(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_stopped())

    async def _until_stopped(self) -> None:
        await self._stop.wait()
        for request in self._requests:
            request.cancel()
        await asyncio.gather(*self._requests, return_exceptions=True)
        await self._disconnect()

    async def _over_there(self, work: Coroutine[Any, Any, T]) -> T:
        async def request() -> T:
            self._requests.add(task := asyncio.ensure_future(work))
            task.add_done_callback(self._requests.discard)
            return await task

        if self._closed:
            work.close()
            raise SchemawrightError("The connection to the MCP server is closed.")
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(request(), self._loop))

    async def _disconnect(self) -> None:
        if connection := self._connection:
            await connection.end()
            connection.link.close()
            self._connection = None

    async def _ready(self) -> _Connection:
        """A listing, unlike a call, is safe to repeat. So it is a listing that finds out if the server is gone."""
        async with self._lock:
            if connection := self._connection:
                with suppress(Exception):
                    if not connection.calls:  # a busy server may be slow to list, and must not be ended for it
                        await connection.refresh()
                    return connection
                await self._disconnect()
            self._connection = connection = _Connection(self.address)
            try:
                await connection.refresh()
                return connection
            except asyncio.CancelledError:
                await self._disconnect()
                raise
            except Exception as error:
                await connection.end()
                message = connection.link.not_listed(error)
            await self._disconnect()
        raise SchemawrightError(message)

    async def _call(self, name: str, arguments: dict[str, Any]) -> Answer:
        connection = await self._ready()
        if name not in connection.tools:
            raise SchemawrightError(f"The MCP server no longer has a tool named {name}.")
        connection.calls += 1
        try:
            async with asyncio.timeout(CALL_TIMEOUT):
                # The client's own call_tool sends some calls again.
                session = (await connection.client()).session
                result = await session.call_tool(name, arguments, allow_input_required=True)
        except asyncio.CancelledError:
            if not self._closed:
                raise
            return Answer("The connection to the MCP server was closed. The call may have taken effect.", True)
        except Exception as error:
            return Answer(_not_answered(connection.link, error), True)
        finally:
            connection.calls -= 1
        if not isinstance(result, types.CallToolResult):
            return Answer("The MCP server asked for further input, which Schemawright cannot give it.", True)
        return _answer(result, self.address)


def _not_answered(link: Link, error: Exception) -> str:
    if isinstance(error, ValidationError):
        return "The MCP server answered with something that is not a tool result. The call may have taken effect."
    cause = link.cause(error, "answer the call", CALL_TIMEOUT)
    if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED:
        return cause
    # The model reads this, so it gets the server's last words and not its whole log.
    last = "" if isinstance(error, TimeoutError) else link.error_output().rpartition("\n")[2][-300:]
    return f"{cause} The call may have taken effect, and is not sent again." + f"\nIts last output: {last}" * bool(last)


def _answer(result: types.CallToolResult, address: Address) -> Answer:
    mask = address.mask_error if result.is_error else address.mask_result
    text = "\n".join(map(_described, result.content))
    if result.structured_content is None or (result.is_error and text):
        return Answer(mask(text), result.is_error)
    others = (_described(block).partition("\n")[0] for block in result.content if block.type != "text")
    structured = json.dumps(result.structured_content, ensure_ascii=False)
    return Answer(mask(structured), result.is_error, mask(" ".join(others)))


def _described(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ImageContent | types.AudioContent):
        return f"[{block.type}: {block.mime_type}, {_size(block.data)}]"
    if isinstance(block, types.ResourceLink):
        return f"[link: {block.name}, {block.uri}]"
    if isinstance(resource := block.resource, types.TextResourceContents):
        return f"[resource: {resource.uri}]\n{resource.text}"
    return f"[resource: {resource.uri}, {resource.mime_type or 'binary'}, {_size(resource.blob)}]"


def _size(base64: str) -> str:
    return f"{len(base64.rstrip('=')) * 3 // 4:,} bytes"
