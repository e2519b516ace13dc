"""What is assumed of the rows' noise, and the variances of the estimates that follow from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from ergode.core.stats.families import GAUSSIAN, POISSON, Family
from ergode.core.types import Bools, Floats, Ints
from ergode.selective.lasso.design import Design, Matrix
from ergode.selective.rows.sandwich import Sandwich, jackknife

# How rarely a right model may be taken for one whose response varies too much.
FALSE_ALARM = 1e-3
# A coefficient keeps the model's law unless its sandwich is larger at this level. The level is lax, since a
# false alarm costs only a little power, and the excesses that it misses are too small to do harm.
SUSPICION = 0.1
# The same for dependence that is left in rows which were already found to be dependent.
_LINGERING = 0.25


@dataclass(frozen=True)
class Spread:
    """How the estimates of one fit vary.

    Attributes
    ----------
    covariance : array of shape (n_fitted, n_fitted)
        Row j holds the covariances that the j-th estimate's law uses, so it need not be symmetric.
    robust : bool array
        Where that row comes from the residuals, and not from the model.
    df : array
        The degrees of freedom of those variances.
    finding : str
        Why, as the start of a note.
    """

    covariance: Floats
    robust: Bools
    df: Floats
    finding: str = ""

    @classmethod
    def of_model(cls, covariance: Floats) -> "Spread":
        return cls(covariance, np.zeros(len(covariance), bool), np.full(len(covariance), 1e9))

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @property
    def directions(self) -> Floats:
        """Row j: the regression of all estimates on the j-th."""
        return self.covariance / self.covariance.diagonal()[:, None]

    def raised(self, covariance: Floats, df: Floats, where: Bools, finding: str) -> "Spread":
        """With the rows of `covariance` in some places, topped up where they would lower a variance."""
        if not where.any():
            return self
        lacking = np.maximum(1 - covariance.diagonal() / self.covariance.diagonal(), 0.0)
        rows = np.where(where[:, None], covariance + lacking[:, None] * self.covariance, self.covariance)
        return Spread(rows, self.robust | where, np.where(where, df, self.df), finding)


class Rows:
    """Independent rows that follow the model: the classical case."""

    shares_noise = False

    def take(self, rows: Ints) -> "Rows":
        return self

    def spread(
        self, part: Design, family: Family, y: Floats, coef: Floats, inverse: Floats, scale: Any
    ) -> Spread:
        """For the fit `coef` with this inverse information. `scale` is the noise's variance, or 1."""
        return Spread.of_model(inverse * np.reshape(scale, (-1, 1)))

    def may_disperse(self, family: Family) -> bool:
        return False

    def dispersion(self, family: Family, residual: Floats, weights: Floats, n_fitted: int) -> float:
        """How many times the model's variance a row has."""
        return overdispersion(residual, weights, n_fitted) if self.may_disperse(family) else 1.0

    def excess(
        self, design: Design, family: Family, residual: Floats, weights: Floats, n_fitted: int
    ) -> float:
        """How many times the model's variance the score of a typical column has, if rows are independent."""
        return self.dispersion(family, residual, weights, n_fitted)

    def correlation(self, residual: Floats, weights: Floats) -> float:
        """That of two rows which share noise."""
        return 0.0

    def design_effects(self, design: Design, correlation: float) -> Floats:
        """By how much shared noise multiplies the variance of each column's score."""
        return np.ones(design.shape[1])


@dataclass(frozen=True)
class Unequal(Rows):
    """Rows whose noise may differ in size, and may linger within `blocks` of neighbours."""

    blocks: Ints | None = None

    def take(self, rows: Ints) -> "Unequal":
        return replace(self, blocks=None if self.blocks is None else self.blocks[rows])

    def may_disperse(self, family: Family) -> bool:
        return family is POISSON

    def excess(
        self, design: Design, family: Family, residual: Floats, weights: Floats, n_fitted: int
    ) -> float:
        if family is not GAUSSIAN or not _heavy_tailed(residual):
            return super().excess(design, family, residual, weights, n_fitted)
        assert isinstance(design, Matrix)
        # Scores vary more where the noisy rows are also those with large columns.
        sizes, squares = design.row_squares(), residual**2
        covariance = (sizes - sizes.mean()) @ squares / len(squares)
        clear = covariance > 3 * sizes.std() * squares.std() / np.sqrt(len(squares))
        return float(1 + clear * covariance / (sizes.mean() * squares.mean()))

    def spread(
        self, part: Design, family: Family, y: Floats, coef: Floats, inverse: Floats, scale: Any
    ) -> Spread:
        assert isinstance(part, Matrix)
        mean, weights = family.moments(part.predict(coef))
        residual, left = y - mean, len(y) - len(coef)
        dispersion = self.dispersion(family, residual, weights, len(coef))
        spread = super().spread(part, family, y, coef, inverse, scale * dispersion)
        if left < 2:
            return spread
        level = max(float(residual @ residual) / left, 1e-200) if family is GAUSSIAN else dispersion
        # Binary and censored responses have no variance of their own beside their mean.
        if family is GAUSSIAN or family is POISSON:
            found = jackknife(part.dense(), family, y, coef, inverse, None)
            finding = "The noise is unequal or has heavy tails"
            if dispersion > 1:
                finding = f"The counts vary {dispersion:.3g} times as much as Poisson counts would"
            everywhere = dispersion > 1 or (family is GAUSSIAN and _heavy_tailed(residual))
            doubts = _excess(found, level, left if family is GAUSSIAN else np.inf)
            where = (doubts < SUSPICION) | everywhere | (doubts.min() < SUSPICION / 4 / len(doubts))
            # What tops a variance up is well known, so it adds degrees of freedom.
            topped = spread.covariance.diagonal() / np.maximum(found.covariance.diagonal(), 1e-200)
            df = np.minimum(found.df * np.clip(topped, 1.0, 1e6) ** 2, left)
            spread = spread.raised(found.covariance, df, where, finding)
        if self.blocks is not None:
            found = jackknife(part.dense(), family, y, coef, inverse, self.blocks)
            where = (_excess(found, level, np.inf) < _LINGERING) & (
                found.covariance.diagonal() > spread.sd**2
            )
            spread = spread.raised(found.covariance, found.df, where, "Neighbouring rows may share noise")
        return spread


