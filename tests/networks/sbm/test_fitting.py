"""Graphs that the Markov block model does not describe."""

from dataclasses import replace
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from ergode.core.errors import InputError
from ergode.io import read_edges
from ergode.networks import GrowingGraph, MarkovSBM, misclassification, simulate_sbm
from ergode.networks.sbm.fitting import Fitting


def error(sbm, truth):
    return misclassification(truth(sbm.graph_.nodes), sbm.groups_)


def teams(n, count, fields, rng):
    """Papers by two to five authors of one field, and one in five by authors of any."""
    pools = (np.arange(i % fields, n, fields) if rng.random() < 0.8 else n for i in range(count))
    papers = (rng.choice(pool, rng.integers(2, 6), replace=False) for pool in pools)
    return np.array([pair for authors in papers for pair in combinations(sorted(authors), 2)]).T


def grown(n, k, chances, rng):
    """Each arrival links to five earlier nodes, by their ages and ten times as often within its community."""
    edges = []
    for i in range(6, n):
        weights = chances(i - np.arange(i)) * np.where(np.arange(i) % k == i % k, 10, 1)
        edges += [(i, j) for j in rng.choice(i, 5, replace=False, p=weights / weights.sum())]
    return GrowingGraph.from_edges(*np.transpose(edges), order="id")


@pytest.mark.parametrize("values", [(0, 20), (-1, 1), (0.5, 4)])
def test_weights_and_signs_show_what_the_links_do_not(values):
    rng, (source, target) = np.random.default_rng(0), np.triu_indices(40, 1)
    weight = np.choose((source % 2 == target % 2) ^ (rng.random(780) < 0.1), values)
    fits = [
        MarkovSBM().fit(GrowingGraph.from_edges(source, target, weight=weight * unit)) for unit in (1, 1e-9)
    ]
    assert fits[0].n_communities_ == 2 and error(fits[0], lambda ids: ids % 2) == 0
    assert fits[0].links_.nnz == 2 * (weight > 0).sum()
    np.testing.assert_allclose(fits[0].membership_, fits[1].membership_, atol=1e-6)
    if values[0]:
        assert MarkovSBM(ignore=["weights", "signs"]).fit(fits[0].graph_).n_communities_ == 1


def test_heavy_random_weights_invent_nothing():
    rng = np.random.default_rng(1)
    graph = GrowingGraph.from_edges(*rng.integers(300, size=(2, 3000)), weight=rng.lognormal(0, 3, 3000))
    assert MarkovSBM().fit(graph).n_communities_ == 1


@pytest.mark.parametrize(("odds", "played", "k"), [((0.5, 0.5, 0.5), 0.8, 1), ((0.5, 0.9, 0.1), 1, 3)])
def test_the_luck_of_a_tournament_makes_no_communities(odds, played, k):
    rng, (first, second) = np.random.default_rng(0), np.triu_indices(60, 1)
    won = rng.random(len(first)) < np.take(odds, (first - second) % 3)
    games = np.where(won, [first, second], [second, first])[:, rng.random(len(first)) < played]
    sbm = MarkovSBM().fit(GrowingGraph.from_edges(*games, directed=True))
    assert sbm.n_communities_ == k and error(sbm, lambda ids: ids % k) == 0


@pytest.mark.parametrize("directed", [True, False])
def test_the_gaps_in_a_dense_graph_make_no_communities(directed):
    rng = np.random.default_rng(0)
    drawn = (rng.random((40, 40)) < 0.7) & ~np.eye(40, dtype=bool)
    source, target = np.nonzero(drawn if directed else np.triu(drawn))
    weight = None if directed else rng.integers(3, 5, len(source))
    graph = GrowingGraph.from_edges(source, target, weight=weight, directed=directed)
    assert MarkovSBM().fit(graph).n_communities_ == 1


def test_weights_that_took_links_away_are_not_called_ignored(tmp_path):
    rows = [f"{a},{b},1" for a, b in combinations(range(9), 2) if (a, b) != (0, 1)]
    (tmp_path / "edges.csv").write_text("\n".join(["source,target,rating", "0,1,0", *rows]))
    words = str(MarkovSBM().fit(read_edges(tmp_path / "edges.csv")).summary())
    assert "Not links" in words and "ignored" not in words


def test_direction_shows_a_cycle_of_groups():
    source, target = np.random.default_rng(0).integers(150, size=(2, 4000))
    step = (target - source) % 3
    kept = (step == 1) | ((step == 0) & (np.arange(4000) % 2 == 0))
    graph = GrowingGraph.from_edges(source[kept], target[kept])
    sbm = MarkovSBM().fit(graph)
    assert "direction" in sbm.used_ and error(sbm, lambda ids: ids % 3) == 0
    assert MarkovSBM(ignore="direction").fit(graph).n_communities_ == 1


