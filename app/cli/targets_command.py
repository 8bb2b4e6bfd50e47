"""schemawright targets"""

from argparse import ArgumentParser, Namespace

from schemawright.app.cli import FINE
from schemawright.app.cli.output import one_line, say, show
from schemawright.providers.targets import get_target, target_ids, user_targets_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The last line names the folder for your own targets, and for overrides of these."


def execute(options: Namespace) -> int:
    for target in map(get_target, target_ids()):
        show(one_line(f"{target.id:17} {target.title}. {target.caveat}".rstrip()))
    say(f"\nYour own targets go in {user_targets_folder()}.")
    return FINE
