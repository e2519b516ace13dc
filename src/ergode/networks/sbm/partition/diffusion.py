"""A tree over close-knit blocks, by Ward's method on where short random walks from them end.

The likelihood only sees one step, and in a sparse network two parts of one field seldom touch. Walks of a few
steps see the field (Pons and Latapy, 2005), and their unions score higher than greedy ones do.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints
from ergode.networks.sbm.partition.table import Table, without_gaps

# The walk rests at half its steps, so it crosses three borders on average.
_STEPS = 6


@dataclass(frozen=True)
class Walks:
    """For blocks of nodes, the inner products of the directions in which their walks differ from chance."""

    labels: Ints
    products: Floats
    volumes: Floats

    @classmethod
    def of(cls, table: Table) -> Self:
        edges = table.edges[table.links.signs > 0].sum(0).clip(0)
        volumes = table.totals.sum((0, 2)).clip(1e-12)
        shares = volumes / volumes.sum()
        np.fill_diagonal(edges, 0)
        # One more link from each block leads anywhere, which gives separate pieces a place.
        steps = (edges + shares) / (edges.sum(1, keepdims=True) + 1)
        lazy = ((steps + np.eye(table.k)) / 2).astype(np.float32)
        ends = ((np.linalg.matrix_power(lazy, _STEPS) - shares) / np.sqrt(shares)).astype(np.float32)
        ends /= np.linalg.norm(ends, axis=1, keepdims=True) + 1e-20
        return cls(table.labels, (ends @ ends.T).astype(np.float64), volumes)

    def regrouped(self, labels: Ints, strength: Floats) -> "Walks":
        """The same for other blocks of the nodes, each at the mean of its members."""
        overlap = csr_array((strength, (labels, self.labels)), (labels.max() + 1, len(self.volumes)))
        volumes = overlap.sum(1)
        return Walks(labels, overlap @ (overlap @ self.products).T / np.outer(volumes, volumes), volumes)

    def tree(self) -> Ints:
        """The pairs of blocks whose clusters Ward's method joins, in order; of shape (k - 1, 2)."""
        products, volumes, lengths = self.products, self.volumes, self.products.diagonal()
        costs = (lengths + lengths[:, None] - (products + products.T)) / (1 / volumes + 1 / volumes[:, None])
        pairs, heights = np.empty((len(volumes) - 1, 2), np.intp), np.empty(len(volumes) - 1)
        _ward(np.ascontiguousarray(costs), volumes.copy(), pairs, heights)
        return pairs[np.argsort(heights, kind="stable")]


@njit(cache=True, nogil=True, error_model="numpy")
def _ward(costs: Floats, volumes: Floats, pairs: Ints, heights: Floats) -> None:
    """The nearest-neighbour chain, with the update of Lance and Williams. SciPy's takes no weights.

    A union takes the place of its first block, and the second is left with no volume.
    """
    k = len(volumes)
    chain, below, length, step = np.zeros(k, np.intp), np.zeros(k), 1, 0
    while step < k - 1:
        last = chain[length - 1]
        before = chain[length - 2] if length > 1 else -1
        nearest = before
        for other in range(k):
            if (
                volumes[other] > 0
                and other != last
                and (nearest < 0 or costs[last, other] < costs[last, nearest])
            ):
                nearest = other
        # Rounding among equal blocks could lead back into the chain.
        for place in range(length - 2):
            if chain[place] == nearest:
                nearest = before
        if nearest != before:
            chain[length], length = nearest, length + 1
            continue
        a, b = min(last, before), max(last, before)
        below[a] = heights[step] = max(costs[a, b], below[a], below[b])
        pairs[step, 0], pairs[step, 1] = a, b
        for other in range(k):
            size = volumes[other]
            if size > 0 and other != a and other != b:
                cost = (volumes[a] + size) * costs[a, other] + (volumes[b] + size) * costs[b, other]
                cost = (cost - size * costs[a, b]) / (volumes[a] + volumes[b] + size)
                costs[a, other] = costs[other, a] = cost
        volumes[a], volumes[b] = volumes[a] + volumes[b], 0
        length, step = max(length - 2, 1), step + 1


def cut(tree: Ints, k: int) -> Ints:
    """The cluster of each block when `k` are left."""
    into = np.arange(len(tree) + 1)
    first, second = tree[: len(into) - k].T
    into[second] = first
    while not np.array_equal(further := into[into], into):
        into = further
    return without_gaps(into)
