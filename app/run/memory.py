"""What a run knows of the conversation so far."""

from dataclasses import dataclass, field

from schemawright.app.run.events import Finished, Prompted, Replied, Step
from schemawright.app.run.results import Result


@dataclass
class Memory:
    id: str
    steps: list[Step] = field(default_factory=list)
    recorded: dict[str, Result] = field(default_factory=dict)  # of real calls, by key. All branches share it.
    rerun: bool = False
    failure: Finished | None = None  # a review starts from this, so that no model gets another try

    @property
    def turn(self) -> list[Step]:
        """Since the user last spoke."""
        for number in reversed(range(len(self.steps))):
            if isinstance(step := self.steps[number], Prompted) and step.by_user:
                return self.steps[number:]
        return self.steps

    def last_reply(self) -> tuple[int, Replied]:
        backwards = ((number, self.steps[number]) for number in reversed(range(len(self.steps))))
        return next((number, step) for number, step in backwards if isinstance(step, Replied))
