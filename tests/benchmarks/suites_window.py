"""Times a large suite in the window: python -m tests.benchmarks.suites_window [CASES] [REPEATS]."""

import asyncio
import multiprocessing
import resource
import sys
import time
from dataclasses import replace

import qasync
from PySide6.QtWidgets import QApplication

from schemawright.app.project import Case, Expected, Suite
from schemawright.providers.connections import Connection
from schemawright.widgets.application import prepare
from schemawright.widgets.window import Window
from tests.benchmarks.transcript import serve
from tests.benchmarks.window import Watch, settled


async def main(url, cases=2000, repeats=5):
    window = Window()
    window.resize(1280, 720)
    window.show()
    await settled()
    window.access.store(connections=(Connection("loop", "openai-chat", url, "openai-strict"),))
    window.access.choose("loop:m")
    wanted = (Expected("get_order_status", arguments={"order_id": str(48000 + n % 3 // 2)}) for n in range(cases))
    suite = Suite("Large", cases=tuple(Case(str(n), calls=(call,)) for n, call in enumerate(wanted, 1)))
    window.workspace.open(replace(window.workspace.project, suites=(suite,)))
    page, watch = window.tests, Watch()
    page.choices.repeats.setCurrentIndex(page.choices.repeats.findData(repeats))
    await settled()

    async def measure(title, action):
        watch.longest, started = 0, time.perf_counter()
        action()
        await asyncio.sleep(0.05)
        await settled()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{title:30}{time.perf_counter() - started:8.2f}{watch.longest * 1000:15.0f}{peak:10.0f}")

    print(f"{'':30}{'seconds':>8}{'longest stall':>15}{'peak MiB':>10}")
    await measure(f"show {cases:,} cases", lambda: window.show_page("tests"))
    await measure(f"run {cases * repeats:,} trials", page.run)
    assert page.runs.figures.done == cases * repeats and not page.runs.figures.errors
    await measure("add a case", lambda: page.cases.add([Case("One more")]))
    await measure("open the failures", lambda: page.side.opened.emit("Failures", lambda trial: trial.kind))
    await measure("load it from the history", lambda: page.runs.open_suite(page.suite))
    window.file._saved = window.workspace.project
    await window.shut_down()


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    application = QApplication(sys.argv[:1])
    application.setQuitOnLastWindowClosed(False)
    prepare(application)
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(main(ours.recv(), *map(int, sys.argv[1:])))
