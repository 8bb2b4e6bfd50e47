"""Reading and writing runs. Every method blocks, and raises SchemawrightError if the file cannot be used."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from schemawright.app.project.model import Naming
from schemawright.app.run.history.database import among, storable, transaction
from schemawright.app.run.results import Done, Result
from schemawright.app.run.summary import Summary
from schemawright.app.schema.pointer import Json
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.folders import data_folder

_NO_RESULT = "Its result is not on record. It may have taken effect."
_WAITING = "EXISTS (SELECT 1 FROM actions WHERE run = runs.id AND fate = 'queued')"


@dataclass(frozen=True)
class Used:
    """A definition that was sent."""

    id: str
    name: str
    kind: str
    version: str
    used: bool  # it was called, or it is the answer's schema


@dataclass(frozen=True)
class Action:
    """What became of a call, or of the answer."""

    call: str  # its id, or "" for the answer
    name: str
    fate: str
    reason: str  # where its result came from, or what stopped it


@dataclass(frozen=True)
class Run:
    id: str
    conversation: str
    parent: str  # the run of the turn before
    started: float  # seconds since 1970
    project: str
    source: str  # "window", "command line" or "Python"
    outcome: str  # or "unfinished", while it runs and after a crash
    rung: str
    prompt: str  # these two are empty without text
    message: str
    has_text: bool
    request: dict[str, Json]  # the choices that it was made with
    metadata: dict[str, Json]
    summary: Summary
    definitions: list[Used] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)

    @property
    def provider(self) -> str:
        return self.summary.model.partition(":")[0]

    @property
    def waiting(self) -> bool:
        return any(action.fate == "queued" for action in self.actions)


_OWN = [f.name for f in fields(Run) if f.name not in ("summary", "definitions", "actions")]
_COLUMNS = _OWN + [f.name for f in fields(Summary)]


class History:
    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path) if path else data_folder() / "history.sqlite"

    def save(
        self,
        run: Run,
        steps: Mapping[int, Json],
        words: str,
        results: Sequence[tuple[Json, Result]] = (),
        settles: str = "",
    ) -> None:
        """`steps` are those that have changed. What `settles` had waiting gets the fate that it has in this run."""
        values = {name: getattr(run, name) for name in _OWN} | vars(run.summary)
        values |= {"request": json.dumps(run.request), "metadata": json.dumps(run.metadata)}
        written = [(run.id, number, _written(step)) for number, step in steps.items()]
        changes = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)
        with transaction(self.path) as database:
            insert = f"INSERT INTO runs ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
            database.execute(f"{insert} ON CONFLICT DO UPDATE SET {changes}", _row(*map(values.get, _COLUMNS)))
            _put(database, "definitions", [(run.id, *vars(used).values()) for used in run.definitions])
            # Only the last one on record can have changed since: it may have been running.
            (last,) = database.execute(
                "SELECT coalesce(max(number), 0) FROM actions WHERE run = ?", [run.id]
            ).fetchone()
            actions = enumerate(run.actions[last:], last)
            _put(database, "actions", [(run.id, number, *vars(action).values()) for number, action in actions])
            _put(database, "steps", written)
            _put(database, "words", [(run.id, words.casefold())])
            database.executemany(
                "UPDATE claims SET run = ?, arguments = ?, content = ?, is_error = ? WHERE key = ?",
                [_row(run.id, json.dumps(given), got.content, got.is_error, got.key) for given, got in results],
            )
            for action in run.actions if settles else ():
                fate = "reviewed" if action.fate == "queued" else action.fate  # it waits in this run now
                database.execute(
                    "UPDATE actions SET fate = ?1, reason = 'in a later run' "
                    "WHERE run = ?2 AND number = "  # some servers give each reply's calls the same ids
                    "(SELECT min(number) FROM actions WHERE run = ?2 AND call = ?3 "
                    "AND (fate = 'queued' OR reason = 'taken up'))",
                    _row(fate, settles, action.call),
                )

    def claim(self, key: str, conversation: str, tool: str) -> Result | None:
        """Records a call that is about to run. If it was on record already, this is its result."""
        with transaction(self.path) as database:
            insert = "INSERT OR IGNORE INTO claims (key, conversation, tool) VALUES (?, ?, ?)"
            added = database.execute(insert, _row(key, conversation, tool)).rowcount
            return None if added else _claimed(database, key)

    def take_up(self, run_id: str, call: str) -> bool:
        """Ends an action's wait for review. False if someone else has settled it first."""
        with transaction(self.path) as database:
            first = "SELECT min(number) FROM actions WHERE run = ?1 AND call = ?2 AND fate = 'queued'"
            change = f"UPDATE actions SET fate = 'reviewed', reason = 'taken up' WHERE run = ?1 AND number = ({first})"
            return bool(database.execute(change, _row(run_id, call)).rowcount)

    def done_in(self, conversation: str) -> dict[str, Done]:
        """Its real calls, by key."""
        with transaction(self.path) as database:
            rows = database.execute("SELECT * FROM claims WHERE conversation = ? ORDER BY rowid", _row(conversation))
            return {row["key"]: Done(row["tool"], json.loads(row["arguments"] or "null"), _result(row)) for row in rows}

    def release(self, key: str) -> None:
        """For a call that was claimed, and then could not be sent."""
        with transaction(self.path) as database:
            database.execute("DELETE FROM claims WHERE key = ? AND run IS NULL", [key])

    def recall(self, key: str) -> Result | None:
        with transaction(self.path) as database:
            return _claimed(database, key)

    def runs(
        self,
        search: str = "",
        *,
        project: str | Sequence[Naming] | None = None,
        waiting: bool = False,
        failed: bool = False,
        ids: Sequence[str] | None = None,
        limit: int = -1,
        offset: int = 0,
    ) -> list[Run]:
        """Newest first. Each word of `search` must be in a run's text, names, model, outcome or metadata."""
        where, values = condition(search, project=project, waiting=waiting, failed=failed, ids=ids)
        with transaction(self.path) as database:
            query = f"SELECT * FROM runs WHERE {where} ORDER BY started DESC LIMIT ? OFFSET ?"
            return [_run(database, row) for row in database.execute(query, [*values, limit, offset]).fetchall()]

    def steps(self, run_id: str) -> list[Json]:
        """Empty if its text was not kept."""
        with transaction(self.path) as database:
            rows = database.execute("SELECT step FROM steps WHERE run = ? ORDER BY number", [run_id])
            return [json.loads(row["step"]) for row in rows]

    def leading_to(self, run_id: str) -> Iterator[Run]:
        """The run, then the earlier turns of its conversation, for as long as they are kept."""
        if not (found := self.runs(ids=[run_id])):
            raise SchemawrightError("That run is no longer in the history.")
        while found and found[0].has_text:
            yield found[0]
            found = self.runs(ids=[found[0].parent])

    def deny(self, run_ids: Sequence[str]) -> None:
        """Whatever waits for review in these runs."""
        with transaction(self.path) as database:
            change = "UPDATE actions SET fate = 'denied', reason = 'in review' WHERE run = ? AND fate = 'queued'"
            database.executemany(change, [(run_id,) for run_id in run_ids])

    def delete(self, run_ids: Sequence[str]) -> None:
        with transaction(self.path) as database:
            rows = [(run_id,) for run_id in run_ids]
            database.executemany("DELETE FROM runs WHERE id = ?", rows)
            database.executemany("UPDATE claims SET arguments = NULL, content = NULL WHERE run = ?", rows)


