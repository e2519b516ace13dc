"""The two tests for dynamics at level 5%, with d = 3 and the first pair of Equation 3.12."""

import numpy as np
from geometry import draws, fit_default, gather

from ergode.core.sphere import sample_jumps
from ergode.networks.rgg import THESIS_PAIRS, fit_spectral, heaviside, simulate_rgg


def chi_square(graph, rng):
    """§3.7.1: a batch from the estimated latitude against the uniform one, flat at d = 3, in 70 bins."""
    batch = sample_jumps(fit_spectral(graph.adjacency, dimension=3).latitude, graph.n_nodes, 3, rng)
    counts = np.histogram(batch, 70, (-1, 1))[0]
    return counts.var() * 70 / counts.mean()


def null_statistics(options, n):
    """The published test is calibrated on graphs from the true envelope, which the default is not told."""
    graphs = (
        simulate_rgg(n, 3, heaviside, rng=options.rng).graph for _ in range(19 if options.quick else 99)
    )
    return np.array([chi_square(graph, options.rng) for graph in graphs])


def rejections(options, n, null, contamination):
    """A table of scores: 1 where a test rejects. A graph that the default declines is not rejected."""

    def verdicts(graph):
        exceeding = (null >= chi_square(graph, options.rng)).sum()
        model = fit_default(graph, 3)
        return {
            "published": (exceeding + 1) / (len(null) + 1) <= 0.05,
            "default": model is not None and model.dynamics_test().pvalue <= 0.05,
        }

    sample = draws(options, n, 3, THESIS_PAIRS[0], contamination=contamination)
    return gather(verdicts(drawn.graph) for drawn in sample)
