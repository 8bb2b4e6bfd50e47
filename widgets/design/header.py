"""A definition's name and description."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from schemawright.app.project.edits import check_name
from schemawright.app.project.model import Project
from schemawright.app.project.shared_types import uses, with_type_renamed
from schemawright.app.schema.document import field_name
from schemawright.widgets import parts
from schemawright.widgets.parts import add_choice, button, column, popup_menu, row, show_text, text_of, tip
from schemawright.widgets.theme import font
from schemawright.widgets.workspace import Workspace

_PLACEHOLDERS = {
    "tool": "What does the tool do, and when should the model use it? The model reads this.",
    "output": "What is this answer for?",
    "type": "",
}


class Header(QWidget):
    try_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = parts.line_edit("Name", "name")
        self.name.setProperty("look", "title")
        self.name.setFont(font(1.3, mono=True))
        self.side_effects = QCheckBox("Asks first")
        self.side_effects.setToolTip(tip("The tool has side effects, so each call waits for your approval."))
        self.try_it = button("▶ Try in playground", self.try_wanted.emit)
        self.used_in = button("Used in ▾", self.list_uses)
        self.description = parts.text_edit("Description", lines=2)
        self.setLayout(
            column(
                row(self.name, self.side_effects, 4, self.try_it, self.used_in),
                self.description,
                margins=(16, 12, 16, 6),
            )
        )
        QWidget.setTabOrder(self.name, self.description)
        parts.use_project_undo(self.description)
        self.description.document().documentLayout().documentSizeChanged.connect(self._fit_description)
        self.name.editingFinished.connect(self._rename)
        self.name.returnPressed.connect(self.description.setFocus)
        self.description.textChanged.connect(
            lambda: workspace.edit_definition(
                "Describe", run="description", description=text_of(self.description) or None
            )
        )
        self.side_effects.clicked.connect(
            lambda checked: workspace.edit_definition("Set approval", side_effects=checked)
        )
        workspace.committing.connect(self._rename)
        workspace.changed.connect(self._show)

    def _show(self) -> None:
        if definition := self._workspace.definition:
            show_text(self.name, definition.name)
            show_text(self.description, definition.description or "")
            self.description.setPlaceholderText(_PLACEHOLDERS[definition.kind])
            self.side_effects.setChecked(definition.side_effects)
            self.side_effects.setVisible(definition.kind == "tool")
            self.used_in.setVisible(definition.kind == "type")
            for widget in (self.try_it, self.description):
                widget.setVisible(definition.kind != "type")

    def _fit_description(self) -> None:
        lines = min(max(self.description.document().lineCount(), 2), 5)
        self.description.setFixedHeight(parts.height_for(self.description, lines))

    def _rename(self) -> None:
        definition, name = self._workspace.definition, self.name.text().strip()
        if definition is None or not self.name.isModified() or name == definition.name:
            return

        def renamed(project: Project) -> Project:
            if definition.kind == "type":
                return with_type_renamed(project, definition, name)
            check_name(project, definition.kind, name)
            return project.with_changed(replace(definition, name=name))

        self.name.setModified(False)
        if not self._workspace.edit("Rename", renamed):
            self._show()

    def list_uses(self) -> None:
        project, definition = self._workspace.project, self._workspace.definition
        menu = popup_menu(self)
        for place, pointer in uses(project, definition)[:100] if definition else ():
            words = [project.by_id[place.id].name, "returns" * (place.part != "schema"), field_name(pointer)]
            add_choice(menu, " › ".join(filter(None, words)), self._workspace.reveal, place, pointer)
        if menu.isEmpty():
            menu.addAction("Nothing uses it yet. Choose it as a field's type.").setEnabled(False)
        menu.popup(self.used_in.mapToGlobal(self.used_in.rect().bottomLeft()))
