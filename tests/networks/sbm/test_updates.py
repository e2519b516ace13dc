import numpy as np
import pytest
from scipy.sparse import triu

from ergode.core.errors import InputError
from ergode.networks import GrowingGraph, MarkovSBM, misclassification


@pytest.mark.parametrize("spread", [0, 0.7])
def test_one_percent_more_ends_near_a_refit_with_the_same_numbers(draw, spread):
    drawn = draw(6000, 4, 0.85, 5, 7, spread=spread)
    adjacency = drawn.graph.adjacency
    sbm = MarkovSBM(4).fit(adjacency[:5940, :5940])
    before, kept = sbm.membership_, sbm.membership_.copy()
    sbm.partial_fit(adjacency)
    refit = MarkovSBM(4).fit(adjacency)
    assert np.array_equal(before, kept) and (sbm.labels_[:5940] == before.argmax(1)).mean() > 0.99
    assert misclassification(refit.labels_[5940:], sbm.labels_[5940:]) <= 0.05
    errors = [misclassification(drawn.labels, fit.labels_) for fit in (sbm, refit)]
    assert errors[0] < errors[1] + 0.005
    for name in ("transition_", "connectivity_"):
        ours, theirs = (np.sort(getattr(fit, name), axis=None) for fit in (sbm, refit))
        np.testing.assert_allclose(ours, theirs, atol=0.01 * theirs.max())


def test_timed_edges_can_be_streamed_while_ties_and_old_pairs_change(draw):
    drawn, rng = draw(1200, 3, 0.7, 8, 12), np.random.default_rng(0)
    source, target = triu(drawn.graph.adjacency).nonzero()
    time = target // 4 + rng.geometric(0.3, len(source))
    sbm, names = MarkovSBM(3), set()
    for now in range(120, time.max() + 2, 2):
        graph = GrowingGraph.from_edges(source[time <= now], target[time <= now], time[time <= now])
        truth = drawn.labels[sbm.partial_fit(graph).graph_.nodes]
        names.add(tuple(np.bincount(sbm.labels_[truth == a]).argmax() for a in range(3)))
        np.testing.assert_allclose(
            sbm.proportions_ @ sbm.connectivity_ @ sbm.proportions_, graph.adjacency.mean(), rtol=0.03
        )
    assert len(names) == 1
    assert (
        misclassification(truth, sbm.labels_)
        < misclassification(truth, MarkovSBM(3).fit_predict(graph)) + 0.005
    )


def test_new_links_of_an_old_node_move_it(draw):
    adjacency = draw(2000, 2, 0.5, 10, 10).graph.adjacency
    sbm = MarkovSBM(2).fit(adjacency)
    node = np.flatnonzero((sbm.labels_ == 0) & (adjacency.sum(1) < 6))[0]
    grown = adjacency.tolil()
    grown[node, np.flatnonzero(sbm.labels_ == 1)[:12]] = 1
    assert sbm.partial_fit(grown).membership_[node, 1] > 0.99


def test_a_late_community_gets_the_next_number(draw):
    drawn = draw(1500, 3, 0.5, 15, 20)
    order = np.argsort((drawn.labels == 0) | (np.arange(1500) > 1000), kind="stable")
    adjacency, labels = drawn.graph.adjacency[order][:, order], drawn.labels[order]
    sbm = MarkovSBM().fit(adjacency[:600, :600])
    before = sbm.labels_
    assert sbm.n_communities_ == 2
    assert sbm.partial_fit(adjacency).n_communities_ == 3
    assert (sbm.labels_[:600] == before).mean() > 0.98 and (sbm.labels_[labels == 0] == 2).mean() > 0.98


def test_the_same_graph_changes_nothing_and_a_smaller_one_is_refused(draw):
    adjacency = draw(400, 2, 0.8, 8, 10).graph.adjacency
    sbm = MarkovSBM(2).fit(adjacency)
    membership = sbm.membership_.copy()
    assert np.array_equal(sbm.partial_fit(adjacency).membership_, membership)
    with pytest.raises(InputError, match="whole grown graph"):
        sbm.partial_fit(adjacency[:300, :300])
    with pytest.raises(InputError, match="call fit"):
        sbm.set_params(n_communities=3).partial_fit(adjacency)
    assert np.array_equal(sbm.membership_, membership)


def test_removed_edges_are_forgotten(draw):
    adjacency = draw(1000, 2, 0.8, 8, 20).graph.adjacency
    half = triu(adjacency).tocsr()
    half.data[::2] = 0
    sbm = MarkovSBM(2).fit(adjacency)
    connectivity = sbm.connectivity_
    np.testing.assert_allclose(sbm.partial_fit(half).connectivity_, connectivity / 2, rtol=0.1)


def test_old_communities_give_way_once_the_records_have_doubled():
    rng, n = np.random.default_rng(1), 300
    activity, first = rng.pareto(2, n) + 0.3, np.arange(n) % 4
    later = np.where(rng.random(n) < 0.4, (first + 1) % 4, first)

    def records(labels, count):
        rates = np.outer(activity, activity) * np.where(labels[:, None] == labels, 20, 1)
        rates *= rng.gamma(0.2, size=(n, n)) * (1 - np.eye(n))
        return np.divmod(rng.choice(n * n, count, p=rates.ravel() / rates.sum()), n)

    source, target = np.hstack([records(first, 3000), records(later, 9000)])
    graphs = [GrowingGraph.from_edges(source[:k], target[:k], np.arange(k)) for k in (3000, 5000, 12_000)]
    sbm = MarkovSBM().fit(graphs[0])
    assert sbm.partial_fit(graphs[1]).n_communities_ == 4
    assert misclassification(later[graphs[2].nodes], sbm.partial_fit(graphs[2]).labels_) < 0.05
