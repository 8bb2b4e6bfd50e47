"""How each API wraps a tool or an output schema. Requests and exports both use these."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from schemawright.providers.errors import SchemawrightError

Envelope = Literal[
    "anthropic", "openai-responses", "openai-chat", "gemini", "gemini-openapi", "bedrock", "cohere", "mcp"
]
# Their output formats hold a schema and nothing about it.
BARE_OUTPUT: tuple[Envelope, ...] = ("anthropic", "cohere", "gemini", "gemini-openapi")


@dataclass(frozen=True)
class Spec:
    """A tool or an output schema, already adapted to where it is going."""

    name: str
    description: str
    schema: Any
    strict: bool = False
    # Further keys of a tool that this envelope has a place for, such as MCP's annotations.
    extra: dict[str, Any] = field(default_factory=dict)


def wrap_tool(tool: Spec, envelope: Envelope) -> dict[str, Any]:
    head = {"name": tool.name} | ({"description": tool.description} if tool.description else {})
    strict = {"strict": True} if tool.strict else {}
    match envelope:
        case "anthropic":
            return head | strict | {"input_schema": tool.schema} | tool.extra
        case "openai-responses":
            # Without the flag, the server makes the schema strict by itself and the model fills every optional.
            return {"type": "function"} | head | {"strict": tool.strict, "parameters": tool.schema} | tool.extra
        case "openai-chat":
            return {"type": "function", "function": head | strict | {"parameters": tool.schema} | tool.extra}
        case "cohere":
            return {"type": "function", "function": head | {"parameters": tool.schema}}
        case "gemini":
            return head | {"parametersJsonSchema": tool.schema} | tool.extra
        case "gemini-openapi":
            # This dialect refuses an object with no properties.
            return head | ({"parameters": tool.schema} if tool.schema.get("properties") else {}) | tool.extra
        case "bedrock":
            return {"toolSpec": head | strict | {"inputSchema": {"json": tool.schema}} | tool.extra}
        case "mcp":
            return head | {"inputSchema": tool.schema} | tool.extra


def wrap_tools(tools: Sequence[Spec], envelope: Envelope) -> dict[str, Any]:
    """The part of a request that declares the tools. For Bedrock, that part is `toolConfig`."""
    wrapped = [wrap_tool(tool, envelope) for tool in tools]
    if envelope in ("gemini", "gemini-openapi"):
        return {"tools": [{"functionDeclarations": wrapped}]}
    if envelope == "cohere" and all(tool.strict for tool in tools):
        return {"tools": wrapped, "strict_tools": True}
    return {"tools": wrapped}


def wrap_output(output: Spec, envelope: Envelope) -> dict[str, Any]:
    """The part of a request that asks for an answer in this schema."""
    head = {"name": output.name} | ({"description": output.description} if output.description else {})
    named = head | {"strict": output.strict, "schema": output.schema}
    match envelope:
        case "anthropic":
            return {"output_config": {"format": {"type": "json_schema", "schema": output.schema}}}
        case "openai-responses":
            return {"text": {"format": {"type": "json_schema"} | named}}
        case "openai-chat":
            return {"response_format": {"type": "json_schema", "json_schema": named}}
        case "cohere":
            return {"response_format": {"type": "json_object", "schema": output.schema}}
        case "gemini" | "gemini-openapi":
            key = "responseJsonSchema" if envelope == "gemini" else "responseSchema"
            return {"generationConfig": {"responseMimeType": "application/json", key: output.schema}}
        case "bedrock":
            structure = {"jsonSchema": head | {"schema": json.dumps(output.schema, ensure_ascii=False)}}
            return {"outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}}}
        case "mcp":
            raise SchemawrightError("MCP has no output format. Choose a model provider's target.")
