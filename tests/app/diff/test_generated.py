"""The verdicts against the validator, on seeded schemas that mix every keyword."""

import os
import random
from collections import Counter

import pytest

from schemawright.app.diff import SIDES, diff_schemas, verdict_of
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.samples import sample
from tests.app.diff.mutations import TYPES, faults, mutated

NAMES = ["a", "b", "ab"]
SCALARS = [None, True, False, -1, 0, 1, 2, 3, 4, 0.5, 1.5, 2.5, "", "a", "b", "ab", "abc", "7", "2027-01-15"]
DRAFTS = [f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7)]


def schema_of(chance, depth, inside=False):
    pick = chance.choice

    def part():
        return schema_of(chance, depth - 1, True)

    def branch():
        return schema_of(chance, depth - 1, inside)

    def names():
        return chance.sample(NAMES, chance.randint(1, 2))

    if inside and chance.random() < 0.08:
        return {"$ref": "#"}
    flat = [
        lambda: {"type": pick(TYPES)},
        lambda: {"type": chance.sample(TYPES, 2)},
        lambda: {"enum": chance.sample(SCALARS, 3)},
        lambda: {"const": pick(SCALARS)},
        lambda: {pick(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): pick([0, 1, 1.5, 3])},
        lambda: {"multipleOf": pick([0.5, 1, 2])},
        lambda: {pick(["min", "max"]) + pick(["Length", "Items", "Properties"]): chance.randint(0, 2)},
        lambda: pick([{"pattern": "^a"}, {"pattern": "b$"}, {"format": "date"}, {"uniqueItems": True}]),
        lambda: {"required": names()},
        lambda: {"dependentRequired": {pick(NAMES): names()}},
        lambda: {pick(["additionalProperties", "unevaluatedProperties", "items"]): False},
    ]
    nested = [
        *[lambda: {"type": "object", "properties": {name: part() for name in names()}}] * 3,
        lambda: {"patternProperties": {pick(["^a", "b$"]): part()}},
        lambda: {pick(["additionalProperties", "items", "contains", "propertyNames"]): part()},
        lambda: {"prefixItems": [part() for _ in names()]},
        *[lambda: {pick(["anyOf", "oneOf", "allOf"]): [branch() for _ in range(chance.randint(1, 3))]}] * 2,
        lambda: pick([{"not": branch()}, {"if": branch(), "then": branch()}, {"dependentSchemas": {"a": branch()}}]),
    ]
    made = {}
    for _ in range(chance.randint(1, 3)):
        made |= pick(flat + nested * 2 if depth > 0 else flat)()
    return made


def value_of(chance, depth=2):
    kind, size = chance.random() if depth else 0, chance.randint(0, 3)
    if kind < 0.4:
        return chance.choice(SCALARS)
    if kind < 0.6:
        return [value_of(chance, depth - 1) for _ in range(size)]
    return {name: value_of(chance, depth - 1) for name in chance.sample([*NAMES, "c"], size)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCHEMAWRIGHT_DIFF_SEEDS", "2"))))
def test_no_value_contradicts_a_verdict(seed):
    chance, seen = random.Random(seed), Counter()
    values = SCALARS + [value_of(chance) for _ in range(80)]
    for _ in range(100):
        old = schema_of(chance, 2)
        new = chance.choice([mutated(old, chance)[1], old | schema_of(chance, 1), schema_of(chance, 1)])
        if chance.random() < 0.1 and "'items': False" not in str(new):
            new = new | {"$schema": chance.choice(DRAFTS)}
        contracts = [Contract("", schema) for schema in (old, new)]
        own = [sample(contract, chance, fill=0.6) for contract in contracts for _ in range(2)]
        differences = diff_schemas(old, new, assume=False)
        assert not list(faults(differences, *(c.validator.is_valid for c in contracts), values + own)), (old, new)
        seen.update(verdict_of(differences, [side]) for side in SIDES)
    assert min(seen["safe"], seen["breaks"]) > 2 * seen["unknown"]  # "unknown" throughout would pass the above