@pytest.mark.parametrize("k", ["auto", 6])
def test_no_community_mixes_the_sides_of_a_bipartite_graph(k):
    users, items = np.random.default_rng(0).integers([[240], [90]], size=(2, 8000))
    kept = (users % 3 == items % 3) | (np.arange(8000) % 10 == 0)
    sbm = MarkovSBM(k).fit(GrowingGraph.from_edges(users[kept], 300 + items[kept]))
    assert error(sbm, lambda ids: ids % 3 + 3 * (ids >= 300)) < 0.01
    for labels in sbm.levels_:
        assert not set(labels[sbm.graph_.nodes >= 300]) & set(labels[sbm.graph_.nodes < 300])


@pytest.mark.parametrize("fields", [1, 5])
def test_triangles_are_not_communities(fields):
    sbm = MarkovSBM().fit(GrowingGraph.from_edges(*teams(600, 900, fields, np.random.default_rng(0))))
    assert sbm.n_communities_ == fields and error(sbm, lambda ids: ids % fields) < 0.08


@pytest.mark.parametrize("count", [20, 300])
def test_separate_cliques_are_as_many_communities_under_nested_levels(count):
    sbm = MarkovSBM().fit(GrowingGraph.from_networkx(nx.caveman_graph(count, 4)))
    assert sbm.n_communities_ == count and error(sbm, lambda ids: ids // 4) == 0
    for coarse, fine in pairwise(sbm.levels_):
        assert coarse.max() < fine.max() == len(set(zip(coarse, fine, strict=True))) - 1


def test_the_karate_club_has_its_two_factions():
    club = nx.karate_club_graph()
    for graph in (club, nx.Graph(club.edges)):
        sbm = MarkovSBM().fit(GrowingGraph.from_networkx(graph))
        assert sbm.n_communities_ == 2 and error(sbm, lambda ids: [club.nodes[i]["club"] for i in ids]) < 0.06


def test_no_community_is_empty(draw):
    for graph in (draw(200, 2, 0.5, 10, 10).graph, GrowingGraph.from_networkx(nx.les_miserables_graph())):
        assert np.bincount(MarkovSBM(7).fit_predict(graph), minlength=7).min() > 0


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("chances", [np.ones_like, lambda age: np.exp(-age / 150)])
def test_cohorts_are_not_communities(k, chances):
    sbm = MarkovSBM().fit(grown(1200, k, chances, np.random.default_rng(0)))
    assert sbm.n_communities_ == k and error(sbm, lambda ids: ids % k) < 0.03


def test_communities_that_arrived_one_after_another_are_not_cohorts():
    graph = nx.planted_partition_graph(6, 100, 0.12, 0.006, seed=0)
    assert error(MarkovSBM().fit(nx.to_scipy_sparse_array(graph)), lambda ids: ids // 100) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_hubs_and_their_followers_are_not_communities(seed):
    grown, rng = nx.scale_free_graph(500, seed=seed), np.random.default_rng(seed)
    weighted = nx.expected_degree_graph(2 + 2 * rng.pareto(1.1, 800), seed, selfloops=False)
    for graph in (grown, nx.Graph(grown), weighted):
        assert MarkovSBM().fit(GrowingGraph.from_networkx(graph)).n_communities_ == 1


def test_two_networks_with_hubs_are_two_communities():
    graph = nx.disjoint_union(*(nx.Graph(nx.scale_free_graph(400, seed=seed)) for seed in (0, 50)))
    graph.add_edges_from(np.random.default_rng(0).choice(np.ravel(graph.edges), (60, 2)).tolist())
    sbm = MarkovSBM().fit(GrowingGraph.from_networkx(graph))
    assert sbm.n_communities_ == 2 and error(sbm, lambda ids: ids // 400) < 0.1


@pytest.mark.parametrize("pattern", [[[0.1, 3], [3, 0.01]], [[10, 3], [3, 0.1]]])
def test_two_kinds_of_nodes_stay_apart_though_their_degrees_differ(pattern):
    drawn = simulate_sbm(800, [[0.08, 0.92]] * 2, np.divide(pattern, 40), degree_spread=0.4, rng=0)
    assert misclassification(drawn.labels, MarkovSBM().fit(drawn.graph).groups_) < 0.01


def test_attributes_help_where_they_tell_something_and_known_labels_hold(draw):
    drawn, rng = draw(900, 3, 1 / 3, 5, 7), np.random.default_rng(0)
    noise = rng.integers(3, size=900)
    hint, known = np.where(rng.random(900) < 0.7, drawn.labels, noise), np.arange(900) < 200
    graph = replace(drawn.graph, node_attributes={"hint": hint * 1.0, "noise": rng.random(900)})
    labels = dict(enumerate(drawn.labels[known]))
    options = {}, {"attributes": "noise"}, {"attributes": ["Hint"]}, {"known_labels": labels}
    fits = [MarkovSBM(3, **each).fit_predict(graph) for each in options]
    plain, noisy, hinted, seeded = (misclassification(drawn.labels[~known], fit[~known]) for fit in fits)
    assert abs(noisy - plain) < 0.02 and hinted < plain / 1.5 and seeded <= plain
    assert misclassification(drawn.labels[known], fits[3][known]) == 0
    with pytest.raises(InputError, match="3 labels are known"):
        MarkovSBM(2, known_labels=labels).fit(graph)


@pytest.fixture(scope="module")
def records():
    return teams(600, 1100, 6, np.random.default_rng(2))


def test_an_update_moves_only_nodes_with_new_links_and_lists_them(records):
    old = int(records.shape[1] / 1.3)
    sbm = MarkovSBM().fit(GrowingGraph.from_edges(*records[:, :old]))
    before = dict(zip(sbm.graph_.nodes.astype(str), sbm.labels_, strict=True))
    sbm.partial_fit(GrowingGraph.from_edges(*records.astype(str)))
    after = dict(zip(sbm.graph_.nodes, sbm.labels_, strict=True))
    moved = {node for node in before if before[node] != after[node]}
    assert moved == set(sbm.moved_.node.astype(str)) and 0 < len(moved) < 40
    assert (~sbm.moved_.links_changed & (sbm.moved_.certainty > 0.9)).sum() <= 2
    assert error(sbm, lambda ids: ids.astype(int) % 6) < 0.08


def test_sparse_memberships_give_what_dense_ones_do(records, monkeypatch):
    graph = GrowingGraph.from_edges(*records, order="id")
    dense = MarkovSBM().fit(graph)
    for name in ("_MOST_ENTRIES", "_FEW"):
        monkeypatch.setattr(f"ergode.networks.blocks.sparse.{name}", 1)
    sparse = MarkovSBM().fit(graph)
    assert not isinstance(sparse.membership_, np.ndarray) and np.array_equal(sparse.labels_, dense.labels_)
    np.testing.assert_allclose(np.asarray(sparse.membership_), dense.membership_)
    np.testing.assert_allclose(sparse.predict_links(linked=[3]), dense.predict_links(linked=[3]))
    np.testing.assert_allclose(sparse.likeliest_links([3])[1], dense.likeliest_links([3])[1])
    assert sparse.summary().facts == dense.summary().facts
    assert sparse.backtest().verdict == dense.backtest().verdict


def test_groups_are_described_compared_and_exported(records, tmp_path):
    graph = GrowingGraph.from_edges(*records)
    fields = np.array(list("ab<&ef"), object)[graph.nodes % 6]
    sbm = MarkovSBM().fit(replace(graph, node_attributes={"field": fields, "group": graph.nodes * 1.0}))
    linked, group = np.diff(graph.adjacency.indptr) > 0, sbm.describe()[1]
    assert sbm.agreement("field").index == pytest.approx(
        adjusted_rand_score(fields[linked], sbm.groups_[linked])
    )
    sbm.to_graphml(tmp_path / "out.graphml")
    exported, read = sbm.to_networkx(), nx.read_graphml(tmp_path / "out.graphml", node_type=int)
    assert dict(exported.nodes) == dict(read.nodes)
    assert exported.size("weight") == read.size("weight") == records.shape[1]
    assert exported.nodes[7]["given_group"] == 7
    inner = exported.subgraph(graph.nodes[sbm.groups_ == 1])
    assert group.size == len(inner) and inner.degree[group.leaders[0]] == max(dict(inner.degree).values())
    assert max(group.make_up["field"].values()) > 0.9
    assert sbm.to_igraph().vs["community"] == sbm.labels_.tolist()


def test_the_test_s_own_fit_is_not_told_the_order_by_the_links_direction(monkeypatch):
    drawn = simulate_sbm(200, np.full((2, 2), 0.5), [[0.2, 0.02], [0.02, 0.2]], rng=0)
    later, earlier = np.nonzero(np.tril(drawn.graph.adjacency.toarray()))
    sbm = MarkovSBM().fit(GrowingGraph.from_edges(later, earlier, directed=True, order="id"))
    used, run = [], Fitting.run
    monkeypatch.setattr(Fitting, "run", lambda self: used.append(self.links.used) or run(self))
    sbm.dynamics_test(19)
    assert used == [()]
