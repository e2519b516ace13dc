"""Regression with ARIMA errors in Harvey's state-space form: its likelihood, its errors and its futures."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from ergode.core.runtime.cache import njit
from ergode.core.types import Floats, Ints
from ergode.curves.autoregression.shocks import Shocks

# The variance of an unknown first state, and that above which a value only serves to settle it.
_DIFFUSE, _UNSETTLED = 1e8, 1e4


class Run(NamedTuple):
    """The Kalman filter of a series and of its regressors, which are the columns.

    Attributes
    ----------
    innovations : array of shape (n, n_columns)
        Over their standard deviation; 0 where a value is missing or the state unsettled.
    log_variances : array of shape (n,)
        NaN there.
    states : array of shape (n_origins, r, n_columns)
        For each origin, the state predicted from the values before it.
    covariance : array of shape (r, r)
        Of the state that follows the last value.
    """

    innovations: Floats
    log_variances: Floats
    states: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Arima:
    """ar(B) (z - Σ β t^power) = ma(B) ε, with both polynomials from their constant 1 upwards."""

    name: str
    ar: Floats
    ma: Floats
    powers: tuple[int, ...]
    n_parameters: float
    trending: bool
    z: Floats
    """The series that it was fitted to."""

    @property
    def warm_up(self) -> int:
        return len(self.ar)

    @property
    def follows_trend(self) -> bool:
        """A slow approach to a level beyond all the values is a trend too."""
        return self.trending or (
            self.powers == (0,) and not np.nanmin(self.z) <= self._fit[1][0] <= np.nanmax(self.z)
        )

    @cached_property
    def variance(self) -> float:
        return float(np.mean(self.residuals**2)) + 1e-20

    @cached_property
    def residuals(self) -> Floats:
        return self._residuals(self._fit[0])

    def errors(self, origins: Ints, steps: int) -> Floats:
        """Those of forecasts from each origin, of shape (n_origins, steps).

        β comes from the values before the origin, since a mean or a line that has seen the future flatters.
        """
        innovations, columns = self._fit[0].innovations, self._columns(self.z)
        grams = np.cumsum(innovations[:, 1:, None] * innovations[:, None, :], axis=0)[origins - 1]
        slopes = np.linalg.solve(grams[..., 1:] + 1e-12 * np.eye(len(self.powers)), grams[..., :1])
        states, columns = (
            self._run(self.z, origins).states,
            np.vstack((columns, np.zeros((steps, columns.shape[1])))),
        )
        missed = np.empty((len(origins), steps, columns.shape[1]))
        for step in range(steps):
            missed[:, step] = columns[origins + step] - states[:, 0]
            states = self._advanced(states)
        return missed[..., 0] - (missed[..., 1:] @ slopes)[..., 0]

    def futures(
        self, z: Floats, n_paths: int, rng: np.random.Generator, doubt: bool, centred: bool
    ) -> Iterator[Floats]:
        """Each step's values after `z`, without end. If `centred`, their mean has no error of simulation."""
        (_, slopes, inverse), run = self._fit, self._run(z, np.array([len(z)]))
        shocks = Shocks(self._residuals(run), self.n_parameters, n_paths, rng, doubt)
        state, impulse = run.states[0], self._padded(self.ma)
        # What the paths add to the forecast: the doubt about the state, and then the shocks.
        apart = _draws(run.covariance - np.outer(impulse, impulse), n_paths, rng) * shocks.size
        drawn = _draws(inverse * self.variance * doubt, n_paths, rng)
        powers = np.array(self.powers)
        for time in count(len(z)):
            unseen = (time / len(self.z)) ** powers - state[0, 1:]
            deviations = _shock(apart, self._feedback, impulse, shocks()) + unseen @ drawn
            yield deviations + (state[0, 0] + unseen @ slopes - centred * deviations.sum() / n_paths)
            state = self._advanced(state[None])[0]

    @cached_property
    def _fit(self) -> tuple[Run, Floats, Floats]:
        """With β by generalised least squares, and its covariance over σ²."""
        run = self._run(self.z, np.zeros(0, np.int64))
        gram = run.innovations.T @ run.innovations
        inverse = np.linalg.inv(gram[1:, 1:] + 1e-12 * np.eye(len(self.powers)))
        return run, inverse @ gram[1:, 0], inverse

    @cached_property
    def _feedback(self) -> Floats:
        return self._padded(-self.ar[1:])

    def _padded(self, values: Floats) -> Floats:
        return np.concatenate((values, np.zeros(max(len(self.ar) - 1, len(self.ma)) - len(values))))

    def _columns(self, z: Floats) -> Floats:
        return np.column_stack((z, (np.arange(len(z))[:, None] / len(self.z)) ** np.array(self.powers)))

    def _residuals(self, run: Run) -> Floats:
        return (run.innovations @ np.append(1, -self._fit[1]))[np.isfinite(run.log_variances)]

    def _advanced(self, states: Floats) -> Floats:
        moved = states[:, :1] * self._feedback[:, None]
        moved[:, :-1] += states[:, 1:]
        return moved

    def _run(self, z: Floats, origins: Ints) -> Run:
        columns, r = self._columns(z), len(self._feedback)
        states = np.zeros((len(origins), r, columns.shape[1]))
        run = Run(np.zeros_like(columns), np.full(len(z), np.nan), states, np.zeros((r, r)))
        _filter(columns, self._feedback, self._padded(self.ma), len(self.ar) - 1, origins, run)
        return run


