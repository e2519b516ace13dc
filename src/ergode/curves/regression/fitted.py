"""The result of a regression, common to one input and to several."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ergode.core.types import Floats, Ints
from ergode.curves.engine import CurveFit
from ergode.curves.function import Function
from ergode.curves.regression.anova.null import NullFit
from ergode.curves.regression.families import Family
from ergode.curves.surface.basis import Term
from ergode.curves.surface.solve import Surface


@dataclass(frozen=True, eq=False)
class Regression:
    curve: CurveFit
    name: str
    """Of the family."""
    families: list[tuple[float, Family]]
    """Under each link that has a share in the mean, the largest first. Empty for the Gaussian."""
    for_tests: Callable[[], Surface]
    without: Callable[[Term], list[NullFit]] | None = None
    """Fits again without one term."""
    interactions: tuple[Term, ...] = ()


@dataclass(frozen=True, eq=False)
class FamilyVariance:
    """The logarithm of the variance that a family gives to a row of weight 1."""

    mean: Function
    family: Family
    widening: float = 1.0

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            predictor = self.family.link.predictor(self.mean(x))
        return np.log(self.family.variance(predictor, np.ones(len(x))))

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        return np.zeros((1, len(x)) if draw is None else len(x))
