"""A regression's data and settings, and all that is computed from them when it is first needed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergode.core.runtime.threads import single_threaded_blas
from ergode.core.types import Floats
from ergode.curves.base import CurveModel
from ergode.curves.data.rows import Rows
from ergode.curves.data.statistics import RowBatch
from ergode.curves.engine import FEWEST_ROWS, CurveFit, holder
from ergode.curves.function import Linked
from ergode.curves.regression.families import Binomial, Support
from ergode.curves.regression.fitted import Regression
from ergode.curves.regression.functions import Gap, Scaled, bridged, find_gaps, tempered
from ergode.curves.regression.inputs import Coding
from ergode.curves.regression.observations import Observations
from ergode.curves.regression.significance import TermTest, roughness_pvalue, term_pvalues
from ergode.curves.regression.single import fit_single

# The share of a lone input's level that goes to features too fine for the splines.
_FINE = 0.001
# Up to this many rows, generalised cross-validation is optimistic: it counts neither the choices that a fit
# makes, nor that the rows with the largest errors may also have the most leverage.
_FEW_ROWS, _FOLDS = 1000, 10
# Each fold costs the cube of the factors' levels, so with more of them the generalised form is used.
_FEW_LEVELS = 300


@dataclass(eq=False)
class RegressionModel(CurveModel):
    statistics: Observations
    coding: Coding

    @cached_property
    def fitted(self) -> Regression | None:
        """None for the published procedure."""
        self.check()
        data = self.statistics
        if self.method:
            return None
        with single_threaded_blas():
            if not data.single:
                return data.planned().fitted(self.seed, holder(data), self.sample)
            rows, support = self._rows
            return fit_single(rows, data.request, support, data.timed, self.seed, holder(data))

    @cached_property
    def inner(self) -> CurveFit:
        """The fit, in the coding's unit."""
        if not self.fitted:
            return self.fit_each()[0]
        curve, mean = self.fitted.curve, self.fitted.curve.mean
        if self.fitted.name in ("count", "positive"):
            mean = tempered(mean, self.sample.x, self.statistics.support.high)
        if self.gaps:
            mean = bridged(mean, self.gaps, self.sample.x)
        return curve if mean is curve.mean else replace(curve, mean=mean)

    @cached_property
    def fits(self) -> list[CurveFit]:
        unit = self.coding.unit
        return [self.inner if unit == 1 else replace(self.inner, mean=Linked(self.inner.mean, Scaled(unit)))]

    @cached_property
    def sample(self) -> RowBatch:
        return self.statistics.sample

    @cached_property
    def gaps(self) -> list[Gap]:
        """For several inputs, only while all rows are at hand, or the sample's runs would show false ones."""
        data = self.statistics
        if self.method:
            return []
        if data.single:
            return find_gaps(self._rows[0].x, 0)
        if not data.held:
            return []
        x = data.held_rows.x
        return [gap for j, count in enumerate(data.levels) if not count for gap in find_gaps(x[:, j], j)][:4]

    @cached_property
    def explained(self) -> float:
        """By cross-validation for few rows. For more by its generalised form."""
        (x, y, weight), fit, n = self.sample, self.inner, self.statistics.n
        if not np.ptp(y):
            return 0.0
        if self.fitted and any(isinstance(f, Binomial) and not f.weighted for _, f in self.fitted.families):
            # The weights, if there are any, count single trials.
            n = round(self.statistics.weights[0])
        left = float(weight @ (y[:, 0] - fit.mean(x)) ** 2)
        few = 2 * FEWEST_ROWS <= n == len(y) <= _FEW_ROWS and sum(self.statistics.levels) <= _FEW_LEVELS
        if fit.dependence:
            # The curve's own error is missing from the residuals, and comes on top of new errors too.
            doubt = fit.mean.errors(x[:: len(x) // 1000 + 1]).var(1).mean()
            left += 2 * doubt * weight.sum()
        elif few and self.fitted and self.statistics.held:
            left = self._cross_validated(self.fitted.name)
        else:
            left /= (1 - min((fit.df - 1) / n, 0.99)) ** 2
        return max(1 - float(left / (weight @ (y[:, 0] - np.average(y[:, 0], weights=weight)) ** 2)), 0.0)

    def _cross_validated(self, family: str) -> float:
        """The weighted squared error of rows left out, in folds that do not depend on the rows' order."""
        table, total = self.sample, 0.0
        order = np.lexsort((table.y[:, 0], *table.x.T))[np.random.default_rng(0).permutation(len(table.y))]
        for out in np.array_split(order, _FOLDS):
            data, (x, y, weight) = self.statistics.blank(), table.cut(out)
            data.request = data.request._replace(family=family)
            data.add(rest := table.cut(np.setdiff1d(order, out)))
            varies = (data.low < data.high).any()
            mean = replace(self, statistics=data).inner.mean(x) if varies else rest.y.mean()
            total += weight @ (y[:, 0] - mean) ** 2
        return total

    @cached_property
    def tests(self) -> list[TermTest]:
        if not self.fitted or self.statistics.support.low == self.statistics.support.high:
            return []
        with single_threaded_blas():
            pvalues = term_pvalues(self.fitted.for_tests(), self.fitted.without, bool(self.inner.dependence))
        if self.statistics.single and not self.inner.dependence:
            rows = self._rows[0]
            fine = roughness_pvalue((rows.y - np.average(rows.y, weights=rows.weight)) * np.sqrt(rows.weight))
            pvalues = {(0,): min(pvalues[0,] / (1 - _FINE), fine / _FINE, 1.0)}
        return [TermTest(":".join(self.coding.names[j] for j in term), p) for term, p in pvalues.items()]

    def noise(self, x: Floats) -> Floats:
        return np.exp(self.inner.log_variance(x) / 2) * self.coding.unit

    @cached_property
    def _rows(self) -> tuple[Rows, Support]:
        return self.statistics.rows()
