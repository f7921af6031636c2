"""The `<sheetData>` of a worksheet.

openpyxl cannot write a formula together with its value or mark it as a dynamic array, rounds
numbers to 16 digits, and takes text that starts with `=` for a formula. So cells are spelled here.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import zip_longest

from xllambda.errors import ExcelError
from xllambda.syntax.address import box_text, cell_text, column_letters
from xllambda.syntax.lexer import ERROR_CODES
from xllambda.syntax.shift import Filler
from xllambda.xlsx.book import CellValue, FormulaRange, Sheet
from xllambda.xlsx.package import escape

# Excel refuses a file whose cell holds a newer error, such as #CALC!, as its value.
CELL_ERRORS = ERROR_CODES[:7]


def sheet_data(
    sheet: Sheet,
    styles: Mapping[int, Mapping[int, int]],
    column_styles: Mapping[int, int],
    heights: Mapping[int, float],
    strings: dict[str, int],
) -> str:
    """Spell a sheet's cells. `styles` is by column, then row; new text is added to `strings`."""
    formulas: dict[int, dict[int, FormulaRange | None]] = {}
    for cell in sheet.formula_cells():
        top, left, bottom, right = cell.box
        for column in range(left, right + 1):
            formulas.setdefault(column, {}).update(dict.fromkeys(range(top, bottom + 1)))
        formulas[left][top] = cell
    for column in {*styles, *formulas}:
        sheet.column(column, max([0, *styles.get(column, ()), *formulas.get(column, ())]))
    if sheet.hidden_rows:
        sheet.column(1, max(sheet.hidden_rows))
    columns = []
    for column, values in sorted(sheet.columns.items()):
        letters, default = column_letters(column), column_styles.get(column, 0)
        own_styles, computed = styles.get(column, {}), formulas.get(column, {})
        cells = []
        for row, value in enumerate(values):
            if value is None and row not in own_styles and row not in computed:
                cells.append("")
                continue
            style = own_styles.get(row, default)
            opening = f'<c r="{letters}{row}" s="{style}"' if style else f'<c r="{letters}{row}"'
            if row in computed:
                cells.append(opening + _content(value, computed[row]))
            elif isinstance(value, str):
                cells.append(
                    f'{opening} t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'
                )
            else:
                cells.append(opening + _content(value, None))
        columns.append(cells)
    rows = []
    for row, parts in enumerate(zip_longest(*columns, fillvalue="")):
        content = "".join(parts)
        if content or row in sheet.hidden_rows:
            hidden = ' hidden="1"' if row in sheet.hidden_rows else ""
            height = f' ht="{heights[row]}" customHeight="1"' if row in heights else ""
            rows.append(f'<row r="{row}"{height}{hidden}>{content}</row>')
    return f"<sheetData>{''.join(rows)}</sheetData>"


def stored_value(value: CellValue) -> tuple[str, str]:
    """Return the `t` attribute and the `<v>` element for a value. Either may be nothing."""
    if value is None:
        return "", ""
    if isinstance(value, float):
        return "", f"<v>{str(value).removesuffix('.0')}</v>"
    if isinstance(value, bool):
        return ' t="b"', f"<v>{int(value)}</v>"
    if isinstance(value, ExcelError):
        return ' t="e"', f"<v>{value.code if value.code in CELL_ERRORS else '#VALUE!'}</v>"
    space = ' xml:space="preserve"' if value != value.strip() else ""
    return ' t="str"', f"<v{space}>{escape(value)}</v>"


def _content(value: CellValue, cell: FormulaRange | None) -> str:
    kind, stored = stored_value(value)
    if cell is None:
        return f"{kind}>{stored}</c>"
    if cell.kind == "data table":
        return f"{kind}>{_data_table(cell)}{stored}</c>"
    formula = escape(formula_text(cell))
    if cell.kind == "plain":
        return f"{kind}><f>{formula}</f>{stored}</c>"
    dynamic = ' cm="1"' if cell.kind == "dynamic" else ""
    return f'{kind}{dynamic}><f t="array" ref="{box_text(cell.box)}">{formula}</f>{stored}</c>'


def _data_table(cell: FormulaRange) -> str:
    by_row, by_column = cell.formula.inputs
    settings = f'dt2D="{int(bool(by_row and by_column))}" dtr="{int(bool(by_row))}"'
    for number, position in enumerate(filter(None, cell.formula.inputs), 1):
        settings += f' r{number}="{cell_text(*position)}"'
    if cell.formula.input_deleted:
        settings += ' del1="1"'
    return f'<f t="dataTable" ref="{box_text(cell.box)}" {settings}/>'


def formula_text(cell: FormulaRange) -> str:
    """Return the stored text of a cell, which may have been filled from another."""
    formula = cell.formula
    if (cell.row, cell.column) == (formula.row, formula.column):
        return formula.text
    return Filler(formula.text).moved(cell.row - formula.row, cell.column - formula.column)
