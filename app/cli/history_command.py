"""schemawright history"""

import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime

from schemawright.app.cli import FINE
from schemawright.app.cli.output import one_line, say, show
from schemawright.app.run.history import History, Run
from schemawright.app.run.history.database import repair
from schemawright.app.run.history.exporting import csv_lines, json_lines
from schemawright.app.run.history.figures import Filter, run_ids, runs_with
from schemawright.app.run.summary import dollars
from schemawright.app.schema.values import count, shorten
from schemawright.providers.errors import SchemawrightError

_LISTED = 20


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORDS", help="each must be in a run's text, model, NAME@VERSION or metadata")
    add("--project", metavar="NAME", help="only the runs of the project with this name")
    add("--waiting", action="store_true", help="only runs with something that waits for review")
    add("--failed", action="store_true", help="only runs that did not complete")
    add("--limit", type=int, metavar="N", help=f"the newest N (default: {_LISTED} as text, otherwise all)")
    add("--repair", action="store_true", help="set a damaged file aside, and carry over what can be read")
    add("--format", choices=("text", "json", "csv"), default="text", help="json is a whole run on each line")


def execute(options: Namespace) -> int:
    if options.repair:
        say(str(repair(History().path)))
        return FINE
    if options.limit is not None and options.limit < 1:
        raise SchemawrightError("--limit must be 1 or more.")
    history, wanted = History(), Filter(" ".join(options.words), options.project, options.waiting, options.failed)
    found = run_ids(history, wanted)
    ids = found[: options.limit or (_LISTED if options.format == "text" else None)]
    runs = runs_with(history, ids)
    if options.format == "text":
        for run in runs:
            show(one_line(_line(run)))
    else:
        sys.stdout.writelines(json_lines(history, runs) if options.format == "json" else csv_lines(runs))
    if not found:
        say("No runs are kept yet." if wanted == Filter() else "No run matches.")
    elif len(ids) < len(found):
        say(f"The newest {len(ids):,} of {count(len(found), 'run')}. --limit shows more.")
    return FINE


def _line(run: Run) -> str:
    when, summary = datetime.fromtimestamp(run.started), run.summary
    prompt = shorten(run.prompt) if run.has_text else "(text not kept)"
    queued = ", ".join(action.name or "the answer" for action in run.actions if action.fate == "queued")
    line = f"{when:%Y-%m-%d %H:%M}  {run.outcome:11}  {summary.model:28}  {dollars(summary.cost):13}  {prompt}"
    return f"{line}  [waiting: {queued}]" if run.waiting else line
