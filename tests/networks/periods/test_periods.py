from itertools import combinations, product

import numpy as np
import pytest
from scipy.sparse import triu

from ergode.core.errors import InputError
from ergode.networks import DynamicSBM, GrowingGraph, MarkovSBM, misclassification
from ergode.networks.periods.calendar import check_period, cut_periods
from ergode.networks.periods.estimator import _chance_of_change
from ergode.networks.periods.inference import _Links, _State, _sweep, refine
from ergode.networks.periods.panel import Panel
from ergode.networks.sampling import sample_edges


def records(labels, ratio, degree, rng):
    """Source, target and year, for labels of shape (n_periods, n)."""
    pattern, n = np.where(np.eye(labels.max() + 1), ratio, 1.0), labels.shape[1]
    graphs = (sample_edges(own, np.ones(n), pattern * degree / n / pattern.mean(), rng) for own in labels)
    ends = [triu(graph).nonzero() for graph in graphs]
    return np.hstack([[*pair, np.full(len(pair[0]), 2000 + t)] for t, pair in enumerate(ends)])


def wandering(n, k, n_periods, stay, rng):
    steps = (rng.random((n_periods, n)) > stay) * rng.integers(1, k, size=(n_periods, n))
    return (rng.integers(k, size=n) + steps.cumsum(0)) % k


@pytest.fixture(scope="module")
def followed():
    rng = np.random.default_rng(0)
    labels = wandering(300, 3, 5, 0.9, rng)
    rows = records(labels, 6, 6, rng)
    return rows, labels.T, DynamicSBM("year").fit(GrowingGraph.from_edges(*rows))


def test_following_halves_the_error_of_separate_fits(followed):
    rows, truth, model = followed
    seen, apart = model.labels_ >= 0, []
    for period, own in enumerate(truth.T):
        static = MarkovSBM(3).fit(GrowingGraph.from_edges(*rows[:2, rows[2] == 2000 + period]))
        apart.append(misclassification(own[static.graph_.nodes], static.labels_))
    assert model.n_communities_ == 3 and model.transition_.diagonal() == pytest.approx(0.9, abs=0.05)
    assert misclassification(truth[model.graph_.nodes][seen], model.labels_[seen]) < np.mean(apart) / 2


def test_moves_are_as_often_true_as_they_say(followed):
    _, truth, model = followed
    moves = model.moves_
    before, after = (truth[moves.node, when.astype(int) - 2000] for when in (moves.last_period, moves.period))
    assert len(moves) > 70 and (before != after).mean() == pytest.approx(moves.probability.mean(), abs=0.07)
    both = (model.labels_[:, 1:] >= 0) & (model.labels_[:, :-1] >= 0)
    assert model.flows_.trace(0, 1, 2).sum() == (both & (np.diff(model.labels_) == 0)).sum()
    assert (model.membership_.argmax(2) == model.labels_)[model.labels_ >= 0].all()


def test_the_order_of_the_rows_does_not_matter(followed):
    rows, _, model = followed
    again = DynamicSBM(5).fit(GrowingGraph.from_edges(*np.random.default_rng(0).permutation(rows, axis=1)))
    np.testing.assert_array_equal(again.labels_, model.labels_)


