"""A column of widgets of any length, of which only those in sight exist."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QWidget

_GAP, _TOP = 10, 14
_KEPT = 12  # rows on either side of those in sight, so that scrolling back and forth makes nothing anew


@dataclass(eq=False)
class Row:
    make: Callable[[], QWidget]
    lasting: bool = False  # its widget holds state, and so is never dropped
    widget: QWidget | None = None
    height: int = 90  # a guess until it has been seen


class Scroller(QAbstractScrollArea):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or its coming would rewrap every row
        self.verticalScrollBar().setSingleStep(24)
        self.viewport().setObjectName("page")
        self.rows: list[Row] = []
        self.following = True  # the end stays in sight
        self._side = side
        self._anchor = 0, 0  # the first row in sight, and how far it is scrolled off
        self._made: list[Row] = []
        self._placing = False
        self._soon = QTimer(self, singleShot=True, interval=15)  # steps can come faster than they could be drawn
        self._soon.timeout.connect(self.place)

    def place_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def show_row(self, number: int) -> None:
        row = self.rows[number]
        box = row.widget.geometry() if row.widget and row.widget.isVisible() else None
        if box is None or box.top() < 0 or box.bottom() > self.viewport().height():
            above = number <= self._anchor[0] or self._measure(row) > self.viewport().height()
            self._anchor = number, -_GAP if above else row.height - self.viewport().height()
            self.following = False
        self.place()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if not self._placing:
            bar, tops = self.verticalScrollBar(), self._tops()
            number = max(min(bisect_right(tops, bar.value()), len(self.rows)) - 1, 0)
            self._anchor, self.following = (number, bar.value() - tops[number]), bar.value() >= bar.maximum()
            self.place()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.place_soon()
        elif event.type() == QEvent.Type.Resize:
            self.place()
        return super().viewportEvent(event)

    def _tops(self) -> list[int]:
        return list(accumulate((row.height for row in self.rows), initial=_TOP))

    def _measure(self, row: Row) -> int:
        if row.widget is None:
            row.widget = row.make()
            row.widget.setParent(self.viewport())
            row.widget.ensurePolished()
            self._made.append(row)
        wrapped = row.widget.heightForWidth(self.viewport().width() - self._side)
        row.height = (wrapped if wrapped > 0 else row.widget.sizeHint().height()) + _GAP
        return row.height

    def _start(self) -> tuple[int, int]:
        """The first row in sight, and where its top is."""
        room, count = self.viewport().height(), len(self.rows)
        number, top = min(self._anchor[0], count), -self._anchor[1]
        below, bottom = number, top
        while not self.following and below < count and bottom <= room:
            bottom, below = bottom + self._measure(self.rows[below]), below + 1
        if self.following or bottom <= room:
            number, top, self.following = count, room, True
        while number > 0 and top > 0:
            number -= 1
            top -= self._measure(self.rows[number])
        return number, min(top, _TOP)

    def place(self) -> None:
        self._soon.stop()
        if self._placing:
            return
        self._placing = True
        try:
            first, top = self._start()
            self._anchor, last = (first, -top), first
            while last < len(self.rows) and top < self.viewport().height():
                row = self.rows[last]
                height = self._measure(row)
                assert row.widget
                row.widget.setGeometry(self._side, top, self.viewport().width() - self._side, height - _GAP)
                row.widget.show()
                top, last = top + height, last + 1
            self._drop_the_rest(first, last)
            bar, tops = self.verticalScrollBar(), self._tops()
            bar.setRange(0, max(tops[-1] - self.viewport().height(), 0))
            bar.setEnabled(bar.maximum() > 0)
            bar.setPageStep(self.viewport().height())
            bar.setValue(tops[first] + self._anchor[1])
        finally:
            self._placing = False

    def _drop_the_rest(self, first: int, last: int) -> None:
        near, seen = set(self.rows[max(first - _KEPT, 0) : last + _KEPT]), set(self.rows[first:last])
        for row in [row for row in self._made if row not in seen]:
            assert row.widget
            row.widget.hide()
            if row not in near and not (row.lasting and row in self.rows):
                row.widget.deleteLater()
                row.widget = None
                self._made.remove(row)
