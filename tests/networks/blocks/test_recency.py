"""The factor for how long ago a node arrived."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array

import ergode
from ergode.networks import GrowingGraph, MarkovSBM, simulate_sbm
from ergode.networks.blocks.recency import FLAT, _rates


def chance(lags):
    return 0.003 + 0.5 * np.exp(-lags / 10)


@pytest.fixture(scope="module")
def fading():
    lags = np.arange(1200)[:, None] - np.arange(1200)
    earlier = np.tril(np.random.default_rng(0).random(lags.shape) < chance(np.abs(lags)), -1)
    return 1.0 * (earlier | earlier.T)


def test_the_rates_in_each_bin_are_sums_over_pairs():
    rng, borders = np.random.default_rng(0), np.array([1, 2, 5, 20, 40])
    membership, connectivity, theta = rng.dirichlet([1, 1, 1], 40), rng.random((3, 3)), rng.random(40)
    pairs, arrivals = membership @ connectivity @ membership.T * theta, np.arange(30, 37)
    sums = [[pairs[i, max(i - b + 1, 0) : i - a + 1].sum() for a, b in pairwise(borders)] for i in arrivals]
    np.testing.assert_allclose(_rates(csr_array(membership), connectivity, theta, arrivals, borders), sums)


@pytest.mark.parametrize("steps", [1, 30])
def test_predictions_follow_a_chance_that_fades_with_age(fading, steps):
    sbm, truth = MarkovSBM(1, degree_corrected=False).fit(fading), chance(np.arange(1200)[::-1] + steps)
    predicted = sbm.predict_links(steps)
    assert np.abs(predicted - truth).sum() < 0.2 * truth.sum()
    nodes, chances = sbm.likeliest_links(steps=steps, count=3)
    assert nodes.min() > 1190
    np.testing.assert_allclose(chances, predicted[nodes])


def test_a_backtest_credits_age_to_the_model_and_not_to_its_dynamics(fading):
    gains = MarkovSBM(1).fit(fading[:500, :500]).backtest().gains
    assert gains["preferential attachment"][1] > 3 and abs(gains["without dynamics"][0]) < 0.01


def test_age_can_be_ignored_and_outlasts_saving(fading, tmp_path):
    assert np.ptp(MarkovSBM(1, degree_corrected=False, ignore="age").fit(fading).predict_links()) < 1e-9
    sbm = MarkovSBM(1).fit(fading)
    predicted = sbm.predict_links()
    sbm.save(tmp_path / "model.ergode")
    np.testing.assert_array_equal(ergode.load(tmp_path / "model.ergode").predict_links(), predicted)


@pytest.mark.parametrize("spread", [0, 0.8])
@pytest.mark.parametrize("stay", [0.1, 0.5, 0.98])
def test_the_block_models_own_graphs_show_no_effect(stay, spread):
    transition, connectivity = [[stay, 1 - stay], [1 - stay, stay]], [[0.03, 0.003], [0.003, 0.03]]
    graph = simulate_sbm(1500, transition, connectivity, degree_spread=spread, rng=0).graph
    assert MarkovSBM(2).fit(graph)._model.recency() is FLAT


def test_predictions_follow_an_attachment_that_ignores_the_degree():
    """Early nodes have very unequal degrees, and later arrivals link to all nodes alike."""
    rng, later = np.random.default_rng(0), np.arange(1000, 1500).repeat(6)
    activity = rng.lognormal(0, 1.2, 1000)
    early = rng.choice(1000, (2, 8000), p=activity / activity.sum())
    graph = GrowingGraph.from_edges(*np.hstack([early, [later, rng.integers(later)]]), order="id")
    predicted = MarkovSBM(1).fit(graph).predict_links()
    assert np.abs(predicted - 6 / graph.n_nodes).sum() < 0.25 * 6
