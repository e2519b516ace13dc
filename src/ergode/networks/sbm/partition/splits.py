"""Division: spectral bisection of all blocks at once, by whom their members link to."""

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints
from ergode.networks.sbm.partition.links import Links, Slots
from ergode.networks.sbm.partition.merges import descend
from ergode.networks.sbm.partition.table import MOST_BLOCKS, Table, without_gaps

# Moves follow, so the power method may stop early. Later steps would also single out dangling chains.
_STEPS = 8
# Divisions stop at this many blocks, and when a round adds less than this share of the evidence.
MOST_DIVIDED, _LEAST_GAIN = 512, 0.02


def grown(
    table: Table,
    rng: np.random.Generator,
    parent: Ints,
    counts: tuple[int, int],
    scores: dict[int, float],
    rounds: int = 8,
) -> Table:
    """Divide every block and join again what does not pay, for as long as that gains."""
    links, best = table.links, table if table.k >= counts[0] else None
    if best:
        scores[best.k] = best.evidence
    for _ in range(rounds):
        wanted = max(2 * counts[0], 4 * table.k if table.k <= 8 else 2 * table.k)
        labels = divided(links, table.labels, rng, counts[0], min(wanted, 2 * counts[1] + 2, MOST_BLOCKS))
        table = descend(Table.of(links, labels), rng, parent, counts, scores)
        gain = np.inf if best is None else table.evidence - best.evidence
        best = table if best is None or (gain > 0 and table.k <= counts[1]) else best
        if gain < 1 + _LEAST_GAIN * abs(best.evidence):
            break
    return best or table


def divided(links: Links, labels: Ints, rng: np.random.Generator, fewest: int, wanted: int) -> Ints:
    """Bisect towards `wanted` blocks. If that stalls short of `fewest`, single nodes make up the rest."""
    labels, k = without_gaps(labels), 0
    while 1.2 * k < (k := int(labels.max()) + 1) < wanted and (k < fewest or 4 * k < 3 * wanted):
        labels = bisect(links, labels, rng, wanted - k)
    if (k := int(labels.max()) + 1) < fewest:
        spare = np.delete(np.arange(len(labels)), np.unique(labels, return_index=True)[1])
        labels[rng.choice(spare, fewest - k, replace=False)] = np.arange(k, fewest)
    return labels


def lumped(labels: Ints, parent: Ints, most: int = MOST_BLOCKS) -> Ints:
    """The same blocks, but past `most` the smallest of each parent are one."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    room = most - int(parent.max()) - 1
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))[labels]
    return np.where(ranks < room, ranks, room + parent)


def bisect(links: Links, labels: Ints, rng: np.random.Generator, room: int) -> Ints:
    """Cut the `room` heaviest blocks in two. The second halves get new numbers, after the last.

    Two steps of a random walk lead from a node to those of its block that share its neighbours, so this
    divides the two sides of a market as well as two cliques.
    """
    k, strength = int(labels.max()) + 1, links.strength.sum(1)
    scale, volumes = 1 / (strength + strength.mean()), np.bincount(labels, strength, k) + 1e-300
    vector, labels = rng.standard_normal(len(labels)), labels.astype(np.int32)
    sums, widest = np.zeros(len(links.mirror) * k), int(np.diff(links.slots.indptr).max())
    scratch = sums, np.empty(widest, np.uint32), np.empty(widest)
    _centre(vector, labels, strength, volumes)
    for _ in range(_STEPS):
        vector = _two_steps(links.slots, labels, k, scale, vector, *scratch) * scale
        _centre(vector, labels, strength, volumes)
    chosen = np.argsort(np.argsort(-volumes, kind="stable")) < room
    second = (vector > 0) & chosen[labels] & (links.known < 0)
    return without_gaps(labels + k * second)


@njit(cache=True, nogil=True)
def _centre(vector: Floats, labels: Ints, strength: Floats, volumes: Floats) -> None:
    """Subtract each block's mean, weighted by strength."""
    sums = np.zeros(len(volumes))
    for i in range(len(labels)):
        sums[labels[i]] += strength[i] * vector[i]
    for i in range(len(labels)):
        vector[i] -= sums[labels[i]] / volumes[labels[i]]


@njit(cache=True, nogil=True)
def _two_steps(
    slots: Slots,
    labels: Ints,
    k: int,
    scale: Floats,
    vector: Floats,
    sums: Floats,
    cells: Ints,
    values: Floats,
) -> Floats:
    """Each node passes to every neighbour the values of its other neighbours of that block and channel.

    `sums` has a zero for each channel and block, and `cells` and `values` have room for one node's slots.
    """
    indptr, others, channels, weights = slots
    image = np.zeros(len(vector))
    for j in range(len(labels)):
        image[j] += 1e-9 * vector[j]
        first, degree = np.uint64(indptr[j]), np.uint64(indptr[j + 1] - indptr[j])
        if degree == 1:
            continue
        for d in range(degree):
            i = np.uint32(others[first + d])
            cell, value = np.uint32(channels[first + d] * k + labels[i]), weights[first + d] * vector[i]
            cells[d], values[d] = cell, value
            sums[cell] += value
        share = scale[j]
        for d in range(degree):
            image[np.uint32(others[first + d])] += weights[first + d] * share * (sums[cells[d]] - values[d])
        for d in range(degree):
            sums[cells[d]] = 0
    return image
