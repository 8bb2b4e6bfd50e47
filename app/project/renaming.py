"""Renaming a field, and everything that names it: `required`, references, examples, canned results and rules."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from schemawright.app.project.bundle import entry_names, repointed
from schemawright.app.project.edits import Place, contract_at, subject, with_edited
from schemawright.app.project.model import Definition, Project
from schemawright.app.project.rule_fields import whole
from schemawright.app.project.rule_reads import Read, with_read_renamed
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
    views = _views(project, place, owner)
    for other, at in views:  # values first, while the schemas still describe them
        project = _with_values_renamed(project, other, at, old, new)
    # Each view's edits are found before any is made, since the first takes the old name away from all.
    found = [(other, _same_object(contract_at(project, other).document, at, old)) for other, at in views]
    for other, parts in found:
        project = _with_rules_renamed(project, other, parts, old, new)
    for other, parts in found:
        project = _with_respelt(project, other, parts, old, new)
    return project


def _with_rules_renamed(project: Project, place: Place, parts: list[str], old: str, new: str) -> Project:
    """In the definition's own rules, and in any rule that reads its earlier calls."""
    definition, document = project.by_id[place.id], contract_at(project, place).document
    in_results = (None, "arguments" if place.part == "schema" else "result")

    def is_it(holder: Definition, read: Read) -> bool:
        if read.variable == "value" and Place(holder.id) == place:
            steps = read.steps
        elif definition.kind == "tool" and read.tool == definition.name and read.steps[:2] == in_results:
            steps = read.steps[2:]
        else:
            return False
        # Where another branch of a union has a field of the same name, the rule may mean that one.
        declaring = {
            node.pointer for node in whole(document.root).at(steps[:-1]).nodes if old in node.named("properties")
        }
        return bool(steps and declaring) and declaring.issubset(parts)

    changed = []
    for holder in project.definitions:
        rules = tuple(with_read_renamed(rule, old, new, partial(is_it, holder)) for rule in holder.rules)
        if rules != holder.rules:
            changed.append(replace(holder, rules=rules))
    return project.with_changed(*changed) if changed else project


def _with_respelt(project: Project, place: Place, parts: list[str], old: str, new: str) -> Project:
    moves = {pointers.join(part, "properties", old): pointers.join(part, "properties", new) for part in parts}

    def follow(pointer: str) -> str:
        start = pointers.nearest(pointer, moves)
        return moves[start] + pointer.removeprefix(start) if start else pointer

    contract = contract_at(project, place)
    refers = any("/properties/" in (node.ref or "") for node in contract.document.references)
    schema = repointed(contract.schema, follow) if refers else contract.schema
    entries = _entries(project, place)
    for part in (part for part in parts if not pointers.nearest(part, entries)):  # a type is respelt in its own turn
        schema = pointers.put(schema, part, _respelt(pointers.get(schema, part), old, new))
    return with_edited(project, place, schema, follow=False)


def _entries(project: Project, place: Place) -> dict[str, Definition]:
    names = entry_names(project, subject(project, place))
    return {pointers.join("/$defs", name): shared for shared, name in names.items()}


def _views(project: Project, place: Place, owner: str) -> list[tuple[Place, str]]:
    """Every place whose schema holds the object, with its pointer there. A shared type is in many."""
    definition = subject(project, place)
    entries = _entries(project, place)
    entry = pointers.nearest(owner, entries)
    shared, inside = entries.get(entry, definition), owner.removeprefix(entry)
    if project.types.get(shared.name) is not shared:
        return [(place, owner)]
    users = (user for user in places_using(project, shared) if user != Place(shared.id))
    names = ((user, entry_names(project, subject(project, user))[shared]) for user in users)
    return [(Place(shared.id), inside), *((user, pointers.join("/$defs", name) + inside) for user, name in names)]


def _same_object(document: Document, owner: str, name: str) -> list[str]:
    """The object's schema and those that speak of the same field, such as a `required` beside a reference to it."""

    def declares(node: Node) -> bool:
        return any(name in part.named("properties") for part in reach([node], Node.in_place))

    def around(node: Node) -> Iterator[Node]:
        yield from (user for user in document.references if user.target is node)
        if node.parent and node.keyword in kw.IN_PLACE:
            # In a union, another branch's field of that name is its own, and what is around them speaks of both.
            rivals = node.parent.children[node.keyword] if node.keyword in ("anyOf", "oneOf") else []
            if name in node.parent.named("properties") or not any(declares(n) for n in rivals if n is not node):
                yield node.parent

    if owner not in document.nodes:
        return [owner]
    outer = reach([document.nodes[owner]], around)
    same = reach(outer, lambda node: (step for step in node.in_place() if step is not node.target))
    return sorted((node.pointer for node in same if node.schema), key=len, reverse=True)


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
