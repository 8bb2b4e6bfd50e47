"""Data as people really save it: JSON, JSON with comments, a Python literal or YAML, perhaps in a Markdown fence."""

import ast
import json
import math
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from schemawright.app.adapt.decoder import parse_json
from schemawright.app.project.spans import Span, duplicate_key, line_of, spans
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import brief
from schemawright.providers.errors import SchemawrightError

MAX_NESTING = 200
MAX_VALUES = 5_000_000
_FENCE = re.compile(r"^(```+|~~~+)[^\n]*\n(.*?)^\1[ \t]*$", re.S | re.M)
_BRACKETED = re.compile(r"(?:\s|//[^\n]*|#[^\n]*|/\*.*?\*/)*+[\[{]", re.S)


class ParseError(SchemawrightError):
    def __init__(self, reason: str, line: int | None = None, column: int = 1) -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)
        self.reason, self.line, self.column = reason, line, column


@dataclass(frozen=True)
class Parsed:
    value: Json
    text: str  # with blank lines in place of anything around a fence, so that line numbers hold
    syntax: Literal["json", "loose", "yaml"]  # only "json" can be written back without losing comments

    @cached_property
    def _spans(self) -> dict[str, Span]:
        return spans(self.text)

    @cached_property
    def _yaml_root(self) -> Any:
        return _yaml().compose(self.text)

    def line(self, pointer: str) -> int:
        if self.syntax != "yaml":
            return self._spans[pointers.nearest(pointer, self._spans)].line
        node = marked = self._yaml_root
        for step in pointers.split(pointer):
            members = node.value if isinstance(node.value, list) else []
            pairs = members if node.id == "mapping" else [(item, item) for item in members]
            names = [key.value if node.id == "mapping" else str(index) for index, (key, _) in enumerate(pairs)]
            if step not in names:
                break
            marked, node = pairs[names.index(step)]
        return int(marked.start_mark.line) + 1


def to_text(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ParseError("this is not UTF-8 or UTF-16 text. Save the file as UTF-8.", line) from error


def parse(content: bytes | str) -> Parsed:
    text = to_text(content) if isinstance(content, bytes) else content.removeprefix("\ufeff")
    text = whole = re.sub("\r\n?", "\n", text)
    if not text.strip():
        raise ParseError("it is empty.")
    if (
        not _BRACKETED.match(text)
        and not re.match(r"\s*(---|[\w$-]+:\s*\S*\n)", text)
        and (fence := _FENCE.search(text))
    ):
        text = "\n" * text.count("\n", 0, fence.start(2)) + fence[2]
    if not _BRACKETED.match(text):
        return Parsed(_plain(_read_yaml(text)), text, "yaml")
    try:
        return Parsed(_nested_within_limit(parse_json(text)), text, "json" if text is whole else "loose")
    except ValueError as error:
        strict_error = error
    if repeated := duplicate_key(text):
        raise ParseError(f"the key {brief(repeated[0])} appears twice in one object.", repeated[1])
    if not isinstance(strict_error, json.JSONDecodeError):
        raise ParseError(f"{strict_error}.")
    return Parsed(_plain(_read_loose(text, strict_error)), text, "loose")


def _read_loose(text: str, strict_error: json.JSONDecodeError) -> Any:
    import pyjson5

    try:
        return pyjson5.decode(text, MAX_NESTING)
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error))
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass
    # The lenient parser gets past comments, so if it stops later, that is where the fault is.
    if near and line_of(text, int(near[1]) - 1) > strict_error.lineno and re.search(r"//|/\*|,\s*[\]}]", text):
        raise ParseError("this is not valid JSON.", line_of(text, int(near[1]) - 1))
    if re.search(r"^(<{7}|={7}|>{7})", text[strict_error.pos :].lstrip()):
        raise ParseError("the file holds an unresolved merge conflict.", strict_error.lineno)
    reason = strict_error.msg.removesuffix(" at").removesuffix(" starting")
    raise ParseError(
        f"this is not valid JSON ({reason[0].lower()}{reason[1:]}).", strict_error.lineno, strict_error.colno
    )


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe")
    # A date is text in JSON.
    yaml.constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    yaml.constructor.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)
    return yaml


def _read_yaml(text: str) -> Any:
    from ruamel.yaml.error import YAMLError

    try:
        with warnings.catch_warnings(action="ignore"):
            return _yaml().load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
        raise ParseError(f"this is not JSON, nor YAML ({problem.splitlines()[0]}).", mark and mark.line + 1) from error
    except RecursionError as error:
        raise ParseError(f"it is nested more than {MAX_NESTING} levels deep.") from error


def _nested_within_limit(value: Json) -> Json:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            item
            for held in level
            for item in (held.values() if type(held) is dict else held)
            if type(item) in (dict, list)
        ]
        if not level:
            return value
    raise ParseError(f"it is nested more than {MAX_NESTING} levels deep.")


def _plain(value: Any) -> Json:
    """A tree of JSON's own types, in which YAML's aliases are written out."""
    sizes: dict[int, int] = {}

    def size(item: Any, depth: int) -> int:
        if depth > MAX_NESTING:
            raise ParseError(f"it is nested more than {MAX_NESTING} levels deep.")
        if isinstance(item, dict | list | tuple) and id(item) not in sizes:
            sizes[id(item)] = 1 + sum(
                size(inner, depth + 1) for inner in (item.values() if isinstance(item, dict) else item)
            )
        return sizes.get(id(item), 1)

    def copy(item: Any) -> Json:
        if isinstance(item, dict):
            return {key if isinstance(key, str) else json.dumps(copy(key)): copy(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [copy(inner) for inner in item]
        if item is None or isinstance(item, str | int) or (isinstance(item, float) and math.isfinite(item)):
            return item
        raise ParseError(f"it holds {item!r:.40}, which JSON cannot express.")

    if size(value, 0) > MAX_VALUES:
        raise ParseError(f"its aliases expand to more than {MAX_VALUES:,} values.")
    return copy(value)
