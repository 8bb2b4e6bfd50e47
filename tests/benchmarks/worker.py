"""Runs one feature one way, at each size in turn, and prints a line of JSON for each step that it timed."""

import asyncio
import inspect
import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import mkdtemp

from tests.benchmarks.bench import Bench
from tests.benchmarks.table import SIZES


def main(module, feature, seed, quick):
    flow = getattr(import_module(f"tests.benchmarks.{module}"), {"import": "import_"}.get(feature, feature))
    home = os.environ["SCHEMAWRIGHT_HOME"]
    benches = [Bench(size, int(seed), quick == "True", Path(mkdtemp(dir=home))) for size in SIZES]
    if not inspect.iscoroutinefunction(flow):
        for bench in benches:
            flow(bench)
    elif module != "window":
        for bench in benches:
            asyncio.run(flow(bench))
    else:
        from tests.benchmarks.stage import PRELOADED, in_window

        async def play(stage):
            await asyncio.sleep(PRELOADED)
            for stage.bench in benches:
                await flow(stage)
                stage.close_dialogs()

        in_window(play)


if __name__ == "__main__":
    main(*sys.argv[1:])
