"""Text. Each result has an alphabet and a greatest length, which spare most checks."""

from __future__ import annotations

from functools import partial

from xllambda.engine.compiler.typed import arrays, singles
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.kinds import (
    Condition,
    Line,
    Logical,
    Number,
    Single,
    Text,
    Typed,
    Unfit,
    Unknown,
)
from xllambda.engine.compiler.typed.rules import ON_SCALARS, on_anything, on_scalars
from xllambda.engine.compiler.typed.singles import in_alphabet, no_longer, sure
from xllambda.engine.compiler.typed.writing import Writer
from xllambda.engine.functions import formatting, text_forms
from xllambda.engine.values.limits import MAX_TEXT
from xllambda.engine.values.types import Fail

_ALPHABETS = {"a": k.ASCII, "p": k.PLAIN, "t": k.ANY}
_LONGEST_DELIMITER = 100  # a text is joined before its length is checked


def _operand(w: Writer, value: Single, kind: str) -> Single:
    if isinstance(value, Text):
        return in_alphabet(w, value, _ALPHABETS[kind])
    assert isinstance(value, Number)
    return singles.within(w, value, 1.0 if kind == "j" else 0.0, k.LARGEST_INT)


def _by_form(name: str, w: Writer, *given: Single) -> Single:
    form = text_forms.form_of(name, len(given))
    if form is None:
        raise Unfit
    operands = [_operand(w, value, kind) for value, kind in zip(given, form.takes, strict=True)]
    blanks = dict(zip(text_forms.OPERANDS, [each.code for each in operands], strict=False))
    texts = [each for each in operands if isinstance(each, Text)]
    sizes = [each.high if isinstance(each, Number) else each.longest for each in operands]  # type: ignore[union-attr]
    if form.when:
        w.check(form.when.format(**blanks))
    code, most = w.let(form.value.format(**blanks)), form.most(*sizes)
    if form.gives == "b":
        return Logical(code)
    if form.gives == "i":
        valid = (Condition(code, w.site, "VALUE"),) if form.fails_with_0 else ()
        return Number(code, 0.0, max(most, 1.0), 1.0, True, valid)
    alphabet = max(text.alphabet for text in texts) if texts else _ALPHABETS[form.gives]
    return no_longer(w, Text(code, alphabet, most), MAX_TEXT)


ON_SCALARS.update({name: partial(_by_form, name) for name in text_forms.FORMS})


@on_scalars("&", "CONCATENATE")
def concatenate(w: Writer, *given: Text) -> Text:
    texts = [in_alphabet(w, text, k.PLAIN) for text in given]
    texts = [text for text in texts if text.longest] or texts
    code = w.let(" + ".join(text.code for text in texts))
    alphabet, longest = max(t.alphabet for t in texts), sum(t.longest for t in texts)
    return no_longer(w, Text(code, alphabet, longest), MAX_TEXT)


@on_scalars("TRIM")
def _trim(w: Writer, text: Text) -> Text:
    code = text.code
    trimmed = w.let(f"trim({code}) if '  ' in {code} else {code}.strip(' ')")
    return Text(trimmed, text.alphabet, text.longest)


@on_scalars("VALUE")
def _value(w: Writer, value: Single | Unknown) -> Number:
    if isinstance(value, Number):
        return value
    text = singles.only_text(w, value)
    number = singles.to_number(w, text)
    if text.longest > 1:  # VALUE reads more than an operator does, where text starts with a space
        w.check(f"{singles.holds(number.valid)} or {text.code}[:1] != ' '")
    return number


@on_scalars("TEXT")
def _text(w: Writer, value: Single | Unknown, code: Text) -> Text:
    if not isinstance(value, Number) or not code.constant:
        raise Unfit
    if value.is_int and value.low >= 0 and set(code.constant) == {"0"} and code.longest <= 16:
        return Text(w.let(f"f'{{{value.code}}}'.zfill({int(code.longest)})"), k.ASCII, 16)
    try:
        write = w.object(formatting.number_writer(code.constant))
    except Fail:
        raise Unfit from None
    result = w.name()
    valid = (singles.tried(w, result, f"{write}({singles.bare(w, value)})", "''"),)
    return no_longer(w, Text(result, valid=valid), formatting.MAX_LENGTH)


def _plain_delimiter(w: Writer, value: Typed) -> str:
    delimiter = sure(w, singles.only_text(w, value))
    if not delimiter.constant:
        w.check(delimiter.code)
    return delimiter.code


