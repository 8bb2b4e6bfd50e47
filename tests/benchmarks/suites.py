"""Times `schemawright test` as a whole process: python -m tests.benchmarks.suites [RUNS]. It needs Linux.

The loopback server is in this process, and the command in one of its own, with its history on.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from schemawright.resources import RESOURCES
from tests.loopback import Loopback, Turn

SHOP = RESOURCES / "examples" / "shop.schemawright.json"
CONCURRENCY = 8
PRICED = "openai-chat:gpt-4o-mini"  # the dearer case, since the list of prices is loaded and asked


def answering(latency):
    def answer(request):
        order = request.body["messages"][-1]["content"].split()[-1]
        return Turn(calls=[("get_order_status", {"order_id": order})], delay=latency)

    return answer


def measure(cases, latency, model):
    with tempfile.TemporaryDirectory() as folder, Loopback(answering(latency)) as server:
        orders = range(10_000, 10_000 + cases)
        rows = (f'Where is order {order},get_order_status,"{{""order_id"": ""{order}""}}"' for order in orders)
        (table := Path(folder, "cases.csv")).write_text("\n".join(["prompt,tool,arguments", *rows]))
        command = [sys.executable, "-m", "schemawright.app.main", "test", SHOP, "--cases", table, "--model", model]
        command += ["--base-url", server.base_url("openai-chat"), "--concurrency", str(CONCURRENCY), "--format", "json"]
        command += ["--max-cost", "1000"]
        environment = os.environ | {"SCHEMAWRIGHT_HOME": folder}
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
            report = process.stdout.read()
            _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        assert (status, json.loads(report)["passed"], len(server.requests)) == (0, cases, cases)
    print(
        f"{cases:6,} cases, {latency * 1000:3.0f} ms, {model:24} {seconds:6.2f} s "
        f"(floor {cases * latency / CONCURRENCY:.1f}), {used.ru_utime + used.ru_stime:5.2f} s of CPU, "
        f"{used.ru_maxrss / 1024:3.0f} MiB, load {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3):
        measure(200, 0.2, "openai-chat:m")
        measure(200, 0.2, PRICED)
    measure(1_000, 0, PRICED)
    measure(10_000, 0, PRICED)
