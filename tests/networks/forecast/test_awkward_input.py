"""Input on which the forecaster could give a wrong answer without saying so."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from ergode.core.errors import InputError
from ergode.networks import GrowingGraph, LinkForecaster

from_edges = GrowingGraph.from_edges
SOURCE, TARGET = np.random.default_rng(0).integers(30, size=(2, 300))
TIME = np.arange(300)


def test_a_horizon_too_short_to_hold_a_few_records_is_refused():
    model = LinkForecaster().fit(from_edges(SOURCE, TARGET, TIME))
    with pytest.raises(InputError, match=r"too short.*more than 3 time units"):
        model.predict_proba(1, 2, horizon=0.01)
    assert model.forecast(3).expected == pytest.approx(3, rel=0.4)


@pytest.mark.parametrize(
    ("time", "named"),
    [(TIME, "5000"), (np.datetime64("2004-01-01") + TIME, "2017-09-09")],
)
def test_a_stray_late_time_is_named(time, named):
    model = LinkForecaster().fit(from_edges(SOURCE, TARGET, np.where(TIME == 5, time[0] + 5000, time)))
    with pytest.raises(InputError, match=f"from {named} on there are too few"):
        model.forecast()


def test_the_interval_ends_at_the_number_of_pairs_that_can_link():
    model = LinkForecaster().fit(
        from_edges(["a", "a", "b"] * 20, ["b", "c", "c"] * 20, range(60), directed=False)
    )
    forecast = model.forecast(10)
    assert forecast.expected <= forecast.high == 3


def test_a_backtest_on_yearly_records_says_that_it_held_out_a_year():
    model = LinkForecaster().fit(from_edges(SOURCE, TARGET, 2001 + TIME // 100))
    assert model.backtest("1mo").held_out == "the last 1 year"


def test_no_likeliest_links_are_named_where_only_newcomers_link():
    model = LinkForecaster().fit(from_edges(TIME + 1, TIME // 2, TIME))
    assert model.summary().verdict.startswith("No pair of today's nodes")
    assert [name for name, _ in model.summary().facts] == ["Network"]
    forecast = model.forecast()
    assert len(forecast.source) == 0
    # What has not happened in a few stretches is unlikely, but not impossible.
    assert forecast.low == 0 < forecast.expected < 0.5 < forecast.high


def test_pairs_that_have_met_are_not_listed_where_none_ever_met_again():
    source, target = np.divmod(np.random.default_rng(0).permutation(900)[:300], 30)
    forecast = LinkForecaster().fit(from_edges(source, target, TIME, directed=True)).forecast(count=900)
    assert len(forecast.source) > 500
    assert not np.isin(30 * forecast.source + forecast.target, 30 * source + target).any()


def test_a_node_links_to_itself_only_where_some_node_has():
    apart = SOURCE != TARGET
    for rows, possible in ((apart, False), (slice(None), True)):
        model = LinkForecaster().fit(from_edges(SOURCE[rows], TARGET[rows], TIME[rows]))
        assert (model.predict_proba(1, 1)[0] > 0) == possible


def test_partial_fit_without_times_never_drops_the_fitted_links():
    model = LinkForecaster().fit(from_edges(SOURCE[:200], TARGET[:200]))
    with pytest.raises(InputError, match="lacks some of the fitted links"):
        model.partial_fit(from_edges(SOURCE[200:], TARGET[200:]))
    assert len(model.partial_fit(from_edges(SOURCE.astype(str), TARGET.astype(str))).graph_.events) == 300


def test_partial_fit_adds_a_second_year_to_the_first():
    model = LinkForecaster().fit(from_edges(SOURCE[:200], TARGET[:200], [2001] * 200))
    model.partial_fit(from_edges(SOURCE[200:], TARGET[200:], [2002] * 100))
    assert model.timed_
    assert len(model.graph_.events) == 300


def test_partial_fit_keeps_the_attributes_of_new_nodes():
    table = pd.DataFrame({"id": range(32), "team": list("xy") * 16, "floor": [1, 2, 3, 4] * 8})
    model = LinkForecaster().fit(from_edges(SOURCE, TARGET, TIME, nodes=table[:30]))
    graph = model.partial_fit(from_edges([1, 30], [30, 31], [300, 301], nodes=table)).graph_
    for name in ("team", "floor"):
        assert graph.node_attributes[name].tolist() == table[name][graph.nodes].tolist()
    graph = model.partial_fit(from_edges([1], [32], [302])).graph_
    assert graph.node_attributes["team"][-2:].tolist() == ["y", None]


def test_the_sides_of_a_bipartite_graph_are_not_mixed_up():
    model = LinkForecaster().fit(from_edges(SOURCE, TARGET, TIME, bipartite=True))
    with pytest.raises(InputError, match="bipartite=True"):
        deepcopy(model).partial_fit(from_edges([1], [2], [300]))
    with pytest.raises(InputError, match="bipartite=True"):
        model.score_links("left:1", "right:2", 300, history=from_edges(SOURCE, TARGET, TIME))
    for source, target in (("right:2", "left:1"), ("left:1", "left:2")):
        with pytest.raises(InputError, match="index 1"):
            model.score_links(["left:1", source], ["right:2", target], 300)
    assert np.isfinite(model.score_links([1, 99, 1], [2, 2, 99], 300)).all()
