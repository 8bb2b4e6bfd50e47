"""A project's tools, answering with their canned results once a call has passed the three layers."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from schemawright.app.adapt.decoder import parse_json
from schemawright.app.formats.export_json import Selection, outgoing
from schemawright.app.project.bundle import output_schema_of
from schemawright.app.project.model import Definition, Project, Rule
from schemawright.app.run.checks import Check, check_value
from schemawright.app.run.results import canned, matching
from schemawright.app.run.rules import Facts, Verdict, judge
from schemawright.app.schema.document import SchemaError
from schemawright.app.schema.pointer import Json, without
from schemawright.app.schema.validate import Validator
from schemawright.app.schema.values import compact
from schemawright.providers.messages import Call
from schemawright.providers.targets import get_target

_TEXT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\'""")
_CONVERSATION = re.compile(r"(?<![\w.])conversation\b")


class StandIn:
    """Raises AdaptError if a tool cannot be offered over MCP. What only the operator should know goes to `say`."""

    def __init__(self, project: Project, tools: Sequence[Definition], say: Callable[[str], None]) -> None:
        self.project, self._say = project, say
        going = outgoing(Selection(project, tools, None, get_target("mcp")))
        self.listed: dict[str, dict[str, Json]] = {tool["name"]: tool for tool in going.body["tools"]}
        self._tools = {sent.name: (tool, sent) for tool, sent in zip(tools, going.tools, strict=True)}
        self._rules = {tool.id: list(self._judged_here(tool)) for tool in tools}
        self._served: list[dict[str, Json]] = []
        for note in going.notes:
            say(note)
        for name, tool in self.listed.items():
            if "outputSchema" in tool and not _takes_output(tool, modern=False):
                say(f"{name}: clients of the 2025 revisions cannot take its output schema, and get text alone.")

    def _judged_here(self, tool: Definition) -> Iterator[Rule]:
        for rule, verdict in zip(tool.rules, judge(tool.rules, {}, Facts()), strict=True):
            if _CONVERSATION.search(_TEXT.sub("", verdict.expression)):
                self._say(f'{tool.name}: the rule "{rule.name}" is skipped, as a server cannot see the conversation.')
            else:
                yield rule

    def listing(self, modern: bool) -> list[dict[str, Json]]:
        return [tool if _takes_output(tool, modern) else without(tool, "outputSchema") for tool in self.listed.values()]

    async def call(self, name: str, arguments: dict[str, Json], modern: bool) -> dict[str, Json]:
        """The result as MCP has it."""
        tool, sent = self._tools[name]
        text = compact(arguments)
        check = check_value(text, tool, sent, Call("", name, text))
        if not check.passed:
            return _reply(f"The call did not run. {check.feedback}", is_error=True)
        if reasons := list(self._objections(tool, check)):
            return _reply("\n".join(["The call did not run.", *reasons]), is_error=True)
        result = await canned(check)
        reply, value = _reply(result.content, result.is_error), _readings(result.content)[0]
        if tool.output_schema is not None and not result.is_error:
            value, faults = self._fitted(tool, result.content)
            if faults:
                what = "The canned result" if matching(check) else f"No result is defined for {name}. The placeholder"
                return _reply("\n- ".join([f"{what} does not match the output schema.", *faults]), is_error=True)
            if _takes_output(self.listed[name], modern):
                reply["structuredContent"] = value
        self._served.append({"tool": tool.name, "arguments": check.value, "result": value, "is_error": result.is_error})
        return reply

    def _objections(self, tool: Definition, check: Check) -> Iterator[str]:
        facts = Facts(results=self._served, user=self.project.user)
        for verdict in judge(self._rules[tool.id], check.value, facts):
            if not verdict.holds and verdict.effect == "warn":
                self._say(f"{tool.name}: {_why(verdict)}")
            elif not verdict.holds:
                yield _why(verdict)

    def _fitted(self, tool: Definition, content: str) -> tuple[Json, list[str]]:
        """The content as a value of the output schema, or else what is wrong with it."""
        readings = _readings(content)
        try:
            validator = Validator(output_schema_of(self.project, tool))
            for value in readings:
                if not list(validator.problems(value)):
                    return value, []
            return None, [str(problem) for problem in validator.problems(readings[0])][:10]
        except SchemaError as error:
            return None, [str(error)]


def _readings(content: str) -> list[Json]:
    """Text such as 42 may be meant as JSON or as itself."""
    with suppress(ValueError):
        return [parse_json(content), content]
    return [content]


def _takes_output(tool: dict[str, Json], modern: bool) -> bool:
    """Older clients refuse the whole list over one output schema that is not an object of plain properties."""
    schema = tool.get("outputSchema")
    if modern or not isinstance(schema, dict):
        return isinstance(schema, dict)
    properties = schema.get("properties", {})
    plain = isinstance(properties, dict) and all(isinstance(item, dict) for item in properties.values())
    return plain and schema.get("type") == "object"


def _why(verdict: Verdict) -> str:
    outcome = "does not hold" if verdict.evaluated else "cannot be evaluated"
    if verdict.effect == "review":
        outcome = "asks for a person's review, and there is nobody here to ask"
    return f'The rule "{verdict.name}" {outcome}. {verdict.detail}'.strip()


def _reply(text: str, is_error: bool) -> dict[str, Json]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}
