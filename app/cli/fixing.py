"""lint --fix: writes fixes back into the file, in its own envelope and layout."""

import json
import re
from argparse import Namespace
from pathlib import Path

from schemawright.app.cli.output import say
from schemawright.app.formats.found import Entry
from schemawright.app.formats.loading import Loaded, load_file
from schemawright.app.lint.fixes import diff, fix_all
from schemawright.app.project.bundle import contract_of, with_schema
from schemawright.app.project.files import read_file, write_file
from schemawright.app.project.spans import spans
from schemawright.app.project.storage import save_project
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.document import field_name
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import count
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.targets import Target


def fix_file(
    path: Path, loaded: Loaded, chosen: list[tuple[Entry, Contract]], targets: list[Target], options: Namespace
) -> Loaded:
    project, fixed, waiting = loaded.project, {}, 0
    for entry, contract in chosen:
        if loaded.is_project:  # an earlier fix may have changed a shared type
            definition = project.by_id[entry.definition.id]
            contract = contract_of(project, definition, contract.usage)
        elif entry.schema_pointer is None:
            continue
        own = [t for t in targets if options.target or not entry.target or t.id == entry.target.split("@")[0]]
        schema, fixes = fix_all(contract, own, unsafe=options.unsafe)
        waiting += 0 if options.unsafe else sum(not fix.safe for fix in fix_all(contract, own, unsafe=True)[1])
        for fix in fixes:
            say(f"{path}: {contract.name}: {field_name(fix.pointer) or '(top level)'}: {fix.title}.")
        if fixes and options.diff:
            say(diff(contract.schema, schema))
        if fixes:
            fixed[entry.schema_pointer or ""] = schema
            project = with_schema(project, definition, schema) if loaded.is_project else project
    if waiting:
        say(f"{path}: left out {count(waiting, 'change')} that would alter what is valid. Add --unsafe for those.")
    if not fixed or options.diff:
        return loaded
    if loaded.parsed.syntax != "json":
        raise SchemawrightError(
            f"{path}: nothing was written, because only plain JSON can be rewritten without losing comments. "
            "Add --diff to see the fixes, or import the file into a project."
        )
    if loaded.is_project:
        save_project(project, path)
    else:
        original = read_file(path)
        text = _spliced(loaded.parsed.text, fixed).replace("\n", "\r\n" if b"\r" in original else "\n")
        write_file(path, text.encode(json.detect_encoding(original), "backslashreplace"))
    return load_file(path)


def _spliced(text: str, schemas: dict[str, Json]) -> str:
    """Only the fixed schemas are written anew, indented as the file is."""
    places = spans(text)
    indent = re.search(r"\n([ \t]+)\S", text)
    for pointer in sorted(schemas, key=lambda pointer: -places[pointer].start):
        start, end, *_ = places[pointer]
        margin = re.match(r"[ \t]*", text[text.rfind("\n", 0, start) + 1 :])
        start = text.index("{", start)
        step = indent[1] if indent and "\n" in text[start:end] else None
        written = json.dumps(schemas[pointer], ensure_ascii=text.isascii() and "\\u" in text, indent=step)
        text = text[:start] + written.replace("\n", "\n" + (margin[0] if margin else "")) + text[end:]
    return text
