"""Regular expressions as JSON Schema means them: ECMA-262, and never allowed to run away."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import regress

from schemawright.app.schema.document import SchemaError

LARGE_REPEAT = 256  # providers publish no number; this is where we start to warn
HUGE_REPEAT = 1000  # and this is large on any reading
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
    tokens = _TOKEN.findall(pattern)
    found = dict.fromkeys(feature for token in tokens for feature in _features(token))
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
    elif token.startswith("{"):
        most = max((int(bound[:9]) for bound in re.findall(r"\d+", token)), default=0)
        if most > LARGE_REPEAT:
            yield "huge repeat" if most >= HUGE_REPEAT else "large repeat"


@lru_cache(maxsize=4096)
def matcher(pattern: str) -> Callable[[str], bool]:
    """Searches with a bounded engine. Text that would take too long to judge does not match."""
    import jsonschema_rs

    try:
        return text_check(jsonschema_rs.validator_for({"pattern": pattern}).is_valid)
    except ValueError as error:
        raise SchemaError(f"The pattern {pattern} cannot be used: it is malformed or too large.") from error


def text_check(check: Callable[[str], bool]) -> Callable[[str], bool]:
    """JSON can spell half of a surrogate pair, which a native engine cannot take."""
    return lambda text: check(text.encode(errors="replace").decode())
