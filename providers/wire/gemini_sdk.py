"""google-genai in the shape that the Anthropic and OpenAI SDKs share, so that one adapter drives all three.

Its typed methods would rewrite the request and drop what they do not know of the reply, so this uses the client
beneath them.
"""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import httpx2
from google.genai import errors, types
from google.genai._api_client import BaseApiClient

APIError = errors.UnknownApiResponseError
APIStatusError = errors.APIError
APIConnectionError = httpx2.TransportError
APITimeoutError = httpx2.TimeoutException


class AsyncStream:
    def __init__(self, answer: Any) -> None:
        self.response: httpx2.Response = answer.response_stream
        self._chunks: AsyncGenerator[str, None] = answer._aiter_response_stream()

    def __class_getitem__(cls, _: object) -> type["AsyncStream"]:
        return cls

    async def __anext__(self) -> Any:
        # The SDK passes on the comments and names that a proxy may add to a stream.
        while (chunk := await anext(self._chunks)).startswith((":", "event:", "id:", "retry:")):
            pass
        return json.loads(chunk.removeprefix("data:"))

    async def close(self) -> None:
        async with aclosing(self._chunks):
            await self.response.aclose()


class AsyncGemini:
    def __init__(self, key: str, base_url: httpx2.URL, http: httpx2.AsyncClient, headers: dict[str, str]) -> None:
        self.base_url, self._http = base_url, http
        # Each of these would otherwise be taken from the environment. The paths that are given hold the version.
        options = types.HttpOptions(
            base_url=str(base_url.copy_with(query=None)),
            base_url_resource_scope=types.ResourceScope.COLLECTION,
            api_version="v1",
            headers=headers,
            httpx_async_client=http,
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport()),  # never used
        )
        self._api = BaseApiClient(vertexai=False, api_key=key, http_options=options)

    async def post(self, path: str, *, content: bytes, stream: bool = False, **_: object) -> Any:
        answer = await self._send("post", path, content, {})
        return AsyncStream(answer) if stream else await _whole(answer)

    async def get(self, path: str, *, options: dict[str, Any], **_: object) -> httpx2.Response:
        return await _whole(await self._send("get", path, b"", options["params"]))

    async def close(self) -> None:
        await self._http.aclose()

    async def _send(self, method: str, path: str, content: bytes, query: dict[str, str]) -> Any:
        path, _, own_query = path.partition("?")
        request: Any = self._api._build_request(method, path.lstrip("/"), {})
        params = self.base_url.params.merge(own_query).merge(query)
        request.url = str(httpx2.URL(request.url, params=params)) if params else request.url
        # The SDK's own time limit is also sent to the server, as a deadline for the whole reply.
        request.data, request.timeout = content, self._http.timeout
        return await self._api._async_request_once(request, stream=True)


async def _whole(answer: Any) -> httpx2.Response:
    response: httpx2.Response = answer.response_stream
    async with aclosing(response):
        await response.aread()
    return response
