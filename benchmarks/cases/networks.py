"""The network field. A peer that clusters is told the number of communities."""

from copy import copy
from functools import partial

import numpy as np

from benchmarks import validity
from benchmarks.cases import Level, Speed
from benchmarks.common import Case, lazy, planted, staying
from benchmarks.scale import write_edges
from ergode.networks import GrowingGraph, MarkovSBM

NODES, FEWER = (10_000, 100_000), (3_000, 30_000)


def model(n):
    return Case(n, staying(5, 0.6), planted(5, 8), 20)


def links(n, seed, _):
    return model(n).draw(seed).graph.adjacency


def fitted(n, seed, _, order=validity.given):
    return MarkovSBM(5).fit(order(model(n).draw(seed), np.random.default_rng(seed)))


def nearly_fitted(n, seed, _):
    adjacency = links(n, seed, _)
    return MarkovSBM(5).fit(adjacency[: n - n // 100, : n - n // 100]), GrowingGraph.from_adjacency(adjacency)


def weakly_fitted(n, seed, _):
    return MarkovSBM(4).fit(Case(n, staying(4, 0.9), planted(4, 4), 6).draw(seed).graph)


def spectral(adjacency, k=5):
    from benchmarks.peers import sknetwork_spectral

    return sknetwork_spectral(adjacency, k)


def leiden(adjacency):
    from benchmarks.peers import igraph_leiden

    return igraph_leiden(adjacency, None)


def shuffles_by_scipy(sbm):
    """The same work from other libraries: cluster without the order, then shuffle the labels."""
    from scipy.stats import permutation_test

    def repeats(labels):
        return np.trace(np.bincount(5 * labels[:-1] + labels[1:], minlength=25).reshape(5, 5))

    return permutation_test(
        [spectral(sbm.graph_.adjacency)], repeats, permutation_type="pairings", n_resamples=199
    )


def blocks_by_igraph(case):
    import igraph

    return igraph.Graph.SBM(case.connectivity.tolist(), [case.n // case.k] * case.k)


def command(*options):
    def prepare(n, seed, folder):
        return [
            "network",
            str(write_edges(folder / "edges.csv", n, seed)),
            "--out",
            str(folder / "out"),
            *options,
        ]

    return prepare


nodes = partial(Speed, unit="nodes")
SPECTRAL = "scikit-network Spectral, k-means"
SPEED = [
    nodes("MarkovSBM, K given", NODES, links, lambda a: MarkovSBM(5).fit(a), SPECTRAL, spectral),
    nodes("MarkovSBM, K chosen", NODES, links, lambda a: MarkovSBM().fit(a), "igraph Leiden", leiden),
    nodes("MarkovSBM.partial_fit, 1% more", NODES, nearly_fitted, lambda x: copy(x[0]).partial_fit(x[1])),
    nodes("MarkovSBM.predict_links", NODES, fitted, MarkovSBM.predict_links),
    nodes("MarkovSBM.transition_se_", FEWER, weakly_fitted, lambda sbm: copy(sbm).transition_se_),
    nodes(
        "MarkovSBM.dynamics_test, 199 shuffles",
        NODES,
        fitted,
        lambda sbm: sbm.dynamics_test(199),
        "scikit-network, SciPy's permutation_test",
        shuffles_by_scipy,
    ),
    nodes(
        "MarkovSBM.dynamics_test, 199 exchanges of edge times",
        FEWER,
        partial(fitted, order=validity.random_times),
        lambda sbm: sbm.dynamics_test(199),
    ),
    nodes("MarkovSBM.backtest", FEWER, fitted, MarkovSBM.backtest),
    nodes(
        "simulate_sbm", NODES, lambda n, *_: model(n), lambda case: case.draw(0), "igraph", blocks_by_igraph
    ),
    nodes("ergode network --out", (200, 100_000), command()),
    nodes(
        "ergode demo --out", (3_000, 3_000), lambda n, seed, folder: ["demo", "--out", str(folder / "demo")]
    ),
]


def covers(case, seed):
    """Whether 1.96 standard errors cover each entry of P and of Q."""
    drawn, sbm, match = validity.matched_fit(case, seed)
    both = np.ix_(match, match)
    # The estimand has degree factors of mean exactly 1 in each community.
    factor = np.bincount(drawn.labels, drawn.degree_factors) / np.bincount(drawn.labels)
    gaps = (
        sbm.transition_[both] - case.transition,
        sbm.connectivity_[both] - case.connectivity * np.outer(factor, factor),
    )
    return np.abs(gaps) < 1.96 * np.array([sbm.transition_se_[both], sbm.connectivity_se_[both]])


def dynamics_seem_to_help(seed):
    graph = Case(600, lazy([1, 1, 1], 0), planted(3, 12), 12).draw(seed).graph
    return MarkovSBM(3, random_state=seed, n_jobs=1).fit(graph).backtest().dynamics_help


TESTED = [("three equal communities, n=300", validity.INDEPENDENT, name, 300) for name in validity.ORDERS]
TESTED += [
    ("unequal sizes and degrees, n=1,000", validity.UNEQUAL, "first edge, random times", 300),
    ("mean degree 3, n=2,000", validity.SPARSE, "first edge, times of growth", 300),
]
LEVELS = [
    *(
        Level(
            "MarkovSBM.dynamics_test",
            f"{words}; order: {order}",
            0.05,
            count,
            partial(validity.rejects, case, validity.ORDERS[order]),
        )
        for words, case, order, count in TESTED
    ),
    *(
        Level("MarkovSBM, P and Q ± 1.96 standard errors", words, 0.95, 60, partial(covers, case))
        for words, case in validity.FITTED.items()
    ),
    Level("Backtest.dynamics_help", "independent labels, n=600", 0.025, 200, dynamics_seem_to_help),
]
