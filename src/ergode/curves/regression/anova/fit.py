"""The regression on several inputs or factors: a smoothing-spline ANOVA whose family and terms are chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ergode.core.types import Floats
from ergode.curves.data.rows import Rows
from ergode.curves.data.statistics import RowBatch
from ergode.curves.engine import CurveFit
from ergode.curves.function import Capped, Function, Linked
from ergode.curves.noise import NO_NOISE
from ergode.curves.regression.anova.correlation import correlate, generalised, orders
from ergode.curves.regression.anova.interactions import promising_pairs
from ergode.curves.regression.anova.null import NullFit, null_fitter
from ergode.curves.regression.anova.scoring import (
    Stage,
    fit_stage,
    scored,
    solve_summed,
    telling_rows,
)
from ergode.curves.regression.anova.screening import Screened
from ergode.curves.regression.families import Family, Request, Support, stacked
from ergode.curves.regression.fitted import FamilyVariance, Regression
from ergode.curves.regression.functions import averaged
from ergode.curves.serial import Dependence
from ergode.curves.surface.basis import Basis, Term, Terms
from ergode.curves.surface.fit import (
    OWN_PILOT,
    PILOT_ROWS,
    loosest_clip,
    reduce_block,
    solve_variance,
    variance_basis,
)
from ergode.curves.surface.moments import Moments
from ergode.curves.surface.solve import Surface, solve

# With this many rows, two or three numbers interact freely, which costs little if they need not.
_ROWS_FOR_TENSOR = 200
_ROWS_FOR_ONE_LINK = 10_000

Block = tuple[Moments, ...]
"""Those of each link's working response, or for the Gaussian those of the mean and of the log variance."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A fit to some rows, which also says how further rows are to be summed."""

    name: str
    families: Sequence[Family | None]
    surfaces: Sequence[Surface]
    shares: Sequence[float]
    block: Block
    dependence: Dependence | None = None
    tested: Surface | None = None
    """The fit at the upper bound of the errors' correlation, or with only gross residuals clipped."""
    without: Callable[[Term], list[NullFit]] | None = None

    def reduce(self, rows: Rows, levels: tuple[int, ...], others: Sequence[Block]) -> Block:
        """Each block is linearised at a fit of its own, since it may lie where the first has no data."""
        moments = []
        for family, surface in zip(self.families, self.surfaces, strict=True):
            terms = (surface.moments.basis.terms or Terms(levels))._replace(levels=levels)
            if family is None:
                return reduce_block(rows.x, rows.y, rows.weight, others or [self.block], terms)
            basis = Basis.of(rows.x, terms)
            short, stage = len(rows.y) < OWN_PILOT, None
            if short or np.count_nonzero(rows.y != np.median(rows.y)) < 50:
                stage = scored(basis, rows, Stage(surface, family, rows.y, rows.weight), 0)
            if stage is None or (not short and _overshoots(stage, rows)):
                stage = fit_stage(basis, rows, family, 0, learn=False)
            moments.append(stage.summand)
        return tuple(moments)

    def extended(self, block: Block, seed: int) -> "Plan":
        """Fitted to the sum of all blocks."""
        if block is self.block:
            return self
        parts = zip(self.families, block, self.surfaces, strict=False)
        surfaces = [solve_summed(family, moments, seed, start) for family, moments, start in parts]
        return Plan(self.name, self.families, surfaces, self.shares, block)

    def fitted(self, seed: int, held: Callable[[Function], Function], sample: RowBatch) -> Regression:
        first, families = self.surfaces[0], [family for family in self.families if family]
        df = float(np.dot(self.shares, [surface.df for surface in self.surfaces]))
        mean: Function = first
        if families:
            means = [
                Linked(surface if self.dependence else Screened(surface, family, sample), family.link)
                for surface, family in zip(self.surfaces, families, strict=True)
            ]
            mean = averaged(means, [*self.shares])
            log_variance: Function = FamilyVariance(mean, families[0])
        else:
            log_variance = held(solve_variance(self.block[1], seed + 1))
            if len(sample.y) >= (n := first.moments.basis.n):
                # Fisher scoring overshoots at a gross residual, but no mean square exceeds the largest.
                largest = np.max(sample.weight * (sample.y[:, 0] - first(sample.x)) ** 2)
                log_variance = Capped(log_variance, float(np.log(largest * n / max(n - df, 1) + NO_NOISE)))
        return Regression(
            CurveFit(mean, log_variance, df, dependence=self.dependence),
            self.name,
            [*zip(self.shares, families, strict=False)],
            partial(_same, self.tested or first),
            self.without,
            first.moments.basis.interactions,
        )


def _overshoots(stage: Stage, rows: Rows) -> bool:
    """Whether a step has led to twice the rare events that there are, as one from far too few does."""
    usual = np.median(rows.y)
    return bool(
        0 < 2 * (rows.weight @ np.abs(rows.y - usual)) < rows.weight @ np.abs(stage.mean(rows.x) - usual)
    )


def _same(surface: Surface) -> Surface:
    return surface


