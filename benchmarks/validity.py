"""The level and power of the test, the calibration of memberships and the coverage of standard errors."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from scipy.sparse import triu

from benchmarks.common import THESIS_CONNECTIVITY, THESIS_TRANSITION, Case, lazy, planted, row, staying, table
from ergode.networks import GrowingGraph, MarkovSBM

INDEPENDENT = Case(300, lazy([1, 1, 1], 0), planted(3, 12), 8)
UNEQUAL = Case(1000, lazy([5, 3, 1], 0), 1 + np.diag([6, 14, 50]), 6, spread=0.6)
SPARSE = Case(2000, lazy([1, 1], 0), planted(2, 20), 3)
STICKY = Case(300, staying(3, 0.5), planted(3, 12), 8)
N_TESTS, N_FITS = 500, 150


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


def check_fit(case, seed):
    """The stated and the actual share of right labels, and whether ±1.96 standard errors cover the truth."""
    drawn = case.draw(seed)
    model = MarkovSBM(case.k, random_state=seed, n_jobs=1).fit(drawn.graph)
    match = linear_sum_assignment(np.eye(case.k)[drawn.labels].T @ model.membership_, maximize=True)[1]
    both, stated, right = np.ix_(match, match), model.membership_.max(1), match[drawn.labels] == model.labels_
    # The estimand has degree factors of mean exactly 1 in each community.
    mean_factor = np.bincount(drawn.labels, drawn.degree_factors) / np.bincount(drawn.labels)
    connectivity = case.connectivity * np.outer(mean_factor, mean_factor)
    return (
        *(values.mean() for values in (stated, right)),
        *((values * (stated < 0.9)).mean() for values in (1, stated, right)),
        (np.abs(model.transition_[both] - case.transition) < 1.96 * model.transition_se_[both]).mean(),
        (np.abs(model.connectivity_[both] - connectivity) < 1.96 * model.connectivity_se_[both]).mean(),
    )


def run(seed):
    def mean(function, count, *arguments):
        return np.mean(Parallel(-1)(delayed(function)(*arguments, seed + i) for i in range(count)), 0)

    columns = "order", "equal, n=300", "unequal, n=1,000", "degree 3, n=2,000", "power: stay 0.5, n=300"
    table(f"Rejections at 5%, of {N_TESTS:,} graphs with independent labels", *columns)
    for name, order in ORDERS.items():
        rates = [f"{mean(rejects, N_TESTS, case, order):.1%}" for case in (INDEPENDENT, UNEQUAL, SPARSE)]
        row(
            name, *rates, f"{mean(rejects, 100, STICKY, order):.0%}" if order in (given, growth_times) else ""
        )

    columns = "case", "stated", "right", "below 90%: stated", "right", "covers P", "covers Q"
    table(f"Calibration of the likeliest label, and coverage at 95%, over {N_FITS} graphs", *columns)
    cases = {
        "Eq. 2.1, n=60": Case(60, THESIS_TRANSITION, THESIS_CONNECTIVITY),
        "Eq. 2.1 at degree 15, n=2,000": Case(2000, THESIS_TRANSITION, THESIS_CONNECTIVITY, 15),
        "K=3, stay 0.8, ratio 5, degree 7, n=300": Case(300, staying(3, 0.8), planted(3, 5), 7),
        "K=4, stay 0.9, ratio 4, degree 6, n=3,000": Case(3000, staying(4, 0.9), planted(4, 4), 6),
        "K=3, stay 0.7, ratio 6, degree 6 with spread 0.7, n=3,000": Case(
            3000, staying(3, 0.7), planted(3, 6), 6, 0.7
        ),
    }
    for name, case in cases.items():
        stated, right, unsure, unsure_stated, unsure_right, *coverage = mean(check_fit, N_FITS, case)
        row(
            name,
            *(f"{x:.1%}" for x in (stated, right, unsure_stated / unsure, unsure_right / unsure, *coverage)),
        )
