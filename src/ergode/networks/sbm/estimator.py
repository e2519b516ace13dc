"""The Markov stochastic block model as an estimator."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from ergode.core.errors import InputError
from ergode.core.markov import stationary_law
from ergode.core.summary import Summary
from ergode.core.threads import single_threaded_blas
from ergode.core.types import Floats, Seed
from ergode.networks.dynamics import DynamicsTest, permutation_test
from ergode.networks.graph import GrowingGraph
from ergode.networks.sbm.degrees import degree_factors, newcomer_factor
from ergode.networks.sbm.em import block_density
from ergode.networks.sbm.predict import link_probabilities
from ergode.networks.sbm.selection import Selection, select
from ergode.networks.sbm.summary import summarize
from ergode.networks.sbm.uncertainty import standard_errors

MOST_COMMUNITIES = 128
# Messages take 8 bytes for each edge and community, with the communities counted in powers of two from 8.
MOST_EDGES, MOST_EDGES_TIMES_COMMUNITIES = 200_000_000, 4_000_000_000
# How many of the last arrivals may have labels that depend on the newcomer's, given all else.
_TAIL = 2_000


class MarkovSBM(ClusterMixin, BaseEstimator):
    """Communities of a growing network, and how each arrival's community follows the last.

    The communities c_1, c_2, ... of the nodes in arrival order are a Markov chain with transition matrix P,
    and nodes i and j are linked with probability θ_i θ_j Q[c_i, c_j]. Links and order are used together, so
    the order helps to find communities that the links alone cannot show.

    Parameters
    ----------
    n_communities : int or "auto", default "auto"
        With "auto", the number with the highest marginal likelihood: 1 if there is no structure.
    method : {"belief"}, default "belief"
        EM with belief propagation over the edges and forward-backward along the arrivals.
    degree_corrected : bool or "auto", default "auto"
        Whether each node has its own θ_i. With "auto", whichever has the higher marginal likelihood.
    random_state : int, numpy.random.Generator or None, default 0
    max_communities : int, default 32
        The most that "auto" may choose, up to 128.
    n_jobs : int, default -1
        Threads; -1 is one for each core. The result does not depend on it.

    Attributes
    ----------
    graph_ : GrowingGraph
        Arrays over nodes follow ``graph_.nodes``.
    n_communities_ : int
    labels_ : array of shape (n_nodes,)
        The likeliest community of each node. Communities are numbered from 0, the largest first.
    membership_ : array of shape (n_nodes, n_communities_)
        P(c_i = a | graph).
    transition_, transition_se_ : arrays of shape (n_communities_, n_communities_)
        P and its standard errors. For a graph without an order, every row is `proportions_`.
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
        For each number of communities that the search met, the best log marginal likelihood relative to that
        of the chosen fit.
    converged_ : bool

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
        method: Literal["belief"] = "belief",
        degree_corrected: bool | Literal["auto"] = "auto",
        random_state: Seed = 0,
        *,
        max_communities: int = 32,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_communities = n_communities
        self.method = method
        self.degree_corrected = degree_corrected
        self.random_state = random_state
        self.max_communities = max_communities
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None, *, progress: Callable[[str], None] | None = None) -> Self:
        """Fit a `GrowingGraph`, or a square sparse or dense matrix whose rows are in arrival order.

        `progress` is called with a few words at each stage of the work.
        """
        graph = X if isinstance(X, GrowingGraph) else GrowingGraph.from_adjacency(X)
        self._settings = self._check(graph)
        rng, *others = np.random.default_rng(self.random_state).spawn(3)
        self._test_seed, self._errors_seed = (int(other.integers(2**63)) for other in others)
        with single_threaded_blas():
            selection = select(graph.adjacency, graph.breaks, *self._settings, rng, self._workers, progress)
        self._keep(graph, selection)
        return self

    def _check(self, graph: GrowingGraph) -> tuple[tuple[int, int], bool | None]:
        """The range of the number of communities, and the degree correction or None to choose it."""
        if self.method != "belief":
            raise InputError(f'method must be "belief"; got {self.method!r}.')
        if self.degree_corrected not in (True, False, "auto"):
            raise InputError(
                f'degree_corrected must be True, False or "auto"; got {self.degree_corrected!r}.'
            )
        if graph.n_edges == 0:
            raise InputError("The graph has no edges between distinct nodes, so there is nothing to fit.")
        choose = self.n_communities == "auto"
        most = self.max_communities if choose else self.n_communities
        limit = MOST_COMMUNITIES if choose else min(MOST_COMMUNITIES, graph.n_nodes)
        if isinstance(most, bool) or not isinstance(most, int | np.integer) or not 1 <= most <= limit:
            name = "The most communities to choose" if choose else 'The number of communities, unless "auto",'
            raise InputError(f"{name} must be a whole number from 1 to {limit}; got {most!r}.")
        if graph.n_edges > MOST_EDGES:
            raise InputError(f"The graph has {graph.n_edges:,} edges; the limit is {MOST_EDGES:,}.")
        if most > (fitting := MOST_EDGES_TIMES_COMMUNITIES // graph.n_edges):
            raise InputError(f"With {graph.n_edges:,} edges, ask for at most {fitting} communities.")
        communities = (1, min(int(most), graph.n_nodes // 2)) if choose else (int(most), int(most))
        return communities, None if self.degree_corrected == "auto" else bool(self.degree_corrected)

    def _keep(self, graph: GrowingGraph, selection: Selection) -> None:
        # A fresh problem leaves behind the layout of the messages, which is as large as the graph.
        problem, fit = replace(selection.problem), selection.fit
        self.graph_, self.n_communities_, self.converged_ = graph, fit.k, fit.converged
        self.membership_ = fit.membership.astype(np.float64)
        self.membership_ /= np.einsum("ik->i", self.membership_)[:, None]
        self.labels_ = self.membership_.argmax(1)
        self.transition_, self.proportions_ = fit.parameters.transition, fit.parameters.proportions
        self.stationary_ = stationary_law(self.transition_)
        self.connectivity_ = block_density(problem, fit.counts)
        self.degree_corrected_, self.scores_ = problem.degree_corrected, selection.scores
        self.degree_factors_: Floats = np.ones(graph.n_nodes)
        self.newcomer_factor_ = 1.0
        if problem.degree_corrected:
            self.degree_factors_ = degree_factors(problem.degrees, self.membership_)
        if problem.degree_corrected and problem.has_dynamics:
            self.newcomer_factor_ = newcomer_factor(problem.degrees, self.membership_)
        self._model = problem, fit.counts, fit.parameters
        self._last_evidence = fit.evidence[-_TAIL:, : fit.k].astype(np.float64)
        self._errors: tuple[Floats, Floats] | None = None

    @property
    def _workers(self) -> int:
        return effective_n_jobs(self.n_jobs)

    @property
    def transition_se_(self) -> Floats:
        """Standard errors of `transition_`, with the doubt about the labels. Computed on first use."""
        return self._standard_errors()[0]

    @property
    def connectivity_se_(self) -> Floats:
        """Standard errors of `connectivity_`, with the doubt about the labels. Computed on first use."""
        return self._standard_errors()[1]

    def _standard_errors(self) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        if self._errors is None:
            rng = np.random.default_rng(self._errors_seed)
            with single_threaded_blas():
                self._errors = standard_errors(*self._model, self.membership_, self.degree_factors_, rng)
        return self._errors

    def predict_links(self, steps: int = 1) -> Floats:
        """For each node, the probability of a link to the node that comes `steps` arrivals after the last."""
        check_is_fitted(self)
        if not isinstance(steps, int | np.integer) or steps < 1:
            raise InputError(f"steps must be a whole number, 1 or more; got {steps!r}.")
        matrices = self.transition_, self.connectivity_ * self.newcomer_factor_
        tail = self._last_evidence, self.graph_.breaks[-_TAIL:]
        return link_probabilities(self.membership_, self.degree_factors_, *matrices, *tail, min(steps, 2**40))

    def dynamics_test(
        self, n_resamples: int | None = None, *, progress: Callable[[str], None] | None = None
    ) -> DynamicsTest:
        """Test whether the community of an arrival depends on that of the one before.

        The fitted labels have used the order and would find their own pattern in it. So the model is fitted
        again, with the same settings, to the nodes in a random order and without dynamics, and those labels
        go through a permutation test.

        Parameters
        ----------
        n_resamples : int, optional
            By default 999, or 199 or 99 on large graphs. The smallest p-value is 1 / (n_resamples + 1).
        progress : callable, optional
            As in `fit`.
        """
        check_is_fitted(self)
        graph, labels, rng = self.graph_, self.labels_, np.random.default_rng(self._test_seed)
        if not graph.breaks.all():
            order, labels = rng.permutation(graph.n_nodes), np.empty_like(labels)
            shuffled = graph.adjacency[order][:, order]
            shuffled.sort_indices()
            with single_threaded_blas():
                blind = select(
                    shuffled, np.ones_like(graph.breaks), *self._settings, rng, self._workers, progress
                )
            labels[order] = blind.fit.membership.argmax(1)
        return permutation_test(graph, labels, n_resamples, rng, self._workers)

    def summary(self, test: DynamicsTest | None = None, steps: int = 1) -> Summary:
        """The result in words, with the links `steps` arrivals ahead. Runs the test unless given it."""
        check_is_fitted(self)
        return summarize(self, test or self.dynamics_test(), steps)

    def _repr_html_(self) -> str:
        # Showing a fit must not start the test, which fits again.
        return summarize(self, None)._repr_html_() if hasattr(self, "graph_") else estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        # Notebooks ask for this first, and the inherited one holds scikit-learn's diagram.
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
