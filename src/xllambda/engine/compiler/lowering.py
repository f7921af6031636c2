"""A syntax tree to its lowered form.

Each node is lowered for the place that it stands in, named by the catalogue's letter for a
parameter. That decides what Excel does to it without saying so:

    A1 + 1              `+` takes values, so A1 is read
    ROWS(A1)            ROWS takes a reference, so it is not
    A1:A9 + 1           in a plain cell, the range gives the one cell in line with the formula
    SUM(A1:A9 + 1)      so it does here, as SUM does not ask for arrays ...
    SUMPRODUCT(A1:A9 + 1)         ... while SUMPRODUCT does,
    SUMPRODUCT(IF(A1:A9, 1, 0))   but not through an IF
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from functools import partial

from xllambda.engine.compiler import runtime
from xllambda.engine.compiler import steps as s
from xllambda.engine.compiler.areas import Area, Strip, area_of, locate, sheets_of, table_area
from xllambda.engine.compiler.host import Host, Place
from xllambda.engine.compiler.watching import Watcher
from xllambda.engine.compiler.whole_columns import on_used_rows
from xllambda.engine.functions import operators
from xllambda.engine.values.arrays import from_rows, unboxed
from xllambda.engine.values.references import combine, first_of, value_of
from xllambda.engine.values.types import (
    MISSING,
    NAME,
    REF,
    Areas,
    Function,
    SheetCells,
    Value,
    finite,
)
from xllambda.errors import EvaluationError, ExcelError, XllambdaError, did_you_mean
from xllambda.syntax import nodes as n
from xllambda.syntax.catalogue import BUILTINS, PICKED, RESULT, SCALAR_KINDS, Builtin, arity_problem
from xllambda.syntax.macros import MACRO_NAMES
from xllambda.syntax.printer import as_excel_reads, stored
from xllambda.syntax.uses import result_positions

ONE_VALUE, ANYTHING = "v", s.ANYTHING
_SPELLED_AS_SYMBOLS = ("ANCHORARRAY", "SINGLE", "_TRO_ALL", "_TRO_LEADING", "_TRO_TRAILING")
_ADD_IN_FUNCTIONS = ("_XL", "_FV", "EUROCONVERT")


class _Ranges(Enum):
    """What becomes of a range that stands where one value is expected."""

    ARRAYS = "it gives an array"
    INTERSECT = "it gives the cell in line with the formula"
    INTERSECT_IN_IF = "it gives an array, but not in an IF"


def _refusal(message: str) -> s.Step:
    return s.Invoke(runtime.refuse, [s.Constant(message)])


class Lowering:
    """Lowers one formula. Without `cells`, it is a name's, and runs for whichever cell uses it."""

    def __init__(
        self,
        host: Host,
        place: Place,
        function_named: Callable[[str], Function],
        cells: Strip | None = None,
    ) -> None:
        self.host = host
        self.place = place
        self.cells = cells
        self.areas: list[Area] = []  # all that the formula itself refers to
        self.has_lambda = False
        self._function_named = function_named
        self._ranges = _Ranges.INTERSECT if place.plain else _Ranges.ARRAYS
        self._variables: dict[int, s.Variable] = {}
        self._lambda: s.Lambda | None = None
        self._held = 0  # operands that wait on Excel's stack while this node is evaluated
        self._has_whole_columns = False
        self._watcher = Watcher(host, host.observer, place.definition) if host.observer else None

    def formula(self, tree: n.Node) -> s.Step:
        if not self.place.definition:
            return self._root(tree, self.step(tree, ONE_VALUE))
        step = self._root(tree, self.step(tree, ANYTHING))
        return self._watcher.definition(tree, step) if self._watcher else step

    def _root(self, tree: n.Node, step: s.Step) -> s.Step:
        """The last addition of a formula or of a LAMBDA gives 0 for what is nearly 0."""
        if isinstance(tree, n.Binary) and isinstance(step, s.Operator) and step.name in "+-":
            return s.Operator(f"last {step.name}", operators.snapping(step.apply), step.operands)
        return step

    def step(self, node: n.Node, kind: str) -> s.Step:
        if type(node) is n.Literal:
            return self.literal(node)
        if type(node) is n.Local:
            variable = self._variables[id(node.variable)]
            variable.uses.add(self._letter_for(variable, kind))
            return variable
        match node:
            case n.Binary(symbol, left, right) if symbol not in operators.ON_REFERENCES:
                first = self.step(left, ONE_VALUE)
                self._held += 1
                second = self.step(right, ONE_VALUE)
                self._held -= 1
                return self._operator(symbol, first, second)
            case n.Reference() | n.TableReference():
                return self._reference(node, kind)
            case n.Call():
                return self._call(node, kind)
            case n.Group(inner):
                return self.step(inner, kind)
            case n.Unary("+", operand):
                return s.Invoke(value_of, [self.step(operand, ONE_VALUE)])
            case n.Unary(symbol, operand):
                return self._unary(symbol, self.step(operand, ONE_VALUE))
            case n.ArrayConstant(rows):
                return s.Constant(from_rows([list(map(as_excel_reads, row)) for row in rows]))
            case n.Lambda():
                return self._function(node)
            case n.Binary(symbol, left, right):
                operands = [self.step(left, "r"), self.step(right, "r")]
                step: s.Step = s.Invoke(combine, [s.Constant(symbol), *operands])
            case n.Name():
                step = self._name(node, called=False)
            case n.Apply():
                step = self._apply(node.callee, node.arguments, kind)
            case n.Let():
                step = self._let(node, kind)
            case _:
                return s.Constant(MISSING)
        return self._intersected(step, kind)

    def literal(self, node: n.Literal) -> s.Step:
        value = as_excel_reads(node.value)
        return s.Constant(finite(value) if type(value) is float else value)

    def area(self, node: n.Reference, sheet: SheetCells, cells: Strip) -> s.Constant | s.Variable:
        return self.fixed_area(area_of(node, sheet, self.place, cells))

    def fixed_area(self, area: Area) -> s.Constant:
        self.areas.append(area)
        return s.Constant(area)

    def _with(self, ranges: _Ranges, node: n.Node, kind: str) -> s.Step:
        outer, self._ranges = self._ranges, ranges
        step = self.step(node, kind)
        self._ranges = outer
        return step

    def _stacked(self, nodes: list[n.Node], lower: Callable[[int, n.Node], s.Step]) -> list[s.Step]:
        """Lower arguments, each of which waits for those after it."""
        operands = []
        for position, node in enumerate(nodes):
            operands.append(lower(position, node))
            self._held += 1
        self._held -= len(nodes)
        return operands

    def _intersected(self, step: s.Step, kind: str) -> s.Step:
        if self._ranges is not _Ranges.INTERSECT or kind not in SCALAR_KINDS:
            return step
        if isinstance(step, s.Call):
            builtin = step.caller.builtin
            if not (builtin.has("may-refer") or builtin.calls):
                return step
        return s.Invoke(runtime.in_line, [s.Constant(self.host), step, s.ROW])

    def _operator(self, symbol: str, left: s.Step, right: s.Step) -> s.Step:
        return s.Operator(symbol, self.host.operator(symbol), [left, right])

    def _unary(self, symbol: str, operand: s.Step) -> s.Step:
        if symbol == "-" and isinstance(operand, s.Constant) and type(operand.value) is float:
            return s.Constant(0.0 - operand.value)
        symbol, number = operators.UNARY_AS_BINARY[symbol]
        match operand:
            case s.Operator("*", _, [inner, s.Constant(float(-1.0))]) if number == -1:
                return self._operator("*", inner, s.Constant(1.0))  # `--` in one step
        return self._operator(symbol, operand, s.Constant(number))

    def _reference(self, node: n.Reference | n.TableReference, kind: str) -> s.Step:
        located = s.Invoke(partial(locate, self.host, self.place, node), [])
        if self.cells is None:
            return located
        try:
            if isinstance(node, n.TableReference):
                found = table_area(node, self.host, self.place.sheet, self.cells)
                if isinstance(found, ExcelError):  # perhaps for only some of the cells
                    return self._intersected(located, kind)
                areas: list[s.Constant | s.Variable] = [self.fixed_area(found)]
                is_one_cell = found.is_one_cell
            else:
                sheets = sheets_of(node, self.host, self.place)
                areas = [self.area(node, sheet, self.cells) for sheet in sheets]
                is_one_cell = node.last is None
                self._has_whole_columns |= not node.first.row
        except EvaluationError as error:
            return _refusal(str(error))
        if len(areas) != 1:
            ranges: list[s.Step] = [s.MakeRange(area) for area in areas]
            return s.Invoke(lambda *refs: Areas([*refs]), ranges) if areas else s.Constant(REF)
        if is_one_cell and kind in SCALAR_KINDS:
            return s.ReadCell(areas[0])
        return self._intersected(s.MakeRange(areas[0]), kind)

    def _name(self, node: n.Name, called: bool) -> s.Step:
        host, key = self.host, node.name.upper()
        if node.sheet and node.sheet.startswith("[") and node.sheet != "[0]":  # 0 is this file
            if target := host.book.linked.names.get((node.sheet.upper(), key)):
                return self._reference(target, ANYTHING)
            return _refusal(
                f"{stored(node)} is in a linked file, and the workbook has no copy of it"
            )
        if found := host.find_name(key, node.sheet or self.place.sheet):
            return s.Invoke(found.value, [])
        if key in host.tables:
            return self._reference(n.TableReference(node.name, (), ()), ANYTHING)
        if node.may_be_builtin and key in BUILTINS:
            return s.Constant(self._function_named(key))
        if node.may_be_builtin:  # typed text, where a name may be defined somewhere we cannot see
            return s.Invoke(partial(_undefined, host, self.place, node.name), [])
        is_macro = node.macro or (called and (key in MACRO_NAMES or host.book.has_macros))
        if is_macro or key.startswith(_ADD_IN_FUNCTIONS):
            return _refusal(f"{node.name} may belong to a macro or an add-in, which is never run")
        return s.Constant(NAME)

    def _passed(self, node: n.Node) -> s.Step:
        """Lower what a variable is to take. If it is one itself, call `_receive` for it."""
        return self._with(_Ranges.ARRAYS, node, s.PASSED if type(node) is n.Local else ANYTHING)

    def _receive(self, node: n.Node, find: Callable[[], s.Variable | None], kind: str) -> None:
        if type(node) is n.Local:
            variable = self._variables[id(node.variable)]
            variable.receivers.append((find, self._letter_for(variable, kind)))

    def _letter_for(self, variable: s.Variable, kind: str) -> str:
        is_outer = self._lambda and variable not in self._lambda.parameters
        return ANYTHING if kind == RESULT and is_outer else kind

    def _apply(self, callee: n.Node, arguments: list[n.Node], kind: str) -> s.Step:
        operands = self._stacked(arguments, lambda _, argument: self._passed(argument))
        step = self._application(callee, operands)
        link = step.link if isinstance(step, s.ApplyName) else None
        for position, argument in enumerate(arguments):
            self._receive(argument, partial(_parameter_by_name, link, position), kind)
        return step

    def _application(self, callee: n.Node, operands: list[s.Step]) -> s.Step:
        depth = self._held + len(operands) + 1
        if self._lambda:
            self._lambda.calls = True
        if not isinstance(callee, n.Name):
            function = self._with(_Ranges.ARRAYS, callee, ANYTHING)
            if self._lambda and function in operands:  # it passes itself on, so it recurses
                self._lambda.recurses = True
            return s.Apply(function, operands, depth)
        is_linked = bool(callee.sheet and callee.sheet.startswith("["))
        found = self.host.find_name(callee.name.upper(), callee.sheet or self.place.sheet)
        if found and not is_linked:
            return s.ApplyName(found.link(len(operands)), operands, depth)
        return s.Apply(self._name(callee, called=True), operands, depth)

    def _let(self, node: n.Let, kind: str) -> s.Step:
        bindings = []
        for declared, value in node.bindings:
            if self._watcher:
                self._watcher.label(value, declared)
            step = self._with(_Ranges.ARRAYS, value, ANYTHING)
            variable = self._variables[id(declared)] = self.host.variable()
            if self._watcher:
                step = self._watcher.binding(declared, step)
            elif isinstance(step, s.Lambda):
                variable.function = step
            bindings.append((variable, step))
        is_intersected = self._ranges is _Ranges.INTERSECT and kind in SCALAR_KINDS
        body = self._with(_Ranges.ARRAYS, node.body, RESULT if is_intersected else kind)
        return s.Let(bindings, body)

    def _function(self, node: n.Lambda) -> s.Step:
        self.has_lambda = True
        parameters = [self.host.variable() for _ in node.parameters]
        self._variables.update(zip(map(id, node.parameters), parameters, strict=True))
        function = s.Lambda(parameters, n.required_count(node), s.Constant(None))
        outer, held = self._lambda, self._held
        self._lambda, self._held = function, 0
        body = self._with(_Ranges.ARRAYS, node.body, RESULT)
        function.body = self._handed_back(self._root(node.body, body))
        self._lambda, self._held = outer, held
        if self._watcher:
            function.body = self._watcher.call(node, parameters, function.body, outer is None)
        return function

    def _handed_back(self, step: s.Step) -> s.Step:
        if isinstance(step, s.Constant) and step.value is MISSING:
            return s.Constant(None)
        if isinstance(step, s.Variable) and not step.holds:
            return s.Invoke(runtime.given, [step])
        return step

    def _call(self, node: n.Call, kind: str) -> s.Step:
        name, count = node.name, len(node.arguments)
        builtin = BUILTINS.get(name)
        if builtin is None or name in ("LET", "LAMBDA"):
            return _refusal(f"{name} is not supported")
        if self.place.stored and builtin.prefix and not node.prefixed:
            # Without its prefix, it is a name from before Excel had a function of that spelling.
            if self.host.find_name(name, self.place.sheet):
                return self._intersected(self._apply(n.Name(name), node.arguments, kind), kind)
            if name not in _SPELLED_AS_SYMBOLS:
                return self._name(n.Name(name, may_be_builtin=False), called=True)
        if not builtin.accepts(count):
            return _refusal(arity_problem(name, count, builtin.fewest, builtin.most))
        if "l" in builtin.kinds:
            return self._choice(builtin, node.arguments, kind)
        if not count and self.place.plain and self._ranges is _Ranges.INTERSECT:
            if name == "ROW":
                return s.Invoke(float, [s.ROW])
            if name == "COLUMN":
                return s.Invoke(self.host.own_column, [])
        operands = self._stacked(node.arguments, partial(self._argument, builtin, kind))
        if name == "REDUCE":
            self._receive(node.arguments[0], partial(_parameter_of, operands[-1], 0), ANYTHING)
            if kind in SCALAR_KINDS:
                _note_totals_read(operands[-1])
        call = self._builtin(name, operands)
        if self._ranges is _Ranges.INTERSECT and name in ("ROW", "COLUMN"):
            return s.Invoke(first_of, [call])
        step: s.Step = call
        if builtin.has("blank-tail") and self.host.fast and self._has_whole_columns:
            step = on_used_rows(self.host, call)
        if name in ("SUM", "SUMPRODUCT") and self.host.fast and not self._watcher:
            from xllambda.engine.compiler.matching_sums import from_an_index  # slow to import

            step = from_an_index(self.host, call, step)
        return self._intersected(step, kind)

    def _builtin(self, name: str, operands: list[s.Step]) -> s.Call:
        builtin = BUILTINS[name]
        if self._lambda:
            self._lambda.calls |= builtin.calls
        return s.Call(name, self.host.caller(builtin, len(operands)), operands)

    def _argument(self, builtin: Builtin, place: str, position: int, node: n.Node) -> s.Step:
        kind = builtin.kind(position)
        is_read = place in SCALAR_KINDS and self._ranges is _Ranges.ARRAYS
        is_picked = builtin.name == "TRANSPOSE" or (builtin.name == "INDEX" and is_read)
        if is_picked and not position and type(node) is n.Local:
            return self.step(node, PICKED)
        if builtin.name == "REDUCE" and not position:
            return self._passed(node)
        if kind in "NI":  # these refuse a range, rather than intersect it
            is_one_cell = isinstance(node, n.Reference) and not node.last
            return self.step(node, ONE_VALUE if is_one_cell else ANYTHING)
        if builtin.name == "TYPE" and self._ranges is _Ranges.INTERSECT:
            return self.step(node, ONE_VALUE)
        if builtin.name == "INDEX" and position and self._is_old_style_position(node):
            return s.Invoke(unboxed, [self.step(node, kind)])
        if kind in SCALAR_KINDS or self._ranges is _Ranges.ARRAYS:
            return self.step(node, kind)
        if builtin.version >= "2021":
            return self._with(_Ranges.ARRAYS, node, kind)
        if builtin.keeps_arrays(position):
            return self._with(_Ranges.INTERSECT_IN_IF, node, kind)
        return self.step(node, kind)

    def _is_old_style_position(self, node: n.Node) -> bool:
        """Outside dynamic arrays, INDEX takes the array of one that ROW() gives for a number."""
        if not self.place.stored or self.place.dynamic or self._lambda:
            return False
        calls = () if self._ranges is _Ranges.INTERSECT else ("ROW", "COLUMN")
        return any(
            isinstance(part, n.Name) or (isinstance(part, n.Call) and part.name in calls)
            for part in n.walk(node)
        )

    def _choice(self, builtin: Builtin, arguments: list[n.Node], kind: str) -> s.Step:
        """Lower IF or one of its kin. What they choose goes on to the place where they stand."""
        name, outer = builtin.name, self._ranges
        if name in ("IF", "IFERROR", "IFNA") and outer is _Ranges.INTERSECT_IN_IF:
            self._ranges = _Ranges.INTERSECT
        if name == "IF":
            test = self.step(arguments[0], ONE_VALUE)
            branches = [self._branch(branch, kind) for branch in arguments[1:]]
            step: s.Step = self._if(test, *branches)
        elif name == "CHOOSE":
            step = self._choose(arguments, kind)
        elif name in ("IFERROR", "IFNA"):
            step = self._catch("ISERROR" if name == "IFERROR" else "ISNA", arguments, kind)
        else:
            step = self._first_match(name, arguments, kind)
        self._ranges = outer
        return step

    def _branch(self, node: n.Node, kind: str) -> s.Step:
        step = self._handed_back(self.step(node, kind))
        return self._watcher.branch(node, step) if self._watcher else step

    def _if(self, test: s.Step, then: s.Step, otherwise: s.Step | None = None) -> s.If:
        caller = self.host.caller(BUILTINS["IF"], 3)
        return s.If(caller, test, then, otherwise or s.Constant(False))

    def _choose(self, arguments: list[n.Node], kind: str) -> s.Step:
        index, read = self.host.variable(), s.Invoke(value_of, [self.step(arguments[0], "v")])
        options: list[s.Step] = []
        for number, argument in enumerate(arguments[1:], 1):
            option = self._branch(argument, kind)
            is_free = isinstance(option, s.Constant | s.Variable | s.MakeRange)
            options.append(option if is_free else s.Option(index, number, option))
        return s.Let([(index, read)], self._builtin("CHOOSE", [index, *options]))

    def _catch(self, test: str, arguments: list[n.Node], kind: str) -> s.Step:
        attempt = self.host.variable()
        read = s.Invoke(runtime.attempted, [self.step(arguments[0], "v")])
        fallback = s.Invoke(runtime.attempted, [self._branch(arguments[1], ONE_VALUE)])
        return s.Let([(attempt, read)], self._if(self._builtin(test, [attempt]), fallback, attempt))

    def _first_match(self, name: str, arguments: list[n.Node], kind: str) -> s.Step:
        """IFS and SWITCH evaluate all their arguments, whichever they choose."""
        results = result_positions(name, len(arguments))
        operands = [
            self._handed_back(self.step(argument, kind if at in results else ONE_VALUE))
            for at, argument in enumerate(arguments)
        ]
        call = self._builtin(name, operands)
        if self._watcher:
            return self._watcher.first_match(call, {at: arguments[at] for at in results})
        return call


def _parameter_of(function: s.Step | None, position: int) -> s.Variable | None:
    if isinstance(function, s.Lambda) and position < len(function.parameters):
        return function.parameters[position]
    return None


def _parameter_by_name(link: s.Link | None, position: int) -> s.Variable | None:
    with suppress(XllambdaError):  # it matters only if it is called
        return _parameter_of(link.definition() if link else None, position)
    return None


def _note_totals_read(function: s.Step) -> None:
    """A fold's result is read. If each total is too, an item that becomes one needs no cell."""
    if isinstance(function, s.Lambda) and len(function.parameters) == 2:
        total, item = function.parameters
        if total.uses <= SCALAR_KINDS | {RESULT}:
            item.uses = {ONE_VALUE if use == RESULT else use for use in item.uses}


def _undefined(host: Host, place: Place, name: str) -> Value:
    hint = did_you_mean(name, [*BUILTINS, *host.spellings()])
    where = f"in {place.definition}: " if place.definition else ""
    runtime.refuse(f"{where}the name {name} is not defined{hint}")
