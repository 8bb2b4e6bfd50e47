"""Compiles a source schema into a target's subset, with a codec between the two shapes."""

from schemawright.app.adapt.changes import Change, Cost
from schemawright.app.adapt.decoder import DecodeError
from schemawright.app.adapt.encoder import EncodeError
from schemawright.app.adapt.engine import Adapted, AdaptError, adapt, adapt_contract

__all__ = ["AdaptError", "Adapted", "Change", "Cost", "DecodeError", "EncodeError", "adapt", "adapt_contract"]
