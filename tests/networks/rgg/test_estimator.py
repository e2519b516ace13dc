"""The default method of the geometric model."""

import pickle

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import block_diag, triu

from ergode.core.errors import InputError
from ergode.core.stats import sphere
from ergode.io import read_edges
from ergode.networks import GrowingGraph, MarkovRGG, NoGeometryError, simulate_rgg
from ergode.networks.evaluation.replay import Replay
from ergode.networks.rgg import THESIS_PAIRS, heaviside, posterior_links, rayleigh, rising_latitude
from ergode.networks.rgg.forecast import GeometricForecaster
from ergode.networks.rgg.jumps import jump_test
from ergode.networks.rgg.walk import mean_jump
from ergode.report import rgg_report

GRID = np.linspace(-1, 1, 2001)[1:-1]


def jump_error(rgg, drawn):
    return np.sqrt(np.mean((rgg.jumps_ - (drawn.positions[1:] * drawn.positions[:-1]).sum(1)) ** 2))


def envelope_error(rgg, envelope):
    return np.sqrt(
        np.average(
            (rgg.envelope_(GRID) - envelope(GRID)) ** 2, weights=sphere.uniform_latitude(GRID, rgg.dimension_)
        )
    )


@pytest.mark.parametrize(("pair", "allowed"), [(0, (0.06, 0.012)), (1, (0.015, 0.09)), (2, (0.012, 0.05))])
def test_the_pairs_of_the_thesis_are_recovered(pair, allowed):
    envelope, latitude = THESIS_PAIRS[pair]
    drawn = simulate_rgg(800, 4, envelope, latitude, rng=pair)
    rgg = MarkovRGG().fit(drawn.graph)
    assert rgg.dimension_ == 4 and rgg.isolated_ and rgg.coordinates_.sum() == 4
    np.testing.assert_allclose(np.linalg.norm(rgg.positions_, axis=1), 1)
    assert envelope_error(rgg, envelope) < allowed[0] and jump_error(rgg, drawn) < allowed[1]
    assert np.sqrt(2 * np.mean((rgg.latitude_(GRID) - latitude(GRID)) ** 2)) < 0.13
    assert np.abs(rgg.predict_links() - posterior_links(drawn.positions, envelope, latitude)).mean() < 0.02
    assert rgg.spectral_gap_ == pytest.approx(sphere.spectral_gap(latitude, 4), abs=0.05)


@pytest.mark.parametrize(
    ("n", "d", "envelope", "sparsity", "allowed"),
    [
        (600, 3, lambda t: 1.0 * (t <= 0), 1, 0.03),
        (600, 2, rayleigh(0.5, 1), 1, 0.07),
        (800, 7, rayleigh(0.25, 3), 1, 0.07),
        (1000, 3, lambda t: 0.1 + 0.2 * t + 0.7 * t**2, 1, 0.09),
        (1500, 3, lambda t: 0.3 + 0.15 * t + 0.5 * t**2, 1, 0.08),
        (1200, 3, lambda t: 1.0 * (t > 0.9), 1, 0.06),
        (6000, 3, heaviside, 0.02, 0.11),
    ],
    ids=["negative", "circle", "seven", "degree two leads", "mixed degrees", "local", "sparse"],
)
def test_degree_one_is_found_wherever_it_stands(n, d, envelope, sparsity, allowed):
    drawn = simulate_rgg(n, d, envelope, rising_latitude, sparsity=sparsity, rng=1)
    for rgg in (MarkovRGG().fit(drawn.graph), MarkovRGG(d).fit(drawn.graph)):
        assert rgg.dimension_ == d and jump_error(rgg, drawn) < allowed


