"""A workbook, and its file as Excel, openpyxl or XlsxWriter spells it.

No file holds a right result, so no engine can pass by leaving a cell as it found it.
"""

import random
import re
from dataclasses import dataclass, field
from itertools import product

from xllambda import ExcelError
from xllambda.syntax.address import MAX_ROW, cell_text, column_letters, parse_box
from xllambda.syntax.module_parser import parse_module
from xllambda.syntax.shift import Filler
from xllambda.syntax.source import Source
from xllambda.xlsx.package import Package, escape, zipped
from xllambda.xlsx.writer import Draft

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_X14AC = "http://schemas.microsoft.com/office/spreadsheetml/2009/9/ac"
_SAMPLE = 100


@dataclass
class Model:
    """A formula that starts with `=` is plain, and any other is a dynamic array."""

    formulas: dict  # from a cell, or a range to fill, to the formula of its first cell
    rows: list = field(default_factory=list)  # constants, from A1
    definitions: object = ()  # or a module's text
    checked: str = ""  # the range whose results are compared, if not the formulas' own cells
    expected: object = None  # gives the result in a row, for models that no peer may confirm
    sheets: dict = field(default_factory=dict)  # the constants of the sheets after Sheet1
    tables: dict = field(default_factory=dict)  # by name, the sheet whose constants are that table
    shared_rows: int = MAX_ROW  # Excel often starts a shared formula anew, such as every 64 rows

    def checked_cells(self):
        """Return the row and column of some results, from the last one back."""
        addresses = [self.checked] if self.checked else [a for a in self.formulas if "!" not in a]
        boxes = map(parse_box, addresses)
        cells = [(row, right) for top, _, bottom, right in boxes for row in range(top, bottom + 1)]
        return cells[:: -max(1, len(cells) // _SAMPLE)]

    def saved_by(self, program):
        definitions = self.definitions
        if isinstance(definitions, str):
            definitions = parse_module(Source(definitions)).definitions
        draft = Draft(definitions)
        constants, strings, spellers = {"Sheet1": self.rows} | self.sheets, {}, {}
        pages = {name: draft.page(name) for name in constants}
        pages["Sheet1"].put(1, 1, None, "decimal")
        for table, name in self.tables.items():
            headers, *rows = constants[name]
            pages[name].table(table, 1, headers, [[None]] * len(rows))
        for name, rows in constants.items():
            spellers[name] = speller = _Speller(program, strings, self.shared_rows)
            for row, values in enumerate(rows, 1):
                for column, value in enumerate(values, 1):
                    speller.constant(row, column, value)
        for address, typed in self.formulas.items():
            name, _, cells = address.rpartition("!")
            text = draft.stored(typed.removeprefix("="))
            spellers[name or "Sheet1"].formulas(parse_box(cells), text, typed.startswith("="))
        parts = Package("model", draft.to_bytes()).parts()
        for number, speller in enumerate(spellers.values(), 1):
            part = f"xl/worksheets/sheet{number}.xml"
            tables = re.search(r"<tableParts.*</tableParts>|\Z", parts[part].decode())[0]
            parts[part] = speller.sheet(tables).encode()
        items = "".join(f"<si>{_text(text)}</si>" for text in strings)
        parts["xl/sharedStrings.xml"] = f'<sst xmlns="{_MAIN}">{items}</sst>'.encode()
        return zipped(parts)


class _Speller:
    def __init__(self, program, strings, shared_rows):
        self.program = program
        self.cells = {}
        self.strings = strings
        self.shared_rows = shared_rows
        self.shared = -1  # the number of the last shared formula
        self.chance = random.Random(0)

    def put(self, row, column, rest):
        style = ' s="1"' if self.program == "Excel" and column % 2 == 0 else ""
        opening = f'<c r="{column_letters(column)}{row}"{style}'
        self.cells.setdefault(row, {})[column] = f"{opening}{rest}</c>"

    def constant(self, row, column, value):
        if isinstance(value, ExcelError):
            self.put(row, column, f' t="e"><v>{value}</v>')
        elif isinstance(value, str) and self.program == "openpyxl":
            self.put(row, column, f' t="inlineStr"><is>{_text(value)}</is>')
        elif isinstance(value, str):
            number = self.strings.setdefault(value, len(self.strings))
            self.put(row, column, f' t="s"><v>{number}</v>')
        elif value is not None:
            kind = ' t="n"' if self.program == "openpyxl" else ""
            self.put(row, column, f"{kind}><v>{value:.17g}</v>")

    def formulas(self, box, text, is_plain):
        top, left, bottom, right = box
        filler = Filler(text)
        # Excel shares no formula that names a sheet or a table.
        is_shared = self.program == "Excel" and box[:2] != box[2:] and not re.search(r"[!\[]", text)
        for row, column in product(range(top, bottom + 1), range(left, right + 1)):
            own = escape(filler.moved(row - top, column - left))
            here = cell_text(row, column)
            if not is_plain:
                formula = f' cm="1"><f t="array" ref="{here}">{own}</f>'
            elif not is_shared:
                formula = f"><f>{own}</f>"
            elif column == left and (row - top) % self.shared_rows == 0:
                self.shared += 1
                span = f"{here}:{cell_text(min(bottom, row + self.shared_rows - 1), right)}"
                formula = f'><f t="shared" ref="{span}" si="{self.shared}">{own}</f>'
            else:
                formula = f'><f t="shared" si="{self.shared}"/>'
            stale = {"Excel": self.chance.random(), "XlsxWriter": 0, "openpyxl": ""}[self.program]
            self.put(row, column, f"{formula}<v>{stale}</v>")

    def sheet(self, tables):
        width = max(map(max, self.cells.values()))
        settings = {
            "Excel": f' spans="1:{width}" x14ac:dyDescent="0.25"',
            "XlsxWriter": f' spans="1:{width}"',
            "openpyxl": "",
        }[self.program]
        rows = "".join(
            f'<row r="{row}"{settings}>{"".join(cells[at] for at in sorted(cells))}</row>'
            for row, cells in sorted(self.cells.items())
        )
        return (
            f'<worksheet xmlns="{_MAIN}" xmlns:x14ac="{_X14AC}">'
            f'<dimension ref="A1:{cell_text(max(self.cells), width)}"/>'
            f"<sheetData>{rows}</sheetData>{tables}</worksheet>"
        )


def _text(text):
    space = ' xml:space="preserve"' if text != text.strip() else ""
    return f"<t{space}>{escape(text)}</t>"
