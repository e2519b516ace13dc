import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from ergode.chains import autoregressive_chain, u_statistic
from ergode.chains.pairs import ranks
from ergode.core.errors import InputError
from ergode.core.stats.ranks import rank

GINI = 2 / np.sqrt(np.pi)


def normal_chain(n, coefficient, rng, n_chains=None):
    return autoregressive_chain(n, coefficient, noise=np.sqrt(1 - coefficient**2), n_chains=n_chains, rng=rng)


def by_pairs(x, kernel, weight=lambda i, j: 1):
    pairs = list(combinations(range(len(x)), 2))
    return np.average([kernel(x[i], x[j]) for i, j in pairs], weights=[weight(i, j) for i, j in pairs])


@pytest.mark.parametrize("digits", [0, 1, 15])
@pytest.mark.parametrize("n", [7, 64, 700])
def test_rank_statistics_equal_their_peers_with_ties(n, digits):
    rng = np.random.default_rng(n)
    x, y = (2 * rng.normal(size=(2, n))).round(digits)
    labels, w = y > np.median(y), rng.random(n)
    assert u_statistic(x, "kendall", y).statistic == pytest.approx(stats.kendalltau(x, y).statistic)
    assert u_statistic(x, "kendall").statistic == pytest.approx(stats.kendalltau(x, np.arange(n)).statistic)
    weighted = stats.weightedtau(x, y, rank=False, weigher=lambda i: w[i], additive=False).statistic
    assert u_statistic(x, "kendall", y, weights=w).statistic == pytest.approx(weighted)
    area = roc_auc_score(labels, x, sample_weight=w)
    assert u_statistic(x, "auc", labels, weights=w).statistic == pytest.approx(area)
    wins = stats.mannwhitneyu(y[:5], x, method="asymptotic").statistic
    assert u_statistic(x, "wilcoxon", y[:5]).statistic == pytest.approx(wins / (5 * n))
    assert u_statistic(x, "gini").statistic == pytest.approx(abs(x[:, None] - x).sum() / (n * (n - 1)))


def test_average_precision_follows_its_definition():
    x, y = np.random.default_rng(0).integers(12, size=(2, 40))
    terms = [np.sign(x[j] - x[y < y[j]]).mean() for j in range(40) if y[j] > y.min()]
    assert u_statistic(x, "average_precision", y).statistic == pytest.approx(np.mean(terms))
    x = np.random.default_rng(0).permutation(40)
    thesis = 2 * np.mean([(x[:j] < x[j]).mean() for j in range(1, 40)]) - 1
    assert u_statistic(x, "average_precision").statistic == pytest.approx(thesis)


def test_the_influence_is_the_jackknifes():
    x, y = np.random.default_rng(0).normal(size=(2, 300)).round(1)
    y += x
    for project in (
        lambda x, y: ranks.kendall(rank(x), rank(y), None),
        lambda x, y: ranks.average_precision(rank(x), rank(y.clip(-1))),
        lambda x, y: ranks.auc(rank(x), y > 0, None),
    ):
        statistic, influence = project(x, y)
        drops = np.array([statistic - project(np.delete(x, i), np.delete(y, i))[0] for i in range(300)])
        assert np.linalg.norm(drops - influence) < 0.05 * np.linalg.norm(influence)


def test_general_kernels_and_weights_follow_the_definition():
    rng = np.random.default_rng(0)
    x, w, points = rng.normal(size=270), rng.random(270), rng.normal(size=(40, 3))
    for kernel in (lambda a, b: abs(a - b), lambda a, b: a * b * b):
        assert u_statistic(x, kernel).statistic == pytest.approx(by_pairs(x, kernel))
        expected = by_pairs(x, kernel, lambda i, j: w[i] * w[j])
        assert u_statistic(x, kernel, weights=w).statistic == pytest.approx(expected)
    expected = by_pairs(x, lambda a, b: abs(a - b), lambda i, j: 1 / (j - i))
    assert u_statistic(x, "gini", weights=lambda i, j: 1 / (j - i)).statistic == pytest.approx(expected)
    expected = by_pairs(points, lambda a, b: np.exp(-((a - b) ** 2).mean()))
    assert u_statistic(points, rbf_kernel).statistic == pytest.approx(expected)
    singular = by_pairs(x[:60], lambda a, b: np.log(abs(a - b)))
    assert u_statistic(x[:60], lambda a, b: np.log(abs(a - b))).statistic == pytest.approx(singular)


