import math
import pickle
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.sparse import csr_array

from ergode.core.errors import InputError
from ergode.core.stats import sphere
from ergode.networks import rgg
from ergode.networks.rgg import THESIS_PAIRS, heaviside, simulate_rgg

T = np.linspace(-1, 1, 41)


def test_the_shapes_are_those_of_equation_3_12():
    (_, first), (smooth, second), (steep, third) = pickle.loads(pickle.dumps(THESIS_PAIRS))
    assert_allclose(first(T), stats.beta(2, 2).pdf(1 - abs(T)) / 2, atol=1e-12)
    assert_allclose(second(T), stats.beta(1, 3).pdf((1 - T) / 2) / 2, atol=1e-12)
    assert_allclose(third(T), stats.beta(2, 2).pdf((1 - T) / 2) / 2, atol=1e-12)
    assert_allclose([smooth(0), steep(0)], np.exp([-1, -2]))
    for d in (2, 3, 10):
        assert quad(rgg.cap_latitude(0.4, d), 0.4, 1)[0] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(("d", "sparsity"), [(2, 1), (4, 0.2), (10, 1)])
def test_links_follow_the_envelope(d, sparsity):
    drawn = simulate_rgg(700, d, lambda t: 0.3 + 0.3 * t, rgg.rising_latitude, sparsity=sparsity, rng=d)
    upper = np.triu_indices(700, 1)
    t, links = (drawn.positions @ drawn.positions.T)[upper], drawn.graph.adjacency.toarray()[upper]
    chances, bins = sparsity * (0.3 + 0.3 * t), np.digitize(t, [-0.5, -0.2, 0, 0.2, 0.5])
    scores = np.bincount(bins, links - chances) / np.sqrt(np.bincount(bins, chances * (1 - chances)))
    assert abs(scores).max() < 4
    assert_allclose((drawn.positions[1:] * drawn.positions[:-1]).sum(1), drawn.jumps, atol=1e-12)


def test_a_step_envelope_gives_the_threshold_graph():
    drawn = simulate_rgg(600, 3, heaviside, rng=0)
    assert (drawn.graph.adjacency.toarray() == (drawn.positions @ drawn.positions.T >= 0) - np.eye(600)).all()
    assert (simulate_rgg(600, 3, heaviside, rng=0).positions == drawn.positions).all()
    assert simulate_rgg(1, 2, heaviside).graph.n_nodes == 1
    assert simulate_rgg(5, 2, lambda t: 0).graph.adjacency.nnz == 0


def test_contaminated_jumps_follow_the_mixture_in_a_large_sparse_graph():
    drawn = simulate_rgg(100_000, 3, heaviside, lambda r: 7 + 7 * r, sparsity=1e-4, contamination=0.3, rng=0)
    assert stats.kstest(drawn.jumps, lambda r: 0.7 * (1 + r) ** 2 / 4 + 0.3 * (1 + r) / 2).pvalue > 0.001
    assert drawn.graph.adjacency.nnz / 100_000 == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"envelope": lambda t: t}, "envelope must be finite and from 0 to 1"),
        ({"envelope": lambda t: math.exp(t - 1)}, "numpy.vectorize"),
        ({"envelope": 0.5}, "must be a function"),
        ({"latitude": lambda r: r * np.nan}, "latitude must be finite"),
        ({"dimension": 1}, "dimension"),
        ({"n_nodes": 0}, "n_nodes"),
        ({"n_nodes": 10**6}, "limit"),
        ({"sparsity": 0}, "sparsity"),
        ({"contamination": 2}, "contamination"),
    ],
)
def test_the_simulator_refuses_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        simulate_rgg(**{"n_nodes": 10, "dimension": 3, "envelope": heaviside} | change)


@pytest.mark.parametrize("d", [2, 3, 10])
@pytest.mark.parametrize(("threshold", "steps"), [(-0.5, 1), (0.8, 3), (0.999, 1), (0.999, 20)])
def test_the_link_curve_matches_simulated_walks(d, threshold, steps):
    rng, latitude = np.random.default_rng(0), rgg.cap_latitude(threshold, d)
    points = sphere.isotropic_walk(sphere.sample_jumps(latitude, 20_000 * steps, d, rng), d, rng)[::steps]
    r = (points[1:] * points[:-1]).sum(1)
    normal = rng.normal(size=(len(r), d - 1))
    sideways = np.sqrt((1 - r**2).clip(0)) * normal[:, 0] / np.linalg.norm(normal, axis=1)
    s = np.array([-1, -0.5, 0.2, 0.28, 0.3, 0.31, 0.7, 1])
    expected = (s[:, None] * r + np.sqrt(1 - s[:, None] ** 2) * sideways >= 0.3).mean(1)
    assert_allclose(rgg.link_curve(lambda t: t >= 0.3, latitude, d, steps)(s), expected, atol=0.015)


