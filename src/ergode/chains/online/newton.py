"""Fit a linear score to pairs by Newton's method, which units and correlated features do not slow down."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats

_MOST_STEPS, _MOST_HALVINGS = 30, 40
# Times features / rows. It keeps the score finite when the pairs can all be put in order.
_RIDGE = 0.3


class Terms(NamedTuple):
    """A loss of the margin, minus its derivative, and the square root of its second derivative."""

    loss: Floats
    pull: Floats
    root: Floats


def _logistic(margin: Floats) -> Terms:
    half = np.exp(-0.5 * abs(margin).clip(max=300))
    small = half * half
    share = 1 / (1 + small)
    return Terms(
        np.log1p(small) - np.minimum(margin, 0), np.where(margin > 0, small, 1) * share, half * share
    )


def _hinge(margin: Floats) -> Terms:
    """max(1 - margin, 0), with the corner rounded over a width of 0.2."""
    radius = np.hypot(1 - margin, 0.2)
    return Terms((1 - margin + radius) / 2, (1 + (1 - margin) / radius) / 2, np.sqrt(0.02 / radius) / radius)


def _squared_hinge(margin: Floats) -> Terms:
    short = np.maximum(1 - margin, 0)
    return Terms(short**2 / 2, short, np.sign(short))


def _squared(margin: Floats) -> Terms:
    return Terms((1 - margin) ** 2 / 2, 1 - margin, np.ones(len(margin)))


LOSSES: dict[str, Callable[[Floats], Terms]] = {
    "logistic": _logistic,
    "hinge": _hinge,
    "squared_hinge": _squared_hinge,
    "squared": _squared,
}


def fit_pairs(differences: Floats, start: Floats, loss: str, n_rows: int) -> tuple[Floats, float]:
    """The coefficients that minimise the mean loss, and what share more of the pairs they order than `start`.

    Parameters
    ----------
    differences : array of shape (n_pairs, n_features)
        The features of the row that should come first, less those of the other. It is overwritten.
    n_rows : int
        How many distinct rows the pairs are worth.
    """
    n_pairs, d = differences.shape
    with np.errstate(over="ignore", invalid="ignore"):
        moments = differences.T @ differences / n_pairs
    units = np.ones(d)
    if not ((moments.diagonal() > 1e-200) & (moments.diagonal() < 1e200)).all():
        units = abs(differences).max(0)
        units[units == 0] = 1
        differences /= units
        moments = differences.T @ differences / n_pairs
    ridge = _ridge(differences, moments, d / n_rows)

    def evaluate(coef: Floats) -> tuple[float, Terms]:
        terms = LOSSES[loss](differences @ coef)
        return float(terms.loss.mean() + coef @ ridge @ coef / 2), terms

    coef, constant = start * units * (moments.diagonal() > 0), float(LOSSES[loss](np.zeros(1)).loss[0])
    risk, terms = evaluate(coef)
    first = (differences @ coef > 0).mean()
    if not risk <= constant:
        risk, terms = evaluate(coef := np.zeros(d))
    for _ in range(_MOST_STEPS):
        weighted = differences * terms.root[:, None]
        hessian = weighted.T @ weighted / n_pairs + ridge
        scale = np.sqrt(hessian.diagonal())
        pull = terms.pull @ differences / n_pairs - ridge @ coef
        step = np.linalg.solve(hessian / np.outer(scale, scale) + 1e-13 * np.eye(d), pull / scale) / scale
        expected = step @ pull / 2
        for _ in range(_MOST_HALVINGS):
            lower, terms = evaluate(coef + step)
            if lower <= risk + 1e-12:
                break
            step /= 2
        coef, gained, risk = coef + step, risk - lower, lower
        # Once the quadratic model holds, the next step would gain about the square of this one.
        if expected < 1e-9 or (expected < 0.02 * risk and abs(gained - expected) < 0.2 * expected):
            break
    return coef / units, float((differences @ coef > 0).mean() - first)


def _ridge(differences: Floats, moments: Floats, crowding: float) -> Floats:
    """The penalty's matrix. `crowding` is features over rows.

    One term holds the scores' spread down, whatever the features' correlations. The other pulls each
    coefficient to 0, and matters only when the features are nearly as many as the rows.
    """
    squares = np.where(moments.diagonal() > 0, moments.diagonal(), 1)
    # Outliers inflate the moments, and their feature must not pay for that.
    sample = np.sort(abs(differences[:: -(-len(differences) // 128)]), 0)
    typical = sample[(len(sample) + (sample == 0).sum(0) - 1) // 2, np.arange(len(squares))]
    tame = np.where(typical > 0, (9 * typical**2 / squares).clip(1e-30, 1), 1)
    apart = squares * tame * (min(crowding, 1) ** 3 / 2 + 1e-12)
    return moments * (_RIDGE * crowding * tame.min()) + np.diag(apart)
