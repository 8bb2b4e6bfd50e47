"""Lists the tools of a live MCP server, over stdio or streamable HTTP, exactly as the server sent them."""

import logging
import os
import re
import shlex
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from threading import Event
from typing import IO, Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import METHOD_NOT_FOUND
from pydantic import ValidationError

from schemawright.providers.errors import SchemawrightError
from schemawright.providers.wire.secret import Secret

TIMEOUT = 120.0  # for the whole listing: npx and uvx may have to install the server first
MAX_PAGES = 1000
_LARGEST_PAGE = 100_000_000

# Its log would put a traceback on the terminal for each stray line that a server prints.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@dataclass
class Listed:
    tools: list[Any] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def is_url(server: str) -> bool:
    return server.strip().lower().startswith(("http://", "https://"))


def list_tools(server: str, headers: dict[str, str] | None, stop: Event) -> Listed:
    """Blocks, in an event loop of its own. Setting `stop` ends it, and the server too if it was started here."""
    command = None if is_url(server) else _command(server)
    if command and headers:
        raise SchemawrightError("Headers go with a URL. Give a command its settings as NAME=value in front of it.")
    for name, value in (headers or {}).items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value.strip()):
            raise SchemawrightError("A header has a character in its name or value that HTTP cannot carry.")
    with TemporaryFile() as log:
        listing = _Listing(command or server.strip(), headers or {}, log)
        try:
            return anyio.run(listing.until, stop)
        except Exception as error:
            message = listing.explained(error)
    secrets = [*(command.env or {}).values()] if command else re.findall(r"[?&][^=]*=([^&]+)|:([^:/@]+)@", server)
    for value in (*map("".join, secrets), *(headers or {}).values()):
        message = Secret(value.strip().rpartition(" ")[2]).mask(message)
    raise SchemawrightError(message)


def _command(line: str) -> StdioServerParameters:
    """No shell is involved, and of our environment the server gets only the basics, so no API key."""
    try:
        # Backslashes separate folders on Windows.
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise SchemawrightError(f"The command cannot be read: {str(error).lower()}.") from error
    environment = {}
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, environment[name] = words.pop(0).partition("=")
    if not words:
        raise SchemawrightError("Give the MCP server's URL, or the command that starts it.")
    program, *arguments = map(os.path.expanduser, words)
    return StdioServerParameters(command=program, args=arguments, env=environment)


class _Listing:
    def __init__(self, server: StdioServerParameters | str, headers: dict[str, str], log: IO[bytes]) -> None:
        self._server, self._headers, self._log = server, headers, log
        self._page: dict[str, Any] | None = None
        self._status = 200

    async def until(self, stop: Event) -> Listed:
        listed: list[Listed] = []

        async def work() -> None:
            listed.append(await self._connected())
            group.cancel_scope.cancel()

        with anyio.fail_after(TIMEOUT):
            async with anyio.create_task_group() as group:
                group.start_soon(work)
                while not stop.is_set():
                    await anyio.sleep(0.05)
                group.cancel_scope.cancel()
        if not listed:
            raise SchemawrightError("The listing was stopped.")
        return listed[0]

    async def _connected(self) -> Listed:
        async with AsyncExitStack() as stack:
            if isinstance(self._server, str):
                headers = {name: value.strip() for name, value in self._headers.items()}
                http = httpx2.AsyncClient(
                    headers=headers, timeout=httpx2.Timeout(TIMEOUT, connect=15), event_hooks={"response": [self._note]}
                )
                await stack.enter_async_context(http)
                transport = streamable_http_client(self._server, http_client=http, max_sse_event_size=_LARGEST_PAGE)
            else:
                transport = stdio_client(self._server, errlog=cast(TextIO, self._log))
            return await self._pages(await stack.enter_async_context(Client(transport, middleware=[self._keep_page])))

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    async def _keep_page(self, message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        """The client would raise on one broken tool, hide some others and drop keys. So it never sees the tools."""
        result = await call_next(message)
        if message.method != "tools/list":
            return result
        self._page = result
        return result | {"tools": []}

    async def _pages(self, client: Client) -> Listed:
        listed, cursor, seen = Listed(), None, set[str]()
        for _ in range(MAX_PAGES):
            self._page = None
            with suppress(ValidationError):
                await client.list_tools(cursor=cursor)
            page: dict[str, Any] = self._page or {}
            if not isinstance(page.get("tools"), list):
                raise SchemawrightError("The MCP server's answer holds no list of tools.")
            listed.tools += page["tools"]
            cursor = page.get("nextCursor")
            if cursor is None:  # an empty one is valid
                return listed
            if not isinstance(cursor, str) or cursor in seen:
                # A server that takes an empty cursor for none has just sent its first page again.
                if page["tools"] == listed.tools[: len(page["tools"])] and seen:
                    del listed.tools[len(listed.tools) - len(page["tools"]) :]
                listed.notices.append("The server's cursor does not lead on to a new page, so tools may be missing.")
                return listed
            seen.add(cursor)
        listed.notices.append(f"Stopped after {MAX_PAGES:,} pages. The server has more tools.")
        return listed

    def explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 2000, 0))
        said = self._log.read().decode(errors="replace").strip()
        return self._cause(error) + f"\nThe server's error output:\n{said}" * bool(said)

    def _cause(self, error: BaseException) -> str:
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        if isinstance(error, SchemawrightError):
            return str(error)
        if isinstance(error, TimeoutError | httpx2.ReadTimeout):
            return f"The MCP server did not list its tools within {TIMEOUT:g} seconds."
        if isinstance(error, OSError) and not isinstance(self._server, str):
            return f"Cannot start {self._server.command}: {error.strerror or reason}."
        if self._status in (401, 403):
            return f"The MCP server refused access (HTTP {self._status}). Give it a valid Authorization header."
        if self._status >= 300:
            return f"The MCP server answered HTTP {self._status} ({reason}). Check the URL, which often ends in /mcp."
        if isinstance(error, httpx2.HTTPError | httpx2.InvalidURL):
            return f"Cannot reach the MCP server: {reason}."
        if isinstance(error, MCPError) and error.code == METHOD_NOT_FOUND:
            return "The MCP server offers no tools."
        return f"The MCP server did not list its tools: {reason}."
