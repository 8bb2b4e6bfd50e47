"""Seeded edits of schemas, and the check of a diff against values. Shared by the tests and the benchmark."""

import copy

from schemawright.app.diff import SIDES
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.document import Document

TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"]
LIMITS = {
    "string": ["minLength", "maxLength"],
    "array": ["minItems", "maxItems"],
    "object": ["minProperties", "maxProperties"],
    "integer": ["minimum", "maximum", "multipleOf"],
    "number": ["minimum", "maximum", "multipleOf"],
}
REMOVABLE = [
    *(word for words in LIMITS.values() for word in words),
    *["type", "enum", "const", "required", "pattern", "format", "items", "uniqueItems", "not", "if", "$ref"],
    *["additionalProperties", "patternProperties", "exclusiveMinimum", "exclusiveMaximum"],
]


def edits_of(part, chance):
    """Each edit that suits this subschema, by name."""
    pick, kind = chance.choice, part.get("type") if isinstance(part.get("type"), str) else None
    if kind:
        yield "type", part | {"type": pick([pick(TYPES), sorted({kind, pick(TYPES)}), sorted({kind, "null"})])}
    if kind in LIMITS:
        word = pick(LIMITS[kind])
        yield "limit", part | {word: max(part.get(word, 2) + pick([-1, 1, 3]), 1)}
    if kind == "string":
        yield "pattern", part | {"pattern": pick(["^[a-z]+$", "^.{2,}$", "[0-9]"])}
        yield "format", part | {"format": pick(["date", "email", "uri"])}
    if kind == "array":
        yield "unique", part | {"uniqueItems": not part.get("uniqueItems")}
    if present := [word for word in REMOVABLE if word in part]:
        yield "keyword removed", pointers.without(part, pick(present))
    if isinstance(part.get("enum"), list):
        yield "choices", part | {"enum": pick([part["enum"][1:] or ["other"], [*part["enum"], "other"]])}
    if isinstance(fields := part.get("properties"), dict) and fields and isinstance(part.get("required", []), list):
        name, required = pick(list(fields)), part.get("required", [])
        rest = [other for other in required if other != name]
        added = part | {"properties": fields | {"added": {"type": "string"}}}
        yield "field added", pick([added, added | {"required": [*required, "added"]}])
        yield "field removed", part | {"properties": pointers.without(fields, name), "required": rest}
        yield "required", part | {"required": rest if name in required else [*required, name]}
        yield "closed", part | {"additionalProperties": part.get("additionalProperties") is False}
    for word in ("anyOf", "oneOf", "allOf"):
        if isinstance(members := part.get(word), list) and members:
            yield "union", part | {word: pick([members[1:] or members, [*members, {"type": pick(TYPES)}]])}
    if "oneOf" in part and "anyOf" not in part:
        yield "union", pointers.renamed(part, "oneOf", "anyOf")


def mutated(schema, chance):
    """The name of one edit, and the schema after it."""
    document = Document(schema)
    nodes = [node for node in document.nodes.values() if node in document.reachable and node.schema]
    for node in chance.sample(nodes, min(len(nodes), 20)):
        if edits := list(edits_of(node.schema, chance)):
            name, part = chance.choice(edits)
            return name, copy.deepcopy(pointers.put(schema, node.pointer, part))
    return "none", schema


def without_keys(value, names):
    if isinstance(value, dict):
        return {key: without_keys(item, names) for key, item in value.items() if key not in names}
    return [without_keys(item, names) for item in value] if isinstance(value, list) else value


def faults(differences, old_takes, new_takes, values):
    """Each side that was called safe though a value shows otherwise, and each witness that shows nothing.

    A value that only gets through by a field which the diff said it assumes unused is told apart.
    """
    assumed = [each.field for each in differences if each.assumes]
    for side, (inner, outer) in zip(SIDES, ((old_takes, new_takes), (new_takes, old_takes)), strict=True):
        for each in differences:
            if side in each.witnesses and not (inner(each.witnesses[side]) and not outer(each.witnesses[side])):
                yield "false witness", side, each.witnesses[side]
        if all(each.verdict_for(side) == "safe" for each in differences):
            for value in (value for value in values if inner(value) and not outer(value)):
                names = {
                    field[at + 1 :] for field in assumed for at in range(-1, len(field)) if f".{field}"[at + 1] == "."
                }
                excused = assumed and (outer(rest := without_keys(value, names)) or not inner(rest))
                yield "outside the assumption" if excused else "wrong safe", side, value
                if not excused:
                    break
