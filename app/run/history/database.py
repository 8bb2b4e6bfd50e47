"""The history's file and its tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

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


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection of its own each time, so that any thread or process may call."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # it holds what people typed
        with closing(sqlite3.connect(path, _PATIENCE)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise SchemawrightError(f"The history in {path} is from a newer Schemawright.")
            if version == 0:
                database.executescript(_TABLES)
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
            database.row_factory = sqlite3.Row
            with database:
                yield database
    except (sqlite3.Error, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise SchemawrightError(f"The history in {path} cannot be used: {reason}.") from error


def storable(text: str) -> str:
    """SQLite takes only UTF-8, which has no half of a surrogate pair."""
    return text.encode(errors="backslashreplace").decode()
