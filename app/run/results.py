"""What a tool returns to the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from schemawright.app.project.model import CannedResult
from schemawright.app.run.checks import Check
from schemawright.app.schema.pointer import Json
from schemawright.app.schema.values import compact, identity


@dataclass(frozen=True)
class Result:
    content: str
    origin: str  # shown beside it, such as "canned" or "typed in"
    is_error: bool = False
    executed: bool = True


Responder = Callable[[Check], Awaitable[Result]]


@dataclass(frozen=True)
class RealTool:
    """Something that acts on the world: a function of the user's, or a tool of an MCP server."""

    run: Responder
    trusted: bool  # if not, each call asks first
    server: str = ""  # the MCP server's name


Approver = Callable[[Check], Awaitable[bool]]


def as_text(content: Json) -> str:
    return content if isinstance(content, str) else compact(content)


def matching(check: Check) -> CannedResult | None:
    """The canned result whose `when` names the most of the call's arguments, and none wrongly."""
    arguments = check.value if isinstance(check.value, dict) else {}

    def applies(result: CannedResult) -> bool:
        return all(
            key in arguments and identity(arguments[key]) == identity(value) for key, value in result.when.items()
        )

    results = check.definition.results if check.definition else ()
    return max(filter(applies, results), key=lambda result: len(result.when), default=None)


async def canned(check: Check) -> Result:
    if result := matching(check):
        return Result(as_text(result.content), f"canned: {result.label}" if result.label else "canned", result.is_error)
    return Result(compact({"placeholder": True, "note": f"No result is defined for {check.name}."}), "placeholder")


def withheld(reason: str, origin: str) -> Result:
    return Result(f"The call did not run. {reason}", origin, is_error=True, executed=False)
