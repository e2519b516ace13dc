"""Data splitting: some rows choose the penalty and the columns, and the others test them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.stats.families import GAUSSIAN, POISSON
from ergode.core.summary import listing
from ergode.core.types import Floats, Ints
from ergode.selective.factors import added_factor
from ergode.selective.findings import Findings, raised_note
from ergode.selective.lasso.cox import Cox, on_rows
from ergode.selective.lasso.design import Matrix, prepare
from ergode.selective.lasso.noise import estimate_noise
from ergode.selective.lasso.solver import MOST_SELECTED, fit_lasso
from ergode.selective.pivots.glm import Refit
from ergode.selective.pivots.truncated import EVERYWHERE, Truncated
from ergode.selective.rows.spread import Clustered
from ergode.selective.selection import Regression, select

_FOLDS = 5


def split_findings(
    model: Regression,
    penalty: float | str | None,
    share: float,
    rng: np.random.Generator,
    factors: Mapping[str, Ints],
) -> Findings:
    """`share` of the rows select. A `penalty` that is text stands for cross-validation on those."""
    problem, family, names = model.problem, model.family, model.names
    training, testing = (_on_rows(model, rows) for rows in _split(model, share, rng))
    if isinstance(penalty, str):
        rare = len(testing.y) if family in (GAUSSIAN, POISSON) else _rare(testing)
        penalty = _cross_validate(training, min(rare, MOST_SELECTED) // 2)
    # The noise level matters to the selection only through the default penalty.
    sigma = model.sigma or (_own_noise(training) if family is GAUSSIAN and penalty is None else 1.0)
    chosen = select(replace(training, sigma=sigma if family is GAUSSIAN else None), penalty)
    design, coef, timed = testing.problem.design, chosen.coef, isinstance(family, Cox)
    assert isinstance(design, Matrix)
    sizes = np.where(problem.loads > 0, coef, np.inf)
    selected = _estimable(
        design.take(chosen.selected).dense(), chosen.selected, sizes, problem.intercept or timed
    )
    found = replace(
        Findings.empty(chosen, "split", "refit"), selected=selected, lasso=coef[selected], sigma=model.sigma
    )
    whole = " in whole clusters" * model.rows.shares_noise
    found = found.noted(
        f"{len(training.y):,} rows drawn at random{whole} chose the columns, and the other "
        f"{len(testing.y):,} test them."
    )
    if len(lost := np.setdiff1d(chosen.selected, selected)):
        found = found.noted(
            "Selected, but left out because the testing rows cannot tell them from the other columns: "
            f"{listing([names[j] for j in lost])}."
        )
    if not len(selected):
        return found
    columns = problem.with_intercept(selected)
    tests = (
        added_factor(testing, name, np.setdiff1d(columns, levels), levels, coef, model.sigma)
        for name, levels in factors.items()
        if np.isin(levels, selected).any()
    )
    found = replace(found, factor_tests=tuple(test for test in tests if test is not None))
    part, shown = design.take(columns), [names[j] for j in selected]
    if family is GAUSSIAN:
        return _least_squares(found, testing, part, shown)
    refit = Refit(part, shown, testing.family, testing.y, testing.rows, coef[columns])
    fit = refit.maximise()
    spread = refit.spread(fit if fit.converged else refit.one_step())
    return refit.findings(found, fit, spread, [EVERYWHERE] * len(selected))


def _split(model: Regression, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    y, rows = model.y, model.rows
    order = rng.permutation(rows.groups.max() + 1 if isinstance(rows, Clustered) else len(y))
    selects = np.diff(np.floor(share * np.arange(len(order) + 1))) > 0
    if isinstance(rows, Clustered):
        if rows.dates is not None:
            raise InputError(
                "The clusters share noise in time, so no part of them is independent of the rest; use "
                f"{spell_options(randomize=True)} in place of a split or of cross-validation."
            )
        if min(selects.sum(), (~selects).sum()) < 3:
            raise InputError(
                f"Splitting needs 3 clusters in each part; use {spell_options(randomize=True)} instead."
            )
        first = np.isin(rows.groups, order[selects])
        return np.flatnonzero(first), np.flatnonzero(~first)
    if model.family not in (GAUSSIAN, POISSON):
        # Rare outcomes are dealt out evenly. Their number in each part says nothing about the slopes.
        order = order[np.argsort(y[order], kind="stable")]
    return order[selects], order[~selects]


def _rare(model: Regression) -> int:
    """The number of events, or of the rarer outcome."""
    events = np.count_nonzero(model.y)
    return int(events if isinstance(model.family, Cox) else min(events, np.count_nonzero(model.y - 1)))


def _on_rows(model: Regression, rows: Ints, checked: bool = True) -> Regression:
    design = model.problem.design
    assert isinstance(design, Matrix)
    problem = replace(model.problem, design=design.rows(rows))
    part = replace(model, problem=problem, y=model.y[rows], rows=model.rows.take(rows))
    if checked and (len(rows) < 2 * _FOLDS or (model.family is not GAUSSIAN and _rare(part) < 3)):
        raise InputError(
            f"Splitting needs {2 * _FOLDS} rows in each part, and 3 of a rare outcome; leave out split "
            "and penalty='cv', or bring more rows."
        )
    return replace(part, family=on_rows(model.family, rows))


def _own_noise(training: Regression) -> float:
    problem, size = training.problem, len(training.names)
    assert isinstance(problem.design, Matrix)
    own = prepare(
        problem.design.values[:, :size], training.names, problem.intercept, True, problem.loads[:size] == 0
    )
    return estimate_noise(own, training.y - problem.intercept * training.y.mean()).sigma


def _cross_validate(model: Regression, most: int) -> float:
    """The penalty with the least held-out loss, among those that select up to `most` columns."""
    design, family, y, loads = model.problem.design, model.family, model.y, model.problem.loads
    if not (loads > 0).any():
        return 1.0
    fold: Ints = np.argsort(np.argsort(y != 0, kind="stable"))
    fold = (model.rows.groups if isinstance(model.rows, Clustered) else fold) % _FOLDS
    parts = [
        (_on_rows(model, np.flatnonzero(fold != k), False), _on_rows(model, np.flatnonzero(fold == k), False))
        for k in np.unique(fold)
        if not isinstance(family, Cox) or 0 < y[fold == k].sum() < y.sum()
    ]
    mean = family.moments(design.predict(model.start))[0]
    top = float((np.abs(design.correlate(y - mean))[loads > 0] / loads[loads > 0]).max()) * (1 + 1e-6)
    starts = [model.start] * (len(parts) + 1)
    best, least, since = top, np.inf, 0
    for penalty in top * 0.85 ** np.arange(80):
        starts[-1] = whole = fit_lasso(design, family, y, penalty * loads, starts[-1])
        if np.count_nonzero(whole[loads > 0]) > most or since == 6:
            break
        loss = 0.0
        for k, (train, test) in enumerate(parts):
            prices = penalty * len(train.y) / len(y) * loads
            starts[k] = fit_lasso(train.problem.design, train.family, train.y, prices, starts[k])
            loss += test.family.loss(test.problem.design.predict(starts[k]), test.y)
        best, least, since = (float(penalty), loss, 0) if loss < least else (best, least, since + 1)
    return best


def _estimable(values: Floats, chosen: Ints, coef: Floats, intercept: bool) -> Ints:
    """Those of the `chosen` columns, largest coefficient first, that are independent on the testing rows."""
    if len(chosen) + intercept >= len(values):
        raise InputError(
            f"The lasso selected {len(chosen):,} columns, too many for {len(values):,} testing rows; "
            "raise the penalty or lower split."
        )
    values = values - values.mean(0) * intercept
    kept = []
    for j in np.argsort(-np.abs(coef[chosen])):
        if (length := values[:, j] @ values[:, j]) > 1e-8 * len(values):
            values = values - np.outer(values[:, j], values[:, j] @ values / length)
            kept.append(j)
    return np.sort(chosen[kept])


def _least_squares(found: Findings, testing: Regression, part: Matrix, names: list[str]) -> Findings:
    values, y, sigma, size = part.dense(), testing.y, testing.sigma, len(names)
    solver = np.linalg.pinv(values)
    coef, inverse, left = solver @ y, solver @ solver.T, len(y) - values.shape[1]
    level = sigma or float(np.linalg.norm(y - values @ coef) / np.sqrt(left))
    spread = testing.rows.spread(part, GAUSSIAN, y, coef, inverse, level**2)
    df = None if sigma else np.minimum(spread.df[:size], left)
    pivot = Truncated(coef[:size], spread.sd[:size], [EVERYWHERE] * size, df)
    found = replace(
        found, pivot=pivot, naive=pivot, sigma=level, sigma_source="given" if sigma else "held-out"
    )
    return found.noted(*raised_note(spread, level**2 * inverse.diagonal(), names))
