"""A fitted diffusion: its functions and what follows from them, each computed when it is first needed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ergode.core.types import Floats, Ints
from ergode.curves.base import CurveModel
from ergode.curves.curve import Curve
from ergode.curves.data.axis import Axis
from ergode.curves.data.statistics import RowBatch
from ergode.curves.diffusion.disturbances.hidden import Findings
from ergode.curves.diffusion.equilibria import Equilibrium, crossings, zeros
from ergode.curves.diffusion.record import Record
from ergode.curves.diffusion.stationary import log_density, stationary
from ergode.curves.diffusion.step import Drift, HalfStep, LogVariance, tabulated
from ergode.curves.function import Band, Function, Held

# A well less deep than this raises the stationary density by under a tenth.
_SHALLOW = 0.1
# The posterior probability from which an equilibrium or a peak is named, and that for a stationary law.
SURE, _CONFINED = 0.9, 0.99
_SHIFTS = np.random.default_rng(0).permutation(ndtri((np.arange(1000) + 0.5) / 1000))


@dataclass(frozen=True, eq=False)
class _Doubted:
    """A function whose errors have `memory` times the variance, and a `shared` one at all points besides."""

    function: Function
    memory: float
    shared: float = 0.0

    def __call__(self, x: Floats) -> Floats:
        return self.function(x)

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        errors = self.function.errors(x, draw) * np.sqrt(self.memory)
        draws = np.arange(len(errors))[:, None] if draw is None else draw
        return errors + np.sqrt(self.shared) * _SHIFTS[draws % len(_SHIFTS)]

    @property
    def widening(self) -> float:
        return self.function.widening


@dataclass(eq=False)
class Fitted:
    record: Record
    correct_step: bool

    @property
    def model(self) -> CurveModel:
        return self.record.drift

    @property
    def d(self) -> int:
        return len(self.record.findings)

    @property
    def found(self) -> Findings:
        """With an array in each field, over the coordinates."""
        return Findings(*np.array(self.record.findings).T)

    @property
    def unresolved(self) -> bool:
        """Whether measurement noise may be what looks like movement and pull."""
        return any(found.unresolved for found in self.record.findings)

    @property
    def step(self) -> float:
        """The mean time between values."""
        return float(self.record.totals[1] / self.record.totals[0])

    @cached_property
    def states(self) -> Floats:
        """Some of the values seen."""
        x = self.model.statistics.sample.x
        return x[:: len(x) // 2000 + 1]

    @cached_property
    def correlation_root(self) -> Floats:
        """The Cholesky factor of the correlations between the coordinates' shocks."""
        if self.d == 1:
            return np.ones((1, 1))
        products = self.model.residuals.T @ self.model.residuals + 1e-6 * np.eye(self.d)
        # A shock is spread over the filter's later innovations, and measurement noise dilutes each.
        gain = np.clip(self.found.gain, 0.01, 1)
        products *= np.add.outer(1 / gain, 1 / gain) - 1
        products /= np.sqrt(np.outer(np.diag(products) / (2 / gain - 1), np.diag(products) / (2 / gain - 1)))
        np.fill_diagonal(products, 1)
        sizes, axes = np.linalg.eigh(products)
        products = axes * sizes.clip(1e-9) @ axes.T
        return np.linalg.cholesky(products / np.sqrt(np.outer(np.diag(products), np.diag(products))))

    @cached_property
    def drifts(self) -> list[Function]:
        (_, duration, squares, _), fits = self.record.totals, self.model.fits
        drifts = [fit.mean for fit in fits]
        if self.correct_step:
            # Long steps weigh more in the drift's regression.
            half = self._half_step([fit.rough_log_variance for fit in fits], squares / duration)
            drifts = [tabulated(Drift.of(half, fit, self.states, duration), fit.mean) for fit in fits]
        return [
            self._finished(drift, found.drift_memory)
            for drift, found in zip(drifts, self.record.findings, strict=True)
        ]

    @cached_property
    def log_variances(self) -> list[Function]:
        fits, models = self.model.fits, self.record.variances
        functions: list[Function] = [
            Held(model.fits[0].mean, model.statistics.low, model.statistics.high) for model in models
        ] or [fit.log_variance for fit in fits]
        if self.correct_step:
            half = self._half_step(functions, self.step)
            functions = [tabulated(LogVariance(half, k), fit.mean) for k, fit in enumerate(fits)]
        return [
            self._finished(function, found.variance_memory, found.shared_error)
            for function, found in zip(functions, self.record.findings, strict=True)
        ]

    def drift_limits(self, coordinate: int, edges: Band) -> Band:
        """A band that also holds a random walk under noise, if the data allow one."""
        if not self.record.findings[coordinate].unresolved:
            return edges
        return Band(np.minimum(edges.low, 0), np.maximum(edges.high, 0))

    def volatility_limits(self, coordinate: int, edges: Band) -> Band:
        """As `drift_limits`, for a band of σ."""
        return Band(edges.low * np.exp(-self.record.findings[coordinate].unresolved / 2), edges.high)

    def coefficients(self, x: Floats) -> Floats:
        """The drifts, then the volatilities, as columns."""
        return np.column_stack([b(x) for b in self.drifts] + [np.exp(v(x) / 2) for v in self.log_variances])

    @cached_property
    def axes(self) -> list[Axis]:
        data, circle = self.model.statistics, self.record.circle
        columns = np.sort(np.vstack((data.sample.x, data.low, data.high)), axis=0).T
        return [
            Axis(cut, cut + period, (cut, cut + period)) if period else Axis.of(values)
            for values, cut, period in zip(columns, circle.cut, circle.period, strict=True)
        ]

    @property
    def goes_round(self) -> bool:
        """Whether the one coordinate is an angle that takes all its values."""
        data, period = self.model.statistics, self.record.circle.period[0]
        return bool(self.d == 1 and period and data.high[0] - data.low[0] > 0.98 * period)

    @cached_property
    def grid(self) -> Floats:
        grid, data = self.axes[0].inverse(np.linspace(0, 1, 2001)), self.model.statistics
        arc = self.record.circle.period[0] and not self.goes_round
        return np.linspace(data.low[0], data.high[0], len(grid)) if arc else grid

    @cached_property
    def density(self) -> Curve:
        return stationary(
            self.drifts[0], self.log_variances[0], self.grid, self.record.findings[0], self.goes_round
        )

    @cached_property
    def equilibria(self) -> list[Equilibrium]:
        circle = self.record.circle
        if self.unresolved:
            return []
        if self.d > 1:
            found = zeros(self.drifts, self.model.statistics.sample.x, circle)
        else:
            found = crossings(self.drifts[0], self._lapped(), self.model.method is None)
            found = [point for point in found if self.grid[0] <= np.min(point.position) < self.grid[-1]]
        places = [circle.wrapped(np.atleast_1d(point.position), circle.origin).tolist() for point in found]
        return [
            replace(point, position=tuple(place) if self.d > 1 else place[0])
            for place, point in sorted(zip(places, found, strict=True), key=lambda pair: pair[0])
        ]

    @cached_property
    def confined(self) -> bool:
        """Whether the one coordinate surely has a stationary law: it goes round, or is pushed back both ways.

        A random walk ends up looking as if it had been pulled to its middle (Dickey and Fuller 1979), so the
        posterior must be very sure.
        """
        if self.goes_round:
            return True
        found = self.record.findings[0]
        pushes = self._draws(self.drifts[0], self.grid[::10]) + found.jump_rate * found.jump_mean
        returns = (np.maximum.accumulate(pushes, axis=1) > 0) & (pushes < 0)
        return bool(returns.any(1).mean() >= _CONFINED)

    @cached_property
    def modes(self) -> Floats:
        """Peaks of the density that stand out by a twentieth of its height, and persist in the posterior."""
        from scipy.signal import find_peaks

        if self.unresolved or not self.confined:
            return np.zeros(0)
        grid, values, n = self.density.grid, self.density.values, len(self.density.grid)
        # The places in the grid of the values searched, or -1 for the zero beyond an end.
        places = np.tile(np.arange(n - 1), 3) if self.goes_round else np.r_[-1, np.arange(n), -1]
        peaks, found = find_peaks(np.append(values, 0)[places], prominence=values.max() / 20)
        drifts, log_variances = (self._draws(f[0], grid) for f in (self.drifts, self.log_variances))
        estimate = log_density(self.drifts[0](grid[:, None]), self.log_variances[0](grid[:, None]), grid)
        errors = log_density(drifts, np.resize(log_variances, drifts.shape), grid) - estimate
        if self.goes_round:
            # On a circle, a constant part of the pull makes a current and no slope.
            errors -= np.outer(errors[:, -1] - errors[:, 0], np.linspace(0, 1, n))
        logs = np.column_stack((np.log(values + 1e-300) + errors, np.full(len(drifts), -np.inf)))
        top, left, right = (logs[:, places[k]] for k in (peaks, found["left_bases"], found["right_bases"]))
        sure = np.unique(places[peaks[(top > np.maximum(left, right)).mean(0) >= SURE]])
        return np.sort(self.record.circle.wrapped(grid[sure], self.record.circle.origin))

    @cached_property
    def wells(self) -> list[Equilibrium]:
        """The stable points that can hold the path: ripples in the drift have zeros too."""
        stable = [point for point in self.equilibria if point.stable]
        if self.d > 1:
            return stable
        if not self.confined:
            return []
        grid, circle = self._lapped(), self.record.circle
        pull = 2 * self.drifts[0](grid[:, None]) * np.exp(-self.log_variances[0](grid[:, None]))
        height = -np.cumsum(pull * np.gradient(grid))

        def depth(point: Equilibrium) -> float:
            """The least climb on the way to a lower place or to the end of the data."""
            at = int(np.searchsorted(grid, circle.wrapped(np.atleast_1d(point.position), circle.cut)[0]))
            sides = height[at - 1 :] - height[at - 1], height[at - 1 :: -1] - height[at - 1]
            return min(side[np.minimum.accumulate(side) >= -1e-9].max() for side in sides)

        return [point for point in stable if depth(point) > _SHALLOW]

    @property
    def sample(self) -> RowBatch:
        """Some rows of the drift's regression, without noise or jumps, and with angles as the user's."""
        sample, circle = self.model.statistics.sample, self.record.circle
        return sample._replace(x=circle.wrapped(sample.x, circle.origin))

    @property
    def relaxation(self) -> float:
        """How far the drift carries the path in a step, over its spread, in the quickest coordinate."""
        moves = np.array([fit.mean(self.states).std() for fit in self.model.fits]) * self.step
        return float((moves / (self.states.std(0) + 1e-300)).max())

    def _draws(self, function: Function, grid: Floats) -> Floats:
        """Its posterior draws as rows. The penalised method has only its estimate."""
        values = function(grid[:, None])
        return values[None] if self.model.method else values + function.errors(grid[:, None])

    def _lapped(self) -> Floats:
        """The grid, with half a turn more at each end if it goes round."""
        turn = self.record.circle.period[0]
        return (
            np.linspace(self.grid[0] - turn / 2, self.grid[-1] + turn / 2, 4001)
            if self.goes_round
            else self.grid
        )

    def _half_step(self, log_variances: list[Function], step: float) -> HalfStep:
        means = [fit.mean for fit in self.model.fits]
        return HalfStep(means, log_variances, step, self.correlation_root, np.asarray(self.found.doubt))

    def _finished(self, function: Function, memory: float, shared: float = 0.0) -> Function:
        return self.record.circle.closed(_Doubted(function, memory, shared))
