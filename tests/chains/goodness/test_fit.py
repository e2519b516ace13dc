import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

from ergode.chains import autoregressive_chain, goodness_of_fit, metropolis_chain
from ergode.chains.laws.law import as_law
from ergode.core.errors import InputError

NORMAL = stats.norm()


def chains(count, coefficient=0.8, n=1000, seed=0):
    return autoregressive_chain(n, coefficient, noise=(1 - coefficient**2) ** 0.5, n_chains=count, rng=seed)


def rejected(runs, law=ndtr):
    return np.mean([goodness_of_fit(x, law).pvalue <= 0.05 for x in runs])


@pytest.fixture(scope="module")
def x():
    return chains(1, n=2000, seed=1)[0]


@pytest.mark.parametrize("coefficient", [-0.8, 0.8, 0.95])
def test_the_level_holds_on_autoregressions(coefficient):
    assert 0.015 <= rejected(chains(300, coefficient)) <= 0.085


def test_the_power_reaches_its_targets():
    assert rejected(chains(200) + 0.3) > 0.6
    assert rejected(chains(200) * 1.3) > 0.9


def test_the_level_holds_for_chains_of_unequal_lengths():
    runs = chains(600, n=900).reshape(200, 3, -1)
    assert 0.01 <= rejected([a, b[:500], c[:150]] for a, b, c in runs) <= 0.09


def test_many_chains_from_one_start_raise_no_false_alarm():
    runs = autoregressive_chain(150, 0.8, noise=0.6, start=1, n_chains=2000, rng=0)
    result = goodness_of_fit(list(runs), NORMAL)
    assert result.pvalue > 0.01 and result.n_dropped > 2000 * 10


def test_a_weak_slow_component_raises_few_false_alarms():
    assert rejected(0.1**0.5 * chains(200, 0.99) + 0.9**0.5 * chains(200, 0, seed=1)) < 0.08
    assert rejected(0.05**0.5 * chains(300, 0.998) + 0.95**0.5 * chains(300, 0, seed=1)) < 0.17


def test_a_narrow_proposal_is_named_and_raises_few_false_alarms():
    runs = metropolis_chain(1000, NORMAL.logpdf, stats.norm(0, 0.5), start=0, n_chains=150, rng=0)
    results = [goodness_of_fit(x, ndtr) for x in runs]
    assert np.mean([result.pvalue <= 0.05 for result in results]) < 0.11
    assert np.mean(["slows down" in str(result.notes) for result in results]) > 0.6


def test_a_chain_in_one_mode_gets_no_verdict_unless_that_mode_is_wrong(x):
    law = stats.Mixture([stats.Normal(mu=-4), stats.Normal(mu=4)])
    stuck = goodness_of_fit(x + 4, law)
    assert np.isnan(stuck.pvalue) and "never cross" in stuck.reason
    assert goodness_of_fit(x / 3 + 4, law).pvalue < 1e-3
    assert goodness_of_fit(x + np.random.default_rng(0).choice([-4, 4], len(x)), law).pvalue > 0.01


@pytest.mark.parametrize(
    "law",
    [
        {"distribution": stats.Normal()},
        {"distribution": stats.norm},
        {"distribution": "normal(0, 1)"},
        {"distribution": lambda x: (1 + math.erf(x / 2**0.5)) / 2},
        {"log_density": lambda x: 1e4 - x**2 / 2},
        {"log_density": lambda x: -np.sum(x**2) / 2},
    ],
)
def test_every_form_of_a_law_gives_the_same_answer(x, law):
    assert goodness_of_fit(x, **law).pvalue == pytest.approx(goodness_of_fit(x, NORMAL).pvalue, rel=0.02)


