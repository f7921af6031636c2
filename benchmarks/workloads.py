"""The workbooks on which evaluators are timed. All are seeded."""

import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from knn_models import knn
from models import Model

from xllambda import ExcelError
from xllambda.syntax.address import cell_text, column_letters

EVERY_PROGRAM = ("Excel", "openpyxl", "XlsxWriter")


class Workload(NamedTuple):
    group: str
    title: str  # with a place for the size
    make: Callable
    sizes: tuple
    programs: tuple


WORKLOADS = []


def workload(group, title, sizes=(1_000, 10_000), programs=("Excel",)):
    def register(make):
        WORKLOADS.append(Workload(group, title, make, sizes, programs))
        return make

    return register


def one_formula(group, title, formula, sizes, module=""):
    """Register a formula in one cell, with `{n}` for the size."""
    workload(group, title, sizes)(lambda n: Model({"A1": formula.format(n=n)}, [], module))


def ledger(count):
    """A header, then: A an amount, B one of many names, C one of a few regions, D a date."""
    chance = random.Random(4)
    rows = [
        [
            chance.randrange(1_000_000) / 100,
            f"name {chance.randrange(count // 5 + 1)}",
            f"region {chance.randrange(12)}",
            45_000 + at // 10,
        ]
        for at in range(count)
    ]
    return [["Amount", "Name", "Region", "Date"], *rows]


def beside_ledger(group, title, formula, sizes=(1_000, 10_000), programs=("Excel",), module=""):
    """Register a formula filled down from E2, with `{last}` for the last row."""

    @workload(group, title, sizes, programs)
    def make(count):
        last = count + 1
        return Model({f"E2:E{last}": formula.format(last=last)}, ledger(count), module)


# LAMBDAs

RECURSIVE = """
TOTAL = LAMBDA(n, IF(n = 0, 0, n + TOTAL(n - 1)));
FIBONACCI = LAMBDA(n, IF(n < 2, n, FIBONACCI(n - 1) + FIBONACCI(n - 2)));
DIGITSUM = LAMBDA(n, IF(OR(n < 10, n < 0), MAX(n, 0), MOD(n, 10) + DIGITSUM(QUOTIENT(n, 10))));
REVERSED = LAMBDA(t, IF(LEN(t) <= 1, t, REVERSED(MID(t, 2, LEN(t))) & LEFT(t, 1)));
STRIP = LAMBDA(t, bad, IF(bad = "", t, STRIP(SUBSTITUTE(t, LEFT(bad), ""), MID(bad, 2, 99))));
LASTWORD = LAMBDA(t, LET(at, FIND(" ", t), UPPER(LEFT(t, 1)) & "-" & TRIM(MID(t, at + 1, 20))));
"""
LARGE = (10_000, 100_000)

workload("lambda", "KNN, one call, {:,} rows", (120, 1_000, 10_000))(partial(knn, "one call"))
workload("lambda", "KNN filled down, {:,} rows", (120, 2_000))(partial(knn, "filled"))
workload("lambda", "KNN filled down, 24 features, {:,} rows", (1_000,))(
    partial(knn, "filled", width=24)
)
workload("lambda", "Baseline KNN filled down, {:,} rows", (120, 2_000))(partial(knn, "baseline"))
one_formula("lambda", "Recursion {:,} deep", "TOTAL({n})", (500, 5_000), RECURSIVE)
one_formula("lambda", "Recursion, Fibonacci of {}", "FIBONACCI({n})", (17, 22), RECURSIVE)
for title, formula, sizes in (
    ("Recursion 50 deep in {:,} cells", "TOTAL(50 + MOD(D2, 7))", (100, 1_000)),
    ("Recursion over text in {:,} cells", "REVERSED(B2 & C2)", (500, 5_000)),
    ("Parsing text in {:,} cells", "LASTWORD(B2)", (1_000, 10_000)),
):
    beside_ledger("lambda", title, formula, sizes, module=RECURSIVE)
