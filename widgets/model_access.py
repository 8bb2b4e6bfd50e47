"""The window's way to a model: the user's settings, the open clients, and the question before the first download."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from schemawright.app.settings import Settings, load_settings, update_settings
from schemawright.providers.connections import LOCAL
from schemawright.providers.errors import SchemawrightError

if TYPE_CHECKING:
    from schemawright.app.run.models import Model, Models


def model_title(spec: str, settings: Settings) -> str:
    from schemawright.providers import local

    if spec != LOCAL:
        return spec
    return f"Local · {Path(settings.gguf).name}" if settings.gguf else f"Built-in · {local.NAME}"


class ModelAccess(QObject):
    changed = Signal()  # the connections or the chosen model
    complained = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._models: Models | None = None
        self.settings, self.fault = Settings(), ""
        try:
            self.settings = load_settings()
        except SchemawrightError as error:
            self.fault = f"{error} Default settings are in use, and the file is left as it is."

    @property
    def models(self) -> "Models":
        from schemawright.app.run.models import Models

        self._models = self._models or Models()
        return self._models

    @property
    def spec(self) -> str:
        from schemawright.app.run.models import default_model

        return default_model(self.settings)

    def store(self, **changes: Any) -> None:
        try:
            self.settings = update_settings(**changes)
        except SchemawrightError as error:
            self.settings = replace(self.settings, **changes)
            self.complained.emit(f"Settings were not saved. {error}")

    def choose(self, spec: str) -> None:
        self.store(model=spec)
        self.changed.emit()

    def open_connections(self, parent: QWidget) -> None:
        from schemawright.widgets.dialogs.connections import ConnectionsDialog

        ConnectionsDialog(parent, self).open()

    async def open(self, parent: QWidget, spec: str) -> "Model | None":
        """None if the user would rather not download the built-in model."""
        from schemawright.providers import local
        from schemawright.widgets.dialogs.download import DownloadDialog
        from schemawright.widgets.dialogs.questions import finished

        if (
            spec == LOCAL
            and not self.settings.gguf
            and not local.is_installed()
            and not await finished(DownloadDialog(parent))
        ):
            return None
        return await self.models.open(spec)

    async def close(self) -> None:
        if self._models:
            await self._models.aclose()
