"""The link forecaster as an estimator: it checks input, and turns ids and times into the model's numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ergode.core.columns.times import as_times, equal_columns
from ergode.core.errors import InputError, check_count
from ergode.core.runtime.saved import Saveable
from ergode.core.runtime.seeds import draw_seed
from ergode.core.runtime.threads import count_threads, single_threaded_blas
from ergode.core.summary import Summary
from ergode.core.types import Floats, Ints, Seed
from ergode.networks.evaluation.backtest import Backtest
from ergode.networks.forecast.backtest import ForecastBacktest, run_backtest
from ergode.networks.forecast.effects import Effects
from ergode.networks.forecast.explanation import explain
from ergode.networks.forecast.history import inputs
from ergode.networks.forecast.history.clock import Clock, Horizon
from ergode.networks.forecast.history.timeline import UNKNOWN, Timeline, pair_ends
from ergode.networks.forecast.model import MISSING_SHARE, LinkModel
from ergode.networks.forecast.newcomer import Newcomers
from ergode.networks.forecast.results import LinkForecast, Links
from ergode.networks.forecast.scoring import log_scores
from ergode.networks.forecast.summary import summarize
from ergode.networks.graph.growing import GrowingGraph, as_graph
from ergode.networks.summary import largest

FEWEST_RECORDS, MOST_RECORDS, MOST_LISTED = 30, 200_000_000, 1_000_000
# The share of the records that the usual horizon spans, and the growth after which the weights are fitted
# anew.
_USUAL_HORIZON, _REFIT = 0.05, 1.2
# The forecast of the volume adds half a record to each count, and so overstates a horizon with fewer records.
_FEWEST_IN_HORIZON = 3
# How many times longer than the usual pauses a silence is.
_SILENCE = 3


class LinkForecaster(Saveable, BaseEstimator):
    """Forecast who links to whom next, by a relational event model on the decayed counts of the past.

    It takes directed, undirected and bipartite graphs, with or without repeated records. A graph without
    times, or with a single one, gets the prediction of missing links through the same calls. Nodes go by
    their ids, and 1 is the same id as "1".

    Parameters
    ----------
    random_state : int, numpy.random.Generator or None, default 0
    n_jobs : int, default -1
        Threads; -1 is one for each core. The result does not depend on it.

    Attributes
    ----------
    graph_ : GrowingGraph
    timed_ : bool
        Whether the records have at least two times.
    horizon_ : float, numpy.timedelta64 or None
        The horizon that is used when none is given: the time in which the latest twentieth of the records
        came.
    effects_ : Effects
        Why links form. Computed on first use.

    References
    ----------
    .. [1] C. T. Butts, "A relational event framework for social action", Sociological Methodology, 2008.
    .. [2] P. O. Perry and P. J. Wolfe, "Point process modelling for directed interaction networks", Journal
       of the Royal Statistical Society B, 2013.

    Examples
    --------
    >>> senders, receivers = ["ann", "bob", "cy", "dee"] * 50, ["bob", "ann", "dee", "cy"] * 50
    >>> model = LinkForecaster().fit(GrowingGraph.from_edges(senders, receivers, time=range(200)))
    >>> model.recommend("ann", count=1).target.tolist()
    ['bob']
    >>> model.predict_proba(["ann", "ann"], ["bob", "cy"], horizon=10).round().tolist()
    [1.0, 0.0]
    """

    def __init__(self, random_state: Seed = 0, *, n_jobs: int | None = -1) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Fit a `GrowingGraph`, or a square matrix of links."""
        graph, seed = as_graph(X), draw_seed(self.random_state)
        if len(graph.events) > MOST_RECORDS:
            raise InputError(
                f"The graph has {len(graph.events):,} records, and a forecast takes at most "
                f"{MOST_RECORDS:,}; "
                "keep the latest ones."
            )
        times = inputs.record_times(graph)
        clock = Clock.of(times) if times is not None and len(times) and times.min() < times.max() else None
        time = np.zeros(len(graph.events)) if clock is None or times is None else clock(times, "The graph")
        timeline = inputs.timeline_of(graph, time)
        _check_enough(timeline, "The graph has")
        if timeline.time[0] == timeline.time[-1]:
            clock, timeline = None, inputs.in_random_order(timeline, np.random.default_rng([seed, 5]))
        return self._keep(
            graph, clock, self._fit(timeline, clock is not None, inputs.categories(graph, timeline), seed)
        )

    def _fit(self, timeline: Timeline, timed: bool, attributes: dict[str, Ints], seed: int) -> LinkModel:
        with single_threaded_blas():
            return LinkModel.fit(timeline, timed, attributes, seed, count_threads(self.n_jobs))

    def _keep(self, graph: GrowingGraph, clock: Clock | None, model: LinkModel, fitted_at: int = 0) -> Self:
        self.graph_, self._clock, self._model, self.timed_ = graph, clock, model, clock is not None
        self._fitted_at = fitted_at or len(model.timeline)
        self._effects: Effects | None = None
        self.horizon_ = None if clock is None else clock.as_given(self._length(None))
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Take in new records: either the whole graph as it has grown, or only the records since the last.

        The counts are brought up to date at once. The weights are fitted again each time that the records
        have grown by a fifth. Without times, give the whole graph.
        """
        if not hasattr(self, "graph_"):
            return self.fit(X)
        graph = inputs.grown(self.graph_, as_graph(X), self.timed_)
        if self._clock is None or len(graph.events) == 0:
            return self.fit(graph)
        timeline = inputs.history_of(graph, self._clock, None, "The graph")
        old = self._model.timeline
        if len(timeline) >= _REFIT * self._fitted_at or (timeline.directed, timeline.bipartite) != (
            old.directed,
            old.bipartite,
        ):
            return self.fit(graph)
        model = self._model.continued(timeline, inputs.categories(graph, timeline))
        return self._keep(graph, self._clock, model, self._fitted_at)

    def forecast(
        self, horizon: Horizon | None = None, count: int = 100, new_only: bool = False
    ) -> LinkForecast:
        """The pairs that are likeliest to have a record within a horizon after the last one.

        Parameters
        ----------
        horizon : number, timedelta or str, optional
            In the units of the times, or such as "7d"; `horizon_` by default. Leave it out for a graph
            without times, which gets its likeliest missing links.
        count : int, default 100
        new_only : bool, default False
            Whether to leave out the pairs that have a record already, in that direction if the graph has one.
        """
        length = self._checked_length(horizon)
        check_count(count, "count", MOST_LISTED)
        with single_threaded_blas():
            outlook = self._model.outlook(length)
            keys, chances = outlook.likeliest(count, new_only)
        source, target = (self._model.timeline.ids[end] for end in pair_ends(keys))
        return LinkForecast(source, target, chances, self._meaning(length), *outlook.expected(new_only, 0.9))

    def predict_proba(self, source: Any, target: Any, horizon: Horizon | None = None) -> Floats:
        """For each pair, the probability of a record within a horizon after the last one, as in `forecast`.

        Without times it is the probability that the link is missing from the data, and 1 for a known link.
        """
        length = self._checked_length(horizon)
        ends, possible = self._pairs(source, target)
        chances = np.zeros(len(possible))
        with single_threaded_blas():
            chances[possible] = self._model.outlook(length).probability(*ends[:, possible])
        return chances

    def recommend(self, node: Any, count: int = 10, new_only: bool = False) -> Links:
        """A node's likeliest partners, each with the probability that the node's next record goes to it.

        Without times they are its likeliest missing links. The partners are always the `target`, also where
        the node is an item of a bipartite graph, and they are its likeliest next users.
        """
        check_is_fitted(self)
        check_count(count, "count", MOST_LISTED)
        ids = self._model.timeline.ids
        (number,) = self._known([node], 0)
        with single_threaded_blas():
            others, chances = self._model.partners(int(number), count, new_only)
        meaning = "that the node's next record is with each partner" if self.timed_ else self._meaning(None)
        return Links(ids[np.full(len(others), number)], ids[others], chances, meaning)

    def score_links(
        self,
        source: Any,
        target: Any,
        time: Any = None,
        history: GrowingGraph | None = None,
        given_source: bool = True,
    ) -> Floats:
        """Score each row from the records strictly before its time, without fitting again.

        Parameters
        ----------
        source, target, time : sequences of shape (n,)
            In any order. A node with no earlier record is a newcomer.
        history : GrowingGraph, optional
            All records so far; by default the fitted ones.
        given_source : bool, default True
            Whether to give the log-probability of the target given that the source acts, or else the pair's
            log-rate for each unit of time (each day for dates). The chance that a source chooses a newcomer
            is shared among as many as arrived lately; in a rate, a newcomer stands for all of them together.

        Notes
        -----
        Without times, the score is the log of `predict_proba`, and `time` and `history` must be left out.
        """
        check_is_fitted(self)
        if self._clock is None:
            if time is not None or history is not None:
                raise InputError(
                    f"{self._no_times()}, so links are scored without time and history; leave them out."
                )
            with np.errstate(divide="ignore"):
                return np.log(self.predict_proba(source, target))
        if time is None:
            raise InputError(
                "Give the time of each row; for the time after the last record, use predict_proba."
            )
        columns = equal_columns(
            source=source,
            target=target,
            time=as_times(np.atleast_1d(time) if np.ndim(time) == 0 else time, "time"),
        )
        with single_threaded_blas():
            return log_scores(
                self._model, self._clock, columns[0], columns[1], columns[2], history, given_source
            )

    def predict_newcomer_links(self, count: int | None = None) -> tuple[NDArray[Any], Floats]:
        """The nodes to which the next arrival is likeliest to link, all by default, with their probabilities.

        A link counts in either direction, until the graph has a tenth more nodes.
        """
        check_is_fitted(self)
        if count is not None:
            check_count(count, "count")
        with single_threaded_blas():
            chances = self._newcomers().predict(self._model.rng(7))
        best = largest(chances, count or len(chances))
        return self.graph_.nodes[best], chances[best]

    def newcomer_backtest(self) -> Backtest:
        """Replay the last fifth of the arrivals and score their links, as `MarkovSBM.backtest` does."""
        check_is_fitted(self)
        with single_threaded_blas():
            return self._newcomers().backtest(self._model.rng(8), count_threads(self.n_jobs))

    def _newcomers(self) -> Newcomers:
        return Newcomers.of(self.graph_, self._model.rng(6), count_threads(self.n_jobs))

    @property
    def effects_(self) -> Effects:
        check_is_fitted(self)
        if self._clock is None:
            raise InputError(
                f"{self._no_times()}, and effects describe how each record follows those before."
            )
        if self._effects is None:
            with single_threaded_blas():
                self._effects = explain(self._model, self._clock, count_threads(self.n_jobs))
        return self._effects

    def backtest(self, horizon: Horizon | None = None) -> ForecastBacktest:
        """Fit again without the last horizon, and predict it beside four simple rules.

        They are recency, decayed counts, Adamic-Adar and popularity. Without times, a random tenth of the
        links is held out.
        """
        length, model = self._checked_length(horizon), self._model
        whole = model.timeline
        if self._clock is None or length is None:
            past, held_out = whole.until(1 - MISSING_SHARE), "a random tenth of the links"
        else:
            past = whole.until(whole.time[-1] - length * (1 - 1e-9))
            # The forecast starts at the last record kept, which with coarse times is well before the horizon.
            reach = whole.time[-1] - past.time[-1] if len(past) else length
            held_out = f"the last {self._clock.in_words(reach if reach > 1.1 * length else length)}"
        _check_enough(past, f"Before {held_out}, the graph has")
        if past.time[0] == past.time[-1]:
            raise InputError(
                f"Before {held_out}, all records have one time; a backtest needs a shorter horizon."
            )
        earlier = self._fit(past, self.timed_, model.attributes, model.seed)
        with single_threaded_blas():
            return run_backtest(earlier, whole, length and whole.time[-1] - past.time[-1], held_out)

    def summary(self, horizon: Horizon | None = None) -> Summary:
        """The forecast in words."""
        return summarize(self, self.forecast(horizon, 3), self.forecast(horizon, 3, new_only=True))

    def _length(self, horizon: Horizon | None) -> float:
        """A horizon on the model's clock."""
        assert self._clock is not None
        if horizon is not None:
            return self._clock.length(horizon)
        time = self._model.timeline.time
        earlier = min(int(len(time) * (1 - _USUAL_HORIZON)), np.searchsorted(time, time[-1]) - 1)
        return self._clock.length(self._clock.as_given(time[-1] - time[earlier]))

    def _checked_length(self, horizon: Horizon | None) -> float | None:
        check_is_fitted(self)
        if self._clock is None:
            if horizon is not None:
                raise InputError(
                    f"{self._no_times()}, so there is no horizon; leave it out to get the missing links."
                )
            return None
        _check_recent(self._model.timeline, self._clock)
        length, span = self._length(horizon), float(np.ptp(self._model.timeline.time[[0, -1]]))
        if length > span * (1 + 1e-9):
            raise InputError(
                f"The horizon of {self._clock.in_words(length)} is longer than the records, which span "
                f"{self._clock.in_words(span)}; they cannot tell what happens over so long, so give a "
                "shorter one."
            )
        if length < (shortest := self._shortest_length()) * (1 - 1e-9):
            raise InputError(
                f"The horizon of {self._clock.in_words(length)} is too short for these records, of which "
                f"fewer than {_FEWEST_IN_HORIZON} lately came in such a time; give more than "
                f"{self._clock.in_words(shortest)}, or ask for a node's next partners."
            )
        return length

    def _shortest_length(self) -> float:
        """The time that a few records took at the latest rate, or the usual horizon if that is less."""
        timeline, usual = self._model.timeline, self._length(None)
        rows = len(timeline) - timeline.count_until(timeline.time[-1] - usual * (1 - 1e-9))
        return usual * min(_FEWEST_IN_HORIZON * (2 - timeline.directed) / rows, 1)

    def _no_times(self) -> str:
        return (
            "The records have no times"
            if self.graph_.events.time is None
            else "All records have the same time"
        )

    def _meaning(self, length: float | None) -> str:
        if self._clock is None or length is None:
            return "that the link is missing from the data, if one link in ten is"
        return f"of a record within {self._clock.in_words(length)}"

    def _known(self, ids: Any, side: int) -> Ints:
        numbers = self._model.timeline.numbers(ids, side)
        if (numbers == UNKNOWN).any():
            raise InputError(
                f"The graph has no node {ids[numbers.argmin()]!r:.60}; its ids look like "
                f"{self._model.timeline.ids.item(0)!r:.60}. For a node that has yet to appear, use "
                "predict_newcomer_links."
            )
        return numbers

    def _pairs(self, source: Any, target: Any) -> tuple[Ints, NDArray[np.bool_]]:
        """The two ends of each pair, and whether the sides of the graph allow it."""
        columns = equal_columns(source=source, target=target)
        ends = np.array([self._known(column.tolist(), side) for side, column in enumerate(columns)], np.int32)
        if not self._model.timeline.bipartite:
            return ends, np.ones(ends.shape[1], np.bool_)
        forward = self._model.fits_sides(*ends)
        backward = self._model.fits_sides(*ends[::-1]) & (not self.graph_.events.directed)
        return np.where(forward, ends, ends[::-1]), forward | backward


def _check_recent(timeline: Timeline, clock: Clock) -> None:
    """A forecast goes on from the latest activity, so that must be more than a few records after a silence.

    A silence is far longer than any earlier pause, and than the tenth of the records before it.
    """
    time = timeline.time
    latest = time[-FEWEST_RECORDS:]
    first = len(time) - len(latest) + 1 + int(np.diff(latest).argmax())
    silence, before = time[first] - time[first - 1], time[:first]
    if 0 < _SILENCE * max(before[-1] - before[first * 9 // 10], np.diff(before).max(initial=0)) < silence:
        raise InputError(
            f"After {clock.moment_in_words(before[-1])} there is no record for {clock.in_words(silence)}, "
            f"and from {clock.moment_in_words(time[first])} on there are too few to forecast from; correct "
            "their times if they are mistyped, or leave them out."
        )


def _check_enough(timeline: Timeline, lead: str) -> None:
    count = int(np.count_nonzero(timeline.ends[0] != timeline.ends[1])) // (2 - timeline.directed)
    if count < FEWEST_RECORDS:
        raise InputError(
            f"{lead} {count} distinct records between two nodes, and a forecast needs "
            f"{FEWEST_RECORDS} to learn from."
        )
