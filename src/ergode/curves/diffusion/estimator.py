"""The estimator of a diffusion."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ergode.core.columns.arrays import as_floats
from ergode.core.errors import InputError, check_count
from ergode.core.options import spell_options
from ergode.core.summary import Summary, counted
from ergode.core.types import Floats, Seed
from ergode.curves.base import CurveEstimator, CurveModel
from ergode.curves.data.statistics import RowBatch, Statistics, is_chunked
from ergode.curves.diffusion.circle import given_periods
from ergode.curves.diffusion.equilibria import Equilibrium
from ergode.curves.diffusion.fitted import Fitted
from ergode.curves.diffusion.paths import duration, increments
from ergode.curves.diffusion.record import Settings
from ergode.curves.diffusion.stream import Stream, in_blocks
from ergode.curves.diffusion.summary import diffusion_summary
from ergode.curves.engine import as_method
from ergode.curves.function import Band, Function, band
from ergode.curves.profile import Profile, profile
from ergode.curves.published.penalised import Penalised

_MOST_MOVES = 10**9


class Diffusion(CurveEstimator):
    """Nonparametric drift b and volatility σ of dX = b(X) dt + σ(X) dW, from one long path or many.

    The path may also jump, be measured with noise, or be an angle. Each is found from the data.

    Parameters
    ----------
    method, random_state
        As in `ProjectionRegressor`.
    time_unit : {"second", "minute", "hour", "day", "week", "year"}, default "day"
        What rates are per when times are dates or durations. A year is 365.25 days.
    max_gap : float or duration, optional
        Longer steps are left out. By default, 5.5 times the median step.
    correct_step : bool, default True
        Undo the first-order effect of the time between values. Turn it off for a model that really moves in
        steps, such as Euler's scheme. The penalised method never corrects.
    measurement_noise : "auto", float or sequence of floats, default "auto"
        The standard deviation of the measurements' errors if it is known, or 0 to assume that there are none.
    jumps : bool, default True
        Whether to look for jumps and stray values. The penalised method looks for neither, nor for noise.
    period : "auto", float, None or a sequence, default "auto"
        Of an angle; None or 0 for a coordinate that is none. Unasked, π, 2π, 180 and 360 are recognised.

    Attributes
    ----------
    n_samples_ : int
        The number of increments used.
    measurement_noise_ : float, or array of shape (d,)
        The standard deviation of the measurements' errors; 0 if the data show none.
    jump_rate_, jump_mean_, jump_size_ : floats, or arrays of shape (d,)
        The jumps in a unit of time, and their mean and standard deviation; 0 if the data show none.
    period_ : float, or array of shape (d,)
        0 for a coordinate that is no angle.
    correlation_ : array of shape (d, d)
        Of the coordinates' shocks, taken for constant.
    df_, selection_
        As in `ProjectionRegressor`.

    References
    ----------
    - Comte, Genon-Catalot and Rozenholc (2007). Penalized nonparametric mean square estimation of the
      coefficients of diffusion processes. Bernoulli 13.
    - Berglund (2010). Statistics of camera-based single-particle tracking. Physical Review E 82.
    - Comte. A story of ν_n(h) through nonparametric inference for regression and diffusions. Talk.

    Examples
    --------
    >>> path = [0.0]
    >>> for shock in np.random.default_rng(0).normal(0, 0.05, 50_000):
    ...     path.append(path[-1] + (1 - path[-1]) * 0.01 + shock)
    >>> sde = Diffusion().fit(path, dt=0.01)
    >>> print(sde.volatility(1).round(1), round(sde.equilibria()[0].position, 1))
    0.5 1.0
    """

    def __init__(
        self,
        method: str | Penalised = "average",
        *,
        time_unit: str = "day",
        max_gap: Any = None,
        correct_step: bool = True,
        measurement_noise: Any = "auto",
        jumps: bool = True,
        period: Any = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.method = method
        self.time_unit = time_unit
        self.max_gap = max_gap
        self.correct_step = correct_step
        self.measurement_noise = measurement_noise
        self.jumps = jumps
        self.period = period
        self.random_state = random_state

    def fit(self, paths: Any, dt: Any = None, times: Any = None) -> Self:
        """Fit to paths with NaN for missing values.

        Parameters
        ----------
        paths : array or list
            One path (n_times,); several (n_paths, n_times); one with two or three coordinates (n_times, d);
            several such (n_paths, n_times, d); or a list of paths of any lengths. A Dask array needs `dt`.
        dt : float or duration, optional
            The time between values.
        times : array or list, optional
            Numbers or dates in any order: one row for all paths, or one for each. A pandas index of dates
            serves unasked. Beside `dt`, they count frames, so that a step over missing ones is longer.
        """
        return self._update(paths, dt, times, first=True, solve=True)

    def partial_fit(self, paths: Any, dt: Any = None, times: Any = None) -> Self:
        """Add paths, or pieces of one, in bounded memory. No step is made from one call to the next.

        The first half a million steps or more settle whether there is noise, jumps or an angle.
        """
        return self._update(paths, dt, times, first=not self.__sklearn_is_fitted__(), solve=False)

    def drift(self, x: ArrayLike) -> Floats:
        """b at each point, in the shape of x. With d coordinates, its last axis holds them."""
        points, shape = self._points(x)
        return _shaped([drift(points) for drift in self._sde.drifts], shape)

    def volatility(self, x: ArrayLike) -> Floats:
        """σ, as `drift`. With d coordinates, the standard deviation of each one's noise."""
        points, shape = self._points(x)
        return np.exp(_shaped([variance(points) for variance in self._sde.log_variances], shape) / 2)

    def drift_band(self, x: ArrayLike, confidence_level: float = 0.95, *, simultaneous: bool = False) -> Band:
        """Limits for b at each point, or with `simultaneous` at all at once, coordinate by coordinate."""
        return self._band(self._sde.drifts, self._sde.drift_limits, x, confidence_level, simultaneous)

    def volatility_band(
        self, x: ArrayLike, confidence_level: float = 0.95, *, simultaneous: bool = False
    ) -> Band:
        """Limits for σ, as `drift_band`."""

        def limits(coordinate: int, logs: Band) -> Band:
            return self._sde.volatility_limits(coordinate, Band(*(np.exp(edge / 2) for edge in logs)))

        return self._band(self._sde.log_variances, limits, x, confidence_level, simultaneous)

    def profiles(self, coordinate: int = 0, confidence_level: float = 0.95) -> tuple[Profile, Profile]:
        """A coordinate's drift and volatility with their bands over its range, for a table or a figure."""
        sde, data = self._sde, self._fitted.statistics
        if coordinate not in range(sde.d):
            raise InputError(f"Coordinates count from 0, and there are {sde.d}; got {coordinate!r}.")
        if sde.record.circle.period.any():
            data = Statistics.of(sde.sample)
        along = partial(
            profile,
            statistics=data,
            column=coordinate,
            confidence_level=confidence_level,
            with_bands=not sde.model.method,
        )
        volatility = along(sde.log_variances[coordinate], link=lambda logs: np.exp(logs / 2))
        return (
            _limited(along(sde.drifts[coordinate]), partial(sde.drift_limits, coordinate)),
            _limited(volatility, partial(sde.volatility_limits, coordinate)),
        )

    def sample_steps(self) -> RowBatch:
        """Up to some 30,000 steps without noise or jumps: their starts, rates of change and durations."""
        return self._sde.sample

    def stationary_density(self, x: ArrayLike) -> Floats:
        """The density that b and σ imply over the range of the data, and 0 outside it. For one coordinate."""
        density, (points, shape) = self._scalar.density, self._points(x)
        points = (circle := self._sde.record.circle).wrapped(points, circle.cut)
        return _shaped([np.interp(points[:, 0], density.grid, density.values, 0, 0)], shape)

    def modes(self) -> Floats:
        """The peaks of the stationary density that the data clearly show; none if the path may wander off.

        Where σ varies, they are not the zeros of the drift.
        """
        return self._scalar.modes.copy()

    def equilibria(self) -> list[Equilibrium]:
        """The zeros of the drift among the data, in increasing order; none if noise may have made them."""
        return list(self._sde.equilibria)

    @property
    def n_samples_(self) -> int:
        check_is_fitted(self)
        return self._stream.n_steps

    @property
    def measurement_noise_(self) -> float | Floats:
        return _each(np.sqrt(np.maximum(self._sde.found.noise, 0)))

    @property
    def jump_rate_(self) -> float | Floats:
        return _each(self._sde.found.jump_rate)

    @property
    def jump_mean_(self) -> float | Floats:
        return _each(self._sde.found.jump_mean)

    @property
    def jump_size_(self) -> float | Floats:
        return _each(np.sqrt(self._sde.found.jump_variance))

    @property
    def period_(self) -> float | Floats:
        return _each(self._sde.record.circle.period)

    @property
    def correlation_(self) -> Floats:
        return self._sde.correlation_root @ self._sde.correlation_root.T

    def simulate(
        self,
        steps: int,
        dt: Any = None,
        start: ArrayLike | None = None,
        n_paths: int | None = None,
        *,
        bounds: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf),
        rng: Seed = None,
    ) -> Floats:
        """Paths of the fitted model with `steps` + 1 values each, shaped as `fit` takes them.

        By default there is one path, from the last value seen and with the data's mean step. Paths are
        reflected at `bounds`, such as ``(0, np.inf)``. They have the jumps, but no measurement noise.
        """
        from ergode.curves.diffusion.euler import euler

        sde, count = self._sde, 1 if n_paths is None else n_paths
        step = sde.step if dt is None else duration(dt, "dt", self.time_unit)
        substeps = ceil(step / sde.step * (8 if sde.correct_step else 1) - 1e-6) or 1
        check_count(steps, "steps")
        check_count(count, "n_paths")
        if steps * count * max(substeps, 8) > _MOST_MOVES:
            raise InputError(
                f"That is over {_MOST_MOVES:,} moves of Euler's scheme; simulate less at a time."
            )
        first = self._stream.last if start is None else self._points(start)[0]
        limits = np.array([np.broadcast_to(side, sde.d) for side in bounds], float)
        if len(first) not in (1, count) or not ((limits[0] <= first) & (first <= limits[1])).all():
            raise InputError("start must be one point, or one for each path, and lie within the bounds.")
        first, random = np.broadcast_to(first, (count, sde.d)), np.random.default_rng(rng)
        circle, model = sde.record.circle, (sde.coefficients, sde.axes, sde.correlation_root)
        paths = euler(*model, first, steps, step, substeps, limits, sde.found, circle.period, random)
        paths = circle.wrapped(paths, circle.origin)
        return paths[0 if n_paths is None else slice(None), :, 0 if sde.d == 1 else slice(None)]

    def summary(self, unit: str = "unit of the given times") -> Summary:
        """The fit in words. `unit` names what rates are per when the times were plain numbers."""
        return diffusion_summary(self._sde, self._stream, unit)

    @property
    def _sde(self) -> Fitted:
        check_is_fitted(self)
        return self._stream.fitted

    @property
    def _fitted(self) -> CurveModel:
        return self._sde.model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stream")

    @property
    def _scalar(self) -> Fitted:
        if self._sde.d > 1:
            raise InputError("The stationary density has a formula for one coordinate only; use simulate.")
        return self._sde

    def _update(self, paths: Any, dt: Any, times: Any, first: bool, solve: bool) -> Self:
        read = partial(increments, dt=dt, times=times, time_unit=self.time_unit, max_gap=self.max_gap)
        blocks = []
        if is_chunked(paths):
            if dt is None or times is not None or not hasattr(paths, "chunks"):
                raise InputError("Paths from Dask must be an array, and come with dt alone.")
            paths, *blocks = in_blocks(paths)
        new = read(paths)
        d = new.steps.start.shape[1]
        self._check(d)
        if first:
            stream = Stream(self._settings(d), self.correct_step, self.time_unit if new.dated else None, d)
        elif d != (stream := self._stream).d:
            raise InputError(f"The earlier paths had {stream.d} coordinates, and these have {d}.")
        stream = stream.extended(new, whole=solve and not blocks).with_blocks(read, blocks)
        if solve:
            _ = stream.fitted.model.fits
        self._stream: Stream = stream
        return self

    def _settings(self, d: int) -> Settings:
        noise = None
        if not (isinstance(self.measurement_noise, str) and self.measurement_noise == "auto"):
            given = np.ravel(self.measurement_noise)
            if (
                given.dtype.kind not in "iuf"
                or len(given) not in (1, d)
                or not ((given >= 0) & (given < np.inf)).all()
            ):
                raise InputError(
                    f"{spell_options('measurement_noise')} must be 'auto' or a standard deviation, or one "
                    f"for each coordinate; got {self.measurement_noise!r:.60}."
                )
            noise = np.broadcast_to(given, d).astype(float)
        given_periods(self.period, d)
        seed = int(np.random.default_rng(self.random_state).integers(2**62))
        return Settings(as_method(self.method), seed, noise, bool(self.jumps), self.period)

    def _points(self, x: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        points, d = as_floats(x, "x"), self._sde.d
        if not points.size or (d > 1 and points.shape[-1:] != (d,)):
            raise InputError(f"x must hold points with {counted(d, 'coordinate')}; got shape {points.shape}.")
        return points.reshape(-1, d), points.shape

    def _band(
        self,
        functions: list[Function],
        limits: Callable[[int, Band], Band],
        x: ArrayLike,
        confidence_level: float,
        simultaneous: bool,
    ) -> Band:
        points, shape = self._points(x)
        bands = [limits(k, band(f, points, confidence_level, simultaneous)) for k, f in enumerate(functions)]
        return Band(*(_shaped(list(edge), shape) for edge in zip(*bands, strict=True)))


def _limited(found: Profile, limits: Callable[[Band], Band]) -> Profile:
    if not (found.pointwise and found.simultaneous):
        return found
    return replace(found, pointwise=limits(found.pointwise), simultaneous=limits(found.simultaneous))


def _shaped(columns: list[Floats], shape: tuple[int, ...]) -> Floats:
    return np.column_stack(columns).reshape(shape)[()]


def _each(values: Any) -> float | Floats:
    return float(values[0]) if len(values) == 1 else np.array(values)
