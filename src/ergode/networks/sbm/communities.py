"""A fitted block model with the levels above its communities, from either search."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from ergode.core.types import Bools, Floats, Ints
from ergode.networks.blocks.edges.poisson import DegreeCorrectedEdges
from ergode.networks.blocks.em import BlockProblem, estimate
from ergode.networks.blocks.model import BlockModel
from ergode.networks.blocks.sparse import stored
from ergode.networks.blocks.statistics import Counts
from ergode.networks.sbm.attributes import likelihood_of
from ergode.networks.sbm.partition.certainty import memberships
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.merges import spaced, unions
from ergode.networks.sbm.partition.search import Hierarchy
from ergode.networks.sbm.partition.table import Table

# A node without links is spread over this many of the largest communities at most.
_LARGEST = 32


@dataclass(frozen=True)
class Communities:
    """What a fit finds.

    Attributes
    ----------
    model : BlockModel
        Of the finest level.
    parents : tuple of int arrays
        For each level from the coarsest, the group of each of the model's communities.
    lead : int
        The level to lead with.
    scores : dict
        For each number of groups that was met in choosing that level, the evidence against the chosen one.
    used : tuple of str
        What the fit used beside the bare links.
    close_knit : bool
        Whether the leading level was fitted as groups that link among themselves.
    worth : float
        What a link counted for, given the triangles.
    searched_nodes : int
        The number of nodes when the search last ran.
    found_on : int
        The sum of the nodes' records when this partition was found, or 0 if the graph has not grown since.
    """

    model: BlockModel
    parents: tuple[Ints, ...]
    lead: int
    scores: dict[int, float] = field(default_factory=dict)
    used: tuple[str, ...] = ()
    close_knit: bool = False
    worth: float = 1.0
    searched_nodes: int = 0
    found_on: int = 0


def from_hierarchy(
    found: Hierarchy, problem: BlockProblem, traits: Ints, known: Ints, worth: float
) -> Communities:
    """Number the blocks from the largest, and give the nodes without links the communities' shares."""
    table, nodes = found.table, found.table.links.nodes
    order = np.argsort(-table.sizes, kind="stable")
    rows = with_unlinked(
        memberships(table, found.rivals)[:, order], nodes, table.sizes[order], problem.n_nodes
    )
    if len(nodes) < problem.n_nodes and (traits.size or known.max() >= 0):
        rows = _placed_by_table(rows, nodes, traits, known)
    members = np.unique(table.labels, return_index=True)[1][order]
    model = partition_model(problem, rows)
    parents = tuple(_by_size(labels[members], model.counts.sizes) for labels in found.levels[:-1])
    k = int(found.levels[found.lead].max()) + 1
    chosen = max(found.scores.values(), default=0.0)
    scores = {count: score - chosen for count, score in sorted(found.scores.items())} | {k: 0.0}
    details = dict(sorted(scores.items())), table.links.used, found.close_knit, worth, problem.n_nodes
    return Communities(model, (*parents, np.arange(table.k)), found.lead, *details)


def from_model(model: BlockModel, scores: dict[int, float], used: tuple[str, ...] = ()) -> Communities:
    """The communities of a model that describes the graph, which therefore lead, under their unions."""
    k, parents = model.membership.shape[1], []
    if k > 2:
        # The expected counts are all that unions need, so each community stands in as one node.
        edges, sizes = model.counts.edges + 1e-9, model.counts.sizes
        links = replace(Links.simple(csr_array(edges)), worth=1.0, strength=edges.sum(1)[:, None])
        links = replace(links, affinity=np.full((1, 1, 1), 1 / edges.sum()))
        table = Table(links, np.arange(k, dtype=np.int32), edges[None], edges.sum(1)[None, :, None], False)
        parents = [_by_size(labels, sizes) for labels in spaced([t.labels for t in unions(table, None)], k)]
    return Communities(
        model,
        (*parents[::-1], np.arange(k)),
        len(parents),
        scores,
        used,
        searched_nodes=model.problem.n_nodes,
    )


def with_unlinked(rows: csr_array, nodes: Ints, sizes: Floats, n: int) -> csr_array:
    """The memberships of all `n` nodes, from the `rows` of those that have links."""
    if len(nodes) == n:
        return rows
    shares = np.where(np.argsort(np.argsort(-sizes, kind="stable")) < _LARGEST, sizes, 0)
    places = np.full(n, len(nodes))
    places[nodes] = np.arange(len(nodes))
    return vstack([rows, csr_array(shares[None] / shares.sum())], format="csr")[places]


def _placed_by_table(rows: csr_array, nodes: Ints, traits: Ints, known: Ints) -> csr_array:
    """Place the nodes without links by their attributes, or with the others of their known label."""
    if not isinstance(membership := stored(rows), np.ndarray):
        return rows
    alone = np.ones(len(membership), np.bool_)
    alone[nodes] = False
    placed = (membership[alone] + 1e-9) * likelihood_of(membership, traits, known, rounds=1)[alone]
    membership[alone] = placed / placed.sum(1, keepdims=True)
    return csr_array(membership)


def partition_problem(adjacency: csr_array, breaks: Bools, workers: int) -> BlockProblem:
    return BlockProblem(adjacency, breaks, DegreeCorrectedEdges, workers)


def partition_model(problem: BlockProblem, rows: csr_array) -> BlockModel:
    """The degree-corrected model of the simple graph, with its matrices counted from the likeliest labels."""
    membership, adjacency, k = stored(rows), problem.adjacency, rows.shape[1]
    labels, theta = membership.argmax(1), problem.edges.theta.astype(np.float64)

    def table(first: Ints, second: Ints) -> Floats:
        return np.bincount(first * k + second, minlength=k * k).reshape(k, k).astype(np.float64)

    # A node without links has a label by default only, which says nothing of the chain.
    linked = problem.edges.degrees > 0
    steps = np.flatnonzero(~problem.breaks[1:] & linked[1:] & linked[:-1])
    totals = np.bincount(labels, theta, k)
    counts = Counts(
        table(np.repeat(labels, problem.edges.degrees), labels[adjacency.indices]),
        (np.outer(totals, totals) - np.diag(np.bincount(labels, theta**2, k))).clip(0),
        table(labels[steps], labels[steps + 1]),
        (np.bincount(labels[linked], minlength=k) + rows[np.flatnonzero(~linked)].sum(0))[None],
    )
    parameters, edges = estimate(problem, counts), adjacency.nnz // 2
    matrices = counts, parameters, problem.edges.block_density(counts, parameters)
    return BlockModel(problem, *matrices, membership, np.ones((1, k)), True, edges, edges, propagated=False)


def _by_size(groups: Ints, sizes: Floats) -> Ints:
    """The groups of the communities, numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(groups, sizes), kind="stable"))[groups]
