"""Times the window: python -m tests.benchmarks.window. Set DISPLAY to use a real one."""

import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if os.environ.get("DISPLAY") else "offscreen")
os.environ["SCHEMAWRIGHT_HOME"] = tempfile.mkdtemp()

import qasync
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from schemawright.app.project import save_project
from schemawright.app.project.fields import new_object
from schemawright.app.project.model import Definition, Project
from schemawright.widgets import tasks
from schemawright.widgets.application import prepare
from schemawright.widgets.design.field_model import DESCRIPTION, NAME, TYPE
from schemawright.widgets.project_file import EXAMPLE
from schemawright.widgets.window import Window

REPEATS = 9
FIELDS = [
    {"type": "string", "maxLength": 80},
    {"type": "string"},
    {"type": "integer", "minimum": 0},
    {"type": "boolean"},
    {"type": "string", "enum": ["low", "normal", "high"]},
    {"type": "array", "items": {"type": "string"}},
]


def made_up(count, chance):
    fields = {f"field_{n}": chance.choice(FIELDS) | {"description": f"Field number {n}"} for n in range(count)}
    return json.loads(
        json.dumps(new_object(**fields) | {"required": [name for name in fields if chance.random() < 0.7]})
    )


def projects():
    chance = random.Random(7)
    nested = new_object(**{f"group_{n}": made_up(50, chance) for n in range(100)})
    for title, schemas in {
        "1,000 tools": [made_up(8, chance) for _ in range(1000)],
        "5,000 fields in one object": [made_up(5000, chance)],
        "5,000 fields in 100 objects": [nested],
    }.items():
        tools = tuple(
            Definition(f"t{n}", "tool", f"tool_{n}", schema, f"Does job {n}.") for n, schema in enumerate(schemas)
        )
        save_project(
            Project(title, definitions=tools), path := Path(os.environ["SCHEMAWRIGHT_HOME"]) / f"{len(title)}.json"
        )
        yield title, path


class Watch(QObject):
    """The longest time that the GUI thread went without serving a timer."""

    def __init__(self):
        super().__init__()
        self.last, self.longest = time.perf_counter(), 0
        self.timer = QTimer(self, interval=1, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.tick)
        self.timer.start()

    def tick(self):
        now = time.perf_counter()
        self.last, self.longest = now, max(self.longest, now - self.last)


async def settled():
    while tasks.pending():
        await asyncio.sleep(0.01)


async def timed(window, action):
    """Milliseconds until the window is painted, and until the findings of what is on screen are in."""
    ready = asyncio.get_running_loop().create_future()

    def arrived():
        if not ready.done():
            ready.set_result(time.perf_counter())

    window.reviewer.sheet_ready.connect(arrived)
    started = time.perf_counter()
    if (waiting := action()) is not None:
        await waiting
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    window.design.form.executeDelayedItemsLayout()
    QApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)
    painted = time.perf_counter()
    found = await ready
    window.reviewer.sheet_ready.disconnect(arrived)
    await settled()
    return (painted - started) * 1000, (found - started) * 1000


async def main():
    window = Window()
    window.resize(1280, 720)
    window.show()
    await settled()
    form, watch = window.design.form, Watch()
    do = form.commands

    def cell(column):
        form.setCurrentIndex(index := form.fields.index(0, column))
        return index

    edits = {
        "describe a field": lambda n: do.typed(cell(DESCRIPTION), f"Text {n}"),
        "rename a field": lambda n: do.typed(cell(NAME), f"name_{n}"),
        "add a field": lambda n: do.typed(form.fields.index(form.fields.rowCount() - 1, NAME), f"new_{n}"),
        "undo": lambda n: window.workspace.undo.undo(),
        "change a type": lambda n: do.typed(cell(TYPE), ("number", "boolean")[n % 2]),
    }
    print(f"{'':32}{'painted':>9}{'findings':>10}{'longest stall':>15}   (ms; edits are medians of {REPEATS})")
    for title, path in [("The example", EXAMPLE), *projects()]:
        window.file._saved = window.workspace.project
        await asyncio.sleep(0.2)
        watch.longest = 0
        opening = await timed(window, lambda: window.file.open(path))  # noqa: B023
        print(f"{title}\n  {'open':30}{opening[0]:9.0f}{opening[1]:10.0f}{watch.longest * 1000:15.0f}")
        for name, edit in edits.items():
            watch.longest = 0
            runs = [await timed(window, lambda: edit(n)) for n in range(REPEATS)]  # noqa: B023
            painted, found = (statistics.median(column) for column in zip(*runs, strict=True))
            print(f"  {name:30}{painted:9.1f}{found:10.0f}{watch.longest * 1000:15.0f}")
    await window.shut_down()


if __name__ == "__main__":
    application = QApplication(sys.argv[:1])
    application.setQuitOnLastWindowClosed(False)
    prepare(application)
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(main())
