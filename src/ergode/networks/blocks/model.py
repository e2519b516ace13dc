"""A fitted stochastic block model: all that predictions, standard errors and growth need of a fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ergode.core.types import Bools, Floats, Ints
from ergode.networks.blocks import predict
from ergode.networks.blocks.edges.poisson import DegreeCorrectedEdges
from ergode.networks.blocks.em import BlockFit, BlockProblem
from ergode.networks.blocks.recency import FLAT, Recency, fit_recency
from ergode.networks.blocks.sparse import as_sparse, stored
from ergode.networks.blocks.statistics import Counts, Parameters
from ergode.networks.degrees import NEARLY_SURE, degree_factors, newcomer_factor

# How many of the last arrivals may have labels that depend on the newcomer's, given all else.
TAIL = 2_000
_SHORTLIST = 256
# Rows of the memberships are read in parts of this many entries.
_CELLS = 2**20


@dataclass(frozen=True)
class BlockModel:
    """A fit, with its matrices on the scale that users see.

    Attributes
    ----------
    membership : float64 array of shape (n, k)
    connectivity : array of shape (k, k)
        Q for θ_i of mean 1 in each community.
    last_evidence : array of shape (t, k)
        The likelihood of the links of each of the last nodes in each community.
    refined_at, searched_at : int
        The number of edges when EM last ran over the whole graph, and when the last search did.
    propagated : bool
        Whether the memberships are those of belief propagation, which may then refine them. Otherwise the
        labels did not use the chain, and `membership` may be a `SparseMembership`.
    """

    problem: BlockProblem
    counts: Counts
    parameters: Parameters
    connectivity: Floats
    membership: Floats
    last_evidence: Floats
    converged: bool
    refined_at: int
    searched_at: int
    propagated: bool = True

    @classmethod
    def of(cls, problem: BlockProblem, fit: BlockFit) -> Self:
        membership = fit.membership.astype(np.float64)
        membership /= np.einsum("ik->i", membership)[:, None]
        evidence, edges = fit.evidence[-TAIL:, : fit.k].astype(np.float64), problem.adjacency.nnz // 2
        matrices = fit.counts, fit.parameters, problem.edges.block_density(fit.counts, fit.parameters)
        # A fresh problem leaves behind the layout of the messages, which is as large as the graph.
        return cls(replace(problem), *matrices, membership, evidence, fit.converged, edges, edges)

    def renumbered(self, order: Ints) -> Self:
        """The same model, in which community a is the one that was ``order[a]``."""
        return replace(
            self,
            counts=self.counts.renumbered(order),
            parameters=self.parameters.renumbered(order),
            connectivity=self.connectivity[np.ix_(order, order)],
            membership=stored(as_sparse(self.membership)[:, order]),
            last_evidence=self.last_evidence[:, order],
        )

    @cached_property
    def theta(self) -> Floats:
        return self.problem.edges.degree_factors(self.membership)

    @cached_property
    def newcomer_theta(self) -> float:
        return self.problem.edges.newcomer_factor(self.membership) if self.problem.has_dynamics else 1.0

    def recency(self, settled: bool = True, newcomer: Floats | None = None) -> Recency:
        """The factor for a node's age in arrivals and its degree, if the nodes stand in their order.

        Its level gives a newcomer as many links as the latest arrivals have to earlier nodes. Unless they are
        `settled`, some of those are yet to come, and their links to later nodes stand in for them.
        `newcomer` is its θ times the law of its community, by default as among the latest arrivals.
        """
        if (factor := self._recency) is FLAT:
            return FLAT
        if newcomer is None:
            newcomer = self.newcomer_theta * self.latest_shares
        links = factor.earlier_links if settled else factor.all_links
        return replace(factor, log_level=float(np.log(links / (self._links_due @ newcomer))))

    @property
    def n_latest(self) -> int:
        return int(np.clip(self.problem.n_nodes // 10, 20, TAIL))

    @cached_property
    def latest_shares(self) -> Floats:
        """The communities' shares among the last `n_latest` arrivals."""
        return self.membership[-self.n_latest :].mean(0)

    @cached_property
    def _recency(self) -> Recency:
        theta_of = self._earlier_theta if isinstance(self.problem.edges, DegreeCorrectedEdges) else None
        return fit_recency(self.problem.adjacency, as_sparse(self.membership), self.connectivity, theta_of)

    @cached_property
    def _links_due(self) -> Floats:
        """The expected links of the next arrival in each community, at a θ and a level of 1."""
        factors = self._recency(np.arange(self.problem.n_nodes, 0, -1), self.problem.edges.degrees)
        return (self.theta * factors) @ self.membership @ self.connectivity

    def _earlier_theta(self, degrees: Ints) -> Floats:
        """The θ of all nodes when only the first had come, with these degrees. The others are newcomers."""
        n, known = self.problem.n_nodes, len(degrees)
        dense = isinstance(self.membership, np.ndarray)
        rows = self.membership[:known] if dense else stored(as_sparse(self.membership)[:known])
        return np.append(degree_factors(degrees, rows), np.full(n - known, newcomer_factor(degrees, rows)))

    def _pull(self, nodes: Ints, steps: int, recency: Recency) -> Floats:
        """What multiplies Q for a link between these nodes and the one `steps` arrivals ahead."""
        lags = self.problem.n_nodes - 1 - nodes + float(min(steps, 2**40))
        return self.theta[nodes] * self.newcomer_theta * recency(lags, self.problem.edges.degrees[nodes])

    def pair_chances(self, first: Ints, second: Ints) -> Floats:
        """The probability of a link for each of some pairs of fitted nodes."""
        chances, step = np.empty(len(first)), _CELLS // len(self.connectivity)
        for part in (slice(start, start + step) for start in range(0, len(first), step)):
            rows = self.membership[first[part]] @ self.connectivity
            chances[part] = np.einsum("ia,ia->i", rows, self.membership[second[part]])
        return np.minimum(chances * self.theta[first] * self.theta[second], np.maximum(chances, NEARLY_SURE))

    def newcomer(
        self, linked: Ints, unlinked: Ints, steps: int, transition: Floats, recency: Recency
    ) -> Floats:
        """The law of the community of the node `steps` arrivals ahead, given some of its pairs."""
        nodes = np.concatenate([linked, unlinked])
        chances = predict.link_chances(self._pull(nodes, steps, recency), self.connectivity)
        chances[len(linked) :] = 1 - chances[len(linked) :]
        return predict.newcomer_law(self.membership, transition, *self._tail, steps, nodes, chances)

    def links(self, linked: Ints, unlinked: Ints, steps: int, transition: Floats, recency: Recency) -> Floats:
        """For each node, the probability of a link to that newcomer."""
        matrices = transition, self.connectivity
        law = self.newcomer(linked, unlinked, steps, transition, recency)
        theta = self._pull(np.arange(self.problem.n_nodes), steps, recency)
        probabilities = predict.link_probabilities(self.membership, theta, *matrices, *self._tail, steps, law)
        probabilities[linked], probabilities[unlinked] = 1, 0
        return probabilities

    def likeliest_links(
        self, linked: Ints, unlinked: Ints, steps: int, transition: Floats, recency: Recency, count: int
    ) -> tuple[Ints, Floats]:
        """The nodes with the highest such probability, other than those given, and that probability."""
        given = np.concatenate([linked, unlinked])
        few = count + len(given) <= _SHORTLIST // 2 and isinstance(self.membership, np.ndarray)
        nodes = self._shortlist if few else np.arange(self.problem.n_nodes)
        if few and recency is not FLAT:
            nodes = np.union1d(nodes, self._recent_shortlist)
        nodes = nodes[~np.isin(nodes, given)]
        law = self.newcomer(linked, unlinked, steps, transition, recency)
        rows = self.membership[nodes] if few else stored(as_sparse(self.membership)[nodes])
        theta = self._pull(nodes, steps, recency)
        probabilities = predict.independent_links(rows, theta, self.connectivity, law)
        top = np.argsort(-probabilities, kind="stable")[:count]
        return nodes[top], probabilities[top]

    @cached_property
    def _shortlist(self) -> Ints:
        return self._most_promising(self.theta)

    @cached_property
    def _recent_shortlist(self) -> Ints:
        return self._most_promising(self._pull(np.arange(self.problem.n_nodes), 1, self._recency))

    def _most_promising(self, theta: Floats) -> Ints:
        """The most active nodes of each community, and the likeliest links of a newcomer in each."""
        weights = self.membership * theta[:, None]
        columns = [theta, *weights.T, *(self.connectivity @ weights.T)]
        cut = max(self.problem.n_nodes - _SHORTLIST, 0)
        return np.unique([np.argpartition(column, cut)[cut:] for column in columns])

    @property
    def _tail(self) -> tuple[Floats, Bools]:
        return self.last_evidence, self.problem.breaks[-len(self.last_evidence) :]
