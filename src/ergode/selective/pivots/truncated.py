"""Truncated pivots: each estimate's law given the selection, and the p-values and intervals from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx, poch, stdtr

from ergode.core.types import Bools, Floats

EVERYWHERE = np.array([[-np.inf, np.inf]])
# Stands for the logarithm of no mass, and can be subtracted from itself.
NOTHING = -1e300


@dataclass(frozen=True)
class Pivot:
    """One-parameter laws, one for each estimate."""

    estimate: Floats
    sd: Floats

    def log_masses(self, shift: Floats) -> tuple[Floats, Floats]:
        """The mass below and above the estimates, up to a factor, when the truth is `shift` sd above them."""
        raise NotImplementedError

    def log_tails(self, shift: Floats) -> tuple[Floats, Floats]:
        below, above = self.log_masses(shift)
        return -np.logaddexp(0.0, above - below), -np.logaddexp(0.0, below - above)

    def log_pvalue(self) -> Floats:
        """Twice the smaller tail when the truth is 0."""
        return np.minimum(np.log(2) + np.minimum(*self.log_tails(-self.estimate / self.sd)), 0.0)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The truths under which each tail holds (1 - level)/2.

        The search is over the inverse hyperbolic sine of the shift, so an end 10³⁰ standard errors away is
        found about as quickly as a near one: by bisection, and then by the Illinois form of regula falsi.
        """

        def surplus(place: Floats) -> Floats:
            below, above = self.log_tails(np.sinh(place))
            goal = np.log((1 - level) / 2)
            return np.stack([above[0] - goal, goal - below[1]]).clip(-1e3, 1e3)

        low, high = np.full((2, len(self.sd)), -80.0), np.full((2, len(self.sd)), 80.0)
        under, over = np.full_like(low, -1.0), np.full_like(low, 1.0)
        last = np.zeros_like(low)
        for step in range(30):
            if step < 7:
                place = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
            else:
                place = low + under / (under - over) * (high - low)
            value = surplus(place)
            if step >= 7 and ((np.abs(value) < 1e-8) | (np.abs(place) > 70)).all():
                break
            # An end that stays twice running has its value halved, so that the next point passes the root.
            damping, last = np.where((step > 7) & (value * last > 0), 0.5, 1.0), value
            low, under = np.where(value < 0, (place, value), (low, under * damping))
            high, over = np.where(value < 0, (high, over * damping), (place, value))
        ends = self.estimate + self.sd * np.sinh(place)
        return ends[0], ends[1]


@dataclass(frozen=True)
class Truncated(Pivot):
    """A normal law cut to `pieces`, each estimate's rows of (low, high) in standard errors from it.

    With `df`, the variance is estimated from residuals. Given the sum of their squares and the squared
    distance from the estimate to the truth, the estimate is one coordinate of a point on a sphere, whatever
    the variance. Uncut, that gives Student's t.

    `threshold` is the signed shrinkage in standard errors, where the penalty was proportional to the same
    residuals. A column near it is then selected more often when they happen to be small, which lowers their
    sum of squares by the threshold times the normal hazard at it; `feedback` times that is added back.

    `spent` is how many more degrees of freedom the residuals had than `df`: their squares still count.
    """

    pieces: Sequence[Floats]
    df: Floats | None = None
    threshold: Floats | None = None
    feedback: float = 1.0
    spent: Floats | float = 0.0

    @cached_property
    def _edges(self) -> Floats:
        """Shape (estimates, 2, pieces, 2): the pieces below and above the estimate, with empty padding."""
        sides = [
            (np.minimum(rows[rows[:, 0] < 0], 0.0), np.maximum(rows[rows[:, 1] > 0], 0.0))
            for rows in self.pieces
        ]
        edges = np.zeros((len(sides), 2, max((len(side) for pair in sides for side in pair), default=1), 2))
        for place, (below, above) in enumerate(sides):
            edges[place, 0, : len(below)], edges[place, 1, : len(above)] = below, above
        return edges.clip(-1e100, 1e100)

    def log_masses(self, shift: Floats) -> tuple[Floats, Floats]:
        edges, centre = self._edges, shift[..., None, None, None]
        squares = None
        if self.df is not None:
            squares = self.df + self.spent + np.zeros_like(shift)
            if self.threshold is not None:
                size = np.abs(self.threshold)
                truth = np.maximum(np.sign(self.threshold) * (shift + self.estimate / self.sd), 0.0)
                hazard = np.sqrt(2 / np.pi) / erfcx(np.maximum(size - truth, -20) / np.sqrt(2))
                squares += self.feedback * size * hazard
            squares = squares[..., None, None, None]
        tails, half = self._log_tail(edges, centre, squares), self._log_tail(centre, centre, squares)[..., 0]
        near, far = tails.max(-1), tails.min(-1)
        across = (edges[..., 0] < centre[..., 0]) & (centre[..., 0] < edges[..., 1])
        with np.errstate(divide="ignore"):
            beside = near + np.log(-np.expm1(far - near))
            around = half + np.log(-np.expm1(np.minimum(tails - half[..., None], 0.0)).sum(-1))
        masses = np.logaddexp.reduce(np.maximum(np.where(across, around, beside), NOTHING), axis=-1)
        return masses[..., 0], masses[..., 1]

    def _log_tail(self, x: Floats, centre: Floats, squares: Floats | None) -> Floats:
        """The mass from x outwards, over the exponential part of the density at the estimate.

        That ratio has a closed form, so no digits are lost however far away the centre is.
        """
        distance, rise = np.abs(x - centre), x * (x - 2 * centre)
        if self.df is None or squares is None:
            return -rise / 2 + np.log(erfcx(distance / np.sqrt(2)))
        df, within = self.df[:, None, None, None], rise < squares
        rise = np.where(within, rise, 0.0)
        t = np.where(within, distance, 0.0) * np.sqrt(df / (squares - rise))
        return np.where(within, df / 2 * np.log1p(-rise / squares) + _log_student_ratio(t, df), NOTHING)


