"""Copies of a schema with every subschema, or every reference to a shared type, changed."""

from collections.abc import Callable, Mapping
from urllib.parse import unquote

from schemawright.app.project.bundle import reference_to
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.document import Document, Node
from schemawright.app.schema.nullable import with_null
from schemawright.app.schema.pointer import Json, without

Rewrite = Callable[[dict[str, Json], Node], Json]


def rewritten(schema: Json, change: Rewrite) -> Json:
    """From the leaves up. `change` gets a subschema whose children are done, and its node in the original."""

    def visit(node: Node) -> Json:
        if not isinstance(node.raw, dict):
            return node.raw
        copy = dict(node.raw)
        for keyword, children in node.children.items():
            if only := node.one(keyword):
                copy[keyword] = visit(only)
            elif children:
                held = copy[keyword] = copy[keyword].copy()
                for child in children:
                    held[child.key if isinstance(held, dict) else int(child.key or 0)] = visit(child)
        return change(copy, node)

    return visit(Document(schema).root)


def own_definitions(schema: Json) -> dict[str, Json]:
    own = schema.get("$defs") if isinstance(schema, dict) else None
    return own if isinstance(own, dict) else {}


def type_name(schema: Json) -> str | None:
    """The shared type that a subschema refers to, or into."""
    ref = schema.get("$ref") if isinstance(schema, dict) else None
    return pointers.split(unquote(ref[1:]))[1] if isinstance(ref, str) and ref.startswith("#/$defs/") else None


def referenced_names(schema: Json) -> list[str]:
    return [name for node in Document(schema).references if (name := type_name(node.schema))]


def with_types_renamed(schema: Json, names: Mapping[str, str]) -> Json:
    """A schema's own `$defs` hide the shared types, so references to those stay."""
    own = own_definitions(schema)
    for node in Document(schema).references if names else ():
        if (name := type_name(node.schema)) and name in names and name not in own:
            inside = pointers.split(unquote(node.schema["$ref"][1:]))[2:]
            moved = reference_to(pointers.join("/$defs", names[name], *inside))
            schema = pointers.put(schema, f"{node.pointer}/$ref", moved)
    return schema


def from_nullable_flag(schema: Json) -> Json:
    if not isinstance(schema, dict) or not isinstance(schema.get("nullable"), bool):
        return schema
    return with_null(without(schema, "nullable")) if schema["nullable"] else without(schema, "nullable")
