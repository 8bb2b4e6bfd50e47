"""The history's file and its tables, and the way on when it is damaged."""

import json
import mmap
import re
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from schemawright.app.project.model import Naming
from schemawright.providers.errors import SchemawrightError

FORMAT = 1
_PATIENCE = 10  # seconds to wait for another process's write
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, conversation TEXT, parent TEXT, started REAL, project TEXT, source TEXT,
    outcome TEXT, rung TEXT, prompt TEXT, message TEXT, has_text INTEGER, request TEXT, metadata TEXT,
    model TEXT, mode_asked TEXT, mode_used TEXT, parse TEXT, schema TEXT, rules TEXT,
    requests INTEGER, retries INTEGER, seconds REAL, input_tokens INTEGER, output_tokens INTEGER, cost REAL
);
CREATE INDEX IF NOT EXISTS runs_by_time ON runs (started);
CREATE INDEX IF NOT EXISTS runs_by_conversation ON runs (conversation);
CREATE TABLE IF NOT EXISTS definitions (
    run TEXT REFERENCES runs ON DELETE CASCADE, id TEXT, name TEXT, kind TEXT, version TEXT, used INTEGER,
    PRIMARY KEY (run, id)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS actions (
    run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, call TEXT, name TEXT, fate TEXT, reason TEXT,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS actions_waiting ON actions (run) WHERE fate = 'queued';
CREATE TABLE IF NOT EXISTS steps (
    run TEXT REFERENCES runs ON DELETE CASCADE, number INTEGER, step TEXT, PRIMARY KEY (run, number)
);
CREATE TABLE IF NOT EXISTS words (run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE, words TEXT);
-- Real calls by idempotency key. A key outlives its run, so that deleting history never lets an action repeat.
CREATE TABLE IF NOT EXISTS claims (
    key TEXT PRIMARY KEY, conversation TEXT, tool TEXT, run TEXT, arguments TEXT, content TEXT, is_error INTEGER
);
CREATE INDEX IF NOT EXISTS claims_by_conversation ON claims (conversation);
CREATE INDEX IF NOT EXISTS claims_by_run ON claims (run);
CREATE TABLE IF NOT EXISTS suite_runs (
    id TEXT PRIMARY KEY, started REAL, project TEXT, suite TEXT, fingerprint TEXT, layout TEXT
);
CREATE TABLE IF NOT EXISTS trials (
    run TEXT REFERENCES suite_runs ON DELETE CASCADE, number INTEGER, trial TEXT, steps TEXT, PRIMARY KEY (run, number)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_NAMES = re.findall(r"CREATE TABLE IF NOT EXISTS (\w+)", _TABLES)  # each after the one that it refers to
_WITHOUT_ROWID = ("definitions", "actions")
_JSON = {"runs": ("request", "metadata"), "claims": ("arguments",), "suite_runs": ("layout",), "trials": ("trial",)}
_DAMAGE = re.compile("malformed|not a database|no such (table|column)|Could not decode|unsupported file format")
# SQLite writes each key twice, in its table and in its index, both times straight after a byte that gives a type.
_KEY = re.compile(rb"[\x00-\x09]([0-9a-f]{64})")
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)


class DamagedHistory(SchemawrightError):
    pass


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection of its own each time, so that any thread or process may call."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # it holds what people typed
        with closing(sqlite3.connect(path, timeout=_PATIENCE)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise SchemawrightError(f"The history in {path} is from a newer Schemawright.")
            if version == 0:
                database.executescript(_TABLES)
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
            database.row_factory = sqlite3.Row
            with database:
                yield database
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        if isinstance(error, UnicodeDecodeError) or (isinstance(error, sqlite3.Error) and _DAMAGE.search(str(error))):
            way_on = "Repair, on the History page or as `history --repair`, sets it aside and keeps what can be read."
            raise DamagedHistory(f"The history in {path} cannot be used: it is damaged. {way_on}") from error
        reason = error.strerror if isinstance(error, OSError) else error
        raise SchemawrightError(f"The history in {path} cannot be used: {reason}.") from error


def storable(text: str) -> str:
    """SQLite takes only UTF-8, which has no half of a surrogate pair."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def among(column: str, names: str | Sequence[Naming]) -> tuple[str, list[str | float]]:
    """A condition on runs, and its values."""
    namings = [Naming(names)] if isinstance(names, str) else names
    terms = " OR ".join([f"({column} = ? AND started BETWEEN ? AND ?)"] * len(namings))
    return f"({terms})", [value for each in namings for value in (storable(each.name), each.since, each.until)]


@dataclass(frozen=True)
class KeptSuite:
    """The runs that were made under one name."""

    project: str
    suite: str
    runs: int
    last: float  # when the newest started


def kept_suites(path: Path) -> list[KeptSuite]:
    """The last run first."""
    query = "SELECT project, suite, count(*), max(started) FROM suite_runs GROUP BY 1, 2 ORDER BY 4 DESC"
    with transaction(path) as database:
        return [KeptSuite(*row) for row in database.execute(query)]


def delete_suites(path: Path, suites: Sequence[KeptSuite]) -> None:
    """Runs that have started since they were listed stay."""
    change = "DELETE FROM suite_runs WHERE project = ? AND suite = ? AND started <= ?"
    with transaction(path) as database:
        database.executemany(change, [(each.project, each.suite, each.last) for each in suites])


@dataclass(frozen=True)
class Repair:
    aside: Path
    runs: int
    all_keys: bool

    def __str__(self) -> str:
        keys = (
            "Every idempotency key was carried over."
            if self.all_keys
            else "The idempotency keys that could be found were carried over, but some may be missing: "
            "check what has really run before you go on with an earlier conversation."
        )
        return f"The damaged file is kept as {self.aside}. Runs carried over: {self.runs:,}. {keys}"


def is_damaged(path: Path) -> bool:
    """It reads the whole file. One that is only busy, unwritable or newer raises instead."""
    try:
        with transaction(path) as database:
            sound = database.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok"
            rows = ((name, row) for name in _NAMES for row in database.execute(f"SELECT * FROM {name}"))
            return not (sound and all(_is_whole(name, row) for name, row in rows))
    except DamagedHistory:
        return True


def repair(path: Path) -> Repair:
    """Sets a damaged file aside, and puts in its place a new one with all that can still be read.

    The new one is complete before it takes over, so a crash never leaves a history without its keys.
    """
    if not is_damaged(path):
        raise SchemawrightError(f"The history in {path} is not damaged.")
    mark = f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:6]}"
    aside, new = path.with_stem(f"{path.stem}-damaged-{mark}"), path.with_name(f".{path.name}.{mark}.tmp")
    try:
        with transaction(new) as fresh, closing(sqlite3.connect(path, timeout=_PATIENCE)) as old:
            old.row_factory = sqlite3.Row
            with suppress(*_UNREADABLE):
                old.execute("PRAGMA writable_schema = ON")  # or nothing is read from a file that was cut short
            whole = {name: _carry_over(old, fresh, name) for name in _NAMES}
            # Even a table that reads well may hold an altered key. What only looks like a key stops no call.
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                keys = [(key.decode(),) for key in _KEY.findall(content)]
            fresh.executemany("INSERT OR IGNORE INTO claims (key) VALUES (?)", keys)
            # With a gap in its steps, a run would reopen as a conversation that never took place.
            gapless = "SELECT run FROM steps GROUP BY run HAVING count(*) = max(number) + 1"
            fresh.execute(f"DELETE FROM runs WHERE has_text AND id NOT IN ({gapless})")
            (runs,) = fresh.execute("SELECT count(*) FROM runs").fetchone()
        shutil.copy(path, aside)
        with suppress(FileNotFoundError):  # left here, it would be played back into the new file
            Path(f"{path}-journal").rename(f"{aside}-journal")
        new.replace(path)
    except OSError as error:
        raise SchemawrightError(f"The history in {path} cannot be set aside: {error.strerror}.") from error
    finally:
        new.unlink(missing_ok=True)
    return Repair(aside, runs, whole["claims"])


def _carry_over(old: sqlite3.Connection, fresh: sqlite3.Connection, table: str) -> bool:
    """True if nothing was left behind. Reading stops at a damaged page, so the table is read from both ends."""
    columns = [row["name"] for row in fresh.execute(f"PRAGMA table_info({table})")]
    insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})"
    order = "1 {0}, 2 {0}" if table in _WITHOUT_ROWID else "rowid {0}"
    whole = True
    for way in ("ASC", "DESC"):
        for row in _readable(old, f"SELECT {', '.join(columns)} FROM {table} ORDER BY {order.format(way)}"):
            if row is None or not _is_whole(table, row):
                whole = False
            else:
                with suppress(sqlite3.IntegrityError):  # its run is lost
                    fresh.execute(insert, row)
        if whole:
            break
    return whole


def _readable(database: sqlite3.Connection, query: str) -> Iterator[Any]:
    """Ends with None if it could not read on."""
    try:
        yield from database.execute(query)
    except _UNREADABLE:
        yield None


def _is_whole(table: str, row: sqlite3.Row) -> bool:
    try:
        for column in _JSON.get(table, ()):
            json.loads(row[column] or "null")
    except (LookupError, TypeError, ValueError):
        return False
    return table != "claims" or bool(re.fullmatch("[0-9a-f]{64}", str(row["key"])))
