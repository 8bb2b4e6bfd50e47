"""Made-up values for a schema: to try it out, and to test adapters with."""

import math
import random
import string
from typing import Any, cast

from schemawright.app.schema import keywords as kw
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.document import Node, SchemaError
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.upgrade import upgraded

_TRIES = 30
_DEEPEST = 7
_BUDGET = 20_000  # values, after which only required ones are made
_REPEATS = 10_000  # for one pattern
_FORMATS = {
    "date-time": "2027-01-15T09:30:00Z", "date": "2027-01-15", "time": "09:30:00Z", "duration": "P3D",
    "email": "name@example.com", "idn-email": "name@example.com", "hostname": "example.com",
    "idn-hostname": "example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "uri": "https://example.com/a",
    "iri": "https://example.com/a", "uuid": "3e4666bf-d5e5-4aa7-b8ce-cefe41c7568a", "json-pointer": "/a",
    "relative-json-pointer": "0/a",
}  # fmt: skip
_WORDS = ("alpha", "bravo", "cedar", "delta", "ember", "fjord")
_ANY = Node({}, "")


def sample(contract: Contract, chance: random.Random, *, fill: float = 1.0) -> Json:
    """A valid value if one turns up in a few tries, or else the last try. `fill` is the share of optionals given."""
    value = None
    for attempt in range(_TRIES):
        sampler = _Sampler(chance, fill if attempt < _TRIES // 2 else fill / 3)
        try:
            value = sampler.value([contract.document.root], 0)
        except (TypeError, ValueError, ArithmeticError) as error:
            raise SchemaError("The schema is not valid JSON Schema. Lint shows where.") from error
        if sampler.budget < -_BUDGET or contract.validator.is_valid(value):
            break
    return value


class _Rationed:
    """A source of chance that runs dry, since nested repeats such as (((a+)+)+)+ multiply without end."""

    def __init__(self, chance: random.Random) -> None:
        self._chance, self._left = chance, _REPEATS

    def randint(self, least: int, most: int) -> int:
        self._left -= (times := self._chance.randint(least, most))
        if self._left < 0:
            raise OverflowError
        return times

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chance, name)


class _Sampler:
    def __init__(self, chance: random.Random, fill: float) -> None:
        self.chance, self.fill = chance, fill
        self.budget = _BUDGET

    def value(self, nodes: list[Node], depth: int) -> Json:
        self.budget -= 1
        if depth > 4 * _DEEPEST or self.budget < -_BUDGET:  # required recursion never ends
            return None
        parts = self._parts(nodes)
        merged: dict[str, Any] = {}
        for part in parts:
            merged = upgraded(part.schema) | merged
        if choices := kw.choices_of(merged):
            return self.chance.choice(choices)
        stated = [kw.types_of(part.schema) for part in parts if "type" in part.schema]
        kinds = min(stated, key=len) if stated else kw.implied_types(merged)
        kinds = kinds or ["string", "number", "boolean", "null", *["array", "object"] * (depth < 3)]
        match self.chance.choice(kinds if depth or "object" not in kinds else ["object"]):
            case "object":
                return self._object(parts, depth)
            case "array":
                return self._array(parts, merged, depth)
            case "string":
                return self._string(merged)
            case "integer" | "number" as kind:
                return self._number(merged, kind == "integer")
            case "boolean":
                return self.chance.random() < 0.5
        return None

    def _parts(self, nodes: list[Node]) -> list[Node]:
        parts = list(nodes)
        for node in parts:
            branches = [self.chance.choice(found) for word in ("anyOf", "oneOf") if (found := node.many(word))]
            parts += [part for part in (node.target, *node.many("allOf"), *branches) if part and part not in parts]
        return parts

    def _wanted(self, depth: int) -> bool:
        return depth < _DEEPEST and self.budget > 0 and self.chance.random() < self.fill

    def _object(self, parts: list[Node], depth: int) -> Json:
        fields: dict[str, list[Node]] = {}
        for part in parts:
            for name, child in part.named("properties").items():
                fields.setdefault(name, []).append(child)
        required = [name for part in parts for name in kw.required_of(part.schema)]
        names = [name for name in dict.fromkeys([*fields, *required]) if name in required or self._wanted(depth)]
        value = {name: self.value(fields.get(name, [_ANY]), depth + 1) for name in names}
        others = [node for part in parts if (node := part.one("additionalProperties"))]
        patterns = [node for part in parts for node in part.many("patternProperties")]
        for node in patterns if self._wanted(depth) else ():
            value.setdefault(self._matching(node.key or ""), self.value([node], depth + 1))
        is_map = bool(others) or (depth > 0 and not fields and not patterns)
        if is_map and all(node.raw is not False for node in others) and self._wanted(depth):
            for key in self.chance.sample(_WORDS, 2):
                value.setdefault(key, self.value(others or [_ANY], depth + 1))
        return value

    def _array(self, parts: list[Node], merged: dict[str, Any], depth: int) -> Json:
        first = next((found for part in parts if (found := part.many("prefixItems") or part.many("items"))), [])
        rest = [node for part in parts if (node := part.one("items") or part.one("additionalItems"))]
        length = max(int(merged.get("minItems", 0)), len(first) or self._wanted(depth) * self.chance.randint(1, 2))
        length = min(length, int(merged.get("maxItems", length)), 1000)
        return [self.value(first[n : n + 1] or rest or [_ANY], depth + 1) for n in range(length)]

    def _string(self, merged: dict[str, Any]) -> str:
        if merged.get("format") in _FORMATS:
            return _FORMATS[merged["format"]]
        if isinstance(merged.get("pattern"), str):
            return self._matching(merged["pattern"])
        word = self.chance.choice(_WORDS).ljust(min(int(merged.get("minLength", 0)), 10_000), "x")
        return word[: int(merged["maxLength"])] if "maxLength" in merged else word

    def _matching(self, pattern: str) -> str:
        import rstr

        try:
            return str(
                rstr.Rstr(cast(random.Random, _Rationed(self.chance)), printable=string.ascii_letters).xeger(pattern)
            )
        except Exception:  # it reads Python's syntax, and fails in many ways on the rest
            return self.chance.choice(_WORDS)

    def _number(self, merged: dict[str, Any], whole: bool) -> Json:
        low = merged.get("minimum", merged.get("exclusiveMinimum"))
        high = merged.get("maximum", merged.get("exclusiveMaximum"))
        low = low if low is not None else min(1, high - 10) if high is not None else 1
        high = min(high, max(low, 0) + 20) if high is not None else low + 20
        low = max(low, high - 20)
        step = merged.get("multipleOf") or (1 if whole else 0.25 if high - low >= 1 else (high - low) / 4 or 1)
        first, last = math.ceil(low / step), math.floor(high / step)
        number = round(self.chance.randint(first, last) * step, 10) if first <= last else low
        return int(number) if whole or number == int(number) else number
