"""The spectral gap of an isotropic walk, from the moments of its observed jumps.

Positions h steps apart have E P_k(⟨x_t, x_{t+h}⟩) = a_k λ_k^h, where λ_k is the walk's eigenvalue of degree k
and a_k is what noise in the positions leaves of that harmonic. So two lags give λ_k without the noise.
"""

import numpy as np

from ergode.core.stats.sphere import gegenbauer, harmonic_dimension
from ergode.core.types import Bools, Floats, Ints

_DEGREES, _MOST_JUMPS, _SAMPLE = 32, 100_000, 1_000


def spectral_gap(positions: Floats, breaks: Bools) -> float:
    """1 - max |λ_k|; or NaN if the positions cluster more than a walk with that gap would."""
    (n, d), energies = positions.shape, _energies(positions)
    values, n_jumps = _eigenvalues(positions, breaks, energies)
    sizes = np.array([float(harmonic_dimension(k, d)) for k in range(1, _DEGREES + 1)])
    # The largest of many eigenvalues would be the largest error, so each must stand out from that of chance.
    chance = 3 / np.sqrt(sizes * n_jumps)
    values = np.where((abs(values) > chance) | (chance > 1), values, 0)
    slowest = float(abs(values).max())
    # A walk's n points have the energy of n (1 - λ) / (1 + λ) independent ones, times χ²(d_k) / d_k.
    allowed = 0.02 + 8 * (1 + slowest) / ((1 - slowest) * n + 1e-12)
    return 1 - slowest if energies[:4].max() < allowed and slowest < 1 else np.nan


def mean_jump(positions: Floats, breaks: Bools) -> float:
    """λ₁: the mean inner product of consecutive arrivals, without the noise in their positions."""
    return float(_eigenvalues(positions, breaks, _energies(positions))[0][0])


def _eigenvalues(positions: Floats, breaks: Bools, energies: Floats) -> tuple[Floats, int]:
    """The λ_k from degree 1, and the number of jumps that they come from."""
    follows = ~breaks
    one, two = np.flatnonzero(follows[1:]), np.flatnonzero(follows[1:-1] & follows[2:])

    def harmonics(starts: Ints, lag: int) -> Floats:
        starts = starts[:: len(starts) // _MOST_JUMPS + 1]
        products = np.einsum("ij,ij->i", positions[starts], positions[starts + lag])
        return gegenbauer(products, _DEGREES, positions.shape[1])[1:]

    jumps = harmonics(one, 1)
    values = jumps.mean(1)
    if len(two) > 1:
        values = _without_noise(values, harmonics(two, 1), harmonics(two, 2), energies)
    return values, jumps.shape[1]


def _without_noise(values: Floats, first: Floats, second: Floats, energies: Floats) -> Floats:
    """Each eigenvalue moved towards the ratio of its two lags, as far as the difference is beyond chance."""
    means = np.where(abs(first.mean(1)) < 1e-9, 1e-9, first.mean(1))
    ratios = second.mean(1) / means
    variances = (second - ratios[:, None] * first).var(1) / first.shape[1] / means**2
    plausible = (abs(ratios) > abs(values)) & (abs(ratios) < 1) & (ratios * values > 0)
    # Nodes that are merely scattered over a few places would pass for a slow walk whose a_k is their energy,
    # so a_k must lie nearer to 1 than to that on a logarithmic scale. A degree whose jumps are mostly
    # sampling error gives no ratio at all.
    plausible &= (values / np.where(plausible, ratios, 1)) ** 2 > energies
    plausible &= means**2 > 36 * first.var(1) / first.shape[1]
    shift = ratios - values
    return values + plausible * shift * (1 - 4 * variances / (shift**2 + 1e-30)).clip(0)


def _energies(positions: Floats) -> Floats:
    """The mean of each P_k over pairs of nodes, which is 0 for uniform points."""
    sample = positions[:: len(positions) // _SAMPLE + 1]
    counts, ends = np.histogram(
        (sample @ sample.T)[np.triu_indices(len(sample), 1)].clip(-1, 1), 4096, (-1, 1)
    )
    return gegenbauer((ends[1:] + ends[:-1]) / 2, _DEGREES, positions.shape[1])[1:] @ (counts / counts.sum())
