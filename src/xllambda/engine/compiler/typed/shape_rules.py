"""Making small arrays, cutting and joining them, and picking from any array or range."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce

from xllambda.engine.compiler.typed import arrays, number_rules, singles
from xllambda.engine.compiler.typed import kinds as k
from xllambda.engine.compiler.typed.assuming import item_of, joined_singles, lies
from xllambda.engine.compiler.typed.kinds import (
    OMITTED,
    Cell,
    Grid,
    Line,
    Number,
    Single,
    Small,
    Typed,
    Unfit,
    Unknown,
    Vector,
)
from xllambda.engine.compiler.typed.rules import ON_ANYTHING, on_anything
from xllambda.engine.compiler.typed.singles import only_number, sure, within
from xllambda.engine.compiler.typed.writing import Writer
from xllambda.syntax.address import MAX_ROW

ONE = k.constant_number(1.0)


def _whole(w: Writer, value: Typed) -> Number:
    return singles.exactly_whole(w, sure(w, only_number(w, value)))


def position(w: Writer, value: Typed, most: float = MAX_ROW) -> Number:
    return within(w, _whole(w, value), 1.0, most)


def constant_option(value: Typed, default: float) -> float:
    """Return an argument that must be known now."""
    if k.is_omitted(value):
        return default
    constant = singles.constant_in(value)
    if not isinstance(constant, float | bool) or constant % 1:
        raise Unfit
    return float(constant)


@on_anything("SEQUENCE")
def _sequence(w: Writer, *given: Typed) -> Small:
    options = [ONE if k.is_omitted(each) else each for each in (*given, ONE, ONE, ONE)]
    rows, columns = position(w, options[0]), position(w, options[1])
    start, step = [sure(w, only_number(w, each)) for each in options[2:4]]
    # If any element overflowed, the whole would be an error.
    start, step = [within(w, each, -k.ORDINARY, k.ORDINARY) for each in (start, step)]

    def element(offset: Typed) -> Number:
        return number_rules.add(w, number_rules.multiply(w, only_number(w, offset), step), start)

    if rows.is_constant and columns.is_constant and rows.low * columns.low <= k.MOST_IN_A_GRID:
        offsets = map(float, range(int(rows.low * columns.low)))
        return Grid(tuple(element(k.constant_number(at)) for at in offsets), int(columns.low))
    is_column = columns.high == 1
    if not is_column and rows.high != 1:
        raise Unfit
    count = rows if is_column else columns
    if count.low > arrays.LONGEST_LOOP:
        raise Unfit
    if start.is_int and step.is_int and step.is_constant and step.low:
        reach = (count.high - 1) * step.low
        item = k.whole_number("", start.low + min(reach, 0.0), start.high + max(reach, 0.0))
        if item.size <= k.LARGEST_INT:
            code = f"range({start.code}, {count.code} * {step.code} + {start.code}, {step.code})"
            if step.low == 1:
                code = f"range({start.code}, {count.code} + {start.code})"
            return Line(code, item, is_column, w.site, count.code)
    item = k.whole_number("", 0.0, count.high)
    line = Line(f"range({count.code})", item, is_column, w.site, count.code)
    sequence = arrays.lifted(w, lambda items: element(items[0]), [line])
    assert isinstance(sequence, Small)
    return sequence


def _as_table(w: Writer, value: Typed) -> Typed:
    """What a name or a function gives is taken for an array and, failing that, for a range."""
    if not isinstance(value, Unknown) or value.form not in ("single", "array"):
        return value
    if (w.site, "array") in w.doubted:
        w.check(f"type({value.code}) is Ref")
        return Unknown(value.code, "range")
    w.check(f"type({value.code}) is ndarray", (w.site, "array"))
    return Unknown(value.code, "ndarray")


def _size(counts_rows: bool, w: Writer, value: Typed) -> Number:
    value = _as_table(w, value)
    if isinstance(value, Grid):
        return k.constant_number(float(value.height if counts_rows else value.width))
    if isinstance(value, Vector):
        return arrays.length(w, value) if value.is_column == counts_rows else ONE
    if isinstance(value, Unknown) and value.form in ("ndarray", "range"):
        return k.whole_number(w.let(f"{value.code}.shape[{0 if counts_rows else 1}]"), 1.0, MAX_ROW)
    if k.is_single(value):
        sure(w, value)
        return ONE
    raise Unfit


ON_ANYTHING.update(ROWS=partial(_size, True), COLUMNS=partial(_size, False))


@on_anything("INDEX")
def _index(w: Writer, source: Typed, *numbers: Typed) -> Typed:
    """Python raises IndexError for a position past the end."""
    source = _as_table(w, source)
    if any(isinstance(number, Small) for number in numbers):
        return arrays.lifted(w, lambda items: _first(_index(w, source, *items)), list(numbers))
    if len(numbers) == 1:
        return _along(w, source, position(w, numbers[0]))
    if len(numbers) > 2:
        raise Unfit
    row, column = position(w, numbers[0]), position(w, numbers[1])
    if isinstance(source, Grid):
        row, column = position(w, row, source.height), position(w, column, source.width)
        if row.is_constant and column.is_constant:
            return source.items[int((row.low - 1) * source.width + column.low - 1)]
        at = f"{row.code} * {source.width} + {column.code} - {source.width + 1}"
        return arrays.picked(w, arrays.stored(w, source, True), at)
    if isinstance(source, Vector):
        along, across = (row, column) if source.is_column else (column, row)
        position(w, across, 1)
        return arrays.picked(w, source, f"{along.code} - 1")
    if isinstance(source, Unknown) and source.form == "range":
        return _cell_in(w, source.code, row.code, column.code)
    if not isinstance(source, Unknown) or source.form != "ndarray":
        raise Unfit
    return Unknown(w.let(f"{source.code}.item({row.code} - 1, {column.code} - 1)"))


def _first(value: Typed) -> Typed:
    return value.items[0] if isinstance(value, Grid) else value


def _cell_in(w: Writer, source: str, row: str, column: str) -> Cell:
    top, left = w.let(f"{source}.top + {row} - 1"), w.let(f"{source}.left + {column} - 1")
    w.check(f"{top} <= {source}.bottom and {left} <= {source}.right")
    return Cell(f"{source}.sheet", top, left)


def _along(w: Writer, source: Typed, number: Number) -> Typed:
    """With one number, a column of an array gives a whole row, though that has one element."""
    if isinstance(source, Unknown) and source.form == "range":
        is_row = w.let(f"{source.code}.top == {source.code}.bottom")
        w.check(f"{is_row} or {source.code}.left == {source.code}.right")
        row, column = f"(1 if {is_row} else {number.code})", f"({number.code} if {is_row} else 1)"
        return _cell_in(w, source.code, row, column)
    if isinstance(source, Small) and lies(source, as_column=False):
        return _index(w, source, ONE, number)
    if isinstance(source, Vector):
        w.check(f"{arrays.length(w, source).code} > 1")
    elif isinstance(source, Unknown) and source.form == "ndarray":
        if (w.site, "column") in w.doubted:
            w.check(f"len({source.code}) == 1")
            return _index(w, source, ONE, number)
        w.check(f"{source.code}.shape[1] == 1 < len({source.code})", (w.site, "column"))
    elif not isinstance(source, Grid) or source.width > 1:
        raise Unfit
    return Grid((singles.only_single(w, _index(w, source, number, ONE)),), 1)


def _grid(rows: list[tuple[Single, ...]]) -> Grid:
    if not rows or not rows[0] or len(set(map(len, rows))) > 1:
        raise Unfit
    return Grid(tuple(item for row in rows for item in row), len(rows[0]))


@on_anything("TRANSPOSE")
def _transpose(w: Writer, array: Typed) -> Small:
    if isinstance(array, Grid):
        return _grid(array.columns)
    if isinstance(array, Line):
        return replace(array, is_column=not array.is_column, boxed="")
    if isinstance(array, k.Mapped):
        return replace(array, is_column=not array.is_column)
    raise Unfit


def _in_a_line(is_column: bool, w: Writer, array: Typed, *options: Typed) -> Small:
    """TOCOL and TOROW."""
    if options or not isinstance(array, Small):
        raise Unfit
    if isinstance(array, Grid):
        return Grid(array.items, 1 if is_column else len(array.items))
    return array if array.is_column == is_column else _transpose(w, array)


ON_ANYTHING.update(TOCOL=partial(_in_a_line, True), TOROW=partial(_in_a_line, False))


def _kept(is_take: bool, count: Typed) -> slice:
    if k.is_omitted(count):
        return slice(None)
    number = int(constant_option(count, 0))
    if is_take:
        return slice(number) if number >= 0 else slice(number, None)
    return slice(number, None) if number >= 0 else slice(number)


def _cut(is_take: bool, w: Writer, array: Typed, rows: Typed, columns: Typed = OMITTED) -> Typed:
    """TAKE and DROP."""
    array = _as_table(w, array)
    if isinstance(array, Grid):
        return _grid([row[_kept(is_take, columns)] for row in array.rows[_kept(is_take, rows)]])
    if isinstance(array, Unknown) and array.form == "ndarray":
        return _cut_numbers(is_take, w, array.code, rows, columns)
    if not isinstance(array, Vector):
        raise Unfit
    along, across = (rows, columns) if array.is_column else (columns, rows)
    if not [0][_kept(is_take, across)]:
        raise Unfit
    if k.is_omitted(along):
        return array
    count = _whole(w, along)
    if is_take and count.code in ("1", "(-1)"):
        return Grid((arrays.picked(w, array, "0" if count.code == "1" else "-1"),), 1)
    line = arrays.as_line(w, array)
    if not is_take or count.size > k.LONGEST_LINE:
        arrays.check_short(w, line, arrays.LONGEST_LOOP)  # NumPy's slices copy nothing
    code = w.let(f"{line.code}[{_slice(is_take, w, count)}]")
    w.check(code)
    return Line(code, line.item, line.is_column, line.origin)


def _slice(is_take: bool, w: Writer, given: Typed) -> str:
    if k.is_omitted(given):
        return ":"
    count = _whole(w, given)
    if count.high < 0:
        return f"{count.code}:" if is_take else f":{count.code}"
    count = within(w, count, 0.0, k.LARGEST_INT)
    return f":{count.code}" if is_take else f"{count.code}:"


def _cut_numbers(is_take: bool, w: Writer, array: str, rows: Typed, columns: Typed) -> Unknown:
    """A part of a mixed array might need a narrower dtype."""
    part = w.let(f"{array}[{_slice(is_take, w, rows)}, {_slice(is_take, w, columns)}]")
    w.check(f"{part}.size and {part}.dtype is FLOAT")
    return Unknown(part, "ndarray")


ON_ANYTHING.update(TAKE=partial(_cut, True), DROP=partial(_cut, False))


def _chosen_elements(is_rows: bool, w: Writer, array: Typed, numbers: Typed) -> Small:
    """For an array whose lines have one element each."""
    if isinstance(array, Unknown) and array.form == "ndarray":
        w.check(f"{array.code}.shape[{int(is_rows)}] == 1")
    elif not isinstance(array, Vector) or array.is_column != is_rows:
        raise Unfit
    wanted = as_small(w, numbers)
    if not lies(wanted, is_rows):
        wanted = _transpose(w, wanted)

    def element(items: list[Typed]) -> Typed:
        found = _index(w, array, *((items[0], ONE) if is_rows else (ONE, items[0])))
        return found if k.is_single(found) else only_number(w, found)

    chosen = arrays.lifted(w, element, [wanted])
    if not isinstance(chosen, Small) or not lies(chosen, is_rows):
        raise Unfit
    # One bad position spoils them all.
    return arrays.as_line(w, chosen) if isinstance(chosen, Vector) else chosen


def _chosen(is_rows: bool, w: Writer, array: Typed, *numbers: Typed) -> Small:
    """CHOOSEROWS and CHOOSECOLS."""
    if len(numbers) == 1 and not isinstance(array, Grid):
        return _chosen_elements(is_rows, w, _as_table(w, array), numbers[0])
    if not isinstance(array, Grid):
        raise Unfit
    lines = array.rows if is_rows else array.columns
    wanted = [int(constant_option(number, 0)) for number in numbers]
    if not all(0 < abs(number) <= len(lines) for number in wanted):
        raise Unfit
    grid = _grid([lines[number - 1 if number > 0 else number] for number in wanted])
    return grid if is_rows else _transpose(w, grid)


ON_ANYTHING.update(CHOOSEROWS=partial(_chosen, True), CHOOSECOLS=partial(_chosen, False))


def as_small(w: Writer, value: Typed) -> Small:
    """To stack an error that is by itself gives only the error."""
    return value if isinstance(value, Small) else Grid((sure(w, singles.only_single(w, value)),), 1)


def _stacked(is_down: bool, w: Writer, *operands: Typed) -> Small:
    parts = [as_small(w, operand) for operand in operands]
    grids = [part for part in parts if isinstance(part, Grid)]
    if len(grids) == len(parts) and sum(len(grid.items) for grid in grids) <= k.MOST_IN_A_GRID:
        if is_down:
            return _grid([row for grid in grids for row in grid.rows])
        columns = [column for grid in grids for column in grid.columns]
        return _transpose(w, _grid(columns))
    if not all(lies(part, is_down) for part in parts):
        raise Unfit
    item = reduce(joined_singles, map(item_of, parts))
    lines = [arrays.stored(w, part, is_down, item) for part in parts]
    stacked = Line(
        w.let(f"[{', '.join(f'*{line.code}' for line in lines)}]"), item, is_down, w.site
    )
    arrays.check_short(w, stacked, 10 * arrays.LONGEST_LOOP)
    return stacked


ON_ANYTHING.update(VSTACK=partial(_stacked, True), HSTACK=partial(_stacked, False))


@on_anything("FILTER")
def _filter(w: Writer, array: Typed, include: Typed, if_empty: Typed = OMITTED) -> Line:
    if not (isinstance(array, Small) and isinstance(include, Small)):
        raise Unfit
    is_column = lies(array, as_column=True)
    items, marks = [arrays.as_vector(w, each, is_column) for each in (array, include)]
    kept = w.new("[]")
    with arrays.looping(w, items, marks) as (item, mark):
        is_kept = sure(w, singles.to_logical(w, mark))
        with w.inside(w.opened(f"if {is_kept.code}")):
            w.do(f"{kept}.append({singles.conformed(w, item, items.item).code})")
    w.check(kept)
    return Line(kept, items.item, is_column, w.site)


def _line_along(w: Writer, array: Typed, by_column: Typed) -> Line:
    """Return the numbers or the texts that a function is to put in order."""
    if not isinstance(array, Small) or not isinstance(item_of(array), Number | k.Text):
        raise Unfit
    line = arrays.as_line(
        w, arrays.as_vector(w, array, is_column=not constant_option(by_column, 0))
    )
    arrays.check_short(w, line)
    return line


@on_anything("SORT")
def _sort(w: Writer, array: Typed, *options: Typed) -> Line:
    index, order, by_column = (*options, OMITTED, OMITTED, OMITTED)[:3]
    if constant_option(index, 1) != 1 or abs(constant_option(order, 1)) != 1:
        raise Unfit
    line = _line_along(w, array, by_column)
    key = ", key=collation_key" if isinstance(line.item, k.Text) else ""
    code = w.let(
        f"sorted({line.code}{key}{', reverse=True' if constant_option(order, 1) < 0 else ''})"
    )
    return Line(code, line.item, line.is_column, w.site, line.length)


@on_anything("UNIQUE")
def _unique(w: Writer, array: Typed, by_column: Typed = OMITTED, once: Typed = OMITTED) -> Line:
    if constant_option(once, 0):
        raise Unfit
    line = _line_along(w, array, by_column)
    code = "distinct_texts({})" if isinstance(line.item, k.Text) else "[*dict.fromkeys({})]"
    return Line(w.let(code.format(line.code)), line.item, line.is_column, w.site)
