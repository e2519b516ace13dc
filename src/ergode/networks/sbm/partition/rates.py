"""The gamma-Poisson model of the weight between two blocks: its marginal likelihood, and that of a union."""

import math
from typing import NamedTuple

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints

# The shapes of the gamma priors, over which the evidence is averaged. One above `POINT` stands for a point.
SHAPES, POINT = np.array([0.25, 1, 4, 16, 1e6]), 1e5
# A gamma prior's shape and mean, and the two logarithms that every block would otherwise take again.
_Gamma = tuple[float, float, float, float]


class Prior(NamedTuple):
    """The gamma priors of the rates, each of shape (n_channels, 2): within blocks, then between them."""

    shape: Floats
    mean: Floats


@njit(cache=True, nogil=True, error_model="numpy")
def _gamma(shape: float, mean: float) -> _Gamma:
    return shape, mean, math.lgamma(shape), math.log(mean if shape > POINT else mean / shape)


@njit(cache=True, nogil=True, error_model="numpy")
def _marginal(links: float, expected: float, prior: _Gamma) -> float:
    """The log-likelihood of a block with its rate integrated out, less that at a rate of 1."""
    shape, mean, log_gamma, log_scale = prior
    if shape > POINT:
        return links * log_scale + (1 - mean) * expected
    value = expected - (shape + links) * math.log(1 + expected * (mean / shape))
    if links > 1e-9:
        value += math.lgamma(shape + links) - log_gamma + links * log_scale
    return value


@njit(cache=True, nogil=True, error_model="numpy")
def integrate(observed: Floats, expected: Floats, mirror: Ints, shapes: Floats, prior: Prior) -> float:
    """The log Bayes factor of the links, averaged over `shapes`. Fills in the likeliest `prior`.

    A mean has an exponential prior around 1 between blocks, and around their number within them, which is
    the most that equal blocks can reach. It is integrated out by Laplace's method.
    """
    k, evidence = observed.shape[1], 0.0
    for c in range(len(mirror)):
        other = mirror[c]
        for kind in range(2 if c <= other else 0):
            links, chance, scale = 0.0, 0.0, 1.0 if kind else float(k)
            for r in range(k):
                low, high = _columns(r, k, kind, c == other)
                for s in range(low, high):
                    if kind == 0 or s != r:
                        links, chance = links + observed[c, r, s], chance + expected[c, r, s]
            mean = (links + 1) / (chance + 1 / scale)
            pooled, highest, total = _marginal(links, chance, _gamma(10 * POINT, mean)), -np.inf, 0.0
            for shape in shapes:
                gamma, value = _gamma(shape, mean), pooled if shape > POINT else 0.0
                for r in range(0 if shape > POINT else k):
                    low, high = _columns(r, k, kind, c == other)
                    for s in range(low, high):
                        if kind == 0 or s != r:
                            value += _marginal(observed[c, r, s], expected[c, r, s], gamma)
                if value > highest:
                    total, highest = total * math.exp(highest - value), value
                    prior.shape[c, kind] = prior.shape[other, kind] = shape
                total += math.exp(value - highest)
            prior.mean[c, kind] = prior.mean[other, kind] = mean
            occam = _marginal(links, chance, _gamma(1.0, scale)) - pooled
            evidence += occam + highest + math.log(total / len(shapes))
    return evidence


@njit(cache=True, nogil=True)
def _columns(r: int, k: int, between: int, symmetric: bool) -> tuple[int, int]:
    """The range of row `r` that holds its cell within a block, or its distinct cells between blocks."""
    return (r if symmetric else 0, k) if between else (r, r + 1)


@njit(cache=True, nogil=True, error_model="numpy")
def link_gains(
    observed: Floats, expected: Floats, mirror: Ints, prior: Prior, first: Ints, second: Ints, gains: Floats
) -> None:
    """Add what joining each pair of blocks would add to the links' evidence, if the priors stayed."""
    k = observed.shape[1]
    for c in range(len(mirror)):
        seen, due, symmetric = observed[c], expected[c], mirror[c] == c
        inner, outer = (
            _gamma(prior.shape[c, 0], prior.mean[c, 0]),
            _gamma(prior.shape[c, 1], prior.mean[c, 1]),
        )
        # Under a point prior, a union changes nothing in the cells with other blocks.
        n_others = 0 if prior.shape[c, 1] > POINT else k
        apart, scored = np.zeros((n_others, n_others)), np.zeros(k)
        for p in range(len(first)):
            r, s, gain = first[p], second[p], 0.0
            for row in (r, s):
                for t in range(0 if scored[row] else n_others):
                    apart[row, t] = _marginal(seen[row, t], due[row, t], outer)
                scored[row] = 1
            # A directed layer's columns are the rows of its mirror, which also has the cell (s, r).
            for t in range(n_others):
                if t != r and t != s:
                    gain += _marginal(seen[r, t] + seen[s, t], due[r, t] + due[s, t], outer)
                    gain -= apart[r, t] + apart[s, t]
            links, chance = seen[r, r] + seen[s, s] + seen[r, s], due[r, r] + due[s, s] + due[r, s]
            if not symmetric:
                links, chance = links + seen[s, r], chance + due[s, r]
            within = _marginal(links, chance, inner)
            within -= _marginal(seen[r, r], due[r, r], inner) + _marginal(seen[s, s], due[s, s], inner)
            gains[p] += gain + within * (1 if symmetric else 0.5) - _marginal(seen[r, s], due[r, s], outer)
