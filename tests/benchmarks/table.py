"""Holds the figures against the targets, and lays them out as one Markdown table."""

from collections import defaultdict
from statistics import median

SIZES = ("small", "usual", "large")
MOST_STALL = 0.05
MOST_GROWTH = 20  # for ten times the input
_NOISE = {"cpu": 0.01, "mib": 5}  # a usual figure below these counts as these
TARGETS = f"""Targets: the window usable in under 1 s, and under 200 MiB when idle;
one small file linted in under 0.2 s; no stall over {MOST_STALL * 1000:.0f} ms;
ten times the input takes at most {MOST_GROWTH} times the CPU time and the added memory."""
_HEADINGS = "Feature|Through|Step|Input|Small, ms|Usual, ms|×10, ms|×10 CPU, ms|Peak MiB|Stall (CPU), ms|Misses"


def by_step(records):
    """For each step, the median of each figure at each size."""
    runs = defaultdict(lambda: defaultdict(list))
    for record in records:
        figures = dict(record)
        key = tuple(figures.pop(name) for name in ("feature", "way", "step", "input"))
        runs[key][figures.pop("size")].append(figures)
    return {
        key: {size: {name: median(run[name] for run in some) for name in some[0]} for size, some in sizes.items()}
        for key, sizes in runs.items()
    }


def misses(sizes):
    for size, figures in sizes.items():
        if figures["seconds"] >= figures.get("most_seconds", float("inf")):
            yield f"{size} over {figures['most_seconds']} s"
        if figures.get("mib", 0) >= figures.get("most_mib", float("inf")):
            yield f"{size} over {figures['most_mib']} MiB"
    if stalled := [size for size, figures in sizes.items() if figures.get("stall", 0) > MOST_STALL]:
        yield f"stall ({', '.join(stalled)})"
    if len(sizes) == len(SIZES) and "cpu" in sizes["large"]:
        small, usual, large = (sizes[size] for size in SIZES)
        for name, words, fixed in (("cpu", "time", 0), ("mib", "memory", small["mib"])):
            if (growth := (large[name] - fixed) / max(usual[name] - fixed, _NOISE[name])) > MOST_GROWTH:
                yield f"{words} ×{growth:.0f}"


def _ms(seconds):
    return "" if seconds is None else f"{seconds * 1000:,.0f}"


def _cells(key, sizes):
    def most(name):
        return max((figures[name] for figures in sizes.values() if name in figures), default=None)

    times = [sizes.get(size, {}).get("seconds") for size in SIZES] + [sizes.get("large", {}).get("cpu")]
    stall = "" if most("stall") is None else f"{_ms(most('stall'))} ({_ms(most('stall_cpu'))})"
    missed = "; ".join(misses(sizes))
    return [*key, *map(_ms, times), f"{most('mib'):.0f}" if most("mib") else "", stall, missed and f"MISS: {missed}"]


def table(records):
    rows = [_HEADINGS.split("|"), *(_cells(key, sizes) for key, sizes in by_step(records).items())]
    widths, numbers = [max(3, *map(len, column)) for column in zip(*rows, strict=True)], range(4, 10)
    rows.insert(1, ["-" * (width - 1) + (":" if n in numbers else "-") for n, width in enumerate(widths)])
    lines = (
        " | ".join(cell.rjust(widths[n]) if n in numbers else cell.ljust(widths[n]) for n, cell in enumerate(row))
        for row in rows
    )
    missed = sum(bool(row[-1]) for row in rows[2:])
    return "".join(f"| {line} |\n" for line in lines) + f"\n{TARGETS}\n{missed} of {len(rows) - 2} steps miss one."
