"""The network field. A peer that clusters is told the number of communities."""

from copy import copy
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks import periods, validity
from benchmarks.cases import Level, Speed
from benchmarks.common import THESIS_TRANSITION, Case, lazy, planted, staying
from benchmarks.real import COLLEGE, PRIMARY, PUBMED
from benchmarks.scale import write_edges
from benchmarks.sequences import in_batches
from ergode.io import read_edges
from ergode.networks import DynamicSBM, GrowingGraph, MarkovSBM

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


def fitted_with_ties(n, seed, _):
    return MarkovSBM(5).fit(in_batches(model(n).draw(seed), seed, 5))


def dense(n, seed, _):
    return Case(n, staying(4, 0.6), planted(4, 3), n / 4).draw(seed).graph.adjacency


def crowded(n, seed, _):
    return Case(n, staying(24, 0.6), planted(24, 40), 20).draw(seed).graph.adjacency


def panel(n, seed, _):
    links = partial(periods.blocks, ratio=8, degree=8)
    return periods.draw((n, 4, 5, 0.9), links, np.random.default_rng(seed))[0]


def real(name, n, path, **columns):
    """Leiden looks for one partition of the bare links, with no levels and no probabilities."""
    return nodes(
        f"MarkovSBM, K chosen, {name}",
        (n,),
        lambda *_: read_edges(path, **columns),
        MarkovSBM().fit,
        "igraph Leiden (one partition of the bare links)",
        lambda graph: leiden(graph.adjacency),
    )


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


def command(path, *options):
    """`path` is a file, or None for a simulated one."""

    def prepare(n, seed, folder):
        return [
            "network",
            path or write_edges(folder / "edges.csv", n, seed),
            "--out",
            folder / "out",
            *options,
        ]

    return prepare


nodes = partial(Speed, unit="nodes")
SPECTRAL = "scikit-network Spectral, k-means"
SPEED = [
    nodes("MarkovSBM, K given", NODES, links, lambda a: MarkovSBM(5).fit(a), SPECTRAL, spectral),
    nodes("MarkovSBM, K chosen", NODES, links, lambda a: MarkovSBM().fit(a), "igraph Leiden", leiden),
    nodes(
        "MarkovSBM, K chosen, a quarter of the pairs linked",
        (2_000,),
        dense,
        MarkovSBM().fit,
        "igraph Leiden",
        leiden,
    ),
    nodes(
        "MarkovSBM, K = 24 given", (12_000,), crowded, MarkovSBM(24).fit, SPECTRAL, partial(spectral, k=24)
    ),
    real("primary school", 242, PRIMARY, time=1, source=2, target=3),
    real("CollegeMsg", 1_899, COLLEGE),
    real("PubMed", 19_717, PUBMED),
    nodes("MarkovSBM.partial_fit, 1% more", NODES, nearly_fitted, lambda x: copy(x[0]).partial_fit(x[1])),
    nodes("MarkovSBM.predict_links", NODES, fitted, MarkovSBM.predict_links),
    nodes("MarkovSBM.predict_newcomer", NODES, fitted, lambda sbm: sbm.predict_newcomer([3, 250], [7])),
    nodes("MarkovSBM.likeliest_links", NODES, fitted, lambda sbm: sbm.likeliest_links([3, 250], [7])),
    nodes("MarkovSBM.transition_se_", FEWER, weakly_fitted, lambda sbm: copy(sbm).transition_se_),
    nodes(
        "MarkovSBM.transition_, times tied in fives",
        FEWER,
        fitted_with_ties,
        lambda sbm: copy(sbm).transition_,
    ),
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
    nodes("DynamicSBM, 5 periods", (500, 5_000), panel, DynamicSBM().fit),
    nodes(
        "simulate_sbm", NODES, lambda n, *_: model(n), lambda case: case.draw(0), "igraph", blocks_by_igraph
    ),
    nodes("ergode network --out", (200, 20_000), command(None)),
    nodes("ergode network --out, PubMed", (19_717,), command(PUBMED)),
    nodes("ergode network --period month --out, CollegeMsg", (1_899,), command(COLLEGE, "--period", "month")),
    nodes("ergode demo --out", (3_000,), lambda n, seed, folder: ["demo", "--out", str(folder / "demo")]),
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


def covers_under_ties(case, size, seed):
    """The same for P, with the times of arrival tied in batches of `size`."""
    drawn = case.draw(seed)
    graph = in_batches(drawn, seed, size)
    sbm = MarkovSBM(case.k, random_state=seed, n_jobs=1).fit(graph)
    if sbm.dynamics_.withheld:
        return None
    overlap = np.eye(case.k)[drawn.labels[graph.nodes]].T @ sbm.membership_
    both = np.ix_(*[linear_sum_assignment(overlap, maximize=True)[1]] * 2)
    return np.abs(sbm.transition_[both] - case.transition) < 1.96 * sbm.transition_se_[both]


def dynamics_seem_to_help(seed):
    graph = Case(600, lazy([1, 1, 1], 0), planted(3, 12), 12).draw(seed).graph
    return MarkovSBM(3, random_state=seed, n_jobs=1).fit(graph).backtest().dynamics_help


TESTED = [("three equal communities, n=300", validity.INDEPENDENT, name, 250) for name in validity.ORDERS]
TESTED += [
    ("unequal sizes and degrees, n=1,000", validity.UNEQUAL, "first edge, random times", 250),
    ("mean degree 3, n=2,000", validity.SPARSE, "first edge, times of growth", 250),
]
CYCLE = np.roll(staying(3, 0.8), 1, 1)
# The chain in words, its model, the size of a batch and the number of graphs.
TIED = [
    ("K=2, stay 0.9", Case(1000, staying(2, 0.9), planted(2, 8), 8), 5, 60),
    ("K=2, stay 0.9", Case(1000, staying(2, 0.9), planted(2, 8), 8), 20, 60),
    ("Eq. 2.1's P", Case(1000, THESIS_TRANSITION, planted(4, 8), 12), 5, 20),
    ("a cycle of 3", Case(2000, CYCLE, planted(3, 10), 14), 5, 20),
    ("a cycle of 4", Case(2000, np.roll(staying(4, 0.8), 1, 1), planted(4, 12), 14), 5, 20),
    ("a cycle of 3", Case(20_000, CYCLE, planted(3, 10), 14), 12, 12),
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
        Level("MarkovSBM, P and Q ± 1.96 standard errors", words, 0.95, 50, partial(covers, case))
        for words, case in validity.FITTED.items()
    ),
    *(
        Level(
            "MarkovSBM, P ± 1.96 standard errors",
            f"{words}, n={case.n:,}, times tied in batches of {size}",
            0.95,
            count,
            partial(covers_under_ties, case, size),
        )
        for words, case, size, count in TIED
    ),
    Level("Backtest.dynamics_help", "independent labels, n=600", 0.025, 150, dynamics_seem_to_help),
]
