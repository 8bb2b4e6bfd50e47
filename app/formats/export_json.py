"""Definitions as JSON in a target's envelope, ready to merge into a request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from schemawright.app.adapt import EncodeError
from schemawright.app.adapt.request import Sent, prepare_to_fit
from schemawright.app.project.bundle import contract_of, output_schema_of
from schemawright.app.project.model import Definition, Project
from schemawright.app.schema.pointer import Json, without
from schemawright.app.schema.values import listing
from schemawright.providers.envelopes import Spec, wrap_output, wrap_tools
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.targets import Target


@dataclass(frozen=True)
class Selection:
    """What to export. A tool can be exported as an output format, and the other way round."""

    project: Project
    tools: Sequence[Definition]
    output: Definition | None
    target: Target
    fit: bool = False  # over a budget, tools may go without strict mode


@dataclass(frozen=True)
class Outgoing:
    """The selection as one legal request. The playground sends this, and every adapted export is made from it."""

    target: Target
    tools: list[Sent]
    output: Sent | None
    specs: list[Spec]  # of the tools
    warnings: list[str]

    @property
    def sent(self) -> list[Sent]:
        return self.tools + ([self.output] if self.output else [])

    @property
    def body(self) -> dict[str, Json]:
        tools = wrap_tools(self.specs, self.target.envelope) if self.specs else {}
        return tools | (wrap_output(self.output.spec, self.target.envelope) if self.output else {})

    @property
    def notes(self) -> list[str]:
        return [f"{item.source.name}: {change}" for item in self.sent for change in item.changes] + self.warnings

    @property
    def reshaped(self) -> list[str]:
        """The definitions whose calls or answers must be decoded."""
        return [item.source.name for item in self.sent if item.adapted.reshapes or item.name != item.source.name]


def outgoing(selection: Selection) -> Outgoing:
    """Raises AdaptError if a definition is blocked, and BudgetError with a proposal if they do not fit together."""
    project, target = selection.project, selection.target
    contracts = [contract_of(project, tool, "tool") for tool in selection.tools]
    contracts += [contract_of(project, selection.output, "output")] if selection.output else []
    prepared, loose = prepare_to_fit(contracts, target, fit=selection.fit)
    warnings = [finding.summary for finding in prepared.findings]
    if loose:
        warnings.append(f"Sent non-strict, to fit {target.title}'s budgets: {listing(loose, most=len(loose))}.")
    tools = prepared.sent[: len(selection.tools)]
    specs = [_spec(project, tool, item, warnings) for tool, item in zip(selection.tools, tools, strict=True)]
    return Outgoing(target, tools, prepared.sent[-1] if selection.output else None, specs, warnings)


def _spec(project: Project, tool: Definition, item: Sent, warnings: list[str]) -> Spec:
    envelope = item.adapted.target.envelope
    extra = dict(tool.extra.get(envelope, {}))
    if tool.description:  # one that was empty on import has since been written
        extra = without(extra, "description")
    if envelope == "mcp" and tool.output_schema is not None:
        extra["outputSchema"] = output_schema_of(project, tool)
    if envelope == "mcp" and tool.side_effects:
        extra.setdefault("annotations", {"readOnlyHint": False})
    for number, example in enumerate(tool.examples if envelope == "anthropic" else (), 1):
        try:
            extra.setdefault("input_examples", []).append(item.adapted.encode(example))
        except EncodeError as error:
            warnings.append(f"{tool.name}: input example {number} is left out. {error}")
    return replace(item.spec, extra={key: value for key, value in extra.items() if key != "input_examples" or value})


def only(definitions: Sequence[Definition], what: str) -> Definition:
    if len(definitions) != 1:
        names = listing(definition.name for definition in definitions)
        raise SchemawrightError(f"{what} holds one definition." + f" Choose one of {names}." * bool(names))
    return definitions[0]
