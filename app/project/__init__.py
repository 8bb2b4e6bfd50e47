"""What a project stores, the edits to it, and its file."""

from schemawright.app.project.model import CannedResult, Definition, Project, Prompt
from schemawright.app.project.storage import load_project, save_project

__all__ = ["CannedResult", "Definition", "Project", "Prompt", "load_project", "save_project"]
