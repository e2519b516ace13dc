"""Serial dependence along time or the rows: finding it, and the regression that is free of it.

It misleads only if the columns persist as well as the noise, so independent rows cost one pass over X.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc, ndtri, stdtr

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.stats.families import GAUSSIAN, LOGISTIC
from ergode.core.summary import printable
from ergode.core.types import Floats, Ints
from ergode.selective.lasso.cox import Cox
from ergode.selective.lasso.design import Matrix
from ergode.selective.lasso.identifiers import FEWEST_GROUPS
from ergode.selective.lasso.noise import stepwise
from ergode.selective.rows.autocorrelation import Whitener, lag_scores, memory, serial_pvalue
from ergode.selective.rows.grouping import find_clusters
from ergode.selective.rows.layout import Layout
from ergode.selective.rows.sorting import PERSISTS, only_rises_or_falls, sort_keys, sorted_runs, wander
from ergode.selective.rows.spread import Clustered, Rows, Unequal
from ergode.selective.sample import Sample
from ergode.selective.selection import Regression, select

FEWEST_ROWS, _FEWEST_RUNS = 15, 5
# The levels of the tests of the noise and of the columns. Independent rows must fail both to be treated.
_LEVEL, _PERSISTENT = 0.05, 0.005
_ENOUGH_BLOCKS, _WAVES = 10, 4
# What the last response keeps of its weight in each running mean of the past, from one row to the next.
_MEMORIES = 0.0, 0.7, 0.93


@dataclass(frozen=True)
class Treatment:
    """A regression whose rows are as its `rows` say, with what was done in a few words and in a note.

    `hopeless` says that the data cannot tell any effect from a coincidence in time. `adjusted` says that
    each row was adjusted for those before it, which biases the estimates of a sorted table.
    `doubtful` says that this was done along an order that no date confirms. `hidden` is the position of a
    factor that was made a covariate after a look at the response, so that its own p-values would not hold.
    """

    model: Regression
    words: str = "independent"
    notes: tuple[str, ...] = ()
    hopeless: bool = False
    adjusted: bool = False
    doubtful: bool = False
    hidden: int = -1


def treat_rows(sample: Sample, layout: Layout, errors: str, sigma: float | None = None) -> Treatment:
    """The regression that allows for the dependence that the layout names or the rows show."""
    if layout.groups is not None:
        return _in_clusters(sample, sample.regression(Clustered(layout.groups)), layout)
    model = sample.regression(Rows() if errors == "classical" else Unequal(), sigma)
    if errors != "auto":
        return Treatment(model)
    found = _serial(sample, model, layout.times, layout.clock)
    possible = list(layout.possible)
    if found.words != "independent":
        # Many unrelated groups, one after another, explain the likeness of neighbours better than a series.
        possible = [each for each in possible if found.doubtful and _stacked(each.codes, model.y)]
    if (clusters := find_clusters(sample, model, possible, layout.predictors.sources)) is None:
        return found
    grouping, rest = clusters
    name = printable(grouping.name, 80)
    if not isinstance(rest.rows, Clustered):
        note = (
            f"The response and other columns both differ between the levels of {name}, so every estimate is "
            f"adjusted for all those levels; {spell_options(covariates=name)} shows their effects too."
        )
        return Treatment(
            rest,
            f"{grouping.codes.max() + 1:,} groups with fixed effects, by {name}",
            (note,),
            hidden=grouping.source,
        )
    found = _in_clusters(sample, rest, replace(layout, groups=grouping.codes, cluster=grouping.name))
    note = (
        f"Rows with the same {name} are alike in their noise and in other columns, so they were taken as "
        f"clusters{' and that column is no predictor' * (rest.problem is not model.problem)}; "
        f"{spell_options(errors='independent')} takes the rows as independent."
    )
    return replace(found, notes=(note, *found.notes))


def _stacked(groups: Ints, y: Floats) -> bool:
    """Whether many groups are each one run of rows, and neighbouring runs are not alike."""
    runs = np.append(0, np.diff(groups) != 0).cumsum()
    return bool(FEWEST_ROWS <= runs[-1] + 1 == groups.max() + 1 and not _runs_persist(y, runs))


def _runs_persist(y: Floats, runs: Ints) -> bool:
    return serial_pvalue(np.bincount(runs, y) / np.bincount(runs)) < _LEVEL


def _in_clusters(sample: Sample, model: Regression, layout: Layout) -> Treatment:
    """Known clusters, crossed with stretches of time if they share shocks, as the units of a panel do."""
    assert layout.groups is not None
    words = f"{layout.groups.max() + 1:,} clusters" + f", by {printable(layout.cluster, 80)}" * bool(
        layout.cluster
    )
    if layout.times is not None and layout.times.max() + 1 >= _FEWEST_RUNS:
        found = _untransformed(sample, model, layout.times.astype(np.intp), layout.clock, False)
        if found is not None:
            return replace(found, words=f"{words}, and {found.words}")
    return Treatment(model, words)


def _serial(sample: Sample, model: Regression, times: Floats | None, clock: str) -> Treatment:
    """`model` is the sample's own regression, and `clock` is what messages call the `times`."""
    if len(sample.y) < FEWEST_ROWS:
        return Treatment(model)
    if times is not None:
        moments, codes = np.unique(times, return_inverse=True)
        if len(moments) < 0.8 * len(times):
            # Several rows have each time, so they form no single series.
            found = (
                _untransformed(sample, model, codes, clock, False) if len(moments) >= FEWEST_ROWS else None
            )
        else:
            # Ties are broken by the columns, so that the order of the file does not matter.
            design = model.problem.design
            order = np.lexsort([np.sin(1e3 * design.predict(np.ones(design.shape[1]))), codes])
            in_order = bool((np.diff(order) > 0).all())
            ordered = sample if in_order else sample.take(order)
            found = _in_order(ordered, model if in_order else ordered.regression(model.rows), clock, True)
            if in_order:
                return found or Treatment(model)
        if found is not None:
            return found
    found = _along_the_rows(sample, model) or Treatment(model)
    return replace(found, doubtful=found.adjusted)


