"""TEXT and the other functions that write a number as text."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from xllambda.engine.functions.date_formats import DateFormat
from xllambda.engine.functions.format_codes import Section, literal, sections_of
from xllambda.engine.functions.number_formats import (
    DecimalFormat,
    FractionFormat,
    general,
    is_fraction,
)
from xllambda.engine.functions.registry import own
from xllambda.engine.functions.rounding import MARGIN, SCALES, SMALL, rounded, whole_units
from xllambda.engine.functions.scalar_paths import quick
from xllambda.engine.values.coercion import text_to_number, to_text
from xllambda.engine.values.context import Kept, current
from xllambda.engine.values.dates import day_zero
from xllambda.engine.values.regions import Region, current_region
from xllambda.engine.values.types import VALUE, Fail, Scalar, require

MAX_LENGTH = 255  # of a format, and of what TEXT gives
_KEPT_FORMATS = 1000


class _GeneralFormat:
    def __init__(self, tokens: list[str], region: Region) -> None:
        self.tokens, self.decimal = tokens, region.decimal

    def write(self, number: float) -> tuple[str, bool]:
        digits = general(number).replace(".", self.decimal)
        return "".join(digits if t == "General" else literal(t) for t in self.tokens), False


_Writer = DateFormat | DecimalFormat | FractionFormat | _GeneralFormat


def _writer(section: Section, region: Region) -> _Writer:
    if section.is_date:
        return DateFormat(section, region)
    if section.has("General"):
        return _GeneralFormat(section.tokens, region)
    return (FractionFormat if is_fraction(section.tokens) else DecimalFormat)(
        section.tokens, region
    )


def _in_python(code: str) -> tuple[str, float] | None:
    """Return Python's spelling of a format such as `000` or `#,##0.00`, and 10 to its decimals.

    The two round alike, but for what is nearly a half.
    """
    found = re.fullmatch(r"(#,##0|0+)(?:\.(0{1,9}))?", code)
    if not found:
        return None
    decimals = len(found[2] or "")
    return f"{',' if ',' in code else f'0{len(code)}'}.{decimals}f", 10.0**decimals


class _Format:
    def __init__(self, code: str, region: Region) -> None:
        require(len(code) <= MAX_LENGTH)
        sections = sections_of(code, region)
        self.for_text = ["@"]
        if len(sections) == 4 or sections[-1].has("@"):
            self.for_text = sections.pop().tokens
        self.is_blank = [not section.tokens and len(sections) > 1 for section in sections]
        self.writers = [_writer(section, region) for section in sections]
        self.conditions = [section.condition for section in sections]
        if len(sections) > 1:
            self.conditions[0] = self.conditions[0] or (">=" if len(sections) == 2 else ">", 0.0)
        if len(sections) == 3 or (len(sections) == 2 and not sections[0].condition):
            self.conditions[1] = self.conditions[1] or ("<", 0.0)
        if len(sections) <= 1:
            self.writers.append(_GeneralFormat(["General"], region))
            self.conditions.append(None)
            self.is_blank.append(False)
        self.plain = _in_python(code) if (region.decimal, region.group) == (".", ",") else None

    def of_text(self, text: str) -> str:
        return "".join(text if t in ("@", "General") else literal(t) for t in self.for_text)

    def of_number(self, number: float) -> str:
        if self.plain:
            spec, scale = self.plain
            raised = number * scale + 0.5
            if number > 0 and raised < SMALL and MARGIN < raised % 1.0 < 1 - MARGIN:
                return format(number, spec)
        position = self._section_for(number)
        writer = self.writers[position]
        if number >= 0:
            return writer.write(number)[0]
        if isinstance(writer, DateFormat):
            require(writer.is_only_elapsed or day_zero())
        text, is_zero = writer.write(-number)
        symbol, limit = self.conditions[position] or ("", 0.0)
        is_for_negatives = (symbol == "<" and limit <= 0) or (symbol in ("<=", "=") and limit < 0)
        return text if is_zero or is_for_negatives or self.is_blank[position] else "-" + text

    def _section_for(self, number: float) -> int:
        for position, condition in enumerate(self.conditions):
            if condition is None:
                return position
            symbol, limit = condition
            if ("<" if number < limit else ">" if number > limit else "=") in symbol:
                return position
        raise Fail(VALUE)


def _formats() -> Kept[str, _Format]:
    return Kept(partial(_Format, region=current_region()), _KEPT_FORMATS)


def number_writer(code: str) -> Callable[[float], str]:
    return current().cache(_formats)[code].of_number


@own("TEXT", "wrong")
@quick("TEXT")
def text(value: Scalar, code: str) -> str:
    format_ = current().cache(_formats)[code]
    number = text_to_number(value) if isinstance(value, str) else 0.0 if value is None else value
    shown = format_.of_number(number) if type(number) is float else format_.of_text(to_text(value))
    require(len(shown) <= MAX_LENGTH)
    return shown


@own("FIXED", "wrong")
def fixed(number: float, decimals: int = 2, no_commas: bool = False) -> str:
    require(decimals <= 127)
    region = current_region()
    shown: float | Decimal
    if number > 0 and decimals in SCALES and number * SCALES[decimals] < SMALL:
        shown = whole_units(number, decimals) / SCALES[decimals]
    else:
        shown = rounded(number, decimals)
    english = f"{shown or abs(shown):,.{max(decimals, 0)}f}"
    marks = {ord("."): region.decimal, ord(","): "" if no_commas else region.group}
    return english.translate(marks)


@own("DOLLAR USDOLLAR", "missing")
def dollar(number: float, decimals: int = 2) -> str:
    shown = fixed(number, decimals)
    positive, negative = current_region().amounts
    return (negative if shown.startswith("-") else positive).format(shown.removeprefix("-"))


_THAI_DIGITS = ("", "หนึ่ง", "สอง", "สาม", "สี่", "ห้า", "หก", "เจ็ด", "แปด", "เก้า")
_THAI_POWERS = ("", "สิบ", "ร้อย", "พัน", "หมื่น", "แสน")
_THAI_TENS = {1: "สิบ", 2: "ยี่สิบ"}


def _in_thai(number: int) -> str:
    millions, rest = divmod(number, 10**6)
    words = _in_thai(millions) + "ล้าน" if millions else ""
    for power in range(5, -1, -1):
        digit = rest // 10**power % 10
        if power == 1 and digit in _THAI_TENS:
            words += _THAI_TENS[digit]
        elif power == 0 and digit == 1 and words:
            words += "เอ็ด"
        elif digit:
            words += _THAI_DIGITS[digit] + _THAI_POWERS[power]
    return words


@own("BAHTTEXT", "missing")
def bahttext(number: float) -> str:
    baht, satang = divmod(int(rounded(abs(number), 2).scaleb(2)), 100)
    words = (_in_thai(baht) or "ศูนย์") + "บาท" if baht or not satang else ""
    words += _in_thai(satang) + "สตางค์" if satang else "ถ้วน"
    return "ลบ" + words if number < 0 else words
