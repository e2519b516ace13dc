"""A Bayesian allowance for a slow component that a series' slowest cosine coefficients barely show.

A weak, slow component raises the variance of the mean far more than that of any coefficient but the first
few. Each candidate shape of the spectrum gives its own variance of the mean, and has a posterior weight.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats

_LEAST_DF = 4
# The prior on a slow component's share of the variance is flat in its logarithm up to here, and then falls.
_USUAL_SHARE = 0.1


class SlowPrior(NamedTuple):
    """The chance of a slow component, and its equally likely heights and number of speeds.

    A height is the slow component's spectrum at frequency 0 over the main one's.
    """

    probability: float
    heights: Floats
    n_speeds: int


# A judgement and not a fit: one series in four has a slow component, of any height on the log scale.
_PRIOR = SlowPrior(probability=0.25, heights=2.0 ** np.arange(1, 11, 1.5), n_speeds=7)


class Shapes(NamedTuple):
    """For each shape: the mean's variance over each row's, the sum of their logs, and the log prior."""

    precision: Floats
    log_precision: Floats
    log_prior: Floats

    def posterior(self, power: Floats, dimension: float) -> tuple[Floats, Floats]:
        """Each shape's variance of the mean, and its weight. A row's `power` sums `dimension` squares."""
        variance = self.precision @ power / len(power)
        log_weight = self.log_prior + dimension * (self.log_precision - len(power) * np.log(variance)) / 2
        weight = np.exp(log_weight - log_weight.max())
        return variance, weight / weight.sum()


def cosine_variances(rates: Floats, lengths: Sequence[int], orders: Sequence[int]) -> Floats:
    """For a correlation exp(-rate t / n) and a long-run variance of 1, in chains of `lengths` that sum to n.

    The columns are the mean, the contrasts between chains, and each chain's first `orders` cosines.
    """
    shares = np.array(lengths) / sum(lengths)
    r = np.outer(rates, shares)
    mean = (1 + np.expm1(-r) / r) @ shares
    r = np.repeat(r, orders, 1)
    j = np.arange(sum(orders)) - np.repeat(np.cumsum(orders) - orders, orders) + 1
    peak = 1 / (1 + (np.pi * j / r) ** 2)
    within = peak - 2 * peak**2 * (1 - (-1) ** j * np.exp(-r)) / r
    return np.hstack([np.repeat(mean[:, None], len(lengths), 1), within])


def slow_shapes(
    main: Floats,
    main_prior: Floats,
    prior: SlowPrior,
    rates: tuple[float, float],
    lengths: Sequence[int],
    orders: Sequence[int],
    size: float = np.inf,
) -> Shapes:
    """Each line of `main` variances, alone or with a slow component at a speed between the `rates`.

    Given the effective `size`, a component is less likely if it would hold much of the variance.
    """
    speeds = np.geomspace(*rates, prior.n_speeds)
    slow = cosine_variances(speeds, lengths, orders)
    added = (prior.heights[:, None, None] * slow).reshape(-1, slow.shape[1])
    variances = np.vstack([main, (main[:, None] + added).reshape(-1, slow.shape[1])])
    share = np.outer(prior.heights, speeds).ravel() / (2 * size)
    with_slow = np.outer(prior.probability * main_prior / len(added), 1 / (1 + share / _USUAL_SHARE)).ravel()
    precision = variances[:, :1] / variances[:, 1:]
    log_prior = np.log(np.r_[(1 - prior.probability) * main_prior, with_slow])
    return Shapes(precision, np.log(precision).sum(1), log_prior)


@lru_cache(maxsize=256)
def _flat_or_slow(count: int, probability: float = _PRIOR.probability, size: float = np.inf) -> Shapes:
    rates, prior = (1, max(np.pi * count / 2, 2)), _PRIOR._replace(probability=probability)
    return slow_shapes(np.ones((1, count + 1)), np.ones(1), prior, rates, [1], [count], size)


def slow_allowance(power: Floats, dimension: float = 1.0) -> tuple[float, float]:
    """The variance of the mean over the mean of `power`, and the degrees of freedom that are left.

    `power` holds the squares of one series' first cosine coefficients, which would have one variance but for
    a slow component. The ratio is 1 when they are equal. Doubt about it takes degrees of freedom: half of
    what its variance on the log scale would, since the doubt is skewed upwards and the ratio follows it.
    """
    count = len(power)
    if not power.any():
        return 1.0, float(count)
    (centre, doubt), (flat, _) = (_log_moments(each, dimension) for each in (power, np.ones(count)))
    df = 1 / (1 / count + doubt / 4)
    return float(np.exp(max(centre - flat, 0))), float(max(df, min(count, _LEAST_DF)))


def slow_mixture(power: Floats, dimension: float, size: float) -> tuple[Floats, Floats]:
    """The ratios that `slow_allowance` sums up in two numbers, and their posterior weights.

    This is for a difference of means, which a slow component imitates most directly. So it has even odds, as
    in the test of fit. `size` is the length of one series.
    """
    shapes = _flat_or_slow(len(power), 0.5, 2.0 ** round(np.log2(size)))
    return shapes.posterior(power / power.mean(), dimension)


def _log_moments(power: Floats, dimension: float) -> tuple[float, float]:
    """The posterior mean and variance of the logarithm of that ratio."""
    variance, weight = _flat_or_slow(len(power)).posterior(power / power.mean(), dimension)
    logs = np.log(variance)
    centre = weight @ logs
    return float(centre), float(weight @ (logs - centre) ** 2)
