"""Shared types go into each definition that uses them, and edits to them come back out."""

import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote, unquote
from weakref import WeakKeyDictionary

from schemawright.app.project.model import Definition, Project
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.document import Document
from schemawright.app.schema.pointer import Json
from schemawright.providers.targets import Usage

_PREFIX = "#/$defs/"
_known_references: WeakKeyDictionary[Definition, list[str]] = WeakKeyDictionary()
_contracts: WeakKeyDictionary[Definition, dict[object, Contract]] = WeakKeyDictionary()


def reference_to(pointer: str) -> str:
    return "#" + quote(pointer, safe="/$~!*'()+,;=:@")


def type_reference(name: str) -> dict[str, Json]:
    return {"$ref": reference_to(pointers.join("/$defs", name))}


def _references_in(schema: Json) -> list[str]:
    found: dict[str, None] = {}
    stack: list[Json] = [schema] if isinstance(schema, dict) else []
    while stack:
        value = stack.pop()
        if type(value) is dict:
            if isinstance(value.get("$ref"), str):
                found[value["$ref"]] = None
            value = value.values()
        stack += [item for item in value if type(item) is dict or type(item) is list]
    return list(found)


def _references(definition: Definition) -> list[str]:
    if definition not in _known_references:
        _known_references[definition] = _references_in(definition.schema)
    return _known_references[definition]


def _names(references: list[str]) -> list[str]:
    return list(dict.fromkeys(pointers.split(unquote(ref[1:]))[1] for ref in references if ref.startswith(_PREFIX)))


def referenced_names(schema: Json) -> list[str]:
    return _names(_references_in(schema))


def has_inner_references(definition: Definition) -> bool:
    """Whether any reference points at a field, which an edit can move."""
    return any(
        ref.startswith("#/") and not re.fullmatch(r"#/(\$defs|definitions)/[^/]*", ref)
        for ref in _references(definition)
    )


def own_definitions(schema: Json) -> dict[str, Json]:
    own = schema.get("$defs") if isinstance(schema, dict) else None
    return own if isinstance(own, dict) else {}


def type_name(schema: Json) -> str | None:
    """The shared type that a subschema refers to, or into."""
    ref = schema.get("$ref") if isinstance(schema, dict) else None
    return pointers.split(unquote(ref[1:]))[1] if isinstance(ref, str) and ref.startswith("#/$defs/") else None


def with_types_renamed(schema: Json, names: Mapping[str, str]) -> Json:
    """A schema's own `$defs` hide the shared types, so references to those stay."""
    own = own_definitions(schema)
    for node in Document(schema).references if names else ():
        if (name := type_name(node.schema)) and name in names and name not in own:
            inside = pointers.split(unquote(node.schema["$ref"][1:]))[2:]
            moved = reference_to(pointers.join("/$defs", names[name], *inside))
            schema = pointers.put(schema, f"{node.pointer}/$ref", moved)
    return schema


def types_used(project: Project, definition: Definition) -> list[Definition]:
    """Directly or through other types. A definition's own `$defs` hide shared types of the same name."""
    if not project.types:
        return []
    names, own = _names(_references(definition)), own_definitions(definition.schema)
    seen = set(names)
    for name in names:
        if name in project.types and name not in own:
            names += (more := [other for other in _names(_references(project.types[name])) if other not in seen])
            seen.update(more)
    return [project.types[name] for name in sorted(names) if name in project.types and name not in own]


def bundled(project: Project, definition: Definition) -> Json:
    used = {shared.name: shared.schema for shared in types_used(project, definition)}
    return definition.schema | {"$defs": own_definitions(definition.schema) | used} if used else definition.schema


def output_schema_of(project: Project, tool: Definition) -> Json:
    return bundled(project, replace(tool, schema=tool.output_schema))


def contract_of(project: Project, definition: Definition, usage: Usage | None = None) -> Contract:
    """The same object for as long as the definition and its types stay the same, with all that is known of it."""
    usage = usage or ("tool" if definition.kind == "tool" else "output")
    # The contract holds these schemas, so their ids cannot be reused while it is cached.
    version = (usage, *((shared.name, id(shared.schema)) for shared in types_used(project, definition)))
    known = _contracts.get(definition, {})
    if version not in known:
        annotations = definition.extra.get("mcp", {}).get("annotations")
        destroys = isinstance(annotations, dict) and annotations.get("destructiveHint") is True
        schema, guarded = bundled(project, definition), definition.side_effects or destroys
        made = Contract(definition.name, schema, definition.description, usage, definition.examples, guarded)
        # A few are kept, since a worker may still be asking about the project as it was.
        _contracts[definition] = known = dict([*known.items()][-2:]) | {version: made}
    return known[version]


def forget(definition: Definition) -> None:
    """Undo keeps old definitions alive. What was worked out from them is far larger, and need not stay."""
    _contracts.pop(definition, None)


def with_schema(project: Project, definition: Definition, schema: Json) -> Project:
    """Stores an edited copy of the bundled schema. Edits inside a shared type go to that type."""
    entries = own_definitions(schema)
    used = [shared for shared in types_used(project, definition) if shared.name in entries]
    changed = [
        replace(shared, schema=entries[shared.name]) for shared in used if entries[shared.name] is not shared.schema
    ]
    if used:
        own = pointers.without(entries, *(shared.name for shared in used))
        schema = schema | {"$defs": own} if own or "$defs" in definition.schema else pointers.without(schema, "$defs")
    if _differs(schema, definition.schema):
        changed.append(replace(definition, schema=schema))
    return project.with_changed(*changed) if changed else project


def _differs(new: Json, old: Json) -> bool:
    """Edits share all that they leave alone, so identity tells what changed, and the order of keys counts."""
    if not isinstance(new, dict) or not isinstance(old, dict):
        return new is not old
    return list(new) != list(old) or any(
        _differs(new[key], old[key]) if key == "$defs" else new[key] is not old[key] for key in new
    )
