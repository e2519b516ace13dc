"""Quasi-likelihood for responses with a bounded range: a link that keeps the mean in it, and a variance."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, softmax

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Floats
from ergode.curves.data.rows import Rows

NAMES = ("auto", "gaussian", "binomial", "count", "positive")
_ALIASES = {"normal": "gaussian", "logistic": "binomial", "poisson": "count", "gamma": "positive"}


def family_name(name: object) -> str:
    known = _ALIASES.get(str(name).lower(), str(name).lower())
    if known not in NAMES:
        raise InputError(f"The family must be one of {', '.join(NAMES)}; got {name!r:.60}.")
    return known


@dataclass(frozen=True)
class Logit:
    """For a mean between two values."""

    low: float = 0.0
    high: float = 1.0

    def mean(self, predictor: Floats) -> Floats:
        return self.low + (self.high - self.low) * expit(predictor)

    def slope(self, predictor: Floats) -> Floats:
        odds = np.exp(-np.minimum(np.abs(predictor), 30))
        return (self.high - self.low) * odds / (1 + odds) ** 2

    def predictor(self, mean: Floats) -> Floats:
        return logit((mean - self.low) / (self.high - self.low))

    def towards(self, old: Floats, new: Floats) -> Floats:
        """A step of Fisher scoring, cut to a length over which the weights mean something."""
        reach = 3 + np.abs(old) / 2
        return new.clip(old - reach, old + reach)


@dataclass(frozen=True)
class Knee:
    """For a positive mean, which is exponential in the predictor up to `knee`, and straight above.

    With the knee above the data this is the logarithm, but for predictions that cannot explode. With the
    knee low it is the identity, but for predictions that cannot reach zero.
    """

    knee: float

    def mean(self, predictor: Floats) -> Floats:
        return self.slope(predictor) + self.knee * np.maximum(predictor, 0)

    def slope(self, predictor: Floats) -> Floats:
        return self.knee * np.exp(predictor.clip(-60, 0))

    def predictor(self, mean: Floats) -> Floats:
        return np.log(np.minimum(mean / self.knee, 1)) + np.maximum(mean / self.knee - 1, 0)

    def towards(self, old: Floats, new: Floats) -> Floats:
        mean = self.mean(old)
        return new.clip(self.predictor(mean / 8), self.predictor(mean * 8))


@dataclass(frozen=True)
class Family:
    """The variance of a row of weight 1 is `dispersion` times a function of its mean."""

    link: Logit | Knee
    dispersion: float = 1.0
    noise_df: float = 1e6
    """The degrees of freedom behind the dispersion."""

    def variance(self, predictor: Floats, weight: Floats) -> Floats:
        raise NotImplementedError

    def refitted(self, predictor: Floats, rows: Rows, df: float) -> Self:
        """With the variance that the residuals of a fit with `df` parameters show."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def residuals(self, predictor: Floats, rows: Rows) -> Floats:
        return rows.y - self.link.mean(predictor)

    def skewness(self, predictor: Floats, precision: Floats) -> Floats:
        """Roughly that of each row, from the `precision` of its working response."""
        return 1 / np.sqrt(precision)

    def working(self, predictor: Floats, rows: Rows) -> tuple[Floats, Floats]:
        """The response and the precisions of a step of Fisher scoring."""
        slope = self.link.slope(predictor)
        precision = rows.weight * slope**2 / self.variance(predictor, rows.weight / rows.size)
        return predictor + self.residuals(predictor, rows) / slope, precision

    def _squares(self, predictor: Floats, rows: Rows, df: float) -> Floats:
        n = rows.size.sum()
        squares = rows.weight * self.residuals(predictor, rows) ** 2 + rows.scatter
        return squares / rows.size * (n / max(n - df, n / 4))


@dataclass(frozen=True)
class Binomial(Family):
    weighted: bool = False
    """Single trials cannot be overdispersed, and shares of many trials can."""

    def variance(self, predictor: Floats, weight: Floats) -> Floats:
        return self.dispersion * self.link.slope(predictor) * 4 * self.link.slope(np.zeros(1))

    def refitted(self, predictor: Floats, rows: Rows, df: float) -> Self:
        if not self.weighted:
            return self
        shape = rows.weight @ self.variance(predictor, rows.weight) / self.dispersion
        dispersion = float(rows.weight @ self._squares(predictor, rows, df) / shape)
        # A curve that separates the outcomes leaves no residual, but its doubt remains.
        outcomes = np.isin(rows.y, self.link.mean(np.array([-np.inf, np.inf]))).all()
        least = 0.5 * min(float(np.mean(rows.weight / rows.size)), 1) if outcomes else 1e-12
        return replace(self, dispersion=max(dispersion, least), noise_df=max(rows.size.sum() - df, 3))

    def describe(self) -> str:
        return f"binomial, with dispersion {self.dispersion:.3g}" if self.weighted else "binomial"


