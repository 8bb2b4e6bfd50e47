"""The transcript's cards: one for each step."""

import asyncio
import re

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QWidget

from schemawright.app.project.spelling import read_value
from schemawright.app.run import events
from schemawright.app.run.checks import Check
from schemawright.app.run.results import Result
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import inert, shorten
from schemawright.providers.messages import Call, Delta, Reasoning
from schemawright.widgets import parts
from schemawright.widgets.code_view import CodeView, as_markup, readable
from schemawright.widgets.dialogs.questions import Dialog
from schemawright.widgets.parts import STRETCH, Item, Pill, button, column, label, row, set_look, text_of
from schemawright.widgets.tasks import Job
from schemawright.widgets.theme import font

LONGEST = 4000  # characters on a card, until the user asks for the whole
_MOST_FAULTS = 4


def prose(text: str, look: str = "", *, mono: bool = False) -> QLabel:
    return label(readable(shorten(text.strip(), LONGEST)), look, wrap=True, mono=mono, selectable=True)


class Value(QLabel):
    def __init__(self, value: Json, marked: list[str]) -> None:
        super().__init__()
        self._value, self.marked = value, marked
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setFont(font(mono=True))
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setText(as_markup(value, marked))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.text():
            self.setText(as_markup(self._value, self.marked))


def layer_pills(check: Check) -> list[Pill]:
    if check.parse_error:
        return [Pill("✕ Parsed", "bad"), Pill("– Schema", "muted")]
    return [Pill("✓ Parsed", "good"), Pill("✕ Schema", "bad") if check.problems else Pill("✓ Schema", "good")]


class _WholeText(Dialog):
    def __init__(self, parent: QWidget, text: str) -> None:
        super().__init__(parent, "The whole text", 860, 600)
        view = CodeView("Text", boxed=True)
        view.setLineWrapMode(view.LineWrapMode.WidgetWidth)
        self.fill(view, self.footer(button("Copy", lambda: QGuiApplication.clipboard().setText(text)), close="Close"))
        # Qt lays a line out all at once, so one of megabytes is shown as many.
        Job(self).start(view.show_gradually(re.sub("(.{5000})", "\\1\n", inert(text))))


