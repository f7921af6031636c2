"""Typed code gives what the general code gives, whatever it was first written for."""

import os
import random
import tracemalloc

import pytest
import random_formulas as rf
from support import definitions, same

from xllambda import Cells, ExcelError, Library
from xllambda.engine.compiler import routines, runtime
from xllambda.engine.compiler.typed import speculating, writing
from xllambda.engine.compiler.typed.rules import ON_ANYTHING, ON_SCALARS
from xllambda.engine.functions import higher_order
from xllambda.engine.sheets.calculation import Calculation
from xllambda.errors import XllambdaError
from xllambda.syntax.parser import parse
from xllambda.xlsx.book import Book, Formula, FormulaRange, Sheet

SEEDS = range(int(os.environ.get("EXAMPLES", 100)) // 25)

# Random operands mostly give errors, which only the general code sees. These are of the right kind:
# N a number, I a small whole one, D a date, T text, B a logical,
# A a small array of numbers, and W one of texts.
GRAMMAR = {
    "N": """
        n | n | m | <I> | 0.1 | 2.5 | -3 | 1E+9 | (<N>+<N>) | (<N>-<N>) | <N>*<N> | <N>/<N> | -<N> | <N>%
        | (<N>)^<I> | POWER(<N>,<N>) | MOD(<N>,<N>) | QUOTIENT(<N>,<N>) | ABS(<N>) | INT(<N>) | PI()
        | ROUND(<N>,2) | ROUND(<N>,<I>) | SQRT(<N>) | EXP(<N>) | LN(<N>) | SIN(<N>) | COS(<N>)
        | MAX(<N>,<A>) | MIN(<N>,<N>,<N>) | MIN(<A>) | SUM(<A>) | SUM(<N>,<A>) | AVERAGE(<A>)
        | PRODUCT(<A>) | LET(v,<A>,SUMPRODUCT(v,v+<N>)) | LARGE(<A>,<I>) | SMALL(<A>,<I>) | <B>*<N>
        | IF(<B>,<N>,<N>) | IFERROR(<N>,<N>) | IFNA(<N>,<N>) | IFS(<B>,<N>,<B>,<N>) | N(<T>) | N(<B>)
        | SWITCH(<I>,1,<N>,2,<N>,<N>) | SWITCH(<T>,"a",<N>,<T>,<N>) | CHOOSE(<I>,<N>,<N>,<N>)
        | VALUE(<T>) | --<T> | INDEX(<A>,<I>,1) | INDEX(<A>,1,<I>) | SUM(INDEX(<A>,<I>)) | SIGN(<N>)
        | INDEX(table,<I>,1) | SUM(INDEX(table,<I>)) | LET(x,<N>,IF(<B>,x,x*x)) | SUM(IF(<A>><N>,<N>))
        | SUM(IFERROR(--<W>,0)) | REDUCE(<N>,<A>,LAMBDA(x,y,IF(<B>,x+y,x*<N>))) | TWICE(<N>)
        | TWICE(<N>,<N>) | DOWN(MOD(<I>,9),<N>) | ALL(<A>) | LAMBDA(x,x-<N>)(<N>) | WEEKDAY(<N>)
        | LET(f,LAMBDA(me,x,IF(x<1,<N>,me(me,x-1)+<N>)),f(f,MOD(<I>,5))) | TRUNC(<N>,<I>)
        | <D> | YEAR(<D>) | MONTH(<D>) | DAY(<D>) | WEEKDAY(<D>,2) | ROUNDUP(<N>,0) | LOG10(<N>)
        | ROUNDDOWN(<N>,0) | TRUNC(<N>) | MEDIAN(<A>) | COUNT(1/<A>) | COUNTA(<W>) | XLOOKUP(<I>,table,table,<N>)
        | VLOOKUP(<N>,{0,5;1,7;2,9},2,<B>) | XMATCH(<N>,table,-1) | SUM(TAKE(DROP(table,<I>),-2))
        | INDEX(LIST,<I>,1) | SUMSQ(<A>) | LCM(<I>,<N>) | (<I>)^(<I>)
        | MEDIAN(<N>,<A>,<N>) | MODE(<A>) | MODE.SNGL(MOD(<A>,3)) | PRODUCT(<A>/<N>)
        | LOOKUP(<N>,{0,0.3,2},HSTACK(<N>,1,<N>)) | LOOKUP(<N>,<A>,<A>) | VLOOKUP(<N>,{0,5;1,7},<I>,)
        | VLOOKUP(<N>,{0,5;1,7},2) | MATCH(<N>,{-1;1;3}) | MATCH(<I>,{1,2},) | XMATCH(<B>,<A>><N>)
        | MATCH(TRUE,<W>="a",0) | SUM(INDEX(TRANSPOSE(table),<I>)) | TYPE(INDEX(TOROW(table),<I>))
    """,
    "D": """
        45320+i | 58+i | 2958463+i | 45000+n | DATE(1900+<I>,<I>,<N>) | EDATE(<D>,<N>) | EOMONTH(<D>,-<I>)
    """,
    "I": """
        i | i | i | 1 | 1 | 2 | 3 | 0 | (<I>+<I>) | (<I>-<I>) | <I>*<I> | MOD(<I>,3)+1 | LEN(<T>)
        | FIND(<T>,<T>) | FIND("a",<T>,<I>) | SEARCH(<T>,<T>) | CODE(<T>) | UNICODE(<T>) | ROWS(<A>)
        | COLUMNS(<W>) | BITAND(<I>,<N>) | BITOR(<I>,<I>) | BITXOR(<I>,<I>) | BITLSHIFT(<I>,<I>)
        | BITRSHIFT(<N>,<I>) | GCD(<I>,<N>) | MATCH(<I>,<A>,0) | XMATCH(<N>,<A>) | QUOTIENT(<I>,2)
    """,
    "T": """
        t | t | t | "a" | " " | "" | "1" | (<T>&<T>) | (<T>&<N>) | (<I>&<B>) | LEFT(<T>) | LEFT(<T>,<N>)
        | RIGHT(<T>) | RIGHT(<T>,<I>) | MID(<T>,<I>,<I>) | UPPER(<T>) | LOWER(<T>) | PROPER(<T>)
        | TRIM(<T>) | REPT(<T>,<I>) | SUBSTITUTE(<T>,<T>,<T>) | REPLACE(<T>,<I>,<I>,<T>) | CHAR(<I>+47)
        | UNICHAR(<I>*99) | CONCATENATE(<T>,<N>) | CONCAT(<W>) | CONCAT(<T>,<A>) | TEXT(<N>,"0.0") | TEXT(<I>,"000")
        | TEXTJOIN(<T>,<B>,<W>,<T>) | TEXTJOIN("-",,<W>) | TEXTBEFORE(<T>,<T>) | TEXTAFTER(<T>," ",-1)
        | IF(<B>,<T>,<T>) | IF(<B>,<T>,<N>) | IFERROR(<T>,"?") | INDEX(<W>,1,1) | BACK(LEFT(<T>,9))
        | TEXT(<D>,"d mmm yy") | TEXT(<N>,"0;0;0;0;0") | TEXT(<N>,<T>) | REDUCE(<T>,<W>,LAMBDA(x,y,LEFT(y&x,9)))
    """,
    "B": """
        TRUE | <N>><N> | <N><=<N> | <N>=<N> | <I><><I> | <I><<N> | <N>>=0.3 | <T>=<T> | <T><>"A" | <T><<T>
        | (<B>)=(<B>) | <N>=<T> | AND(<B>,<B>) | OR(<B>,<N>) | OR(<A>><N>) | AND(<A>) | NOT(<B>)
        | ISNUMBER(<N>) | ISTEXT(<T>) | ISLOGICAL(<B>) | ISERROR(<N>) | ISNA(<T>) | ISBLANK(n)
        | ISEVEN(<N>) | ISODD(<I>) | EXACT(<T>,<T>) | ISNUMBER(IFS(<B>,FIND("z",<T>),TRUE,<T>))
        | ISTEXT(SWITCH(<I>,1,TEXTAFTER(<T>,"-"),<N>)) | ISERR(<N>) | ISERR(n)
        | AND(n,INDEX(table,1,1)) | OR(t,IF(<B>,<N>,<B>))
    """,
    "A": """
        {1,2,3} | {0.5;-2} | {1,2;3,4} | HSTACK(<N>,<N>) | VSTACK(<N>,<A>) | HSTACK(<A>,<A>)
        | SEQUENCE(MOD(<I>,9)) | SEQUENCE(,MOD(<I>,5)+1,<N>,<N>) | SEQUENCE(MOD(<I>,20)+1,1,<I>,-2)
        | SEQUENCE(2,2,<N>) | (<A>+<N>) | (<A>*<A>) | (<A>/<A>) | LET(v,<A>,v-v*v) | MOD(<A>,<I>) | LEN(<W>)
        | IF(<A>><N>,<N>,<A>) | IF(<B>,<A>,<A>) | IFERROR(<A>,<N>) | CHOOSE({1,2},<N>,<N>) | N(<A>>1)
        | TAKE(<A>,<I>) | TAKE(<A>,-1) | TAKE(<A>,,-2) | DROP(<A>,1) | DROP(<A>,,-<I>) | TRANSPOSE(<A>)
        | CHOOSEROWS(<A>,<I>) | CHOOSECOLS(<A>,2,-1) | SORT(<A>) | SORT(<A>,,-1,TRUE) | UNIQUE(<A>)
        | UNIQUE(<A>,TRUE) | LET(v,<A>,FILTER(v,v><N>)) | MMULT(<A>,{1,2;3,4}) | INDEX(<A>,<I>)
        | MAP(<A>,LAMBDA(x,x*<N>)) | SCAN(<N>,<A>,LAMBDA(x,y,x-y)) | INDEX(<A>,{1},1) | ROUND(<A>,1)
        | REDUCE(<A>,<A>,LAMBDA(x,y,IF(<B>,VSTACK(x,y),x))) | IF(<B>,<N>,<A>) | UPTO(MOD(<I>,5))
        | REDUCE(<N>,<A>,LAMBDA(x,y,IF(y>1,HSTACK(x,y),x))) | CHOOSEROWS(table,<A>) | INDEX(table,<A>)
        | BYROW(<A>,LAMBDA(x,SUM(x)/<N>)) | BYCOL(<A>,LAMBDA(x,x*<N>)) | CHOOSECOLS(<A>,<A>) | INDEX(<A>,<A>,1)
        | TOCOL(<A>) | TOROW(<A>) | SEQUENCE(4,4,<N>)
    """,
    "W": """
        {"a","B"} | MID(t,SEQUENCE(LEN(t)),1) | MID(n,SEQUENCE(1,LEN(n)),1) | MID(<T>,<A>,<I>)
        | TEXTSPLIT(<T>," ") | TEXTSPLIT(<T>,,<T>,<B>) | UPPER(<W>) | (<W>&<T>) | (<A>&"") | DROP(<W>,-1)
        | LET(v,<W>,FILTER(v,v<>"a","")) | IF(<W>=<T>,<T>,<N>) | HSTACK(<T>,<W>) | LEFT(<W>)
        | SORT(<W>,,-1) | SORT(<W>,,,TRUE) | UNIQUE(<W>) | IF(<B>,<T>,<W>) | TOCOL(<W>)
    """,
}
CHOICES = {kind: [form.strip() for form in text.split("|")] for kind, text in GRAMMAR.items()}
NAMES = """
    LIST = {4;5;6};
    TWICE = LAMBDA(x, [y], IF(ISOMITTED(y), x + x, x * y));
    DOWN = LAMBDA(k, x, IF(k <= 0, x, DOWN(k - 1, x * 3) + 1));
    ALL = LAMBDA(v, IF(ROWS(v) > 1, INDEX(v, 1, 1) - ALL(DROP(v, 1)), SUM(v)));
    UPTO = LAMBDA(k, IF(k < 1, k, VSTACK(UPTO(k - 1), k)));
    BACK = LAMBDA(s, IF(LEN(s) < 2, s, BACK(MID(s, 2, 99)) & LEFT(s)));
"""
USES = [
    "MAP(p, q, r, LAMBDA(n, i, t, LET(m, 2, SHOWN(<>))))",
    "MAP(p, q, r, LAMBDA(n, i, t, LET(m, 0, <N>)))",
    "MAP(p, q, r, LAMBDA(n, i, t, EACH(n, i, t, table)))",
    'SCAN(1, q, LAMBDA(m, i, LET(n, INDEX(p, 1, 1), t, "a b", IFERROR(<N>, i))))',
    "SCAN(0, p, LAMBDA(m, n, LET(i, 2, t, INDEX(r, 2, 1), IF(n > 1, <N>, n))))",
    "SCAN(, r, LAMBDA(u, t, LET(n, LEN(u), m, 0.5, i, 3, LEFT(IFERROR(<T>, t), 20))))",
    'REDUCE("", r, LAMBDA(u, t, LET(n, LEN(u), m, 0.5, i, 3, IF(t > u, t, IF(<B>, u, <T>)))))',
    'REDUCE({1,2}, q, LAMBDA(u, i, LET(n, SUM(u), m, 1, t, "2", IFERROR(HSTACK(<N>, <N>), u))))',
    'REDUCE(1, q, LAMBDA(u, i, LET(n, MAX(u), m, ROWS(u), t, "a", IF(<B>, VSTACK(u, <N>), u))))',
    'BYROW(HSTACK(p, q), LAMBDA(u, LET(n, SUM(u), m, MIN(u), i, INDEX(u, 2), t, "1", SHOWN(<>))))',
    'BYROW(p * SEQUENCE(1, 15), LAMBDA(table, LET(n, MAX(table), m, 1, i, 2, t, "a", SHOWN(<>))))',
]
SHOWN = "IF(COLUMNS(x) * ROWS(x) = 1, x, TYPE(x) & ROWS(x) & ARRAYTOTEXT(x, 1))"
NUMBERS = [
    rf.NUMBERS,
    rf.NUMBERS[:6],
    rf.NUMBERS[1:6],
    [*rf.NUMBERS, *rf.EXTREMES],
    [7e6, 9e13, -5.0],
]
TEXTS = [["a b", "ab a", "A  b ", "12", "7"], ["a", "1", "A"], rf.TEXTS, ["a" * 20_000, "a a"]]


def expanded(chance, text, depth):
    while (at := _first_blank(text)) >= 0:
        choices = CHOICES[text[at + 1]]
        if not depth:
            choices = [form for form in choices if _first_blank(form) < 0]
        text = f"{text[:at]}{expanded(chance, chance.choice(choices), depth - 1)}{text[at + 3 :]}"
    return text


def _first_blank(text):
    return min((text.find(f"<{kind}>") for kind in CHOICES if f"<{kind}>" in text), default=-1)


def column(chance, pools, rows=24):
    pool = chance.choice(pools) + (rf.OTHERS[1:] if chance.random() < 0.1 else [])
    return [[chance.choice(pool)] for _ in range(rows)]


def outcome(library, arguments):
    try:
        return library.F(*arguments)
    except XllambdaError as error:
        return type(error).__name__


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(routines, "_WORTH_TYPING", 0)
    monkeypatch.setattr(routines, "_WORTH_WIDENING", 10**9)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_formulas(seed, at_once, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(speculating, "_FEWEST_MISSES", 1 + seed % 2 * 20)
    for _ in range(40):
        depth = chance.choice([1, 2, 2, 3])
        inner = expanded(chance, f"<{chance.choice('NNIDTTBAAW')}>", depth)
        body = expanded(chance, chance.choice(USES).replace("<>", inner), depth)
        each = f"LAMBDA(n, i, t, table, LET(m, n, SHOWN({inner})))"
        module = f"{NAMES} SHOWN = LAMBDA(x, {SHOWN}); EACH = {each};"
        module += f"F = LAMBDA(p, q, r, table, {body});"
        book = Book(dates_from_1904=chance.random() < 0.3)
        fast, plain = (
            Library(Calculation(book, definitions(module), fast=fast)) for fast in (True, False)
        )
        for _ in range(3):
            wholes = column(chance, [*NUMBERS[1:3], [1.0, 2.0, 3.0]])
            table = column(chance, NUMBERS, chance.choice([1, 3, 20, 200]))
            given = [column(chance, NUMBERS), wholes, column(chance, TEXTS), table]
            arguments = [Cells(each) if chance.random() < 0.2 else each for each in given]
            assert same(outcome(plain, arguments), outcome(fast, arguments)), (body, inner, given)


def test_the_random_formulas_have_every_rule():
    text = "".join(GRAMMAR.values()) + NAMES
    names = [name for name in {*ON_SCALARS, *ON_ANYTHING} if name[0].isupper()]
    assert [name for name in names if f"{name}(" not in text] == []


@pytest.fixture
def general_rounds(monkeypatch):
    """Counts the rounds of helpers that typed code leaves undone."""
    counts, called = [], higher_order._called

    def counting(function, kind, columns, *others):
        counts.append(len(columns[0]))
        return called(function, kind, columns, *others)

    monkeypatch.setattr(higher_order, "_called", counting)
    return counts


@pytest.mark.parametrize(
    ("body", "start", "expected"),
    [
        ("BITXOR(t, x)", "0", 1000),
        ("IFERROR(t + 12 / MOD(x, 5), t)", "0", 5000),
        ("HSTACK(INDEX(t, 2), MOD(SUM(t), 10))", "{0,1}", [[5, 1]]),
        ('RIGHT(TEXTJOIN(",", TRUE, t, x), 8)', '""', "999,1000"),
        ("t * 0 + SUM(--MID(x + 233, SEQUENCE(LEN(x + 233)), 1))", "0", 9),
        ("IF(MOD(x, 400), t, VSTACK(t, x))", "{1;2}", [[1], [2], [400], [800]]),
        ("REDUCE(t, SEQUENCE(MOD(x, 2) + 1), LAMBDA(u, y, u + y))", "0", 2000),
        ("MAX(t, DOWN(MOD(x, 3), 1))", "0", 11),
        ("t + ERROR.TYPE(LN(-x) + 1 / (x - x)) + ISNA(XMATCH(x, {0,-1}))", "0", 7000),
        ('IFERROR(t + IF(MOD(x, 4), 1, "a"), t)', "0", 750),
        # These outgrow what they were first taken for.
        ("IF(x <= 100, t * 2, t)", "1", 2.0**100),
        ("IF(x < 500, t / 2, t)", "1", 2.0**-499),
        ('IF(x = 300, "é😀", IF(x = 600, LEN(t), t))', "1", 3),
        ("IF(x = 300, 1 / 0, t + 1 * 1)", "1", ExcelError("#DIV/0!")),
    ],
)
def test_a_fold_runs_as_typed_code(body, start, expected, general_rounds):
    library = Library(Calculation(definitions=definitions(NAMES)))
    assert library.evaluate(f"REDUCE({start}, SEQUENCE(1000), LAMBDA(t, x, {body}))") == expected
    assert sum(general_rounds) < 100


def test_a_scan_keeps_each_new_total():
    formula = "INDEX(SCAN(0, SEQUENCE(999), LAMBDA(t, x, INT(t * 0.5) + x)), 999, 1)"
    assert Library(Calculation()).evaluate(formula) == 1996


def test_typed_code_follows_a_name_that_is_redefined():
    module = (
        "ALL = LAMBDA(REDUCE(0, SEQUENCE(999), LAMBDA(t, x, EACH(t)))); EACH = LAMBDA(t, t + 2);"
    )
    calculation = Calculation(definitions=definitions(module))
    assert calculation.call("ALL", []) == 1998
    calculation.redefine(*definitions("EACH = LAMBDA(t, t + 3);"))
    assert calculation.call("ALL", []) == 2997


def test_a_recursion_that_misses_at_its_end_is_not_repeated_for_each_level(monkeypatch):
    module = "F = LAMBDA(n, IF(n = 0, SQRT(-1), IF(n = 4000, 1, n) + F(n - 1)));"
    misses, missed = [], speculating.Speculation._missed
    monkeypatch.setattr(
        speculating.Speculation, "_missed", lambda *given: misses.append(missed(*given))
    )
    assert Library(Calculation(definitions=definitions(module))).F(4000) == ExcelError("#NUM!")
    assert 0 < len(misses) < 30


def test_no_text_of_a_formula_becomes_source(monkeypatch):
    sources, source = [], writing.Writer.source
    monkeypatch.setattr(
        writing.Writer, "source", lambda w: sources.append(source(w)) or sources[-1]
    )
    text = "');secret('"
    formula = f'REDUCE("", SEQUENCE(999), LAMBDA(secret, x, IF(secret = "", "{text}", secret)))'
    assert Library(Calculation()).evaluate(formula) == text
    assert sources
    assert "secret" not in sources[0][0]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("PLACE(x)", 15),
        ("ROW(SAME(x))", 15),
        ("ROW(SAME(SAME(x)))", 15),
        ("ROW(REDUCE(x, {1,2}, LAMBDA(t, y, t)))", 15),
        ("REDUCE(x, {1}, LAMBDA(t, y, ROW(t)))", 15),
        ("LAMBDA(y, ROW(y))(x)", 15),
        ("ROW(INDEX(x, 1))", 15),
        ("TYPE(TRANSPOSE(x))", 5 * 64),
        ("SAME(x) + 1", 40),
    ],
)
def test_a_cell_that_is_handed_on_stays_a_reference_where_that_shows(body, expected):
    names = definitions("SAME = LAMBDA(y, IF(TRUE, y, SAME(y))); PLACE = LAMBDA(y, ROW(SAME(y)));")
    sheet = Sheet("S")
    sheet.put_rows(1, 1, [[7.0]] * 5)
    formula = parse(f"SUM(MAP(A1:A5, LAMBDA(x, {body})))")
    assert Calculation(Book([sheet]), names).evaluate(formula) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('REDUCE("", A1:A300, LAMBDA(t, x, IF(x > t, x, t)))', "n99"),
        ('ROW(REDUCE("", A1:A300, LAMBDA(t, x, IF(x > t, x, t))))', 99),
        ('REDUCE(A1, A1:A300, LAMBDA(t, x, IF(x = "n300", ROW(t), x)))', 299),
        ("REDUCE(0, SEQUENCE(300), LAMBDA(t, i, t + LEN(INDEX(A1:A300, i))))", 1092),
    ],
)
def test_a_fold_over_cells_of_text(formula, expected):
    sheet = Sheet("S")
    sheet.put_rows(1, 1, [[f"n{row}"] for row in range(1, 301)])
    assert Calculation(Book([sheet])).evaluate(parse(formula)) == expected


