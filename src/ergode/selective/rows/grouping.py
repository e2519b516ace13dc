"""Clusters that only the data show: a column within whose groups both the noise and other columns are alike.

Neither likeness misleads alone, since a variance grows with their product. So a treatment that was drawn at
random makes no clusters. Where both hold for a factor among the predictors, its levels are not left to the
lasso, since those that it leaves out would act as shared noise.

References
----------
- Moulton (1990). An illustration of a pitfall in estimating the effects of aggregate variables on micro
  units. Review of Economics and Statistics 72.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from ergode.core.columns.factorize import factorize
from ergode.core.errors import InputError
from ergode.core.types import Floats, Ints
from ergode.selective.lasso.cox import Cox
from ergode.selective.lasso.identifiers import FEWEST_GROUPS
from ergode.selective.lasso.predictors import NamedColumn
from ergode.selective.rows.spread import Clustered
from ergode.selective.sample import Sample
from ergode.selective.selection import Regression, select

# The levels of the tests of the noise and of the columns, each shared among all that are tested.
_LEVEL, _ALIKE = 0.05, 0.005
# Each grouping that is compared with the columns costs a pass over X.
_MOST_COMPARED = 20
# A column is constant within groups if it is so in this many pairs of rows.
_MOST_PAIRS = 500
# So many first rows show that a rounded measurement is no grouping, without a pass over the rest.
_HEAD = 2000
# Numbers are codes only if this share of another column's variance lies between groups and follows no trend.
_CODED = 0.25


class Grouping(NamedTuple):
    """A column's groups, counted from 0, and by size if it holds `numbers`. `source` is its position.

    Numbers are `measured` if they have fractions or most of them occur once. Such numbers are no codes, but
    may measure something of a whole cluster, such as its altitude.
    """

    name: str
    source: int
    codes: Ints
    numbers: bool
    measured: bool


def groupings(columns: dict[int, NamedColumn]) -> list[Grouping]:
    """The columns with many values that each come in several rows."""
    found = []
    numeric = [column.values[:_HEAD] for column in columns.values() if column.values.dtype.kind in "biuf"]
    head = np.array(numeric, float, order="F").T
    for source, column in columns.items():
        values = column.values
        if values.dtype.kind == "f" and _ties_by_chance(values[:_HEAD], head):
            continue
        levels, (codes,) = factorize([values])
        # A count that is mostly 0 has many values, but is worth only a few groups of equal size.
        sizes = np.bincount(codes)
        effective = len(codes) ** 2 / max(int(sizes @ sizes), 1)
        if FEWEST_GROUPS <= len(levels) <= 0.75 * len(values) and effective > 0.75 * FEWEST_GROUPS:
            numbers = values.dtype.kind in "iuf" and not column.factor
            measured = numbers and bool(np.median(sizes) == 1 or (values > np.floor(values)).any())
            found.append(Grouping(column.name, source, codes, numbers, measured))
    return found


def _ties_by_chance(values: NDArray[np.floating], head: Floats) -> bool:
    """Whether these are fractions whose ties no other column of `head`, the table's first rows, shares."""
    if not (values > np.floor(values)).any():
        return False
    order, shared = np.argsort(values), np.arange(head.shape[1])
    ties = np.flatnonzero(values[order[1:]] == values[order[:-1]])
    for tie in ties[:: len(ties) // 20 + 1]:
        if len(shared := shared[head[order[tie], shared] == head[order[tie + 1], shared]]) < 2:
            return True
    return not len(ties)


def find_clusters(
    sample: Sample, model: Regression, candidates: list[Grouping], sources: Ints
) -> tuple[Grouping, Regression] | None:
    """The grouping that raises a variance most, if any does, and the model that allows for it.

    That model has a shift for each level of a factor if it can, and otherwise takes the groups as clusters.
    `sources` are those of the sample's columns.
    """
    response = model.family.risk.times if isinstance(model.family, Cox) else model.y
    kept, noises = model.problem.kept, {}

    def rest(source: int | None) -> Regression:
        return model.without((sources[kept] == source) & ~sample.free[kept])

    @cache
    def residuals(source: int | None) -> tuple[Floats, Floats]:
        residual, weights = (fitted := rest(source)).residuals(select(fitted, None).coef)
        return residual - residual.mean(), weights

    for k, grouping in enumerate(candidates):
        # A factor's indicators would absorb the groups' noise, and share it with the groups' own columns.
        factor = not grouping.numbers and grouping.source in sources
        with suppress(InputError):
            noises[k] = residuals(grouping.source if factor else None)
    pvalues, effects = {k: _noise_pvalue(candidates[k], noise[0]) for k, noise in noises.items()}, {}
    for k in sorted(pvalues, key=pvalues.__getitem__)[:_MOST_COMPARED]:
        grouping = candidates[k]
        if (
            pvalues[k] < _LEVEL / len(candidates)
            and not _cuts(response, grouping.codes)
            and (not grouping.measured or _has_own_column(sample, kept, grouping, sources))
        ):
            correlation = Clustered(grouping.codes).correlation(*noises[k])
            effects[k] = correlation * _likeness(model, grouping, sources)
    if not any(effects.values()):
        return None
    best = candidates[max(effects, key=effects.__getitem__)]
    if (
        not best.numbers
        and best.source in sources[kept]
        and (fixed := _with_shifts(sample, model, best, sources))
    ):
        return best, fixed
    return best, replace(model if best.numbers else rest(best.source), rows=Clustered(best.codes))


def _with_shifts(sample: Sample, model: Regression, grouping: Grouping, sources: Ints) -> Regression | None:
    """The model with the factor's levels as fixed effects, unless they cannot be fitted."""
    problem = model.problem
    if _has_own_column(sample, problem.kept, grouping, sources):
        return None
    levels = np.flatnonzero(sources[problem.kept] == grouping.source)
    sizes = np.asarray((sample.values[:, problem.kept[levels]] != 0).sum(0))
    loads, dropped = problem.loads.copy(), np.zeros(len(problem.kept), np.bool_)
    # A shift for a single row would leave no residual to show its noise.
    loads[levels], dropped[levels] = 0.0, sizes == 1
    fixed = replace(model, problem=replace(problem, loads=loads)).without(dropped)
    with suppress(InputError):
        _ = fixed.start
        return fixed
    return None


def _has_own_column(sample: Sample, kept: Ints, grouping: Grouping, sources: Ints) -> bool:
    """Whether another column is constant within the groups, and does more than number them."""
    codes = grouping.codes
    leaders = np.empty(codes.max() + 1, np.intp)
    leaders[codes] = np.arange(len(codes))
    rows = np.flatnonzero(leaders[codes] != np.arange(len(codes)))
    rows = rows[:: len(rows) // _MOST_PAIRS + 1]
    same = (sample.values[rows] == sample.values[leaders[codes[rows]]]).all(0)
    for j in kept[same[kept] & (sources[kept] != grouping.source)]:
        values, steps = sample.values[rows, j], np.diff(np.sort(sample.values[leaders, j]))
        # A column that seldom varies can be constant in these rows by chance.
        if np.count_nonzero(values != np.median(values)) >= FEWEST_GROUPS and (steps != 1).any():
            return True
    return False


def _cuts(response: Floats, codes: Ints) -> bool:
    """Whether the groups are ranges of the response, as grades are of a score."""
    order = np.lexsort([codes, response])
    return bool(np.count_nonzero(np.diff(codes[order])) == codes.max() < len(np.unique(response)) - 1)


def _noise_pvalue(grouping: Grouping, residual: Floats) -> float:
    totals = np.bincount(grouping.codes, residual).astype(float)[:, None]
    return float(_variance_analysis(grouping, totals, np.array([residual @ residual]))[1][0])


def _likeness(model: Regression, grouping: Grouping, sources: Ints) -> float:
    """The most that another column's variance grows for each unit of the noise's correlation, or 0."""
    design, kept, n_rows = model.problem.design, model.problem.kept, len(model.y)
    others = np.flatnonzero(sources[kept] != grouping.source)
    sizes = np.bincount(grouping.codes)
    totals = Clustered(grouping.codes).totals(design, np.ones(n_rows))[:, others]
    # The design's columns have a mean square of 1, and are centred only if there is an intercept.
    means = totals.sum(0) / n_rows
    totals, squares = totals - np.outer(sizes, means), np.maximum(n_rows * (1 - means**2), 1e-9)
    shares, pvalues = _variance_analysis(grouping, totals, squares)
    alike = pvalues < _ALIKE / max(len(others), 1)
    # A column that only numbers the groups is the grouping over again.
    steps = np.diff(np.sort(totals / sizes[:, None], axis=0), axis=0)
    alike &= np.ptp(steps, axis=0) > 1e-9
    # Other columns follow a measurement such as age smoothly, while neighbouring codes are unrelated.
    if grouping.numbers:
        parts = totals**2 / sizes[:, None] / squares
        # The most extreme group is left out, since it may be an outlier.
        alike &= (shares - parts.max(0) >= _CODED) & (shares >= parts.sum(0) / 2)
    return float(((totals**2).sum(0) / squares)[alike].max(initial=1.0)) - 1


def _variance_analysis(grouping: Grouping, totals: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """For centred columns with these totals by group and sums of squares: the share of the variance that
    lies between groups, apart from a cubic trend along a grouping's numbers, and its F test's p-value."""
    sizes = np.bincount(grouping.codes)
    roots, n_rows = np.sqrt(sizes)[:, None], len(grouping.codes)
    ranks = (sizes.cumsum() - sizes / 2) / n_rows - 0.5
    trend = np.linalg.qr(roots * np.vander(ranks, 4 if grouping.numbers else 1))[0]
    between = ((totals / roots) ** 2).sum(0)
    df, df_within = len(sizes) - trend.shape[1], n_rows - len(sizes)
    rough = np.maximum(between - ((trend.T @ (totals / roots)) ** 2).sum(0), 0.0) / df
    within = np.maximum(squares - between, 1e-12 * squares + 1e-200) / df_within
    return (rough - within) * df / squares, fdtrc(df, df_within, rough / within)
