"""Target and model data, example projects and icons."""

from pathlib import Path

RESOURCES = Path(__file__).parent
