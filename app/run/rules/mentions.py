"""Whether a word or a number appears in some text, whole and whatever its case."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from schemawright.app.project.rule_syntax import RuleError
from schemawright.app.run.rules.cel_values import Budget, is_numeric, shown, spelt, weighed

# Chinese, Japanese and Thai put no spaces between words, and Korean none before its particles.
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_IS_LETTER = re.compile(_LETTER)
_RUN = re.compile(rf"(?<!{_LETTER})(?<![0-9][.,])[-\u2212]?[0-9]++(?:[.,][0-9]++)*+(?!{_LETTER})")
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+),[0-9]{1,2}")


class Passage:
    """The strings, keys and numbers of some JSON values, ready to be searched."""

    def __init__(self, values: Iterable[Any], budget: Budget) -> None:
        self._text = _folded("\0".join(_pieces(list(values), budget)))
        budget.spend(len(self._text) // 30)

    def mentions(self, wanted: Any, budget: Budget) -> bool:
        budget.spend(1)
        if isinstance(wanted, list):
            return all(self.mentions(item, budget) for item in wanted)
        if not isinstance(wanted, str) and not is_numeric(wanted):
            raise RuleError(f"Only text or a number can be mentioned, not {shown(wanted)}.")
        words = _folded(wanted if isinstance(wanted, str) else spelt(weighed(budget, wanted)))
        budget.spend(len(words) // 20)
        if _PLAIN.fullmatch(words):
            return _trimmed(words) in self._numbers
        budget.spend(len(self._text) // 1000)
        start = self._text.find(words) if words else -1
        while start >= 0:
            budget.spend(2 + len(words) // 100)
            end = start + len(words)
            before, after = self._text[max(start - 2, 0) : start][::-1], self._text[end : end + 2]
            if not _goes_on(words[0], before, "@" in words) and not _goes_on(words[-1], after, "@" in words):
                return True
            start = self._text.find(words, start + 1)
        return False

    @cached_property
    def _numbers(self) -> set[str]:
        return {number for run in set(_RUN.findall(self._text)) for number in _readings(run)}


def _pieces(stack: list[Any], budget: Budget) -> Iterator[str]:
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            budget.spend(len(value) // 100)
            yield value
        elif isinstance(value, list | dict):
            budget.spend(1 + len(value) // 2)
            stack += [*value, *value.values()] if isinstance(value, dict) else value
        elif is_numeric(value):
            text = str(value)
            budget.spend(len(text) // 10)
            yield text if _PLAIN.fullmatch(text) else spelt(value)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _goes_on(edge: str, beyond: str, is_address: bool) -> bool:
    """Whether a match is only part of a longer word, number or e-mail address."""
    if _IS_LETTER.match(edge) and _IS_LETTER.match(beyond):
        return True
    joiners = ".+-" if is_address else "." if edge.isdigit() and beyond[1:].isdigit() else ""
    return len(beyond) == 2 and beyond[0] in joiners and beyond[1].isalnum()


def _readings(run: str) -> list[str]:
    """The numbers in a run of digits, dots and commas."""
    digits = run.lstrip("-\u2212")
    if _GROUPED.fullmatch(digits):
        numbers = [digits.replace(",", "")]
    elif _DECIMAL_COMMA.fullmatch(digits):
        numbers = [digits.replace(".", "").replace(",", ".")]
    else:
        numbers = digits.split(",")
    numbers = [_trimmed(number) for number in numbers]
    return numbers if digits == run else [f"-{numbers[0]}", *numbers]  # the sign may be a dash


def _trimmed(number: str) -> str:
    return number.rstrip("0").removesuffix(".") if number.count(".") == 1 else number
