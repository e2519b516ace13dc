"""A regression in words."""

from collections.abc import Collection

import numpy as np

from ergode.core.options import spell_options
from ergode.core.summary import ALPHA, Summary, listing, percent, printable, pvalue_in_words
from ergode.curves.regression.model import RegressionModel
from ergode.curves.summary import method_facts, method_notes, number, serial_correlation, span

_MOST_TESTS = 20
# A fit that explains this much more of its own rows than of new ones has both shares stated.
_CHANCE_SHARE = 0.2


def regression_summary(model: RegressionModel, dated: Collection[int]) -> Summary:
    """An input that is `dated` counts days from 1970."""
    fit, data, x, unit = model.inner, model.statistics, model.sample.x, model.coding.unit
    shape = (
        "curve"
        if len(data.levels) == 1 and not data.levels[0]
        else "surface"
        if not any(data.levels)
        else "model"
    )
    verdict = (
        f"A {shape} with about {fit.df:.0f} parameter{'s' * (fit.df >= 1.5)} explains "
        f"{percent(round(model.explained, 3))} of the variance of the response in new data."
    )
    if fit.dependence:
        y, weight = model.sample.y[:, 0], model.sample.weight
        followed = 1 - weight @ (y - fit.mean(x)) ** 2 / (weight @ (y - np.average(y, weights=weight)) ** 2)
        if followed > model.explained + _CHANCE_SHARE:
            verdict = (
                f"A {shape} with about {fit.df:.0f} parameter{'s' * (fit.df >= 1.5)} follows "
                f"{percent(round(float(followed), 3))} of the variance of the response in these rows. "
                "Correlated errors can make such a shape by chance, so in a new series it may explain only "
                f"{percent(round(model.explained, 3))}."
            )
    tests = model.tests if len(model.tests) <= _MOST_TESTS else sorted(model.tests, key=lambda t: t.pvalue)
    facts = [
        ("Rows", f"{data.n:,}"),
        ("Family", _family(model)),
        ("Errors", _errors(model)),
        ("Fitted rate" if data.request.exposed else "Fitted mean", span(fit.mean(x), unit)),
        ("Noise (sd)", span(np.exp(fit.log_variance(x) / 2), unit)),
        *_method(model),
        *(
            (f"Effect of {printable(t.name, 40)}", pvalue_in_words(t.pvalue, 1e-12))
            for t in tests[:_MOST_TESTS]
        ),
    ]
    values = {
        "family": model.fitted.name if model.fitted else "gaussian",
        "explained": model.explained,
        "correlation": fit.dependence.correlation if fit.dependence else 0.0,
        "terms": [{"name": test.name, "pvalue": test.pvalue} for test in model.tests],
        "gaps": [{"input": model.coding.names[g.input], "low": g.low, "high": g.high} for g in model.gaps],
    }
    return Summary("Regression", verdict, tuple(facts), tuple(_notes(model, dated)), values)


def _family(model: RegressionModel) -> str:
    if not model.fitted or not model.fitted.families:
        return "Gaussian"
    words, outcomes = model.fitted.families[0][1].describe(), model.coding.outcomes
    return words + (f"; the mean is the chance of {printable(outcomes[1], 40)}" if outcomes else "")


def _errors(model: RegressionModel) -> str:
    data, dependence = model.statistics, model.inner.dependence
    if dependence:
        order = dependence.order
        along = (
            "in time" if order.input is None else f"along {printable(model.coding.names[order.input], 40)}"
        )
        size = data.n / len(order.rows)
        apart = "one step apart" if size < 1.5 else f"between stretches of about {size:,.0f} rows"
        words = (
            f"correlated {along}: {min(dependence.correlation * (1 - dependence.nugget), 0.99):.2f} {apart}"
        )
        return words + (f", within each of {n:,} series" if (n := np.isinf(order.steps).sum()) > 1 else "")
    if model.method or not (data.single or data.held or (data.plan and data.plan.block is data.total(0))):
        return "taken to be independent" + (
            "" if model.method else ", since sums do not show the rows' order"
        )
    return "no sign of correlation in time" if data.timed else "taken to be independent"


def _method(model: RegressionModel) -> list[tuple[str, str]]:
    if not model.fitted or model.statistics.single:
        return method_facts(model)
    levels = model.statistics.levels
    parts = ["a spline for each number"] * (0 in levels) + ["a shrunken shift for each level"] * any(levels)
    terms = [test.name for test in model.tests[len(levels) :] if test.pvalue < ALPHA]
    facts = [("Method", " and ".join(parts))]
    return facts + [("Interactions", listing(terms, 12) or "none found")] * (len(levels) > 1)


def _notes(model: RegressionModel, dated: Collection[int]) -> list[str]:
    notes, dependence, data = (
        method_notes(model) if model.method else [],
        model.inner.dependence,
        model.statistics,
    )
    for j, low, high, _ in model.gaps:
        ends = (np.datetime64(int(v), "D") if j in dated else number(v, high - low) for v in (low, high))
        notes.append(
            f"There are no data for {printable(model.coding.names[j], 40)} between "
            f"{' and '.join(map(str, ends))}. The fit bridges that gap plainly, with a wide band."
        )
    if dependence and (1 - dependence.cautious) * np.isfinite(dependence.order.steps).sum() < 4:
        notes.append(
            "The errors may be a random walk, which has no mean to return to, so the bands are wide. To "
            "forecast, model each value by the last ones."
        )
    if not (dependence or data.timed) and (correlation := _in_row_order(model)) > 0:
        notes.append(
            f"Successive rows have correlated residuals ({correlation:.2f}). If their order is one of time, "
            f"and not of the response, the bands may be too narrow; give it as {spell_options('time')}."
        )
    if len(model.tests) > _MOST_TESTS:
        notes.append(f"Of {len(model.tests)} terms, the {_MOST_TESTS} with the least p-values are shown.")
    return notes


def _in_row_order(model: RegressionModel) -> float:
    (x, y, weight), fit = model.sample, model.inner
    residuals = (y[:, 0] - fit.mean(x)) * np.exp(-fit.log_variance(x) / 2) * np.sqrt(weight)
    return serial_correlation(residuals[:, None])