def _draws(covariance: Floats, n: int, rng: np.random.Generator) -> Floats:
    """As `n` columns."""
    sizes, axes = np.linalg.eigh(covariance)
    seen = sizes > 1e-12
    roots = axes[:, seen] * np.sqrt(sizes[seen].clip(max=_UNSETTLED))
    return roots @ rng.standard_normal((roots.shape[1], n))


@njit(cache=True, nogil=True)
def _shock(states: Floats, feedback: Floats, impulse: Floats, shocks: Floats) -> Floats:
    """Each path's value after its shock. Its state, a column of `states`, moves on by a step."""
    values, r = np.empty(len(shocks)), len(states)
    for k in range(len(shocks)):
        values[k] = states[0, k] + shocks[k]
    for i in range(r - 1):
        for k in range(len(shocks)):
            states[i, k] = feedback[i] * values[k] + states[i + 1, k] + impulse[i + 1] * shocks[k]
    for k in range(len(shocks)):
        states[r - 1, k] = feedback[r - 1] * values[k]
    return values


@njit(cache=True, nogil=True, error_model="numpy")
def deviance(columns: Floats, ar: Floats, ma: Floats) -> float:
    """Less twice the log-likelihood of one value, up to a constant, with β and σ at their best.

    `columns` holds the series and at most one regressor.
    """
    (n, width), r = columns.shape, max(len(ar) - 1, len(ma))
    feedback, impulse = np.zeros(r), np.zeros(r)
    for i in range(r):
        feedback[i], impulse[i] = -ar[i + 1] if i + 1 < len(ar) else 0.0, ma[i] if i < len(ma) else 0.0
    run = Run(np.zeros((n, width)), np.full(n, np.nan), np.zeros((0, r, width)), np.zeros((r, r)))
    _filter(columns, feedback, impulse, len(ar) - 1, np.zeros(0, np.int64), run)
    squares, shared, mass, logs, used = 0.0, 0.0, 1e-12, 0.0, 0
    for t in range(n):
        if not np.isnan(run.log_variances[t]):
            y, x = run.innovations[t, 0], run.innovations[t, 1] if width > 1 else 0.0
            squares, shared, mass = squares + y * y, shared + x * y, mass + x * x
            logs, used = logs + run.log_variances[t], used + 1
    return np.log(max(squares - shared**2 / mass, 1e-14 * squares) / used + 1e-20) + logs / used


@njit(cache=True, nogil=True, error_model="numpy")
def _filter(columns: Floats, feedback: Floats, impulse: Floats, order: int, origins: Ints, run: Run) -> None:
    """The first `order` values are taken as given, and earlier shocks as random. Origins must be in order."""
    (n, width), r = columns.shape, len(feedback)
    # One more row and column of zeros spare the shifts their special cases.
    state, covariance, gain = np.zeros((r + 1, width)), np.zeros((r + 1, r + 1)), np.zeros(r + 1)
    for i in range(r - 1, -1, -1):
        for j in range(r):
            covariance[i, j] = covariance[i + 1, j + 1] + impulse[i] * impulse[j]
    for i in range(order):
        covariance[i, i] += _DIFFUSE
    waiting, settled = 0, 0
    for t in range(n):
        known, variance = not np.isnan(columns[t, 0]), covariance[0, 0]
        for i in range(r):
            gain[i] = covariance[i, 0] / variance
        if known and variance < _UNSETTLED:
            run.log_variances[t] = np.log(variance)
        for c in range(width):
            first, miss = state[0, c], 0.0
            if known:
                first, miss = columns[t, c], columns[t, c] - first
                run.innovations[t, c] = miss / np.sqrt(variance) * (variance < _UNSETTLED)
            for i in range(r):
                state[i, c] = feedback[i] * first + state[i + 1, c] + gain[i + 1] * miss
        # Once the past tells the state exactly, the covariance changes no more.
        settled = settled + 1 if known and variance < 1 + 1e-9 else 0
        if settled <= r:
            for i in range(r):
                for j in range(r):
                    if known:
                        change = -gain[i + 1] * gain[j + 1]
                    else:
                        change = feedback[i] * (feedback[j] + gain[j + 1]) + gain[i + 1] * feedback[j]
                    covariance[i, j] = covariance[i + 1, j + 1] + variance * change + impulse[i] * impulse[j]
        while waiting < len(origins) and origins[waiting] == t + 1:
            for i in range(r):
                for c in range(width):
                    run.states[waiting, i, c] = state[i, c]
            waiting += 1
    for i in range(r):
        for j in range(r):
            run.covariance[i, j] = covariance[i, j]
