"""What changed between two versions of a contract, and whom it breaks."""

from schemawright.app.diff.definitions import diff_definitions, diff_projects
from schemawright.app.diff.difference import SIDES, Difference, Side, Verdict, summary, verdict_of
from schemawright.app.diff.schemas import diff_schemas

__all__ = [
    "SIDES",
    "Difference",
    "Side",
    "Verdict",
    "diff_definitions",
    "diff_projects",
    "diff_schemas",
    "summary",
    "verdict_of",
]
