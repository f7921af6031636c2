"""The quick reader of large sheets, held to the general one."""

import io
import random
import re
from unittest import mock

import openpyxl
import pytest
import xlsxwriter
from support import draft_of

from xllambda import FileError
from xllambda.syntax.address import cell_text
from xllambda.xlsx import bulk, cells
from xllambda.xlsx.package import Package, escape, parse_xml, zipped
from xllambda.xlsx.reader import book_in
from xllambda.xlsx.sheet_data import formula_text
from xllambda.xlsx.strings import rich_text, shared_strings

SHEET = "xl/worksheets/sheet1.xml"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PARTS = Package("", draft_of({"A1": "text"}).to_bytes()).parts()
TEXTS = ["a", " b ", "é😀", "<&>", "_x0041_", "two\nlines", "1", "100%"]
NUMBERS = [0, 7, -5, 12345678, 123456789, 0.1, -2.5e-7, 1e300, 2**53]
# `{}` stands for a number that goes up with the row. Only some of these are filled down.
FORMULAS = [
    *("A{0}*2", "$A$1+A{0}", "SUM($A$1:A{0})", 'A{0}&"<%d>"', "1+1", "A1", "'Q 1'!B{0}"),
    *("A{0}+{0}", 'A{0}&"{0}"', "A${0}", "LOG10(A{0})", "SUM({0}:{0})", "Rate{0}x"),
]


def content(data, quick, results=True):
    """Read with one of the two readers, and never with the other."""
    unused = "_read_elements" if quick else "_read_in_bulk"
    with (
        mock.patch.object(cells, "BULK_BYTES", 0 if quick else len(data) * 10**6),
        mock.patch.object(bulk, "_CHUNK_BYTES", 3_000),
        mock.patch.object(cells.CellReader, unused, side_effect=AssertionError),
    ):
        sheet = book_in(Package("book", data), results=results).sheets[0]
    ranges = [(each.box, each.kind, formula_text(each)) for each in sheet.formulas]
    return repr(sorted(sheet.columns.items())), ranges, sheet.hidden_rows, sheet


def with_rows(rows):
    sheet = f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'
    return zipped(PARTS | {SHEET: sheet.encode()})


def random_cells(chance):
    """Columns in runs, each of one formula or of one sort of value."""
    found = {}
    for column in chance.sample([1, 2, 3, 26, 27, 703], 4):
        row = 1
        while row < 105:
            formula = chance.choice(FORMULAS)
            sort = chance.choice([TEXTS, NUMBERS, [True, False], [None], [*TEXTS, *NUMBERS, None]])
            is_formula = chance.random() < 0.5
            for _ in range(chance.choice([1, 2, 3, 20])):
                found[row, column] = (
                    "=" + formula.format(row) if is_formula else chance.choice(sort)
                )
                row += 1
    return {place: value for place, value in sorted(found.items()) if value is not None}


def is_formula(value):
    return isinstance(value, str) and value.startswith("=")


def by_openpyxl(values, chance):
    book = openpyxl.Workbook()
    for (row, column), value in values.items():
        book.active.cell(row, column, value)
    book.active.row_dimensions[chance.randrange(1, 99)].hidden = True
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def by_xlsxwriter(values, chance):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for (row, column), value in values.items():
            if is_formula(value) and column == 2:
                sheet.write_dynamic_array_formula(row - 1, 1, row - 1, 1, value)
            else:
                sheet.write(row - 1, column - 1, value, chance.choice([None, bold]))
        sheet.write_blank(200, 0, None, bold)
    return buffer.getvalue()


def spelled(values, chance, row_settings, formula_tag):
    rows = {}
    for (row, column), value in values.items():
        formula = ""
        if is_formula(value):
            formula = formula_tag(row, column, escape(value[1:]))
            value = chance.choice([*TEXTS, *NUMBERS, True, "#N/A", ""])
        kind = {bool: "b", str: "e" if value == "#N/A" else "str"}.get(type(value), "n")
        text = escape(value) if isinstance(value, str) else str(value + 0).upper()
        opening = f'<c r="{cell_text(row, column)}" s="{chance.randrange(3)}" t="{kind}">'
        rows.setdefault(row, []).append(f"{opening}{formula}<v>{text}</v></c>")
    return with_rows(
        "".join(f'<row r="{row}" {row_settings()}>{"".join(rows[row])}</row>' for row in rows)
    )


def as_excel(values, chance):
    """Excel spells a formula once for the cells that share it."""
    shared = {}

    def formula_tag(row, column, text):
        if text != f"A{row}*2":
            return f"<f>{text}</f>"
        if values.get((row - 1, column)) == f"=A{row - 1}*2" and chance.random() < 0.9:
            return f'<f t="shared" si="{shared[column]}"/>'
        shared[column] = row * 1000 + column
        return f'<f t="shared" ref="{cell_text(row, column)}" si="{shared[column]}">{text}</f>'

    return spelled(values, chance, lambda: 'spans="1:703"', formula_tag)


