"""The third layer: business rules, written in CEL."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from schemawright.app.project.model import Effect, Rule
from schemawright.app.schema.pointer import Json


@dataclass(frozen=True)
class Facts:
    """What a rule can read besides the value."""

    conversation: Sequence[dict[str, str]] = ()  # {"role": "system", "user" or "assistant", "text": …}
    results: Sequence[dict[str, Json]] = ()  # of the calls that ran: {"tool", "arguments", "result", "is_error"}
    user: dict[str, Json] = field(default_factory=dict)
    today: date = field(default_factory=date.today)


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


def judge(rules: Sequence[Rule], value: Json, facts: Facts) -> tuple[Verdict, ...]:
    """One verdict for each rule. It never raises, and blocks while it works."""
    return tuple(Verdict(rule.name, False, "block", evaluated=False) for rule in rules)
