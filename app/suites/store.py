"""Runs of suites, kept in the history's file. Every method blocks."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from sqlite3 import Connection

from schemawright.app.project.model import Naming, Project, Suite
from schemawright.app.run.events import Step
from schemawright.app.run.history import History
from schemawright.app.run.history.database import among, storable, transaction
from schemawright.app.run.steps import from_data, to_data
from schemawright.app.suites.experiment import Experiment
from schemawright.app.suites.trials import Arm, Results, Trial, keys_of
from schemawright.providers.errors import SchemawrightError


class SuiteStore:
    def __init__(self, history: History | None = None) -> None:
        self._path = (history or History()).path

    def save(self, results: Results, done: Sequence[tuple[Trial, list[Step]]], *, text: bool) -> None:
        layout = json.dumps([results.cases, list(map(astuple, results.arms)), results.repeats])
        names = storable(results.project), storable(results.suite)
        rows = [
            (
                results.id,
                results.number(trial),
                json.dumps(astuple(trial if text else replace(trial, detail=""))),
                json.dumps(list(map(to_data, steps))) if text else None,
            )
            for trial, steps in done
        ]
        with transaction(self._path) as database:
            head = results.id, results.started, *names, results.fingerprint, layout
            database.execute("INSERT OR IGNORE INTO suite_runs VALUES (?, ?, ?, ?, ?, ?)", head)
            database.executemany("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?)", rows)

    def runs(self, project: str | Sequence[Naming], suite: str | Sequence[Naming], limit: int = 50) -> list[Results]:
        """Under that name, or any of those names. Newest first, and without their trials."""
        (of_project, projects), (of_suite, suites) = among("project", project), among("suite", suite)
        query = f"SELECT * FROM suite_runs WHERE {of_project} AND {of_suite} ORDER BY started DESC LIMIT ?"
        with self._reading() as database:
            found = []
            for *head, layout in database.execute(query, [*projects, *suites, limit]):
                cases, arms, repeats = json.loads(layout)
                id, started, project_name, suite_name, fingerprint = head
                arms = [Arm(*arm) for arm in arms]
                found.append(Results(id, started, project_name, suite_name, fingerprint, cases, arms, repeats))
            return found

    def runs_of(self, project: Project, suite: Suite) -> list[Results]:
        """Another suite may have had the same names, but hardly the same cases."""
        keys = set(keys_of(suite.cases))
        return [run for run in self.runs(project.namings, suite.namings) if not keys.isdisjoint(run.cases)]

    def with_trials(self, results: Results) -> Results:
        with self._reading() as database:
            rows = database.execute("SELECT number, trial FROM trials WHERE run = ?", [results.id])
            trials = {number: Trial(*json.loads(trial)) for number, trial in rows}
        paired = {n: replace(t, pairs=tuple((a, b) for a, b in t.pairs)) for n, t in trials.items()}
        return replace(results, trials=paired)

    def unfinished(self, experiment: Experiment) -> Results | None:
        """Its last run, if some of that is left."""
        runs, fingerprint = self.runs_of(experiment.project, experiment.suite), experiment.new_results().fingerprint
        last = next((run for run in runs if run.fingerprint == fingerprint), None)
        return last if last and (last := self.with_trials(last)).left else None

    def steps(self, results: Results, trial: Trial, project: Project) -> list[Step]:
        """Empty if they were not kept."""
        query = "SELECT steps FROM trials WHERE run = ? AND number = ?"
        with self._reading() as database:
            row = database.execute(query, [results.id, results.number(trial)]).fetchone()
            return [from_data(step, project) for step in json.loads(row[0])] if row and row[0] else []

    def delete(self, results: Results) -> None:
        with transaction(self._path) as database:
            database.execute("DELETE FROM suite_runs WHERE id = ?", [results.id])

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        try:
            with transaction(self._path) as database:
                yield database
        except (LookupError, TypeError, ValueError) as error:
            raise SchemawrightError(f"A run of a suite is damaged in the history in {self._path}.") from error
