"""Copies of unsaved work, kept in the user's data folder until it is saved or given up."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

from schemawright.app.project.files import read_file, to_bytes, write_file
from schemawright.app.project.model import Project
from schemawright.app.project.parsing import parse
from schemawright.app.project.storage import from_data, to_data
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import compact
from schemawright.providers.folders import data_folder


@dataclass(frozen=True)
class Origin:
    """The file that a project belongs to, and what that held when it was last read or written."""

    path: str | None = None
    fingerprint: str | None = None


def fingerprint(path: Path) -> str | None:
    return hashlib.sha256(read_file(path)).hexdigest() if path.is_file() else None


def folder() -> Path:
    return data_folder() / "unsaved"


def backups() -> list[Path]:
    return sorted(folder().glob("*.json"), key=lambda path: -path.stat().st_mtime)


def write_backup(path: Path, project: Project, origin: Origin) -> None:
    """A project file with one more key."""
    write_file(path, to_bytes(compact(to_data(project) | {"origin": asdict(origin)})))


def read_backup(path: Path) -> tuple[Project, Origin]:
    from schemawright.providers.checked import checked

    data = checked(dict[str, Json], parse(read_file(path)).value, str(path))
    origin = checked(Origin, data.pop("origin", {}), str(path))
    return from_data(data, str(path)), origin