def _beside(part: int, w: Writer, text: Text, delimiter: Single, *options: Single) -> Text:
    """TEXTBEFORE and TEXTAFTER, for the first or the last delimiter."""
    instance = options[0] if options else k.constant_number(1.0)
    if len(options) > 1 or instance.code not in ("1", "(-1)"):
        raise Unfit
    method = "partition" if instance.code == "1" else "rpartition"
    parts = w.let(f"{text.code}.{method}({_plain_delimiter(w, delimiter)})")
    valid = (Condition(f"{parts}[1]", w.site, "" if options else "NA"),)
    return Text(w.let(f"{parts}[{part}]"), text.alphabet, text.longest, valid=valid)


ON_SCALARS.update(TEXTBEFORE=partial(_beside, 0), TEXTAFTER=partial(_beside, 2))


@on_anything("TEXTSPLIT")
def _textsplit(w: Writer, given: Typed, across: Typed, *options: Typed) -> Line:
    down, ignore_empty = (*options, k.OMITTED, k.OMITTED)[:2]
    if len(options) > 2 or k.is_omitted(across) == k.is_omitted(down):
        raise Unfit
    text = sure(w, singles.to_text(w, given))
    w.check(text.code)
    pieces = w.let(
        f"{text.code}.split({_plain_delimiter(w, down if k.is_omitted(across) else across)})"
    )
    if not k.is_omitted(ignore_empty):
        is_ignored = sure(w, singles.to_logical(w, ignore_empty)).code
        pieces = w.let(f"list(filter(None, {pieces})) if {is_ignored} else {pieces}")
        w.check(pieces)
    return Line(pieces, Text("", text.alphabet, text.longest), k.is_omitted(across), w.site)


def characters(w: Writer, text: Typed, starts: Typed, count: Typed) -> Line | None:
    """Return the text itself for MID(text, SEQUENCE(LEN(text)), 1), the way to take one apart."""
    if not isinstance(starts, Line) or not (isinstance(count, Number) and count.code == "1"):
        return None
    if count.valid or isinstance(text, k.Small):
        return None
    whole = in_alphabet(w, sure(w, singles.to_text(w, text)), k.PLAIN)
    size = w.let(f"len({whole.code})")
    if starts.code == f"range(1, {size} + 1)":
        return Line(whole.code, Text("", whole.alphabet, 1), starts.is_column, starts.origin, size)
    return None


def _joined(w: Writer, delimiter: Text, ignore_empty: str, operands: tuple[Typed, ...]) -> Text:
    parts: list[str] = []
    texts = [delimiter]

    def text_of(value: Typed) -> str:
        texts.append(sure(w, singles.to_text(w, value)))
        return texts[-1].code

    for operand in operands:
        if isinstance(operand, k.Grid):
            parts += map(text_of, operand.items)
        elif isinstance(operand, Line) and isinstance(operand.item, Text):
            texts.append(operand.item)
            parts.append(f"*{operand.code}")
        elif isinstance(operand, k.Vector):
            pieces = w.new("[]")
            with arrays.looping(w, operand, longest=arrays.LONGEST_LOOP) as (item,):
                w.do(f"{pieces}.append({text_of(item)})")
            parts.append(f"*{pieces}")
        else:
            parts.append(text_of(singles.only_single(w, operand)))
    is_one_list = len(parts) == 1 and parts[0].startswith("*")
    listed = parts[0][1:] if is_one_list else f"({', '.join(parts)},)"
    code = f"{delimiter.code}.join({listed})"
    if ignore_empty != "False" and delimiter.longest:
        name = w.let(listed)
        code = f"filter(None, {name}) if '' in {name} and {ignore_empty} else {name}"
        code = f"{delimiter.code}.join({code})"
    alphabet = max(text.alphabet for text in texts)
    has_lists = any(part.startswith("*") for part in parts)
    longest = sum(text.longest + delimiter.longest for text in texts)
    joined = Text(w.let(code), alphabet, MAX_TEXT + 1 if has_lists else longest)
    return no_longer(w, in_alphabet(w, joined, k.PLAIN), MAX_TEXT)


@on_anything("CONCAT")
def _concat(w: Writer, *operands: Typed) -> Text:
    return _joined(w, singles.constant_text(w, ""), "False", operands)


@on_anything("TEXTJOIN")
def _textjoin(w: Writer, between: Typed, ignore_empty: Typed, *operands: Typed) -> Text:
    delimiter = sure(w, singles.to_text(w, singles.only_single(w, between)))
    delimiter = no_longer(w, delimiter, _LONGEST_DELIMITER)
    if k.is_omitted(ignore_empty):
        return _joined(w, delimiter, "True", operands)
    return _joined(w, delimiter, sure(w, singles.to_logical(w, ignore_empty)).code, operands)
