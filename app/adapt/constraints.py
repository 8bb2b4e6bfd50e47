"""Which of an option's constraints go to the target, and which are only told to the model."""

from collections.abc import Callable, Iterator

from schemawright.app.adapt.abilities import Abilities
from schemawright.app.adapt.shapes import Option, Shapes
from schemawright.app.lint.rules.keywords import shadowed
from schemawright.app.schema import keywords as kw
from schemawright.app.schema.document import Node
from schemawright.app.schema.pointer import Json

Constraint = tuple[str, Json]
_STRUCTURE = {
    "properties", "required", "additionalProperties", "patternProperties", "unevaluatedProperties",
    "items", "prefixItems", "additionalItems", "unevaluatedItems",
}  # fmt: skip
# Keywords that make sense only together, so that all are sent or none.
_GROUPS = (("if", "then", "else"), ("contains", "minContains", "maxContains"))
_LOGIC = ("not", "if", "then", "else")
_UNEVALUATED = {"object": "unevaluatedProperties", "array": "unevaluatedItems"}


def _composite(option: Option, view: dict[str, Json]) -> bool:
    return len(option.parts) > 1 or "contains" in view or not kw.IN_PLACE.isdisjoint(view)


def constraints_of(option: Option, shapes: Shapes) -> Iterator[tuple[Node, str, Json]]:
    applies = kw.FOR_TYPE.get(option.kind, frozenset()) - _STRUCTURE
    if option.kind in ("integer", "number"):
        applies |= {"format"}
    for part in option.parts:
        view = shapes.view(part)
        for keyword, value in view.items():
            idle = keyword in ("uniqueItems", "minLength", "minItems") and not value
            orphan = keyword in ("then", "else") and "if" not in view
            # Alone it is just another spelling of additionalProperties or items. Beside other schemas it says more.
            tangled = keyword == _UNEVALUATED.get(option.kind) and _composite(option, view)
            if (keyword in applies or keyword in _LOGIC or tangled) and not idle and not orphan:
                yield part, keyword, value
    yield from ((part, keyword, part.schema[keyword]) for part, keyword in option.loose)


def sort_constraints(
    constraints: list[tuple[Node, str, Json]],
    kind: str,
    can: Abilities,
    copy: Callable[[Node, str], Json | None],
) -> tuple[dict[str, Json], list[Constraint]]:
    """Those to send and those to tell. `copy` gives a keyword's subschemas if they can be sent as they are."""
    sent: dict[str, Json] = {}
    told: list[Constraint] = []
    for part, keyword, value in constraints:
        group = next((group for group in _GROUPS if keyword in group), (keyword,))
        if keyword in sent and keyword.startswith(("min", "max", "exclusive")) and len(group) == 1:
            value = (max if keyword.startswith(("min", "exclusiveMin")) else min)(value, sent.pop(keyword))
        if any(word in part.children for word in group):
            words = [word for word in group if word in part.schema]
            sendable = all(can.supports(w) and (w not in part.children or copy(part, w) is not None) for w in words)
            first = all(other is part for other, word, _ in constraints if word in group)
            if sendable and first:
                sent[keyword] = copy(part, keyword) if keyword in part.children else value
                continue
        elif can.takes(keyword, value) and sent.get(keyword, value) == value:
            sent[keyword] = value
            continue
        told.append((keyword, value))
    if can.objects_to("shadowed-keyword"):
        told += [(keyword, sent.pop(keyword)) for keyword in shadowed(sent | {"type": kind})]
    return sent, told
