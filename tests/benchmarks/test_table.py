import pytest

from tests.benchmarks.table import SIZES, table

FINE = {"seconds": 0.1, "cpu": 0.1, "mib": 100, "stall": 0.049, "stall_cpu": 0.01}


def row(*changes):
    step = {"feature": "lint", "way": "cli", "step": "a file", "input": "tools"}
    records = [step | FINE | change for change in changes]
    records += [step | FINE | {"size": size} for size in SIZES if all(size != each["size"] for each in changes)]
    return table(records).splitlines()[2]


@pytest.mark.parametrize(
    ("change", "miss"),
    [
        ({"size": "small", "most_seconds": 0.1}, "small over 0.1 s"),
        ({"size": "large", "most_mib": 100}, "large over 100 MiB"),
        ({"size": "usual", "stall": 0.051}, "stall (usual)"),
        ({"size": "large", "cpu": 3}, "time ×30"),
        ({"size": "large", "mib": 300}, "memory ×40"),
    ],
)
def test_each_kind_of_miss_is_marked(change, miss):
    assert f"MISS: {miss} |" in row(change)


def test_growth_in_proportion_and_one_unlucky_run_are_no_miss():
    assert "MISS" not in row({"size": "usual", "mib": 120}, {"size": "large", "cpu": 1.2, "mib": 300})
    assert "MISS" not in row({"size": "small", "stall": 1}, {"size": "small"}, {"size": "small"})
