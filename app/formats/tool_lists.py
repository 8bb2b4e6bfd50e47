"""One tool, a list of tools or a whole request body, in any provider's shape."""

import json
from collections.abc import Iterator
from dataclasses import replace

from schemawright.app.formats.found import Entry, Found
from schemawright.app.project.model import Definition
from schemawright.app.project.parsing import parse
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.document import Document
from schemawright.app.schema.nullable import with_null
from schemawright.app.schema.pointer import Json, without
from schemawright.app.schema.values import brief

_LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")
_HOLDERS = ("result", "toolConfig", "config", "body")
_SCHEMA_KEYS = {
    "input_schema": "anthropic",
    "inputSchema": "mcp",
    "parametersJsonSchema": "gemini",
    "parameters_json_schema": "gemini",
    "parameters": "openai@chat",
}
# Where a request keeps its output format, the key of the schema there, and the target.
_OUTPUTS = (
    ("/output_config/format", "schema", "anthropic-strict"),
    ("/output_format", "schema", "anthropic-strict"),
    ("/text/format", "schema", "openai"),
    ("/response_format/json_schema", "schema", "openai@chat"),
    ("/json_schema", "schema", "openai@chat"),
    ("/response_format", "schema", "gemini"),
    ("/generationConfig", "responseJsonSchema", "gemini"),
    ("/generationConfig", "responseSchema", "gemini-openapi"),
    ("/outputConfig/textFormat/structure/jsonSchema", "schema", "bedrock-strict"),
)
_TITLES = {"anthropic": "Anthropic", "mcp": "MCP", "openai": "OpenAI", "gemini": "Gemini", "bedrock": "Bedrock"}
_NO_ARGUMENTS = {"type": "object", "properties": {}}


def read_tools(data: Json, name: str) -> Found | None:
    """None if the data has none of these shapes. `name` is for an output format that has no name of its own."""
    items = list(_items(data, "", None))
    shapes = [_shape(item, context) for item, _, context in items]
    usual = next(filter(None, shapes), None)
    outputs = list(_outputs(data, name))
    if usual is None and not outputs:
        named = isinstance(data, dict) and items and all(isinstance(i, dict) and "name" in i for i, *_ in items)
        if not named or items[0][1] == "":
            return None
    entries, notices = [], []
    for (item, pointer, _), shape in zip(items, shapes, strict=True):
        if not isinstance(item, dict):
            notices.append(f"Skipped {brief(item)} at {pointer}, which is not a tool.")
        elif shape is None and (item.get("type", "custom") != "custom" or not item.keys() & {"name", "description"}):
            notices.append(f"Skipped the provider's own tool {brief(item.get('type') or next(iter(item), ''))}.")
        else:
            entries.append(_tool(item, pointer, shape or usual or "mcp"))
    if isinstance(data, dict) and (data.get("nextCursor") or pointers.exists(data, "/result/nextCursor")):
        notices.append("The list may go on in further pages, which this file does not hold.")
    entries += outputs
    provider = _TITLES[(entries[0].target or "").split("@")[0].split("-")[0]]
    return Found(f"{provider} definitions", entries, notices)


def _items(data: Json, pointer: str, context: str | None) -> Iterator[tuple[Json, str, str | None]]:
    if isinstance(data, list):
        for index, item in enumerate(data):
            inner = list(_items(item, f"{pointer}/{index}", context)) if isinstance(item, dict) else []
            yield from inner or [(item, f"{pointer}/{index}", context)]
    elif isinstance(data, dict) and _shape(data, context):
        yield data, pointer, context
    elif isinstance(data, dict):
        for key in (*_LISTS, *_HOLDERS):
            if isinstance(data.get(key), list if key in _LISTS else dict):
                within = "gemini-openapi" if "eclarations" in key else "openai@chat" if key == "functions" else context
                yield from _items(data[key], f"{pointer}/{key}", within)


