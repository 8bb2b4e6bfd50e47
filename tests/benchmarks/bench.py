"""What each benchmark is handed: a size, a seed, a folder, and the means to time its steps."""

import json
import random
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

COMMAND = Path(sys.executable).with_name("schemawright")
_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10
# A process inherits its parent's peak memory, so a measured one is started by this small one.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds, cpu = time.perf_counter() - started, used.ru_utime + used.ru_stime
print(f"\\n[{os.waitstatus_to_exitcode(status)}, {seconds}, {cpu}, {used.ru_maxrss}]", file=sys.stderr)
"""


def whole_process(command, given="", status=(0,)):
    """Its output, and its figures."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, input=given, capture_output=True, encoding="utf-8", check=True)
    said, _, figures = done.stderr.rstrip().rpartition("\n")
    ended, seconds, cpu, peak = json.loads(figures)
    assert ended in status and "Traceback" not in said, f"status {ended}: {said[-2000:]}{done.stdout[-500:]}"
    return done.stdout, {"seconds": seconds, "cpu": cpu, "mib": peak / _PER_MIB}


@dataclass
class Bench:
    size: str
    seed: int
    quick: bool
    folder: Path
    counts: str = ""

    def __post_init__(self):
        self.chance = random.Random(self.seed)

    def count(self, small, usual, unit, quick=None):
        """How many to use at this size. `quick` stands in for a `usual` that would take too long."""
        usual = quick if self.quick and quick else usual
        self.counts = f"{small:,} / {usual:,} / {usual * 10:,} {unit}"
        return {"small": small, "usual": usual, "large": usual * 10}[self.size]

    def record(self, step, **figures):
        print(json.dumps({"step": step, "size": self.size, "input": self.counts} | figures), flush=True)

    @contextmanager
    def timing(self, step, **more):
        """The block may add figures to what it is given. Memory is this process's peak so far."""
        started, cpu = time.perf_counter(), time.process_time()
        yield more
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _PER_MIB
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
        self.record(step, **{"seconds": seconds, "cpu": cpu, "mib": peak} | more)

    def command(self, step, *arguments, given="", status=(0,), **more):
        output, figures = whole_process([COMMAND, *arguments], given, status)
        self.record(step, **figures, **more)
        return output
