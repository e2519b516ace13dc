"""The geometric model and the published procedures for networks."""

from functools import partial

import numpy as np

from benchmarks import validity
from benchmarks.cases import Level, Speed
from benchmarks.common import THESIS_CONNECTIVITY, THESIS_TRANSITION, Case, planted, staying
from ergode import networks
from ergode.networks import MarkovRGG, MarkovSBM, ReliableSBM
from ergode.networks.rgg import THESIS_PAIRS, rayleigh

NODES, FEWER = (10_000, 100_000), (3_000, 30_000)


def thesis(n, seed, _):
    return Case(n, THESIS_TRANSITION, THESIS_CONNECTIVITY).draw(seed).graph


def programme_by_scs(graph):
    from benchmarks.published import scs

    return scs(graph, 4, 1)


def noisy_labels(n, seed, _):
    drawn, rng = Case(n, staying(4, 0.8), planted(4, 8), 5).draw(seed), np.random.default_rng(seed + 1)
    return drawn.graph, np.where(rng.random(n) < 0.2, rng.integers(4, size=n), drawn.labels)


def chain_by_hmmlearn(case):
    from benchmarks.reliable import peer
    from ergode.core.stats.hmm import HiddenChain

    return peer(case[1], HiddenChain(staying(4, 0.25), staying(4, 0.99), np.full(4, 0.25)))


def sphere(n, seed, _):
    """The thesis' first pair in four dimensions, thinned to a mean degree near 100."""
    return networks.simulate_rgg(n, 4, *THESIS_PAIRS[0], sparsity=min(200 / n, 1), rng=seed).graph


def embed_by_sknetwork(graph):
    from scipy.sparse import csr_matrix
    from sknetwork.embedding import Spectral

    return Spectral(4).fit_transform(csr_matrix(graph.adjacency))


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
        "MarkovRGG",
        (1_000, 10_000),
        sphere,
        lambda graph: MarkovRGG().fit(graph),
        "scikit-network Spectral (only positions, d given)",
        embed_by_sknetwork,
    ),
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


LEVELS = [
    *(
        Level(
            "MarkovRGG.dynamics_test",
            f"independent points, n=300; order: {order}",
            0.05,
            300,
            partial(jumps_reject, validity.ORDERS[order]),
        )
        for order in ("given", "first edge, random times", "first edge, times of growth")
    ),
]
