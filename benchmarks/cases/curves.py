"""Curves."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.cases import Level, Seconds, Speed
from benchmarks.curves import SETTINGS
from benchmarks.mgcv import BAM, GAM, additive_seconds, mgcv
from benchmarks.regression_levels import (
    RESPONSES,
    changing_skew,
    correlated_band,
    family_fit,
    idle_terms,
    no_trend,
    summed_band,
)
from benchmarks.regressions import Regression, load
from benchmarks.shapes import FIRST, LATER, draw
from ergode.curves import ProjectionRegressor


def _points(n, seed, folder=None, d=1):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, LATER["seasons and trend"](X[:, 0]) * (1 + X[:, -1]) + 0.5 * rng.normal(size=n)


def _mgcv(x, y):
    # The first fit loads R's libraries.
    problems = [(x[:200], y[:200], x[:1]), (x, y, x[:1])]
    return Seconds(mgcv(problems, GAM if len(x) < 10_000 else BAM)[1][0])


def _pygam(data):
    from pygam import LinearGAM, te

    return LinearGAM(te(0, 1)).gridsearch(*data, progress=False)


def _command(name, columns, n, seed, folder, options=()):
    pd.DataFrame(columns(n, seed)).to_csv(file := folder / "data.csv", index=False)
    return [name, str(file), "--out", str(folder / "out"), *options]


def _regress(data, method="average"):
    return ProjectionRegressor(method).fit(*data)


def _outcomes(family, d, n, seed, folder=None):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    eta = np.sin(6 * X[:, 0]) + (X[:, 1:] ** 2 - 1 / 3).sum(1)
    return X, rng.poisson(np.exp(eta)) if family == "poisson" else rng.random(n) < expit(eta)


def _real(case, n, seed, folder):
    return load(case, seed)[:2]


def _real_mgcv(family, data):
    return Seconds(additive_seconds(data[0].to_numpy(float), data[1], family))


def _stream(data):
    model = ProjectionRegressor()
    for X, y in zip(*(np.array_split(values, 20) for values in data), strict=True):
        model.partial_fit(X, y)
    return model.predict(X[:1])


SIZES, GRID = (1000, 1_000_000), np.linspace(-1, 1, 200)
SPEED = [
    Speed(
        "ProjectionRegressor", SIZES, _points, _regress, "mgcv", lambda data: _mgcv(data[0][:, 0], data[1])
    ),
    *(
        Speed(
            f"ProjectionRegressor, {name}",
            (1000, 200_000),
            partial(_outcomes, family, d),
            _regress,
            "mgcv",
            lambda data, family=family: Seconds(additive_seconds(*data, family)),
        )
        for name, family, d in (("binary, 1 input", "binomial", 1), ("counts, 4 inputs", "poisson", 4))
    ),
    *(
        Speed(
            f"ProjectionRegressor, {case}",
            (n,),
            partial(_real, case),
            _regress,
            "mgcv",
            partial(_real_mgcv, family),
        )
        for case, n, family in (
            (Regression("MASS::mcycle", "accel", "times", "", ""), 133, "gaussian"),
            (Regression("MASS::Pima.te", "type", "glu bmi ped age", "", ""), 332, "binomial"),
        )
    ),
    Speed("ProjectionRegressor, 2 inputs", (1000, 10_000), partial(_points, d=2), _regress, "pyGAM", _pygam),
    Speed('ProjectionRegressor("penalised")', SIZES, _points, partial(_regress, method="penalised")),
    Speed(
        "ProjectionRegressor with a band", SIZES, _points, lambda data: _regress(data).confidence_band(GRID)
    ),
    Speed(
        "ProjectionRegressor with term_tests, 6 inputs",
        (1000, 50_000),
        partial(_points, d=6),
        lambda data: _regress(data).term_tests(),
    ),
    Speed("ProjectionRegressor.partial_fit, 20 chunks", (5_000_000,), _points, _stream),
    Speed(
        "ergode curve",
        SIZES,
        partial(
            _command,
            "curve",
            lambda n, seed: np.column_stack(_points(n, seed)).view([("x", float), ("y", float)]).ravel(),
        ),
    ),
]


def _inside(band, truth, whole):
    inside = (band.low <= truth) & (truth <= band.high)
    return inside.all() if whole else inside


@cache
def _curve(group, seed):
    """Each seed takes the next shape and setting, so that the trials run through all their pairs."""
    shapes, settings = list({"first": FIRST, "later": LATER}[group].values()), list(SETTINGS.values())
    x, y, fresh, truth = draw(
        shapes[seed % len(shapes)], *settings[seed // len(shapes) % len(settings)], seed
    )
    model, kept = _regress((x[:, None], y)), np.flatnonzero((x.min() < fresh) & (fresh < x.max()))[:200]
    return [
        _inside(model.confidence_band(fresh[kept], simultaneous=whole), truth[kept], whole)
        for whole in (False, True)
    ]


@cache
def _surface(d, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (1100, d))
    a, b, c = rng.uniform(1, 4, 3)
    truth = np.sin(a * X[:, 0] + b) + np.exp(-c * X[:, -1] ** 2) * (X[:, 0] if d == 2 else 1)
    model = _regress((X[:1000], truth[:1000] + 0.3 * rng.normal(size=1000)))
    return [
        _inside(model.confidence_band(X[1000:], simultaneous=whole), truth[1000:], whole)
        for whole in (False, True)
    ]


def _both(name, setting, n_trials, trial, first=0):
    return [
        Level(f"{name}, {kind}", setting, 0.95, n_trials, lambda seed, i=i: trial(seed)[i])
        for i, kind in enumerate(("pointwise", "simultaneous"), first)
    ]


def _of_fit(kind, d, part, seed, n=1000):
    return family_fit(kind, d, n, seed)[part]


def _idle(kind, part, seed):
    return _idle_terms(kind, 150, seed)[part]


_idle_terms = cache(idle_terms)
_TESTED = (
    "unequal noise",
    "noise 30 times as large at the ends",
    "skewed noise",
    "binary",
    "negative binomial",
)
LEVELS = [
    *_both("confidence_band", "14 shapes used in development, in 7 settings", 98, partial(_curve, "first")),
    *_both("confidence_band", "16 later shapes, in 7 settings", 224, partial(_curve, "later")),
    *_both("confidence_band", "2 inputs, n = 1,000", 60, partial(_surface, 2)),
    *_both("confidence_band", "5 inputs, n = 1,000", 60, partial(_surface, 5)),
    *(
        Level("confidence_band", f"AR({rho}) errors, n = 200", 0.95, 40, partial(correlated_band, rho, 200))
        for rho in (0.4, 0.8)
    ),
    Level(
        "confidence_band",
        "AR(0.8) errors in a time column, n = 200",
        0.95,
        40,
        partial(correlated_band, 0.8, 200, timed=True),
    ),
    *(
        Level(
            "confidence_band",
            f"{kind}, {d} input{'s' * (d > 1)}, n = 1,000",
            0.95,
            60 if d == 1 else 25,
            partial(_of_fit, kind, d, 0),
        )
        for kind in RESPONSES
        for d in (1, 3)
        if kind not in ("Gaussian", "Poisson", "binary", "negative binomial")
    ),
    Level("confidence_band", "4 inputs, n = 40", 0.95, 100, partial(_of_fit, "Gaussian", 4, 0, n=40)),
    Level("confidence_band", "rare events in 10 summed chunks, n = 400,000", 0.95, 12, summed_band),
    Level("slope_band", "1 input, n = 1,000", 0.95, 16, partial(_of_fit, "Gaussian", 1, 1)),
    Level("slope_band", "3 inputs, n = 1,000", 0.95, 16, partial(_of_fit, "Gaussian", 3, 1)),
    *(
        Level(f"term_tests, {term}", f"{kind}, n = 150", 0.05, 250, partial(_idle, kind, part))
        for kind in _TESTED
        for part, term in enumerate(("a number", "a factor", "any interaction"))
    ),
    Level("term_tests, a trend", "AR(0.8) errors, n = 200", 0.05, 60, partial(no_trend, 0.8, 200)),
    Level("term_tests, a trend", "a random walk, n = 200", 0.05, 60, partial(no_trend, 1, 200)),
    *(
        Level(
            "term_tests, a trend",
            f"{words}, 2 inputs, n = {n}",
            0.05,
            120,
            partial(no_trend, c, n, inputs=2),
        )
        for words, c, n in (("AR(0.97) errors", 0.97, 100), ("a random walk", 1, 400))
    ),
    *(
        Level(
            "term_tests, a number",
            f"{words}, 2 inputs, n = 100",
            0.05,
            200,
            partial(changing_skew, positive, 2, 100),
        )
        for words, positive in (("a skew that changes sign", False), ("amounts whose skew grows", True))
    ),
]
