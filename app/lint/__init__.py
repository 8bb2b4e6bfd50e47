"""What a target does with a schema as written."""

from schemawright.app.lint.engine import lint, lint_contract, lint_request
from schemawright.app.lint.rule import Finding

__all__ = ["Finding", "lint", "lint_contract", "lint_request"]
