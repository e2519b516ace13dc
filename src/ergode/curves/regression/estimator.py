"""Regression: the mean of a response given numbers and factors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ergode.core.columns.arrays import as_floats
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import Summary, listing, printable
from ergode.core.types import Floats, Seed
from ergode.curves.base import CurveEstimator
from ergode.curves.data.statistics import is_chunked
from ergode.curves.engine import as_method
from ergode.curves.function import Band, band
from ergode.curves.profile import Profile, grid, partial_residuals, profile_at, sample_axis
from ergode.curves.published.penalised import Penalised
from ergode.curves.regression.chunks import Chunks, DaskChunks, Parts
from ergode.curves.regression.families import Request, family_name
from ergode.curves.regression.functions import Slope
from ergode.curves.regression.inputs import RESHAPE, Coding, as_clock, factor_columns, is_dictionary
from ergode.curves.regression.model import RegressionModel
from ergode.curves.regression.observations import Observations
from ergode.curves.regression.significance import TermTest
from ergode.curves.regression.summary import regression_summary

_MOST_CURVES = 12


class ProjectionRegressor(RegressorMixin, CurveEstimator):
    """Nonparametric regression by Bayesian model averaging: the mean of y given x, with nothing to tune.

    With one input it averages over curves made of polynomials, free knots, bumps, waves and a smoothing
    spline. Several inputs get a spline each, factors a shrunken shift for each level, and pairs of them an
    interaction where the data show one. Errors may be correlated along an input or in time.

    Parameters
    ----------
    method : {"average", "penalised"} or Penalised
        The default, or the published procedure for one input.
    family : {"auto", "gaussian", "binomial", "count", "positive"}
        The response's range and variance. By default it is chosen from the response.
    factors : sequence of names or positions
        Inputs to take as factors although they are numbers. Text and categorical columns always are.
    random_state : int, Generator or None, default 0

    Attributes
    ----------
    family_ : str
    df_ : float
        The effective number of parameters.
    explained_ : float
        The share of the response's variance that the fit would explain in new data.
    correlation_ : float
        That of errors one step apart, or 0 if they are taken to be independent.
    selection_ : SpaceChoice or None
        The penalised method's path.
    n_samples_, n_features_in_ : int

    References
    ----------
    - Green (1995). Reversible jump Markov chain Monte Carlo computation and Bayesian model determination.
      Biometrika 82.
    - DiMatteo, Genovese and Kass (2001). Bayesian curve-fitting with free-knot splines. Biometrika 88.
    - Comte and Genon-Catalot (2020). Regression function estimation as a partly inverse problem. Annals of
      the Institute of Statistical Mathematics 72.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (500, 1))
    >>> model = ProjectionRegressor().fit(X, abs(X[:, 0]) + rng.normal(0, 0.1, 500))
    >>> model.predict([[-0.5], [0.8]]).round(1)
    array([0.5, 0.8])
    """

    def __init__(
        self,
        method: str | Penalised = "average",
        *,
        family: str = "auto",
        factors: Sequence[int | str] = (),
        random_state: Seed = 0,
    ) -> None:
        self.method = method
        self.family = family
        self.factors = factors
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, time: Any = None
    ) -> Self:
        """Fit to an array, a data frame or a dictionary of columns X, or to Dask collections.

        Parameters
        ----------
        X : shape (n, n_inputs)
        y : shape (n,)
            Numbers, or text with two values.
        sample_weight : shape (n,), optional
            A row of weight w counts as the mean of w observations.
        exposure : shape (n,), optional
            The time or population behind each count, or a binomial's trials. The mean is then a rate.
        time : shape (n,), optional
            Numbers or dates along which errors may be correlated, if no input is that time.
        """
        return self._update(X, y, sample_weight, exposure, time, first=True, solve=True)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> Self:
        """Add rows, in any order, in bounded memory. The curve is fitted again when it is next used."""
        first = not self.__sklearn_is_fitted__()
        return self._update(X, y, sample_weight, exposure, None, first=first, solve=False)

    def fit_parts(
        self, load: Callable[[Any], tuple[Any, ...]], parts: Sequence[Any], n_jobs: int | None = None
    ) -> Self:
        """Fit to the (X, y) that `load` returns for each part, such as a file, without holding them all.

        It may also return (X, y, sample_weight, exposure), with None for either. Parts are loaded and
        reduced on `n_jobs` threads, or on the joblib backend that is active.
        """
        if not len(parts):
            raise InputError("There are no parts to fit; give at least one.")
        return self._gather(Parts(load, parts, n_jobs), first=True, solve=True)

    @property
    def family_(self) -> str:
        return self._fitted.fitted.name if self._fitted.fitted else "gaussian"

    @property
    def explained_(self) -> float:
        return self._fitted.explained

    @property
    def correlation_(self) -> float:
        dependence = self._fitted.inner.dependence
        return dependence.correlation * (1 - dependence.nugget) if dependence else 0.0

    def predict(self, X: ArrayLike) -> Floats:
        """The mean at each row of X. With one input, X may be a plain sequence."""
        return self._fitted.fits[0].mean(self._points(X))

    def confidence_band(
        self, X: ArrayLike, confidence_level: float = 0.95, *, simultaneous: bool = False
    ) -> Band:
        """Limits for the mean at each point, or with `simultaneous` at all the points of X at once."""
        return band(self._fitted.fits[0].mean, self._points(X), confidence_level, simultaneous)

    def noise(self, X: ArrayLike) -> Floats:
        """σ(x), the standard deviation of a row of weight 1 around its mean."""
        return self._fitted.noise(self._points(X))

    def slope(self, X: ArrayLike, column: int | str = 0) -> Floats:
        """The derivative of the mean in one input, at each row of X."""
        return self._slope(column)(self._points(X))

    def slope_band(
        self,
        X: ArrayLike,
        confidence_level: float = 0.95,
        *,
        column: int | str = 0,
        simultaneous: bool = False,
    ) -> Band:
        """Limits for `slope`, as `confidence_band` gives them for the mean."""
        return band(self._slope(column), self._points(X), confidence_level, simultaneous)

    def term_tests(self) -> dict[str, TermTest]:
        """For each input and interaction, by name, the test of no effect, given the terms that lack it."""
        return {test.name: test for test in self._fitted.tests}

    def profile(
        self,
        column: int | str = 0,
        confidence_level: float = 0.95,
        *,
        at: Mapping[int | str, Any] | None = None,
        slope: bool = False,
    ) -> Profile:
        """The mean, or its `slope`, with bands over the range or the levels of one input.

        Other inputs have the values in `at`, or else their medians and commonest levels.
        """
        model, j = self._fitted, self._position(column)
        sample, coding = model.sample.x, model.coding
        usual = [
            np.bincount(c.astype(int)).argmax() if n else np.median(c)
            for c, n in zip(sample.T, coding.levels, strict=True)
        ]
        row = coding.decode(np.array([usual], float)).astype(object)
        for name, value in (at or {}).items():
            k = self._position(name)
            if (labels := coding.labels[k]) is not None and value not in labels:
                raise InputError(
                    f"{printable(name, 60)} has no level {value!r:.60}; give one of "
                    f"{listing([*map(str, labels)])}."
                )
            row[0, k] = value
        x = np.arange(float(coding.levels[j])) if coding.levels[j] else grid(model.statistics, sample, j)
        points = np.tile(coding.encode(row), (len(x), 1))
        points[:, j] = x
        function = self._slope(j) if slope else model.fits[0].mean
        found = profile_at(function, points, j, confidence_level, model.method is None)
        return replace(found, points=coding.decode(points), levels=coding.labels[j])

    def level_profiles(self, confidence_level: float = 0.95) -> dict[tuple[str, str], dict[Any, Profile]]:
        """By a number and a factor of up to 12 levels, the `profile` at each level.

        Pairs are those that interact, or the only one that there is.
        """
        coding, fitted = self._fitted.coding, self._fitted.fitted
        terms = [(0, 1)] if len(coding.names) == 2 else fitted.interactions if fitted else []
        pairs = [sorted(term, key=lambda j: coding.levels[j]) for term in terms if len(term) == 2]
        return {
            (coding.names[i], coding.names[j]): {
                label: self.profile(i, confidence_level, at={j: label}) for label in coding.labels[j] or ()
            }
            for i, j in pairs
            if coding.levels[i] == 0 < coding.levels[j] <= _MOST_CURVES
        }

    def partial_residuals(
        self, profiles: Sequence[Profile], X: Any, y: Any, *, exposure: Any = None
    ) -> tuple[Floats, Floats]:
        """Dots for a figure of each input's profile: the rows, moved along the fit to that profile."""
        model = self._fitted
        x, rates, _ = model.coding.table(X, y, None, exposure)[0]
        scale = {"gaussian": "sum", "binomial": None}.get(self.family_, "product")
        return partial_residuals(model.fits[0].mean, profiles, x, rates[:, 0] * model.coding.unit, scale)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the variance of y that the predictions explain."""
        coding = self._fitted.coding
        return super().score(X, coding.response(y) if coding.outcomes else y, sample_weight)

    def summary(self, *, dated: Sequence[int | str] = ()) -> Summary:
        """The fit in words. Inputs that are `dated` count days from 1970, and are written as dates."""
        return regression_summary(self._fitted, {self._position(column) for column in dated})

    @property
    def _fitted(self) -> RegressionModel:
        check_is_fitted(self)
        assert isinstance(self._model, RegressionModel)
        return self._model

    def _position(self, column: int | str) -> int:
        names = self._fitted.coding.names
        if column not in names and column not in range(len(names)):
            raise InputError(
                f"Inputs count from 0, and there are {len(names)} ({listing(names)}); got {column!r:.60}."
            )
        return names.index(column) if isinstance(column, str) else int(column)

    def _slope(self, column: int | str) -> Slope:
        model, j = self._fitted, self._position(column)
        if model.coding.levels[j]:
            raise InputError(
                f"{printable(model.coding.names[j], 60)} is a factor; for a slope, give a number as column=."
            )
        return Slope(model.fits[0].mean, j, sample_axis(model.statistics, model.sample.x, j))

    def _update(
        self, X: Any, y: Any, weight: Any, exposure: Any, time: Any, first: bool, solve: bool
    ) -> Self:
        if is_chunked(X):
            if time is not None:
                raise InputError(
                    "Dask's chunks do not show the rows' order; leave out time=, or compute the data."
                )
            return self._gather(DaskChunks(X, y, weight, exposure), first, solve)
        X, y = self._validate(X, y, first)
        coding = Coding.of(X, y, self._factors()) if first else self._fitted.coding.widened(X)
        table, kept = coding.table(X, y, weight, exposure)
        data = self._observations(coding, exposure is not None, first)
        if solve:
            if time is not None and as_method(self.method):
                raise InputError(
                    f"The penalised method takes errors to be independent; leave out {spell_options('time')}."
                )
            data.add_all(table, None if time is None else as_clock(time, np.size(y))[kept])
        else:
            data.add(table)
        return self._adopt(data, coding, solve)

    def _gather(self, chunks: Chunks, first: bool, solve: bool) -> Self:
        X, y, weight, exposure = chunks.head()
        X, y = self._validate(X, y, first, ensure_min_samples=0)
        coding = chunks.with_levels(Coding.of(X, y, self._factors()) if first else self._fitted.coding)
        data = self._observations(coding, exposure is not None, first)
        data.plan_from(coding.table(X, y, weight, exposure)[0])
        data.merge(chunks.summed(coding, data.blank()))
        return self._adopt(data, coding, solve)

    def _factors(self) -> Sequence[int | str]:
        return [self.factors] if isinstance(self.factors, str | int) else [*self.factors]

    def _observations(self, coding: Coding, exposed: bool, first: bool) -> Observations:
        self._check(len(coding.names))
        family = family_name(self.family)
        if as_method(self.method) and (any(coding.levels) or family not in ("auto", "gaussian")):
            raise InputError("The penalised method is least squares on one number; use the default method.")
        if first:
            seed = int(np.random.default_rng(self.random_state).integers(2**62))
            return Observations(coding.levels, Request(family, exposed), seed)
        data = self._fitted.statistics
        if data.timed:
            raise InputError("Rows cannot be added to a fit that has times; fit again with all the rows.")
        if exposed != data.request.exposed:
            raise InputError("Some chunks have an exposure and others none; give it for all of them.")
        data.levels = coding.levels
        return data

    def _adopt(self, data: Observations, coding: Coding, solve: bool) -> Self:
        model = RegressionModel(data, as_method(self.method), data.seed, data.n, "points", coding)
        if solve:
            _ = model.fits
        self._model = model
        return self

    def _points(self, X: Any) -> Floats:
        coding = self._fitted.coding
        if any(coding.levels) or is_dictionary(X):
            if hasattr(X, "columns"):
                self._checked(X, reset=False, skip_check_array=True)
            return coding.encode(X)
        if self.n_features_in_ == 1 and np.asarray(X).ndim < 2:
            return as_floats(X, "X").reshape(-1, 1)
        _refuse_unusable(X, None)
        # A profile's points are an array, whatever the model was fitted to.
        if (
            isinstance(X, np.ndarray)
            and X.shape[1:] == (len(coding.names),)
            and len(X)
            and X.dtype == float
            and np.isfinite(X).all()
        ):
            return np.asarray(X)
        return self._checked(X, reset=False, dtype=np.float64)

    def _validate(self, X: Any, y: Any, reset: bool, **options: Any) -> tuple[Any, Any]:
        """scikit-learn's checks, as far as they apply. X keeps its names."""
        _refuse_unusable(X, y)
        if is_dictionary(X):
            if not X:
                raise InputError("X has no columns; give at least one input.")
            if reset:
                self.n_features_in_, self.feature_names_in_ = len(X), np.array([*map(str, X)], object)
        elif (self._factors() or any(factor_columns(X))) if reset else any(self._fitted.coding.levels):
            X = X if hasattr(X, "shape") else np.array(X, object)
            if len(X.shape) != 2:
                raise InputError(RESHAPE)
            self._checked(X, reset=reset, skip_check_array=True)
        else:
            text = y is not None and np.asarray(y).dtype.kind in "OU"
            given = {} if text else {"y": y, "y_numeric": True}
            checked = self._checked(X, reset=reset, dtype=np.float64, **given, **options)
            x, y = (checked, y) if text else checked
            X = X if hasattr(X, "columns") else x
        return X, y

    def _checked(self, X: Any, **options: Any) -> Any:
        try:
            return validate_data(self, X, **options)
        except ValueError as error:
            if "Expected 2D array" in str(error) or "2-dimensional container" in str(error):
                raise InputError(RESHAPE) from None
            if "contains NaN" in str(error):
                raise InputError(
                    f"{str(error).splitlines()[0]} Remove the rows with missing values."
                ) from None
            if "could not convert string" in str(error):
                raise InputError(
                    f"{error}. Give X as a data frame, or name its factors in factors=."
                ) from None
            raise InputError(str(error)) from None


def _refuse_unusable(X: Any, y: Any) -> None:
    if np.ma.is_masked(X) or np.ma.is_masked(y):
        raise InputError("Some values are masked. Remove the rows with missing values.")
    kinds = list(getattr(X, "dtypes", [getattr(X, "dtype", "")]))
    if any(str(kind).lower().startswith(("date", "timedelta", "duration")) for kind in kinds):
        raise InputError("X holds dates or durations; turn them into numbers, such as days since the first.")