def test_covariates_remove_confounding():
    rng = np.random.default_rng(0)
    z, noise = normal_chain(4000, 0.8, rng, 2)
    group = rng.random(4000) < 1 / (1 + np.exp(-z))
    chance = LogisticRegression(C=1e9, tol=1e-9).fit(z[:, None], group).predict_proba(z[:, None])
    adjusted = u_statistic(z + noise, "wilcoxon", groups=group, covariates=1e6 * z + 1e9)
    weights = 1 / chance[np.arange(4000), group.astype(int)]
    assert adjusted.statistic == pytest.approx(roc_auc_score(group, z + noise, sample_weight=weights), 1e-5)
    assert u_statistic(z + noise, "wilcoxon", groups=group).pvalue < 1e-6 < 0.05 < adjusted.pvalue


@pytest.mark.parametrize("n", [300, 5000])
@pytest.mark.parametrize(("scale", "origin"), [(1e-150, 0), (1e150, 0), (1, 1e7)])
def test_units_and_origin_do_not_matter(n, scale, origin):
    x, y = normal_chain(n, 0.5, 0, 2)
    moved = u_statistic(scale * x + origin, "gini").confidence_interval()
    assert np.divide(moved, scale) == pytest.approx(u_statistic(x, "gini").confidence_interval(), rel=1e-4)
    assert u_statistic(scale * x + origin, "kendall", y).pvalue == u_statistic(x, "kendall", y).pvalue


def test_ranks_tell_apart_values_that_differ_in_their_last_bits():
    x = np.r_[-1e308, 1e308, 1 + np.random.default_rng(0).permutation(999) * 2.0**-52, 0.0, -0.0]
    whole = np.r_[-(2**63), 2**62 + np.random.default_rng(0).permutation(99)]
    for values in (x, whole):
        assert rank(values).in_order.tolist() == (stats.rankdata(values, "dense") - 1).tolist()


def correlated(rng):
    x, noise = normal_chain(2000, 0.8, rng, 2)
    return u_statistic(x, "kendall", 0.6 * x + 0.8 * noise), 2 / np.pi * np.arcsin(0.6)


def labelled(rng):
    state, noise = normal_chain(2000, 0.8, rng, 2)
    return u_statistic(noise + (state > 1), "auc", state > 1), ndtr(0.5**0.5)


def lagged(rng):
    return u_statistic(normal_chain(500, 0.6, rng), np.multiply.outer, weights=lambda i, j: j - i == 1), 0.6


@pytest.mark.parametrize(
    "trial",
    [
        lambda rng: (u_statistic(normal_chain(2000, 0.8, rng), "gini"), GINI),
        lambda rng: (u_statistic(normal_chain(2000, -0.8, rng), "kendall"), 0),
        lambda rng: (u_statistic(normal_chain(2000, 0.8, rng), "average_precision"), 0),
        correlated,
        labelled,
        lagged,
    ],
)
def test_intervals_cover_and_are_not_too_wide(trial):
    rng = np.random.default_rng(1)
    results = [trial(rng) for _ in range(200)]
    truth, (low, high) = results[0][1], np.array([result.confidence_interval() for result, _ in results]).T
    assert 0.91 <= np.mean((low < truth) & (truth < high)) <= 0.995
    assert np.mean(high - low) < 1.45 * 3.92 * np.std([result.statistic for result, _ in results])


