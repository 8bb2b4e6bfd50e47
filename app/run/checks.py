"""The validation layers that a call or a structured answer must pass: parsed, then valid against the source."""

import json
from dataclasses import dataclass

from schemawright.app.adapt import Cost, DecodeError
from schemawright.app.adapt.decoder import parse_json
from schemawright.app.adapt.request import Sent
from schemawright.app.project.model import Definition
from schemawright.app.schema.document import SchemaError
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.validate import Problem
from schemawright.app.schema.values import brief, listing, shorten
from schemawright.providers.messages import Call

_MOST_REPORTED = 10
_DEEPEST = 100  # levels. Much deeper, and a value could be neither decoded nor shown.


@dataclass(frozen=True)
class Check:
    name: str  # the definition's own, or whatever the model called an unknown tool
    text: str  # as the model wrote it
    definition: Definition | None = None
    call: Call | None = None  # None for an answer
    value: Json = None  # in the source's shape
    parse_error: str = ""
    problems: tuple[Problem, ...] = ()
    unenforced: int = 0  # places where only this check holds the model to the source schema

    @property
    def passed(self) -> bool:
        return not self.parse_error and not self.problems

    @property
    def feedback(self) -> str:
        """What the model is told, so that it can try again."""
        if self.parse_error:
            return f"{self.parse_error} You wrote: {shorten(self.text, 500)}"
        listed = "\n".join(f"- {problem}" for problem in self.problems[:_MOST_REPORTED])
        return f"{'The arguments do' if self.call else 'The answer does'} not match the schema.\n{listed}"


def check_call(call: Call, tools: dict[str, tuple[Definition, Sent]]) -> Check:
    if call.name not in tools:
        known = f"The tools are {listing(tools, most=30)}." if tools else "There are no tools."
        return Check(
            call.name, call.arguments, call=call, parse_error=f"There is no tool named {brief(call.name)}. {known}"
        )
    return check_value(call.arguments, *tools[call.name], call)


def _too_deep(value: Json, room: int = _DEEPEST) -> bool:
    if not isinstance(value, dict | list):
        return False
    return room == 0 or any(
        _too_deep(item, room - 1) for item in (value.values() if isinstance(value, dict) else value)
    )


def check_value(text: str, definition: Definition, sent: Sent, call: Call | None = None) -> Check:
    def result(value: Json = None, parse_error: str = "", problems: tuple[Problem, ...] = ()) -> Check:
        unenforced = sum(change.cost in (Cost.LOCAL, Cost.TEXT) for change in sent.changes)
        return Check(definition.name, text, definition, call, value, parse_error, problems, unenforced)

    try:
        wire = parse_json(text)
        if _too_deep(wire):
            return result(parse_error=f"This is nested more than {_DEEPEST} levels deep.")
        if call and not isinstance(wire, dict):
            return result(parse_error="The arguments must be a JSON object.")
        if _too_deep(value := sent.adapted.decode(wire)):  # JSON text inside it can go deeper still
            return result(parse_error=f"This is nested more than {_DEEPEST} levels deep.")
    except DecodeError as error:
        return result(parse_error=str(error))
    except ValueError as error:
        reason = f"{error.msg} at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        return result(parse_error=f"This is not valid JSON: {reason}.")
    try:
        return result(value, problems=tuple(sent.source.validator.problems(value)))
    except SchemaError as error:  # what cannot be checked does not pass
        return result(value, problems=(Problem(str(error), "", ""),))
