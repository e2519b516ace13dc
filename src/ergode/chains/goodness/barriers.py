"""Parts of the law that a chain reaches too rarely to weigh: other modes, and tails where it slows down.

A chain that is watched only inside a region has the law restricted to that region. So the test can leave out
what the chain cannot weigh, and keep its level on the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergode.chains.goodness.bands import CELLS
from ergode.core.types import Floats

# The law's density is this many times higher somewhere on each side of a valley. Modes overlap unless it is
# deep: draws from one of them then reach into the other, so that crossings prove nothing.
_SHALLOW, _DEEP = 1.05, 2.5
# A region with less than this part of its share of the draws was only grazed.
_GRAZED = 0.25
FEWEST_CROSSINGS = 10
# A mode with less mass than this many standard errors could be missed without a false alarm.
_NEGLIGIBLE = 0.3
# A tail is slow where the chain takes this many times longer to move than in the middle.
_SLOWER = 3.0
_FEWEST_MOVES = 5


class Valley(NamedTuple):
    """A low stretch between two modes: the law's mass below it, its place, and how often it was crossed.

    `overlap` is the mass on each side of it that may belong to either mode, and 0 if it is deep.
    """

    level: float
    place: float
    crossings: int
    overlap: float


def uncrossed_valleys(chains: Sequence[Floats], quantiles: Floats, effective: float) -> list[Valley]:
    """Valleys between modes that the uniform `chains` cannot weigh. `quantiles` are at each k / CELLS."""
    widths = np.diff(quantiles)
    peaks = np.maximum(np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1])
    deep = widths > _DEEP * peaks
    low = np.r_[False, (widths > _SHALLOW * peaks) & (peaks > 0), False]
    floors = np.array([a + widths[a:b].argmax() for a, b in np.flatnonzero(np.diff(low)).reshape(-1, 2)])
    edges = np.r_[0, (floors + 1.5) / CELLS, 1]
    # A crossing goes from the middle of one mode to that of the next, so that dithering does not count.
    middles = (edges[1:] + edges[:-1]) / 2
    valleys = []
    for floor, level, left, right in zip(floors, edges[1:], middles, middles[1:], strict=False):
        sides = [u[(u < left) | (u > right)] > right for u in chains]
        crossings = sum(np.count_nonzero(np.diff(side)) for side in sides)
        if deep[floor]:
            unweighed = crossings < FEWEST_CROSSINGS and min(level, 1 - level) * effective**0.5 > _NEGLIGIBLE
        else:
            masses = np.array([left, 1 - right])
            shares = np.bincount(np.concatenate(sides), None, 2) / sum(map(len, chains))
            unweighed = ((shares < _GRAZED * masses) & (masses * effective > FEWEST_CROSSINGS)).any()
        if unweighed:
            overlap = 0.0 if deep[floor] else float(min(level - left, right - level))
            place = float(quantiles[floor : floor + 2].mean())
            valleys.append(Valley(float(level), place, int(crossings), overlap))
    return valleys


def within_regions(chains: Sequence[Floats], cuts: Floats, overlaps: Floats) -> list[Floats]:
    """Each value's place between the two `cuts` around it: uniform, whatever the regions' weights.

    Values within a cut's overlap are left out. So is a region that was only grazed, since its few visits all
    lie near the border.
    """
    edges = np.maximum.accumulate(np.r_[0, np.c_[cuts - overlaps, cuts + overlaps].ravel(), 1])
    masses = np.maximum(np.diff(edges), 1e-12)
    regions = [np.searchsorted(edges[1:-1], u) for u in chains]
    shares = np.bincount(np.concatenate(regions), None, len(masses)) / sum(map(len, chains))
    visited = (shares > _GRAZED * masses) & (np.arange(len(masses)) % 2 == 0)
    kept = [((u - edges[r]) / masses[r])[visited[r]] for u, r in zip(chains, regions, strict=True)]
    return [u for u in kept if len(u) > 1]


def slow_tail(chains: Sequence[Floats]) -> float:
    """The mass at each end to leave out, because the chains slow down so much that rare visits decide.

    A step's motion is its squared change in logit(u), up to 1. The inverse of its mean is about the length
    of a visit that far out, whether the chain stands still there or takes steps that are small for the tail.
    """
    logits = [np.log((u + 1e-12) / (1 + 1e-12 - u)) for u in chains]
    motion = np.minimum(np.concatenate([np.diff(v) for v in logits]) ** 2, 1)
    start = np.concatenate([v[:-1] for v in logits])
    # Cells of equal width in logit(u), from -16 to 16.
    cells = np.clip((start + 16) * 32, 0, 1023).astype(np.intp)
    steps, moved, moves = (1.0 * np.bincount(cells, weights, 1024) for weights in (None, motion, motion > 0))
    first, third = np.searchsorted(np.cumsum(steps), np.array([0.25, 0.75]) * len(cells))
    usual = steps[first : third + 1].sum() / max(moved[first : third + 1].sum(), 1e-12)
    slow = max(_SLOWER * usual, 0.1 * np.sqrt(len(cells) * usual))
    low = _slow_cells(steps[:first], moved[:first], moves[:first], slow)
    high = _slow_cells(steps[:third:-1], moved[:third:-1], moves[:third:-1], slow)
    # Both tails go. The one that shows its slowness is the one that was overstayed, and the other was missed.
    return float(1 / (1 + np.exp(16 - max(low, high) / 32))) if low or high else 0.0


def _slow_cells(steps: Floats, moved: Floats, moves: Floats, slow: float) -> int:
    """How many cells, from the outside in, have visits that are longer than `slow` on the whole."""
    steps, moved = np.cumsum(steps), np.cumsum(moved)
    measured = (steps > 2 * slow) | (np.cumsum(moves) >= _FEWEST_MOVES)
    found = np.flatnonzero((steps > slow * moved) & measured)
    return int(found[-1]) + 1 if len(found) else 0


def sticks(u: Floats, tail: float) -> bool:
    """Whether draws in the outer `tail` are repeated clearly longer than the others."""
    outer, moved = np.abs(u[:-1] - 0.5) > 0.5 - tail, np.diff(u) != 0
    return bool(2 * moved[outer].sum() * (~outer).sum() < moved[~outer].sum() * outer.sum())


def between(chains: Sequence[Floats], tail: float) -> list[Floats]:
    """The chains as seen only between `tail` and 1 - `tail`, stretched to [0, 1]."""
    kept = ((u[(u >= tail) & (u <= 1 - tail)] - tail) / (1 - 2 * tail) for u in chains)
    return [u for u in kept if len(u) > 1]
