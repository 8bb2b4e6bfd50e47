"""Printing text that other people and models wrote, without letting it drive the terminal."""

import re
import sys

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """In JSON these escapes stand for the same characters, so JSON keeps its meaning."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def show(text: str) -> None:
    print(inert(text))


def say(text: str) -> None:
    print(inert(text), file=sys.stderr)


def place_name(definition: str | None, pointer: str | None) -> str:
    """Such as refund_order.lines[].quantity."""
    from schemawright.app.schema.document import field_name

    return ".".join(filter(None, [definition, field_name(pointer or "")]))
