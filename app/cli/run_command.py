"""schemawright run"""

import asyncio
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from schemawright.app.cli import FAILED, FINE, INTERRUPTED
from schemawright.app.cli.options import add_format_option, add_tool_option, opened
from schemawright.app.cli.output import one_line, place_name, say, show
from schemawright.app.run import events, run
from schemawright.app.run.checks import Check
from schemawright.app.run.models import Progress, default_model
from schemawright.app.schema.values import brief, listing, pretty, shorten
from schemawright.app.settings import load_settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a project, a schema or a list of tools")
    parser.add_argument("prompt", metavar="PROMPT", help="the user's message")
    parser.add_argument(
        "--model",
        metavar="M",
        help="local, anthropic:ID, openai:ID, openai-chat:ID or CONNECTION:ID "
        "(default: the last one used in the window, else one with a key in the environment, else local)",
    )
    parser.add_argument("--base-url", metavar="URL", help="send to this server, with a placeholder key")
    parser.add_argument("--key-env", metavar="NAME", help="take the key from this environment variable")
    parser.add_argument("--system", metavar="TEXT", help="instead of the project's system prompt")
    parser.add_argument("--output", metavar="NAME", help="answer in this schema")
    parser.add_argument("--max-rounds", type=int, default=10, metavar="N", help="the most replies (default: 10)")
    parser.add_argument("--yes", action="store_true", help="approve the calls that would wait for approval")
    add_tool_option(parser)
    add_format_option(parser)


def execute(options: Namespace) -> int:
    project = opened(options.file).project
    if project.outputs and not project.tools and options.output is None:
        say(
            f"No schema is sent. For an answer in one, add --output {listing((d.name for d in project.outputs), 'or')}."
        )
    if options.model is None:
        options.model = default_model(load_settings())
        say(f"Using the model {options.model}.")
    at_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    with _leaving_on_interrupt():
        report = asyncio.run(
            run(
                project,
                options.prompt,
                options.model,
                tools=options.tool,
                output=options.output,
                system=options.system,
                approve=_agree if options.yes else _ask if at_terminal else None,
                max_rounds=options.max_rounds,
                base_url=options.base_url,
                key_env=options.key_env,
                on_event=_narrate if options.format == "text" else lambda event: None,
                progress=_progress_in_tenths(),
            )
        )
    completed = report.outcome is events.Outcome.COMPLETED
    if not completed:
        say(f"{report.outcome}: {report.message}")
    if options.format == "json":
        show(pretty(vars(report)))
    elif completed:
        show(pretty(report.answer) if options.output else report.answer.replace("\r\n", "\n"))
    return FINE if completed else FAILED


@contextmanager
def _leaving_on_interrupt() -> Iterator[None]:
    """asyncio would first wait for its threads, and for an answer to the question about approval.

    A run has nothing to save, and the local model's process ends with this one.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _progress_in_tenths() -> Progress:
    said: set[str] = set()

    def progress(stage: str, done: int, total: int) -> None:
        line = f"{stage}: {done * 10 // total * 10}% of {total // 10**6} MB" if total > 10**6 else stage
        if line not in said:
            said.add(line)
            say(line)

    return progress


async def _agree(check: Check) -> bool:
    return True


async def _ask(check: Check) -> bool:
    say(f"Run {one_line(check.name)} {pretty(check.value)}? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _narrate(event: events.Event) -> None:
    match event:
        case events.Notice(text) | events.Replied(discarded=text) if text:
            say(one_line(text))
        case events.Errored(explanation=explanation) if explanation and explanation.contract:
            say(one_line(f"The error is about {place_name(explanation.contract.name, explanation.pointer)}."))
        case events.Errored(error) if error.passing:
            say(one_line(str(error).split(". ")[0]) + ".")  # the whole of it comes at the end, if the run fails
        case events.Prompted(text, by_user=False):
            say(text)
        case events.Returned(check, result):
            say(one_line(f"call {check.name} {brief(check.text if check.parse_error else check.value, 300)}"))
            say(one_line(f"  {result.origin}: {shorten(result.content, 300)}"))
            if result.origin == "not approved":
                say("  Add --yes to approve such calls.")
