"""Errors that are correlated in time: a first-order autoregression, perhaps seen through white noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints

# Values of -log(1 - ρ), on which the prior is uniform, from weak correlation to a random walk.
_MEMORIES = np.array([0.15, 0.35, 0.6, 0.9, 1.25, 1.65, 2.1, 2.6, 3.2, 4, 5, 6.5, 8.5, 11, 14, 18])
# The prior odds of correlation along an input that is not evenly spaced, and so is seldom a time.
_UNEVEN_ODDS = 0.02
# A rough curve in white noise has nearly the likelihood of a random walk, so the prior must settle between
# them. It prefers the simpler account, by this much log evidence for each of the curve's parameters.
# What that gains and costs is measured by `correlation` in benchmarks/regressions.py.
ROUGHNESS_COST = 0.05
_BOUND = 0.975


class Order(NamedTuple):
    """The rows in time."""

    rows: Ints
    steps: Floats
    """From the row before, in usual steps; infinite where a series starts."""
    odds: float
    """That errors are correlated, before the data are seen."""
    input: int | None = None
    """The input that serves as the time, if one does."""


class Dependence(NamedTuple):
    """The correlation ρ of errors one usual step apart, as three quantiles of its posterior."""

    order: Order
    correlation: float
    cautious: float
    """The upper quartile, at which the curve is fitted, so that its bands allow for the doubt about ρ."""
    bound: float
    """The 97.5% point, at which terms are tested."""
    nugget: float = 0.0
    """The share of the errors' variance that is white."""


def is_even(steps: Floats) -> bool:
    """Whether most steps are alike, as those between months or working days are."""
    usual = np.median(steps) if len(steps) else 0
    return bool(usual > 0 and np.mean(np.abs(steps - usual) < 0.12 * usual) > 0.6)


def in_time(times: Floats, series: Ints | None = None, input: int | None = None) -> Order:
    """Evenly spaced times keep their gaps. Others only give an order."""
    rows = np.argsort(times, kind="stable") if series is None else np.lexsort((times, series))
    steps = np.diff(times[rows])
    within = np.ones(len(steps), bool) if series is None else np.diff(series[rows]) == 0
    even = is_even(moves := steps[within & (steps > 0)])
    steps = np.maximum(np.rint(steps / np.median(moves)), steps > 0) if even else np.sign(steps)
    odds = 1.0 if even or input is None else _UNEVEN_ODDS
    return Order(rows, np.append(np.inf, np.where(within, steps, np.inf)), odds, input)


def is_suspect(residuals: Floats, order: Order, df: float) -> bool:
    """Whether the standardised residuals of a fit with `df` parameters leave room for correlated errors.

    A curve that has followed such errors leaves little of their correlation, but has spent parameters on it.
    """
    values, linked = residuals[order.rows].clip(-4, 4), np.isfinite(order.steps[1:])
    values -= values.mean()
    if (n := np.count_nonzero(linked)) < 12 or not values.any():
        return False
    correlation = (values[1:] * values[:-1]) @ linked / n / np.mean(values**2)
    spent, chance = (2, 1.5) if order.odds >= 1 else (1.5, 3)
    return bool(correlation + spent * df / len(values) > max(chance / np.sqrt(n), 0.03))


def infer(order: Order, log_evidence: Callable[[float], float]) -> Dependence | None:
    """The posterior of ρ, or None if independence is likelier. `log_evidence` is asked about 0 first."""
    memories, shares, independent = _posterior(order, log_evidence)
    if independent >= 0.5:
        return None
    return Dependence(order, *(-np.expm1(-np.interp([0.5, 0.75, _BOUND], shares, memories))).tolist())


def largest_correlation(order: Order, log_evidence: Callable[[float], float]) -> float:
    """The upper bound of ρ, with independence as one of the possibilities. It is 0 only if that is sure."""
    memories, shares, independent = _posterior(order, log_evidence)
    return float(-np.expm1(-np.interp(_BOUND, independent + (1 - independent) * shares, memories, left=0)))


def _posterior(order: Order, log_evidence: Callable[[float], float]) -> tuple[Floats, Floats, float]:
    """Values of -log(1 - ρ), their distribution function if ρ is not 0, and the probability that it is."""
    from scipy.interpolate import Akima1DInterpolator

    top = np.log(5 * len(order.rows))
    memories, values = [0.0], [log_evidence(0.0)]
    walk = log_evidence(-np.expm1(-top))
    for memory in _MEMORIES[top - 0.5 > _MEMORIES]:
        memories.append(memory)
        values.append(log_evidence(-np.expm1(-memory)))
        # The evidence may dip, where a curve gives way to the errors, and then rise to a random walk's.
        if len(values) > 2 and values[-1] < values[-2] and max(values[-1], walk) < max(values) - 8:
            break
    else:
        memories, values = [*memories, top], [*values, walk]
    fine = np.linspace(0, memories[-1], 2001)[1:]
    curve = Akima1DInterpolator(memories, values, method="makima")(fine)
    # Weak correlation is commoner than any one degree of strong correlation.
    curve += np.log((0.5 / top + 0.5 * np.exp(-fine)) * fine[0])
    total = logsumexp(curve)
    return fine, np.cumsum(np.exp(curve - total)), float(expit(values[0] - total - np.log(order.odds)))


@njit(cache=True, nogil=True, error_model="numpy")
def whiten(values: Floats, decays: Floats, nugget: float, state: Floats) -> float:
    """Replace each column by its standardised innovations in Kalman's filter, for errors of variance 1.

    `decays` holds ρ to the power of each step. `state` carries the columns' levels, and last their variance,
    from one call to the next. Returns the logarithm of the map's determinant.
    """
    total = 0.0
    for i in range(len(values)):
        doubt = decays[i] ** 2 * state[-1] + (1 - decays[i] ** 2) * (1 - nugget)
        gain, scale = doubt / (doubt + nugget), 1 / np.sqrt(doubt + nugget)
        for j in range(values.shape[1]):
            miss = values[i, j] - decays[i] * state[j]
            state[j], values[i, j] = decays[i] * state[j] + gain * miss, scale * miss
        state[-1] = doubt * (1 - gain)
        total += np.log(scale)
    return total


def decays(order: Order, correlation: float) -> Floats:
    return correlation**order.steps if correlation else np.zeros(len(order.steps))
