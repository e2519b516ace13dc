"""Fromont and Laurent's multiple test over projection spaces, calibrated on simulated null chains.

For a space with orthonormal basis p_l, T = Σ_l Σ_{i≠j} p_l(x_i) p_l(x_j) / (n(n-1)) + ‖f₀‖² - 2 Σ f₀(x_i) / n
estimates ‖f - f₀‖². The double sum is (Σ_i p_l(x_i))² - Σ_i p_l(x_i)², so the time is linear in n.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ergode.core.errors import InputError, check_count
from ergode.core.runtime.cache import njit
from ergode.core.runtime.parallel import replicate
from ergode.core.types import Floats, Seed

Space = tuple[str, int]
_LARGEST = {"histogram": 1_000_000, "wavelet": 2**20, "fourier": 1024}
_MOST_SPACES = 200
_GRID = 2**12


def as_spaces(spaces: Mapping[str, Iterable[int]]) -> list[Space]:
    if not isinstance(spaces, Mapping) or not set(spaces) <= set(_LARGEST):
        raise InputError(
            "spaces must map 'histogram', 'wavelet' or 'fourier' to dimensions, such as [2, 4, 8]."
        )
    listed = [
        (kind, size) for kind, sizes in spaces.items() for size in np.atleast_1d(np.array(sizes)).tolist()
    ]
    check_count(len(listed), "The number of spaces", _MOST_SPACES)
    for kind, size in listed:
        check_count(size, f"The dimension of a {kind} space", _LARGEST[kind])
        if kind == "wavelet" and size & (size - 1):
            raise InputError(f"The dimension of a wavelet space must be a power of 2; got {size}.")
    return listed


@cache
def scaling_function() -> Floats:
    """Daubechies' scaling function with two vanishing moments, on [0, 3] in steps of 1 / 4096."""
    root = np.sqrt(3)
    taps = np.array([1 + root, 3 + root, 3 - root, 1 - root]) / 4
    values = np.array([0, 1 + root, 1 - root, 0]) / 2
    while (step := len(values) // 3) < _GRID:
        finer = np.zeros(6 * step + 1)
        for k, tap in enumerate(taps):
            finer[k * step : k * step + len(values)] += tap * values
        values = finer
    return values


def _squared_totals(cells: Floats, weights: Floats | None = None) -> Floats:
    """For each row, the sum over its distinct whole numbers of their squared count or total weight."""
    low, high = cells.min(), cells.max()
    if high - low > 8 * cells.shape[1]:
        # Heavy tails on the raw scale: number only the cells that occur.
        cells = np.array([np.unique(row, return_inverse=True)[1] for row in cells], float)
        low, high = 0.0, cells.max()
    return _tally(cells, weights, low, int(high - low) + 1)


@njit(cache=True, nogil=True)
def _tally(cells: Floats, weights: Floats | None, low: float, width: int) -> Floats:
    squares, totals = np.zeros(len(cells)), np.zeros(width)
    for row in range(len(cells)):
        for i in range(cells.shape[1]):
            totals[np.uint64(int(cells[row, i] - low))] += 1.0 if weights is None else weights[row, i]
        for place in range(width):
            squares[row] += totals[place] ** 2
            totals[place] = 0
    return squares


def squared_norms(samples: Floats, spaces: Sequence[Space]) -> Floats:
    """The estimate of the squared norm of f's projection, for each row of `samples` and each space."""
    n = samples.shape[1]
    largest = max((size for kind, size in spaces if kind == "fourier"), default=0)
    fourier = _fourier_terms(samples, largest).cumsum(0) if largest else np.empty(0)
    sums = []
    for kind, size in spaces:
        if kind == "fourier":
            sums.append(fourier[size])
            continue
        cells = np.floor(samples * size)
        if kind == "histogram":
            sums.append(size * (_squared_totals(cells) - n))
        else:
            place = np.rint((samples * size - cells) * _GRID).astype(np.intp)
            values = np.hstack([scaling_function()[place + k * _GRID] for k in range(3)])
            totals = _squared_totals(np.hstack([cells - k for k in range(3)]), values)
            sums.append(size * (totals - (values**2).sum(1)))
    return np.transpose(sums) / (n * (n - 1))


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _fourier_terms(samples: Floats, largest: int) -> Floats:
    """The double sums of the functions 0 to `largest` of 1, √2 cos, √2 sin, ... on [0, 1], for each row."""
    n_rows, n = samples.shape
    terms = np.zeros((largest + 2, n_rows))
    turn_cos, turn_sin, cos, sin = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for row in range(n_rows):
        count = 0.0
        for i in range(n):
            inside = (samples[row, i] >= 0) & (samples[row, i] <= 1)
            turn_cos[i], turn_sin[i] = _on_circle(samples[row, i] if inside else 0.0)
            cos[i], sin[i] = inside, 0.0
            count += inside
        terms[0, row] = count * (count - 1)
        for k in range(1, largest + 1, 2):
            cosines = sines = squares = 0.0
            for i in range(n):
                c, s = (
                    cos[i] * turn_cos[i] - sin[i] * turn_sin[i],
                    sin[i] * turn_cos[i] + cos[i] * turn_sin[i],
                )
                cos[i], sin[i] = c, s
                cosines, sines, squares = cosines + c, sines + s, squares + c * c
            terms[k, row], terms[k + 1, row] = 2 * (cosines**2 - squares), 2 * (sines**2 - count + squares)
    return terms


@njit(cache=True, nogil=True, inline="always")
def _on_circle(u: float) -> tuple[float, float]:
    """cos 2πu and sin 2πu, by Taylor's series at a 16th of the angle: library calls are not vectorised."""
    angle, c, s = u * (np.pi / 8), 1.0, 1.0
    for k in range(12, 0, -2):
        c, s = 1 - c * angle**2 * (1 / (k * (k - 1))), 1 - s * angle**2 * (1 / (k * (k + 1)))
    s *= angle
    for _ in range(4):
        c, s = c * c - s * s, 2 * c * s
    return c, s


@dataclass(frozen=True)
class Calibration:
    """The two stages, sorted: each space's null statistics, then the least tails of fresh null chains."""

    first: Floats
    second: Floats

    def tails(self, statistics: Floats) -> Floats:
        """For each row and space, the share of the first stage that is as large."""
        # Histograms give many equal statistics, which rounding must not tell apart.
        lowered = statistics - 1e-11 * (1 + np.abs(statistics))
        below = [np.searchsorted(null, values) for null, values in zip(self.first.T, lowered.T, strict=True)]
        return 1 - np.transpose(below) / len(self.first)

    def adjusted(self, tails: Floats) -> Floats:
        return (np.searchsorted(self.second, tails, "right") + 1) / (len(self.second) + 1)

    def pvalue(self, statistics: Floats) -> Floats:
        return self.adjusted(self.tails(statistics).min(1))

    def threshold(self, alpha: float) -> float:
        """u_α: the largest level for each space at which all of them together have level `alpha`."""
        levels = np.arange(len(self.first)) / len(self.first)
        return float(max(levels[self.adjusted(levels + 1e-12) <= alpha], default=np.nan))

    def excess(self, statistics: Floats, alpha: float) -> float:
        """T_α = max (T - t(u_α)) for one chain, which is positive where the test rejects."""
        if np.isnan(level := self.threshold(alpha)):
            return np.nan
        return float((statistics - self.first[-1 - round(level * len(self.first))]).max())


def calibrate(
    statistics: Callable[[Floats], Floats],
    simulate: Callable[[np.random.Generator, int], Floats],
    n_resamples: int,
    rng: Seed,
    n_jobs: int | None = None,
    batch: int = 50,
) -> Calibration:
    """``simulate(rng, size)`` gives `size` null chains as rows. Each stage takes `n_resamples` of them."""
    null = np.vstack(replicate(partial(_null, statistics, simulate), 2 * n_resamples, rng, n_jobs, batch))
    stage = Calibration(np.sort(null[:n_resamples], 0), np.empty(0))
    return Calibration(stage.first, np.sort(stage.tails(null[n_resamples:]).min(1)))


def _null(statistics: Any, simulate: Any, rng: np.random.Generator, size: int) -> Floats:
    return statistics(simulate(rng, size))
