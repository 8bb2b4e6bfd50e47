"""The built-in model: a small one that runs on this computer and needs no key."""

from schemawright.providers.local.granite import DOWNLOAD_BYTES, NAME, install, is_installed, model_path
from schemawright.providers.local.server import LocalServer

__all__ = ["DOWNLOAD_BYTES", "NAME", "LocalServer", "install", "is_installed", "model_path"]