class Card(QFrame):
    picked = Signal()
    stepped = Signal(int)

    def __init__(self, title: str, event: events.Event | None = None, look: str = "strong") -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.event_shown = event
        self.number, self.mode = 0, ""
        self.head, self._body = row(label(title, look)), column(spacing=6)
        self.figures = label(look="muted")
        self.setLayout(column(row(self.head, STRETCH, self.figures), self._body, margins=(12, 9, 12, 10), spacing=6))

    def add(self, *items: Item) -> "Card":
        self._body.addLayout(column(*items, spacing=6))
        for text in items:
            if isinstance(text, QLabel):
                text.installEventFilter(self)
        return self

    def offer_whole(self, text: str) -> "Card":
        if len(text) > LONGEST:
            self.add(
                row(
                    button(f"Show all {len(text):,} characters…", lambda: _WholeText(self, text).open(), "link"),
                    STRETCH,
                )
            )
        return self

    def eventFilter(self, watched: object, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress:  # selectable text keeps its clicks to itself
            self.picked.emit()
        return False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.picked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.stepped.emit(-1 if event.key() == Qt.Key.Key_Up else 1)
        else:
            super().keyPressEvent(event)

    def set_selected(self, selected: bool) -> None:
        set_look(self, "selected" if selected else "")


class ModelCard(Card):
    """Shows a reply as it streams in, and then as it was judged."""

    def __init__(self) -> None:
        super().__init__("Model")
        self.figures.setText("waiting…")
        self._parts: dict[int, tuple[QLabel, list[str]]] = {}
        self._stale: set[int] = set()

    def take(self, delta: Delta) -> None:
        if delta.index not in self._parts:
            shown = prose("", "muted" if delta.kind == "reasoning" else "", mono=delta.kind == "call")
            self._parts[delta.index] = shown, [f"{delta.name} "] * (delta.kind == "call")
            self.add(shown)
            self.figures.setText("writing…")
        self._parts[delta.index][1].append(delta.text)
        self._stale.add(delta.index)

    def draw_stream(self) -> None:
        for index in self._stale:
            shown, pieces = self._parts[index]
            pieces[:] = ["".join(pieces)[-LONGEST:]]
            shown.setText(readable(pieces[0].strip()))
        self._stale.clear()

    def _reset(self, event: events.Event, figures: str) -> None:
        self.event_shown = event
        self._parts.clear()
        self._stale.clear()
        parts.clear(self._body)
        self.figures.setText(figures)

    def finish(self, event: events.Replied) -> None:
        reply = event.reply
        usage = f" · {reply.usage.input_tokens:,} in · {reply.usage.output_tokens:,} out" if reply.usage else ""
        self._reset(event, f"{shorten(reply.stop_reason, 30) or 'no stop reason'} · {event.seconds:.1f} s{usage}")
        checks = iter(event.checks)
        answer = next((check for check in event.checks if check.call is None), None)
        calls = reply.message.calls
        for part in reply.message.parts:
            if isinstance(part, Call):
                check = None if event.discarded else next(checks, None)
                name = label(inert(shorten(check.name if check else part.name, 64)), "accent", mono=True)
                if len(reply.message.parts) == len(calls) == 1:
                    self.head.addLayout(row(label("calls", "muted"), name))
                else:
                    self.add(row(label("calls", "muted"), name, STRETCH))
                self.add(*(_checked(check) if check else [prose(part.arguments, "muted", mono=True)]))
            elif isinstance(part, Reasoning) and part.text.strip():
                self.add(prose(f"Reasoning: {part.text.strip()}", "muted"))
            elif part.text.strip() and not answer:
                self.add(prose(part.text, "muted" if event.discarded else ""))
        if answer:
            self.head.addLayout(row(label("answers as", "muted"), label(shorten(answer.name, 64), "accent", mono=True)))
            self.add(*_checked(answer))
        self.offer_whole(
            "\n\n".join(part.arguments if isinstance(part, Call) else part.text for part in reply.message.parts)
        )
        if event.discarded:
            self.add(row(Pill("✕ Not used", "bad"), STRETCH), prose(event.discarded, "bad"))

    def fail(self, event: events.Errored) -> None:
        self._reset(event, f"{event.seconds:.1f} s")
        self.head.addWidget(Pill(f"✕ Error {event.error.status or ''}".strip(), "bad"))
        self.add(prose(str(event.error)))

    def abandon(self) -> None:
        self.draw_stream()
        self.figures.setText("stopped")
        self.add(row(Pill("Not used", "muted"), STRETCH))


def _checked(check: Check) -> list[Item]:
    if check.parse_error:
        return [prose(check.text, mono=True), row(*layer_pills(check), STRETCH), prose(check.parse_error, "bad")]
    faults = [prose(str(problem), "bad") for problem in check.problems[:_MOST_FAULTS]]
    if (more := len(check.problems) - _MOST_FAULTS) > 0:
        faults.append(prose(f"… and {more} more", "bad"))
    return [
        Value(check.value, [problem.path for problem in check.problems if problem.path]),
        row(*layer_pills(check), STRETCH),
        *faults,
    ]


def result_card(event: events.Returned) -> Card:
    result, card = event.result, Card("Result", event)
    card.head.addLayout(row(label(inert(shorten(event.check.name, 64)), "muted", mono=True), Pill(result.origin)))
    if result.is_error:
        card.head.addWidget(Pill("✕ error" if result.executed else "✕ did not run", "bad"))
    value = read_value(result.content, {}) if len(result.content) < LONGEST else None
    card.add(Value(value, []) if isinstance(value, dict | list) else prose(result.content, mono=True))
    return card.offer_whole(result.content)


class Question(Card):
    """Holds the run until the user has answered."""

    def __init__(self, check: Check) -> None:
        super().__init__("Waiting for you")
        self.head.addWidget(label(shorten(check.name, 64), "accent", mono=True))
        self.answer: asyncio.Future[object] = asyncio.get_event_loop().create_future()

    def give(self, answer: object) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class ApprovalCard(Question):
    def __init__(self, check: Check) -> None:
        super().__init__(check)
        self.deny, self.approve = (
            button("Deny", lambda: self.give(False)),
            button("Approve", lambda: self.give(True), "primary"),
        )
        words = label("This call has not run. The tool is set to ask first.", wrap=True)
        self.add(line := row(words, self.deny, self.approve))
        line.setStretch(0, 1)
        self.setFocusProxy(self.deny)


class TypedResultCard(Question):
    def __init__(self, check: Check, suggested: Result | None) -> None:
        super().__init__(check)
        self.content = CodeView("Result", editable=True, boxed=True)
        self.content.setPlaceholderText("Type what the tool returns, as text or JSON")
        self.content.setLineWrapMode(self.content.LineWrapMode.WidgetWidth)
        self.content.setFixedHeight(84)
        self.content.show_text(suggested.content if suggested else "")
        self.is_error = QCheckBox("Is an error")
        self.is_error.setChecked(bool(suggested and suggested.is_error))
        self.send = button("Send result", self.submit, "primary")
        self.add(self.content, row(self.is_error, STRETCH, self.send))
        self.setFocusProxy(self.content)

    def submit(self) -> None:
        self.give(Result(text_of(self.content), "typed in", self.is_error.isChecked()))
