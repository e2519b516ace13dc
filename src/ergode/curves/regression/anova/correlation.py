"""Correlated errors for a surface: along which order, how strongly, and the generalised least squares."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ergode.core.types import Floats
from ergode.curves.data.rows import Rows
from ergode.curves.regression.anova.scoring import Stage
from ergode.curves.serial import (
    ROUGHNESS_COST,
    Dependence,
    Order,
    decays,
    in_time,
    infer,
    is_even,
    is_suspect,
    whiten,
)
from ergode.curves.surface.basis import Basis
from ergode.curves.surface.moments import Moments
from ergode.curves.surface.solve import Surface, solve

_NUGGETS = np.array([0, 0.02, 0.06, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9])
# With more rows for each parameter than this, the residuals stand in for the errors.
_ROWS_PER_PARAMETER = 300


def orders(basis: Basis, x: Floats, time: Floats | None) -> list[Order]:
    """The one of `time`, or else those of the inputs that may be times: a lone number, or even steps."""
    factors = sorted(np.flatnonzero(basis.levels).tolist(), key=lambda j: basis.levels[j])
    if time is not None:
        return [_without_ties(time, x, factors, None) or in_time(time)]
    numbers, found = [j for j, count in enumerate(basis.levels) if not count], []
    for j in numbers:
        values = x[:, j]
        first = np.unique(values if len(x) < 2000 else values[values <= basis.quantiles[j, 4]])
        if len(numbers) == 1 or is_even(np.diff(first)):
            order = _without_ties(values, x, factors, j)
            found += [order] if order and np.isinf(order.steps).mean() <= 1 / 4 else []
    return found


def _without_ties(times: Floats, x: Floats, factors: list[int], input: int | None) -> Order | None:
    """One series if no time repeats. Otherwise one for each level of a factor, or for each combination."""
    n_times = len(np.unique(times))
    for group in ([], *([j] for j in factors), *([factors] * (len(factors) > 1))):
        if n_times * np.prod(x[:, group].max(0) + 1) >= len(times):
            series = np.unique(x[:, group], axis=0, return_inverse=True)[1].ravel() if group else None
            if (order := in_time(times, series, input)).steps.all():
                return order
    return None


def correlate(
    stage: Stage, rows: Rows, candidates: list[Order], seed: int
) -> tuple[Stage, Dependence | None]:
    """The stage fitted again by generalised least squares, if its errors are correlated in some order."""
    # Exact data have no errors, only the surface's own misfit.
    if not candidates or np.var(stage.y - stage.surface(rows.x)) < 1e-6 * np.var(stage.y):
        return stage, None
    residuals = (stage.y - stage.surface(rows.x)) * np.sqrt(stage.precision / stage.surface.noise)
    for order in candidates:
        if is_suspect(residuals, order, stage.surface.df) and (found := _infer(stage, rows, order)):
            return generalised(stage, rows, found, found.cautious, seed), found
    return stage, None


def generalised(stage: Stage, rows: Rows, dependence: Dependence, correlation: float, seed: int) -> Stage:
    """Under a family, each fit is linearised afresh, since the last one may have followed the errors."""

    def fit(stage: Stage) -> Surface:
        surface, _ = whitened_fit(rows.x, dependence.order, correlation, dependence.nugget, stage, seed)
        return _levelled(surface, stage, rows.x)

    if family := stage.family:
        predictor = stage.surface(rows.x)
        for _ in range(3):
            predictor = family.link.towards(predictor, fit(stage)(rows.x))
            family = family.refitted(predictor, rows, 1)
            stage = Stage(stage.surface, family, *family.working(predictor, rows))
    return stage._replace(surface=fit(stage))


def _levelled(surface: Surface, stage: Stage, x: Floats) -> Surface:
    """Moved so that its residuals average zero.

    Under strong correlation, generalised least squares takes the level from a few rows and from the noise's
    changes of size. The plain mean is nearly as precise, and cannot leave all the rows on one side.
    """
    shift = float(np.average(stage.y - surface(x), weights=stage.precision))
    return replace(surface, moments=replace(surface.moments, offset=surface.moments.offset + shift))


def whitened_fit(
    x: Floats, order: Order, correlation: float, nugget: float, stage: Stage, seed: int, rounds: int = 40
) -> tuple[Surface, float]:
    basis = stage.surface.moments.basis
    moments, shift = Moments.whitened(basis, x, stage.y, stage.precision, order, correlation, nugget)
    surface = solve(moments, seed, rounds, start=stage.surface)
    return surface, surface.log_evidence + shift


def _infer(stage: Stage, rows: Rows, order: Order) -> Dependence | None:
    log_evidence, nugget = evidence(stage, rows, order)
    found = infer(order, log_evidence)
    return found and found._replace(nugget=nugget(found.cautious))


def evidence(
    stage: Stage, rows: Rows, order: Order
) -> tuple[Callable[[float], float], Callable[[float], float]]:
    """The log evidence and the best nugget, as functions of the correlation.

    Along an input there is no nugget, or a rough curve would pass for errors.
    """
    residuals = (stage.y - stage.surface(rows.x)) * np.sqrt(stage.precision / stage.surface.noise)
    nuggets = _NUGGETS[:1] if order.input is not None else _NUGGETS[0 if order.steps.all() else 1 :]
    ordered = residuals[order.rows, None]

    def of_residuals(correlation: float) -> tuple[float, float]:
        found, decay = [], decays(order, correlation)
        for nugget in nuggets:
            values = np.column_stack((ordered, np.ones(len(ordered))))
            shift = whiten(values, decay, nugget, np.zeros(3))
            (squares, shared), (_, mass) = values.T @ values
            fit = shift - ((len(values) - 1) * np.log(squares - shared**2 / mass) + np.log(mass)) / 2
            found.append((fit - 1.5 * (nugget > nuggets[0]), float(nugget)))
        return max(found)

    def log_evidence(correlation: float) -> float:
        value, nugget = of_residuals(correlation)
        if len(ordered) < _ROWS_PER_PARAMETER * df:
            surface, value = whitened_fit(rows.x, order, correlation, nugget, stage, 0, 12)
            value -= ROUGHNESS_COST * surface.df
        return value - 1.5 * (nugget > nuggets[0])

    df = stage.surface.df
    return log_evidence, lambda correlation: of_residuals(correlation)[1]