@pytest.mark.parametrize("mean", [0, 0.15])
def test_a_degenerate_kernel_gets_the_exact_test(mean):
    """For h = xy the statistic is the squared mean, and Student's test of the mean is the reference."""
    for seed in range(5):
        x = normal_chain(600, 0, seed) + mean
        result = u_statistic(x, np.multiply.outer, alternative="greater")
        assert result.degenerate or mean
        pvalues = np.maximum([result.pvalue, stats.ttest_1samp(x, 0).pvalue], 1e-4)
        score, reference = stats.norm.isf(pvalues / 2)
        assert score == pytest.approx(reference, rel=0.25, abs=0.03)
    assert not u_statistic(normal_chain(600, 0, 0) + 1, np.multiply.outer).degenerate


def test_a_degenerate_kernel_holds_its_level_on_a_chain():
    def cramer_von_mises(a, b):
        return (a * a + b * b) / 2 + 1 / 3 - np.maximum(a, b)

    chains = ndtr(normal_chain(400, 0.6, 2, 150))
    pvalues = [u_statistic(x, cramer_von_mises, alternative="greater").pvalue for x in chains]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_gini_is_degenerate_on_two_equally_likely_values():
    result = u_statistic(normal_chain(3000, 0.8, 0) > 0, "gini", null=0.45)
    low, high = result.confidence_interval()
    assert result.degenerate and result.pvalue < 0.01 and 0.48 < low < 0.5 < high < 0.52


@pytest.mark.parametrize("n", [200, 5000])
def test_the_interval_holds_the_values_that_the_test_keeps(n):
    x = normal_chain(n, 0.3, 0)
    for limit in pickle.loads(pickle.dumps(u_statistic(x, "gini"))).confidence_interval(0.9):
        assert u_statistic(x, "gini", null=limit).pvalue == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("slope", [1, 10, 300])
@pytest.mark.parametrize(("n", "power"), [(2000, 1), (50_000, 3)])
def test_a_real_trend_is_found(slope, n, power):
    assert (
        u_statistic(normal_chain(n, 0.5, 0) + slope * np.linspace(0, 1, n) ** power, "kendall").pvalue < 0.01
    )


def test_no_verdict_has_a_reason():
    walk, other = np.random.default_rng(0).normal(size=(2, 1000)).cumsum(1)
    for result, reason in [
        (u_statistic(walk, "gini"), "too short"),
        (u_statistic(walk[:15], "kendall"), "too short"),
        (u_statistic(walk, "kendall", other), "too short"),
        (u_statistic(walk, "wilcoxon", other), "too short"),
        (u_statistic(walk, np.less.outer), "too short"),
        (u_statistic([1, 2], "gini"), "too short"),
        (u_statistic([1, 2], np.less.outer), "too short"),
        (u_statistic(np.ones(500), "gini"), "same influence"),
        (u_statistic(np.full(500, 0.3), np.multiply.outer), "same influence"),
        (u_statistic(np.diff(walk) - np.diff(walk).mean(), np.multiply.outer), "same influence"),
        (u_statistic(np.diff(walk), "gini", weights=np.arange(999) < 9), "too short"),
        (u_statistic(np.diff(walk), "kendall", weights=np.arange(999) < 9), "too short"),
        (u_statistic(np.ones(500), "kendall"), "constant"),
        (u_statistic(walk, "auc", walk > np.median(walk)), "same order"),
        (u_statistic(np.diff(walk), "auc", np.arange(999) % 200 == 0), "One group"),
    ]:
        assert reason in result.reason and "no verdict" in repr(result)
        assert np.isnan([result.pvalue, *result.confidence_interval()]).all()