RARE = "ISERROR(LN(RAND() - 0.02 + 0 * t))"


@pytest.mark.parametrize(
    "event",
    [
        RARE,
        "ISNA(MATCH(RANDBETWEEN(0, 49) + 0 * t, SEQUENCE(49), 0))",
        "RARE(t)",
        "ISERROR(LN(DRAW))",
    ],
)
def test_a_draw_that_fails_a_check_is_not_drawn_again(event):
    random.seed(0)
    names = definitions(f"RARE = LAMBDA(t, {RARE}); DRAW = RAND() - 0.02;")
    formula = f"REDUCE(0, SEQUENCE(5000), LAMBDA(t, x, IF(x, t + {event})))"
    assert 70 < Library(Calculation(definitions=names)).evaluate(formula) < 130


def test_a_chain_of_cells_keeps_its_rare_draws():
    random.seed(0)
    sheet, text = Sheet("S"), "A1+" + RARE.replace("t", "A1")
    sheet.formulas.append(FormulaRange(2, 1, Formula(text, 2, 1), "plain", length=5000))
    (row,) = Calculation(Book([sheet])).read("S", (5001, 1, 5001, 1))
    assert 70 < row[0] < 130


def test_a_text_that_would_be_far_too_long_is_not_joined(at_once):
    body = 'LET(t, REPT("a", 30000 + x), ISERROR(TEXTJOIN(t, , MID(t, SEQUENCE(LEN(t)), 1))))'
    library = Library(Calculation())
    tracemalloc.start()
    try:
        assert library.evaluate(f"AND(MAP(SEQUENCE(6), LAMBDA(x, {body})))") is True
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_a_test_of_a_type_gives_a_logical():
    body = 'ISNUMBER(IFS(n > 0, FIND("z", n), TRUE, "a"))'
    formula = f"TAKE(MAP(SEQUENCE(300), LAMBDA(n, {body})), -1)"
    assert same([[False]], Library(Calculation()).evaluate(formula))