@pytest.mark.parametrize(
    "law",
    [
        stats.norm(0, 1e-100),
        stats.norm(0, 1e12),
        stats.norm(1e9, 1),
        stats.norm(1e4, 1e-6),
        stats.cauchy(),
        stats.beta(0.5, 0.5),
        stats.gamma(0.1),
        stats.uniform(3, 1e-3),
        stats.pareto(0.7),
    ],
)
def test_a_log_density_is_integrated_at_any_scale_and_origin(x, law):
    draws = law.ppf(ndtr(x))
    assert as_law(None, law.logpdf, None, draws).cdf(draws) == pytest.approx(ndtr(x), abs=1e-5)
    expected = goodness_of_fit(x, NORMAL).pvalue
    assert goodness_of_fit(draws, log_density=law.logpdf).pvalue == pytest.approx(expected, rel=0.02)


def test_mass_far_from_the_draws_is_found(x):
    law = as_law(None, lambda x: np.logaddexp(-(x**2) / 2, np.log(30) - 50 * (x - 500) ** 2), None, x)
    assert law.cdf(np.array([250.0])) == pytest.approx(0.25, abs=1e-4)
    assert goodness_of_fit(x, log_density=lambda x: -1e4 * (x - 1e6) ** 2).pvalue < 1e-12


def test_the_departure_has_its_scale_and_place(x):
    assert goodness_of_fit(x + 0.6, NORMAL).departure.scale == "location"
    assert goodness_of_fit(x * 1.5, NORMAL).departure.scale == "spread"
    draws = np.where((x > 0.4) & (x < 0.6), x + 0.2, x)
    result = goodness_of_fit(draws, NORMAL)
    found = result.departure
    assert result.pvalue < 1e-4 and found.scale.startswith("detail") and 0.2 < found.low < found.high < 1
    assert found.observed == pytest.approx(np.mean((draws > found.low) & (draws <= found.high)), abs=0.003)
    assert found.expected == pytest.approx(ndtr(found.high) - ndtr(found.low), abs=0.003)
    assert "do not follow" in repr(result) and "do not follow" in result._repr_html_()


def test_discrete_laws_keep_the_level_and_have_power(x):
    law = stats.poisson(3)
    counts = np.searchsorted(law.cdf(np.arange(25)), ndtr(chains(120)))
    assert rejected(counts, law) < 0.1 < 0.6 < rejected(counts[:30], stats.poisson(3.8))
    assert goodness_of_fit(counts[0], lambda k: law.cdf(k)).pvalue == pytest.approx(
        goodness_of_fit(counts[0], law).pvalue
    )
    found = goodness_of_fit(x > 0, stats.bernoulli(0.3)).departure
    assert (found.observed, found.expected) == pytest.approx((np.mean(x > 0), 0.3))


def test_draws_made_with_the_default_seed_are_not_tied_to_the_spreading():
    assert goodness_of_fit(np.random.default_rng(0).random(5000) < 0.5, stats.bernoulli(0.5)).pvalue > 0.01


@pytest.mark.parametrize(
    "write", [np.round, lambda x: np.round(4 * x) / 4, np.vectorize(lambda x: float(f"{x:.1g}"))]
)
def test_rounded_draws_are_recognised(write):
    draws = write(chains(1, 0.5, 50_000)[0])
    result = goodness_of_fit(draws, NORMAL)
    assert result.pvalue > 0.01 and "rounded" in result.notes[-1]
    assert goodness_of_fit(draws, NORMAL, resolution=0).pvalue < 1e-6
    assert goodness_of_fit(draws, stats.norm(0.1)).pvalue < 0.01


