"""Connections, which are ways to reach a model, and what each model can do."""

import os
import tomllib
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Literal

from schemawright.providers.targets import Source
from schemawright.resources import RESOURCES

LOCAL = "local"


@dataclass(frozen=True)
class Connection:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str
    wire: Literal["anthropic", "openai-responses", "openai-chat"]
    base_url: str
    target: str  # whose rules the server has
    key_env: str = ""  # the environment variable that may hold its key
    models: tuple[str, ...] = ()  # offered in the playground. Any other id can be typed.
    max_tokens_field: str = "max_completion_tokens"


@dataclass(frozen=True)
class Capabilities:
    shows_reasoning: bool = False  # takes the option that asks for a readable summary
    tools_with_output: bool = True  # can call tools in a request that also has an output schema
    reads_output_schema: bool = True  # if not, the server enforces the schema without showing it to the model
    max_tokens: int | None = None
    native_output: bool = True  # takes a schema for its answer
    json_mode: bool = True
    calls_tools: bool = True


@dataclass(frozen=True)
class CapabilityFact:
    models: tuple[str, ...]  # shell patterns over TARGET:MODEL
    says: dict[str, Any]
    source: Source


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "models.toml").read_text(encoding="utf-8"))


def built_in_connections() -> dict[str, Connection]:
    found = {}
    for name, entry in _data()["connections"].items():
        settings = entry | {"models": tuple(entry.get("models", ()))}
        del settings["url_env"]
        connection = Connection(name, **settings)
        # The SDKs read this variable too. A key in the environment belongs with the address there.
        found[name] = replace(connection, base_url=os.environ.get(entry["url_env"]) or connection.base_url)
    return found


def capability_facts() -> list[CapabilityFact]:
    return [CapabilityFact(tuple(e["models"]), e["says"], Source(**e["source"])) for e in _data()["capability"]]


def capabilities_of(target_id: str, model: str) -> Capabilities:
    says: dict[str, Any] = {}
    for fact in capability_facts():
        if any(fnmatchcase(f"{target_id}:{model}", pattern) for pattern in fact.models):
            says |= fact.says
    return Capabilities(**says)
