"""Simulators for the coverage of regression bands and the level of its tests."""

from functools import cache

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from ergode.curves import ProjectionRegressor

GRID = np.linspace(0.01, 0.99, 50)


def inside(band, truth):
    return (band.low <= truth) & (truth <= band.high)


def autoregression(rng, n, correlation):
    """Stationary with variance 1, or a random walk with unit steps."""
    if correlation == 1:
        return rng.normal(size=n).cumsum()
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=n + 300))[300:]


def smooth(rng):
    """In turn a constant, a line, a wave and a bump, of a size near 1."""
    kind, a, b = rng.integers(4), rng.uniform(3, 8), rng.uniform(0, 6)
    shapes = (
        lambda x: 0 * x,
        lambda x: a / 3 * (x - 0.5),
        lambda x: np.sin(a * x + b),
        lambda x: 2 * np.exp(-((a * (x - 0.2 - b / 10)) ** 2)) - 0.7,
    )
    return shapes[kind]


def correlated_band(correlation, n, seed, timed=False):
    """Rows come shuffled. If `timed`, the input is a slow series of its own, and the time another column."""
    rng = np.random.default_rng(seed)
    truth, x = smooth(rng), np.linspace(0, 1, n)
    x = expit(1.5 * autoregression(rng, n, 0.9)) if timed else x
    y, rows = 1.5 * truth(x) + autoregression(rng, n, correlation), rng.permutation(n)
    model = ProjectionRegressor().fit(x[rows, None], y[rows], time=rows if timed else None)
    return inside(model.confidence_band(points := np.quantile(x, GRID)), 1.5 * truth(points))


# For each kind of response, its mean at a predictor near 0, and a draw around a mean.
RESPONSES = {
    "binary": (expit, lambda mean, rng: 1.0 * (rng.random(len(mean)) < mean)),
    "rare events": (lambda eta: expit(eta - 4.2), lambda mean, rng: 1.0 * (rng.random(len(mean)) < mean)),
    "Poisson": (lambda eta: np.exp(eta + 1), lambda mean, rng: rng.poisson(mean)),
    "negative binomial": (
        lambda eta: np.exp(eta + 1),
        lambda mean, rng: rng.poisson(mean * rng.exponential(size=len(mean))),
    ),
    "zero-inflated counts": (
        lambda eta: np.exp(eta),
        lambda mean, rng: rng.poisson(mean / 0.3) * (rng.random(len(mean)) < 0.3),
    ),
    "lognormal": (np.exp, lambda mean, rng: mean * rng.lognormal(-0.72, 1.2, len(mean))),
    "zero-inflated amounts": (
        np.exp,
        lambda mean, rng: mean * rng.exponential(10, len(mean)) * (rng.random(len(mean)) < 0.1),
    ),
    "Gaussian": (lambda eta: eta, lambda mean, rng: mean + 0.5 * rng.normal(size=len(mean))),
}


@cache
def family_fit(kind, d, n, seed):
    """Whether the bands of the mean and of the slope cover."""
    rng, (mean, draw) = np.random.default_rng(seed), RESPONSES[kind]
    shapes = [smooth(rng) for _ in range(d)]

    def truth(X):
        return mean(sum(shape(x) for shape, x in zip(shapes, X.T, strict=True)) / np.sqrt(d))

    X, fresh, step = rng.random((n, d)), rng.uniform(0.01, 0.99, (50, d)), 1e-6 * np.eye(d)[0]
    model, slope = (
        ProjectionRegressor().fit(X, draw(truth(X), rng)),
        (truth(fresh + step) - truth(fresh - step)) / 2e-6,
    )
    return inside(model.confidence_band(fresh), truth(fresh)), inside(model.slope_band(fresh), slope)


def no_trend(correlation, n, seed, inputs=1):
    """Inputs after the first, which is the time, are noise."""
    rng = np.random.default_rng(seed)
    y = autoregression(rng, n, correlation)
    X = np.column_stack((np.arange(n), rng.random((n, inputs - 1))))
    return ProjectionRegressor().fit(X, y).term_tests()["x0"].pvalue < 0.05


def changing_skew(positive, inputs, n, seed):
    """The mean is constant. The long tail changes sides, or for a `positive` response grows longer."""
    rng = np.random.default_rng(seed)
    x = (X := rng.random((n, inputs)))[:, 0]
    spread = 0.2 + 1.2 * x if positive else np.ones(n)
    y = rng.lognormal(-(spread**2) / 2, spread)
    y = y if positive else np.sign(x - 0.5) * (y - 1)
    return ProjectionRegressor().fit(X, y).term_tests()["x0"].pvalue < 0.05


NOISES = {
    "unequal noise": lambda mean, x, rng: mean + (0.2 + x) * rng.normal(size=len(x)),
    "noise 30 times as large at the ends": lambda mean, x, rng: (
        mean + rng.normal(0, 0.1 + 12 * (x - 0.5) ** 2)
    ),
    "skewed noise": lambda mean, x, rng: mean + rng.exponential(size=len(x)) - 1,
    **{kind: lambda eta, x, rng, f=f: f[1](f[0](eta), rng) for kind, f in RESPONSES.items()},
}


def summed_band(seed):
    """Ten chunks with some twenty events each, which are summed and not held."""
    rng = np.random.default_rng(seed)
    X, shape = rng.random((400_000, 2)), smooth(rng)
    chance = expit(shape(X[:, 0]) - 7.6)
    y = rng.random(len(X)) < chance
    model = ProjectionRegressor().fit_parts(lambda rows: (X[rows], y[rows]), np.split(np.arange(len(y)), 10))
    return inside(model.confidence_band(X[:50]), chance[:50])


def idle_terms(kind, n, seed):
    """Of an idle number that is correlated with an active one, an idle factor, and any interaction."""
    rng = np.random.default_rng(seed)
    active, other = rng.random((2, n))
    X = {
        "active": active,
        "idle": 0.6 * active + 0.4 * other,
        "third": rng.random(n),
        "group": rng.choice([*"abcde"], n),
    }
    y = NOISES[kind](np.sin(5 * active) + X["third"] - 0.5, X["idle"], rng)
    tests = ProjectionRegressor().fit(X, y).term_tests()
    pairs = [test.pvalue for name, test in tests.items() if ":" in name]
    return np.array([tests["idle"].pvalue, tests["group"].pvalue, min(pairs, default=1)]) < 0.05
