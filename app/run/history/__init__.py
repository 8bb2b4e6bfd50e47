"""Every run, kept in SQLite in the user's data folder."""

from schemawright.app.run.history.store import Action, History, Run, Used

__all__ = ["Action", "History", "Run", "Used"]
