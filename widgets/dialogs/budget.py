"""What each tool takes from a request: tokens, and its share of the target's budgets."""

from dataclasses import replace

from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from schemawright.app.adapt.request import BudgetError, budgets, estimated_tokens, prepare, prepare_to_fit, risk_warning
from schemawright.app.formats.export_json import Selection, outgoing
from schemawright.app.lint.rules.limits import spending
from schemawright.app.project.bundle import contract_of
from schemawright.app.project.edits import Place
from schemawright.app.project.model import Project
from schemawright.app.schema.values import count
from schemawright.providers.messages import Request, UserMessage
from schemawright.providers.targets import Target
from schemawright.widgets.dialogs.questions import Dialog, ask
from schemawright.widgets.lists import combo, table
from schemawright.widgets.model_access import ModelAccess
from schemawright.widgets.parts import STRETCH, button, label, row
from schemawright.widgets.reviewer import in_worker
from schemawright.widgets.tasks import Job
from schemawright.widgets.workspace import Workspace

_ASK_ABOVE = 20  # requests


class BudgetDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, access: ModelAccess) -> None:
        super().__init__(parent, "Request budget", 980, 560)
        self._workspace, self._access = workspace, access
        self._targets = workspace.targets()[0]
        self.target = combo("Target")
        self.target.addItems([target.title for target in self._targets])
        self.table = table("Tools", [])
        self.summary = label(wrap=True, selectable=True)
        self.job = Job(self, self.summary.setText)
        self.count = button(f"Count tokens with {access.spec}", lambda: self.job.start(self._count()))
        self.fill(row(self.target, STRETCH), self.table, self.summary, self.footer(None, self.count, close="Close"))
        self.target.activated.connect(lambda: self.job.start(self._estimate()))
        self.table.itemActivated.connect(self._go)
        if self._targets:
            self.job.start(self._estimate())

    async def _estimate(self) -> None:
        target, project = self._targets[self.target.currentIndex()], self._workspace.project
        self.table.clear()
        features = [feature for feature in budgets(target) if "tools" not in feature]
        self.table.setColumnCount(0)
        self.table.setHeaderLabels(["Tool", "Mode", "Tokens (est.)", "Counted", *map(str.capitalize, features)])
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        rows, summary = await in_worker(_rows, project, target, features)
        self.table.addTopLevelItems([QTreeWidgetItem(cells) for cells in rows])
        self.summary.setText(summary)

    async def _count(self) -> None:
        """Each tool's count is a request with only that tool, less the same request with none."""
        project, spec = self._workspace.project, self._access.spec
        requests = len(project.tools) + 1
        question = (
            f"This sends {requests} counting requests to {spec}, which generate no tokens. Close the dialog to stop."
        )
        if requests > _ASK_ABOVE and not await ask(self, "Count tokens", question, "Count"):
            return
        if (model := await self._access.open(self, spec)) is None:
            return
        counter = model.server.count_prompt if model.server else model.adapter.count_tokens
        bare = Request(model.id, (UserMessage("Hello"),))
        base = await counter(bare)
        for number, tool in enumerate(project.tools):
            sending = await in_worker(outgoing, Selection(project, [tool], None, model.target, fit=True))
            tokens = await counter(replace(bare, tools=tuple(sending.specs))) - base
            if item := self.table.topLevelItem(number):
                item.setText(3, f"{tokens:,}")
        self.summary.setText(
            f"Counted by {spec}, each tool alone. A count includes the provider's fixed preamble for tools."
        )

    def _go(self, item: QTreeWidgetItem) -> None:
        self.accept()
        self._workspace.reveal(Place(self._workspace.project.tools[self.table.indexOfTopLevelItem(item)].id))


def _rows(project: Project, target: Target, features: list[str]) -> tuple[list[list[str]], str]:
    contracts = [contract_of(project, tool) for tool in project.tools]
    prepared, loose = prepare(contracts, target), list[str]()
    said = [finding.summary for finding in prepared.findings] or [
        f"The tools fit every published budget. {target.caveat}"
    ]
    try:
        loose = prepare_to_fit(contracts, target, fit=True)[1]
    except BudgetError:
        said.append("Send fewer tools at once.")
    if loose:
        said.append(f"Proposal: send {count(len(loose), 'tool')} non-strict, as marked. Export asks before it does so.")
        said += filter(None, [risk_warning([contract for contract in contracts if contract.name in loose])])
    rows = []
    for item in prepared.sent:
        mode = "non-strict (proposed)" if item.source.name in loose else "strict" if target.strict else ""
        by_code = target.strict and not item.spec.strict  # so it takes nothing from the budgets
        spent = spending(item.adapted.wire)
        rows.append(
            [
                item.source.name,
                "non-strict (code calls it)" if by_code else mode,
                f"{estimated_tokens(item.adapted.wire):,}",
                "",
                *("" if by_code else str(spent[f][1]) for f in features),
            ]
        )
    return rows, "\n".join(said)
