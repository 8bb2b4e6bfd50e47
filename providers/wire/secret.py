"""Keeps the key out of everything that is shown or stored."""

import json
from typing import Any

MASK = "[key]"


class Secret:
    def __init__(self, key: str) -> None:
        # Masking a placeholder such as "none" or "123" would rewrite ordinary text and arguments.
        ordinary = len(key) < 7 or (len(key) < 16 and (key.isalpha() or key.isdigit()))
        self._key = "" if ordinary else key

    def is_in(self, text: str) -> bool:
        return bool(self._key) and self._key in text

    def is_in_json(self, document: str) -> bool:
        return bool(self._key) and json.dumps(self._key)[1:-1] in document

    def mask(self, value: Any) -> Any:
        """A JSON value without the key."""
        if not self._key:
            return value
        if isinstance(value, str):
            return value.replace(self._key, MASK)
        if isinstance(value, dict):
            return {name.replace(self._key, MASK): self.mask(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        return value

    def safe_length(self, text: str) -> int:
        """How much of a text can be shown now: the rest may turn out to be the start of the key."""
        if self._key:
            start = max(0, len(text) - len(self._key) + 1)
            while (start := text.find(self._key[0], start)) >= 0:
                if self._key.startswith(text[start:]):
                    return start
                start += 1
        return len(text)
