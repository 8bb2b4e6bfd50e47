"""What a project stores, the edits to it, and its file."""

from schemawright.app.project.model import (
    CannedResult,
    Case,
    Definition,
    Expected,
    Ladder,
    Project,
    Prompt,
    Rule,
    Suite,
    Variant,
    Wording,
)
from schemawright.app.project.storage import load_project, save_project

__all__ = [
    "CannedResult",
    "Case",
    "Definition",
    "Expected",
    "Ladder",
    "Project",
    "Prompt",
    "Rule",
    "Suite",
    "Variant",
    "Wording",
    "load_project",
    "save_project",
]