@pytest.mark.parametrize("steps", [1, 2, 3, 10**400], ids=["1", "2", "3", "huge"])
def test_a_linear_envelope_shrinks_by_the_mean_jump(steps):
    curve = pickle.loads(pickle.dumps(rgg.link_curve(lambda t: (1 + t) / 2, lambda r: 1 - r, 5, steps)))
    assert_allclose(curve(T), (1 + (-1 / 3) ** min(steps, 100) * T) / 2, atol=1e-6)


def test_the_baselines_have_their_risks():
    pair = THESIS_PAIRS[1]
    drawn = simulate_rgg(800, 3, *pair, rng=0)
    truth = rgg.posterior_links(drawn.positions, *pair)
    risks = rgg.baseline_risks(drawn.graph, drawn.positions, *pair)
    assert risks["bayes"] == pytest.approx(np.minimum(truth, 1 - truth).mean())
    assert risks["uniform"] == pytest.approx(truth.mean())  # the density is below 1/2
    coins = [np.where(rgg.random_classifier(drawn.graph, seed), 1 - truth, truth) for seed in range(30)]
    assert risks["random"] == pytest.approx(np.mean(coins), abs=0.003)
    assert risks["bayes"] < risks["uniform"] < risks["random"]


def test_delta2_is_the_best_rearrangement():
    for x, y in np.random.default_rng(0).normal(size=(5, 2, 3)):
        padded = np.array(list(permutations([*x, 0, 0])))
        assert rgg.delta2(x, y[:2]) == pytest.approx(np.linalg.norm(padded - [*y[:2], 0, 0, 0], axis=1).min())


@pytest.mark.parametrize("d", [2, 3, 5])
def test_separate_clusters_get_their_degrees(d):
    rng = np.random.default_rng(d)
    sizes = [sphere.harmonic_dimension(k, d) for k in range(4)]
    degrees = rng.permutation(np.repeat([0, 1, 2, 3, -1], [*sizes, 50]))
    spectrum = np.array([0.5, -0.3, 0.1, -0.05, 0])[degrees] + rng.normal(0, 0.001, len(degrees))
    assert (rgg.scchei(spectrum, sizes) == degrees).all()
    assert set(rgg.heic(spectrum, d)[0]) == set(np.flatnonzero(degrees == 1))
    assert rgg.choose_dimension(spectrum) == d


def test_clusters_have_their_sizes_even_in_noise_and_ties():
    for spectrum in np.random.default_rng(0).normal(size=(20, 40)).round(1):
        assert np.bincount(rgg.scchei(spectrum, [1, 3, 5, 7, 9]) + 1).tolist() == [15, 1, 3, 5, 7, 9]


def test_degree_three_of_a_step_is_taken_for_degree_two():
    # The printed algorithm's weakness: at resolution 2, five of the seven eigenvalues -1/16 fill degree two.
    spectrum = np.repeat([0.5, 0.25, 0, -0.0625], [1, 3, 5, 7])
    assert spectrum[rgg.scchei(spectrum, [1, 3, 5]) == 2].mean() == -0.0625


@pytest.mark.parametrize(("d", "sign"), [(2, 1), (3, -1), (4, 1), (8, 1)])
def test_the_procedure_recovers_a_linear_envelope_and_the_jumps(d, sign):
    drawn = simulate_rgg(800, d, lambda t: (1 + sign * t) / 2, rgg.central_latitude, rng=0)
    fit = pickle.loads(pickle.dumps(rgg.fit_spectral(drawn.graph.adjacency)))
    assert fit.dimension == d
    assert_allclose(fit.eigenvalues[:2], [0.5, sign / 2 / d], atol=0.01)
    # To first order, edges of variance 1/4 give inner products a variance of 2d / n. Eigenvectors are also
    # orthonormal where the sample's coordinates are not, which adds a few times 1 / n in any dimension.
    assert np.sqrt(np.mean((fit.jumps - drawn.jumps) ** 2)) < 1.3 * np.sqrt((2 * d + 4) / 800)
    assert (fit.positions**2).sum(1).mean() == pytest.approx(1)
    fine = np.linspace(-1, 1, 4001)
    assert np.trapezoid(fit.latitude(fine), fine) == pytest.approx(1)
    assert abs(fit.latitude(T) - rgg.central_latitude(T)).mean() < 0.08
    assert 0 <= fit.envelope(fine).min() <= fit.envelope(fine).max() <= 1


def test_breaks_give_no_jump():
    adjacency, breaks = simulate_rgg(100, 3, heaviside, rng=0).graph.adjacency, np.arange(100) % 10 == 0
    whole, broken = rgg.fit_spectral(adjacency, None, 3), rgg.fit_spectral(adjacency, breaks, 3)
    assert_allclose(broken.jumps, whole.jumps[~breaks[1:]])


@pytest.mark.parametrize(
    ("adjacency", "message"),
    [
        (csr_array((5001, 5001)), "5,000"),
        (csr_array((9, 9)), "no links"),
        (csr_array(1 - np.eye(3)), "4 nodes"),
    ],
)
def test_the_procedure_refuses_what_it_cannot_fit(adjacency, message):
    with pytest.raises(InputError, match=message):
        rgg.fit_spectral(adjacency)
