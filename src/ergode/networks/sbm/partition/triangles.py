"""How far triangles exceed what a partition predicts, and what that leaves a link worth.

A clique of s nodes that one event made is worth the s - 1 links of a spanning tree, or 2 / s for each of its
links, whose ends share s - 2 neighbours. So a link counts as 2 / (2 + its shared neighbours beyond those
that the blocks predict).
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints

# So many links are sampled, or in a dense graph as many as have this many neighbours in all.
_SAMPLE, _NEIGHBOURS = 4_000, 400_000
# Triangles that take less than this share of a link's worth are of no account.
_NEGLIGIBLE = 0.03
# By how many standard errors they must be too many. The error is generous, and where communities have been
# found little is lost by a false alarm.
_CLEAR, _LIKELY = 3.0, 1.5


@dataclass(frozen=True)
class Triangles:
    """`worth` is the mean worth of a link, and `excess` the number of triangles in standard errors."""

    worth: float = 1.0
    excess: float = 0.0

    def in_excess(self, readily: bool) -> bool:
        return self.worth < 1 - _NEGLIGIBLE and self.excess > (_LIKELY if readily else _CLEAR)


def count_triangles(adjacency: csr_array, labels: Ints) -> Triangles:
    """Compare the shared neighbours of a sample of links with the degree-corrected block model's."""
    if adjacency.nnz == 0:
        return Triangles()
    degrees, k = np.diff(adjacency.indptr).astype(np.float64), int(labels.max()) + 1
    labels, volumes = labels.astype(np.int32), np.bincount(labels, degrees, k)
    pairs = np.outer(volumes, volumes) - np.diag(np.bincount(labels, degrees**2, k))
    size = min(adjacency.nnz, _SAMPLE, max(int(_NEIGHBOURS / degrees.mean()), _SAMPLE // 10))
    slots = np.sort(np.random.default_rng(0).choice(adjacency.nnz, size, replace=False, shuffle=False))
    rows = np.searchsorted(adjacency.indptr, slots, side="right") - 1
    shared, due = np.zeros((2, size))
    _wedges(adjacency.indptr, adjacency.indices, labels, pairs, rows, slots, shared, due)
    ratio = (shared.sum() + 1) / (due.sum() + 1)
    worth = float((2 / (2 + shared * max(1 - 1 / ratio, 0))).mean())
    # A triangle is seen from each of its six slots that the sample holds.
    error = np.sqrt(((shared - due) ** 2).sum() * (1 + 5 * size / adjacency.nnz))
    return Triangles(worth, float((shared - due).sum() / (error + 1e-9)))


@njit(cache=True, nogil=True)
def _wedges(
    indptr: Ints,
    others: Ints,
    labels: Ints,
    pairs: Floats,
    rows: Ints,
    slots: Ints,
    shared: Floats,
    due: Floats,
) -> None:
    """For each sampled link, go through the neighbours of its lesser end, and look for them at the other."""
    rates = np.zeros(pairs.shape)
    for i in range(len(labels) if len(pairs) > 1 else 0):
        for e in range(indptr[i], indptr[i + 1]):
            rates[labels[i], labels[others[e]]] += 1
    if len(pairs) == 1:
        rates[0, 0] = len(others)
    for p in range(len(slots)):
        i, j = rows[p], others[slots[p]]
        if indptr[i + 1] - indptr[i] > indptr[j + 1] - indptr[j]:
            i, j = j, i
        at, degree = indptr[j], indptr[j + 1] - indptr[j]
        for e in range(indptr[i], indptr[i + 1]):
            h = others[e]
            while at < indptr[j + 1] - 1 and others[at] < h:
                at += 1
            if h != j:
                shared[p] += others[at] == h
                rate = rates[labels[j], labels[h]] / max(pairs[labels[j], labels[h]], 1.0)
                due[p] += min(1.0, rate * degree * (indptr[h + 1] - indptr[h]))
