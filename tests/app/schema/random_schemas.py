"""Seeded random schemas in every draft, made to be awkward, and random values to go with them."""

import random

from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.document import Document
from schemawright.app.schema.keywords import STANDARD
from schemawright.app.schema.samples import sample
from schemawright.app.schema.values import TYPES, unique

DRAFTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
# Plain names, illegal ones, keywords, and those that the adapter invents.
NAMES = (
    "a", "b", "c", "a", "b", "c", "kind", "value", "key", "entries", "other_fields", "rest", "item_1", "as_list",
    "as_object", "as_string", "page[size]", "page_size", "$ref", "a/b~", "größe", "", "required", "type", "1st",
)  # fmt: skip
SCALARS = (None, True, False, 0, 1, 2, -3, 2.5, "", "a", "b", "null", "{}", "[1]", 'say "hi"', "alpha")
PATTERNS = ("^[a-z]+$", "^a", "^(?!b)[a-z]{1,5}$", r"^\w+$", "a$")


class Generator:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.draft = chance.choice([4, 6, 7, 2019, 2020, 2020, 2020, 2020])
        self.references = []

    def maybe(self, share=0.3):
        return self.chance.random() < share

    def some(self, **keywords):
        return {key: value for key, value in keywords.items() if self.maybe(0.2)}

    def document(self):
        chance = self.chance
        root = self.object(3) if self.maybe(0.7) else self.schema(3)
        if not isinstance(root, dict):
            return root
        if self.references or self.maybe(0.1):
            names = chance.sample(["A", "Node", "AnyValue", "Part", "a b"], 2)
            root["definitions" if self.draft <= 7 else "$defs"] = {name: self.schema(2) for name in names}
        if self.draft != 2020 or self.maybe():
            root["$schema"] = DRAFTS[self.draft]
        for reference in self.references:
            del reference["$ref"]
        nodes = [node for node in Document(root).nodes.values() if isinstance(node.raw, dict)]
        shared = [node for node in nodes if node.keyword in ("$defs", "definitions")]
        for reference in self.references:
            target = chance.choice(shared if shared and self.maybe(0.7) else nodes)
            reference["$ref"] = "#" + target.pointer.replace(" ", "%20").replace("^", "%5E").replace("[", "%5B")
            if Document(root).endless or not reference["$ref"].isascii() or set(reference["$ref"]) & set("]\\{"):
                del reference["$ref"]
        return root

    def schema(self, depth):
        if self.draft > 4 and self.maybe(0.04):
            return self.maybe(0.7)
        kinds = [self.scalar] * 4 + [self.choices, self.choices, self.reference, self.anything]
        kinds += [self.object, self.object, self.object, self.array, self.array, self.union, self.union] * (depth > 0)
        kinds += [self.all_of] * (depth > 0)
        schema = self.chance.choice(kinds)(depth)
        if isinstance(schema.get("type"), str) and self.maybe(0.2):
            schema["type"] = list(dict.fromkeys([schema["type"], self.chance.choice([*TYPES, "null", "null", "null"])]))
        elif self.maybe(0.07):
            schema.pop("type", None)
        if self.maybe():
            notes = {"description": "Some words.", "title": "Title", "default": None, "examples": [1], "x-ui": 1}
            schema.update(self.chance.sample(sorted(notes.items()), 2))
        if depth > 0 and self.maybe(0.04):
            schema["not"] = self.schema(0)
        return schema

    def anything(self, depth):
        return {}

    def scalar(self, depth):
        chance = self.chance
        kind = chance.choice(["string", "string", "integer", "number", "boolean", "null"])
        if kind == "string":
            formats = chance.choice(["date", "uri", "uuid", "colour"])
            return {"type": kind} | self.some(
                minLength=1, maxLength=40, pattern=chance.choice(PATTERNS), format=formats
            )
        if kind in ("boolean", "null"):
            return {"type": kind}
        bounds = self.some(minimum=chance.randint(0, 2), maximum=chance.randint(5, 9), multipleOf=2)
        if self.draft > 4:
            bounds |= self.some(exclusiveMinimum=chance.randint(0, 2), exclusiveMaximum=chance.randint(5, 9))
        elif "minimum" in bounds:
            bounds["exclusiveMinimum"] = self.maybe(0.6)
        return {"type": kind} | bounds

    def choices(self, depth):
        if self.maybe(0.5):
            return {"type": "string", "enum": self.chance.sample(["a", "b", "c", "null"], self.chance.randint(1, 2))}
        values = unique(random_value(self.chance, self.maybe()) for _ in range(3))
        return {"const": values[0]} if self.maybe() else {"enum": values}

    def reference(self, depth):
        self.references.append(schema := {"$ref": "#"} | (self.scalar(0) if self.maybe(0.15) else {}))
        return schema

    def object(self, depth):
        chance = self.chance
        names = list(dict.fromkeys(chance.choices(NAMES, k=chance.randint(0, 3))))
        schema = {"type": "object"}
        if names or self.maybe():
            schema["properties"] = {name: self.schema(depth - 1) for name in names}
        if required := [name for name in names if self.maybe(0.5)] + ["extra"] * self.maybe(0.05):
            schema["required"] = required
        if self.maybe(0.55):
            schema["additionalProperties"] = self.maybe(0.2) if self.maybe(0.7) else self.schema(depth - 1)
        if self.maybe(0.1):
            schema["patternProperties"] = {chance.choice(PATTERNS): self.schema(depth - 1)}
        if self.maybe(0.1):
            schema[chance.choice(["anyOf", "oneOf", "allOf"])] = [self.object(depth - 1) for _ in range(2)]
        if self.maybe(0.2):
            schema.update(self.object_rule(depth))
        return schema

    def object_rule(self, depth):
        match self.chance.randrange(7):
            case 0:
                return {"if": {"required": ["a"]}, "then": self.object(depth - 1)}
            case 1:
                return {"dependencies" if self.draft <= 7 else "dependentRequired": {"a": ["b"]}}
            case 2:
                return {"dependencies" if self.draft <= 7 else "dependentSchemas": {"a": self.object(depth - 1)}}
            case 3:
                return {"propertyNames": self.chance.choice([{"maxLength": 6}, {"enum": ["a", "alpha", ""]}])}
            case 4:
                return {"unevaluatedProperties": False if self.maybe(0.6) else self.schema(0)}
            case 5:
                return {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
        return self.some(minProperties=1) | {"maxProperties": 4}

    def array(self, depth):
        schema = {"type": "array"} | self.some(minItems=self.chance.randint(1, 2), maxItems=3, uniqueItems=True)
        first, rest = ("prefixItems", "items") if self.draft == 2020 else ("items", "additionalItems")
        if self.maybe():
            schema[first] = [self.schema(depth - 1) for _ in range(self.chance.randint(1, 2))]
            if self.maybe(0.6):
                schema[rest] = False if self.maybe(0.5) else self.schema(depth - 1)
        elif self.maybe(0.85):
            schema["items"] = self.schema(depth - 1)
        if self.maybe(0.1):
            schema[self.chance.choice(["contains", "unevaluatedItems"])] = self.schema(0)
        return schema

    def union(self, depth):
        branches = [self.schema(depth - 1) for _ in range(self.chance.randint(1, 3))]
        return {self.chance.choice(["anyOf", "anyOf", "oneOf"]): branches + [{"type": "null"}] * self.maybe()}

    def all_of(self, depth):
        member = self.chance.choice([self.object, self.object, self.array, self.scalar, self.schema])
        return {"allOf": [member(depth - 1) for _ in range(self.chance.randint(1, 2))]}


def random_schema(seed):
    return Generator(seed).document()


def random_value(chance, depth=2):
    kind = chance.randrange(4) if depth > 0 else 0
    if kind < 2:
        return chance.choice(SCALARS)
    items = [random_value(chance, depth - 1) for _ in range(chance.randint(0, 3))]
    return items if kind == 2 else {chance.choice(NAMES): item for item in items}


def places(value, pointer=""):
    yield pointer
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, member in members:
        yield from places(member, pointers.join(pointer, step))


def mutated(value, chance):
    """With one part replaced, added or removed."""
    pointer = chance.choice(list(places(value)))
    part = pointers.get(value, pointer)
    if isinstance(part, dict) and chance.random() < 0.7:
        name = chance.choice([*part, chance.choice(NAMES)])
        part = pointers.without(part, name) if name in part else part | {name: random_value(chance, 1)}
    elif isinstance(part, list) and chance.random() < 0.7:
        part = chance.choice([part[:-1], part + part[-1:], [*part, random_value(chance, 1)]])
    else:
        part = random_value(chance, 1)
    return pointers.put(value, pointer, part)


def values_for(schema, seed, count=6):
    """Values that are mostly valid, and near misses."""
    chance, contract = random.Random(seed), Contract("sample", schema)
    made = [sample(contract, chance, fill=(1, 0.5, 0.2)[number % 3]) for number in range(count)]
    made = [value for value in made if len(list(places(value))) < 200]
    return unique(made + [mutated(value, chance) for value in made * 2])


def damaged_schema(seed):
    """A schema with one or two keywords set to any JSON at all."""
    chance, schema = random.Random(seed), random_schema(seed)
    for _ in range(chance.randint(1, 2)):
        node = chance.choice(list(Document(schema).nodes.values()))
        keyword = chance.choice(list(node.schema) if node.schema and chance.random() < 0.4 else sorted(STANDARD))
        schema = pointers.put(schema, node.pointer, node.schema | {keyword: random_value(chance)})
    return schema