def log_student_tail(t: Floats, df: Floats) -> Floats:
    """log P(T > t), for Student's T and t ≥ 0."""
    return _log_student_ratio(t, df) - df / 2 * np.log1p(t**2 / df)


def _log_student_ratio(t: Floats, df: Floats) -> Floats:
    """log P(T > t) + (df/2) log(1 + t²/df), for Student's T and t ≥ 0."""
    near = np.minimum(t, 30.0)
    ratio = np.log(stdtr(df, -near)) + df / 2 * np.log1p(near**2 / df)
    if (out := t > 30).any():
        # Where the tail may underflow, its hypergeometric series takes a few terms.
        df = np.broadcast_to(df, t.shape)[out]
        x, series = df / t[out] ** 2, np.ones(len(df))
        for k in range(7, -1, -1):
            series = 1 - series * x * (k + 0.5) / (df / 2 + 1 + k)
        ratio[out] = np.log(series * poch(df / 2, 0.5) / df * np.sqrt((1 + x) / np.pi))
    return ratio


@dataclass(frozen=True)
class Mixed(Pivot):
    """The laws of `first` where `takes_first`, and those of `second` elsewhere."""

    first: Pivot
    second: Pivot
    takes_first: Bools

    @classmethod
    def of(cls, first: Pivot, second: Pivot, takes_first: Bools) -> Pivot:
        if takes_first.all() or not takes_first.any():
            return first if takes_first.all() else second
        estimate, sd = np.where(takes_first, (first.estimate, first.sd), (second.estimate, second.sd))
        return cls(estimate, sd, first, second, takes_first)

    def log_masses(self, shift: Floats) -> tuple[Floats, Floats]:
        below, above = np.where(self.takes_first, self.first.log_masses(shift), self.second.log_masses(shift))
        return below, above


@dataclass(frozen=True)
class Tilted(Pivot):
    """Exponential families, each known at nodes between which its log density is linear.

    `nodes` has a row for each estimate: its sufficient statistic in standard errors from the observed value,
    which is the middle node. `log_density` holds the density there when the truth is the estimate.
    """

    nodes: Floats
    log_density: Floats

    def log_masses(self, shift: Floats) -> tuple[Floats, Floats]:
        tilted = self.log_density + shift[..., None] * self.nodes
        drop = np.maximum(np.abs(np.diff(tilted)), 1e-12)
        shares = np.diff(self.nodes) * -np.expm1(-drop) / drop
        tops, middle = np.maximum(tilted[..., 1:], tilted[..., :-1]), self.nodes.shape[1] // 2

        def total(side: slice) -> Floats:
            peak = tops[..., side].max(-1, keepdims=True)
            mass = (shares[..., side] * np.exp(tops[..., side] - peak)).sum(-1)
            return peak[..., 0] + np.log(np.maximum(mass, 1e-300))

        return total(slice(middle)), total(slice(middle, None))