for title, formula in (
    (
        "Recursion with MOD and QUOTIENT, {:,} numbers",
        "REDUCE(0, SEQUENCE({n}), LAMBDA(t, x, t + DIGITSUM(x * 7919)))",
    ),
    (
        "Recursion over an array of {:,} texts",
        'SUM(LEN(STRIP("item-" & SEQUENCE({n}) & "/x", "-/01234")))',
    ),
):
    one_formula("lambda", title, formula, (2_000, 20_000), RECURSIVE)
for title, formula in (
    ("Fold of {:,} squares", "REDUCE(0, SEQUENCE({n}), LAMBDA(t, x, t + x * x))"),
    (
        "Fold with IF, OR and MOD over {:,}",
        "REDUCE(0, SEQUENCE({n}), LAMBDA(t, x, IF(OR(MOD(x, 3) = 0, MOD(x, 5) = 0), t + x, t)))",
    ),
    (
        "Fold with SCAN over {:,}",
        "SUM(SCAN(0, SEQUENCE({n}), LAMBDA(t, x, IF(t > 1000, 0, t + x / 64))))",
    ),
    (
        "Fold that builds text, {:,} steps",
        'REDUCE("", SEQUENCE({n}), LAMBDA(t, x, RIGHT(t & UPPER(CHAR(97 + MOD(x, 26))), 12)))',
    ),
    (
        "Fold that searches text, {:,} steps",
        'REDUCE(0, SEQUENCE({n}), LAMBDA(t, x, LET(s, "n" & x, '
        't + LEN(SUBSTITUTE(s, "1", "")) + IF(ISNUMBER(FIND("7", s)), CODE(MID(s, 2, 1)), 0))))',
    ),
    (
        "Fold with a lookup in each of {:,} steps",
        "LET(keys, SEQUENCE(50), REDUCE(0, SEQUENCE({n}), "
        "LAMBDA(t, x, MOD(t * 3 + XLOOKUP(MOD(x, 50) + 1, keys, keys), 997))))",
    ),
    (
        "Fold that carries a pair, {:,} steps",
        "SUM(REDUCE(HSTACK(0, 1), SEQUENCE({n}), "
        "LAMBDA(t, x, HSTACK(INDEX(t, 1, 2), MOD(INDEX(t, 1, 1) + INDEX(t, 1, 2), 1000)))))",
    ),
    (
        "MAP over {:,} numbers",
        "SUM(MAP(SEQUENCE({n}), LAMBDA(x, IF(MOD(x, 2) = 0, x / 2, MAX(3 * x + 1, 50)))))",
    ),
    (
        "MAKEARRAY of {:,}",
        "SUM(MAKEARRAY({n} / 100, 100, LAMBDA(i, j, IF(i > j, i * j, ABS(i - j)))))",
    ),
):
    one_formula("lambda", title, formula, LARGE)
for title, formula, sizes in (
    (
        "Fold that stacks {:,} rows",
        "SUM(REDUCE(HSTACK(0, 0), SEQUENCE({n}), LAMBDA(t, x, VSTACK(t, HSTACK(x, x * x)))))",
        (300, 3_000),
    ),
    (
        "MAP that takes the digits of {:,} numbers",
        "SUM(MAP(SEQUENCE({n}), LAMBDA(x, SUM(--MID(x * 7919, SEQUENCE(LEN(x * 7919)), 1)))))",
        (1_000, 10_000),
    ),
    (
        "MID of a line in each of {:,} MAKEARRAY cells",
        'LET(line, REPT("ab.1.*.", 20), SUM(MAKEARRAY({n} / 140, 140, '
        'LAMBDA(i, j, IF(INDEX(MID(line, SEQUENCE(1, 140), 1), 1, j) = ".", i, 0)))))',
        (1_960, 19_600),
    ),
    (
        "BYROW in MAKEARRAY in BYROW, {:,} rows",
        "LET(m, SEQUENCE(6, 3), SUM(BYROW(SEQUENCE({n}, 3), LAMBDA(p, SUM(MAKEARRAY(3, 3, "
        "LAMBDA(i, j, MAX(BYROW(m, LAMBDA(q, SUM(q * p) + i * j))))))))))",
        (50, 500),
    ),
    (
        "MAP of INDEX with arrays of positions, {:,} times",
        "LET(m, SEQUENCE(100, 100), SUM(MAP(SEQUENCE({n}), "
        "LAMBDA(x, SUM(INDEX(m, MOD(x, 90) + SEQUENCE(3), MOD(x, 7) + SEQUENCE(1, 3)))))))",
        (1_000, 10_000),
    ),
):
    one_formula("lambda", title, formula, sizes)


