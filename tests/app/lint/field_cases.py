"""Small tool lists with a fault, or a harmless oddity, that a public report or vendor page describes.

The schemas in field_cases.jsonl are model-written, and the verdicts model-labelled from the link in each `source`.
"""

import json
from pathlib import Path

from schemawright.app.lint import lint_request
from schemawright.app.schema.contract import Contract

CASES = [json.loads(line) for line in Path(__file__).with_suffix(".jsonl").read_bytes().splitlines()]


def contracts_of(case):
    return [Contract(tool["name"], tool["input_schema"], tool.get("description")) for tool in case["tools"]]


def miss(case):
    """How lint gets the case wrong, or None."""
    findings = lint_request(contracts_of(case), case["target"])
    counted = ("error", "warning") if case["verdict"] == "disputed" else ("error",)
    found = [finding for finding in findings if finding.severity in counted]
    if case["verdict"] == "accepted":
        return found[0].message if found else None
    if not found:
        return "not reported"
    places = [finding.pointer for finding in found]
    return None if case["pointer"] is None or case["pointer"] in places else f"reported at {places}"
