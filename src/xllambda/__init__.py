"""Generate Excel LAMBDA functions and prove them right without Excel."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xllambda.errors import (
    EvaluationError,
    ExcelError,
    FileError,
    InputError,
    LimitError,
    XllambdaError,
)

if TYPE_CHECKING:
    from xllambda.knn.predict import classify, regress
    from xllambda.project.building.build import build, verify
    from xllambda.project.checks import Check
    from xllambda.project.exchange.diff import diff
    from xllambda.project.exchange.extract import extract
    from xllambda.project.exchange.inject import inject
    from xllambda.project.fmt import fmt
    from xllambda.project.gist import gist
    from xllambda.project.library import Cells, Library, evaluate, load
    from xllambda.project.lint import lint
    from xllambda.project.live_workbook import Workbook
    from xllambda.project.profiling import Profile
    from xllambda.project.recalc import recalc
    from xllambda.project.scaffold import init
    from xllambda.project.tracing import Trace

__version__ = "0.2.2"
__all__ = [
    "Cells",
    "Check",
    "EvaluationError",
    "ExcelError",
    "FileError",
    "InputError",
    "Library",
    "LimitError",
    "Profile",
    "Trace",
    "Workbook",
    "XllambdaError",
    "build",
    "classify",
    "diff",
    "evaluate",
    "extract",
    "fmt",
    "gist",
    "init",
    "inject",
    "lint",
    "load",
    "recalc",
    "regress",
    "verify",
]

# Imported on first use, so that `--help` and the pytest plugin do not wait for NumPy.
_HOMES = {
    "project.building.build": ("build", "verify"),
    "knn.predict": ("classify", "regress"),
    "project.checks": ("Check",),
    "project.library": ("Cells", "Library", "evaluate", "load"),
    "project.profiling": ("Profile",),
    "project.tracing": ("Trace",),
    "project.lint": ("lint",),
    "project.live_workbook": ("Workbook",),
    "project.recalc": ("recalc",),
    "project.scaffold": ("init",),
    "project.exchange.diff": ("diff",),
    "project.exchange.extract": ("extract",),
    "project.fmt": ("fmt",),
    "project.gist": ("gist",),
    "project.exchange.inject": ("inject",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = found = getattr(import_module(f"xllambda.{home}"), name)
            return found
    raise AttributeError(f"module 'xllambda' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
