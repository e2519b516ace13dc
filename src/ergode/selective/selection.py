"""The lasso's choice: the default penalty, the added noise of a randomised lasso, and the truncation sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.stats.families import GAUSSIAN, POISSON, Family
from ergode.core.summary import listing
from ergode.core.types import Bools, Floats, Ints
from ergode.selective.lasso.design import Design, LassoProblem, Matrix
from ergode.selective.lasso.noise import Noise, estimate_noise, fits_all_columns
from ergode.selective.lasso.solver import LassoFit, fit_lasso, information, match_moments, noise_penalty
from ergode.selective.pivots.line import Lines
from ergode.selective.pivots.randomized import Blur
from ergode.selective.rows.spread import Clustered, Rows

# Following the lasso takes time of the fourth power of the number selected.
MOST_FOLLOWED = 250


@dataclass(frozen=True)
class Regression:
    """What the lasso is run on. A Gaussian `y` is centred if there is an intercept.

    `names` are those of the problem's columns, and `sigma` is the noise level where the user gave it.
    """

    problem: LassoProblem
    names: Sequence[str]
    family: Family
    y: Floats
    rows: Rows
    sigma: float | None = None

    def with_products(self) -> "Regression":
        """With ZᵀZ stored, if the estimate of the noise will need it anyway."""
        design = self.problem.design
        if (
            self.family is not GAUSSIAN
            or self.sigma
            or not isinstance(design, Matrix)
            or not fits_all_columns(design)
        ):
            return self
        design = replace(design, products=design.gram(np.ones(len(self.y))))
        return replace(self, problem=replace(self.problem, design=design))

    def without(self, dropped: Bools) -> "Regression":
        """Without the marked ones among the problem's kept columns."""
        if not dropped.any():
            return self
        problem, rest = self.problem, np.flatnonzero(~dropped)
        columns = problem.with_intercept(rest)
        problem = replace(
            problem,
            design=problem.design.take(columns),
            kept=problem.kept[rest],
            scale=problem.scale[rest],
            loads=problem.loads[columns],
        )
        return replace(self, problem=problem, names=[self.names[j] for j in rest.tolist()])

    def fit_on(self, columns: Ints, start: Floats) -> LassoFit:
        """Maximum likelihood on some columns, from coefficients for all of them."""
        if not len(columns):
            return LassoFit(np.zeros(0), np.zeros(0), np.zeros((0, 0)), True)
        part = self.problem.design.take(columns)
        if self.family is not GAUSSIAN:
            return match_moments(part, self.family, part.correlate(self.y), start[columns])
        gram, target = part.gram(np.ones(len(self.y))), part.correlate(self.y)
        return LassoFit(np.linalg.lstsq(gram, target)[0], target, gram, True)

    def refit(self, coef: Floats) -> tuple[Design, LassoFit]:
        """The columns that `coef` uses, and maximum likelihood on them."""
        columns = self.problem.with_intercept(self.problem.support(coef))
        return self.problem.design.take(columns), self.fit_on(columns, coef)

    def residuals(self, coef: Floats) -> tuple[Floats, Floats]:
        """The residuals and variances of `refit`."""
        part, fit = self.refit(coef)
        mean, weights = self.family.moments(part.predict(fit.coef))
        return self.y - mean, weights

    @cached_property
    def start(self) -> Floats:
        """The fit of the intercept and the covariates alone."""
        problem, coef = self.problem, np.zeros(self.problem.design.shape[1])
        coef[-1] = self.family.baseline(self.y, problem.intercept)
        if len(free := problem.support(coef)):
            fit = self.refit(coef)[1]
            values, vectors = np.linalg.eigh(fit.information)
            if not fit.converged or values[0] < 1e-11 * values[-1]:
                blamed = free[np.abs(vectors[: len(free), 0]) > 0.1 * np.abs(vectors[: len(free), 0]).max()]
                raise InputError(
                    f"The covariates {listing([self.names[j] for j in blamed])} repeat one another or "
                    "predict some rows perfectly; merge rare levels, or leave one out of "
                    f"{spell_options('covariates')}."
                )
            coef[problem.with_intercept(free)] = fit.coef
        return coef


