"""What `partial_fit` does with a grown graph: keep the communities, and list the nodes that moved."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from ergode.core.errors import InputError
from ergode.core.types import Bools, Floats, Ints
from ergode.networks.blocks.sparse import as_sparse
from ergode.networks.graph.growing import GrowingGraph
from ergode.networks.sbm.communities import Communities, partition_model
from ergode.networks.sbm.partition.links import Links
from ergode.networks.sbm.partition.table import Table
from ergode.networks.sbm.settings import Settings
from ergode.networks.sbm.updates import extend, grow

# The search runs again when the edges have grown by this factor.
_SEARCH_AFTER = 1.2
# Old communities give way to those of a new search if these have this many times their log Bayes factor, or
# move no more than this share of the nodes that were sure, or if most records are newer than they are.
_OUTDATED, _MAY_MOVE = 2.0, 0.02
# A node is sure when its likeliest community has at least this probability.
SURE = 0.9


@dataclass(frozen=True)
class Moves:
    """The old nodes whose community changed in the last `partial_fit`, each field with an entry for each.

    Attributes
    ----------
    node : array
        Their ids.
    before, after : int arrays
        Their communities.
    certainty : array
        The probability that the earlier community had.
    links_changed : bool array
        Whether the node gained or lost records.
    """

    node: NDArray[Any]
    before: Ints
    after: Ints
    certainty: Floats
    links_changed: Bools

    def __len__(self) -> int:
        return len(self.node)


def revise(
    old: Communities, before: GrowingGraph, graph: GrowingGraph, settings: Settings, rng: np.random.Generator
) -> tuple[Communities, Moves]:
    """The communities of `graph`, which has grown from `before`."""
    places, model, (fewest, most) = locate(before, graph), old.model, settings.communities
    labels, k = model.membership.argmax(1), model.membership.shape[1]
    if most < k or (fewest == most != k):
        raise InputError(f"The model has {k} communities; to change that, call fit.")
    records, earlier = _records(graph), _records(before)
    changed, links = records[places] != earlier, None
    if graph.has_details or not model.propagated:
        links = settings.links(graph).with_nodes(settings.traits, settings.known)
    adjacency = graph.adjacency if links is None else links.adjacency
    due = settings.method != "belief" or adjacency.nnz // 2 >= _SEARCH_AFTER * model.searched_at
    if links is None or model.propagated:
        if due:
            new = _numbered_like(replace(settings, communities=(k, most)).select(graph, rng), labels, places)
        else:
            new = replace(old, model=grow(model, adjacency, graph.breaks, places, rng))
    else:
        planted = old.close_knit and old.lead == len(old.parents) - 1 and not links.sides.any()
        links = replace(links, worth=links.worth * old.worth)
        new = replace(old, model=extend(model, links, graph.breaks, places, changed, planted, rng))
        new = replace(new, found_on=old.found_on or int(earlier.sum()))
        if (stale := records.sum() > 2 * new.found_on) or due:
            new = _with_newcomers(new, settings.select(graph, rng), links, places, most, stale)
    after = new.model.membership.argmax(1)[places]
    moved = np.flatnonzero(after != labels)
    sure = model.membership[moved].max(1)
    return new, Moves(before.nodes[moved], labels[moved], after[moved], sure, changed[moved])


def locate(old: GrowingGraph, new: GrowingGraph) -> Ints:
    """Where each node of the old graph stands in the new one. A file's "1" is a data frame's 1."""
    if np.array_equal(old.nodes, new.nodes[: old.n_nodes]):
        return np.arange(old.n_nodes)
    try:
        return new.positions(old.nodes.tolist())
    except InputError as error:
        index = {_as_text(node): place for place, node in enumerate(new.nodes.tolist())}
        places = np.array([index.get(_as_text(node), -1) for node in old.nodes.tolist()])
        if places.min() >= 0 and len(np.unique(places)) == len(places):
            return places
        raise InputError(f"{error} Give partial_fit the whole grown graph, with its old nodes.") from None


def _as_text(node: Any) -> str:
    return str(int(node) if isinstance(node, float) and node.is_integer() else node)


def _records(graph: GrowingGraph) -> Ints:
    if not graph.has_details:
        return np.diff(graph.adjacency.indptr)
    ends = graph.events.source_index, graph.events.target_index
    return np.bincount(np.concatenate(ends), minlength=graph.n_nodes)


def _numbered_like(new: Communities, labels: Ints, places: Ints) -> Communities:
    """Give each old number to the community that has most of its members, and later numbers to the others."""
    found, k = new.model.membership.argmax(1)[places], new.model.membership.shape[1]
    overlap = np.bincount(labels * k + found, minlength=(labels.max() + 1) * k).reshape(-1, k)
    kept = linear_sum_assignment(overlap, maximize=True)[1]
    order = np.append(kept, np.setdiff1d(np.arange(k), kept))
    return replace(new, model=new.model.renumbered(order), parents=_parents(new.parents, order))


def _parents(parents: tuple[Ints, ...], order: Ints) -> tuple[Ints, ...]:
    return (*(parent[order] for parent in parents[:-1]), np.arange(len(order)))


def _with_newcomers(
    kept: Communities, fresh: Communities, links: Links, places: Ints, most: int, stale: bool
) -> Communities:
    """The communities of a new search, or the old ones with those of them that are mostly of new nodes."""
    model, ours, theirs = kept.model, kept.model.membership.argmax(1), fresh.model.membership.argmax(1)
    old, new = (Table.of(links, labels[links.nodes]).evidence for labels in (ours, theirs))
    adopted, sure = (
        _numbered_like(fresh, ours[places], places),
        places[model.membership.max(1)[places] >= SURE],
    )
    agrees = len(sure) > 0 and (adopted.model.membership.argmax(1)[sure] != ours[sure]).mean() <= _MAY_MOVE
    if stale or new > _OUTDATED * max(old, 0) or (agrees and theirs.max() >= ours.max()):
        return adopted
    unseen, k = np.arange(len(ours)) >= kept.searched_nodes, model.membership.shape[1]
    shares = np.bincount(theirs, unseen) / np.bincount(theirs).clip(1)
    kept = replace(kept, model=replace(model, searched_at=links.adjacency.nnz // 2), searched_nodes=len(ours))
    for community in np.flatnonzero(shares > 0.5)[: most - k]:
        members = (theirs == community) & unseen & (model.problem.edges.degrees > 0)
        labels = np.where(members, k, ours)
        evidence = Table.of(links, labels[links.nodes]).evidence
        if evidence > old and np.bincount(labels).all():
            rows = (as_sparse(kept.model.membership) * ~members[:, None]).tocoo()
            added = csr_array(
                (np.ones(members.sum()), (np.flatnonzero(members), labels[members])), (len(ours), k + 1)
            )
            rows = csr_array((rows.data, rows.coords), added.shape) + added
            # It is a group of its own from the leading level down, and above that stays where it was.
            source = np.bincount(ours[members]).argmax()
            parents = [
                np.append(up, up[source] if i < kept.lead else up.max() + 1)
                for i, up in enumerate(kept.parents)
            ]
            kept = replace(kept, model=partition_model(model.problem, rows), parents=tuple(parents))
            ours, old, k = labels, evidence, k + 1
    return kept