def as_libreoffice(values, chance):
    def row_settings():
        hidden = chance.choice(["false"] * 9 + ["true"])
        return f'customFormat="false" ht="12.8" hidden="{hidden}" outlineLevel="0"'

    return spelled(values, chance, row_settings, lambda *cell: f'<f aca="false">{cell[2]}</f>')


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter, as_excel, as_libreoffice])
def test_both_readers_give_the_cells_that_were_written(write):
    for seed in range(10):
        chance = random.Random(seed)
        values = random_cells(chance)
        data = write(values, chance)
        for results in (False, True):
            *quick, sheet = content(data, True, results)
            assert quick == list(content(data, False, results)[:3])
        formulas = {(c.row, c.column): "=" + formula_text(c) for c in sheet.formula_cells()}
        assert formulas == {place: value for place, value in values.items() if is_formula(value)}
        for place, value in values.items():
            assert is_formula(value) or value == "_x0041_" or sheet.get(*place) == value


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter, as_excel, as_libreoffice])
@pytest.mark.parametrize("quick", [True, False])
def test_a_filled_column_is_one_range(write, quick):
    values = {(row, column): f"=A{row}*2" for row in range(2, 302) for column in (2, 3)}
    sheet = content(write(values, random.Random(1)), quick)[-1]
    assert [each.box for each in sheet.formulas] == [(2, 2, 301, 2), (2, 3, 301, 3)]


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter, as_libreoffice])
@pytest.mark.parametrize("quick", [True, False])
def test_cells_that_were_filled_across_share_their_formula(write, quick):
    values = {
        (row, column): f'={cell_text(row, column - 1)}*$A{row}&"{"B" if column < 50 else "C"}1"'
        for row in (2, 3, 5)
        for column in range(3, 100)
    }
    sheet = content(write(values, random.Random(1)), quick)[-1]
    assert {(c.row, c.column): "=" + formula_text(c) for c in sheet.formula_cells()} == values
    assert len({cells.formula for cells in sheet.formulas}) == 2


@pytest.mark.parametrize(
    "odd", ["A{0}*2+1", "A{0}*", "A{0}*3", "A0{0}*2", "A1{0}*2", "B{0}*2", "1"]
)
def test_one_cell_that_differs_in_a_long_column(odd):
    texts = [(odd if row in (100, 300) else "A{0}*2").format(row) for row in range(1, 301)]
    rows = (f'<row r="{row}"><c r="C{row}"><f>{f}</f></c></row>' for row, f in enumerate(texts, 1))
    sheet = book_in(Package("", with_rows("".join(rows)))).sheets[0]
    assert list(map(formula_text, sheet.formula_cells())) == texts
    assert (sheet.formulas[0].length, len(sheet.formulas) <= 4) == (99, True)


def test_only_cells_of_one_kind_share_their_formula():
    plain, array = '<c r="{}"><f>{}</f></c>', '<c r="{0}"><f t="array" ref="{0}">{1}</f></c>'
    first = plain.format("A1", "C1") + array.format("B1", "D1")
    rows = f'<row r="1">{first}</row><row r="2">{array.format("A2", "C2")}</row>'
    sheet = book_in(Package("", with_rows(rows))).sheets[0]
    assert [cells.formula.text for cells in sheet.formulas] == ["C1", "D1", "C2"]


def many_rows(last):
    rows = "".join(f'<row r="{row}"><c r="A{row}"><v>1</v></c></row>' for row in range(1, 999))
    return Package("book.xlsx", with_rows(f'{rows}<row r="999">{last}</row>'))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("<c><v>2</v></c>", 2),
        ("<c t='n' r='A999'><v>2</v></c>", 2),
        ('<c r="A999"><v> .5 </v></c>', 0.5),
        ('<c r="A999"><!-- <v>1</v> --><v>2</v></c>', 2),
        ('<c r="A999" t="str"><v><![CDATA[<]]></v></c>', "<"),
        ('<c r="A999" t="str"><v>&#65;&amp;lt;</v></c>', "A&lt;"),
        ('<c r="A999" t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c>', "ab"),
        ('\n <c r="A999" t="d">\n  <v>1900-01-15</v>\n </c>\n', 15),
    ],
)
def test_an_unusual_cell_in_a_large_sheet(cell, value):
    assert book_in(many_rows(cell)).sheets[0].columns[1][998:] == [1, value]


@pytest.mark.parametrize(
    "cell",
    [
        '<c r="A999"><v>two</v></c>',
        '<c r="A999"><v>1,2</v></c>',
        '<c r="A999" t="s"><v>5</v></c>',
        '<c r="A999" t="s"><v>-1</v></c>',
        '<c r="ZZZ999"><v>1</v></c>',
        '<c r="A999"><f t="shared" si="4"/></c>',
        '<c r="A999"><v>1</f></c>',
    ],
)
def test_a_damaged_cell_in_a_large_sheet(cell):
    with pytest.raises(FileError, match=re.escape(f"book.xlsx is damaged: {SHEET}")):
        book_in(many_rows(cell))


def test_shared_strings_are_those_that_a_parser_finds():
    items = [f"<si><t>{escape(text)}</t></si>" for text in TEXTS]
    odd = [
        *('<si><t xml:space="preserve"> a\r\n</t></si>', "<si><t/></si>", "<si/>", "\n"),
        *("<si><t>&#10;</t></si>", "<si><r><t>a</t></r><r><t>b</t></r></si>", "<!-- <si> -->"),
        "<si><t>a</t><rPh><t>b</t></rPh></si>",
    ]
    chance = random.Random(0)
    for _ in range(200):
        chosen = chance.choices(items, k=4) + chance.choices(odd, k=chance.randrange(3))
        chance.shuffle(chosen)
        xml = f'<?xml version="1.0"?>\n<sst xmlns="{MAIN}">{"".join(chosen)}</sst>'.encode()
        assert shared_strings(xml) == list(map(rich_text, parse_xml(xml).iterfind("{*}si")))
