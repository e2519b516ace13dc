"""Importance resampling of a surface's posterior draws, where the Gaussian approximation fails."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ergode.core.types import Floats, Ints
from ergode.curves.data.statistics import RowBatch
from ergode.curves.regression.families import Family
from ergode.curves.surface.solve import Surface

_MOST_ROWS = 500
# The weights are tempered until the effective number of draws is at least this share of them.
_LEAST_KEPT = 0.2


@dataclass(frozen=True, eq=False)
class Screened:
    """A surface under a family, without the draws that the likelihood rules out.

    Over a stretch of zeros the fitted mean is tiny, and so is the information in Laplace's approximation. Its
    draws then rise to means at which those zeros could not have been seen.
    """

    surface: Surface
    family: Family
    sample: RowBatch
    widening: float = 1.0

    def __call__(self, x: Floats) -> Floats:
        return self.surface(x)

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        if draw is None:
            return self.surface.errors(x)[self._kept]
        return self.surface.errors(x, self._kept[draw % len(self._kept)])

    @cached_property
    def _kept(self) -> Ints:
        """The draws by systematic resampling."""
        excess = self._excess()
        for power in 0.5 ** np.arange(60):
            weights = np.exp(-power * (excess - excess.min()))
            if weights.sum() ** 2 >= _LEAST_KEPT * len(weights) * (weights @ weights):
                break
        steps = (np.arange(len(weights)) + 0.5) / len(weights)
        return np.searchsorted(np.cumsum(weights) / weights.sum(), steps)

    def _excess(self) -> Floats:
        """For each draw, how much more log-likelihood it loses than the approximation charges."""
        (x, _, weight), link = self.sample, self.family.link
        some = np.lexsort(x.T)[:: -(-len(x) // _MOST_ROWS)]
        errors = self.surface.errors(x[some])
        # Elsewhere the link is nearly straight over the draws.
        centre, spread = self.surface(x[some]), errors.std(0)
        loose = np.abs(np.log(link.slope(centre + spread) / link.slope(centre))) > 1
        errors, centre, weight = errors[:, loose], centre[loose], weight[some][loose]
        mean = link.mean(centre)
        change = link.mean(centre + errors) - mean
        # The quasi-deviance is the squared change over the variance a third of the way, to third order.
        with np.errstate(divide="ignore"):
            deviance = change**2 / self.family.variance(link.predictor(mean + change / 3), weight)
        charged = (link.slope(centre) * errors) ** 2 / self.family.variance(centre, weight)
        return ((deviance - charged) @ weight).clip(0) * self.surface.moments.basis.n / len(some) / 2
