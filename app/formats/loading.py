"""Opens a project, or any data file that holds definitions."""

import re
from dataclasses import dataclass
from pathlib import Path

from schemawright.app.formats.bare_schema import read_schema
from schemawright.app.formats.found import Entry, Found
from schemawright.app.formats.tool_lists import read_tools
from schemawright.app.project.files import read_file
from schemawright.app.project.model import DEFAULT_TARGETS, KINDS, Project
from schemawright.app.project.parsing import Parsed, parse
from schemawright.app.project.storage import SECTIONS, from_data, is_project
from schemawright.app.schema.pointer import Json
from schemawright.providers.errors import SchemawrightError


class NotUnderstood(SchemawrightError):
    """The data is well-formed, but holds no definitions."""


@dataclass(frozen=True)
class Loaded:
    project: Project  # its definitions are in the order of the entries
    found: Found
    parsed: Parsed
    is_project: bool


def load(path: str | Path) -> Project:
    """A project file as it is, or any file that import can read as a new project."""
    return load_file(Path(path)).project


def load_file(path: Path) -> Loaded:
    data = read_file(path)
    try:
        return load_content(data, path)
    except SchemawrightError as error:
        if not str(error).startswith(str(path)):
            error.args = (f"{path}: {error}",)
        raise


def load_content(content: bytes | str, path: Path | None = None) -> Loaded:
    parsed = parse(content)
    data, name = parsed.value, name_from(path)
    if is_project(data):
        project = from_data(data, str(path or "The project"))
        places = (f"/{SECTIONS[kind]}/{index}" for kind in KINDS for index in range(len(project.of_kind(kind))))
        entries = [
            Entry(definition, at, f"{at}/schema") for definition, at in zip(project.definitions, places, strict=True)
        ]
        return Loaded(project, Found("a project", entries), parsed, True)
    found = _recognise(data, name, path)
    return Loaded(project_from(found, name), found, parsed, False)


def _recognise(data: Json, name: str, path: Path | None) -> Found:
    found = read_tools(data, name) or read_schema(data, name)
    if found is None or not found.entries:
        empty = data == [] or (isinstance(data, dict) and data.get("tools") == [])
        raise NotUnderstood(
            "the list of tools is empty." if empty else "this is not a project, a JSON Schema or a list of tools."
        )
    return found


def project_from(found: Found, name: str) -> Project:
    targets = tuple(dict.fromkeys(entry.target for entry in found.entries if entry.target))
    return Project(name, targets or DEFAULT_TARGETS).with_added(*(entry.definition for entry in found.entries))


def name_from(path: Path | None) -> str:
    stem = path.name.split(".")[0] if path else ""
    return re.sub(r"[^\w-]+", "_", stem) or "schema"
