"""Evaluating formulas and calling LAMBDAs from Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xllambda.engine.compiler.observer import Observer
from xllambda.engine.functions.preparing import function_in
from xllambda.engine.sheets.calculation import DEFAULT_TIMEOUT, Calculation
from xllambda.engine.values.context import DEFAULT_LOCALE, current
from xllambda.engine.values.python import as_rows, from_python, to_python
from xllambda.engine.values.references import value_of
from xllambda.engine.values.types import MISSING, Function, Ref, Value
from xllambda.errors import EvaluationError, InputError, did_you_mean
from xllambda.syntax import nodes as n
from xllambda.syntax.catalogue import BUILTINS, arity_problem
from xllambda.syntax.lint import Linter
from xllambda.syntax.module import Definition, by_name
from xllambda.syntax.parser import parse
from xllambda.syntax.source import raise_errors
from xllambda.xlsx.book import Book, DefinedName, Sheet

# What reads files is imported only where there are some, so that `eval` starts sooner.
if TYPE_CHECKING:
    from xllambda.files import PathLike

# Told of each new Library, so that the pytest plugin can watch whatever the tests load.
LISTENERS: list[Callable[[Calculation], None]] = []


@dataclass(frozen=True)
class Cells:
    """Wraps an argument to pass it as a range of cells, for LAMBDAs that use `:` or COUNTIF on it."""

    values: Any


class _PythonFunction(Function):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def call(self, arguments: list[Value]) -> Value:
        values = [to_python(value_of(argument)) for argument in arguments]
        try:
            return from_python(self.function(*values), current().book.dates_from_1904)
        except Exception as error:
            raise EvaluationError(f"the Python function passed in raised {error!r}") from error


class Library:
    """Named LAMBDAs, called like Python functions: `library.KNN(x, trn, 5)`, `library["A.B"](1)`.

    Numbers come back as floats, arrays as lists of rows, and errors as ExcelError. `...` stands
    for an omitted argument.
    """

    def __init__(self, calculation: Calculation) -> None:
        self._calculation = calculation
        for listener in LISTENERS:
            listener(calculation)

    def __getitem__(self, name: str) -> _Member:
        return _Member(self, name)

    def __getattr__(self, name: str) -> _Member:
        # Tools such as Hypothesis and IPython probe for hooks, so an unknown name must not answer.
        defined = [] if name.startswith("__") else self._calculation.names.spellings()
        if not any(f"{known}.".upper().startswith(f"{name}.".upper()) for known in defined):
            raise AttributeError(f"{name} is not defined{did_you_mean(name, defined)}")
        return _Member(self, name)

    def call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Call a LAMBDA. Keywords are its parameters' names."""
        calculation = self._calculation
        named = calculation.names.find(name.upper(), calculation.sheet.current.name)
        if named is None:
            raise InputError(
                f"{name} is not defined{did_you_mean(name, calculation.names.spellings())}"
            )
        given = _in_order(name, named.tree, list(arguments), keywords)
        with _calling_back(calculation, given):
            return to_python(calculation.call(name, [_value(calculation, item) for item in given]))

    def evaluate(self, formula: str, /, **values: Any) -> Any:
        """Evaluate a typed formula, in which each keyword is a name for its value.

        One that is a name of the workbook holds in all its cells too, for this evaluation.
        """
        tree, calculation = parse(formula), self._calculation
        names = [*calculation.names.spellings(), *calculation.tables, *values]
        known = dict.fromkeys(map(str.upper, names)) | by_name(calculation.names.definitions())
        raise_errors(Linter(known).problems(tree, formula, "formula"))
        inputs = {name: values.pop(name) for name in list(values) if _is_input(calculation, name)}
        if inputs:
            calculation = _with_inputs(calculation, inputs)
        if not values:
            return to_python(calculation.evaluate(tree))
        body = formula.strip().removeprefix("=")
        code = calculation.compile(parse(f"LAMBDA({', '.join(values)}, {body}\n)"))
        arguments = [_value(calculation, value) for value in values.values()]
        with _calling_back(calculation, values.values()):
            return to_python(calculation.run(lambda: function_in(code()).call(arguments.copy())))


@contextmanager
def _calling_back(calculation: Calculation, arguments: Iterable[Any]) -> Iterator[None]:
    count = sum(map(callable, arguments))
    calculation.python_functions += count
    try:
        yield
    finally:
        calculation.python_functions -= count


def _value(calculation: Calculation, argument: Any) -> Value:
    from_1904 = calculation.book.dates_from_1904
    if isinstance(argument, Cells):
        sheet, rows = Sheet("Argument"), as_rows(from_python(argument.values, from_1904))
        sheet.put_rows(1, 1, rows)
        return Ref(calculation.loose_sheet(sheet), 1, 1, len(rows), len(rows[0]))
    if argument is ...:
        return MISSING
    return _PythonFunction(argument) if callable(argument) else from_python(argument, from_1904)


def _is_input(calculation: Calculation, name: str) -> bool:
    named = calculation.names.find(name.upper(), calculation.sheet.source.name)
    return named is not None and isinstance(named.source, DefinedName)