def test_a_flat_region_becomes_a_patch_of_the_sphere():
    points = np.random.default_rng(0).random((600, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    rgg = MarkovRGG().fit(distances < 0.3)
    assert rgg.dimension_ == 3
    assert (
        np.corrcoef(distances.ravel(), np.arccos((rgg.positions_ @ rgg.positions_.T).clip(-1, 1)).ravel())[
            0, 1
        ]
        > 0.95
    )


@pytest.mark.parametrize("dimension", ["auto", 3])
@pytest.mark.parametrize(
    ("k", "ratio", "degree"),
    [(1, 1, 60), (1, 1, 5), (2, 4, 60), (3, 3, 100), (4, 8, 20), (6, 5, 80), (18, 12, 80)],
)
def test_random_graphs_and_block_models_have_no_geometry(draw, k, ratio, degree, dimension):
    with pytest.raises(NoGeometryError, match="No geometry can be identified"):
        MarkovRGG(dimension).fit(draw(800, k, 1 / k, ratio, degree).graph)


@pytest.mark.parametrize("d", [3, 4, 5])
def test_an_even_envelope_has_no_geometry(d):
    graph = simulate_rgg(900, d, np.square, rng=0).graph
    for dimension in ("auto", d):
        with pytest.raises(NoGeometryError, match="even envelope"):
            MarkovRGG(dimension).fit(graph)


@pytest.mark.parametrize(
    "graph",
    [nx.path_graph(2), nx.star_graph(20), nx.complete_graph(30), nx.cycle_graph(9), nx.caveman_graph(3, 20)],
)
@pytest.mark.parametrize("dimension", ["auto", 3, 12])
def test_awkward_graphs_are_refused_in_words(graph, dimension):
    with pytest.raises(NoGeometryError) as caught:
        MarkovRGG(dimension).fit(nx.to_scipy_sparse_array(graph))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("timed", [False, True])
def test_the_level_holds_for_given_orders_and_for_first_appearance(timed):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(100):
        drawn = simulate_rgg(200, 3, rayleigh(4, 1), sparsity=0.5, rng=rng)
        source, target = triu(drawn.graph.adjacency).nonzero()
        graph = GrowingGraph.from_edges(source, target, rng.random(len(source))) if timed else drawn.graph
        pvalues.append(jump_test(graph, drawn.positions[graph.nodes], 39, rng, 1).pvalue)
    assert np.mean(np.less_equal(pvalues, 0.05)) <= 0.1 and 0.4 < np.mean(pvalues) < 0.62


def test_jumps_with_mean_zero_are_still_told_from_chance():
    test = MarkovRGG().fit(simulate_rgg(500, 3, *THESIS_PAIRS[0], rng=0).graph).dynamics_test()
    assert test.pvalue == 0.001 and abs(test.mean_jump) < 0.08 and test.effect_size > 0.05


def test_without_an_order_nothing_is_claimed():
    adjacency = simulate_rgg(300, 3, heaviside, rising_latitude, rng=0).graph.adjacency
    rgg = MarkovRGG().fit(GrowingGraph.from_edges(*adjacency.nonzero()))
    assert np.isnan(rgg.dynamics_test().pvalue) and np.ptp(rgg.predict_links()) < 1e-6


def test_the_backtest_sees_dynamics_only_where_they_are():
    moving, independent = (
        MarkovRGG().fit(simulate_rgg(500, 3, heaviside, latitude, rng=0).graph).backtest()
        for latitude in (rising_latitude, None)
    )
    assert moving.dynamics_help and moving.scores["with dynamics"].auc > 0.7
    assert moving.scores["with dynamics"].calibration_error < 0.1 and not independent.dynamics_help


def test_no_prediction_changes_when_the_future_does():
    past = simulate_rgg(300, 3, heaviside, rising_latitude, rng=0).graph.adjacency.toarray()

    def forecasts(seed, last):
        links = simulate_rgg(300, 3, heaviside, rng=seed).graph.adjacency.toarray()
        links[:270, :270] = past[:270, :270]
        rng, replay, results = np.random.default_rng(0), Replay(GrowingGraph.from_adjacency(links)), []
        forecaster = GeometricForecaster(
            MarkovRGG()._find(replay.stretch(240, 260).known, rng, None).embedding, rng
        )
        for start, stop in ((240, 260), (260, 280)):
            stretch = replay.stretch(start, stop)
            arrivals, nodes = np.tril_indices(min(stop, last + 1), -1)
            kept = arrivals >= stretch.known.n_nodes
            results += forecaster(stretch, arrivals[kept], nodes[kept]).values()
        return np.concatenate(results)

    assert np.array_equal(forecasts(1, 270), forecasts(2, 270))
    assert not np.array_equal(forecasts(1, 272), forecasts(2, 272))


def test_results_do_not_depend_on_threads_and_survive_pickling():
    graph = simulate_rgg(900, 3, *THESIS_PAIRS[1], rng=0).graph
    first, second = MarkovRGG(n_jobs=1).fit(graph), pickle.loads(pickle.dumps(MarkovRGG(n_jobs=3).fit(graph)))
    assert np.array_equal(first.positions_, second.positions_) and np.array_equal(
        first.predict_links(2), second.predict_links(2)
    )


def test_the_published_method_has_the_same_face():
    drawn = simulate_rgg(400, 3, heaviside, rising_latitude, rng=0)
    rgg = MarkovRGG(method="spectral").fit(drawn.graph)
    assert rgg.dimension_ == 3 and jump_error(rgg, drawn) < 0.3 and rgg.dynamics_test().pvalue == 0.001


@pytest.mark.parametrize(
    "options", [{"dimension": 1}, {"dimension": 13}, {"dimension": 3.0}, {"method": "belief"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match="must be"):
        MarkovRGG(**options).fit(np.eye(5, k=1))


def test_two_geometries_without_a_link_between_them_are_refused():
    pieces = [simulate_rgg(300, 3, lambda t: 1.0 * (t > 0.7), rng=seed).graph.adjacency for seed in (0, 1)]
    with pytest.raises(NoGeometryError):
        MarkovRGG().fit(block_diag(pieces))


def test_a_detached_pair_has_no_position_and_the_summary_counts_it():
    adjacency = simulate_rgg(300, 3, lambda t: 1.0 * (t > 0.3), rng=0).graph.adjacency
    rgg = MarkovRGG().fit(block_diag([1 - np.eye(2), adjacency, np.zeros((1, 1))]))
    assert np.flatnonzero(np.isnan(rgg.positions_[:, 0])).tolist() == [0, 1, 302]
    assert len(rgg.jumps_) == 299 and np.isfinite(rgg.predict_links()).all()
    assert np.isfinite(rgg.dynamics_test(99).mean_jump_by_chance)
    summary = rgg.summary()
    assert summary.verdict.startswith("300 of the 303 nodes were placed")
    assert "1 node without a link or 2 nodes cut off" in " ".join(summary.notes)
    assert "nan" not in str(summary)
    assert np.isfinite(rgg.partial_fit(rgg.graph_).positions_[2:-1]).all()


def test_nodes_without_a_link_do_not_bend_the_fit():
    adjacency = simulate_rgg(300, 3, lambda t: 1.0 * (t > 0.3), rng=0).graph.adjacency
    rgg = MarkovRGG().fit(block_diag([adjacency, np.zeros((30, 30))]))
    assert rgg.envelope_([0.5, 0.9]).min() > 0.98 and len(rgg.jumps_) == 299
    assert rgg.predict_links()[300:].max() < 0.01 and rgg.dynamics_test().pvalue > 0.01
    assert np.isnan(rgg.positions_[300:]).all() and np.isfinite(rgg.positions_[:300]).all()
    assert rgg.link_probability(np.arange(30), np.arange(300, 330)).max() < 0.01
    assert "nan°" not in rgg_report(rgg)


@pytest.mark.parametrize("seed", range(4))
def test_a_dimension_that_the_noise_cuts_short_is_flagged_and_the_jumps_are_corrected(seed):
    def latitude(r):
        return np.exp(5 * (r - 1)) * np.sqrt(1 - r**2)

    drawn = simulate_rgg(1000, 4, rayleigh(0.5, 1), latitude, sparsity=0.1, rng=seed)
    rgg = MarkovRGG().fit(drawn.graph)
    assert rgg.dimension_ == 4 or not rgg.isolated_
    assert rgg.jumps_.mean() < 0.6
    assert abs(mean_jump(rgg.positions_, drawn.graph.breaks) - drawn.jumps.mean()) < 0.1


@pytest.mark.parametrize(("n", "d", "threshold"), [(600, 2, 0.98), (1200, 3, 0.95)])
def test_short_links_are_mapped_by_path_lengths(n, d, threshold):
    drawn = simulate_rgg(n, d, lambda t: 1.0 * (t > threshold), rising_latitude, rng=0)
    rgg = MarkovRGG().fit(drawn.graph)
    assert rgg.dimension_ == d and jump_error(rgg, drawn) < 0.1


@pytest.mark.parametrize("seed", range(4))
def test_blocks_of_any_pattern_have_no_geometry(draw, seed):
    pattern = np.random.default_rng(seed).random((5 + seed,) * 2)
    with pytest.raises(NoGeometryError):
        MarkovRGG().fit(draw(600, 5 + seed, 0.2, pattern + pattern.T, 250, seed).graph)


def test_shuffled_times_leave_out_the_jumps_of_a_detached_pair(tmp_path):
    pairs = zip(
        *simulate_rgg(300, 3, lambda t: 1.0 * (t > 0.3), rng=0).graph.adjacency.nonzero(), strict=True
    )
    rows = [f"{i},{j},{i}" for i, j in pairs if i > j]
    (tmp_path / "edges.csv").write_text("\n".join(["source,target,time", *rows, "900,901,100.5"]))
    test = MarkovRGG().fit(read_edges(tmp_path / "edges.csv")).dynamics_test(99)
    assert abs(test.mean_jump_by_chance) < 0.1
