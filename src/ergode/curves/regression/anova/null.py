"""Fits without one term, on which its test is repeated with nothing that the term could have flattered."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats
from ergode.curves.data.rows import Rows
from ergode.curves.regression.anova.correlation import evidence, whitened_fit
from ergode.curves.regression.anova.scoring import Stage, fit_stage
from ergode.curves.regression.families import Binomial
from ergode.curves.serial import Dependence, Order, is_suspect, largest_correlation
from ergode.curves.surface.basis import Term, Terms
from ergode.curves.surface.fit import PILOT_ROWS
from ergode.curves.surface.moments import Moments
from ergode.curves.surface.solve import Surface, solve

# Below this mean leverage, the rows' own leverages are not worth their cost.
_SLIGHT_LEVERAGE = 0.02


class NullFit(NamedTuple):
    """A fit without one term, for the test of that term."""

    surface: Surface
    meat: Floats | None
    """Of White's sandwich: the covariance of the basis' scores as the residuals show it. None where the
    model settles the variance."""


def null_fitter(
    stage: Stage, rows: Rows, orders: list[Order], dependence: Dependence | None
) -> Callable[[Term], list[NullFit]] | None:
    """Fits the stage again without one term. None if the rows are so many that its weights would stay."""
    if rows.size.sum() > PILOT_ROWS:
        return None
    return partial(_without, stage, rows, orders=orders, dependence=dependence)


def _without(
    stage: Stage,
    rows: Rows,
    term: Term,
    orders: list[Order] | None = None,
    dependence: Dependence | None = None,
) -> list[NullFit]:
    """One fit for each account of the errors that the data leave open."""
    basis = stage.surface.moments.basis
    silenced = replace(basis, terms=(basis.terms or Terms(basis.levels))._replace(silent=term))
    if stage.family:
        null = fit_stage(silenced, rows, stage.family, 0, stage)
    else:
        # Plain least squares. Clipping a long tail moves the mean, and so do weights fitted to the residuals,
        # so either would make an effect of a change of skew.
        moments = Moments.of(silenced, rows.x, rows.y, rows.weight)
        null = Stage(solve(moments, 0, start=stage.surface), None, rows.y, rows.weight)
    if dependence:
        return _correlated(stage, null, rows, dependence.order, dependence)
    fits = [_independent(null, rows)]
    residuals = (stage.y - stage.surface(rows.x)) * np.sqrt(stage.precision / stage.surface.noise)
    for order in orders or []:
        if order.input in (None, *term) and is_suspect(residuals, order, stage.surface.df):
            fits += _correlated(stage, null, rows, order, None)
    return fits


def _independent(null: Stage, rows: Rows) -> NullFit:
    surface = null.surface
    if (rows.size > 1).any() or (isinstance(null.family, Binomial) and not null.family.weighted):
        return NullFit(surface, None)
    residuals = null.y - surface(rows.x)
    # MacKinnon and White's HC3: each residual as it would be had its row been left out.
    leverage = np.array([surface.df / len(residuals)])
    if leverage[0] > _SLIGHT_LEVERAGE:
        leverage = null.precision * surface.posterior_variance(rows.x) / surface.noise
    squares = (null.precision * residuals / surface.noise / (1 - leverage.clip(max=0.75))) ** 2 + 1e-100
    return NullFit(surface, Moments.of(surface.moments.basis, rows.x, residuals, squares).gram)


def _correlated(
    stage: Stage, null: Stage, rows: Rows, order: Order, found: Dependence | None
) -> list[NullFit]:
    """At the largest plausible correlation, and with no weights that were fitted to the residuals.

    Such weights follow slow errors, and whitening then mistakes their changes for news of the errors' level.
    The correlation is judged with the term in the fit, since without it any strong trend is a random walk.
    """
    log_evidence, nugget = evidence(null._replace(surface=stage.surface), rows, order)
    correlation = max(largest_correlation(order, log_evidence), found.bound if found else 0.0)
    if not correlation:
        return []
    return [NullFit(whitened_fit(rows.x, order, correlation, nugget(correlation), null, 0)[0], None)]
