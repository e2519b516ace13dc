"""The dynamic stochastic block model as an estimator."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.utils.validation import check_is_fitted

from ergode.core.errors import InputError, check_count
from ergode.core.options import spell_options
from ergode.core.runtime.seeds import draw_seed
from ergode.core.runtime.threads import single_threaded_blas
from ergode.core.summary import Summary
from ergode.core.types import Floats, Ints, Progress, Seed
from ergode.networks.base import GraphEstimator
from ergode.networks.graph.growing import GrowingGraph, as_graph
from ergode.networks.periods.calendar import check_period, cut_periods
from ergode.networks.periods.inference import PanelFit
from ergode.networks.periods.panel import Panel
from ergode.networks.periods.search import search
from ergode.networks.periods.summary import summarize
from ergode.networks.sbm.estimator import MarkovSBM
from ergode.networks.sbm.revision import locate

MOST_COMMUNITIES = 128
# For the nodes times the periods, and for the numbers in the messages and the chain. Each takes 2 GB.
_MOST_LABELS, _MOST_NUMBERS = 150_000_000, 500_000_000


@dataclass(frozen=True, eq=False)
class PeriodMoves:
    """The changes of community that are likelier than not, by period and then from the surest.

    Attributes
    ----------
    node : array of shape (n_moves,)
        The ids.
    last_period, period : arrays of shape (n_moves,)
        The names of the last period in which the node had links in its old community, and of the first in
        which it had some in the new one.
    left, joined : arrays of shape (n_moves,)
        The two communities.
    probability : array of shape (n_moves,)
        That the node's community differs between those two periods.
    """

    node: NDArray[Any]
    last_period: NDArray[np.str_]
    period: NDArray[np.str_]
    left: Ints
    joined: Ints
    probability: Floats

    def __len__(self) -> int:
        return len(self.node)


class DynamicSBM(GraphEstimator):
    """The dynamic stochastic block model, fitted by EM with belief propagation and forward-backward.

    It follows the same communities through time, and finds who moved between them and when. Each node's
    community is a Markov chain over the periods, and each period's links follow a degree-corrected block
    model. So a period with few links borrows from its neighbours.

    Parameters
    ----------
    period : {"year", "quarter", "month", "week", "day", "hour", "each"} or int, default "year"
        A unit of the calendar, one period for each distinct time, or a number of equally long periods.
    n_communities : int or "auto", default "auto"
        With "auto", the leading communities of static fits, merged and split by the marginal likelihood.
    random_state : int, numpy.random.Generator or None, default 0
    max_communities : int, default 64
        The most that "auto" may choose, up to 128.
    n_jobs : int, default -1
        Threads for the static fits. The result does not depend on it.

    Attributes
    ----------
    graph_ : GrowingGraph
        Arrays over nodes follow ``graph_.nodes``.
    periods_ : array of shape (n_periods,)
        The names of the periods that have links.
    n_communities_ : int
    labels_, certainty_ : arrays of shape (n_nodes, n_periods)
        Each node's likeliest community and its probability; -1 and NaN in a period without its links.
        Communities are numbered from 0, the largest first.
    transition_ : array of shape (n_communities_, n_communities_)
        The chance that a member of one community is in each in the next period.
    moves_ : PeriodMoves
    flows_ : array of shape (n_periods - 1, n_communities_, n_communities_)
        The nodes with links in a period and the next, counted by their two communities.
    converged_ : bool

    References
    ----------
    - Matias and Miele (2017). Statistical clustering of temporal networks through a dynamic stochastic block
      model. Journal of the Royal Statistical Society B 79.
    - Ghasemian, Zhang, Clauset, Moore and Peel (2016). Detectability thresholds and optimal algorithms for
      community structure in dynamic networks. Physical Review X 6.

    Examples
    --------
    >>> from itertools import combinations
    >>> teams = {2020: ["abcdef", "uvwxyz"], 2021: ["abcde", "fuvwxyz"]}
    >>> rows = [(*pair, year) for year in teams for team in teams[year] for pair in combinations(team, 2)]
    >>> moves = DynamicSBM("year").fit(GrowingGraph.from_edges(*zip(*rows))).moves_
    >>> moves.node.tolist(), moves.period.tolist()
    (['f'], ['2021'])
    """

    def __init__(
        self,
        period: int | str = "year",
        n_communities: int | Literal["auto"] = "auto",
        random_state: Seed = 0,
        *,
        max_communities: int = 64,
        n_jobs: int | None = -1,
    ) -> None:
        self.period = period
        self.n_communities = n_communities
        self.random_state = random_state
        self.max_communities = max_communities
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, *, progress: Progress | None = None) -> Self:
        """Fit a `GrowingGraph` whose records have times. `progress` is told of each stage of the work."""
        return self._fit(as_graph(X), None, progress)

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Take in the whole graph as it is now, with any new records, and keep the communities' numbers.

        All periods are fitted again, since a later one tells of the earlier ones too. The last fit is one of
        the starts, and communities that are new get the next numbers.
        """
        return self._fit(as_graph(X), self if hasattr(self, "graph_") else None, None)

    def _fit(self, graph: GrowingGraph, last: "DynamicSBM | None", progress: Progress | None) -> Self:
        period, choose = check_period(self.period), self.n_communities == "auto"
        most: Any = self.max_communities if choose else self.n_communities
        check_count(most, "max_communities" if choose else "n_communities", MOST_COMMUNITIES)
        source, target, times, amount = timed_links(graph)
        when, names = cut_periods(times, period)
        _check_size(graph.n_nodes * len(names), _MOST_LABELS)
        panel, seed = Panel.of(source, target, when, amount), draw_seed(self.random_state)
        if not choose and most > (present := int(panel.breaks.sum())):
            raise InputError(f"Only {present} nodes have links, so ask for at most that many communities.")
        earlier = None if last is None else _earlier_labels(last, graph, names)[panel.node, panel.period]
        n_nodes, weighted, n_jobs = graph.n_nodes, graph.events.weight is not None, self.n_jobs
        n_messages = len(panel.level) + 6 * len(panel.breaks)

        def cluster(periods: tuple[int, int]) -> tuple[Ints, float]:
            kept = (when >= periods[0]) & (when < periods[1])
            weight = amount[kept] if weighted else None
            window = GrowingGraph.from_edges(source[kept], target[kept], None, weight, False, order="none")
            count: Any = "auto" if choose else min(most, window.n_nodes)
            static = MarkovSBM(count, random_state=seed, max_communities=most, n_jobs=n_jobs).fit(window)
            labels = np.zeros(n_nodes, np.intp)
            labels[window.nodes] = static.groups_
            _check_size((labels.max() + 1) * n_messages, _MOST_NUMBERS)
            return labels, static._found.worth

        # The options may have changed, and then the last fit can only give its numbers.
        allowed = earlier is not None and (1 if choose else most) <= earlier.max() + 1 <= most
        with single_threaded_blas():
            start, report = earlier if allowed else None, progress or (lambda _: None)
            fit = search(panel, cluster, most if choose else None, start, report)
        self.graph_, self.periods_ = graph, names
        return self._keep(panel, fit, _numbering(fit.membership.argmax(1), fit.k, earlier))

    def _keep(self, panel: Panel, fit: PanelFit, order: Ints) -> Self:
        k, shape = fit.k, (self.graph_.n_nodes, panel.n_periods)
        self._membership = fit.membership[:, order]
        labels = self._membership.argmax(1)
        self.n_communities_, self.converged_ = k, fit.converged
        self.transition_ = fit.transition[np.ix_(order, order)]
        self.labels_, self.certainty_ = np.full(shape, -1), np.full(shape, np.nan, np.float32)
        self.labels_[panel.node, panel.period] = labels
        self.certainty_[panel.node, panel.period] = self._membership.max(1)
        earlier, later = panel.successive_visits()
        gaps = panel.period[later] - panel.period[earlier]
        cells = ((panel.period[earlier] * k + labels[earlier]) * k + labels[later])[gaps == 1]
        self.flows_ = np.bincount(cells, minlength=(shape[1] - 1) * k * k).reshape(-1, k, k)
        changed = labels[earlier] != labels[later]
        earlier, later = earlier[changed], later[changed]
        probability = _chance_of_change(fit, earlier, later, gaps[changed])
        listed = np.lexsort([-probability, panel.period[later]])
        listed = listed[probability[listed] > 0.5]
        earlier, later = earlier[listed], later[listed]
        names = self.periods_[panel.period[earlier]], self.periods_[panel.period[later]]
        ids = self.graph_.nodes[panel.node[later]]
        self.moves_ = PeriodMoves(ids, *names, labels[earlier], labels[later], probability[listed])
        return self

    @property
    def membership_(self) -> Floats:
        """Of shape (n_nodes, n_periods, n_communities_): the probabilities, or NaN without links."""
        check_is_fitted(self)
        membership = np.full((*self.labels_.shape, self.n_communities_), np.nan, np.float32)
        membership.swapaxes(0, 1)[self.labels_.T >= 0] = self._membership
        return membership

    def summary(self) -> Summary:
        """The result in words."""
        check_is_fitted(self)
        return summarize(self)

    def _untested_summary(self) -> Summary:
        return self.summary()


