"""schemawright explain"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from schemawright.app.cli import FAILED, FINE
from schemawright.app.cli.options import add_format_option, add_target_options, opened, targets_for
from schemawright.app.cli.output import say, show
from schemawright.app.lint.explain import explain, likely_targets
from schemawright.app.project.bundle import contract_of
from schemawright.app.schema.document import field_name
from schemawright.app.schema.values import pretty


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the definitions, in the order that they were sent")
    parser.add_argument("message", metavar="ERROR", help="the provider's error, as text or JSON")
    add_target_options(parser)
    add_format_option(parser)


def execute(options: Namespace) -> int:
    loaded = opened(options.file)
    project = loaded.project
    targets = (
        targets_for(loaded, options.file, options)
        if options.target
        else likely_targets(options.message, project.targets)
    )
    found = explain(options.message, [contract_of(project, item) for item in project.tools + project.outputs], targets)
    if found is None:
        say("The message names none of these definitions, and fits none of their findings.")
        return FAILED
    tool, messages = found.contract.name if found.contract else None, [finding.message for finding in found.findings]
    if options.format == "json":
        show(pretty({"tool": tool, "pointer": found.pointer, "findings": messages}))
    else:
        show(".".join(filter(None, [tool, field_name(found.pointer or "")])) or "The request as a whole")
        show("\n".join(f"  {line}" for line in messages or ["Lint knows of no fault there."]))
    return FINE