@dataclass(frozen=True)
class _Unbounded(Family):
    """A family for responses from zero up, whose variance has one more parameter."""

    shape: float = 0.0

    def variance(self, predictor: Floats, weight: Floats) -> Floats:
        return self.dispersion * self._law(self.link.mean(predictor), weight, self.shape)

    def residuals(self, predictor: Floats, rows: Rows) -> Floats:
        """A lone gross value is drawn in. Values that recur count in full, since they carry the mean."""
        residuals = rows.y - self.link.mean(predictor)
        spread = np.sqrt(self.variance(predictor, rows.weight / rows.size) / rows.weight)
        top = np.argmax(residuals / spread)
        if rows.y[top] > 10 * (others := np.delete(rows.y, top).max(initial=0)) > 0:
            residuals[top] = min(residuals[top], max(others - self.link.mean(predictor[top]), 0))
        return residuals

    def refitted(self, predictor: Floats, rows: Rows, df: float) -> Self:
        """The shape is its posterior mean under a Gaussian pseudo-likelihood, tempered for long tails."""
        some = slice(None, None, len(predictor) // 4000 + 1)
        mean, weight = self.link.mean(predictor), rows.weight / rows.size
        squares = self._squares(predictor, rows, df) + 1e-16 * weight * mean**2
        trust, (shapes, log_prior) = rows.size * self._trust(mean, weight), self._shapes(mean, weight)
        laws = self._law(mean[some], weight[some], shapes[:, None])
        ratios, total = squares[some] / laws, trust[some].sum()
        levels = ratios @ trust[some] / total
        tails = max(((ratios / levels[:, None] - 1) ** 2 @ trust[some]).min() / total, 2)
        shape = shapes @ softmax(log_prior - (np.log(laws) @ trust[some] + total * np.log(levels)) / tails)
        dispersion = trust @ (squares / self._law(mean, weight, shape)) / trust.sum()
        noise_df = max(2 * (trust.sum() - df) / tails, 4)
        return replace(self, shape=float(shape), dispersion=float(dispersion), noise_df=noise_df)

    def _law(self, mean: Floats, weight: Floats, shape: Floats | float) -> Floats:
        raise NotImplementedError

    def _shapes(self, mean: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """A grid, and the logarithm of its prior."""
        raise NotImplementedError

    def _trust(self, mean: Floats, weight: Floats) -> Floats:
        """How much a row's square says of the variance: little where nearly all values are zero."""
        raise NotImplementedError


@dataclass(frozen=True)
class Count(_Unbounded):
    """The negative binomial's variance μ + shape·μ², times a dispersion."""

    exposed: bool = False
    """Whether rows are rates, weighted by their exposure."""

    def refitted(self, predictor: Floats, rows: Rows, df: float) -> Self:
        """A few events say little of the dispersion, so a few rows' worth of Poisson's is added."""
        found = super().refitted(predictor, rows, df)
        poisson = 1.0 if self.exposed else float(np.mean(rows.weight / rows.size))
        share = 3 / (3 + found.noise_df) * (found.dispersion < poisson)
        dispersion = found.dispersion ** (1 - share) * poisson**share
        return replace(found, dispersion=dispersion, noise_df=found.noise_df + 10)

    def describe(self) -> str:
        return f"count, with variance {self.dispersion:.3g} μ + {self.dispersion * self.shape:.2g} μ²"

    def _law(self, mean: Floats, weight: Floats, shape: Floats | float) -> Floats:
        return mean * (1 + shape * mean * (weight if self.exposed else 1))

    def _shapes(self, mean: Floats, weight: Floats) -> tuple[Floats, Floats]:
        usual = np.mean(mean * (weight if self.exposed else 1))
        return np.append(0, np.logspace(-1.5, 1, 8)) / usual, np.append(2.0, np.zeros(8))

    def _trust(self, mean: Floats, weight: Floats) -> Floats:
        expected = mean * (weight if self.exposed else 1)
        return expected / (0.5 + expected)


@dataclass(frozen=True)
class Positive(_Unbounded):
    """Tweedie's variance, μ to the power `shape`, which is the gamma's at 2."""

    shape: float = 1.5
    floor: float = 0.0
    """Added to μ if the response can be zero, so that a stretch of zeros does not seem exact."""

    def skewness(self, predictor: Floats, precision: Floats) -> Floats:
        return 2 / np.sqrt(precision)

    def describe(self) -> str:
        return f"positive, with variance proportional to μ^{self.shape:.1f}"

    def _law(self, mean: Floats, weight: Floats, shape: Floats | float) -> Floats:
        return (mean + self.floor) ** shape

    def _shapes(self, mean: Floats, weight: Floats) -> tuple[Floats, Floats]:
        powers = np.linspace(0, 2, 11)
        return powers, -((powers - 1.5) ** 2)

    def _trust(self, mean: Floats, weight: Floats) -> Floats:
        return mean / (mean + self.floor)


class Support(NamedTuple):
    """What values a response takes."""

    low: float = np.inf
    high: float = -np.inf
    at_low: int = 0
    at_high: int = 0
    n: int = 0
    whole: bool = True
    """Whether all are whole numbers."""
    shares: bool = True
    """Whether all are, once multiplied by their weights."""
    weighted: bool = False

    @classmethod
    def of(cls, y: Floats, weight: Floats) -> "Support":
        low, high, weighted = float(y.min()), float(y.max()), bool((weight != 1).any())
        if low < 0 and len(y) > 2 and len(np.unique(y[:20])) > 2:
            return cls(low, high, 1, 1, len(y), False, False, weighted)
        whole = bool((y == np.rint(y)).all())
        # Shares are often written with few digits.
        shares = bool((np.abs(y * weight - np.rint(y * weight)) < 0.02).all()) if weighted else whole
        return cls(low, high, int(np.sum(y == low)), int(np.sum(y == high)), len(y), whole, shares, weighted)

    def joined(self, other: "Support") -> "Support":
        low, high = min(self.low, other.low), max(self.high, other.high)

        def at(value: float) -> int:
            return sum(s.at_low if s.low == value else s.at_high * (s.high == value) for s in (self, other))

        flags = self.whole and other.whole, self.shares and other.shares, self.weighted or other.weighted
        return Support(low, high, at(low), at(high), self.n + other.n, *flags)

    @property
    def two_valued(self) -> bool:
        return self.low < self.high and self.at_low + self.at_high == self.n


class Request(NamedTuple):
    """What the caller has said of the response."""

    family: str = "auto"
    exposed: bool = False

    def evident(self, support: Support) -> str | None:
        """The family that is asked for or that the values show. None if only a fit can tell."""
        if self.family != "auto":
            self.check(self.family, support)
            return self.family if support.low < support.high else "gaussian"
        if support.low == support.high:
            return "gaussian"
        if self.exposed:
            return "count"
        shares = (support.shares and support.high > 0) or (support.high == 1 and support.at_high > 2)
        if support.two_valued or (support.low >= 0 and support.high <= 1 and shares):
            return "binomial"
        if support.low < 0:
            return "gaussian"
        return self.unbounded(support) if support.low == 0 and support.at_low > 1 else None

    def chosen(self, support: Support, rows: Rows, mean: Floats, noise: Floats) -> str:
        """The family that a Gaussian fit shows, where the values alone do not.

        Exact data have no noise to tell by, so they are bounded only if they run along zero.
        """
        spread, tiny = noise / np.sqrt(rows.weight / rows.size), 1e-5 * (support.high - support.low)
        if np.median(spread) < tiny:
            along_zero = np.count_nonzero(mean < 100 * tiny) > 2 + len(mean) / 100
            return self.unbounded(support) if along_zero else "gaussian"
        if support.high <= 1 and (1 - mean < 2.5 * spread).any():
            return "binomial"
        return self.unbounded(support) if _feels_zero(rows, mean, noise) else "gaussian"

    def unbounded(self, support: Support) -> str:
        return "count" if support.whole else "positive"

    def check(self, name: str, support: Support) -> None:
        if name == "binomial" and not (support.two_valued and not self.exposed):
            if support.low < 0 or support.high > 1:
                raise InputError(
                    f"A binomial response has two values or is a share, and this one runs from "
                    f"{support.low:g} to {support.high:g}; give the trials as {spell_options('exposure')}."
                )
        elif name in ("count", "positive") and support.low < 0:
            raise InputError(
                f"A {name} response cannot be negative, and this one reaches {support.low:g}; mend that "
                f"value, or use {spell_options(family='gaussian')}."
            )

    def candidates(self, name: str, support: Support, rows: Rows) -> list[Family]:
        """The family under each link that it averages over. A positive one is multiplicative, or additive."""
        if name == "binomial":
            inside = support.low >= 0 and support.high <= 1
            return [
                Binomial(
                    Logit() if inside else Logit(support.low, support.high),
                    weighted=support.weighted or not support.two_valued,
                )
            ]
        mean = float(np.average(rows.y, weights=rows.weight))
        links = Knee(support.high), Knee(0.3 * mean)
        if name == "count":
            return [Count(link, exposed=self.exposed) for link in links]
        return [Positive(link, floor=_resolution(rows, support, mean)) for link in links]


def _resolution(rows: Rows, support: Support, mean: float) -> float:
    """The mean that a stretch of zeros cannot rule out: that of one typical amount in a tenth of the rows.

    Without it, the gamma's variance gives such a stretch ever more weight as the fit there falls.
    """
    if support.low > 0:
        return 0.0
    typical = (rows.weight @ rows.y**2 + rows.scatter.sum()) / (rows.weight @ rows.y)
    return float(np.clip(10 * typical / support.n * support.at_low / support.n, 0.01 * mean, mean))


def _feels_zero(rows: Rows, mean: Floats, noise: Floats) -> bool:
    """Whether a Gaussian fit to a response without negative values shows that it could not have any.

    Either the fit expects some, or the noise grows with the mean. A score test finds slight growth, and a
    regression of the squares' logarithms finds growth so steep that a few rows would make up that score.
    """
    if (mean < 2.5 * noise / np.sqrt(rows.weight / rows.size)).any():
        return True
    squares = (rows.weight * (rows.y - mean) ** 2 + rows.scatter) / rows.size
    if (level := np.average(squares, weights=rows.size)) < 1e-8 * np.average(rows.y**2 * rows.weight):
        return False
    logs = np.log(mean) - np.average(np.log(mean), weights=rows.size)
    scores = rows.size * (squares / level - 1) * logs
    log_squares = np.log(squares / level + 1e-12)
    steep = rows.size * (log_squares - np.average(log_squares, weights=rows.size)) * logs
    least = 0.5 * (rows.size @ logs**2)
    return any(each.sum() > max(least, z * np.sqrt(each @ each)) for each, z in ((scores, 2), (steep, 3)))


def stacked(
    families: list[Family], predictors: list[Floats], dfs: list[float], rows: Rows
) -> tuple[list[int], Floats]:
    """The fits that have a share in Hansen's Mallows average, the largest first, and their shares.

    A share is its mean under the criterion's likelihood.
    """
    if len(families) == 1:
        return [0], np.ones(1)
    first, second = (family.link.mean(each) for family, each in zip(families, predictors, strict=True))
    # Among zeros only the prior holds a curve down, and that of the additive link is far too loose there.
    # With several inputs it is kept all the same, since it tames the logarithm where they meet anew.
    if rows.x.shape[1] == 1 and rows.y.min() == 0 and np.quantile(first, 0.05) < first.mean() / 100:
        return [int(np.argmax([family.link.mean(np.zeros(1)) for family in families]))], np.ones(1)
    judge = min(families, key=lambda family: family.variance(family.link.predictor(first), rows.weight).sum())
    middle = judge.link.predictor((first + second) / 2)
    precision = rows.weight / judge.variance(middle, rows.weight / rows.size)
    apart, left = first - second, judge.residuals(judge.link.predictor(second), rows)
    shares = np.linspace(0, 1, 101)
    gains = shares * (precision @ (apart * left) - (dfs[0] - dfs[1])) - shares**2 * (precision @ apart**2) / 2
    share = float(shares @ softmax(gains))
    best, most = int(share < 0.5), max(share, 1 - share)
    return ([best], np.ones(1)) if most > 0.9 else ([best, 1 - best], np.array([most, 1 - most]))
