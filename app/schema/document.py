"""The one walker: every subschema of a document as a node, with its references resolved offline."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote, urldefrag, urljoin

from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.keywords import (
    DEFINITIONS,
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_SCHEMA,
    IN_PLACE,
    REFERENCES,
    Dialect,
    declared_dialect,
)
from schemawright.app.schema.pointer import Json
from schemawright.providers.errors import SchemawrightError

MAX_DEPTH = 100
_SCHEMA_TYPES = (dict, bool)
_HOLDERS = HOLDS_SCHEMA | HOLDS_LIST | HOLDS_MAP
# Any hierarchical address will do: it only gives relative `$id`s something to be relative to.
_BASE = "https://schema.invalid/"


class SchemaError(SchemawrightError):
    """A schema cannot be used at all."""


class Node:
    """One subschema. `schema` is always a dict, and is empty where `raw` is true or false."""

    __slots__ = (
        "__weakref__",
        "_up",
        "base",
        "children",
        "key",
        "keyword",
        "pointer",
        "raw",
        "ref",
        "schema",
        "target",
    )

    def __init__(
        self, raw: Json, pointer: str, parent: "Node | None" = None, keyword: str = "", key: str | None = None
    ) -> None:
        self.raw = raw
        self.schema: dict[str, Json] = raw if isinstance(raw, dict) else {}
        self.pointer = pointer
        # Weak, so that a document is freed at once. Collecting its cycles would stall the window after each edit.
        self._up = weakref.ref(parent) if parent else None
        self.keyword = keyword  # of the parent, under which this node stands
        self.key = key  # its name or position there, if the keyword holds several
        self.base: str = parent.base if parent else _BASE
        self.children: dict[str, list[Node]] = {}
        self.ref: str | None = None
        self.target: Node | None = None  # where `ref` leads, if that is inside the document

    @property
    def parent(self) -> "Node | None":
        """Keep the document, or its root, for as long as this is needed."""
        return self._up() if self._up else None

    def one(self, keyword: str) -> "Node | None":
        found = self.children.get(keyword)
        return found[0] if found and found[0].key is None else None

    def many(self, keyword: str) -> "list[Node]":
        return [child for child in self.children.get(keyword, ()) if child.key is not None]

    def named(self, keyword: str) -> "dict[str, Node]":
        return {child.key: child for child in self.children.get(keyword, ()) if child.key is not None}

    def applied(self) -> "Iterator[Node]":
        """The nodes that take part in judging a value against this one."""
        for keyword, children in self.children.items():
            if keyword not in DEFINITIONS:
                yield from children
        if self.target:
            yield self.target

    def in_place(self) -> "Iterator[Node]":
        return (node for node in self.applied() if node is self.target or node.keyword in IN_PLACE)


class Document:
    def __init__(self, schema: Json) -> None:
        self.declared = declared_dialect(schema)
        self.dialect = self.declared or Dialect.DRAFT2020
        self.nodes: dict[str, Node] = {}
        self.references: list[Node] = []
        self.by_keyword: dict[str, list[Node]] = {}
        self.root = Node(schema, "")
        self._addresses = {_BASE: self.root}
        self._visit(self.root, 0)
        for node in self.references:  # grows as references lead to places that the walk did not reach
            node.target = self._resolve(node)

    def _visit(self, node: Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise SchemaError(f"The schema is nested more than {MAX_DEPTH} levels deep.")
        self.nodes[node.pointer] = node
        schema = node.schema
        if "$id" in schema or "id" in schema or "$anchor" in schema or "$dynamicAnchor" in schema:
            self._register(node)
        for keyword, value in schema.items():
            self.by_keyword.setdefault(keyword, []).append(node)
            if keyword in _HOLDERS:
                node.children[keyword] = children = list(_children(node, keyword, value))
                for child in children:
                    self._visit(child, depth + 1)
            elif keyword in REFERENCES and isinstance(value, str) and node.ref is None:
                node.ref = value
                self.references.append(node)

    def _register(self, node: Node) -> None:
        stated = node.schema.get("id" if self.dialect is Dialect.DRAFT4 else "$id")
        hidden = "$ref" in node.schema and self.dialect <= Dialect.DRAFT7
        if isinstance(stated, str) and not hidden:
            address, fragment = _address(node.base, stated)
            if not stated.startswith("#"):
                node.base = address
                self._addresses.setdefault(address, node)
            if fragment:
                self._addresses.setdefault(f"{address}#{fragment}", node)
        for keyword in ("$anchor", "$dynamicAnchor"):
            if keyword in node.schema:
                self._addresses.setdefault(f"{node.base}#{node.schema[keyword]}", node)

    def _resolve(self, node: Node) -> Node | None:
        address, fragment = _address(node.base, node.ref or "")
        if fragment and not fragment.startswith("/"):
            return self._addresses.get(f"{address}#{fragment}")
        resource = self._addresses.get(address)
        if resource is None:
            return None
        pointer = resource.pointer + unquote(fragment)
        if pointer not in self.nodes:
            if not pointers.exists(self.root.raw, pointer):
                return None
            raw = pointers.get(self.root.raw, pointer)
            if not isinstance(raw, dict | bool):
                return None
            self._visit(Node(raw, pointer, self.nodes[pointers.nearest(pointer, self.nodes)]), 0)
        return self.nodes[pointer]

    def having(self, *keywords: str) -> list[Node]:
        if len(keywords) == 1:
            return self.by_keyword.get(keywords[0], [])
        return list(dict.fromkeys(node for keyword in keywords for node in self.by_keyword.get(keyword, ())))

    @cached_property
    def objects(self) -> list[Node]:
        return self._of_type("object", "properties")

    @cached_property
    def arrays(self) -> list[Node]:
        return self._of_type("array", "items")

    def _of_type(self, name: str, telling: str) -> list[Node]:
        typed = [
            node
            for node in self.having("type")
            if (own := node.schema["type"]) == name or (type(own) is list and name in own)
        ]
        return typed + [node for node in self.having(telling) if "type" not in node.schema]

    @cached_property
    def reachable(self) -> set[Node]:
        return {node for node, _ in self._bottom_up}

    @cached_property
    def recursive(self) -> list[Node]:
        """The references that close a cycle."""
        return self.cycles(Node.applied)

    @cached_property
    def endless(self) -> list[Node]:
        """The references that come back to themselves without going inside the value."""
        return self.cycles(Node.in_place) if self.recursive else []

    def cycles(self, edges: Callable[[Node], Iterable[Node]]) -> list[Node]:
        """For each cycle along `edges`, the reference that closes it."""
        closing: dict[Node, None] = {}
        finished: set[Node] = set()
        for start in [self.root, *self.references] if self.references else []:
            path = {} if start in finished else {start: iter(edges(start))}
            while path:
                node = next(reversed(path))
                step = next(path[node], None)
                if step is None:
                    finished.add(path.popitem()[0])
                elif step in path:
                    closing[next(passed for passed in reversed(path) if passed.target)] = None
                elif step not in finished:
                    path[step] = iter(edges(step))
        return list(closing)

    def fold(self, combine: Callable[[Node, list[int]], int]) -> int:
        """A measure of the schema as if its references were written out, each cycle once."""
        results: dict[Node, int] = {}
        for node, below in self._bottom_up:
            results[node] = combine(node, [results.get(child, 0) for child in below])
        return results[self.root]

    @cached_property
    def _bottom_up(self) -> list[tuple[Node, list[Node]]]:
        order: list[tuple[Node, list[Node]]] = []
        entered: set[Node] = set()
        stack: list[tuple[Node, list[Node] | None]] = [(self.root, None)]
        while stack:
            node, below = stack.pop()
            if below is not None:
                order.append((node, below))
            elif node not in entered:
                entered.add(node)
                stack.append((node, below := list(node.applied())))
                stack += [(child, None) for child in below]
        return order


def root_of(node: Node) -> Node:
    while node.parent:
        node = node.parent
    return node


def dialect_at(node: Node) -> Dialect:
    return declared_dialect(root_of(node).raw) or Dialect.DRAFT2020


def reach(starts: Iterable[Node], edges: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found = set(starts)
    stack = list(found)
    while stack:
        for node in edges(stack.pop()):
            if node not in found:
                found.add(node)
                stack.append(node)
    return found


def _children(node: Node, keyword: str, value: Json) -> Iterator[Node]:
    at = f"{node.pointer}/{keyword}"
    members: Iterable[tuple[str, Json]] = ()
    if keyword in HOLDS_MAP:
        members = value.items() if isinstance(value, dict) else ()
    elif isinstance(value, list):
        if keyword in HOLDS_LIST or keyword == "items":
            members = ((str(index), member) for index, member in enumerate(value))
    elif keyword in HOLDS_SCHEMA and isinstance(value, dict | bool):
        yield Node(value, at, node, keyword)
    for key, member in members:
        if isinstance(member, _SCHEMA_TYPES):
            yield Node(member, f"{at}/{key}" if key.isidentifier() else pointers.join(at, key), node, keyword, key)


def _address(base: str, reference: str) -> tuple[str, str]:
    if reference.startswith("#"):
        return base, reference[1:]
    try:
        address, fragment = urldefrag(urljoin(base, reference))
    except ValueError:  # not a URI, so it can only match itself
        return reference, ""
    return address, fragment


def is_meta_schema(reference: str) -> bool:
    """The validator carries these, so a reference to one works without a download."""
    return reference.split("://")[-1].startswith(("json-schema.org/draft-0", "json-schema.org/draft/"))


def keywords_along(pointer: str) -> Iterator[str]:
    """The steps of a pointer that are keywords, as opposed to names that are spelt like one."""
    steps = iter(pointers.split(pointer))
    for step in steps:
        yield step
        if step in HOLDS_MAP:
            next(steps, None)


def field_name(pointer: str) -> str:
    """A pointer as a person would say it: /properties/lines/items/properties/sku is lines[].sku."""
    name = ""
    steps = iter(pointers.split(pointer))
    for step in steps:
        if step == "properties" or step in DEFINITIONS:
            name += "." + next(steps, "")
        elif step in ("items", "prefixItems"):
            name += "[]"
        elif step in ("additionalProperties", "patternProperties"):
            name += ".*"
        if step in HOLDS_LIST or step == "patternProperties":
            next(steps, None)
    return name.removeprefix(".")
