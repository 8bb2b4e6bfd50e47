"""Prints the figures for lint and the adapter: SCHEMAWRIGHT_CORPUS=FOLDER uv run python -m tests.benchmarks.quality"""

import json
import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.app.lint.field_cases import CASES, miss
from tests.benchmarks.adapt_quality import mcp_cases, measure, schema_cases

STRICT = ("openai-strict", "anthropic-strict")
LINTED = (*STRICT, "gemini", "mcp")
PROPERTY_TESTS = ("tests/app/adapt/test_properties.py", "tests/app/lint/test_fixes.py", "tests/app/lint/test_rules.py")
ADAPT_ALL = """
import json, pathlib, sys
from schemawright.app.adapt import adapt
for path in sys.argv[2:]:
    for tool in json.loads(pathlib.Path(path).read_bytes())["tools"]:
        adapt(tool["inputSchema"], sys.argv[1])
"""


def timed(command, check):
    """The median of five runs of a whole process."""
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        seconds.append(time.perf_counter() - started)
        assert check(done), done.stderr
    return statistics.median(seconds)


def main():
    corpus = Path(os.environ["SCHEMAWRIGHT_CORPUS"])
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Field cases with the right verdict and pointer: {sum(not miss(case) for case in CASES)} of {len(CASES)}")

    files = sorted(map(str, corpus.glob("mcp/*.json")))
    lint = [Path(sys.executable).with_name("schemawright"), "lint", *files, "--format", "json"]
    seconds = timed(lint + [f"--target={name}" for name in LINTED], lambda done: json.loads(done.stdout)["findings"])
    print(f"Linting the MCP tools for {', '.join(LINTED)}, whole process: {seconds:.2f} s")
    for target in STRICT:
        seconds = timed([sys.executable, "-c", ADAPT_ALL, target, *files], lambda done: done.returncode == 0)
        print(f"Adapting the MCP tools for {target}, whole process: {seconds:.2f} s")

    for title, cases in (("MCP tools", mcp_cases), ("schemas", schema_cases)):
        for target in STRICT:
            score = measure(cases(corpus), target)
            print(
                f"{score.counts['schemas']:,} {title} for {target}: {score.share('legal', 'schemas'):.1f}% legal, "
                f"{score.share('faithful', 'with values'):.1f}% faithful (of {score.counts['with values']:,} with "
                f"values), {score.share('typed leaves', 'leaves'):.1f}% of leaves typed, "
                f"slowest {score.slowest:.2f} s ({score.slowest_name})"
            )

    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", *PROPERTY_TESTS], capture_output=True, text=True)
    print(f"Seeded property tests: {tests.stdout.splitlines()[-1]}")


if __name__ == "__main__":
    main()
