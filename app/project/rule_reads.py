"""Which fields a rule names, as far as its text tells, and the rule with one of them renamed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from schemawright.app.project.model import Rule
from schemawright.app.project.rule_forms import Steps, line_steps, path_of, steps_of
from schemawright.app.project.rule_syntax import RuleError, Term, parse, selector
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import compact


@dataclass(frozen=True)
class Read:
    variable: str
    steps: Steps = ()
    tool: str | None = None  # for an earlier result that was picked by the name of its tool


Scope = dict[str, Read | None]
Naming = tuple[Read, Term]  # the term is a field, or a string that names one


def namings(expression: str) -> list[Naming]:
    found: list[Naming] = []
    _follow(parse(expression), {name: Read(name) for name in ("value", "user", "results", "conversation")}, found)
    return found


def _follow(term: Term, scope: Scope, found: list[Naming]) -> Read | None:
    """What the term stands for, if that is certain."""
    if term.kind == "name":
        return scope.get(term.value)
    if term.kind == "macro":
        return _through_macro(term, scope, found)
    inner = [_follow(part, scope, found) for part in term.parts]
    if term.kind == "field":
        return _step(inner[0], term, found)
    if term.kind == "index":
        return _step(inner[0], term.parts[1] if _is_text(term.parts[1]) else None, found)
    if term.kind == "call" and term.value == "in" and _is_text(term.parts[0]):
        _step(inner[1], term.parts[0], found)
    return inner[0] if term.kind == "call" and term.value in ("required", "dyn") and inner else None


def _step(holder: Read | None, name: Term | None, found: list[Naming]) -> Read | None:
    read = holder and replace(holder, steps=(*holder.steps, name.value if name else None))
    if read and name:
        found.append((read, name))
    return read


def _through_macro(term: Term, scope: Scope, found: list[Naming]) -> Read | None:
    source, variable, *bodies = term.parts
    items = _follow(source, scope, found)
    if items and items.variable == "results" and not items.steps:
        items = replace(items, tool=items.tool or next(_tools_picked(bodies[0], variable.value), None))
    for body in bodies:
        _follow(body, scope | {variable.value: _step(items, None, found)}, found)
    return items if term.value == "filter" else None


def _tools_picked(test: Term, variable: str) -> Iterator[str]:
    """From `r.tool == "x" && …` and from `r.tool != "x" || …`."""
    joiner, sign = ("||", "!=") if test.kind == "||" else ("&&", "==")
    tests = [test]
    for each in tests:
        if each.kind == joiner:
            tests += each.parts
        elif each.kind == "call" and each.value == sign:
            for field, name in (each.parts, each.parts[::-1]):
                on_it = field.kind == "field" and (field.parts[0].kind, field.parts[0].value) == ("name", variable)
                if on_it and field.value == "tool" and _is_text(name):
                    yield name.value


def _is_text(term: Term) -> bool:
    return term.kind == "literal" and isinstance(term.value, str)


def with_read_renamed(rule: Rule, old: str, new: str, is_it: Callable[[Read], bool]) -> Rule:
    """`is_it` says whether a read that ends in `old` is of the field that is renamed."""
    try:
        if rule.form:
            return replace(rule, form=_form_renamed(rule.form, old, new, is_it))
        text = rule.expression
        found = namings(text) if old in text or "\\" in text else []
    except RuleError:  # it blocks as it is, and says why
        return rule
    terms = [term for read, term in found if read.steps[-1] == old and is_it(read)]
    for term in sorted(terms, key=lambda term: term.span, reverse=True):
        start, end = term.span
        spelling = selector(new) if term.kind == "field" else compact(new)
        if spelling.startswith("."):
            start, spelling = end - len(old), new
        text = text[:start] + spelling + text[end:]
    return replace(rule, expression=text)


def _form_renamed(form: dict[str, Json], old: str, new: str, is_it: Callable[[Read], bool]) -> dict[str, Json]:
    def respelt(path: Json, start: Steps = ()) -> Json:
        if isinstance(path, list):
            return [respelt(each, start) for each in path]
        steps = steps_of(path) if path else ()
        here = (step == old and is_it(Read("value", start + steps[:n])) for n, step in enumerate(steps, 1))
        changed = tuple(new if renamed else step for step, renamed in zip(steps, here, strict=True))
        return path if changed == steps else path_of(changed)

    result = form | {key: respelt(form[key]) for key in ("field", "lines", "plus") if key in form}
    if form.get("lines") and "multiply" in form:
        result["multiply"] = respelt(form["multiply"], line_steps(form))
    return result
