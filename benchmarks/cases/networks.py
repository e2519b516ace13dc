"""The network field. A peer that clusters is told the number of communities, and a reader the file's form."""

from copy import copy
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, triu

from benchmarks import validity
from benchmarks.cases import Level, Speed
from benchmarks.common import Case, lazy, planted, staying
from benchmarks.scale import write_edges
from ergode import networks
from ergode.io import read_edges, read_purchases, read_track
from ergode.networks import GrowingGraph, MarkovSBM, Purchases, Recommender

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


def edge_file(n_edges, seed, folder):
    return write_edges(folder / "edges.csv", n_edges // 10, seed)


def edge_frame(n_edges, seed, folder):
    return pd.read_csv(edge_file(n_edges, seed, folder))


def order_by_pandas(frame):
    """The adjacency matrix with its nodes by their first edge."""
    ends = frame.sort_values("time")[["source", "target"]].to_numpy()
    codes, ids = pd.factorize(ends.ravel())
    one_way = coo_array((np.ones(len(ends)), (codes[::2], codes[1::2])), (len(ids), len(ids))).tocsr()
    return (one_way + one_way.T).sign()


def in_networkx(n, seed, _):
    import networkx

    return networkx.from_scipy_sparse_array(links(n, seed, _))


def matrix_by_networkx(graph):
    import networkx

    return networkx.to_scipy_sparse_array(graph)


def in_igraph(n, seed, _):
    import igraph

    return igraph.Graph(n, np.column_stack(triu(links(n, seed, _)).nonzero()))


def fixes(n, seed, _):
    steps = np.random.default_rng(seed).normal(scale=0.01, size=(2, n)).cumsum(1).round(6)
    times = np.datetime64("2020-01-01T00:00:00") + 600 * np.arange(n)
    return pd.DataFrame({"timestamp": times, "latitude": 50 + steps[0], "longitude": steps[1]})


def near(frame):
    return networks.proximity_graph(latitude=frame.latitude, longitude=frame.longitude, distance_km=2)


def near_by_sklearn(frame):
    from sklearn.neighbors import radius_neighbors_graph

    return radius_neighbors_graph(np.radians(frame[["latitude", "longitude"]]), 2 / 6371, metric="haversine")


def orders(n, seed, _):
    """Twenty purchases a customer, mostly from one of five categories of a hundred products."""
    rng, customer = np.random.default_rng(seed), np.arange(n) // 20
    category = np.where(rng.random(n) < 0.8, customer % 5, rng.integers(5, size=n))
    return pd.DataFrame(
        {"user": customer, "item": category + 5 * rng.integers(100, size=n), "time": range(n)}
    )


def bought(n, seed, _):
    return Purchases.from_frame(orders(n, seed, _))


def together_by_sklearn(purchases):
    from sklearn.metrics.pairwise import cosine_similarity

    return cosine_similarity(purchases.buyers, dense_output=False) > 0.1


def saved(table):
    def prepare(n, seed, folder):
        table(n, seed, folder).to_csv(path := folder / "table.csv", index=False)
        return path

    return prepare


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


nodes, edges = partial(Speed, unit="nodes"), partial(Speed, unit="edges")
SPECTRAL, RECORDS = "scikit-network Spectral, k-means", (100_000, 1_000_000)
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
    edges(
        "GrowingGraph.from_frame",
        RECORDS,
        edge_frame,
        GrowingGraph.from_frame,
        "pandas, SciPy",
        order_by_pandas,
    ),
    nodes(
        "GrowingGraph.from_networkx",
        FEWER,
        in_networkx,
        GrowingGraph.from_networkx,
        "networkx",
        matrix_by_networkx,
    ),
    nodes(
        "GrowingGraph.from_igraph",
        FEWER,
        in_igraph,
        GrowingGraph.from_igraph,
        "igraph",
        lambda g: g.get_adjacency_sparse(),
    ),
    edges(
        "read_edges",
        RECORDS,
        edge_file,
        read_edges,
        "pandas, SciPy",
        lambda path: order_by_pandas(pd.read_csv(path)),
    ),
    Speed(
        "read_track",
        (20_000, 200_000),
        saved(fixes),
        read_track,
        "pandas",
        partial(pd.read_csv, parse_dates=[0]),
    ),
    Speed("proximity_graph", NODES, fixes, near, "scikit-learn", near_by_sklearn, "fixes"),
    Speed(
        "read_purchases",
        RECORDS,
        saved(orders),
        read_purchases,
        "pandas",
        lambda path: pd.read_csv(path).groupby(["user", "item"]).min().sort_values(["user", "time"]),
    ),
    Speed("Purchases.graph", RECORDS, bought, lambda p: p.graph(0.1), "scikit-learn", together_by_sklearn),
    Speed("Recommender", (20_000, 200_000), bought, lambda purchases: Recommender().fit(purchases)),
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
