"""Makes the four source folders importable as one package in an editable install."""

from pathlib import Path

# The links beside this file serve type checkers. This works where git makes no links, too.
__path__ = [str(Path(__file__).resolve().parents[2])]
