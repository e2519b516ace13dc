"""What the three estimators share: statistics that grow, and fits that are made when first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ergode.core.errors import InputError
from ergode.core.runtime.saved import Saveable
from ergode.core.types import Floats, Seed
from ergode.curves.data.statistics import Statistics
from ergode.curves.engine import FEWEST_ROWS, CurveFit, as_method, check_inputs, fit_output
from ergode.curves.published.penalised import Penalised, SpaceChoice

# The steps of a series that spans less may have squares too small for a float.
_LEAST_SPAN = 1e-100


@dataclass(eq=False)
class CurveModel:
    statistics: Statistics
    method: Penalised | None
    seed: int
    n_independent: int | None
    rows: str
    """What messages call the rows."""

    @cached_property
    def fits(self) -> list[CurveFit]:
        self.check_series()
        return self.fit_each()

    def check_series(self) -> None:
        """`check`, for values that are fitted in their own unit."""
        self.check()
        spans = self.statistics.high - self.statistics.low
        if len(tiny := spans[(spans > 0) & (spans < _LEAST_SPAN)]):
            raise InputError(
                f"The values span only {tiny[0]:.3g}, which is below {_LEAST_SPAN:g}; give them in a "
                "smaller unit."
            )

    def check(self) -> None:
        data = self.statistics
        if data.n < FEWEST_ROWS:
            raise InputError(
                f"A curve needs at least {FEWEST_ROWS} {self.rows}, and there are {data.n} "
                f"(n_samples={data.n}); give more data."
            )
        if (data.low == data.high).all():
            raise InputError(
                f"The input is constant ({data.low[0]:g}), so there is no curve to fit; give one that varies."
            )

    def fit_each(self) -> list[CurveFit]:
        """One for each output."""
        data, outputs = self.statistics, range(self.statistics.n_outputs)
        return [fit_output(data, k, self.method, self.seed + 2 * k, self.n_independent) for k in outputs]

    @cached_property
    def residuals(self) -> Floats:
        """Those of the sample in their order, over the noise's standard deviation; a column an output."""
        x, y, weight = self.statistics.sample
        columns = [
            (y[:, k] - fit.mean(x)) * np.exp(-fit.log_variance(x) / 2) for k, fit in enumerate(self.fits)
        ]
        return np.column_stack(columns) * np.sqrt(weight)[:, None]


class CurveEstimator(Saveable, BaseEstimator):
    method: str | Penalised
    random_state: Seed
    _model: CurveModel

    @property
    def n_samples_(self) -> int:
        return self._fitted.statistics.n

    @property
    def df_(self) -> float:
        return sum(fit.df for fit in self._fitted.fits)

    @property
    def selection_(self) -> SpaceChoice | None:
        return self._fitted.fits[0].selection

    @property
    def _fitted(self) -> CurveModel:
        check_is_fitted(self)
        return self._model

    def _check(self, n_inputs: int) -> None:
        check_inputs(n_inputs, as_method(self.method))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")
