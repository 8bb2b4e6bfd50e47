"""Intervals and comparisons. The case is the unit: its repeats are related, and tell less than new cases would."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

ALPHA = 0.05
Verdict = Literal["better", "worse", "cannot tell yet"]


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    difference: Interval  # of pass rates, from -1 to 1
    cases: int
    better: int  # cases
    worse: int


def _within(t: float, freedom: int) -> float:
    """The chance that Student's t is no further from 0 than this, by its finite series."""
    angle = math.atan(t / math.sqrt(freedom))
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total


@cache
def critical(freedom: int, alpha: float = ALPHA) -> float:
    """Student's two-sided quantile."""
    low, high = 0.0, 1e5
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, max(min(freedom, 500), 1)) < 1 - alpha else (low, middle)
    return high


def wilson(rate: float, size: float) -> Interval:
    z = 1.959964
    centre, spread = rate + z * z / (2 * size), z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
    scale = 1 + z * z / size
    return Interval(rate, max(min((centre - spread) / scale, rate), 0), min(max((centre + spread) / scale, rate), 1))


def pass_rate(counts: Sequence[tuple[int, int]]) -> Interval | None:
    """From each case's passes and trials. Every case weighs the same, however many of its trials were errors.

    It is Wilson's interval at the sample size that the spread between cases implies, after Korn and Graubard.
    """
    rates = [passed / trials for passed, trials in counts if trials]
    if not (cases := len(rates)):
        return None
    mean = sum(rates) / cases
    # One more case at either end, at half weight: a few that happen to agree do not show that all would.
    spread = (sum((rate - mean) ** 2 for rate in rates) + (mean**2 + (1 - mean) ** 2) / 2) / cases
    size = mean * (1 - mean) / (spread / cases)
    return wilson(mean, min(max(size, cases), sum(trials for _, trials in counts)))


def compare(before: Sequence[tuple[int, int]], after: Sequence[tuple[int, int]], comparisons: int = 1) -> Comparison:
    """A paired t interval over the cases that both have. Among several comparisons, they share the 5% of error."""
    gaps = [b / m - a / n for (a, n), (b, m) in zip(before, after, strict=True) if n and m]
    cases, size = len(gaps), len(gaps) + 1
    # Half a case won and half a case lost, after Agresti and Min, so that a few that agree are not taken for proof.
    centre = sum(gaps) / size
    added = max([0.5, *map(abs, gaps)]) if any(gaps) else 1
    spread = (sum(gap * gap for gap in gaps) + added**2 - size * centre**2) / max(cases, 1)
    margin = critical(cases, ALPHA / comparisons) * math.sqrt(spread / size)
    low, high = max(centre - margin, -1), min(centre + margin, 1)
    verdict: Verdict = "better" if low > 0 else "worse" if high < 0 else "cannot tell yet"
    difference = Interval(sum(gaps) / max(cases, 1), low, high)
    return Comparison(verdict, difference, cases, sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps))
