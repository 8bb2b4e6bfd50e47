"""What is wrong with a rule, as far as can be told without a value."""

from difflib import get_close_matches

from schemawright.app.project.model import Rule
from schemawright.app.project.rule_fields import Field
from schemawright.app.project.rule_forms import FORMS, Steps, expression_of, path_of, steps_of
from schemawright.app.project.rule_reads import namings
from schemawright.app.project.rule_syntax import RuleError
from schemawright.app.run.rules.cel import compiled
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import listing

_ENTRIES = {"conversation": ("role", "text"), "results": ("tool", "arguments", "result", "is_error")}


def faults_of(rule: Rule, root: Field, user: dict[str, Json]) -> list[str]:
    try:
        expression = expression_of(rule)
        compiled(expression)
    except RuleError as error:
        return [str(error)]
    faults = []
    found = namings(expression)
    asked_about = {read for read, term in found if term.kind == "literal" and _is_tested(expression, term.span)}
    for read in dict.fromkeys(read for read, _ in found if read not in asked_about):
        *way, name = read.steps
        if read.variable == "value":
            faults.append(_not_in_schema(root, read.steps))
        elif read.variable == "user" and (holders := _values_at(user, tuple(way))):
            if not any(isinstance(holder, dict) and name in holder for holder in holders):
                faults.append(f"The signed-in user has no field {path_of(read.steps)}. Add it in the playground.")
        elif read.variable in _ENTRIES and way in ([], [None]) and (not way or name not in _ENTRIES[read.variable]):
            faults.append(f"{read.variable} is a list, and each of its items has {listing(_ENTRIES[read.variable])}.")
    if rule.form:
        field, wanted = root.at(steps_of(rule.form["field"])), FORMS[rule.form["kind"]].types
        takes_list = rule.form["kind"] == "mentioned" and "array" in field.types
        if field.types and field.types.isdisjoint(wanted) and not takes_list:
            faults.append(f"{field.path} is of type {listing(sorted(field.types), 'or')}, not {listing(wanted, 'or')}.")
    return list(dict.fromkeys(filter(None, faults)))


def _is_tested(expression: str, span: tuple[int, int]) -> bool:
    """In `"admin" in user.roles`, the string need not be a field."""
    return expression[span[1] :].lstrip().startswith("in")


def _not_in_schema(field: Field, steps: Steps) -> str:
    for step in steps:
        if field.lacks(step) and step is None:
            return f"{field.path or 'The value'} is not a list."
        if field.lacks(step):
            near = get_close_matches(str(step), [name for name in field.below() if name], 1)
            hint = "".join(f" Did you mean {name}?" for name in near)
            return f"The schema has no field {path_of((*field.steps, step))}.{hint}"
        field = field.child(step)
    return ""


def _values_at(value: Json, steps: Steps) -> list[Json]:
    found = [value]
    for step in steps:
        if step is None:
            found = [item for each in found if isinstance(each, list) for item in each]
        else:
            found = [each[step] for each in found if isinstance(each, dict) and step in each]
    return found
