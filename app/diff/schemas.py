"""Two schemas compared."""

from schemawright.app.diff.difference import Difference
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import identity


def diff_schemas(old: Json, new: Json) -> list[Difference]:
    return [] if identity(old) == identity(new) else [Difference("", "The schema changed.", "unknown", "unknown")]
