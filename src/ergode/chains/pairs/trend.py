"""The law of a rank statistic against time, with the dependence measured around the trend.

A trend fills the slowest cosine coefficients of the ranks just as slow mixing does. So each pair of a
monotone shape and a spectrum of the noise is fitted to those coefficients, and weighted by its marginal
likelihood. The statistic's law is the mixture of the Student laws that the spectra give.

A random walk that is hidden under noise can rise as steadily as a trend. To hold the level against it too,
the posterior probability of such a walk without a trend is added to the tail at 0. That is a least favourable
null hypothesis, and it costs so much power that it is a second test beside the first.

References
----------
- Elliott, Müller and Watson (2015). Nearly optimal tests when a nuisance parameter is present under the null
  hypothesis. Econometrica 83.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr

from ergode.chains.pairs.student import NoVerdict
from ergode.chains.pairs.sums import kept_share, stretches
from ergode.core.stats.ranks import Ranking, mass_below
from ergode.core.stats.slow import cosine_variances
from ergode.core.types import Floats

FEWEST_VALUES = 20
_STRETCHES, _COSINES, _STEPS = 256, 64, 128
# The noise is white, plus an autoregression that relaxes this many times in the whole series, and whose first
# cosine has this many times the variance of the white one's. The lowest rate stands for a random walk.
_RATES, _HEIGHTS = np.geomspace(0.3, 300, 11), 2.0 ** np.arange(0, 16, 1.5)
# Or it is smooth, as after a moving average: an autoregression of order 2, with a slow and a fast rate. If
# both were slow, its paths would be monotone curves, which `_require_turns` refuses.
_SMOOTH_RATES, _SMOOTH_HEIGHTS = np.array([*product((0.3, 3, 10), (30, 100))]), 2.0 ** np.arange(15, 22, 3)
# Among the spectra: the walks that are faint beside the white noise, and those that can hide under it.
_FAINT, _HIDDEN = slice(1, 7), slice(4, 8)
# These prior odds are a judgement.
_NOISE_PRIOR = {"white": 8, "autoregression": 5, "smooth": 5, "faint walk": 2, "walk": 4}
_SHAPE_PRIOR = {"line": 0.6, "ramp": 0.1, "step": 0.3}
# These are the least that hold the level (benchmarks/calibration/trend.py). The ranks of a short walk look
# straighter than a normal process does, so a walk gets these further odds over n². The second are the odds of
# each hidden walk without a trend.
SHORT_WALK_ODDS, HIDDEN_WALK_ODDS = 70_000.0, 8.0
# A random walk of n steps changes sign about 0.8 |Z| √n times, for a standard normal Z. Here |Z| is 1.96.
_TURNS = 0.8 * 1.96


@dataclass(frozen=True, eq=False)
class MixtureLaw:
    """Student's laws around one `centre`, with these `errors` and `weights`.

    `trendless` is the probability that the series is a hidden random walk, whose true value is 0. It counts
    only if `hidden_walk` allows for one.
    """

    centre: float
    errors: Floats
    weights: Floats
    df: float
    trendless: float
    hidden_walk: bool

    def allowing_a_hidden_walk(self) -> "MixtureLaw":
        return replace(self, hidden_walk=True)

    @property
    def error(self) -> float:
        return float(np.exp(self.weights @ np.log(self.errors)))

    def tails(self, value: float) -> tuple[float, float]:
        """If `value` is the truth, the chances of a statistic as low and as high as the one observed."""
        far = float(self.weights @ stdtr(self.df, -abs(self.centre - value) / self.errors))
        if self.hidden_walk and min(self.centre, 0) <= value <= max(self.centre, 0):
            far += self.trendless * (0.5 - far)
        return (far, 1 - far) if self.centre < value else (1 - far, far)


class _Models(NamedTuple):
    """Spectra and shapes as rows over the cosines, and what the fit of each pair needs whatever the data."""

    precision: Floats  # (n_spectra, n_cosines)
    shapes: Floats  # (n_shapes, n_cosines)
    information: Floats  # (n_spectra, n_shapes)
    shape_weight: Floats  # (n_spectra, n_shapes)
    log_determinant: Floats  # (n_spectra,)
    line_variance: Floats  # (n_spectra,)
    prior: Floats  # (n_spectra,), without the odds of a walk


class Evidence(NamedTuple):
    """What a series says of each spectrum. The first three are posterior weights on one scale."""

    ordinary: Floats
    short_walk: Floats  # Before `SHORT_WALK_ODDS`.
    hidden_walk: float  # Before `HIDDEN_WALK_ODDS`.
    errors: Floats  # The statistic's standard errors.
    df: int


@lru_cache(maxsize=16)
def _models(length: int) -> _Models:
    count = min(_COSINES, length - 1)
    slow = cosine_variances(_RATES, [1], [count])[:, 1:]
    added = (slow / slow[:, :1])[:, None] * _HEIGHTS[:, None]
    squares = (np.pi * np.arange(1, count + 1)) ** 2
    corners = _SMOOTH_RATES[..., None] ** 2
    falls = ((corners + squares[0]) / (corners + squares)).prod(1)
    smooth = falls[:, None] * _SMOOTH_HEIGHTS[:, None]
    precision = 1 / (1 + np.vstack([np.zeros(count), *added, *smooth]))
    # The smooth noise that is slowest is the least favourable.
    smooth_prior = np.repeat(1 / _SMOOTH_RATES[:, 0], len(_SMOOTH_HEIGHTS))
    smooth_prior *= _NOISE_PRIOR["smooth"] / smooth_prior.sum()
    n_added = len(_RATES) * len(_HEIGHTS)
    prior = np.r_[
        _NOISE_PRIOR["white"], np.full(n_added, _NOISE_PRIOR["autoregression"] / n_added), smooth_prior
    ]
    prior[_FAINT] += _NOISE_PRIOR["faint walk"] / len(prior[_FAINT])

    time = (np.arange(length) + 0.5) / length
    kinds = {
        "line": [time],
        "ramp": [time.clip(*ends) for ends in combinations(np.arange(9) / 8, 2)],
        "step": [np.arange(length) >= start for start in stretches(length, _STEPS)[1:-1]],
    }
    shapes = dct(np.vstack([*kinds.values()]), norm="ortho")[:, 1 : count + 1]
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    trend = np.array([_SHAPE_PRIOR[kind] / len(rows) for kind, rows in kinds.items() for _ in rows])
    information = precision @ shapes.T**2
    return _Models(
        precision,
        shapes,
        information,
        trend / np.sqrt(information),
        np.log(precision).sum(1),
        (1 / precision) @ shapes[0] ** 2,
        prior,
    )


def trend_law(
    statistic: float, influence: Floats, ranking: Ranking, shares: Floats | None, hidden_walk: bool
) -> MixtureLaw:
    """For a rank correlation of the series that `ranking` ranks with time, under weights that add up to 1."""
    ordinary, short_walk, hidden, errors, df = weigh(statistic, influence, ranking, shares)
    _require_turns(ranking)
    weights = ordinary + SHORT_WALK_ODDS * short_walk
    trendless = HIDDEN_WALK_ODDS * hidden / (HIDDEN_WALK_ODDS * hidden + weights.sum())
    return MixtureLaw(statistic, errors, weights / weights.sum(), df, float(trendless), hidden_walk)


def weigh(statistic: float, influence: Floats, ranking: Ranking, shares: Floats | None) -> Evidence:
    """Fit each pair of a spectrum and a shape, with flat priors on the trend's size and on the log scale."""
    ranks = mass_below(ranking.masses())[ranking.in_order]
    if (worth := len(ranks) * kept_share(shares)) < FEWEST_VALUES:
        raise NoVerdict(
            f"The series is too short: it counts for {int(worth)} values, and {FEWEST_VALUES} are needed."
        )
    steps = np.diff(influence)
    if shares is not None:
        kept = shares > 0
        ranks, steps = ranks[kept], np.diff(influence[kept] / shares[kept]) * shares[kept][1:]
    n = len(ranks)
    sums = np.add.reduceat(ranks - ranks.mean(), stretches(n, _STRETCHES)[:-1])
    models = _models(len(sums))
    count = models.shapes.shape[1]
    slow = dct(sums, norm="ortho")[1 : count + 1] * np.sqrt(len(sums) / n)
    total = models.precision @ slow**2
    if not total.any():
        raise NoVerdict("The series repeats itself exactly, so the error cannot be estimated.")
    # The share of each spectrum's sum of squares that each shape leaves.
    left = (models.precision * slow / np.sqrt(total)[:, None]) @ models.shapes.T
    left *= left
    left /= models.information
    np.maximum(1 - left, 1e-8, out=left)
    gains = np.exp(np.log(left) * ((1 - count) / 2))
    gains *= models.shape_weight
    gain = gains.sum(1)
    alone = (models.log_determinant - count * np.log(total)) / 2
    # The flat prior on the trend's size is in units of the ranks' own spread.
    with_trend = alone + np.log(gain * np.sqrt(total / (n * ranks.var())))
    # Each spectrum's variance of the ranks' coefficient on a line.
    variance = np.einsum("ij,ij->i", gains, left) / gain * total / (count - 1) * models.line_variance
    # From that coefficient to the statistic. A trend barely enters the differences of either series.
    scale = np.sqrt(steps @ steps / np.mean(np.diff(ranks) ** 2))
    # The coefficient is Spearman's ρ, which a strong τ outgrows: τ ≈ ⅔ρ (1 + τ²/2).
    errors = scale * (1 + statistic**2 / 2) * np.sqrt(variance)
    top = with_trend.max()
    likelihood = np.exp(with_trend - top)
    # A walk that is seen in n steps has the spectrum of a continuous one of height n², plus white noise.
    walk = likelihood * (np.arange(len(likelihood)) == 1 + abs(np.log(_HEIGHTS / n**2)).argmin())
    ordinary, hidden = (
        likelihood * models.prior + _NOISE_PRIOR["walk"] * walk,
        np.exp(alone[_HIDDEN] - top).sum(),
    )
    return Evidence(ordinary, walk / n**2, float(hidden), errors, count - 1)


def _require_turns(ranking: Ranking) -> None:
    """Refuse a series whose changes could themselves be a random walk, since its path is a smooth curve."""
    changes = np.diff(ranking.in_order)
    rising = changes[changes != 0] > 0
    turns = np.count_nonzero(rising[1:] != rising[:-1])
    if turns < (needed := np.ceil(_TURNS * np.sqrt(len(rising)))):
        raise NoVerdict(
            f"The series is too smooth to tell a trend from one long swing: it changes direction "
            f"{turns:,} times, and {needed:,.0f} are needed. Test its changes instead."
        )
