"""Defined names: finding the one in scope, and evaluating it no more often than needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial

from xllambda.engine.compiler import runtime
from xllambda.engine.compiler.compiling import (
    RUNS_UNTIL_COMPILED,
    Code,
    closure_of,
    code_of,
    cold_code,
    lowering,
)
from xllambda.engine.compiler.host import Host, Place
from xllambda.engine.compiler.lowering import Lowering
from xllambda.engine.compiler.steps import Lambda, Link, Step
from xllambda.engine.sheets.dependencies import Dependencies, Memoised
from xllambda.engine.values.limits import OutOfTime, check_time
from xllambda.engine.values.types import MISSING, Value
from xllambda.errors import EvaluationError
from xllambda.syntax import nodes as n
from xllambda.syntax.module import Definition
from xllambda.syntax.parser import parse
from xllambda.xlsx.book import DefinedName

_BUILT_IN = "_XLNM."  # Excel stores Print_Area and its kin so, and formulas may leave it off


class Named(Memoised):
    """One name. A workbook's is parsed only when a formula reaches it."""

    def __init__(self, names: Names, source: DefinedName | Definition) -> None:
        super().__init__()
        self._names = names
        self._host = names.host
        self._links: dict[int, Link] = {}
        self._open_for: set[object] = set()
        self.define(source)

    def define(self, source: DefinedName | Definition) -> None:
        self.source = source
        self.__dict__.pop("tree", None)
        self._code: Code | None = None
        self._closure: runtime.Closure | None = None
        self._step: Step | None = None
        self._calls = 0
        self._unlink()
        self.forget()

    def assign(self, value: Value) -> None:
        self.define(self.source)
        self.tree, self._code, self._calls = n.Missing(), lambda _: value, RUNS_UNTIL_COMPILED

    def forget(self) -> None:
        self._known: Value = MISSING
        self._known_for: object = None  # a cell, if the value is not that of every cell

    @cached_property
    def tree(self) -> n.Node:
        if isinstance(self.source, Definition):
            return self.source.body
        return parse(self.source.text, "name", stored=True, definition=self.source.name)

    def _lowering(self) -> Lowering:
        # In a file, even a sheet's own name spells out the sheet of the local names that it uses.
        stored = isinstance(self.source, DefinedName)
        sheet = None if stored else self.source.sheet
        place = Place(sheet, definition=self.source.name, stored=stored)
        return lowering(self._host, place)

    def _lowered(self) -> Step:
        return self._lowering().formula(self.tree)

    def _compile_value(self) -> Code:
        lowered = self._lowering()
        step = lowered.formula(self.tree)
        if self._calls < RUNS_UNTIL_COMPILED:
            return cold_code(lowered, step)
        return code_of(self._host, self.source.name, step)

    def value(self) -> Value:
        if isinstance(self.tree, n.Lambda):
            return self._function()
        host, names = self._host, self._names
        self.users.add(names.dependencies.reader)
        if self._known is not MISSING and self._known_for is None:
            return self._known
        cell = host.sheet, host.row, host.column, host.round
        if self._known is not MISSING and self._known_for == cell:
            host.positional = True
            return self._known
        return self._evaluated(cell)

    def _evaluated(self, cell: object) -> Value:
        host, dependencies = self._host, self._names.dependencies
        if cell in self._open_for:
            raise EvaluationError(f"circular reference: the name {self.source.name} needs itself")
        check_time()
        self._calls += 1
        if self._code is None or self._calls == RUNS_UNTIL_COMPILED:
            self._code = self._compile_value()
        volatile, positional, reader = host.volatile, host.positional, dependencies.reader
        host.volatile, host.positional, dependencies.reader = False, False, self
        self._open_for.add(cell)
        try:
            value = self._code(host.row)
            if not host.volatile:
                is_shared = not host.positional and not self._names.are_unsettled
                self._known, self._known_for = value, None if is_shared else cell
            return value
        except OutOfTime as error:
            error.running = error.running or self.source.name
            raise
        finally:
            self._open_for.discard(cell)
            host.volatile |= volatile
            host.positional |= positional
            dependencies.reader = reader

    def _definition(self) -> Step:
        self._step = self._step or self._lowered()
        return self._step

    def _function(self) -> runtime.Closure:
        if not (self._closure and self._closure.is_compiled):
            step = self._definition()
            assert isinstance(step, Lambda)
            self._closure = closure_of(self._host, self.source.name, step)
        return self._closure

    def link(self, count: int) -> Link:
        if count not in self._links:
            connect = partial(self._connect, count)
            self._links[count] = Link(self.source.name, connect, self._definition, self._lowered)
        return self._links[count]

    def _connect(self, count: int) -> Callable[..., Value]:
        code = runtime.entry(self.value(), count)
        if self._closure and self._closure.is_compiled:
            self._links[count].code = code
        return code

    def _unlink(self) -> None:
        for link in self._links.values():
            link.code = None


class Names:
    """Later sources win over earlier ones of the same name and scope."""

    def __init__(
        self, host: Host, dependencies: Dependencies, sources: Iterable[DefinedName | Definition]
    ) -> None:
        self.host = host
        self.dependencies = dependencies
        self.are_unsettled = False  # while a circle is iterated, no value holds for other cells
        self._names = {_key(source): Named(self, source) for source in sources}

    def find(self, key: str, sheet: str | None) -> Named | None:
        key = key.removeprefix(_BUILT_IN)
        return self._names.get(((sheet or "").upper(), key)) or self._names.get(("", key))

    def spellings(self) -> list[str]:
        return [named.source.name for named in self._names.values()]

    def definitions(self) -> list[Definition]:
        sources = [named.source for named in self._names.values()]
        return [source for source in sources if isinstance(source, Definition)]

    def redefine(self, definition: Definition) -> None:
        self._names[_key(definition)].define(definition)

    def forget(self) -> None:
        for named in self._names.values():
            named.forget()


def _key(source: DefinedName | Definition) -> tuple[str, str]:
    return (source.sheet or "").upper(), source.name.upper().removeprefix(_BUILT_IN)
