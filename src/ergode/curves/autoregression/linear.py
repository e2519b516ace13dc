"""The linear models that a forecast averages: autoregressions, and exponential smoothing in ARIMA form."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ergode.core.types import Floats
from ergode.curves.autoregression.arima import Arima, deviance
from ergode.curves.autoregression.lags import autoregression

_DIFFERENCE = np.array([1.0, -1.0])
# Values enough to settle three or four parameters.
_SEARCHED = 1000
# The step of the finite differences that give the likelihood's gradient.
_NUDGE = 1e-5
# A season that changes costs the square of its length for each value.
LONGEST_CHANGING = 60
Polynomials = tuple[Floats, Floats]


class Family(NamedTuple):
    name: str
    polynomials: Callable[..., Polynomials]
    ranges: list[tuple[float, float, float]]
    """Each parameter's least value, its start and its greatest."""
    powers: tuple[int, ...]
    trending: bool

    def fit(self, z: Floats, more_parameters: float) -> Arima:
        """By maximum likelihood."""
        recent = z[np.flatnonzero(np.isfinite(z))[-_SEARCHED:][0] :]
        columns = np.column_stack((recent, *(np.linspace(0, 1, len(recent)) ** p for p in self.powers)))
        (low, start, high), nudges = zip(*self.ranges, strict=True), _NUDGE * np.eye(len(self.ranges))

        def value(parameters: Floats) -> float:
            return deviance(columns, *self.polynomials(*parameters.tolist()))

        def gradient(parameters: Floats) -> Floats:
            return (np.array([value(point) for point in parameters + nudges]) - value(parameters)) / _NUDGE

        # Given as bounds, these make older SciPy warn whenever a step passes one by a rounding error.
        sides, ends = np.vstack((np.eye(len(low)), -np.eye(len(low)))), np.append(low, np.negative(high))
        within = {"type": "ineq", "fun": lambda point: sides @ point - ends, "jac": lambda _: sides}
        options = {"ftol": 1e-5, "maxiter": 30}
        best = minimize(value, start, method="SLSQP", jac=gradient, constraints=within, options=options).x
        best = best.clip(low, high)
        size = len(self.ranges) + more_parameters
        return Arima(self.name, *self.polynomials(*best), self.powers, size, self.trending, z)


def autoregressions(z: Floats, most: int, order: int | None, more_parameters: float) -> Iterator[Arima]:
    """Around a level, around a line, and of the changes; each of the best order, unless that is given."""
    for degree, name in ((1, "a level"), (2, "a line")):
        ar = np.append(1, -autoregression(z, most, degree, order))
        size = len(ar) - 1 + more_parameters
        yield Arima(f"autoregression around {name}", ar, np.ones(1), (0, 1)[:degree], size, degree > 1, z)
    ar = np.append(1, -autoregression(np.diff(z), most, 1, order and order - 1))
    size = len(ar) - 1 + more_parameters
    model = Arima(
        "autoregression of the changes", np.convolve(ar, _DIFFERENCE), np.ones(1), (), size, False, z
    )
    yield model
    yield replace(model, name=f"{model.name}, with a drift", powers=(1,), trending=True)


def _level(gain: float) -> Polynomials:
    return _DIFFERENCE, np.array([1, gain - 1])


def _damped(gain: float, slope_share: float, damping: float) -> Polynomials:
    ma = np.array([1, gain + damping * gain * slope_share - 1 - damping, (1 - gain) * damping])
    return np.array([1, -1 - damping, damping]), ma


def _fading(gain: float, persistence: float) -> Polynomials:
    return np.array([1, -persistence]), np.array([1, (gain - 1) * persistence])


_GAIN, _KEPT = (0.02, 0.5, 1.7), (0.05, 0.7, 0.99)
_DAMPED = [(0.02, 0.5, 1.0), (0.01, 0.2, 1.0), (0.8, 0.9, 0.98)]
_FADING = [_GAIN, (0.0, 0.8, 0.995)]
SMOOTHERS = (
    Family("a smoothed level", _level, [_GAIN], (), False),
    Family("a smoothed level with a drift", _level, [_GAIN], (1,), True),
    Family("a damped trend", _damped, _DAMPED, (), True),
    Family("a level that fades to the mean", _fading, _FADING, (0,), False),
)


def changing_seasons(season: int) -> list[Family]:
    """Families whose seasonal pattern is smoothed as their level is."""

    now, season_ago = np.eye(season + 1)[[0, -1]]

    def differenced(inner: Callable[..., Polynomials], kept: float, *rest: float) -> Polynomials:
        ar, ma = inner(*rest)
        return np.convolve(ar, now - season_ago), np.convolve(ma, now - kept * season_ago)

    def summed(inner: Callable[..., Polynomials], kept: float, *rest: float) -> Polynomials:
        ar, ma = inner(*rest)
        return np.convolve(ar, np.ones(season)), np.convolve(ma, kept ** (np.arange(season) / season))

    families = [
        Family("the airline model", partial(differenced, _level), [_KEPT, _GAIN], (), True),
        Family("a smoothed level and season", partial(summed, _level), [_KEPT, _GAIN], (), False),
        Family(
            "a smoothed season with a drift", partial(differenced, _fading), [_KEPT, *_FADING], (1,), True
        ),
        Family("a damped trend and a smoothed season", partial(summed, _damped), [_KEPT, *_DAMPED], (), True),
    ]
    return families if season <= 24 else families[:2]