def condition(
    search: str = "",
    *,
    project: str | Sequence[Naming] | None = None,
    waiting: bool = False,
    failed: bool = False,
    ids: Sequence[str] | None = None,
) -> tuple[str, list[Any]]:
    """For a WHERE on the table of runs."""
    words = search.casefold().split()
    terms, values = ["(SELECT instr(words, ?) FROM words WHERE run = runs.id)"] * len(words), list[Any](words)
    if project is not None:
        term, names = among("project", project)
        terms, values = [*terms, term], [*values, *names]
    if ids is not None:
        terms, values = [*terms, "id IN (SELECT value FROM json_each(?))"], [*values, json.dumps(list(ids))]
    terms += [_WAITING] * waiting + ["outcome != 'completed'"] * failed
    return " AND ".join(terms) or "1", _row(*values)


def _claimed(database: sqlite3.Connection, key: str) -> Result | None:
    row = database.execute("SELECT content, is_error FROM claims WHERE key = ?", [key]).fetchone()
    return _result(row) if row else None


def _result(row: sqlite3.Row) -> Result:
    if row["content"] is None:
        return Result(_NO_RESULT, "recorded", is_error=True)
    return Result(row["content"], "recorded", bool(row["is_error"]))


def _written(step: Json) -> str:
    """Writing megabytes halts every other thread, so the window gets a turn before the next."""
    if len(text := json.dumps(step)) > 1_000_000:
        time.sleep(0.02)
    return text


def _row(*values: Any) -> list[Any]:
    return [storable(value) if isinstance(value, str) else value for value in values]


def _put(database: sqlite3.Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        places = ", ".join("?" * len(rows[0]))
        database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({places})", [_row(*row) for row in rows])


def _run(database: sqlite3.Connection, row: sqlite3.Row) -> Run:
    own: dict[str, Any] = {name: row[name] for name in _OWN} | {"has_text": bool(row["has_text"])}
    own |= {"request": json.loads(row["request"]), "metadata": json.loads(row["metadata"])}
    used = database.execute("SELECT id, name, kind, version, used FROM definitions WHERE run = ?", [row["id"]])
    done = database.execute("SELECT call, name, fate, reason FROM actions WHERE run = ? ORDER BY number", [row["id"]])
    return Run(
        **own,
        summary=Summary(**{f.name: row[f.name] for f in fields(Summary)}),
        definitions=[Used(id, name, kind, version, bool(flag)) for id, name, kind, version, flag in used],
        actions=[Action(*action) for action in done],
    )
