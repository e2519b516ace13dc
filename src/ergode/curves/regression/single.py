"""The regression on one number: the average over free-knot curves, under the family that suits the response.

Under a family, a smooth pilot linearises the likelihood. Rows are then pooled until each pool's working
response is nearly Gaussian, and the average is taken on the pools.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats
from ergode.curves.average.fit import fit_average
from ergode.curves.data.rows import MOST_ROWS, Rows, single_rows
from ergode.curves.engine import CurveFit, fit_rows
from ergode.curves.function import Function, Linked
from ergode.curves.regression.anova.correlation import generalised
from ergode.curves.regression.anova.null import NullFit, null_fitter
from ergode.curves.regression.anova.scoring import Stage, fit_stage
from ergode.curves.regression.families import Family, Request, Support, stacked
from ergode.curves.regression.fitted import FamilyVariance, Regression
from ergode.curves.regression.functions import Refined, averaged
from ergode.curves.serial import Dependence, Order, in_time, is_suspect
from ergode.curves.surface.basis import Basis, Term, Terms
from ergode.curves.surface.moments import Moments
from ergode.curves.surface.solve import Surface, solve

# A pool is as little skewed as a Poisson count with this mean. Too few pools show no more than the pilot.
_EVENTS, _FEWEST_POOLS = 4.0, 16


class _Curve(NamedTuple):
    predictor: Function
    df: float
    family: Family
    pilot: Stage


def fit_single(
    rows: Rows,
    request: Request,
    support: Support,
    timed: bool,
    seed: int,
    held: Callable[[Function], Function],
) -> Regression:
    """If `timed`, x is known to rise with time."""
    name, order, table = request.evident(support), _order(rows, timed), rows._replace(x=rows.x[:, None])
    if name in (None, "gaussian"):
        curve = fit_rows(rows, seed, held, order)
        name = name or request.chosen(
            support, rows, curve.mean(table.x), np.exp(curve.rough_log_variance(table.x) / 2)
        )
        if name == "gaussian":
            tested = partial(_gaussian_for_tests, table, curve)
            return Regression(curve, name, [], tested, partial(_gaussian_without, table, curve, order))
    assert name
    pilots: list[Stage] = []
    for family in (families := request.candidates(name, support, rows)):
        pilots.append(
            fit_stage(
                _basis(table, len(families) > 1 and not pilots),
                table,
                family,
                seed,
                pilots[0] if pilots else None,
            )
        )
    curves = [_refined(pilot, table, seed) for pilot in pilots]
    predictors = [curve.predictor(table.x) for curve in curves]
    kept, shares = stacked([c.family for c in curves], predictors, [c.df for c in curves], table)
    curves, dependence = [curves[k] for k in kept], None
    if order and (found := _correlated(curves[0], table, order, seed)):
        curves, shares, dependence = [found[0]], np.ones(1), found[1]
    mean = averaged([Linked(curve.predictor, curve.family.link) for curve in curves], shares.tolist())
    df = float(shares @ [curve.df for curve in curves])
    return Regression(
        CurveFit(mean, FamilyVariance(mean, curves[0].family), df, dependence=dependence),
        name,
        [(float(share), curve.family) for share, curve in zip(shares, curves, strict=True)],
        partial(_for_tests, curves[0].pilot, table, dependence),
        null_fitter(curves[0].pilot, table, [order] if order else [], dependence),
    )


def _order(rows: Rows, timed: bool) -> Order | None:
    """Rows at one x have no order, and show their own noise. Many pools of rows are a series too."""
    if (rows.size > 1).any():
        return in_time(np.arange(1.0 * len(rows.x)), input=0) if len(rows.x) > MOST_ROWS // 4 else None
    order = in_time(rows.x, input=0) if np.diff(rows.x).all() else None
    return order._replace(odds=1.0) if order and timed else order


def _basis(rows: Rows, multiplicative: bool = False) -> Basis:
    return replace(Basis.of(rows.x, Terms((0,), (), multiplicative)), n=int(rows.size.sum()))


def _refined(pilot: Stage, rows: Rows, seed: int) -> _Curve:
    """The average is linearised again at itself while it lies far from the last curve, as at a jump."""
    assert pilot.family
    curve, axis = (
        _Curve(pilot.surface, pilot.surface.df, pilot.family, pilot),
        pilot.surface.moments.basis.axes[0],
    )
    t, predictor, family = axis(rows.x[:, 0]), pilot.surface(rows.x), pilot.family
    for _ in range(4):
        y, precision = family.working(predictor, rows)
        events = np.cumsum(_events(family, predictor, precision))
        pool = (events * (int(events[-1] / _EVENTS) / events[-1]) - 1e-9).astype(int)
        starts = np.unique(np.searchsorted(t, t[np.diff(pool, prepend=-1) > 0]))
        if len(starts) < _FEWEST_POOLS:
            break
        weight = np.add.reduceat(precision, starts)
        centres, means = (np.add.reduceat(precision * v, starts) / weight for v in (t, y - predictor))
        fit = fit_average(
            single_rows(centres, means + np.interp(centres, t, predictor), weight), seed, known=True
        )
        ends = axis.inverse(centres[[0, -1]])
        function = Refined(fit.mean, pilot.surface, axis, (ends[0], ends[1]))
        before, predictor = predictor, family.link.towards(predictor, function(rows.x))
        old, family = family, family.refitted(predictor, rows, fit.df)
        curve = _Curve(function, fit.df, family, pilot)
        ratio = np.log(family.working(predictor, rows)[1] / precision)
        missed = (
            precision
            @ ((predictor - before) * np.log(old.link.slope(predictor) / old.link.slope(before))) ** 2
        )
        if missed < 2 * fit.df and abs(ratio.mean()) < 0.15:
            break
    return curve


def _events(family: Family, predictor: Floats, precision: Floats) -> Floats:
    """For each row, the mean of a Poisson count that is as skewed. No row fills more than one pool."""
    return np.minimum((np.maximum(predictor + 1, 1) / family.skewness(predictor, precision)) ** 2, _EVENTS)


def _correlated(curve: _Curve, rows: Rows, order: Order, seed: int) -> tuple[_Curve, Dependence] | None:
    """Penalised quasi-likelihood, with the errors of the working response an autoregression."""
    family, predictor, found = curve.family, curve.predictor(rows.x), None
    y, precision = family.working(predictor, rows)
    if not is_suspect((y - predictor) * np.sqrt(precision), order, curve.df):
        return None
    # The smooth pilot has followed the errors less than the average has.
    predictor = curve.pilot.surface(rows.x)
    for _ in range(3):
        family = family.refitted(predictor, rows, 1)
        y, precision = family.working(predictor, rows)
        coarser = _EVENTS / _events(family, predictor, precision).mean()
        fit = fit_average(single_rows(rows.x[:, 0], y, precision), seed, order=order, coarser=coarser)
        if not fit.dependence:
            break
        found = _Curve(fit.mean, fit.df, family, curve.pilot), fit.dependence
        predictor = family.link.towards(predictor, fit.mean(rows.x))
    return found


def _gaussian_for_tests(rows: Rows, curve: CurveFit) -> Surface:
    precision = rows.weight * np.exp(-curve.rough_log_variance(rows.x))
    surface = solve(Moments.of(_basis(rows), rows.x, rows.y, precision), 0, known=bool((rows.size > 1).any()))
    return _for_tests(Stage(surface, None, rows.y, precision), rows, curve.dependence)


def _gaussian_without(rows: Rows, curve: CurveFit, order: Order | None, term: Term) -> list[NullFit]:
    stage = Stage(solve(Moments.of(_basis(rows), rows.x, rows.y, rows.weight), 0), None, rows.y, rows.weight)
    without = null_fitter(stage, rows, [order] if order else [], curve.dependence)
    return without(term) if without else []


def _for_tests(stage: Stage, rows: Rows, dependence: Dependence | None) -> Surface:
    if not dependence:
        return stage.surface
    # A pool counts as one row of the series.
    moments = replace(stage.surface.moments, basis=replace(stage.surface.moments.basis, n=len(rows.y)))
    stage = stage._replace(surface=replace(stage.surface, moments=moments))
    return generalised(stage, rows, dependence, dependence.bound, 0).surface
