import contextlib
import json

import pytest

from schemawright.app.adapt import AdaptError, adapt
from schemawright.app.lint import lint
from schemawright.app.lint.fixes import fix_all
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.document import Document
from schemawright.providers.targets import get_target, target_ids
from tests.app.adapt.promises import check_promises
from tests.app.schema.random_schemas import damaged_schema, random_schema, values_for

TARGETS = target_ids()


@pytest.mark.parametrize("target", TARGETS)
def test_random_schemas(target):
    first = 1000 * TARGETS.index(target)
    seeds = range(first, first + (80 if target in ("anthropic-strict", "openai-strict") else 20))
    trips = 0
    for seed in seeds:
        schema = random_schema(seed)
        trips += check_promises(schema, values_for(schema, seed), target, "tool" if seed % 5 else "output")
    assert trips > len(seeds)


def survives(schema, target):
    """Whether it could be adapted. Any other outcome than AdaptError is raised."""
    lint(schema, target)
    fix_all(Contract("tool", schema), [get_target(target)], unsafe=True)
    with contextlib.suppress(AdaptError):
        wire = adapt(schema, target).schema
        assert [finding.message for finding in lint(wire, target) if finding.severity == "error"] == []
        return True
    return False


def test_any_json_is_adapted_or_blocked():
    schemas = [*map(damaged_schema, range(400)), None, 3, "object", [], [{}], {"$ref": 1}, {"pattern": "\ud800"}]
    adapted = sum(survives(schema, TARGETS[number % len(TARGETS)]) for number, schema in enumerate(schemas))
    assert 20 < adapted < len(schemas)


def suite_groups(corpus):
    for draft, named in (("draft2020-12", {}), ("draft7", {"$schema": "http://json-schema.org/draft-07/schema#"})):
        for path in sorted(corpus.glob(f"suite/**/{draft}/*.json")):
            for group in json.loads(path.read_bytes()):
                schema = named | group["schema"] if isinstance(group["schema"], dict) else group["schema"]
                yield f"{draft}/{path.stem}: {group['description']}", schema, group["tests"]


def is_self_contained(schema):
    """And static: the adapter follows a dynamic reference to where it first leads."""
    document = Document(schema)
    resolved = all(node.target for node in document.references)
    return (
        resolved and not document.having("$dynamicRef") and "localhost" not in str(document.root.schema.get("$schema"))
    )


@pytest.mark.corpus
@pytest.mark.parametrize("target", ["anthropic-strict", "openai-strict", "gemini", "gemini-openapi", "openai"])
def test_the_official_suite_as_input(corpus, target):
    groups = [(schema, tests) for _, schema, tests in suite_groups(corpus) if is_self_contained(schema)]
    trips = sum(check_promises(schema, [test["data"] for test in tests], target, "output") for schema, tests in groups)
    assert trips > 600