def test_communities_that_form_anew_are_not_four_fixed_ones():
    labels = np.array([np.arange(80) % 2, np.arange(80) // 40])
    model = DynamicSBM().fit(GrowingGraph.from_edges(*records(labels, 15, 12, np.random.default_rng(0))))
    for own, found in zip(labels, model.labels_.T, strict=True):
        assert misclassification(own[model.graph_.nodes], found) == 0
    assert model.n_communities_ == 2 and "formed anew" in model.summary().notes[0]


@pytest.mark.parametrize(("ratio", "words"), [(1, "No communities"), (8, "none of the 200 nodes")])
def test_nobody_moves_where_nothing_changes(ratio, words):
    rows = records(np.tile(np.arange(200) % 2, (4, 1)), ratio, 7, np.random.default_rng(0))
    model = DynamicSBM().fit(GrowingGraph.from_edges(*rows))
    assert len(model.moves_) == 0 and words in model.summary().verdict


def test_a_sweep_is_exact_on_a_tree():
    rng, (source, target) = np.random.default_rng(0), np.array([[0, 1, 1, 3], [1, 2, 3, 4]])
    panel = Panel.of(source, target, np.zeros(4, int), np.array([1.0, 3, 1, 7]))
    weights = np.array([[2, 0.5], [0.5, 1.5]]) ** panel.strengths[:, None, None]
    prior = rng.dirichlet([1, 1], 5).astype(np.float32)
    state = _State(np.full((8, 2), 0.5, np.float32), prior.copy(), prior.copy(), prior)
    links = _Links(panel.indptr, panel.reverse, panel.level, panel.degree)
    for _ in range(6):
        logs = _sweep(0, 5, links, weights, np.zeros((2, 2)), state, np.zeros(weights.shape))
    labels = np.array(list(product([0, 1], repeat=5)))
    joint = prior[range(5), labels].prod(1) * weights[
        [0, 1, 0, 2], labels[:, source], labels[:, target]
    ].prod(1)
    np.testing.assert_allclose(state.beliefs[:, 1], joint @ labels / joint.sum(), atol=1e-5)
    assert logs + np.log((prior * state.evidence).sum(1)).sum() == pytest.approx(
        np.log(joint.sum()), abs=1e-4
    )


def test_a_move_across_an_absence_is_no_likelier_than_the_memberships_allow(followed):
    source, target, year = followed[0][:, ::2]
    panel = Panel.of(source, target, year - 2000, np.ones(len(year)))
    fit = refine(panel, 0.7 * np.eye(3)[followed[1][panel.node, panel.period]] + 0.1, 20)
    earlier, later = panel.successive_visits()
    gaps = panel.period[later] - panel.period[earlier]
    chances = _chance_of_change(fit, earlier, later, gaps)
    # Any coupling of two laws differs at least by their total variation.
    least = np.abs(fit.membership[earlier] - fit.membership[later]).sum(1) / 2
    assert gaps.max() > 1 and (chances > least - 1e-4).all() and (chances - least).mean() < 0.02


DAYS = np.array(["2023-12-31T23:00", "2024-01-01", "2024-01-07", "2024-04-02"], "M8[s]")


@pytest.mark.parametrize(
    ("times", "period", "index", "names"),
    [
        (DAYS, "Years", [0, 1, 1, 1], ["2023", "2024"]),
        (DAYS, "quarter", [0, 1, 1, 2], ["2023 Q4", "2024 Q1", "2024 Q2"]),
        (DAYS, "week", [0, 1, 1, 2], ["2023-12-25", "2024-01-01", "2024-04-01"]),
        (DAYS.astype(int), "month", [0, 1, 1, 2], ["2023-12", "2024-01", "2024-04"]),
        (DAYS.astype(int) * 1000.0, "year", [0, 1, 1, 1], ["2023", "2024"]),
        (np.array([2021.5, 2019, 2021]), "year", [1, 0, 1], ["2019", "2021"]),
        (np.array([0, 1, 2, 9]), "3", [0, 0, 0, 1], ["0 to 2", "9"]),
        (np.array([3, 1]), "each", [1, 0], ["1", "3"]),
    ],
)
def test_times_are_cut_into_periods(times, period, index, names):
    assert [each.tolist() for each in cut_periods(times, check_period(period))] == [index, names]


@pytest.mark.parametrize(
    ("time", "period", "words"),
    [
        (None, "year", "need a time"),
        ([1, 2, 3], "day", "how long one day is"),
        ([2020, 2021, 2022], "month", "how long one month is"),
        ([5, 5, 5], 2, "the same time"),
        (DAYS[1:], "year", "fall in one year"),
        ([1, 2, 3], 1, "from 2 to 500"),
        ([1, 2, 3], "fortnight", "takes hour"),
    ],
)
def test_periods_that_cannot_be_made_are_refused(time, period, words):
    with pytest.raises(InputError, match=words):
        DynamicSBM(period).fit(GrowingGraph.from_edges([0, 1, 2], [1, 2, 3], time))


def test_one_meeting_with_another_community_is_no_move():
    """Nobody moves, but one meeting in five draws its members from all three communities."""
    rng, rows = np.random.default_rng(0), []
    for year, meeting in product(range(2000, 2004), range(120)):
        pool = np.arange(meeting % 3, 300, 3) if rng.random() < 0.8 else 300
        rows += [(*pair, year) for pair in combinations(rng.choice(pool, rng.integers(2, 10), False), 2)]
    model = DynamicSBM().fit(GrowingGraph.from_edges(*np.transpose(rows), directed=False))
    assert model.n_communities_ == 3 and (model.moves_.probability >= 0.9).sum() <= 1