def _along_the_rows(sample: Sample, model: Regression) -> Treatment | None:
    """Nothing says that this order is time, so what a sort by the response put into it must not count."""
    if not _columns_persist(model, False):
        return None
    if (runs := sorted_runs(sample, model)) is not None:
        if runs[-1] + 1 >= FEWEST_GROUPS:
            found = _untransformed(sample, model, runs, "the rows")
            return found and (_as_clusters(model, runs, "that are sorted", "their sorting") or found)
        sample = sample.take(np.lexsort([np.random.default_rng(0).random(len(runs)), runs]))
        model = sample.regression(model.rows)
    found = _in_order(sample, model, "the rows", False)
    return _in_runs(sample, model, found is not None) or found


def _in_runs(sample: Sample, model: Regression, dependent: bool) -> Treatment | None:
    """Clusters that nobody named: runs of rows in which a column is constant, and which are independent.

    Many runs count only if neighbouring rows were found `dependent`. The columns can absorb all the noise
    of a few runs, so that no test shows it. Those count unless they are a sorting or parts of a series.
    """
    design, kept = model.problem.design, model.problem.kept
    assert isinstance(design, Matrix)
    for j in kept[np.argsort(-lag_scores(design, len(kept)))[:20]]:
        values = sample.columns(j[None])[:, 0]
        steps = np.diff(values)
        runs = np.append(0, steps != 0).cumsum()
        if not _FEWEST_RUNS <= (count := int(runs[-1]) + 1) <= len(values) / 2:
            continue
        # A property of the cluster has a new value in nearly every run, unlike an indicator or a score.
        distinct = len(np.unique(values))
        if count >= FEWEST_ROWS:
            grouped = dependent and count <= 1.5 * distinct
        else:
            unsorted = count == distinct and not only_rises_or_falls(steps)
            grouped = unsorted and serial_pvalue(_within(model.y, runs)) > _PERSISTENT
        if grouped:
            name = printable(sample.names[j], 80)
            return _as_clusters(model, runs, f"with the same {name}", name)
    return None


