"""Starts for the planted partition model: the Louvain method at ever lower resolutions.

At resolution γ, modularity is that model's likelihood with its two rates held fixed (Newman, 2016). So one
path from many small blocks passes near the best partition at each number of blocks, at a cost linear in the
links.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from ergode.core.runtime.cache import njit
from ergode.core.runtime.threads import checkpoint
from ergode.core.types import Floats, Ints
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.table import log_partition_prior, without_gaps

# Each step divides the resolution by this.
_STEP = 1.5
# A level visits each of its nodes this many times at most, on average. Later moves mend the rest.
_VISITS = 6


@dataclass(frozen=True)
class Step:
    """The block of each of the path's first blocks, and what the planted partition model makes of them.

    `gain` is the log-likelihood ratio of the links, with each unit of weight as one link.
    """

    blocks: Ints
    k: int
    gain: float
    log_prior: float


@dataclass(frozen=True)
class Path:
    first: Ints
    steps: list[Step]

    def best(self, worth: float) -> Step:
        return max(self.steps, key=lambda step: worth * step.gain + step.log_prior)

    def labels(self, fewest: int, most: int) -> Ints:
        """The coarsest partition with `fewest` blocks or more. Its smallest join to leave `most` or fewer."""
        step = next((step for step in self.steps[::-1] if step.k >= fewest), self.steps[0])
        if step.k > most:
            step = next((step for step in self.steps if step.k <= most), self.steps[-1])
        labels = step.blocks[self.first]
        if step.k <= most:
            return labels
        return np.minimum(np.argsort(np.argsort(-np.bincount(labels), kind="stable")), most - 1)[labels]


def louvain_path(links: Links, rng: np.random.Generator) -> Path:
    """Negative links only keep their ends apart; the likelihood weighs them later."""
    slots, n, positive = links.slots, links.n_nodes, links.signs > 0
    signed = (
        slots.weights if positive.all() else slots.weights * links.signs.astype(np.float32)[slots.channels]
    )
    rows = slots.indptr, slots.others, signed
    loads, mirror = np.ascontiguousarray(links.strength[:, positive]), links.mirror[positive]
    shares, total = 1 / loads.sum(0), float(loads.sum())
    # Blocks of about √links in weight are small enough to be parts of any communities that can be found.
    resolution, sizes = max(np.sqrt(total * links.worth) / 4, 2), links.mass
    first: Ints = np.arange(n)
    blocks, steps, inside = first, list[Step](), 0.0
    while resolution > 0.1 and len(sizes) > 1:
        checkpoint()
        labels: Ints = np.arange(len(sizes), dtype=np.int32)
        duals = np.ascontiguousarray(loads[:, mirror] * (shares * resolution))
        order = rng.permutation(len(sizes)).astype(np.int32)
        _move(*rows, loads, duals, order, labels)
        labels = without_gaps(labels)
        k = int(labels.max()) + 1
        if k > 0.8 * len(sizes):
            resolution /= _STEP
        if k == len(sizes) and steps:
            continue
        size = min(int(rows[0][-1]), k * k) + 1
        joined = np.zeros(k + 1, rows[0].dtype), np.empty(size, rows[1].dtype), np.empty(size, np.float32)
        inside += _contract(*rows, labels, labels.argsort(kind="stable"), *joined)
        rows, sizes = joined, np.bincount(labels, sizes) * 1.0
        loads = np.column_stack([np.bincount(labels, column) for column in loads.T])
        first, blocks = (first, labels[blocks]) if steps else (labels, np.arange(k))
        within = min(max(inside, 0), total)
        chance = min(max(float(np.vdot(loads, loads[:, mirror] * shares)), 1e-9), total * (1 - 1e-9))
        gain = xlogy(within, within / chance) + xlogy(
            total - within, (total - within) / (total - chance + 1e-9)
        )
        steps.append(Step(blocks, k, gain / 2, log_partition_prior(sizes)))
    return Path(first, steps)


@njit(cache=True, nogil=True)
def _move(
    indptr: Ints, others: Ints, weights: Floats, loads: Floats, duals: Floats, queue: Ints, labels: Ints
) -> None:
    """From a block for each node, move nodes to their best neighbouring blocks, and revisit their neighbours.

    No node links to itself. Nodes i and j expect the inner product of ``loads[i]`` and ``duals[j]``.
    """
    n, n_channels = loads.shape
    totals, waiting = duals.copy(), np.ones(n, np.bool_)
    weight, met = np.zeros(n, np.float32), np.empty(4 * n + 2, np.uint32)
    head, length = 0, n
    for _ in range(_VISITS * n):
        if length == 0:
            break
        # Unsigned positions spare the check for negative ones.
        i = np.uint32(queue[head])
        head, length, own = head + 1 if head + 1 < n else 0, length - 1, np.uint32(labels[i])
        waiting[i], met[0], n_met = False, own, 1
        for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            b = np.uint32(labels[np.uint32(others[e])])
            met[np.uint64(n_met)] = b
            n_met += weight[b] == 0
            weight[b] += weights[e]
        for c in range(n_channels):
            totals[own, c] -= duals[i, c]
        best, highest = own, -np.inf
        for m in range(n_met):
            score = np.float64(weight[met[m]])
            if score > highest:
                for c in range(n_channels):
                    score -= loads[i, c] * totals[met[m], c]
                if score > highest + 1e-9:
                    best, highest = met[m], score
        for m in range(n_met):
            weight[met[m]] = 0
        for c in range(n_channels):
            totals[best, c] += duals[i, c]
        if best != own:
            labels[i] = best
            for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                j, tail = np.uint32(others[e]), head + length
                # The queue always has room for one more, since the node in hand has left it.
                queue[np.uint64(tail if tail < n else tail - n)] = j
                woken = (not waiting[j]) & (labels[j] != best)
                waiting[j], length = waiting[j] | woken, length + woken


@njit(cache=True, nogil=True)
def _contract(
    indptr: Ints,
    others: Ints,
    weights: Floats,
    labels: Ints,
    members: Ints,
    new_indptr: Ints,
    new_others: Ints,
    new_weights: Floats,
) -> float:
    """Fill in the links between blocks, given the nodes in order of label, and return the weight within."""
    k = len(new_indptr) - 1
    weight, last_row, end, within = np.zeros(k), np.zeros(k, np.uint32), 0, 0.0
    for place in range(len(members)):
        i = members[place]
        own = labels[i]
        last_row[own] = own + 1
        for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            b = np.uint32(labels[np.uint32(others[e])])
            new_others[np.uint64(end)] = b
            end += last_row[b] != own + 1
            last_row[b] = own + 1
            weight[b] += weights[e]
        if place + 1 == len(members) or labels[members[place + 1]] != own:
            for slot in range(new_indptr[own], end):
                new_weights[slot], weight[new_others[slot]] = weight[new_others[slot]], 0
            within, weight[own], new_indptr[own + 1] = within + weight[own], 0, end
    return within
