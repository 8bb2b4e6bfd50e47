"""A JSON Schema on its own, taken as one definition."""

import re

from schemawright.app.formats.found import Entry, Found
from schemawright.app.lint.rules.validity import meant_type
from schemawright.app.project.model import Definition
from schemawright.app.schema import keywords as kw
from schemawright.app.schema.pointer import Json

_TELLING = {
    "properties": dict,
    "$defs": dict,
    "definitions": dict,
    "$ref": str,
    "anyOf": list,
    "oneOf": list,
    "allOf": list,
}


def is_schema(data: Json) -> bool:
    if not isinstance(data, dict) or not data:
        return False
    # Data files name their own schema in $schema too, so only JSON Schema's addresses count.
    if re.search(r"json-schema\.org|/self_desc|self-desc", str(data.get("$schema", ""))):
        return True
    keywords = sum(key in kw.STANDARD and key not in ("id", "title", "description") for key in data)
    strangers = sum(key not in kw.STANDARD and not key.startswith(("x-", "_")) for key in data)
    typed = any(name == meant_type(name) for name in kw.types_of(data))
    telling = any(isinstance(data.get(key), kind) for key, kind in _TELLING.items())
    if typed and (telling or data["type"] in ("object", "array")):
        return True
    if "type" in data and not any(map(meant_type, kw.types_of(data))) and not telling:
        return False
    return (telling or not kw.ASSERTIONS.isdisjoint(data.keys() - {"items", "format"})) and keywords > strangers


def read_schema(data: Json, name: str) -> Found | None:
    if not is_schema(data):
        return None
    title, description = data.get("title"), data.get("description")
    # A title such as "Order form" is a heading, not a name.
    name = title if isinstance(title, str) and re.fullmatch(r"[\w-]{1,64}", title, re.ASCII) else name
    definition = Definition(name, "tool", name, data, description if isinstance(description, str) else None)
    return Found("a JSON Schema", [Entry(definition, "", "")])
