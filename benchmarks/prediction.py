"""The cost of a query and of `partial_fit`, and backtests on real networks.

No package ships Bitcoin Alpha. To include it, set BITCOIN_ALPHA to the path of SNAP's soc-sign-bitcoinalpha.
"""

import os
from copy import copy

import numpy as np

from benchmarks.common import Case, planted, row, staying, table, timed
from benchmarks.real import COLLEGE, PUBMED
from ergode.io import read_edges
from ergode.networks import GrowingGraph, MarkovSBM, misclassification

CASES = {
    "K=5, degree 20, n=10,000": Case(10_000, staying(5, 0.6), planted(5, 8), 20),
    "weak: K=4, degree 6, ratio 4, n=10,000": Case(10_000, staying(4, 0.9), planted(4, 4), 6),
    "K=4, degree 8 with spread 0.7, n=100,000": Case(100_000, staying(4, 0.7), planted(4, 6), 8, 0.7),
    "K=5, degree 20, n=1,000,000": Case(1_000_000, staying(5, 0.6), planted(5, 8), 20),
}


def run(seed):
    columns = (
        "case",
        "partial_fit",
        "refit",
        "ratio",
        "misclassified",
        "by the refit",
        "newcomer",
        "its links",
    )
    table("Adding 1% of nodes, and a query with 10 observed pairs (median ms)", *columns)
    for name, case in CASES.items():
        drawn, n, rng = case.draw(seed), int(0.99 * case.n), np.random.default_rng(seed)
        start = MarkovSBM(case.k).fit(GrowingGraph.from_adjacency(drawn.graph.adjacency[:n, :n]))
        grown = [timed(copy(start).partial_fit, drawn.graph) for _ in range(5)]
        refits = [timed(MarkovSBM(case.k).fit, drawn.graph) for _ in range(3)]
        seconds = [np.median([seconds for _, seconds in runs]) for runs in (grown, refits)]
        errors = [f"{misclassification(drawn.labels, runs[0][0].labels_):.2%}" for runs in (grown, refits)]
        # Half of the observed nodes are among the latest, whose labels must be taken jointly.
        queries = [(rng.integers(n, size=5), case.n - 1 - rng.integers(50, size=5)) for _ in range(200)]
        sbm = grown[0][0]
        waits = [
            np.median([timed(ask, *query)[1] for query in queries])
            for ask in (sbm.predict_newcomer, sbm.likeliest_links)
        ]
        row(
            name,
            *(f"{1e3 * s:.1f}" for s in seconds),
            f"{seconds[1] / seconds[0]:.0f}",
            *errors,
            *(f"{1e3 * s:.2f}" for s in waits),
        )

    graphs = {
        "PubMed by year": read_edges(PUBMED),
        "PubMed in id order": read_edges(PUBMED, order="id"),
        "CollegeMsg": read_edges(COLLEGE),
    }
    if path := os.environ.get("BITCOIN_ALPHA"):
        graphs["Bitcoin Alpha"] = read_edges(path, source=1, target=2, time=4)
    columns = "network", "predictor", "log-loss", "AUC", "calibration error", "gain of the dynamics (95%)"
    table("Backtests of the last fifth of the arrivals", *columns)
    for name, graph in graphs.items():
        result = MarkovSBM(random_state=seed).fit(graph).backtest()
        for place, (predictor, score) in enumerate(result.scores.items()):
            gain = "{:.2f} ({:.2f} to {:.2f})".format(*result.gains[predictor]) if place else ""
            row(
                "" if place else name,
                predictor,
                f"{score.log_loss:.2f}",
                f"{score.auc:.3f}",
                f"{score.calibration_error:.0%}",
                gain,
            )
