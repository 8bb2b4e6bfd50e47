"""The Playground page: sends a prompt through the run engine and shows its events."""

import asyncio
from contextlib import aclosing
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from schemawright.app.project.model import Definition, Prompt
from schemawright.app.run import Conversation, Setup, events
from schemawright.app.run.checks import Check
from schemawright.app.run.results import Result, canned, matching
from schemawright.app.schema.values import count, shorten
from schemawright.providers.errors import SchemawrightError
from schemawright.widgets import parts
from schemawright.widgets.model_access import ModelAccess
from schemawright.widgets.parts import STRETCH, button, column, label, panel, row, splitter, text_of
from schemawright.widgets.playground.cards import ApprovalCard, Card, Question, TypedResultCard
from schemawright.widgets.playground.inspector import Inspector
from schemawright.widgets.playground.setup_panel import SetupPanel
from schemawright.widgets.playground.transcript import Transcript
from schemawright.widgets.tasks import Job
from schemawright.widgets.workspace import Workspace


class PlaygroundPage(QWidget):
    state_changed = Signal()
    result_wanted = Signal(str)  # for the tool with this id

    def __init__(self, workspace: Workspace, access: ModelAccess) -> None:
        super().__init__()
        self._workspace, self._access = workspace, access
        self._conversation = Conversation()
        self._replies: list[events.Replied | events.Errored] = []
        self._prompts: object = None
        self.question: Question | None = None
        self.job = Job(self)
        self.setup, self.transcript, self.inspector = SetupPanel(workspace), Transcript(), Inspector(workspace)
        self.status = label(look="muted")
        self.status.setContentsMargins(10, 0, 0, 0)
        self.prompt = parts.text_edit(
            "Prompt", "Send a test prompt (Enter sends, Shift+Enter starts a new line)", lines=3
        )
        self.send_button, self.stop_button = button("Send", self.send, "primary"), button("■ Stop", self.stop)
        self._fresh = button("New conversation", self.start_afresh)
        self._starters = column(spacing=6)
        self._middle = QStackedWidget()
        self._middle.addWidget(panel(column(STRETCH, self._starters, STRETCH, margins=(48, 0, 48, 0))))
        self._middle.addWidget(self.transcript)
        composer = row(
            self.prompt, column(self.send_button, self.stop_button, self._fresh, spacing=4), margins=(16, 4, 16, 12)
        )
        centre = panel(column(self._middle, composer, spacing=0))
        self.setLayout(row(splitter([self.setup, centre, self.inspector], [260, 680, 346], 1)))

        self.prompt.installEventFilter(self)
        self.transcript.selected.connect(self.inspector.show_card)
        self.transcript.shown.connect(self._offer_next_step)
        self.setup.connections_wanted.connect(lambda: access.open_connections(self))
        self.setup.model.activated.connect(lambda: access.choose(self.setup.spec))
        access.changed.connect(lambda: self.setup.show_models(access.settings, access.spec))
        workspace.replaced.connect(self.start_afresh)
        workspace.changed.connect(self._show_starters)
        self.setup.show_models(access.settings, access.spec)
        self._show_starters()
        self._show_state(running=False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if pressed and isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self.prompt.insertPlainText("\n")
            else:
                self.send()
            return True
        return False

    def _show_starters(self) -> None:
        prompts = self._workspace.project.prompts
        if prompts is not self._prompts:
            self._prompts = prompts
            parts.clear(self._starters)
            words = (
                "Click a prompt to try it, or write your own below."
                if prompts
                else "Write a prompt below that should make the model use your tools."
            )
            self._starters.addWidget(label(words, "muted", wrap=True))
            self.starters = [
                button(shorten(p.text, 72), partial(self._start_with, p), "prompt", p.text) for p in prompts[:8]
            ]
            for each in self.starters:
                each.setMinimumWidth(1)
                self._starters.addWidget(each)

    def _start_with(self, prompt: Prompt) -> None:
        self.setup.choose_output(prompt.output)
        self.prompt.setPlainText(prompt.text)
        self.send()

    def try_out(self, definition: Definition) -> None:
        self.setup.follow(now=True)
        self.setup.include(definition.id)
        self.setup.choose_output(definition.id if definition.kind == "output" else None)
        self.prompt.setFocus()

    def send(self) -> None:
        if isinstance(self.question, TypedResultCard):
            self.question.submit()
        elif (text := text_of(self.prompt).strip()) and not self.job.running:
            self._workspace.committing.emit()
            self.prompt.clear()
            self.job.start(self._run(text, self._conversation))
            self._show_state(running=True)

    def stop(self) -> None:
        self.job.cancel()

    def start_afresh(self) -> None:
        self.stop()
        self._conversation, self._replies = Conversation(), []
        self.transcript.clear()
        self._middle.setCurrentIndex(0)
        self._show_state(running=False)
        self.status.clear()

    def _show_state(self, *, running: bool) -> None:
        self.stop_button.setVisible(running)
        self.send_button.setVisible(not running)
        self._fresh.setEnabled(self._middle.currentIndex() == 1)
        self.state_changed.emit()

    async def _run(self, text: str, conversation: Conversation) -> None:
        project, choices = self._workspace.project, self.setup
        respond = self._typed_result if choices.results.currentIndex() else canned
        setup = Setup(
            project,
            choices.chosen_tools,
            choices.chosen_output,
            project.system,
            choices.rounds.value(),
            respond,
            self._approval,
        )
        before = len(conversation.messages)
        try:
            self.status.setText("Opening the model…")
            if (model := await self._access.open(self, choices.spec)) is None:
                return
            self._middle.setCurrentWidget(self.transcript)
            self._show_state(running=True)
            async with aclosing(conversation.send(model, setup, text)) as stream:
                async for event in stream:
                    self.transcript.show_event(event)
                    self._count(event, setup)
        except SchemawrightError as error:
            self._middle.setCurrentWidget(self.transcript)
            self.transcript.remark(
                f"✕ {error}", "bad", button("Connections…", lambda: self._access.open_connections(self))
            )
        except asyncio.CancelledError:
            if conversation is self._conversation and self.transcript.cards:
                self.transcript.interrupt()
                self.transcript.remark("Stopped.")
            raise
        finally:
            if conversation is self._conversation:
                # A prompt that led nowhere is not in the conversation, so it is offered again.
                if len(conversation.messages) == before and not text_of(self.prompt):
                    self.prompt.setPlainText(text)
                    self.prompt.selectAll()
                self._show_totals("")
                self._show_state(running=False)

    def _offer_next_step(self, card: Card) -> None:
        match card.event_shown:
            case events.Returned(check, result) if result.origin == "placeholder" and (tool := check.definition):
                step = button("Give this tool a result…", partial(self.result_wanted.emit, tool.id), "link")
            case events.Errored(error) if error.status in (401, 403, 404):
                step = button("Connections…", lambda: self._access.open_connections(self), "link")
            case events.Errored() if link := self.inspector.link_to_fault(card.event_shown):
                step = link
            case _:
                return
        card.add(row(step, STRETCH))

    def _count(self, event: events.Event, setup: Setup) -> None:
        if isinstance(event, events.Replied | events.Errored):
            self._replies.append(event)
        elif isinstance(event, events.Requested):
            self._show_totals(f"Round {event.round} of at most {setup.max_rounds}")

    def _show_totals(self, now: str) -> None:
        used = [event.reply.usage for event in self._replies if isinstance(event, events.Replied) and event.reply.usage]
        tokens = f"{sum(u.input_tokens for u in used):,} tokens in, {sum(u.output_tokens for u in used):,} out"
        totals = [
            count(len(self._replies), "request"),
            tokens,
            f"{sum(event.seconds for event in self._replies):.1f} s",
        ]
        self.status.setText("     ".join((totals if self._replies else []) + [now]))

    async def _ask(self, question: Question) -> Any:
        self.question = question
        self.transcript.add(question)
        question.setFocus()
        try:
            return await question.answer
        finally:
            self.question = None
            self.transcript.remove_last(question)
            self.prompt.setFocus()

    async def _approval(self, check: Check) -> bool:
        return bool(await self._ask(ApprovalCard(check)))

    async def _typed_result(self, check: Check) -> Result:
        result: Result = await self._ask(TypedResultCard(check, await canned(check) if matching(check) else None))
        return result
