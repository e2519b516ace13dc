import numpy as np
import pytest
from scipy import stats

from ergode.networks import GrowingGraph, LinkForecaster
from ergode.networks.forecast.effects import _jackknife, _Memory


def test_effects_and_half_lives_of_a_simulated_model_are_recovered(simulator):
    effects = LinkForecaster().fit(simulator["simulate"](40, 8000, seed=0)[0]).effects_
    for name, truth in simulator["EFFECTS"].items():
        assert abs(effects[name].estimate - truth) < 3 * effects[name].standard_error < 1, name
    for name, truth in simulator["HALF_LIVES"].items():
        assert effects[name].half_life_low / 1.2 < truth < effects[name].half_life_high * 1.2, name
    assert effects["repetition"].half_life_high < 2 * effects["repetition"].half_life_low


def test_a_memory_and_its_slope_match_a_plain_sum():
    rng = np.random.default_rng(0)
    keys, time = rng.integers(5, size=100), np.sort(rng.integers(30, size=100)).astype(float)
    asked, when = rng.integers(7, size=(9, 4)), rng.integers(32, size=(9, 4)).astype(float)

    def plain(half_life):
        counted = (keys == asked[..., None]) & (time < when[..., None])
        return np.log1p((counted * 0.5 ** ((when[..., None] - time) / half_life)).sum(2))

    value, slope = _Memory(keys, time, asked, when)(3.0)
    np.testing.assert_allclose(value, plain(3.0))
    np.testing.assert_allclose(slope, (plain(3 * np.exp(1e-6)) - plain(3.0)) / 1e-6, atol=1e-5)


def test_the_jackknife_over_sources_is_students_test_of_their_means():
    values = np.random.default_rng(0).normal(size=(8, 500)) + np.arange(8)[:, None]
    scores, source = (values - values.mean()).reshape(-1, 1), np.arange(8).repeat(500)
    errors, freedom = _jackknife(scores, np.ones((4000, 1, 1)), source)
    assert errors[0] == pytest.approx(stats.sem(values.mean(1)), rel=1e-4)
    assert freedom[0] == pytest.approx(7)


def test_an_effect_that_never_occurs_is_withheld():
    pairs = np.random.default_rng(0).permutation(np.argwhere(~np.eye(40, dtype=bool)))[:600]
    effects = LinkForecaster().fit(GrowingGraph.from_edges(*pairs.T, range(600))).effects_
    assert np.isnan(effects["repetition"].estimate) and "none of the records" in effects["repetition"].reason
    assert effects["popularity"].estimate == pytest.approx(0, abs=3 * effects["popularity"].standard_error)
    assert np.isnan(effects["popularity"].half_life)