@workload("lambda", "OFFSET in MAP, {:,} rows")
def offsets(count):
    formula = f"SUM(MAP(SEQUENCE({count - 5}), LAMBDA(i, AVERAGE(OFFSET(A1, i, 0, 5, 1)))))"
    return Model({"F1": formula}, ledger(count))


@workload("lambda", "MAP over {:,} texts")
def mapped_text(count):
    body = 'IF(RIGHT(t) = "1", LEN(UPPER(t) & "!"), VALUE(MID(t, FIND(" ", t) + 1, 9)))'
    return Model({"F1": f"SUM(MAP(B2:B{count + 1}, LAMBDA(t, {body})))"}, ledger(count))


# Plain sheets

SHEETS = (2_000, 20_000)
for title, formula, programs in (
    ("Arithmetic filled down, {:,} rows", "=IF(A2 > 5000, A2 * 2, A2 + 1) / 4", EVERY_PROGRAM),
    ("Running balance, {:,} rows", "=N(E1) * 1.0001 + A2", EVERY_PROGRAM[:2]),
    ("Moving average, {:,} rows", "=AVERAGE(A2:A8)", EVERY_PROGRAM[:1]),
    ("Text filled down, {:,} rows", '=UPPER(LEFT(B2, 3)) & "-" & MID(C2, 8, 2)', EVERY_PROGRAM[:2]),
):
    beside_ledger("plain", title, formula, SHEETS, programs)


@workload("plain", "Amortisation table, {:,} periods", SHEETS, EVERY_PROGRAM[:2])
def amortisation(count):
    last = count + 2
    formulas = {
        "C1": f"=ROUND(PMT(B1, {count}, -A1), 2)",
        "E2": "=A1",
        f"A3:A{last}": "=A2 + 1",
        f"B3:B{last}": "=E2",
        f"C3:C{last}": "=ROUND(B3 * $B$1, 2)",
        f"D3:D{last}": "=MIN($C$1 - C3, B3)",
        f"E3:E{last}": "=B3 - D3",
    }
    return Model(formulas, [[25_000_000, 0.000123], [0]])


def _lookups(formula, count):
    amounts = ledger(count)[1:]
    rows = [[f"key {at}", row[0], f"key {at * 7 % count}"] for at, row in enumerate(amounts)]
    return Model({f"D1:D{count}": formula.format(last=count)}, rows)


for title, formula, programs in (
    ("VLOOKUP", "=VLOOKUP(C1, $A$1:$B${last}, 2, FALSE)", EVERY_PROGRAM[:2]),
    ("INDEX and MATCH", "=INDEX($B$1:$B${last}, MATCH(C1, $A$1:$A${last}, 0))", ("Excel",)),
    ("XLOOKUP", "=XLOOKUP(C1, $A$1:$A${last}, $B$1:$B${last})", ("XlsxWriter",)),
):
    workload("plain", title + ", {:,} lookups", programs=programs)(partial(_lookups, formula))
