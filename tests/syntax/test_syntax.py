import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import definitions

from xllambda.syntax.layout import laid_out
from xllambda.syntax.listing import module_text, name_manager_text
from xllambda.syntax.module import with_dependencies
from xllambda.syntax.module_parser import parse_module
from xllambda.syntax.parser import parse
from xllambda.syntax.printer import stored, typed
from xllambda.syntax.shift import Filler
from xllambda.syntax.source import FormulaError, Source

FORMS = {
    "LAMBDA(x, [y], x + y)": "_xlfn.LAMBDA(_xlpm.x,_xlop.y,_xlpm.x+_xlpm.y)",
    "LET(Rows, 1, ROWS(Rows))": "_xlfn.LET(_xlpm.Rows,1,ROWS(_xlpm.Rows))",
    "LET(f, f(1), f(2))": "_xlfn.LET(_xlpm.f,f(1),_xlpm.f(2))",
    "BYROW(a, SUM)": "_xlfn.BYROW(a,_xleta.SUM)",
    "SORT(SORTBY(a, b))": "_xlfn._xlws.SORT(_xlfn.SORTBY(a,b))",
    "@A1:A3 & B1#": "_xlfn.SINGLE(A1:A3)&_xlfn.ANCHORARRAY(B1)",
    "A1.:.A9": "_xlfn._TRO_ALL(A1:A9)",
    "T[@[a b]] + T[[#Headers],[x]:[y]]": "T[[#This Row],[a b]]+T[[#Headers],[x]:[y]]",
    "'It''s'!$A:B Jan:Dec!1:$2": "'It''s'!$A:B Jan:Dec!1:$2",
    'INDEX({1,-2;"a""",#N/A}, , 1)': 'INDEX({1,-2;"a""",#N/A},,1)',
    "NETWORKDAYS.INTL(1, 2) * STDEV.S(1)": "NETWORKDAYS.INTL(1,2)*_xlfn.STDEV.S(1)",
    "LET(v, 1, v + [0]!v)": "_xlfn.LET(_xlpm.v,1,_xlpm.v+v)",
    "LAMBDA(sum, _xlpm.sum(1))": "_xlfn.LAMBDA(_xlpm.sum,_xlpm.sum(1))",
}


@pytest.mark.parametrize(("typed_text", "stored_text"), FORMS.items())
def test_typed_and_stored_forms(typed_text, stored_text):
    assert stored(parse(typed_text)) == stored_text
    assert typed(parse(stored_text, stored=True)) == typed_text


def test_each_use_is_spelled_as_declared():
    assert stored(parse("let(Total, 1, sum(TOTAL, twice(1)))"), {"TWICE": "Twice"}) == (
        "_xlfn.LET(_xlpm.Total,1,SUM(_xlpm.Total,Twice(1)))"
    )


def test_a_defined_name_is_not_taken_for_a_builtin():
    assert stored(parse("rate * 2"), {"RATE": "Rate"}) == "Rate*2"


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("SUM(1,", 7, "expected a value, but found the end"),
        ('1 & "a', 5, "never closed"),
        ("{1,2;3}", 1, "differ in length"),
        ("{1+1}", 3, "array constant"),
        ("LET(x1, 1, x1)", 5, "x1 reads as a cell"),
        ("LET(a, 1)", 9, "a calculation"),
        ("LAMBDA(a + 1, 2)", 8, "expected a name"),
        ("1 2", 3, "expected an operator"),
        ("“a”", 1, "found '“'"),
        ("(" * 200 + "1" + ")" * 200, 151, "nested more than 150"),
    ],
    ids=range(10),
)
def test_syntax_errors_have_a_place(text, column, message):
    with pytest.raises(FormulaError, match=message) as caught:
        parse(text)
    assert caught.value.problems[0].column == column


PIECES = [
    *"()(),,,;{}:  +-*^%&=<@#![]$.'\"\n",
    *("A1", "$B$2", "C:C", "2:3", "x", "y", "a.b", "λ", "1", "2.5", "1E3", '"t"', "TRUE", "#N/A"),
    *(
        "LET(",
        "LAMBDA(",
        "SUM(",
        "IF(",
        "SUM",
        "S!",
        "'a b'!",
        "T[c]",
        "[@c]",
        "[y]",
        "[1]",
        "[0]!",
    ),
    *("_xlpm.", "_xlfn.", "_xleta.", "//", "/*", "*/", "LET(x,1,", "LAMBDA(x,y,", "SINGLE("),
]


