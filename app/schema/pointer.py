"""JSON Pointers, and edits that leave the original value untouched."""

from collections.abc import Iterable
from typing import Any

Json = Any


def join(base: str, *steps: str | int) -> str:
    for step in steps:
        step = str(step)
        base += "/" + (step.replace("~", "~0").replace("/", "~1") if "/" in step or "~" in step else step)
    return base


def split(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def parent(pointer: str, levels: int = 1) -> str:
    return pointer.rsplit("/", levels)[0]


def within(pointer: str, ancestor: str) -> bool:
    return pointer == ancestor or pointer.startswith(ancestor + "/")


def nearest(pointer: str, known: Iterable[str]) -> str:
    """The pointer itself if it is known, else its closest known ancestor, else the root."""
    while pointer and pointer not in known:
        pointer = parent(pointer)
    return pointer


def get(document: Json, pointer: str) -> Json:
    """Raises LookupError if nothing is there."""
    for step in split(pointer):
        document = document[_key(document, step)]
    return document


def exists(document: Json, pointer: str) -> bool:
    try:
        get(document, pointer)
    except LookupError:
        return False
    return True


def put(document: Json, pointer: str, value: Json) -> Json:
    """A copy with `value` at `pointer`. All that is off the path is shared with the original."""
    return _put(document, split(pointer), value)


def _put(document: Json, steps: list[str], value: Json) -> Json:
    if not steps:
        return value
    key = _key(document, steps[0])
    copy = document.copy()
    copy[key] = _put(document[key], steps[1:], value) if steps[1:] else value
    return copy


def _key(container: Json, step: str) -> str | int:
    if isinstance(container, dict):
        return step
    if isinstance(container, list) and step.isdecimal() and len(step) < 10:
        return int(step)
    raise LookupError(step)


def without(mapping: dict[str, Json], *keys: str) -> dict[str, Json]:
    unwanted = set(keys)
    return {key: value for key, value in mapping.items() if key not in unwanted}


def renamed(mapping: dict[str, Json], old: str, new: str) -> dict[str, Json]:
    """Keeps the key's place, because models write properties in schema order."""
    return {new if key == old else key: value for key, value in mapping.items()}