beside_ledger(
    "plain",
    "SUMIFS filled down, {:,} rows",
    "=SUMIFS($A$2:$A${last}, $B$2:$B${last}, B2, $C$2:$C${last}, C2)",
    programs=EVERY_PROGRAM[:2],
)


def sales(count):
    """A header, then: A a date, B a region, C a product, D a customer, E a quantity, F a price."""
    chance = random.Random(7)
    rows = [
        [
            45_000 + at * 730 // count,
            chance.choice(REGIONS),
            f"P-{chance.randrange(220):04}",  # a tenth of them are not in the catalogue
            f"{chance.choice(['Acme', 'Bolt', 'Core'])} {chance.randrange(count // 10)} Ltd",
            chance.randrange(-20, 50),
            chance.randrange(100, 99_999) / 100,
        ]
        for at in range(count)
    ]
    return [["Date", "Region", "Product", "Customer", "Quantity", "Price"], *rows]


REGIONS = ("North", "South", "East", "West", "Central")
CATALOGUE = [["Code", "Name", "Cost"], *([f"P-{at:04}", f"Item {at}", at / 4] for at in range(200))]


def _beside_sales(formulas, count):
    last = count + 1
    filled = {
        f"{letter}2:{letter}{last}": formula.format(last=last)
        for letter, formula in zip("GHIJ", formulas, strict=False)
    }
    return Model(filled, sales(count), sheets={"Items": CATALOGUE}, shared_rows=64)


for title, *formulas in (
    (
        "Margins from a lookup with IFERROR",
        "=IFERROR(INDEX(Items!$C$2:$C$201, MATCH(C2, Items!$A$2:$A$201, 0)), 0)",
        "=ROUND(E2 * (F2 - G2), 2)",
        '=IF(H2 > 10000, "Large", IF(H2 > 0, "Small", "Loss"))',
    ),
    (
        "Balance with IF that starts again each day",
        "=IF(A2 = A1, G1, 0) + IF(E2 > 0, E2 * F2, -F2)",
    ),
    ("Stock that is reordered", "=MAX(0, N(I1))", "=IF(G2 < 100, 500, 0)", "=G2 + H2 - E2"),
    (
        "SUMIFS over the last 30 days",
        "=SUMIFS($F$2:$F${last}, $B$2:$B${last}, B2, "
        '$A$2:$A${last}, ">" & A2 - 30, $A$2:$A${last}, "<=" & A2)',
    ),
):
    workload("plain", title + ", {:,} rows")(partial(_beside_sales, formulas))


@workload("plain", "SUMIFS by region and month, filled across, from {:,} rows")
def by_month(count):
    rows = [["Region", *range(45_000, 45_750, 30)], *([region] for region in REGIONS)]
    formula = '=SUMIFS(Data!$F:$F, Data!$B:$B, $A2, Data!$A:$A, ">=" & B$1, Data!$A:$A, "<" & C$1)'
    return Model({"B2:Y6": formula}, rows, sheets={"Data": sales(count)})


@workload("plain", "SUMIFS and a lookup in a table of {:,} rows", programs=("XlsxWriter",))
def in_a_table(count):
    header, *rows = sales(count)
    formulas = {
        f"G2:G{count + 1}": "=IFNA(VLOOKUP(Sales[@Product], Items[[Code]:[Cost]], 3, FALSE), 0)",
        f"H2:H{count + 1}": "=SUMIFS(Sales[Cost], Sales[Customer], Sales[@Customer])",
    }
    tables = {"Sales": "Sheet1", "Items": "Items"}
    rows = [[*header, "Cost", "Total"], *rows]
    return Model(formulas, rows, sheets={"Items": CATALOGUE}, tables=tables)


@workload("plain", "Loan filled across, {:,} periods", (120, 1_200))
def loan_across(count):
    formulas = ("=A5", "=B2 * $A$1", "=MIN(B2 + B3, 400)", "=B2 + B3 - B4")
    last = column_letters(count + 1)
    filled = {f"B{row}:{last}{row}": formula for row, formula in enumerate(formulas, 2)}
    return Model(filled, [[0.003], [], [], [], [130_000]])


