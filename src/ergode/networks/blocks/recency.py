"""How a node's chance of a link to a newcomer depends on how many arrivals ago it came, and on its degree.

The latest arrivals are played again. Their links to earlier nodes are counted in cells of the lag and of the
node's degree, beside the links that the communities and the degrees of that moment predict. The log ratio is
a function of the lag plus one of the degree. Both have a random walk for their prior, whose step has the
highest marginal likelihood by Laplace's approximation. So a chain that keeps to one community shows no
effect, and neither does a graph of the block model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from ergode.core.types import Floats, Ints

# The last tenth of the arrivals is played again, within these bounds, and the degrees are renewed this often.
_FEWEST, _MOST, _STRETCHES = 50, 2_000, 4
# Each bin ends at this multiple of the lag at which it starts.
_RATIO = 1.6
# The standard deviations of the random walk's step that are tried.
_STEPS = 0.05 * 2.0 ** np.arange(6)
# The log prior odds against any effect.
_DOUBT = np.log(100)


@dataclass(frozen=True)
class Recency:
    """A factor on a node's chance of a link to a newcomer.

    Attributes
    ----------
    log_lags, by_lag : arrays
        The logarithm of the factor at some lags. It is linear between them, and constant beyond.
    by_octave : array
        What each octave of the node's degree adds to it.
    earlier_links, all_links : float
        The mean numbers of links that the latest arrivals have to earlier nodes, and in all.
    log_level : float
    """

    log_lags: Floats
    by_lag: Floats
    by_octave: Floats
    earlier_links: float = 0.0
    all_links: float = 0.0
    log_level: float = 0.0

    def __call__(self, lags: Ints | Floats, degrees: Ints) -> Floats:
        logs = np.interp(np.log(lags), self.log_lags, self.by_lag)
        return np.exp(self.log_level + logs + self.by_octave.take(_octave(degrees), mode="clip"))


FLAT = Recency(np.zeros(1), np.zeros(1), np.zeros(1))


def fit_recency(
    adjacency: csr_array,
    membership: csr_array,
    connectivity: Floats,
    theta_of: Callable[[Ints], Floats] | None,
) -> Recency:
    """The factor by which the latest arrivals' links are best predicted, or `FLAT` without a clear effect.

    `theta_of` takes the degrees among the first nodes, and gives their θ and then that of each later node.
    It is None for a model without degree correction, whose factor does not depend on the degree either.
    """
    n, totals = adjacency.shape[0], np.diff(adjacency.indptr)
    if n < 2 * _FEWEST:
        return FLAT
    first = n - int(np.clip(n // 10, _FEWEST, _MOST))
    starts = np.unique(np.ceil(_RATIO ** np.arange(np.log(first) / np.log(_RATIO))).astype(np.intp))
    borders, n_octaves = np.append(starts, n), int(_octave(totals.max())) + 1 if theta_of else 1
    observed, expected = np.zeros((2, len(starts), n_octaves))
    for start, stop in pairwise(np.linspace(first, n, _STRETCHES + 1).astype(int).tolist()):
        degrees = totals - np.bincount(adjacency.indices[adjacency.indptr[start] :], minlength=n)
        links, arrivals = adjacency[start:stop].tocoo(), np.arange(start, stop)
        earlier = start + links.row > links.col
        rows, nodes = links.row[earlier], links.col[earlier]
        if len(rows) == 0 or not degrees[:start].any():
            continue
        theta = theta_of(degrees[:start]) if theta_of else np.ones(n)
        degrees[start:] = usual_degree(degrees[:start])
        octave = _octave(degrees).clip(max=n_octaves - 1)
        np.add.at(observed, (np.searchsorted(starts, start + rows - nodes, "right") - 1, octave[nodes]), 1)
        due, counts = (
            _rates(membership, connectivity, theta, arrivals, borders),
            np.bincount(rows, None, stop - start),
        )
        pull = theta * (membership @ (connectivity @ ((counts / due.sum(1)) @ membership[start:stop])))
        shares = _octave_shares(pull, octave, n_octaves, arrivals, borders)
        expected += (counts @ (due / due.sum(1, keepdims=True)))[:, None] * shares
    if not observed.any():
        return FLAT
    fits = [_smooth(observed, expected, step) for step in _STEPS]
    by_lag, by_octave, evidence = max(fits, key=lambda fit: fit[2])
    if evidence <= _DOUBT:
        return FLAT
    means = float(observed.sum() / (n - first)), float(totals[first:].mean())
    return Recency(np.log(starts * (borders[1:] - 1)) / 2, by_lag, by_octave, *means)


def usual_degree(degrees: Ints) -> int:
    """What stands for the degree of a node that has come since: the median of the latest."""
    return int(np.median(degrees[-_FEWEST:]))


def _octave(degrees: Ints) -> Ints:
    """0 for no link, and otherwise the number of binary digits of the degree."""
    return np.frexp(degrees)[1]


def _octave_shares(pull: Floats, octave: Ints, n_octaves: int, arrivals: Ints, borders: Ints) -> Floats:
    """For each bin of the lag, how the `pull` of the nodes that lie so far back divides among the octaves."""
    ends = (arrivals[:: len(arrivals) // 32 + 1, None] + 1 - borders).clip(0)
    cuts = np.union1d(0, ends)
    cells = np.arange(1, len(cuts)).repeat(np.diff(cuts)) * n_octaves + octave[: cuts[-1]]
    before = np.bincount(cells, pull[: cuts[-1]], len(cuts) * n_octaves).reshape(-1, n_octaves).cumsum(0)
    sums = -np.diff(before[np.searchsorted(cuts, ends)].sum(0), axis=0)
    sums = sums.clip(1e-6 * sums.sum(1, keepdims=True) + 1e-100)
    return sums / sums.sum(1, keepdims=True)


def _rates(
    membership: csr_array, connectivity: Floats, theta: Floats, arrivals: Ints, borders: Ints
) -> Floats:
    """For each arrival i and bin, the sum of θ_j Q[c_i, c_j] over the nodes j that lie so far before it."""
    ends = (arrivals[:, None] + 1 - borders).clip(0)
    cuts, last = np.union1d(0, ends), arrivals[-1]
    # Row t becomes each community's total θ among the nodes before cuts[t].
    between = csr_array((theta[:last], np.arange(last), np.append(0, cuts)), (len(cuts), len(theta)))
    totals, rows = (between @ membership).toarray().cumsum(0), membership[arrivals] @ connectivity
    before = [np.einsum("ia,ia->i", totals[places], rows) for places in np.searchsorted(cuts, ends).T]
    return (-np.diff(before, axis=0).T).clip(1e-100)


def _smooth(observed: Floats, expected: Floats, step: float) -> tuple[Floats, Floats, float]:
    """The posterior mode of the log factors of a multinomial table's rows and columns, and the log Bayes
    factor against none."""
    (n_lags, n_octaves), total = observed.shape, observed.sum()
    observed, offset = observed.ravel(), np.log(expected.ravel() / expected.sum() + 1e-300)
    # The parameters are the two walks' steps, in standard deviations.
    lags, octaves = (step * np.tri(size, size - 1, -1) for size in (n_lags, n_octaves))
    walk = np.hstack([lags.repeat(n_octaves, 0), np.tile(octaves, (n_lags, 1))])
    point = np.zeros(walk.shape[1])
    for _ in range(100):
        shares = softmax(offset + walk @ point)
        centred = walk - shares @ walk
        curvature = total * (centred.T * shares) @ centred + np.eye(len(point))
        move = np.linalg.solve(curvature, (observed - total * shares) @ walk - point)
        # Newton's step overshoots where far more links were seen than were due.
        point += move / max(size := np.abs(walk @ move).max(), 1)
        if size < 1e-6:
            break
    logs = walk @ point - logsumexp(offset + walk @ point)
    evidence = float(observed @ logs - point @ point / 2 - np.linalg.slogdet(curvature)[1] / 2)
    return lags @ point[: n_lags - 1], octaves @ point[n_lags - 1 :], evidence
