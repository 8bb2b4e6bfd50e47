"""Chosen entries join a project, with the shared types that they need."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from schemawright.app.formats.found import Found
from schemawright.app.project.bundle import own_definitions, referenced_names, with_types_renamed
from schemawright.app.project.edits import taken_names
from schemawright.app.project.model import KINDS, RISKS, Definition, Project
from schemawright.app.schema.values import compact, free_name

Clash = Literal["keep both", "replace", "skip"]
_LONGEST_NAME = 64  # the most that every provider takes


def clashes(project: Project, found: Found) -> set[int]:
    """The entries for which the project has a definition of the same kind and name."""
    taken = {(old.kind, old.name) for old in project.definitions}
    return {i for i, entry in enumerate(found.entries) if (entry.definition.kind, entry.definition.name) in taken}


def merged(project: Project, found: Found, chosen: Mapping[int, Clash]) -> Project:
    """A needed type that clashes is reused if it is the same. Otherwise it is renamed, unless it is to replace."""
    incoming = [entry.definition for entry in found.entries]
    clashing = {incoming[index] for index in clashes(project, found)}
    choices = {incoming[index]: choice for index, choice in chosen.items()}
    wanted = {new for new, choice in choices.items() if choice != "skip" or new not in clashing}
    wanted |= _types_needed(incoming, wanted)
    replacing = {new for new in wanted & clashing if choices.get(new) == "replace"}
    reused = _the_same(project, {new for new in (wanted & clashing) - replacing if new.kind == "type"})
    taken = [new for new in incoming if new in wanted and new not in reused]
    names = _free_names(project, incoming, [new for new in taken if new in clashing and new not in replacing])
    moved = {new.name: name for new, name in names.items() if new.kind == "type"}
    replaceable = {(old.kind, old.name): old for old in reversed(project.definitions)}
    changed, added = [], []
    for new in taken:
        old = replaceable.pop((new.kind, new.name), None) if new in replacing else None
        schema, output = (with_types_renamed(part, moved) for part in (new.schema, new.output_schema))
        ready = replace(new, name=names.get(new, new.name), schema=schema, output_schema=output)
        if old:
            changed.append(_in_place_of(old, ready))
        else:
            added.append(ready)
    return project.with_changed(*changed).with_added(*added)


def _in_place_of(old: Definition, new: Definition) -> Definition:
    """An import may know nothing of approvals, risk or rules, so it must not weaken them."""
    named = {rule.name for rule in old.rules}
    return replace(
        new,
        id=old.id,
        results=old.results or new.results,
        side_effects=old.side_effects or new.side_effects,
        risk=max(old.risk, new.risk, key=RISKS.index),
        rules=(*old.rules, *(rule for rule in new.rules if rule.name not in named)),
    )


def _types_needed(incoming: list[Definition], wanted: set[Definition]) -> set[Definition]:
    """One walk for them all: in a large API, every tool leads to most of the types."""
    unseen = {new.name: new for new in incoming if new.kind == "type"}
    users = list(wanted)
    for user in users:
        for schema in (user.schema, user.output_schema) if unseen else ():
            names = set(referenced_names(schema)) - own_definitions(schema).keys()
            users += [unseen.pop(name) for name in names if name in unseen]
    return set(users)


def _the_same(project: Project, types: set[Definition]) -> set[Definition]:
    """Equal text is not enough: the types that one refers to must be the same too."""
    same = {new for new in types if compact(new.schema) == compact(project.types[new.name].schema)}
    while True:
        differing = {new.name for new in types - same}
        tainted = {new for new in same if not differing.isdisjoint(referenced_names(new.schema))}
        if not tainted:
            return same
        same -= tainted


def _free_names(project: Project, incoming: list[Definition], renaming: list[Definition]) -> dict[Definition, str]:
    taken = {kind: taken_names((*project.definitions, *incoming), kind) for kind in KINDS}
    names = {}
    for new in renaming:
        names[new] = free_name(new.name, taken[new.kind], max(_LONGEST_NAME, len(new.name)))
        taken[new.kind].add(names[new])
    return names
