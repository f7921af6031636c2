"""A project's Python reference, and its hooks: `checks`, `sheets` and `workbooks`."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from xllambda.errors import InputError
from xllambda.project.checks import Check
from xllambda.project.settings import Project
from xllambda.project.workbook_lint import cell_problems
from xllambda.syntax.lint import Linter
from xllambda.syntax.module import Definition
from xllambda.syntax.source import raise_errors
from xllambda.xlsx.names import as_module
from xllambda.xlsx.writer import Draft

_MAX_SHEET_NAME = 31


class Hooks:
    """Runs the reference, if the project has one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_file = project.reference.endswith(".py")
        self._module = self._load() if project.reference else None

    def checks(self) -> list[Check]:
        if self._module is None:
            return []
        with self._running():
            if not hasattr(self._module, "checks"):
                raise TypeError("it must define checks(), which yields each Check")
            checks = list(self._module.checks())
            for check in checks:
                if not isinstance(check, Check):
                    raise TypeError(f"checks() gave {check!r:.60}, which is not a Check")
            return [check.as_cells() for check in checks]

    def add_sheets(self, draft: Draft, reserved: Sequence[str]) -> None:
        """`reserved` has the names of the sheets that come after."""
        if hook := getattr(self._module, "sheets", None):
            sheets, names = len(draft.book.sheets), len(draft.book.names)
            with self._running():
                hook(draft)
            self._lint(draft, sheets, names, reserved)

    def workbooks(self, definitions: Sequence[Definition]) -> dict[str, Draft]:
        if not (hook := getattr(self._module, "workbooks", None)):
            return {}
        with self._running():
            drafts = dict(hook(definitions))
            if not all(isinstance(draft, Draft) for draft in drafts.values()):
                raise TypeError("workbooks() must give pairs of a name and a Draft")
        for draft in drafts.values():
            self._lint(draft, 0, len(draft.book.names))
        return drafts

    def _lint(self, draft: Draft, sheets: int, names: int, reserved: Sequence[str] = ()) -> None:
        """Check the sheets and names from these on. Both engines may agree on what Excel refuses."""
        book, file = draft.book, self._project.reference
        titles = [sheet.name for sheet in book.sheets]
        for what, labels in (
            ("sheet", [*titles, *reserved]),
            ("name", [n.label for n in book.names]),
        ):
            for label, count in Counter(map(str.upper, labels)).most_common(1):
                if count > 1:
                    raise InputError(f"{file}: the workbook would have the {what} {label} twice")
        if not titles or max(map(len, titles)) > _MAX_SHEET_NAME:
            raise InputError(f"{file}: a workbook needs sheets, named in at most 31 characters")
        places = book.places()
        places = places._replace(sheets={*places.sheets, *map(str.upper, reserved)})
        linter = Linter(dict.fromkeys(book.defined), places=places)
        raise_errors(linter.definitions(as_module(book.names[names:], file).definitions))
        raise_errors(cell_problems(book.sheets[sheets:], linter, file)[0])

    def _load(self) -> ModuleType:
        project = self._project
        with self._running():
            if not self._is_file:
                return importlib.import_module(project.reference)
            path = Path(project.root, project.reference).resolve()
            module = sys.modules["_xllambda_reference"] = ModuleType("_xllambda_reference")
            module.__file__ = str(path)
            # Compiled afresh: cached bytecode would miss an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
            return module

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Let the reference import its neighbours, and report its failures by file and line."""
        root = str(self._project.root.resolve())
        if self._is_file:
            sys.path.insert(0, root)
        try:
            # If it moves, the build's files must not.
            with chdir(Path.cwd()), _no_silent_exit():
                yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # even sys.exit(0), which would pass for success
            frames = traceback.extract_tb(error.__traceback__)
            places = [
                f"{frame.filename}:{frame.lineno}"
                for frame in frames
                if frame.filename.startswith(root) and frame.filename != __file__
            ]
            place = places[-1] if places else self._project.reference
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{place}: the reference failed: {cause}") from error
        finally:
            if self._is_file:
                sys.path.remove(root)


@contextmanager
def _no_silent_exit() -> Iterator[None]:
    """`os._exit(0)` cannot be caught, and would pass for success. Have it act as `sys.exit`."""
    usual, process = os._exit, os.getpid()

    def guarded(status: int) -> NoReturn:
        if status == 0 and os.getpid() == process:  # a forked worker ends so, and must
            raise SystemExit("os._exit(0)")
        usual(status)

    os._exit = guarded
    try:
        yield
    finally:
        os._exit = usual
