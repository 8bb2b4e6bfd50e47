"""The tool loop: one async engine whose events the window, the command line and scripts all read."""

from schemawright.app.run.engine import Conversation, Setup
from schemawright.app.run.models import Models
from schemawright.app.run.report import Report, run

__all__ = ["Conversation", "Models", "Report", "Setup", "run"]
