"""Misclassified nodes on simulated graphs, beside the peers and beside knowing the true parameters."""

import numpy as np

from benchmarks.common import (
    THESIS_CONNECTIVITY,
    THESIS_TRANSITION,
    Case,
    cpu_timed,
    lazy,
    planted,
    row,
    staying,
    table,
)
from benchmarks.peers import PEERS
from ergode.core.stats.markov import stationary_law
from ergode.networks import MarkovSBM, misclassification
from ergode.networks.blocks.edges.bernoulli import BernoulliEdges
from ergode.networks.blocks.em import BlockProblem, refine
from ergode.networks.blocks.starts import soften
from ergode.networks.blocks.statistics import Parameters

CASES = {
    "Eq. 2.1, n=60": Case(60, THESIS_TRANSITION, THESIS_CONNECTIVITY),
    "Eq. 2.1 at degree 15, n=5,000": Case(5000, THESIS_TRANSITION, THESIS_CONNECTIVITY, 15),
    "stay 0.9, ratio 8": Case(10_000, staying(4, 0.9), planted(4, 8), 6),
    "stay 0.9, ratio 4": Case(10_000, staying(4, 0.9), planted(4, 4), 6),
    "stay 0.9, ratio 3": Case(10_000, staying(4, 0.9), planted(4, 3), 6),
    "move on with 0.9, ratio 4": Case(10_000, np.roll(staying(4, 0.9), 1, 1), planted(4, 4), 6),
    "independent, ratio 8": Case(10_000, staying(4, 0.25), planted(4, 8), 6),
    "sizes 88:6:6, n=6,000": Case(6000, lazy([88, 6, 6], 0.7), 1 + np.diag([0.8, 10, 10]), 7),
    "core and periphery, n=4,000": Case(4000, lazy([1, 5], 0.4), np.array([[8, 3], [3, 1.0]]), 7),
}
N_RANDOM = 60


def with_true_parameters(case, drawn):
    """Belief propagation with the true matrices, started at the true labels."""
    known = Parameters(
        case.transition, case.connectivity, stationary_law(case.transition), np.ones((1, case.k))
    )
    problem = BlockProblem(drawn.graph.adjacency, drawn.graph.breaks, BernoulliEdges)
    return refine(problem, soften(drawn.labels, case.k), 300, 1e-3, known).membership.argmax(1)


def random_case(rng):
    k = rng.integers(2, 7)
    pattern = np.triu(rng.gamma(1.5, size=(k, k)))
    transition = 0.97 * rng.dirichlet(np.full(k, rng.choice([0.3, 1, 3])), k) + 0.03 / k
    return Case(5000, transition, pattern + np.triu(pattern, 1).T, rng.choice([8, 15, 25]))


def run(seed):
    MarkovSBM().fit(CASES["Eq. 2.1, n=60"].draw(0).graph)  # compiles
    columns = "case", "seeds", "ergode", "true parameters", "best peer", "number chosen right"
    table("Misclassified nodes (CPU seconds a fit)", *columns)
    for name, case in CASES.items():
        seeds = range(seed, seed + (100 if case.n < 100 else 10))
        ours, oracle, right, peers = [], [], 0, {peer: [] for peer in PEERS}
        for drawn in map(case.draw, seeds):
            labels, seconds = cpu_timed(MarkovSBM(case.k).fit_predict, drawn.graph)
            ours.append((misclassification(drawn.labels, labels), seconds))
            oracle.append(misclassification(drawn.labels, with_true_parameters(case, drawn)))
            right += MarkovSBM().fit(drawn.graph).n_communities_ == case.k
            for peer in PEERS if len(ours) <= len(seeds) // 5 else ():
                labels, seconds = cpu_timed(PEERS[peer], drawn.graph.adjacency, case.k)
                peers[peer].append((misclassification(drawn.labels, labels), seconds))
        best = min(peers, key=lambda peer: np.mean(peers[peer], 0)[0])
        ours, theirs = ("{:.1%} ({:.2f})".format(*np.mean(runs, 0)) for runs in (ours, peers[best]))
        row(name, len(seeds), ours, f"{np.mean(oracle):.1%}", f"{theirs} {best}", right)

    rng, gaps = np.random.default_rng(seed), []
    for case in (random_case(rng) for _ in range(N_RANDOM)):
        drawn = case.draw(rng)
        found = MarkovSBM(case.k).fit_predict(drawn.graph), with_true_parameters(case, drawn)
        gaps.append(100 * np.subtract(*(misclassification(drawn.labels, labels) for labels in found)))
    table("Random matrices: points lost to the true parameters", "models", "median", "within 1.5", "worst")
    row(N_RANDOM, f"{np.median(gaps):.2f}", np.less_equal(gaps, 1.5).sum(), f"{max(gaps):.1f}")
