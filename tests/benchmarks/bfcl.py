"""Scores the built-in model on BFCL: SCHEMAWRIGHT_CORPUS=FOLDER uv run python -m tests.benchmarks.bfcl [--resume]"""

import argparse
import asyncio
import os
import platform
import sys
from pathlib import Path

from schemawright.app.formats import load
from schemawright.app.run import Engine
from schemawright.app.suites import Experiment, Runner, figures_of
from schemawright.app.suites.store import SuiteStore
from schemawright.providers.messages import Options

SETS = ("simple_python", "multiple", "parallel", "irrelevance")


async def measure(path, resume):
    project = load(path)
    options = Options(temperature=0, max_tokens=512)
    experiment = Experiment(project, project.suites[0], ["local"], concurrency=1, options=options)
    earlier = SuiteStore().unfinished(experiment) if resume else None

    def show(trial):
        case = experiment.suite.cases[trial.case]
        print(case.note, trial.state, f"{trial.seconds:.1f} s", trial.kind, trial.detail, file=sys.stderr, flush=True)

    async with Engine(project) as engine:
        return figures_of(await Runner(experiment, engine, earlier).run(show)).arms[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", choices=SETS, help="only this one; may be repeated")
    parser.add_argument("--resume", action="store_true", help="go on with a run that was stopped")
    chosen = parser.parse_args()
    folder = Path(os.environ["SCHEMAWRIGHT_CORPUS"], "bfcl")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Set | Passed | 95% interval | Failures | Provider errors |\n|---|--:|--:|---|--:|")
    for name in chosen.set or SETS:
        arm = asyncio.run(measure(folder / f"BFCL_v4_{name}.json", chosen.resume))
        interval = f"{arm.rate.low:.0%} to {arm.rate.high:.0%}" if arm.rate else ""
        kinds = ", ".join(f"{total} {kind}" for kind, total in arm.kinds.most_common())
        passed = f"{arm.passed} of {arm.passed + arm.failed}"
        print(f"| {name} | {passed} | {interval} | {kinds} | {arm.errors} |", flush=True)


if __name__ == "__main__":
    main()
