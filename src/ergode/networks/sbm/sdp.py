"""The relaxed K-means programme of Giraud and Verzelen, rounded by k-medoids (thesis, §2.8)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from ergode.core.errors import InputError
from ergode.core.types import Floats, Ints

MOST_NODES = 2_000


def sdp_labels(adjacency: csr_array, k: int, rng: np.random.Generator) -> tuple[Ints, bool]:
    """Labels from 0 to k - 1, none unused, and whether the solver met its tolerance."""
    import kmedoids

    n = adjacency.shape[0]
    if n > MOST_NODES:
        raise InputError(f"The semidefinite programme takes at most {MOST_NODES:,} nodes; got {n:,}.")
    if not 1 <= k <= n:
        raise InputError(f"The number of communities must be from 1 to {n}; got {k!r}.")
    if k in (1, n):
        return np.arange(n) % k, True
    beta = np.exp(min(0, np.log(k**3 / n) + 2 * adjacency.nnz / (n - 1)))
    matrix, converged = _solve((adjacency @ adjacency).toarray(), k, beta)
    distances = squareform(pdist(matrix, "cityblock"))
    starts = (rng.choice(n, k, replace=False) for _ in range(10))
    best = min((kmedoids.fasterpam(distances, start, n_cpu=1) for start in starts), key=lambda fit: fit.loss)
    labels = best.labels.astype(np.int64)
    labels[best.medoids] = np.arange(k)
    return labels, converged


def _solve(gain: Floats, k: int, beta: float) -> tuple[Floats, bool]:
    n = len(gain)
    gain = _centred(gain)
    gain *= 3 * np.sqrt(k) / (np.linalg.norm(gain) or 1)
    state = np.full((n, n), 1 / n)
    for _ in range(1000):
        boxed = state.clip(0, beta)
        values, vectors = np.linalg.eigh(_centred(2 * boxed - state + gain) - 100 / n)
        values = (values - ((values[::-1].cumsum() - k + 1) / np.arange(1, n + 1)).max()).clip(0)
        step = (vectors * values) @ vectors.T + 1 / n - boxed
        state += 1.6 * step
        if np.linalg.norm(step) < 1e-3:
            return boxed, True
    return boxed, False


def _centred(matrix: Floats) -> Floats:
    means = matrix.mean(0)
    return matrix - means - means[:, None] + means.mean()
