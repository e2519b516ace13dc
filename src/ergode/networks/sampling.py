"""Independent edges in linear time, by the geometric skipping of Miller and Hagberg (2011)."""

import numpy as np
from scipy.sparse import csr_array

from ergode.core.errors import InputError
from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints

MOST_EDGES = 300_000_000


def check_edges(expected: float) -> None:
    if expected > MOST_EDGES:
        raise InputError(f"About {expected:.2g} edges would be drawn; the limit is {MOST_EDGES:,}.")


def sample_edges(labels: Ints, theta: Floats, connectivity: Floats, rng: np.random.Generator) -> csr_array:
    """Link each pair with probability min(1, θ_i θ_j Q[c_i, c_j]); return the symmetric adjacency matrix."""
    n, k = len(labels), len(connectivity)
    mass = np.bincount(labels, theta, k)
    expected = min(float(mass @ connectivity @ mass), n * n) / 2
    check_edges(expected)
    nodes = np.lexsort((-theta, labels)).astype(np.int32)
    bounds = np.searchsorted(labels[nodes], np.arange(k + 1))
    ends = np.empty((2, int(expected + 10 * np.sqrt(expected)) + 100), np.int32)
    count = _skip_sample(bounds, theta[nodes], np.ascontiguousarray(connectivity), rng, ends)
    indptr, indices = _symmetric_rows(nodes, ends[0, :count], ends[1, :count])
    return csr_array((np.ones(2 * count), indices, indptr), shape=(n, n))


@njit(cache=True, nogil=True)
def _symmetric_rows(nodes: Ints, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Sorted compressed rows of the edges between these places in `nodes`, by two counting sorts."""
    indptr = np.zeros(len(nodes) + 1, np.int32)
    for e in range(len(first)):
        indptr[nodes[first[e]] + 1] += 1
        indptr[nodes[second[e]] + 1] += 1
    for i in range(len(nodes)):
        indptr[i + 1] += indptr[i]
    unsorted, indices, filled = (
        np.empty(2 * len(first), np.int32),
        np.empty(2 * len(first), np.int32),
        indptr.copy(),
    )
    for e in range(len(first)):
        a, b = np.uint32(nodes[first[e]]), np.uint32(nodes[second[e]])
        unsorted[np.uint32(filled[a])], unsorted[np.uint32(filled[b])] = b, a
        filled[a] += 1
        filled[b] += 1
    filled = indptr.copy()
    for i in range(len(nodes)):
        for e in range(np.uint32(indptr[i]), np.uint32(indptr[i + 1])):
            j = np.uint32(unsorted[e])
            indices[np.uint32(filled[j])] = i
            filled[j] += 1
    return indptr, indices


@njit(cache=True, nogil=True, error_model="numpy")
def _skip_sample(
    bounds: Ints, theta: Floats, connectivity: Floats, rng: np.random.Generator, ends: Ints
) -> int:
    """Within a community θ falls, so the last probability bounds the next: jump geometrically, then thin."""
    count, last_bound, log_miss = 0, 0.0, 0.0
    for a in range(len(connectivity)):
        for i in range(bounds[a], bounds[a + 1]):
            for b in range(a, len(connectivity)):
                j, end = max(i + 1, bounds[b]), bounds[b + 1]
                bound = min(1.0, theta[i] * theta[j] * connectivity[a, b]) if j < end else 0.0
                while bound > 0 and count < ends.shape[1]:
                    if bound != last_bound:
                        last_bound, log_miss = bound, np.log1p(-bound)
                    jump = np.log(1 - rng.random()) / log_miss
                    if jump >= end - j:
                        break
                    j += int(jump)
                    probability = min(1.0, theta[i] * theta[j] * connectivity[a, b])
                    if probability == bound or rng.random() * bound < probability:
                        ends[0, count], ends[1, count] = i, j
                        count += 1
                    j, bound = j + 1, probability
    return count
