"""The keywords of JSON Schema, from draft-04 to 2020-12, and what they hold."""

from enum import IntEnum

from schemawright.app.schema.pointer import Json


class Dialect(IntEnum):
    DRAFT4 = 4
    DRAFT6 = 6
    DRAFT7 = 7
    DRAFT2019 = 2019
    DRAFT2020 = 2020

    @property
    def title(self) -> str:
        return {2019: "2019-09", 2020: "2020-12"}.get(self, f"draft-0{self.value}")


def declared_dialect(schema: Json) -> Dialect | None:
    uri = schema.get("$schema") if isinstance(schema, dict) else None
    return next((dialect for dialect in Dialect if isinstance(uri, str) and dialect.title in uri), None)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HOLDS_SCHEMA = _words(
    "items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames "
    "not if then else contentSchema"
)
HOLDS_LIST = _words("allOf anyOf oneOf prefixItems")
HOLDS_MAP = _words("properties patternProperties $defs definitions dependentSchemas dependencies")
DEFINITIONS = ("$defs", "definitions")
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Their subschemas judge the same value as the schema that holds them.
IN_PLACE = _words("allOf anyOf oneOf not if then else dependentSchemas dependencies")

ANNOTATIONS = _words(
    "title description default examples deprecated readOnly writeOnly $comment "
    "contentEncoding contentMediaType contentSchema"
)
# Annotations that guide a model, so that they are worth a place in the description where the target refuses them.
TOLD = ("default", "deprecated", "contentEncoding", "contentMediaType", "examples")
IDENTIFIERS = _words("$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary")

_NUMERIC = _words("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf")
FOR_TYPE = {
    "string": _words("minLength maxLength pattern format"),
    "integer": _NUMERIC,
    "number": _NUMERIC,
    "array": _words(
        "items prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems contains minContains "
        "maxContains"
    ),
    "object": _words(
        "properties required additionalProperties patternProperties unevaluatedProperties propertyNames "
        "minProperties maxProperties dependentRequired dependentSchemas dependencies"
    ),
    "boolean": frozenset(),
    "null": frozenset(),
}
TYPED = frozenset[str]().union(*FOR_TYPE.values())
ASSERTIONS = TYPED | IN_PLACE | {"type", "enum", "const", *REFERENCES}
STANDARD = ASSERTIONS | ANNOTATIONS | IDENTIFIERS | set(DEFINITIONS)

_NEW_IN = {
    Dialect.DRAFT6: _words("const contains propertyNames"),
    Dialect.DRAFT7: _words("if then else"),
    Dialect.DRAFT2019: _words(
        "dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties minContains maxContains "
        "$recursiveRef"
    ),
    Dialect.DRAFT2020: _words("prefixItems $dynamicRef"),
}
# Assertions that a dialect does not know, and therefore ignores.
FOREIGN = {
    dialect: frozenset[str]().union(*(words for since, words in _NEW_IN.items() if since > dialect))
    | ({"dependencies"} if dialect >= Dialect.DRAFT2019 else set())
    for dialect in Dialect
}

FORMATS = (
    "date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid",
    "uri-reference", "uri-template", "iri", "iri-reference", "idn-email", "idn-hostname",
    "json-pointer", "relative-json-pointer", "regex",
)  # fmt: skip


def types_of(schema: Json) -> list[str]:
    """The `type` keyword as a list, which is empty if the keyword is missing or malformed."""
    stated = schema.get("type") if isinstance(schema, dict) else None
    if isinstance(stated, str):
        return [stated]
    return [name for name in stated if isinstance(name, str)] if isinstance(stated, list) else []


def required_of(schema: Json) -> list[str]:
    stated = schema.get("required") if isinstance(schema, dict) else None
    return [name for name in stated if isinstance(name, str)] if isinstance(stated, list) else []


def choices_of(schema: dict[str, Json]) -> list[Json] | None:
    """The only values that `enum` or `const` allows, or None if neither is there."""
    if "const" in schema:
        return [schema["const"]]
    return schema["enum"] if isinstance(schema.get("enum"), list) else None


def implied_types(schema: dict[str, Json]) -> list[str]:
    """What the author of a schema with no `type` evidently meant."""
    kinds = ("object", "array", "string", "number")
    return [kind for kind in kinds if not FOR_TYPE[kind].isdisjoint(schema.keys() - {"format"})]
