import doctest
from dataclasses import replace
from itertools import product

import igraph
import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

from ergode.core.errors import InputError
from ergode.core.stats.hmm import HiddenChain, baum_welch
from ergode.networks import GrowingGraph, MarkovSBM, misclassification, simulate_sbm
from ergode.networks.sbm.published import confusion, reliable
from ergode.networks.sbm.published.confusion import choose_by_confusion
from ergode.networks.sbm.published.reliable import ReliableSBM

STICKY = np.where(np.eye(3), 0.9, 0.05)


@pytest.fixture(scope="module")
def drawn():
    return simulate_sbm(240, STICKY, np.where(np.eye(3), 0.4, 0.03), rng=0)


def random_chain(rng, k, n_symbols):
    return HiddenChain(*(rng.dirichlet(np.ones(m), rows) for m, rows in ((k, k), (n_symbols, k), (k, None))))


def enumerate_paths(symbols, breaks, transition, emission, initial):
    """Every path of states, and its joint probability with the symbols."""
    paths = np.array(list(product(range(len(initial)), repeat=len(symbols))))
    weights = np.ones(len(paths))
    for i, symbol in enumerate(symbols):
        weights *= initial[paths[:, i]] if breaks[i] else transition[paths[:, i - 1], paths[:, i]]
        if symbol >= 0:
            weights *= emission[paths[:, i], symbol]
    return paths, weights


@pytest.mark.parametrize("seed", range(4))
def test_an_update_is_the_expected_counts_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    symbols, breaks = rng.permutation([0, 1, 2, 3, 1, 0, -1, -1]), np.append(True, rng.random(7) < 0.25)
    chain = random_chain(rng, 3, 4)
    paths, weights = enumerate_paths(symbols, breaks, chain.transition, chain.emission, chain.initial)
    states = np.eye(3)[paths]
    posterior = np.einsum("p,pia->ia", weights / weights.sum(), states)
    moves = np.einsum("p,pia,pib,i->ab", weights, states[:, :-1], states[:, 1:], ~breaks[1:])
    emitted = posterior.T @ (symbols[:, None] == np.arange(4))

    still = baum_welch(symbols, breaks, chain, 0, 0)
    assert_allclose(still.posterior, posterior, atol=1e-6)
    assert still.log_likelihood == pytest.approx(np.log(weights.sum()), abs=1e-5)
    updated = baum_welch(symbols, breaks, chain, 1, 0).chain
    assert_allclose(updated.transition, moves / moves.sum(1, keepdims=True), atol=1e-6)
    assert_allclose(updated.emission, emitted / emitted.sum(1, keepdims=True), atol=1e-6)
    assert_allclose(updated.initial, posterior[breaks].mean(0), atol=1e-6)


@pytest.mark.parametrize("k", [2, 5, 11])
def test_baum_welch_follows_hmmlearn(k):
    rng, lengths = np.random.default_rng(k), [1500, 1, 499]
    symbols, chain = rng.integers(k + 1, size=500).repeat(4), random_chain(rng, k, k + 1)
    peer = CategoricalHMM(k, n_iter=15, tol=-np.inf, init_params="", implementation="scaling")
    peer.transmat_, peer.emissionprob_, peer.startprob_ = chain.transition, chain.emission, chain.initial
    peer.fit(symbols[:, None], lengths)
    fit = baum_welch(symbols, np.isin(np.arange(2000), [0, 1500, 1501]), chain, 15, -np.inf)
    assert_allclose(fit.chain.transition, peer.transmat_, atol=1e-4)
    assert_allclose(fit.chain.emission, peer.emissionprob_, atol=1e-4)
    assert_allclose(fit.posterior, peer.predict_proba(symbols[:, None], lengths), atol=1e-3)
    assert fit.log_likelihood == pytest.approx(peer.score(symbols[:, None], lengths), abs=0.01)
    assert (fit.n_iter, fit.converged) == (15, False)


