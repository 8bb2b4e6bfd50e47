"""Where this user's settings and downloads live."""

import os
from pathlib import Path

import platformdirs


def settings_folder() -> Path:
    return _home() or platformdirs.user_config_path("schemawright", appauthor=False)


def data_folder() -> Path:
    return _home() or platformdirs.user_data_path("schemawright", appauthor=False)


def models_folder() -> Path:
    """Not under SCHEMAWRIGHT_HOME: one large download serves every set of settings."""
    chosen = os.environ.get("SCHEMAWRIGHT_MODELS")
    return Path(chosen) if chosen else platformdirs.user_cache_path("schemawright", appauthor=False) / "models"


def _home() -> Path | None:
    home = os.environ.get("SCHEMAWRIGHT_HOME")
    return Path(home) if home else None
