"""Times long transcripts in the window: python -m tests.benchmarks.transcript. Set DISPLAY to use a real one."""

import asyncio
import json
import multiprocessing
import random
import sys
import time
from dataclasses import replace

import qasync
from PySide6.QtWidgets import QApplication

from schemawright.app.project import CannedResult, Rule
from schemawright.providers.connections import Connection
from schemawright.widgets.application import prepare
from schemawright.widgets.playground.texts import WholeText
from schemawright.widgets.window import Window
from tests.benchmarks.window import Watch, settled
from tests.loopback import Loopback, Turn


def reply(request):
    """As many calls as the prompt says, and then a long answer."""
    messages = request.body["messages"]
    made = sum(message["role"] == "tool" for message in messages)
    if made < int(messages[1]["content"]):
        return Turn("One moment.", calls=[("get_order_status", {"order_id": str(48000 + made)})])
    return Turn("Here is all that I found. " * 400, pause=0.001)


def serve(pipe):
    """In a process of its own, so that it does not compete for the interpreter."""
    with Loopback(reply) as server:
        pipe.send(server.base_url("openai-chat"))
        while not pipe.poll(0.2):
            server.requests.clear()


async def main(url):
    window = Window()
    window.resize(1280, 720)
    window.show()
    await settled()
    window.access.store(connections=(Connection("loop", "openai-chat", url, "openai-strict"),))
    window.access.choose("loop:m")
    window.show_page("playground")
    page, watch, chance = window.playground, Watch(), random.Random(1)
    page.setup.advanced.rounds.setValue(1000)

    async def measure(title, work):
        await asyncio.sleep(0.3)
        watch.longest, started = 0, time.perf_counter()
        await work()
        await settled()
        seconds = time.perf_counter() - started
        await asyncio.sleep(0.2)
        print(f"  {title:40}{seconds:8.2f}{watch.longest * 1000:15.0f}")

    async def send(calls):
        page.start_afresh()
        page.prompt.setPlainText(str(calls))
        page.send()

    async def scroll():
        bar = page.transcript.verticalScrollBar()
        for step in range(300):
            bar.setValue(bar.value() - 60 if step % 3 else chance.randint(0, bar.maximum()))
            await asyncio.sleep(0.004)

    async def resize():
        for width in (*range(1280, 1100, -20), 1280):
            window.resize(width, 720)
            await asyncio.sleep(0.03)

    async def reopen():
        page.reopen(page.lane.conversation.runs[-1][0], review=False)

    async def read_raw():
        for index in (2, 3):
            page.transcript.select(index)
            for tab in (1, 2, 0):
                page.inspector.tabs.choose(tab)
                await settled()
        (dialog := WholeText(window, page.transcript.steps[2].result.content)).open()
        for _ in range(10):
            await asyncio.sleep(0.03)
            dialog.turn(1)
        dialog.reject()

    def change_tool(**changes):
        tool = window.workspace.project.named("get_order_status")
        window.workspace.edit("Change", lambda project: project.with_changed(replace(tool, **changes)))

    print(f"{'':42}{'seconds':>8}{'longest stall':>15}")
    await measure("The first request, with the SDK's import", lambda: send(1))
    print("500 steps")
    await measure("stream", lambda: send(249))
    assert page.transcript.numbers[-1] == 500
    for title, work in {"scroll": scroll, "resize": resize, "reopen from the history": reopen}.items():
        await measure(title, work)
    rows = [{"sku": f"A-{n}", "note": "Oak shelf, größe 3", "price": n / 7} for n in range(70_000)]
    change_tool(results=(CannedResult(text := json.dumps(rows, ensure_ascii=False)),))
    print(f"A result of {len(text) / 1e6:.1f} MB")
    await measure("stream", lambda: send(1))
    for title, work in {"scroll": scroll, "read it raw": read_raw, "reopen from the history": reopen}.items():
        await measure(title, work)
    change_tool(rules=(Rule("Few", expression="size(results) < 5"),), output_schema={"type": "array"})
    await measure("twice, with a rule and an output schema", lambda: send(2))
    window.file._saved = window.workspace.project
    await window.shut_down()


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    application = QApplication(sys.argv[:1])
    application.setQuitOnLastWindowClosed(False)
    prepare(application)
    with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(application)) as runner:
        runner.run(main(ours.recv()))
