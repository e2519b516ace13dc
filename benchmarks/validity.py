"""The power of the test and the calibration of memberships, with the graphs that the table of levels uses."""

from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import triu

from benchmarks.common import THESIS_CONNECTIVITY, THESIS_TRANSITION, Case, lazy, planted, row, staying, table
from ergode.networks import GrowingGraph, MarkovSBM

INDEPENDENT = Case(300, lazy([1, 1, 1], 0), planted(3, 12), 8)
UNEQUAL = Case(1000, lazy([5, 3, 1], 0), 1 + np.diag([6, 14, 50]), 6, spread=0.6)
SPARSE = Case(2000, lazy([1, 1], 0), planted(2, 20), 3)
STICKY = Case(300, staying(3, 0.5), planted(3, 12), 8)
FITTED = {
    "Eq. 2.1, n=60": Case(60, THESIS_TRANSITION, THESIS_CONNECTIVITY),
    "Eq. 2.1 at degree 15, n=2,000": Case(2000, THESIS_TRANSITION, THESIS_CONNECTIVITY, 15),
    "K=3, stay 0.8, ratio 5, degree 7, n=300": Case(300, staying(3, 0.8), planted(3, 5), 7),
    "K=4, stay 0.9, ratio 4, degree 6, n=3,000": Case(3000, staying(4, 0.9), planted(4, 4), 6),
    "K=3, stay 0.7, ratio 6, degree 6 with spread 0.7, n=3,000": Case(
        3000, staying(3, 0.7), planted(3, 6), 6, 0.7
    ),
}
N_TESTS, N_FITS = 100, 50


def given(drawn, rng):
    return drawn.graph


def random_times(drawn, rng, repeats=False, ticks=2**40):
    """Every edge at an independent time; with `repeats`, pairs within a community meet more often."""
    source, target = triu(drawn.graph.adjacency).nonzero()
    if repeats:
        counts = rng.geometric(np.where(drawn.labels[source] == drawn.labels[target], 0.2, 0.8))
        source, target = source.repeat(counts), target.repeat(counts)
    return GrowingGraph.from_edges(source, target, rng.integers(ticks, size=len(source)), rng=rng)


def growth_times(drawn, rng):
    """Every edge when its later end arrives, so a node with no earlier neighbour is seen late."""
    source, target = triu(drawn.graph.adjacency).nonzero()
    return GrowingGraph.from_edges(source, target, target, rng=rng)


def mailings(drawn, rng):
    """Each node writes to about half of its neighbours at once, at an independent time."""
    ends = rng.permuted(triu(drawn.graph.adjacency).nonzero(), axis=0)
    return GrowingGraph.from_edges(*ends, rng.random(drawn.graph.n_nodes)[ends[0]], rng=rng)


ORDERS = {
    "given": given,
    "first edge, random times": random_times,
    "first edge, repeated contacts": partial(random_times, repeats=True),
    "first edge, 30 distinct times": partial(random_times, ticks=30),
    "first edge, one message to many": mailings,
    "first edge, times of growth": growth_times,
}


def rejects(case, order, seed):
    rng = np.random.default_rng(seed)
    model = MarkovSBM(random_state=rng, n_jobs=1).fit(order(case.draw(rng), rng))
    return model.dynamics_test(199).pvalue <= 0.05


def matched_fit(case, seed):
    """A graph, its fit, and the fitted community that stands for each true one."""
    drawn = case.draw(seed)
    model = MarkovSBM(case.k, random_state=seed, n_jobs=1).fit(drawn.graph)
    return (
        drawn,
        model,
        linear_sum_assignment(np.eye(case.k)[drawn.labels].T @ model.membership_, maximize=True)[1],
    )


def calibration(case, seed):
    """The stated and the actual share of right labels, in all and among the unsure."""
    drawn, model, match = matched_fit(case, seed)
    stated, right = model.membership_.max(1), match[drawn.labels] == model.labels_
    return stated.mean(), right.mean(), *((values * (stated < 0.9)).mean() for values in (1, stated, right))


def run(seed):
    def mean(function, count, *arguments):
        return np.mean([function(*arguments, seed + i) for i in range(count)], 0)

    table(f"Power at 5%, on {N_TESTS} graphs with stay 0.5, n=300", "order", "rejected")
    for name in ("given", "first edge, times of growth"):
        row(name, f"{mean(rejects, N_TESTS, STICKY, ORDERS[name]):.0%}")

    columns = "case", "stated", "right", "below 90%: stated", "right"
    table(f"Calibration of the likeliest label, over {N_FITS} graphs", *columns)
    for name, case in FITTED.items():
        stated, right, unsure, unsure_stated, unsure_right = mean(calibration, N_FITS, case)
        row(name, *(f"{x:.1%}" for x in (stated, right, unsure_stated / unsure, unsure_right / unsure)))