def _within(values: Floats, groups: Ints) -> Floats:
    """The values less the means of their groups."""
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]


def _as_clusters(model: Regression, runs: Ints, which: str, by: str) -> Treatment | None:
    """None if neighbouring runs are alike."""
    if _runs_persist(model.y, runs):
        return None
    note = f"Runs of rows {which} may share noise, so they were taken as clusters. {_unless()}"
    return Treatment(replace(model, rows=Clustered(runs)), f"{runs[-1] + 1:,} clusters, by {by}", (note,))


def _in_order(sample: Sample, model: Regression, clock: str, dated: bool) -> Treatment | None:
    if not _columns_persist(model, dated):
        return None
    if sample.family is GAUSSIAN:
        return _whitened(sample, model, clock)
    return _untransformed(sample, model, np.arange(len(sample.y)), clock)


def _columns_persist(model: Regression, dated: bool) -> bool:
    """Whether neighbouring rows have like columns, and not just because they are sorted by the response."""
    design, size = model.problem.design, len(model.problem.kept)
    assert isinstance(design, Matrix)

    if not (found := _any_persist(lag_scores(design, size))) or dated:
        return found
    keys = [model.y, model.family.risk.times] if isinstance(model.family, Cox) else [model.y]
    ranks = np.searchsorted(np.sort(keys[-1]), keys[-1]) / len(model.y) - 0.5
    given = [ranks**power for power in range(4)] + [key / np.abs(key).max() for key in keys]
    scores = lag_scores(design, size, np.column_stack(given))
    # A series that only rises looks sorted too, but then most columns persist, and not just a sort key.
    if any(map(_looks_sorted, keys)):
        return bool(np.median(scores) > PERSISTS)
    # A sort by something like the response leaves that scattered about a trend, while a series wanders.
    return _any_persist(scores) or wander(keys[-1][:, None], np.ones(len(ranks) - 1, bool))


def _any_persist(scores: Floats) -> bool:
    """Whether one column's autocorrelation stands out, or their mean does."""
    strongest, mean = np.abs(scores).max(), scores.sum() / np.sqrt(len(scores))
    return bool(strongest > -ndtri(_PERSISTENT / 2 / len(scores)) or mean > -ndtri(_PERSISTENT))


def _looks_sorted(key: Floats) -> bool:
    steps = np.diff(key)
    return only_rises_or_falls(steps) or bool(np.count_nonzero(steps) <= min(len(key) / 10, 9))