def _with_inputs(calculation: Calculation, inputs: dict[str, Any]) -> Calculation:
    """Set the cells of each name, so that formulas which use their address see it too."""
    changed = calculation.copy()
    changed.observer = calculation.observer
    for name, argument in inputs.items():
        value, found = _value(changed, argument), calculation.locate(n.Name(name))
        if found is None:
            changed.python_functions += callable(argument)
            changed.assign(name, value)
            continue
        sheet, (top, left, bottom, right) = found
        rows = as_rows(value_of(value))
        height, width = bottom - top + 1, right - left + 1
        if (len(rows), len(rows[0])) != (height, width) or isinstance(value, Function):
            raise InputError(
                f"{name} names {height} by {width} cells of the workbook, and needs as many values"
            )
        changed.set_values(sheet.source.name, top, left, rows)
    return changed


class _Member:
    """A name, or the first parts of a dotted one."""

    def __init__(self, library: Library, name: str) -> None:
        self.__library, self.__name = library, name

    def __getattr__(self, part: str) -> _Member:
        if part.startswith("__"):
            raise AttributeError(part)
        return getattr(self.__library, f"{self.__name}.{part}")

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.__library.call(self.__name, *arguments, **keywords)


def _in_order(name: str, tree: n.Node, arguments: list[Any], keywords: dict[str, Any]) -> list[Any]:
    parameters = [p.name.upper() for p in tree.parameters] if isinstance(tree, n.Lambda) else []
    positional = len(arguments)
    for keyword, value in keywords.items():
        if keyword.upper() not in parameters[positional:]:
            raise InputError(f"{name} has no parameter {keyword} that is still to be given")
        at = parameters.index(keyword.upper())
        arguments += [...] * (at + 1 - len(arguments))
        arguments[at] = value
    if isinstance(tree, n.Lambda) and not n.required_count(tree) <= len(arguments) <= len(
        parameters
    ):
        raise InputError(
            arity_problem(name, len(arguments), n.required_count(tree), len(parameters))
        )
    return arguments


def _surroundings(
    sources: Sequence[PathLike], workbook: PathLike | None, locale: str | None
) -> tuple[Book, str]:
    """Return the workbook and the locale. What is not given comes from a project among the sources."""
    projects = []
    if sources:
        from xllambda.project.sources import project_at

        projects = [project for project in map(project_at, sources) if project]
    workbook = workbook or next((p.workbook for p in projects if p.workbook), None)
    locale = locale or (projects[0].locale if projects else DEFAULT_LOCALE)
    if workbook is None:
        return Book(), locale
    from xllambda.xlsx.reader import read_book

    return read_book(workbook), locale


def load(
    source: PathLike | None = None,
    *,
    workbook: PathLike | None = None,
    locale: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    observer: Observer | None = None,
) -> Library:
    """Load the LAMBDAs of a project directory, module file or workbook, or the bundled ones.

    They can read the cells and tables of `workbook`, which for a project is its fixture by default.
    """
    from xllambda.project.sources import bundled_definitions, definitions_in, is_workbook

    definitions: Sequence[Definition] = ()
    if source is None:
        definitions = bundled_definitions()
    elif not is_workbook(source):
        definitions = definitions_in(source, timeout)
    elif workbook is None:
        workbook = source
    else:
        raise InputError(f"{source} is a workbook, so no other can go with it")
    book, locale = _surroundings([] if source is None else [source], workbook, locale)
    return Library(
        Calculation(book, definitions, timeout=timeout, observer=observer, locale=locale)
    )


def stands_alone(formula: str) -> bool:
    """Whether a formula can use no name and no cell."""
    return not any(
        isinstance(node, n.Name | n.Reference | n.TableReference)
        or (isinstance(node, n.Call) and node.name == "INDIRECT")
        for node in n.walk(parse(formula))
    )


def _bundled_for(trees: Iterable[n.Node], defined: set[str]) -> Sequence[Definition]:
    """The bundled library is rendered only if a formula has a name that nothing else defines."""
    if not n.names_used(*trees) - defined - set(BUILTINS):
        return ()
    from xllambda.project.sources import bundled_definitions

    return bundled_definitions()


def evaluate(
    formula: str,
    *,
    modules: PathLike | Iterable[PathLike] = (),
    workbook: PathLike | None = None,
    locale: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    observer: Observer | None = None,
) -> Any:
    """Return the value of one typed formula.

    Names are looked for in the modules, then in the workbook, then in the bundled library.
    """
    paths: Sequence[PathLike] = ()
    definitions: Sequence[Definition] = ()
    if modules != ():
        from xllambda.project.sources import as_paths, definitions_in

        paths = as_paths(modules)
        definitions = definitions_in(paths, timeout)
    book, locale = _surroundings(paths, workbook, locale)
    defined = book.defined | set(by_name(definitions))
    fallback = _bundled_for([parse(formula), *(d.body for d in definitions)], defined)
    calculation = Calculation(
        book, definitions, fallback=fallback, timeout=timeout, observer=observer, locale=locale
    )
    try:
        return Library(calculation).evaluate(formula)
    finally:
        calculation.drop_caches()  # it has cycles, so it is not freed at once
