"""schemawright import"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from schemawright.app.cli import FINE
from schemawright.app.cli.options import opened
from schemawright.app.cli.output import say
from schemawright.app.project.storage import save_project
from schemawright.app.schema.values import count
from schemawright.providers.errors import SchemawrightError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE")
    parser.add_argument(
        "-o", dest="out", type=Path, required=True, metavar="PROJECT", help="a *.schemawright.json file"
    )
    parser.add_argument("--force", action="store_true", help="replace the project file if it exists")


def execute(options: Namespace) -> int:
    if options.out.exists() and options.out.stat().st_size and not options.force:
        raise SchemawrightError(f"{options.out} exists. Add --force to replace it.")
    project = opened(Path(options.source)).project
    save_project(project, options.out)
    say(f"Wrote {count(len(project.definitions), 'definition')} to {options.out}.")
    return FINE
