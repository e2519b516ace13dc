"""Bayesian model averaging of the spectrum at frequency 0, over slow components that the data barely show.

One estimate of the long-run variance misses a weak, slow component: it raises only the first cosine
coefficients over time. Here each of 172 shapes of spectrum gives its own variance of the mean, and has a
posterior weight. A hint of slow mixing then widens the mean's error by as much as it warrants.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import fdtrc

from ergode.core.stats.slow import Shapes, SlowPrior, cosine_variances, slow_shapes
from ergode.core.types import Floats, Ints

_MOST_FREQUENCIES = 128
_FEWEST_FREQUENCIES = 12
_BLOCKS = 768
# The main component's relaxation time as a multiple of its estimate, and the prior weights.
_DROOPS = np.array([0.01, 0.6, 1, 1.5])
_DROOP_PRIOR = np.array([0.25, 0.25, 0.35, 0.15])
_PRIOR = SlowPrior(probability=0.5, heights=2.0 ** np.arange(2, 12, 1.5), n_speeds=6)
# The odds of a slow component are (CAUTION × its Bayes factor)². Squaring spends the loss of power on the
# runs that hint at one. benchmarks/calibration/caution.py measures what each value trades.
CAUTION = 2.0


class Frequencies(NamedTuple):
    """Each chain's length and number of cosines over time.

    `highest` is the number that one joined chain would have, and `droop` its frequency times the estimated
    relaxation time. `size` is the effective size, rounded so that many runs share their shapes.
    """

    lengths: tuple[int, ...]
    orders: tuple[int, ...]
    highest: int
    droop: float
    size: float


def slow_coefficients(
    chains: Sequence[Floats], block_sums: Callable[[Floats, Ints], Floats], time: float
) -> tuple[Floats, Floats, Frequencies]:
    """For functions of the draws: their sums over √n, and rows of coefficients with about that variance.

    ``block_sums(chain, edges)`` has a row a block and a column a function. The rows of the result are the
    contrasts between chains, then each chain's slowest cosines over time.
    """
    lengths = np.array([len(x) for x in chains])
    n = int(lengths.sum())
    wanted = min(max(n / time, _FEWEST_FREQUENCIES), _MOST_FREQUENCIES, n / 4)
    orders = (wanted * lengths / n + 0.5).astype(int)
    averages, rows = [], []
    for x, order in zip(chains, orders, strict=True):
        n_blocks = min(len(x), -(-_BLOCKS * len(x) // n))
        edges = np.arange(n_blocks + 1) * len(x) // n_blocks
        sums = block_sums(x, edges)
        averages.append(sums.sum(0) / len(x))
        if order:
            centred = (sums - np.outer(np.diff(edges), averages[-1])) * np.sqrt(n_blocks / len(x))
            rows.append(fft.dct(centred, axis=0, norm="ortho")[1 : order + 1])
    # Helmert's contrasts: each chain against all those before it.
    means = np.array(averages)
    before, totals = np.cumsum(lengths), np.cumsum(means * lengths[:, None], 0)
    gaps = means[1:] - totals[:-1] / before[:-1, None]
    contrasts = gaps * np.sqrt(lengths[1:] * before[:-1] / before[1:])[:, None]
    # Geyer's time falls short by a share that is proportional to time / n.
    relaxation = np.sqrt(max(time**2 - 1, 0)) / 2 * (1 + 5 * time / n)
    droop = max(round(np.pi * wanted / n * relaxation, 1), 0.01)
    size = 2 ** (round(2 * np.log2(n / time)) / 2)
    frequencies = Frequencies(tuple(lengths.tolist()), tuple(orders.tolist()), round(wanted), droop, size)
    return totals[-1] / np.sqrt(n), np.vstack([contrasts, *rows]), frequencies


@lru_cache(maxsize=64)
def _shapes(frequencies: Frequencies) -> Shapes:
    """A main autoregression, alone or with a slower one that relaxes over up to a chain's whole length."""
    top = np.pi * frequencies.highest
    layout = frequencies.lengths, frequencies.orders
    main = cosine_variances(top / (_DROOPS * frequencies.droop), *layout)
    rates = min(len(frequencies.lengths), top / 8), top / 4
    return slow_shapes(main, _DROOP_PRIOR, _PRIOR, rates, *layout, frequencies.size)


def _posterior(power: Floats, dimension: float, frequencies: Frequencies) -> tuple[Floats, Floats]:
    """Each shape's variance of the mean, and its weight. The shapes without a slow component come first."""
    variance, weight = _shapes(frequencies).posterior(power, dimension)
    for part, factor in zip(np.split(weight, [len(_DROOPS)]), (1, CAUTION**2), strict=True):
        part *= factor * part.sum()
    return variance, weight / weight.sum()


def predictive_tail(
    square: float, power: Floats, dimension: float, frequencies: Frequencies
) -> tuple[float, float]:
    """The F ratio of `square` to its variance, and its posterior predictive upper tail.

    `square` and each of `power` are sums of about `dimension` squared normals: the mean's and the rows'.
    """
    variance, weight = _posterior(power + 1e-12, dimension, frequencies)
    tail = float(weight @ fdtrc(dimension, dimension * len(power), square / variance))
    return float(square / np.exp(weight @ np.log(variance))), min(tail, 1.0)


def slow_widening(chains: Sequence[Floats], variance: float, time: float) -> float:
    """The posterior mean of the factor by which a slow component raises the standard error of the mean.

    `variance` is the `chains`' long-run variance if they have none.
    """
    _, rows, frequencies = slow_coefficients(chains, _sums, time)
    power = rows[:, 0] ** 2 / variance + 1e-12
    ratio, weight = (values[len(_DROOPS) :] for values in _posterior(power, 1, frequencies))
    return float(1 + weight @ np.maximum(np.sqrt(ratio) - 1, 0))


def _sums(x: Floats, edges: Ints) -> Floats:
    return np.add.reduceat(x, edges[:-1])[:, None]
