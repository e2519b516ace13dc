"""A test for each term: score tests for variance components (Lin 1997), at scales fixed before the data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import brentq
from scipy.special import ndtr

from ergode.core.types import Floats
from ergode.curves.regression.anova.interactions import candidates
from ergode.curves.regression.anova.null import NullFit
from ergode.curves.surface.basis import Term
from ergode.curves.surface.prior import prior
from ergode.curves.surface.solve import Surface, precision

# The other terms get this many times their fitted variance, since the one on trial may hold their share.
_ROOM = 4.0


@dataclass(frozen=True)
class TermTest:
    """The test that a term has no effect, given the terms that do not contain it.

    Attributes
    ----------
    name : str
        An input, or those of an interaction joined by ``:``.
    pvalue : float
        For an interaction, times the number that could have been found.
    """

    name: str
    pvalue: float


def term_pvalues(
    surface: Surface, without: Callable[[Term], list[NullFit]] | None, correlated: bool
) -> dict[Term, float]:
    """Weights fitted with a term flatter it, so a p-value that matters is found again `without` it.

    The largest is reported, so that the test holds under each account of the errors. Under `correlated`
    errors, fitted weights can make a p-value of any size, so none is too small to be checked.
    """
    terms = sorted({*prior(surface.moments.basis).terms} - {()}, key=lambda term: (len(term), term))
    found = {term: _pvalue(term, surface) for term in terms}
    for term, pvalue in found.items():
        if without and pvalue < 0.5 and (correlated or pvalue > 1e-12):
            found[term] = max([pvalue, *(_pvalue(term, *null) for null in without(term))])
    return found


def _pvalue(term: Term, surface: Surface, meat: Floats | None = None) -> float:
    basis = surface.moments.basis
    _, group, terms = prior(basis)
    scores = surface.columns.T @ surface.moments.response / surface.noise
    # Lines are left free, as a linear model would leave them.
    masses = np.bincount(group, np.diag(surface.products)).clip(1e-12)
    room = np.where(np.arange(len(terms)) <= len(basis.axes), np.maximum(1e4 / masses, _ROOM), _ROOM)
    room = np.sqrt(room)[group]
    products, scores = surface.products * np.outer(room, room), scores * room
    own = [k for k, each in enumerate(terms) if each == term]
    tried = np.isin(group, own)
    # The principle of marginality: a term's own interactions would stand in for it, and are nil if it is.
    rivals = np.array([not {*term} <= {*each} for each in terms])
    others = rivals[group] & (np.diag(products) > 0.01)
    factor = cholesky(precision(products[np.ix_(others, others)]), lower=True, check_finite=False)
    shared = solve_triangular(
        factor, np.column_stack((scores[others], products[np.ix_(others, tried)])), lower=True
    )
    left = scores[tried] - shared[:, 1:].T @ shared[:, 0]
    information = products[np.ix_(tried, tried)] - shared[:, 1:].T @ shared[:, 1:]
    if meat is not None:
        # Takes all the scores to those that are left.
        contrast = np.eye(len(group))[:, tried]
        contrast[others] = -solve_triangular(factor, shared[:, 1:], lower=True, trans="T")
        functions = surface.columns * room @ contrast
        information += functions.T @ (meat - surface.moments.gram / surface.noise) @ functions
    pvalues = []
    for k in own:
        part = group[tried] == k
        strengths = np.linalg.eigvalsh(information[np.ix_(part, part)])
        if strengths[-1] > 1e-6 * np.diag(products)[group == k].max():
            pvalues.append(quadratic_tail(left[part] @ left[part], strengths.clip(0), surface.noise_df))
    tries = len(candidates(basis)) + (basis.levels.count(0) == 3) if len(term) > 1 else 1
    return min(cauchy_combination(np.array(pvalues)) * tries, 1.0) if pvalues else 1.0


def cauchy_combination(pvalues: Floats) -> float:
    """Liu and Xie's (2020) one p-value from several that depend on one another."""
    statistic = np.mean(1 / np.tan(np.pi * pvalues.clip(1e-300, 0.99)))
    return float(np.arctan2(1, statistic) / np.pi)


def quadratic_tail(value: float, weights: Floats, df: float) -> float:
    """P(Σ weights·χ²₁ > value·χ²_df / df), by Kuonen's (1999) saddlepoint approximation."""
    if value <= 1e-12 * weights.max():
        return 1.0
    counts = np.append(np.ones(len(weights)), df)
    weights = np.append(weights, -value / df) / weights.max()

    def slope(t: float) -> float:
        return float(counts @ (weights / (1 - 2 * t * weights)))

    t = (
        brentq(slope, (1 - 1e-12) / (2 * weights[-1]), 0.5 - 1e-15, xtol=1e-14)
        if slope(0.5 - 1e-15) > 0
        else 0.5 - 1e-15
    )
    root = np.sign(t) * np.sqrt(max(counts @ np.log1p(-2 * t * weights), 0))
    scaled = t * np.sqrt(2 * counts @ (weights / (1 - 2 * t * weights)) ** 2)
    if abs(root) < 1e-3:
        return float(ndtr(-8 * (counts @ weights**3) / (6 * (2 * counts @ weights**2) ** 1.5)))
    return float(ndtr(-root - np.log(scaled / root) / root))


def roughness_pvalue(residuals: Floats) -> float:
    """Von Neumann's test of whether neighbours are alike, which sees what is too fine for the splines."""
    products = residuals[1:] * residuals[:-1]
    return float(ndtr(-products.sum() / np.sqrt(products @ products + 1e-300)))
