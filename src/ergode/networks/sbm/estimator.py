"""The Markov stochastic block model as an estimator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ergode.core.errors import InputError, check_count
from ergode.core.runtime.seeds import draw_seed
from ergode.core.runtime.threads import single_threaded_blas
from ergode.core.stats.markov import stationary_law
from ergode.core.summary import Summary
from ergode.core.types import Floats, Ints, Progress, Seed
from ergode.networks.base import GraphEstimator
from ergode.networks.blocks.edges.poisson import DegreeCorrectedEdges
from ergode.networks.blocks.em import refine
from ergode.networks.blocks.model import BlockModel
from ergode.networks.blocks.recency import Recency
from ergode.networks.evaluation.backtest import Backtest, Fitted, backtest
from ergode.networks.evaluation.null_orders import MOST_RESAMPLES
from ergode.networks.graph.growing import GrowingGraph, as_graph
from ergode.networks.sbm import export
from ergode.networks.sbm.communities import Communities
from ergode.networks.sbm.description import Agreement, Group, agreement, describe
from ergode.networks.sbm.dynamics import DynamicsTest, permutation_test
from ergode.networks.sbm.dynamics.model import Dynamics, fit_dynamics
from ergode.networks.sbm.forecast import BlockForecaster, RecencyOf, ageless
from ergode.networks.sbm.revision import Moves, revise
from ergode.networks.sbm.settings import NO_NODES, Settings
from ergode.networks.sbm.summary import certainty, summarize
from ergode.networks.sbm.uncertainty import standard_errors


class MarkovSBM(ClusterMixin, GraphEstimator):
    """The stochastic block model with Markov labels, fitted by belief propagation or by agglomeration.

    It finds the communities of a growing network, and how each arrival's community follows the last.

    The communities c_1, c_2, ... of the nodes in arrival order are a Markov chain with transition matrix P,
    and nodes i and j are linked with probability θ_i θ_j Q[c_i, c_j]. Links and order are used together, so
    the order helps to find communities that the links alone cannot show.

    A real network has more in it than this model: triangles, direction, repeated records, weights, signs, two
    sides, and nodes that link by age. Its communities are found from all of those and at several levels, and
    P and Q are then counted from them.

    Parameters
    ----------
    n_communities : int or "auto", default "auto"
        With "auto", the number with the highest marginal likelihood: 1 if there is no structure.
    method : {"belief", "sdp"}, default "belief"
        The default search, by belief propagation or agglomeration as the graph requires; or the published
        procedure, which clusters a small graph by a semidefinite programme and takes the labels as certain.
    degree_corrected : bool or "auto", default "auto"
        Whether each node has its own θ_i. With "auto", whichever has the higher marginal likelihood.
    random_state : int, numpy.random.Generator or None, default 0
    max_communities : int, optional
        The most that "auto" may choose. The limit is 2,048.
    ignore : str or sequence of str, default ()
        What not to use, of "direction", "repeats", "weights", "signs", "sides" and "age".
    attributes : str or sequence of str, optional
        Names in ``graph.node_attributes`` that may inform the communities. One that does not is ignored.
    known_labels : str or mapping, optional
        Labels of some nodes: the name of an attribute with gaps, or a mapping from id to label. Nodes with
        one label share a community, and nodes with different ones do not.
    n_jobs : int, default -1
        Threads; -1 is one for each core. The result does not depend on it.

    Attributes
    ----------
    graph_ : GrowingGraph
        Arrays over nodes follow ``graph_.nodes``.
    n_communities_ : int
    labels_ : array of shape (n_nodes,)
        The likeliest community of each node. Communities are numbered from 0, the largest first.
    levels_ : list of arrays of shape (n_nodes,)
        Nested partitions, from the coarsest to `labels_`.
    groups_ : array of shape (n_nodes,)
        The level that the summary leads with. All other attributes describe the finest level, `labels_`.
    leading_level_ : int
        Its place in `levels_`.
    links_ : csr_array
        ``graph_.adjacency`` without the pairs whose weight is 0 or less.
    membership_ : array of shape (n_nodes, n_communities_)
        P(c_i = a | graph). Past 32 communities and 16 million entries it is stored sparsely: index it, or
        call ``numpy.asarray``.
    used_ : tuple of str
        What the fit used beside the bare links, in the words of `ignore`.
    moved_ : Moves or None
        After `partial_fit`, the old nodes whose community changed.
    transition_, transition_se_ : arrays of shape (n_communities_, n_communities_)
        P and its standard errors, apart from any drift and allowing for ties. NaN where ties leave nothing
        to learn. For a graph without an order, every row is `proportions_`.
    dynamics_ : Dynamics
        P together with the drift of the communities' shares, and the size of each effect.
    connectivity_, connectivity_se_ : arrays of shape (n_communities_, n_communities_)
        Q, the share of the pairs between two communities that are linked, and its standard errors.
    proportions_, stationary_ : arrays of shape (n_communities_,)
        The share of the nodes in each community, and the long-run share under P.
    degree_corrected_ : bool
    degree_factors_ : array of shape (n_nodes,)
        The θ_i, with mean 1 in each community.
    newcomer_factor_ : float
        The θ that predictions give a coming node: that of the latest arrivals.
    scores_ : dict
        For each number of groups that the search met, the best log marginal likelihood relative to that of
        `groups_`.
    converged_ : bool

    References
    ----------
    - Duchemin (2022). Growth dynamics of large networks using hidden Markov chains. PhD thesis, Université
      Gustave Eiffel, chapter 2.
    - Decelle, Krzakala, Moore and Zdeborová (2011). Asymptotic analysis of the stochastic block model for
      modular networks and its algorithmic applications. Physical Review E 84.
    - Karrer and Newman (2011). Stochastic blockmodels and community structure in networks. Physical Review E
      83.

    Examples
    --------
    >>> from ergode.networks import simulate_sbm
    >>> drawn = simulate_sbm(600, [[0.9, 0.1], [0.1, 0.9]], [[0.03, 0.005], [0.005, 0.03]], rng=0)
    >>> sbm = MarkovSBM().fit(drawn.graph)
    >>> sbm.n_communities_, sbm.transition_.round(1).tolist()
    (2, [[0.9, 0.1], [0.1, 0.9]])
    >>> sbm.dynamics_test().pvalue
    0.001
    """

    def __init__(
        self,
        n_communities: int | Literal["auto"] = "auto",
        method: Literal["belief", "sdp"] = "belief",
        degree_corrected: bool | Literal["auto"] = "auto",
        random_state: Seed = 0,
        *,
        max_communities: int | None = None,
        ignore: str | Sequence[str] = (),
        attributes: str | Sequence[str] | None = None,
        known_labels: str | Mapping[Any, Any] | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_communities = n_communities
        self.method = method
        self.degree_corrected = degree_corrected
        self.random_state = random_state
        self.max_communities = max_communities
        self.ignore = ignore
        self.attributes = attributes
        self.known_labels = known_labels
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, *, progress: Progress | None = None) -> Self:
        """Fit a `GrowingGraph`, or a square sparse or dense matrix whose rows are in arrival order.

        `progress` is called with a few words at each stage of the work.
        """
        graph = as_graph(X)
        settings, rng = Settings.checked(self.get_params(), graph), np.random.default_rng(self.random_state)
        seed = draw_seed(rng)
        with single_threaded_blas():
            found = settings.select(graph, rng, progress)
        self._seed = seed
        return self._keep(graph, settings, found, None)

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Take in the whole graph as it has grown since the last call, and keep the communities' numbers.

        New nodes are placed, and `moved_` lists the old ones whose community changed. Each time the edges
        have grown by a fifth, the search is run again, and communities that it adds get the next numbers.
        """
        if not hasattr(self, "graph_"):
            return self.fit(X)
        graph = as_graph(X)
        settings = Settings.checked(self.get_params(), graph)
        with single_threaded_blas():
            return self._keep(
                graph, settings, *revise(self._found, self.graph_, graph, settings, self._rng(graph.n_edges))
            )

    def _keep(self, graph: GrowingGraph, settings: Settings, found: Communities, moved: Moves | None) -> Self:
        self.graph_, self._settings, self._found, model = graph, settings, found, found.model
        self.membership_, self.labels_ = model.membership, model.membership.argmax(1)
        self.n_communities_, self.converged_ = model.membership.shape[1], model.converged
        self.levels_ = [*(parent[self.labels_] for parent in found.parents[:-1]), self.labels_]
        self.groups_, self.scores_ = self.levels_[found.lead], found.scores
        self.leading_level_, self.used_, self.moved_ = found.lead, found.used, moved
        self.proportions_, self.connectivity_ = model.parameters.proportions, model.connectivity
        self._dynamics: Dynamics | None = None
        self.degree_corrected_ = isinstance(model.problem.edges, DegreeCorrectedEdges)
        self._errors: tuple[Floats, Floats] | None = None
        return self

    @property
    def links_(self) -> csr_array:
        check_is_fitted(self)
        return self._model.problem.adjacency

    @property
    def _model(self) -> BlockModel:
        return self._found.model

    def _rng(self, purpose: int) -> np.random.Generator:
        """Random numbers for work after the fit, the same whenever it is asked for."""
        return np.random.default_rng([self._seed, purpose])

    @property
    def degree_factors_(self) -> Floats:
        check_is_fitted(self)
        return self._model.theta

    @property
    def newcomer_factor_(self) -> float:
        check_is_fitted(self)
        return self._model.newcomer_theta

    @property
    def dynamics_(self) -> Dynamics:
        """The chain beside the drift of the shares, allowing for ties. Computed on first use."""
        check_is_fitted(self)
        if self._dynamics is None:
            graph, chain = self.graph_, (self._model.parameters.transition, self.proportions_)
            labels = self.labels_, float(certainty(self).mean())
            with single_threaded_blas():
                self._dynamics = (
                    Dynamics.of_chain(*chain, graph.n_nodes)
                    if self._settings.method == "sdp"
                    else fit_dynamics(graph, *labels, *chain, self._evidence, self._rng(0).spawn(3)[2])
                )
        return self._dynamics

    def _evidence(self, places: Ints) -> Floats:
        """The likelihood of these nodes' links in each community, without their neighbours in the order."""
        model = self._model
        if not model.propagated:
            return (rows := model.membership[places]) / (rows.mean(0) + 1e-12)
        fit = refine(model.problem, model.membership.astype(np.float32), 6, 0.0, model.parameters)
        return fit.evidence[places, : fit.k]

    @property
    def transition_(self) -> Floats:
        return self.dynamics_.transition

    @property
    def stationary_(self) -> Floats:
        return self.transition_[0] if self.dynamics_.withheld else stationary_law(self.transition_)

    @property
    def transition_se_(self) -> Floats:
        """Standard errors of `transition_`, with the doubt about the labels. Computed on first use."""
        errors = self.dynamics_.transition_se
        return self._standard_errors()[0] if errors is None else errors

    @property
    def connectivity_se_(self) -> Floats:
        """Standard errors of `connectivity_`, with the doubt about the labels. Computed on first use."""
        return self._standard_errors()[1]

    def _standard_errors(self) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        if self._errors is None:
            with single_threaded_blas():
                self._errors = standard_errors(self._model, self._rng(0))
        return self._errors

    def describe(self, level: int | None = None, count: int = 5) -> list[Group]:
        """Each group of `groups_`, or of ``levels_[level]``, with `count` leading members and its make-up."""
        check_is_fitted(self)
        check_count(count, "count")
        if level is not None and level not in range(-len(self.levels_), len(self.levels_)):
            raise InputError(f"level must be from 0 to {len(self.levels_) - 1}; got {level!r}.")
        return describe(self, self.groups_ if level is None else self.levels_[level], count)

    def agreement(self, labels: str | Mapping[Any, Any]) -> Agreement:
        """How far each level agrees with a node attribute, or with a mapping from id to label."""
        check_is_fitted(self)
        return agreement(self, labels)

    def to_networkx(self) -> Any:
        """The graph, with the levels as attributes of its nodes, and each pair's total weight."""
        check_is_fitted(self)
        return export.to_networkx(self)

    def to_igraph(self) -> Any:
        """As `to_networkx`. The ids are the vertices' names."""
        check_is_fitted(self)
        return export.to_igraph(self)

    def to_graphml(self, path: str | PathLike[str]) -> None:
        """Write the graph of `to_networkx` as GraphML, which Gephi and Cytoscape open."""
        check_is_fitted(self)
        text = "".join(export.graphml_text(self))
        Path(path).write_text(text, encoding="utf-8")

    def predict_newcomer(self, linked: Iterable[Any], unlinked: Iterable[Any] = (), steps: int = 1) -> Floats:
        """The probability of each community for the node that comes `steps` arrivals after the last.

        Parameters
        ----------
        linked, unlinked : lists of node ids
            The nodes that it is known to link to, and known not to. Nothing is assumed of the others.
        steps : int, default 1
        """
        query = self._query(linked, unlinked, steps)
        return self._model.newcomer(*query)

    def predict_links(
        self, steps: int = 1, *, linked: Iterable[Any] = (), unlinked: Iterable[Any] = ()
    ) -> Floats:
        """For each node, the probability of a link to the node that comes `steps` arrivals after the last.

        It allows for each node's age and degree, where the latest arrivals show that these matter.
        `linked` and `unlinked` are as in `predict_newcomer`; those nodes get 1 and 0.
        """
        query = self._query(linked, unlinked, steps)
        return self._model.links(*query)

    def likeliest_links(
        self, linked: Iterable[Any] = (), unlinked: Iterable[Any] = (), steps: int = 1, count: int = 10
    ) -> tuple[NDArray[Any], Floats]:
        """The ids and probabilities of the newcomer's `count` likeliest other links.

        They are sought among the few hundred most promising nodes of each community, so after the first call
        the time does not grow with the graph.
        """
        check_count(count, "count")
        query = self._query(linked, unlinked, steps)
        nodes, probabilities = self._model.likeliest_links(*query, count)
        return self.graph_.nodes[nodes], probabilities

    def link_probability(self, source: Any, target: Any) -> Floats:
        """The probability of a link for each of some pairs of fitted nodes, by their ids."""
        check_is_fitted(self)
        first, second = self.graph_.pair_positions(source, target)
        return self._model.pair_chances(first, second)

    def _query(
        self, linked: Iterable[Any], unlinked: Iterable[Any], steps: int
    ) -> tuple[Ints, Ints, int, Floats, Recency]:
        check_is_fitted(self)
        check_count(steps, "steps")
        recency = self._recency_of(self._model)
        return *self.graph_.observed_pairs(linked, unlinked), steps, self.dynamics_.latest, recency

    @property
    def _recency_of(self) -> RecencyOf:
        if self._settings.method == "sdp" or "age" in self._settings.ignore or self.graph_.breaks.all():
            return ageless
        # An edge without a time of its own comes with its later end.
        return partial(BlockModel.recency, settled=self.graph_.edge_times is None)

    def dynamics_test(
        self, n_resamples: int | None = None, *, progress: Progress | None = None
    ) -> DynamicsTest:
        """Test whether the order is related to the communities: by drift, by succession or at all.

        The fitted labels have used the order and would find their own pattern in it. So the model is fitted
        again, with the same settings, to the nodes in a random order and without dynamics, and those labels
        go through a permutation test. With ``method="sdp"`` and a number of communities that the order
        chose, that second fit is by the default method.

        Parameters
        ----------
        n_resamples : int, optional
            By default 999, or 199 or 99 on large graphs. The smallest p-value is 1 / (n_resamples + 1).
        progress : callable, optional
            As in `fit`.
        """
        check_is_fitted(self)
        if n_resamples is not None:
            check_count(n_resamples, "n_resamples", MOST_RESAMPLES)
        graph, labels, settings, rng = (
            self.graph_,
            self.labels_.copy(),
            self._settings,
            self._rng(0).spawn(1)[0],
        )
        accuracy = 1.0
        if not graph.breaks.all():
            fewest, most = settings.communities
            blind, shuffled = (
                settings if fewest == most else replace(settings, method="belief"),
                graph.shuffled(rng, settings.workers, bare=set(self.used_) <= {"age"}),
            )
            with single_threaded_blas():
                membership = blind.by_links_alone(self.used_).select(shuffled, rng, progress).model.membership
            labels[shuffled.nodes], accuracy = membership.argmax(1), float(membership.max(1).mean())
            del shuffled, membership
        return permutation_test(graph, labels, n_resamples, rng, settings.workers, accuracy)

    def backtest(self, share: float = 0.2, *, progress: Progress | None = None) -> Backtest:
        """Play the last `share` of the arrivals again, and score the links that would have been predicted.

        Only this model's options are used: it is fitted afresh to what came before, and then grown. Beside it
        stand the same model without dynamics, and preferential attachment.
        """
        check_is_fitted(self)
        if self._settings.method != "belief":
            raise InputError('A backtest grows the fit step by step, which only method="belief" can do.')
        rng = self._rng(0).spawn(2)[1]

        def fit(known: GrowingGraph) -> Fitted:
            settings = Settings.checked(self.get_params() | NO_NODES, known)
            return BlockForecaster.of(settings.select(known, rng, progress).model, self._recency_of)

        with single_threaded_blas():
            return backtest(self.graph_, fit, share, rng.spawn(1)[0], self._settings.workers)

    def same_label_shares(self, lags: int = 20) -> tuple[Floats, Floats]:
        """How often a node has the label of the one 1, 2, ..., `lags` places before it: as observed, and by
        the fitted dynamics. Observed shares that stay above the fitted ones show a longer memory."""
        check_is_fitted(self)
        check_count(lags, "lags", min(len(self.labels_) - 1, 10_000))
        observed = [(self.labels_[lag:] == self.labels_[:-lag]).mean() for lag in range(1, lags + 1)]
        return np.array(observed), self.dynamics_.same_labels(self.graph_, self.labels_, lags)

    def summary(self, test: DynamicsTest | None = None, steps: int = 1) -> Summary:
        """The result in words, with the links `steps` arrivals ahead. Runs the test unless given it."""
        check_is_fitted(self)
        return summarize(self, test or self.dynamics_test(), steps)

    def _untested_summary(self) -> Summary:
        return summarize(self, None)
