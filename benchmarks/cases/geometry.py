"""The geometric model and the published procedures for networks."""

from functools import cache, partial

import numpy as np
from scipy.sparse import triu

from benchmarks import validity
from benchmarks.cases import Level, Speed
from benchmarks.common import THESIS_CONNECTIVITY, THESIS_TRANSITION, Case, planted, staying
from benchmarks.geometry import embed_by_sknetwork, likelihood_by_scipy
from benchmarks.walks import slow_latitude
from ergode import networks
from ergode.io import read_edges
from ergode.networks import GrowingGraph, MarkovRGG, MarkovSBM, ReliableSBM
from ergode.networks.rgg import THESIS_PAIRS, rayleigh
from ergode.networks.rgg.jumps import jump_test

NODES, FEWER = (10_000, 100_000), (3_000, 30_000)


def thesis(n, seed, _):
    return Case(n, THESIS_TRANSITION, THESIS_CONNECTIVITY).draw(seed).graph


def programme_by_scs(graph):
    """A cap of 1 on the entries follows from the other constraints, so SCS is spared it."""
    import cvxpy as cp

    links = graph.adjacency.toarray()
    matrix = cp.Variable(links.shape, PSD=True)
    constraints = [matrix >= 0, cp.sum(matrix, axis=1) == 1, cp.trace(matrix) == 4]
    return cp.Problem(cp.Maximize(cp.sum(cp.multiply(links @ links, matrix))), constraints).solve(
        solver="SCS"
    )


def noisy_labels(n, seed, _):
    drawn, rng = Case(n, staying(4, 0.8), planted(4, 8), 5).draw(seed), np.random.default_rng(seed + 1)
    return drawn.graph, np.where(rng.random(n) < 0.2, rng.integers(4, size=n), drawn.labels)


def chain_by_hmmlearn(case):
    """With scaling, the faster of hmmlearn's two implementations."""
    from hmmlearn.hmm import CategoricalHMM

    model = CategoricalHMM(4, n_iter=20, tol=-np.inf, init_params="", implementation="scaling")
    model.transmat_, model.emissionprob_, model.startprob_ = (
        staying(4, 0.25),
        staying(4, 0.99),
        np.full(4, 0.25),
    )
    return model.fit(case[1][:, None])


def sphere(n, seed, _):
    """The thesis' first pair in four dimensions, thinned to a mean degree near 100."""
    return networks.simulate_rgg(n, 4, *THESIS_PAIRS[0], sparsity=min(200 / n, 1), rng=seed).graph


def slow_walk(n, seed, _):
    return networks.simulate_rgg(n, 3, rayleigh(3, 1), slow_latitude(0.01, 3), rng=seed).graph


def school(*_):
    from benchmarks.real import SCHOOL

    return read_edges(SCHOOL.with_name("Primary_School.csv"), time=1, source=2, target=3)


def command(n, seed, folder):
    edges = np.column_stack(triu(sphere(n, seed, folder).adjacency).nonzero())
    np.savetxt(file := folder / "edges.csv", edges, "%d", ",", header="source,target", comments="")
    return ["network", file, "--order", "id", "--model", "geometric", "--out", folder / "out"]


def fit(graph):
    return MarkovRGG().fit(graph)


nodes = partial(Speed, unit="nodes")
SPEED = [
    nodes(
        'MarkovSBM, method="sdp"',
        (60, 120),
        thesis,
        lambda graph: MarkovSBM(4, "sdp").fit(graph),
        "CVXPY with SCS",
        programme_by_scs,
    ),
    nodes(
        "ReliableSBM, ready labels",
        NODES,
        noisy_labels,
        lambda case: ReliableSBM(case[1], max_iter=20, tol=-np.inf).fit(case[0]),
        "hmmlearn",
        chain_by_hmmlearn,
    ),
    nodes(
        "MarkovRGG", (500, 1_500), sphere, fit, "maximum likelihood by SciPy, d given", likelihood_by_scipy
    ),
    nodes(
        "MarkovRGG",
        (1_000, 30_000),
        sphere,
        fit,
        "scikit-network Spectral (only a start)",
        embed_by_sknetwork,
    ),
    nodes("MarkovRGG, slow walk", (600,), slow_walk, fit),
    nodes("MarkovRGG, primary school", (242,), school, fit),
    nodes("ergode network --model geometric --out", (1_000,), command),
    nodes('MarkovRGG, method="spectral"', (200, 2_000), sphere, lambda g: MarkovRGG(4, "spectral").fit(g)),
    nodes(
        "MarkovRGG.dynamics_test",
        (1_000, 10_000),
        lambda *a: MarkovRGG().fit(sphere(*a)),
        MarkovRGG.dynamics_test,
    ),
    nodes("MarkovRGG.backtest", (500, 5_000), lambda *a: MarkovRGG().fit(sphere(*a)), MarkovRGG.backtest),
    nodes("choose_model", (200, 2_000), sphere, networks.choose_model),
    nodes("simulate_rgg", FEWER, lambda *arguments: arguments, lambda arguments: sphere(*arguments)),
]


def jumps_reject(order, seed):
    rng = np.random.default_rng(seed)
    graph = order(networks.simulate_rgg(300, 3, rayleigh(3, 1), rng=rng), rng)
    try:
        return MarkovRGG(random_state=rng, n_jobs=1).fit(graph).dynamics_test(199).pvalue <= 0.05
    except networks.NoGeometryError:
        return None


@cache
def school_fit():
    return MarkovRGG(n_jobs=1).fit(school().adjacency)


def shuffled_school_rejects(seed):
    """The fit never sees the order, so one fit serves for every random order of the pupils."""
    rgg, rng = school_fit(), np.random.default_rng(seed)
    order = rng.permutation(rgg.graph_.n_nodes)
    graph = GrowingGraph.from_adjacency(rgg.graph_.adjacency[order][:, order])
    return jump_test(graph, rgg.positions_[order], 199, rng, 1).pvalue <= 0.05


LEVELS = [
    Level(
        "MarkovRGG.dynamics_test", "primary school, in a random order", 0.05, 1000, shuffled_school_rejects
    ),
    *(
        Level(
            "MarkovRGG.dynamics_test",
            f"independent points, n=300; order: {order}",
            0.05,
            200,
            partial(jumps_reject, validity.ORDERS[order]),
        )
        for order in ("given", "first edge, random times", "first edge, times of growth")
    ),
]