@pytest.mark.parametrize("max_iter", [2, 500])
@pytest.mark.parametrize("seed", range(8))
def test_both_rules_are_sums_over_all_paths(seed, max_iter):
    rng, steps = np.random.default_rng(seed), 1 + seed % 3
    graph = GrowingGraph.from_adjacency(np.triu(rng.random((9, 9)) < 0.5, 1))
    graph = replace(graph, breaks=np.append(True, rng.random(8) < 0.2))
    labels = rng.permutation([0, 0, 0, 1, 1, 2, 2, 2, None])
    model = ReliableSBM(labels, start_error=0.3, max_iter=max_iter).fit(graph)
    laws = model.transition_, model.emission_, model.initial_
    paths, weights = enumerate_paths(model.observed_, graph.breaks, *laws)
    joint = weights[:, None] / weights.sum() * np.linalg.matrix_power(model.transition_, steps)[paths[:, -1]]
    link = model.connectivity_[paths]
    assert_allclose(model.predict_links(steps), np.einsum("pb,pib->i", joint, link), atol=1e-5)
    link = link.clip(1e-10, 1 - 1e-10)
    for size in range(5):
        linked, unlinked = np.split(rng.permutation(9)[:size], [size // 2])
        law = (joint * link[:, linked].prod(1) * (1 - link[:, unlinked]).prod(1)).sum(0)
        assert_allclose(model.predict_newcomer(linked, unlinked, steps), law / law.sum(), atol=1e-5)


def test_it_learns_the_mistakes_and_mends_labels():
    big, rng = simulate_sbm(20_000, STICKY, np.eye(3) / 1000, rng=1), np.random.default_rng(2)
    noisy = (big.labels + (rng.random(20_000) < 0.2)) % 3
    model = ReliableSBM(noisy).fit(big.graph)
    assert model.converged_
    assert_allclose(model.emission_, 0.8 * np.eye(3) + 0.2 * np.roll(np.eye(3), 1, 1), atol=0.02)
    assert_allclose(model.transition_, STICKY, atol=0.02)
    assert misclassification(big.labels, model.labels_) < 0.12
    # Thousands of pairs must not underflow.
    assert model.predict_newcomer(np.flatnonzero(big.labels == 1)).argmax() == 1


def by_igraph(adjacency):
    return (
        igraph.Graph.Adjacency(adjacency.toarray().tolist(), "undirected")
        .community_fastgreedy()
        .as_clustering()
    )


@pytest.mark.parametrize(
    "clusterer",
    [None, MarkovSBM(3), "leiden", KMeans(3, n_init=3, random_state=0), by_igraph],
    ids=["default", "ours", "leiden", "scikit-learn", "function"],
)
def test_any_clusterer_will_do(drawn, clusterer):
    model = clone(ReliableSBM(clusterer)).fit(drawn.graph, unreliable=range(100, 110))
    assert_array_equal(np.flatnonzero(model.observed_ < 0), np.arange(100, 110))
    assert misclassification(drawn.labels, model.labels_) < 0.06


def test_labels_may_be_any_hashable_values_in_order_or_by_id(drawn):
    ids = np.array([f"n{i}" for i in range(240)], object)
    graph, expected = replace(drawn.graph, nodes=ids), ReliableSBM(drawn.labels).fit(drawn.graph)
    text = np.array(["a", "b", "c"])[drawn.labels]
    mixed = [[1, "1", (0, 1)][label] for label in drawn.labels]
    by_id = dict(zip(ids[::-1], text[::-1], strict=True))
    for labels in (text, mixed, by_id, pd.Series(by_id), pd.Categorical(text)):
        model = ReliableSBM(labels).fit(graph)
        assert_allclose(model.predict_links(), expected.predict_links(), atol=1e-5)
        law = model.predict_newcomer(["n3"], ["n200"])
        assert_allclose(np.sort(law), np.sort(expected.predict_newcomer([3], [200])), atol=1e-5)
    assert model.classes_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_nothing_of_an_unreliable_node_reaches_the_fit(drawn, missing):
    adjacency, labels = drawn.graph.adjacency.toarray(), drawn.labels.copy()
    adjacency[50:90], labels[50:90] = 1, 7
    spoiled = ReliableSBM(labels).fit(adjacency, unreliable=range(50, 90))
    blank = ReliableSBM([missing if label == 7 else label for label in labels]).fit(drawn.graph)
    assert_array_equal(spoiled.predict_links(), blank.predict_links())


def test_without_an_order_the_next_arrival_is_like_any(drawn):
    graph = replace(drawn.graph, breaks=np.ones(240, bool))
    model = ReliableSBM(drawn.labels).fit(graph)
    assert_allclose(model.predict_newcomer([]), np.bincount(drawn.labels) / 240, atol=0.01)
    with pytest.raises(InputError, match="has none"):
        choose_by_confusion(graph, lambda k: drawn.labels, range(2, 5))


def test_one_community_predicts_the_density(drawn):
    model = ReliableSBM(np.zeros(240)).fit(drawn.graph)
    assert_allclose(model.predict_links(10**30), drawn.graph.n_edges / (240 * 239 / 2))
    assert model.predict_newcomer([0], [1]).tolist() == [1.0]


@pytest.mark.parametrize("seed", range(3))
def test_confusion_jumps_when_a_community_is_cut_in_two(seed):
    big, rng = simulate_sbm(1000, STICKY, np.eye(3) / 100, rng=seed), np.random.default_rng(seed + 10)

    def cluster(k):
        cut = (big.labels < k - 3) & (rng.random(1000) < 0.5)
        return np.minimum(big.labels, k - 1) + 3 * cut

    choice = choose_by_confusion(big.graph, cluster, range(1, 7))
    assert choice.n_communities == 3
    assert_array_equal(choice.labels, big.labels)
    assert choice.confusion[1] == 0
    assert choice.jumps[3] == choice.confusion[4] - choice.confusion[3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusterer": [0, 1]}, "each of the 240 nodes"),
        ({"clusterer": 3}, "each of the 240 nodes"),
        ({"clusterer": [[0]] * 240}, "hashable"),
        ({"clusterer": range(240)}, "240 distinct labels"),
        ({"clusterer": [None] * 240}, "0 distinct labels"),
        ({"clusterer": "louvain"}, "leiden"),
        ({"clusterer": KMeans}, "instance"),
        ({"start_error": 0}, "start_error"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": "small"}, "tol"),
    ],
)
def test_bad_options_are_named(drawn, options, message):
    with pytest.raises(InputError, match=message):
        ReliableSBM(**options).fit(drawn.graph)


def test_bad_queries_are_named(drawn):
    with pytest.raises(NotFittedError):
        ReliableSBM().predict_links()
    model = ReliableSBM(drawn.labels).fit(drawn.graph)
    for call, message in (
        (lambda: model.predict_links(0), "steps"),
        (lambda: model.predict_newcomer([1], [1]), "both"),
        (lambda: model.predict_newcomer([999]), "999"),
        (lambda: model.fit(drawn.graph, unreliable=range(240)), "Every node"),
        (lambda: choose_by_confusion(drawn.graph, None, [2, 4]), "consecutive"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_the_examples_in_the_docstrings_run():
    assert [doctest.testmod(module).failed for module in (confusion, reliable)] == [0, 0]