@dataclass(frozen=True)
class Jitter:
    """Normal noise for the response, sized so that the lasso sees `share` of the information.

    Row i has the standard deviation `sd[i]`, and two rows of one cluster have the `correlation`.
    """

    share: float
    drawn: Floats
    sd: Floats
    rows: Rows
    correlation: float

    @classmethod
    def draw(
        cls, share: float, sd: Floats, rows: Rows, correlation: float, rng: np.random.Generator
    ) -> "Jitter":
        noise, sd = rng.standard_normal(len(sd)), sd * np.sqrt((1 - share) / share)
        if isinstance(rows, Clustered):
            shared = rng.standard_normal(rows.groups.max() + 1)[rows.groups]
            noise = np.sqrt(1 - correlation) * noise + np.sqrt(correlation) * shared
        return cls(share, noise * sd, sd, rows, correlation)

    def covariance(self, part: Design) -> Floats:
        """That of the noise in the columns' scores."""
        own = part.gram(self.sd**2)
        if not isinstance(self.rows, Clustered):
            return own
        totals = self.rows.totals(part, self.sd)
        return (1 - self.correlation) * own + self.correlation * totals.T @ totals

    def along(self, part: Design, moves: Floats) -> Blur:
        """The noise on lines along which the scores change by the rows of `moves`, given the rest of it."""
        solved = np.linalg.lstsq(self.covariance(part), moves.T)[0].T
        precision = np.maximum((solved * moves).sum(1), 1e-200)
        return Blur(solved @ part.correlate(self.drawn) / precision, precision**-0.5)


@dataclass(frozen=True)
class Selection:
    """The lasso's solution `coef` under `prices`, one for each column of the design.

    `penalty` is the number that the user gave or would give, and `default` says which.
    """

    model: Regression
    coef: Floats
    prices: Floats
    penalty: float
    default: bool
    noise: Noise | None = None
    jitter: Jitter | None = None

    @cached_property
    def selected(self) -> Ints:
        return self.model.problem.support(self.coef)

    @property
    def columns(self) -> Ints:
        return self.model.problem.with_intercept(self.selected)

    @property
    def seen(self) -> Floats:
        """The response that the lasso saw."""
        return self.model.y if self.jitter is None else self.model.y + self.jitter.drawn

    @property
    def sigma(self) -> float | None:
        return self.model.sigma if self.noise is None else self.noise.sigma

    def truncation(
        self, part: Design, inverse: Floats, sd: Floats, directions: Floats, given: str
    ) -> tuple[Lines, list[Floats]]:
        """Where each estimate keeps the support or the signs, for this inverse information at the lasso."""
        design, family, size = self.model.problem.design, self.model.family, len(self.selected)
        prices = self.prices[self.selected]
        lines = Lines(
            self.coef[self.selected], inverse[:size, :size], prices, sd[:size], directions[:size, :size]
        )
        if given == "signs":
            return lines, lines.given_signs()
        others = np.setdiff1d(np.arange(len(self.model.problem.kept)), self.selected)
        predictor = part.predict(self.coef[self.columns])
        mean, weights = family.moments(predictor)
        scores = design.correlate(self.seen - mean)[others]
        pull = (
            information(design, family, predictor, weights, self.columns)[others] @ inverse[:, :size] * prices
        )

        def others_stay_out(signs: Floats) -> Bools:
            return (np.abs(scores + (signs - lines.signs) @ pull.T) < self.prices[others]).all(1)

        return lines, lines.given_support(others_stay_out)


