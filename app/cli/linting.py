"""What `lint` judges in a file, by which targets, and whether the file then fails."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from schemawright.app.cli.options import as_chosen, targets_for
from schemawright.app.formats.found import Entry
from schemawright.app.formats.loading import Loaded
from schemawright.app.lint.engine import is_set_loose, lint_contract, request_findings
from schemawright.app.lint.rule import Finding
from schemawright.app.project.bundle import contract_of, entry_names
from schemawright.app.project.versions import with_pins
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.values import count, listing
from schemawright.providers.targets import Target


@dataclass(frozen=True)
class Subject:
    entry: Entry
    contract: Contract
    targets: list[Target]


@dataclass(frozen=True)
class Row:
    entry: Entry | None  # None for the request as a whole
    target: Target
    finding: Finding
    adapted: bool = False


@dataclass(frozen=True)
class RuleFault:
    """In a business rule. It is the same for every target, and no export mends it."""

    entry: Entry
    number: int  # of the rule, in its definition
    message: str


@dataclass
class Verdict:
    path: Path
    loaded: Loaded
    subjects: list[Subject]
    adapting: bool  # export adapts a project, so only what it cannot adapt counts against one
    answered: set[str] = field(default_factory=set)  # the --tool options that name something here
    rows: list[Row] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    rule_faults: list[RuleFault] = field(default_factory=list)

    @property
    def targets(self) -> list[Target]:
        return list(dict.fromkeys(target for subject in self.subjects for target in subject.targets))

    @property
    def remarks(self) -> Iterator[str]:
        """On the tools that are not judged by a strict target's rules."""
        for target in self.targets:
            if loose := [subject.contract for subject in self.subjects if is_set_loose(subject.contract, target)]:
                yield f"For {target.title}, {count(len(loose), 'tool')} judged as non-strict, as the project asks."
                if risky := [contract.name for contract in loose if contract.risk == "high"]:
                    yield f"High risk, yet not strict, so a run will refuse to send: {listing(risky)}."

    @property
    def failed(self) -> bool:
        if self.rule_faults:
            return True
        return bool(self.obstacles) if self.adapting else any(row.finding.severity == "error" for row in self.rows)


def as_pinned(loaded: Loaded, references: list[str]) -> tuple[Loaded, list[str]]:
    """With that version, and its place in the file, for each NAME@NUMBER. Also the names that they then have."""
    project, names = with_pins(loaded.project, references)
    if project is loaded.project:
        return loaded, names
    entries = {entry.definition.id: entry for entry in loaded.found.entries}
    for number, version in enumerate(project.versions):
        key, at = version.definition.id, f"/versions/{number}/definition"
        if key in project.by_id and project.by_id[key].schema is version.definition.schema:
            entries[key] = Entry(project.by_id[key], at, f"{at}/schema")
    found = replace(loaded.found, entries=[entries[definition.id] for definition in project.definitions])
    return replace(loaded, project=project, found=found), names


def subjects_of(path: Path, loaded: Loaded, options: Namespace) -> list[Subject]:
    targets, subjects = targets_for(loaded, path, options), []
    for entry, definition in zip(loaded.found.entries, loaded.project.definitions, strict=True):
        if definition.kind != "type" and (not options.tool or definition.name in options.tool):
            contract = contract_of(loaded.project, definition, options.usage)
            contract = contract if entry.written is None else replace(contract, schema=entry.written)
            contract = replace(contract, listing=entry.listing) if entry.listing else contract
            # Where the file's own flags decide, each tool is judged by its own.
            own = as_chosen([entry.target], options) if entry.target and not options.target else targets
            subjects.append(Subject(replace(entry, definition=definition), contract, own))
    return subjects


def judge(path: Path, loaded: Loaded, options: Namespace) -> Verdict:
    verdict = Verdict(path, loaded, subjects_of(path, loaded, options), loaded.is_project and not options.as_written)
    by_name = {subject.contract.name: subject.entry for subject in verdict.subjects}
    for target in verdict.targets:
        request = [_judge_one(verdict, subject, target) for subject in verdict.subjects if target in subject.targets]
        if not verdict.adapting and not target.strict:
            request = [subject.contract for subject in verdict.subjects]  # names and counts span strict tools too
        for finding in request_findings(request, target):
            verdict.rows.append(Row(by_name.get(finding.tool or ""), target, finding))
            if verdict.adapting and finding.rule.name == "duplicate-name":
                verdict.obstacles.append(f"{finding.tool} is blocked for {target.title}. {finding.message}")
    verdict.rows = _with_advice_once(verdict.rows)
    for subject in verdict.subjects:
        verdict.rule_faults += _rule_faults(loaded, subject.entry) if subject.entry.definition.rules else []
    return verdict


def _rule_faults(loaded: Loaded, entry: Entry) -> list[RuleFault]:
    from schemawright.app.run.rules.faults import named_faults

    return [RuleFault(entry, *found) for found in named_faults(loaded.project, entry.definition)]


def _judge_one(verdict: Verdict, subject: Subject, target: Target) -> Contract:
    """Returns the definition as it would be sent."""
    contract = subject.contract
    if not verdict.adapting:
        verdict.rows += [Row(subject.entry, target, finding) for finding in lint_contract(contract, target)]
        return contract
    from schemawright.app.adapt.review import State, review, state_of

    reviewed = review(contract, target)
    if reviewed.adapted is None:
        verdict.obstacles.append(f"{contract.name} is blocked for {target.title}. {reviewed.obstacle}")
    for finding in reviewed.findings:
        adapted = reviewed.adapted is not None and state_of(finding, contract) is State.ADAPTED
        verdict.rows.append(Row(subject.entry, target, finding, adapted))
    return reviewed.adapted.wire if reviewed.adapted else contract


def _with_advice_once(rows: list[Row]) -> list[Row]:
    """Advice is the same for every target."""
    kept: dict[object, Row] = {}
    for row in rows:
        finding = row.finding
        kept.setdefault(
            (id(row.entry), finding.pointer, finding.message) if finding.severity == "hint" else id(row), row
        )
    return list(kept.values())


def line_in(loaded: Loaded, entry: Entry | None, pointer: str | None) -> int:
    """Where the file has a place in a definition's bundled schema, or else the definition's name."""
    if entry is None:
        return 1
    if pointer is None or entry.schema_pointer is None:
        return loaded.parsed.line(entry.pointer + "/name" * (pointer is None))
    for shared, name in entry_names(loaded.project, entry.definition).items():
        if pointers.within(pointer, prefix := pointers.join("/$defs", name)):
            holder = loaded.found.entries[loaded.project.definitions.index(shared)]
            return loaded.parsed.line(f"{holder.schema_pointer or holder.pointer}{pointer.removeprefix(prefix)}")
    return loaded.parsed.line(entry.schema_pointer + pointer)
