"""Lints and adapts the project off the GUI thread, starting with what is on screen."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from schemawright.app.adapt.request import Meter, estimated_tokens, meters
from schemawright.app.adapt.review import State, review, state_of
from schemawright.app.lint import Finding, lint_contract
from schemawright.app.lint.engine import request_findings
from schemawright.app.lint.fixes import Fix, fix_for
from schemawright.app.lint.rules.limits import spending
from schemawright.app.project.bundle import contract_of
from schemawright.app.project.edits import subject
from schemawright.app.project.model import Definition, Project
from schemawright.app.run.rules.faults import named_faults
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.contract import Contract
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.targets import BASE, Target, get_target
from schemawright.widgets.tasks import Job
from schemawright.widgets.workspace import Workspace

T = TypeVar("T")
MOST_SHOWN = 200
_BATCH = 40
_AFTER_PAINT = 0.004  # seconds. The edit is drawn before the worker competes for the interpreter.
_worker = ThreadPoolExecutor(1, "review")
_urgent = ThreadPoolExecutor(1, "findings")  # so that they never queue behind the adapting of a large schema


async def in_worker(work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_worker, work, *arguments)


def let_go(value: object) -> None:
    """Call before dropping what may be the last hold on a large project, which is slow to free on the GUI thread."""
    asyncio.get_running_loop().call_soon(_worker.submit, [value].clear)


@dataclass(frozen=True)
class Note:
    finding: Finding
    state: State
    fix: Fix | None = None


@dataclass(frozen=True)
class Sheet:
    """The findings of one schema."""

    contract: Contract | None = None
    notes: list[Note] = field(default_factory=list)
    marks: dict[str, State] = field(default_factory=dict)  # by pointer, for the worst finding there
    marks_below: dict[str, State] = field(default_factory=dict)  # and anywhere beneath
    failure: str = ""


@dataclass(frozen=True)
class Standing:
    states: dict[Target, State]
    wires: dict[Target, Contract]
    obstacles: list[str]
    tokens: int
    rule_faults: list[str] = field(default_factory=list)

    @property
    def worst(self) -> State:
        return State.BLOCKED if self.rule_faults else max(self.states.values(), default=State.FINE)


@dataclass(frozen=True)
class Load:
    """What all the tools together ask of one target."""

    target: Target
    meters: list[Meter]
    tokens: int
    findings: list[Finding]


class Reviewer(QObject):
    sheet_ready = Signal()
    standings_ready = Signal()
    loads_ready = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.sheet = Sheet()
        self.standings: dict[str, Standing] = {}
        self.loads: list[Load] = []
        self._known: WeakKeyDictionary[Contract, tuple[object, Standing]] = WeakKeyDictionary()
        self._surveyed: object = None
        self.job = Job(self, workspace.complained.emit)
        workspace.changed.connect(self.refresh)
        workspace.replaced.connect(self._forget)

    def _forget(self) -> None:
        self.standings, self.loads = {}, []

    def refresh(self) -> None:
        self.job.start(self._review())

    async def _review(self) -> None:
        workspace = self._workspace
        project, place, contract = workspace.project, workspace.place, workspace.contract
        await asyncio.sleep(_AFTER_PAINT)
        old = self.sheet  # freeing it takes a while, so it is held until the new one is out
        targets, started = workspace.targets()[0], time.perf_counter()
        if place and contract:
            shown = subject(project, place)
            judges = targets if targets and place.part == "schema" else [get_target(BASE)]
            loop = asyncio.get_running_loop()
            self.sheet = await loop.run_in_executor(_urgent, _sheet, contract, shown, judges)
        else:
            self.sheet = Sheet()
        self.sheet_ready.emit()
        await asyncio.sleep(_AFTER_PAINT)
        del old
        if self._surveyed == (project, targets):
            return
        let_go(self._surveyed)
        self._surveyed = None
        # Adapting takes several times as long as linting, so for a large schema it waits for a pause in the typing.
        await asyncio.sleep(min(6 * (time.perf_counter() - started), 0.5))
        ordered = sorted(project.definitions, key=lambda definition: not place or definition.id != place.id)
        while ordered:
            found, ordered = await in_worker(self._survey, project, ordered, targets, contract)
            self.standings |= found
            self.standings_ready.emit()
        self.loads = await in_worker(_loads, project, [self.standings[tool.id] for tool in project.tools], targets)
        self._surveyed = (project, targets)
        self.loads_ready.emit()

    def _survey(
        self, project: Project, definitions: list[Definition], targets: list[Target], shown: Contract | None
    ) -> tuple[dict[str, Standing], list[Definition]]:
        """Stops after a batch of new work, so that a later edit does not wait long. Also returns what is left."""
        found: dict[str, Standing] = {}
        fresh, read_by_rules = 0, (project.user, [tool.name for tool in project.tools])
        for index, definition in enumerate(definitions):
            contract = contract_of(project, definition)
            basis = targets, definition.rules and read_by_rules
            if contract not in self._known or self._known[contract][0] != basis:
                if (fresh := fresh + 1) > _BATCH:
                    return found, definitions[index:]
                # Only what is on screen is worth the memory that its document and findings take.
                standing = _standing(contract if contract is shown else contract.twin(), _judges(definition, targets))
                faults = [fault for _, fault in named_faults(project, definition)]
                self._known[contract] = basis, replace(standing, rule_faults=faults)
            found[definition.id] = self._known[contract][1]
        return found, []


def _judges(definition: Definition, targets: list[Target]) -> list[Target]:
    """A shared type is sent only inside other definitions, so by itself it need only be valid."""
    return targets if targets and definition.kind != "type" else [get_target(BASE)]


def _sheet(contract: Contract, definition: Definition, targets: list[Target]) -> Sheet:
    try:
        findings = {f.message + str(f.pointer): f for target in targets for f in lint_contract(contract, target)}
    except SchemawrightError as error:
        return Sheet(contract, failure=str(error))
    wanted = [f for f in findings.values() if definition.kind != "type" or _holds_inside(f)]
    judged = sorted(
        ((state_of(f, contract), f) for f in wanted), key=lambda pair: (-pair[0], pair[1].severity == "hint")
    )
    notes = [Note(f, state, fix_for(f, contract) if n < MOST_SHOWN else None) for n, (state, f) in enumerate(judged)]
    marks: dict[str, State] = {}
    below: dict[str, State] = {}
    for state, finding in judged:  # the worst come first, and keep their place
        for pointer in finding.fields if state else ():
            marks.setdefault(pointer, state)
            while pointer and pointer not in below:
                below[pointer] = state
                pointer = pointers.parent(pointer)
    return Sheet(contract, notes, marks, below)


def _holds_inside(finding: Finding) -> bool:
    """A shared type is never the top level of what is sent, and its name is not sent."""
    of_the_top = finding.rule.name.startswith(("root-", "no-"))
    return finding.pointer is not None and not of_the_top and not (finding.severity == "hint" and not finding.pointer)


def _standing(contract: Contract, targets: list[Target]) -> Standing:
    try:
        reviews = [review(contract, target) for target in targets]
        spending(contract)
    except SchemawrightError as error:
        return Standing(dict.fromkeys(targets, State.BLOCKED), {}, [str(error)], 0)
    # Without its source, which is this entry's key in a weak dictionary.
    wires = {r.target: r.adapted.wire for r in reviews if r.adapted and r.adapted.wire is not contract}
    obstacles = [r.obstacle for r in reviews if r.obstacle]
    return Standing({r.target: r.state for r in reviews}, wires, obstacles, estimated_tokens(contract))


def _loads(project: Project, standings: list[Standing], targets: list[Target]) -> list[Load]:
    loads = []
    for target in targets:
        pairs = zip(project.tools, standings, strict=True)
        wires = [
            standing.wires.get(target) or contract_of(project, tool) for tool, standing in pairs if standing.tokens
        ]
        loads.append(
            Load(target, meters(wires, target), sum(map(estimated_tokens, wires)), request_findings(wires, target))
        )
    return loads
