"""The third layer: business rules, written in CEL."""

from schemawright.app.run.rules.verdicts import Facts, Verdict, judge

__all__ = ["Facts", "Verdict", "judge"]
