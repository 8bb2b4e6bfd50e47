"""schemawright lint"""

import gc
import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from schemawright.app.cli import FAILED, FINE, NOT_UNDERSTOOD
from schemawright.app.cli.options import (
    add_format_option,
    add_target_options,
    add_tool_option,
    as_chosen,
    opened,
    targets_for,
)
from schemawright.app.cli.output import one_line, say, show
from schemawright.app.formats.found import Entry
from schemawright.app.formats.loading import Loaded
from schemawright.app.lint.engine import lint_contract, request_findings
from schemawright.app.lint.rule import Finding
from schemawright.app.project.bundle import contract_of
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.document import field_name
from schemawright.app.schema.values import count, listing
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.targets import Target


@dataclass(frozen=True)
class _Row:
    path: Path
    loaded: Loaded
    entry: Entry | None
    target: Target
    finding: Finding
    adapted: bool = False

    @property
    def line(self) -> int:
        if self.entry is None:
            return 1
        pointer = next(iter(self.finding.fields), None)
        if pointer is None or self.entry.schema_pointer is None:
            return self.loaded.parsed.line(self.entry.pointer + "/name" * (pointer is None))
        for shared in self.loaded.found.entries if self.loaded.is_project else ():
            prefix = f"/$defs/{shared.definition.name}"
            if shared.definition.kind == "type" and f"{pointer}/".startswith(f"{prefix}/"):
                return self.loaded.parsed.line(f"{shared.schema_pointer}{pointer.removeprefix(prefix)}")
        return self.loaded.parsed.line(self.entry.schema_pointer + pointer)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    add_target_options(parser)
    add_tool_option(parser)
    add_format_option(parser)
    parser.add_argument("--as", dest="usage", choices=["tool", "output"], help="judge every definition as this")
    parser.add_argument("--as-written", action="store_true", help="fail a project on errors that export would adapt")
    parser.add_argument("--fix", action="store_true", help="apply the fixes that keep the same values valid")
    parser.add_argument(
        "--unsafe", action="store_true", help="with --fix, also those that change which values are valid"
    )
    parser.add_argument("--diff", action="store_true", help="with --fix, show the changes and write nothing")


def execute(options: Namespace) -> int:
    if (options.unsafe or options.diff) and not options.fix:
        raise SchemawrightError("--unsafe and --diff go with --fix.")
    gc.disable()  # nothing here becomes garbage, and looking for it takes a fifth of the time
    try:
        return _lint_files(options)
    finally:
        gc.enable()


def _lint_files(options: Namespace) -> int:
    rows: list[_Row] = []
    targets = as_chosen(options.target or [], options)
    status, names = FINE, set()
    for path in options.files:
        try:
            loaded = opened(path)
            targets = list(dict.fromkeys(targets + (own := targets_for(loaded, path, options))))
            if options.fix:
                from schemawright.app.cli.fixing import fix_file

                loaded = fix_file(path, loaded, list(_contracts(loaded, options)), own, options)
            names |= {entry.definition.name for entry, _ in _contracts(loaded, options)}
            found, failed = _lint_file(path, loaded, own, options)
            rows += found
            status = max(status, FAILED if failed else FINE)
        except SchemawrightError as error:
            say(f"error: {error}" if str(path) in str(error) else f"error: {path}: {error}")
            status = NOT_UNDERSTOOD
    if status != NOT_UNDERSTOOD and (missing := set(options.tool or ()) - names):
        raise SchemawrightError(f"There is no definition named {listing(sorted(missing))}.")
    if rows or status != NOT_UNDERSTOOD:
        show(_as_json(rows) if options.format == "json" else _as_text(rows, targets))
    return status


def _contracts(loaded: Loaded, options: Namespace) -> Iterator[tuple[Entry, Contract]]:
    for entry, definition in zip(loaded.found.entries, loaded.project.definitions, strict=True):
        if definition.kind != "type" and (not options.tool or definition.name in options.tool):
            contract = contract_of(loaded.project, definition, options.usage)
            yield entry, contract if entry.written is None else replace(contract, schema=entry.written)


