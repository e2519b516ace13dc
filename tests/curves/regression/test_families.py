"""Responses with a bounded range: their family, their bands, and weights and exposure."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from ergode.core.errors import InputError
from ergode.curves import ProjectionRegressor
from ergode.curves.regression.families import Knee, Logit, Support

FAR = np.linspace(-5, 6, 111)


def fit(x, y, *weights, family="auto", **options):
    return ProjectionRegressor(family=family).fit(x.reshape(len(x), -1), y, *weights, **options)


@pytest.mark.parametrize("link", [Logit(-1, 3), Knee(2.0)])
def test_a_link_has_its_inverse_and_its_derivative(link):
    eta = np.linspace(-6, 5, 24)
    np.testing.assert_allclose(link.predictor(link.mean(eta)), eta, atol=1e-9)
    np.testing.assert_allclose((link.mean(eta + 1e-6) - link.mean(eta - 1e-6)) / 2e-6, link.slope(eta), 1e-5)


def test_the_support_of_parts_is_that_of_the_whole():
    y = np.array([0.0, 0, 3, 3, 1, 0, 3])
    parts = [Support.of(part, np.ones(len(part))) for part in np.split(y, [2, 4])]
    assert Support().joined(parts[0]).joined(parts[1]).joined(parts[2]) == Support.of(y, np.ones(7))
    assert parts[0].joined(parts[1]).two_valued


def test_a_logistic_plane_is_that_of_maximum_likelihood():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = rng.random(3000) < expit(X @ [2, 1])
    design = np.column_stack((np.ones(3000), X))
    best = minimize(lambda b: np.logaddexp(0, design @ b).sum() - y @ design @ b, np.zeros(3)).x
    model = fit(X, y)
    assert model.family_ == "binomial" and np.std(model.predict(X) - expit(design @ best)) < 0.01
    low, high = model.confidence_band(10 * X[:200], simultaneous=True)
    assert low.min() >= 0 and high.max() <= 1
    assert model.explained_ == pytest.approx(model.score(X, y), abs=0.01)


def test_separated_outcomes_words_and_other_pairs_of_values():
    x = np.linspace(0, 1, 60)
    words = fit(x, np.where(x > 0.5, "yes", "no"))
    assert words.predict([0.1])[0] < 0.02 and words.predict([0.9])[0] > 0.98
    assert "chance of yes" in str(words.summary()) and words.term_tests()["x0"].pvalue < 0.01
    np.testing.assert_allclose(fit(x, np.sign(x - 0.5)).predict([-9, 0.1, 0.9, 9]), [-1, -1, 1, 1], atol=0.04)


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("count", lambda mean, rng: rng.poisson(mean)),
        ("count", lambda mean, rng: rng.poisson(mean * rng.gamma(2, 0.5, len(mean)))),
        ("positive", lambda mean, rng: mean * rng.lognormal(-0.125, 0.5, len(mean))),
        ("positive", lambda mean, rng: mean * rng.exponential(2, len(mean)) * (rng.random(len(mean)) < 0.5)),
    ],
)
def test_a_decay_stays_positive(family, draw):
    rng = np.random.default_rng(1)
    x = rng.random(1500)
    model, grid = fit(x, draw(np.exp(3 - 4 * x), rng)), np.linspace(0.05, 0.95, 19)
    assert model.family_ == family and family in str(model.summary())
    np.testing.assert_allclose(model.predict(grid), np.exp(3 - 4 * grid), rtol=0.3)
    assert model.confidence_band(FAR, simultaneous=True).low.min() >= 0


def test_overdispersion_and_a_jump_in_counts():
    rng = np.random.default_rng(2)
    x = rng.random(3000)
    model = fit(x, rng.poisson(np.where(x < 0.4, 2, 10) * rng.gamma(4, 0.25, 3000)))
    np.testing.assert_allclose(model.predict([0.38, 0.42]), [2, 10], rtol=0.15)
    np.testing.assert_allclose(model.noise([0.2, 0.7]) ** 2, [2 + 4 / 4, 10 + 100 / 4], rtol=0.2)


def test_a_level_far_from_zero_stays_gaussian():
    rng = np.random.default_rng(3)
    x = rng.random(300)
    assert fit(x, np.rint(100 + 20 * x + 3 * rng.normal(size=300))).family_ == "gaussian"


def test_exposure_gives_rates_and_trials_give_chances():
    rng = np.random.default_rng(4)
    age, years = rng.uniform(20, 80, 400), rng.integers(20, 900, 400)
    rates = fit(age, rng.poisson(years * 0.01 * np.exp((age - 50) / 20)), exposure=years)
    np.testing.assert_allclose(rates.predict([30, 50, 70]), [0.0037, 0.01, 0.0272], rtol=0.12)
    successes = rng.binomial(years, expit((age - 50) / 10))
    for model in (fit(age, successes, family="binomial", exposure=years), fit(age, successes / years, years)):
        assert model.family_ == "binomial"
        np.testing.assert_allclose(model.predict([30, 50, 70]), expit([-2, 0, 2]), atol=0.01)


def test_weights_are_precisions_in_any_unit():
    rng = np.random.default_rng(5)
    x, weight = rng.random(400), rng.choice([1, 400], 400)
    y = np.sin(6 * x) + rng.normal(size=400) / np.sqrt(weight)
    model = fit(x, y, weight)
    assert np.std(model.predict(x) - np.sin(6 * x)) < 0.02 and model.noise([0.5])[0] == pytest.approx(1, 0.15)
    np.testing.assert_allclose(fit(x, y, weight / 1024).predict(x), model.predict(x), atol=1e-6)
    flat = rng.random(400) < 0.3
    assert fit(x, flat, 1000.0 * rng.uniform(1, 3, 400)).df_ < 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"family": "count"}, "cannot be negative"),
        ({"family": "binomial"}, "two values or is a share"),
        ({"family": "weibull"}, "must be one of"),
        ({"exposure": np.zeros(20)}, "no exposure"),
        ({"sample_weight": -np.ones(20)}, "cannot be negative"),
        ({"time": np.arange(19)}, "19 times for 20 rows"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        fit(np.arange(20.0), np.arange(20.0) - 3, **options)


def test_many_binary_rows_whole_and_in_chunks():
    rng = np.random.default_rng(6)
    X = rng.random((90_000, 2))
    truth = expit(2 * np.sin(5 * X[:, 0]) - 2 * X[:, 1])
    y = rng.random(90_000) < truth
    parts = ProjectionRegressor().fit_parts(lambda k: (X[k::2], y[k::2]), range(2))
    for model in (fit(X, y), parts):
        assert model.family_ == "binomial" and np.std(model.predict(X) - truth) < 0.008
    assert "do not show the rows' order" in " ".join(str(parts.summary()).split())
    with pytest.raises(InputError, match="first rows were fitted as binomial"):
        parts.partial_fit(X[:9], np.arange(9))


def test_inputs_that_part_ways_do_not_make_a_count_explode():
    rng = np.random.default_rng(7)
    X = rng.uniform(0, 10, (300, 1)) + rng.normal(0, 0.3, (300, 2))
    y = rng.poisson(np.exp(X[:, 0] - X[:, 1]) * rng.exponential(3, 300))
    model = fit(X, y)
    assert model.predict([[9, 1]])[0] < 3 * model.predict(X).max() < model.confidence_band([[9, 1]]).high[0]


def test_a_table_of_counts_is_its_rows_and_shares_stay_below_one():
    rng = np.random.default_rng(8)
    x = rng.integers(12, size=600).astype(float)
    y = 1.0 * (rng.random(600) < expit(x / 3 - 2))
    cells, counts = np.unique(np.column_stack((x, y)), axis=0, return_counts=True)
    table, rows = fit(cells[:, 0], cells[:, 1], counts), fit(x, y)
    np.testing.assert_allclose(table.confidence_band(x[:20]), rows.confidence_band(x[:20]), atol=0.06)
    assert table.explained_ == pytest.approx(rows.explained_, abs=0.02)
    shares = fit(x, rng.beta(1 + x**2, 1))
    assert shares.family_ == "binomial" and shares.confidence_band(FAR + 10).high.max() <= 1


def test_the_band_stays_low_over_a_long_run_of_zeros():
    rng = np.random.default_rng(9)
    x = 10 * rng.random(300)
    assert fit(x, rng.poisson(np.exp(3 - x))).confidence_band([8, 9, 10]).high.max() < 0.3


def in_parts(X, y):
    parts = np.array_split(np.arange(len(y)), 3)
    return ProjectionRegressor().fit_parts(lambda rows: (X[rows], y[rows]), parts)


@pytest.mark.parametrize("family", ["binomial", "count", "gaussian"])
def test_a_chunk_with_a_constant_response_does_not_outweigh_the_rest(family):
    rng = np.random.default_rng(10)
    X = np.column_stack((np.linspace(0, 1, 105_000), rng.random(105_000)))
    mean = (X[:, 0] - 0.4).clip(0)
    laws = {
        "binomial": rng.random(len(X)) < mean,
        "count": rng.poisson(mean),
        "gaussian": rng.normal(mean, 0.3 * (mean > 0)),
    }
    model = in_parts(X, 1.0 * laws[family])
    assert model.family_ == family
    np.testing.assert_allclose(model.predict([[0.1, 0.5], [0.6, 0.5], [0.9, 0.5]]), [0, 0.2, 0.5], atol=0.03)


def test_chunks_sorted_by_the_response_are_refused_unless_an_input_sorts_them():
    rng = np.random.default_rng(11)
    X = rng.random((105_000, 2))
    y = X[:, 0] + rng.normal(size=len(X))
    with pytest.raises(InputError, match="sorted by their response"):
        in_parts(X[np.argsort(y)], np.sort(y))
    X = X[np.argsort(X[:, 0])]
    assert in_parts(X, X[:, 0] ** 2).predict([[0.5, 0.5]]) == pytest.approx(0.25, abs=1e-3)


def test_a_stream_that_opens_with_a_constant_block_is_refused_and_can_go_on():
    rng = np.random.default_rng(12)
    X = rng.random((530_000, 2))
    model = ProjectionRegressor().partial_fit(X[:100], np.zeros(100))
    with pytest.raises(InputError, match="the same in the first 524,288 rows"):
        model.partial_fit(X, np.zeros(len(X)))
    model.partial_fit(X[:400], 1.0 * (rng.random(400) < 0.5))
    assert model.n_samples_ == 500 and model.family_ == "binomial"


@pytest.mark.parametrize("seed", [5, 9])
def test_scoring_on_many_rows_with_a_dozen_events_does_not_diverge(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((40_000, 2))
    y = 1.0 * (rng.random(len(X)) < 6e-4 * X[:, 0])
    assert fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.25)


def test_chunks_with_an_event_or_two_each_give_the_overall_chance():
    rng = np.random.default_rng(1)
    X = rng.random((200_000, 2))
    y = 1.0 * (rng.random(len(X)) < 1e-4 * X[:, 0])
    model = ProjectionRegressor().fit_parts(lambda rows: (X[rows], y[rows]), np.split(np.arange(len(y)), 5))
    chances = model.predict(X[:5000])
    assert chances.max() < 1e-3 and chances.mean() == pytest.approx(y.mean(), rel=0.15)


def test_the_band_stays_low_over_zeros_with_several_inputs():
    rng = np.random.default_rng(3)
    X, fresh = rng.random((400, 3)), rng.uniform([0.75, 0, 0], 1, (100, 3))
    model = fit(X, rng.poisson(np.exp(3 - 10 * X[:, 0] + X[:, 1])))
    low, high = model.confidence_band(fresh)
    truth = np.exp(3 - 10 * fresh[:, 0] + fresh[:, 1])
    assert high.max() < 0.2 and np.mean((low < truth) & (truth < high)) > 0.7


def test_amounts_that_are_mostly_zero_are_not_drawn_down_by_their_zeros():
    rng, ratios = np.random.default_rng(13), []
    for _ in range(6):
        X = rng.random((600, 4))
        y = rng.exponential(10, 600) * (rng.random(600) < 0.1)
        ratios.append(fit(X, y).confidence_band(X[:100]).high > 1)
    assert np.mean(ratios) > 0.93


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("shape", [lambda x: np.exp(-80 * (x - 0.5) ** 2), lambda x: np.exp(-8 * x)])
def test_nearly_exact_positive_data_stay_positive(shape, noise):
    rng = np.random.default_rng(0)
    x = rng.random(100)
    model = fit(x, 3 * shape(x) * np.exp(noise * rng.normal(size=100)))
    assert model.predict(FAR).min() >= 0
    np.testing.assert_allclose(model.predict(x), 3 * shape(x), atol=0.02)