@dataclass(frozen=True)
class Clustered(Rows):
    """Independent clusters, counted from 0 in `groups`, within which the noise may depend in any way.

    With `dates`, all rows of a date also share a shock, and only the shocks of different `periods` are
    independent. Their variance is added, as in Cameron, Gelbach and Miller's two-way clustering.
    """

    groups: Ints
    dates: Ints | None = None
    periods: Ints | None = None
    shares_noise = True

    def take(self, rows: Ints) -> "Clustered":
        return Clustered(np.unique(self.groups[rows], return_inverse=True)[1])

    def may_disperse(self, family: Family) -> bool:
        return family is POISSON

    def spread(
        self, part: Design, family: Family, y: Floats, coef: Floats, inverse: Floats, scale: Any
    ) -> Spread:
        assert isinstance(part, Matrix)
        found = jackknife(part.dense(), family, y, coef, inverse, self.groups)
        spread = super().spread(part, family, y, coef, inverse, scale)
        spread = spread.raised(found.covariance, found.df, ~spread.robust, "Rows may share noise")
        if self.dates is None:
            return spread
        # Only what the rows of a date have in common counts, so a column that does not vary with the date,
        # such as a patient's treatment, keeps its variance.
        mean, weights = family.moments(part.predict(coef))
        shocks = np.bincount(self.dates, y - mean) / np.maximum(np.bincount(self.dates, weights), 1e-200)
        shared = jackknife(part.dense(), family, y, coef, inverse, self.periods, weights * shocks[self.dates])
        own, added = spread.sd**2, shared.covariance.diagonal()
        df = (own + added) ** 2 / (own**2 / spread.df + added**2 / shared.df)
        return replace(spread, covariance=spread.covariance + shared.covariance, df=df)

    def correlation(self, residual: Floats, weights: Floats) -> float:
        sums, roots = (np.bincount(self.groups, terms) for terms in (residual, np.sqrt(weights)))
        own, pairs = residual @ residual, roots @ roots - weights.sum()
        if pairs < 1e-9 * weights.sum() or own == 0:
            return 0.0
        return float(np.clip((sums @ sums - own) / pairs * weights.sum() / own, 0.0, 0.99))

    def totals(self, design: Design, weights: Floats) -> Floats:
        """For each cluster, the weighted sum of its rows."""
        from scipy.sparse import csr_array

        assert isinstance(design, Matrix)
        adder = csr_array((weights, (self.groups, np.arange(len(weights)))))
        totals = adder @ design.values
        return totals if design.shift is None else totals.toarray() - np.outer(adder.sum(1), design.shift)

    def design_effects(self, design: Design, correlation: float) -> Floats:
        totals = self.totals(design, np.ones(len(self.groups)))
        return np.maximum(1 + correlation * ((totals**2).sum(0) / len(self.groups) - 1), 1.0)


def overdispersion(residual: Floats, weights: Floats, n_fitted: int) -> float:
    """How many times as much as Poisson counts these vary, or 1 if chance can explain it."""
    if (df := len(residual) - n_fitted) < 1:
        return 1.0
    # A term has variance 2 + 1/mean, so rows that expect few counts weigh less.
    shares = weights / (weights + 0.5)
    ratio = float((residual**2 / (weights + 0.5)).sum() / shares.sum() * len(residual) / df)
    effective = shares.sum() * df / len(residual)
    return ratio if chdtrc(effective, effective * ratio) < FALSE_ALARM else 1.0


def _excess(found: Sandwich, level: float, level_df: float) -> Floats:
    """P-values for a variance of `level` in every row, which was measured on the same residuals."""
    df = 1 / np.maximum(1 / (found.df + 1) - 1 / level_df, 0.01 / (found.df + 1))
    return chdtrc(df, df * found.covariance.diagonal() / (level * found.expected))


def _heavy_tailed(residual: Floats) -> bool:
    """Whether the kurtosis lies over two standard errors above the normal law's."""
    squares = residual**2
    kurtosis = (squares @ squares) * len(squares) / max(squares.sum() ** 2, 1e-200)
    return bool(kurtosis > 3 + 2 * np.sqrt(24 / len(squares)))
