"""The parts of a schema that a target takes as they are. They are copied, so as to change no more than we must."""

from collections.abc import Callable, Iterable

from schemawright.app.adapt.abilities import Abilities
from schemawright.app.lint.rule import Finding
from schemawright.app.schema import keywords as kw
from schemawright.app.schema.document import Document, Node, reach
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.upgrade import effective

_TYPED = ("type", "anyOf", "oneOf", "allOf", "$ref")
_LEFT_BEHIND = kw.IDENTIFIERS | set(kw.DEFINITIONS)


def clean_nodes(document: Document, findings: Iterable[Finding], can: Abilities) -> set[Node]:
    """The nodes with nothing to change in them, beneath them or behind their references."""
    faulty = [document.nodes[finding.pointer] for finding in findings if finding.pointer is not None]
    for word in document.by_keyword.keys() - kw.STANDARD - _LEFT_BEHIND:
        faulty += [node for node in document.having(word) if not can.takes(word, node.schema[word])]
    users: dict[Node, list[Node]] = {}
    for node in document.nodes.values():
        # The result is 2020-12 with plain references, so what means something else there cannot be copied.
        if (
            effective(node, document.dialect) is not node.schema
            or (node.ref and "$ref" not in node.schema)
            or (not can.any_value and node.schema.keys().isdisjoint(_TYPED))
        ):
            faulty.append(node)
        for used in node.applied():
            users.setdefault(used, []).append(node)
    return set(document.nodes.values()) - reach(faulty, lambda node: users.get(node, ()))


def copied(node: Node, refer: Callable[[Node], str]) -> Json:
    if not node.schema:
        return node.raw if isinstance(node.raw, bool) else {}
    return {key: copied_value(node, key, refer) for key in node.schema if key not in _LEFT_BEHIND}


def copied_value(node: Node, keyword: str, refer: Callable[[Node], str]) -> Json:
    value = node.schema[keyword]
    if keyword == "$ref" and node.target:
        return refer(node.target)
    if keyword not in node.children:
        return value
    if only := node.one(keyword):
        return copied(only, refer)
    if isinstance(value, list):
        return [copied(child, refer) for child in node.many(keyword)]
    return value | {name: copied(child, refer) for name, child in node.named(keyword).items()}
