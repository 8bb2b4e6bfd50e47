"""The conversation, step by step."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from schemawright.app.run import events
from schemawright.providers.messages import Delta
from schemawright.widgets import parts
from schemawright.widgets.parts import STRETCH, column, label, panel, row
from schemawright.widgets.playground.cards import Card, ModelCard, prose, result_card
from schemawright.widgets.theme import font

_INDENT = 32


class Transcript(QScrollArea):
    selected = Signal(object)  # a Card, or None
    shown = Signal(object)  # a Card that has just got its event

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Transcript")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.cards: list[Card] = []
        self.current: Card | None = None
        self._live: ModelCard | None = None
        self._following = True
        self._steps = column(spacing=10)
        self.setWidget(panel(column(self._steps, STRETCH, margins=(16, 14, 16, 8)), "page"))
        # Deltas can come by the thousand each second, so they are drawn together.
        self._drawing = QTimer(self, singleShot=True, interval=40)
        self._drawing.timeout.connect(lambda: self._live and self._live.draw_stream())
        bar = self.verticalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end if self._following else bar.value()))
        bar.valueChanged.connect(lambda value: setattr(self, "_following", value >= bar.maximum() - 4))

    def clear(self) -> None:
        parts.clear(self._steps)
        self.cards, self._live, self._following = [], None, True
        self.select(None)

    def show_event(self, event: events.Event) -> None:
        match event:
            case events.Prompted(text, by_user):
                self._following = True
                self.add(
                    Card("You" if by_user else "Correction sent to the model", event).add(prose(text)).offer_whole(text)
                )
            case events.Requested():
                self._live = ModelCard()
                self._live.mode = event.route.target
                self.add(self._live)
            case Delta() if self._live:
                self._live.take(event)
                if not self._drawing.isActive():
                    self._drawing.start()
            case events.Replied() | events.Errored() if self._live:
                card, self._live = self._live, None
                card.finish(event) if isinstance(event, events.Replied) else card.fail(event)
                self.shown.emit(card)
                # The last step with something to validate stays in view, unless the user has picked another since.
                shown = self.current and self.current.event_shown
                if (
                    isinstance(event, events.Errored)
                    or event.checks
                    or event.discarded
                    or not getattr(shown, "checks", ())
                    or self._is_old()
                ):
                    self.select(card)
            case events.Returned():
                self.add(result := result_card(event))
                self.shown.emit(result)
            case events.Notice(text):
                self.remark(text)
            case events.Finished(outcome, message) if outcome is not events.Outcome.COMPLETED:
                said = self.cards and getattr(self.cards[-1].event_shown, "error", None)
                self.remark("✕ The run failed." + ("" if str(said) == message else f" {message}"), "bad")

    def _is_old(self) -> bool:
        """Whether the selected step belongs to an earlier prompt."""
        later = self.cards[self.cards.index(self.current) :] if self.current else []
        return any(isinstance(card.event_shown, events.Prompted) for card in later[1:])

    def interrupt(self) -> None:
        if self._live:
            self._live.abandon()
            self._live = None

    def remark(self, text: str, look: str = "muted", action: QWidget | None = None) -> None:
        self._steps.addLayout(line := row(_INDENT, prose(text, look), *filter(None, [action])))
        line.setStretch(1, 1)

    def add(self, card: Card) -> None:
        self.cards.append(card)
        card.number = len(self.cards)
        number = label(str(card.number))
        number.setObjectName("number")
        number.setFont(font(0.86))
        number.setFixedSize(24 if card.number < 100 else 30, 24)
        number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._steps.addWidget(panel(row(column(6, number, STRETCH, spacing=0), card)))
        card.picked.connect(lambda: self.select(card))
        card.stepped.connect(self.step)

    def remove_last(self, card: Card) -> None:
        if self.cards and self.cards[-1] is card:
            self.cards.pop()
            if self.current is card:
                self.select(None)
            if holder := card.parentWidget():
                holder.hide()
                holder.deleteLater()

    def select(self, card: Card | None) -> None:
        if self.current in self.cards and self.current:
            self.current.set_selected(False)
        self.current = card
        if card:
            card.set_selected(True)
        self.selected.emit(card)

    def step(self, by: int) -> None:
        if self.cards:
            number = self.cards.index(self.current) + by if self.current else len(self.cards) - 1
            self.select(card := self.cards[max(0, min(number, len(self.cards) - 1))])
            self.ensureWidgetVisible(card)
            card.setFocus()
