"""What a project stores, the edits to it, and its file."""

from schemawright.app.project.model import CannedResult, Definition, Ladder, Project, Prompt, Rule
from schemawright.app.project.storage import load_project, save_project

__all__ = ["CannedResult", "Definition", "Ladder", "Project", "Prompt", "Rule", "load_project", "save_project"]
