"""Communities that change: the dynamic block model against separate fits with matched labels."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse import triu
from sklearn.metrics import adjusted_rand_score

from benchmarks.common import planted, row, table
from benchmarks.real import PRIMARY
from ergode.io import read_edges
from ergode.networks import DynamicSBM, GrowingGraph, MarkovSBM, misclassification
from ergode.networks.sampling import sample_edges

N_GRAPHS = 5


def wandering(n, k, n_periods, stay, rng):
    """The labels, with a row for each period."""
    labels = [rng.integers(k, size=n)]
    for _ in range(n_periods - 1):
        labels.append((labels[-1] + (rng.random(n) > stay) * rng.integers(1, k, size=n)) % k)
    return np.array(labels)


def blocks(labels, rng, ratio, degree, spread=0.0):
    """Each period's pairs, from a degree-corrected block model."""
    n, pattern = labels.shape[1], planted(labels.max() + 1, ratio)
    theta = rng.lognormal(-(spread**2) / 2, spread, n)
    for own in labels:
        yield triu(sample_edges(own, theta, pattern * degree / (n * pattern.mean()), rng)).nonzero()


def meetings(labels, rng):
    """Each period's pairs, from 120 meetings of two to nine. One in five draws from all communities."""
    for own in labels:
        pools = (
            np.flatnonzero(own == rng.choice(own)) if rng.random() < 0.8 else len(own) for _ in range(120)
        )
        teams = (rng.choice(pool, rng.integers(2, 10), replace=False) for pool in pools)
        yield np.transpose([pair for team in teams for pair in combinations(team, 2)])


# The nodes, the communities, the periods and the chance to stay; the links in words; and their law.
CASES = [
    ((300, 2, 5, 0.9), "ratio 5, degree 6", partial(blocks, ratio=5, degree=6)),
    ((500, 4, 10, 0.95), "ratio 8, degree 5, spread 0.6", partial(blocks, ratio=8, degree=5, spread=0.6)),
    ((400, 3, 4, 0.8), "ratio 8, degree 8", partial(blocks, ratio=8, degree=8)),
    ((1000, 10, 6, 0.9), "ratio 20, degree 8, spread 0.5", partial(blocks, ratio=20, degree=8, spread=0.5)),
    ((400, 3, 6, 1), "ratio 6, degree 6", partial(blocks, ratio=6, degree=6)),
    ((300, 3, 4, 0.9), "meetings", meetings),
    ((300, 3, 4, 1), "meetings", meetings),
]


def draw(chain, links, rng):
    """A graph, and the true labels by node id and period."""
    labels = wandering(*chain, rng)
    records = [[*ends, np.full(len(ends[0]), 2000 + t)] for t, ends in enumerate(links(labels, rng))]
    return GrowingGraph.from_edges(*np.hstack(records), directed=False), labels.T


def separate_fits(graph, k):
    """A static fit for each period, whose communities take the numbers of those of the period before."""
    events, years = graph.events, np.unique(graph.events.time)
    labels, latest = np.full((graph.n_nodes, len(years)), -1), np.full(graph.n_nodes, -1)
    for period, year in enumerate(years):
        ends = (end[events.time == year] for end in (events.source_index, events.target_index))
        fit = MarkovSBM(k, n_jobs=1).fit(GrowingGraph.from_edges(*ends, directed=False))
        nodes, overlap = fit.graph_.nodes, np.zeros((k, k + 1))
        np.add.at(overlap, (fit.labels_, latest[nodes]), 1)
        latest[nodes] = linear_sum_assignment(overlap[:, :k], maximize=True)[1][fit.labels_]
        labels[nodes, period] = latest[nodes]
    return labels


def compare(chain, links, seed):
    graph, truth = draw(chain, links, np.random.default_rng(seed))
    model = DynamicSBM("year", n_jobs=1).fit(graph)
    seen, moves = model.labels_ >= 0, model.moves_
    errors = [
        misclassification(truth[graph.nodes][seen], labels[seen])
        for labels in (separate_fits(graph, chain[1]), model.labels_)
    ]
    before, after = (truth[moves.node, when.astype(int) - 2000] for when in (moves.last_period, moves.period))
    sure = moves.probability >= 0.9
    return *errors, model.n_communities_ == chain[1], sure.sum(), (before != after)[sure].sum()


def run(seed):
    columns = "separate fits", "DynamicSBM", "number chosen right", "sure moves", "of which true"
    table(f"Misclassified memberships, over {N_GRAPHS} graphs", "case", *columns)
    for chain, words, links in CASES:
        apart, ours, right, sure, true = np.mean(
            [compare(chain, links, seed + i) for i in range(N_GRAPHS)], 0
        )
        name = "n={:,}, K={}, {} periods, stay {}, ".format(*chain) + words
        row(
            name,
            f"{apart:.1%}",
            f"{ours:.1%}",
            f"{right:.0%}",
            f"{sure:.1f}",
            f"{true / sure:.0%}" if sure else "",
        )

    contacts = pd.read_csv(PRIMARY, sep="\t", header=None, dtype=str).to_numpy()
    classes = dict(np.vstack([contacts[:, 1::2], contacts[:, 2::2]]))
    graph = read_edges(PRIMARY, time=1, source=2, target=3)
    truth = np.array([classes[str(node)] for node in graph.nodes])
    table("The primary school by day", "communities", "same on both days", "adjusted Rand index, each day")
    for count in ("auto", 10):
        model = DynamicSBM("day", count, seed).fit(graph)
        indices = (f"{adjusted_rand_score(truth[day >= 0], day[day >= 0]):.2f}" for day in model.labels_.T)
        same = model.flows_[0].trace() / model.flows_.sum()
        row(f"{model.n_communities_} ({count})", f"{same:.1%}", ", ".join(indices))