def _lint_file(path: Path, loaded: Loaded, targets: list[Target], options: Namespace) -> tuple[list[_Row], bool]:
    rows: list[_Row] = []
    blocked, adapting = False, loaded.is_project and not options.as_written
    everything = list(_contracts(loaded, options))
    by_name = {contract.name: entry for entry, contract in everything}
    for target in targets:
        # Where the file's own flags decide, each tool is judged by its own.
        judged = [
            (e, c) for e, c in everything if options.target or not e.target or target in as_chosen([e.target], options)
        ]
        request = []
        for entry, contract in judged:
            findings = lint_contract(contract, target)
            if adapting:
                from schemawright.app.adapt.review import State, review, state_of

                verdict = review(contract, target)
                if verdict.adapted is None:
                    blocked = True
                    say(f"{path}: {contract.name} is blocked for {target.title}. {verdict.obstacle}")
                request.append(verdict.adapted.wire if verdict.adapted else contract)
                rows += [_Row(path, loaded, entry, target, f, state_of(f, contract) is State.ADAPTED) for f in findings]
            else:
                request.append(contract)
                rows += [_Row(path, loaded, entry, target, finding) for finding in findings]
        if not options.target and not loaded.is_project and not target.strict:
            request = [contract for _, contract in everything]  # names and counts span strict tools too
        for finding in request_findings(request, target):
            rows.append(_Row(path, loaded, by_name.get(finding.tool or ""), target, finding))
            blocked |= finding.rule.name == "duplicate-name"
    # Advice is the same for every target, so it is given once.
    hints: dict[object, _Row] = {}
    for row in rows:
        hints.setdefault((row.finding.tool, row.finding.message) if row.finding.severity == "hint" else id(row), row)
    rows = list(hints.values())
    return rows, blocked if adapting else any(row.finding.severity == "error" for row in rows)


def _as_json(rows: list[_Row]) -> str:
    def entry(row: _Row) -> str:
        finding, source = row.finding, row.finding.fact.source
        data = {
            "file": str(row.path),
            "tool": finding.tool,
            "target": row.target.id,
            "rule": finding.rule.name,
            "severity": finding.severity,
            "pointer": finding.pointer,
            "message": finding.message,
            "effect": finding.effect,
            "adapted": row.adapted,
            "source": source.where,
            "date": source.date,
            "grade": source.grade,
        }
        return "\n  " + json.dumps(data, ensure_ascii=False)

    return '{"findings": [' + ",".join(map(entry, rows)) + "\n" * bool(rows) + "]}"


def _as_text(rows: list[_Row], targets: list[Target]) -> str:
    lines, sources = [], dict[object, int]()
    order = {path: index for index, path in enumerate(dict.fromkeys(row.path for row in rows))}
    for line, row in sorted(((row.line, row) for row in rows), key=lambda pair: (order[pair[1].path], pair[0])):
        finding = row.finding
        place = ".".join(filter(None, [finding.tool, field_name(finding.pointer or "")])) or "whole request"
        severity = finding.severity + " (adapted on export)" * row.adapted
        cited = "" if finding.severity == "hint" else f" {sources.setdefault(finding.fact.source, len(sources) + 1)}"
        lines.append(
            one_line(f"{row.path}:{line}: {severity}: {place}: {finding.message} [{finding.rule.name}{cited}]")
        )
    if sources:
        lines.append("\nSources:")
        cited_sources = {row.finding.fact.source for row in rows} & sources.keys()
        lines += [
            f"{sources[s]:3} {s.where} ({s.grade}, {s.date})" for s in sorted(cited_sources, key=sources.__getitem__)
        ]
    totals = Counter(row.finding.severity for row in rows)
    summary = ", ".join(
        count(totals[severity], severity) for severity in ("error", "warning", "hint") if totals[severity]
    )
    adapted = sum(row.adapted for row in rows)
    lines.append(
        "\n" * bool(rows) + (summary or "No findings") + f", {adapted} adapted on export" * bool(adapted) + "."
    )
    if not totals["error"]:
        lines += [f"{target.title}: {target.caveat}" for target in targets if target.caveat]
    return "\n".join(lines)
