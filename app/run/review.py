"""A run from the history, opened to be read, continued or reviewed."""

from dataclasses import dataclass, replace

from schemawright.app.project.model import Definition, Project
from schemawright.app.run.conversation import Conversation
from schemawright.app.run.history import History, Run
from schemawright.app.run.recorder import reopened
from schemawright.app.run.request import Request, Setup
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

    @property
    def server(self) -> str | None:
        return next((str(name) for name, _ in self.run.request["real"].values() if name), None)

    def belongs_to(self, project: Project) -> bool:
        return project.was_named(self.run.project, self.run.started)

    def differences(self, project: Project) -> str:
        """What a rerun in this project would not have as it was."""
        same = {
            "project": self.belongs_to(project),
            "signed-in user": self.run.request["user"] == project.user,
            "system prompt": self.run.request["system"] == project.system,
        }
        return listing(what for what in same if not same[what])

    def _reference(self, definition: Definition) -> str:
        """A version that was asked for by its number is used again. Anything else is judged as it is now."""
        return definition.name + str(self.run.request.get("pins", {}).get(definition.id, ""))

    def to_review(self, project: Project, *, own_address: bool = False) -> tuple[Request, Conversation]:
        """The request as it was first made, so that what waits is judged for the same user at the same risk."""
        run, choices, branch = self.run, self.run.request, self.conversation.for_review()
        output = project.by_id.get(choices["output"])
        if not self.belongs_to(project):
            raise SchemawrightError(f"This run belongs to the project “{run.project}”. Open that to review it.")
        if branch is None or branch.memory.review is None:
            raise SchemawrightError("Nothing in this run waits for review any more.")
        if choices["output"] and not output:
            raise SchemawrightError("The project no longer has this run's output schema.")
        if branch.memory.review.failure and not output:
            raise SchemawrightError("This run failed with nothing to approve. Rerun one of its steps, or deny it.")
        if not self.model and not own_address:
            raise lacking("a base URL")
        branch.memory.review.real = choices["real"]
        request = Request(
            choices["models"],
            [],
            [self._reference(project.by_id[tool]) for tool in choices["tools"] if tool in project.by_id],
            self._reference(output) if output else None,
            choices["system"],
            choices["strictness"],
            choices["risk"],
            choices["user"],
            run.metadata,
            Options(**choices["options"]),
            choices["max_rounds"],
        )
        return request, branch


def lacking(what: str) -> SchemawrightError:
    return SchemawrightError(
        f"This run used {what}, and can be approved only with the same: from Python, by Engine.review. "
        "It can be denied under History."
    )


def as_it_was(setup: Setup, real: dict[str, list[str]]) -> Setup:
    """A canned result must not pass for the action, and a rehearsal must not turn into it."""
    now = setup.whereabouts
    for tool in setup.tools:
        if tool.id in real and now.get(tool.id) != real[tool.id]:
            server = real[tool.id][0]
            raise lacking(f"the MCP server {server}, at its address then" if server else f"a handler for {tool.name}")
    return replace(setup, real={tool.name: setup.real[tool.name] for tool in setup.tools if tool.id in real})


def open_run(history: History, run_id: str, project: Project) -> Opened:
    """It blocks."""
    conversation = reopened(history, run_id, project)
    return Opened(history.runs(ids=[run_id])[0], conversation)
