"""Inside its domain a fast path answers, and answers as the general path does."""

import math
import os
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from support import same

from xllambda import Library
from xllambda.engine.functions import bridge, cash_flows, scalar_paths
from xllambda.engine.sheets.calculation import Calculation

FAST, PLAIN = (Library(Calculation(fast=fast)) for fast in (True, False))
ROUNDS = max(1, int(os.environ.get("EXAMPLES", "0")) // 20)
ROWS = 40  # enough for a kernel


def spread(chance, low, high):
    return math.exp(chance.uniform(math.log(low), math.log(high)))


def sample(chance):
    return [[chance.gauss(50, 20)] for _ in range(chance.choice([4, 9, 60, 200]))]


DRAWS = {
    "p": lambda c: c.choice([c.random(), spread(c, 1e-60, 1), 1 - spread(c, 1e-14, 1)]),
    "alpha": lambda c: c.choice([c.random(), spread(c, 1e-11, 1)]),
    "share": lambda c: c.uniform(0.2, 0.8),
    "x": lambda c: c.choice([c.uniform(0, 9), spread(c, 1e-9, 1e4)]),
    "z": lambda c: c.choice([c.gauss(0, 2), c.uniform(-40, 40)]),
    "shape": lambda c: c.choice([1.0, c.uniform(0.5, 9), spread(c, 0.01, 1e4)]),
    "scale": lambda c: spread(c, 0.1, 10),
    "df": lambda c: c.choice([c.randint(2, 30), spread(c, 2, 1e4)]),
    "k": lambda c: c.choice([0, c.randint(0, 40), c.uniform(0, 40)]),
    "n": lambda c: c.choice([40, c.uniform(40, 300)]),
    "rate": lambda c: c.choice([c.uniform(0.001, 0.2), spread(c, 1e-12, 1)]),
    "money": lambda c: c.uniform(-1e5, 1e5),
}
# Names, and the arguments of each call. FLAG is tried both ways.
ON_SCALARS = {
    "LOGNORM.DIST": "x, z, scale, FLAG",
    "LOGNORMDIST": "x, z, scale",
    "LOGNORM.INV LOGINV": "p, z, scale",
    "WEIBULL.DIST WEIBULL": "x, scale, shape, FLAG",
    "GAMMA.DIST GAMMADIST": "x, shape, scale, FLAG",
    "GAMMA.INV GAMMAINV": "p, shape, scale",
    "CHISQ.DIST": "x, df, FLAG",
    "CHISQ.DIST.RT CHIDIST T.DIST.2T": "x, df",
    "CHISQ.INV CHISQ.INV.RT CHIINV T.INV T.INV.2T TINV": "p, df",
    "BETA.DIST": "p, shape, scale, FLAG; z, scale, shape, FLAG, -50, n + 1",
    "BETADIST": "p, shape, scale; z, scale, shape, -50, n + 1",
    "BETA.INV BETAINV": "alpha, shape, scale; alpha, scale, shape, 2, n",
    "T.DIST": "z, df, FLAG; money, 1.5, FLAG",
    "T.DIST.RT": "z, df",
    "TDIST": "x, df, 1; x, df, 2",
    "CONFIDENCE CONFIDENCE.NORM CONFIDENCE.T": "alpha, scale, df",
    "F.DIST": "x, df, n, FLAG; x, k + 1, df, FLAG",
    "F.DIST.RT FDIST": "x, df, k + 1",
    "F.INV": "p, df, k + 1",
    "F.INV.RT FINV": "alpha, df, k + 1",
    "POISSON.DIST POISSON": "k, x, FLAG; df, df + x, FLAG",
    # The library's binomial sums lose their digits below 1E-240, so these stay above that.
    "BINOM.DIST BINOMDIST": "k, n, share, FLAG; k, df + 40, p / df, TRUE; 40, 40, share, FLAG",
    "BINOM.INV CRITBINOM": "df, share, alpha; k, p, share",
    "NEGBINOM.DIST": "k, n, share, FLAG; df, n, p, TRUE",
    "NEGBINOMDIST": "k, n, share",
    "HYPGEOM.DIST": "k, 40, n, n + df, FLAG",
    "EVEN ODD GAMMA FISHERINV ERF ERF.PRECISE ERFC ERFC.PRECISE": "z",
    "GAMMALN GAMMALN.PRECISE": "x",
    "FISHER": "p; -p",
    "ERF": "z, x",
    "STANDARDIZE": "x, z, scale",
    "EFFECT NOMINAL": "rate, df",
    "SYD": "money, x, n, share * n",
    "FV PV PMT": "rate, n, money; -rate / 9, n, x, money, 1; 0.01, 12, money, x, 0",
}
ON_SAMPLES = {
    "PERCENTILE PERCENTILE.INC": "ys, p; ys, {0,0.5,1}",
    "PERCENTILE.EXC": "ys, share",
    "QUARTILE QUARTILE.INC": "ys, {0,1,2.5,3,4}",
    "QUARTILE.EXC": "ys, {1,2,3.9}",
    "GEOMEAN": "ABS(ys), x",
    "DEVSQ": "ys",
    "CORREL PEARSON RSQ COVAR COVARIANCE.P COVARIANCE.S SLOPE INTERCEPT": (
        "ys, xs; ys * scale, TOROW(xs) + 1E+6; xs * 3 + 1, xs"
    ),
    "FORECAST FORECAST.LINEAR": "z, ys, xs; xs, ys, xs",
    "NPV": "rate, ys; -rate / 9, ys, money",
}


def calls(table):
    return [
        f"{name}({arguments})"
        for names, lists in table.items()
        for name in names.split()
        for written in lists.split("; ")
        for arguments in sorted({written.replace("FLAG", flag) for flag in ("TRUE", "FALSE")})
    ]


def drawn(chance):
    return {name: float(draw(chance)) for name, draw in DRAWS.items()}


def columns(chance):
    rows = [drawn(chance) for _ in range(ROWS)]
    return {name: [[row[name]] for row in rows] for name in DRAWS}


def assert_answered(formula, values, monkeypatch):
    expected = PLAIN.evaluate(formula, **values)
    with monkeypatch.context() as patch:
        patch.setattr(bridge, "function", lambda name: pytest.fail(f"{formula} declined {values}"))
        assert same(expected, FAST.evaluate(formula, **values)), values


@pytest.mark.parametrize("formula", calls(ON_SCALARS))
def test_on_scalars_and_over_arrays(formula, monkeypatch):
    chance = Random(formula)
    for _ in range(ROUNDS):
        for values in (drawn(chance), drawn(chance), columns(chance)):
            assert_answered(formula, values, monkeypatch)


@pytest.mark.parametrize("formula", calls(ON_SAMPLES))
def test_on_samples(formula, monkeypatch):
    chance = Random(formula)
    for _ in range(6 * ROUNDS):
        ys = sample(chance)
        xs = [[y + chance.gauss(0, 30)] for (y,) in ys]
        assert_answered(formula, {**drawn(chance), "ys": ys, "xs": xs}, monkeypatch)


@pytest.mark.parametrize(
    "formula",
    [
        "GAMMA.INV(share, scale, 2)",
        "BINOM.DIST(k, n, share, 0)",
        "LOGNORM.DIST(x, 1, scale, 1)",
        "FV(rate, n, money)",
        "PV(rate, n, money, x, 1)",
        "PMT(rate, n, money)",
    ],
)
def test_a_kernel_takes_the_whole_array(formula, monkeypatch):
    monkeypatch.setattr(scalar_paths, "_results", lambda *_: pytest.fail("it went one by one"))
    assert_answered(formula, columns(Random(formula)), monkeypatch)


@pytest.mark.parametrize(
    "formula",
    [
        "CORREL({0.1,0.1,0.1}, {1,2,4})",
        "SLOPE({1,2,4}, {0.1,0.1,0.1})",
        "SLOPE({0.1,0.7,0.1}, {0.1,0.2,0.3})",
        "INTERCEPT({0.3,0.6,2.1}, {0.1,0.2,0.7})",
        "FORECAST({0,1}, {0.3,0.6,2.1}, {0.1,0.2,0.7})",
        "EVEN({0,-0.1,9.5E+307}) - ODD({0,-0.1,9.5E+307}) / 2",
        "RSQ({1,2,3}, {1,2})",
        "PERCENTILE.EXC({1,2,3}, {0,0.24,0.25,0.75,0.76,1})",
        "QUARTILE({1,2,3}, {-0.5,4.5,5})",
        "BINOM.INV({1,2,4}, 0.5, {0.25;0.5;0.75;0.6875})",
        "GAMMA.DIST(0, {0.5,1,2}, 2, {TRUE;FALSE})",
        "BETA.DIST({0;1}, {0.5,1,2}, {0.5,1,2}, FALSE)",
        "F.DIST(0, {1,2,3}, 4, {TRUE;FALSE})",
        "WEIBULL.DIST(0, {0.5,1,2}, 2, {TRUE;FALSE})",
        "FV(0.01, SEQUENCE(60), PMT(0.01, 60, 9999), 9999)",
        "PMT(SEQUENCE(40, 1, -2, 0.25), 12, 100)",
    ],
)
def test_at_the_edge_of_a_domain(formula):
    assert same(PLAIN.evaluate(formula), FAST.evaluate(formula))


def test_our_general_paths_agree_with_the_library():
    """These take their short cut whether or not fast paths are on."""
    chance = Random(0)
    for _ in range(30 * ROUNDS):
        number, p, df = float(chance.randrange(4000)), DRAWS["p"](chance), DRAWS["df"](chance)
        assert PLAIN.evaluate("ROMAN(n)", n=number) == bridge.call("ROMAN", number)
        expected = -bridge.call("T.INV", p / 2, df)
        assert same(expected, PLAIN.evaluate("T.INV.2T(p, df)", p=p, df=df))
        counts = sorted(chance.randint(1, most) for most in (9, 30, 99, 999))
        for flag in (True, False):
            found = PLAIN.evaluate(f"HYPGEOM.DIST({str(counts)[1:-1]}, {flag})")
            assert same(bridge.call("HYPGEOM.DIST", *counts, flag), found)


def test_irr_is_the_same_with_and_without_numpy(monkeypatch):
    chance = Random(0)
    for _ in range(30 * ROUNDS):
        flows = np.array([[0.0, -500.0, *(chance.uniform(0, 99) for _ in sample(chance)), 0.0]])
        monkeypatch.setattr(cash_flows, "_FEW", 0)
        expected = cash_flows.irr(flows)
        monkeypatch.setattr(cash_flows, "_FEW", flows.size)
        assert same(expected, cash_flows.irr(flows))


@pytest.mark.parametrize(
    ("formula", "module"),
    [
        ("SUM(LOGNORM.INV(SEQUENCE(99) / 100, 0, 1), BINOM.DIST(2, 9, 0.5, FALSE))", "scipy"),
        ("GAMMA.INV(0.3, 2, 9) + T.INV.2T(0.05, 9) + CORREL({1,2,4}, {1,2,3})", "scipy.stats"),
    ],
)
def test_a_slow_import_is_spared(formula, module):
    code = f"import sys, xllambda; xllambda.evaluate({formula!r}); print({module!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
