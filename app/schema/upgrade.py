"""The drafts' spellings of the same thing."""

from collections.abc import Callable

from schemawright.app.schema.document import Document, Node
from schemawright.app.schema.keywords import ASSERTIONS, FOREIGN, Dialect, declared_dialect, types_of
from schemawright.app.schema.pointer import Json, get, put, renamed, without


def effective(node: Node, dialect: Dialect) -> dict[str, Json]:
    """The keywords that take effect in this dialect. The node's own dict if that needs no change."""
    schema = node.schema
    ignored = ASSERTIONS - {"$ref"} if "$ref" in schema and dialect <= Dialect.DRAFT7 else FOREIGN[dialect]
    return upgraded(schema if ignored.isdisjoint(schema) else without(schema, *ignored))


def upgraded(schema: dict[str, Json]) -> dict[str, Json]:
    """Rewrites the spellings that are invalid in 2020-12. Each has only one meaning, whatever the draft."""
    schema = with_nullable_flag_read(schema)
    if isinstance(schema.get("items"), list):
        schema = renamed(renamed(schema, "items", "prefixItems"), "additionalItems", "items")
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(exclusive := schema.get(flag), bool):
            schema = without(schema, flag)
            schema = renamed(schema, bound, flag) if exclusive else schema
    address, _, anchor = str(schema.get("$id", "")).partition("#")
    if anchor:
        schema = schema | {"$id": address} if address else without(schema, "$id")
        schema = schema if "/" in anchor else schema | {"$anchor": anchor}
    return schema


def with_nullable_flag_read(schema: dict[str, Json]) -> dict[str, Json]:
    """OpenAPI's `nullable: true` is not JSON Schema, but whoever wrote it beside a type meant null to be valid."""
    if schema.get("nullable") is not True or not (types := types_of(schema)):
        return schema
    schema = without(schema, "nullable") | {"type": list(dict.fromkeys([*types, "null"]))}
    listed = isinstance(schema.get("enum"), list) and None not in schema["enum"]
    return schema | {"enum": [*schema["enum"], None]} if listed else schema


def all_upgraded(schema: Json) -> Json:
    return _throughout(schema, upgraded)


def in_dialect_of(document: Json, part: Json) -> Json:
    """A 2020-12 schema as it must be spelt inside this document. An older draft would ignore a tuple or a const."""
    dialect = declared_dialect(document) or Dialect.DRAFT2020

    def older(schema: dict[str, Json]) -> dict[str, Json]:
        if "prefixItems" in schema:
            schema = renamed(renamed(schema, "items", "additionalItems"), "prefixItems", "items")
        if dialect is Dialect.DRAFT4 and "const" in schema:
            schema = renamed(schema, "const", "enum") | {"enum": [schema["const"]]}
        return without(schema, "required") if dialect is Dialect.DRAFT4 and schema.get("required") == [] else schema

    return part if dialect is Dialect.DRAFT2020 else _throughout(part, older)


def _throughout(schema: Json, change: Callable[[dict[str, Json]], dict[str, Json]]) -> Json:
    for node in reversed(Document(schema).nodes.values()):  # from the leaves up, so that no pointer has moved yet
        if node.schema and (changed := change(old := get(schema, node.pointer))) is not old:
            schema = put(schema, node.pointer, changed)
    return schema
