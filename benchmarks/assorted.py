"""Many short formulas of the kinds that people write, summed up by kind."""

import statistics
import sys
from pathlib import Path

from engines import Timing
from evaluators import is_answer, peers_times
from models import Model
from workloads import ledger

from xllambda.project.sources import definitions_in
from xllambda.syntax import nodes as n
from xllambda.syntax.parser import parse

FORMULAS = Path(__file__).with_name("assorted.txt")
NAMES = {each.name: each for each in definitions_in(FORMULAS.with_suffix(".lambda"))}


def _formulas_by_kind():
    kinds = {}
    for line in FORMULAS.read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            formulas = kinds[line[2:]] = []
        elif line[:1].isdigit():
            size, formula = line.split(maxsplit=1)
            formulas.append((int(size), formula))
    return kinds


def _names_in(tree, found):
    for node in n.walk(tree):
        if isinstance(node, n.Name) and node.name in NAMES and node.name not in found:
            found[node.name] = NAMES[node.name]
            _names_in(NAMES[node.name].body, found)
    return found


def _model(size, line):
    is_filled = line.startswith("E2: ")
    formula = line.removeprefix("E2: ").replace("$n", str(size)).replace("$last", str(size + 1))
    rows = ledger(size) if is_filled or "$last" in line else []
    names = list(_names_in(parse(formula), {}).values())
    return Model({f"E2:E{size + 1}" if is_filled else "F1": formula}, rows, names)


def _ratio(bench, size, line):
    """Return None if no peer confirms our answer."""
    model = _model(size, line)
    path = bench.save(model)
    ours = bench.time("xllambda", path, model)
    if not isinstance(ours, Timing) or not is_answer(model, ours.values):
        bench.fail(line)
        return None
    left_out = {} if line.startswith("E2: =") else {"formualizer": "it has no LAMBDAs"}
    times = peers_times(bench, path, model, ours, left_out)
    if not times:
        return None
    ratio = min(times.values()) / ours.seconds
    print(f"{ratio:6.1f} {line[:110]}", file=sys.stderr)
    return ratio


def assorted_speed(bench):
    bench.table("Kind", "Formulas", "At least 2", "From 1 to 2", "Under 1", "Median", "Lowest")
    for kind, formulas in _formulas_by_kind().items():
        ratios = [ratio for size, line in formulas if (ratio := _ratio(bench, size, line))]
        if ratios:
            twice, level = (sum(ratio >= least for ratio in ratios) for least in (2, 1))
            counts = len(ratios), twice, level - twice, len(ratios) - level
            bench.row(kind, *counts, f"{statistics.median(ratios):.1f}", f"{min(ratios):.1f}")
