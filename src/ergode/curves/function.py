"""What every fitted function offers, and its bands."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ergode.core.errors import InputError
from ergode.core.types import Floats, Ints

_POINTS_AT_ONCE = 2048
# Unseen features are local, so a pointwise band needs only this power of the simultaneous one's widening.
# Fitted in simulation: benchmarks/calibration/widening.py.
POINTWISE_POWER = 0.15


class Function(Protocol):
    """A function of points with shape (n, n_inputs)."""

    def __call__(self, x: Floats) -> Floats: ...

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        """Posterior draws less the estimate: all of them, (n_draws, n), or one given draw at each point."""

    @property
    def widening(self) -> float:
        """How much wider than the draws' envelope a simultaneous band must be to cover."""


class Band(NamedTuple):
    """The two edges of a band or an interval."""

    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Held:
    """A function that keeps its value outside a box."""

    function: Function
    low: Floats
    high: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.function(x.clip(self.low, self.high))

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        return self.function.errors(x.clip(self.low, self.high), draw)

    @property
    def widening(self) -> float:
        return self.function.widening


@dataclass(frozen=True, eq=False)
class Capped:
    """A function that never rises above `top`."""

    function: Function
    top: float

    def __call__(self, x: Floats) -> Floats:
        return np.minimum(self.function(x), self.top)

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        return self.function.errors(x, draw)

    @property
    def widening(self) -> float:
        return self.function.widening


class Link(Protocol):
    def mean(self, predictor: Floats) -> Floats:
        """An increasing function."""


@dataclass(frozen=True, eq=False)
class Linked:
    """A mean that is fitted on another scale, where its bands are made too, so that they stay in range."""

    predictor: Function
    link: Link

    def __call__(self, x: Floats) -> Floats:
        return self.link.mean(self.predictor(x))

    def errors(self, x: Floats, draw: Ints | None = None) -> Floats:
        centre = self.predictor(x)
        return self.link.mean(centre + self.predictor.errors(x, draw)) - self.link.mean(centre)

    @property
    def widening(self) -> float:
        return self.predictor.widening


def check_level(level: float, name: str = "confidence_level") -> None:
    if not (isinstance(level, float | np.floating) and 0 < level <= 0.995):
        raise InputError(f"{name} must be above 0 and at most 0.995, such as 0.95; got {level!r}.")


def band(function: Function, x: Floats, level: float, simultaneous: bool) -> Band:
    """The draws' quantiles at each point, or the multiple of their envelope that holds `level` of them."""
    check_level(level)
    if isinstance(function, Linked):
        return Band(*map(function.link.mean, band(function.predictor, x, level, simultaneous)))
    nodes = x
    if x.shape[1] == 1 and len(x) > 2 * _POINTS_AT_ONCE:
        ordered = np.sort(x[:, 0])
        spread = ordered[np.linspace(0, len(x) - 1, _POINTS_AT_ONCE).astype(int)]
        nodes = np.union1d(spread, np.linspace(ordered[0], ordered[-1], _POINTS_AT_ONCE))[:, None]
    edges, envelopes, worst = [], [], np.zeros(1)
    for start in range(0, len(nodes), _POINTS_AT_ONCE):
        errors = function.errors(nodes[start : start + _POINTS_AT_ONCE])
        quantiles = np.quantile(errors, [(1 - level) / 2, (1 + level) / 2, 0.005, 0.995], axis=0)
        edges.append([quantiles[0].clip(max=0), quantiles[1].clip(0)])
        if simultaneous:
            floor = 2 * errors.std(0) + 1e-300
            envelopes.append(sides := [np.minimum(quantiles[2], -floor), np.maximum(quantiles[3], floor)])
            worst = np.maximum(worst, np.maximum(errors / sides[0], errors / sides[1]).max(1))
    below, above = np.hstack(edges) * max(function.widening, 1) ** POINTWISE_POWER
    if simultaneous:
        lowest, highest = np.hstack(envelopes) * (np.quantile(worst, level) * function.widening)
        below, above = np.minimum(below, lowest), np.maximum(above, highest)
    if nodes is not x:
        below, above = (np.interp(x[:, 0], nodes[:, 0], edge) for edge in (below, above))
    centre = function(x)
    return Band(centre + below, centre + above)
