"""Chains with a known stationary law. Each is ``draw(n, n_chains, rng)`` with that law's CDF."""

from functools import cache

import numpy as np
from scipy import stats
from scipy.special import ndtr

from ergode.chains import autoregressive_chain, metropolis_chain, threshold_chain
from ergode.chains.laws.law import as_law


def autoregression(coefficient, change=lambda x: x):
    def draw(n, count, rng):
        return change(
            autoregressive_chain(n, coefficient, noise=(1 - coefficient**2) ** 0.5, n_chains=count, rng=rng)
        )

    return draw


def random_walk(step, log_density=lambda x: -x * x / 2):
    def draw(n, count, rng):
        chains = step * rng.normal(size=(count, n))
        for chain, slack in zip(chains, rng.exponential(size=(count, n)), strict=True):
            x, path = 0.0, []
            for move, allowed in zip(chain.tolist(), slack.tolist(), strict=True):
                x += move * (log_density(x + move) + allowed > log_density(x))
                path.append(x)
            chain[:] = path
        return chains

    return draw


def independent_proposal(sd, log_density=lambda x: -x * x / 2):
    proposal = stats.norm(0, sd)
    return lambda n, count, rng: metropolis_chain(n, log_density, proposal, start=0, n_chains=count, rng=rng)


def rippled(x):
    """The target of the thesis' second example."""
    return np.where(np.abs(x) <= 3, -(x**2) + np.log(3 + np.sin(5 * x) + np.sin(2 * x)), -np.inf)


@cache
def _rippled_law():
    return as_law(None, rippled, (-3, 3), np.linspace(-3, 3, 13))


def with_slow_part(share, coefficient, fast=0.0):
    slow, main = autoregression(coefficient), autoregression(fast)
    return lambda *size: share**0.5 * slow(*size) + (1 - share) ** 0.5 * main(*size)


def two_modes(distance, rate):
    def draw(n, count, rng):
        side = (np.cumsum(rng.random((count, n)) < rate, 1) + rng.integers(2, size=(count, 1))) % 2
        return distance * (side - 0.5) + rng.normal(size=(count, n))

    return draw, lambda x: (ndtr(x - distance / 2) + ndtr(x + distance / 2)) / 2


def antithetic(n, count, rng):
    half = autoregression(0.5)(n // 2, count, rng)
    return np.stack([half, -half], 2).reshape(count, -1)


def oscillating(n, count, rng):
    """A noisy rotation with a period of 20 steps."""
    turns = np.pi / 10 * np.arange(n)
    first, second = (autoregression(0.95)(n, count, rng) for _ in range(2))
    return first * np.cos(turns) + second * np.sin(turns)


_POISSON = stats.poisson(3)
_STEPS = stats.norm.ppf(_POISSON.cdf(np.arange(20)))

ORDINARY = {
    **{f"AR({value})": (autoregression(value), ndtr) for value in (-0.8, 0, 0.5, 0.8, 0.95)},
    "independent Metropolis-Hastings, rippled law": (
        independent_proposal(3**0.5, rippled),
        lambda x: _rippled_law().cdf(x),
    ),
    "random-walk Metropolis, 44% accepted": (random_walk(2.4), ndtr),
    "random-walk Metropolis, 13% accepted": (random_walk(10), ndtr),
    "threshold autoregression": (
        lambda n, count, rng: threshold_chain(n, 0.8, n_chains=count, rng=rng),
        stats.skewnorm(4 / 3),
    ),
}
AWKWARD = {
    "antithetic pairs": (antithetic, ndtr),
    "period of 20 steps": (oscillating, ndtr),
    "AR(0.8) started 30 sd away": (
        autoregression(0.8, lambda x: x + 30 * 0.8 ** np.arange(x.shape[1])),
        ndtr,
    ),
    "AR(0.8) rounded to half an sd": (autoregression(0.8, lambda x: np.round(2 * x) / 2), ndtr),
    "AR(0.8) with a Poisson law": (autoregression(0.8, lambda x: np.searchsorted(_STEPS, x)), _POISSON),
}
HIDDEN = {
    "10% of the variance in AR(0.99)": (with_slow_part(0.1, 0.99), ndtr),
    "2% in AR(0.99)": (with_slow_part(0.02, 0.99), ndtr),
    "5% in AR(0.998)": (with_slow_part(0.05, 0.998), ndtr),
    "20% in AR(0.995), the rest AR(0.8)": (with_slow_part(0.2, 0.995, 0.8), ndtr),
    "AR(0.99)": (autoregression(0.99), ndtr),
    "modes 6 sd apart, switch rate 0.001": two_modes(6, 0.001),
    "modes 6 sd apart, switch rate 0.02": two_modes(6, 0.02),
    "modes 3 sd apart, switch rate 0.001": two_modes(3, 0.001),
    "two components 1.5 sd apart, so one mode, switch rate 0.001": two_modes(1.5, 0.001),
    **{
        f"independent proposal with {sd} of the sd": (independent_proposal(sd), ndtr)
        for sd in (0.7, 0.5, 0.35)
    },
    "random walk on a Cauchy law": (
        random_walk(2.5, lambda x: -np.log1p(x * x)),
        lambda x: 0.5 + np.arctan(x) / np.pi,
    ),
}
