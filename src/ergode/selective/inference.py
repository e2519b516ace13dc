"""P-values and intervals for the columns that the lasso selects."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ergode.core.errors import InputError, check_choice, check_positive, check_share
from ergode.core.options import spell_options
from ergode.core.stats.families import GAUSSIAN, Family, family_named
from ergode.core.types import Floats, Ints, Seed
from ergode.selective.factors import factor_tests
from ergode.selective.findings import Findings
from ergode.selective.lasso.cox import cox_family
from ergode.selective.lasso.response import check_row_labels, read_response, read_times
from ergode.selective.pivots.gaussian import gaussian_findings
from ergode.selective.pivots.glm import glm_findings
from ergode.selective.pivots.splitting import split_findings
from ergode.selective.readings import Reading, under_both_readings
from ergode.selective.result import LassoInference, in_users_units
from ergode.selective.rows.layout import Layout, read_layout
from ergode.selective.rows.serial import Treatment, treat_rows
from ergode.selective.rows.spread import Unequal
from ergode.selective.sample import Sample
from ergode.selective.selection import MOST_FOLLOWED, Regression, Selection, select

_FAMILIES = "gaussian", "logistic", "binomial", "poisson", "cox"


def lasso_inference(
    X: Any,
    y: Any,
    penalty: float | str | None = None,
    family: str | None = None,
    sigma: float | None = None,
    fit_intercept: bool = True,
    standardize: bool = True,
    condition_on: str = "support",
    *,
    covariates: Any = None,
    event: Any = None,
    cluster: Any = None,
    time: Any = None,
    errors: str = "auto",
    method: str = "auto",
    randomize: bool | float = False,
    split: float | None = None,
    rng: Seed = 0,
) -> LassoInference:
    """Post-selection inference by the polyhedral method: p-values and intervals given the lasso's choice.

    The target is each selected column's coefficient in the model of the selected columns. Unequal noise
    and serial dependence are looked for and allowed for.

    Parameters
    ----------
    X : array, sparse matrix, data frame or mapping of columns, of shape (n_rows, n_columns)
        Columns of text or categories are factors. Named columns that are row counters, ids or dates are no
        predictors.
    y : array of shape (n_rows,)
        Numbers, any two values, counts or times, as `family` asks.
    penalty : float or "cv", optional
        λ in ``summed loss + λ‖β‖₁``, where the Gaussian loss is ½‖y - Xβ‖²: n_rows times glmnet's lambda or
        scikit-learn's alpha. It must not be tuned on y. By default it is a number from X times the noise's
        standard deviation. ``"cv"`` cross-validates it on one part of a split.
    family : {"gaussian", "logistic", "poisson", "cox"}, optional
        By default Cox with `event`, or where y is named like a time and X has a status column, and otherwise
        Gaussian.
    sigma : float, optional
        The Gaussian noise's standard deviation; estimated by default. Giving it says that the noise is
        independent, normal and of that size in every row, and the results are then exact.
    fit_intercept : bool
        Whether there is an intercept, which has no penalty. Cox's model has none.
    standardize : bool
        Whether the penalty acts on columns of standard deviation 1 (root mean square 1 without an
        intercept). Results are in the units of X either way.
    condition_on : {"support", "signs"}
        Take as given the selected columns alone, or their signs too, which lengthens the intervals.
    covariates : sequence of names or of positions from 0, optional
        Columns of X that get no penalty and are always in the model.
    event : array of shape (n_rows,) or str, optional
        Which times in y are events, and not censored: 0 and 1, 1 and 2, or words such as alive and dead. A
        name stands for a column of X, and ``"status=2"`` for its rows with that value.
    cluster : array of shape (n_rows,) or str, optional
        Labels, or the name of their column in X. Rows with the same label may depend on one another.
    time : array of shape (n_rows,) or str, optional
        The order along which to look for serial dependence. By default a column of dates, or the rows' own.
        The rows' own order may be a sorting, so a finding along it must also hold for independent rows.
    errors : {"auto", "independent", "classical"}
        ``"independent"`` looks for no clusters and no serial dependence, but allows for unequal noise.
        ``"classical"`` takes the model's variances as they are.
    method : {"auto", "refit", "one-step"}
        Outside the Gaussian family. The default is the maximum-likelihood refit with a saddlepoint law.
        ``"one-step"`` is Taylor and Tibshirani's procedure as R's selectiveInference runs it: classical,
        given the signs, and off centre for strong effects.
    randomize : bool or float
        Add noise to the response that the lasso sees, so that it has this share of the information; one half
        for True. The intervals are much shorter, and weak effects are selected less often.
    split : float, optional
        Let this share of the rows select, and test on the others. One half with ``penalty="cv"``.
    rng : int or Generator
        Draws the added noise or the split. Nothing else is random.

    References
    ----------
    - Lee, Sun, Sun and Taylor (2016). Exact post-selection inference, with application to the lasso. Annals
      of Statistics 44.
    - Taylor and Tibshirani (2018). Post-selection inference for ℓ1-penalized likelihood models. Canadian
      Journal of Statistics 46.
    - Panigrahi, Fry and Taylor (2022). Exact selective inference with randomization.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 30))
    >>> result = lasso_inference(X, 2 * X[:, 4] + rng.normal(size=200))
    >>> low, high = result.confidence_interval(0.9)
    >>> best = result.pvalue.argmin()
    >>> int(result.selected[best]), bool(low[best] < 2 < high[best])
    (4, True)
    """
    if family is not None:
        check_choice(family := str(family).lower(), "family", _FAMILIES)
    check_choice(condition_on, "condition_on", ("support", "signs"))
    check_choice(method, "method", ("auto", "one-step", "refit"))
    check_choice(errors, "errors", ("auto", "independent", "classical"))
    if isinstance(penalty, str) and penalty == "cv":
        split = 0.5 if split is None else split
    elif penalty is not None:
        penalty = check_positive(penalty, "penalty", " or 'cv'")
    sigma = None if sigma is None else check_positive(sigma, "sigma")
    split = None if split is None else check_share(split, "split", 0.5)
    share = (
        0.5 if randomize is True else None if randomize is False else check_share(randomize, "randomize", 0.5)
    )
    one_step = (
        method == "one-step" and split is None and (event is not None or family not in (None, "gaussian"))
    )
    _check_together(sigma, one_step, errors, split, share, cluster, time)
    errors = "classical" if sigma or one_step else errors
    for column in (y, event, cluster, time):
        check_row_labels(X, column)
    duration = str(getattr(y, "name", None) or "") if family in (None, "cox") and not sigma else ""
    layout = read_layout(
        X, covariates, cluster, time, event, duration=duration, find_dependence=errors == "auto"
    )
    law, response, notes = _response(y, layout, family, sigma)
    predictors, origin, unit = layout.predictors, 0.0, 1.0
    if law is GAUSSIAN:
        origin = float(response[0]) * bool(fit_intercept)
        response = response - origin
        # A power of two changes no digit.
        unit = float(np.ldexp(1.0, np.frexp(np.abs(response).max())[1]))
        response, sigma = response / unit, sigma and sigma / unit
    sample = Sample(
        predictors.values,
        predictors.names,
        layout.free,
        law,
        response,
        bool(fit_intercept),
        bool(standardize),
        origin / unit,
    )

    def read(treated: Treatment) -> Reading:
        model, price = treated.model, penalty / unit if isinstance(penalty, float) else penalty
        # Covariates that were added for serial dependence have no source, and are not shown.
        sources = np.append(predictors.sources, -1)[np.minimum(model.problem.kept, len(predictors.sources))]
        sources[sources == treated.hidden] = -1
        factors = {name: np.flatnonzero(sources == source) for source, name in predictors.factors.items()}
        factors = {name: levels for name, levels in factors.items() if len(levels) > 1}
        if treated.hopeless:
            found = Findings.empty(
                Selection(model, model.start, model.problem.loads, np.inf, True), condition_on, "refit"
            )
            found = replace(found, selected=found.selected[:0], lasso=found.lasso[:0])
        elif split is not None:
            found = split_findings(model, price, split, np.random.default_rng(rng), factors)
        else:
            assert not isinstance(price, str)
            chosen = select(model, price, share, np.random.default_rng(rng))
            found = replace(
                selective_findings(chosen, condition_on, one_step), factor_tests=factor_tests(chosen, factors)
            )
        shown = np.flatnonzero(sources[found.selected] >= 0)
        fields = in_users_units(found, model, notes + predictors.notes + treated.notes, unit, shown)
        fields["n_rows"] = len(response)
        result = LassoInference(
            sources[found.selected[shown]],
            **fields,
            rows=treated.words,
            randomized=None if treated.hopeless else share,
            _published=one_step or sigma is not None,
        )
        return Reading(result, model.problem.kept[found.selected[shown]])

    @cache
    def unfiltered() -> Regression:
        return sample.regression(Unequal()).with_products()

    def as_independent(forced: Ints) -> Reading:
        problem = unfiltered().problem
        loads = problem.loads.copy()
        loads[np.flatnonzero(np.isin(problem.kept, forced))] = 0.0
        return read(Treatment(replace(unfiltered(), problem=replace(problem, loads=loads))))

    treatment = treat_rows(sample, layout, errors, sigma)
    reading = read(treatment)
    return under_both_readings(reading, as_independent) if treatment.doubtful else reading.result


def selective_findings(chosen: Selection, given: str, one_step: bool = False) -> Findings:
    """The laws of the selected coefficients, given the support or the signs."""
    crowded = given == "support" and not one_step and len(chosen.selected) > MOST_FOLLOWED
    given = "signs" if crowded or one_step else given
    if chosen.model.family is GAUSSIAN:
        found = gaussian_findings(chosen, given)
    else:
        found = glm_findings(chosen, given, "one-step" if one_step else "refit")
    note = f"With over {MOST_FOLLOWED} columns selected, the results are given their signs too."
    return found.noted(note) if crowded else found


def _check_together(
    sigma: float | None,
    one_step: bool,
    errors: str,
    split: float | None,
    share: float | None,
    cluster: Any,
    time: Any,
) -> None:
    ordered, clustered = (
        {} if value is None else {name: ...} for name, value in (("time", time), ("cluster", cluster))
    )
    noisy = {} if share is None else {"randomize": ...}
    for holds, option, reason, others in (
        (sigma is not None, {"sigma": ...}, "says that the rows are independent", ordered | clustered),
        (errors != "auto", {"errors": errors}, "says that the rows are independent", ordered | clustered),
        (one_step, {"method": "one-step"}, "is the published procedure", ordered | clustered | noisy),
        (split is not None, {"split": ...}, "or a cross-validated penalty holds rows back", noisy),
    ):
        if holds and others:
            raise InputError(
                f"{spell_options(**option)} {reason}, and does not go with {spell_options(**others)}; leave "
                "one out."
            )


def _response(
    y: Any, layout: Layout, family: str | None, sigma: float | None
) -> tuple[Family, Floats, tuple[str, ...]]:
    """The family, the response as the solver takes it, and notes on its coding."""
    n_rows, events = layout.predictors.values.shape[0], layout.events
    family = family or ("gaussian" if events is None else "cox")
    if sigma is not None and family != "gaussian":
        raise InputError(f"sigma belongs to the Gaussian family, and this is {family}; leave it out.")
    if family != "cox":
        if events is not None:
            raise InputError(
                f"{spell_options('event')} belongs to Cox's model, and this is {family}; leave one out."
            )
        return (law := family_named(family)), *read_response(y, n_rows, law)
    notes = (
        ()
        if events is not None
        else (f"No time is taken as censored, since {spell_options('event')} was not given.",)
    )
    events = np.ones(n_rows) if events is None else events
    return cox_family(read_times(y, events), events), events, notes
