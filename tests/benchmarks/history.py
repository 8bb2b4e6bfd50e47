"""The History page, with many runs."""

import asyncio

from tests.benchmarks import inputs
from tests.past_runs import SHOP


async def history(stage):
    window, count = stage.window, await asyncio.to_thread(inputs.fill_history, stage.bench)
    window.show_page("design")
    await stage.show(SHOP)
    await stage.step(
        "open", lambda: window.show_page("history"), lambda: window.history.filters.scope.setCurrentIndex(1)
    )
    page = window.history
    bar = page.table.verticalScrollBar()

    def search(words):
        page.filters.search.setText(words)
        page.refresh()

    jumps = (lambda n=n: bar.setValue(n * bar.maximum() // 20) for n in range(20))
    await stage.step("scroll, 20 jumps", *jumps, pause=0.016)
    await stage.step("search, and clear it", lambda: search("refund sofa"), lambda: search(""))
    await stage.step("the charts", lambda: page.charts.tabs.choose(1), lambda: page.charts.tabs.choose(0))
    assert page.table.model().rowCount() == count
    await stage.step("select all, and search", page.table.selectAll, page.refresh, lambda: search("refund"))
    search("")
