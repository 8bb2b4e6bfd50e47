"""Whether a subschema takes null, and the smallest edit that changes it."""

from schemawright.app.schema.keywords import ANNOTATIONS, ASSERTIONS, choices_of, types_of
from schemawright.app.schema.pointer import Json, without

NULL = {"type": "null"}


def union_keyword(schema: dict[str, Json]) -> str | None:
    return next((keyword for keyword in ("anyOf", "oneOf") if isinstance(schema.get(keyword), list)), None)


def is_nullable(schema: Json) -> bool:
    """As far as the subschema itself says: references are not followed."""
    if not isinstance(schema, dict):
        return schema is True
    types, choices, union = types_of(schema), choices_of(schema), union_keyword(schema)
    if (types and "null" not in types) or (choices is not None and None not in choices):
        return False
    if union:
        return any(map(is_nullable, schema[union]))
    return "$ref" not in schema and "allOf" not in schema


def with_null(schema: Json) -> Json:
    if is_nullable(schema):
        return schema
    if not isinstance(schema, dict):
        return dict(NULL)
    types, union = types_of(schema), union_keyword(schema)
    if union and ASSERTIONS.intersection(schema) == {union}:
        return schema | {union: [*schema[union], dict(NULL)]}
    # A type list beside an enum is refused by Anthropic, so choices get a union like references do.
    if types and not union and schema.keys().isdisjoint({"enum", "const", "$ref", "allOf"}):
        return schema | {"type": [*types, "null"]}
    outer = {key: value for key, value in schema.items() if key in ANNOTATIONS}
    return {"anyOf": [without(schema, *outer), dict(NULL)]} | outer


def without_null(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return schema
    if "default" in schema and schema["default"] is None:
        schema = without(schema, "default")
    types, union = [name for name in types_of(schema) if name != "null"], union_keyword(schema)
    if types:
        schema = schema | {"type": types[0] if len(types) == 1 else types}
    if isinstance(schema.get("enum"), list):
        schema = schema | {"enum": [value for value in schema["enum"] if value is not None]}
    if union:
        branches = [without_null(branch) for branch in schema[union] if types_of(branch) != ["null"]]
        rest = without(schema, union)
        if len(branches) == 1 and isinstance(branches[0], dict) and rest.keys().isdisjoint(branches[0]):
            return branches[0] | rest
        return schema | {union: branches} if branches else schema
    return schema
