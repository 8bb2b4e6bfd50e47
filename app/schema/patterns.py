"""Regular expressions as JSON Schema means them: ECMA-262, and never allowed to run away."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import regress

from schemawright.app.schema.document import SchemaError

LARGE_REPEAT = 256  # providers publish no number; this is where we start to warn
_TOKEN = re.compile(
    r"\\[pP]\{[^}]*\}|\\.|\[\^?(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|P?<|P=|[a-zA-Z-]+[:)])|\{\d+,?\d*\}|.", re.S
)
_ESCAPE = re.compile(r"\\[pP]\{[^}]*\}|\\.", re.S)


@lru_cache(maxsize=4096)
def ecma_fault(pattern: str) -> str | None:
    """Why the pattern is not ECMA-262, or None if it is."""
    try:
        regress.Regex(pattern, "u" if "\\p{" in pattern.lower() else "")
    except (regress.RegressError, UnicodeError) as error:
        return str(error)
    return None


@lru_cache(maxsize=4096)
def features(pattern: str) -> tuple[str, ...]:
    """The constructs in a pattern that some provider's engine lacks."""
    found = dict.fromkeys(feature for token in _TOKEN.findall(pattern) for feature in _features(token))
    tokens = _TOKEN.findall(pattern)
    if "^" in tokens[1:] or "$" in tokens[:-1]:
        found["inner anchor"] = None
    if tokens[:1] != ["^"] or tokens[-1:] != ["$"]:
        found["no anchors"] = None
    return tuple(found)


def _features(token: str) -> Iterator[str]:
    in_class = token.startswith("[")
    for escape in _ESCAPE.findall(token):
        if escape[1] in "pP":
            yield "Unicode property"
        elif escape[1] in "dDwWsS":
            yield "class shorthand"
        elif escape[1] in "bB" and not in_class:
            yield "word boundary"
        elif escape[1] in "123456789k" and not in_class:
            yield "backreference"
        elif escape[1].isdigit():
            yield "escaped digit"
    if token in ("^", "$"):
        yield "anchor"
    elif token in ("(?=", "(?!", "(?<=", "(?<!"):
        yield "lookaround"
    elif token in ("(?<", "(?P<"):
        yield "named group"
    elif token == "(?P=":
        yield "backreference"
    elif token.startswith("(?"):
        yield "inline flag"
    elif token.startswith("{") and any(int(bound[:9]) > LARGE_REPEAT for bound in re.findall(r"\d+", token)):
        yield "large repeat"


@lru_cache(maxsize=4096)
def matcher(pattern: str) -> Callable[[str], bool]:
    """Searches with a bounded engine. Text that would take too long to judge does not match."""
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for({"pattern": pattern}).is_valid
    except ValueError as error:
        raise SchemaError(f"The pattern {pattern} cannot be used: it is malformed or too large.") from error
