"""schemawright targets"""

from argparse import ArgumentParser, Namespace

from schemawright.app.cli import FINE
from schemawright.app.cli.output import show
from schemawright.providers.targets import get_target, target_ids, user_targets_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"Your own targets, and overrides of these, go in {user_targets_folder()}."


def execute(options: Namespace) -> int:
    for target in map(get_target, target_ids()):
        show(f"{target.id:18}{target.title}. {target.caveat}")
    return FINE