def timed_links(graph: GrowingGraph) -> tuple[Ints, Ints, NDArray[Any], Floats]:
    """The two ends, the time and the amount of each record that links two nodes at a known time."""
    events = graph.events
    if events.time is None:
        raise InputError(f"Periods need a time for each edge; name its column ({spell_options('time')}).")
    amount = np.ones(len(events)) if events.weight is None else np.nan_to_num(events.weight, nan=1.0)
    kept = (events.source_index != events.target_index) & (amount > 0) & ~np.isnan(events.time)
    if not kept.any():
        raise InputError(
            "No record links two distinct nodes with a positive weight, so there is nothing to fit."
        )
    return events.source_index[kept], events.target_index[kept], events.time[kept], amount[kept]


def _earlier_labels(last: DynamicSBM, graph: GrowingGraph, names: NDArray[np.str_]) -> Ints:
    """The `labels_` of the `last` fit for the nodes of `graph` and the periods `names`, or -1.

    Periods are matched by their names. Equal periods change theirs as the records grow, and go by position.
    """
    _, now, before = np.intersect1d(names, last.periods_, return_indices=True)
    if len(now) == 0:
        now = before = np.arange(min(len(names), len(last.periods_)))
    labels = np.full((graph.n_nodes, len(names)), -1)
    labels[np.ix_(locate(last.graph_, graph), now)] = last.labels_[:, before]
    return labels


