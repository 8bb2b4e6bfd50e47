"""A run from the history, opened to be read, continued or reviewed."""

from collections.abc import Collection
from dataclasses import dataclass

from schemawright.app.project.model import Project
from schemawright.app.run.conversation import Conversation
from schemawright.app.run.history import History, Run
from schemawright.app.run.recorder import reopened
from schemawright.app.run.request import Request
from schemawright.app.schema.values import listing
from schemawright.providers.errors import SchemawrightError
from schemawright.providers.messages import Options


@dataclass(frozen=True)
class Opened:
    run: Run
    conversation: Conversation

    @property
    def model(self) -> str:
        """Empty if the run gave an address of its own: the name alone would send its text to someone else."""
        return "" if self.run.request.get("own_address") else str(self.run.request["models"][0])

    def to_review(
        self, project: Project, real: Collection[str], *, own_address: bool = False
    ) -> tuple[Request, Conversation]:
        """The request as it was first made, so that what waits is judged for the same user at the same risk.

        `real` names the servers at hand, and "Python" for handlers: a canned result must not pass for the action.
        """
        run, choices, branch = self.run, self.run.request, self.conversation.for_review()
        output = project.by_id.get(choices["output"])
        if project.name != run.project:
            raise SchemawrightError(f"This run belongs to the project “{run.project}”. Open that to review it.")
        if branch is None:
            raise SchemawrightError("Nothing in this run waits for review any more.")
        if choices["output"] and not output:
            raise SchemawrightError("The project no longer has this run's output schema.")
        if branch.memory.failure and not output:
            raise SchemawrightError("This run failed with nothing to approve. Rerun one of its steps, or deny it.")
        if lacking := [
            *sorted(set(choices["real"]).difference(real)),
            *["a base URL"] * (not self.model and not own_address),
        ]:
            used = listing("handlers" if name == "Python" else name for name in lacking)
            raise SchemawrightError(f"This run used {used}. Approve it with Engine.review and the same, or deny it.")
        request = Request(
            choices["models"],
            [],
            [project.by_id[tool].name for tool in choices["tools"] if tool in project.by_id],
            output.name if output else None,
            choices["system"],
            choices["strictness"],
            choices["risk"],
            choices["user"],
            run.metadata,
            Options(**choices["options"]),
            choices["max_rounds"],
        )
        return request, branch


def open_run(history: History, run_id: str, project: Project) -> Opened:
    """It blocks."""
    conversation = reopened(history, run_id, project)
    return Opened(history.runs(ids=[run_id])[0], conversation)
