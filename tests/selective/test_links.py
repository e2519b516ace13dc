import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from ergode.core.errors import InputError
from ergode.selective import lasso_inference, link_inference
from ergode.selective.lasso.pairs import PairDesign, pair_values

THETA = np.array([[0.6, 0, 0], [0, 0, -0.4], [0, -0.4, 0]])


def draw(seed, n=90, hubs=0.0):
    rng = np.random.default_rng(seed)
    x, activity = rng.normal(size=(n, 3)), hubs * rng.normal(size=n)
    links = np.triu(rng.logistic(size=(n, n)) < x @ THETA @ x.T + activity + activity[:, None] - 1.5, 1)
    return links | links.T, x


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("standardize", [True, False])
def test_it_is_the_logistic_lasso_on_each_pair_once(intercept, standardize):
    links, x = draw(0)
    x *= [1, 2, 3]
    u, (i, j), terms = x - intercept * x.mean(0), np.triu_indices(len(x), 1), {}
    for a in range(3):
        for b in range(a, 3):
            terms[f"x{a} * x{b}"] = (u[i, a] * u[j, b] + u[i, b] * u[j, a]) / (1 + (a == b))
        if intercept:
            terms[f"x{a}"] = u[i, a] + u[j, a]
    options = {"fit_intercept": intercept, "standardize": standardize}
    expected = lasso_inference(terms, links[i, j], 30, "logistic", errors="classical", **options)
    found = link_inference(sparse.csr_array(links), x, 30, **options)
    assert found.names == expected.names
    assert_allclose(found.estimate, expected.estimate, 1e-7)
    if intercept:
        assert_allclose(found.confidence_interval(), expected.confidence_interval(), 0.01, 0.002)


def test_theta_is_found_in_any_units_and_origin():
    links, x = draw(1, 200)
    assert_allclose(link_inference(links, x).theta, THETA, atol=0.06)
    assert_allclose(
        link_inference(np.triu(links) * 3, 10 * x + 50).theta, link_inference(links, x).theta / 100
    )


def test_hubs_are_allowed_for():
    pvalues = []
    for seed in range(25):
        result = link_inference(*draw(seed, hubs=1.0))
        assert "degrees differ" in " ".join(result.notes)
        pvalues += list(result.pvalue[result.selected[:, 1] < 0])
    assert np.mean(np.array(pvalues) < 0.05) < 0.2


def test_mistakes_are_named():
    links, x = draw(2)
    for arguments, words in [
        ((links, x[1:]), "one a node"),
        ((links[1:], x), "square"),
        ((0 * links, x), "no pair"),
        ((sparse.eye_array(20_000), x), "limit"),
    ]:
        with pytest.raises(InputError, match=words):
            link_inference(*arguments)


def test_a_factor_has_a_same_level_term_and_one_for_each_level():
    rng = np.random.default_rng(3)
    team, age = np.arange(120) % 4, rng.normal(size=120)
    inside = np.where(team == 0, 3.5, 2.0) * (team == team[:, None])
    links = np.triu(rng.logistic(size=(120, 120)) < inside - 3, 1)
    result = link_inference(links, {"team": np.array(list("abcd"))[team], "age": age})
    found = dict(zip(result.names, result.pvalue, strict=True))
    assert found["same team"] < 1e-10 and found["team=a * team=a"] < 1e-5
    assert_allclose(result.theta.diagonal(), [3.5, 2, 2, 2, 0], atol=0.4)


def test_a_networkx_graph_is_refused_with_a_conversion_that_works():
    networkx = pytest.importorskip("networkx")
    graph = networkx.karate_club_graph()
    clubs = networkx.get_node_attributes(graph, "club")
    attributes = {"club": list(clubs.values())}
    with pytest.raises(InputError, match="to_scipy_sparse_array"):
        link_inference(graph, attributes)
    assert (
        link_inference(networkx.to_scipy_sparse_array(graph, nodelist=list(clubs)), attributes).n_edges == 78
    )


def test_hidden_communities_make_no_false_findings():
    false = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        side, x = rng.integers(2, size=150), rng.normal(size=(150, 4))
        x[:, 0] += 2 * side
        result = link_inference(
            np.triu(rng.logistic(size=(150, 150)) < 3 * (side == side[:, None]) - 4, 1), x
        )
        false += list(result.pvalue[result.selected.max(1) > 0] < 0.05)
    assert len(false) > 50
    assert np.mean(false) < 0.13


@pytest.mark.parametrize("n", [128, 129, 300])
def test_the_design_is_the_matrix_of_its_pairs_across_bands(n):
    rng = np.random.default_rng(n)
    u, terms = rng.normal(size=(n, 3)), np.array([[0, 0], [0, 2], [1, 2]])
    design = PairDesign(u, terms, np.eye(3))
    i, j = (pair_values(places).astype(int) for places in np.indices((n, n)))
    assert sorted(zip(i, j, strict=True)) == list(zip(*np.triu_indices(n, 1), strict=True))
    stored = np.column_stack([u[i, a] * u[j, b] + u[i, b] * u[j, a] for a, b in terms])
    weights = rng.random(len(i))
    assert_allclose(design.predict(np.arange(3.0)), stored @ np.arange(3.0), atol=1e-12)
    assert_allclose(design.gram(weights), stored.T * weights @ stored, atol=1e-8)
    assert_allclose(design.by_node(weights)[5], (weights * ((i == 5) | (j == 5))) @ stored)
