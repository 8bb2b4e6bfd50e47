"""Silencing a rule for one field, in a `$comment`, so that it moves with the field and works in plain files."""

import re

from schemawright.app.schema.pointer import Json, without

SILENCER = "a comment that only silences rules"
_MARK = re.compile(r"\s*schemawright: ignore ([a-z-]+(?:, *[a-z-]+)*)")


def silenced_rules(schema: Json) -> list[str]:
    comment = schema.get("$comment") if isinstance(schema, dict) else None
    found = _MARK.search(comment) if isinstance(comment, str) else None
    return re.split(", *", found[1]) if found else []


def only_silences(comment: Json) -> bool:
    return isinstance(comment, str) and bool(_MARK.fullmatch(comment))


def with_silenced(schema: dict[str, Json], rules: list[str]) -> dict[str, Json]:
    comment = _MARK.sub("", str(schema.get("$comment", "")))
    if rules:
        comment = f"{comment} schemawright: ignore {', '.join(dict.fromkeys(rules))}".strip()
    return schema | {"$comment": comment} if comment else without(schema, "$comment")
