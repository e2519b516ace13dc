"""Rows that are pairs of nodes, where two pairs with a node in common may depend on each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ergode.core.stats.families import Family
from ergode.core.types import Floats
from ergode.selective.lasso.design import Design
from ergode.selective.lasso.pairs import PairDesign
from ergode.selective.rows.spread import Rows, Spread, overdispersion


@dataclass(frozen=True)
class Dyads(Rows):
    """A coefficient gets the dyadic sandwich wherever that is above the model's variance.

    Hubs show in the degrees, and then raise the penalty too. Hidden communities need not show there, and a
    test of each sandwich would miss too many of them.
    """

    pairs: PairDesign
    shares_noise = True

    def correlation(self, residual: Floats, weights: Floats) -> float:
        ratio = overdispersion(self.pairs.degrees(residual), self.pairs.degrees(weights), 1)
        return min((ratio - 1) / max(len(self.pairs.attributes) - 2, 1), 0.5)

    def design_effects(self, design: Design, correlation: float) -> Floats:
        assert isinstance(design, PairDesign)
        if not correlation:
            return np.ones(design.shape[1])
        totals = design.by_node(np.ones(design.shape[0]))
        return np.maximum(1 + correlation * ((totals**2).sum(0) / design.shape[0] - 2), 1.0)

    def spread(
        self, part: Design, family: Family, y: Floats, coef: Floats, inverse: Floats, scale: Any
    ) -> Spread:
        """The dyadic sandwich, with as many degrees of freedom as there are nodes that count."""
        assert isinstance(part, PairDesign)
        mean, weights = family.moments(part.predict(coef))
        spread, residual = Spread.of_model(inverse), y - mean
        shares = part.by_node(residual) @ inverse
        covariance = shares.T @ shares - inverse @ part.gram(residual**2) @ inverse
        pulls = (part.by_node(weights) @ inverse) ** 2
        df = np.maximum(pulls.sum(0) ** 2 / np.maximum((pulls**2).sum(0), 1e-300) - 1, 1.0)
        larger, finding = (
            covariance.diagonal() > inverse.diagonal(),
            "Pairs with a node in common may be alike",
        )
        # Below the model's variance, the sandwich is too noisy to give even a direction.
        covariance = np.where(larger[:, None], covariance, inverse)
        if self.correlation(residual, weights):
            larger[:], finding = True, "The nodes' degrees differ by more than the attributes explain"
        return spread.raised(covariance, df, larger, finding)