@pytest.mark.parametrize(
    ("first", "link"),
    [
        ("{1,2} / (x - 999)", "IF(last > 0, last + 1, last - 1)"),
        ("s * 2", "MOD(INDEX(last, s, 1) + INDEX(last, MOD(s, 3) + 1, 1), 7)"),
    ],
)
def test_a_long_chain_of_small_arrays_is_not_written_out_for_each_use(first, link):
    links = "".join(f"a_{at + 1}, {link.replace('last', f'a_{at}')}, " for at in range(22))
    body = f"LET(s, SEQUENCE(MOD(x, 2) + 3), a_0, {first}, {links} SUM(a_22))"
    formula = f"REDUCE(0, SEQUENCE(160), LAMBDA(t, x, {body}))"
    assert same(*(Library(Calculation(fast=fast)).evaluate(formula) for fast in (False, True)))


def test_a_loop_over_texts_looks_at_the_clock(monkeypatch):
    looks = []
    monkeypatch.setattr(runtime, "check_time", lambda: looks.append(None))
    body = 'SUM(--(t & SEQUENCE(MOD(x, 2) + 300) = "a"))'
    assert Library(Calculation()).evaluate(f"REDUCE(0, SEQUENCE(200), LAMBDA(t, x, {body}))") == 0
    assert len(looks) > 150


@pytest.mark.parametrize("body", ["VSTACK(t, DEEP(x))", "t + DEEP(x) + 0 * RAND()"])
@pytest.mark.parametrize("levels", [5458, 5459])
def test_another_form_of_a_lambda_takes_as_much_of_the_stack(body, levels):
    down = "DOWN = LAMBDA(n, IF(n = 0, 0, 1 + DOWN(n - 1)));"
    names = definitions(f"{down} DEEP = LAMBDA(x, DOWN((x = 200) * {levels}));")
    formula = f"SUM(REDUCE(0, SEQUENCE(200), LAMBDA(t, x, {body})))"
    fast, plain = (Library(Calculation(definitions=names, fast=fast)) for fast in (True, False))
    assert fast.evaluate(formula) == plain.evaluate(formula)


def test_a_captured_lambda_that_has_not_run_yet_is_taken_in(general_rounds):
    fold = "REDUCE(0, SEQUENCE(1000), LAMBDA(t, x, MAX(t, double(x))))"
    assert Library(Calculation()).evaluate(f"LET(double, LAMBDA(y, y * 2), {fold})") == 2000
    assert sum(general_rounds) < 100
