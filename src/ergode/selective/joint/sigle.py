"""The joint test of the columns that a logistic lasso selects (SIGLE)."""

from typing import Any

import numpy as np

from ergode.core.errors import InputError, check_choice, check_count, check_positive
from ergode.core.options import spell_options
from ergode.core.stats.families import LOGISTIC
from ergode.core.types import Floats, Seed
from ergode.selective.joint.annealing import Annealer
from ergode.selective.joint.event import Event, Sample
from ergode.selective.joint.result import Sampler, SigleTest
from ergode.selective.joint.statistics import Ranking, rank
from ergode.selective.lasso.design import LassoProblem
from ergode.selective.lasso.predictors import Predictors
from ergode.selective.lasso.response import check_row_labels, read_response
from ergode.selective.lasso.solver import count_penalty
from ergode.selective.rows.layout import Layout, read_layout
from ergode.selective.rows.serial import treat_rows
from ergode.selective.sample import Sample as Table

MOST_CELLS, MOST_SELECTED, MOST_STATES = 20_000_000, 100, 2**22
# Enumerate unasked when that takes under a second, and keep a default chain to about half a minute.
_QUICK, _PATIENCE = 400_000_000, 100_000_000_000


def sigle_test(
    X: Any,
    y: Any,
    penalty: float | None = None,
    null: Any = None,
    model: str = "saturated",
    fit_intercept: bool = True,
    standardize: bool = True,
    rng: Seed = None,
    *,
    method: str = "auto",
    n_resamples: int = 999,
    n_steps: int | None = None,
    n_jobs: int | None = None,
    errors: str = "auto",
) -> SigleTest:
    """SIGLE: a conditional test of a point null in a logistic model, given the lasso's choice of columns.

    The level holds for any number of independent rows.

    Parameters
    ----------
    X, y, penalty, standardize
        As in `lasso_inference` with ``family="logistic"``.
    null : array, optional
        By default no column matters. In the saturated model, one probability for each row. In the selected
        model, one coefficient for each column, or for each selected column, in the units of X. A single
        number stands for all of them, and either form serves both models where its length tells which it is.
    model : {"saturated", "selected"}
        Compare the selected columns' scores with their null mean, or their refitted coefficients.
    fit_intercept : bool
        With an intercept, the null leaves it free: log odds that differ by a constant are the same null.
    rng : int or Generator, optional
    method : {"auto", "exact", "metropolis", "annealing"}
        Enumerate the event, or run a chain on it for a Besag-Clifford p-value; ``"auto"`` enumerates when
        that is quick. ``"annealing"`` is the published sampler, for up to 24 rows, and only approximate.
    n_resamples : int
        How many of the chain's states the data are ranked among.
    n_steps : int, optional
        The chain's length: by default 100 for each resample, fewer on large data, and 150,000 for annealing.
    n_jobs : int, optional
        The chain's two halves can run side by side. The result does not depend on it.
    errors : {"auto", "independent"}
        By default, rows in which `lasso_inference` would find clusters or serial dependence are refused.

    References
    ----------
    - Duchemin (2022). Growth dynamics of large networks using hidden Markov chains. PhD thesis, Université
      Gustave Eiffel.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 10))
    >>> y = rng.logistic(size=200) < 2 * X[:, 0]
    >>> sigle_test(X, y, rng=0).pvalue < 0.05
    True
    """
    check_choice(model, "model", ("saturated", "selected"))
    check_choice(method, "method", ("auto", "exact", "metropolis", "annealing"))
    check_choice(errors, "errors", ("auto", "independent"))
    check_count(n_resamples, "n_resamples", 1_000_000)
    if n_steps is not None:
        check_count(n_steps, "n_steps", 10**9)
    penalty = None if penalty is None else check_positive(penalty, "penalty")
    check_row_labels(X, y)
    layout = read_layout(X, find_dependence=errors == "auto")
    predictors = layout.predictors
    n_rows, n_columns = predictors.values.shape
    if n_rows * n_columns > MOST_CELLS or n_rows * n_resamples > 50 * MOST_CELLS:
        raise InputError(
            f"The joint test takes up to {MOST_CELLS:,} cells of X and {50 * MOST_CELLS:,} for rows times "
            "resamples; with this much data use lasso_inference alone."
        )
    response, notes = read_response(y, n_rows, LOGISTIC)
    problem = _independent_problem(layout, response, bool(fit_intercept), bool(standardize), errors)
    penalty = penalty or count_penalty(problem, LOGISTIC, response)
    event = Event.of(problem, response, penalty)
    if len(event.selected) > MOST_SELECTED:
        raise InputError(
            f"The lasso selected {len(event.selected)} columns and the joint test takes {MOST_SELECTED}; "
            "raise the penalty."
        )
    columns, scale = problem.kept[event.selected], problem.scale[event.selected]
    logits = _null_logits(null, model, predictors, event, scale)
    method = _settle_method(method, event)
    if n_steps is None:
        usual = min(100 * n_resamples, max(_PATIENCE // event.cost, 3 * n_resamples))
        # So many columns for so few rows leave the chain nowhere to go, and make each step slow.
        crowded = 3 * len(columns) > n_rows > 30
        n_steps = 150_000 if method == "annealing" else n_resamples if crowded else usual
    generator = np.random.default_rng(rng)
    states = event.enumerate() if method == "exact" and len(columns) else None
    sampler = Sampler(event, scale, states, n_resamples, max(n_steps // n_resamples, 1), n_jobs)
    if not len(columns):
        sample, ranking = Sample(response[None] > 0, np.ones(1), 0), Ranking(np.zeros(1), 1.0, 1.0)
    else:
        if method == "annealing":
            sample = Annealer(event).sample(logits, n_steps, generator)
        else:
            sample = sampler.draw(logits, generator)
        ranking = rank(event, sample, model)
    return SigleTest(
        statistic=float(ranking.statistics[sample.observed]),
        pvalue=ranking.pvalue,
        min_pvalue=ranking.min_pvalue,
        selected=predictors.sources[columns],
        names=tuple(predictors.names[j] for j in columns),
        penalty=penalty,
        model=model,
        method=method,
        null_distribution=ranking.statistics,
        null_weights=sample.weights,
        acceptance=sample.acceptance,
        global_null=not logits.any(),
        notes=notes + predictors.notes + problem.notes,
        _sampler=sampler,
    )


def _independent_problem(
    layout: Layout, y: Floats, intercept: bool, standardize: bool, errors: str
) -> LassoProblem:
    values, names = layout.predictors.values, layout.predictors.names
    treated = treat_rows(
        Table(values, names, layout.free, LOGISTIC, y, intercept, standardize), layout, errors
    )
    if treated.words != "independent":
        raise InputError(
            f"The joint test needs independent rows, and these are not ({treated.words}). Use "
            f"lasso_inference, or give {spell_options(errors='independent')} if they are independent."
        )
    return treated.model.problem


def _settle_method(method: str, event: Event) -> str:
    work = event.n_responses() * event.cost
    if method == "auto":
        return "exact" if work <= _QUICK else "metropolis"
    if method == "exact" and (event.n_responses() > MOST_STATES or work > 100 * _QUICK):
        raise InputError(
            f"There are too many responses to enumerate ({MOST_STATES:,} at most, fewer with many rows or "
            "columns); use method='metropolis', whose level is as sure."
        )
    return method


def _null_logits(null: Any, model: str, predictors: Predictors, event: Event, scale: Floats) -> Floats:
    n_rows, n_columns = predictors.values.shape
    if null is None:
        return np.zeros(n_rows)
    try:
        values = np.asarray(null, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not np.isfinite(values).all():
        raise InputError("null must hold finite numbers: probabilities for the rows, or coefficients.")
    shapes: dict[str, tuple[int, ...]] = {"columns": (n_columns,), "selected": (len(scale),)}
    shapes = {"rows": (n_rows,)} | shapes if model == "saturated" else shapes | {"rows": (n_rows,)}
    kind = next((kind for kind, shape in shapes.items() if shape == values.shape), None)
    if values.ndim == 0:
        kind = "rows" if model == "saturated" else "selected"
    if kind == "rows":
        if not ((values > 0) & (values < 1)).all():
            raise InputError(
                "A null for the rows holds probabilities strictly between 0 and 1; for coefficients, use "
                "model='selected'."
            )
        return np.log(values / (1 - values)) + np.zeros(n_rows)
    if kind == "columns":
        return predictors.values @ values
    if kind == "selected" or not len(scale):
        return (values * scale) @ event.rows[: len(scale)] if len(scale) else np.zeros(n_rows)
    raise InputError(
        f"null has shape {values.shape}; give {n_rows:,} probabilities, or a coefficient for each of the "
        f"{n_columns:,} columns or of the {len(scale)} selected ones."
    )
