"""The estimator of a series."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ergode.core.columns.arrays import as_floats
from ergode.core.errors import InputError, check_choice, check_count
from ergode.core.options import spell_options
from ergode.core.summary import Summary, counted
from ergode.core.types import Floats, Seed
from ergode.curves.autoregression.backtest import Backtest, backtest, origins_in
from ergode.curves.autoregression.ensemble import Choices, Ensemble, choose
from ergode.curves.autoregression.lags import lagged_rows
from ergode.curves.autoregression.scale import SCALES, natural_bounds
from ergode.curves.autoregression.series import apart, as_parts, placed, trimmed
from ergode.curves.autoregression.shocks import N_PATHS
from ergode.curves.autoregression.summary import forecaster_summary
from ergode.curves.base import CurveEstimator, CurveModel
from ergode.curves.data.statistics import Statistics, is_chunked, over_chunks
from ergode.curves.engine import FEWEST_ROWS, MOST_INPUTS, as_method
from ergode.curves.function import Band, band, check_level
from ergode.curves.profile import Profile, profile
from ergode.curves.published.penalised import Penalised

_MOST_STEPS, _MOST_VALUES = 100_000, 10**8
# How many of the latest values are held, and show the trend and the season.
_HELD = 10_000


@dataclass(eq=False)
class _Held:
    """The end of the series, and what is fitted to it when it is first needed."""

    values: Floats
    earlier: Floats
    """The series before the last, with NaN after each."""
    cut: bool
    """Whether older values have been let go."""
    choices: Choices
    curve: CurveModel
    other_curves: dict[int, CurveModel] = field(default_factory=dict)

    @cached_property
    def ensemble(self) -> Ensemble:
        self.curve.check_series()
        return choose(self.values, self.earlier, self.choices, self.curve if self.cut else None)

    def curve_of(self, lags: int) -> CurveModel:
        if lags == len(self.curve.statistics.low):
            return self.curve
        if lags not in self.other_curves:
            rows = lagged_rows(np.append(self.earlier, self.values), lags)
            self.other_curves[lags] = self.choices.curve(Statistics.of(rows))
        return self.other_curves[lags]


class Autoregression(CurveEstimator):
    """Forecasts of a series, which choose their lags, trend, season and scale, and come with a backtest.

    A forecast averages autoregressions, linear and nonparametric, and exponential smoothers. `predict`,
    `confidence_band`, `noise` and `profile` describe the next value as a curve in the last ones.

    Parameters
    ----------
    lags : "auto" or int, default "auto"
        How many past values count. In the curve, up to three may interact, and more are additive. If they are
        given and the series has no trend or season, that curve alone forecasts.
    method, random_state
        As in `ProjectionRegressor`. With the penalised method, the curve alone forecasts, from one lag.
    season : "auto", None, float or sequence of floats, default "auto"
        The number of steps in each season, such as 12 for months.
    trend : "auto" or bool, default "auto"
    scale : {"auto", "linear", "sqrt", "log"}, default "auto"
        On which the models are fitted. Results are always in the series' own units.
    bounds : "auto" or pair of floats, default "auto"
        The range of the futures. Unasked, a series that was never negative stays so, and also stays under
        its largest value if that is exactly 1 or 100.

    Attributes
    ----------
    lags_ : int
    seasons_ : tuple of floats
    trend_ : bool
    scale_ : str
    n_samples_, df_, selection_
        Of the curve, as in `ProjectionRegressor`.

    References
    ----------
    - Fan and Yao (2003). Nonlinear Time Series: Nonparametric and Parametric Methods. Springer.
    - Harvey (1989). Forecasting, Structural Time Series Models and the Kalman Filter. Cambridge.

    Examples
    --------
    >>> series = [0.3]
    >>> for shock in np.random.default_rng(0).normal(0, 0.2, 1000):
    ...     series.append(np.cos(3 * series[-1]) + shock)
    >>> model = Autoregression().fit(series)
    >>> model.predict([0, 1]).round(1), model.forecast(5).shape
    (array([ 1., -1.]), (5,))
    """

    _held: _Held

    def __init__(
        self,
        lags: int | str = "auto",
        method: str | Penalised = "average",
        *,
        season: Any = "auto",
        trend: bool | str = "auto",
        scale: str = "auto",
        bounds: Any = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.lags = lags
        self.method = method
        self.season = season
        self.trend = trend
        self.scale = scale
        self.bounds = bounds
        self.random_state = random_state

    def fit(self, series: Any, y: None = None) -> Self:
        """Fit to equally spaced values with NaN for those that are missing, or to a list of such series.

        A pandas series with an index of dates is sorted by it, and an absent date is a missing value. Series
        in a list share one curve, and the last is the one that is forecast.
        """
        return self._update(series, first=True, solve=True)

    def partial_fit(self, series: Any, y: None = None) -> Self:
        """Continue the series, in bounded memory. To start another, give it in a list."""
        return self._update(series, first=not self.__sklearn_is_fitted__(), solve=False)

    def forecast(self, steps: int = 1, history: ArrayLike | None = None) -> Floats:
        """The means of the next `steps` values after the series, or after `history`, which is oldest first.

        A history that overlaps the fitted series is placed by its values, and any other is taken to follow
        it. The means are those of simulated futures, since the mean of a curve is not the curve of the mean.
        """
        return np.array([values.mean() for values in self._futures(steps, history, N_PATHS)])

    def forecast_interval(
        self, steps: int = 1, confidence_level: float = 0.95, history: ArrayLike | None = None
    ) -> Band:
        """Limits for each of the next values, from the residuals' own law and the doubt about the models."""
        check_level(confidence_level)
        return _limits(self._futures(steps, history, N_PATHS, doubt=True), confidence_level)

    def simulate(
        self, steps: int, history: ArrayLike | None = None, n_paths: int | None = None, rng: Seed = None
    ) -> Floats:
        """A future of the fitted model, of shape (steps,), or (n_paths, steps)."""
        check_count(steps, "steps", _MOST_STEPS)
        check_count(1 if n_paths is None else n_paths, "n_paths", _MOST_VALUES // steps)
        futures = self._state.ensemble.futures(
            self._context(history), steps, n_paths or 1, rng, centred=False
        )
        paths = np.array(list(futures)).T
        return paths if n_paths else paths[0]

    def backtest(
        self, steps: int | None = None, n_origins: int = 6, confidence_level: float = 0.95
    ) -> Backtest:
        """Refit at origins over the last two fifths of the series, and forecast beside the naive rules.

        By default `steps` is a season, within 8 and 24, or 6 without one.
        """
        if (result := self._backtest(steps, n_origins, confidence_level)) is None:
            raise InputError("The series is too short for a backtest; give more values, or fewer lags.")
        return result

    def predict(self, X: ArrayLike) -> Floats:
        """The curve at each row of past values, the latest first. With one lag, X may be a plain sequence.

        If `lags` is "auto", the rows may have any length, and a plain sequence holds single values.
        """
        model, points = self._at(X)
        return model.fits[0].mean(points).clip(*self._state.choices.bounds)

    def confidence_band(
        self, X: ArrayLike, confidence_level: float = 0.95, *, simultaneous: bool = False
    ) -> Band:
        """Limits for the curve at each row of X, or with `simultaneous` at all of them at once."""
        model, points = self._at(X)
        edges = band(model.fits[0].mean, points, confidence_level, simultaneous)
        return Band(*(edge.clip(*self._state.choices.bounds) for edge in edges))

    def noise(self, X: ArrayLike) -> Floats:
        """The standard deviation of the next value around the curve."""
        model, points = self._at(X)
        return np.exp(model.fits[0].log_variance(points) / 2)

    def profile(self, column: int = 0, confidence_level: float = 0.95) -> Profile:
        """The curve with its bands over the range of one lag, for a table or `ergode.plot.curve`."""
        model, (low, high) = self._fitted, self._state.choices.bounds
        return profile(
            model.fits[0].mean,
            model.statistics,
            column,
            confidence_level,
            model.method is None,
            link=lambda values: values.clip(low, high),
        )

    def summary(self, backtest: Backtest | None = None) -> Summary:
        """The choices in words, with the given `backtest` or the default one."""
        held = self._state
        return forecaster_summary(
            held.ensemble, held.values, held.cut, backtest or self._backtest(None, 6, 0.95)
        )

    @property
    def lags_(self) -> int:
        return self._state.ensemble.lags

    @property
    def seasons_(self) -> tuple[float, ...]:
        return self._state.ensemble.seasons

    @property
    def trend_(self) -> bool:
        return self._state.ensemble.trend

    @property
    def scale_(self) -> str:
        return self._state.ensemble.scale.name

    @property
    def _state(self) -> _Held:
        check_is_fitted(self)
        return self._held

    def _update(self, series: Any, first: bool, solve: bool) -> Self:
        choices = self._choices()
        lags = choices.lags or 1
        self._check(lags)
        statistics = Statistics(lags) if first else self._model.statistics
        earlier, before = (np.zeros(0),) * 2 if first else (self._held.earlier, self._held.values)
        cut = not first and self._held.cut
        if chunked := is_chunked(series):
            statistics.merge(over_chunks(partial(_gather, lags), series))
            series = _last_chunks(series)
        *others, values = parts = as_parts(series)
        if others or (isinstance(series, list | tuple) and len(series) and np.size(series[0]) > 1):
            parts = [before[-lags:], *parts]
            earlier = np.concatenate([earlier, *(np.append(p, np.nan) for p in (before, *others) if len(p))])
        else:
            parts, values = [np.append(before[-lags:], values)], np.append(before, values)
        if not chunked:
            statistics.add(lagged_rows(apart(parts), lags))
        cut = cut or len(earlier) + len(values) > _HELD
        values = trimmed(values[-_HELD:]).copy()
        earlier = earlier[max(len(earlier) + len(values) - _HELD, 0) :].copy()
        seen = np.r_[statistics.low, statistics.high, values, earlier] if statistics.n else values
        low, high = np.nanmin(seen, initial=np.inf), np.nanmax(seen, initial=-np.inf)
        if _is_auto(self.bounds):
            choices = choices._replace(bounds=natural_bounds(float(low), float(high)))
        elif low < choices.bounds[0] or high > choices.bounds[1]:
            raise InputError(f"The series runs from {low:g} to {high:g}, outside its bounds; widen them.")
        if solve and max(choices.seasons or [0]) * 2 > len(values):
            raise InputError(
                f"A season must fit twice into the {len(values):,} values; give a shorter one with "
                f"{spell_options('season')}."
            )
        model = choices.curve(statistics)
        if solve:
            model.check_series()
            # Only the published procedure has settings that its fit may refuse.
            _ = choices.method and model.fits
        self._model, self._held = model, _Held(values, earlier, cut, choices, model)
        return self

    def _choices(self) -> Choices:
        if not _is_auto(self.lags):
            check_count(self.lags, "lags", MOST_INPUTS)
        check_choice(self.scale, "scale", ("auto", *SCALES))
        if not (_is_auto(self.trend) or isinstance(self.trend, bool | np.bool_)):
            raise InputError(f"trend must be 'auto', True or False; got {self.trend!r:.60}.")
        seasons, bounds = None, np.array([-np.inf, np.inf])
        if not _is_auto(self.season):
            given = np.ravel([] if self.season is None else self.season)
            if given.dtype.kind not in "iuf" or not np.isin(given[~(given >= 2)], (0, 1)).all():
                raise InputError(f"season must be 'auto', None or 2 steps or more; got {self.season!r:.60}.")
            seasons = tuple(np.unique(given[given >= 2]).tolist())
        if not _is_auto(self.bounds):
            bounds = np.ravel(self.bounds)
            if bounds.dtype.kind not in "iuf" or len(bounds) != 2 or not bounds[0] < bounds[1]:
                raise InputError(f"bounds must be a pair such as (0, np.inf); got {self.bounds!r:.60}.")
        return Choices(
            None if _is_auto(self.lags) else int(self.lags),
            seasons,
            None if _is_auto(self.trend) else bool(self.trend),
            None if _is_auto(self.scale) else self.scale,
            (float(bounds[0]), float(bounds[1])),
            as_method(self.method),
            int(np.random.default_rng(self.random_state).integers(2**62)),
        )

    def _at(self, X: Any) -> tuple[CurveModel, Floats]:
        points, given = as_floats(X, "X"), self._state.choices.lags
        lags = given or (points.shape[1] if points.ndim == 2 else 1)
        if points.ndim < 2 and lags in (1, points.size):
            points = points.reshape(-1, lags)
        if points.ndim != 2 or points.shape[1] != lags or not points.size:
            raise InputError(f"X must have shape (n, {lags}), the latest value first; got {points.shape}.")
        self._check(lags)
        return self._state.curve_of(lags), points

    def _context(self, history: ArrayLike | None) -> Floats:
        """The values that a forecast follows."""
        held, ensemble = self._state, self._state.ensemble
        values = held.values if history is None else as_parts(history)[-1]
        if history is not None and not ensemble.is_curve and np.isfinite(values).any():
            values = placed(values, held.values)
        if np.isfinite(values).sum() < ensemble.warm_up:
            raise InputError(
                f"A forecast starts from {counted(ensemble.warm_up, 'known value')}; give a longer history."
            )
        return values

    def _futures(
        self, steps: int, history: ArrayLike | None, n: int, doubt: bool = False
    ) -> Iterator[Floats]:
        check_count(steps, "steps", _MOST_STEPS)
        return self._state.ensemble.futures(self._context(history), steps, n, self._model.seed, doubt=doubt)

    def _backtest(self, steps: int | None, n_origins: int, level: float) -> Backtest | None:
        held, ensemble = self._state, self._state.ensemble
        steps, choices = ensemble.horizon if steps is None else steps, held.choices
        check_count(steps, "steps", _MOST_STEPS)
        check_count(n_origins, "n_origins", 1000)
        check_level(level)
        fewest = max(FEWEST_ROWS + 2 * (choices.lags or 1), int(2 * max(choices.seasons or [0])))
        origins = origins_in(held.values, steps, n_origins, fewest)
        # A curve needs rows whose inputs vary.
        rows = (lagged_rows(held.values[:origin], choices.lags or 1).x for origin in origins)
        origins = origins[np.array([len(x) >= FEWEST_ROWS and np.ptp(x, axis=0).any() for x in rows], bool)]

        def forecast(past: Floats) -> tuple[Floats, Band | None]:
            futures = partial(
                choose(past, held.earlier, choices, None).futures, past, steps, N_PATHS, choices.seed
            )
            means = np.array([values.mean() for values in futures()])
            return means, None if choices.method else _limits(futures(doubt=True), level)

        if not len(origins):
            return None
        season = round(max((s for s in ensemble.seasons if s <= origins[0]), default=0))
        return backtest(forecast, held.values, origins, steps, season, level)


def _is_auto(option: object) -> bool:
    return isinstance(option, str) and option == "auto"


def _limits(futures: Iterator[Floats], level: float) -> Band:
    return Band(*np.array([np.quantile(values, [(1 - level) / 2, (1 + level) / 2]) for values in futures]).T)


def _gather(lags: int, series: Any) -> Statistics:
    return Statistics.of(lagged_rows(apart(as_parts(series)), lags))


def _last_chunks(series: Any) -> Any:
    """The end of a Dask array or series, in memory: more values than are held, if it has them."""
    if hasattr(series, "chunks"):
        return series[-_HELD - 1 :].compute()
    lengths = np.asarray(series.map_partitions(len).compute())
    return series.partitions[-int(np.searchsorted(np.cumsum(lengths[::-1]), _HELD + 1)) - 1 :].compute()
