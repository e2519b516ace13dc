"""Drift against succession: the level and the power of each test."""

from functools import partial

import numpy as np
from scipy.sparse import triu

from benchmarks.common import row, table
from benchmarks.sequences import draw_labels, drifting_shares, in_batches, linked
from benchmarks.validity import given, growth_times, mailings, random_times
from ergode.networks import GrowingGraph
from ergode.networks.sbm.dynamics import permutation_test

N_NODES, N_SEQUENCES = 700, 1000


def coarse_mailings(drawn, rng):
    ends = rng.permuted(triu(drawn.graph.adjacency).nonzero(), axis=0)
    return GrowingGraph.from_edges(*ends, rng.integers(200, size=drawn.graph.n_nodes)[ends[0]], rng=rng)


ORDERS = {
    "given": given,
    "given, in batches of 20": partial(in_batches, size=20),
    "first edge, times of growth": growth_times,
    "first edge, random times": random_times,
    "first edge, 30 distinct times": partial(random_times, ticks=30),
    "first edge, one message to many": mailings,
    "first edge, messages at 200 times": coarse_mailings,
}
# The order, the shares, the chance of repeating the last label, the communities, and the labels' error.
TESTED = [
    ("given", "steady", 0, 2, 0),
    ("given", "steady", 0.3, 2, 0),
    ("given", "steady", 0.3, 2, 0.1),
    ("given", "steady", 0.8, 2, 0.15),
    ("given", "line", 0, 2, 0),
    ("given", "waves", 0, 2, 0),
    ("given", "jumps", 0, 2, 0),
    ("given", "walk", 0, 5, 0),
    ("given", "line", 0.3, 2, 0),
    ("given, in batches of 20", "steady", 0.8, 2, 0),
    ("given, in batches of 20", "walk", 0, 3, 0),
    ("first edge, times of growth", "steady", 0.3, 2, 0),
    ("first edge, times of growth", "line", 0, 2, 0),
    *((order, "steady", 0, 3, 0) for order in list(ORDERS)[2:]),
]


def pvalues(order, shares, stickiness, k, error, rng):
    """For any dependence, drift and succession. The communities differ in their degrees."""
    labels = draw_labels(drifting_shares(shares, N_NODES, k, rng), stickiness, rng)
    graph = ORDERS[order](linked(labels, 1 + np.diag(np.geomspace(5, 30, k)), 8, rng), rng)
    labels = (labels + (rng.random(N_NODES) < error) * rng.integers(1, k, size=N_NODES)) % k
    test = permutation_test(graph, labels[graph.nodes], 39, rng, 1, 1 - error)
    return test.pvalue, test.drift_pvalue, test.succession_pvalue


def run(seed):
    columns = "order", "shares", "stay", "K", "labels wrong", "any", "drift", "succession"
    table(f"Rejections at 5%, of {N_SEQUENCES:,} sequences of {N_NODES} labels", *columns)
    for case in TESTED:
        (order, shares, stickiness, k, error), rng = case, np.random.default_rng(seed)
        rates = np.less_equal([pvalues(*case, rng) for _ in range(N_SEQUENCES)], 0.05).mean(0)
        stay = f"{stickiness + (1 - stickiness) / k:.2f}" if stickiness else "chance"
        row(order, shares, stay, k, f"{error:.0%}", *(f"{rate:.0%}" for rate in rates))