def select(
    model: Regression,
    penalty: float | None,
    share: float | None = None,
    rng: np.random.Generator | None = None,
) -> Selection:
    """Run the lasso. With a `share`, it sees only so much of the information, through added noise."""
    model = model.with_products()
    problem, family, y = model.problem, model.family, model.y
    start = model.start
    noise = estimate_noise(problem, y) if family is GAUSSIAN and model.sigma is None else None
    chosen = Selection(model, start, problem.loads, 0.0, penalty is None, noise)
    if penalty is None:
        chosen = _by_default(chosen)
    else:
        prices = penalty * problem.loads
        chosen = replace(
            chosen, coef=fit_lasso(problem.design, family, y, prices, start), prices=prices, penalty=penalty
        )
    return chosen if share is None or rng is None else _randomized(chosen, share, rng)


def _by_default(chosen: Selection) -> Selection:
    """The lasso at the penalty that half a column of noise passes, with each score's own variance."""
    model = chosen.model
    problem, family, rows, coef = model.problem, model.family, model.rows, chosen.coef
    used = np.flatnonzero(coef)
    mean, weights = family.moments(problem.design.take(used).predict(coef[used]))
    base = noise_penalty(problem) * (chosen.sigma or float(np.sqrt(weights.mean())))
    shared = rows.correlation(model.y - mean, weights)
    penalty, effects = base, rows.design_effects(problem.design, shared)
    loads = problem.loads * np.sqrt(_beside_covariates(problem))
    for attempt in range(6):
        prices = penalty * loads * np.sqrt(effects)
        coef = fit_lasso(problem.design, family, model.y, prices, coef)
        chosen = replace(chosen, coef=coef, prices=prices, penalty=penalty)
        if type(rows) is Rows or not (shared or family in (GAUSSIAN, POISSON)):
            break
        residual, weights = model.residuals(coef)
        wanted = base * float(
            np.sqrt(rows.excess(problem.design, family, residual, weights, int(np.count_nonzero(coef))))
        )
        if attempt == 0 and shared:
            effects = rows.design_effects(problem.design, rows.correlation(residual, weights))
        elif wanted < 1.1 * penalty:
            break
        penalty = max(wanted, penalty)
    return chosen


def _beside_covariates(problem: LassoProblem) -> Floats | float:
    """The share of each column's mean square that the covariates leave, and so of its score's variance."""
    n_rows, free = problem.design.shape[0], np.flatnonzero(problem.loads == 0)
    if len(free) == problem.intercept:
        return 1.0
    cross = problem.design.cross(np.ones(n_rows), free)
    return np.maximum(1 - (cross * np.linalg.solve(cross[free], cross.T).T).sum(1) / n_rows, 1e-4)


def _randomized(chosen: Selection, share: float, rng: np.random.Generator) -> Selection:
    """The lasso again, with noise like that which the plain lasso's columns leave."""
    # A child stream, since simulated data are often drawn from the very seed that is given here.
    model, rng = chosen.model, rng.spawn(1)[0]
    residual, weights = model.residuals(chosen.coef)
    dispersion = model.rows.dispersion(model.family, residual, weights, int(np.count_nonzero(chosen.coef)))
    sd = (chosen.sigma or np.sqrt(dispersion)) * np.sqrt(weights)
    factor = share**-0.5 if chosen.default else 1.0
    chosen = replace(chosen, prices=chosen.prices * factor, penalty=chosen.penalty * factor)
    design = model.problem.design
    assert isinstance(design, Matrix)
    # Noise can carry a rare outcome's score out of its range, where the lasso has no solution. That is so
    # seldom that drawing again leaves the noise's law as it is.
    for _ in range(5):
        jitter = Jitter.draw(share, sd, model.rows, model.rows.correlation(residual, weights), rng)
        try:
            with np.errstate(over="raise", invalid="raise"):
                coef = fit_lasso(design, model.family, model.y + jitter.drawn, chosen.prices, chosen.coef)
        except (InputError, FloatingPointError, np.linalg.LinAlgError):
            continue
        return replace(chosen, coef=coef, jitter=jitter)
    raise InputError(
        f"With added noise the lasso has no solution of a usable size; raise the penalty, or use "
        f"{spell_options(split=share)} in place of {spell_options('randomize')}."
    )