def make_plan(
    rows: Rows, levels: tuple[int, ...], time: Floats | None, request: Request, support: Support, seed: int
) -> Plan:
    """The family, the links' shares and the interactions are chosen on rows spread over the data."""
    whole = Basis.of(rows.x, Terms(levels))
    some = telling_rows(rows)
    basis, name = replace(whole, n=len(some.y)), request.evident(support)
    numbers = tuple(j for j, count in enumerate(levels) if not count)
    # Fisher scoring on a product of three splines is too slow for very many rows to be tried unasked.
    slow = len(numbers) == 3 and len(rows.y) > PILOT_ROWS and name not in (None, "gaussian")
    if len(numbers) in (2, 3) and len(rows.y) >= _ROWS_FOR_TENSOR and not slow:
        basis = basis.with_interactions([numbers])
    stages = [fit_stage(basis, some, None, seed)] if name in (None, "gaussian") else []
    if name is None:
        noise = np.sqrt(some.weight / stages[0].precision)
        name = request.chosen(support, some, stages[0].mean(some.x), noise)
    shares: Floats = np.ones(1)
    if name == "gaussian":
        stages = [_with_interactions(stages[0], some, seed)]
    else:
        stages = []
        for family in (families := request.candidates(name, support, rows)):
            terms = Terms(levels, basis.interactions, len(families) > 1 and not stages)
            stages.append(
                fit_stage(replace(basis, terms=terms), some, family, seed, stages[0] if stages else None)
            )
        # A wrong link makes up for itself with interactions, which over many rows take long and gain little.
        stages, shares = _stacked(stages, some, 0.5 if len(rows.y) > _ROWS_FOR_ONE_LINK else 0.0)
        stages, shares = _stacked([_with_interactions(stage, some, seed) for stage in stages], some, 0.0)
    if len(some.y) < len(rows.y):
        stages = [
            fit_stage(replace(s.surface.moments.basis, n=whole.n), rows, s.family, seed, s) for s in stages
        ]
    candidates = orders(whole, rows.x, time)
    first, dependence = correlate(stages[0], rows, candidates, seed)
    tested, without = None, null_fitter(first, rows, candidates, dependence)
    if dependence:
        stages, shares = [first], np.ones(1)
        tested = generalised(first, rows, dependence, dependence.bound, seed).surface
    elif without and first.gaussian:
        tested = _loosely_clipped(first, rows, seed)
    block = tuple(stage.summand for stage in stages)
    if first.gaussian:
        block += (_variance_moments(first, rows, dependence),)
    surfaces = [stage.surface for stage in stages]
    return Plan(
        name,
        [stage.family for stage in stages],
        surfaces,
        shares.tolist(),
        block,
        dependence,
        tested,
        without,
    )


def _loosely_clipped(stage: Stage, rows: Rows, seed: int) -> Surface:
    """Noise that passed for symmetric was clipped closely, which makes an effect of a change of skew."""
    assert stage.gaussian
    mean = stage.gaussian.pilot(rows.x)
    reach = loosest_clip(len(mean)) * np.exp(stage.gaussian.noise(rows.x) / 2) / np.sqrt(rows.weight)
    y = rows.y.clip(mean - reach, mean + reach)
    moments = Moments.of(stage.surface.moments.basis, rows.x, y, stage.precision)
    return solve(moments, seed, 1, start=stage.surface)


def _stacked(stages: list[Stage], rows: Rows, least: float) -> tuple[list[Stage], Floats]:
    """Those with a share of `least` or more, the largest first."""
    predictors, dfs = [stage.surface(rows.x) for stage in stages], [stage.surface.df for stage in stages]
    kept, shares = stacked([stage.family for stage in stages if stage.family], predictors, dfs, rows)
    count = max(int(np.count_nonzero(shares >= least)), 1)
    return [stages[k] for k in kept[:count]], shares[:count] / shares[:count].sum()


def _with_interactions(stage: Stage, rows: Rows, seed: int) -> Stage:
    for _ in range(4):
        if not (pairs := promising_pairs(stage.surface, rows.x, stage.y, stage.precision)):
            break
        basis = stage.surface.moments.basis
        numbers, terms = (
            tuple(j for j, count in enumerate(basis.levels) if not count),
            [*basis.interactions, *pairs],
        )
        if len(numbers) == 3 and sum({*term} <= {*numbers} for term in terms) > 1:
            terms = [numbers, *(term for term in terms if not {*term} <= {*numbers})]
        stage = fit_stage(basis.with_interactions(terms), rows, stage.family, seed, stage)
    return stage


def _variance_moments(stage: Stage, rows: Rows, dependence: Dependence | None) -> Moments:
    """A fit that followed correlated errors has understated them, so their level comes from the last one."""
    assert stage.gaussian
    working = stage.gaussian.log_variance
    if dependence:
        level = np.mean(stage.precision * (stage.y - stage.surface(rows.x)) ** 2)
        working = np.log(level * rows.weight / stage.precision)
    return Moments.of(variance_basis(stage.surface.moments.basis), rows.x, working, np.ones(len(working)))
