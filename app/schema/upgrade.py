"""One subschema's keywords in their 2020-12 spelling."""

from schemawright.app.schema.document import Node
from schemawright.app.schema.keywords import ASSERTIONS, FOREIGN, Dialect
from schemawright.app.schema.pointer import Json, renamed, without


def effective(node: Node, dialect: Dialect) -> dict[str, Json]:
    """The keywords that take effect in this dialect. The node's own dict if that needs no change."""
    schema = node.schema
    ignored = ASSERTIONS - {"$ref"} if "$ref" in schema and dialect <= Dialect.DRAFT7 else FOREIGN[dialect]
    return upgraded(schema if ignored.isdisjoint(schema) else without(schema, *ignored))


def upgraded(schema: dict[str, Json]) -> dict[str, Json]:
    """Rewrites the spellings that are invalid in 2020-12. Each has only one meaning, whatever the draft."""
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