def _shape(item: Json, context: str | None) -> str | None:
    if not isinstance(item, dict):
        return None
    if isinstance(item.get("toolSpec"), dict):
        return "bedrock"
    if isinstance(item.get("function"), dict) and ("name" in item["function"] or item.get("type") == "function"):
        return "openai@chat"
    if item.get("type") == "function":
        return "openai"
    key = next((key for key in _SCHEMA_KEYS if key in item), None)
    if key in (None, "parameters"):
        if "name" not in item or not (context or isinstance(item.get("parameters"), dict)):
            return None
        capitals = isinstance(item.get("parameters"), dict) and item["parameters"].get("type") == "OBJECT"
        return "gemini-openapi" if capitals else context or "openai@chat"
    return _SCHEMA_KEYS[str(key)]


def _tool(item: dict[str, Json], pointer: str, shape: str) -> Entry:
    inner = next((key for key in ("toolSpec", "function") if isinstance(item.get(key), dict)), None)
    tool, pointer = (item[inner], f"{pointer}/{inner}") if inner else (item, pointer)
    key = next((key for key in _SCHEMA_KEYS if key in tool), None)
    schema, at = (tool[key], f"{pointer}/{key}") if key else (None, None)
    if shape == "bedrock" and isinstance(schema, dict) and "json" in schema:
        schema, at = schema["json"], f"{at}/json"
    if schema is None and shape.startswith(("openai", "gemini")):  # there it may be left out
        schema, at = _NO_ARGUMENTS, None
    name, description, examples = tool.get("name"), tool.get("description"), tool.get("input_examples")
    name = name if isinstance(name, str) else "" if name is None else json.dumps(name)
    understood = ["name", "type", "strict", "outputSchema", key or "", *["input_examples"] * isinstance(examples, list)]
    extra = without(tool, *understood, *["description"] * bool(isinstance(description, str) and description))
    envelope = {"openai": "openai-responses", "openai@chat": "openai-chat"}.get(shape, shape)
    definition = Definition(
        id=name,
        kind="tool",
        name=name,
        schema=schema,
        description=description if isinstance(description, str) else None,
        output_schema=tool.get("outputSchema"),
        examples=tuple(examples) if isinstance(examples, list) else (),
        extra={envelope: extra} if extra else {},
    )
    return _standard(Entry(definition, pointer, at, _strict(shape, tool)))


def _strict(shape: str, holder: dict[str, Json]) -> str:
    provider, at, api = shape.partition("@")
    flagged = holder.get("strict") is True and provider in ("anthropic", "openai", "bedrock")
    return f"{provider}-strict{at}{api}" if flagged else shape


def _outputs(data: Json, name: str) -> Iterator[Entry]:
    whole = isinstance(data, dict) and (data.get("type") == "json_schema" or data.keys() >= {"name", "schema"})
    for pointer, key, shape in (*_OUTPUTS, *[("", "schema", "openai")] * whole):
        if isinstance(data, dict) and pointers.exists(data, f"{pointer}/{key}"):
            holder = pointers.get(data, pointer)
            schema, at = holder[key], f"{pointer}/{key}"
            if isinstance(schema, str):  # Bedrock's is JSON text
                schema, at = parse(schema).value, ""
            own, description = str(holder.get("name") or name), holder.get("description")
            definition = Definition(own, "output", own, schema, description if isinstance(description, str) else None)
            yield _standard(Entry(definition, pointer, at or None, _strict(shape, holder)))


def _standard(entry: Entry) -> Entry:
    """Gemini's older dialect has capital types, counts as strings and a flag for null. The source is JSON Schema."""
    if entry.target != "gemini-openapi":
        return entry
    written = schema = entry.definition.schema
    for node in reversed(Document(schema).nodes.values()):
        written = pointers.put(written, node.pointer, _respelt(pointers.get(written, node.pointer)))
        schema = pointers.put(schema, node.pointer, from_nullable_flag(_respelt(pointers.get(schema, node.pointer))))
    return replace(entry, definition=replace(entry.definition, schema=schema), written=written)


def _respelt(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    counts = {key: int(value) for key, value in schema.items() if key[:3] in ("min", "max") and str(value).isdecimal()}
    return schema | counts | ({"type": schema["type"].lower()} if isinstance(schema.get("type"), str) else {})


def from_nullable_flag(schema: Json) -> Json:
    if not isinstance(schema, dict) or not isinstance(schema.get("nullable"), bool):
        return schema
    return with_null(without(schema, "nullable")) if schema["nullable"] else without(schema, "nullable")