# A line's input, its value before the first period, and its formula. {n} is the cell of line n in
# the same period, {n-} in the one before, and {rate} is the line's own input.
BUSINESS = (
    (0.002, 100, "={0-} * (1 + {rate})"),
    (1.03, 9.5, "=IF(MOD({period}, 12) = 1, ROUND({1-} * {rate}, 2), {1-})"),
    (None, None, "={0} * {1}"),
    (0.4, None, "=-{2} * {rate}"),
    (50, None, "=-{rate} * ({period} <= 60)"),
    (None, None, "=SUM({2}:{4})"),
    (0.25, None, "=-MAX({5}, 0) * {rate}"),
    (None, None, "={9-}"),
    (0.03, None, "={7} * {rate} / 12"),
    (None, 1000, "={5} + {6} + {7} + {8}"),
)


def _business(is_across, periods):
    """Five businesses of ten lines each, after a line that numbers the periods."""

    def cell(line, period, fixed=""):
        """Period 0 holds the values before the first, and -1 the inputs."""
        row, column = (line + 1, period + 2) if is_across else (period + 2, line + 1)
        fixes_row = fixed == ("line" if is_across else "period")
        fixes_column = bool(fixed) and not fixes_row
        return f"{'$' * fixes_column}{column_letters(column)}{'$' * fixes_row}{row}"

    formulas = {f"{cell(0, 1)}:{cell(0, periods)}": f"={cell(0, 0)} + 1"}
    inputs = [[None, 0]]
    for line, (rate, start, formula) in enumerate(BUSINESS * 5, 1):
        first = line - (line - 1) % len(BUSINESS)
        own = range(first, first + len(BUSINESS))
        names = {f"{at}-": cell(other, 0) for at, other in enumerate(own)}
        names |= {"rate": cell(line, -1, "period"), "period": cell(0, 1, "line")}
        now = [cell(other, 1) for other in own]
        formulas[f"{cell(line, 1)}:{cell(line, periods)}"] = formula.format(*now, **names)
        inputs.append([rate, start])
    return Model(formulas, inputs if is_across else list(zip(*inputs, strict=True)))


for way in ("down", "across"):
    title = f"A model of 51 lines filled {way}, {{:,}} periods"
    workload("plain", title, (120, 1_200), EVERY_PROGRAM[:2])(partial(_business, way == "across"))


@workload("plain", "Arithmetic on {:,} untidy rows", SHEETS)
def untidy(count):
    chance = random.Random(5)
    rows = [
        [chance.choice([None, "n/a", 7]) if chance.random() < 0.15 else value for value in row]
        for row in ledger(count)
    ]
    return Model({f"E2:E{count + 1}": "=IF(ISNUMBER(A2), A2 * 1.2, 0)"}, rows)


@workload("plain", "A tiny workbook, {} rows", (10,))
def tiny(count):
    return Model({f"E2:E{count + 1}": "=A2 * 1.2", "F1": f"=SUM(E2:E{count + 1})"}, ledger(count))


@workload("plain", "Text functions on an array of {:,}", (5_000, 50_000))
def text(count):
    names = f"B2:B{count + 1}"
    formula = f'SUM(LEN(UPPER(SUBSTITUTE(TRIM({names}), " ", "--")) & MID({names}, 6, 3)))'
    return Model({"F1": formula}, ledger(count))