def test_data_frames_and_text_labels():
    x, y = normal_chain(300, 0.3, 0, 2)
    for frame in (pd.DataFrame({"x": x, "y": y}), pl.DataFrame({"x": x, "y": y})):
        assert u_statistic(frame, "kendall").pvalue == u_statistic(x, "kendall", y).pvalue
    labels = pd.Series(np.where(y > 0, "yes", "no"))
    assert u_statistic(x, "auc", labels).statistic == pytest.approx(roc_auc_score(labels, x))


def test_a_general_kernel_runs_in_little_memory():
    tracemalloc.start()
    u_statistic(normal_chain(5000, 0.5, 0) + 1, np.multiply.outer)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


X = np.linspace(0, 1, 50)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, np.nan, 2], "gini"), {}, "NaN at index 1"),
        ((["a", "b"], "gini"), {}, "real numbers"),
        ((X, "tau"), {}, "'kendall'"),
        ((X, "gini", X), {}, "takes no y"),
        ((np.sin(np.arange(500) ** 2), "gini"), {"hidden_walk": True}, "against time"),
        ((X, "kendall", X[1:]), {}, "49 values"),
        ((X, "auc", X), {}, "50 labels"),
        ((X, "wilcoxon", X > 0.5), {}, "groups="),
        ((X, "auc", X > 0.5), {"covariates": X}, "overlap"),
        ((X, "gini"), {"weights": -X}, "negative"),
        ((X, "gini"), {"weights": lambda i, j: 0}, "zero for every pair"),
        ((X, lambda a, b: 1.0), {}, "must return a matrix"),
        ((X, lambda a, b: 1 / (a * b)), {}, "positions 0 and 1"),
        ((np.zeros(200_001), np.multiply.outer), {}, "at most 200,000"),
    ],
)
def test_bad_input_is_refused(arguments, options, message):
    with pytest.raises(InputError, match=message):
        u_statistic(*arguments, **options)


def test_slowly_changing_volatility_widens_ginis_interval(monkeypatch):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(300, 2000)) * np.exp(0.15 * normal_chain(2000, 0.99, rng, 300))
    scales = np.exp(0.15 * stats.norm.ppf((np.arange(400) + 0.5) / 400))
    truth = np.sqrt(2 / np.pi) * np.hypot.outer(scales, scales).mean()

    def misses():
        return np.mean([u_statistic(x, "gini", null=truth).pvalue < 0.05 for x in series])

    allowing = misses()
    monkeypatch.setattr("ergode.core.stats.longrun.slow_allowance", lambda power: (1.0, len(power)))
    assert allowing < 0.8 * misses()


@pytest.mark.parametrize("trend", [np.linspace(0, 1, 2000), np.arange(2000) > 1400])
def test_the_allowance_for_slow_components_leaves_real_trends_visible(trend):
    assert u_statistic(trend + np.random.default_rng(0).normal(size=2000), "kendall").pvalue < 0.01


def test_too_many_rows_are_refused_before_they_are_converted():
    with pytest.raises(InputError, match="50,000,000 rows"):
        u_statistic(np.broadcast_to(np.float32(1), 10**12), "gini")


def test_two_samples_with_a_slow_component_are_seldom_told_apart():
    series = 0.05**0.5 * normal_chain(2000, 0.998, 0, 2000) + 0.95**0.5 * normal_chain(2000, 0, 1, 2000)
    assert (
        np.mean([u_statistic(x, "wilcoxon", y).pvalue < 0.05 for x, y in series.reshape(1000, 2, -1)]) < 0.08
    )


def test_two_samples_of_unlike_length_and_memory_keep_level_and_power():
    pairs = list(zip(normal_chain(3000, 0, 0, 300), normal_chain(600, 0.7, 1, 300), strict=True))
    assert 0.005 < np.mean([u_statistic(x, "wilcoxon", y).pvalue < 0.05 for x, y in pairs]) < 0.07
    assert np.mean([u_statistic(x, "wilcoxon", y + 0.5).pvalue < 0.05 for x, y in pairs[:100]]) > 0.7
