"""Sums of a kernel over pairs: by observation, and by pair of stretches of time."""

from typing import NamedTuple

import numpy as np

from ergode.chains.kernels import Kernel, KernelMatrix, pair_weights
from ergode.core.errors import InputError
from ergode.core.runtime.cache import njit
from ergode.core.stats.ranks import rank, sign_sums
from ergode.core.types import Floats, Ints

_CELLS = 256
_VALUE_BINS = 64


class SymmetricSums(NamedTuple):
    """The sums of a symmetric kernel h under weights w that add up to 1.

    Attributes
    ----------
    statistic, plug_in : float
        The weighted mean of h without and with the diagonal: the U-statistic and the V-statistic V.
    influence : array of shape (n,)
        2 w_i Σ_j w_j (h_ij - V).
    cells : array of shape (m, m)
        Σ w_i w_j (h_ij - V) over each pair of stretches.
    edges : array of shape (m + 1,)
        The bounds of the stretches.
    share : float
        The part of the series that the weights keep: see `kept_share`.
    sections : array of shape (few, n)
        Series with the memory of the kernel's eigenfunctions, such as h(x_i, z) for a few z.
    """

    statistic: float
    plug_in: float
    influence: Floats
    cells: Floats
    edges: Ints
    share: float
    sections: Floats


def kept_share(weights: Floats | None) -> float:
    """Kish's effective size over the size, for weights that add up to 1."""
    return 1.0 if weights is None else float(1 / (len(weights) * (weights @ weights)))


def stretches(n: int, count: int) -> Ints:
    """The bounds of up to `count` stretches whose lengths differ by one at most."""
    count = min(count, n)
    return np.arange(count + 1) * n // count


def gini_sums(x: Floats, weights: Floats) -> SymmetricSums:
    """For h = |x - y|, in time n log n. Only `cells` is approximate: there the values are binned."""
    n, ranking = len(x), rank(x)
    values, mass = x[ranking.order], weights[ranking.order]
    values -= values[n // 2]
    rows = ranking.unsorted(values * sign_sums(mass) - sign_sums(mass * values))
    plug_in = float(weights @ rows)
    # Half the cuts are quantiles and half are evenly spaced, so that gaps between clusters are cuts too.
    even = np.searchsorted(values, np.linspace(values[0], values[-1], _VALUE_BINS))
    starts = np.unique(np.r_[even, np.searchsorted(values, values[stretches(n, _VALUE_BINS)[:-1]])])
    counts, edges = np.diff(starts, append=n), stretches(n, _CELLS)
    centres = np.add.reduceat(values, starts) / counts
    place = ranking.unsorted(np.repeat(np.arange(len(starts), dtype=np.uint8), counts))
    cell = np.repeat(np.arange(len(edges) - 1) * len(starts), np.diff(edges))
    table = np.bincount(cell + place, weights, cell[-1] + len(starts)).reshape(-1, len(starts))
    distances = abs(centres[:, None] - centres)
    return SymmetricSums(
        plug_in / float(1 - weights @ weights),
        plug_in,
        2 * weights * (rows - plug_in),
        table @ (distances - plug_in) @ table.T,
        edges,
        kept_share(weights),
        (starts + counts / 2)[place][None],
    )


def symmetric_sums(matrix: KernelMatrix, weights: Floats, sections: Floats) -> SymmetricSums:
    """For any symmetric kernel, in one pass over the pairs."""
    n = len(matrix)
    edges, rows, diagonal = stretches(n, _CELLS), np.zeros(n), np.zeros(n)
    cells = np.zeros((len(edges) - 1, len(edges) - 1))
    stretch = np.repeat(np.arange(len(cells)), np.diff(edges))
    for down, across in matrix.tiles():
        tile = np.ascontiguousarray(matrix.block(down, across))
        if down == across:
            diagonal[down], tile = tile.diagonal(), np.triu(tile, 1)
        _add_tile(tile, down.start, across.start, weights, stretch, rows, cells)
        _check_finite(rows[down], tile, down, across)
    statistic = float(weights @ rows / (1 - weights @ weights))
    diagonal[:] = weights * np.where(np.isfinite(diagonal), diagonal, statistic)
    rows += diagonal
    plug_in, totals = float(weights @ rows), np.add.reduceat(weights, edges[:-1])
    cells = cells + cells.T + np.diag(np.add.reduceat(weights * diagonal, edges[:-1]))
    cells -= plug_in * np.outer(totals, totals)
    return SymmetricSums(
        statistic, plug_in, 2 * weights * (rows - plug_in), cells, edges, kept_share(weights), sections
    )


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _add_tile(
    tile: Floats, top: int, left: int, weights: Floats, stretch: Ints, rows: Floats, cells: Floats
) -> None:
    """Add a tile with its corner at (`top`, `left`) to the weighted sums by row and by pair of stretches."""
    height, width = tile.shape
    across, columns = weights[left : left + width], np.zeros(width)
    for i in range(height):
        total, weight, values = 0.0, weights[top + i], tile[i]
        for j in range(width):
            total += values[j] * across[j]
            columns[j] += values[j] * weight
        rows[top + i] += total
        if i == height - 1 or stretch[top + i + 1] != stretch[top + i]:
            target, total = cells[stretch[top + i]], 0.0
            for j in range(width):
                rows[left + j] += columns[j]
                total += columns[j] * across[j]
                columns[j] = 0
                if j == width - 1 or stretch[left + j + 1] != stretch[left + j]:
                    target[stretch[left + j]] += total
                    total = 0.0


def ordered_sums(matrix: KernelMatrix, weights: Kernel, edges: Ints) -> tuple[Floats, Floats]:
    """Σ a_ij h(x_i, x_j) and Σ a_ij over i < j, for each pair of stretches: two upper triangular matrices."""
    sums, totals = np.zeros((2, len(edges) - 1, len(edges) - 1))
    ones = np.ones(len(matrix))
    for down, across in matrix.tiles():
        share = pair_weights(weights, down, across)
        if share.min() < 0:
            raise InputError("weights(i, j) must not be negative.")
        if not share.any():
            continue
        tile = np.where(share > 0, matrix.block(down, across), 0)
        _check_finite(tile, tile, down, across)
        tile *= share
        (first, left), (second, right) = _members(edges, down, ones), _members(edges, across, ones)
        sums[first, second] += left @ tile @ right.T
        totals[first, second] += left @ share @ right.T
    if not totals.any():
        raise InputError("weights(i, j) is zero for every pair of positions i < j.")
    return sums, totals


def _members(edges: Ints, span: slice, weights: Floats) -> tuple[slice, Floats]:
    """The stretches that meet a span of positions, and a row for each with the weights of its members."""
    cell = np.searchsorted(edges, np.arange(span.start, span.stop), "right") - 1
    return slice(cell[0], cell[-1] + 1), (np.arange(cell[0], cell[-1] + 1)[:, None] == cell) * weights[span]


def _check_finite(sums: Floats, tile: Floats, down: slice, across: slice) -> None:
    if not np.isfinite(sums).all():
        i, j = np.unravel_index(np.isfinite(tile).argmin(), tile.shape)
        raise InputError(
            f"The kernel is {tile[i, j]:g} for the points at positions {down.start + i} and "
            f"{across.start + j}; it must be finite."
        )
