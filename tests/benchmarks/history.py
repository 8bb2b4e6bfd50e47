"""Times the History page on 50,000 runs: python -m tests.benchmarks.history. Set DISPLAY to use a real one."""

import asyncio
import time

import qasync
from PySide6.QtWidgets import QApplication

from schemawright.app.run import History
from schemawright.widgets.application import prepare
from schemawright.widgets.history.page import HistoryPage
from schemawright.widgets.model_access import ModelAccess
from schemawright.widgets.theme import apply_theme
from schemawright.widgets.workspace import Workspace
from tests.benchmarks.window import Watch, settled  # which also moves the history to a folder of its own
from tests.loopback import Loopback
from tests.past_runs import SHOP, make_runs, multiply


async def measure():
    (workspace := Workspace()).open(SHOP)
    page, watch = HistoryPage(workspace, ModelAccess(workspace)), Watch()
    page.resize(1280, 630)
    page.filters.scope.setCurrentIndex(1)
    page.winId()  # the window is there before any of its pages
    bar = page.table.verticalScrollBar()

    def search(words):
        page.filters.search.setText(words)
        page.refresh()

    for title, steps in {
        "open": [page.show],
        "scroll, 100 jumps": [lambda n=n: bar.setValue(n * 499) for n in range(100)],
        "search": [lambda: search("refund sofa")],
        "clear the search": [lambda: search("")],
        "chart by version": [lambda: page.charts.tabs.choose(1)],
        "select all": [page.table.selectAll],
        "refresh, all selected": [page.refresh],
        "search, all selected": [lambda: search("refund")],
    }.items():
        await asyncio.sleep(0.3)
        await settled()
        watch.longest, started = 0, time.perf_counter()
        for step in steps:
            step()
            await asyncio.sleep(0.016)
        await settled()
        took = time.perf_counter() - started
        await asyncio.sleep(0.1)
        print(f"{title:22} {took * 1000:6.0f} ms, longest stall {watch.longest * 1000:3.0f} ms ({page.status.text()})")


if __name__ == "__main__":
    with Loopback() as server:
        make_runs(server)
    multiply(History(), 10_000)
    prepare(application := QApplication([]))
    apply_theme("light")
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(measure())
