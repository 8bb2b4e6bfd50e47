"""Renaming a field, and everything that names it: `required`, references, examples and canned results."""

from dataclasses import replace

from schemawright.app.project.edits import Place, contract_at, subject, with_edited
from schemawright.app.project.model import Project
from schemawright.app.project.shared_types import places_using
from schemawright.app.schema import keywords as kw
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.document import Document, Node, reach
from schemawright.app.schema.pointer import Json, renamed
from schemawright.app.schema.values import identity
from schemawright.providers.errors import SchemawrightError

_VALUE_KEYWORDS = ("default", "const", "example", "examples", "enum")


def with_field_renamed(project: Project, place: Place, pointer: str, new: str) -> Project:
    schema = contract_at(project, place).schema
    owner, old = pointers.parent(pointer, 2), pointers.split(pointer)[-1]
    if new == old:
        return project
    if not new:
        raise SchemawrightError("A field needs a name.")
    if new in pointers.get(schema, owner)["properties"]:
        raise SchemawrightError(f"There is already a field named {new} here.")
    # Values first, while the schemas still describe them.
    for other, at in _views(project, place, owner):
        project = _with_values_renamed(project, other, at, old, new)
    schema = contract_at(project, place).schema
    for part in _same_object(schema, owner):
        schema = pointers.put(schema, part, _respelt(pointers.get(schema, part), old, new))
    return with_edited(project, place, schema)


def _views(project: Project, place: Place, owner: str) -> list[tuple[Place, str]]:
    """Every place whose schema holds the object, with its pointer there. A shared type is in many."""
    definition, steps = project.by_id[place.id], pointers.split(owner)
    shared = project.types.get(steps[1]) if steps[:1] == ["$defs"] and steps[1:] else None
    if shared and not pointers.exists(subject(project, place).schema, pointers.join("/$defs", shared.name)):
        inside = pointers.join("", *steps[2:])
    elif definition.kind == "type":
        shared, inside = definition, owner
    else:
        return [(place, owner)]
    bundled_at = pointers.join("/$defs", shared.name) + inside
    return [(Place(shared.id), inside)] + [(user, bundled_at) for user in places_using(project, shared)]


def _same_object(schema: Json, owner: str) -> list[str]:
    """The object's schema and those that judge the same value, such as an anyOf of required lists. Innermost first."""
    shallow = pointers.without(pointers.get(schema, owner), "properties", *kw.DEFINITIONS)
    nodes = reach([Document(shallow).root], lambda node: (step for step in node.in_place() if step is not node.target))
    found = [owner + node.pointer for node in nodes if node.schema or not node.pointer]
    # A member of an allOf is one object with the schema around it.
    steps = pointers.split(owner)
    around = (
        _same_object(schema, pointers.parent(owner, 2)) if steps[-2:-1] == ["allOf"] and steps[-1].isdecimal() else []
    )
    return sorted({*found, *around}, key=len, reverse=True)


def _respelt(sub: dict[str, Json], old: str, new: str) -> dict[str, Json]:
    def names(value: Json) -> Json:
        return [new if name == old else name for name in value] if isinstance(value, list) and old in value else value

    result = dict(sub)
    for keyword in sub.keys() & {"required", "propertyOrdering"}:
        result[keyword] = names(sub[keyword])
    for keyword in sub.keys() & {"properties", "dependentSchemas", "dependentRequired", "dependencies"}:
        if isinstance(sub[keyword], dict) and new not in sub[keyword]:
            result[keyword] = renamed(sub[keyword], old, new)
        if isinstance(sub[keyword], dict) and keyword.startswith("depend"):
            result[keyword] = {key: names(value) for key, value in result[keyword].items()}
    return result


def _with_values_renamed(project: Project, place: Place, owner: str, old: str, new: str) -> Project:
    contract, definition = contract_at(project, place), project.by_id[place.id]
    if not definition.examples and not definition.results and not _holds_objects(contract.schema, owner):
        return project
    document, schema = contract.document, contract.schema

    def rename(node: Node, value: Json) -> Json:
        return _renamed_in(value, [node], owner, old, new)

    for node in document.having(*_VALUE_KEYWORDS):
        for keyword in node.schema.keys() & _VALUE_KEYWORDS:
            value = node.schema[keyword]
            several = keyword in ("examples", "enum") and isinstance(value, list)
            changed = [rename(node, item) for item in value] if several else rename(node, value)
            if changed != value:
                schema = pointers.put(schema, pointers.join(node.pointer, keyword), changed)
    project = with_edited(project, place, schema, follow=False)
    definition, root = project.by_id[place.id], document.root
    if place.part == "schema":
        results = tuple(replace(result, when=rename(root, result.when)) for result in definition.results)
        examples = tuple(rename(root, example) for example in definition.examples)
    else:
        results = tuple(replace(result, content=rename(root, result.content)) for result in definition.results)
        examples = definition.examples
    unchanged = (results, examples) == (definition.results, definition.examples)
    return project if unchanged else project.with_changed(replace(definition, results=results, examples=examples))


def _holds_objects(schema: Json, owner: str) -> bool:
    """Whether a default or an example could hold the renamed key. It spares a large, plain schema the full walk."""
    around = (pointers.parent(owner, up) for up in range(owner.count("/") + 1))
    subs = (pointers.get(schema, pointer) for pointer in around)
    referable = not schema.keys().isdisjoint(kw.DEFINITIONS)
    return referable or any(isinstance(sub, dict) and not sub.keys().isdisjoint(_VALUE_KEYWORDS) for sub in subs)


def _renamed_in(value: Json, nodes: list[Node], owner: str, old: str, new: str) -> Json:
    if not isinstance(value, dict | list):
        return value
    applying = reach(nodes, lambda node: (step for step in node.in_place() if _may_hold(step, value)))

    def below(key: str | int, item: Json) -> Json:
        inner = (
            [child for node in applying if (child := _child_for(node, key))] if isinstance(item, dict | list) else []
        )
        return _renamed_in(item, inner, owner, old, new) if inner else item

    if isinstance(value, list):
        return [below(index, item) for index, item in enumerate(value)]
    inner = {key: below(key, item) for key, item in value.items()}
    return renamed(inner, old, new) if new not in inner and any(node.pointer == owner for node in applying) else inner


def _child_for(node: Node, key: str | int) -> Node | None:
    if isinstance(key, str):
        return (
            node.named("properties").get(key)
            or node.one("additionalProperties")
            or next(iter(node.many("patternProperties")), None)
        )
    first = node.many("prefixItems") or node.many("items")
    return first[key] if key < len(first) else node.one("items")


def _may_hold(node: Node, value: Json) -> bool:
    """False for the branch of a tagged union that the value does not belong to."""
    for name, child in node.named("properties").items() if isinstance(value, dict) else ():
        choices = kw.choices_of(child.schema)
        if choices and len(choices) == 1 and name in value and identity(value[name]) != identity(choices[0]):
            return False
    return True
