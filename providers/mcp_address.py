"""Where an MCP server is, and which parts of that are secret. This does not load the mcp package."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from urllib.parse import unquote

from schemawright.providers import keys
from schemawright.providers.connections import Connection
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.wire.secret import MASK, Secret

_CREDENTIAL = re.compile(r"auth|token|key|secret|pass|cookie|credential", re.IGNORECASE)
_SHORTEST_MASKED = 4  # masking DEBUG=1 would garble every number


@dataclass(frozen=True, repr=False)
class Address:
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ()  # where there is no URL
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The host or the program: a name that holds no secret."""
        return re.split(r"[/?#]", self.url)[2].rpartition("@")[2] if self.url else PurePath(self.command[0]).name

    def _named_values(self) -> Iterator[tuple[str, str]]:
        for name, value in (*self.headers.items(), *self.environment.items()):
            yield name, value
            yield name, value.rpartition(" ")[2]  # without "Bearer"
        for flag, value in zip(self.command, self.command[1:], strict=False):
            if flag.startswith("-") and "=" not in flag and _CREDENTIAL.search(flag):
                yield flag, value
        for text in (self.url, *self.command[1:], *self.environment.values()):
            found = re.findall(r"([\w.-]+)=([^&#]+)", text)
            found += [("password", word) for word in re.findall(r"(?://(?:[^/@:]*:)?)([^/@]+)@", text)]
            found += [("token", word) for word in re.findall(r"Bearer (\S+)", text)]
            for name, value in found:
                yield name, value
                yield name, unquote(value)
        yield from (("path", part) for part in re.split(r"[?#]", self.url)[0].split("/")[3:] if len(part) >= 16)

    def mask_error(self, text: str) -> str:
        """Without any value that could be a secret."""
        values = {value for _, value in self._named_values() if len(value) >= _SHORTEST_MASKED}
        return re.sub("|".join(map(re.escape, sorted(values, key=len, reverse=True))), MASK, text) if values else text

    def mask_result(self, text: str) -> str:
        """Without the values that are named as credentials. A folder or a region may rightly be in a result."""
        for name, value in self._named_values():
            if _CREDENTIAL.search(name):
                text = Secret(value).mask(text)
        return text


def is_url(server: str) -> bool:
    return server.strip().lower().startswith(("http://", "https://"))


def address_of(server: str, headers: Mapping[str, str] | None = None) -> Address:
    """`server` is a URL or a command line. No shell is involved."""
    headers = {name: value.strip() for name, value in (headers or {}).items()}
    if is_url(server):
        for name, value in headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value):
                raise SchemawrightError("A header has a character in its name or value that HTTP cannot carry.")
        return Address(server.strip(), headers)
    try:
        # Backslashes separate folders on Windows.
        words = shlex.split(server.replace("\\", "\\\\") if os.name == "nt" else server)
    except ValueError as error:
        raise SchemawrightError(f"The command cannot be read: {str(error).lower()}.") from error
    environment = {}
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, environment[name] = words.pop(0).partition("=")
    if not words:
        raise SchemawrightError("Give the MCP server's URL, or the command that starts it.")
    if headers:
        raise SchemawrightError("Headers go with a URL. Give a command its settings as NAME=value in front of it.")
    return Address(command=tuple(map(os.path.expanduser, words)), environment=environment)


def header_slot(server_name: str, url: str, header: str) -> Connection:
    """A header's value is kept as a key is, so it never follows its server to another host."""
    return Connection(f"MCP: {server_name}: {header}", "openai-chat", url, "mcp")


def stored_headers(server_name: str, url: str, names: Sequence[str]) -> dict[str, str]:
    """Blocks on the keyring."""
    headers = {name: keys.find_key(header_slot(server_name, url, name))[0] for name in names}
    for name, value in headers.items():
        if not value:
            raise SchemawrightError(
                f"The {name} header of the MCP server {server_name} is not in the keyring. "
                "Type it again under MCP servers in the window."
            )
    return headers