def test_a_far_start_is_dropped_but_a_later_impossible_draw_rejects(x):
    result = goodness_of_fit(x + 50 * 0.9 ** np.arange(len(x)), NORMAL)
    assert result.pvalue > 0.05 and 20 < result.n_dropped < 100
    assert goodness_of_fit(np.r_[-1, -1, np.exp(x)], stats.lognorm(1)).pvalue > 0.05
    assert goodness_of_fit(np.insert(np.exp(x), 500, -1), stats.lognorm(1)).pvalue == 0
    assert goodness_of_fit(np.insert(x, 1500, 8), NORMAL).departure.scale == "the extremes"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda x: x[:20], "too short"),
        (np.sort, "too short"),
        (np.zeros_like, "never moves"),
        (np.sign, "only 2 values"),
        (lambda x: [x, x], "move together"),
        (lambda x: x.reshape(8, 250), None),
        (lambda x: chains(200, n=100).T, "axis is time"),
        (lambda x: [x[:1000], x[1000:] + 3], "disagree"),
    ],
)
def test_what_cannot_be_judged_gets_a_reason(x, make, reason):
    result = goodness_of_fit(make(x), NORMAL)
    assert np.isnan(result.pvalue) == (reason is not None)
    assert reason is None or reason in result.reason


def test_a_matrix_is_read_along_the_axis_of_time():
    runs = chains(4)
    assert goodness_of_fit(runs.T, NORMAL, axis=0).pvalue == goodness_of_fit(list(runs), NORMAL).pvalue
    with pytest.raises(InputError, match="axis=0"):
        goodness_of_fit(runs.T, NORMAL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the law once"),
        ({"distribution": NORMAL.pdf}, "must be a CDF"),
        ({"distribution": stats.gamma}, "lacks its parameters"),
        ({"distribution": stats.norm(0, -1)}, "not allowed"),
        ({"distribution": stats.multivariate_normal([0, 0])}, "multivariate"),
        ({"log_density": lambda x: -x}, "no finite integral"),
        ({"log_density": NORMAL.logpdf, "support": (1, 0)}, "low < high"),
        ({"log_density": NORMAL.logpdf, "x": [1, 2, 3]}, "whole numbers"),
        ({"distribution": NORMAL, "x": [0, np.nan]}, "NaN at index 1"),
        ({"distribution": NORMAL, "x": ["a", "b"]}, "real numbers"),
        ({"distribution": NORMAL, "simulator": "independent"}, "method='projection'"),
        ({"distribution": NORMAL, "method": "projection"}, "needs simulator"),
    ],
)
def test_mistakes_are_named(x, options, message):
    with pytest.raises(InputError, match=message):
        goodness_of_fit(**{"x": x} | options)


@pytest.mark.parametrize(
    ("law", "stored"),
    [
        (stats.beta(0.05, 0.05), np.float64),
        (stats.gamma(0.005), np.float32),
        (stats.beta(0.1, 0.1), lambda x: [float(f"{value:g}") for value in x]),
    ],
)
def test_draws_that_round_to_a_pole_are_no_misfit(law, stored):
    assert goodness_of_fit(stored(law.rvs(20_000, random_state=0)), law).pvalue > 0.01


def test_draws_that_are_clipped_at_a_pole_are_a_misfit():
    law = stats.gamma(0.5)
    assert goodness_of_fit(np.maximum(law.rvs(3000, random_state=0) - 0.01, 0), law).pvalue < 1e-3


@pytest.mark.parametrize("law", [stats.gamma(0.005), stats.beta(0.05, 0.05)])
def test_a_pole_too_sharp_to_integrate_is_refused(x, law):
    with pytest.raises(InputError, match=r"pole at [01] "):
        goodness_of_fit(law.ppf(ndtr(x)), log_density=law.logpdf)


@pytest.mark.parametrize("half", [1.2, 1.5])
def test_a_chain_in_one_of_two_overlapping_modes_gets_no_verdict(half):
    law = stats.Mixture([stats.Normal(mu=-half), stats.Normal(mu=half)])
    x = chains(1, 0)[0]
    assert "all but miss" in goodness_of_fit(x + half, law).reason
    assert goodness_of_fit(x / 3 + half + 1, law).pvalue < 1e-3
    sides = np.random.default_rng(1).random(len(x))
    assert goodness_of_fit(x + half * np.sign(sides - 0.5), law).pvalue > 0.01
    assert goodness_of_fit(x + half * np.sign(sides - 0.25), law).pvalue < 0.01
