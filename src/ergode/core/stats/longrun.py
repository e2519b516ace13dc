"""The long-run variance of a stationary series, σ² = lim n Var(mean), and its autocorrelation time."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from ergode.core.stats.slow import slow_allowance
from ergode.core.types import Floats

# Beyond this many degrees of freedom, more of them change a Student quantile by under 1%.
_MOST_FREQUENCIES = 200


class LongRunVariance(NamedTuple):
    """``(mean - truth) / sqrt(variance / n)`` follows Student's law with `df` degrees of freedom, nearly.

    It rests on `n_cosines` coefficients.
    """

    variance: float
    df: float
    n_cosines: int


class Memory(NamedTuple):
    """Two measures of a series' memory, in steps. They are equal for an autoregression of order 1.

    Attributes
    ----------
    time : float
        The integrated autocorrelation time Σρ_k, over all lags of either sign.
    span : float
        sqrt(1 + 2 Σk²ρ_k / Σρ_k): the spectrum is flat at frequencies well below 1 / span. It exceeds `time`
        when a slow component lies under fast noise.
    """

    time: float
    span: float


def autocovariance(x: Floats, n_lags: int | None = None) -> Floats:
    """Σ_t x_t x_{t+k} / n along the last axis, for each k below n and `n_lags`. `x` is not centred here."""
    n = x.shape[-1]
    n_lags = min(n_lags or n, n)
    size = fft.next_fast_len(n + n_lags - 1, real=True)
    spectrum = fft.rfft(x, size)
    return fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[..., :n_lags] / n


def initial_sequence(covariance: Floats, n: int) -> Memory:
    """Geyer's (1992) initial monotone sequence, from the autocovariances at lags 0, 1, ... of `n` values.

    Every autocorrelation time in ergode is this one: of a series through `memory`, and of several chains
    through `ergode.chains.diagnostics.mixing.pooled_times`.
    """
    correlation = covariance / covariance[0]
    pairs = correlation[: len(correlation) // 2 * 2].reshape(-1, 2).sum(1)
    pairs = np.minimum.accumulate(pairs)
    # As in Stan, the even lag of the pair that ends the sum counts once, which steadies antithetic chains.
    count = min(int(np.count_nonzero(pairs > 0)), max(len(pairs) - 1, 1))
    pairs, last = pairs[:count], correlation[2 * count : 2 * count + 1].clip(0).sum()
    # An antithetic series can give any small or negative sum. The floor is Stan's.
    time = max(float(2 * pairs.sum() - 1 + last), 1 / np.log10(max(n, 10)))
    later = pairs[1:] @ (2 * np.arange(1, len(pairs)) + 0.5) ** 2
    curvature = 2 * (max(correlation[1], 0) + later) / max(time, 1)
    return Memory(float(time), float(np.sqrt(1 + 2 * curvature)))


def memory(x: Floats, *, centred: bool = False) -> Memory:
    """Geyer's integrated autocorrelation time of a finite series, with its span; NaN if it is constant.

    Series that are `centred` already are not centred again. They may be several rows, which count together.

    Examples
    --------
    >>> round(memory(np.repeat(np.random.default_rng(0).normal(size=20_000), 5)).time)
    5
    """
    x = np.asarray(x, float)
    if x.shape[-1] < 2 or (not x.any() if centred else x.min() == x.max()):
        return Memory(np.nan, np.nan)
    x = x / np.abs(x).max()
    return initial_sequence(autocovariance(np.atleast_2d(x if centred else x - x.mean())).sum(0), x.shape[-1])


def long_run_variance(x: Floats) -> LongRunVariance:
    """The equal-weighted cosine estimate of σ², with degrees of freedom for an interval around the mean.

    The series' slowest cosine coefficients are nearly independent normals of variance σ², and independent of
    the mean. So their mean square gives a Student interval that allows for the error in σ², which a
    plug-in estimate with a normal quantile does not. A hint of a slower component in the first of them raises
    the variance and lowers the degrees of freedom. A constant series has variance 0.

    Examples
    --------
    >>> estimate = long_run_variance(np.repeat(np.random.default_rng(0).normal(size=20_000), 5))
    >>> 4 < estimate.variance < 6.5, estimate.n_cosines
    (True, 200)
    """
    x = np.asarray(x, float)
    if x.min() == x.max():
        return LongRunVariance(0.0, float(max(len(x) - 1, 1)), max(len(x) - 1, 1))
    power = slow_power(x - x.mean(), memory(x))
    factor, df = slow_allowance(power)
    return LongRunVariance(float(factor * power.mean()), df, len(power))


def slow_power(x: Floats, known: Memory) -> Floats:
    """The squares of the slow cosine coefficients, each an estimate of σ², for a series with this memory."""
    n, span = len(x), max(known)
    count = int(max(min(n / (3 * span), _MOST_FREQUENCIES, n // 4), 1))
    slow = fft.dct(x, norm="ortho")[1 : count + 1]
    # What an autoregression with this span loses between frequency 0 and each of the others.
    return slow**2 * (1 + (span**2 - 1) * np.sin(np.arange(1, count + 1) * (np.pi / (2 * n))) ** 2)
