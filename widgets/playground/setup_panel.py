"""What a prompt is sent with: the model, the system prompt, the tools and the answer's format."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidgetItem, QSpinBox

from schemawright.app.project.model import Definition
from schemawright.app.run.models import default_model
from schemawright.app.settings import Settings
from schemawright.providers.connections import LOCAL
from schemawright.widgets import parts
from schemawright.widgets.lists import combo, list_box
from schemawright.widgets.model_access import model_title
from schemawright.widgets.parts import STRETCH, button, column, heading, label, row, show_text, text_of
from schemawright.widgets.theme import font
from schemawright.widgets.workspace import Workspace

_SMALL = "A small model that runs on this computer. It makes mistakes that a larger one would not."


class SetupPanel(QFrame):
    connections_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("side")
        self._workspace = workspace
        self._left_out: set[str] = set()
        self._listed: list[tuple[str, str]] = []
        self._own_file = False
        self.model, self.output, self.results = (
            combo(name, narrow=True) for name in ("Model", "Answer format", "Results")
        )
        self.results.addItems(["Canned", "I type each one"])
        self._about = label(look="muted", wrap=True)
        self.system = parts.text_edit("System prompt", "Optional. Saved with the project.", lines=4)
        self.tools = list_box("Tools", "plain")
        self.tools.setStyleSheet(f'font-family: "{font(mono=True).family()}"')
        self.rounds = QSpinBox(minimum=1, maximum=100, value=10)
        self.rounds.setAccessibleName("Round limit")
        self.rounds.setFixedWidth(56)
        every, none = (
            button("All", lambda: self._leave_out(set()), "link"),
            button("None", lambda: self._leave_out(set(workspace.project.by_id)), "link"),
        )
        self.setLayout(
            column(
                row(heading("Model"), STRETCH, button("Connections…", self.connections_wanted.emit, "link")),
                self.model, self._about, 6,
                heading("System prompt"), self.system, 6,
                row(heading("Tools"), STRETCH, every, none), self.tools,
                heading("Answer format"), self.output, 4,
                heading("Tool results"), self.results, 4,
                row(label("Round limit", "muted"), STRETCH, self.rounds),
                margins=12, spacing=6,
            )
        )  # fmt: skip
        parts.use_project_undo(self.system)
        self.system.textChanged.connect(
            lambda: workspace.edit(
                "Edit system prompt", lambda project: replace(project, system=text_of(self.system)), run="system"
            )
        )
        self.tools.itemChanged.connect(self._ticked)
        self.model.currentIndexChanged.connect(self._describe_model)
        workspace.replaced.connect(self._left_out.clear)
        workspace.changed.connect(self.follow)

    @property
    def spec(self) -> str:
        return str(self.model.currentData())

    @property
    def chosen_tools(self) -> list[Definition]:
        return [tool for tool in self._workspace.project.tools if tool.id not in self._left_out]

    @property
    def chosen_output(self) -> Definition | None:
        return self._workspace.project.by_id.get(self.output.currentData())

    def show_models(self, settings: Settings, spec: str | None = None) -> None:
        spec = spec or default_model(settings)
        self._own_file = bool(settings.gguf)
        self.model.clear()
        self.model.addItem(model_title(LOCAL, settings), LOCAL)
        specs = [
            f"{name}:{model}" for name, connection in settings.all_connections.items() for model in connection.models
        ]
        known = spec.partition(":")[0] in settings.all_connections
        for each in dict.fromkeys(specs + [spec] * known):
            self.model.addItem(each.replace(":", " · ", 1), each)
        self.model.view().setMinimumWidth(self.model.view().sizeHintForColumn(0) + 30)
        self.model.setCurrentIndex(max(self.model.findData(spec), 0))

    def _describe_model(self) -> None:
        self._about.setText(_SMALL if self.spec == LOCAL and not self._own_file else "")
        self._about.setVisible(bool(self._about.text()))

    def showEvent(self, event: object) -> None:
        self.follow(now=True)

    def follow(self, *, now: bool = False) -> None:
        if not now and not self.isVisible():
            return
        project = self._workspace.project
        show_text(self.system, project.system)
        self._leave_out(self._left_out)
        chosen = self.output.currentData()
        self.output.clear()
        self.output.addItem("Text")
        for output in project.outputs:
            self.output.addItem(output.name, output.id)
        self.choose_output(chosen)

    def choose_output(self, output_id: str | None) -> None:
        self.output.setCurrentIndex(max(self.output.findData(output_id), 0) if output_id else 0)

    def include(self, tool_id: str) -> None:
        self._leave_out(self._left_out - {tool_id})

    def _leave_out(self, ids: set[str]) -> None:
        self._left_out.intersection_update(ids)
        self._left_out.update(ids)
        listed = [(tool.id, tool.name) for tool in self._workspace.project.tools]
        self.tools.blockSignals(True)
        if listed != self._listed:
            self._listed = listed
            self.tools.clear()
            self.tools.addItems([name for _, name in listed])
        for number, (tool_id, _) in enumerate(listed):
            self.tools.item(number).setCheckState(Qt.CheckState.Unchecked if tool_id in ids else Qt.CheckState.Checked)
        self.tools.blockSignals(False)

    def _ticked(self, item: QListWidgetItem) -> None:
        tool_id = self._listed[self.tools.row(item)][0]
        (self._left_out.discard if item.checkState() == Qt.CheckState.Checked else self._left_out.add)(tool_id)
