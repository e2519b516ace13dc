"""A random walk under measurement noise, as the rival of a drift that pulls the path back at once.

Both make successive steps cancel. A fitted drift takes in that correlation, so its residuals hardly show the
noise, and the two accounts must be compared by their likelihoods.
"""

from typing import NamedTuple

import numpy as np

from ergode.core.types import Floats
from ergode.curves.diffusion.disturbances.kalman import StepLaw, kalman
from ergode.curves.diffusion.steps import Steps
from ergode.curves.engine import CurveFit

# The logarithm of the odds, 99 to 1, at which one account rules out the other.
DECISIVE = 4.6
# The least logarithm of the share of the steps' variance that is tried for σ², and that stands for none.
NO_VOLATILITY = -14.0
# What a 95% interval may lose of the log-likelihood.
_PLAUSIBLE = 1.92
_SHARES = np.append(np.linspace(1, 0.3, 8), np.exp(np.linspace(-1.5, NO_VOLATILITY, 26)))
_MOST_STEPS = 2**13


class Walk(NamedTuple):
    """The likeliest walk under noise.

    Attributes
    ----------
    variance, noise : float
        σ², and the variance of the noise.
    least : float
        The logarithm of the least plausible σ², over that of the plain fit.
    lead : float
        The logarithm of its odds against the plain fit.
    """

    variance: float
    noise: float
    least: float
    lead: float


def noisy_walk(steps: Steps, column: int, fit: CurveFit) -> Walk | None:
    """None if such a walk needs no noise, or if the plain `fit` rules it out."""
    steps = steps.part(slice(_MOST_STEPS))
    change, n = np.ascontiguousarray(steps.change[:, column]), len(steps.fresh)
    residual = change - fit.mean(steps.start) * steps.duration
    centred = change - change.mean()
    if (centred[1:] * centred[:-1]) @ ~steps.fresh[1:] >= 0 or not residual.any():
        return None
    plain, plain_variance = _log_densities(residual, steps.duration)
    # The walk pays for its unknown level in its first steps, so the plain fit must pay for its own.
    plain -= (np.log(n) / 2 + fit.df - 1) / n
    noises = (1 - _SHARES) / 2 * np.median(steps.duration)
    densities, scales = zip(
        *(_walk(steps, change, share, noise) for share, noise in zip(_SHARES, noises, strict=True)),
        strict=True,
    )
    totals, variances = np.sum(densities, axis=1), _SHARES * np.array(scales)
    best = int(totals.argmax())
    gains = densities[best] - 1 / n - plain
    # If the path is such a walk, the likelihood ratio reaches 99 against it about once in 99 times at most.
    if gains.sum() < -DECISIVE or _log_odds(densities[best] - densities[0]) < _PLAUSIBLE:
        return None
    least = variances[totals > totals[best] - _PLAUSIBLE].min() / plain_variance
    least = min(np.log(least), -_PLAUSIBLE / n)
    return Walk(variances[best], noises[best] * scales[best], least, _log_odds(gains))


def _walk(steps: Steps, change: Floats, variance: float, noise: float) -> tuple[Floats, float]:
    """`_log_densities` of the filter's innovations, less a constant drift if that is worth a parameter."""
    zero = np.zeros(len(change))
    law = StepLaw(zero, zero, variance * steps.duration, zero + noise, zero, zero, zero, zero, 1.0, 0.0)
    now = kalman(change, steps.duration, steps.fresh, law)
    weight = now.reach / now.variance
    drift = weight @ now.innovation / (weight @ now.reach)
    moving, scale = _log_densities(now.innovation - drift * now.reach, now.variance)
    still = _log_densities(now.innovation, now.variance)
    return still if still[0].sum() > moving.sum() - 1 else (moving - 1 / len(change), scale)


def _log_densities(errors: Floats, shape: Floats) -> tuple[Floats, float]:
    """Of normal errors whose variances are the likeliest multiple of `shape`, and that multiple."""
    squares = errors**2 / shape
    scale = float(squares.mean()) + 1e-300
    return -(np.log(scale * shape) + squares / scale) / 2, scale


def _log_odds(gains: Floats) -> float:
    """Their sum, but no more than Vuong's (1989) statistic supports, so that a few steps cannot decide."""
    total = gains.sum()
    return float(total * min(1, 2 * abs(total) / (len(gains) * gains.var() + 1e-300)))
