"""Importers and exporters."""

from schemawright.app.formats.loading import load

__all__ = ["load"]
