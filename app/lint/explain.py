"""From a provider's error message to the tool and field that it is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from schemawright.app.lint.engine import all_findings, request_findings
from schemawright.app.lint.rule import Finding
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.contract import Contract
from schemawright.providers.targets import Target, get_target

# tools.37.custom…, tools[37].function…, toolConfig.tools.37.member…, function_declarations[37]…
_POSITION = re.compile(r"\b(?:tools|functions)[.\[](\d+)(\.member)?")
_GEMINI_PATH = re.compile(r"(?:function_?[dD]eclarations\[(\d+)\]|response_?[sS]chema)((?:\.\w+|\[[^\]]*\])*)")
# The name is only looked ahead at, since in "schema for function 'x'" it is itself such a word.
_NAMED = re.compile(r"""(?:function|response_format|tool|found:?|schema for) (?=\\?['"`]?([\w.:-]+))""", re.I)
_OPENAI_CONTEXT = re.compile(r"[Ii]n context=\((.*?)\),")
_GEMINI_STEP = re.compile(r"\.(properties|any_of|anyOf)\[([^\]]*)\]|\.(items)\b")
_DOTTED_PATH = re.compile(r"(?:input_schema|inputSchema\.json|parameters|schema)((?:\.[^\s.:'\"]+)+)")
_BY_ITS_WORDS = 5
_ACCENTS = (
    ("toolConfig|toolSpec", ("bedrock-strict",)),
    ("function_?[dD]eclarations|GenerateContentRequest", ("gemini", "gemini-openapi")),
    (r"tools\.\d+\.|input_schema|output_config", ("anthropic-strict",)),
    ("moonshot", ("moonshot",)),
    (r"Invalid schema for|In context=|Invalid 'tools", ("openai-strict@chat",)),
)


@dataclass(frozen=True)
class Explanation:
    contract: Contract | None
    pointer: str | None
    findings: list[Finding]  # those that the message fits, likeliest first


def explain(message: str, contracts: Sequence[Contract], targets: Sequence[Target]) -> Explanation | None:
    """`contracts` must be in the order of the request, since some errors give only a position."""
    message = " ".join(message.split())  # terminals wrap long lines
    named = _tool_in(message, contracts)
    place = _place_in(message, named) if named else None
    scored: list[tuple[int, Contract | None, Finding]] = []
    for target in targets:
        scored += [(_fit(message, f, None), None, f) for f in request_findings(contracts, target) if f.fact.said]
        for contract in [named] if named else contracts:
            scored += [(_fit(message, f, place), contract, f) for f in all_findings(contract, target)]
    best = max((score for score, *_ in scored), default=0)
    # Words that we know settle which rule is meant. Without them, any fault of a tool that it names may be the cause.
    known = any(fact.said and fact.said.lower() in _plain(message) for target in targets for fact in target.facts)
    least = _BY_ITS_WORDS if known or not named else 1
    likely = [(owner, f) for score, owner, f in scored if score == best >= least and (owner or score >= _BY_ITS_WORDS)]
    if not likely:
        return Explanation(named, place, []) if named else None
    owner, first = likely[0]
    at = place if place and not any(pointers.within(field, place) for field in first.fields) else None
    findings = list({finding.message: finding for other, finding in likely if other is owner}.values())
    return Explanation(owner or named, at or _field_in(message, first), findings)


def likely_targets(message: str, preferred: Sequence[str]) -> list[Target]:
    """Whose error this is, going by the way that it names things. Strict targets have their provider's rules too."""
    told = [targets for pattern, targets in _ACCENTS if re.search(pattern, message)]
    specs = told[0] if told else (*preferred, "anthropic-strict", "openai-strict", "gemini", "gemini-openapi")
    return [get_target(spec) for spec in dict.fromkeys(specs)]


def _tool_in(message: str, contracts: Sequence[Contract]) -> Contract | None:
    by_name = {contract.name: contract for contract in contracts}
    for name in _NAMED.findall(message):
        if name in by_name:
            return by_name[name]
    tools = [contract for contract in contracts if contract.usage == "tool"]
    position = -1
    if (gemini := _GEMINI_PATH.search(message)) and gemini[1]:
        position = int(gemini[1][:9])
    elif found := _POSITION.search(message):
        position = int(found[1][:9]) - bool(found[2])  # AWS counts its members from 1
    if 0 <= position < len(tools):
        return tools[position]
    outputs = [contract for contract in contracts if contract.usage == "output"]
    about_output = re.search("output_config|response_format|text.format|response_?(json_?)?schema", message, re.I)
    return outputs[0] if about_output and len(outputs) == 1 else None


def _place_in(message: str, contract: Contract) -> str | None:
    nodes = contract.document.nodes
    if context := _OPENAI_CONTEXT.search(message):
        # OpenAI reads a list of types as a union, and names a branch that the source does not have.
        path = re.sub(r"'type', '\d'", "", context[1].replace("\\", ""))
        steps = re.findall(r"""['"](.*?)['"]""", path)
    elif gemini := _GEMINI_PATH.search(message):  # the first of the faults that it lists
        steps = []
        for keyword, key, items in _GEMINI_STEP.findall(gemini[2]):
            # Gemini gives a property's position in one kind of error and its name in another.
            names = list(nodes[pointers.nearest(pointers.join("", *steps), nodes)].named("properties"))
            by_position = keyword == "properties" and key not in names and key.isdecimal() and int(key) < len(names)
            steps += [items] if items else [keyword.replace("any_of", "anyOf"), names[int(key)] if by_position else key]
    elif dotted := _DOTTED_PATH.search(message):
        steps = dotted[1].split(".")[1:]
    else:
        return None
    return pointers.nearest(pointers.join("", *steps), nodes) or ("" if context else None)


def _fit(message: str, finding: Finding, place: str | None) -> int:
    """How well a finding fits the message: by the provider's words, the place, and the keywords that it names."""
    if finding.effect not in ("rejected", "disputed"):
        return 0
    text = _plain(message)
    said = bool(finding.fact.said) and finding.fact.said.lower() in text
    words = (word for seen in finding.sightings for word in (seen.feature, seen.detail.strip('"')) if len(word) > 2)
    mentioned = any(re.search(rf"(?<!\w){re.escape(word.lower())}(?!\w)", text) for word in words)
    generic = finding.rule.name.startswith(("unsupported-", "unknown-"))  # many keywords share one error text
    here = place is not None and finding.pointer == place
    return (_BY_ITS_WORDS if said and (mentioned or not generic) else 1) + 2 * here + 2 * mentioned


def _plain(message: str) -> str:
    return message.replace("\\", "").lower()


def _field_in(message: str, finding: Finding) -> str | None:
    mentioned = (field for field in finding.fields if field and f"'{pointers.split(field)[-1]}'" in message)
    return next(mentioned, next(iter(finding.fields), None))
