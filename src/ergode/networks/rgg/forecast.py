"""The geometric model's predictions in a backtest, with and without its dynamics."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ergode.core.sphere import eigenvalues
from ergode.core.types import Floats, Ints
from ergode.networks.backtest import MODEL, PREFERENTIAL, STATIC
from ergode.networks.graph import GrowingGraph
from ergode.networks.replay import Stretch
from ergode.networks.rgg.jumps import jumps_of
from ergode.networks.rgg.likelihood import Embedding, place
from ergode.networks.rgg.links import link_curve
from ergode.networks.rgg.smoothing import series_density
from ergode.networks.sbm.forecast import by_degree


class GeometricForecaster:
    """Fits the first known graph by `fit`, and places each later node among those before it."""

    def __init__(self, fit: Callable[[GrowingGraph], Embedding], rng: np.random.Generator) -> None:
        self.fit, self.rng = fit, rng
        self.embedding: Embedding | None = None

    def __call__(self, stretch: Stretch, arrivals: Ints, nodes: Ints) -> dict[str, Floats]:
        known, fitted = stretch.known, self.embedding or self.fit(stretch.known)
        if (placed := len(fitted.positions)) < known.n_nodes:
            later = place(known.adjacency[placed:, :placed], fitted, self.rng)
            fitted = replace(fitted, positions=np.vstack([fitted.positions, later]))
        self.embedding, envelope = fitted, fitted.envelope
        positions = np.vstack([fitted.positions, place(stretch.entries, fitted, self.rng)])
        jumps = jumps_of(fitted.positions, known.breaks)
        curve = link_curve(envelope, series_density(jumps) if len(jumps) else None, positions.shape[1])
        # Without dynamics the newcomer stands where any known node does, as far as degree one can tell.
        level, centre = 2 * known.n_edges / (known.n_nodes * (known.n_nodes - 1)), fitted.positions.mean(0)
        slope = positions.shape[1] * eigenvalues(envelope, 1, positions.shape[1])[1]
        return {
            MODEL: curve(np.einsum("ij,ij->i", positions[arrivals - 1], positions[nodes])),
            STATIC: (level + slope * (positions - centre) @ centre).clip(level / 10, 1 - (1 - level) / 10)[
                nodes
            ],
            PREFERENTIAL: by_degree(known, nodes),
        }