def _compound(inner):
    pair = st.tuples(inner, inner)
    return st.one_of(
        st.tuples(inner, st.sampled_from([*"+-*/^&=<: ", "<>"]), inner).map("".join),
        st.tuples(st.sampled_from("-+@"), inner).map("".join),
        st.tuples(inner, st.sampled_from(["%", "#", "()", "(1)"])).map("".join),
        *(
            pair.map(lambda parts, form=form: form.format(*parts))
            for form in (
                "({},{})",
                "IF({},,{})",
                "LET(x,{}, // why\n{})",
                "LAMBDA(y,[x],{})({})",
                "SINGLE({}):{}",
            )
        ),
    )


ATOMS = [
    "1",
    "x",
    "y",
    "A1",
    "B:B",
    "S!$C$3:D4",
    '"a"',
    "{1,-2}",
    "T[c]",
    "[@[a b]]",
    "SUM",
    "#REF!",
]
TEXTS = st.one_of(
    st.text(max_size=20),
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    st.recursive(st.sampled_from(ATOMS), _compound, max_leaves=12),
)


@given(st.lists(TEXTS, min_size=10, max_size=10))
def test_any_text_gives_a_located_error_or_a_tree_that_prints_back(texts):
    for text in texts:
        parse_module(Source(text))
        try:
            tree = parse(text)
        except FormulaError as error:
            assert 1 <= error.problems[0].line <= text.count("\n") + 1
            continue
        assert parse(typed(tree)) == tree
        assert parse(laid_out(text)) == tree
        assert stored(parse(stored(tree), stored=True)) == stored(tree)


def test_a_long_chain_is_not_too_deep():
    assert stored(parse("+".join(["1"] * 4000))).count("+") == 3999


def test_a_formula_of_too_many_tokens_is_refused():
    with pytest.raises(FormulaError, match="more than 16,384 tokens"):
        parse("+".join(["1"] * 9000))


MODULE = """// A note.
/** Halves x. */
HALF = LAMBDA(x,
    LET(
        // The factor.
        by, 0.5,
        x * by
    )
);

Pair.λ = LAMBDA(x, HSTACK(HALF(x), "a;b", {1,2;3,4}));
"""


def test_module_text_keeps_comments():
    assert module_text(definitions(MODULE)) == MODULE


def test_a_comment_at_the_end_of_a_line_stays_with_its_binding():
    text = module_text(definitions("F = LET(a, 1, // first\n b, a, b)"))
    assert "a, 1, // first\n    b, a," in text


def test_modules_as_authors_write_them():
    untidy = '/**Halves x.*/\nHALF\t=lambda (x,let(\n\tby,.5,X*BY));;\nPair.λ=Lambda(x,hstack(HALF(x),"a;b",{1,2;3,4}))'
    assert definitions(untidy) == definitions(MODULE)


def test_text_for_semicolon_regions():
    text = module_text(definitions(MODULE), ";")
    assert "by; 0,5;" in text
    assert '"a;b"; VSTACK(HSTACK(1; 2); HSTACK(3; 4))));;' in text
    assert definitions(text)[0] == definitions(MODULE)[0]
    assert definitions("F = SUM({1\\2;3,5\\4}; 1,5);;") == definitions("F = SUM({1,2;3.5,4}, 1.5)")


def test_one_definition_per_line():
    assert (
        name_manager_text(definitions(MODULE)).splitlines()[0]
        == "HALF =LAMBDA(x, LET(by, 0.5, x * by))"
    )


def test_every_broken_definition_is_reported():
    module = parse_module(Source("A.1 = SUM(1;\nB.1 = 2;\nC.1 = F(1)\nD.1 = 4, ;\nE.1 = 5"))
    assert [(p.definition, p.line) for p in module.problems] == [("A.1", 1), ("C.1", 4), ("D.1", 4)]
    assert [definition.name for definition in module.definitions] == ["B.1", "E.1"]


def test_dependencies():
    assert [d.name for d in with_dependencies(definitions(MODULE + "Z.1 = 1"), ["pair.λ"])] == [
        "HALF",
        "Pair.λ",
    ]


def test_filling_moves_only_relative_parts():
    assert (
        Filler('A1+$B2+C$3+SUM(4:4)&"A1%"&LOG10(1)').moved(2, 1)
        == 'B3+$B4+D$3+SUM(6:6)&"A1%"&LOG10(1)'
    )