def _numbering(labels: Ints, k: int, earlier: Ints | None) -> Ints:
    """The communities in the order of the `earlier` ones that they match, and the others from the largest."""
    ranks = np.argsort(np.argsort(-np.bincount(labels, minlength=k), kind="stable"))
    if earlier is not None:
        overlap = np.zeros((k, earlier.max() + 1))
        np.add.at(overlap, (labels[earlier >= 0], earlier[earlier >= 0]), 1)
        matched, numbers = linear_sum_assignment(overlap, maximize=True)
        ranks += overlap.shape[1]
        ranks[matched] = numbers
    return np.argsort(ranks)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise InputError(
            f"Following so many nodes through so many periods is {size / most:.1f} times the limit; take "
            f"longer periods ({spell_options('period')}) or fewer communities."
        )


def _chance_of_change(fit: PanelFit, earlier: Ints, later: Ints, gaps: Ints) -> Floats:
    """The posterior probability that two successive visits of a node are in different communities."""
    chances = np.empty(len(gaps))
    for gap in np.unique(gaps):
        moves, these = np.linalg.matrix_power(fit.transition, gap), gaps == gap
        before, after = fit.filtered[earlier[these]].astype(np.float64), fit.ahead[later[these]]
        chances[these] = 1 - (before * after) @ moves.diagonal() / (before @ moves * after).sum(1)
    return chances
