"""Comparisons, tests of a value's type, and choosing among values that are already computed."""

from __future__ import annotations

from functools import partial, reduce

from xllambda.engine.compiler.typed import arrays, holding, singles
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.assuming import joined_singles
from xllambda.engine.compiler.typed.kinds import (
    Condition,
    Logical,
    Mixed,
    Number,
    Single,
    Text,
    Typed,
    Unfit,
    Unknown,
)
from xllambda.engine.compiler.typed.rules import ON_SCALARS, on_anything, on_scalars
from xllambda.engine.compiler.typed.singles import provided, sure
from xllambda.engine.compiler.typed.writing import Writer
from xllambda.engine.functions import operators

Scalar = Single | Unknown
TRUE, FALSE = Logical("True"), Logical("False")
_SYMBOLS = {"=": "==", "<>": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_LONGEST_REPEATED = 200  # characters of code


def logical(w: Writer, code: str) -> Logical:
    """Left as an expression, it is tested where it is used, which Python does more quickly."""
    return Logical(f"({code})" if len(code) < _LONGEST_REPEATED else w.let(code))


def _comparing_numbers(symbol: str, a: Number, b: Number) -> tuple[str, str]:
    """Return a comparison, and when it holds: numbers may agree to 15 digits and no more."""
    code = f"{a.code} {symbol} {b.code}"
    if (a.is_int and b.is_int) or a.size == 0 or b.size == 0:
        return code, ""
    if b.is_constant:
        low, high = sorted([b.low * (1 - 2e-14), b.low * (1 + 2e-14)])
        return code, f"not {low} < {a.code} < {high} or {a.code} == {b.code}"
    gap = f"({a.code} - {b.code})"
    return code, f"{gap} * {gap} > {a.code} * {a.code} * 1e-27 or {a.code} == {b.code}"


def _comparing_texts(w: Writer, symbol: str, a: Text, b: Text) -> tuple[str, str]:
    def folded(text: Text) -> str:
        return f"{text.code}.lower()" if text.constant is None else w.object(text.constant.lower())

    is_caseless = b.constant is not None and b.constant.lower() == b.constant.upper()
    code = f"{a.code if is_caseless else folded(a)} {symbol} {folded(b)}"
    return code, " and ".join(f"{t.code}.isascii()" for t in (a, b) if t.alphabet != k.ASCII)


def compare(name: str, w: Writer, a: Scalar, b: Scalar) -> Logical:
    symbol, is_equality = _SYMBOLS[name], name in ("=", "<>")
    if isinstance(a, Number) and isinstance(b, Number):
        if a.is_int and b.is_int and a.is_constant and b.is_constant:
            return Logical(repr(operators.binary(name, True)(a.low, b.low)))
        if not (a.is_int and b.is_int):
            a, b = singles.as_float(w, a), singles.as_float(w, b)
    if isinstance(a, Logical) and isinstance(b, Logical):
        return logical(w, f"{a.code} {symbol} {b.code}")
    # What is not known is taken to be like the other side.
    is_text = isinstance(a, Text) or isinstance(b, Text)
    unsure = [side.code for side in (a, b) if isinstance(side, Mixed | Unknown)]
    tests = [f"type({code}) is {'str' if is_text else 'float'}" for code in unsure]
    left, right = [
        (Text if is_text else Number)(side.code) if isinstance(side, Mixed | Unknown) else side
        for side in (a, b)
    ]
    code = when = ""
    if isinstance(left, Number) and isinstance(right, Number):
        code, when = _comparing_numbers(symbol, left, right)
    elif isinstance(left, Text) and isinstance(right, Text) and is_equality:
        code, when = _comparing_texts(w, symbol, left, right)
    elif isinstance(left, Text) and isinstance(right, Text):
        code = f"collation_key({left.code}) {symbol} collation_key({right.code})"
    tests += [f"({when})"] if when else []
    if code and not tests:
        return logical(w, code)
    sides = [f"{s.code} + 0.0" if isinstance(s, Number) and s.is_int else s.code for s in (a, b)]
    general = f"{w.object(operators.binary(name, True))}({', '.join(sides)})"
    if unsure:
        general = f"truth({general})"
    code = f"{code} if {' and '.join(tests)} else {general}" if code else general
    return Logical(w.let(code)) if unsure else logical(w, code)


ON_SCALARS.update({name: partial(compare, name) for name in _SYMBOLS})


def _has_type(wanted: type[Single], name: str, w: Writer, value: Scalar) -> Logical:
    test = f"type({value.code}) is {name}"
    if isinstance(value, Unknown):
        return logical(w, test)
    if isinstance(value, Mixed):
        return logical(w, f"{_is_valid(w, value).code} and {test}")
    return _is_valid(w, value) if isinstance(value, wanted) else FALSE


def _is_valid(w: Writer, value: Single) -> Logical:
    return logical(w, f"not not ({singles.holds(value.valid)})") if value.valid else TRUE


ON_SCALARS.update(
    ISNUMBER=partial(_has_type, Number, "float"),
    ISTEXT=partial(_has_type, Text, "str"),
    ISLOGICAL=partial(_has_type, Logical, "bool"),
)


@on_scalars("ISERROR")
def _iserror(w: Writer, value: Scalar) -> Logical:
    if isinstance(value, Unknown):
        return logical(w, f"type({value.code}) is ExcelError")
    return logical(w, f"not ({singles.holds(value.valid)})") if value.valid else FALSE


@on_scalars("ISNA")
def _isna(w: Writer, value: Scalar) -> Logical:
    if isinstance(value, Unknown):
        return logical(w, f"type({value.code}) is ExcelError and {value.code} == NA")
    if value.valid and (error := singles.first_error(value.valid)):
        return logical(w, f"not ({singles.holds(value.valid)}) and {error} == NA")
    sure(w, value)
    return FALSE


@on_scalars("ISERR")
def _iserr(w: Writer, value: Scalar) -> Logical:
    return logical(w, f"{_iserror(w, value).code} and not {_isna(w, value).code}")


@on_scalars("ISBLANK")
def _isblank(w: Writer, value: Scalar) -> Logical:
    return logical(w, f"{value.code} is None") if isinstance(value, Unknown) else FALSE


@on_anything("ISOMITTED")
def _isomitted(w: Writer, value: Typed) -> Logical:
    if k.is_omitted(value):
        return TRUE
    return logical(w, f"{value.code} is MISSING") if isinstance(value, Unknown) else FALSE


@on_scalars("NOT")
def _not(w: Writer, value: Logical) -> Logical:
    return {"True": FALSE, "False": TRUE}.get(value.code) or logical(w, f"not {value.code}")


@on_anything("N")
def _n(w: Writer, value: Typed) -> Typed:
    def as_number(items: list[Typed]) -> Number:
        found = singles.read(w, items[0])
        if isinstance(found, Text):
            return provided(k.constant_number(0.0), found.valid)
        if isinstance(found, Mixed | Unknown):
            code = found.code
            other = f"0.0 if type({code}) is str else to_number({code})"
            valid = found.valid if isinstance(found, Mixed) else ()
            return Number(w.let(f"{code} if type({code}) is float else {other}"), valid=valid)
        return singles.to_number(w, found)

    return arrays.lifted(w, as_number, [value])


def selected(w: Writer, cases: list[tuple[Logical, Typed]], default: Typed | None) -> Typed:
    """Return the value of the first case that holds. Only that one's being an error matters."""
    tests: list[str] = []
    values: list[Typed] = []
    for test, value in cases:
        if test.code == "True":
            default = value
            break
        if test.code != "False":
            tests.append(test.code)
            values.append(value)
    if default is None:
        w.check(" or ".join(tests) or "False")
        if not tests:
            raise Unfit
        tests.pop()
    else:
        values.append(default)
    if len(values) == 1:
        return values[0]
    if any(isinstance(value, k.Small | k.Known) for value in values):
        raise Unfit

    def choice(codes: list[str]) -> str:
        pairs = zip(tests, codes, strict=False)
        return "".join(f"{code} if {test} else " for test, code in pairs) + codes[-1]

    chosen = list(filter(k.is_single, values))
    if len(chosen) < len(values):
        form: k.Form = "array" if any(map(k.is_opaque_array, values)) else "single"
        return Unknown(w.let(choice([holding.boxed(w, value) for value in values])), form)
    valid: k.Conditions = ()
    if any(value.valid for value in chosen):
        holds = w.let(choice([f"({singles.holds(value.valid)})" for value in chosen]))
        errors = [singles.first_error(value.valid) for value in chosen]
        valid = (Condition(holds, w.site, w.let(choice(errors)) if all(errors) else ""),)
    kind = reduce(joined_singles, chosen)
    keeps_ints = isinstance(kind, Number) and kind.is_int
    codes = [value.code if keeps_ints else singles.bare(w, value) for value in chosen]
    return provided(k.named(kind, w.let(choice(codes))), valid)


def if_of_elements(w: Writer, items: list[Typed]) -> Typed:
    test = singles.to_logical(w, items[0])
    value = selected(w, [(Logical(test.code), items[1])], items[2])
    return provided(singles.only_single(w, value), test.valid)


@on_anything("IFS")
def _ifs(w: Writer, *operands: Typed) -> Typed:
    tests = [sure(w, singles.to_logical(w, test)) for test in operands[::2]]
    return selected(w, list(zip(tests, operands[1::2], strict=True)), None)


def _sure_scalar(w: Writer, value: Typed) -> Scalar:
    found = singles.read(w, value)
    return found if isinstance(found, Unknown) else sure(w, found)


@on_anything("SWITCH")
def _switch(w: Writer, subject: Typed, *rest: Typed) -> Typed:
    subject = _sure_scalar(w, subject)
    cases = [
        (compare("=", w, subject, _sure_scalar(w, case)), result)
        for case, result in zip(rest[::2], rest[1::2], strict=False)
    ]
    return selected(w, cases, rest[-1] if len(rest) % 2 else None)


def choice_number(w: Writer, index: Typed, count: int) -> Number:
    number = singles.cut_off(w, sure(w, singles.to_number(w, index)))
    return singles.within(w, number, 1.0, count)


@on_anything("CHOOSE")
def _choose(w: Writer, index: Typed, *options: Typed) -> Typed:
    def chosen(items: list[Typed]) -> Typed:
        number = choice_number(w, items[0], len(options))
        tests = [compare("=", w, number, k.constant_number(at + 1.0)) for at in range(len(options))]
        return selected(w, list(zip(tests, items[1:-1], strict=False)), items[-1])

    operands = [index, *options]
    return arrays.lifted(w, chosen, operands) if isinstance(index, k.Small) else chosen(operands)
