"""A tool's canned results: what the playground answers a call with."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QCheckBox, QWidget

from schemawright.app.adapt.decoder import parse_json
from schemawright.app.project.model import CannedResult
from schemawright.app.project.spelling import read_value
from schemawright.app.schema.values import compact
from schemawright.widgets import parts
from schemawright.widgets.code_view import CodeView, for_reading
from schemawright.widgets.lists import list_box
from schemawright.widgets.parts import STRETCH, button, column, label, row, show_text, text_of
from schemawright.widgets.workspace import Workspace


class ResultsTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown: CannedResult | None = None
        self.list = list_box("Results", width=190)
        self.label = parts.line_edit("Label", "Such as: order on its way")
        self.when = parts.line_edit(
            "Arguments that choose it", 'Any call. Or name arguments: {"order_id": "48213"}', mono=True
        )
        self._when_fault = label("This is not stored until it is a JSON object.", "bad")
        self.is_error = QCheckBox("Is an error")
        self.content = CodeView("Content", editable=True, boxed=True)
        self.content.setPlaceholderText("Text or JSON that goes back to the model")
        self.add, self.remove = button("Add result", self._add), button("Remove", self._delete)
        first = row(label("Label", "muted"), self.label, self.is_error)
        self._form = parts.panel(column(first, row(label("When", "muted"), self.when), self._when_fault, self.content))
        self._empty = label(
            "With no result here, the playground answers a call with a placeholder.", "muted", wrap=True
        )
        left = column(self.list, row(self.add, self.remove, STRETCH))
        body = row(left, self._form, self._empty, margins=(16, 4, 16, 12), spacing=12)
        body.setStretch(1, 1)
        body.setStretch(2, 1)
        self.setLayout(body)
        parts.use_project_undo(self.label, self.when)
        self.label.textEdited.connect(lambda text: self._change(label=text))
        self.when.textEdited.connect(self._when_typed)
        self.is_error.clicked.connect(lambda checked: self._change(is_error=checked))
        self.content.textChanged.connect(self._content_typed)
        self.list.currentRowChanged.connect(lambda: self._show())
        workspace.changed.connect(self._show)

    @property
    def _results(self) -> tuple[CannedResult, ...]:
        return self._workspace.definition.results if self._workspace.definition else ()

    def _show(self) -> None:
        results = self._results
        names = [f"{'✕ ' * result.is_error}{result.label or f'Result {n}'}" for n, result in enumerate(results, 1)]
        number = min(max(self.list.currentRow(), 0), len(results) - 1)
        self.list.blockSignals(True)
        self.list.clear()
        self.list.addItems(names)
        self.list.setCurrentRow(number)
        self.list.blockSignals(False)
        self._form.setVisible(bool(results))
        self._empty.setVisible(not results)
        self.remove.setEnabled(bool(results))
        if results and (result := results[number]) is not self._shown:
            self._shown = result
            show_text(self.label, result.label)
            show_text(self.when, compact(result.when) if result.when else "")
            parts.set_look(self.when, "")
            self._when_fault.hide()
            self.is_error.setChecked(result.is_error)
            plain = isinstance(result.content, str) and read_value(result.content, {}) == result.content
            self.content.show_text(result.content if plain else for_reading(result.content))

    def _change(self, **changes: Any) -> None:
        results, number = list(self._results), self.list.currentRow()
        results[number] = self._shown = replace(results[number], **changes)
        self._workspace.edit_definition("Edit result", run=(number, *changes), results=tuple(results))

    def _content_typed(self) -> None:
        if not self.content.is_showing:
            self._change(content=read_value(text_of(self.content), {}))

    def _when_typed(self, text: str) -> None:
        try:
            when = parse_json(text) if text.strip() else {}
        except ValueError:
            when = None
        parts.set_look(self.when, "" if isinstance(when, dict) else "bad")
        self._when_fault.setVisible(not isinstance(when, dict))
        if isinstance(when, dict):
            self._change(when=when)

    def _add(self) -> None:
        self._workspace.edit_definition("Add result", results=(*self._results, CannedResult("")))
        self.list.setCurrentRow(len(self._results) - 1)
        self.content.setFocus()

    def _delete(self) -> None:
        kept = tuple(result for number, result in enumerate(self._results) if number != self.list.currentRow())
        self._workspace.edit_definition("Remove result", results=kept)
