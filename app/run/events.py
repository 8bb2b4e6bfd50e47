"""What happens in a run, in the order that it happens."""

from dataclasses import dataclass
from enum import StrEnum

from schemawright.app.lint.explain import Explanation
from schemawright.app.run.checks import Check
from schemawright.app.run.results import Result
from schemawright.app.schema.pointer import Json
from schemawright.providers.messages import Delta, ProviderError, Reply


class Outcome(StrEnum):
    COMPLETED = "completed"  # only with a whole, valid answer
    INVALID = "invalid"
    EMPTY = "empty"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    ROUND_LIMIT = "round_limit"
    BLOCKED = "blocked"
    ERROR = "error"


@dataclass(frozen=True)
class Prompted:
    text: str
    by_user: bool = True  # or by the engine, to have an invalid answer corrected


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Requested:
    round: int
    mode: str  # the target that the definitions were adapted to


@dataclass(frozen=True)
class Replied:
    reply: Reply
    seconds: float
    checks: tuple[Check, ...] = ()
    discarded: str = ""  # why none of it was used


@dataclass(frozen=True)
class Errored:
    error: ProviderError
    seconds: float
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Returned:
    check: Check
    result: Result


@dataclass(frozen=True)
class Finished:
    outcome: Outcome
    message: str = ""
    answer: Json = None


Event = Prompted | Notice | Requested | Delta | Replied | Errored | Returned | Finished
