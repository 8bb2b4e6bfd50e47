"""What a run knows of the conversation so far."""

from dataclasses import dataclass, field

from schemawright.app.run.events import Finished, Prompted, Replied, Step
from schemawright.app.run.results import Done


@dataclass
class Review:
    """What a branch is to settle."""

    run: str  # in the history, or "" without one
    calls: set[str]  # the ids of those that wait, and "" for the answer
    failure: Finished | None = None  # it starts from this, so that no model gets another try
    real: dict[str, list[str]] | None = None  # where the run's real tools were


@dataclass
class Memory:
    id: str
    steps: list[Step] = field(default_factory=list)
    recorded: dict[str, Done] = field(default_factory=dict)  # by key. All branches share it.
    rerun: bool = False
    review: Review | None = None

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