def _blocks(n_rows: int) -> Unequal:
    return Unequal(np.arange(n_rows) * int(min(np.sqrt(2 * n_rows), 40)) // n_rows)


def _whitened(sample: Sample, model: Regression, clock: str) -> Treatment | None:
    """Cochrane and Orcutt's iteration, with a stepwise fit.

    It starts from the response itself, since a fit on the raw rows would explain the drift by chance.
    """
    pilot = replace(sample, free=sample.free | sort_keys(sample, model))
    fitted: Ints = np.flatnonzero(pilot.free)
    residual = _residual(sample, sample, fitted)
    for _ in range(4):
        trial = _filtered(pilot, Whitener.fit(residual, len(fitted)))
        try:
            regression = trial.regression(model.rows)
        except InputError:
            break
        kept = regression.problem.kept
        before, fitted = fitted, kept[stepwise(regression.problem, regression.y).fitted[: len(kept)]]
        residual = _residual(sample, trial, fitted)
        if np.array_equal(before, fitted):
            break
    if residual @ residual <= 1e-20 * (model.y @ model.y) or serial_pvalue(residual) > _LEVEL:
        return None
    whitener = Whitener.fit(residual, len(fitted))
    filtered = _filtered(sample, whitener)
    finding = f"The noise is serially dependent along {clock}"
    try:
        regression = filtered.regression(_blocks(len(filtered.y)))
    except InputError:
        return _hopeless(model, f"{finding}, and the columns are only trends")
    note = (
        f"{finding}, so the response and the columns were {whitener} before the lasso. The coefficients keep "
        f"their meaning. {_unless()}"
    )
    return Treatment(regression, f"{whitener}, along {clock}", (note,), adjusted=True)


def _unless() -> str:
    return f"If that order means nothing, give {spell_options(errors='independent')}."


def _hopeless(model: Regression, finding: str) -> Treatment:
    note = (
        f"{finding}, so no effect can be told from a coincidence in time, and none is selected. {_unless()}"
    )
    return Treatment(model, "serially dependent", (note,), True)


def _filtered(sample: Sample, whitener: Whitener) -> Sample:
    values = whitener(sample.values)
    if isinstance(values, np.ndarray) and whitener.differenced:
        # The differences of a trend are constant but for rounding.
        rounding = 1e-10 * np.abs(sample.values[-1] - sample.values[0])
        suspects = np.flatnonzero(np.abs(values[-1] - values[0]) <= rounding)
        values[:, suspects[np.ptp(values[:, suspects], axis=0) <= rounding[suspects]]] = 0.0
    return replace(sample, values=values, y=whitener(sample.y))


def _residual(sample: Sample, fitted_on: Sample, columns: Ints) -> Floats:
    """The sample's residuals under least squares on another version of its rows."""
    values = fitted_on.columns(columns)
    values = values - values.mean(0) * sample.intercept
    sizes = np.maximum(np.abs(values).max(0, initial=0.0), 1e-300)
    coef = np.linalg.lstsq(values / sizes, fitted_on.y - fitted_on.y.mean() * sample.intercept)[0] / sizes
    residual = sample.y - sample.columns(columns) @ coef
    return residual - residual.mean()


def _untransformed(
    sample: Sample, model: Regression, codes: Ints, clock: str, in_order: bool = True
) -> Treatment | None:
    """For rows that no filter fits: outside the Gaussian family, or with several at one time.

    Stretches of time serve as clusters, each four times as long as the noise's memory. That leaves the
    estimates as they are, but where the memory is too long for it the past has to enter the model.
    """
    single, kept = codes.max() + 1 == len(codes) and not model.rows.shares_noise, model.problem.kept
    keys = sort_keys(sample, model) if in_order else np.zeros_like(sample.free)
    drift, pvalue = _drift(model, np.flatnonzero(keys[kept]), codes)
    if pvalue < _LEVEL:
        if (first := _for_drift(sample, model, codes, clock, drift)).hopeless:
            return first
        # The columns may explain the drift, but only those count that stand out with it allowed for.
        if not (sure := np.isin(kept, _sure(first.model))).any():
            return first
        drift, pvalue = _drift(model, np.flatnonzero(keys[kept] | sure), codes)
        if pvalue < _LEVEL:
            return _for_drift(sample, model, codes, clock, drift)
    design = model.problem.design
    assert isinstance(design, Matrix)
    if single and _any_persist(lag_scores(design, len(kept)) * ~keys[kept]):
        # These responses say little about their noise, so dependence that went unseen may still matter.
        return Treatment(replace(model, rows=_blocks(len(codes))))
    return None


def _for_drift(sample: Sample, model: Regression, codes: Ints, clock: str, drift: Floats) -> Treatment:
    count = int(np.clip(len(drift) / (4 * memory(drift)), 4, 40))
    if isinstance(model.rows, Clustered):
        # The shocks are only a part of the variance here, so shorter stretches are safe.
        count = min(2 * count, len(drift))
        note = (
            f"Rows that are close along {clock} share noise across clusters, so the standard errors are "
            f"clustered by {count} stretches of time too."
        )
        crossed = replace(model, rows=replace(model.rows, dates=codes, periods=codes * count // len(drift)))
        return Treatment(crossed, f"{count} stretches of {clock}", (note,))
    if len(drift) == len(codes) and count < _ENOUGH_BLOCKS:
        return _given_the_past(sample, model, clock)
    note = (
        f"Rows that are close along {clock} share noise, so {count} stretches of them were taken as "
        f"clusters. {_unless()}"
    )
    return Treatment(
        replace(model, rows=Clustered(codes * count // len(drift))),
        f"{count} clusters, along {clock}",
        (note,),
    )


def _drift(model: Regression, columns: Ints, codes: Ints) -> tuple[Floats, float]:
    """Each time's standardised residual beside some columns, and a p-value for the rows' independence."""
    problem, family = model.problem, model.family
    columns = problem.with_intercept(np.union1d(columns, problem.support(model.start)))
    predictor = problem.design.take(columns).predict(model.fit_on(columns, model.start).coef)
    residual: Floats = model.y - family.moments(predictor)[0]
    groups = model.rows.groups if isinstance(model.rows, Clustered) else None
    # The clusters' own levels are allowed for already, and would only hide a shock that they share.
    residual, spent = (residual, 0) if groups is None else (_within(residual, groups), int(groups.max()))
    sums = np.bincount(codes, residual) / np.sqrt(np.bincount(codes))
    between, within, pvalue = len(sums) - 1, len(codes) - len(sums) - spent, serial_pvalue(sums)
    if within > 0 and (rest := residual @ residual - sums @ sums) > 0:
        pvalue = 2 * min(pvalue, fdtrc(between, within, sums @ sums / between / (rest / within)))
    return sums, pvalue


def _sure(model: Regression) -> Ints:
    """The sample's columns whose coefficients lie further from zero than the best column of noise would."""
    chosen = select(model, None)
    part, fit = model.refit(chosen.coef)
    size = len(chosen.selected)
    if not size or not fit.converged:
        return chosen.selected[:0]
    scale = (chosen.sigma or 1.0) ** 2
    spread = model.rows.spread(part, model.family, model.y, fit.coef, np.linalg.inv(fit.information), scale)
    tails = stdtr(spread.df, -np.abs(fit.coef) / spread.sd)[:size]
    return model.problem.kept[chosen.selected[2 * tails < 0.05 / len(model.problem.kept)]]


def _given_the_past(sample: Sample, model: Regression, clock: str) -> Treatment:
    """Zeger and Qaqish's Markov regression: running means of the earlier responses become covariates."""
    y = sample.y
    rows = Clustered(np.arange(len(y)) * int(min(np.sqrt(len(y)), 40)) // len(y))

    def running(values: Floats) -> Floats:
        kernels = (np.append(0.0, (1 - kept) * kept ** np.arange(150)) for kept in _MEMORIES)
        means = [np.convolve(values - values.mean(), kernel)[: len(values)] for kernel in kernels]
        return np.maximum(values.mean() + np.column_stack(means), 0.0)

    past = running(y)
    if sample.family is not LOGISTIC:
        exposure = running(sample.family.moments(np.full(len(y), np.log(y.mean())))[0])
        past = np.log((past + min(y.mean(), 1.0) / 2) / (exposure + min(y.mean(), 1.0) / 2))
    # A hazard or a rate can wander without bound, and slow waves take up what its past leaves of that.
    waves = np.cos(np.pi * np.outer(np.arange(0.5, len(y)) / len(y), np.arange(1, _WAVES + 1)))
    choices = [past, past[:, ::2], past[:, :1], past[:, 1:2]]
    choices = choices if sample.family is LOGISTIC else [np.column_stack([past, waves]), *choices]
    # Where the past predicts some rows perfectly, less of it has to do.
    for added in choices if np.count_nonzero(np.diff(y)) > 2 or isinstance(sample.family, Cox) else ():
        extended = sample.with_covariates(added, "the earlier responses").regression(rows)
        with suppress(InputError):
            _ = extended.start
            note = (
                f"The response is serially dependent along {clock}, so its earlier values were added as "
                "covariates, and stretches of rows were taken as clusters. An estimate is a column's effect "
                f"given that past. {_unless()}"
            )
            return Treatment(extended, f"given the earlier responses, along {clock}", (note,), adjusted=True)
    return _hopeless(model, f"The response hardly ever changes along {clock}")
