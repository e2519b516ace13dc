"""A fixed-smoothing (HAR) Student law for a statistic that is nearly a sum over a dependent series."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ergode.chains.pairs.sums import stretches
from ergode.core.stats.longrun import Memory, long_run_variance, memory, slow_power
from ergode.core.stats.slow import slow_mixture
from ergode.core.types import Floats, Ints

# Sums over this many stretches have the long-run variance of the series itself, at a fixed cost.
_STRETCHES, _COARSE = 4096, 256
_LEAST_EFFECTIVE = 30
_LEAST_DF = 3
_CERTAIN = np.ones(1), np.ones(1)
SAME_INFLUENCE = "Every observation has the same influence, so the error cannot be estimated."


class NoVerdict(Exception):
    """The data allow no interval and no p-value. The message says why."""


@dataclass(frozen=True, eq=False)
class StudentLaw:
    """The confidence limit at Student's quantile t is ``centre ± (error * t + bend * t²)``.

    `bends` holds the bend below and above the centre. A negative one pulls the limit in, and is dropped
    before it can turn the limit back. If the error is in doubt, `mixture` has its factors and weights.
    """

    centre: float
    error: float
    df: float
    bends: tuple[float, float] = (0.0, 0.0)
    mixture: tuple[Floats, Floats] = _CERTAIN

    def tails(self, value: float) -> tuple[float, float]:
        """If `value` is the truth, the chances of a statistic as low and as high as the one observed."""
        distance, bend = (
            abs(value - self.centre) / self.error,
            self.bends[int(value > self.centre)] / self.error,
        )
        root = 1 + 4 * bend * distance
        # Past the point where the slope is down to a tenth, go on in a straight line.
        t = 2 * distance / (1 + np.sqrt(root)) if root > 0.01 else 10 * distance + 2.025 / bend
        factors, weights = self.mixture
        far = float(weights @ stdtr(self.df, -t / factors))
        return (far, 1 - far) if self.centre < value else (1 - far, far)


class Spread(NamedTuple):
    """The standard error, degrees of freedom and skewness of a sum."""

    error: float
    df: float
    skewness: float
    mixture: tuple[Floats, Floats] = _CERTAIN

    def law(self, centre: float, curvature: float = 0.0, widening: float = 0.0) -> StudentLaw:
        """Skewness and `widening` are uncertain, so they only lengthen the side to which they point."""
        skew = self.error * self.skewness * (2 + stdtrit(self.df, 0.975) ** -2) / 6
        bends = max(0, -skew, -widening) - curvature, max(0, skew, widening) + curvature
        return StudentLaw(centre, self.error, self.df, bends, self.mixture)


def _pooled(values: Floats, count: int = _STRETCHES) -> Floats:
    """Sums over up to `count` equal stretches of time, along the last axis."""
    n = values.shape[-1]
    return np.add.reduceat(values, np.arange(0, n, -(-n // count)), axis=-1)


def joint_memory(sections: Floats | Ints) -> Memory:
    """The memory of one series or of several together, as shares of their length."""
    return _at_its_scale(_pooled(np.atleast_2d(sections - sections.mean(-1, keepdims=True))))[1]


def _at_its_scale(sums: Floats) -> tuple[Floats, Memory]:
    """Centred series as rows, pooled further if that shows a memory, which fast noise may hide."""
    for series in (_pooled(sums, _COARSE), sums):
        n, (time, span) = series.shape[1], np.fmax(memory(series, centred=True), 1).tolist()
        if time > 1.5:
            break
    return series, Memory(time / n, max(time, span) / n)


def require_length(effective: float, least: float = _LEAST_EFFECTIVE, what: str = "The series") -> None:
    if effective < least:
        raise NoVerdict(
            f"{what} is too short for its dependence: it is worth about {int(effective)} of the "
            f"{least:g} independent observations that are needed."
        )


def sum_spread(influence: Floats, share: float = 1.0) -> Spread:
    """The `Spread` of the sum of a series of mean zero, whose weights keep a `share` of it."""
    require_length(len(influence))
    sums, (time, _) = _at_its_scale(_pooled(influence)[None])
    spread = _spread(sums[0])
    require_length(share / time)
    return spread


def _spread(sums: Floats) -> Spread:
    n, scale = len(sums), abs(sums).max()
    if not scale:
        raise NoVerdict(SAME_INFLUENCE)
    sums = sums / scale
    # Cosines weigh the two ends of a series double, and index weights are heaviest there. So join the ends.
    variance, df, count = long_run_variance(np.roll(sums, n // 2))
    most_df, skewness = _unevenness(sums, count)
    return Spread(float(scale * np.sqrt(n * variance)), min(df, most_df), skewness)


def samples_spread(influences: list[Floats], share: float = 1.0) -> Spread:
    """As `sum_spread`, for separate samples that each have mean zero.

    Joined into one series, their centring would empty the slowest cosine and so hide a slow component.
    """
    require_length(sum(map(len, influences)))
    powers, worth = [], 0.0
    for influence in filter(np.any, influences):
        (sums,), (time, span) = _at_its_scale(_pooled(influence)[None])
        powers.append(len(sums) * slow_power(sums, Memory(time * len(sums), span * len(sums))))
        worth += share / time
    count = min(map(len, powers), default=0)
    power = np.array([each[:count] for each in powers])
    if not power.any():
        raise NoVerdict(SAME_INFLUENCE)
    require_length(worth)
    variances = power.mean(1)
    dimension = variances.sum() ** 2 / (variances @ variances)
    ratios, weights = slow_mixture(power.sum(0), dimension, min(map(len, influences)))
    typical = np.exp(weights @ np.log(ratios))
    most_df, skewness = _unevenness(np.concatenate(influences), len(powers) * count)
    error, df = float(np.sqrt(typical * variances.sum())), min(float(dimension * count), most_df)
    return Spread(error, df, skewness, (np.sqrt(ratios / typical), weights))


def _unevenness(sums: Floats, count: int) -> tuple[float, float]:
    """The degrees of freedom and skewness of `count` stretches.

    Heavy tails, rare labels and uneven weights leave the variance to a few of them.
    """
    starts = stretches(len(sums), max(count, 2 * _LEAST_DF))[:-1]
    energy, blocks = np.add.reduceat(sums**2, starts), np.add.reduceat(sums, starts)
    skewness = blocks**2 @ blocks / max(float(blocks @ blocks), 1e-100) ** 1.5
    return float(max(energy.sum() ** 2 / (energy @ energy), _LEAST_DF)), float(skewness)
