"""Choosing runs, and adding them up by model and by version. Everything here blocks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from schemawright.app.project.model import Naming
from schemawright.app.run.history.database import transaction
from schemawright.app.run.history.store import History, Run, condition
from schemawright.providers.errors import SchemawrightError

_BATCH = 200  # runs to a transaction, so that a run in progress never waits long to be saved


@dataclass(frozen=True)
class Subject:
    """A definition that runs have used. Its id outlasts a rename, but is only unique in its project."""

    project: str
    id: str
    name: str


@dataclass(frozen=True)
class Filter:
    search: str = ""
    project: str | tuple[Naming, ...] | None = None
    waiting: bool = False
    failed: bool = False
    # These two are exact. As a search word, gpt-5 would also find gpt-5-mini, and prompts that mention it.
    model: str | None = None
    version: tuple[Subject, str] | None = None

    @property
    def owner(self) -> str:
        """What tells projects apart, in SQL. The runs of one project may be under several names."""
        return "''" if isinstance(self.project, tuple) else "project"

    def sql(self) -> tuple[str, list[Any]]:
        where, values = condition(self.search, project=self.project, waiting=self.waiting, failed=self.failed)
        if self.model is not None:
            where, values = f"{where} AND model = ?", [*values, self.model]
        if self.version:
            subject, version = self.version
            used = "SELECT 1 FROM definitions WHERE run = runs.id AND id = ? AND version = ? AND used"
            where += f" AND {self.owner} = ? AND EXISTS ({used})"
            values = [*values, subject.project, subject.id, version]
        return where, values


@dataclass(frozen=True)
class Figure:
    group: str  # a model or a version
    runs: int
    failures: int
    retries: int
    priced: int  # how many of the runs have a known cost
    cost: float | None  # of those, or None if there are none
    first: float  # when its first run started

    @property
    def cost_per_run(self) -> float | None:
        return None if self.cost is None else self.cost / self.priced


def run_ids(history: History, wanted: Filter, limit: int = -1) -> list[str]:
    """Newest first. Pages are read by id, so that runs which come and go meanwhile shift nothing."""
    where, values = wanted.sql()
    with transaction(history.path) as database:
        query = f"SELECT id FROM runs WHERE {where} ORDER BY started DESC LIMIT ?"
        return [row[0] for row in database.execute(query, [*values, limit])]


def batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))


def runs_with(history: History, ids: Sequence[str]) -> Iterator[Run]:
    """Without those that have been deleted since."""
    for batch in batches(ids):
        with undamaged(history):
            runs = history.runs(ids=batch)
        yield from runs


@contextmanager
def undamaged(history: History) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise SchemawrightError(f"A run in {history.path} is damaged: {error}.") from error


def subjects(history: History, wanted: Filter) -> list[Subject]:
    """The last used first, each under its latest name."""
    where, values = wanted.sql()
    columns = f"{wanted.owner}, used.id, name, max(started)"
    query = f"SELECT {columns} FROM {_with_used(where)} GROUP BY 1, 2 ORDER BY 4 DESC, 3"
    with transaction(history.path) as database:
        return [Subject(*row[:3]) for row in database.execute(query, values)]


def by_model(history: History, wanted: Filter) -> list[Figure]:
    """The most used first."""
    where, values = wanted.sql()
    return _figures(history, "model", f"runs WHERE {where}", values, "count(*) DESC, model")


def by_version(history: History, wanted: Filter, subject: Subject) -> list[Figure]:
    """The newest first. A run counts if it called the definition, or if that was its answer's schema."""
    where, values = wanted.sql()
    source = f"{_with_used(where)} WHERE {wanted.owner} = ? AND used.id = ?"
    return _figures(history, "version", source, [*values, subject.project, subject.id], "min(started) DESC")


def _with_used(where: str) -> str:
    return f"(SELECT * FROM runs WHERE {where}) AS found JOIN definitions AS used ON run = found.id AND used.used"


def _figures(history: History, group: str, source: str, values: list[Any], order: str) -> list[Figure]:
    failed, _ = condition(failed=True)
    sums = f"count(*), sum({failed}), sum(retries), count(cost), sum(cost), min(started)"
    with transaction(history.path) as database:
        rows = database.execute(f"SELECT {group}, {sums} FROM {source} GROUP BY 1 ORDER BY {order}", values)
        return [Figure(*row) for row in rows]
