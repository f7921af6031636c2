"""The text that a formula has when it is filled down or across."""

from __future__ import annotations

import re

from xllambda.syntax.address import column_letters, column_number
from xllambda.syntax.lexer import SYMBOLS, kind_of, scan

_RELATIVE = re.compile(r"(?<![$A-Za-z])([A-Za-z]+)|(?<![$0-9])([0-9]+)")


class Filler:
    """Lexes a formula once, then spells it for any other cell."""

    def __init__(self, text: str) -> None:
        self._relative: list[tuple[bool, int]] = []  # whether it is a column, and which
        parts, position = [], 0
        found = scan(text)
        for index, word in enumerate(found.words):
            if word not in SYMBOLS and kind_of(found, index) == "area":
                parts.append(text[position : found.ends[index] - len(word)].replace("%", "%%"))
                parts.append(_RELATIVE.sub(self._taken_out, word))
                position = found.ends[index]
        self._template = "".join(parts) + text[position:].replace("%", "%%")

    def _taken_out(self, match: re.Match[str]) -> str:
        letters, digits = match.groups()
        self._relative.append((True, column_number(letters)) if letters else (False, int(digits)))
        return "%s"

    def moved(self, down: int, across: int) -> str:
        parts = [
            column_letters(number + across) if is_column else number + down
            for is_column, number in self._relative
        ]
        return self._template % tuple(parts)