@workload("plain", "One error among {:,} numbers", LARGE)
def one_error(count):
    rows = [row[:1] for row in ledger(count)[1:]]
    rows[count // 2] = [ExcelError("#N/A")]
    return Model({"C1": f"SUM(IFERROR(SQRT(A1:A{count} * 2 + 1), 0))"}, rows)


@workload("plain", "{:,} formulas that differ in constants")
def different_constants(count):
    formulas = {
        f"E{row}": f"=IF(A{row} > {row}, A{row} * {row % 89 + 0.5}, {row * 3})"
        for row in range(2, count + 2)
    }
    return Model(formulas, ledger(count))


@workload("plain", "{:,} formulas that differ in shape")
def different_shapes(count):
    chance = random.Random(6)
    forms = ("({} + {})", "({} - {})", "{} * {}", "MAX({}, {})", "MIN({}, {})", "ABS({} - {})")
    forms += ("IF({} > 99, {}, 1)", "SUM({}, {})", "AVERAGE({}, {})")

    def expression(depth):
        if depth == 0 or (depth < 3 and chance.random() < 0.3):
            return chance.choice([f"A{chance.randrange(count) + 2}", str(chance.randrange(99))])
        return chance.choice(forms).format(expression(depth - 1), expression(depth - 1))

    return Model({f"E{row + 2}": "=" + expression(3) for row in range(count)}, ledger(count))


# Shapes whose time easily grows faster than the job

for title, formula in (
    ("SUMIF in a chain that is read from its end", "=SUMIF(C2, C3, A2) + E3"),
    ("Running COUNTIF", "=COUNTIF($B$2:B2, B2)"),
    ("Running SUMIF", "=SUMIF($B$2:B2, B2, $A$2:A2)"),
    ("Running SUBTOTAL", "=SUBTOTAL(103, $B$2:B2)"),
    ("Running SUM under a header", "=SUM($A$1:A2)"),
    ("Share of a whole column", "=A2 / SUM(A:A)"),
    ("SUMPRODUCT over a whole column", "=SUMPRODUCT((B:B = B2) * 1)"),
    ("COUNTIF out to column XFD", '=COUNTIF(F2:XFD2, "x") + A2'),
):
    beside_ledger("growth", title + ", {:,} rows", formula)


@workload("growth", "MAXIFS over the earlier rows of a column that depends on it, {:,} rows")
def false_circle(count):
    last = count + 1
    formulas = {f"E2:E{last}": '=MAXIFS(F:F, B:B, B2, D:D, "<" & D2)', f"F2:F{last}": "=E2 + A2"}
    rows = ledger(count)
    earlier, maxima = {}, {}  # by name, the date and the value in F of each row so far
    for row, (amount, name, _, date) in enumerate(rows[1:], 2):
        values = earlier.setdefault(name, [])
        maxima[row] = max((value for day, value in values if day < date), default=0)
        values.append((date, maxima[row] + amount))
    return Model(formulas, rows, checked=f"E2:E{last}", expected=maxima.get)


@workload("growth", "MATCH in each of {} columns", (20, 200))
def many_columns(width):
    rows = [[(row * 7 + column) % 2_000 for column in range(width)] for row in range(2_000)]
    results = column_letters(width + 2)
    column = f"INDEX($A$1:${column_letters(width)}$2000, 0, MOD(ROW(), {width}) + 1)"
    return Model({f"{results}1:{results}{width * 9}": f"=MATCH(ROW(), {column}, 0)"}, rows)


@workload("growth", "A chain of {:,} names", (200, 2_000))
def names(count):
    links = "".join(f"link_{at + 1} = link_{at} + 1;" for at in range(count))
    return Model({"A1": f"=link_{count}"}, [], "link_0 = 1;" + links, expected=lambda _: count + 1)


@workload("growth", "{:,} spills that depend on each other in reverse", (30, 300))
def spills(count):
    formulas = {
        cell_text(1, column): f"SEQUENCE(3) + {cell_text(3, column + 1)}"
        for column in range(1, count + 1)
    }
    return Model(formulas, checked="A1:A3", expected=lambda row: row + 3 * (count - 1))


@workload("growth", "A chain of {:,} cells read from its end", LARGE)
def chain(count):
    return Model({f"A1:A{count}": "=A2 + 1"}, expected=lambda row: count + 1 - row)
