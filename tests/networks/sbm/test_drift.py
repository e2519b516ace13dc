"""Drift, succession and ties."""

from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from scipy.sparse import triu
from scipy.stats.contingency import chi2_contingency, crosstab, expected_freq

from ergode import plot
from ergode.core.errors import InputError
from ergode.core.stats.markov import sample_chain
from ergode.networks import GrowingGraph, MarkovSBM
from ergode.networks.sampling import sample_edges
from ergode.networks.sbm.dynamics import permutation_test
from ergode.networks.sbm.dynamics.model import fit_dynamics
from ergode.networks.sbm.dynamics.order_test import _measures
from ergode.networks.sbm.dynamics.sampler import Arrivals, _Laws, _sweep
from ergode.networks.sbm.dynamics.succession import pair_tables
from ergode.networks.sbm.dynamics.ties import Batches
from ergode.networks.sbm.summary import record
from ergode.report import sbm_report

SHARES = {
    "steady": lambda n: np.full(n, 0.5),
    "line": lambda n: np.linspace(0.1, 0.9, n),
    "jumps": lambda n: np.where(np.arange(n) // 100 % 2, 0.1, 0.9),
}


def sequence(shares, stickiness, rng, n=700):
    """Two labels. Each repeats the last with probability `stickiness`, or else follows the shares."""
    drawn = np.arange(n) * (rng.random(n) >= stickiness)
    return (rng.random(n) < SHARES[shares](n)).astype(int)[np.maximum.accumulate(drawn)]


def graph_of(labels, rng, order="given", batch=1, within=(10, 10)):
    n = len(labels)
    source, target = triu(sample_edges(labels, np.ones(n), (1 + np.diag(within)) * 1.6 / n, rng)).nonzero()
    if order == "given":
        return GrowingGraph.from_edges(source, target, nodes={i: i // batch for i in range(n)}, rng=rng)
    times = target // batch if order == "growth" else rng.random(len(source))
    return GrowingGraph.from_edges(source, target, times, rng=rng)


def rejections(shares, stickiness, count=60, **options):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(count):
        labels = sequence(shares, stickiness, rng)
        graph = graph_of(labels, rng, **options)
        test = permutation_test(graph, labels[graph.nodes], 39, rng, 1)
        assert test.pvalue <= min(test.drift_pvalue, test.succession_pvalue)
        pvalues.append((test.drift_pvalue, test.succession_pvalue))
    return np.less_equal(pvalues, 0.05).mean(0)


@pytest.mark.parametrize(
    ("shares", "stickiness", "options"),
    [
        ("line", 0, {}),
        ("jumps", 0, {}),
        ("steady", 0.3, {}),
        ("steady", 0.8, {}),
        ("line", 0.3, {}),
        ("steady", 0.8, {"batch": 20}),
        ("line", 0, {"batch": 5}),
        ("line", 0, {"order": "growth"}),
        ("steady", 0.3, {"order": "growth"}),
        ("steady", 0, {"order": "random", "within": (4, 25)}),
    ],
)
def test_each_effect_is_found_and_not_taken_for_the_other(shares, stickiness, options):
    present = shares != "steady", stickiness > 0
    for rate, there in zip(rejections(shares, stickiness, **options), present, strict=True):
        assert rate >= 0.9 if there else rate <= 0.12


def test_hubs_that_newcomers_attach_to_at_random_are_no_succession():
    # Steps between two leaves of one hub are breaks, and without them the hubs seem to alternate.
    rng = np.random.default_rng(0)
    hubs = rng.integers(4, size=800)
    graph = GrowingGraph.from_edges(hubs, np.arange(4, 804), np.arange(800))
    test = permutation_test(graph, np.append(np.arange(4), hubs)[graph.nodes], 199, rng, 1)
    assert test.succession_pvalue > 0.05


def test_running_sums_count_the_weighted_pairs():
    labels = np.random.default_rng(0).integers(3, size=60).astype(np.uint8)
    tables, expected = (
        pair_tables(labels, 2, 9, (0.7, -0.1), 1, 1, np.random.default_rng(0)),
        np.zeros((2, 3, 3)),
    )
    for lag in range(1, 10):
        for table, weight in zip(expected, (1, 1) if lag <= 2 else (0, 0.1 * lag - 0.7), strict=True):
            np.add.at(table, (labels[lag:], labels[:-lag]), weight)
    np.testing.assert_allclose(tables[0], expected, atol=1e-4)


def test_one_node_stands_for_each_event_of_a_batch():
    # At time 1, c and d write to a, e meets f, and g writes to b.
    graph = GrowingGraph.from_edges(list("acdeg"), list("baafb"), [0, 1, 1, 1, 1])
    batches = Batches.of(graph)
    leaders = set(graph.nodes[batches.event_leaders(graph.edge_times, np.ones(2, bool))])
    assert [len(leaders & set(event)) for event in ("ab", "cd", "ef", "g")] == [1, 1, 1, 1]


def test_the_sampler_draws_orders_and_labels_as_enumeration_does():
    rng = np.random.default_rng(0)
    evidence = rng.dirichlet([1, 1], 5).astype(np.float32)
    affinity, weights = np.array([[3, 1], [0.4, 2]]), np.array([[0.3, 0.7], [0.8, 0.2]])
    laws = _Laws(affinity, weights, 1 / (weights @ affinity.T), weights)
    stretch = np.array([0, 0, 0, 0, 1])
    arrivals = Arrivals(evidence, stretch, np.arange(5) == 0, np.array([[1, 4]]))
    exact = Counter()
    for middle, labels in product(permutations([1, 2, 3]), product([0, 1], repeat=5)):
        steps = zip(stretch[1:], labels, labels[1:], strict=False)
        chain = np.prod([affinity[a, b] * weights[t, b] * laws.scale[t, a] for t, a, b in steps])
        exact[middle[0], labels[1]] += (
            weights[0, labels[0]] * chain * evidence[[0, *middle, 4], labels].prod()
        )
    nodes, labels, seen = np.arange(5), np.zeros(5, np.intp), Counter()
    for _ in range(6000):
        _sweep(arrivals, laws, np.ones(5, bool), 4, nodes, labels, rng, np.zeros((2, 2)), np.zeros((2, 2)))
        seen[nodes[1], labels[1]] += 1 / 6000
    assert max(abs(seen[key] - mass / exact.total()) for key, mass in exact.items()) < 0.02


@pytest.mark.parametrize("batch", [5, 20])
def test_ties_do_not_dilute_the_transition_matrix(batch):
    rng = np.random.default_rng(1)
    sbm = MarkovSBM(2).fit(graph_of(sequence("steady", 0.8, rng, 1500), rng, batch=batch))
    assert (np.abs(sbm.transition_.diagonal() - 0.9) < 2.5 * sbm.transition_se_.diagonal()).all()
    assert sbm.transition_se_.max() < 0.03 and "allow for their unknown order" in sbm.summary().notes[-1]
    np.testing.assert_allclose(*sbm.same_label_shares(8), atol=0.04)


def test_the_matrix_is_withheld_when_ties_leave_nothing_to_learn():
    rng = np.random.default_rng(0)
    sbm = MarkovSBM(2).fit(graph_of(sequence("line", 0.5, rng, 1200), rng, batch=150))
    test = sbm.dynamics_test(199)
    assert np.isnan([sbm.transition_, sbm.transition_se_]).all() and np.isnan(test.succession_pvalue)
    assert test.found_drift and record(sbm, test)["transition"] is None
    assert "No transition matrix is given" in sbm_report(sbm, test)
    assert sbm.predict_newcomer([]).max() > 0.7
    with pytest.raises(InputError, match="finer times"):
        plot.transition(sbm)


@pytest.mark.parametrize("stickiness", [0, 0.4])
def test_drift_is_fitted_beside_the_chain(stickiness):
    rng = np.random.default_rng(0)
    labels = sequence("line", stickiness, rng, 2000)
    sbm = MarkovSBM(2).fit(graph_of(labels, rng))
    fitted, rising = sbm.dynamics_, np.bincount(sbm.labels_[labels == 1]).argmax()
    middles = (fitted.cuts[1:] + fitted.cuts[:-1]) // 2
    assert np.abs(fitted.shares[:, rising] - SHARES["line"](2000)[middles]).mean() < 0.05
    assert sbm.transition_.diagonal() == pytest.approx(0.5 + stickiness / 2, abs=0.05)
    np.testing.assert_allclose(*sbm.same_label_shares(12), atol=0.035)
    assert sbm.predict_newcomer([], steps=50)[rising] > 0.75
    test = sbm.dynamics_test(199)
    assert (test.found_drift, test.found_succession) == (True, stickiness > 0)
    page, facts = sbm_report(sbm, test), dict(sbm.summary(test).facts)
    assert "Does who joins change" in page and ("For example" in page) == (stickiness > 0)
    assert ("none shown" in facts["Succession"]) == (stickiness == 0)


def test_an_order_from_first_appearance_is_named_beside_the_matrix():
    rng = np.random.default_rng(0)
    sbm = MarkovSBM(2).fit(graph_of(sequence("steady", 0.5, rng, 300), rng, "growth"))
    section = sbm_report(sbm).split("How one arrival follows the last")[-1].split("How long does")[0]
    assert "order in which the nodes first appear" in section


def test_a_star_is_not_said_to_have_arrived_at_once():
    sbm = MarkovSBM().fit(GrowingGraph.from_edges([0] * 40, range(1, 41), range(40)))
    for words in (sbm.summary().text(999), sbm.dynamics_test().verdict):
        assert "40 distinct times" in words and "entered together" not in words


@pytest.mark.parametrize(("n", "size", "seed"), [(2000, 5, 1), (12_000, 12, 0)])
def test_the_errors_cover_a_cycle_that_ties_disguise(n, size, seed):
    """Five steps forwards round three communities look like one backwards."""
    rng, cycle = np.random.default_rng(seed), 0.1 + 0.7 * np.roll(np.eye(3), 1, 1)
    labels = sample_chain(cycle, np.full(3, 1 / 3), np.arange(n) == 0, rng)
    graph = GrowingGraph.from_edges(
        range(n - 1), range(1, n), nodes={i: i // size for i in range(n)}, rng=rng
    )
    labels = labels[graph.nodes]
    fit = fit_dynamics(graph, labels, 1.0, cycle, np.full(3, 1 / 3), lambda at: np.eye(3)[labels[at]], rng)
    assert (np.abs(fit.transition - cycle) < 3 * fit.transition_se).all()
    assert size > 5 or fit.transition_se.max() < 0.05


def test_the_measures_of_a_table_of_steps_are_scipys():
    rng = np.random.default_rng(0)
    labels, breaks = rng.integers(3, size=400).astype(np.int16), rng.random(400) < 0.2
    steps = np.column_stack([labels[:-1], labels[1:]])[~breaks[1:]]
    table, measures = crosstab(*steps.T).count, _measures(labels, breaks, 4, 3)
    assert measures[0] == pytest.approx(chi2_contingency(table, lambda_=0).statistic)
    assert measures[2] == pytest.approx(chi2_contingency(table).statistic / len(steps))
    parts = (crosstab(*steps[np.arange(len(steps)) * 4 // len(steps) == i].T).count for i in range(4))
    local = sum(expected_freq(part) for part in parts)
    assert measures[4] == pytest.approx((table - local).trace() / np.sqrt(len(steps)))
    assert measures[6] == table.trace() / len(steps)
