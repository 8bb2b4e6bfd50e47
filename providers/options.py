"""Which options a model refuses, and why. The window disables them, and the engine does not send them."""

from collections.abc import Sequence

from schemawright.providers.connections import Capabilities
from schemawright.providers.envelopes import Spec
from schemawright.providers.messages import Options

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def refusal(name: str, options: Options, can: Capabilities, tools: Sequence[Spec] = ()) -> str:
    """Why the option `name` cannot have the value that it has in `options`, or "" if it can."""
    return ""


def permitted(options: Options, can: Capabilities, tools: Sequence[Spec] = ()) -> tuple[Options, list[str]]:
    """The options with each refused one back at its default, and a sentence about each of those."""
    return options, []
