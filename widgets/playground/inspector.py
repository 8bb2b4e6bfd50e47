"""Beside the transcript: the selected step's validation, and its raw request and response."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QStackedWidget, QWidget

from schemawright.app.project.edits import Place
from schemawright.app.run import events
from schemawright.app.run.checks import Check
from schemawright.app.schema.document import field_name
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import compact, count, shorten
from schemawright.providers.messages import Exchange
from schemawright.widgets import parts
from schemawright.widgets.code_view import CodeView, for_reading
from schemawright.widgets.parts import STRETCH, Item, Tabs, button, column, heading, label, panel, row
from schemawright.widgets.playground.cards import Card, layer_pills, prose
from schemawright.widgets.reviewer import in_worker
from schemawright.widgets.tasks import Job
from schemawright.widgets.workspace import Workspace

_LONGEST_RAW = 300_000  # characters shown. Copy gives the whole.


class Inspector(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("side")
        self._workspace = workspace
        self._card: Card | None = None
        self._raw_text = ""
        self.job = Job(self)
        self.tabs = Tabs("Validation", "Request", "Response")
        self._validation = column(spacing=8)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(panel(column(self._validation, STRETCH), "side"))
        self.raw, self._address = CodeView("Raw"), label(look="muted", wrap=True, selectable=True)
        copy = button("Copy", lambda: QGuiApplication.clipboard().setText(self._raw_text))
        self._panes = QStackedWidget()
        self._panes.addWidget(scroller)
        self._panes.addWidget(panel(column(top := row(self._address, copy), self.raw)))
        top.setStretch(0, 1)
        self.setLayout(column(row(self.tabs, STRETCH), self._panes, margins=12, spacing=12))
        self.tabs.chosen.connect(lambda: self.show_card(self._card))
        self.show_card(None)

    def show_card(self, card: Card | None) -> None:
        self._card = card
        event = card.event_shown if card else None
        self._panes.setCurrentIndex(min(self.tabs.current, 1))
        if self.tabs.current:
            self.job.start(self._show_raw(event, request=self.tabs.current == 1))
            return
        parts.clear(self._validation)
        self._validation.addLayout(column(*self._explained(card, event)))

    def _explained(self, card: Card | None, event: events.Event | None) -> list[Item]:
        if card is None:
            return [
                prose("Each call and answer is checked here: parsed, then valid against your source schema.", "muted")
            ]
        step = f"Step {card.number}"
        mode: list[Item] = [6, heading("Mode"), prose(f"Definitions adapted to {card.mode}")] if card.mode else []
        match event:
            case events.Replied(checks=checks, reply=reply) if checks:
                return [item for check in checks[:20] for item in self._layers(step, check, reply.stop_reason)] + mode
            case events.Returned(check):
                return self._layers(f"{step} · its call", check, "")
            case events.Replied(discarded=why) if why:
                kept_out = "Nothing in this reply ran or counted as an answer, and it is not part of the conversation."
                return [heading(step), _box(parts.Pill("✕ Parsed", "bad"), prose(why), prose(kept_out, "muted"))]
            case events.Replied():
                return [
                    heading(step),
                    prose("A whole reply in plain text. It has no schema to be checked against.", "muted"),
                    *mode,
                ]
            case events.Errored(error, explanation=explanation):
                found: list[Item] = [prose(str(error))]
                found += (
                    [prose(finding.message, "muted") for finding in explanation.findings[:3]] if explanation else []
                )
                found += filter(None, [self.link_to_fault(event)])
                return [heading(step), _box(parts.Pill("✕ Request failed", "bad"), *found)]
        return [heading(step), prose("Nothing to validate. Select one of the model's steps.", "muted")]

    def _layers(self, step: str, check: Check, stop_reason: str) -> list[Item]:
        parsed, valid = layer_pills(check)
        whole = "Known tool, complete JSON" if check.call else "Complete JSON"
        items: list[Item] = [heading(f"{step} · {shorten(check.name, 24)}")]
        items.append(
            _box(
                parsed,
                prose(check.parse_error or whole + f", stop reason {stop_reason}" * bool(stop_reason) + ".", "muted"),
            )
        )
        if check.parse_error:
            return [*items, _box(valid, prose("Not checked, because it could not be parsed.", "muted"))]
        if not check.problems:
            more = f", including {count(check.unenforced, 'field')} with rules that the provider does not enforce"
            return [
                *items,
                _box(valid, prose(f"Valid against your source schema{more * bool(check.unenforced)}.", "muted")),
            ]
        faults: list[Item] = []
        for problem in check.problems[:20]:
            faults.append(prose(str(problem)))
            faults += [self._link(check.definition.id, check.name, problem.pointer)] if check.definition else []
        fate = (
            "The call did not run. These errors went back to the model."
            if check.call
            else "It does not count as an answer."
        )
        return [*items, _box(valid, *faults, prose(fate, "muted"))]

    def link_to_fault(self, event: events.Errored) -> QPushButton | None:
        if not event.explanation or not (contract := event.explanation.contract):
            return None
        project = self._workspace.project
        owner = next((d for d in project.of_kind(contract.usage) if d.name == contract.name), None)
        return self._link(owner.id, owner.name, event.explanation.pointer or "") if owner else None

    def _link(self, definition_id: str, name: str, pointer: str) -> QPushButton:
        words = f"Go to {shorten(field_name(pointer) or name, 36)}"
        return button(words, lambda: self._workspace.reveal(Place(definition_id), pointer), "link")

    async def _show_raw(self, event: events.Event | None, *, request: bool) -> None:
        exchange: Exchange | None = None
        value: Json = None
        if isinstance(event, events.Replied | events.Errored):
            exchange = event.reply.exchange if isinstance(event, events.Replied) else event.error.exchange
            value = exchange and (exchange.request if request else exchange.response)
        elif isinstance(event, events.Returned | events.Prompted):
            value = event.result.content if isinstance(event, events.Returned) else event.text
        self._raw_text = text = await in_worker(_written, value, request)
        self._address.setText(
            exchange.url if exchange else "This step's whole text" if value else "Select one of the model's steps."
        )
        await self.raw.show_gradually(
            text if len(text) <= _LONGEST_RAW else text[:_LONGEST_RAW] + "\n… Copy gives the whole."
        )


def _written(value: Json, request: bool) -> str:
    if isinstance(value, list) and not request:  # a stream, with one event on each line
        return "\n".join(map(compact, value))
    return value if isinstance(value, str) else "" if value is None else for_reading(value)


def _box(pill: QWidget, *items: Item) -> QWidget:
    return panel(column(row(pill, STRETCH), *items, margins=10, spacing=6), "card")
