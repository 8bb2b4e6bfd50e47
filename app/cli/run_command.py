"""schemawright run"""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from schemawright.app.cli import FAILED, FINE
from schemawright.app.cli.options import add_format_option, add_tool_option, opened
from schemawright.app.cli.output import one_line, say, show
from schemawright.app.run import events, run
from schemawright.app.run.checks import Check
from schemawright.app.run.models import default_model
from schemawright.app.schema.document import field_name
from schemawright.app.schema.values import brief, pretty, shorten
from schemawright.app.settings import load_settings
from schemawright.providers.errors import SchemawrightError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("prompt", metavar="PROMPT")
    parser.add_argument("--model", metavar="M", help="local, anthropic:ID, openai:ID, openai-chat:ID or CONNECTION:ID")
    parser.add_argument("--base-url", metavar="URL", help="send to this server, with a placeholder key")
    parser.add_argument("--key-env", metavar="NAME", help="take the key from this environment variable")
    parser.add_argument("--system", metavar="TEXT", help="instead of the project's system prompt")
    parser.add_argument("--output", metavar="NAME", help="answer in this schema")
    parser.add_argument("--max-rounds", type=int, default=10, metavar="N")
    add_tool_option(parser)
    add_format_option(parser)


def execute(options: Namespace) -> int:
    if not options.prompt.strip() or options.max_rounds < 1:
        raise SchemawrightError("The prompt must not be empty, and --max-rounds must be 1 or more.")
    stages: set[str] = set()

    def progress(stage: str, done: int, total: int) -> None:
        if (
            line := f"{stage}: {done * 10 // total * 10}% of {total // 10**6} MB" if total > 10**6 else stage
        ) not in stages:
            stages.add(line)
            say(line)

    running = run(
        opened(options.file).project,
        options.prompt,
        options.model or default_model(load_settings()),
        tools=options.tool,
        output=options.output,
        system=options.system,
        approve=_ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None,
        max_rounds=options.max_rounds,
        base_url=options.base_url,
        key_env=options.key_env,
        on_event=_narrate if options.format == "text" else lambda event: None,
        progress=progress,
    )
    report = asyncio.run(running)
    completed = report.outcome is events.Outcome.COMPLETED
    if not completed:
        say(f"{report.outcome}: {report.message}")
    if options.format == "json":
        show(pretty(asdict(report)))
    elif completed:
        show(pretty(report.answer) if options.output else report.answer)
    return FINE if completed else FAILED


async def _ask(check: Check) -> bool:
    say(f"Run {one_line(check.name)} {pretty(check.value)}? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _narrate(event: events.Event) -> None:
    match event:
        case events.Notice(text) | events.Replied(discarded=text) if text:
            say(text)
        case events.Errored(explanation=explanation) if explanation and explanation.contract:
            say(f"The error is about {explanation.contract.name} {field_name(explanation.pointer or '')}".strip() + ".")
        case events.Prompted(text, by_user=False):
            say(text)
        case events.Returned(check, result):
            say(one_line(f"call {check.name} {brief(check.value if not check.parse_error else check.text, 300)}"))
            say(one_line(f"  {result.origin}: {shorten(result.content, 300)}"))
