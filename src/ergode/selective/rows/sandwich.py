"""The covariance of a fit when the noise is unequal or comes in clusters: the jackknife sandwich.

Leaving out one row at a time gives HC3, and one cluster at a time CV3. Unlike the plain sandwich, these do
not shrink where a few rows decide a coefficient. Satterthwaite's degrees of freedom count how many do.

References
----------
- MacKinnon and White (1985). Some heteroskedasticity-consistent covariance matrix estimators with improved
  finite sample properties. Journal of Econometrics 29.
- Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression with multi-stage
  samples. Survey Methodology 28.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ergode.core.stats.families import Family
from ergode.core.types import Floats, Ints
from ergode.selective.lasso.cox import Cox

_CELLS = 2**18
_RIDGE = 1e-9


@dataclass(frozen=True)
class Sandwich:
    """`expected` is the mean of each variance if the rows are independent and the dispersion is 1."""

    covariance: Floats
    expected: Floats
    df: Floats


def jackknife(
    values: Floats,
    family: Family,
    y: Floats,
    coef: Floats,
    inverse: Floats,
    groups: Ints | None,
    residual: Floats | None = None,
) -> Sandwich:
    """For the fit `coef` on the columns `values`, with this inverse information. Groups count from 0.

    A `residual` stands in for the fit's own, to give the variance that one part of the noise causes.
    """
    predictor, size = values @ coef, len(coef)
    mean, weights = family.moments(predictor)
    terms, bread = None, inverse
    if isinstance(family, Cox):
        terms = family.risk.score_residuals(predictor, values) if residual is None else None
        values = values - weights @ values / weights.sum()
        bread = np.linalg.inv((values.T * weights) @ values)
    residual = y - mean if residual is None else residual
    # In this basis the information is the identity, and `back` turns a score into a change of the fit.
    roots, vectors = np.linalg.eigh(bread)
    roots = np.sqrt(np.maximum(roots, 1e-15 * roots[-1]))
    basis, back = vectors * roots, (vectors / roots).T @ inverse
    covariance, expected, squares = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    for rows in _batches(groups, len(y), size):
        turned = (values[rows.ravel()] @ basis).reshape(*rows.shape, size)
        if terms is None:
            score = np.einsum("gm,gmk->gk", residual[rows], turned)
        else:
            score = terms[rows].sum(1) @ basis
        turned *= np.sqrt(weights[rows])[..., None]
        change, share = _left_out(turned, score, back)
        covariance += change.T @ change
        expected += share.sum(0)
        squares += np.einsum("gk,gk->k", share, share)
    # A coefficient that one group alone decides is lost with it, so its whole size is in doubt.
    lost = np.minimum(_RIDGE * expected / inverse.diagonal(), 1.0)
    covariance.flat[:: size + 1] += np.where(lost > 1e-4, coef**2, 0.0)
    return Sandwich(covariance, expected, np.maximum(expected**2 / squares - 1, 1.0))


def _batches(groups: Ints | None, n_rows: int, n_columns: int) -> Iterator[Ints]:
    """Arrays with a line for each of some groups of one size, which lists its rows."""
    if groups is None:
        tables = [np.arange(n_rows)[:, None]]
    else:
        order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
        starts = sizes.cumsum() - sizes
        tables = [order[starts[sizes == m, None] + np.arange(m)] for m in np.unique(sizes[sizes > 0])]
    for table in tables:
        step = max(_CELLS // (table.shape[1] * n_columns), 1)
        yield from (table[start : start + step] for start in range(0, len(table), step))


def _left_out(rows: Floats, score: Floats, back: Floats) -> tuple[Floats, Floats]:
    """For each group, how far the fit moves without it, and that move's variance under the model."""
    n_groups, n_rows, size = rows.shape
    if n_rows >= size:
        gain = np.linalg.inv(np.eye(size) * (1 + _RIDGE) - rows.mT @ rows)
        return (gain @ score[..., None])[..., 0] @ back, ((gain @ back - back / (1 + _RIDGE)) * back).sum(1)
    # Woodbury's identity turns the inverse into one of the group's size.
    influence = (rows.reshape(-1, size) @ back).reshape(n_groups, n_rows, size)
    if n_rows == 1:
        raised = influence / (1 + _RIDGE - np.einsum("gmk,gmk->gm", rows, rows))[..., None]
    else:
        raised = np.linalg.inv(np.eye(n_rows) * (1 + _RIDGE) - rows @ rows.mT) @ influence
    change = score @ back + np.einsum("gm,gmk->gk", np.einsum("gmk,gk->gm", rows, score), raised)
    return change, np.einsum("gmk,gmk->gk", influence, raised)
