"""Whether each rule holds for a value, and what it read to tell."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from schemawright.app.project.model import Effect, Rule
from schemawright.app.project.rule_forms import expression_of
from schemawright.app.project.rule_syntax import RuleError
from schemawright.app.run.rules.cel import Evaluation, Located, compiled, name_of
from schemawright.app.run.rules.cel_values import STEPS, TooCostly, shown
from schemawright.app.run.rules.faults import missing_names, root_of
from schemawright.app.run.rules.mentions import Passage
from schemawright.app.schema import pointer as pointers
from schemawright.app.schema.contract import Contract
from schemawright.app.schema.pointer import Json

_MOST_SHOWN = 6
_MOST_PATHS = 200


@dataclass(frozen=True)
class Facts:
    """What a rule can read besides the value."""

    conversation: Sequence[dict[str, str]] = ()  # {"role": "system", "user" or "assistant", "text": …}
    results: Sequence[dict[str, Json]] = ()  # of the calls that ran: {"tool", "arguments", "result", "is_error"}
    user: dict[str, Json] = field(default_factory=dict)
    today: date = field(default_factory=date.today)
    tools: Collection[str] | None = None  # the names of all the project's tools, if they are known


@dataclass(frozen=True)
class Verdict:
    name: str
    holds: bool
    effect: Effect  # "block" for a rule that cannot be evaluated, whatever it says itself
    expression: str = ""
    detail: str = ""  # the values that it read, or why it cannot be evaluated
    paths: tuple[str, ...] = ()  # pointers to the parts of the value that it read
    evaluated: bool = True
    about_user: bool = False  # it reads the signed-in user, so its failure means "not authorised"


def judge(rules: Sequence[Rule], value: Json, facts: Facts, source: Contract | None = None) -> tuple[Verdict, ...]:
    """One verdict for each rule. `source` is the value's schema. It never raises, and blocks while it works."""
    variables = {
        "value": value,
        "conversation": list(facts.conversation),
        "results": list(facts.results),
        "today": facts.today,
        "user": facts.user,
    }
    passages: dict[int, tuple[Any, Passage]] = {}
    return tuple(_verdict(rule, Evaluation(variables, passages), source, facts.tools) for rule in rules)


def _verdict(rule: Rule, evaluation: Evaluation, source: Contract | None, tools: Collection[str] | None) -> Verdict:
    expression, about_user = rule.expression, False
    try:
        expression = expression_of(rule)
        term, named = compiled(expression)
        about_user = "user" in named
        if missing := missing_names(expression, root_of(source), tools):
            raise RuleError(missing[0])
        holds = evaluation.holds(term)
        detail = _detail(expression, evaluation.reads)
        return Verdict(rule.name, holds, rule.effect, expression, detail, _paths(evaluation.reads), True, about_user)
    except RuleError as error:
        reason = str(error)
    except TooCostly:
        reason = f"The rule is too costly: it takes more than {STEPS:,} steps, or its numbers grow too long."
    except RecursionError:
        reason = "The rule or the value is nested too deeply."
    except Exception as error:  # a caller's facts may hold anything, and no surprise may let a call through
        reason = f"The rule failed on this value: {error}"
    return Verdict(rule.name, False, "block", expression, reason, _paths(evaluation.reads), False, about_user)


def _detail(expression: str, reads: list[Located]) -> str:
    values = {origin: value for value, origin in reads}
    if len(values) == 1 and name_of(reads[0][1]) in expression:
        return shown(reads[0][0])
    # Totals say more than the items of a list do.
    origins = sorted(values, key=lambda origin: any(isinstance(step, int) for step in origin))
    named = [f"{name_of(origin)} = {shown(values[origin])}" for origin in origins[:_MOST_SHOWN]]
    return ", ".join(named) + f" and {len(origins) - _MOST_SHOWN:,} more" * (len(origins) > _MOST_SHOWN)


def _paths(reads: list[Located]) -> tuple[str, ...]:
    origins = list(dict.fromkeys(origin for _, origin in reads if origin[0] == "value"))
    return tuple(pointers.join("", *origin[1:]) for origin in origins[:_MOST_PATHS])
